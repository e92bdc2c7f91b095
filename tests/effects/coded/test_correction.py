"""Effects on coded categories, against ppi-python, statsmodels and the whole corpus's codes."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.optimize import brentq, minimize_scalar
from scipy.sparse import csr_array
from scipy.stats import binom, norm
from statsmodels.stats.proportion import proportion_confint

from latentia import PLSA, LatentiaError, LatentiaWarning, code_with, estimate_effects
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.correction.estimator import Correction
from latentia.effects.coded.correction.features import Features
from latentia.effects.coded.correction.predicting import cross_fitted
from latentia.effects.coded.correction.score import ScoreTest
from latentia.effects.coded.correction.weighting import Weighting
from latentia.effects.regression.least_squares import Regression

N = 2000
RNG = np.random.default_rng(0)
WORDS = np.array([["cat", "dog", "vet"], ["bank", "loan", "rent"]])
MODEL = PLSA.from_parameters(np.kron(np.eye(2), np.ones(3) / 3), WORDS.ravel())
POSTS = pd.DataFrame(
    {
        "side": RNG.choice(["left", "right"], N),
        "year": RNG.uniform(2000, 2020, N),
        "author": RNG.integers(40, size=N),
        "w": RNG.uniform(0.5, 2, N),
    }
)
POSTS["money"] = RNG.binomial(1, np.where(POSTS.side == "left", 0.2, 0.5))
POSTS["angry"] = RNG.binomial(1, 0.05 + 0.03 * (POSTS.year - 2000))  # which no word shows
TEXTS = [
    " ".join(WORDS[RNG.binomial(1, 0.2 + 0.6 * money, 5), RNG.integers(3, size=5)])
    for money in POSTS.money
]
ROWS = np.sort(RNG.choice(N, 300, replace=False))
CODES = POSTS.loc[ROWS, ["money", "angry"]].reset_index(names="row")


def effects_of(formula, codes=CODES, posts=POSTS, texts=TEXTS, **options):
    return estimate_effects(MODEL, texts, formula, posts, codes=codes, **options)


def of(table, name="money"):
    return table.to_frame().query("name == @name").reset_index(drop=True)


def score_interval(groups, signs):
    """Return the score interval of a signed sum of shares, given each group's cases and size."""
    weights = np.concatenate([np.full(n, s / n) for (_, n), s in zip(groups, signs, strict=True)])
    chances = np.concatenate([np.full(n, cases / n) for cases, n in groups])
    none = np.zeros((1, 1))
    test = ScoreTest(weights[None], np.ones(len(weights)), chances[None], none, none, none[0])
    estimate, quantile = weights @ chances, none + norm.ppf(0.975)
    return estimate - test.reach(quantile, -1).item(), estimate + test.reach(quantile, 1).item()


@pytest.mark.parametrize("cases", [1, 4, 200, 399])
def test_without_a_model_a_share_has_wilsons_interval(cases):
    exact = proportion_confint(cases, 400, method="wilson")
    np.testing.assert_allclose(score_interval([(cases, 400)], [1]), exact, atol=1e-6)


@pytest.mark.parametrize("groups", [((0, 40), (6, 360)), ((3, 200), (0, 200)), ((30, 90), (9, 70))])
def test_without_a_model_a_difference_has_mees_interval(groups):
    (first, n_first), (second, n_second) = groups
    estimate = first / n_first - second / n_second

    def statistic(gap):
        """Maximise the likelihood under a difference, and take the variance there."""
        best = minimize_scalar(
            lambda p: -binom.logpmf([first, second], [n_first, n_second], [p + gap, p]).sum(),
            bounds=(max(0, -gap), min(1, 1 - gap)),
            options={"xatol": 1e-9},
        ).x
        variance = (best + gap) * (1 - best - gap) / n_first + best * (1 - best) / n_second
        return (gap - estimate) ** 2 / variance - norm.ppf(0.975) ** 2

    exact = [brentq(statistic, estimate, estimate + step, xtol=1e-7) for step in (-0.3, 0.3)]
    np.testing.assert_allclose(score_interval(groups, [1, -1]), exact, atol=1e-5)


