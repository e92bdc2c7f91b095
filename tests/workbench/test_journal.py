"""Every confirmed change is on disk, can be undone, and survives tabs, servers and kills."""

import contextlib
import http.client
import itertools
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import latentia
from latentia import LatentiaError, LatentiaWarning
from latentia.workbench.journal.file import Journal
from latentia.workbench.study import digest_of_model
from tests.checkpoints import FROZEN
from tests.workbench import study
from tests.workbench.study import Client, RefusedError


def codebook(tab):
    return [(each["numbers"], each["name"], each["aside"]) for each in tab.page("topics")["topics"]]


def test_topics_keep_their_identity_and_any_edit_can_be_undone(start):
    bench, tab = start()
    untouched = codebook(tab)
    cats = tab.do("describe", topic=[0], name="Cats", description="They purr.")
    tab.do("describe", topic=[3], name="Dogs")
    merge = tab.do("merge", topics=[[0], [1]])
    assert codebook(tab) == [([0, 1], "Cats", False), ([2], "", False), ([3], "Dogs", False)]
    tab.do("describe", topic=[0, 1], name="Both")
    tab.do("aside", topic=[3], is_aside=True)
    edited = codebook(tab)
    assert edited == [([0, 1], "Both", False), ([2], "", False), ([3], "Dogs", True)]
    expected = study.model().edit(merge=[0, 1], names={0: "Both", 3: "Dogs"}, set_aside=[3])
    assert np.array_equal(bench.model.topic_word_, expected.topic_word_)
    assert bench.model.get_feature_names_out().tolist() == ["Both", "topic_1", "Dogs (set aside)"]
    assert bench.model.fitted_topics().descriptions == ["They purr.", None, None]

    tab.do("undo", step=merge)  # its name lapses, and the later edit of another topic stays
    assert [name for _, name, _ in codebook(tab)] == ["Cats", "", "", "Dogs"]
    assert codebook(tab)[3][2]
    tab.do("undo", step=merge, again=True)
    assert codebook(tab) == edited == codebook(start()[1])
    for step in range(cats, 6):
        tab.do("undo", step=step)
    assert codebook(tab) == untouched
    assert np.array_equal(bench.model.topic_word_, study.PHI)


def test_a_change_that_breaks_a_rule_of_codebooks_is_not_kept(start):
    _, tab = start()
    first = tab.do("describe", topic=[0], name="Pets")
    second = tab.do("describe", topic=[0], name="Cats")
    tab.do("describe", topic=[3], name="Pets")
    tab.do("merge", topics=[[1], [2]])
    for do, action, reason in (
        ("describe", {"topic": [3], "name": "Cats"}, "2 topics are named"),
        ("undo", {"step": second}, "2 topics are named"),
        ("describe", {"topic": [0], "name": "3"}, "reads as a topic's number"),
    ):
        with pytest.raises(RefusedError, match=reason):
            tab.do(do, **action)
    assert tab.call("stamps")["revision"] == first + 3


@pytest.mark.parametrize("n_servers", [1, 2])
def test_tabs_that_edit_at_once_lose_nothing(start, n_servers):
    bench, one = start()
    two = start()[1] if n_servers == 2 else Client(bench.address)
    one.do("describe", topic=[0], name="Pets")
    with pytest.raises(RefusedError, match="409 Another tab"):
        two.do("describe", topic=[0], name="Cats")
    with pytest.raises(RefusedError, match="409"):
        two.do("merge", topics=[[0], [3]])
    two.do("merge", topics=[[1], [2]])  # which the first has not touched
    one.page("topics")
    with pytest.raises(RefusedError, match="409"):
        one.do("describe", topic=[1], name="Money")

    def describe(tab, topic):
        return [tab.do("describe", topic=[topic], description=f"Try {n}") for n in range(10)]

    with ThreadPoolExecutor(2) as pool:
        steps = list(itertools.chain(*pool.map(describe, (one, two), (0, 3))))
    assert sorted(steps) == list(range(3, 23))
    assert bench.model.fitted_topics().descriptions == ["Try 9", None, "Try 9"]

    sample = one.draw(10, "Pets")
    with pytest.raises(RefusedError, match="409"):
        two.draw(10, "Money")
    row = two.call("coding", coder="ana")["document"]["row"]
    two.seen = sample
    one.do("code", sample=sample, coder="Ana", row=row, found=[0])
    with pytest.raises(RefusedError, match="409"):
        two.do("code", sample=sample, coder="ana", row=row, found=[])
    two.do("code", sample=sample, coder="Ben", row=row, found=[])
    assert bench.codes.marks.ravel().tolist() == [1, 0]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="The servers are forked.")
