"""From a sheet's rows to its columns: find the title, the header and the empty rows."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from statistics import median
from typing import TypeAlias

from latentia.core import progress
from latentia.core.errors import warn
from latentia.io.files import TextFile
from latentia.io.tables import TEXT_NAMES, Columns, batched, distinct_names, plain_name

#: Rows, each with the line that it starts on.
Rows: TypeAlias = Iterable[tuple[int, list[str]]]

_SAMPLE = 60  # filled rows that the header is judged on
_NUMERIC = re.compile(r"[-+]?\d[\d.,:/ T-]*")
_HEADINGS = {*TEXT_NAMES, "id", "title", "label", "date"}


def is_blank(row: list[str]) -> bool:
    """Return whether a row has only white space."""
    return not any(cell.strip() for cell in row)


def has_heading(row: list[str]) -> bool:
    """Return whether a cell is a usual name for a column."""
    return any(plain_name(cell) in _HEADINGS for cell in row)


def _is_header(first: list[str], rest: list[list[str]], column: str | None) -> bool:
    """Judge whether a row names the columns, by how it differs from the rows below it."""
    if has_heading(first) or (column and plain_name(column) in map(plain_name, first)):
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


def title_rows(rows: list[list[str]]) -> int:
    """Count the rows of a title: a few with one filled cell, above a header with several."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    n_titles = next((n for n, count in enumerate(filled[:8]) if count > 1), 0)
    if n_titles and not any(map(has_heading, rows[:n_titles])):
        header, below = rows[n_titles], rows[n_titles + 1 : 50]
        if _is_header(header, below, None):
            return n_titles
    return 0


def _body(
    file: TextFile, rows: Rows, first_line: int, width: int
) -> Iterator[tuple[list[str], int]]:
    """Yield the rows that are documents, filled up to the width, with their characters."""
    short, n_empty = [], 0
    for line, row in rows:
        if width > 1 and is_blank(row):  # in a single column, it is an empty document
            n_empty += len(row) > 1
            continue
        if not is_blank(row[width:]):
            raise file.error(
                line,
                f"has {len(row)} cells, but line {first_line} has {width}. Put quotes around "
                "cells that hold the delimiter, or read the file with the format 'lines'.",
            )
        if len(row) < width > 1:
            short.append(line)
        yield row + [""] * (width - len(row)), sum(map(len, row))
    if n_empty:
        progress.remark(f"{file.path}: left out {n_empty:,} rows in which every cell is empty.")
    if short:
        warn(
            f"{file.path}: {len(short)} rows have fewer than {width} cells, the first on line "
            f"{short[0]}. The missing cells are read as empty."
        )


def read_rows(file: TextFile, rows: Rows, column: str | None, size: float) -> Iterator[Columns]:
    """Yield a table's columns. Without a header they are named column_1, column_2 and so on."""
    rows, head, filled = iter(rows), [], []
    for numbered in rows:
        filled += [] if is_blank(numbered[1]) else [numbered]
        head += [numbered] if filled else []
        if len(filled) == _SAMPLE:
            break
    if n_titles := title_rows([row for _, row in filled]):
        filled = filled[n_titles:]
        warn(f"{file.path}: took line {filled[0][0]} as the header, and what is above as a title.")
    if not filled:
        return
    first_line, first = filled[0]
    headed = _is_header(first, [row for _, row in filled[1:50]], column)
    if not headed:
        warn(f"{file.path}: found no header, so the first row is read as a document.")
    names = distinct_names(first if headed else [""] * len(first))
    below = (each for each in chain(head, rows) if each[0] >= first_line + headed)
    for batch in batched(file.path, _body(file, below, first_line, len(names)), size):
        columns = zip(names, first, zip(*batch, strict=False), strict=False)
        # A delimiter at the end of every line makes a column with no name and nothing in it.
        yield {name: list(cells) for name, given, cells in columns if given.strip() or any(cells)}
