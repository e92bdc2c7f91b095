"""Tables as spreadsheets, data frames and pipes hand them over."""

import datetime
import decimal
import gzip
import io
import json
import os
import sys
import unicodedata
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import latentia
from latentia import Corpus, LatentiaError, LatentiaWarning, SoftImpute, Unigram, read_corpus
from latentia.io import packing
from latentia.matrices.files.reading import read_sheet
from latentia.text.words import streams
from latentia.text.words.tokenizer import tokenizer_named
from latentia.text.words.tokens import Tokens
from tests.text.test_reading import CSV, TEXTS, TOKENS

FRAME = pd.DataFrame({"id": ["007", "008", "009"], "text": TEXTS, "label": list("abc")})
ROWS = [list(FRAME), *FRAME.to_numpy().tolist()]


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def rezipped(content, old, new):
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return stream.getvalue()


def assert_clean(corpus):
    assert (list(corpus), corpus.ids) == (TOKENS, ["007", "008", "009"])
    assert corpus.columns == {"label": ["a", "b", "c"]}


FORMS = {
    "a.xlsx": workbook(posts=ROWS),
    "gaps.xlsx": workbook(
        empty=[], posts=[[], *([None, *row] for row in [*ROWS[:2], [], *ROWS[2:]])]
    ),
    "xlsx-without-extension": workbook(posts=ROWS),
    "a.parquet": FRAME.to_parquet(),
    "categories.parquet": FRAME.astype("category").set_index("id").to_parquet(row_group_size=2),
    "a.json": FRAME.to_json(orient="records"),
    "indented.json": "\ufeff" + FRAME.to_json(orient="records", indent=2).replace("\n", "\r\n"),
    "json-without-extension": FRAME.to_json(orient="records", indent=1),
    "columns.json": FRAME.to_json(),
    "split.json": FRAME.to_json(orient="split"),
    "wrapped.json": json.dumps({"count": 3, "posts": FRAME.to_dict("records")}, indent=1),
    "keyed.json": FRAME.set_index("id").to_json(orient="index"),
    "a.json.gz": gzip.compress(FRAME.to_json(orient="records").encode()),
    "unicode-text.txt": CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "empty-rows.csv": ",,\n" + CSV.replace("\n", "\n,,\n"),
    "decomposed.csv": unicodedata.normalize("NFD", CSV),
    "huge-cell.csv": CSV.replace("bury ", "bury" + "\n" * 200_000),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_what_a_clean_file_gives(write, name):
    assert_clean(read_corpus(write(name, FORMS[name])))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.json.gz", "unicode-text.txt"])
def test_standard_input_is_read_like_a_file(monkeypatch, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS[name])))
    assert_clean(read_corpus("-"))


