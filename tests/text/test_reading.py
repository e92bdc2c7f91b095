import bz2
import csv
import gzip
import io
import json
import lzma

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from latentia import LatentiaError, LatentiaWarning, Unigram, log_likelihood, read_corpus
from latentia.io import files

TEXTS = ["Cats chase the café mice", "", "Dogs bury bones, daily"]
TOKENS = [["cats", "chase", "the", "café", "mice"], [], ["dogs", "bury", "bones", "daily"]]
CSV = 'id,text,label\n007,Cats chase the café mice,a\n008,,b\n009,"Dogs bury bones, daily",c\n'
FILES = {
    "a.txt": "\n".join(TEXTS) + "\n",
    "a.csv": CSV,
    "a.tsv": "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(TEXTS)),
    "a.jsonl": "".join(json.dumps({"body": text}) + "\n" for text in TEXTS),
    "json-without-extension": "".join(json.dumps({"x": text or None}) + "\n" for text in TEXTS),
}
COUNTS = {"docword.a.txt": "3\n4\n3\n1 1 2\n1 3 1\n3 2 5\n", "a.dat": "2 0:2 2:1\n0\n1 1:5\n"}
PACKINGS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
PACKINGS[".zst"] = zstandard.compress


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("name", FILES)
def test_every_text_format_in_every_packing(write, name, packing):
    path = write(name + packing, PACKINGS[packing](FILES[name].encode()))
    assert list(read_corpus(path)) == TOKENS


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("name", COUNTS)
def test_every_count_format_in_every_packing(write, name, packing):
    write("vocab.txt", "the\nCat\ndog\nunused\n")
    corpus = read_corpus(write(name + packing, PACKINGS[packing](COUNTS[name].encode())))
    assert corpus.vocabulary == ["the", "Cat", "dog", "unused"]
    assert corpus.counts.toarray().tolist() == [[2, 0, 1, 0], [0, 0, 0, 0], [0, 5, 0, 0]]
    with pytest.raises(LatentiaError, match="word order"):
        corpus[0]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CSV,
        CSV.encode("utf-16"),
        CSV.encode("utf-32"),
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("\n", "\n\n"),
        CSV.replace("\n", ",\n"),
        CSV.rstrip(),
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace(",", ", "),
        CSV.replace('"', "'"),
        "sep=|\n" + CSV.replace(",", "|"),
        CSV.replace("id,text", " ID , Text "),
        CSV.replace("bury bones", "bury\nbones"),
        CSV.replace("bury ", "bury" + " " * 200_000),
    ],
    ids=range(16),
)
def test_a_table_as_people_save_it(write, content):
    corpus = read_corpus(write("a.csv", content))
    assert (list(corpus), corpus.ids) == (TOKENS, ["007", "008", "009"])
    assert corpus.columns == {"label": ["a", "b", "c"]}


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (CSV.encode("cp1252"), "read as cp1252"),
        ("Survey results,,\n\n" + CSV, "line 3 as the header"),
        (CSV.partition("\n")[2], "no header"),
        (CSV.replace("008,,b", "008,"), "fewer than 3 cells, the first on line 3"),
    ],
)
def test_a_guess_is_announced(write, content, warning):
    with pytest.warns(LatentiaWarning, match=warning):
        assert list(read_corpus(write("a.csv", content))) == TOKENS


def test_other_encodings_are_guessed_or_named(write):
    text = "Привет, как твои дела? Сегодня хорошая погода, и мы идём гулять в большой парк."
    path = write("a.txt", text.encode("cp1251"))
    with pytest.warns(LatentiaWarning, match="not UTF-8"):
        assert read_corpus(path)[0][0] == "привет"
    assert read_corpus(path, encoding="cp1251")[0][0] == "привет"


def test_the_text_column_is_found_or_named(write):
    path = write(
        "a.csv", "n,Short Title,story\n1,Cats,Cats chase all the mice\n2,Dogs,Dogs dig holes"
    )
    assert read_corpus(path)[1] == ["dogs", "dig", "holes"]
    for column in ("Short Title", "short_title", "2"):
        corpus = read_corpus(path, column=column)
        assert (corpus[1], list(corpus.columns)) == (["dogs"], ["n", "story"])
    with pytest.warns(LatentiaWarning, match="from 'answer', not 'question'"):
        read_corpus(
            write("b.jsonl", '{"question": "why is it so", "answer": "it just is that way"}')
        )