def test_the_estimates_are_those_of_prediction_powered_inference(monkeypatch):
    from ppi_py import ppi, ppi_ols_ci, ppi_ols_pointestimate

    monkeypatch.setattr(ppi, "_ols_get_stats", ppi._ols_get_stats.py_func)  # slow to compile

    design = np.column_stack([np.ones(N), POSTS.side == "right", POSTS.year])
    chances = np.where(POSTS.year > 2010, 0.25, 0.1)
    rows = np.flatnonzero(np.random.default_rng(1).random(N) < chances)
    codes = POSTS.loc[rows, ["money"]].reset_index(names="row").assign(probability=chances[rows])
    effects = effects_of("side + year", codes, weights="w")
    guesses, w = effects.fit.predictions.chances[:, 0], POSTS.w.to_numpy()
    data = design[rows], POSTS.money.to_numpy(float)[rows], guesses[rows], design, guesses
    options = {"lam": 1, "w": w[rows] / chances[rows], "w_unlabeled": w}
    found = of(effects)
    np.testing.assert_allclose(found.estimate, ppi_ols_pointestimate(*data, **options), rtol=1e-4)
    lower, upper = ppi_ols_ci(*data, alpha=0.05, **options)
    np.testing.assert_allclose(found.upper - found.lower, upper - lower, rtol=0.12)


def test_a_prediction_sees_neither_its_own_code_nor_whether_it_was_drawn():
    counts = MODEL.lexicon.read(TEXTS, "PLSA").counts
    features = Features.of(counts, counts @ MODEL.topic_word_.T, RNG.normal(size=(N, 4)))
    marks = POSTS[["money", "angry"]].to_numpy(float)[None, ROWS]
    codes = Codes(("money", "angry"), ROWS, np.full(300, 0.15), ("A",), marks, N)
    flipped = marks.copy()
    flipped[0, 0] = 1 - marks[0, 0]
    first, *others = (
        cross_fitted(features, each, np.random.default_rng(0))
        for each in (
            codes,
            replace(codes, marks=flipped),
            replace(codes, rows=ROWS[1:], probability=np.full(299, 0.15), marks=marks[:, 1:]),
        )
    )
    for other in others:
        np.testing.assert_allclose(other[ROWS[0]], first[ROWS[0]], atol=1e-5)
        assert np.abs(other - first).max() > 1e-3


@pytest.mark.parametrize("n_labels", [0, 400])
def test_intervals_hold_for_rare_categories_whatever_is_predicted(n_labels):
    """Of 200 coded documents, about three are cases, and 20 are in the small group."""
    rng = np.random.default_rng(0)
    group = rng.random(N) < 0.1
    truth = (rng.random((N, 12)) < np.where(group, 0.04, 0.012)[:, None]).astype(float)
    good = 0.8 * truth * (rng.random(truth.shape) < 0.7) + 0.003
    guesses = np.hstack([good[:, :4], 1 - good[:, 4:8], rng.random((N, 4)) ** 8])
    columns = [np.ones((N, 1)), group[:, None]]
    if n_labels:  # far more than the sample alone could allow for
        columns = [np.eye(n_labels)[np.arange(N) % n_labels], rng.random((N, 1)) < 0.5]
    design = np.hstack(columns)
    ones = np.ones(N)
    regression = Regression(csr_array(design), [""] * design.shape[1], np.arange(N), ones, ones)
    asked = np.array([design.mean(axis=0), np.eye(design.shape[1])[-1]])
    exact = asked @ np.linalg.lstsq(design, truth)[0]
    held = []
    for _ in range(n_runs := 20 if n_labels else 60):
        rows = np.sort(rng.choice(N, 200, replace=False))
        weighting = Weighting(regression, rows, np.full(200, 0.1))
        found = Correction(weighting, truth[rows], guesses).figures(asked, 0.95, "corpus")
        held.append((found["lower"] <= exact) & (exact <= found["upper"]))
    counts = np.reshape(held, (n_runs, 2, 3, 4)).sum(axis=(0, 3))
    assert counts.min() >= binom.ppf(0.001, 4 * n_runs, 0.95)


