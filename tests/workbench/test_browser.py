"""A whole study in Chromium: by mouse, touch and keyboard, narrow and wide, light and dark."""

import io
import itertools

import pandas as pd
import pytest

import latentia
from tests.workbench import study
from tests.workbench.study import MARKUP, Client

WAYS = list(itertools.product(("mouse", "touch", "keyboard"), (1280, 375), ("light", "dark")))


@pytest.fixture(scope="module")
def served(analyst, posts, tmp_path_factory):
    options = {"journal": tmp_path_factory.mktemp("study") / "journal", "title": MARKUP}
    with latentia.explore(study.model(), posts, browser=False, **options) as bench:
        analyst.address = bench.address
        yield bench, analyst


def sitting(served, hand, width, scheme):
    """Begin on the topics. At the end, undo all for the next test."""
    bench, analyst = served
    analyst.hand = hand
    analyst.audits = hand == "touch"
    analyst.resize(width)
    analyst.page.emulate_media(color_scheme=scheme)
    analyst.events.clear()
    analyst.load(bench.address)
    yield bench, analyst
    analyst.load(f"{bench.address}nothing")
    analyst.js("sessionStorage.clear()")
    tab = Client(bench.address)
    for each in tab.page("coding")["live"]["history"]:
        if not each["is_undone"]:
            tab.do("undo", step=each["step"])
    assert [each for each in analyst.events if "status of 40" not in str(each)] == []


@pytest.fixture(params=WAYS, ids=lambda way: "-".join(map(str, way)))
def anyone(request, served):
    yield from sitting(served, *request.param)


@pytest.fixture
def someone(served):
    yield from sitting(served, "mouse", 1280, "light")


def edit_the_topics(bench, me):
    me.reads("#best", "this topic")
    me.fill("#name", MARKUP)
    me.fill("#description", f"Pets {MARKUP}")
    me.does("#save-next")
    me.sees("#said", "Saved topic 0.")
    assert bench.model.topic_names_[0] == MARKUP
    me.fill("#name", "Money")
    with me.loading():
        me.pick("#topics input", 2)  # what was typed is saved on the way
    me.does("#aside")
    assert bench.model.get_feature_names_out()[1:3].tolist() == ["Money", "topic_2 (set aside)"]
    me.does("#undo-said")
    me.sees("#aside", "Set aside")

    me.choose("#partner", 2)
    me.reads("#cost", "bits per token")
    me.does("#merge")
    me.reads("#topic-title", "1+2: Money")
    me.does("#history button")
    assert len(bench.model.topic_names_) == 4
    me.middle("#suggestions")
    me.reads("#suggestions .cost", "bits per token")
    me.does("#suggestions .tools button")
    me.reads("#topic-title", f"0+3: {MARKUP}")
    assert bench.model.fitted_topics().descriptions == [f"Pets {MARKUP}", None, None]
    me.tick("#by input")
    me.does("#show-shares")
    me.reads("#share-title", "by side")
    me.look()


def read_the_documents(bench, me):
    me.does("#read")
    me.reads("#topic-filter :checked", f"0+3: {MARKUP}")
    me.choose("#least", 5)
    me.sees("#found", "20 of the 60 documents")
    me.choose("#sort", 2)
    me.until("document.querySelector('#matches b').textContent", "post-0")
    me.choose("#topic-filter", 0)
    me.sees("#found", "All 60 documents")
    me.use("#later")
    me.sees("#range", "21 to 40")
    me.choose("#filter-column", 2)
    me.idle()
    me.fill("#filter-value", "300")
    me.use("#add-filter")
    me.sees("#found", "30 of the 60 documents")
    me.use("#filters button")
    me.fill("#search", "ban*")
    me.reads("#hints", "ban")
    me.look()

    me.use("#matches button")
    me.sees("#reader-title", f"Document {MARKUP}")
    n_matches = len(me.each("#reader-text mark"))
    assert MARKUP in me.each("#reader-text")[0]
    assert set(me.each("#reader-text .word", "e.title")) == {"1: Money"}
    me.sees("#match", f"1 of {n_matches} matches")
    me.look()
    for _ in range(n_matches):
        me.presses("n", "#next-match")
    me.until("byId('reader-title').textContent.includes('post-')", True)
    me.idle()
    me.presses("p", "#previous-match")
    me.sees("#match", f"{n_matches} of {n_matches} matches")
    if me.hand != "keyboard":
        me.use("#reader-text .word")
        me.reads("#match", "is of topic 1: Money")
    me.use("#legend button")
    me.sees("#match", "13 matches")
    me.use("#lesser summary")
    assert len(me.each("#reader-side li")) == 3
    me.presses("j", "#next-document")
    me.reads("#reader-title", "post-")
    me.presses("Escape", "#close")
    me.until("byId('reader').open", False)


