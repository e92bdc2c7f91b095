"""Tables as surveys, chats, databases of papers and other programs export them."""

import csv
import datetime
import decimal
import io
import json

import gensim
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia import LatentiaError, LatentiaWarning, Unigram, read_corpus
from tests.io.test_saved_files import rezipped, workbook

TEXTS = [
    "The soup was cold and the bread was stale",
    "Nobody answered the bell at the front desk",
    "Our room looked out over a lovely garden",
    "Breakfast ends far too early on Sundays",
    "The lift made a grinding noise all night",
]
MOODS = ["sad", "sad", "glad", "glad", "sad"]
ANSWERS = [[f"2024-05-0{n + 1} 09:00", f"R_{n}x", text] for n, text in enumerate(TEXTS)]
QUESTION = "Thinking back over the whole of your stay,\nwhat would you most want us to know of it?"


def table(rows, delimiter=","):
    csv.writer(out := io.StringIO(), delimiter=delimiter).writerows(rows)
    return out.getvalue()


IMPORT_IDS = [json.dumps({"ImportId": name}) for name in ("endDate", "_recordId", "QID4_TEXT")]
SURVEYS = {
    "three rows": [
        ["EndDate", "ResponseId", "Q4"],
        ["End Date", "Response ID", QUESTION],
        IMPORT_IDS,
    ],
    "two rows": [["EndDate", "ResponseId", "Q4"], ["End Date", "Response ID", QUESTION]],
    "subheading": [["End Date", "Respondent", "Tell us more."], ["", "", "Open-Ended Response"]],
}


@pytest.mark.parametrize("form", SURVEYS)
def test_a_surveys_further_header_rows_are_no_answers(write, form):
    rows = [*SURVEYS[form], *ANSWERS]
    for path in write("a.csv", table(rows)), write("a.xlsx", workbook(a=rows)):
        with pytest.warns(LatentiaWarning, match="below the header.*skip_rows=0"):
            assert read_corpus(path).texts == TEXTS
        assert read_corpus(path, skip_rows=range(2, len(SURVEYS[form]) + 1)).texts == TEXTS
        assert len(read_corpus(path, skip_rows=0, header=True, column=3)) == len(rows) - 1


def test_a_whole_question_may_head_a_column(write):
    corpus = read_corpus(write("a.csv", table([["Zeit", "Kennung", QUESTION], *ANSWERS])))
    assert (corpus.texts, list(corpus.columns)) == (TEXTS, ["Zeit", "Kennung"])
    with pytest.warns(LatentiaWarning, match="header=False"):
        assert read_corpus(write("a.csv", table([[QUESTION], *zip(TEXTS)]))).texts == TEXTS


def test_a_first_row_with_gaps_is_still_an_answer(write):
    rows = [["when", "id", "text"], ["NA", "", "Why so cold?"], *ANSWERS]
    assert len(read_corpus(write("a.csv", table(rows)))) == 6


@pytest.mark.parametrize(
    ("first", "headed", "warning"),
    [
        (["furious", "Dreadful"], False, "header=True"),
        (["glad", "Fine"], False, "header=True"),
        (["stimmung", "inhalt"], True, "header=False"),
        (["Sentiment", "Feedback"], True, None),
    ],
)
def test_a_doubtful_header_names_the_option_that_settles_it(write, first, headed, warning, recwarn):
    path = write("a.csv", table([first, *zip(MOODS, TEXTS, strict=True)]))
    assert len(read_corpus(path)) == 6 - headed
    assert [warning in str(each.message) for each in recwarn] == [True] * bool(warning)
    recwarn.clear()
    assert [len(read_corpus(path, header=header)) for header in (True, False)] == [5, 6]
    assert not recwarn


def test_a_label_that_is_a_usual_name_makes_no_header(write):
    with pytest.warns(LatentiaWarning, match="no header"):
        assert len(read_corpus(write("a.csv", table(["review", text] for text in TEXTS)))) == 5


