"""Checkpoints of format 1 resume, for every kind of fit and from each of its stages."""

import shutil

import numpy as np
import pytest

from latentia.core.storage import checkpoint, model_file
from latentia.sentences.training.settings import Rules
from tests.checkpoints import FROZEN, KILLED_AFTER, counting_steps, fit

FOLDER = FROZEN / "checkpoints.format1"
# These were taken after a pass with no warm-up, which a new fit does not have.
UNWARMED = [(f"streamed-{name}", 18) for name in ("lda", "seeded", "mixture")]
# This was taken of a chain that had counts added for its seed words, which a new fit does not.
WITH_SEED_COUNTS = ("seeded", 12)
EVERY = [(name, step) for name, steps in KILLED_AFTER.items() for step in steps]
every_checkpoint = pytest.mark.parametrize(
    ("name", "step"), [each for each in EVERY if each not in [*UNWARMED, WITH_SEED_COUNTS]]
)


@pytest.fixture
def _networks_of_format_1(monkeypatch):
    """Start each new network as a resumed one of format 1 goes on: without a projection."""

    class Unprojected(Rules):
        projected: bool = False

    monkeypatch.setattr("latentia.sentences.model.Rules", Unprojected)


def saved(model, path):
    model.save(path)
    return model_file.read(path)


def keys(record):
    """The names in a record, at every depth."""
    if isinstance(record, dict):
        return {name: keys(value) for name, value in record.items()}
    return [keys(value) for value in record] if isinstance(record, list) else None


@every_checkpoint
@pytest.mark.usefixtures("_networks_of_format_1")
def test_a_resumed_fit_ends_where_an_unbroken_one_does(name, step, tmp_path):
    for file in FOLDER.glob(f"{name}.{step}.checkpoint*"):
        shutil.copy(file, tmp_path)
    with counting_steps() as all_steps:
        unbroken = saved(fit(name, tmp_path), tmp_path / "model").arrays
    with counting_steps() as steps_left:
        model = fit(name, tmp_path, checkpoint=tmp_path / f"{name}.{step}.checkpoint", resume=True)
    assert 0 < len(steps_left) < len(all_steps)
    resumed = saved(model, tmp_path / "model").arrays
    assert resumed.keys() == unbroken.keys()
    for key, array in unbroken.items():
        # Another CPU than the one that began the fit rounds differently, and may flip a sign.
        np.testing.assert_allclose(np.abs(resumed[key]), np.abs(array), atol=2e-3, err_msg=key)


@every_checkpoint
@pytest.mark.usefixtures("_networks_of_format_1")
def test_a_new_checkpoint_has_the_keys_of_format_1(name, step, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", checkpoint.Checkpoint.save)
    file = f"{name}.{step}.checkpoint"
    with counting_steps(kill_after=step), pytest.raises(SystemExit):
        fit(name, tmp_path, checkpoint=tmp_path / file)
    new, frozen = model_file.read(tmp_path / file), model_file.read(FOLDER / file)
    began_with = new.settings.pop("began_with")["settings"]
    filled_in = frozen.settings.pop("began_with")["settings"]
    assert all(filled_in.get(name, value) == value for name, value in began_with.items())
    if name == "glove":
        new.settings.setdefault("phrases", False)
    settings = dict.fromkeys(new.settings) | frozen.settings  # a later setting is None there
    assert (new.settings, keys(new.state)) == (settings, keys(frozen.state))
    assert new.arrays.keys() == frozen.arrays.keys()


@pytest.mark.parametrize(("name", "step"), UNWARMED)
def test_passes_with_no_warm_up_go_on_to_the_same_topics(name, step, tmp_path):
    path = shutil.copy(FOLDER / f"{name}.{step}.checkpoint", tmp_path)
    with counting_steps() as steps_left:
        resumed = fit(name, tmp_path, checkpoint=path, resume=True)
    assert len(steps_left) == resumed.n_iter_ - 1
    np.testing.assert_allclose(resumed.topic_word_, fit(name, tmp_path).topic_word_, atol=5e-3)


def test_a_chain_with_counts_for_its_seeds_goes_on_to_the_same_topics(tmp_path):
    name, step = WITH_SEED_COUNTS
    path = shutil.copy(FOLDER / f"{name}.{step}.checkpoint", tmp_path)
    with counting_steps() as steps_left:
        resumed = fit(name, tmp_path, checkpoint=path, resume=True)
    assert len(steps_left) < resumed.n_iter_
    assert resumed.topic_names_ == ["sky", None, None]
    np.testing.assert_allclose(resumed.topic_word_, fit(name, tmp_path).topic_word_, atol=5e-3)


def test_passes_resume_with_their_mean(tmp_path):
    path = shutil.copy(FROZEN / "averaged-passes.format2.checkpoint", tmp_path)
    with counting_steps() as steps_left:
        resumed = fit("streamed-lda", tmp_path, checkpoint=path, resume=True)
    assert len(steps_left) == 1
    unbroken = fit("streamed-lda", tmp_path)
    np.testing.assert_allclose(resumed._word_counts(), unbroken._word_counts(), atol=2e-3)


@pytest.mark.parametrize("version", [1, 2])
def test_a_fit_of_many_topics_resumes_from_either_order_of_tokens(version, tmp_path):
    path = shutil.copy(FROZEN / f"many-topics.format{version}.checkpoint", tmp_path)
    with counting_steps() as steps_left:
        model = fit("many-topics", tmp_path, checkpoint=path, resume=True)
    assert 0 < len(steps_left) < 12
    assert model._word_counts().sum(axis=1) == pytest.approx(model._training_counts.counts, 1e-4)


def test_a_network_with_a_projection_resumes(tmp_path):
    path = shutil.copy(FROZEN / "projected-vae.format2.checkpoint", tmp_path)
    with counting_steps() as steps_left:
        resumed = fit("vae", tmp_path, checkpoint=path, resume=True).network_.weights()
    assert 0 < len(steps_left) < 64
    unbroken = fit("vae", tmp_path).network_.weights()
    np.testing.assert_allclose(resumed["projection"], unbroken["projection"], atol=2e-3)
