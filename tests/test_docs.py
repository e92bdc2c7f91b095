"""The examples in the README and the docs run, and their links lead somewhere."""

import contextlib
import re
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.conftest import THEMES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("docs/methods/*.md")])]
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))  # test_manual.py runs them
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def shell(run, port, monkeypatch):
    """Run a line of the docs, with its cluster moved to loopback, and return what it printed."""
    monkeypatch.setenv("PET_LOCAL_ADDR", "127.0.0.1")  # torchrun's --local-addr
    monkeypatch.setattr("webbrowser.open", lambda address: True)
    monkeypatch.setattr("latentia.Workbench.wait", lambda self: None)  # as if at Ctrl-C
    servers = []

    def shell(line):
        line = line.replace("10.0.0.1:8786", f"127.0.0.1:{port}").replace("10.0.0.1", "127.0.0.1")
        program, *arguments = shlex.split(line, comments=True) or [""]
        if program == "latentia":
            return run(*arguments).out
        command = [Path(sys.executable).with_name(program or "python"), *arguments]
        if program == "torchrun":
            small = ["--hidden-size", "8", "--epochs", "2"]
            return subprocess.check_output([*command, *small], text=True, timeout=300)
        if program == "dask":
            where = ["--port", str(port)] if "scheduler" in arguments else ["--host", "127.0.0.1"]
            servers.append(psutil.Popen([*command, *where, "--dashboard-address", "127.0.0.1:0"]))
            while not listening(port):
                assert servers[0].poll() is None
                time.sleep(0.1)
        else:
            assert program in ("", "make", "pip")  # these started the tests
        return ""

    yield shell
    for server in reversed(servers):
        with server:
            for process in [server, *server.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda page: page.name
)
def test_examples_run(page, texts, sentences, write, shell, capsys, monkeypatch, tmp_path):
    rows = [f"{n},{text},{list(THEMES)[n % 3]}\n" for n, text in enumerate(texts)]
    write("posts.csv", "".join(["id,text,label\n", *rows]))
    write("new.csv", "".join(["id,text,label\n", *rows[:6]]))
    for name, lines in (("train.txt", sentences[20:]), ("valid.txt", sentences[:20])):
        write(name, "\n".join(lines))
    write("test.txt", "\n".join(sentences[:5]))
    ratings = [f"u{n // 9},film{n % 9},{n // 9 % 3 + n % 2}\n" for n in range(90)]
    for name, held in (("ratings.csv", False), ("held-out.csv", True)):
        chosen = (line for n, line in enumerate(ratings) if (n % 7 == 0) == held)
        write(name, "".join(["user,item,rating\n", *chosen]))
    monkeypatch.chdir(tmp_path)
    names, printed = {}, ""
    for language, code in BLOCK.findall(text_of(page)):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
            printed += capsys.readouterr().out
        else:
            printed += "".join(map(shell, code.replace("\\\n", "").splitlines()))
    assert printed


@pytest.mark.parametrize(
    "page", PAGES + TUTORIALS, ids=lambda page: page.relative_to(ROOT).as_posix()
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
