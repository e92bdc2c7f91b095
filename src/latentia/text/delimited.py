"""Read CSV and TSV as a table: find the delimiter, the quoting and the header."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from statistics import median

from latentia.core.errors import warn
from latentia.text.documents import TEXT_NAMES, distinct_names, plain_name
from latentia.text.files import TextFile

_SAMPLE = 1000  # lines that the dialect is judged on
_NUMERIC = re.compile(r"[-+]?\d[\d.,:/ T-]*")
_HEADINGS = {*TEXT_NAMES, "id", "title", "label", "date"}


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quote: str | None

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with the line it starts on. Bad quoting raises with that line."""
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.delimiter not in " \t",
            strict=True,
        )
        start = 1
        try:
            for row in reader:
                yield start, row
                start = reader.line_num + 1
        except csv.Error as error:
            raise csv.Error(start, str(error)) from None


@contextmanager
def _cells_of_any_size() -> Iterator[None]:
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def is_blank(row: list[str]) -> bool:
    """Return whether a row has only white space."""
    return not any(cell.strip() for cell in row)


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def _fitness(dialect: _Dialect, head: list[str]) -> tuple[float, bool]:
    """Return the share of rows that have the usual width, and whether a header leads them."""
    rows = []
    unread = 0
    try:
        for _, row in dialect.rows(head):
            rows += [] if is_blank(row) else [row]
    except csv.Error as error:
        cut_by_sample = len(head) == _SAMPLE and "end of data" in error.args[1]
        unread = 0 if cut_by_sample else len(head) - error.args[0] + 1
    if not rows or (width := _usual_width(rows)) == 1:
        return 0.0, False
    regular = [row for row in rows if len(row) == width]
    return len(regular) / (len(rows) + unread), _has_heading(regular[0])


def _quotes(head: list[str], delimiter: str) -> list[str | None]:
    """Return the ways of quoting that are worth a try, the usual one first."""
    if delimiter == "\t":  # the only delimiter that is commonly used with no quoting at all
        return ['"', None]
    opening = Counter(re.findall(f"(?m)(?:^|{re.escape(delimiter)})(['\"])", "".join(head)))
    return ['"', "'"] if opening["'"] > opening['"'] else ['"']


def _find_dialect(head: list[str], format: str, delimiter: str | None) -> _Dialect:
    usual = "\t" if format == "tsv" else ","
    delimiters = [delimiter] if delimiter else list(dict.fromkeys([usual, *"\t;,|"]))
    candidates = [_Dialect(each, quote) for each in delimiters for quote in _quotes(head, each)]
    fitness = {dialect: _fitness(dialect, head) for dialect in candidates}
    best = max(candidates, key=fitness.__getitem__)
    share, headed = fitness[best]
    lone_heading = plain_name(head[0].strip('"\n')) in _HEADINGS
    if not lone_heading and (share > 0.9 or (share >= 0.5 and headed)):
        return best
    # A single column or a broken table: trust the first line, and let the reading find the faults.
    return _Dialect(max(delimiters, key=head[0].count), '"')


def _has_heading(row: list[str]) -> bool:
    return any(plain_name(cell) in _HEADINGS for cell in row)


def _is_header(first: list[str], rest: list[list[str]], column: str | None) -> bool:
    """Judge whether a row names the columns, by how it differs from the rows below it."""
    if _has_heading(first) or (column and plain_name(column) in map(plain_name, first)):
        return True
    if any(len(cell) > 80 for cell in first) or not rest:
        return False
    votes = 0
    for name, *cells in zip(first, *rest, strict=False):
        if _NUMERIC.fullmatch(name.strip()):
            votes -= 1
        elif all(_NUMERIC.fullmatch(cell.strip()) for cell in cells if cell) and any(cells):
            votes += 2
        elif name and name in cells:
            votes -= 2
        elif 3 * len(name) < median(map(len, cells)) and len(name.split()) <= 3:
            votes += 1
    return votes > 0


def numbered_rows(file: TextFile, format: str) -> list[tuple[int, list[str]]]:
    """Return every row, with the line that it starts on."""
    head = file.head(_SAMPLE + 1)
    declared = re.fullmatch(r'"?sep=([^"\w\n])"?\n?', head[0], re.IGNORECASE)
    skip = 1 if declared else 0
    sample = head[skip:][:_SAMPLE] or [""]
    with _cells_of_any_size():
        dialect = _find_dialect(sample, format, declared[1] if declared else None)
        try:
            return [(n + skip, row) for n, row in dialect.rows(islice(file.lines(), skip, None))]
        except csv.Error as error:
            raise file.error(
                error.args[0] + skip,
                f"bad quoting in the row that starts here ({error.args[1]}). "
                "Close the quoted cell, and double any quote inside it.",
            ) from None


def title_rows(rows: list[list[str]]) -> int:
    """Count the rows of a title: a few with one filled cell, above a header with several."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    n_titles = next((n for n, count in enumerate(filled[:8]) if count > 1), 0)
    if n_titles and not any(map(_has_heading, rows[:n_titles])):
        header, below = rows[n_titles], rows[n_titles + 1 : 50]
        if _is_header(header, below, None):
            return n_titles
    return 0


def read_delimited(file: TextFile, format: str, column: str | None) -> dict[str, list[str]]:
    """Return a table's columns. Without a header they are named column_1, column_2 and so on."""
    numbered = numbered_rows(file, format)
    filled = [(line, row) for line, row in numbered if not is_blank(row)]
    if n_titles := title_rows([row for _, row in filled[:60]]):
        filled = filled[n_titles:]
        warn(f"{file.path}: took line {filled[0][0]} as the header, and what is above as a title.")
    if not filled:
        return {}
    first_line, first = filled[0]
    headed = _is_header(first, [row for _, row in filled[1:50]], column)
    if not headed:
        warn(f"{file.path}: found no header, so the first row is read as a document.")
    names = distinct_names(first if headed else [""] * len(first))
    # A row of empty cells is an empty document; a bare line is one only where there is one column.
    body = [
        (line, row)
        for line, row in numbered
        if line >= first_line + headed
        if len(row) > 1 or len(names) == 1 or not is_blank(row)
    ]
    for line, row in body:
        if not is_blank(row[len(names) :]):
            raise file.error(
                line,
                f"has {len(row)} cells, but line {first_line} has {len(names)}. Put quotes around "
                "cells that hold the delimiter, or read the file with the format 'lines'.",
            )
    if short := [line for line, row in body if len(row) < len(names) > 1]:
        warn(
            f"{file.path}: {len(short)} rows have fewer than {len(names)} cells, the first on line "
            f"{short[0]}. The missing cells are read as empty."
        )
    columns = {
        name: [row[place] if place < len(row) else "" for _, row in body]
        for place, name in enumerate(names)
    }
    # A delimiter at the end of every line makes a column with no name and nothing in it.
    return {
        name: cells
        for (name, cells), given in zip(columns.items(), first, strict=True)
        if given.strip() or any(cells)
    }