def test_the_commands_take_a_pipe(monkeypatch, run, tmp_path):
    def piped(*arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
        return run(*arguments)

    model = tmp_path / "model"
    assert (
        "3 documents from standard input (csv, utf-8, column 'text')"
        in piped("fit", "unigram", "-", "-o", model).err
    )
    assert json.loads(piped("score", model, "-", "--json").out)["n_tokens"] == 8
    piped("compress", model, "-", "-o", tmp_path / "packed", "--brief")
    assert (
        latentia.decompress(latentia.load(model), (tmp_path / "packed").read_bytes())
        == CSV.encode()
    )


def test_utf16_without_a_mark_is_announced(write):
    for encoding in ("utf-16-le", "utf-16-be"):
        with pytest.warns(LatentiaWarning, match=f"read as {encoding}"):
            assert_clean(read_corpus(write("a.csv", CSV.encode(encoding))))


def test_prose_that_starts_like_a_table_or_an_array_stays_lines(write):
    for text in (
        "Text, as we know, is hard\nto read, at times, too\n",
        "[1] A note\n[2] More\n",
        '["Hi," he said]\nBye\n',
    ):
        assert len(read_corpus(write("a.txt", text))) == 2


def test_json_arrays_may_hold_texts_or_tokens_and_a_document_may_hold_a_list(write):
    assert list(read_corpus(write("a.json", json.dumps([*TEXTS[:1], None, TEXTS[2]])))) == TOKENS
    assert list(read_corpus(write("a.json", json.dumps(TOKENS)))) == TOKENS
    assert list(read_corpus(write("a.json", '{"text": "cats", "replies": [{"text": "no"}]}'))) == [
        ["cats"]
    ]


def test_a_column_is_found_whatever_its_accents(write):
    path = write("a.csv", unicodedata.normalize("NFD", "Résumé,notes\ncats,a long note here\n" * 1))
    assert list(read_corpus(path, column="résumé")) == [["cats"]]


def test_frames_and_arrow_columns_are_taken_as_they_are():
    for table in (
        FRAME,
        FRAME.set_index("id"),
        pa.Table.from_pandas(FRAME),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
    ):
        assert_clean(read_corpus(table))
    texts = [TEXTS[0], None, TEXTS[2]]
    for column in (
        pa.array(texts),
        pa.chunked_array([texts[:1], texts[1:]]),
        pa.array(texts).dictionary_encode(),
        pa.array(TOKENS),
        pd.Series(texts, dtype="string[pyarrow]"),
        pd.Series(texts, dtype="category"),
    ):
        assert list(Corpus(column)) == TOKENS
        assert Unigram().fit(column).transform(column).shape == (3, 1)
    assert_clean(
        Corpus(pa.array(TEXTS), ids=pa.array(FRAME["id"]), columns={"label": pa.array("abc")})
    )
    model = SoftImpute().fit_entries(pa.array([1.0, 2.0]), pa.array(["a", "b"]), pa.array([3, 4]))
    assert model.row_ids_ == ["1", "2"]


def test_typed_cells_become_plain_values(write):
    day = datetime.date(2024, 1, 31)
    corpus = read_corpus(
        write(
            "a.xlsx",
            workbook(a=[["id", "text", "day", "n"], [7, "cats", day, 2.5], [8.0, 1984, None, 3]]),
        )
    )
    assert (corpus.ids, list(corpus)) == (["7", "8"], [["cats"], ["1984"]])
    assert corpus.columns == {"day": ["2024-01-31", ""], "n": ["2.5", "3"]}
    stream, cells = (
        io.BytesIO(),
        {"text": [b"cats"], "day": [day], "price": [decimal.Decimal("1.50")], "tags": [[day]]},
    )
    pq.write_table(pa.table(cells), stream)
    corpus = read_corpus(write("a.parquet", stream.getvalue()))
    assert corpus.columns == {"day": ["2024-01-31"], "price": ["1.50"], "tags": [["2024-01-31"]]}


def test_a_workbook_says_which_sheet_was_read(write, run, tmp_path):
    path = write("a.xlsx", workbook(Notes=[["text"], ["hello"]], Posts=[["Survey"], [], *ROWS]))
    assert len(read_corpus(path, sheet="notes")) == 1
    for sheet in ("posts", 2):
        with pytest.warns(LatentiaWarning, match="line 3 as the header"):
            assert_clean(read_corpus(path, sheet=sheet))
    assert (
        "(xlsx, sheet 'Posts', column 'text')"
        in run("fit", "unigram", path, "--sheet", "Posts", "-o", tmp_path / "m").err
    )
    with pytest.raises(LatentiaError, match="Choose from 'Notes', 'Posts'"):
        read_corpus(path, sheet="data")


def test_fit_says_what_it_read_and_dropped(run, write, tmp_path):
    path = write("a.csv", (CSV + ",,\n,,\n").replace(",", ";").encode("cp1252"))
    said = run("fit", "unigram", path, "-o", tmp_path / "m", "--max-words", 5).err
    for words in (
        "3 documents",
        "(csv, cp1252, column 'text')",
        "left out 2 rows",
        "1 stop words and numbers, and 3 tokens by",
        "no words: 1",
    ):
        assert words in said


def test_a_folders_clutter_is_left_out_and_counted(write):
    for name in (".DS_Store", "desktop.ini", "~$a.txt", "a.txt~", "__MACOSX/a.txt", ".git/HEAD"):
        write(f"posts/{name}", "clutter")
    with pytest.warns(LatentiaWarning, match="left out 6 hidden"):
        assert read_corpus(write("posts/a.txt", "cats").parent).ids == ["a.txt"]


RATINGS = pd.DataFrame(
    {"user": ["007", "007", "08"], "item": ["é", "b", "é"], "rating": [3.5, 4, 0.5]}
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", RATINGS.to_csv(index=False, sep=";", decimal=",")),
        ("b.csv", unicodedata.normalize("NFD", RATINGS.to_csv(index=False, decimal=","))),
        ("a.xlsx", workbook(a=[list(RATINGS), *RATINGS.to_numpy().tolist()])),
        ("a.parquet", RATINGS.to_parquet()),
        ("a.json", RATINGS.to_json(orient="records")),
        ("a.jsonl", RATINGS.to_json(orient="records", lines=True)),
    ],
)
def test_ratings_in_every_form(write, name, content):
    entries = read_sheet(write(name, content)).entries()
    assert (entries.ids, entries.values.tolist()) == ((["007", "08"], ["é", "b"]), [3.5, 4, 0.5])


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("zh", "送餐的速度很快，味道不错！WiFi 5G", {"送餐", "速度", "味道", "wifi", "5g"}),
        ("zh-CN", "今天天气不错", {"不错"}),
        ("ja", "東京のコンピューター技術です。", {"東京", "コンピューター", "技術"}),
        ("th", "ภาษาไทยเป็นภาษาที่สวยงาม", {"ภาษา", "สวยงาม"}),
    ],
)
def test_scripts_without_spaces_are_segmented(run, write, tmp_path, language, text, words):
    path, model = write("a.txt", f"{text}\n" * 3), tmp_path / "model"
    assert f"--language {language[:2]}" in run("fit", "unigram", path, "-o", model).err
    run("fit", "unigram", path, "-o", model, "--language", language)
    unigram = latentia.load(model)
    assert words <= set(unigram.vocabulary_)
    assert not {"的", "の", "ที่"} & set(unigram.vocabulary_)
    assert latentia.log_likelihood(unigram, [text]).n_unknown == 0
    packed, ledger = latentia.compress(unigram, text.encode())
    assert (latentia.decompress(unigram, packed), ledger.n_tokens > 1) == (text.encode(), True)


