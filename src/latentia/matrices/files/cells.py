"""A file's cells as text, with the place of each row."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from operator import itemgetter
from pathlib import Path

from latentia.core.errors import LatentiaError, option, warn
from latentia.core.interface import Layout
from latentia.io import frames
from latentia.io.files import TextFile
from latentia.io.formats import catalog, json_tables, workbooks
from latentia.io.formats.delimited import delimiter_of, numbered_rows
from latentia.io.headers import title_rows
from latentia.io.rows import Rows, Skipped, is_blank
from latentia.io.tables import Columns, distinct_names
from latentia.io.types.missing import is_gap
from latentia.io.types.numerals import is_number
from latentia.io.types.rules import CellRules
from latentia.io.types.table import Table
from latentia.matrices.entries import as_id

_WHOLE_WITH_POINT = re.compile(r"\d+\.0+")
_FRAME = "The data frame"
_LINES_PER_FILE = 1 << 40  # more than any file has
_SAMPLE = 2000  # rows that a file's layout is judged on


class _Columns(Mapping[str, list[str]]):
    """Rows as columns, each made when it is asked for."""

    def __init__(self, keys: list[str], rows: list[list[str]]) -> None:
        self._places = {key: place for place, key in enumerate(keys)}
        self._rows = rows

    def __getitem__(self, key: str) -> list[str]:
        return list(map(itemgetter(self._places[key]), self._rows))

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


@dataclass(frozen=True)
class Cells:
    """Rows of one width. ``names`` is the header, once that has been told from the rest.

    ``lines`` goes on through the ``paths``, each of which has the same large span of numbers.
    """

    paths: tuple[Path | str, ...]
    lines: Sequence[int]
    rows: list[list[str]]
    names: list[str] | None = None
    #: Those of a text file.
    encoding: str | None = None
    delimiter: str | None = None
    rules: CellRules = field(default_factory=CellRules)
    #: The decimal mark of the file that a model was fitted on.
    earlier_mark: str | None = None

    @property
    def path(self) -> Path | str:
        """That of the first file."""
        return self.paths[0]

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.names or self.rows[0])

    @cached_property
    def keys(self) -> list[str]:
        """Each column's name in ``table``: its own, or else its position from 1."""
        names = self.names or [""] * self.width
        return distinct_names([name or str(place) for place, name in enumerate(names, start=1)])

    @cached_property
    def table(self) -> Table:
        """The cells as columns with types."""
        return Table(
            _Columns(self.keys, self.rows),
            self.rules,
            where=self.where,
            delimiter=self.delimiter,
            earlier_mark=self.earlier_mark,
        )

    def where(self, row: int) -> str:
        """Return a row's file and line."""
        part, line = divmod(self.lines[row], _LINES_PER_FILE)
        return f"{self.paths[part]}, {'row' if self.path == _FRAME else 'line'} {line}"

    def name(self, place: int) -> str:
        """Return a column's name in quotes, or else its position from 1."""
        return repr(self.names[place]) if self.names else str(place + 1)

    def take(self, rows: Sequence[int]) -> Cells:
        """Return some of the rows."""
        return replace(self, lines=[self.lines[n] for n in rows], rows=[self.rows[n] for n in rows])

    def sample(self) -> Cells:
        """Return enough rows to judge by, spread evenly."""
        step = len(self.rows) // _SAMPLE + 1
        return self if step == 1 else self.take(range(0, len(self.rows), step))

    def followed_by(self, other: Cells) -> Cells:
        """Return these rows, and then those of another file."""
        start = len(self.paths) * _LINES_PER_FILE
        lines = [*self.lines, *(start + line for line in other.lines)]
        paths = *self.paths, other.path
        return replace(self, paths=paths, lines=lines, rows=self.rows + other.rows)

    def column(self, place: int) -> list[str]:
        """Return a column's cells, without spaces around them."""
        return [row[place].strip() for row in self.rows]

    def ids(self, place: int) -> list[str]:
        """Return a column of ids. If a spreadsheet has made them all decimals, that is undone."""
        cells = self.column(place)
        if all(map(_WHOLE_WITH_POINT.fullmatch, cells)):
            return [cell.partition(".")[0] for cell in cells]
        return cells if all(map(str.isascii, cells)) else list(map(as_id, cells))


def filled(cells: Iterable[str]) -> list[str]:
    """Return the cells that are not marked as missing."""
    return [cell for cell in cells if cell and not is_gap(cell)]


def numeric_share(cells: Iterable[str]) -> float:
    """Return the share of numbers among the cells that are not missing."""
    given = filled(cells)
    return sum(map(is_number, given)) / len(given) if given else 1.0


