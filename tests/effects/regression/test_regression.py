"""Robust errors, against statsmodels, R's clubSandwich and their definitions in full."""

import formulaic
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.sparse import csr_array
from statsmodels.stats.multitest import multipletests

from latentia import PLSA, LatentiaError, estimate_effects
from latentia.effects.regression import least_squares
from latentia.effects.regression.freedom import Freedom
from latentia.effects.regression.least_squares import Regression

MODEL = PLSA.from_parameters(np.eye(2))

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")


def survey(n_rows):
    """Return a table that comes from no random generator, since R's figures for it stand below."""
    row = np.arange(n_rows)
    return pd.DataFrame(
        {
            "hits": 1 + row**2 % 23 % 9,
            "x": row * 37 % 41 / 10,
            "treated": row**3 % 17 % 2,
            "w": 0.25 + (row * 5 % 7) ** 2 / 4,
            "school": np.sqrt(row).astype(int),
            "region": row % 4,
            "author": row * 7 % 30,
            "outlet": row**2 % 53 % 26,
        }
    )


def first_topic(formula, data, **options):
    """Return the estimates, their errors and their freedom, where the first share is hits / 10."""
    counts = np.column_stack([data.hits, 10 - data.hits])
    effects = estimate_effects(MODEL, counts, formula, data, **options)
    found = effects.fit.coefficients
    figures = found.estimate[:, 0], np.sqrt(found.variance[:, 0]), found.degrees_of_freedom[:, 0]
    return pd.DataFrame(np.column_stack(figures), effects.terms)


def by_definition(formula, data, cluster, weights):
    """Return the same from n × n matrices, for errors that are independent with one variance."""
    matrix = formulaic.model_matrix(formula, data)
    x, y = matrix.to_numpy(float), data.hits.to_numpy() / 10
    w = data[weights].to_numpy() if weights else np.ones(len(y))
    clusters = data[cluster].to_numpy() if cluster else np.arange(len(y))
    a = np.linalg.solve(x.T * w @ x, x.T * w)
    maker, sums = np.eye(len(y)) - x @ a, []
    for rows in (clusters == g for g in np.unique(clusters)):
        values, vectors = np.linalg.eigh(maker[rows] @ maker[rows].T)
        kept = vectors[:, values > 1e-9]
        sums.append(a[:, rows] @ (kept / np.sqrt(values[values > 1e-9]) @ kept.T) @ maker[rows])
    sums = np.stack(sums, axis=1)  # terms × clusters × the errors that each is a sum of
    p = sums @ sums.mT
    freedom = np.trace(p, axis1=1, axis2=2) ** 2 / (p**2).sum(axis=(1, 2))
    figures = a @ y, np.linalg.norm(sums @ y, axis=1), freedom
    return pd.DataFrame(np.column_stack(figures), matrix.columns)


def test_errors_are_hc2_without_weights_and_estimates_are_weighted_least_squares():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=80), "z": rng.random(80), "w": rng.uniform(1, 5, 80)})
    counts = 1 + rng.poisson(np.exp(np.outer(data.x, [0.5, 0, -0.2])))
    shares, model = counts / counts.sum(axis=1, keepdims=True), PLSA.from_parameters(np.eye(3))
    for weights in (None, "w"):
        table = estimate_effects(model, counts, "x + z", data, weights=weights).to_frame()
        for k, own in table.groupby("topic"):
            design = sm.add_constant(data[["x", "z"]])
            fit = sm.WLS(shares[:, k], design, data.w if weights else 1.0).fit(cov_type="HC2")
            np.testing.assert_allclose(own.estimate, fit.params)
            if weights is None:
                np.testing.assert_allclose(own.standard_error, fit.bse)
    tested = table[table.term != "Intercept"]
    np.testing.assert_allclose(tested.q_value, multipletests(tested.p_value, method="fdr_bh")[1])
    np.testing.assert_allclose(table.groupby("term").estimate.sum(), [1, 0, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("formula", "cluster", "weights", "printed"),
    [
        ("treated + x", "school", None, [-0.0412155598, 0.0411023212, 8.50606798]),
        ("treated + x", "school", "w", [-0.0505233442, 0.0481340599, 8.49617017]),
        ("treated + x", None, "w", [-0.0505233442, 0.0559299672, 48.5984141]),
        ("treated + x", "region", "w", [-0.0505233442, 0.0274977969, 2.98161928]),
        ("treated + C(author)", "school", "w", [0.00158053421, 0.0503993403, 7.92155895]),
        ("treated + C(author)", "author", "w", [0.00158053421, 0.0517287989, 18.314911]),
        ("treated + C(author)", None, "w", [0.00158053421, 0.0544883245, 26.9275327]),
    ],
)
def test_errors_and_their_freedom_are_clubsandwichs(formula, cluster, weights, printed):
    """The figures are those of coef_test(lm(…), "CR2", cluster) in version 0.5.8, for treated."""
    found = first_topic(formula, survey(150), cluster=cluster, weights=weights)
    np.testing.assert_allclose(found.loc["treated"], printed, rtol=1e-7)


@pytest.mark.parametrize("way", ["_by_rows", "_by_columns"])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("formula", "cluster"),
    [
        ("treated * x", "region"),
        ("C(author)", None),
        ("C(author) * x + treated", None),
        ("C(author, contr.sum) + C(outlet) + x", "school"),
        ("C(author) + x", "region"),
        ("0 + C(author):x + C(region)", "outlet"),
        ("C(town) * C(region) + bs(x, df=3)", "author"),
    ],
)
def test_every_term_of_a_large_label_has_the_error_of_the_definition(
    formula, cluster, weights, way, monkeypatch
):
    for name in ("_by_rows", "_by_columns"):
        monkeypatch.setattr(Freedom, name, getattr(Freedom, way))
    monkeypatch.setattr(least_squares, "_CELLS_AT_ONCE", 300 * 40)
    data = survey(300).assign(region=np.arange(300) % 7 % 4, town=np.arange(300) // 40)
    found = first_topic(formula, data, cluster=cluster, weights=weights)
    exact = by_definition(formula, data, cluster, weights)
    assert list(found.index) == list(exact.index)
    np.testing.assert_allclose(found, exact, rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize("weights", [None, "w"])
def test_labels_that_are_the_clusters_have_no_interval_and_what_varies_within_them_has(weights):
    found = first_topic("C(author) + treated", survey(150), cluster="author", weights=weights)
    assert found.index[found[1].notna()].tolist() == ["treated"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("C(author) + I(author % 2)", r"'I\(author % 2\)' is collinear with 'C\(author\)"),
        ("C(author) * C(region)", "is zero for every document|is collinear"),
        ("C(author) + C(author):I(author + 1)", "is collinear"),
    ],
)
def test_collinear_terms_are_named_beside_a_large_label(formula, message):
    with pytest.raises(LatentiaError, match=message):
        first_topic(formula, survey(300))


def test_a_mean_has_students_freedom_and_a_second_variance_joins_by_satterthwaite():
    y, ones = np.array([[1.0], [2], [4], [9]]), np.ones(4)
    mean = Regression(csr_array(ones[:, None]), ["a"], np.arange(4), ones, ones)
    found = mean.estimate(np.eye(1), *mean.solve(y))
    assert found.variance.item() == pytest.approx(y.var(ddof=1) / 4)
    assert found.degrees_of_freedom.item() == pytest.approx(3)
    assert found.plus(found.variance, 3).degrees_of_freedom.item() == pytest.approx(6)