@pytest.mark.parametrize("name", ["unicode", "jieba", "icu"])
def test_no_letter_of_any_script_is_dropped(name):
    split = tokenizer_named(name)
    letters = (
        chr(code)
        for code in range(0, 0x32000, 7)
        if unicodedata.category(chr(code)) in ("Ll", "Lu", "Lo")
    )
    lost = [
        x
        for x in letters
        if not split(x) and any(map(str.isalpha, unicodedata.normalize("NFKC", x)))
    ]
    assert all("FILLER" in unicodedata.name(letter) for letter in lost)  # which are invisible


@given(
    st.lists(
        st.text("aΣé\u0301 \t\r\n\x85\u00a0.'東京は\x1b[m", max_size=12), min_size=1, max_size=5
    ),
    st.sampled_from(["unicode", "whitespace", "jieba", "icu"]),
)
def test_shards_split_text_as_a_corpus_does(texts, name):
    fast, plain = streams.split(texts, name), Tokens.of(texts, name)
    assert [fast.words[w] for w in fast.ids] == [plain.words[w] for w in plain.ids]
    assert fast.starts.tolist() == plain.starts.tolist()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", FORMS["a.xlsx"][:-40], "not an xlsx workbook, or a damaged one"),
        ("a.xlsx", workbook(a=[]), "is empty"),
        (
            "a.xlsx",
            rezipped(FORMS["a.xlsx"], b'r="C4"', b'r="XFD1048576"'),
            "spans 17,179,869,184 cells",
        ),
        ("a.parquet", FORMS["a.parquet"][:-40], "not a Parquet file, or a damaged one"),
        ("a.json", '[\n{"text": "a"},\n{"text": }]', "line 3: not valid JSON"),
        ("a.json", "[]", "has no rows"),
        ("a.json", '[{"text": "a"}, 5]', "at item 2"),
        (
            "a.json",
            '[{"text": "a", "x": ' + "[" * 99 + "]" * 99 + "}]",
            "nested more than 100 deep",
        ),
        ("a.txt", f"{10**12}\n{10**12}\n{10**12}\n1 1 1\n", "promises 1,000,000,000,000 entries"),
    ],
    ids=range(9),
)
@pytest.mark.filterwarnings("ignore:.*no vocabulary")
def test_a_bad_file_is_refused_with_its_cause(write, name, content, message):
    with pytest.raises(LatentiaError, match=message):
        read_corpus(write(name, content))


def test_only_a_file_that_is_both_large_and_swollen_is_refused(write, monkeypatch):
    monkeypatch.setattr(packing, "ALWAYS_ALLOWED", 1 << 18)
    assert len(read_corpus(write("small.gz", gzip.compress(b"a\n" * 10_000)))) == 10_000
    assert (
        len(read_corpus(write("large.gz", gzip.compress(os.urandom(1 << 18).hex().encode())))) == 1
    )
    repeated = pd.DataFrame({"text": pd.Categorical(["a" * 20_000] * 1)}).iloc[np.zeros(4000, int)]
    for name, content in (
        ("bomb.gz", gzip.compress(b"a" * (1 << 24))),
        ("bomb.xlsx", rezipped(FORMS["a.xlsx"], b"<sheetData>", b"<sheetData>" + b" " * (1 << 24))),
        ("bomb.parquet", repeated.to_parquet(index=False)),
    ):
        with pytest.raises(LatentiaError, match="over 200 times its size"):
            read_corpus(write(name, content))


def test_a_cover_sheet_is_passed_over(write):
    with pytest.warns(LatentiaWarning, match="read the sheet 'posts', not 'cover'"):
        assert_clean(read_corpus(write("a.xlsx", workbook(cover=[["Exported"]], posts=ROWS))))
