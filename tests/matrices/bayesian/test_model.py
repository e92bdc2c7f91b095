"""BayesianLowRank: its intervals, its likelihood, its imputations and its commands."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy import stats
from sklearn.datasets import load_wine

import latentia
from benchmarks.planted_ratings import planted_ratings
from latentia import BayesianLowRank, LatentiaError, LatentiaWarning, SoftImpute
from latentia.core.storage import checkpoint, model_file
from latentia.matrices.bayesian import gibbs
from latentia.matrices.bayesian.posterior import Predictive
from tests.checkpoints import NOISY, counting_steps
from tests.matrices.test_completion import everywhere, planted
from tests.matrices.test_scaling import with_gaps

unconverged = pytest.mark.filterwarnings("ignore:BayesianLowRank has not converged")


def split(whole):
    held = np.arange(whole.nnz) % 10 == 9
    parts = ((whole.data[at], (whole.row[at], whole.col[at])) for at in (~held, held))
    return [scipy.sparse.coo_array(each, whole.shape) for each in parts]


def stored(model):
    return model_file.serialise(model.to_stored())


@pytest.fixture(scope="module")
def ratings():
    train, test = split(planted_ratings(70_000, rank=4))
    return BayesianLowRank(6, max_iter=80).fit(train), train, test


@pytest.fixture(scope="module")
def wine():
    table = with_gaps(truth := load_wine().data)
    return BayesianLowRank(max_iter=300).fit(table), table, truth


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_intervals_hold_their_share_of_held_out_values(level):
    truth, table = planted((200, 150), 3, share=0.15, noise=0.5)
    model = BayesianLowRank(6, max_iter=200).fit(table)
    values = truth + np.random.default_rng(1).normal(0, 0.5, truth.shape)
    lower, upper = model.predict_interval(*np.ogrid[:200, :150], level)
    held = ((lower <= values) & (values <= upper))[np.isnan(table)]
    # The fit's own error is that of its 4,500 entries.
    assert abs(held.mean() - level) < 4 * (level * (1 - level) / 4500) ** 0.5


def test_ratings_are_covered_and_predicted_as_well_as_by_soft_impute(ratings):
    model, train, test = ratings
    figures = model.evaluate(test)
    assert 0.88 < figures["coverage"] < 0.92
    assert figures["rmse"] < SoftImpute().fit(train).evaluate(test)["rmse"] + 0.002
    assert (model.converged_, model.n_iter_, model.n_components_) == (True, 80, 6)


def test_a_row_never_seen_gets_a_wider_interval_that_still_holds():
    truth, table = planted((300, 40), 2, share=0.6, noise=0.3)
    model = BayesianLowRank(3, max_iter=100).fit(table[:200])
    with pytest.warns(LatentiaWarning, match="4,000 entries have a row or column with no"):
        lower, upper = model.predict_interval(*np.ogrid[200:300, :40])
    assert np.mean((lower < truth[200:]) & (truth[200:] < upper)) == pytest.approx(0.9, abs=0.07)
    assert np.mean(upper - lower) > 3 * np.mean(
        np.diff(model.predict_interval(0, range(40)), axis=0)
    )


def test_the_probabilities_of_a_cells_levels_sum_to_one(ratings):
    model, _, test = ratings
    cell = [test.row[0]], [test.col[0]]
    found = [
        latentia.log_likelihood(model, scipy.sparse.coo_array(([stars], cell), test.shape))
        for stars in range(1, 6)
    ]
    assert {(each.kind, each.method) for each in found} == {("exact", "probability")}
    assert sum(np.exp(each.total) for each in found) == pytest.approx(1)
    assert len({each.event for each in found}) == 5


def test_the_likelihood_beats_the_levels_shares_and_says_what_it_is_of(ratings):
    model, train, test = ratings
    found, shares = latentia.log_likelihood(model, test), np.bincount(train.data.astype(int))
    assert found.total > np.log(shares[test.data.astype(int)] / train.nnz).sum() + 500
    assert (found.n_tokens, len(found.per_document)) == (test.nnz, len(set(test.row)))
    assert found.total == model.score(test) == model.evaluate(test)["log_likelihood"]
    assert found.event == latentia.log_likelihood(model, test.tocsr()).event
    assert found.event != latentia.log_likelihood(model, test, "density").event
    assert latentia.bracket(model, test).width == 0
    assert latentia.log_likelihood(model, test * 0.9).method == "density"
    with pytest.raises(LatentiaError, match="Use the method density"):
        latentia.log_likelihood(model, test * 0.9, "probability")
    with pytest.warns(LatentiaWarning, match="no held-out likelihood"):
        assert latentia.log_likelihood(model, train).kind == "not_a_bound"


def test_a_density_is_in_the_datas_units_and_agrees_with_the_interval(wine):
    model, table, _ = wine
    row = np.flatnonzero(np.isnan(table[:, 12]))[0]
    values = np.linspace(*model.predict_interval(row, 12, 0.8), 41)
    cells = (scipy.sparse.coo_array(([x], ([row], [12])), table.shape) for x in values)
    assert np.trapezoid(np.exp([*map(model.score, cells)]), values) == pytest.approx(0.8, 1e-3)


def test_the_predictive_is_students_t_far_into_its_tails():
    own, peer = Predictive(*np.array([[1.0], [2.0], [7.0]])), stats.t(7, 1, 2)
    np.testing.assert_allclose(own.log_density(np.array([1e9])), peer.logpdf(1e9))
    np.testing.assert_allclose(own.log_probability(np.array([1e6]), np.inf), peer.logsf(1e6))


@unconverged
def test_a_constant_column_is_certain():
    table = np.column_stack([NOISY, np.where(np.arange(14) == 3, np.nan, 7)])
    model = BayesianLowRank(2, max_iter=200).fit(table)
    assert model.predict_interval(3, 10) == (7, 7)
    assert {each[3, 10] for each in model.impute(table)} == {7}
    assert [model.score(scipy.sparse.coo_array(([x], ([3], [10])))) for x in (7, 8)] == [0, -np.inf]


def test_imputations_keep_what_is_given_and_are_like_the_truth(wine):
    model, table, truth = wine
    tables, gaps = np.array(model.impute(table, 19)), np.isnan(table)
    assert (tables[:, ~gaps] == table[~gaps]).all()
    # A value that is like 19 others lies between them 18 times in 20.
    between = ((tables.min(axis=0) < truth) & (truth < tables.max(axis=0)))[gaps]
    assert abs(between.mean() - 0.9) < 4 * (0.09 / gaps.sum()) ** 0.5
    assert np.mean(tables.std(axis=1) / truth.std(axis=0)) == pytest.approx(1, abs=0.03)
    np.testing.assert_array_equal(model.impute(table, 19), tables)
    # Two draws of a whole number may be the same.
    assert (model.impute(table, 1, random_state=1)[0] != tables[0])[gaps].mean() > 0.95
    empty = np.array(model.impute(np.full((200, 13), np.nan), 5))
    np.testing.assert_allclose(empty.std(axis=(0, 1)), truth.std(axis=0), 0.25)


def test_a_fitted_row_folds_in_to_its_own_prediction_whatever_its_neighbours(wine):
    model, table, truth = wine
    filled, gaps = model.transform(table), np.isnan(table)
    assert np.std(((filled - everywhere(model)) / truth.std(axis=0))[gaps]) < 0.1
    assert np.std(((filled - truth) / truth.std(axis=0))[gaps]) < 0.8
    np.testing.assert_allclose(model.transform(table[::-7]), filled[::-7], 1e-4)


@unconverged
def test_one_columns_units_change_no_other_columns_answer():
    units = np.where(np.arange(10) == 3, 1000, 1)
    plain, scaled = (BayesianLowRank(max_iter=40).fit_transform(x) for x in (NOISY, NOISY * units))
    np.testing.assert_allclose(scaled / units, plain, atol=1e-5)


@unconverged
def test_threads_and_a_resumed_fit_change_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoint, "_MIN_INTERVAL", 0)
    monkeypatch.setattr(checkpoint, "_INTERVAL_PER_SAVE_TIME", 0)
    data, path = planted_ratings(70_000, rank=4), tmp_path / "checkpoint"
    model = BayesianLowRank(3, max_iter=12, n_jobs=2)
    with pytest.raises(SystemExit), counting_steps(kill_after=7):
        model.fit(data, checkpoint=path)
    with counting_steps() as steps:
        model.fit(data, checkpoint=path, resume=True)
    assert len(steps) == 6
    assert stored(model) == stored(BayesianLowRank(3, max_iter=12, n_jobs=1).fit(data))


def test_a_chain_that_is_still_moving_goes_on_and_then_says_so(monkeypatch):
    with pytest.warns(LatentiaWarning, match="not converged in 5 iterations.*max_iter"):
        assert BayesianLowRank(max_iter=5).fit(NOISY).r_hat_ == np.inf
    monkeypatch.setattr(gibbs, "_MOST_SWEEPS", 20)
    monkeypatch.setattr(gibbs, "MAX_R_HAT", 0.9)
    with pytest.warns(LatentiaWarning, match="not converged in 80 iterations"):
        assert BayesianLowRank().fit(NOISY).n_draws_ == 40


@unconverged
@pytest.mark.filterwarnings("ignore:.*no values")
@pytest.mark.parametrize(
    "table",
    [
        [[3.0]],
        [[1, np.nan, 2.0]],
        [[1], [np.nan], [2.0]],
        np.zeros((5, 4)),
        NOISY * 1e90,
        NOISY * 1e-200,
    ],
    ids=["one", "row", "column", "zeros", "huge", "tiny"],
)
@pytest.mark.parametrize("scale", [True, False])
def test_degenerate_tables_give_finite_answers(table, scale):
    model = BayesianLowRank(max_iter=12, scale=scale).fit(table)
    for result in (model.transform(table), model.impute(table, 2), model.predict_interval(0, 0)):
        assert np.isfinite(result).all()


@pytest.mark.parametrize("setting", [{"n_components": 0}, {"max_iter": 1}, {"n_draws": 1.5}])
def test_bad_settings_are_refused(setting, wine):
    with pytest.raises(LatentiaError, match=f"{min(setting)} must be"):
        BayesianLowRank(**setting).fit(NOISY)
    for level in (0, 1, 90):
        with pytest.raises(LatentiaError, match="level must"):
            wine[0].predict_interval(0, 0, level)


def test_the_commands_on_ratings(run, ratings, tmp_path):
    model, _, test = ratings
    model.save(file := tmp_path / "model")
    pairs = pd.DataFrame({"user": test.row, "item": test.col, "rating": test.data})
    pairs.to_csv(held := tmp_path / "held.csv", index=False)
    assert json.loads(run("score", file, held, "--json").out) == pytest.approx(model.evaluate(test))
    for words in ("90% intervals hold", "Log probability", "(exact)", "NDCG@10", "Popularity"):
        assert words in run("score", file, held).out
    for level, options in ((0.9, []), (0.5, ["--level", 0.5])):
        run("infer", file, held, "-o", tmp_path / "out.csv", *options)
        written = pd.read_csv(tmp_path / "out.csv")[["lower", "upper"]].T
        np.testing.assert_allclose(written, model.predict_interval(test.row, test.col, level))
    assert (
        "wide" in run("infer", file, held, "-o", tmp_path / "no", "--imputations", 2, status=2).err
    )


def test_the_commands_on_a_table(run, tmp_path):
    frame = pd.DataFrame(NOISY.round(3)).add_prefix("c").rename(columns={"c0": "imputation"})
    frame.to_csv(table := tmp_path / "table.csv", index=False)
    file, out = tmp_path / "model", tmp_path / "out.csv"
    options = "--rank", 2, "--max-iter", 200, "--draws", 2, "--clip"
    assert "2 kept, of rank 2" in run("fit", "bayesian-low-rank", table, "-o", file, *options).out
    assert "share one" in run("infer", file, table, "-o", out, "--imputations", 3).err
    written = pd.read_csv(out).to_numpy().reshape(3, 14, 11)
    assert written[:, 0, 0].tolist() == [1, 2, 3]
    differ, gaps = np.ptp(written[..., 1:], axis=0) > 0, frame.isna().to_numpy()
    assert not differ[~gaps].any()
    assert differ[gaps].mean() > 0.8  # a gap may be clipped in all three
    assert (written[..., 1:] <= frame.max().to_numpy()).all()
    assert "for pairs" in run("infer", file, table, "-o", out, "--level", 0.5, status=2).err
    run("fit", "soft-impute", table, "-o", file)
    assert "Fit bayes" in run("infer", file, table, "-o", out, "--imputations", 3, status=2).err
