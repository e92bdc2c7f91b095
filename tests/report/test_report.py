"""Reports, in a real browser."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from latentia import (
    LDA,
    SVT,
    Corpus,
    GloVe,
    LatentiaError,
    SoftImpute,
    Unigram,
    choose_topics,
    write_report,
)
from tests import browser as chromium
from tests.conftest import THEMES

HOSTILE = [
    "</script><img/src=x/onerror=window.pwned=1>",
    '<a/href="javascript:window.pwned=1">link</a>',
    "<!--<script>",
    "<b>&amp;{{7*7}}%{x}\ud800",
]


@pytest.fixture(scope="module")
def browser():
    path = chromium.find()
    assert path, "There is no Chromium. Run `python -m tests.browser`."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=chromium.QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Open a model's report. At the end, it must have logged, fetched and run nothing."""
    events, page, path = [], browser.new_page(), tmp_path / "report.html"
    page.on("console", lambda message: message.type == "error" and events.append(message.text))
    page.on("pageerror", events.append)
    page.on(
        "request",
        lambda asked: asked.url.startswith((path.as_uri(), "data:")) or events.append(asked.url),
    )

    def show(model=None, *data, width=1280, **options):
        if model is not None:
            write_report(model, path, *data, **options)
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        for chart in page.locator(".chart").all():
            expect(chart.locator(".main-svg").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield show
    assert page.evaluate("window.pwned") is None
    assert page.locator("img, a[href], svg a").count() == 0
    assert events == []
    page.close()


def click_point(page, point):
    """Plotly listens on a layer above its marks, and takes a click only after a hover."""
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    page.locator(".hovertext").first.wait_for()
    page.mouse.down()
    page.mouse.up()


@pytest.fixture(scope="module")
def corpus(texts):
    labels = [list(THEMES)[n % 3] for n in range(60)]
    return Corpus(
        texts, columns={"theme": labels, "day": [f"2024-0{n % 4 + 1}-01" for n in range(60)]}
    )


@pytest.mark.parametrize("width", [1280, 375])
def test_a_click_on_a_topic_changes_the_view(show, corpus, width):
    lda = choose_topics(LDA(random_state=0), corpus, [1, 3, 5])
    page, words = show(lda, corpus, width=width), lda.top_words(6)
    for topic, click in enumerate(
        (
            None,
            lambda: page.locator("#topics button").nth(1).click(),
            lambda: click_point(page, page.locator("#map .point").nth(2)),
        )
    ):
        if click:
            click()
        expect(page.locator("#topic-title")).to_contain_text(f"Topic {topic}")
        assert set(page.locator("#words bdi").all_inner_texts()[:6]) == set(words[topic])
        assert page.locator("#documents li").first.inner_text().split()[-2] in words[topic]
        theme = next(name for name in THEMES if words[topic][0] in THEMES[name])
        assert np.argmax(page.evaluate("document.getElementById('share').data[0].x")) == sorted(
            THEMES
        ).index(theme)
    assert page.evaluate("document.getElementById('chart-choice').data.at(-1).x") == [3]
    page.select_option("#column", "day")
    expect(page.locator("#share")).to_contain_text("2024-04")


def test_search_finds_topics_and_documents_and_the_slider_reorders_words(show, corpus):
    lda = LDA.from_parameters(
        [[0.6, 0.3, 0.1, 0], [0.7, 0, 0, 0.3]], 1, ["cat", "dog", "loan", "moon"]
    )
    page = show(lda, corpus)
    page.fill("#search", "MOO")
    expect(page.locator("#topics li:visible")).to_have_count(1)
    expect(page.locator("#topic-title")).to_contain_text("Topic 1")
    assert len(matches := page.locator("#matches li").all_inner_texts()) > 5
    assert all("moon" in match for match in matches)
    for relevance, first in (("1", "cat"), ("0", "moon")):
        page.fill("#relevance", relevance)
        expect(page.locator("#words bdi").first).to_have_text(first)


def test_a_codebook_shows_its_names_faults_and_gaps(show):
    topics = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1]]
    lda = LDA.from_parameters(topics, 0.1, ["the", "cat", "moon"])
    lda = lda.edit(names={1: "Pets", 2: HOSTILE[0]}, set_aside=[0])
    columns = {"year": [2001, 2002, 2006, None], "side": list("xyxy")}
    corpus = Corpus([["cat", "the"], ["moon"], ["cat"], ["moon"]], columns=columns)
    page = show(lda, corpus, by=["year", "side"])
    expect(page.locator("#topic-title")).to_have_text("Topic 1: Pets")
    expect(page.locator("#topics li").last).to_contain_text("(set aside)")
    expect(page.locator("#health")).to_contain_text(f"2 ({HOSTILE[0]}) and 3 are duplicates")
    expect(page.locator("#column option")).to_have_text(["year", "side", "year × side"])
    expect(page.locator("#shares")).to_contain_text("1: Pets")
    expect(page.locator("footer")).to_contain_text("no 'year' are left out of its chart: 1")
    x, y = (page.evaluate(f"document.getElementById('share').data[0].{axis}") for axis in "xy")
    assert (x, [share is None for share in y]) == ([0, 1, 3, 5], [False, False, True, False])


