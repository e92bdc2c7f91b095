"""Which columns a row is likely to choose, whatever it would make of them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from latentia.core.arrays import Floats, Integers
from latentia.core.compute.threads import ThreadPool
from latentia.matrices.algebra.ridge import Lines
from latentia.matrices.entries import HELD_OUT, Entries
from latentia.matrices.exposure import Exposure

_UNEVEN = 4  # the variance of the columns' counts, over that of cells dropped at random
_BLENDS = 0.0, 0.5, 0.99  # the last hundredth orders the columns that the components rule out
_TOP = 10  # a blend is judged on lists as long as those that users get
_MAX_CELLS, _FEWEST_ROWS = 3_000_000, 100  # that it is judged on, which bounds the time


@dataclass(frozen=True)
class Propensity:
    """How likely a row is to have an entry in each column, up to a factor of the row's own.

    It blends the columns' ``counts`` with the row's own entries, smoothed by the exposure. Held-out
    entries choose the ``blend``, so where rows are all alike it is popularity alone.
    """

    counts: Integers
    #: Whether rows seem to choose their columns. If not, all propensities are the same.
    chosen: bool
    exposure: Exposure | None = None
    blend: float = 0.0

    @classmethod
    def of(cls, starts: Integers, columns: Integers, width: int) -> Propensity:
        """Learn them from each row's start among the entries, and the entries' columns."""
        counts, lengths = np.bincount(columns, minlength=width), np.diff(starts)
        used = counts[counts > 0]
        share = used.mean() / np.count_nonzero(lengths)
        if share > 0.5 or used.var() <= _UNEVEN * used.mean() * (1 - share):
            return cls(counts, False)
        rows = np.repeat(np.arange(len(lengths)), lengths)
        entries = Entries(rows, columns, np.ones(len(rows), np.float32), (len(lengths), width))
        with threadpool_limits(1, "blas"):
            found = cls._fitted(entries)
            return replace(found, blend=cls._best_blend(entries)) if found.exposure else found

    @classmethod
    def _fitted(cls, entries: Entries) -> Propensity:
        with ThreadPool(1) as workers:
            sides = Lines.both(entries)
            return cls(sides[1].counts, True, Exposure.of(sides, workers))

    @classmethod
    def _best_blend(cls, entries: Entries) -> float:
        """Return the one that puts most held-out entries at the top of their rows."""
        rng = np.random.default_rng(0)
        held = rng.random(len(entries.values)) < HELD_OUT
        train, test = entries.take(~held), entries.take(held)
        n_rows = max(_FEWEST_ROWS, _MAX_CELLS // entries.shape[1])
        rows = rng.permutation(np.unique(test.rows))[:n_rows]
        trial = cls._fitted(train)
        taken, wanted = (each.to_sparse()[rows].toarray() for each in (train, test))

        def hits(blend: float) -> float:
            costs = np.where(taken > 0, 0, -replace(trial, blend=blend)(taken))
            return float(np.take_along_axis(wanted, costs.argpartition(_TOP)[:, :_TOP], 1).sum())

        return max(_BLENDS, key=hits)

    def __call__(self, taken: Floats) -> Floats:
        """Return the propensities of rows that have a one in each column with an entry."""
        counts = self.counts
        popularity = (taken.sum(axis=1, keepdims=True) + 1) * (counts / counts.sum())
        if self.exposure is None or not self.blend:
            return np.asarray(popularity)
        right = self.exposure.right
        damped = counts + counts[counts > 0].mean()
        smoothed = taken @ right * self.exposure.trust @ (right.T * damped)
        return np.asarray(self.blend * smoothed.clip(min=0) + (1 - self.blend) * popularity)
