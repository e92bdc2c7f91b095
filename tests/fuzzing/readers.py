"""Targets for archives, exports, logs and dates. See targets.py."""

import gzip

import zstandard

import latentia
from latentia.io.types import dates
from tests.io.test_exports import ANSWERS, CHAT, PAPERS, SURVEYS, table
from tests.io.test_parts import tarred, zipped
from tests.text.test_reading import CSV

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
