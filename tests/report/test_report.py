"""What each kind of report says, read in a real browser."""

import json

import numpy as np
import pandas as pd
import pytest

import latentia
from latentia import LDA, SVT, Corpus, GloVe, LatentiaError, SoftImpute, Unigram, choose_topics
from tests.conftest import THEMES

HOSTILE = [
    "</script><img/src=x/onerror=window.pwned=1>",
    '<a/href="javascript:window.pwned=1">link</a>',
    "<!--<script>",
    "<b>&amp;{{7*7}}%{x}\ud800",
]


def number(cell):
    return float(cell.replace(",", "").replace("−", "-"))


def column(reader, figure, n=1):
    return [number(row[n]) for row in reader.table(figure)[1:]]


def facts(reader):
    return dict(zip(reader.each(".facts dt"), reader.each(".facts dd"), strict=True))


def check(reader):
    """Each figure has a drawing and a basis, and at both widths all fits and axe-core is silent."""
    assert all(
        reader.each("figure", "Boolean(e.querySelector('.basis') && e.querySelector('.plot > *'))")
    )
    for width, scheme in ((375, "dark"), (1280, "light")):
        reader.resize(width)
        reader.page.emulate_media(color_scheme=scheme)
        reader.until(
            "[...document.querySelectorAll('figure:not(.scrolls) .plot > svg')]"
            ".every((e) => e.clientWidth === e.parentNode.clientWidth)",
            True,
        )
        reader.check_layout()
        reader.check_access()


@pytest.fixture(scope="module")
def corpus(texts):
    labels = [list(THEMES)[n % 3] for n in range(60)]
    return Corpus(
        texts, columns={"theme": labels, "day": [f"2024-0{n % 4 + 1}-01" for n in range(60)]}
    )


def test_each_topic_has_its_words_documents_and_shares(reader, report, corpus):
    lda = choose_topics(LDA(random_state=0), corpus, [1, 3, 5])
    reader.open(report(lda, corpus, by="theme", text="all"), "q=cat")
    for topic, words in enumerate(lda.top_words(6)):
        reader.use("#topics input", topic)
        reader.reads("#topic-title", f"Topic {topic}")
        assert {row[0] for row in reader.table("words")[1:7]} == set(words)
        assert set(reader.each("#documents li:first-child mark")) <= set(words)
        assert reader.each("#documents b")[0] == lda.top_documents(corpus, topic)[0]["id"]
        shares = lda.topic_shares(corpus, "theme")["shares"][:, topic]
        shown = [number(row[2].rstrip("%")) for row in sorted(reader.table("share")[1:])]
        assert shown == pytest.approx(100 * shares, abs=0.1)
    assert [row[0] for row in reader.table("chart-choice") if row[-1] == "yes"] == ["3"]
    assert reader.each("#share .basis, #chart-choice .basis") == ["Not held out", "Held out"]
    check(reader)


def test_coded_categories_have_their_own_effects_and_trends(reader, report, corpus):
    lda, first = LDA(3, random_state=0).fit(corpus), HOSTILE[0]
    rows = np.arange(0, 60, 2)
    codes = pd.DataFrame({"row": rows, first: rows % 3 == 0, "late": rows > 40})
    effects = latentia.estimate_effects(lda, corpus, "day", {"day": np.arange(60.0)}, codes=codes)
    reader.open(report(lda, corpus, effects=effects))
    assert {row[0] for row in reader.table("effect")[1:]} == {first, "late"}
    reader.reads("#effect text", "category's share of documents")
    reader.reads("#stated", "more of the documents for each unit of day")
    predicted = effects.predict("day").to_frame().query("name == 'late'")
    reader.page.select_option("#category", "late")
    reader.reads("#trend-0-title", "late, predicted")
    rows = reader.table("trend-0")[1:]
    assert [number(row[1].rstrip("%")) for row in rows] == pytest.approx(
        list(100 * predicted.estimate), abs=0.1
    )
    assert sum(bool(row[3]) for row in rows) == 12  # the observed means
    check(reader)


