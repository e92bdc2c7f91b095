"""Put a table's columns on one scale, so that none outweighs the others by its units alone."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.matrices.algebra.sparse import Factors
from latentia.matrices.entries import Entries

_RATINGS_SHARE = 0.2  # of its cells: people rate few of the items
_RATINGS_RANGE = 20  # the largest column's size over the smallest's: stars share one scale


@dataclass(frozen=True)
class Scales:
    """A value is its column's centre, plus its standard score times the column's spread.

    Each array ends with a typical figure, for position -1: a column that was never seen.
    """

    centres: Floats
    spreads: Floats

    @classmethod
    def of(cls, entries: Entries, centred: bool) -> Scales:
        """Return means and standard deviations or, about zero, root mean squares."""
        at, width = entries.columns, entries.shape[1]
        counts = np.bincount(at, minlength=width)
        sizes = np.zeros(width)
        np.maximum.at(sizes, at, np.abs(entries.values))
        values = entries.values / np.where(sizes > 0, sizes, 1)[at]  # whose squares cannot vanish
        means = centred * np.bincount(at, values, width) / np.maximum(counts, 1)
        spreads = np.sqrt(np.bincount(at, (values - means[at]) ** 2, width) / np.maximum(counts, 1))
        seen = np.append(counts > 0, False)
        figures = sizes * means, sizes * spreads
        return cls(*(np.where(seen, np.append(x, 0), x[counts > 0].mean()) for x in figures))

    def standardised(self, entries: Entries) -> Entries:
        """Return the entries as standard scores. Those of a constant column are zero."""
        spreads = np.where(self.spreads > 0, self.spreads, np.inf)[entries.columns]
        return replace(entries, values=(entries.values - self.centres[entries.columns]) / spreads)

    def in_units(self, scores: Floats, columns: Integers) -> Floats:
        """Undo :meth:`standardised`."""
        return self.centres[columns] + self.spreads[columns] * scores

    def stretched(self, factors: Factors) -> Factors:
        """Return the singular value decomposition of a matrix of scores times the spreads."""
        columns = self.spreads[:-1, None] * factors.right * factors.values
        right, values, turn = np.linalg.svd(columns, full_matrices=False)
        return Factors(factors.left @ turn.T, values, right)


def limits_of(entries: Entries, by_column: bool) -> tuple[Floats, Floats]:
    """Return the least and the greatest value: of each column that has any, or else of all."""
    size = entries.shape[1] + 1
    values = entries.values
    least, greatest = np.full(size, values.min()), np.full(size, values.max())
    if by_column:
        least[entries.columns] = greatest[entries.columns] = values
        np.minimum.at(least, entries.columns, values)
        np.maximum.at(greatest, entries.columns, values)
    return least, greatest


def may_differ_in_units(entries: Entries) -> bool:
    """Return whether entries are a table's, but not a table of ratings: sparse, and of one size."""
    if not entries.is_table or len(entries.values) >= _RATINGS_SHARE * np.prod(entries.shape):
        return entries.is_table
    sizes = Scales.of(entries, centred=False).spreads
    return bool(sizes.max() > _RATINGS_RANGE * sizes.min(where=sizes > 0, initial=np.inf))
