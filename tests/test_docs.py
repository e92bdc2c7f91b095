"""The examples in the README and the docs run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from .conftest import THEMES

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda page: page.name
)
def test_examples_run(page, texts, sentences, write, run, capsys, monkeypatch, tmp_path):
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
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line, comments=True) or [""]
            if program == "latentia":
                printed += run(*arguments).out
    assert printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
