"""An output holds what its name says, and other programs read it back."""

import csv
import gzip
import json
import math
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

import latentia
from latentia import LatentiaError
from latentia.io.writing import typed_table
from latentia.io.writing import workbooks as workbook_writing
from latentia.io.writing.tables import write_table

READERS = {
    ".csv": pd.read_csv,
    ".tsv": lambda path: pd.read_csv(path, sep="\t"),
    ".jsonl": lambda path: pd.read_json(path, lines=True),
    ".json": pd.read_json,
    ".xlsx": lambda path: pd.read_excel(path, engine="openpyxl"),
    ".parquet": pd.read_parquet,
}
PACKED = [".csv.gz", ".tsv.gz", ".jsonl.xz", ".csv.bz2", ".json.zst", ".tsv.zip", ".zip", ".CSV.GZ"]
TYPED = [".json", ".xlsx", ".parquet"]


def frame_of(path):
    return READERS.get(path.suffixes[0].lower(), pd.read_csv)(path)


def columns_of(path):
    """Read a typed file without pandas, which guesses types of its own."""
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pydict()
    if path.suffix == ".json":
        records = json.loads(path.read_text())
        return {name: [record[name] for record in records] for name in records[0]}
    sheet = openpyxl.load_workbook(path).active
    return {name: cells for name, *cells in sheet.iter_cols(values_only=True)}


@pytest.mark.parametrize("suffix", [*READERS, *PACKED, ".txt"])
def test_pandas_and_our_reader_get_the_table_back(tmp_path, suffix):
    texts = ['a "café", open\nlate', "東京 tab\there", "plain words"]
    rows = list(zip("abc", texts, [0.25, math.nan, -3.5], strict=True))
    write_table(path := tmp_path / f"e{suffix}", ["id", "text", "share"], rows)
    frame = frame_of(path)
    assert frame["text"].tolist() == texts
    np.testing.assert_array_equal(frame["share"], [0.25, math.nan, -3.5])
    corpus = latentia.read_corpus(path)
    assert (corpus.ids, list(corpus.texts)) == (["a", "b", "c"], texts)
    first = path.read_bytes()
    write_table(path, ["id", "text", "share"], rows)
    assert path.read_bytes() == first


#: Each column's cells, and what a typed file must hold if that differs.
COLUMNS = {
    "id": (["1", "2", "3"], None),
    "age": (["34", "", "NA"], [34, None, None]),
    "price": (["3.50", "-0.25", "10.00"], [3.5, -0.25, 10]),
    "small": (["1e-05", "2", "0.5"], [0.00001, 2, 0.5]),
    "filled": (["1.50", 2.25, "3"], [1.5, 2.25, 3]),
    "numpy": ([np.float32(0.5), np.int64(2), np.float64("nan")], [0.5, 2, None]),
    "postcode": (["10115", "20095", "01067"], None),
    "version": (["1.9", "1.10", "1.1"], None),
    "account": (["1", "2", "1234567890123456"], None),
    "phone": (["+4930123", "+4940456", "+331789"], None),
    "well": (["1E5", "2E3", "12"], None),
    "region": (["NA", "EU", ""], ["NA", "EU", None]),
    "flag": ([True, False, None], None),
    "mixed": ([True, 2, {"a": [1]}], ["true", "2", '{"a": [1]}']),
    "huge": ([10**30, 1, 2], [str(10**30), "1", "2"]),
    "formula": (["=1+1", "@SUM(A1)", "{=A1}"], None),
    "markup": (["<r><t>a & b</t></r>", " padded ", "half \ud800"], None),
}