@pytest.mark.parametrize("n_rounds", [3, pytest.param(40, marks=pytest.mark.slow)])
def test_a_kill_at_any_moment_loses_no_confirmed_edit(tmp_path, n_rounds):
    """Servers die at statements of their first changes, and at random times, mostly in a commit."""
    rng = random.Random(0)
    rounds = [(n, tmp_path / f"first-{n}") for n in range(3, 23, 1 if n_rounds > 20 else 7)]
    rounds += [(0, tmp_path / "shared")] * n_rounds
    command = [sys.executable, "-m", "tests.workbench.killed", tmp_path / "unused"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    confirmed = {}
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as servers:
        for turn, (fatal, journal) in enumerate(rounds):
            print(fatal, journal, file=servers.stdin, flush=True)
            pid, address = servers.stdout.readline().split()
            tab = Client(address)
            killer = threading.Timer(rng.uniform(0, 0.05), os.kill, [int(pid), signal.SIGKILL])
            if not fatal:
                tab.seen = tab.call("stamps")["revision"]
            own = confirmed.setdefault(journal, {})
            with contextlib.suppress(OSError, http.client.HTTPException):
                for n in itertools.count():
                    name = f"Name {turn}.{n}"
                    own[tab.do("describe", topic=[0], name=name)] = name
                    if not (fatal or n):
                        killer.start()
            assert int(servers.stdout.readline()) == -signal.SIGKILL
            steps = Journal(journal, digest_of_model(study.model())).steps
            assert {number: steps[number - 1].action.name for number in own} == own
        servers.stdin.close()
    assert len(confirmed[tmp_path / "shared"]) >= n_rounds


def test_the_first_format_opens_whole(start, tmp_path):
    shutil.copyfile(FROZEN / "workbench.format1.journal", tmp_path / "journal")
    bench, tab = start(corpus=[f"{word} number {n}" for n, word in enumerate(study.WORDS)])
    assert codebook(tab) == [([0, 3], "Pets", False), ([1], "Geld €", False), ([2], "", True)]
    assert bench.model.fitted_topics().descriptions == ["Cats and dogs.", None, None]
    codes = bench.codes
    assert (codes.categories, codes.coders) == (("Pets", "Other"), ("Ana", "Ben"))
    assert len(codes.rows) == 9
    assert codes.values.tolist() == [[row < 6, row >= 12] for row in codes.rows]
    sheet = tab.call("coding", coder="Ben", place=0)
    assert (sheet["n_drawn"], sheet["document"]["note"], bool(sheet["end"])) == (10, "Easy.", True)


def test_what_is_no_journal_of_this_model_is_refused_and_untouched(start, tmp_path, write):
    bench, tab = start()
    tab.do("describe", topic=[0], name="Pets")

    def altered(name, statement):
        shutil.copyfile(bench.journal, path := tmp_path / name)
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)
        return path

    for path, model, reason in (
        (bench.journal, study.model().edit(merge=[0, 1]), "journal of another model"),
        (write("posts.csv", "text\ncat dog\n" * 50), None, "is no journal"),
        (write("cut", bench.journal.read_bytes()[:5000]), None, "damaged"),
        (altered("other", "PRAGMA application_id = 7"), None, "is no journal"),
        (altered("later", "PRAGMA user_version = 2"), None, "Upgrade Latentia"),
        (altered("odd", "UPDATE steps SET action = '{}'"), None, "damaged"),
        (altered("gap", "UPDATE steps SET number = 2"), None, "steps are missing"),
    ):
        before = path.read_bytes()
        with pytest.raises(LatentiaError, match=reason):
            start(model, journal=path)
        assert path.read_bytes() == before


def test_a_change_that_cannot_be_written_is_not_confirmed(start, tmp_path, monkeypatch):
    bench, tab = start()
    tab.do("describe", topic=[0], name="Pets")
    bench.journal.rename(moved := tmp_path / "moved")
    with pytest.raises(RefusedError, match=r"cannot be used .* nothing has changed"):
        tab.do("describe", topic=[0], name="Cats")
    bench.journal.touch()
    with pytest.raises(RefusedError, match="was replaced while in use"):
        tab.do("describe", topic=[0], name="Cats")
    moved.replace(bench.journal)
    assert bench.model.topic_names_[0] == "Pets"
    monkeypatch.setattr("latentia.core.storage.atomic.can_write_beside", lambda _: False)
    with pytest.raises(LatentiaError, match=r"no permission to write here.*journal="):
        start()


def test_codes_of_a_corpus_that_has_changed_are_kept_but_not_used(start, texts):
    _, tab = start(corpus=texts)
    tab.do("describe", topic=[0], name="Pets")
    tab.draw(20, "Pets")
    tab.code("Ana", 3, lambda row: [0])
    drawn = tab.call("coding", coder="Ana")["document"]["row"]
    rewritten = [text + " Also." * (row == drawn) for row, text in enumerate(texts)]
    for changed in (texts[:10], [*texts, "A cat."], texts[::-1], rewritten):
        with pytest.warns(LatentiaWarning, match="sample of other documents"):
            bench, other = start(corpus=changed)
        assert bench.model.topic_names_[0] == "Pets"
        assert other.call("coding", coder="Ana")["sample"] is None
        assert b"sample of other documents" in other.send("results")[2]
    other.page("coding")
    other.draw(5, "Money")
    saved_anew = latentia.Corpus([f"{text}\r\n" for text in texts], columns={"new": range(60)})
    codes = start(corpus=saved_anew)[0].codes
    assert (codes.categories, len(codes.rows)) == (("Pets",), 3)
