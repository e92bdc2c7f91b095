"""Entries that all have one value, as likes and purchases do."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import latentia
from latentia import SVT, BayesianLowRank, LatentiaError, LatentiaWarning, SoftImpute
from latentia.core.storage import model_file

every_kind = pytest.mark.parametrize("kind", [SoftImpute, SVT, BayesianLowRank])


def clubs(n_clubs=5, size=9, n_rows=150, n_given=5):
    """Each row has some columns of its own club. Returns those, and one more that is held out."""
    rng = np.random.default_rng(1)
    own = rng.permuted(np.tile(np.arange(size), (n_rows, 1)), axis=1)
    own += size * (np.arange(n_rows) % n_clubs)[:, None]
    tables = np.zeros((2, n_rows, n_clubs * size))
    np.put_along_axis(tables[0], own[:, :n_given], 1, axis=1)
    np.put_along_axis(tables[1], own[:, n_given : n_given + 1], 1, axis=1)
    return tables


def recall(scores, given, held):
    top = np.argsort(np.where(given > 0, np.inf, -scores), axis=1, kind="stable")[:, :10]
    has = held.any(axis=1) & given.any(axis=1)
    return np.mean(np.take_along_axis(held, top, 1).sum(axis=1)[has] / held.sum(axis=1)[has])


def with_value(ones, value):
    return np.where(ones > 0, value, np.nan)


@every_kind
@pytest.mark.parametrize("value", [1, 5, 0, -2.5])
def test_any_one_value_ranks_by_who_has_what(kind, value, tmp_path):
    given, held = clubs()
    kind().fit(with_value(given, value)).save(tmp_path / "model")
    model = latentia.load(tmp_path / "model")
    figures = model.evaluate(with_value(held, value))
    assert (figures["recall"], figures.keys() & {"rmse", "mae", "coverage"}) == (1, set())
    scores = model.predict(*np.indices(given.shape))
    assert recall(scores, given, held) == 1
    np.testing.assert_allclose(
        model.transform(with_value(given, value)), np.where(given > 0, value, scores)
    )
    new = model.top_columns({9: value, 10: value}, 7)
    assert {column for column, _ in new} == set(range(11, 18))


def tastes():
    rng = np.random.default_rng(2)
    logits = rng.normal(size=(400, 4)) @ rng.normal(size=(4, 250)) + rng.normal(size=250) - 4
    has = rng.random(logits.shape) < 1 / (1 + np.exp(-logits))
    held = rng.random(has.shape) < 0.2
    return 1.0 * (has & ~held), 1.0 * (has & held)


def by_popularity_alone():
    rng = np.random.default_rng(3)
    has = rng.random((1500, 200)) < 1 / np.arange(2, 202) ** 0.8
    held = rng.random(has.shape) < 0.2
    return 1.0 * (has & ~held), 1.0 * (has & held)


@pytest.mark.parametrize(
    ("data", "gain"),
    [
        (tastes, 0.03),
        pytest.param(lambda: clubs(300, 6, 1500, 4), 0, marks=pytest.mark.slow),
        (by_popularity_alone, -0.02),
    ],
    ids=["tastes", "more clubs than components", "popularity"],
)
def test_it_ranks_as_well_as_cooccurrence_and_popularity(data, gain):
    """The loss allowed is two standard errors of a recall over those rows."""
    given, held = data()
    model, counts = SoftImpute().fit(scipy.sparse.coo_array(given)), given.sum(axis=0)
    scores, _ = model.predict(*np.indices(given.shape), return_unseen=True)
    ours = recall(scores, given, held)
    rivals = given @ (given.T @ given), np.tile(counts, (len(given), 1))
    assert ours >= max(recall(each, given, held) for each in rivals) + gain
    assert model.evaluate(scipy.sparse.coo_array(held))["recall"] == pytest.approx(ours, abs=0.01)


def test_the_scores_are_those_of_the_formula():
    given = tastes()[0][:, :60]
    model = SoftImpute(max_rank=4).fit(scipy.sparse.coo_array(given))
    blend, rows, columns = model._matrix.blend, given.sum(axis=1), given.sum(axis=0)
    of_rows, of_columns = ((n + n[n > 0].mean()) ** -0.5 for n in (rows, columns))
    damped = of_rows[:, None] * given * of_columns
    left, values, right = np.linalg.svd(damped, full_matrices=False)
    assert 0 < model.rank_ <= 4
    shrunk = left * (values - values[model.rank_]).clip(min=0) @ right
    near = damped.T @ damped * (1 - np.eye(60))
    expected = blend.components * shrunk / of_rows[:, None] / of_columns
    expected += blend.neighbours * (given * of_columns) @ near
    expected += blend.popularity * np.outer(rows, columns / np.count_nonzero(rows))
    seen = np.ix_(np.flatnonzero(rows), np.flatnonzero(columns))
    np.testing.assert_allclose(model.predict(*seen), expected[seen], atol=0.02)


@pytest.mark.parametrize("kind", ["soft-impute", "svt", "bayesian-low-rank"])
def test_the_commands_print_no_error_of_zero(kind, run, write, tmp_path):
    train, test = (
        write(name, "who,what,bought\n" + "".join(f"p{i},t{j},1\n" for i, j in np.argwhere(ones)))
        for name, ones in zip(("train.csv", "test.csv"), clubs(), strict=True)
    )
    model, out, page = tmp_path / "model", tmp_path / "out.csv", tmp_path / "report.html"
    printed = run("fit", kind, train, "-o", model).out + run("score", model, test).out
    assert "ranks by which cells" in printed
    run("report", model, test, "-o", page)
    for figure in ("RMSE", "residual", "intervals hold"):
        assert figure not in printed + page.read_text(encoding="utf-8")
    assert json.loads(run("score", model, test, "--json").out)["recall"] == 1
    assert "nothing to rank" in run("score", model, train).out
    run("infer", model, write("pairs.csv", "who,what\np0,t20\np2,t20\nnew,t20\np0,x"), "-o", out)
    table = pd.read_csv(out)
    assert list(table) == ["who", "what", "prediction", "unseen"]
    stranger, member, new, unknown = table["prediction"]
    assert unknown == 0 < stranger < new < member
    assert new == pytest.approx(clubs()[0][:, 20].mean())
    assert "neither values" in run("show", model, "--row", "p0").out


def test_what_needs_values_is_refused():
    given, held = (with_value(each, 1) for each in clubs())
    model = BayesianLowRank().fit(given)
    for attempt, message in (
        (lambda: model.predict_interval(0, 0), "only ranks"),
        (lambda: model.impute(given), "only ranks"),
        (lambda: latentia.log_likelihood(model, held), "only ranks"),
        (lambda: model.evaluate(np.nan_to_num(held)), "another value, such as 0"),
        (lambda: model.top_columns({1: 1, 2: 0}), "another value, such as 0"),
    ):
        with pytest.raises(LatentiaError, match=message):
            attempt()
    with pytest.warns(LatentiaWarning, match="no use for penalty"):
        SoftImpute(2.0).fit(given)


@every_kind
@pytest.mark.parametrize("ones", [np.eye(2), np.eye(30), np.tri(4), np.pad(np.tri(3), 2)])
def test_a_pattern_with_little_in_it_is_fitted(kind, ones):
    model = kind().fit(scipy.sparse.coo_array(ones))
    assert np.isfinite(model.predict(*np.indices(ones.shape), return_unseen=True)[0]).all()


@pytest.mark.parametrize(
    "model", [BayesianLowRank(max_iter=150, scale=False), SoftImpute(weighted=True), SVT()]
)
@pytest.mark.filterwarnings("ignore:.*not converged")
def test_a_constant_table_with_a_gap_is_filled_with_its_constant(model, tmp_path):
    table = np.full((40, 16), 5.0)
    table[0, 0] = np.nan
    model.fit(table).save(tmp_path / "model")
    assert model.predict(0, 0) == pytest.approx(5, abs=0.01)


def test_a_neighbour_outside_the_matrix_is_refused(tmp_path):
    stored = SoftImpute().fit(with_value(clubs()[0], 1)).to_stored()
    wrong = {"neighbours.columns": stored.arrays["neighbours.columns"] + 1000}
    model_file.write(tmp_path / "model", replace(stored, arrays=stored.arrays | wrong))
    with pytest.raises(LatentiaError, match="damaged"):
        latentia.load(tmp_path / "model")
