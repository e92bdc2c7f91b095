"""Each entry's feature: p(k | w), as learned from all the other documents.

As entries × topics they would be the largest thing in a refit. But a feature is its word's row of
one table, less the entry's own few tokens, so only those are kept.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from latentia.core.arrays import Counts, Csr, Floats, Integers, csr
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import prefetch

_AHEAD = 12  # entries, whose rows are fetched from memory meanwhile


@dataclass(frozen=True)
class Features:
    """The feature of entry e is ``(table[words[e]] - own[e]) * scales[e]``."""

    words: Integers
    #: Words × topics: the tokens, with the prior added.
    table: Floats
    #: Entries × topics: the tokens, on average over a chain's samples.
    own: Counts
    scales: Floats

    @classmethod
    def of(cls, counts: Counts, entries: Integers, samples: Integers, prior: Floats) -> Self:
        """Count samples × tokens of topics. ``entries`` has each token's place in the counts."""
        n_topics = prior.shape[1]
        firsts = np.arange(counts.nnz + 1) * n_topics
        firsts = firsts.astype(np.int32 if firsts[-1] < 2**31 else np.int64)
        cells = (firsts[entries] + samples).ravel()
        cells.sort()
        starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
        cells, tokens = cells[starts], np.diff(starts, append=len(cells)) / len(samples)
        topics, indptr = cells % n_topics, np.searchsorted(cells, firsts).astype(firsts.dtype)
        own = csr_array((tokens, topics, indptr), (counts.nnz, n_topics))
        by_word = np.repeat(counts.indices, np.diff(indptr)) * np.int64(n_topics) + topics
        table = prior + np.bincount(by_word, tokens, prior.size).reshape(prior.shape)
        return cls(
            counts.indices, table, own, 1 / (table.sum(axis=1)[counts.indices] - counts.data)
        )

    def sums(self, entries: Integers, groups: Integers, weights: Floats, n_groups: int) -> Floats:
        """Return groups × topics: some entries' features, weighted, and added up by group."""
        sums = np.zeros((n_groups, self.table.shape[1]))
        entries = entries.astype(np.int64, copy=False)
        items = entries, groups.astype(np.int32), weights * self.scales[entries]
        _add(*items, self.words[entries], self.table, csr(self.own), sums)
        return sums


@kernel
def _add(
    entries: Integers,
    groups: Integers,
    weights: Floats,
    words: Integers,
    table: Floats,
    own: Csr,
    sums: Floats,
) -> None:
    (indptr, topics, tokens), n_topics = own, table.shape[1]
    for item in range(len(entries)):
        later = min(item + _AHEAD, len(entries) - 1)
        for k in range(0, n_topics, 8):
            prefetch(table, words[later] * n_topics + k)
        prefetch(topics, indptr[entries[later]])
        prefetch(tokens, indptr[entries[later]])
        group, word, weight = np.uint32(groups[item]), np.uint32(words[item]), weights[item]
        for k in range(n_topics):
            sums[group, k] += weight * table[word, k]
        for cell in range(indptr[entries[item]], indptr[entries[item] + 1]):
            sums[group, topics[cell]] -= weight * tokens[cell]