def _named_columns(file: TextFile, layout: Layout) -> Columns | None:
    """Return the table in a format that has column names of its own."""
    if (table := catalog.typed_table(file, layout)) is not None:
        return table
    if layout.sheet is not None:
        raise LatentiaError(f"{file.path}: is no workbook, so it has no sheets. Leave that out.")
    if file.suffix not in (".json", ".jsonl") and not re.match(rb'\s*\[?\s*\{\s*"', file.start):
        return None
    read = json_tables.read_json if json_tables.is_one_value(file) else json_tables.read_json_lines
    return next(read(file, math.inf), {})


def _rows(file: TextFile, layout: Layout) -> tuple[Rows, str | None]:
    """Return the rows that are not to be skipped, and any delimiter of a CSV file."""
    if workbooks.looks_like_workbook(file):
        return workbooks.sheet_rows(file, layout.sheet, layout.skip_rows)[1], None
    skipped = Skipped.of(layout.skip_rows)
    if (table := _named_columns(file, layout)) is not None:
        rows = enumerate([list(table), *_as_rows(table)])
        return (each for each in rows if each[0] not in skipped), None

    def lines() -> Iterator[tuple[int, str]]:
        return (each for each in enumerate(file.lines(), start=1) if each[0] not in skipped)

    head = [line for _, line in islice(lines(), 100) if line.strip()] or [""]
    if "::" in head[-1]:
        return ((n, line.strip().split("::")) for n, line in lines()), None
    if not re.search("[,;|\t]", head[-1] + head[len(head) // 2]):
        return ((n, _words(line)) for n, line in lines()), None
    format = "tsv" if file.suffix == ".tsv" else "csv"
    return numbered_rows(file, format, layout), delimiter_of(file, format, layout)


def _words(line: str) -> list[str]:
    """Split a line at spaces, but not within quotes, as R's ``write.table`` has them."""
    if '"' not in line:
        return line.split()
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"(?!\S)|(\S+)', line)]


def read_cells(file: TextFile, layout: Layout) -> Cells:
    """Read a table in any format. Text is parted by a usual delimiter, by "::" or by spaces."""
    rows, delimiter = _rows(file, layout)
    # A row of empty cells is a row of a wide table, but a bare line is nothing.
    numbered = [(n, row) for n, row in rows if len(row) > 1 or not is_blank(row)]
    if not numbered:
        raise LatentiaError(f"{file.path}: is empty. Give a file with some values in it.")
    start = next((n for n, (_, row) in enumerate(numbered) if not is_blank(row)), 0)
    top = [row for _, row in numbered[start : start + 60]]
    n_titles = title_rows(top) if layout.skip_rows is None and layout.header is not False else 0
    if n_titles and not any(is_number(cell) for row in top[:n_titles] for cell in row):
        numbered = numbered[start + n_titles :]
        warn(
            f"{file.path}: took line {numbered[0][0]} as the header, and what is above as a title. "
            f"If that is wrong, give {option('skip_rows')}."
        )
    elif start and not any(map(is_number, top[0])):  # empty rows above a header
        numbered = numbered[start:]
    if _lacks_a_name_for_its_rows(first := numbered[0][1], [row for _, row in numbered[1:]]):
        first.insert(0, "")
    return replace(rectangle(file, numbered), delimiter=delimiter)


def _lacks_a_name_for_its_rows(first: list[str], rest: list[list[str]]) -> bool:
    """Return whether a header is one cell short, above rows led by their names, as in R."""
    return (
        all(len(row) == len(first) + 1 for row in rest)
        and any(row[-1].strip() for row in rest)
        and len({row[0] for row in rest}) == len(rest)
        and not any(map(is_number, first))
    )


def rectangle(file: TextFile, numbered: list[tuple[int, list[str]]]) -> Cells:
    """Return numbered rows as cells, if they are of one width."""
    first_line, first = numbered[0]
    for line, row in (each for each in numbered if len(each[1]) != len(first)):
        if len(row) < len(first) or not is_blank(row[len(first) :]):
            raise file.error(
                line,
                f"has {len(row)} cells, but line {first_line} has {len(first)}. Make them equal, "
                f"or leave out what is no part of the table with {option('skip_rows')}.",
            )
        del row[len(first) :]
    lines, rows = [line for line, _ in numbered], [row for _, row in numbered]
    encoding = vars(file).get("encoding")  # a workbook or Parquet has none
    return Cells((file.path,), lines, rows, None, encoding)


def cells_of_frame(columns: Columns) -> Cells:
    """Return the cells of a data frame's columns."""
    rows = _as_rows(columns)
    return Cells((_FRAME,), range(1, len(rows) + 1), rows, list(columns))


def _as_rows(columns: Columns) -> list[list[str]]:
    return [[*map(frames.as_cell, row)] for row in zip(*columns.values(), strict=True)]
