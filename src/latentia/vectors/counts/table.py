"""A words × words table of counts that need not fit in memory."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from latentia.core.arrays import Counts, Integers
from latentia.core.compute.threads import shards
from latentia.core.errors import LatentiaError
from latentia.core.storage.spool import Handle, Spool

_SHARD_ENTRIES = 1_000_000  # that a thread holds at once
_MAX_BLOCKS, _MAX_PER_BLOCK = 256, 2**16  # a record gives its place in a block 16 bits


@dataclass(frozen=True)
class MemoryBudget:
    """A memory budget in bytes, and the folder for what exceeds it."""

    memory: int
    folder: str | os.PathLike[str] | None

    def spool(self, share: float) -> Spool:
        """Return a store that may use this share of the memory."""
        return Spool(share * self.memory, self.folder)


def block_count(n_words: int) -> int:
    """Return B, a power of two. Word w is in block w mod B, so blocks are alike in frequency."""
    if n_words > _MAX_BLOCKS * _MAX_PER_BLOCK:
        raise LatentiaError(
            f"{n_words:,} words are above the limit of {_MAX_BLOCKS * _MAX_PER_BLOCK:,}. "
            "Raise the minimum count."
        )
    wanted = max(1, min(32, n_words // 256), n_words // 4096)
    return min(_MAX_BLOCKS, 1 << (wanted.bit_length() - 1))


class CooccurrenceTable:
    """Counts in shards of rows. A shard lies in one block, and is the sum of the parts added to it.

    ``max_entries`` bounds each row's non-zeros. A stored value is ``scale`` times its count.
    """

    def __init__(self, max_entries: Integers, scale: int, spool: Spool) -> None:
        self._scale, self._spool = scale, spool
        self.n_words = len(max_entries)
        self.n_blocks = block_count(self.n_words)
        #: The rows of each shard.
        self.rows: list[Integers] = []
        #: The shards of each block.
        self.blocks: list[range] = []
        for block in range(self.n_blocks):
            rows = np.arange(block, self.n_words, self.n_blocks)
            first = len(self.rows)
            self.rows += [rows[run] for run in shards(max_entries[rows] + 1, _SHARD_ENTRIES)]
            self.blocks.append(range(first, len(self.rows)))
        self._parts: list[list[list[Handle]]] = [[] for _ in self.rows]

    def add(self, shard: int, values: Any, columns: Integers, starts: Integers) -> None:
        """Add to a shard, in CSR form with sorted columns."""
        if len(values):
            self._parts[shard].append(list(map(self._spool.put, (values, columns, starts))))

    def add_matrix(self, counts: Counts) -> None:
        """Add to every shard."""
        for shard, rows in enumerate(self.rows):
            part = counts[rows]
            self.add(shard, part.data, part.indices, part.indptr)

    def take(self, shard: int) -> Counts:
        """Return a shard's counts, and forget them."""
        shape = len(self.rows[shard]), self.n_words
        total = scipy.sparse.csr_array(shape)
        for number, handles in enumerate(self._parts[shard]):
            part = scipy.sparse.csr_array(tuple(map(self._spool.get, handles)), shape=shape)
            total = total + part if number else part
        self._parts[shard].clear()
        total.data = total.data / self._scale
        return total