def code_a_sample(bench, me):
    me.does("#to-coding")
    me.fill("#categories", f"Money | {MARKUP}\n{MARKUP}")
    me.fill("#size", "12")
    me.does("#draw")
    me.fill("#coder", MARKUP)
    me.use("#begin")
    me.sees("#progress", "Document 1 of 12")
    me.presses("Enter", "#save-code")
    me.reads("#problem", "Mark a category first")
    me.presses("1", "#answers input")
    me.presses("2", "#answers input", 1)
    me.presses("Enter", "#save-code")
    me.sees("#progress", "Document 2 of 12")
    assert bench.codes.values.tolist() == [[1, 1]]
    me.presses("ArrowLeft", "#back")
    me.sees("#progress", "Document 1 of 12, which you have done")
    me.presses("0", "#answers input", 2)
    me.fill("#note", MARKUP)
    me.look()
    me.presses("Enter", "#save-code")
    me.sees("#progress", "Document 2 of 12")
    me.tick("#single")
    me.presses("1", "#answers input")
    me.sees("#progress", "Document 3 of 12")
    assert sorted(bench.codes.values.tolist()) == [[0, 0], [1, 0]]
    me.fill("#more-size", "8")
    me.does("#draw-more")
    me.sees("#progress", "Document 3 of 20")

    me.does("#to-results")
    me.reads("#validation", "2 of 60 documents")
    Client(bench.address).code(MARKUP, 18, lambda row: [0] * (row % 3 == 1))  # in another tab
    me.reads("#validation", "20 of 60 documents")
    me.fill("#formula", "pay")
    me.use("#estimate")
    me.reads("#estimates", "Effects")
    me.look()
    me.does("#to-coding")
    me.does("#end")
    me.sees("#end", "Resume coding")


def save_the_files(bench, me, write):
    me.does("#to-save")
    me.use("#prepare")
    me.reads("#holds", "no document's text")
    me.pick("#texts input", 1)
    me.until("byId('ready').hidden", True)
    me.tick("#by input")
    me.tick("#with-codes")
    me.use("#prepare")
    me.reads("#holds", "documents in full")
    me.use("#renumbered summary")
    me.look()
    with me.page.context.expect_page() as opened:
        me.use("#preview")
    assert opened.value.inner_text("h1") == MARKUP
    opened.value.close()
    assert b"documents in full" in me.saved("#save-report")
    saved = latentia.load(write("saved.model", me.saved("#save-model")))
    assert saved.topic_names_ == [MARKUP, "Money", None]
    sheet = pd.read_csv(io.BytesIO(me.saved("#save-csv")))
    assert (len(sheet), sheet["notes"][0]) == (20, MARKUP)
    assert me.saved("#save-xlsx").startswith(b"PK")


def test_one_step_on_each_page_keeps_markup_as_text(someone):
    bench, me = someone
    me.fill("#name", MARKUP)
    me.does("#save-name")
    me.reads("#topic-title", MARKUP)
    me.look()
    me.load(f"{bench.address}documents#q=bank&document=1")
    me.reads("#reader-text", MARKUP)
    me.reads("#reader-text mark", "bank")
    me.look()
    (tab := Client(bench.address)).page("coding")
    tab.draw(12, MARKUP)
    me.load(f"{bench.address}coding#coder=Ana")
    me.sees("#progress", "Document 1 of 12")
    me.press("1", "Enter")
    me.sees("#progress", "Document 2 of 12")
    me.look()
    me.does("#to-results")
    me.reads("#validation", MARKUP)
    me.does("#to-save")
    assert MARKUP.encode() in me.saved("#save-csv")
    me.look()


@pytest.mark.slow
def test_a_whole_study(anyone, write):
    edit_the_topics(*anyone)
    read_the_documents(*anyone)
    code_a_sample(*anyone)
    save_the_files(*anyone, write)


@pytest.mark.slow
def test_what_is_typed_outlasts_a_refusal_and_another_tabs_edit(someone):
    bench, me = someone
    other = Client(bench.address)
    other.page("topics")
    me.fill("#name", "Cats")
    with me.loading():
        other.do("describe", topic=[1], name="Money")
    me.reads("#topics", "Money")
    assert me.each("#name", "e.value") == ["Cats"]
    me.fill("#name", "Money")
    me.use("#save-name")
    me.reads("#problem", "2 topics are named")
    assert me.each("#name", "e.value") == ["Money"]
    me.fill("#name", "Cats")
    with me.loading():
        other.do("describe", topic=[0], name="Pets")
    me.reads("#topic-title", "Pets")
    me.does("#save-name")
    assert bench.model.topic_names_[:2] == ["Cats", "Money"]
