"""The tables of SPSS, Stata, R and older or other spreadsheets."""

import datetime
import gzip
import io
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlwt

from latentia import LatentiaError, LatentiaWarning, read_corpus
from latentia.io import packing
from tests.io.formats.test_documents import open_document

TEXTS = ["Owls hunt near the café", "", "Herons wade", "Wrens sing"]
MOODS = {1: "not at all content with it", 2: "neither content nor discontent", 9: "refused"}
EXPECTED = {
    "mood": [MOODS[2], MOODS[1], None, MOODS[2]],
    "age": [30, None, 41, 52],
    "day": ["2021-03-14"] * 4,
}


def spss(**options):
    frame = pd.DataFrame({"mood": [2, 1, 9, 2], "age": [30, -99, 41, 52], "q1": TEXTS})
    frame["day"] = datetime.date(2021, 3, 14)
    settings = {
        "variable_value_labels": {"mood": MOODS, "age": {-99: "refused"}},
        "missing_ranges": {"mood": [9], "age": [{"lo": -100, "hi": -1}]},
    }
    with tempfile.TemporaryDirectory() as folder:
        pyreadstat.write_sav(frame, path := Path(folder, "a"), **settings | options)
        return path.read_bytes()


def stata():
    frame = pd.DataFrame({"mood": [2, 1, "a", 2], "age": [30, np.nan, 41, 52], "q1": TEXTS})
    frame["day"] = datetime.date(2021, 3, 14)
    labels = {"mood": {1: MOODS[1], 2: MOODS[2], "a": "refused"}}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a")
        pyreadstat.write_dta(
            frame, path, variable_value_labels=labels, missing_user_values={"mood": ["a"]}
        )
        return path.read_bytes()


def r_pairs(pairs):
    """Serialise as R does: each object is its type and flags, its length, and its attributes."""
    tagged = (struct.pack(">ii", 0x402, 1) + r_string(n) + each for n, each in pairs.items())
    return b"".join(tagged) + struct.pack(">i", 254)


def r_string(text):
    data = (text or "").encode()
    return struct.pack(">ii", 0x8009, -1 if text is None else len(data)) + data


def r_vector(values, **attributes):
    kind, pack = {
        int: (13, lambda n: struct.pack(">i", -(2**31) if n is None else n)),
        float: (14, lambda x: struct.pack(">d", x)),
        str: (16, r_string),
        bytes: (19, bytes),
    }[type(values[0])]
    given = {n.strip("_"): v if type(v) is bytes else r_vector(v) for n, v in attributes.items()}
    head = struct.pack(">ii", kind | 0x200 * bool(given), len(values))
    return head + b"".join(map(pack, values)) + (r_pairs(given) if given else b"")


def r_frame(**columns):
    return r_vector([*columns.values()], names=[*columns], class_=["tbl_df", "data.frame"])


def rds(value):
    return b"X\n" + struct.pack(">iiii", 3, 0x40300, 0x30500, 5) + b"UTF-8" + value


R_FRAME = r_frame(
    mood=r_vector([2, 1, None, 2], levels=[MOODS[1], MOODS[2]], class_=["factor"]),
    age=r_vector([30.0, -99.0, 41.0, 52.0], na_range=[-100.0, -1.0]),
    q1=r_vector(TEXTS),
    day=r_vector([18700.0] * 4, class_=["Date"]),
)
DATA_FILES = {
    "a.sav": spss(),
    "a.zsav": spss(compress=True),
    "a.dta": stata(),
    "a.rds": rds(R_FRAME),
    "a.RData": gzip.compress(b"RDX3\n" + rds(r_pairs({"n": r_vector([1]), "d": R_FRAME})), mtime=0),
}


@pytest.mark.parametrize("name", DATA_FILES)
def test_labels_and_declared_missing_values_are_kept(write, name):
    for path in write(name, DATA_FILES[name]), write("unnamed", DATA_FILES[name]):
        corpus = read_corpus(path)
        assert (corpus.texts, corpus.columns) == (TEXTS, EXPECTED)
    assert [cell and cell.code for cell in corpus.columns["mood"]] == [2, 1, None, 2]
    with pytest.raises(LatentiaError, match="or a damaged one"):
        read_corpus(
            write(
                name,
                gzip.decompress(DATA_FILES[name])[:200] if "RD" in name else DATA_FILES[name][:200],
            )
        )


@pytest.mark.parametrize(
    ("labels", "ages"),
    [
        ({30: "youngest", 52: "oldest"}, [30, None, 41, 52]),
        ({52: "52 or more"}, [30, None, 41, 52]),
        ({30: "young", 41: "old"}, ["young", None, "old", "52"]),
        ({30: "young", 41: "old", 52: "old"}, ["young", None, "old (41)", "old (52)"]),
    ],
)
def test_a_scale_with_a_few_labels_stays_numbers(write, labels, ages):
    path = write("a.sav", spss(variable_value_labels={"age": labels}))
    assert read_corpus(path).columns["age"] == ages


def test_statas_months_and_long_texts(write):
    frame = pd.DataFrame({"text": ["owls " * 1000], "month": pd.to_datetime(["2021-11-01"])})
    frame.to_stata(
        stream := io.BytesIO(), convert_dates={"month": "tm"}, version=118, write_index=False
    )
    corpus = read_corpus(write("a.dta", stream.getvalue()))
    assert (len(corpus[0]), corpus.columns) == (1000, {"month": ["2021-11-01"]})


