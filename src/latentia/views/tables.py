"""What a result states, as plain values. Every string in them is text, never markup."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias


@dataclass(frozen=True)
class Right:
    """The heading of a column that is aligned to the right, as figures are."""

    name: str


@dataclass(frozen=True)
class Table:
    """Rows of cells under their headings. A cell is text, a number, a list of words or None."""

    headings: Sequence[str | Right]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, records: Iterable[Mapping[str, Any]], names: Sequence[str] = ()) -> "Table":
        """Make a row of each record. By default the columns are all the records' keys."""
        records = list(records)
        names = names or list(dict.fromkeys(name for record in records for name in record))
        return cls(names, [[record.get(name) for name in names] for record in records])

    @property
    def names(self) -> list[str]:
        """The headings as text."""
        return [each.name if isinstance(each, Right) else each for each in self.headings]

    @property
    def right_aligned(self) -> list[bool]:
        """Whether each column has a :class:`Right` heading, or holds numbers."""
        return [
            isinstance(heading, Right) or any(isinstance(row[n], Real) for row in self.rows)
            for n, heading in enumerate(self.headings)
        ]

    def cells(self) -> list[list[str]]:
        """Return every cell as people read it."""
        return [list(map(_spelled, row)) for row in self.rows]


def _spelled(cell: object) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float):
        return f"{cell:,.1f}" if abs(cell) >= 1000 else f"{cell:.4g}"
    return " ".join(map(str, cell)) if isinstance(cell, list) else str(cell)


@dataclass(frozen=True)
class Fields:
    """Names, each with its value."""

    pairs: Sequence[tuple[str, object]]


#: A string is a paragraph, and an empty one a blank line.
Block: TypeAlias = Table | Fields | str
