"""Shares by group and over time, as tables and as figures."""

import csv
import datetime
import io
import json
import sys

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from latentia import LDA, PLSA, Corpus, LatentiaError, Mixture, choose_topics
from latentia.topics.measures.groups import column_of, crossed

MODEL = PLSA.from_parameters(np.eye(2), ["cat", "moon"]).edit(names=["Pets", "$ky$ <b>"])
CORPUS = Corpus(
    ["cat cat cat", "moon", "cat moon", "moon", "cat", "cat"],
    columns={"year": [1998, 1998, 1999, 2003, 2004, None], "side": list("xyxxyy")},
)


def grouped(values, period):
    grouping = crossed([column_of(values, None, period)])
    return [grouping.groups[member] for member in grouping.members]


@pytest.mark.parametrize(
    ("values", "period", "expected"),
    [
        (["b", " a", None, "é", "e\u0301"], None, ["b", "a", "(none)", "é", "é"]),
        ([10, 9.0, "9"], None, ["10", "9", "9"]),
        (["2024-12-30T10:00:00Z", datetime.date(2025, 1, 2)], "week", ["2025-W01"] * 2),
        (["31/01/2024", "01/02/2024"], "month", ["2024-01", "2024-02"]),
        (["01/31/2024", "04/02/2024"], "quarter", ["2024-Q1", "2024-Q2"]),
        (["02.02.2024", ""], None, ["2024-02-02", "(none)"]),
        (
            ["15 Feb 2024", "March 3, 2024", "09-SEP-2024"],
            "month",
            ["2024-02", "2024-03", "2024-09"],
        ),
        (["1901-03-04", "2024-05-06"], None, ["1901-03", "2024-05"]),
        ([1999, "2000", 2009.0, "NA"], "decade", ["1990s", "2000s", "2000s", "(none)"]),
        (
            [f"2024-{m}-{d}" for m in (1, 2) for d in range(1, 26)],
            None,
            ["2024-01"] * 25 + ["2024-02"] * 25,
        ),
    ],
)
def test_labels_and_dates_are_grouped(values, period, expected):
    assert grouped(values, period) == expected


def test_groups_are_in_order_and_a_doubtful_date_is_not_guessed():
    assert crossed([column_of(["10", "", "9", "x"], None, None)]).groups == [
        "9",
        "10",
        "x",
        "(none)",
    ]
    for values, period, message in [
        (["01/02/2024"], None, "its day or its month"),
        (["2024-02-29", "2024-02-30"], "day", "not a date"),
        (["red"], "year", "needs a column of dates"),
        (["2024-05-06", "9999-12-31"], "day", "too long to list"),
        ([2020, 2021], "month", "only years"),
    ]:
        with pytest.raises(LatentiaError, match=message):
            grouped(values, period)


def test_years_are_time_and_a_gap_stays_a_gap():
    table = MODEL.topic_shares(CORPUS, "year")
    assert (table["dated"], table["groups"]) == (True, ["1998", "1999", "2003", "2004", "(none)"])
    assert table["gaps"] == ["2000", "2001", "2002"]
    expected = [0.75, 0.5, np.nan, np.nan, np.nan, 0, 1]
    pets = table.to_frame().query("name == 'Pets'")
    np.testing.assert_allclose(pets.share, [*expected, 1], atol=1e-6)
    assert pets.n_documents.tolist() == [2, 1, 0, 0, 0, 1, 1, 1]
    (line,) = MODEL.plot_shares(CORPUS, "year").axes[0].lines
    np.testing.assert_allclose(line.get_xydata().T, [range(1998, 2005), expected], atol=1e-6)
    assert "2000 to 2002" in table._repr_html_()


def test_several_columns_are_crossed():
    table = MODEL.topic_shares(CORPUS, ["year", "side"], "decade").to_frame().query("topic == 0")
    assert table[["side", "year", "n_documents"]].to_numpy().tolist() == [
        ["x", "1990s", 2],
        ["x", "2000s", 1],
        ["y", "1990s", 1],
        ["y", "2000s", 1],
        ["y", "(none)", 1],
    ]
    np.testing.assert_allclose(table.share, [0.8, 0, 0, 1, 1], atol=1e-6)
    figure = MODEL.plot_shares(CORPUS, ["side", "year"], topics=["Pets"])
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["x", "y"]
    assert np.isfinite(figure.axes[0].lines[1].get_ydata()).tolist() == [1, 0, 0, 0, 0, 0, 1]
    with pytest.raises(LatentiaError, match="no column 'sid'"):
        MODEL.topic_shares(CORPUS, ["year", "sid"])
    assert MODEL.topic_shares(CORPUS, ["side", *"aaaaa"])["groups"] == ["a", "side"]
    assert (
        "side"
        in MODEL.topic_shares(list(CORPUS), pd.Series(list("xyxxyy"), name="side")).to_frame()
    )