@pytest.mark.parametrize("suffix", TYPED)
def test_numbers_are_numbers_and_labels_keep_their_spelling(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(typed_table, "_BATCH", 1)  # so that a later batch changes a type
    rows = zip(*(cells for cells, _ in COLUMNS.values()), strict=True)
    write_table(path := tmp_path / f"e{suffix}", list(COLUMNS), rows)
    expected = {name: typed or cells for name, (cells, typed) in COLUMNS.items()}
    expected["markup"] = [*expected["markup"][:2], r"half \ud800"]
    assert columns_of(path) == expected


def test_a_workbook_has_no_formula_and_rounds_no_id(tmp_path):
    rows = [["=A1", 2**62 + 1, math.inf, "3.50"], ["a\x01_x0041_", 7, 1.5, "1.25"]]
    write_table(path := tmp_path / "e.xlsx", ["=text", "tweet", "z", "price"], rows)
    with zipfile.ZipFile(path) as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
    assert openpyxl.load_workbook(path).active["D2"].number_format == "0.00"
    corpus = latentia.read_corpus(path, column="=text", header=True)
    assert list(corpus.texts) == ["=A1", "a\x01_x0041_"]
    assert list(corpus.columns["tweet"]) == [str(2**62 + 1), "7"]
    assert list(corpus.columns["z"]) == ["inf", "1.5"]


def test_what_excel_cannot_hold_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook_writing, "MAX_ROWS", 3)
    write_table(path := tmp_path / "e.xlsx", ["a"], [["x" * 32_767], ["y"]])
    for names, rows, cause in (
        (["a"], [[1]] * 3, "more rows"),
        (None, [[1] * 16_385], "more columns"),
        (["a"], [["x" * 32_768]], "row 2, column 1 has more characters"),
        (["a"], [["😀" * 16_384]], "more characters"),
    ):
        with pytest.raises(LatentiaError, match=cause):
            write_table(path, names, rows)
    assert columns_of(path) == {"a": ["x" * 32_767, "y"]}
    assert list(tmp_path.iterdir()) == [path]


def test_tables_with_no_header_no_rows_or_repeated_names(tmp_path):
    write_table(path := tmp_path / "e.parquet", None, [["1", "a"]])
    assert columns_of(path) == {"column_1": [1], "column_2": ["a"]}
    write_table(path, ["a", "a"], [])
    assert columns_of(path) == {"a": [], "a_2": []}
    write_table(path := tmp_path / "e.json", None, [["1", "a"]])
    assert json.loads(path.read_text()) == [[1, "a"]]
    write_table(path, ["a"], [])
    assert json.loads(path.read_text()) == []


@pytest.mark.parametrize(
    "name", ["e.xls", "e.ODS", "e.sav", "e.pdf", "e.tar.gz", "e.xlsx.gz", "e.csv.gz.zip"]
)
def test_a_name_that_promises_another_format_is_refused_before_the_work(tmp_path, run, name):
    printed = run("export", tmp_path / "absent.model", "-o", tmp_path / name, status=2)
    assert "does not write" in printed.err or "compressed already" in printed.err
    with pytest.raises(LatentiaError):
        write_table(tmp_path / name, ["a"], [[1]])
    assert not any(tmp_path.iterdir())


@pytest.fixture
def posts(texts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": texts, "label": ["a", "b"] * 30}).to_csv("posts.csv", index=False)
    latentia.LDA(3, random_state=0).fit(texts).save("lda.model")
    latentia.GloVe.from_parameters([[1, 0.5], [0.25, 2]], ["cat", "dog"]).save("glove.model")
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "infer lda.model posts.csv",
        "effects lda.model posts.csv --formula label --design fixed",
        "export lda.model",
        "export lda.model posts.csv --by label",
        "export glove.model",
    ],
)
def test_each_command_writes_one_table_in_every_format(posts, run, command):
    run(*command.split(), "-o", "e.csv")
    expected = pd.read_csv("e.csv").dropna(axis=1, how="all")
    for suffix in (*TYPED, ".tsv.gz"):
        run(*command.split(), "-o", path := posts / f"e{suffix}")
        found = frame_of(path).dropna(axis=1, how="all").astype(expected.dtypes)
        pd.testing.assert_frame_equal(found, expected)


