"""Sums over shards, and the form in which they are kept and sent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Floats, Integers
from latentia.core.compute.allocation import empty
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import trailing_zeros


class Accumulator(Protocol):
    """Something to add up over shards. Its sums must be exact, so that their order is free."""

    def zeros(self) -> Floats:
        """Return an empty sum, which is a table."""

    def add(self, shard: Any, total: Floats) -> None:
        """Add a shard's part to a sum, which other threads may be adding to."""


@dataclass(frozen=True, eq=False)
class Packed:
    """A table without its zeros: a bit for each cell, and the non-zero ``values`` as float32.

    The few values that float32 rounds are listed too, with what it left over, so nothing is lost.
    """

    shape: tuple[int, ...]
    bits: NDArray[np.int64]
    values: Floats
    rounded: Integers
    remainders: Floats

    @classmethod
    def of(cls, table: Floats) -> Packed:
        """Pack a table."""
        cells = np.ascontiguousarray(table, np.float64).reshape(-1)
        flags = np.packbits(present := cells != 0, bitorder="little")
        bits = np.pad(flags, (0, -len(flags) % 8)).view(np.int64)
        exact = _take(cells, bits, int(np.count_nonzero(present)))
        values = exact.astype(np.float32)
        rounded = np.flatnonzero(values != exact)
        return cls(table.shape, bits, values, rounded, exact[rounded] - values[rounded])

    def add_to(self, table: Floats, columns: NDArray[np.bool_] | None = None) -> None:
        """Add the float32 values to as many rows as a table has, in some columns or all."""
        scales = np.ones(self.shape[1]) if columns is None else columns
        _add(self.bits, self.values, scales.astype(np.float32), table)

    def unpacked(self) -> Floats:
        """Undo :meth:`of`."""
        self.add_to(table := np.zeros(self.shape))
        if len(self.rounded):
            cells = table.reshape(-1)
            cells[np.flatnonzero(cells != 0)[self.rounded]] += self.remainders
        return table


@kernel
def _take(cells: Floats, bits: Integers, n_values: int) -> Floats:
    values, place = empty(n_values, np.float64), 0
    for group in range(len(bits)):
        left = bits[group]
        while left:
            values[np.uint64(place)] = cells[np.uint64(64 * group + trailing_zeros(left))]
            place, left = place + 1, left & left - 1
    return values


@kernel
def _add(bits: Integers, values: Floats, scales: Floats, table: Floats) -> None:
    place = row = start = 0  # the row starts at this cell
    for group in range(len(bits)):
        left = bits[group]
        while left:
            cell = 64 * group + trailing_zeros(left)
            while cell >= start + len(scales):
                row, start = row + 1, start + len(scales)
            if row < len(table):
                column = np.uint64(cell - start)
                table[np.uint64(row), column] += values[np.uint64(place)] * scales[column]
            place, left = place + 1, left & left - 1
