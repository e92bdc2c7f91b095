"""Products with a matrix that is zero off the observed entries. Threads own whole output rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from latentia.core.arrays import WIDTH, Floats, Integers, offsets, padded, padded_zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, load, store, total
from latentia.core.compute.threads import ThreadPool, shards
from latentia.core.errors import LatentiaError
from latentia.core.storage.snapshot import Schema
from latentia.matrices.entries import Entries

_SHARD_ENTRIES = 60_000  # enough work to outweigh handing it to a thread


class Factors(Schema):
    """The matrix ``left · diag(values) · rightᵀ``."""

    left: Floats
    values: Floats
    right: Floats

    @classmethod
    def zero(cls, shape: tuple[int, int]) -> Factors:
        """Return a matrix of rank 0."""
        return cls(np.zeros((shape[0], 0)), np.zeros(0), np.zeros((shape[1], 0)))

    @classmethod
    def of(cls, left: Floats, right: Floats, max_rank: int | None = None) -> Factors:
        """Return the leading singular values and vectors of ``left @ right.T``."""
        squares, turn = np.linalg.eigh(right.T @ right)
        kept = squares > 1e-12 * squares.max(initial=0)
        turn, roots = turn[:, kept], np.sqrt(squares[kept])
        beside = turn * roots  # turns the left side, if the right one is made orthonormal
        gram = beside.T @ (left.T @ left) @ beside
        squares, order = (each[..., ::-1][..., :max_rank] for each in np.linalg.eigh(gram))
        kept = squares > 1e-10 * squares.max(initial=0)
        order, values = order[:, kept], np.sqrt(squares[kept])
        return cls(left @ (beside @ order / values), values, right @ (turn / roots @ order))

    def take(self, chosen: Any) -> Factors:
        """Return some of the components."""
        left, right = (np.ascontiguousarray(side[:, chosen]) for side in (self.left, self.right))
        return Factors(left, self.values[chosen], right)

    def times(self, factor: float) -> Factors:
        """Return a multiple of the matrix."""
        return Factors(self.left, factor * self.values, self.right)

    def sides(self) -> tuple[Floats, Floats]:
        """Return two padded tables whose rows' dot products are the entries."""
        return padded(self.left * self.values, np.float64), padded(self.right, np.float64)

    def at(self, rows: Integers, columns: Integers) -> Floats:
        """Return some entries."""
        result = np.empty(len(rows))
        _sample(rows, columns, *self.sides(), result)
        return result

    def whole_rows(self, rows: Integers | slice) -> Floats:
        """Return some rows, as a dense table."""
        return self.left[rows] * self.values @ self.right.T

    def inner(self, other: Factors) -> float:
        """Return the sum of the elementwise product with another matrix."""
        overlaps = (self.left.T @ other.left) * (self.right.T @ other.right)
        return float(self.values @ overlaps @ other.values)


class Pattern:
    """Where the observed entries are, by row and by column. ``entries`` must be in order."""

    def __init__(self, entries: Entries, workers: ThreadPool) -> None:
        self.shape = entries.shape
        self._workers = workers
        self._rows = np.asarray(entries.rows, np.int32)
        self._columns = np.asarray(entries.columns, np.int32)
        self._by_column = np.argsort(self._columns, kind="stable")
        self._indices = self._columns, self._rows[self._by_column]
        places = self._rows, self._columns
        counts = [np.bincount(at, minlength=n) for at, n in zip(places, self.shape, strict=True)]
        self._starts = [offsets(each) for each in counts]
        self._shards = [shards(each + 1, _SHARD_ENTRIES) for each in counts]
        #: The observed share of the rows and columns that have any entry.
        self.share = len(self._rows) / np.count_nonzero(counts[0]) / np.count_nonzero(counts[1])

    def _fitting(self, table: Floats, side: int, width: int | None = None) -> Floats:
        """Check a table's shape, which the kernels trust and a forged checkpoint could change."""
        if table.shape != (self.shape[side], table.shape[-1] if width is None else width):
            raise LatentiaError("The fit's state is not of this matrix. Delete its checkpoint.")
        return table

    def both_ways(self, values: Floats) -> tuple[Floats, Floats]:
        """Return values in order of row, and in order of column."""
        return values, values.take(self._by_column)

    def multiply(self, values: tuple[Floats, Floats], block: Floats, side: int) -> Floats:
        """Return ``matrix @ block`` for side 0, and ``matrix.T @ block`` for side 1."""
        width = self._fitting(block, 1 - side).shape[1]
        block = padded(block, np.float64)
        result = padded_zeros(self.shape[side], width, np.float64)
        starts = self._starts[side]
        layout = self._indices[side], values[side], block
        runs = self._shards[side]
        self._workers.each(lambda at: multiply_into(starts[at.start :], *layout, result[at]), runs)
        return result[:, :width]

    def sample(self, factors: Factors) -> Floats:
        """Return a low-rank matrix's values at the observed entries."""
        result = np.empty(len(self._rows))
        left, right = factors.sides()
        sides = self._fitting(left, 0), self._fitting(right, 1, left.shape[1])

        def work(start: int) -> None:
            part = slice(start, start + _SHARD_ENTRIES)
            _sample(self._rows[part], self._columns[part], *sides, result[part])

        self._workers.each(work, range(0, len(result), _SHARD_ENTRIES))
        return result


@kernel
def multiply_into(
    starts: Integers, indices: Integers, values: Floats, block: Floats, out: Floats
) -> None:
    """Add a sparse matrix times a padded block to ``out``, in the precision of all three."""
    width = block.shape[1]
    for row in range(len(out)):
        for k in range(0, width, WIDTH):
            sums = load(out, row * width + k)
            for n in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                sums = sums + fill(values[n]) * load(block, indices[n] * width + k)
            store(out, row * width + k, sums)


@kernel
def _sample(rows: Integers, columns: Integers, left: Floats, right: Floats, out: Floats) -> None:
    width = left.shape[1]
    for n in range(len(out)):
        sums = fill(0.0)
        for k in range(0, width, WIDTH):
            sums = sums + load(left, rows[n] * width + k) * load(right, columns[n] * width + k)
        out[n] = total(sums)