def test_export_refuses_a_format_that_the_name_contradicts(posts, run):
    printed = run("export", "glove.model", "-o", "v.xlsx", "--format", "glove", status=2)
    assert "its name says xlsx" in printed.err
    for format, name, suffix in ("pyldavis", "a.csv", ".json"), ("xlsx", "a.txt", ".xlsx"):
        export = "export", "lda.model", *["posts.csv"] * (format == "pyldavis"), "--format", format
        assert f" in {suffix}" in " ".join(run(*export, "-o", name, status=2).err.split())
        run(*export, "-o", f"a{suffix}")  # the advice works
    run("export", "lda.model", "posts.csv", "-o", "arrays.json")
    assert "topic_term_dists" in json.loads((posts / "arrays.json").read_text())


@pytest.mark.parametrize("command", ["infer", "effects --formula label"])
def test_a_table_s_name_is_checked_before_anything_is_read(posts, run, command):
    printed = run(*command.split(), "absent.model", "posts.csv", "-o", "e.sav", status=2)
    assert "does not write .sav" in printed.err


def test_vectors_and_arrays_are_compressed_as_named(posts, run):
    for command in (
        "glove.model -o v.txt",
        "glove.model -o v.bin",
        "lda.model posts.csv -o a.json",
    ):
        run("export", *command.split())
        run("export", *f"{command}.gz".split())
        name = command.split()[-1]
        assert gzip.decompress((posts / f"{name}.gz").read_bytes()) == (posts / name).read_bytes()


@pytest.mark.parametrize("name", ["v.csv", "v.XLSX", "v.json.gz", "v.npy"])
def test_vectors_exported_from_python_refuse_the_name_of_another_format(posts, name):
    with pytest.raises(LatentiaError, match=r"End the name in \.txt"):
        latentia.load("glove.model").export(name)
    assert not (posts / name).exists()


def test_a_report_is_compressed_as_named(posts, run):
    for name in ("r.HTM", "r.html.gz", "r.zip"):
        run("report", "lda.model", "-o", name)
    page = (posts / "r.HTM").read_bytes()
    assert gzip.decompress((posts / "r.html.gz").read_bytes()) == page
    with zipfile.ZipFile("r.zip") as archive:
        assert archive.read("r.html") == page


@pytest.mark.parametrize("name", ["r.pdf", "r.DOCX", "r.xlsx", "r.csv.gz", "r.zip.gz"])
def test_a_report_refuses_the_name_of_another_format(posts, run, name):
    assert "End the name in .html" in run("report", "lda.model", "-o", name, status=2).err
    with pytest.raises(LatentiaError, match="a report cannot be written as"):
        latentia.write_report(latentia.load("lda.model"), name)
    assert not (posts / name).exists()


def test_filled_gaps_are_numbers(write, run):
    lines = [f"{n:03},{n},{2 * n},{'' if n == 4 else 3 * n}" for n in range(1, 13)]
    table = write("t.csv", "\n".join(["id,a,b,c", *lines]))
    run("fit", "soft-impute", table, "--format", "wide", "-o", model := table.with_name("m"))
    run("infer", model, table, "-o", path := table.with_name("e.parquet"))
    columns = columns_of(path)
    assert columns["id"][:2] == ["001", "002"]
    assert columns["c"][:3] == [3, 6, 9]
    run("infer", model, table, "-o", path := table.with_name("e.jsonl.gz"))
    assert json.loads(gzip.decompress(path.read_bytes()).splitlines()[3])["c"] == columns["c"][3]


def test_every_float_comes_back_from_a_csv_to_the_last_bit(tmp_path):
    values = np.random.default_rng(0).integers(2**63, size=(50, 20)).view(np.float64)
    values[0, :6] = 0.0, -0.0, 1e-5, -1e16, np.inf, np.nan
    write_table(tmp_path / "a.csv", None, [["a,b", *row, 3] for row in values.tolist()])
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    np.testing.assert_array_equal([[float(x or "nan") for x in row[1:-1]] for row in rows], values)
    assert {(row[0], row[-1]) for row in rows} == {("a,b", "3")}
