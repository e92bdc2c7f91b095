"""Shares by group and effects: no group is lost, figures agree, and pictures stand alone."""

from xml.etree import ElementTree

import numpy as np
import pytest

import latentia
from latentia import LDA, Corpus, LatentiaError

N_COUNTRIES = 70
MODEL = LDA.from_parameters(np.eye(3), 2.0, ["cat", "moon", "loan"]).edit(
    names=["Pets", "Space", "Money"]
)


@pytest.fixture(scope="module")
def corpus():
    """Waves of every tenth year but 1990. The last country is the least, and all about Space.

    The left writes shorter texts, with more about Pets.
    """
    rng = np.random.default_rng(0)
    rows = [
        (f"c{country}", year, side)
        for country in range(N_COUNTRIES)
        for year, side in zip((1960, 1970, 1980, 2000), ["left", "right"] * 2, strict=True)
    ]
    texts = [
        rng.choice(MODEL.vocabulary_, *((6, True, [0.6, 0.1, 0.3]) if side == "left" else
                                        (rng.integers(6, 30), True, [0.2, 0.1, 0.7])))
        for _, _, side in rows
    ]  # fmt: skip
    texts = [" ".join(words) for words in texts[:-4]] + ["moon moon moon moon"] * 4
    columns = dict(
        zip(("country", "year", "side"), map(list, zip(*rows, strict=True)), strict=True)
    )
    return Corpus(texts, columns=columns)


@pytest.fixture(scope="module")
def countries(report, corpus):
    return report(MODEL, corpus, by=["country", "year"])


@pytest.fixture(scope="module")
def effects(corpus):
    return latentia.estimate_effects(MODEL, corpus, "side")


@pytest.fixture(scope="module")
def sides(report, corpus, effects):
    return report(MODEL, corpus, by="side", effects=effects, text="best")


def percent(cell):
    return float(cell.rstrip("%").replace("−", "-"))


def test_the_least_group_leads_and_the_reader_picks_which_to_follow(everyone, countries):
    everyone.open(countries, "topic=1")
    labels = everyone.each("#share .row text:first-of-type")
    assert (labels[:2], len(labels)) == (["All documents", "c69 (4)"], 1 + N_COUNTRIES)
    # The heat map keeps its headings when it is scrolled to its far corner.
    everyone.middle("#shares .plot")
    offsets = everyone.js("""(() => {
        const plot = document.querySelector('#shares .plot');
        plot.style.maxHeight = '70px';
        plot.scrollTo(1e4, 1e4);
        const [frame, top, side] = ['', ' .top', ' .side'].map((part) =>
            document.querySelector('#shares .plot' + part).getBoundingClientRect());
        return [plot.scrollLeft > 99, plot.scrollTop > 9, top.y - frame.y, side.x - frame.x];
    })()""")
    assert offsets == [True, True, 0, 0]

    everyone.open(countries, "topic=1&by=country+×+year&at=groups_0")
    assert "c69" in everyone.each("#share .key")
    everyone.reads("#share figcaption", "These are 6 of the 70 groups: those with most of this")
    everyone.js("document.getElementById('column').focus()")
    everyone.use("#following summary")
    everyone.use("#follow-none")
    everyone.tick("#lines input")
    everyone.sees("#share .key", "c69")


def test_waves_are_joined_and_only_a_missing_one_is_a_gap(reader, countries, corpus):
    reader.open(countries, "by=year")
    assert reader.each("#share polyline", "e.points.length") == [3]
    assert {"1960", "1970", "1980", "2000"} <= set(reader.each("#share text"))
    reader.reads("#share figcaption", "about 10 periods apart. A wave with no documents is blank.")
    assert MODEL.topic_shares(corpus, "year")["gaps"] == ["1990"]
    (line,) = MODEL.plot_shares(corpus, "year", topics=[0]).axes[0].lines
    assert line.get_xdata().tolist() == [1960, 1970, 1980, 1990, 2000]
    assert np.isnan(line.get_ydata()).tolist() == [False, False, False, True, False]


@pytest.mark.parametrize(
    ("years", "gaps"),
    [
        ([1961, 1971, 1981, 1990, 2001], []),
        ([1974, 1979, 1983, 1987, 1992, 2001], ["1997"]),
        ([2001, 2002, 2005, 2008], ["2003", "2004", "2006", "2007"]),
        ([2001, 2004], ["2002", "2003"]),
    ],
)
def test_waves_need_not_be_regular_and_yearly_data_keeps_its_gaps(years, gaps):
    assert MODEL.topic_shares(["cat"] * len(years), years)["gaps"] == gaps


def test_too_many_groups_are_refused_and_not_thinned(report, corpus, monkeypatch):
    monkeypatch.setattr("latentia.report.topics.shares._MAX_CELLS", 180)
    with pytest.raises(LatentiaError, match=r"has 70 groups, and a report on 3 topics holds 60"):
        report(MODEL, corpus, by="country")


