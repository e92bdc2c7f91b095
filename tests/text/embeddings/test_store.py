"""The vectors that are kept between commands."""

import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from latentia import LatentiaWarning
from latentia.text.embeddings import store
from latentia.text.embeddings.store import Store, secret_of

VECTORS = {secret_of(b"e", f"text {n}"): np.full(64, n + 1, np.float32) for n in range(10)}
SECRETS = list(VECTORS)


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("LATENTIA_CACHE", str(tmp_path / "cache"))
    Store().keep(VECTORS)
    (path,) = (tmp_path / "cache").iterdir()
    return path


def test_a_vector_opens_only_to_its_text_and_its_encoder(file):
    others = secret_of(b"f", "text 0"), secret_of(b"e", "text 0 "), SECRETS[1][:16] + bytes(48)
    found = Store().find([SECRETS[0], *others])
    assert {key: each.tolist() for key, each in found.items()} == {SECRETS[0]: [1] * 64}
    held = file.read_bytes()
    assert b"text" not in held
    assert not any(v.tobytes()[:8] in held or key[16:24] in held for key, v in VECTORS.items())
    if os.name == "posix":
        assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_damaged_vector_is_not_used(file):
    with closing(sqlite3.connect(file)) as connection:
        (sealed,) = connection.execute("SELECT sealed FROM vectors").fetchone()
    file.write_bytes(file.read_bytes().replace(sealed, sealed[:-1] + bytes([sealed[-1] ^ 1])))
    assert list(Store().find(SECRETS)) == SECRETS[1:]


def test_the_longest_unused_go_first_and_all_go_in_time(file, monkeypatch):
    today = store._today()
    monkeypatch.setattr(store, "_today", lambda: today + 20)
    monkeypatch.setattr(store, "_MOST_BYTES", 3 * 260)
    Store().find([SECRETS[0], secret_of(b"e", "new")])
    monkeypatch.setattr(store, "_today", lambda: today + 40)
    assert list(Store().find(SECRETS[1:9])) == [SECRETS[8]]
    assert list(Store().find(SECRETS)) == [SECRETS[0], SECRETS[8]]


def test_a_broken_file_gives_one_warning_and_memory_serves(file):
    file.write_bytes(b"no database" * 100)
    broken = Store()
    with pytest.warns(LatentiaWarning, match="cannot be kept.*LATENTIA_CACHE"):
        broken.keep(VECTORS)
    assert len(broken.find(SECRETS)) == 10


def test_none_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LATENTIA_CACHE", "none")
    Store().keep(VECTORS)
    assert len(Store().find(SECRETS)) == 10
    assert not list(tmp_path.iterdir())
