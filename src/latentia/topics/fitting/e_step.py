"""The E step over a shard: how many tokens of each word each topic has, with the topics fixed.

It keeps nothing between calls. Every term is rounded to a multiple of 2⁻¹⁶, so that sums of up to
10¹¹ are exact, and neither the cut into shards nor the order of adding changes a bit.
"""

import math
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from latentia.core.arrays import FIXED_POINT, Counts, Floats, Integers, padded_zeros
from latentia.core.compute.jit import kernel
from latentia.text.shards.shard import Shard

_ADDING = threading.Lock()


def to_fixed_point(values: Floats) -> Floats:
    """Round terms so that their sums are exact."""
    return np.asarray(np.rint(values * FIXED_POINT) / FIXED_POINT)


@dataclass(frozen=True)
class EStep(ABC):
    """One model's E step, over the documents whose hash is in a range.

    Its sum has a row for each word, then one of documents by topic, and one that starts with the
    log likelihood. ``table`` is φ as words × topics, and ``prior`` is on a document's topics.
    """

    #: Whether a fold is weighed against the other folds' counts alone.
    leaves_fold_out: ClassVar[bool] = True

    table: Floats
    prior: Floats
    targets: Integers
    hash_range: tuple[float, float]
    key: int

    @staticmethod
    def new_table(n_words: int, n_topics: int) -> Floats:
        """Return zeros in the layout that the step wants φ in."""
        return padded_zeros(n_words, n_topics, np.float32)

    def prepared(self, smoothing: float, n_documents: Floats) -> tuple[Self, float]:
        """Return the step ready to run, and the log prior of its parameters."""
        return self, 0.0

    @abstractmethod
    def expect(self, counts: Counts, rows: Integers, total: Floats) -> Floats:
        """Add some documents' expected counts to a sum, and return each one's objective."""

    def zeros(self) -> Floats:
        """Return an empty sum."""
        return np.zeros((len(self.table) + 2, len(self.prior)))

    def add(self, shard: Shard, total: Floats) -> None:
        """Add a shard's documents to a sum."""
        rows = shard.rows(*self.hash_range)
        counts = shard.counts(rows, self.targets, len(self.table))
        # A shard has few of the words. With a table of those alone, a thread needs little memory.
        used = np.unique(counts.indices)
        places = np.empty(len(self.table), np.int32)
        places[used] = np.arange(len(used))
        counts = csr_array(
            (counts.data, places[counts.indices], counts.indptr), (len(rows), len(used))
        )
        own = replace(self, table=self.table.take(used, axis=0))
        part = own.zeros()
        if len(rows):
            part[-1, 0] = to_fixed_point(own.expect(counts, shard.first_row + rows, part)).sum()
        with _ADDING:
            _add_rows(part, np.r_[used, len(total) - 2, len(total) - 1], total)


@kernel
def _add_rows(part: Floats, rows: Integers, total: Floats) -> None:
    for place, row in enumerate(rows):
        for k in range(part.shape[1]):
            total[row, k] += part[place, k]


@kernel
def add_responsibilities(
    indptr: Integers, indices: Integers, data: Floats, weights: Floats, table: Floats, total: Floats
) -> Floats:
    """Divide each count among the topics by θ_k φ_kw or, with an empty table, by θ_k.

    Return each document's log probability under those terms.
    """
    shares, logs = np.zeros(total.shape[1]), np.zeros(len(weights))
    for row in range(len(weights)):
        for entry in range(indptr[row], indptr[row + 1]):
            word, mass = indices[entry], 0.0
            for k in range(len(shares)):
                shares[k] = np.float64(weights[row, k]) * (table[word, k] if len(table) else 1.0)
                mass += shares[k]
            scale = data[entry] * FIXED_POINT / mass
            logs[row] += data[entry] * math.log(mass)
            for k in range(len(shares)):
                total[word, k] += np.rint(shares[k] * scale) / FIXED_POINT
    return logs
