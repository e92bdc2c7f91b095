"""A reader's ordinary jobs, by mouse, touch and keyboard, on a desktop and a phone."""

import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from latentia import LDA, SVT, Corpus, GloVe

N_TOPICS = 100
FILLER = "It was so. " * 30
ZOOM = "Number(new URLSearchParams(location.hash.slice(1)).get('map')?.split('_')[0] ?? 1)"


@pytest.fixture(scope="module")
def crowded(report):
    """A hundred topics, of which topic k leads with the word ``leadk``."""
    rng = np.random.default_rng(0)
    topics = np.hstack([np.eye(N_TOPICS), rng.dirichlet(np.full(12, 0.5), N_TOPICS)]) / 2
    words = [f"lead{k}" for k in range(N_TOPICS)] + [f"internationalisation{n}" for n in range(12)]
    return report(LDA.from_parameters(topics, 0.1, words))


@pytest.fixture(scope="module")
def posts(report):
    texts = ["cat dog", f"{FILLER}A cat saw the Moon. The end.", "catholic moon", "moon rocket"]
    columns = {"year": [2001, 2002, 2006, None], "side": list("xyxy")}
    topics = [[0.55, 0.3, 0.15, 0], [0.1, 0, 0.5, 0.4]]
    lda = LDA.from_parameters(topics, 0.1, ["cat", "dog", "moon", "rocket"])
    corpus = Corpus(texts, ids=list("abcd"), columns=columns)
    return report(lda.edit(names=["Pets", "Space"]), corpus, by=["year", "side"], text="all")


@pytest.fixture(scope="module")
def glove():
    words = ["catholic", *(f"w{n}" for n in range(17)), "cat"]
    return GloVe.from_parameters(np.random.default_rng(0).normal(size=(19, 5)), words)


@pytest.fixture(scope="module")
def vectors(report, glove):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("latentia.report.vectors._MAX_MAPPED", 15)
        return report(glove)


def chosen(visitor):
    return int(visitor.each("#topics input:checked", "e.value")[0])


def test_the_topic_pointed_at_on_a_crowded_map_is_the_one_that_opens(anyone, crowded):
    anyone.open(crowded).check_layout()
    if anyone.hand == "keyboard":
        anyone.reach("#map .plot")
        for key, axis, sign in (("ArrowRight", "cx", 1), ("ArrowUp", "cy", -1)):
            before = chosen(anyone)
            anyone.press(key)
            places = anyone.each("#map .point", f"e.{axis}.baseVal.value")
            assert sign * (places[chosen(anyone)] - places[before]) > 0
            anyone.reads("#topic-title", f"lead{chosen(anyone)} ")
        anyone.reach("#topics input:checked")
        before = chosen(anyone)
        anyone.press("ArrowDown")
        anyone.reads("#topic-title", f"Topic {before + 1}: ")
        return
    for topic in (7, 93, 41, 8, 60):
        anyone.reach("#map .point", topic)
        anyone.reads("#topic-title", f"Topic {topic}: lead{topic} ")
        anyone.reads("#map text", f"{topic}: lead{topic} ")
        assert chosen(anyone) == topic


def test_a_tap_beside_a_centre_opens_that_topic_though_another_label_lies_there(reader, crowded):
    reader.hand = "touch"
    reader.resize(375)
    reader.open(crowded).middle("#map .plot")
    covered = reader.js("""(() => {
        const points = [...document.querySelectorAll('#map .point')].map((e) => {
            const r = e.getBoundingClientRect();
            return [r.x + r.width / 2, r.y + r.height / 2];
        });
        const labels = [...document.querySelectorAll('#map text')]
            .map((e) => [parseInt(e.textContent), e.getBoundingClientRect()]);
        const holds = (r, x, y) => x > r.left && x < r.right && y > r.top && y < r.bottom;
        return points.map(([x, y], k) => [k, Math.round(x + 3.4), Math.round(y)])
            .filter(([k, x, y]) => labels.some(([n, r]) => n !== k && holds(r, x, y))
                && points.every(([a, b], n) => n === k || Math.hypot(a - x, b - y) > 6));
    })()""")
    topic, x, y = covered[0]
    reader.stroke([(x, y)])
    reader.reads("#topic-title", f"Topic {topic}: ")


