"""Cut the counts into B × B shuffled tiles, so that threads can train without sharing a vector."""

import hashlib
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import uniform
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.spool import Handle, Spool
from latentia.vectors.counts.table import CooccurrenceTable, MemoryBudget

#: One non-zero count. ``row`` and ``column`` are places within the tile's two blocks.
RECORD = np.dtype([("row", "u2"), ("column", "u2"), ("log", "f4"), ("weight", "f4")])
_SORTING_SHARE = 1 / 8  # of the memory, for blocks that are being cut up


class Tiles:
    """The table's non-zeros with their logs and their weights f(n) = min(1, (n / x_max)^power)."""

    def __init__(self, x_max: float, power: float, key: int, spool: Spool) -> None:
        self._x_max, self._power, self._key, self._spool = x_max, power, key, spool
        self._handles: list[list[Handle]] = []
        self.n_records, self.digest = 0, ""

    @property
    def n_blocks(self) -> int:
        """B."""
        return len(self._handles)

    def at(self, row_block: int, column_block: int) -> Any:
        """Return a tile's records."""
        return self._spool.get(self._handles[row_block][column_block])

    def fill(self, table: CooccurrenceTable, budget: MemoryBudget, workers: ThreadPool) -> None:
        """Move a table's counts in. ``digest`` depends on those counts alone."""

        def cut(block: int) -> tuple[list[Handle], int, bytes]:
            with budget.spool(_SORTING_SHARE / workers.count) as scratch:
                return self._cut(table, block, scratch)

        digest = hashlib.sha256()
        with progress.task("Shuffling", table.n_blocks) as advance:
            for handles, n_records, own_digest in workers.map(cut, range(table.n_blocks)):
                self._handles.append(handles)
                self.n_records += n_records
                digest.update(own_digest)
                advance(1)
        self.digest = digest.hexdigest()

    def _cut(
        self, table: CooccurrenceTable, block: int, scratch: Spool
    ) -> tuple[list[Handle], int, bytes]:
        n_blocks, n_records = table.n_blocks, 0
        parts: list[list[Handle]] = [[] for _ in range(n_blocks)]
        digests = [hashlib.sha256() for _ in range(3)]
        for shard in table.blocks[block]:
            counts = table.take(shard)
            layout = np.diff(counts.indptr).astype(np.int32), counts.indices.astype(np.int32)
            for digest, array in zip(digests, (*layout, counts.data), strict=True):
                digest.update(array.data)
            logs = np.log(counts.data).astype(np.float32)
            weights = np.exp(self._power * np.minimum(0, logs - np.float32(np.log(self._x_max))))
            records = np.empty(len(logs), RECORD)
            ends = _deal(table.rows[shard], *layout, logs, weights, n_blocks, records)
            for own, dealt in zip(parts, np.split(records, ends[:-1]), strict=True):
                own.append(scratch.put(dealt))
            n_records += len(records)
        handles = []
        for column_block, own in enumerate(parts):
            # As plain numbers, records are copied several times faster.
            cells = np.concatenate([scratch.get(part).view(np.uint32) for part in own])
            _shuffle(cells.reshape(-1, 3), self._key, (block * n_blocks + column_block) << 34)
            handles.append(self._spool.put(cells.view(RECORD)))
        return handles, n_records, b"".join(digest.digest() for digest in digests)


@kernel
def _deal(
    rows: Integers,
    lengths: Integers,
    columns: Integers,
    logs: Floats,
    weights: Floats,
    n_blocks: int,
    records: Any,
) -> Integers:
    """Fill ``records`` in order of column block, and return where each block ends."""
    cursors, shift = zeros(n_blocks + 1, np.int64), int(np.log2(n_blocks))
    for column in columns:
        cursors[(column & (n_blocks - 1)) + 1] += 1
    for block in range(n_blocks):
        cursors[block + 1] += cursors[block]
    entry = 0
    for number, row in enumerate(rows):
        for _ in range(lengths[number]):
            block = columns[entry] & (n_blocks - 1)
            record = records[cursors[block]]
            record.row, record.column = row >> shift, columns[entry] >> shift
            record.log, record.weight = logs[entry], weights[entry]
            cursors[block] += 1
            entry += 1
    return cursors[:-1]


@kernel
def _shuffle(cells: Integers, key: int, first: int) -> None:
    for place in range(1, len(cells)):
        other = int(np.float64(uniform(key, first + place)) * (place + 1))
        for part in range(3):
            cells[place, part], cells[other, part] = cells[other, part], cells[place, part]