def test_a_single_column_keeps_its_empty_rows_and_its_punctuation(write):
    corpus = read_corpus(write("a.csv", 'text\ncats; dogs\n\n"mice, rats"\nowls; bats\n'))
    assert list(corpus) == [["cats", "dogs"], [], ["mice", "rats"], ["owls", "bats"]]


def test_tab_separated_text_may_hold_bare_quotes(write):
    corpus = read_corpus(write("a.tsv", 'id\ttext\n1\t"Cats\n2\tdogs" bark\n3\t"No," he said\n'))
    assert list(corpus) == [["cats"], ["dogs", "bark"], ["no", "he", "said"]]


def test_only_line_ends_end_a_document(write):
    assert len(read_corpus(write("a.txt", "a\x0cb\u2028c\x85d\r\ne"))) == 2


def test_json_records_may_differ_and_hold_tokens(write):
    corpus = read_corpus(write("a.jsonl", '{"text": ["New York", "A"], "id": 7}\n\n{"tag": [1]}\n'))
    assert (list(corpus), corpus.ids) == ([["New York", "A"], []], ["7", ""])
    assert corpus.columns == {"tag": [None, [1]]}


def test_a_folder_gives_a_document_a_file_and_names_what_it_skips(write):
    write("posts/b/two.txt.gz", gzip.compress(b"dogs\nbark"))
    write("posts/empty.txt", "")
    write("posts/.hidden", "secret")
    write("posts/picture.png", b"\x89PNG\0\0\0")
    with pytest.warns(LatentiaWarning, match=r"left out 2 .*\.hidden, picture\.png"):
        corpus = read_corpus(write("posts/a.txt", "cats").parent)
    assert list(corpus) == [["cats"], ["dogs", "bark"], []]
    assert corpus.ids == ["a.txt", "b/two.txt.gz", "empty.txt"]
    assert corpus.columns == {"folder": ["", "b", ""]}


def test_counts_without_words_are_matched_by_position(write):
    with pytest.warns(LatentiaWarning, match="no vocabulary"):
        narrow = read_corpus(write("a.ldac", "1 1:2\n"))
    for training in ([[1, 2, 1]], [["a", "b", "b", "c"]]):
        assert log_likelihood(Unigram(0).fit(training), narrow).perplexity == pytest.approx(2)


@pytest.mark.filterwarnings("ignore:.*no vocabulary")
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "", "is empty"),
        ("a.txt", " \n\n", "is empty"),
        ("a.txt.gz", gzip.compress(b""), "is empty"),
        ("a.txt", bytes(range(256)), "binary"),
        ("a.txt", b"%PDF-1.7 words", "not a PDF"),
        ("a.txt.gz", gzip.compress(b"words " * 99)[:-9], "cut short"),
        ("a.txt.xz", lzma.compress(b"words " * 99)[:-9], "cut short"),
        ("a.txt.bz2", bz2.compress(b"words " * 99)[:-9], "cut short"),
        ("a.csv", "id,text\n", "has no rows"),
        ("a.csv", "x,y\n1,2\n3,4\n", "no column holds text"),
        ("a.csv", "id,text\n1,cats\n2,dogs, mice\n3,owls\n", "line 3: has 3 cells"),
        ("a.csv", 'id,text\n1,cats\n2,"dogs\n3,owls\n', "line 3: bad quoting"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2: not valid JSON"),
        ("a.jsonl", "[" * 100_000, "line 1: not valid JSON"),
        ("a.jsonl", "[1]\n", "line 1: not a JSON object"),
        ("a.jsonl", '{"text": {"a": 1}}\n', "record 1: 'text' is neither"),
        ("a.txt", "1\n2\n1\n1 1 -3\n", "line 4: the count is '-3'"),
        ("a.txt", "1\n2\n1\n1 1 nan\n", "line 4: the count is 'nan'"),
        ("a.txt", "1\n2\n1\n1 3 1\n", "line 4: the word is '3'"),
        ("a.txt", "1\n2\n2\n1 1 1\n", "promises 2 entries"),
        ("a.txt", f"{10**12}\n2\n1\n1 1 1\n", "Correct the header"),
        ("a.dat", "1 0:1\n2 0:1\n", "line 2: starts with '2'"),
        ("a.dat", "1 0:-1\n", "line 1: the count is '-1'"),
    ],
)
def test_a_bad_file_is_named_with_the_place_and_the_cause(write, name, content, message):
    path = write(name, content)
    with pytest.raises(LatentiaError, match=message) as caught:
        read_corpus(path)
    assert str(path) in str(caught.value)


