"""Formulas, messy covariates, predictions, plots and the command.

Each topic has one word, so a document's unbiased weights are its words' frequencies.
"""

import csv
import io
import json
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from latentia import LDA, PLSA, Corpus, LatentiaError, LatentiaWarning, Unigram, estimate_effects

MODEL = PLSA.from_parameters(np.eye(2), ["cat", "moon"]).edit(names=["Pets", "$ky$ <b>"])
RNG = np.random.default_rng(0)
POSTS = pd.DataFrame(
    {
        "side": ["left", "right", "centre"] * 20,
        "year": np.arange(1961, 2021),
        "author": np.arange(60) // 2,
        "cats": RNG.binomial(12, np.tile([0.7, 0.3, 0.5], 20)),
    }
)
POSTS["text"] = [" ".join(["cat"] * n + ["moon"] * (12 - n)) for n in POSTS.cats]
TEXTS = POSTS.text.tolist()


def effects_of(formula, posts=POSTS, **options):
    return estimate_effects(MODEL, posts.text.tolist(), formula, posts, **options)


def pets(table):
    return table.to_frame().query("topic == 0")


def test_a_contrast_of_two_groups_is_welchs_test():
    effects = effects_of("side")
    assert list(effects.to_frame())[:8] == (
        ["topic", "term", "estimate", "standard_error", "lower", "upper", "p_value", "q_value"]
    )
    assert pets(effects).term.tolist() == ["Intercept", "side[T.left]", "side[T.right]"]
    left, right = (POSTS.cats[POSTS.side == side] / 12 for side in ("left", "right"))
    found, exact = (
        pets(effects.contrast("side", "left", "right")).iloc[0],
        stats.ttest_ind(left, right),
    )
    np.testing.assert_allclose([found.lower, found.upper], exact.confidence_interval())
    assert found.p_value == pytest.approx(exact.pvalue)
    means = POSTS.groupby("side").cats.mean() / 12
    np.testing.assert_allclose(pets(effects.predict("side")).estimate, means)
    assert pets(effects.predict()).estimate.item() == pytest.approx(means.mean())


def test_predictions_keep_the_knots_and_average_over_the_other_covariates():
    effects = effects_of("side * bs(year, df=3)")  # a cubic for each side
    years, curves = [1961, 1975.5, 2020], {}
    for side, own in POSTS.groupby("side"):
        curves[side] = np.polynomial.Polynomial.fit(own.year, own.cats / 12, 3)
    found = pets(effects.predict({"year": years})).estimate
    np.testing.assert_allclose(found, np.mean([c(np.array(years)) for c in curves.values()], 0))
    gap = pets(effects.contrast("side", "left", "centre", by="year"))
    np.testing.assert_allclose(gap.estimate, curves["left"](gap.year) - curves["centre"](gap.year))
    for by, message in (
        ({"year": 2030}, "runs from 1961 to 2020"),
        ({"side": "up"}, "No document has 'up'"),
        ("author", "not in the formula"),
    ):
        with pytest.raises(LatentiaError, match=message):
            effects.predict(by)


def test_a_value_outside_the_documents_range_is_refused_unless_asked_for():
    effects = effects_of("side + year")
    for ask in (
        lambda **options: effects.predict({"year": [2000, 400]}, **options),
        lambda **options: effects.contrast("year", 400, 2000, **options),
        lambda **options: effects.contrast("side", "left", "right", {"year": 400}, **options),
        lambda **options: effects.plot_contrast("year", 2000, 400, **options),
    ):
        with pytest.raises(LatentiaError, match="1961 to 2020, so they say nothing of 400"):
            ask()
        ask(extrapolate=True)
    far = pets(effects.contrast("year", 400, 2000, extrapolate=True)).estimate.item()
    assert far == pytest.approx(-1600 * pets(effects).estimate.iloc[-1])


def test_passages_count_as_their_document_and_copies_as_their_cluster():
    whole = effects_of("side + year").to_frame()
    cut = estimate_effects(MODEL, Corpus(TEXTS, passages=5), "side + year", POSTS)
    copies = effects_of(
        "side + year", POSTS.loc[[*range(60)] * 3].assign(n=[*range(60)] * 3), cluster="n"
    )
    for effects in (cut, copies):
        assert effects.n_clusters == 60
        pd.testing.assert_frame_equal(effects.to_frame(), whole)


def test_weighted_passages_count_as_their_document():
    posts = POSTS.assign(w=1 + POSTS.year % 7)
    for cluster in (None, "author"):
        cut, whole = (
            estimate_effects(MODEL, corpus, "side * year", posts, cluster, weights="w").to_frame()
            for corpus in (Corpus(TEXTS, passages=5), TEXTS)
        )
        pd.testing.assert_frame_equal(cut, whole)


