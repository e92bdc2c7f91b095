"""Which rows of a table are documents, and which column is their text."""

import pytest

from latentia import LatentiaError, LatentiaWarning, read_corpus
from tests.io.test_exports import ANSWERS, SURVEYS, TEXTS, table

SHORT = ["cold soup", "slow desk", "garden", "early breakfast", "lift"]
HEADER = ["id", "answer", "nights", "paid"]
ROWS = [[n + 1, text, n + 2, f"{n}10.50"] for n, text in enumerate(TEXTS)]


@pytest.mark.parametrize(
    "ids",
    [
        [f"R_{n}xYz19QpLm2aBc" for n in range(5)],
        [f"{n}f47ac1b-cc4e-a567-0e02-b2c3dfabfade" for n in range(5)],
        [f"xQzLmBv{letter}WqErTyUiOpAsDfGhJk" for letter in "abcde"],
        [f"https://example.org/some/long/path/{n}" for n in range(5)],
        [f"Questionnaire {n}" for n in range(5)],
        [f"Monday, {n + 1} November 2021" for n in range(5)],
        ["R_1xYz19QpLm2aBc"] * 3 + ["R_2xYz19QpLm2aBc"] * 2,
    ],
    ids=range(7),
)
@pytest.mark.parametrize("name", ["key", "document"])
def test_a_column_of_ids_is_never_the_text(write, ids, name):
    path = write("a.csv", table([[name, "Q2"], *zip(ids, SHORT, strict=True)]))
    assert read_corpus(path, header=True).texts == SHORT
    path = write("a.csv", table([[name, "age"], *zip(ids, range(5), strict=True)]))
    with pytest.raises(LatentiaError, match=r"no column holds text.*column="):
        read_corpus(path, header=True)


def test_long_labels_give_way_to_an_open_answer_that_most_left_empty(write):
    answers = [*TEXTS, *[""] * 10]
    labels = ["Neither agree nor disagree", "Agree to some extent", "Do not agree at all"] * 5
    path = write("a.csv", table([["Q1", "Q2"], *zip(labels, answers, strict=True)]))
    assert read_corpus(path, header=True).texts == answers


@pytest.mark.parametrize("open_ended", ["Open-Ended Response", "Offene Antwort"])
def test_surveymonkeys_choices_are_no_answer_even_where_they_are_numbers(write, open_ended):
    head = [["RespondentID", "Tell us more.", "Age", ""], ["", open_ended, "18-29", "30-44"]]
    rows = [[n, text, *(("18-29", ""), ("", "30-44"))[n % 2]] for n, text in enumerate(TEXTS)]
    with pytest.warns(LatentiaWarning, match=f"below the header.*{open_ended}"):
        assert read_corpus(write("a.csv", table(head + rows))).texts == TEXTS


@pytest.mark.parametrize(
    "units",
    [
        ["", "", "days", "EUR"],
        ["", "", "", "%"],
        ["", "", "-", ""],
        ["", "words", "days", "EUR"],
        ["-", "(free text)", "1-14", "[€]"],
        ["no.", "text", "d", "€"],
    ],
)
def test_a_row_of_units_is_no_document(write, units):
    with pytest.warns(LatentiaWarning, match="below the header.*skip_rows=0"):
        assert read_corpus(write("a.csv", table([HEADER, units, *ROWS]))).texts == TEXTS


@pytest.mark.parametrize(
    "first",
    [
        ["", "Fine", "", ""],
        ["", "Fine", "two", ""],
        [9, "", "two", "lots"],
        [9, "Response", "", ""],
    ],
)
def test_an_odd_first_answer_is_kept(write, first):
    assert read_corpus(write("a.csv", table([HEADER, first, *ROWS]))).texts == [first[1], *TEXTS]


@pytest.mark.parametrize(
    "foot",
    [
        [["Total", "", 20, "1,052.50"]],
        [["", "Summe", 20, ""]],
        [["Total (n = 5)", "", "", ""]],
        [["", "", 20, 1052.5]],
        [["", "Total", 20, ""], ["", "Average", 4, 210.5]],
    ],
    ids=range(5),
)
def test_a_row_of_totals_is_no_document(write, foot):
    path = write("a.csv", table([HEADER, *ROWS, *foot]))
    with pytest.warns(LatentiaWarning, match=r"line [78]: left out a row of totals.*skip_rows=0"):
        assert read_corpus(path).texts == TEXTS
    assert len(read_corpus(path, skip_rows=0)) == len(TEXTS) + len(foot)


@pytest.mark.parametrize(
    "last", [[6, "Total", 3, 99], [6, "", 20, 7], ["", "Average", "", ""], [6, "Average", 4, 210.5]]
)
def test_an_answer_that_says_total_is_kept(write, last):
    assert read_corpus(write("a.csv", table([HEADER, *ROWS, last]))).texts == [*TEXTS, last[1]]


@pytest.mark.parametrize("title", [[], [["Guests of May", "", "", ""]]])
def test_merged_cells_above_the_names_are_no_header(write, title):
    with pytest.warns(LatentiaWarning, match=f"took line {2 + len(title)} as the header"):
        corpus = read_corpus(
            write("a.csv", table([*title, ["Who", "", "Stay", ""], HEADER, *ROWS]))
        )
    assert (corpus.texts, list(corpus.columns)) == (TEXTS, HEADER[2:])


def test_a_survey_may_have_a_title_too(write):
    rows = [["Guests of May", "", ""], *SURVEYS["three rows"], *ANSWERS]
    with pytest.warns(LatentiaWarning, match="as a title|below the header"):
        assert read_corpus(write("a.csv", table(rows))).texts == TEXTS