def test_effects_are_drawn_for_each_term_and_trends_for_each_topic(reader, report, corpus):
    lda, name = LDA(3, random_state=0).fit(corpus), HOSTILE[0]
    data = {"theme": corpus.columns["theme"], name: np.arange(60.0)}
    effects = latentia.estimate_effects(lda, corpus, f"theme + bs(`{name}`, df=3)", data)
    reader.open(report(lda.edit(names={0: "First"}), corpus, effects=effects))
    for place, term in enumerate(effects.terms[1:3]):
        reader.page.select_option("#term", index=place)
        reader.sees("#effect-title", f"Effect of theme: {term[8:-1]} against {min(THEMES)}")
        own = effects.to_frame().query("term == @term").sort_values("estimate", ascending=False)
        assert column(reader, "effect") == pytest.approx(list(100 * own.estimate), abs=0.051)
        shown = [list(map(number, row[2].split(" to "))) for row in reader.table("effect")[1:]]
        assert shown == pytest.approx(100 * own[["lower", "upper"]].to_numpy(), abs=0.051)
    assert "0: First" in [row[0] for row in reader.table("effect")]
    reader.reads("#stated", f"varies most along {name}")
    for topic, predicted in effects.predict(name).to_frame().groupby("topic"):
        reader.use("#topics input", topic)
        reader.reads("#trend-0-title", name)
        shown = [number(row[1].rstrip("%")) for row in reader.table("trend-0")[1:]]
        assert shown == pytest.approx(list(100 * predicted.estimate), abs=0.1)
    check(reader)
    with pytest.raises(LatentiaError, match="other topics"):
        report(LDA(2, random_state=0).fit(corpus), effects=effects)
    with pytest.raises(LatentiaError, match="what estimate_effects returned"):
        report(lda, effects="theme")


def test_held_out_documents_get_a_bracket_and_those_of_the_fit_a_warning(reader, report, corpus):
    train, test = corpus.split(test_size=0.2, random_state=0)
    lda = LDA(3, random_state=0).fit(train)
    reader.open(report(lda, held_out=test))
    exact = latentia.log_likelihood(lda, test, "exact").perplexity
    baseline = latentia.compare([lda], test)[1].estimate.perplexity
    assert column(reader, "chart-bracket", 2) == pytest.approx([exact, baseline], rel=1e-6)
    assert (reader.each("#chart-bracket .basis"), reader.each("#warnings")) == (["Held out"], [])
    reader.open(report(lda, held_out=train)).reads("#warnings", "flatters")
    reader.sees("#chart-bracket .basis", "Not held out")
    with pytest.raises(LatentiaError, match="has no perplexity"):
        report(GloVe.from_parameters([[1]], ["a"]), held_out=test)


def test_a_sampled_likelihood_is_drawn_as_a_range_that_holds_the_truth(reader, report, corpus):
    rng, words = np.random.default_rng(0), [f"w{n}" for n in range(50)]
    lda = LDA.from_parameters(rng.dirichlet(np.full(50, 0.1), 4), 0.5, words)
    new = lda.sample(3, length=120, random_state=0)  # too long to be summed by default
    truth = latentia.log_likelihood(lda, new, "exact")
    reader.open(report(lda, held_out=new))
    least, most = map(number, reader.table("chart-bracket")[1][3:])
    assert least < truth.perplexity < most
    assert len(reader.each("#chart-bracket .range")) == 1
    reader.reads("#chart-bracket .finding", "A mode of the posterior")
    plsa = latentia.PLSA(2, random_state=0).fit(corpus[:50])
    reader.open(report(plsa, held_out=corpus[50:])).reads("#chart-bracket figcaption", "given")


def test_a_codebook_shows_its_names_and_faults(reader, report):
    topics = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1]]
    lda = LDA.from_parameters(topics, 0.1, ["the", "cat", "moon"])
    lda = lda.edit(names={1: "Pets", 2: HOSTILE[0]}, set_aside=[0])
    columns = {"year": [2001, 2002, 2006, None], "side": list("xyxy")}
    corpus = Corpus([["cat", "the"], ["moon"], ["cat"], ["moon"]], columns=columns)
    reader.open(report(lda, corpus, by=["year", "side"]), "by=year+×+side")
    reader.sees("#topic-title", "Topic 1: Pets")
    reader.reads("#topics label:last-child", "(set aside)")
    reader.reads("#health", f"2 ({HOSTILE[0]}) and 3 are duplicates")
    reader.sees("#column option", "year", "side", "year × side")
    reader.reads("#shares", "1: Pets")
    assert [row[0] for row in reader.table("share")[1:]] == ["2001, x", "2006, x", "2002, y"]
    reader.sees("#share polyline")  # no two of a side's years are neighbours
    reader.use("#findings button", 1)
    reader.reads("#faults", "duplicates")
    check(reader)