def test_the_map_zooms_and_moves_and_keeps_its_labels_whole(anyone, crowded):
    def spread():
        return np.ptp(anyone.each("#map .point", "e.cx.baseVal.value"))

    anyone.open(crowded)
    whole = spread()
    anyone.use("#map [data-key='+']")
    anyone.until(ZOOM, 2)
    assert spread() == pytest.approx(2 * whole, rel=1e-4)
    x, y = anyone.middle("#map .plot")
    if anyone.hand == "keyboard":
        anyone.reach("#map .plot")
        anyone.press("+")
    else:
        before = anyone.each("#map .point", "e.cx.baseVal.value")[0]
        way = np.sign(anyone.each("#map .point", "e.getBoundingClientRect().x")[0] - x + 0.5)
        anyone.stroke([(x + int(way) * step, y) for step in (0, 20, 40, 60)])
        moved = anyone.each("#map .point", "e.cx.baseVal.value")[0] - before
        assert (moved, chosen(anyone)) == (pytest.approx(60 * way, abs=1), 0)
    if anyone.hand == "touch":
        anyone.stroke(*([(x + side * gap, y) for gap in (30, 45, 60)] for side in (-1, 1)))
    elif anyone.hand == "mouse":
        anyone.use("#map [data-key='+']")
    anyone.until(f"Math.round({ZOOM})", 4)
    anyone.check_layout()
    anyone.use("#map [data-key='0']")
    anyone.until(ZOOM, 1)


def test_search_shows_the_passage_and_opens_the_whole_document(anyone, posts):
    anyone.open(posts).search("moon CAT")
    anyone.sees(
        "#found",
        "Searched all 4 documents, in full, for the word “moon” and the word “cat”. Found in 1.",
    )
    anyone.sees("#matches mark", "cat", "Moon")
    anyone.use("#matches [aria-label='Open document b']")
    anyone.sees("dialog[open] #reader-text", f"{FILLER}A cat saw the Moon. The end.")
    anyone.check_layout()
    anyone.use("#close")
    anyone.sees("dialog[open]")


