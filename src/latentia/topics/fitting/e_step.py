"""What a topic model gives the large-corpus algorithm: an E step over a shard's documents.

An E step keeps nothing between calls. Every term is rounded to a multiple of 2⁻¹⁶, so that sums of
up to 10¹¹ are exact, and neither the cut into shards nor the order of adding changes a bit.
"""

import math
import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from latentia.core.arrays import FIXED_POINT, Counts, Csr, Floats, Integers, padded_zeros
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import prefetch
from latentia.text.shards.shard import Shard
from latentia.topics.fitting.seeds import hits_of

_AHEAD = 4  # entries, whose rows are fetched before they are needed
_ADDING = threading.Lock()
#: A sum has a row for each word, then these: a statistic of each topic, which is kept with the
#: fold's counts; another, which is not; and a row that starts with the objective.
BY_TOPIC, SPARE, OBJECTIVE = LAST_ROWS = -3, -2, -1


def to_fixed_point(values: Floats) -> Floats:
    """Round terms so that their sums are exact."""
    return np.asarray(np.rint(values * FIXED_POINT) / FIXED_POINT)


@dataclass(frozen=True)
class EStep(ABC):
    """One model's E step, over the documents whose hash is in a range.

    ``table`` is φ as words × topics, and ``prior`` is on a document's topics. ``confinement`` has
    the seed words of each confined topic, one of which a document needs to use it.
    """

    #: Passes that come before the objective is measured.
    warm_up: ClassVar[int] = 0
    #: The steps of a fit in memory that a pass is worth, when its gain is held against ``tol``.
    steps_per_pass: ClassVar[int] = 1

    table: Floats
    prior: Floats
    targets: Integers
    hash_range: tuple[float, float]
    key: int
    confinement: dict[int, Integers] = field(default_factory=dict)
    log_prior: float = 0.0

    @staticmethod
    def keeps_own(n_documents: Floats, others: Floats) -> NDArray[np.bool_]:
        """Return the topics whose φ is made from a fold's own counts as well as the ``others``."""
        return np.zeros(len(n_documents), bool)

    @staticmethod
    def new_table(n_words: int, n_topics: int) -> Floats:
        """Return zeros in the layout that the step wants φ in."""
        return padded_zeros(n_words, n_topics, np.float32)

    def prepared(self, smoothing: float, n_documents: Floats, warmed: float) -> Self:
        """Return the step ready to run, when this share of the warm-up is over."""
        return self

    @abstractmethod
    def confined(self, closed: Integers, opened: Integers) -> Self:
        """Return the step for documents to which some confined topics are closed, and some open."""

    @abstractmethod
    def expect(self, counts: Counts, rows: Integers, total: Floats) -> Floats:
        """Add some documents' expected counts to a sum, and return each one's objective."""

    def zeros(self) -> Floats:
        """Return an empty sum."""
        return np.zeros((len(self.table) + len(LAST_ROWS), len(self.prior)))

    def add(self, shard: Shard, total: Floats) -> None:
        """Add a shard's documents to a sum. The first shard brings the range's log prior."""
        low, high = self.hash_range
        rows = shard.rows(low, high)
        counts = shard.counts(rows, self.targets, len(self.table))
        groups = self._groups(counts)
        # A shard has few of the words. With a table of those alone, a thread needs little memory.
        places = np.zeros(len(self.table), np.int32)
        places[counts.indices] = 1
        used = np.flatnonzero(places)
        places[used] = np.arange(len(used))
        counts = csr_array(
            (counts.data, places[counts.indices], counts.indptr), (len(rows), len(used))
        )
        own = replace(self, table=self.table.take(used, axis=0))
        part = own.zeros()
        terms = np.zeros(len(rows))
        for members, closed, opened in groups:
            step = own.confined(closed, opened) if self.confinement else own
            some = counts if len(groups) == 1 else counts[members]
            terms[members] = step.expect(some, shard.first_row + rows[members], part)
        log_prior = 0.0 if shard.first_row else self.log_prior * (high - low)
        part[OBJECTIVE, 0] = to_fixed_point(np.append(terms, log_prior)).sum()
        with _ADDING:
            _add_rows(part, np.append(used, LAST_ROWS), total)

    def _groups(self, counts: Counts) -> list[tuple[Integers, Integers, Integers]]:
        """Return groups of rows, each with the confined topics that are closed and open to it."""
        if not counts.shape[0]:
            return []
        if not self.confinement:
            return [(np.arange(counts.shape[0]), np.zeros(0, int), np.zeros(0, int))]
        topics = np.array(list(self.confinement))
        allowed = hits_of(counts, list(self.confinement.values())) > 0
        patterns, numbers = np.unique(allowed, axis=0, return_inverse=True)
        return [
            (np.flatnonzero(numbers.ravel() == number), topics[~is_open], topics[is_open])
            for number, is_open in enumerate(patterns)
        ]


@kernel
def _add_rows(part: Floats, rows: Integers, total: Floats) -> None:
    for place in range(len(rows)):
        row = rows[place]
        for k in range(part.shape[1]):
            total[row, k] += part[place, k]


@kernel
def add_responsibilities(matrix: Csr, weights: Floats, table: Floats, total: Floats) -> Floats:
    """Divide each count among the topics by θ_k φ_kw or, with an empty table, by θ_k.

    Return each document's log probability under those terms. A weight of zero costs no time.
    """
    indptr, indices, data = matrix
    logs = zeros(len(weights), np.float64)
    topics, shares = zeros(total.shape[1], np.uint32), zeros(total.shape[1], np.float64)
    for row in range(len(weights)):
        n_used = 0
        for k in range(len(topics)):
            topics[n_used] = k
            n_used += weights[row, k] > 0
        for entry in range(indptr[row], indptr[row + 1]):
            word, mass = np.uint32(indices[entry]), 0.0
            later = indices[min(entry + _AHEAD, len(indices) - 1)] * len(topics)
            for k in range(0, len(topics), 8):
                prefetch(total, later + k)
            for place in range(n_used):
                k = topics[place]
                shares[place] = np.float64(weights[row, k]) * (table[word, k] if len(table) else 1)
                mass += shares[place]
            scale = data[entry] * FIXED_POINT / mass
            logs[row] += data[entry] * math.log(mass)
            for place in range(n_used):
                total[word, topics[place]] += np.rint(shares[place] * scale) / FIXED_POINT
    return logs
