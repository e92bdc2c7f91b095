"""Only the owner's own pages get anything, and the secret goes nowhere else."""

import logging
import queue
import stat
import sys
import webbrowser

import psutil
import pytest

from latentia import LatentiaError
from latentia.workbench.server.calls import Calls
from latentia.workbench.server.pages import HEADINGS
from tests.workbench.study import RefusedError

NAMING = '{"action": {"do": "describe", "topic": [0], "name": "Pets"}, "seen": 0}'


def test_a_request_without_the_secret_or_from_elsewhere_gets_nothing(start):
    bench, tab = start()
    secret, port = tab.address.path, tab.address.port
    report = tab.call("prepare", title="")["name"]
    calls = [name for name in vars(Calls) if not name.startswith("_")]
    assert {"change", "documents", "sheet"} < set(calls)
    asked = [(page, None) for page in ["", *HEADINGS, f"preview/{report}"]]
    asked += [(f"call/{name}", NAMING) for name in calls]
    other = "0" if secret[-2] != "0" else "1"
    strangers = [
        (start, {}) for start in ("/", f"{secret[:-2]}/", f"{secret[:-2]}{other}/", "/%FF/")
    ]
    strangers += [
        (secret, headers)
        for headers in (
            {"Host": f"example.org:{port}"},
            {"Host": f"127.0.0.1.example.org:{port}"},
            {"Origin": "http://example.org"},
            {"Origin": f"http://127.0.0.1:{port + 1}"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
            {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
        )
    ]
    answers = set()
    for prefix, headers in strangers:
        for path, body in asked:
            status, given, content = tab.send(prefix + path, body, headers)
            assert status in (400, 403)
            assert secret[1:-1] not in str(given)
            answers.add(content)
    assert len(answers) == 2  # one for the host, and one for all else
    assert not bench.journal.exists()

    own = {"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}
    assert tab.send("call/change", NAMING, own | {"Sec-Fetch-Site": "same-origin"})[0] == 200
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}  # as from a notebook
    assert tab.send("topics", None, link)[0] == 200
    assert tab.send("call/change", NAMING, link)[0] == 403


def test_it_listens_on_loopback_alone_and_frees_its_port(start, port):
    def listening():
        sockets = psutil.Process().net_connections()
        return [each.laddr.ip for each in sockets if each.laddr.port == port and not each.raddr]

    bench, _ = start(port=port)
    assert listening() == ["127.0.0.1"]
    with pytest.raises(LatentiaError, match=f"Port {port} cannot be used"):
        start(port=port)
    bench.stop()
    assert listening() == []


def test_the_secret_is_in_no_file_log_referrer_or_command(start, monkeypatch, caplog, capfd):
    monkeypatch.setattr(webbrowser, "open", (opened := queue.Queue()).put)
    caplog.set_level(logging.DEBUG)
    bench, tab = start(browser=True)
    secret = tab.address.path.strip("/")
    assert secret != start()[1].address.path.strip("/")
    ticket = opened.get(timeout=60).removeprefix(f"http://{tab.address.netloc}")
    assert secret not in ticket
    assert tab.send(ticket)[1]["location"] == tab.address.path
    assert tab.send(ticket)[0] == 403  # it serves once

    tab.draw(5, "Pets")
    report = tab.call("prepare", title="Posts", text="all")["name"]
    files = [tab.file("report", name=report), tab.file("model"), tab.file("sheet", extension="csv")]
    for name in HEADINGS:
        _, headers, content = tab.send(name)
        assert (headers["referrer-policy"], headers["cache-control"]) == ("no-referrer", "no-store")
        assert b"default-src 'none'" in content
        files.append(content)
    tab.send("nothing")
    tab.send("call/change", "{")
    files += [
        bench.journal.read_bytes(),
        caplog.text.encode(),
        "".join(capfd.readouterr()).encode(),
    ]
    assert [secret.encode() in each for each in files] == [False] * len(files)


def test_the_journal_is_the_only_file_is_private_and_holds_no_document(start, tmp_path):
    bench, tab = start()
    tab.draw(60, "Pets")
    tab.code("Ana", 2, lambda row: [0])
    assert list(tmp_path.iterdir()) == [bench.journal]
    assert sys.platform == "win32" or stat.S_IMODE(bench.journal.stat().st_mode) == 0o600
    assert [
        word for word in (b"post-", b"hamster", b"left") if word in bench.journal.read_bytes()
    ] == []


def test_a_call_that_makes_no_sense_gets_a_reason(start):
    bench, tab = start()
    for body in (b"", b"[]", b"\xff", b'{"q": "\xff"}', b'{"q": "\\ud800"}', b'{"page": -1}'):
        assert tab.send("call/documents", body)[0] == 400
    for name, body, reason in (
        ("document", {"number": 60}, "only 60 documents"),
        ("topic", {"number": 4}, "no topic 4"),
        ("column", {"name": "x"}, "no column 'x'"),
        ("cost", {"topics": [[0], [0]]}, "two or more different"),
        ("sheet", {"extension": "../x"}, "Invalid enum"),
        ("sheet", {"extension": "csv"}, "no sample"),
        ("report", {"name": "x"}, "Prepare it again"),
        ("prepare", {"title": "", "formula": "open('x')"}, "open"),
        ("draw", {"n": 5, "seed": 0, "seen": 0, "categories": [["a", ""]] * 2}, "of its own"),
        ("change", {"action": {"do": "undo", "step": 1}, "seen": 0}, "nothing that can be undone"),
    ):
        with pytest.raises(RefusedError, match=f"400 .*{reason}"):
            tab.call(name, **body)
    assert bench.model.topic_names_ == [None] * 4
