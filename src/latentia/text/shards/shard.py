"""A run of documents that is worked on as one piece, here or on another machine."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse

from latentia.core.arrays import Counts, Integers, offsets
from latentia.core.compute.threads import shards
from latentia.text.counts import canonical
from latentia.text.words.tokens import Tokens

_MAX_TOKENS, _MIN_SHARDS = 400_000, 16  # when counts in memory are cut up
_GOLDEN = 0x9E3779B97F4A7C15  # 2⁶⁴ over the golden ratio, whose multiples spread most evenly


@dataclass(frozen=True)
class Shard:
    """Document ``first_row + d`` of the corpus is ``ids[starts[d] : starts[d + 1]]``."""

    first_row: int
    starts: Integers
    ids: Integers

    @classmethod
    def of_counts(cls, counts: Counts, rows: slice) -> Shard:
        """Spell out some rows of whole counts."""
        part = counts[rows]
        ids = np.repeat(part.indices.astype(np.int32), part.data.astype(np.int64))
        return cls(rows.start, offsets(part.sum(axis=1).astype(np.int64)), ids)

    def rows(self, low: float = 0, high: float = 1) -> Integers:
        """Return the documents whose row's Fibonacci hash, from 0 to 1, is in a range."""
        rows = np.arange(len(self.starts) - 1)
        hashes = ((rows + self.first_row).astype(np.uint64) * np.uint64(_GOLDEN) >> 11) / 2**53
        return rows[(low <= hashes) & (hashes < high)]

    def tokens(self, rows: Integers) -> Tokens:
        """Return some of the documents, without the words' spellings."""
        return Tokens([], self.ids, self.starts).take(rows)

    def counts(self, rows: Integers, targets: Integers, width: int) -> Counts:
        """Count some documents, with word ``i`` in column ``targets[i]`` unless that is -1."""
        tokens = self.tokens(rows)
        columns = targets[tokens.ids]
        kept = columns >= 0
        entries = np.ones(np.count_nonzero(kept)), columns[kept], offsets(kept)[tokens.starts]
        return canonical(scipy.sparse.csr_array(entries, shape=(len(rows), width)))


@dataclass(frozen=True)
class Stream:
    """A corpus as a model sees it: shards to load, and the column of each of their words."""

    loaders: Sequence[Callable[[], Shard]]
    targets: Integers
    width: int

    @classmethod
    def of_counts(cls, counts: Counts) -> Stream:
        """Cut whole counts into shards."""
        costs, width = counts.sum(axis=1) + 1, counts.shape[1]
        cuts = shards(costs, min(_MAX_TOKENS, costs.sum() / _MIN_SHARDS))
        loaders = [partial(Shard.of_counts, counts, rows) for rows in cuts]
        return cls(loaders, np.arange(width, dtype=np.int32), width)

    def sample(self, share: float) -> tuple[Integers, Counts]:
        """Return a share of the documents from all over the corpus: their rows and their counts."""
        rows, parts = [], []
        for load in self.loaders:
            shard = load()
            rows.append(shard.first_row + (chosen := shard.rows(high=share)))
            parts.append(shard.counts(chosen, self.targets, self.width))
        return np.concatenate(rows), canonical(scipy.sparse.vstack(parts, format="csr"))