_CODES = r_vector([1.0, 9.0], names=["yes", "refused"])
_SMALL = r_frame(
    text=r_vector(["Owls", None]),
    at=r_vector([0.0, float("nan")], class_=["POSIXct"], tzone=["Asia/Tokyo"]),
    said=r_vector([1.0, 9.0], labels=_CODES, na_values=[9.0], class_=["haven_labelled_spss"]),
)
_OBJECTS = {"small": _SMALL, "large": R_FRAME, "texts": r_vector(["Wrens"], names=["w"])}
R_WORKSPACE = b"RDX3\n" + rds(r_pairs(_OBJECTS))


def test_rs_times_labels_and_several_frames(write):
    path = write("a.rda", R_WORKSPACE)
    with pytest.warns(LatentiaWarning, match="read 'large', not 'small', 'texts'.*sheet="):
        assert read_corpus(path).texts == TEXTS
    columns = read_corpus(path, sheet="small").columns
    assert columns == {"at": ["1970-01-01T09:00:00+09:00", None], "said": ["yes", None]}
    assert read_corpus(path, sheet="texts").ids == ["w"]
    with pytest.raises(LatentiaError, match="no data frame named 'x'"):
        read_corpus(path, sheet="x")
    with pytest.raises(LatentiaError, match="holds no data frame"):
        read_corpus(write("a.rds", rds(r_vector([1.5]))))


ROWS = [["id", "answer"], *([n, text] for n, text in enumerate(TEXTS))]


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("answers")
    for n, row in enumerate(rows):
        for place, cell in enumerate(row):
            sheet.write(n, place, cell)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def ods(rows, times=1):
    cell = (
        f'<table:table-cell table:number-columns-repeated="{times}" office:value-type="string">'
        "<text:p>{}</text:p></table:table-cell>"
    )
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'
    body = "".join(row.format(times, "".join(map(cell.format, each))) for each in rows)
    rest = row.format(1_048_000, '<table:table-cell table:number-columns-repeated="1024"/>')
    return open_document(
        "spreadsheet", f'<table:table table:name="answers">{body}{rest}</table:table>'
    )


WORKBOOKS = {"a.xls": xls(ROWS), "a.ods": ods(ROWS)}


@pytest.mark.parametrize("name", WORKBOOKS)
def test_older_and_open_workbooks_are_read_like_xlsx(write, name):
    for path in write(name, WORKBOOKS[name]), write("unnamed", WORKBOOKS[name]):
        corpus = read_corpus(path, sheet="answers")
        assert (corpus.texts, corpus.ids) == (TEXTS, list("0123"))
        assert corpus.origin["format"] == name[2:]


def test_data_files_obey_the_limits(write, monkeypatch):
    monkeypatch.setattr(packing, "ALWAYS_ALLOWED", 1 << 16)
    symbols = (struct.pack(">ii", 2, 1) + r_string(name) for name in ("compact_intseq", "base"))
    about = b"".join(symbols) + struct.pack(">i", 2) + r_vector([13]) + struct.pack(">i", 254)
    sequence = struct.pack(">i", 238) + about + r_vector([2e9, 1.0, 1.0]) + struct.pack(">i", 254)
    content = DATA_FILES["a.sav"]
    for name, swollen, message in (
        ("a.ods", ods([["owls"]], times=10_000), "over 200 times"),
        ("a.ods", ods([[""]], times=20_000), "spans 400,000,000 cells"),
        ("a.rds", gzip.compress(rds(r_vector(["a" * (1 << 24)]))), "over 200 times"),
        ("a.rds", rds(r_frame(n=sequence)), "over 200 times"),
        ("a.rds", rds(struct.pack(">ii", 19, 1) * 5000), "or a damaged one"),
        (
            "a.sav",
            content[:80] + struct.pack("<i", 10**8) + content[84:],
            "cells, which is the limit",
        ),
    ):
        with pytest.raises(LatentiaError, match=message):
            read_corpus(write(name, swollen))


_DATED = pd.DataFrame({"text": TEXTS[2:], "month": pd.PeriodIndex(["2021-11", None], freq="M")})
_DATED["quarter"] = pd.period_range("2021Q4", periods=2, freq="Q")
PERIODS = _DATED.to_parquet()


def test_parquets_periods_are_dates_whether_or_not_pandas_has_met_one(write):
    path = write("a.parquet", PERIODS)
    expected = {"month": ["2021-11-01", None], "quarter": ["2021-10-01", "2022-01-01"]}
    assert read_corpus(path).columns == expected
    program = (
        "import sys, pathlib; from latentia.io.files import TextFile;"
        "from latentia.io.formats.parquet import read_parquet;"
        "print(next(read_parquet(TextFile(pathlib.Path(sys.argv[1])), 1e9))['month'])"
    )
    fresh = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert fresh.stdout.strip() == str(expected["month"]), fresh.stderr


def test_a_file_that_would_end_the_process_is_refused(write):
    near = struct.pack("<HHHH", 0xFD, 10, 4, 1)  # the last cell's record, its row and its column
    far = WORKBOOKS["a.xls"].replace(near, struct.pack("<HHHH", 0xFD, 10, 0xFFFF, 0xFFFF))
    with pytest.raises(LatentiaError, match="not an xls workbook, or a damaged one"):
        read_corpus(write("a.xls", far))


def test_one_table_in_two_formats_is_not_read_twice(write):
    write("study/answers.ods", WORKBOOKS["a.ods"])
    folder = write("study/answers.rds", DATA_FILES["a.rds"]).parent
    with pytest.raises(
        LatentiaError, match=r"answers\.ods and answers\.rds may be copies.*format="
    ):
        read_corpus(folder)
    with pytest.warns(LatentiaWarning, match=r"left out 1 files .*answers\.ods"):
        assert read_corpus(folder, format="r").texts == TEXTS
