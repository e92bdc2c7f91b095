"""A matrix whose entries all have one value, as likes and purchases do. It ranks by who has what.

Let A have a one for each entry and a zero elsewhere, and N = D^-½ A D^-½ be as in
:mod:`..exposure`. The scores of a row x are a blend of three parts:

    components   x D^-½ V diag(1 − λ/s)₊ Vᵀ D^½, which is soft-impute on all the cells of N
    neighbours   x D^-½ NᵀN, with each column's strongest co-occurrences alone
    popularity   the columns' counts, times that of the row

Components find broad tastes, and neighbours find groups that are too many and small for a low
rank. :mod:`.presence_fit` chooses λ and the blend.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import scipy.sparse

from latentia.core.arrays import Arrays, Counts, Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Amount
from latentia.matrices.entries import Entries
from latentia.matrices.exposure import damping
from latentia.matrices.fitted import Completer, FittedMatrix

_CELLS_AT_ONCE = 2_000_000  # which bounds the memory
_MAX_TABLE_SHARE = 0.5  # a fuller table of one value is a constant with a few gaps
_NEIGHBOURS = ("neighbours.weights", "neighbours.columns", "neighbours.starts")


def shows_presence(entries: Entries) -> bool:
    """Return whether all that some entries say is which cells have one."""
    if (entries.values != entries.values[0]).any():
        return False
    n_cells = len(np.unique(entries.rows)) * len(np.unique(entries.columns))
    if entries.is_table and len(entries.values) > _MAX_TABLE_SHARE * np.prod(entries.shape):
        return False
    return len(entries.values) < n_cells


class Blend(msgspec.Struct, frozen=True):
    """The value of every entry, λ, and the factor on each part of the scores."""

    value: float
    penalty: Amount
    components: Amount
    neighbours: Amount
    popularity: Amount


@dataclass(frozen=True, kw_only=True)
class PresenceMatrix(FittedMatrix):
    """Its predictions are scores. The factors are those of N, with singular values less λ.

    The baseline is the share of the rows that have each column, which an empty row gets.
    """

    blend: Blend
    neighbours: Counts

    @cached_property
    def _ones(self) -> Counts:
        starts, columns = self.seen
        return scipy.sparse.csr_array((np.ones(len(columns)), columns, starts), self.shape)

    @cached_property
    def _sides(self) -> tuple[Floats, Floats]:
        """The two sides of the components' part."""
        right, values = self.factors.right, self.factors.values
        damped = damping(self._ones.sum(axis=0))[:, None]
        return right * damped * (values / (values + self.blend.penalty)), right / damped

    def scores(self, rows: Counts) -> Floats:
        """Return whole rows, from a one in each column that they have."""
        blend = self.blend
        into, out_of = self._sides
        counts = rows.sum(axis=1)
        result = blend.components * (rows @ into) @ out_of.T
        result += blend.neighbours * (rows @ self.neighbours).toarray()
        result += np.outer(np.where(counts, blend.popularity * counts, 1), self.baseline.columns)
        return np.asarray(result)

    def whole_rows(self, rows: Integers) -> Floats:
        """Return the scores of fitted rows."""
        return self.scores(self._ones[rows])

    def scores_at(self, rows: Integers, columns: Integers) -> Floats:
        """Return the scores at some positions."""
        result = np.where(columns >= 0, self.baseline.columns[columns], 0)
        known = np.flatnonzero((rows >= 0) & (columns >= 0))
        known = known[np.argsort(rows[known])]
        distinct, places = np.unique(rows[known], return_inverse=True)
        at_once = _CELLS_AT_ONCE // self.shape[1] + 1
        for first in range(0, len(distinct), at_once):
            own = slice(*places.searchsorted([first, first + at_once]))
            whole = self.whole_rows(distinct[first : first + at_once])
            result[known[own]] = whole[places[own] - first, columns[known[own]]]
        return result

    def check_values(self, entries: Entries) -> None:
        """Refuse other values, since a 0 among ones would be taken for a like."""
        if len(others := entries.values[entries.values != self.blend.value]):
            raise LatentiaError(
                f"Every value in the fit was {self.blend.value:g}, so an entry only says that a "
                f"row has a column. But {len(others):,} of these have another value, such as "
                f"{others[0]:g}. Leave out what a row does not have."
            )

    def located(self, entries: Entries, by_position: bool = False) -> Entries:
        """Return other entries at this matrix's positions."""
        self.check_values(entries)
        return super().located(entries, by_position)

    def fold_in(self, entries: Entries, draw: Completer | None = None) -> tuple[Floats, Any]:
        """Return the scores of new rows, and which cells have nothing of their own to go on."""
        self.check_values(entries)
        rows = self.known(entries).ones().to_sparse()
        unseen = (rows.sum(axis=1) == 0)[:, None] | ~np.append(self.observed[1], False)
        return np.pad(self.scores(rows), [(0, 0), (0, 1)]), unseen

    def export(self) -> tuple[dict[str, Any], Arrays]:
        """Return the matrix as JSON values and arrays."""
        state, arrays = super().export()
        own = self.neighbours
        parts = own.data.astype(np.float32), own.indices.astype(np.int32), own.indptr
        state["presence"] = msgspec.to_builtins(self.blend)
        return state, arrays | dict(zip(_NEIGHBOURS, parts, strict=True))

    @classmethod
    def restored(cls, state: dict[str, Any], arrays: Arrays, adds_baseline: bool) -> PresenceMatrix:
        """Check and undo :meth:`export`."""
        shared = {name: array for name, array in arrays.items() if name not in _NEIGHBOURS}
        plain = FittedMatrix.restored(state, shared, adds_baseline)
        parts = tuple(arrays[name] for name in _NEIGHBOURS)
        neighbours = scipy.sparse.csr_array(parts, (plain.shape[1],) * 2)
        neighbours.check_format(full_check=True)  # SciPy uses the indices unchecked
        if not np.isfinite(neighbours.data).all() or (plain.factors.values <= 0).any():
            raise LatentiaError("its weights are out of range")
        blend = msgspec.convert(state["presence"], Blend)
        return cls(**vars(plain), blend=blend, neighbours=neighbours)
