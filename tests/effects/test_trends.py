"""Curves that stay between 0 and 1, the means beneath them, and words along a number."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import fsolve

from latentia import PLSA, LatentiaError, LatentiaWarning, estimate_effects
from latentia.effects import trends

TWO = PLSA.from_parameters(np.eye(2), ["cat", "moon"])
YEARS = np.repeat(np.arange(1951.0, 2001), 4)
LATE = np.clip((YEARS - 1980) / 25, 0.002, 1)  # flat at 0.2%, and then rising
#: Topic 0 has the first three words, and topic 1 the last.
PETS = PLSA.from_parameters([[0.4, 0.3, 0.3, 0], [0, 0, 0, 1]], ["cat", "dog", "vet", "bond"])


def late(formula):
    counts = 1000 * np.column_stack([LATE, 1 - LATE])
    data = {"year": YEARS, "side": ["a", "b"] * 100}
    return estimate_effects(TWO, counts.round(), formula, data)


@pytest.mark.parametrize("formula", ["year", "bs(year, df=4)", "side * poly(year, 2)"])
def test_a_curve_stays_in_range_keeps_its_mean_and_beats_clipping(formula):
    effects = late(formula)
    found = effects.predict("year").to_frame()
    assert found[["estimate", "lower", "upper"]].stack().between(0, 1).all()
    assert (found.lower <= found.estimate).all()
    assert (found.estimate < found.upper)[:50].all()
    linear = effects.fit.figures(effects.fit.scenarios.rows({"year": YEARS[::4].tolist()}))
    assert linear["estimate"].min() < -0.005
    curve, truth = found.estimate[:50].to_numpy(), LATE[::4]
    assert curve.mean() == pytest.approx(truth.mean(), abs=1e-6)
    assert np.std(curve - truth) < 0.7 * np.std(linear["estimate"][:, 0].clip(0) - truth)
    np.testing.assert_allclose(curve + found.estimate[50:], 1, atol=1e-6)
    assert (found.upper[:50] >= linear["upper"][:, 0]).all()


def test_without_slack_the_curve_solves_the_equations_of_least_squares(monkeypatch):
    monkeypatch.setattr(trends, "_SLACK", 1e-9)
    design = np.column_stack([np.ones(200), YEARS - 1980])
    exact = fsolve(lambda line: design.T @ ((design @ line).clip(0, 1) - LATE), [0, 0.04])
    found = late("year").predict("year").to_frame().estimate[:50]
    np.testing.assert_allclose(found, (design[::4] @ exact).clip(0, 1), atol=1e-5)


def test_a_share_does_not_depend_on_what_else_is_asked_for():
    effects = late("side + bs(year, df=4)")
    whole = effects.predict(["side", "year"]).to_frame().set_index(["topic", "side", "year"])
    for by in ({"year": [1990, 1960], "side": "b"}, {"side": ["b", "a"], "year": 1984}):
        some = effects.predict(by).to_frame().set_index(["topic", "side", "year"])
        np.testing.assert_allclose(some.estimate, whole.estimate[some.index], atol=1e-7)
    gap = effects.contrast("year", 1995, 1970, {"side": "a"})[0]["estimate"]
    assert gap == pytest.approx(whole.estimate[0, "a", 1995] - whole.estimate[0, "a", 1970])
    far = late("year").predict({"year": [1000, 3000]}, extrapolate=True).to_frame()
    assert far.estimate.tolist() == pytest.approx([0, 1, 1, 0])


def test_a_negative_mean_weight_is_a_share_of_zero():
    model = PLSA.from_parameters([[0.9, 0.1], [0.1, 0.9]], ["cat", "moon"])
    counts = [[0, 50], [1, 49], [25, 25], [30, 20]] * 10
    effects = estimate_effects(model, counts, "side", {"side": list("aabb") * 10})
    assert effects.to_frame().estimate[0] < -0.1
    share = effects.predict("side")[0]
    assert (share["estimate"], share["lower"], share["upper"] > 0) == (0, 0, True)


def test_a_trend_is_drawn_over_each_groups_observed_means():
    frame = pd.DataFrame({"wave": np.arange(120) // 20, "side": ["a", "b"] * 60})
    frame["cats"] = np.random.default_rng(0).binomial(10, np.where(frame.side == "a", 0.3, 0.6))
    counts = np.column_stack([frame.cats, 10 - frame.cats])
    figure = estimate_effects(TWO, counts, "side + wave", frame).plot_predictions(["wave", "side"])
    for points, (_, own) in zip(figure.axes[0].collections, frame.groupby("side"), strict=False):
        means = own.groupby("wave").cats.mean().div(10).reset_index()
        np.testing.assert_allclose(points.get_offsets(), means)
    assert "share of words" in " ".join(figure.get_supylabel().split())


def pets(n=1500):
    """Return posts in which "vet" rises by 1% a year. "dog" goes with a side that comes later."""
    rng = np.random.default_rng(0)
    posts = pd.DataFrame({"year": rng.uniform(2000, 2020, n)})
    posts["side"] = np.where(rng.random(n) < (posts.year - 1999) / 22, "new", "old")
    posts["day"] = pd.to_datetime((posts.year - 1970) * 365.2425, unit="D").dt.strftime("%Y-%m-%d")
    vet, dog = 0.1 + 0.01 * (posts.year - 2000), np.where(posts.side == "new", 0.4, 0.2)
    counts = rng.multinomial(10, np.column_stack([1 - vet - dog, dog, vet]))
    posts[["cat", "dog", "vet"]] = counts / 10
    return posts, np.column_stack([counts, np.full(n, 3)])


def test_words_along_a_number_are_a_regression_with_the_other_covariates():
    posts, counts = pets()
    effects = estimate_effects(PETS, counts, "side + bs(year, df=4)", posts)
    design = np.column_stack([np.ones(len(posts)), posts.side == "old", posts.year])
    exact = np.linalg.lstsq(design, posts[["cat", "dog", "vet"]])[0][-1]
    table = effects.words(0, "year").to_frame().set_index("word")
    np.testing.assert_allclose(table.estimate[["cat", "dog", "vet"]], exact, atol=1e-8)
    assert table.query("q_value < 0.01").group.to_dict() == {"vet": "rising", "cat": "falling"}
    crude = effects.words(0, "year", adjust=False).to_frame().set_index("word")
    assert crude.q_value["dog"] < 1e-6
    assert effects.words(0, "side").to_frame().query("q_value < 0.01").word.tolist() == [
        "dog",
        "cat",
    ]


def test_a_words_rate_is_followed_through_the_periods_of_a_date():
    posts, counts = pets()
    effects = estimate_effects(PETS, counts, "side", posts)
    rates = effects.word_rates(0, "day", ["Vet", "dog"]).to_frame()
    dog = np.where(posts.side == "new", 0.4, 0.2).mean()
    truth = np.where(rates.word == "vet", 0.1 + 0.01 * (rates.day - 2000), dog)
    assert len(rates) == 20
    assert ((rates.lower < truth) & (truth < rates.upper)).sum() >= 17
    assert (rates.upper - rates.lower).max() < 0.06
    figure = effects.plot_words(0, "day", "vet")
    np.testing.assert_allclose(figure.axes[0].lines[0].get_ydata(), rates.estimate[:10])
    with pytest.raises(LatentiaError, match="no word 'emu'"):
        effects.word_rates(0, "day", "emu")


def test_covariates_that_settle_a_column_are_not_allowed_for():
    posts, counts = pets(200)
    posts = posts.assign(blog=posts.side + (posts.index % 2).astype(str), age=2020 - posts.year)
    effects = estimate_effects(PETS, counts, "blog", posts)
    with pytest.warns(LatentiaWarning, match="Each 'blog' has only one 'side'"):
        assert effects.words(0, "side") == effects.words(0, "side", adjust=False)
    effects = estimate_effects(PETS, counts, "year", posts)
    with pytest.raises(LatentiaError, match=r"told apart from year.*adjust=False"):
        effects.words(0, "age")


def test_a_group_with_no_tokens_in_the_topic_is_named():
    posts, counts = pets(600)
    counts[:10, :3], posts.loc[:9, "side"] = 0, "mute"
    with pytest.warns(LatentiaWarning, match="no tokens in the topic.*'mute'"):
        table = estimate_effects(PETS, counts, "side", posts).words(0, "side").to_frame()
    assert set(table.group) == {"new", "old"}


def test_too_few_clusters_to_find_anything_are_named(run, tmp_path, monkeypatch):
    posts, counts = pets(600)
    posts["blog"] = posts.side + (posts.index % 3).astype(str)
    with pytest.warns(LatentiaWarning, match="only 6 clusters"):
        effects = estimate_effects(PETS, counts, "side", posts, "blog")
    with pytest.warns(LatentiaWarning, match="too few clusters to find anything"):
        effects.words(0, "side")

    posts = posts.assign(town=posts.index % 40, treated=(posts.index % 40 < 2) * 1)
    counts[:, 3] = posts.index % 7
    notes = estimate_effects(PETS, counts, "treated + year", posts, "town").notes
    assert "too few clusters to find any but a large effect of 'treated'. " in notes[0]

    monkeypatch.chdir(tmp_path)
    words = PETS.fitted_topics().words
    posts.assign(text=[" ".join(np.repeat(words, row)) for row in counts]).to_csv("posts.csv")
    PETS.save("model")
    line = ["effects", "model", "posts.csv", "--formula", "side", "--words", "0", "--by", "day"]
    assert "allow for side" in run(*line, "--plot", "words.png").out
    assert (tmp_path / "words.png").stat().st_size
    record = json.loads(run(*line, "--no-adjust", "--json").out)
    assert {row["word"] for row in record["words"] if row["group"] == "rising"} == {"dog", "vet"}
    assert record["measure"] == "topic's share of words"
