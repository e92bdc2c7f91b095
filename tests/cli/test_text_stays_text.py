"""Users' names and labels are shown as they are spelled, wherever they are shown."""

import csv
import io
import traceback
from xml.etree import ElementTree

import matplotlib
import pytest

import latentia
from latentia import LDA, Corpus, LatentiaError, LatentiaWarning
from latentia.cli import terminal
from latentia.cli.summary import Summary
from latentia.core.errors import warn
from latentia.views.html import as_html
from latentia.views.tables import Fields, Right, Table
from latentia.views.text import as_text

#: Each name, and how it is shown.
NAMES = {
    "cost [/month]": "cost [/month]",
    "[bold]size": "[bold]size",
    ":smile:": ":smile:",
    ">65": ">65",
    "{total}": "{total}",
    "_other": "_other",
    r"$\x$ or $5": r"$\x$ or $5",
    "a\x1b[2Jb": r"a\x1b[2Jb",
    "a\x00\x9b\uffff": r"a\x00\x9b\uffff",
    "a\u202eb\ud800": r"a\u202eb\ud800",
}
every_name = pytest.mark.parametrize(("name", "shown"), NAMES.items(), ids=map(ascii, NAMES))


@pytest.fixture(scope="module")
def lda(texts):
    return LDA(3, random_state=0).fit(texts)


@every_name
def test_headings_cells_fields_and_paragraphs(name, shown, capsys):
    blocks = [Table([name, Right(name)], [[name, name]]), Fields([(name, name)]), name]
    terminal.present(Summary({}, blocks), json=False)
    expected = [f"{shown}  {shown}"] * 3 + [shown]
    assert capsys.readouterr().out.splitlines() == expected
    assert as_text(blocks).splitlines() == expected
    assert list(ElementTree.fromstring(as_html(blocks)).itertext()) == [shown] * 7


@every_name
def test_progress_labels(name, shown, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    with terminal.progress_bar(name, 2) as advance:
        advance(1)
    assert shown in screen.getvalue()


def test_errors_and_warnings_in_python(write):
    with pytest.raises(LatentiaError) as caught:
        latentia.read_corpus(write("a.csv", "a\x1b[2Jb,n\n1,2\n3,4\n"), encoding="utf-8")
    assert r"a\x1b[2Jb" in "".join(traceback.format_exception_only(caught.value))
    with pytest.warns(LatentiaWarning, match=r"a\\x07b"):
        warn("a\x07b")


def test_a_column_that_is_named_like_markup(lda, texts, tmp_path, run):
    with (posts := tmp_path / "posts.csv").open("w", newline="") as file:
        rows = ([text, "ab"[n % 2]] for n, text in enumerate(texts))
        csv.writer(file).writerows([["text", "cost [/month]"], *rows])
    lda.save(model := tmp_path / "m")
    options = "--formula", "`cost [/month]`", "--by", "cost [/month]", "--design", "fixed"
    lines = run("effects", model, posts, *options).out.splitlines()
    assert "cost [/month]" in next(line for line in lines if line.startswith("Topic"))


def drawn(figure):
    """Return the texts of a figure's SVG, which must be well formed."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(image := io.BytesIO(), format="svg")
    return "\n".join(ElementTree.fromstring(image.getvalue()).itertext())


def test_plots(lda, texts):
    column, shown_column = "g\x02$^$", r"g\x02$^$"
    labels = [list(NAMES)[n % len(NAMES)] for n in range(len(texts))]
    days = [f"{2020 + n // 30}-01-01" for n in range(len(texts))]
    corpus = Corpus(texts, columns={column: labels, "day\x01": days})
    bars = drawn(lda.plot_shares(corpus, column, topics=[0]))
    assert [shown for shown in [*NAMES.values(), shown_column] if shown not in bars] == []
    lines = drawn(lda.plot_shares(corpus, ["day\x01", column], "year", topics=[0]))
    assert [shown for shown in [*NAMES.values(), r"day\x01"] if shown not in lines] == []
    odd = LDA.from_parameters([[0.6, 0.4]], [1], ["a\x01", "$^$"])
    assert {r"a\x01", "$^$"} <= set(drawn(odd.plot_words(2)).splitlines())
