"""The weighted form of soft-impute, and clipping."""

import numpy as np
import pytest
import scipy.optimize

import latentia
from benchmarks.planted_ratings import planted_ratings
from latentia import SVT, LatentiaError, LatentiaWarning, SoftImpute
from latentia.core.storage import checkpoint
from latentia.matrices.entries import of_matrix
from latentia.matrices.offsets import fit_offsets
from tests.checkpoints import NOISY, counting_steps
from tests.matrices.bayesian.test_model import split, stored
from tests.matrices.test_completion import error, everywhere, planted


def test_it_reaches_the_optimum_that_a_general_minimiser_finds():
    rng, penalty = np.random.default_rng(0), 2.0
    table = planted((12, 9), 2, share=1, noise=0.3)[1]
    table[rng.random(table.shape) < np.linspace(0, 0.6, 12)[:, None]] = np.nan
    seen = ~np.isnan(table)
    norms, sizes = [], []
    for counts in (seen.sum(axis=1), seen.sum(axis=0)):
        w = np.sqrt(counts / np.exp(np.average(np.log(counts), weights=counts)))
        beta = counts.sum() ** 2 / 2 / (counts**2 / w).sum()
        norms.append(np.linalg.cholesky(np.diag(w) - np.outer(w, w) / (w.sum() + beta)))
        sizes.append(w.sum())
    cut = penalty * np.prod(sizes) / seen.sum()

    def objective(x):
        u, v = x[:72].reshape(12, 6), x[72:].reshape(6, 9)
        left, values, right = np.linalg.svd(norms[0].T @ u @ v @ norms[1], full_matrices=False)
        misses, slopes = np.nan_to_num(u @ v - table), penalty / (1 + values / cut)
        slope = misses + norms[0] @ (left * slopes)[:, :6] @ right[:6] @ norms[1].T
        value = np.sum(misses**2) / 2 + penalty * cut * np.log1p(values / cut).sum()
        return value, np.append(slope @ v.T, u.T @ slope)

    best = scipy.optimize.minimize(objective, rng.normal(size=126), jac=True, method="BFGS")
    model = SoftImpute(penalty, offsets=False, weighted=True, tol=1e-9).fit(table)
    assert model.objective_ == pytest.approx(best.fun, 1e-3)
    assert error(everywhere(model), best.x[:72].reshape(12, 6) @ best.x[72:].reshape(6, 9)) < 0.02


def test_it_is_the_default_for_large_ratings_and_beats_the_plain_form():
    train, test = split(planted_ratings(70_000, rank=4))
    weighted, plain = SoftImpute().fit(train), SoftImpute(weighted=False).fit(train)
    assert (weighted.weighted_, plain.weighted_) == (True, False)
    assert weighted.evaluate(test)["rmse"] < plain.evaluate(test)["rmse"]
    assert not SoftImpute(plain.penalty_).fit(train).weighted_
    again = SoftImpute(weighted.penalty_, weighted=True).fit(train)
    assert again.objective_ == pytest.approx(weighted.objective_, 3e-3)


@pytest.mark.parametrize(("rank", "noise", "within"), [(3, 0, 1e-3), (36, 0.3, 0.06)])
def test_the_rank_grows_as_far_as_the_data_needs(rank, noise, within):
    truth, table = planted((250, 200), rank, share=0.7, noise=noise)
    assert error(everywhere(SoftImpute(scale=False).fit(table)), truth) < within
    assert SoftImpute(max_rank=2, scale=False).fit(table).rank_ == 2


def test_noise_alone_is_not_fitted():
    noise = planted((250, 200), 0, noise=1)[1]
    assert np.abs(everywhere(SoftImpute(scale=False).fit(noise))).mean() < 0.04


def test_a_stored_model_folds_a_fitted_row_in_to_its_own_prediction(tmp_path):
    data = planted_ratings(70_000, rank=4).tocsr()
    SoftImpute(tol=1e-6).fit(data).save(tmp_path / "model")
    model, gaps = latentia.load(tmp_path / "model"), data[:50].toarray() == 0
    np.testing.assert_allclose(
        model.transform(data[:50])[gaps], everywhere(model)[:50][gaps], 0, 0.02
    )


@pytest.mark.parametrize("step", [3, 10])
def test_threads_and_a_resumed_fit_change_nothing(step, monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoint, "_MIN_INTERVAL", 0)
    monkeypatch.setattr(checkpoint, "_INTERVAL_PER_SAVE_TIME", 0)
    data, path = planted_ratings(70_000, rank=4), tmp_path / "checkpoint"
    with pytest.raises(SystemExit), counting_steps(kill_after=step):
        SoftImpute(n_jobs=2).fit(data, checkpoint=path)
    resumed = SoftImpute(n_jobs=2).fit(data, checkpoint=path, resume=True)
    assert stored(resumed) == stored(SoftImpute(n_jobs=1).fit(data))


def test_settings_that_clash_and_a_fit_cut_short_are_named():
    with pytest.raises(LatentiaError, match="max_rank needs the weighted form"):
        SoftImpute(max_rank=3, weighted=False).fit(NOISY)
    with pytest.warns(LatentiaWarning, match="not converged in 1 iter"):
        SoftImpute(weighted=True, max_iter=1).fit(NOISY)


@pytest.mark.filterwarnings("ignore:.*no values")
@pytest.mark.parametrize(
    "table",
    [[[3.0]], [[1, np.nan, 2.0]], np.zeros((5, 4)), NOISY * 1e90, NOISY * 1e-200],
    ids=["one", "row", "zeros", "huge", "tiny"],
)
def test_degenerate_tables_give_finite_answers(table):
    assert np.isfinite(SoftImpute(weighted=True, scale=False).fit_transform(table)).all()


def test_offsets_are_the_ridge_regression_that_their_prior_implies():
    rng = np.random.default_rng(0)
    table = np.add.outer(rng.normal(size=60), rng.normal(size=30)) + planted((60, 30), 0, 0.2, 1)[1]
    found = fit_offsets(entries := of_matrix(table))
    np.testing.assert_allclose(found.of_new_rows(entries), found.rows, atol=1e-9)
    assert found.row_prior == pytest.approx(1, abs=0.5)


@pytest.mark.parametrize("kind", [SVT, SoftImpute])
@pytest.mark.parametrize("scale", [False, True])
def test_clipping_holds_predictions_within_what_was_observed(kind, scale, tmp_path):
    table = planted(rank=1)[1]
    table[np.abs(table) > 2] = np.nan
    kind(scale=scale, clip=True).fit(table).save(tmp_path / "model")
    clipped, free = latentia.load(tmp_path / "model"), kind(scale=scale).fit(table)
    limits = [each(table, axis=0 if scale else None) for each in (np.nanmin, np.nanmax)]
    assert (everywhere(free) > limits[1]).any()
    np.testing.assert_allclose(everywhere(clipped), everywhere(free).clip(*limits))
    np.testing.assert_allclose(clipped.transform(table), free.transform(table).clip(*limits))