def test_columns_are_read_as_numbers_dates_or_labels():
    posts = POSTS.assign(
        **{
            "the year (AD)": POSTS.year.astype(str),
            "date": [f"{year}-01-01" for year in POSTS.year],
            "class": pd.Categorical(POSTS.side, ["right", "unused", "centre", "left"]),
            "log": POSTS.year,
        }
    )
    slope = pets(effects_of("year")).estimate.iloc[1]
    for formula in ("`the year (AD)`", "date", "~ center(`the year (AD)`)", "log"):
        assert pets(effects_of(formula, posts)).estimate.iloc[1] == pytest.approx(slope)
    assert effects_of("class", posts).terms == ["Intercept", "class[T.centre]", "class[T.left]"]
    assert effects_of("C(author % 2) + log(log)", posts).terms[2] == "log(log)"
    based = effects_of("C(side, contr.treatment(base='right'))")
    np.testing.assert_allclose(pets(based).estimate, pets(effects_of("class", posts)).estimate)
    assert pets(effects_of("date", posts).predict({"date": "1990-07-02"})).date.item() == (
        pytest.approx(1990.5, abs=0.01)
    )
    assert estimate_effects(MODEL, POSTS, "side").to_frame().equals(effects_of("side").to_frame())


def test_what_is_left_out_is_counted():
    posts = POSTS.astype({"year": object}).assign(w=[0.0] * 3 + [1.0] * 56 + [np.nan])
    posts.loc[[5, 6], "text"], posts.loc[[6, 7, 8], "year"] = ["", "quark"], [None, "NA", ""]
    with pytest.warns(LatentiaWarning) as caught:
        effects = effects_of("year", posts, weights="w")
    assert effects.left_out == {"empty": 2, "missing": 3, "zero_weight": 3}
    assert [str(each.message) for each in caught] == effects.notes[:2]
    assert "'year' in 3, the weight in 1" in effects.notes[1]
    rest = effects_of("year", POSTS.drop([0, 1, 2, 5, 6, 7, 8, 59]))
    pd.testing.assert_frame_equal(effects.to_frame(), rest.to_frame())


def test_a_label_with_one_document_has_no_interval_and_few_clusters_are_named():
    with pytest.warns(LatentiaWarning, match="one document: 'side=up'"):
        table = pets(effects_of("side", POSTS.assign(side=[*POSTS.side[:-1], "up"])))
    assert table.lower.isna().tolist() == table.q_value.isna().tolist() == [0, 0, 0, 1]
    with pytest.warns(LatentiaWarning, match="only 6 clusters"):
        effects_of("side", cluster=np.arange(60) // 10)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("sid", {}, "no column 'sid'. Choose from 'side'"),
        ("year + I(2 * year)", {}, r"collinear with 'year'"),
        ("text + side", {"data": POSTS.assign(text=POSTS.side + "x")}, "collinear"),
        ("x", {"data": {"x": [1] * 60}}, "the same 'x'"),
        ("x", {"data": {"x": [f"a{n}" for n in range(60)]}}, "too many"),
        ("x", {"data": {"x": [*range(59), "refused"]}}, "'refused' among its numbers"),
        ("x", {"data": {"x": [*range(59), "inf"]}}, "infinite"),
        ("x", {"data": {"x": [1, 2]}}, "2 rows for 60"),
        ("log(author)", {}, "undefined for 2"),
        ("bs(side, df=4)", {}, "cannot be used"),
        ("side +* (", {}, "cannot be used"),
        ("cats ~ side", {}, "several parts"),
        ("", {}, "must be a text"),
        ("year", {"cluster": [0, 1] * 30}, "at least 3 clusters"),
        ("year", {"weights": [-1] * 60}, "0 or more"),
        ("year", {"design": "best"}, "auto or refit"),
    ],
)
def test_bad_input_names_its_cause(formula, options, message):
    with pytest.raises(LatentiaError, match=message):
        estimate_effects(MODEL, TEXTS, formula, **{"data": POSTS} | options)


def test_topics_that_cannot_be_told_apart_or_measured_are_named():
    def effects(*topics):
        model = LDA.from_parameters(topics, 1.0, ["cat", "moon", "dog"])
        return estimate_effects(model, TEXTS, "side", POSTS)

    with pytest.raises(LatentiaError, match="Topics 0, 2 are duplicates"):
        effects([0.9, 0.1, 0], [0.1, 0.8, 0.1], [0.9, 0.1, 0])
    with pytest.warns(LatentiaWarning, match=r"near-duplicate topics: \(0, 2\)"):
        effects([0.9, 0.1, 0], [0.1, 0.9, 0], [0.89, 0.1, 0.01])
    with pytest.raises(LatentiaError, match="two or more topics"):
        estimate_effects(Unigram().fit(TEXTS), TEXTS, "side", POSTS)
    model = LDA.from_parameters(np.eye(3), 1.0, ["cat", "dog", "moon"])
    model.set_topic_tokens([300, 0, 300])
    with pytest.warns(LatentiaWarning, match="too few tokens for an effect on topic 1"):
        table = estimate_effects(model, TEXTS, "side", POSTS, design="fixed").to_frame()
    assert table.groupby("topic").estimate.count().tolist() == [3, 0, 3]


