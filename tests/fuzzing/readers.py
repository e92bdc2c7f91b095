"""Targets for archives, exports, logs and dates. See targets.py."""

import gzip
import io
import json
import zipfile

import zstandard

import latentia
from latentia.io.types import dates
from tests.io import test_rows
from tests.io.formats import test_data_files, test_documents, test_records, test_unread
from tests.io.test_exports import ANSWERS, CHAT, PAPERS, SURVEYS, table
from tests.io.test_parts import tarred, zipped
from tests.text.test_reading import CSV

from .forging import reworded, with_part
from .targets import as_bytes, documents, target, written

_PARTS = {"y=1/a.csv": CSV.encode(), "b.jsonl": b'{"text": "owls"}\n', "README": b"Terms"}


@target(
    {
        "a.zip": zipped(_PARTS),
        "nested.zip": zipped({"a.zip": zipped({"a.txt": "owls", "b/c.txt": "wrens"})}),
        "a.tar": tarred(_PARTS).rstrip(b"\0") + bytes(1024),
        "a.tgz": gzip.compress(tarred(_PARTS), mtime=0),
        "a.csv.zst": zstandard.compress(CSV.encode()) * 2,
    }
)
def archives(name, content):
    documents(name, content)


@target(
    as_bytes(
        {f"{format}.txt": text for format, text in PAPERS.items()}
        | {f"{form}.csv": table([*rows, *ANSWERS]) for form, rows in SURVEYS.items()}
        | {
            "stray.tsv": 'id\ttext\n1\towls\n2\t"wrens\n3\tvoles"\n',
            "nested.json": '{"a": {"b": [{"c": {"id": 1, "text": "owls"}, "d": [{"e": "f"}]}]}}',
            "a.mm": "%%MatrixMarket matrix coordinate real general\n2 4 2\n1 1 2\n2 4 1e1\n",
            "b.mm": "%%MatrixMarket matrix array integer symmetric\n4 4\n" + "1\n" * 10,
            "words.txt": "2\n1\towls\t1\n0\twrens\t2\n",
            "chat": "[1/2/24] a: owls\nhunt\n[3/2/24] b: wrens\n",
            "dates": "Sun Mar 14 12:00:00 +0000 2021\n03/14/21\n1615723200\n44269\nNA\n2020 Mar\n",
        }
    )
)
def exports(name, content):
    if name == "chat":
        latentia.read_corpus(written(name, content), pattern=CHAT, skip_rows=1)
    elif name == "words.txt":
        latentia.read_corpus(written("a.ldac", b"1 1:2\n"), vocabulary=written(name, content))
    elif name == "dates":
        for period in (None, "month"):
            found = dates.read_dates(content.decode("latin-1").split("\n"), "date", period=period)
            if days := sorted(filter(None, found or ())):
                assert dates.periods_between(days[0], days[-1], "decade")
    else:
        documents(name, content)


@target(as_bytes(test_documents.SAMPLES | {"b.rtf": test_documents.RTF}))
def whole_documents(name, content):
    documents(name, content)


_PACKAGES = {
    "a.docx": (test_documents.WORD, "word/document.xml"),
    "notes.docx": (test_documents.WORD, "word/footnotes.xml"),
    "a.odt": (test_documents.OPEN_DOCUMENT, "content.xml"),
    "a.ods": (test_data_files.WORKBOOKS["a.ods"], "content.xml"),
}


@target(dict.fromkeys(_PACKAGES, b""))
def office_parts(name, steps):
    package, part = _PACKAGES[name]
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        documents(name, with_part(package, part, reworded(archive.read(part), steps)))


@target(
    as_bytes(
        {
            "a.srt": test_records.SRT,
            "a.vtt": test_records.VTT,
            "a.bib": test_records.BIBTEX,
            "telegram.json": json.dumps(test_records.TELEGRAM | {"contacts": {}}),
            "meta.json": test_records.as_meta(test_records.meta_chat(["été"])),
            "posts.json": '[{"timestamp":1,"title":"","data":[{"comment":{"comment":"a"}}]}]',
            "totals.csv": table(
                [
                    test_rows.HEADER,
                    ["", "", "d", "%"],
                    *test_rows.ROWS,
                    ["", "Total", 20, "1,052.50"],
                ]
            ),
        }
        | {f"{phone}.txt": text for phone, text in test_records.WHATSAPP.items()}
        | {f"split {source}": text for source, text in test_unread.DOWNLOADS.items()}
    )
)
def records(name, content):
    if name.startswith("split"):
        latentia.read_corpus(written(name, content), split=r"^(?P<id>\w+):?")
    else:
        documents(name, content)


@target(
    {
        "a.rds": test_data_files.DATA_FILES["a.rds"],
        "a.rda": test_data_files.R_WORKSPACE,
        "a.parquet": test_data_files.PERIODS,
    }
)
def data_files(name, content):
    documents(name, content)
