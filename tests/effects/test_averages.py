"""Where terms interact, the average effect leads, and a conditional one says where it holds."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from latentia import PLSA, estimate_effects

MODEL = PLSA.from_parameters(np.eye(2), ["cat", "moon"])
RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "treatment": RNG.integers(2, size=300),
        "party": (RNG.random(300) < 0.8).astype(int),
        "side": RNG.choice(["left", "right", "centre"], 300, p=[0.6, 0.3, 0.1]),
        "age": RNG.integers(18, 80, 300),
        "income": RNG.uniform(1, 9, 300),
        "w": RNG.uniform(0.5, 3, 300),
    }
)
CATS = RNG.binomial(20, 0.4 + DATA.treatment * (0.5 * DATA.party - 0.1))
DATA["share"] = CATS / 20
DATA["text"] = [" ".join(["cat"] * n + ["moon"] * (20 - n)) for n in CATS]
FIGURES = ["estimate", "standard_error", "lower", "upper"]


def effects_of(formula, **options):
    return estimate_effects(MODEL, DATA, formula, **options)


def cats(table):
    return table.to_frame().query("topic == 0")


@pytest.mark.parametrize(
    ("formula", "term", "column", "values"),
    [
        ("treatment * party", "treatment", "treatment", (1, 0)),
        ("treatment * party", "party", "party", (1, 0)),
        ("treatment * side * age", "side[T.right]", "side", ("right", "centre")),
        ("side + side:treatment", "treatment", "treatment", (1, 0)),
        ("0 + side:treatment + side", "side[T.left]", "side", ("left", "centre")),
        ("treatment * bs(age, df=4)", "treatment", "treatment", (1, 0)),
        ("treatment + party + I(treatment * party)", "treatment", "treatment", (1, 0)),
        ("side + age + I(age * (side == 'left'))", "side[T.left]", "side", ("left", "centre")),
        ("age + income + I(age * income)", "age", "age", (41, 40)),
    ],
)
def test_an_average_is_the_mean_of_each_documents_own_effect(formula, term, column, values):
    effects = effects_of(formula, weights="w")
    fit = smf.wls(f"share ~ {formula}", DATA, weights=DATA.w).fit()
    high, low = (fit.predict(DATA.assign(**{column: value})) for value in values)
    found = cats(effects).set_index("term").loc[f"{term} (average)"]
    assert found.estimate == pytest.approx(np.average(high - low, weights=DATA.w))
    contrast = cats(effects.contrast(column, *values)).iloc[0]
    assert found[FIGURES].tolist() == pytest.approx(contrast[FIGURES].tolist())


def test_an_average_is_per_unit_of_its_term_and_keeps_its_base():
    table = cats(effects_of("log(income) * C(side, contr.treatment('left'))")).set_index("term")
    fit = smf.ols("share ~ np.log(income) * side", DATA).fit()
    slope = fit.predict(DATA.assign(income=DATA.income * np.e)) - fit.fittedvalues
    gap = fit.predict(DATA.assign(side="centre")) - fit.predict(DATA.assign(side="left"))
    np.testing.assert_allclose(table.estimate[:2], [slope.mean(), gap.mean()])


@pytest.mark.parametrize(
    ("formula", "term", "condition"),
    [
        ("treatment * party + age", "treatment", "party = 0"),
        ("treatment * side * age", "treatment", "side = centre and age = 0"),
        ("treatment * side * age", "treatment:age", "side = centre"),
        ("treatment * bs(age, df=4)", "treatment", "age = 18"),
        ("treatment * cr(age, df=4)", "treatment", "age = 18"),
        ("scale(age) + I(scale(age)**2)", "scale(age)", "I(scale(age) ** 2) is held fixed"),
        ("age + I(age**2)", "age", "I(age ** 2) is held fixed"),
    ],
)
def test_a_term_says_what_it_is_conditional_on(formula, term, condition):
    assert cats(effects_of(formula)).set_index("term").conditional_on[term] == condition


def test_the_terms_keep_their_rows_and_only_an_interaction_adds_any():
    effects = effects_of("treatment * party + age")
    table = cats(effects)
    assert table.term.tolist() == ["treatment (average)", "party (average)", *effects.terms]
    assert table.conditional_on.notna().tolist() == [0, 0, 0, 1, 1, 0, 0]
    fit = smf.ols("share ~ treatment * party + age", DATA).fit()
    np.testing.assert_allclose(table.estimate[2:], fit.params[effects.terms])
    plain = effects_of("treatment + side + age + I(age > 65)")
    assert cats(plain).term.tolist() == plain.terms
    assert cats(plain).conditional_on.isna().all()


def test_every_view_leads_with_the_average(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_csv("posts.csv", index=False)
    MODEL.save("model")
    given = "model", "posts.csv", "--formula", "treatment * party"
    run("report", *given, "-o", "report.html")
    effects = effects_of("treatment * party")
    for text in (
        str(effects),
        effects._repr_html_(),
        run("effects", *given).out,
        (tmp_path / "report.html").read_text("utf-8"),
    ):
        conditional = text.index("Conditional effect of treatment, where party = 0")
        assert text.index("Average effect of treatment") < conditional
        assert "Effect of treatment" not in text
    rows = json.loads(run("effects", *given, "--json").out)["effects"]
    assert (rows[0]["term"], rows[3]["conditional_on"]) == ("treatment (average)", "party = 0")
    assert rows[0]["lower"] > 0.2 > 0 > rows[3]["upper"]

    def titles(figure):
        return [axes.get_title().replace("\n", " ") for axes in figure.axes]

    assert titles(effects.plot())[0] == "Average effect of treatment"
    assert len(effects.plot().axes) == 3
    assert titles(effects.plot("treatment")) == ["Conditional effect of treatment, where party = 0"]