def test_an_interval_is_students_for_documents_of_one_length_however_they_are_cut():
    cats = np.array([3, 5, 4, 8, 6, 2, 5, 7])
    texts = [" ".join(["cat"] * n + ["moon"] * (10 - n)) for n in cats]
    expected = stats.t.interval(0.95, 7, cats.mean() / 10, stats.sem(cats / 10))
    for passages in (None, 2):
        corpus = Corpus(texts, columns={"side": ["x"] * 8}, passages=passages)
        table = MODEL.topic_shares(corpus, "side")
        np.testing.assert_allclose([table["lower"][0, 0], table["upper"][0, 0]], expected, 1e-5)
    assert table.to_frame().upper[1] == pytest.approx(1 - expected[0], 1e-5)
    assert "50.0% (33.3-66.7)" in table._repr_html_()


def test_intervals_hold_the_share_of_short_documents_whose_weights_are_shrunk():
    rng, n_groups, size = np.random.default_rng(0), 100, 60
    phi = rng.dirichlet(np.full(30, 0.3), 2)
    counts = rng.multinomial(5, rng.dirichlet([4, 1], n_groups * size) @ phi)
    table = LDA.from_parameters(phi, 2.0).topic_shares(counts, np.arange(len(counts)) % n_groups)
    share, lower, upper = (table[name][:, 0] for name in ("shares", "lower", "upper"))
    assert share.max() < 0.75
    assert ((lower < share) & (share < upper)).all()
    assert ((lower < 0.8) & (upper > 0.8)).sum() >= stats.binom.ppf(0.001, n_groups, 0.95)
    assert np.median(upper) < 0.92


def test_the_commands_cross_columns_and_leave_gaps_blank(run, write, tmp_path):
    posts = write(
        "posts.csv", "text,side,year\ncat cat,x,2001\nmoon moon,x,2003\nmoon cat,y,2003\n"
    )
    MODEL.save(model := tmp_path / "model")
    by = "--column", "text", "--by", "side", "--by", "year"
    run("export", model, posts, *by, "--intervals", "-o", tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows[0][:6] == ["side", "year", "n_documents", "n_tokens", "Pets", "$ky$ <b>"]
    assert rows[0][6:] == ["Pets_lower", "Pets_upper", "$ky$ <b>_lower", "$ky$ <b>_upper"]
    assert (len(rows), rows[2]) == (5, ["x", "2002", "0", "0.0", *[""] * 6])
    assert rows[1][6:] == [""] * 4  # one document has no interval
    shown = json.loads(run("show", model, posts, *by, "--json").out)
    assert (shown["groups"][2]["labels"], shown["gaps"]) == (
        {"side": "y", "year": "2003"},
        ["x, 2002"],
    )


def test_figures_hold_the_models_numbers_and_touch_no_global_state(texts):
    before, had_pyplot = dict.copy(mpl.rcParams), "matplotlib.pyplot" in sys.modules
    model = choose_topics(Mixture(random_state=0), texts, [1, 3, 5]).edit(names={0: r"$\bad$"})
    words, choice = model.plot_words(4), model.edit(merge=[0, 1]).plot_topic_choice()
    for axes, expected, phi in zip(words.axes, model.top_words(4), model.topic_word_, strict=True):
        assert [label.get_text() for label in axes.get_yticklabels()] == expected
        assert [bar.get_width() for bar in axes.patches] == sorted(phi)[:-5:-1]
    tried, *_, chosen = choice.axes[0].lines
    np.testing.assert_allclose(tried.get_ydata(), model.topic_choice_.to_frame().perplexity, 1e-6)
    assert chosen.get_xdata().tolist() == [3]
    bars = MODEL.plot_shares(CORPUS, [r"$\bad$", "b"] * 3)
    np.testing.assert_allclose(
        [bar.get_width() for bar in bars.axes[0].patches], [5 / 6, 1 / 3], 1e-5
    )
    for figure in (words, bars):
        figure.savefig(io.BytesIO(), format="pdf")
    assert choice._repr_png_().startswith(b"\x89PNG")
    assert (dict.copy(mpl.rcParams), "matplotlib.pyplot" in sys.modules) == (before, had_pyplot)
    with pytest.raises(LatentiaError, match="Use choose_topics"):
        MODEL.plot_topic_choice()


def test_without_matplotlib_a_plot_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r'^Plots need .* pip install "latentia\[plot\]"$'):
        MODEL.plot_words()
