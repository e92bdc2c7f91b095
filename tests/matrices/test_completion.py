"""Matrix completion, against a convex solver and planted matrices."""

import tracemalloc

import cvxpy
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import latentia
from latentia import SVT, LatentiaError, LatentiaWarning, SoftImpute
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.checkpoint import Checkpoint
from latentia.matrices.algebra import sparse
from latentia.matrices.algebra.shrink import Operator, SoftThreshold
from latentia.matrices.algebra.sparse import Pattern
from latentia.matrices.entries import of_matrix
from latentia.matrices.svt import ascent
from tests.checkpoints import FROZEN


def planted(shape=(80, 60), rank=3, share=0.5, noise=0.0, seed=0):
    """Return a matrix, and a noisy copy with NaN where it is not observed."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1]))
    return truth, np.where(rng.random(shape) < share, truth + rng.normal(0, noise, shape), np.nan)


def dense(model):
    return model.row_vectors_ * model.singular_values_ @ model.column_vectors_.T


def everywhere(model):
    return model.predict(*np.ogrid[: len(model.row_vectors_), : model.n_features_in_])


def error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


def shrunk(matrix, threshold):
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left * np.maximum(values - threshold, 0) @ right


@pytest.fixture(params=[SVT, SoftImpute])
def kind(request):
    return request.param


@pytest.mark.parametrize("accelerate", [True, False])
@pytest.mark.parametrize(("shape", "noise", "tau"), [((22, 16), 0, 15), ((9, 14), 0.5, 5)])
def test_svt_reaches_the_convex_optimum(shape, noise, tau, accelerate):
    _, table = planted(shape, 2, noise=noise)
    seen, x = ~np.isnan(table), cvxpy.Variable(shape)
    objective = cvxpy.Minimize(cvxpy.normNuc(x) + cvxpy.sum_squares(x) / (2 * tau))
    optimum = cvxpy.Problem(objective, [x[seen] == table[seen]]).solve("SCS", eps=1e-9)
    svt = SVT(tau, accelerate=accelerate, tol=1e-6, max_iter=100_000).fit(table)
    assert svt.objective_ == pytest.approx(optimum, rel=1e-5)
    assert error(everywhere(svt), x.value) < 1e-3
    assert svt.residual_ == pytest.approx(error(dense(svt)[seen], table[seen]), rel=1e-3)


@pytest.mark.parametrize("offsets", [True, False])
@pytest.mark.parametrize(("shape", "penalty"), [((22, 16), 2.5), ((9, 14), 0.2), ((6, 5), 99)])
def test_soft_impute_reaches_the_convex_optimum(shape, penalty, offsets):
    _, table = planted(shape, 2, share=0.7, noise=0.5)
    model = SoftImpute(penalty, offsets=offsets, tol=1e-7).fit(table + 3)
    rest = table + 3 - (everywhere(model) - dense(model))
    seen, x = ~np.isnan(table), cvxpy.Variable(shape)
    objective = cvxpy.sum_squares(x[seen] - rest[seen]) / 2 + penalty * cvxpy.normNuc(x)
    optimum = cvxpy.Problem(cvxpy.Minimize(objective)).solve("SCS", eps=1e-9)
    assert model.objective_ == pytest.approx(optimum, rel=1e-6)
    np.testing.assert_allclose(dense(model), x.value, atol=1e-3)
    assert np.allclose(rest, table + 3, equal_nan=True) != offsets


def test_the_iterate_does_not_tend_to_the_data_but_its_shrunk_form_does():
    entries = of_matrix(planted()[1])
    at, iterate = (entries.rows, entries.columns), np.zeros(entries.shape)
    for tol in (1e-3, 1e-6):
        with ThreadPool(1) as workers:
            shrink = SoftThreshold(entries.shape, np.random.default_rng(0))
            job = ascent.DualAscent(
                Pattern(entries, workers), entries.values, 350, 9999, tol, shrink
            )
            job.run(40, 2.4, False, Checkpoint(None, False, {}, 0))
        iterate[at] = job.ascent.iterate
        assert error(iterate[at], entries.values) > 5
        assert error(shrunk(iterate, 350)[at], entries.values) < 1.2 * tol


def test_the_plain_iteration_takes_as_many_steps_as_the_textbook_loop():
    truth, table = planted((200, 200), 4, share=0.3)
    seen, data, tau = ~np.isnan(table), np.nan_to_num(table), 1000
    step = 1.2 / seen.mean()
    iterate, n_iter = np.ceil(tau / (step * np.linalg.norm(data, 2))) * step * data, 1
    while np.linalg.norm(slope := seen * (data - shrunk(iterate, tau))) > 1e-4 * np.linalg.norm(
        data
    ):
        iterate, n_iter = iterate + step * slope, n_iter + 1
    plain, fast = SVT(tau, accelerate=False).fit(table), SVT(tau).fit(table)
    assert plain.n_iter_ == pytest.approx(n_iter, rel=0.03)
    assert fast.n_iter_ < 0.7 * n_iter
    assert (plain.rank_, fast.rank_) == (4, 4)
    assert max(error(dense(each), truth) for each in (plain, fast)) < 3e-4


def test_verification_finds_values_that_the_carried_subspace_cannot_reach():
    rng, first = np.random.default_rng(0), np.zeros((60, 50))
    first[:30, :25] = rng.normal(size=(30, 25))
    second, shrink = first.copy(), SoftThreshold(first.shape, rng)
    second[30:, 25:] = 1.3 * rng.normal(size=(30, 25))
    with ThreadPool(1) as workers:
        before, after = (
            Operator(Pattern(of_matrix(m), workers), m.ravel()) for m in (first, second)
        )
        shrink.verified(before, 8, 1e-9)
        tracked = shrink(after, 8)
        factors, verified = shrink.verified(after, 8, 1e-9)
    assert verified
    assert len(tracked.values) < len(factors.values)
    np.testing.assert_allclose(
        factors.left * factors.values @ factors.right.T, shrunk(second, 8), atol=1e-6
    )


@pytest.mark.parametrize("accelerate", [True, False])
@pytest.mark.filterwarnings("ignore:The rank of")
def test_a_step_that_diverges_under_uneven_sampling_is_shortened(accelerate):
    truth, table = planted((150, 150), 2, share=0.12)
    table[:50, :50] = truth[:50, :50]
    svt = SVT(accelerate=accelerate, scale=False, tol=1e-3, max_iter=20_000).fit(table)
    assert svt.converged_
    assert svt.step_ < 0.7 / np.mean(~np.isnan(table))
    assert error(dense(svt), truth) < 0.1


def test_one_heavy_row_gets_a_warning_and_does_not_shorten_every_step():
    truth, table = planted((600, 600), 2, share=0.1)
    table[0] = np.where(np.arange(600) < 6, 12 * truth[0], np.nan)
    with pytest.warns(LatentiaWarning, match="rank of 3 is probably too high by 1"):
        svt = SVT(3000, accelerate=False).fit(table)
    assert svt.rank_ == 3  # the least norm explains that row on its own
    assert svt.step_ == pytest.approx(12, rel=0.02)


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_scaling_the_data_scales_the_answer_and_nothing_else(kind, factor):
    _, table = planted(noise=0.3 * (kind is SoftImpute))
    plain, scaled = kind().fit(table), kind().fit(factor * table)
    assert (scaled.rank_, scaled.n_iter_, scaled.converged_) == (plain.rank_, plain.n_iter_, True)
    np.testing.assert_allclose(everywhere(scaled) / factor, everywhere(plain), atol=1e-6)
    np.testing.assert_allclose(
        scaled.transform(factor * table) / factor, plain.transform(table), atol=1e-6
    )


def test_threads_and_the_form_of_input_change_nothing(kind, monkeypatch):
    monkeypatch.setattr(sparse, "_SHARD_ENTRIES", 200)
    _, table = planted()
    table[0] = 0  # a stored zero is an observation
    rows, columns = np.nonzero(~np.isnan(table))
    stored = scipy.sparse.coo_array((table[rows, columns][::-1], (rows[::-1], columns[::-1])))
    expected = everywhere(kind(n_jobs=1, scale=False).fit(table))
    for data, n_jobs in (
        (stored, 2),
        (stored.tocsc(), 4),
        (pd.DataFrame(table).astype("Float64"), 1),
        (np.ma.masked_invalid(table), 1),
    ):
        np.testing.assert_array_equal(
            everywhere(kind(n_jobs=n_jobs, scale=False).fit(data)), expected
        )
    named = kind().fit_entries([f"r{n}" for n in rows], columns, table[rows, columns])
    np.testing.assert_array_equal(named.predict("r5", range(60)), expected[5])


def test_nothing_of_the_whole_matrixs_size_is_allocated(kind):
    rng, size = np.random.default_rng(0), 6000
    rows, columns = np.divmod(np.unique(rng.integers(size**2, size=200_000)), size)
    values = np.sign(rows - 999.5) * np.sign(columns - 4000.5)
    matrix = scipy.sparse.coo_array((values, (rows, columns)))
    kind().fit(np.ones((3, 3)))
    tracemalloc.start()
    model = (SVT(tol=0.02) if kind is SVT else SoftImpute(3, offsets=False)).fit(matrix)
    found, peak = model.predict([0, 0, 5000], [0, 5000, 5000]), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * size**2  # a byte and a half for each cell
    np.testing.assert_allclose(found, [1, -1, 1], atol=0.3)


def test_the_penalty_is_chosen_near_its_best():
    truth, table = planted((150, 100), noise=1)
    model = SoftImpute(scale=False).fit(table)
    others = [
        error(everywhere(SoftImpute(penalty).fit(table)), truth) for penalty in (2, 4, 8, 16, 32)
    ]
    assert error(everywhere(model), truth) < 1.1 * min(others) < 0.7 * max(others)


def test_folding_in_gives_fitted_rows_back_and_completes_new_ones():
    truth, table = planted((100, 60))
    assert error(SVT().fit(table[:80]).transform(table[80:]), truth[80:]) < 1e-3
    noisy = planted((100, 60), noise=1)[1] + np.arange(100)[:, None] / 50
    model, missing = SoftImpute(tol=1e-7).fit(noisy), np.isnan(noisy)
    filled = model.transform(noisy)
    np.testing.assert_allclose(filled[missing], everywhere(model)[missing], atol=1e-4)
    np.testing.assert_array_equal(filled[~missing], noisy[~missing])


def test_it_serves_as_an_imputer(kind):
    truth, table = planted((100, 60))
    pipeline = make_pipeline(kind(), LinearRegression()).fit(table[:80], truth[:80, 0])
    assert pipeline.score(table[80:], truth[80:, 0]) > 0.9
    assert clone(pipeline[0]).fit_transform(table[:80]).shape == (80, 60)


def test_top_columns_leave_out_what_the_row_has(kind):
    truth, table = planted()
    model, missing = kind().fit(table), np.isnan(table[7])
    expected = np.argsort(np.where(missing, -truth[7], np.inf))[:3].tolist()
    own = {column: table[7, column] for column in np.flatnonzero(~missing)}
    assert list(dict(model.top_columns(7, 3))) == list(dict(model.top_columns(own, 3))) == expected
    assert len(model.top_columns(7, 999)) == missing.sum()


def test_what_was_never_seen_gets_the_offsets_and_a_flag(kind):
    table = 100 + np.add.outer(np.arange(20.0), 10 * np.arange(10))
    table[3] = table[:, 4] = np.nan
    model = kind(scale=kind is SoftImpute).fit(table)  # whose centres keep the table additive
    found, unseen = model.predict([3, 99, 0, 3, 0], [0, 0, 4, 77, 0], return_unseen=True)
    row, column = np.nanmean(table[0]), np.nanmean(table[:, 0])
    np.testing.assert_allclose(found, [column, column, row, np.nanmean(table), 100], atol=0.1)
    assert unseen.tolist() == [True] * 4 + [False]
    for attempt in (
        lambda: model.predict(3, 0),
        lambda: model.transform(table),
        lambda: model.top_columns(3),
    ):
        with pytest.warns(LatentiaWarning, match="offsets"):
            attempt()


@pytest.mark.parametrize(
    "table", [[[2.0]], [[1, 2, 3]], [[1], [2]], np.zeros((4, 5)), np.full((5, 4), 7), np.eye(6)]
)
def test_degenerate_tables_are_fitted(kind, table, tmp_path):
    kind().fit(table).save(tmp_path / "model")
    model = latentia.load(tmp_path / "model")
    assert model.converged_
    assert np.isfinite(everywhere(model)).all()
    if kind is SVT or np.ptp(table) == 0:
        np.testing.assert_allclose(everywhere(model), table, atol=1e-3)


def test_svt_warns_early_when_it_starts_to_fit_noise(monkeypatch):
    monkeypatch.setattr(ascent, "_SLOW_ENTRIES", 0)
    with pytest.warns(LatentiaWarning, match="more than these entries can determine"):
        SVT(tol=0.01).fit(planted(share=0.15, noise=9)[1])


def test_an_unfinished_fit_says_so(kind):
    with pytest.warns(LatentiaWarning, match="has not converged in 2 iterations"):
        assert not kind(max_iter=2, tol=1e-9).fit(planted()[1]).converged_


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[1, np.inf]], r"row 0, column 1.*finite"),
        (
            scipy.sparse.coo_array(([1, 2, 3], ([0, 1, 0], [0, 0, 0]))),
            "entry 2.*duplicate.*entry 0",
        ),
        ([[np.nan]], "No entry"),
        ([["a"]], "Expected numbers"),
        ([[1j]], "complex"),
        ([1, 2], "rows × columns"),
    ],
)
def test_bad_input_is_explained(kind, data, message):
    with pytest.raises(LatentiaError, match=message):
        kind().fit(data)


def test_bad_questions_are_explained(kind):
    model = kind().fit(np.ones((3, 4)))
    for attempt, message in (
        (lambda: model.predict(["a"], [0]), "whole numbers from 0"),
        (lambda: model.predict([-1], [0]), "whole numbers from 0"),
        (lambda: model.predict([0, 1], [0, 1, 2]), "as many rows"),
        (lambda: model.transform(np.ones((1, 3))), "expecting 4"),
        (lambda: latentia.log_likelihood(model, [[1]]), "no likelihood"),
        (lambda: kind().predict(0, 0), "not fitted"),
    ):
        with pytest.raises(LatentiaError, match=message):
            attempt()


@pytest.mark.parametrize("name", ["svt", "soft-impute"])
def test_files_of_format_1_still_open(name):
    model = latentia.load(FROZEN / f"{name}.format1.model")  # a multiplication table without 3 × 4
    assert model.predict(["r3", "r5"], ["4", "6"]) == pytest.approx([12, 30], abs=0.1)
    assert model.top_columns("r3") == [("4", pytest.approx(12, abs=0.1))]
