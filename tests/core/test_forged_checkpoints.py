"""A checkpoint with a true digest and false contents gives a clear error, or a usable model."""

import contextlib
import random

import numpy as np
import pytest

from latentia import LDA, LatentiaError
from latentia.core.storage import model_file
from tests.checkpoints import DOCUMENTS
from tests.fuzzing import checkpoints
from tests.test_hostile_files import forge

JOB = "state", "job"
pytestmark = pytest.mark.filterwarnings(
    "ignore::RuntimeWarning", "ignore::latentia.LatentiaWarning"
)


@pytest.fixture(autouse=True)
def elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("lda.6", ("state", "seed"), "x"),
        ("lda.6", (*JOB, "run", "n_iter"), 10**30),
        ("lda.6", (*JOB, "passes", "chain", "rng", "uinteger"), 10**30),
        ("plsa.3", ("arrays", "0"), np.zeros((24, 8), np.float32)),
        ("mixture.3", ("arrays", "0"), np.full((24, 8), np.nan)),
        ("mixture.3", ("arrays", "0"), np.ones((24, 8), np.float16)),
        ("streamed-lda.18", (*JOB, "passes", "confined"), [0]),
        ("seeded.6", (*JOB, "passes", "planted"), [1]),
        ("svt.5", (*JOB, "residuals", 0), -1e308),
        ("glove.4", ("state", "seed"), 10**30),
        ("lstm.64", ("state", "position", "step"), -(10**12)),
    ],
)
def test_a_forged_checkpoint_is_named(name, path, value, tmp_path):
    name = f"{name}.checkpoint"
    content = forge(checkpoints.FOLDER / name, tmp_path / "forged", path, value).read_bytes()
    with pytest.raises(LatentiaError, match=f"{name}: .*damaged.*Delete it"):
        checkpoints.resume(name, content)


def test_a_checkpoint_is_not_blamed_for_what_fails_before_it_is_opened(tmp_path):
    LDA(2, max_iter=1).fit(DOCUMENTS, checkpoint=tmp_path / "kept")
    with pytest.raises(TypeError, match="misspelt"):
        LDA(2, max_iter=1).fit(DOCUMENTS, checkpoint=tmp_path / "kept", resume=True, misspelt=1)
    assert model_file.read(tmp_path / "kept").state["ended"]


@pytest.mark.slow
@pytest.mark.parametrize("name", checkpoints.NAMES)
def test_forged_values_are_refused_or_harmless(name):
    rng, n_refused = random.Random(name), 20
    for _ in range(n_refused):
        with contextlib.suppress(LatentiaError):
            checkpoints.forged_checkpoints(name, rng.randbytes(2))
            n_refused -= 1
    assert n_refused
