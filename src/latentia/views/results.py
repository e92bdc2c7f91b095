"""Results: frozen values that state themselves as plain tables, and so can be shown anywhere."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar, overload

from latentia.views.frames import as_frame
from latentia.views.html import as_html
from latentia.views.tables import Block, Table
from latentia.views.text import as_text

Item = TypeVar("Item")

_MAX_ROWS, _MAX_CELL = 60, 400  # rows and characters: more would flood a notebook


class Result(ABC):
    """A frozen value that can be printed, shown in a notebook, or made a data frame."""

    @abstractmethod
    def to_table(self) -> Table:
        """Return its data, with numbers as numbers."""

    def to_blocks(self) -> Sequence[Block]:
        """Return what people read of it: by default, the start of its table."""
        table = self.to_table()
        start = Table(table.headings, [list(map(_brief, row)) for row in table.rows[:_MAX_ROWS]])
        if len(table.rows) <= _MAX_ROWS:
            return [start]
        rest = f"The first {_MAX_ROWS} of {len(table.rows):,} rows. to_frame() has them all."
        return [start, rest]

    def to_frame(self) -> Any:
        """Return the result as a table.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> from latentia import Unigram
        >>> Unigram().fit(["cat cat dog"]).top_words(2).to_frame()["word"].tolist()
        ['cat', 'dog']
        """
        return as_frame(self.to_table())

    def __str__(self) -> str:
        return as_text(self.to_blocks(), width=100)

    def _repr_html_(self) -> str:
        return as_html(self.to_blocks())


def _brief(cell: Any) -> Any:
    return cell[:_MAX_CELL] + "…" if isinstance(cell, str) and len(cell) > _MAX_CELL else cell


@dataclass(frozen=True, eq=False, repr=False)
class Rows(Result, Sequence[Item]):
    """Items that index, iterate, join, compare and print as a list of them does.

    Each is a row of the table: a dict, or a tuple under ``headings``.

    Examples
    --------
    >>> near = Rows([("cat", 0.9)], ["word", "cosine"])
    >>> near, near.to_frame().to_dict("list")
    ([('cat', 0.9)], {'word': ['cat'], 'cosine': [0.9]})
    """

    entries: Sequence[Item]
    headings: Sequence[str] = ()

    def to_table(self) -> Table:
        """Return a row for each item."""
        rows: Any = self.entries
        if rows and isinstance(rows[0], Mapping):
            return Table.of(rows, self.headings)
        return Table(self.headings, rows)

    @overload
    def __getitem__(self, key: int) -> Item: ...
    @overload
    def __getitem__(self, key: slice) -> list[Item]: ...
    def __getitem__(self, key: int | slice) -> Item | list[Item]:
        return list(self.entries[key]) if isinstance(key, slice) else self.entries[key]

    def __len__(self) -> int:
        return len(self.entries)

    def __add__(self, other: Sequence[Item]) -> list[Item]:
        return [*self, *other] if isinstance(other, Rows | list) else NotImplemented

    def __radd__(self, other: Sequence[Item]) -> list[Item]:
        return [*other, *self] if isinstance(other, list) else NotImplemented

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rows | list) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    __str__ = __repr__


@dataclass(frozen=True, eq=False, repr=False)
class Figures(Result, Mapping[str, Any]):
    """Named values that index, iterate, compare and print as a dict of them does.

    The table is one row of them, unless another is given.
    """

    named: Mapping[str, Any]
    table: Table | None = None

    def to_table(self) -> Table:
        """Return the table."""
        return self.table or Table.of([self.named])

    def __getitem__(self, key: str) -> Any:
        return self.named[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.named)

    def __len__(self) -> int:
        return len(self.named)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        """Refuse, since pandas would otherwise make a frame of the names alone."""
        raise TypeError("These are named figures. Use their to_frame(), or dict() of them.")

    def __repr__(self) -> str:
        return repr(dict(self))

    __str__ = __repr__
