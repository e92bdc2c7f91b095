"""Files of the weighted form and of the Bayesian model, which every later release must open."""

import shutil

import numpy as np
import pytest

import latentia
from latentia import BayesianLowRank, LatentiaError, SoftImpute
from latentia.core.storage import model_file
from tests.checkpoints import FROZEN, NOISY, counting_steps
from tests.test_hostile_files import forge

#: Each fit, and the step after which it was killed.
KILLED = {
    "weighted": (lambda: SoftImpute(max_rank=3), 9),
    "bayesian": (lambda: BayesianLowRank(2, max_iter=200, n_draws=4), 100),
}
ROW = [[1.0, np.nan, 0.5, -1.0, np.nan, 2.0, 0.0]]


def test_a_weighted_model_gives_what_it_gave():
    model = latentia.load(FROZEN / "weighted.format2.model")
    assert (model.weighted_, model.clip) == (True, True)
    found = model.predict("r1", "c4"), model.transform(ROW)[0, 1]
    assert found == pytest.approx((2.25697, 0.89706), 1e-3)


def test_a_bayesian_model_gives_what_it_gave():
    model = latentia.load(FROZEN / "bayesian-low-rank.format2.model")
    found = (
        model.predict("r1", "c4"),
        *model.predict_interval("r1", "c4"),
        model.transform(ROW)[0, 1],
    )
    assert found == pytest.approx((1.96712, 1.067, 2.86725, 1.04512), 1e-3)


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("weighted", ("arrays", "folding.columns"), np.ones((6, 3))),
        ("weighted", ("arrays", "column_minima"), np.ones(3)),
        ("bayesian-low-rank", ("arrays", "draws.columns"), np.ones((4, 6, 3))),
        ("bayesian-low-rank", ("arrays", "draws.gammas"), np.zeros((4, 2, 2))),
        ("bayesian-low-rank", ("arrays", "covariates.loadings"), np.ones((9, 0))),
        ("bayesian-low-rank", ("state", "summary", "levels"), [2, 1]),
        ("bayesian-low-rank", ("state", "units", "spread"), 0),
    ],
)
def test_a_signed_file_of_the_wrong_shape_is_refused(name, path, value, tmp_path):
    with pytest.raises(LatentiaError, match="damaged"):
        latentia.load(forge(FROZEN / f"{name}.format2.model", tmp_path / "m", path, value))


@pytest.mark.filterwarnings("ignore:.*has not converged")
@pytest.mark.parametrize("name", KILLED)
def test_a_checkpoint_resumes(name, tmp_path):
    (make, step), path = KILLED[name], tmp_path / "checkpoint"
    shutil.copy(FROZEN / f"{name}.format2.checkpoint", path)
    assert not model_file.read(path).state["ended"]
    with counting_steps() as all_steps:
        unbroken = make().fit_transform(NOISY)
    with counting_steps() as steps_left:
        resumed = make().fit_transform(NOISY, checkpoint=path, resume=True)
    assert len(steps_left) == pytest.approx(len(all_steps) - step, abs=2)
    # Another CPU rounds differently, and its chain takes another course.
    assert np.sqrt(np.mean((resumed - unbroken) ** 2)) < 0.2