def test_a_model_narrows_only_what_it_predicts_and_says_by_how_much():
    effects = effects_of("side", scope="corpus")
    whole = smf.ols("money ~ side", POSTS).fit().params.iloc[1]
    money, angry = (of(effects, name).iloc[1] for name in ("money", "angry"))
    assert money.lower < whole < money.upper
    for name, found, gain in (("money", money, 3.0), ("angry", angry, 1.0)):
        alone = smf.ols(f"{name} ~ side", POSTS.loc[ROWS]).fit(cov_type="HC2").bse.iloc[1]
        ratio = alone**2 * (1 - 300 / N) / found.standard_error**2
        assert 0.9 * gain < ratio < 1.6 * gain
        assert 1 / found.worth - 1 / N == pytest.approx((1 / 300 - 1 / N) / ratio, rel=0.1)
    more = int(angry.more_to_halve)
    assert effects.more_to_halve == more
    rows = np.sort(np.random.default_rng(1).choice(N, 300 + more, replace=False))
    larger = POSTS.loc[rows, ["angry"]].reset_index(names="row")
    halved = of(effects_of("side", larger, scope="corpus"), "angry").standard_error[1]
    assert halved == pytest.approx(angry.standard_error / 2, rel=0.06)
    assert "as precise as about" in effects.notes[-1]


def test_a_model_that_misleads_in_one_group_is_dropped_there():
    is_odd = POSTS.author < 8
    posts = POSTS.assign(odd=is_odd.astype(int), money=POSTS.money ^ is_odd)
    effects = effects_of("odd", posts.loc[ROWS, ["money"]].reset_index(names="row"), posts)
    coded = posts.money[ROWS][is_odd]
    exact = proportion_confint(coded.sum(), len(coded), method="wilson")
    found = of(effects.predict("odd")).iloc[1]
    np.testing.assert_allclose([found.lower, found.upper], exact, atol=0.01)


def test_with_every_code_the_corpus_is_known_and_the_population_is_not():
    posts = POSTS[:400]
    codes = posts[["money"]].reset_index(names="row")
    options = {"texts": TEXTS[:400], "weights": "w", "cluster": "author"}
    model = smf.wls("money ~ side * year", posts, weights=posts.w)
    exact = model.fit(cov_type="cluster", cov_kwds={"groups": posts.author}, use_t=True)
    known, wider = (
        of(effects_of("side * year", codes, posts, scope=scope, **options))[2:]
        for scope in ("corpus", "population")
    )
    for column in ("estimate", "lower", "upper"):
        np.testing.assert_allclose(known[column], exact.params)
    np.testing.assert_allclose(wider.estimate, exact.params)
    assert (wider.standard_error.to_numpy() / exact.bse).between(0.95, 1.3).all()


def test_clusters_widen_an_interval_for_the_population():
    posts = POSTS.assign(money=POSTS.author % 3 == 0)
    codes = posts.loc[ROWS, ["money"]].reset_index(names="row")
    found = of(effects_of("1", codes, posts, cluster="author")).iloc[0]
    assert found.standard_error == pytest.approx(np.sqrt(0.35 * 0.65 / 40), rel=0.15)


def test_tests_agree_with_intervals_and_contrasts_with_predictions():
    effects = effects_of("side * bs(year, df=3)")
    gap = effects.contrast("side", "right", "left", by="year").to_frame()
    assert ((gap.p_value < 0.05) == ((gap.lower > 0) | (gap.upper < 0))).all()
    assert 0 < (gap.p_value < 0.05).sum() < len(gap)
    shares = effects.predict(["year", "side"]).to_frame()
    assert shares[["estimate", "lower", "upper"]].stack().between(0, 1).all()
    np.testing.assert_allclose(gap.estimate, np.diff(shares.estimate)[::2], atol=1e-8)
    figure = effects.plot_predictions(["year", "side"], topics="angry")
    assert [axes.get_title() for axes in figure.axes] == ["angry"]
    with pytest.raises(LatentiaError, match="The coded categories are 'money', 'angry'"):
        effects.plot(topics="pets")
    with pytest.raises(LatentiaError, match="within a topic"):
        effects.words(0, "side")


