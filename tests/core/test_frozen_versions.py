"""Every kind of model and checkpoint, as each format version's own release wrote it."""

import json
import shutil

import numpy as np
import pytest

import latentia
from tests.checkpoints import DOCUMENTS, FROZEN, KILLED_AFTER, NOISY, counting_steps, fit

FOLDERS = [FROZEN / "format2", FROZEN / "format3"]
MODELS = sorted(path for folder in FOLDERS for path in folder.glob("*.model"))


def name_of(path):
    return path.relative_to(FROZEN).as_posix()


def new_data(name, model):
    if name == "ones":
        return np.where(NOISY > 0.5, 1.0, np.nan)[:3]
    return NOISY[:3] if model.family == "matrices" else DOCUMENTS[:4]


@pytest.mark.parametrize("path", MODELS, ids=name_of)
def test_a_model_opens_and_gives_what_it_gave(path, run, tmp_path):
    expected = json.loads(path.with_name("expected.json").read_text(encoding="utf-8"))
    latentia.load(path).save(tmp_path / "again")
    for model in map(latentia.load, (path, tmp_path / "again")):
        if hasattr(model, "transform"):
            found = model.transform(new_data(path.stem, model))
            np.testing.assert_allclose(found, expected[path.stem], atol=1e-4)
    assert json.loads(run("show", path, "--json").out)["model"] == model.kind


@pytest.mark.parametrize("folder", FOLDERS, ids=name_of)
def test_a_model_of_passages_keeps_its_size_its_names_and_its_code(folder):
    model = latentia.load(folder / "passages.model")
    assert (model.lexicon.passages, model.topic_names_[0]) == (9, "sky")
    packed = (folder / "passages.ltz").read_bytes()
    assert latentia.decompress(model, packed) == b"The cat, a dog.\nwar bond\n"


@pytest.mark.parametrize("name", KILLED_AFTER)
@pytest.mark.parametrize("folder", FOLDERS, ids=name_of)
def test_a_checkpoint_goes_on_to_the_model_that_its_release_fitted(folder, name, tmp_path):
    file = f"{name}.{KILLED_AFTER[name][-1]}.checkpoint"
    for each in folder.glob(f"{file}*"):
        shutil.copy(each, tmp_path)
    shutil.copytree(folder / "shards", tmp_path / "shards")
    with counting_steps() as steps_left:
        resumed = fit(name, tmp_path, checkpoint=tmp_path / file, resume=True).to_stored().arrays
    assert steps_left
    if (folder.name, name) == ("format2", "streamed-seeded"):
        # Its passes added counts to the seed words. Those that follow add none, and find its words.
        before = latentia.load(folder / f"{name}.model").topic_word_
        assert ((resumed["topic_word"] > 0.05) == (before > 0.05)).all()
        return
    for key, array in latentia.load(folder / f"{name}.model").to_stored().arrays.items():
        # Another CPU than the one that began the fit rounds differently, and may flip a sign.
        np.testing.assert_allclose(np.abs(resumed[key]), np.abs(array), atol=5e-3, err_msg=key)