def test_bad_options_are_refused(write, tmp_path):
    with pytest.raises(FileNotFoundError, match="no such file"):
        read_corpus(tmp_path / "missing.txt")
    with pytest.raises(LatentiaError, match="holds no text files"):
        read_corpus(tmp_path)
    table, counts = write("a.csv", CSV), write("a.txt", COUNTS["docword.a.txt"])
    for path, options, message in [
        (table, {"column": "body"}, "no column 'body'. Choose from 'id', 'text', 'label'"),
        (table, {"format": "xml"}, "Unknown format"),
        (table, {"encoding": "rot13"}, "Unknown encoding"),
        (table, {"format": "lines", "column": "text"}, "takes no column"),
        (counts, {"vocabulary": write("short", "a\nb\n")}, "vocabulary has 2"),
        (counts, {"vocabulary": write("twice", "a\nb\na\nc\n")}, "line 3: 'a' is listed twice"),
    ]:
        with pytest.raises(LatentiaError, match=message):
            read_corpus(path, **options)


CELLS = st.text("ab é,;|'\"\t\n", max_size=12)


@pytest.mark.filterwarnings("ignore:.*a quote joins lines")
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_comes_back(write, rows, delimiter):
    rows = [(text, f"x{label}") for text, label in rows]
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter).writerows([("text", "label"), *rows])
    corpus = read_corpus(write("a.csv", out.getvalue()), tokenizer="whitespace")
    assert list(corpus) == [text.split() for text, _ in rows]
    assert corpus.columns["label"] == [label for _, label in rows]


@given(st.lists(st.lists(st.integers(0, 3), min_size=4, max_size=4), min_size=1, max_size=6))
def test_counts_come_back_from_both_formats(write, rows):
    write("vocab.txt", "a\nb\nc\nd\n")
    cells = [f"{d + 1} {w + 1} {rows[d][w]}" for d, w in np.argwhere(rows)]
    uci = "\n".join([str(len(rows)), "4", str(len(cells)), *cells])
    ldac = "\n".join(
        " ".join([str(np.count_nonzero(row)), *(f"{w}:{n}" for w, n in enumerate(row) if n)])
        for row in rows
    )
    for format, content in ("uci", uci), ("ldac", ldac):
        assert read_corpus(write("a", content), format=format).counts.toarray().tolist() == rows


def test_a_named_encoding_is_held_to(write):
    assert list(read_corpus(write("a.txt", b"cat\0dog\n"), encoding="utf-8")) == [["cat", "dog"]]
    with pytest.raises(LatentiaError, match="line 2: not valid utf-8"):
        read_corpus(write("a.txt", "éèàù\n".encode() + b"caf\xff\n"), encoding="utf-8")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("mac-roman", "Le garçon était très déçu de l’hôtel. Ça ne va pas, répondit-il à sa mère."),
        ("cp850", "Die Straße war überfüllt, später kam der Bus. Die Bürger sind müde."),
        ("iso8859-2", "Zażółć gęślą jaźń, powiedział śpiący mężczyzna w środę."),
        ("koi8-r", "Привет, как твои дела? Сегодня хорошая погода."),
        ("shift-jis", "港へのバスはまた遅れました。駐車場は高すぎます。"),
        ("gb18030", "去港口的公交车又晚点了，停车费太贵。"),
    ],
)
def test_legacy_encodings_are_found(write, encoding, text):
    with pytest.warns(LatentiaWarning, match="give encoding="):
        assert read_corpus(write("a.txt", (f"{text}\n" * 3).encode(encoding))).texts == [text] * 3


def test_text_beyond_an_ascii_sample_is_utf8_or_refused(write, monkeypatch):
    monkeypatch.setattr(files, "_SAMPLE", 50)
    text = "plain words\n" * 10 + "café\n"
    assert read_corpus(write("a.txt", text))[10] == ["café"]
    with pytest.raises(LatentiaError, match=r"line 11: not valid utf-8.*encoding="):
        read_corpus(write("a.txt", text.encode("cp1252")))
