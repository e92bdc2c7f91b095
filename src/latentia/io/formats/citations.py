"""Read the RIS, PubMed and Web of Science exports of a literature search as a table."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import rispy

from latentia.core import progress
from latentia.core.errors import LatentiaError, option
from latentia.io.files import TextFile
from latentia.io.tables import JOINER, Columns, batched, columns_of_records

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


def opens(head: list[str], format: str) -> bool:
    """Return whether a record opens in the first lines, with another tag on the next."""
    return any(
        re.match(_FORMATS[format][1], line) and re.match(r"[A-Z][A-Z0-9]+[ -]", following)
        for line, following in pairwise(head[:11])
    )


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
    if record:
        yield record


def _cell(column: str, values: list[str]) -> str:
    if pattern := {"year": r"\b\d{4}", "doi": r"\b10\.\S+"}.get(column):
        return next(iter(re.findall(pattern, " ".join(values))), "")
    return ("; " if column in ("authors", "keywords", "type") else " ").join(filter(None, values))


def references(file: TextFile, format: str) -> Iterator[dict[str, str]]:
    """Yield the cells of each reference."""
    kind, opening, columns = _FORMATS[format]
    tags = [tag for each in columns.values() for tag in each.split() if tag != kind.START_TAG]
    mapping = {tag: tag for tag in [*tags, kind.START_TAG]}
    parser = kind(mapping=mapping, list_tags=tags, skip_unknown_tags=True)
    for lines in _records(file, opening):
        found = parser.parse_lines(iter([*lines, "ER  - "]))[0]
        found[kind.START_TAG] = [found[kind.START_TAG]]
        yield {
            name: next(filter(None, (_cell(name, found.get(tag, [])) for tag in each.split())), "")
            for name, each in columns.items()
        }


def as_table(file: TextFile, found: Iterable[dict[str, str]], size: float) -> Iterator[Columns]:
    """Yield the columns of a file's references, and count those that have only a title."""
    n_references = n_bare = 0
    sized = ((cells, len(cells["title"]) + len(cells["abstract"])) for cells in found)
    for batch in batched(file.path, sized, size):
        n_references += len(batch)
        n_bare += sum(not cells["abstract"] for cells in batch)
        yield columns_of_records(batch)
    if not n_references:
        raise LatentiaError(
            f"{file.path}: has no references in it. Give another {option('format')}."
        )
    if n_bare:
        progress.remark(f"{file.path}: {n_bare:,} references have no abstract.")
