"""Read the RIS, PubMed and Web of Science exports of a literature search as a table."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import rispy

from latentia.core import progress
from latentia.core.errors import LatentiaError, option
from latentia.io.files import TextFile
from latentia.io.formats.json_tables import columns_of_records
from latentia.io.tables import JOINER, Columns, batched

#: The columns that make up a reference's text.
TEXT = JOINER.join(["title", "abstract"])


class _Ris(rispy.RisParser):  # type: ignore[misc]
    def parse_line(self, line: str) -> tuple[str | None, str]:
        """Split a line, however many spaces a program put around its dash."""
        found = re.match(r"([A-Z][A-Z0-9]) {1,2}-( |$)", line)
        return (found[1], line[found.end() :].strip()) if found else (None, line.strip())


class _PubMed(rispy.RisParser):  # type: ignore[misc]
    START_TAG = "PMID"

    def parse_line(self, line: str) -> tuple[str | None, str]:
        """Split a line, whose tag is padded to four letters."""
        tagged = re.match(r"[A-Z][A-Z ]{3}-", line)
        return (line[:4].strip(), line[5:].strip()) if tagged else (None, line.strip())


#: For each format its parser, the line that opens a record, and each column's tags by preference.
_FORMATS: dict[str, tuple[Any, str, dict[str, str]]] = {
    "ris": (
        _Ris,
        r"TY {1,2}- ",
        {
            "title": "TI T1 CT BT",
            "abstract": "AB N2",
            "year": "PY Y1 DA",
            "authors": "AU A1",
            "journal": "JF JO T2 JA J2",
            "keywords": "KW",
            "doi": "DO",
            "type": "TY",
        },
    ),
    "pubmed": (
        _PubMed,
        r"PMID- ",
        {
            "id": "PMID",
            "title": "TI BTI",
            "abstract": "AB OAB",
            "year": "DP",
            "authors": "FAU AU",
            "journal": "JT TA",
            "keywords": "MH OT",
            "doi": "AID LID",
            "type": "PT",
        },
    ),
    "wos": (
        rispy.WokParser,
        r"PT [A-Z]$",
        {
            "id": "UT",
            "title": "TI",
            "abstract": "AB",
            "year": "PY",
            "authors": "AF AU",
            "journal": "SO",
            "keywords": "DE ID",
            "doi": "DI",
            "type": "DT",
        },
    ),
}
FORMATS = tuple(_FORMATS)


def format_of(head: list[str]) -> str | None:
    """Return the format whose record opens in the first lines, with another tag on the next."""
    for format, (_, opening, _) in _FORMATS.items():
        for line, following in pairwise(head[:11]):
            if re.match(opening, line) and re.match(r"[A-Z][A-Z0-9]+[ -]", following):
                return format
    return None


def _records(file: TextFile, opening: str) -> Iterator[list[str]]:
    """Yield each record's lines. The parser would drop one whose end mark is missing."""
    record: list[str] = []
    for line in file.lines():
        if re.match(opening, line := line.removeprefix("\ufeff")):
            if record:
                yield record
            record = [line]
        elif record and line.strip():
            record.append(line)
    if not record:
        raise LatentiaError(
            f"{file.path}: has no references in it. Give another {option('format')}."
        )
    yield record


def _cell(column: str, values: list[str]) -> str:
    if pattern := {"year": r"\b\d{4}", "doi": r"\b10\.\S+"}.get(column):
        return next(iter(re.findall(pattern, " ".join(values))), "")
    return ("; " if column in ("authors", "keywords", "type") else " ").join(filter(None, values))


def read_citations(file: TextFile, format: str, size: float) -> Iterator[Columns]:
    """Yield the columns of a file of references."""
    kind, opening, columns = _FORMATS[format]
    tags = [tag for each in columns.values() for tag in each.split() if tag != kind.START_TAG]
    mapping = {tag: tag for tag in [*tags, kind.START_TAG]}
    parser = kind(mapping=mapping, list_tags=tags, skip_unknown_tags=True)

    def row(lines: list[str]) -> tuple[dict[str, str], int]:
        found = parser.parse_lines(iter([*lines, "ER  - "]))[0]
        found[kind.START_TAG] = [found[kind.START_TAG]]
        cells = {
            name: next(filter(None, (_cell(name, found.get(tag, [])) for tag in each.split())), "")
            for name, each in columns.items()
        }
        return cells, len(cells["title"]) + len(cells["abstract"])

    n_bare = 0
    for batch in batched(file.path, map(row, _records(file, opening)), size):
        n_bare += sum(not cells["abstract"] for cells in batch)
        yield columns_of_records(batch)
    if n_bare:
        progress.remark(f"{file.path}: {n_bare:,} references have no abstract.")
