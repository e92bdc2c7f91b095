"""A formula means what it seems to or is refused, and its size is known before it is built."""

import tracemalloc

import formulaic
import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

from latentia import PLSA, LatentiaError, estimate_effects
from latentia.effects.formulas.parsing import Formula
from latentia.effects.formulas.terms import Terms

MODEL = PLSA.from_parameters(np.eye(2))
RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "age": RNG.permutation(np.arange(240) % 61 + 20.0),
        "month": np.arange(240) % 12 + 1.0,
        "x": RNG.normal(size=240),
        "side": pd.Categorical(RNG.choice(["left", "right", "centre"], 240)),
        "town": pd.Categorical(RNG.choice(list("abcd"), 240)),
    }
)


def effects_of(formula, shares=0.5 + DATA.x / 10, data=DATA):
    """Regress exactly these shares of the first topic."""
    return estimate_effects(MODEL, np.column_stack([shares, 1 - shares]), formula, data)


def first(table):
    return table.to_frame().query("topic == 0")


@pytest.mark.parametrize(
    "formula",
    [
        "side * town * x",
        "0 + side + side:x + town",
        "side:town + I(age > 50):x",
        "side / x + poly(age, 2):town + (x + age + month)**2",
        "C(side, contr.sum) * C(town, contr.helmert) + scale(age) + np.log(age)",
        "C(side, Treatment('right')):bs(age, df=4) + C(town, contr.poly)",
        "C(town, levels=['c', 'a', 'd', 'b']) + bs(age, df=5, include_intercept=True) * side",
        "cr(age, df=4, constraints='center') + C(age > 50, contr.diff())",
    ],
)
def test_the_design_matrix_is_formulaics(formula):
    table = {name: np.array(c) if c.dtype == float else c.array for name, c in DATA.items()}
    terms, theirs = Terms(Formula(formula), table, 240), formulaic.model_matrix(formula, DATA)
    assert terms.names == list(theirs.columns)
    np.testing.assert_allclose(terms.matrix().toarray(), theirs.to_numpy(float), atol=1e-12)


@pytest.mark.parametrize("formula", ["cr(age, df=4)", "0 + cr(age, df=4)", "side * cr(age, df=4)"])
def test_a_natural_spline_is_recovered(formula):
    curve = CubicSpline([20, 35, 50, 65, 80], [0.2, 0.6, 0.4, 0.7, 0.3], bc_type="natural")
    found = first(effects_of(formula, curve(DATA.age)).predict("age"))
    np.testing.assert_allclose(found.estimate, curve(found.age))


def test_december_comes_before_january_and_is_not_the_same():
    knots = [1, 3.2, 5.4, 7.6, 9.8, 13]
    curve = CubicSpline(knots, [0.5, 0.8, 0.6, 0.4, 0.2, 0.5], bc_type="periodic")
    for formula in (
        "cc(month, df=4)",
        "cc(month, 4, period=12)",
        "cc(month, df=4, lower_bound=1, upper_bound=13)",
    ):
        effects = effects_of(formula, curve(DATA.month))
        np.testing.assert_allclose(first(effects.predict("month")).estimate, curve(range(1, 13)))
        assert len(effects.terms) == 5
        assert "period of 12" in effects.notes[0]
    assert curve(1) - curve(12) > 0.1
    data = {"date": 2001 + np.arange(240) / 12}
    seasons = effects_of("cc(date, df=4, period=1)", curve(DATA.month), data)
    assert first(seasons.predict({"date": 2010.5})).estimate.item() == pytest.approx(curve(7))


@pytest.mark.parametrize("square", ["I(age^2)", "I(age**2)", "{age^2 + 1}"])
def test_a_square_inside_i_is_a_square_in_either_spelling(square):
    table = first(effects_of(f"age + {square}", 0.8 - ((DATA.age - 50) / 40) ** 2))
    assert table.estimate.iloc[-1] == pytest.approx(-1 / 1600)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("age + age^2", r"as in I\(age\*\*2\)"),
        ("x + (age)**3", r"as in I\(age\*\*3\)"),
        ("log(age)^2", r"as in I\(log\(age\)\*\*2\)"),
        ("age * age", r"as in I\(age\*\*2\)"),
        ("age + age:age", r"as in I\(age\*\*2\)"),
        ("age / 10", r"as in I\(age / 10\)"),
        ("age - 18", "18 is no term"),
        ("age - month", "month plays no part"),
        ("age + (1 | town)", "random effect.*cluster='town'"),
        ("age + (1 + age || town)", "random effect.*cluster='town'"),
        ("C(side, levels=['left', 'right'])", "leave out 'centre'"),
        ("C(month, levels=[1, 2, 3])", "leave out '4', '5'"),
        ("C(town, levels=['z', 'a', 'b', 'c', 'd'])", "include 'z', which no document has"),
        ("C(log(x))", "undefined"),
        ("cc(age, df=4)", "period=12"),
        ("cc(month, df=4, lower_bound=1, upper_bound=12)", "12 the same as 1"),
        ("cc(month, df=4, period=0)", "above 0"),
        ("bs(age, df=10000000)", "up to 200"),
        ("age + 'side'", "goes in backticks"),
        ("(1 | town)", "random effect"),
        ("age + I(3)", "reads no column"),
    ],
)
def test_what_would_fit_another_model_is_refused(formula, message):
    with pytest.raises(LatentiaError, match=message):
        effects_of(formula)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("C(a) * C(b)", "C.a.:C.b. has 900,000 combinations"),
        ("C(a) * bs(x, df=9)", "10,000 terms"),
        ("C(a * 1000 + b)", "too many"),
    ],
)
def test_too_many_terms_are_refused_before_the_memory_is_taken(formula, message):
    row = np.arange(6000)
    table = {"a": row % 1000, "b": row % 900, "x": row / 7}
    parsed = Formula(formula)
    tracemalloc.start()
    try:
        with pytest.raises(LatentiaError, match=message):
            Terms(parsed, table, len(row))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10e6  # one dense label would take 48 MB


@pytest.mark.slow
def test_the_most_labels_give_each_groups_mean_and_welchs_error():
    rng, group = np.random.default_rng(0), np.arange(6000) % 2000
    shares = pd.Series(rng.random(6000))
    effects = effects_of("C(group)", shares, {"group": group})
    means, variances = shares.groupby(group).mean(), shares.groupby(group).var() / 3
    table = first(effects)[1:]
    np.testing.assert_allclose(table.estimate, means[1:] - means[0], atol=1e-9)
    np.testing.assert_allclose(table.standard_error, np.sqrt(variances[1:] + variances[0]))
    np.testing.assert_allclose(effects.fit.coefficients.degrees_of_freedom[1:], 4)
    np.testing.assert_allclose(first(effects.predict("group")).estimate, means)
    assert "These are 100 of 1,999 terms" in str(effects)
