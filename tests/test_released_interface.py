"""A program written against a release keeps working. A release's list never changes."""

import hashlib
import re

from tests.checkpoints import FROZEN
from tests.interface import listing

RELEASED = FROZEN / "interface.0.1.0.txt"
#: What has gone since. CHANGELOG.md has the upgrade step for each.
GONE = re.compile(r"show \w+ --json: \.topics\[\]\.documents\[\]\.\w+")


def test_every_released_name_argument_option_and_json_key_is_there(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    released = set(RELEASED.read_text(encoding="utf-8").splitlines())
    assert released - listing(tmp_path) == set(filter(GONE.fullmatch, released))


def test_the_list_is_the_released_one():
    assert hashlib.sha256(RELEASED.read_bytes()).hexdigest()[:16] == "7a164e64af3d2d12"