def test_neither_a_formula_nor_a_file_runs_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "open('ran', 'w')"
    for formula in (
        code,
        f"I({code})",
        f"{{{code}}}",
        f"bs(year, df={code})",
        "np.save('ran', year)",
        "I(year.to_csv('ran'))",
        "I((year).to_csv('ran'))",
        "I([n for n in year])",
        "I((lambda: year)())",
        "bs(year, _state=1)",
        f'I(f"{{{code}}}")',
        "side + .",
    ):
        with pytest.raises(LatentiaError):
            effects_of(formula)
    posts = POSTS.assign(**{code: POSTS.year, f'")+{code}#': 1, "side": [code, "{0}"] * 30})
    terms = effects_of(f"side + scale(`{code}`)", posts).terms
    assert terms == ["Intercept", "side[T.{0}]", f"scale(`{code}`)"]
    assert list(tmp_path.iterdir()) == []


def test_figures_hold_the_tables_numbers():
    effects = effects_of("side + bs(year, df=4)")
    forest, table = effects.plot(), effects.to_frame().query("term == 'side[T.right]'")
    assert [axes.get_title() for axes in forest.axes] == ["side[T.left]", "side[T.right]"]
    ends = [segment[:, 0] for segment in forest.axes[1].collections[0].get_segments()]
    np.testing.assert_allclose(ends, table[["lower", "upper"]])
    curves = effects.plot_predictions(["side", "year"], topics=["Pets"])
    left = pets(effects.predict({"side": "left", "year": None}))
    np.testing.assert_allclose(curves.axes[0].lines[1].get_xydata(), left[["year", "estimate"]])
    others = (
        effects.plot_predictions("side"),
        effects.plot_contrast("side", "left", "right", "year"),
    )
    for figure in (forest, curves, *others):
        figure.savefig(io.BytesIO(), format="svg")
    assert "$ky$ &lt;b&gt;" in effects._repr_html_()
    assert "side[T.left]\nTopic" in str(effects)


def test_labels_and_names_stay_text_in_figures_and_in_print():
    name, labels = "$x_$\x07", ["$a^$", "b\x01\x1b[2J", "<c>&\ufffe"]
    posts = POSTS.assign(**{name: labels * 20, "$y_$\x02": POSTS.year})
    effects = effects_of(f"`{name}` * `$y_$\x02`", posts)
    for figure in (
        effects.plot(),
        effects.plot_predictions(name),
        effects.plot_predictions([name, "$y_$\x02"]),
        effects.plot_contrast(name, *labels[:2]),
        effects.plot_contrast(name, *labels[:2], by="$y_$\x02"),
    ):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            figure.savefig(stream := io.BytesIO(), format="svg")
        assert "b\\x01" in "".join(ElementTree.fromstring(stream.getvalue()).itertext())
    assert str(effects).replace("\n", "").isprintable()


def test_the_command_prints_writes_and_draws(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    POSTS.assign(side=POSTS.side.replace("right", "=1+1\x1b[2J")).to_csv("posts.csv", index=False)
    MODEL.save("model")

    def out(line, **options):
        start = "effects model posts.csv --column text --cluster author --formula side+year "
        return run(*(start + line).split(), **options)

    record = json.loads(out("--json -o effects.csv --plot effects.pdf").out)
    assert (record["design"], record["n_documents"], record["n_clusters"]) == ("fixed", 60, 30)
    assert pd.DataFrame(record["effects"]).lower.tolist() == pytest.approx(
        pd.read_csv("effects.csv").lower.tolist()
    )
    slope = pets(effects_of("side + year", cluster="author")).iloc[-1]
    assert record["effects"][3]["upper"] == pytest.approx(slope.upper)
    assert (tmp_path / "effects.pdf").read_bytes().startswith(b"%PDF")
    printed = out("--by side -o shares.csv").out
    assert ("\x1b" in printed, "leave out all uncertainty" in printed) == (False, True)
    assert list(csv.reader((tmp_path / "shares.csv").read_text().splitlines()))[1][1][0] == "'"
    assert (
        len(json.loads(out("--contrast side left centre --by year --json").out)["contrasts"]) == 100
    )
    assert "Words, in each word's share of the topic's" in out("--words Pets --by side").out
    assert "say nothing of 2030" in out("--contrast year 2030 2000", status=2).err
    assert "Contrasts" in out("--contrast year 2030 2000 --extrapolate").out
    assert "needs one --by" in out("--words 0", status=2).err
    assert "posts.csv: There is no column 'w'" in out("--weights w", status=2).err
    assert "also an input" in out("-o posts.csv", status=2).err
    report = "report model posts.csv --column text -o report.html --cluster author"
    assert "need --formula" in run(*report.split(), status=2).err
    run(*report.split(), "--formula", "year")
    assert "60 documents in 30 clusters" in (tmp_path / "report.html").read_text("utf-8")