def test_a_link_restores_the_view_and_back_keeps_the_controls_in_step(anyone, posts):
    def shows(query, topic, relevance, column):
        controls = "#search, #topics input:checked, #relevance, #column"
        values = f"[...document.querySelectorAll('{controls}')].map((e) => e.value)"
        anyone.until(values, [query, str(topic), relevance, column])
        anyone.reads("#topic-title", ["Pets", "Space"][topic])
        anyone.reads("#share-title", f"by {column}")
        anyone.sees("#matches b", *"d" * bool(query))

    anyone.open(posts).search("rocket")
    anyone.use("#found-topics button")
    if anyone.hand == "keyboard":
        anyone.reach("#relevance")
        anyone.press("Home")
    else:
        x, y = anyone.middle("#relevance")
        anyone.stroke([(x - anyone.each("#relevance", "e.clientWidth")[0] // 2 + 3, y)])
    anyone.js(
        "document.getElementById('column').focus()"
    )  # its list is the system's, not the page's
    anyone.press("ArrowDown")
    shows("rocket", 1, "0", "side")
    view = anyone.js("location.hash.slice(1)")
    for state in (
        ("rocket", 1, "0", "year"),
        ("rocket", 1, "0.6", "year"),
        ("rocket", 0, "0.6", "year"),
        ("", 0, "0.6", "year"),
    ):
        anyone.js("history.back()")
        shows(*state)
    anyone.open(posts, view)
    shows("rocket", 1, "0", "side")
    assert anyone.table("words")[1][0] == "rocket"


def test_a_chart_has_a_table_and_saves_as_a_picture_and_time_keeps_its_gaps(anyone, posts):
    anyone.open(posts, "topic=1")
    assert [row[:2] for row in anyone.table("share")[1:]] == [
        ["2001", "1"],
        ["2002", "1"],
        ["2006", "1"],
    ]
    assert anyone.each("#share polyline", "e.points.length") == [2]  # none reaches 2006
    first, second, last = anyone.each("#share .series circle", "e.cx.baseVal.value")
    assert last - first == pytest.approx(5 * (second - first), rel=1e-4)
    anyone.reads("#share figcaption", "Documents with no 'year' are left out: 1.")
    drawing = ElementTree.fromstring(anyone.saved("#share [data-format=svg]"))
    for text in ("Topic 1: Space, by year", "2006", "May not be held out"):
        assert text in "".join(drawing.itertext())
    pixels = imread(io.BytesIO(anyone.saved("#share [data-format=png]")))
    assert pixels.shape[1] == 2 * int(drawing.get("width"))
    assert (
        np.all(np.rint(255 * pixels[..., :3]) == [0x25, 0x63, 0xB0], axis=2).sum() > 100
    )  # the line


def test_any_word_has_its_own_neighbours_or_is_said_to_be_absent(anyone, vectors, glove):
    def near(word):
        return [each for each, _ in glove.neighbours(word, 12)]

    anyone.open(vectors).search("Cat")
    anyone.sees("#neighbours li button", *near("cat"))
    anyone.reads("#found", "“cat” is too rare for the map")
    anyone.use("#neighbours li button")
    anyone.sees("#neighbours li button", *near(near("cat")[0]))
    anyone.search("cath")
    anyone.sees("#found", "“cath” is not among the model's 19 words. Did you mean cat, catholic?")
    anyone.sees("#neighbours li button")
    if anyone.hand != "keyboard":
        anyone.reach("#map .point", 5)
        anyone.sees("#neighbours-title", "Near w4")
    anyone.check_layout()


def test_a_zoomed_word_map_follows_a_search_and_a_slip_gets_a_suggestion(everyone, vectors):
    def is_shown(n):
        return everyone.each(
            "#map .point",
            "(([x, y, { clientWidth, clientHeight }]) => x > 0 && y > 0 && x < clientWidth"
            " && y < clientHeight)([e.cx.baseVal.value, e.cy.baseVal.value, e.parentNode])",
        )[n]

    everyone.open(vectors, "word=w4&map=64_1_1").sees("#chosen-word", "w4")
    assert not is_shown(0)
    everyone.search("cahtolic")
    everyone.sees("#found button", "catholic")
    everyone.use("#found button")
    everyone.sees("#chosen-word", "catholic")
    assert (is_shown(0), everyone.js(ZOOM)) == (True, 64)


@pytest.fixture(scope="module")
def matrix(report):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(30, 2)) @ rng.normal(size=(2, 30))
    return report(SVT().fit(np.where(rng.random(table.shape) < 0.7, table, np.nan)), table)


def test_a_link_restores_the_section_in_view_and_its_table(everyone, matrix):
    top = "Math.round(document.getElementById('chart-spectrum').getBoundingClientRect().top)"
    everyone.open(matrix).table("chart-spectrum")
    everyone.js(f"scrollBy(0, {top} + 40)")
    before = everyone.js(top)
    everyone.until("location.hash.slice(1) === String(view.values) && !view.timer", True)
    everyone.until("location.hash.includes('at=' + placeInView())", True)
    assert everyone.js("scrollY") > 300
    everyone.open(matrix, everyone.js("location.hash.slice(1)"))
    everyone.until(f"Math.abs({top} - {before}) <= 1", True)
    assert everyone.each("details[open]", "e.closest('figure').id") == ["chart-spectrum"]