def test_rows_may_be_skipped_whatever_they_hold(write, run, tmp_path):
    rows = table([["mood", "text"], *zip(MOODS, TEXTS, strict=True)], ";")
    path = write("a.txt", f'Exported "today, by hand\n\n{rows}')
    assert read_corpus(path, skip_rows=2).texts == TEXTS
    assert read_corpus(path, skip_rows=[1, 2, 5]).texts == [TEXTS[0], *TEXTS[2:]]
    assert len(read_corpus(path, format="lines", skip_rows=3)) == 5
    fit = ("fit", "unigram", path, "-o", tmp_path / "m", "--skip-rows")
    assert "Read 6 documents" in run(*fit, 2, "--no-header").err
    assert "takes a count such as 2" in run(*fit, "3-2", status=2).err


def test_a_repeated_header_and_a_markdown_fence_are_no_documents(write):
    rows = table([["mood", "text"], *zip(MOODS, TEXTS, strict=True)])
    assert read_corpus(write("a.csv", rows * 2)).texts == TEXTS * 2
    assert read_corpus(write("a.csv", f"```csv\n{rows}```\n")).texts == TEXTS


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("n_before", [1, 1200])
def test_a_stray_quote_swallows_no_rows(write, delimiter, n_before):
    texts = [*["Fine"] * n_before, f'"{TEXTS[0]}', *TEXTS[1:4], 'A screen of 40"', "Fine"]
    lines = (f"{n}{delimiter}{text}\n" for n, text in enumerate(texts))
    path = write("a.csv", f"id{delimiter}text\n" + "".join(lines))
    with pytest.warns(LatentiaWarning, match=f"line {n_before + 2}: a quote would swallow"):
        assert read_corpus(path).texts == texts
    assert read_corpus(path, quote="none").texts == texts
    assert len(read_corpus(path, quote='"')) == n_before + 2


def test_a_cell_of_several_lines_is_no_stray_quote(write):
    texts = ["Fine", "Cold soup\nwell, lukewarm\nstale bread, too"]
    assert read_corpus(write("a.csv", table([["id", "text"], *enumerate(texts)]))).texts == texts


def test_tabs_make_a_table_unless_they_only_indent(write):
    with pytest.warns(LatentiaWarning, match="no header"):
        corpus = read_corpus(write("a.txt", table(zip(MOODS, TEXTS, strict=True), "\t")))
    assert (corpus.texts, corpus.columns) == (TEXTS, {"column_1": MOODS})
    with pytest.warns(LatentiaWarning, match="not equally many.*format='tsv'"):
        assert len(read_corpus(write("a.txt", "sad\tcold\tsoup\nglad\twarm bread\n"))) == 2
    for line in ("\t{}\n", "{}\t\n"):
        assert read_corpus(write("a.txt", "".join(map(line.format, TEXTS)))).columns == {}


