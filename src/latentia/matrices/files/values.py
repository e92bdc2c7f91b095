"""The columns of a table that hold a matrix's values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import warn
from latentia.io.types.codes import outlying_codes
from latentia.io.types.columns import Column
from latentia.io.types.missing import DASHES
from latentia.io.types.numerals import MARKS, Notation
from latentia.io.types.table import Table
from latentia.matrices.files.cells import Cells

_SAMPLE = 300  # cells that a column's notation is judged on
_MANY_COLUMNS = 30  # beyond which each may be too sparse to show its own range


def check_codes(table: Table, columns: Sequence[Column]) -> None:
    """Refuse values that may be codes for no answer, in any column or in all taken together."""
    found = [table.codes_in(column, len(columns)) for column in columns]
    if not any(found) and len(columns) > _MANY_COLUMNS:
        open_ = [each for each in columns if not (each.unit or table.rules.keeps_all(each.name))]
        pooled = outlying_codes(np.concatenate([[], *(np.asarray(c.numbers) for c in open_)]))
        found = (
            [_among(each, pooled) if each in open_ else [] for each in columns] if pooled else []
        )
    if not any(found):
        return
    column, codes = next(each for each in zip(columns, found, strict=True) if each[1])
    # Another column may have a real 99, which one rule for all would silently take away.
    every = sorted({code for each in found for code in each})
    is_shared = all(
        code < -9 or code in own
        for each, own in zip(columns, found, strict=True)
        for code in _among(each, every)
    )
    raise table.doubt(column, codes, every if is_shared and len(columns) > 1 else None)


def _among(column: Column, codes: Sequence[float]) -> list[float]:
    return [code for code in codes if (np.asarray(column.numbers) == code).any()]


@dataclass(frozen=True)
class Values:
    """The columns at ``places`` of some cells."""

    cells: Cells
    places: Sequence[int]

    @cached_property
    def columns(self) -> list[Column]:
        """Each of them, as numbers."""
        table, keys = self.cells.table, [self.cells.keys[place] for place in self.places]
        columns = list(map(table.quantities, keys))
        texts = map(table.texts, keys)
        if n_dashes := sum(
            each.count(dash) for each in texts for dash in DASHES.intersection(each)
        ):
            warn(f"{self.cells.path}: took {n_dashes:,} dashes as gaps. Write 0 for zero.")
        return columns

    @cached_property
    def table(self) -> Floats:
        """The numbers, rows × places, with NaN for the missing ones."""
        return np.column_stack([np.asarray(column.numbers) for column in self.columns])

    def check(self, totals: Sequence[int]) -> None:
        """Refuse what may be codes for no answer. The rows of ``totals`` do stand far out."""
        numbers = self.table.copy()
        numbers[list(totals)] = np.nan
        pairs = zip(self.columns, numbers.T, strict=True)
        check_codes(self.cells.table, [replace(column, numbers=own) for column, own in pairs])

    @property
    def mark(self) -> str | None:
        """The whole file's decimal mark, if it has one."""
        table = self.cells.table
        if table.rules.decimal:
            return MARKS[table.rules.decimal]
        marks = table.marks or {column.mark for column in self.columns} - {"."}
        return min(marks) if len(marks) == 1 else None if marks else self.cells.earlier_mark

    def notation(self, at: int) -> Notation:
        """Return how one of the columns is written."""
        column, values = self.columns[at], self.table[:, at]
        rows = np.flatnonzero(~np.isnan(values))
        by_value = rows[np.argsort(values[rows])]  # only the ends may show signs and groups
        some = [*by_value[:: len(rows) // _SAMPLE + 1], *by_value[-1:]]
        return Notation.of([column.labels[row] for row in some], column.mark)