def test_a_category_with_no_case_has_an_upper_bound():
    effects = effects_of("1", CODES.assign(angry=0))
    assert any("under 5 coded cases: 'angry'" in note for note in effects.notes)
    found = of(effects, "angry").iloc[0]
    assert (found.estimate, found.lower) == (pytest.approx(0, abs=1e-3), 0)
    assert found.upper == pytest.approx(proportion_confint(0, 300, method="wilson")[1], rel=0.15)
    assert effects.plot().axes[0].get_title() == "Prevalence"


def test_documents_with_no_known_word_count():
    texts = np.where(POSTS.angry, np.where(POSTS.money, "", "grr"), TEXTS).tolist()
    effects = effects_of("1", texts=texts)
    assert (effects.n_documents, effects.left_out["empty"]) == (N, 0)
    assert of(effects, "angry").estimate.item() == pytest.approx(POSTS.angry.mean(), abs=0.01)


def test_a_label_that_no_coder_saw_has_no_estimate():
    is_unseen = (POSTS.author == 0) & ~POSTS.index.isin(ROWS)
    posts = POSTS.assign(side=POSTS.side.mask(is_unseen, "up"))
    with pytest.warns(LatentiaWarning, match=r"too few coded.*'side\[T.up\]'.*'side=up'"):
        effects = effects_of("side", posts=posts)
    assert of(effects).estimate.isna().tolist() == [False, False, True]
    assert of(effects.predict("side")).upper.isna().tolist() == [False, False, True]


def test_embeddings_and_a_models_labels_serve_as_predictions():
    noise = np.random.default_rng(1).normal(size=(N, 8))
    vectors = noise + 6 * POSTS.angry.to_numpy()[:, None] * np.eye(8)[0]
    guesses = iter(POSTS.angry ^ (noise[:, 0] > 1.8))
    texts = [f"{text} {n}" for n, text in enumerate(TEXTS)]
    labelled = code_with(lambda _: bool(next(guesses)), texts, ["angry"], name="rule")
    codes = CODES[["row", "angry"]]
    for source, options in (
        ("embeddings", {"codes": codes, "embeddings": vectors}),
        ("model-labelled codes", {"codes": [codes, labelled]}),
    ):
        effects = effects_of("1", texts=texts, **options)
        assert effects.worth > 800
        assert f"topics, words and {source}" in effects.methods().text
    unchecked = effects_of("1", labelled, texts=texts)
    assert unchecked.to_frame().measure.item().startswith("model-labelled")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": "split"}, "need no split"),
        ({"scope": "world"}, "population or corpus"),
        ({"codes": None, "scope": "corpus"}, "Give codes="),
        ({"weights": (np.arange(N) < ROWS[5]) * 1}, "Only 5 of the documents"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(LatentiaError, match=message):
        effects_of("1", **options)


def test_the_commands_take_codes(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    POSTS.assign(text=TEXTS).to_csv("posts.csv", index=False)
    CODES.to_csv("codes.csv", index=False)
    np.save("vectors.npy", RNG.normal(size=(N, 3)))
    MODEL.save("model")
    start = ["effects", "model", "posts.csv", "--codes", "codes.csv", "--formula"]
    record = json.loads(run(*start, "side", "--scope", "corpus", "--json", "-o", "out.csv").out)
    expected = effects_of("side", scope="corpus")
    assert (record["design"], record["scope"], record["n_coded"]) == ("coded", "corpus", 300)
    assert record["worth"] == expected.worth
    np.testing.assert_allclose(pd.read_csv("out.csv").upper, expected.to_frame().upper)
    printed = run(*start, "1", "--embeddings", "vectors.npy", "--methods", "methods.txt").out
    assert "Prevalence, as each category's share of documents" in printed
    assert "wider population" in " ".join(printed.split())
    assert "words and embeddings" in (tmp_path / "methods.txt").read_text("utf-8")
    assert "also an input" in run(*start, "1", "-o", "codes.csv", status=2).err
    run("report", "model", "posts.csv", "--codes", "codes.csv", "-o", "report.html")
    assert "Prevalence" in (tmp_path / "report.html").read_text("utf-8")
