"""Results that become data frames, and that a notebook shows as tables.

The lists, dicts and arrays here are real ones, with the same contents and the same ``repr``.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.display import Block, TextTable
from latentia.views.html import as_html

_MAX_ROWS, _MAX_CELL = 60, 400  # that a notebook shows


def _encodable(value: Any) -> Any:
    """Spell out halves of surrogate pairs, which Arrow cannot hold."""
    return value.encode("utf-8", "backslashreplace").decode() if isinstance(value, str) else value


def frame(rows: Iterable[Any], columns: Sequence[str] | None = None) -> Any:
    """Return a pandas data frame of some rows: dicts, or sequences under ``columns``."""
    import pandas as pd

    cells = [
        {_encodable(name): _encodable(value) for name, value in row.items()}
        if isinstance(row, Mapping)
        else list(map(_encodable, row))
        for row in rows
    ]
    return pd.DataFrame(cells, columns=columns and list(map(_encodable, columns)))


def _shown(value: object) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:,.1f}" if abs(value) >= 1000 else f"{value:.4g}"
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    return "" if value is None else text[:_MAX_CELL] + "…" * (len(text) > _MAX_CELL)


class Tabular:
    """A result with rows and columns. A subclass writes :meth:`to_frame`."""

    def to_frame(self) -> Any:
        """Return the result as a pandas data frame."""
        raise NotImplementedError

    def _blocks(self) -> Sequence[Block]:
        """Return what a notebook shows: by default, the start of the frame."""
        table = self.to_frame()
        headings = [(">" if table[name].dtype.kind in "iuf" else " ") + name for name in table]
        rows = [list(map(_shown, row)) for row in table.head(_MAX_ROWS).itertuples(index=False)]
        rest = f"The first {_MAX_ROWS} of {len(table):,} rows. to_frame() has them all."
        return [TextTable(headings, rows), rest * (len(table) > _MAX_ROWS)]

    def _repr_html_(self) -> str:
        return as_html(self._blocks())


class TabularList(Tabular, list[Any]):
    """A list of rows: dicts, or tuples under ``columns``.

    Examples
    --------
    >>> near = TabularList([("cat", 0.9)], ["word", "cosine"])
    >>> near, near.to_frame().to_dict("list")
    ([('cat', 0.9)], {'word': ['cat'], 'cosine': [0.9]})
    """

    def __init__(self, rows: Iterable[Any] = (), columns: Sequence[str] | None = None) -> None:
        super().__init__(rows)
        self._columns = columns

    def to_frame(self) -> Any:
        """Return a row for each item."""
        return frame(self, self._columns)


class TabularDict(Tabular, dict[str, Any]):
    """A dict of figures. Its table is one row, unless other ``rows`` are given as dicts."""

    def __init__(self, figures: Any = (), rows: Sequence[Mapping[str, Any]] | None = None) -> None:
        super().__init__(figures)
        self._rows = rows

    def to_frame(self) -> Any:
        """Return the figures as a pandas data frame."""
        return frame([self] if self._rows is None else self._rows)


class TabularArray(Tabular, np.ndarray[Any, Any]):
    """A vector whose values each have a row of labels. What is computed from it is plain."""

    _rows: Sequence[Mapping[str, Any]] | None = None

    @classmethod
    def of(cls, values: ArrayLike, name: str, labels: Iterable[Mapping[str, Any]]) -> Any:
        """Return ``values``, which are the column ``name`` beside their labels."""
        self = np.asarray(values).view(cls)
        self._rows = [{**row, name: x} for row, x in zip(labels, self.tolist(), strict=True)]
        return self

    def to_frame(self) -> Any:
        """Return a row for each value. A reshaped or rearranged copy has lost its labels."""
        return frame(self._rows or ({"value": value} for value in self.tolist()))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()
