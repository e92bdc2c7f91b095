"""Tell what a file of values is: triples, a wide table with blanks, or Matrix Market."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from latentia.core.errors import LatentiaError, warn
from latentia.core.validation import check_choice
from latentia.io.files import TextFile
from latentia.io.rows import is_blank
from latentia.io.tables import distinct_names, plain_name
from latentia.matrices import cells as reader
from latentia.matrices.cells import MISSING, Cells, is_number, number
from latentia.matrices.entries import Entries, as_id, of_triples

_ROLES = ("row", "column", "value")
_ROLE_NAMES = (
    re.compile(r"(row|i|user|customer|person|reviewer) ?(id)?"),
    re.compile(r"(col|column|j|item|movie|film|product|book) ?(id)?"),
    re.compile(r"value|val|rating|score|stars"),
)
_ID_NAME = re.compile(r"|index|name|key|row|user|unnamed: 0|(.* )?id|(row|user)id")
_SAMPLE = 2000  # rows that a file's layout is judged on


@dataclass(frozen=True)
class Triples:
    """A row of the file for each entry. ``places`` are the columns of its row, column and value."""

    cells: Cells
    places: tuple[int, int, int | None]

    def __str__(self) -> str:
        names = self.cells.names or range(1, len(self.cells.rows[0]) + 1)
        roles = zip(_ROLES, self.places, strict=True)
        return "triples: " + ", ".join(
            f"{role} {names[at]!r}" for role, at in roles if at is not None
        )

    def layout(self) -> dict[str, Any]:
        """Return what a model keeps of its file's layout, to read later files in the same way."""
        names = self.cells.names
        own = names and [names[at] for at in self.places if at is not None]
        return {"format": "triples", "names": own}

    def pairs(self) -> tuple[list[str], list[str]]:
        """Return the ids of each line's row and column."""
        rows, columns = (self.cells.ids(place) for place in self.places[:2])
        for role, ids in zip(_ROLES, (rows, columns), strict=False):
            if "" in ids:
                raise self.cells.file.error(
                    self.cells.lines[ids.index("")], f"has no {role} id. Add it."
                )
        return rows, columns

    def entries(self) -> Entries:
        """Return the checked entries."""
        file, lines = self.cells.file, np.array(self.cells.lines)
        if self.places[2] is None:
            raise LatentiaError(
                f"{file.path}: has no column of values. Give row, column and value."
            )
        entries = of_triples(*self.pairs(), self.cells.numbers(self.places[2]))
        if (missing := np.isnan(entries.values)).any():
            warn(
                f"{file.path}: left out {missing.sum():,} lines with no value, "
                f"from line {lines[missing][0]}."
            )
            entries, lines = entries.take(~missing), lines[~missing]
        return entries.check(lambda n: f"{file.path}, line {lines[n]}")


@dataclass(frozen=True)
class Wide:
    """A cell of the file for each entry. ``places`` are its columns of numbers."""

    cells: Cells
    id_place: int | None
    places: list[int]

    def __str__(self) -> str:
        names = self.cells.names or range(1, len(self.cells.rows[0]) + 1)
        others = [name for at, name in enumerate(names) if at not in self.places]
        return "a wide table" + (f"; not values: {', '.join(map(repr, others))}" if others else "")

    def layout(self) -> dict[str, Any]:
        """Return what a model keeps of its file's layout."""
        return {"format": "wide", "names": self.cells.names}

    def column_ids(self) -> list[str]:
        """Return the header's names, or else positions from 1."""
        names = distinct_names(list(map(as_id, self.cells.names))) if self.cells.names else None
        return [names[at] if names else str(n) for n, at in enumerate(self.places, start=1)]

    def entries(self) -> Entries:
        """Return the checked entries. A row without an id goes by its position from 1."""
        cells = self.cells
        given = [""] * len(cells.rows) if self.id_place is None else cells.ids(self.id_place)
        ids = distinct_names([name or str(n) for n, name in enumerate(given, start=1)])
        table = np.column_stack([cells.numbers(place) for place in self.places])
        rows, columns = np.nonzero(~np.isnan(table))
        entries = Entries(
            rows, columns, table[rows, columns], table.shape, (ids, self.column_ids())
        )
        return entries.check(lambda n: f"{cells.file.path}, line {cells.lines[rows[n]]}")


Sheet: TypeAlias = Triples | Wide


def _numeric_share(cells: Sequence[str]) -> float:
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    return sum(map(is_number, filled)) / len(filled) if filled else 1.0


def _with_header(cells: Cells, expected: Sequence[str]) -> Cells:
    """Take the first row as names, if it has text above numbers or looks like names otherwise."""
    first = [cell.strip() for cell in cells.rows[0]]
    body = replace(cells, rows=cells.rows[1:_SAMPLE])
    over_numbers = [at for at in range(len(first)) if _numeric_share(body.column(at)) > 0.5]
    # Names that are numbers, such as years, rise from left to right beside a column of ids.
    counting = len(first) > 3 and all(cell.isdecimal() and len(cell) < 19 for cell in first[1:])
    if (
        (
            any(number(first[at]) is None and not is_number(first[at]) for at in over_numbers)
            and body.rows
        )
        or (
            counting
            and not is_number(first[0])
            and all(int(a) < int(b) for a, b in pairwise(first[1:]))
        )
        or any(_ROLE_NAMES[0].fullmatch(plain_name(cell)) and len(cell) > 1 for cell in first[:2])
        or any(name in first and not name.isdecimal() for name in expected)
    ):
        return Cells(cells.file, cells.lines[1:], cells.rows[1:], first)
    return cells


