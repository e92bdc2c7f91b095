"""From a sheet's rows to its columns."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

from latentia.core import progress
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.interface import Layout
from latentia.io import headers, totals
from latentia.io.files import TextFile
from latentia.io.tables import Columns, batched, distinct_names

#: Rows, each with the line that it starts on.
Rows: TypeAlias = Iterable[tuple[int, list[str]]]

_SAMPLE = 60  # filled rows that the header is judged on
_FOOT = 3  # last rows, among which totals are looked for
_SUMMED = 10_000  # first rows that a total is checked against
_SHOWN = 80  # characters of a row that a message quotes
_SPAN = re.compile(r"\s*(\d{1,18})\s*(?:-\s*(\d{1,18})\s*)?", re.ASCII)


def is_blank(row: list[str]) -> bool:
    """Return whether a row has only white space."""
    return not any(cell.strip() for cell in row)


@dataclass(frozen=True)
class Skipped:
    """The rows that the user wants left out, numbered from 1."""

    spans: tuple[range, ...]

    @classmethod
    def of(cls, skip_rows: str | None) -> "Skipped":
        """Read a count of rows at the top, such as "2", or row numbers, such as "2-3" or "1,4"."""
        if skip_rows is None or re.fullmatch(r"\s*\d{1,18}\s*", skip_rows, re.ASCII):
            return cls((range(1, int(skip_rows or 0) + 1),))
        found = map(_SPAN.fullmatch, skip_rows.split(","))
        spans = [
            range(int(each[1]), int(each[2] or each[1]) + 1) if each else range(0) for each in found
        ]
        if not all(span and span.start for span in spans):
            raise LatentiaError(
                f"{option('skip_rows')} takes a count such as 2, or row numbers from 1 such as "
                f"2-3, not {skip_rows!r}."
            )
        return cls(tuple(sorted(spans, key=lambda span: span.start)))

    @property
    def n_leading(self) -> int:
        """How many of them are at the very top."""
        count = 0
        for span in self.spans:
            count = max(count, span.stop - 1) if span.start <= count + 1 else count
        return count

    def __contains__(self, number: int) -> bool:
        return any(number in span for span in self.spans)


def kept_lines(lines: Iterable[str], skip_rows: str | None) -> Iterator[str]:
    """Yield the lines that are not to be skipped, without their ends."""
    bare = (line.removesuffix("\n") for line in lines)
    skipped = Skipped.of(skip_rows)
    if skip_rows is None:
        return bare
    return (line for number, line in enumerate(bare, start=1) if number not in skipped)


def _body(
    file: TextFile, rows: Rows, first_line: int, width: int, header: list[str] | None
) -> Rows:
    """Yield the rows that are documents, filled up to the width."""
    short, n_empty, n_headers = [], 0, 0
    for line, row in rows:
        if width > 1 and row == header:  # where files were joined end to end
            n_headers += 1
            continue
        if width > 1 and is_blank(row):  # in a single column, it is an empty document
            n_empty += len(row) > 1
            continue
        if not is_blank(row[width:]):
            raise file.error(
                line,
                f"has {len(row)} cells, but line {first_line} has {width}. Put quotes around "
                f"cells that hold the delimiter, leave out a title with {option('skip_rows')}, or "
                f"read the file with {option('format', 'lines')}.",
            )
        if len(row) < width > 1:
            short.append(line)
        yield line, row[:width] + [""] * (width - len(row))
    if n_empty:
        progress.remark(f"{file.path}: left out {n_empty:,} rows in which every cell is empty.")
    if n_headers:
        progress.remark(f"{file.path}: left out {n_headers:,} rows that repeat the header.")
    if short:
        warn(
            f"{file.path}: {len(short)} rows have fewer than {width} cells, the first on line "
            f"{short[0]}. The missing cells are read as empty."
        )


def _shown(row: list[str]) -> str:
    """Quote a row that is left out, so that the user sees if it is an answer."""
    text = ", ".join(filter(None, map(str.strip, row)))
    return repr(text if len(text) < _SHOWN else f"{text[:_SHOWN]}…")


def _without_totals(file: TextFile, rows: Rows) -> Rows:
    """Yield the rows but for any totals and averages at the foot."""
    above, n_above = list[list[str]](), 0
    foot = deque[tuple[int, list[str]]]()
    for numbered in rows:
        foot.append(numbered)
        if len(foot) > _FOOT:
            yield (numbered := foot.popleft())
            if (n_above := n_above + 1) <= _SUMMED:
                above.append(numbered[1])
    for line, row in foot:
        if totals.is_total(row, above, is_whole=n_above <= _SUMMED):
            warn(
                f"{file.path}, line {line}: left out a row of totals ({_shown(row)}). If it is "
                f"none, give {option('skip_rows', 0)}."
            )
        else:
            above.append(row)
            yield line, row


def _is_headed(
    file: TextFile, rows: list[list[str]], column: str | None, earlier: Sequence[str]
) -> bool:
    """Judge whether the first row names the columns, and say so where that is a guess."""
    if earlier:  # a later part of a table repeats its header, or has none
        if headers.names_any(rows[0], earlier):
            return True
        if len(rows[0]) == len(earlier) and headers.judge(rows, column) != (True, True):
            return False
    headed, sure = headers.judge(rows, column)
    yes = option("header", True)
    no = option("header", False)
    if not headed:
        warn(
            f"{file.path}: found no header, so the first row is read as a document. If it names "
            f"the columns, give {yes}; {no} says that it does not."
        )
    elif not sure:
        warn(
            f"{file.path}: took the first row as a header, but it could be a document. If it is "
            f"one, give {no}; {yes} says that it is not."
        )
    return headed


def read_rows(
    file: TextFile, rows: Rows, layout: Layout, size: float, earlier: Sequence[str] = ()
) -> Iterator[Columns]:
    """Yield a table's columns.

    Without a header they take the names from an ``earlier`` part of the same table, or else are
    column_1, column_2 and so on.
    """
    rows = iter(rows)
    head = []
    filled = []
    for numbered in rows:
        if not is_blank(numbered[1]):
            filled.append(numbered)
        if filled:
            head.append(numbered)
        if len(filled) == _SAMPLE:
            break
    guessing = layout.skip_rows is None and layout.header is not False
    if guessing and (n_titles := headers.title_rows([row for _, row in filled])):
        filled = filled[n_titles:]
        warn(
            f"{file.path}: took line {filled[0][0]} as the header, and what is above as a title. "
            f"If that is wrong, give {option('skip_rows')}."
        )
    if not filled:
        return
    (first_line, first), sample = filled[0], [row for _, row in filled]
    n_more = headers.more_header_rows(sample) if guessing else 0
    headed = layout.header
    if headed is None:
        headed = n_more > 0 or _is_headed(file, sample, layout.column, earlier)
    if n_more:
        warn(
            f"{file.path}: took the {n_more} {'rows' if n_more > 1 else 'row'} below the header as "
            f"part of it, as with units or in a survey's export ({_shown(sample[1])}). If that is "
            f"wrong, give {option('skip_rows', 0)}."
        )
    unheaded = earlier if len(earlier) == len(first) else [""] * len(first)
    names = distinct_names(first if headed else unheaded)
    below = (each for each in chain(head, rows) if each[0] >= filled[n_more][0] + headed)
    body = _body(file, below, first_line, len(names), first if headed else None)
    if len(names) > 1 and layout.skip_rows != "0":
        body = _without_totals(file, body)
    for batch in batched(file.path, ((row, sum(map(len, row))) for _, row in body), size):
        columns = zip(names, first, zip(*batch, strict=False), strict=False)
        # A delimiter at the end of every line makes a column with no name and nothing in it.
        yield {name: list(cells) for name, given, cells in columns if given.strip() or any(cells)}