def test_markup_in_any_field_stays_text(reader, report):
    labels = HOSTILE * 5
    corpus = Corpus([[text] * 3 for text in labels], ids=labels, columns={HOSTILE[0]: labels})
    lda = LDA(4, seed_words={text: [text] for text in HOSTILE[:3]}, random_state=0).fit(corpus)
    path = report(lda, corpus, title=HOSTILE[0], by=HOSTILE[0], text="all")
    reader.open(path, "topic=<b>&map=<b>&by=<b>&document=<b>")
    for topic, text in enumerate(HOSTILE[:3]):
        reader.use("#topics input", topic)
        for place in ("#topic-title", "#words", "#documents", "#map title"):
            reader.reads(place, text)
    for place, text in (("h1", HOSTILE[0]), ("#column", HOSTILE[0]), ("#share", HOSTILE[3][:-1])):
        reader.reads(place, text)
    reader.search(HOSTILE[2])
    reader.sees("#matches b", *[HOSTILE[2]] * 5)


def test_vectors_show_their_neighbours_and_scores(reader, report, write):
    words = [*HOSTILE[:3], *(f"w{n}" for n in range(40))]
    glove = GloVe.from_parameters(np.random.default_rng(0).normal(size=(43, 5)), words)
    reader.open(report(glove, write("questions.txt", ": some\nw1 w2 w3 w4\n")))
    reader.search(HOSTILE[0])
    near, cosines = zip(*glove.neighbours(HOSTILE[0], 12), strict=True)
    reader.sees("#neighbours li button", *near)
    assert column(reader, "neighbours") == pytest.approx(cosines, abs=0.006)
    reader.reads("#chart-analogies", " of 1")
    assert "1" in reader.each("#chart-analogies text")  # the scale ends there
    check(reader)


def test_a_vaes_invalid_figure_stands_apart(reader, report, averaged, sentences):
    reader.open(report(averaged, held_out=sentences[:6]))
    assert reader.each("#chart-audit .basis, #chart-bracket .basis") == ["Held out"] * 2
    assert "Give the report" not in reader.each("footer")[0]
    reader.reads("#chart-audit .advice", "Report ")
    reasons = dict(zip(*(reader.each(f"#chart-audit {tag}") for tag in ("dt", "dd")), strict=True))
    assert list(reasons) == [row[0] for row in reader.table("chart-audit")[1:]]
    assert reasons["ELBO"].startswith("A bound. It pays in full")
    assert reasons["Averaged, single KL"].startswith("Not a bound. It predicts from several z")
    assert len(reader.each("#chart-audit .row:has(.bound)")) >= 4
    (crossed,) = reader.each("#chart-audit .row:has(.cross)")
    assert "single KL" in crossed
    assert "not a bound" in crossed
    reader.reads("#chart-audit .finding", "not a bound")
    kl = averaged.diagnostics_["kl_by_dimension"]
    assert column(reader, "chart-dimensions") == pytest.approx(kl, rel=1e-5)
    check(reader)


@pytest.mark.parametrize("kind", [SVT, SoftImpute])
def test_a_matrix_keeps_its_training_error_apart_from_its_quality(reader, report, kind):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(30, 2)) @ rng.normal(size=(2, 30))
    is_seen = rng.random(table.shape) < 0.7
    model = kind().fit(train := np.where(is_seen, table, np.nan))
    reader.open(report(model, table))
    assert column(reader, "chart-spectrum") == pytest.approx(model.singular_values_, rel=1e-5)
    assert len(column(reader, "chart-residuals")) == model.n_iter_
    rmse = model.evaluate(np.where(is_seen, np.nan, table))["rmse"]
    assert facts(reader)["RMSE"] == f"{rmse:.4g} Held out"
    assert reader.each("#chart-held-out .basis, #chart-training .basis") == [
        "Held out",
        "Not held out",
    ]
    reader.reads("#chart-held-out dd", "Root mean squared error")
    reader.reads("#chart-held-out .key", "The baseline: row and column offsets alone")
    reader.reads("#chart-residuals .finding", f"met its tolerance in {model.n_iter_} iterations")
    if kind is SoftImpute:
        check(reader)
    reader.open(report(model, train)).reads("#warnings", "Every entry given")
    assert "RMSE" not in facts(reader)