def _place(cells: Cells, name: str) -> int:
    names = [plain_name(each) for each in cells.names or ()]
    if plain_name(name) in names:
        return names.index(plain_name(name))
    if name in map(str, range(1, len(cells.rows[0]) + 1)):
        return int(name) - 1
    raise LatentiaError(
        f"{cells.file.path}: has no column {name!r}. Give a position from 1 to {len(cells.rows[0])}"
        + (f", or one of {', '.join(map(repr, cells.names))}." if cells.names else ".")
    )


def _named_places(cells: Cells, given: Sequence[str | None]) -> list[int | None]:
    places = [None if name is None else _place(cells, name) for name in given]
    for role, pattern in enumerate(_ROLE_NAMES):
        fitting = (
            at for at, name in enumerate(cells.names or ()) if pattern.fullmatch(plain_name(name))
        )
        if places[role] is None:
            places[role] = next((at for at in fitting if at not in places), None)
    return places


def _looks_like_triples(cells: Cells) -> bool:
    """Return whether two columns of ids lead, which recur while their pairs mostly do not."""
    cells = _without_blank_rows(cells)
    if not cells.rows or len(cells.rows[0]) < 2:
        return False
    ids = cells.ids(0), cells.ids(1)
    if any(
        cell.lower() in MISSING or re.fullmatch(r"[-+]?\d*[.,]\d+", cell)
        for each in ids
        for cell in each[:_SAMPLE]
    ):
        return False
    if _numeric_share(ids[1][:_SAMPLE]) < 0.5 and len(cells.rows[0]) <= 3:
        return True
    whole = len(cells.rows[0]) <= 3 and all(
        row[-1].strip().lower() not in MISSING for row in cells.rows
    )
    recurring = all(len(set(each)) < len(each) for each in ids)
    return whole or (recurring and len(set(zip(*ids, strict=True))) > 0.8 * len(cells.rows))


def _without_blank_rows(cells: Cells) -> Cells:
    kept = [at for at, row in enumerate(cells.rows) if not is_blank(row)]
    return replace(cells, lines=[cells.lines[n] for n in kept], rows=[cells.rows[n] for n in kept])


def _triples(cells: Cells, places: list[int | None]) -> Triples:
    cells = _without_blank_rows(cells)
    free = (at for at in range(len(cells.rows[0]) if cells.rows else 0) if at not in places)
    row, column, value = (next(free, None) if place is None else place for place in places)
    if row is None or column is None or len({row, column, value}) < 3:
        raise LatentiaError(
            f"{cells.file.path}: needs separate columns of rows, columns and values."
        )
    return Triples(cells, (row, column, value))


def _wide(cells: Cells) -> Wide:
    sample = replace(cells, rows=cells.rows[:: len(cells.rows) // _SAMPLE + 1])
    places = [at for at in range(len(cells.rows[0])) if _numeric_share(sample.column(at)) >= 0.5]
    if cells.names:  # a delimiter at the end of every line makes no column
        places = [at for at in places if cells.names[at] or any(cells.column(at))]
    names = [plain_name(name) for name in cells.names or ()]
    named = (at for at, name in enumerate(names) if _ID_NAME.fullmatch(name) and (name or not at))
    texts = (at for at in range(len(cells.rows[0])) if at not in places and any(cells.column(at)))
    id_place = next(named, next(texts, None))
    if not (places := [at for at in places if at != id_place]):
        raise LatentiaError(f"{cells.file.path}: has no column of numbers. Give a table of values.")
    return Wide(cells, id_place, places)


def read_sheet(
    path: Path,
    format: str | None = None,
    encoding: str | None = None,
    names: Sequence[str | None] = (None, None, None),
    fitted: Mapping[str, Any] | None = None,
    sheet: str | None = None,
) -> Sheet:
    """Read a file. ``names`` are those of the triples' columns, where the user has given them.

    ``fitted`` has the "format" and the "names" of the file that a model was fitted on.
    """
    file = TextFile(path, encoding)
    format = format and check_choice("The format", format, ("triples", "wide", "mtx"))
    if format == "mtx" or reader.is_matrix_market(file):
        return Triples(reader.read_matrix_market(file), (0, 1, 2))
    fitted_format, fitted_names = (
        (fitted["format"], fitted["names"] or []) if fitted else (None, [])
    )
    cells = _with_header(
        reader.read_cells(file, sheet), [name for name in (*names, *fitted_names) if name]
    )
    if (
        format is None
        and not any(names)
        and fitted_names[:2]
        and {*fitted_names[:2]} <= {*(cells.names or ())}
    ):
        format = fitted_format
        if format == "triples":
            names = [name if name in (cells.names or ()) else None for name in fitted_names]
    if not cells.rows:
        raise LatentiaError(f"{path}: has a header and no rows. Give a file with values in it.")
    places = _named_places(cells, names)
    if format is None:
        named = any(names) or None not in places[:2]
        format = "triples" if named or _looks_like_triples(cells) else "wide"
    return _triples(cells, places) if format == "triples" else _wide(cells)
