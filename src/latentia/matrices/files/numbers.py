"""The numbers in a file's columns of values. Each column has one decimal mark, and one unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, option, warn
from latentia.io.types.numerals import (
    DASHES,
    Notation,
    Numeral,
    likely_mark,
    marks_shown,
    numeral,
    plain_number,
)
from latentia.matrices.files.cells import Cells

_THOUSANDS_OR_NOT = re.compile(r"[-+]?\d{1,3}\.\d{3}")
_QUOTED_THOUSANDS = re.compile(r'(^|,) ?"[^"]*\d,\d{3}[^"]*"(,|$)')
_SHARES = {"%": "%", "％": "%", "٪": "%", "‰": "‰"}
_SAMPLE = 300  # cells that a column's notation is judged on


class _Column:
    """A column's distinct cells: those that need no judgement, and the numerals."""

    def __init__(self, cells: Cells, place: int) -> None:
        self._cells = cells
        self._place = place
        self.texts = cells.column(place)
        self._plain: dict[str, float] = {}
        self.numerals: dict[str, Numeral] = {}
        for cell in dict.fromkeys(self.texts):
            if (value := plain_number(cell)) is not None and not _THOUSANDS_OR_NOT.fullmatch(cell):
                self._plain[cell] = value
            elif found := numeral(cell):
                self.numerals[cell] = found
            else:
                raise self.error(
                    cell,
                    f"has the text {cell[:40]!r} among its numbers. Write a plain number such as "
                    "1234.5, leave the cell empty, or leave the line out with "
                    f"{option('skip_rows')}.",
                )
        self.marks = marks_shown(self.numerals)
        if any("." in cell and cell[-1].isdecimal() for cell in self._plain):
            self.marks.add(".")
        self.ambiguous = next((cell for cell, n in self.numerals.items() if n.is_ambiguous), None)
        self._check_units()

    def error(self, cell: str, message: str) -> LatentiaError:
        where = self._cells.where(self.texts.index(cell))
        return LatentiaError(f"{where}: column {self._cells.name(self._place)} {message}")

    def _check_units(self) -> None:
        units = {_SHARES.get(n.unit, n.unit.rstrip(".")): c for c, n in self.numerals.items()}
        if units.keys() & _SHARES:  # beside 20%, 0.2 may be the same or a hundredth of it
            if bare := next((cell for cell, value in self._plain.items() if abs(value) > 0), None):
                units[""] = bare
        else:
            units.pop("", None)
        if len(units) > 1:
            first, second, *_ = sorted(units.values(), key=self.texts.index)
            raise self.error(second, f"has {second!r} beside {first!r}. Write them in one unit.")

    def values(self, mark: str) -> Floats:
        known = self._plain | {cell: each.value(mark) for cell, each in self.numerals.items()}
        return np.array([known[cell] for cell in self.texts], np.float64)


@dataclass(frozen=True)
class Numbers:
    """The columns at ``places``. ``given`` is the user's decimal mark, ``earlier`` a fit's."""

    cells: Cells
    places: Sequence[int]
    given: str | None = None
    earlier: str | None = None

    @cached_property
    def _read(self) -> tuple[Floats, list[str], str | None]:
        columns = [_Column(self.cells, place) for place in self.places]
        shown = set[str]().union(*(column.marks for column in columns))
        usual = self.given or (min(shown) if len(shown) == 1 else None if shown else self.earlier)
        marks = [self.given or self._mark(column, usual) for column in columns]
        if n_dashes := sum(column.texts.count(dash) for column in columns for dash in DASHES):
            warn(f"{self.cells.path}: took {n_dashes:,} dashes as gaps. Write 0 for zero.")
        return np.column_stack(list(map(_Column.values, columns, marks))), marks, usual

    def _mark(self, column: _Column, usual: str | None) -> str:
        if len(column.marks) == 1 or column.ambiguous is None:
            return max(column.marks, default=usual or ".")
        if not column.marks:
            if mark := usual or likely_mark(list(dict.fromkeys(column.texts))):
                return mark
            if "," in column.ambiguous and self._is_parted_by_commas():
                warn(
                    f"{self.cells.path}: took the comma in {column.ambiguous!r} to mark "
                    f"thousands. If it marks decimals, give {option('decimal', 'comma')}."
                )
                return "."
        raise column.error(
            column.ambiguous,
            f"has {column.ambiguous!r}, whose mark may be for thousands or for decimals. Name the "
            f"decimal mark, with {option('decimal', 'point')} or {option('decimal', 'comma')}.",
        )

    def _is_parted_by_commas(self) -> bool:
        file = self.cells.files[0]
        return "encoding" in vars(file) and any(map(_QUOTED_THOUSANDS.search, file.lines()))

    @property
    def table(self) -> Floats:
        """The numbers, rows × places, with NaN for the missing ones."""
        return self._read[0]

    @property
    def mark(self) -> str | None:
        """The whole file's decimal mark, if it has one."""
        return self._read[2]

    def notation(self, column: int) -> Notation:
        """Return how one of the columns is written."""
        rows = np.flatnonzero(~np.isnan(values := self.table[:, column]))
        by_value = rows[np.argsort(values[rows])]  # only the ends may show signs and groups
        some = [*by_value[:: len(rows) // _SAMPLE + 1], *by_value[-1:]]
        return Notation.of(self.cells.take(some).column(self.places[column]), self._read[1][column])