def test_a_bayesian_matrix_shows_its_intervals_likelihood_ranking_and_drift(reader, report):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(40, 2)) @ rng.normal(size=(2, 40)) + rng.normal(0, 0.3, (40, 40))
    is_seen = rng.random(table.shape) < 0.6
    model = latentia.BayesianLowRank(2, max_iter=200, scale=False, random_state=0)
    model.fit(np.where(is_seen, table, np.nan))
    figures = model.evaluate(np.where(is_seen, np.nan, table))
    shown = facts(reader.open(report(model, table)))
    assert shown["90% intervals hold"] == f"{figures['coverage']:.1%} Held out"
    per_entry = figures["log_likelihood"] / figures["n_entries"]
    assert shown["Log density per entry"] == f"{per_entry:.4f} (exact) Held out"
    assert (shown["Split R̂"], "Converged" in shown) == (f"{model.r_hat_:.3f} Not held out", False)
    reader.reads("#chart-residuals .finding", "shows no clear drift. Over its last 170 sweeps")
    assert reader.each("#chart-residuals polyline", "e.points.length") == [30, 170]
    ranked = [figures[name] for name in ("ndcg", "popularity_ndcg", "recall", "popularity_recall")]
    assert column(reader, "chart-ranking", 2) == pytest.approx(ranked, rel=1e-6)
    with pytest.warns(latentia.LatentiaWarning):
        hurried = SVT(max_iter=2).fit(np.where(is_seen, table, np.nan))
    reader.open(report(hurried)).reads("#warnings", "did not converge")


def test_the_smallest_models_have_reports(reader, report, lstm):
    for model in (
        Unigram().fit([["a"]]),
        GloVe.from_parameters([[1]], ["a"]),
        SVT().fit([[0.0]]),
        lstm,
    ):
        reader.open(report(model)).sees("h1", type(model).__name__)
        reader.check_layout()


def test_a_file_that_is_cut_short_says_so(reader, report, texts):
    path = report(Unigram().fit(texts), texts, text="all")
    path.write_bytes(path.read_bytes()[:-200])
    reader.load(f"{path.as_uri()}#q=cat")
    reader.page.wait_for_selector("#broken")
    reader.load("about:blank")
    reader.events.clear()


def test_the_command_writes_a_report_of_a_file(reader, run, write, texts, tmp_path):
    rows = (f"{text},{n % 2},0{n % 9 + 1}/02/2024" for n, text in enumerate(texts))
    posts = write("posts.csv", "\n".join(["text,label,when", *rows]))
    new = write("new.csv", "text\ncat dog\nmoon\n")
    model, path = tmp_path / "posts.model", tmp_path / "report.html"
    run("fit", "mixture", posts, "-o", model, "--topics", 3)
    printed = run("report", model, posts, "-o", path, "--held-out", new, "--by", "label", "--json")
    assert json.loads(printed.out) == {"output": str(path)}
    reader.open(path).sees("#column option", "label")
    said = "It holds no document's text or id. It holds the groups of 'label'. To add documents,"
    assert said in printed.err
    reader.reads("#contents", said)
    reader.sees("#documents")
    assert facts(reader)["Perplexity"].endswith(" Held out")
    assert "Give the documents" in run("report", model, "-o", path, "--text", "best", status=2).err
    for option, cause in (("--by", "no column 'x'"), ("--text", "all"), ("--period", "dates")):
        assert cause in run("report", model, posts, "-o", path, option, "x", status=2).err
    with pytest.raises(LatentiaError, match="need a topic model and documents"):
        latentia.write_report(LDA(2).fit(texts), path, by="label")