def test_markup_in_any_field_stays_text(show):
    labels = HOSTILE * 5
    corpus = Corpus([[text] * 3 for text in labels], ids=labels, columns={HOSTILE[0]: labels})
    lda = LDA(4, seed_words={text: [text] for text in HOSTILE[:3]}, random_state=0).fit(corpus)
    page = show(lda, corpus, title=HOSTILE[0])
    for topic, text in enumerate(HOSTILE[:3]):
        page.locator("#topics button").nth(topic).click()
        for place in ("#topic-title", "#words", "#documents"):
            expect(page.locator(place)).to_contain_text(text)
    click_point(page, page.locator("#map .point").nth(1))
    expect(page.locator("#map .hovertext")).to_contain_text(HOSTILE[1])
    for place, text in (
        ("h1", HOSTILE[0]),
        ("#column", HOSTILE[0]),
        ("#share", "<b>&amp;{{7*7}}%{x}"),
    ):
        expect(page.locator(place)).to_contain_text(text)


def test_vectors_show_the_neighbours_of_the_word_chosen(show):
    words = [*HOSTILE[:3], *(f"w{n}" for n in range(40))]
    glove = GloVe.from_parameters(np.random.default_rng(0).normal(size=(43, 5)), words)
    page = show(glove)
    page.fill("#search", HOSTILE[0])
    expected = [word for word, _ in glove.neighbours(HOSTILE[0], 12)]
    expect(page.locator("#neighbours button")).to_have_text(expected)
    page.locator("#neighbours button").first.click()
    expect(page.locator("#word-title")).to_have_text(f"Near {expected[0]}")
    click_point(page, page.locator("#map .point").nth(7))
    expect(page.locator("#word-title")).to_have_text("Near w4")


def test_a_vaes_invalid_figure_stands_apart(show, averaged, sentences):
    page = show(averaged, sentences[:20], width=375)
    expect(page.locator("#valid .bars .point")).to_have_count(4)
    expect(page.locator("#invalid .annotation")).to_have_text([re.compile("single KL: ~")])
    expect(page.locator("#verdict")).to_contain_text("not a bound")
    drawn = page.evaluate("document.getElementById('chart-dimensions').data[0].y")
    assert drawn == pytest.approx(averaged.diagnostics_["kl_by_dimension"])


@pytest.mark.parametrize("kind", [SVT, SoftImpute])
def test_a_matrix_shows_its_spectrum_and_convergence(show, kind):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(30, 2)) @ rng.normal(size=(2, 30))
    model = kind().fit(np.where(rng.random(table.shape) < 0.7, table, np.nan))
    page = show(model, table)
    assert page.evaluate("document.getElementById('chart-spectrum').data[0].y") == pytest.approx(
        model.singular_values_, rel=1e-5
    )
    assert (
        page.evaluate("document.getElementById('chart-residuals').data[0].y.length")
        == model.n_iter_
    )


def test_the_smallest_models_have_reports(show, lstm):
    for model in (
        Unigram().fit([["a"]]),
        GloVe.from_parameters([[1]], ["a"]),
        SVT().fit([[0.0]]),
        lstm,
    ):
        expect(show(model).locator("h1")).to_have_text(type(model).__name__)


def test_the_command_writes_a_report_of_a_file(show, run, write, texts, tmp_path):
    rows = (f"{text},{n % 2},0{n % 9 + 1}/02/2024" for n, text in enumerate(texts))
    posts, model = (
        write("posts.csv", "\n".join(["text,label,when", *rows])),
        tmp_path / "posts.model",
    )
    run("fit", "mixture", posts, "-o", model, "--topics", 3)
    printed = run("report", model, posts, "-o", tmp_path / "report.html", "--json")
    assert json.loads(printed.out) == {"output": str(tmp_path / "report.html")}
    page = show()
    expect(page.locator("#column option")).to_have_text(["label"])
    expect(page.locator("footer")).to_contain_text("'when' is not shown")
    assert (
        "no column 'x'"
        in run("report", model, posts, "-o", tmp_path / "x.html", "--by", "x", status=2).err
    )
    with pytest.raises(LatentiaError, match="need a topic model and documents"):
        write_report(LDA(2).fit(texts), tmp_path / "x.html", by="label")