def test_a_finding_leads_to_its_topic_and_to_documents_of_each_group(everyone, sides, effects):
    everyone.open(sides, "topic=1").sees("#found-effects code", "side")
    own = effects.to_frame().query("name == 'Money'").iloc[1]
    left, right = 100 * effects.predict("side").to_frame().query("name == 'Money'").estimate
    everyone.reads(
        "#stated p",
        f"Topic 2: Money takes {100 * own.estimate:.1f} percentage points more of the words where "
        f"side is “right” (140 documents) than where it is “left” (140 documents): "
        f"{right:.1f}% against {left:.1f}% (95% interval "
        f"+{100 * own.lower:.1f} to +{100 * own.upper:.1f}; p < 0.001, q < 0.001).",
    )
    everyone.reads("#stated", "2 of the 3 effects of side pass a false discovery rate of 5%.")
    money = [n for n, text in enumerate(everyone.each("#stated p")) if "Money" in text]
    everyone.use("#stated p button:last-child", *money)
    everyone.reads("#compared-title", "Topic 2: Money")
    everyone.sees("#example-lists h4", *(f"side: {s} (140 documents)" for s in ("right", "left")))
    labels = everyone.each("#example-lists .about > bdi")
    assert labels == ["side: right"] * 3 + ["side: left"] * 3
    assert all("side: " in about for about in everyone.each("#documents .about"))
    everyone.use("#example-lists [aria-label^=Open]")
    everyone.reads("dialog[open] #reader-text", "loan")
    everyone.use("#close")


def test_the_figures_of_a_page_agree_or_are_reconciled(reader, sides, corpus, effects):
    reader.open(sides, "topic=0")
    counts = MODEL.infer(corpus).documents.counts.toarray()
    lengths, weights = counts.sum(axis=1), MODEL.transform(corpus)[:, 0]
    reader.reads("#topic-facts", f"holds {np.average(weights, weights=lengths):.1%} of the tokens")
    groups = [np.array(corpus.columns["side"]) == side for side in ("right", "left")]
    expected = [
        [np.average(weights[own], weights=lengths[own]) for own in groups],
        [counts[own, 0].sum() / lengths[own].sum() for own in groups],
        [np.mean(counts[own, 0] / lengths[own]) for own in groups],
    ]
    rows = reader.each("#steps tbody tr", "[...e.cells].slice(1).map((cell) => cell.textContent)")
    shown = np.array([list(map(percent, row)) for row in rows])
    assert shown[:, :2] == pytest.approx(100 * np.array(expected), abs=0.051)
    headings, *table = reader.table("effect")
    assert headings == ["Topic", "Effect, in points", "95% interval", "p", "q"]
    cells = {row[0]: row[1:] for row in table}
    assert cells["0: Pets"][0] == rows[-1][-1]
    space = effects.to_frame().query("name == 'Space'").iloc[1]
    assert list(map(float, cells["1: Space"][2:])) == pytest.approx(
        [space.p_value, space.q_value], abs=0.001
    )
    assert "differ from the model's own shares by group" in " ".join(str(effects).split())


def test_a_topics_share_is_of_the_documents_given(reader, report, run, write, tmp_path):
    model = LDA(2, random_state=0).fit(["cat dog"] * 30 + ["moon star"] * 10)
    pets = int(model.transform(["cat dog"]).argmax())
    posts = write("posts.csv", "text,side\n" + "cat dog,x\nmoon star,x\nmoon star,y\n" * 4)
    share = model.transform(latentia.read_corpus(posts))[:, pets].mean()
    reader.open(report(model, latentia.read_corpus(posts), by="side"), f"topic={pets}")
    reader.reads("#topic-facts", f"holds {share:.1%} of the tokens of the documents given. The fit")
    reader.reads("#share .row", f"All documents{share:.1%}")
    model.save(tmp_path / "model")
    printed = " ".join(run("show", tmp_path / "model", posts, "--by", "side").out.split())
    assert "The groups do not average to the shares above" in printed


def test_documents_are_not_shown_for_effects_of_other_documents(reader, report, corpus, effects):
    backwards = corpus[np.arange(len(corpus))[::-1]]
    reader.open(report(MODEL, backwards, effects=effects, text="all"))
    reader.reads("#examples", "not estimated on this report's documents")
    reader.sees("#example-lists li")


def test_a_saved_picture_is_light_has_a_key_and_is_the_same_however_the_page_was_left(
    reader, sides
):
    def pictures(view, scheme):
        reader.page.emulate_media(color_scheme=scheme)
        reader.open(sides, view).until("document.querySelector('[aria-busy=true]')", None)
        assert "arker" not in reader.each("main")[0]
        return [reader.saved(f"#{each} [data-format=svg]") for each in ("map", "shares", "effect")]

    worked = pictures("topic=2&q=cat", "dark")
    assert worked == pictures("topic=0", "light")
    for picture in map(ElementTree.fromstring, worked):
        assert picture[0].get("fill") == "#fff"
        assert picture.findall(".//*[@class='key']")
        assert not any(hint in "".join(picture.itertext()) for hint in ("Zoom", "chooses"))
