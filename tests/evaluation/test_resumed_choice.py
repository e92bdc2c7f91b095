"""A resumed choice of the number of topics keeps the split that it began with."""

import shutil
from dataclasses import replace

import pytest

from latentia.core.storage import migrations, model_file
from latentia.evaluation import choosing
from tests.checkpoints import FROZEN, fit


@pytest.mark.parametrize("grouped", [False, True])
def test_duplicates_stay_together_only_if_they_did_at_the_start(grouped, tmp_path, monkeypatch):
    path = tmp_path / "checkpoint"
    shutil.copy(FROZEN / "checkpoints.format1" / "choice.56.checkpoint", path)
    if grouped:
        stored = model_file.read(path)
        stored = replace(stored, settings=stored.settings | {"grouped": True})
        model_file.write(path, migrations.migrated(stored, 2))
    asked, parts = [], choosing._parts
    monkeypatch.setattr(choosing, "_parts", lambda *given: asked.append(given[2]) or parts(*given))
    for _ in range(2):  # the second time from the file that the first has written
        fit("choice", tmp_path, checkpoint=path, resume=True)
    fit("choice", tmp_path)
    assert asked == [grouped, grouped, True]
