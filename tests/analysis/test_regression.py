"""Robust errors, against statsmodels and against their definitions written out in full."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.stats.multitest import multipletests

from latentia import PLSA, estimate_effects
from latentia.analysis.regression import Regression


def test_errors_are_hc2_with_and_without_weights():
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
            np.testing.assert_allclose(own.standard_error, fit.bse)
    tested = table[table.term != "Intercept"]
    np.testing.assert_allclose(tested.q_value, multipletests(tested.p_value, method="fdr_bh")[1])
    np.testing.assert_allclose(table.groupby("term").estimate.sum(), [1, 0, 0], atol=1e-12)


def test_clustered_errors_and_their_freedom_are_those_of_bell_and_mccaffrey():
    rng, clusters = np.random.default_rng(1), np.repeat(np.arange(7), [1, 2, 2, 5, 9, 3, 8])
    clusters, weights = rng.permutation(clusters), rng.uniform(0.3, 3, 30)
    design, y = np.column_stack([np.ones(30), rng.normal(size=(30, 2))]), rng.normal(size=(30, 1))
    regression = Regression(design, "abc", clusters, weights, weights)
    c = np.array([0.5, 1, -2])
    found = regression.estimate(c[None], *regression.solve(y))

    x = design * np.sqrt(weights)[:, None]
    a, maker = c @ np.linalg.pinv(x), np.eye(30) - x @ np.linalg.pinv(x)
    sums = []  # each cluster's sum, as a linear function of the errors
    for rows in (clusters == g for g in range(7)):
        values, vectors = np.linalg.eigh(maker[np.ix_(rows, rows)])
        sums.append(a[rows] @ (vectors / np.sqrt(values) @ vectors.T) @ maker[rows])
    sums = np.array(sums)
    spectrum = np.linalg.eigvalsh(sums * weights @ sums.T)
    assert found.variance.item() == pytest.approx(((sums @ (np.sqrt(weights) * y.T).T) ** 2).sum())
    assert found.degrees_of_freedom.item() == pytest.approx(
        spectrum.sum() ** 2 / (spectrum**2).sum()
    )


def test_a_mean_has_students_freedom_and_a_second_variance_joins_by_satterthwaite():
    y, ones = np.array([[1.0], [2], [4], [9]]), np.ones(4)
    regression = Regression(ones[:, None], ["a"], np.arange(4), ones, ones)
    found = regression.estimate(np.eye(1), *regression.solve(y))
    assert found.variance.item() == pytest.approx(y.var(ddof=1) / 4)
    assert found.degrees_of_freedom.item() == pytest.approx(3)
    assert found.plus(found.variance, 3).degrees_of_freedom.item() == pytest.approx(6)