def lines_of(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_nested_text_is_found_or_named_and_a_model_remembers_it(write):
    posts = [
        {"id": n, "selftext": text, "by": {"bio": "likes tea"}} for n, text in enumerate(TEXTS)
    ]
    records = [{"kind": "link", "data": post} for post in posts]
    pq.write_table(pa.Table.from_pylist(records), stream := io.BytesIO())
    for path in (
        write("a.jsonl", lines_of(records)),
        write("a.json", json.dumps({"kind": "Listing", "data": {"children": records}})),
        write("a.parquet", stream.getvalue()),
    ):
        corpus = read_corpus(path)
        assert (corpus.texts, corpus.ids) == (TEXTS, list("01234"))
        assert list(corpus.columns) == ["data.by", "kind"]
    model = Unigram().fit(read_corpus(path, column="data.by.bio"))
    assert model.lexicon.text_column == "data.by.bio"
    with pytest.raises(LatentiaError, match=r"no column 'data\.txt'.*'data\.selftext'"):
        read_corpus(path, column="data.txt")


def test_a_path_goes_through_lists(write):
    path = write("a.jsonl", lines_of([{"turns": [{"said": t} for t in TEXTS[:2]]}, {"turns": []}]))
    assert read_corpus(path).texts == ["\n".join(TEXTS[:2]), ""]
    assert read_corpus(path, column="turns.1.said").texts == [TEXTS[1], ""]


def test_one_of_several_arrays_is_chosen_aloud(write):
    path = write(
        "a.json", json.dumps({"users": [{"id": 1}], "posts": [{"text": t} for t in TEXTS]})
    )
    with pytest.warns(LatentiaWarning, match="read the array 'posts', not 'users'.*sheet="):
        assert read_corpus(path).texts == read_corpus(path, sheet="posts").texts == TEXTS


def test_an_empty_list_among_texts_is_an_empty_text(write):
    corpus = read_corpus(write("a.jsonl", lines_of([{"text": "Cold Soup"}, {"text": []}])))
    assert list(corpus) == [["cold", "soup"], []]


CHAT = r"^\[(?P<date>.+?)\] (?P<sender>.+?): (?P<said>.*)"


@given(st.lists(st.text("ab :\n", max_size=12).map(lambda text: text.rstrip("\n")), min_size=1))
def test_a_pattern_cuts_a_chat_into_its_messages(write, texts):
    lines = (f"\u200e[{n}/1/24]\u202fuser{n}: {text}\n" for n, text in enumerate(texts))
    corpus = read_corpus(write("chat.txt", "".join(lines)), pattern=CHAT)
    assert (corpus.texts, corpus.columns["sender"][0]) == (texts, "user0")


def test_a_pattern_accounts_for_every_line(write):
    path = write("a.log", "Messages are encrypted\n[1] a: hello\n")
    with pytest.warns(LatentiaWarning, match="left out 1 lines above"):
        assert read_corpus(path, pattern=CHAT).texts == ["hello"]
    for pattern, message in ("(", "no regular"), ("a", "no named group"), ("(?P<a>z)", "no line"):
        with pytest.raises(LatentiaError, match=message):
            read_corpus(path, pattern=pattern)


PAPERS = {
    "ris": "Provider: a library\n\nTY  - JOUR\nT1  - Soup\nAU  - Group A\nAU  - Group B\n"
    "N2  - It was\ncold.\nY1  - 2019/04//\nXX  - odd\n\nTY  - BOOK\nTI  - Bread\nPY  - 2021\n"
    "AB  - It was\nAB  - stale.\n",
    "pubmed": "\nPMID- 1\nOWN - NLM\nDP  - 2019 Apr\nTI  - Soup\nAB  - It was\n      cold.\n"
    "FAU - Group A\nAU  - A\nFAU - Group B\n\nPMID- 2\nDP  - 2021\nBTI - Bread\n"
    "AB  - It was stale.",
    "wos": "FN Export\nVR 1.0\nPT J\nAU Group A\n   Group B\nTI Soup\nAB It was\n   cold.\n"
    "PY 2019\nER\n\nPT J\nTI Bread\nAB It was stale.\nPY 2021\nER\n\nEF",
}


@pytest.mark.parametrize("format", PAPERS)
def test_references_give_title_and_abstract_even_without_end_marks(write, format):
    content = "\ufeff" + PAPERS[format].replace("\n", "\r\n")
    corpus = read_corpus(path := write("search/1.txt", content))
    assert corpus.origin["format"] == format
    assert corpus.texts == ["Soup\n\nIt was cold.", "Bread\n\nIt was stale."]
    assert corpus.columns["year"] == ["2019", "2021"]
    assert corpus.columns["authors"] == ["Group A; Group B", ""]
    write("search/2.txt", content)
    assert read_corpus(path.parent, column="title").texts == ["Soup", "Bread"] * 2


def test_parquet_may_have_columns_of_any_type(write):
    moment = pa.array([10**18 + 1], pa.timestamp("ns"))
    columns = {
        "whole": (pa.array([10**18], pa.timestamp("ns", "UTC")), "2001-09-09T01:46:40+00:00"),
        "fine": (moment, "2001-09-09 01:46:40.000000001"),
        "listed": (pa.ListArray.from_arrays([0, 1], moment), ["2001-09-09 01:46:40.000000001"]),
        "inner": (
            pa.StructArray.from_arrays([moment], ["t"]),
            {"t": "2001-09-09 01:46:40.000000001"},
        ),
        "far": (pa.array([3_000_000], pa.date32()), "10183-09-21"),
        "clock": (pa.array([1], pa.time64("ns")), "00:00:00.000000001"),
        "span": (pa.array([10**9], pa.duration("ns")), str(datetime.timedelta(seconds=1))),
        "half": (pa.array(np.float16([0.5])), 0.5),
        "price": (pa.array([decimal.Decimal("1.50")]), "1.50"),
        "pairs": (
            pa.array([[("k", 10**18)]], pa.map_(pa.string(), moment.type)),
            [["k", "2001-09-09T01:46:40"]],
        ),
        "bytes": (pa.array([b"\xff"]), "\\xff"),
        "nothing": (pa.nulls(1), None),
    }
    arrays = {name: array for name, (array, _) in columns.items()}
    pq.write_table(pa.table({"text": TEXTS[:1]} | arrays), stream := io.BytesIO())
    found = read_corpus(write("a.parquet", stream.getvalue())).columns
    assert found == {name: [cell] for name, (_, cell) in columns.items()}


def test_a_workbooks_escaped_line_ends_are_no_words(write):
    content = rezipped(workbook(a=[["text"], ["cold@soup"]]), b"@", b"_x000D_\n")
    assert list(read_corpus(write("a.xlsx", content))) == [["cold", "soup"]]


def test_gensims_counts_and_dictionary(tmp_path):
    tokens = [["soup", "bread", "soup"], [], ["attic", "bread"]]
    words = gensim.corpora.Dictionary(tokens)
    words.save_as_text(str(tmp_path / "words.txt"))
    words.save(str(tmp_path / "words.dict"))
    gensim.corpora.MmCorpus.serialize(str(path := tmp_path / "a.mm"), [*map(words.doc2bow, tokens)])
    corpus = read_corpus(path, vocabulary=tmp_path / "words.txt")
    assert corpus.vocabulary == [words[n] for n in range(3)] == ["bread", "soup", "attic"]
    assert corpus.counts.toarray().tolist() == [[1, 2, 0], [0, 0, 0], [1, 0, 1]]
    with pytest.raises(LatentiaError, match="save_as_text"):
        read_corpus(path, vocabulary=tmp_path / "words.dict")


@settings(max_examples=20)
@given(st.lists(st.lists(st.integers(0, 3), min_size=3, max_size=3), min_size=1, max_size=4))
def test_matrix_market_comes_back_in_every_layout(write, rows):
    write("vocab.txt", "a\nb\nc\n")
    counts = np.array(rows)
    for matrix in (counts, scipy.sparse.csc_array(counts), *[counts.T] * (len(rows) != 3)):
        scipy.io.mmwrite(stream := io.BytesIO(), matrix)
        assert read_corpus(write("a.mtx", stream.getvalue())).counts.toarray().tolist() == rows


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("2 2 2\n1 1 1\n", "not valid Matrix Market"),
        ("2 2 1\n3 1 1\n", "Line 3"),
        ("2 2 1\n1 1 -1\n", "not negative"),
        ("2 5 1\n1 1 1\n", "has 5 words, but the vocabulary has 3"),
        (f"{10**12} 3 1\n1 1 1\n", "too short"),
    ],
)
def test_bad_matrix_market_is_refused(write, body, message):
    write("vocab.txt", "a\nb\nc\n")
    with pytest.raises(LatentiaError, match=message):
        read_corpus(write("a.mm", f"%%MatrixMarket matrix coordinate real general\n{body}"))


def test_json_lines_that_were_joined_with_their_byte_order_marks_are_read(write):
    line = '\ufeff{"text": "Cold soup"}\n'
    assert read_corpus(write("a.jsonl", line * 3)).texts == ["Cold soup"] * 3
