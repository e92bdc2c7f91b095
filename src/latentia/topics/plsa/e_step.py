"""pLSA's E step over shards: fit each document's θ afresh, by EM from an even start.

A document's words are copied side by side, sixteen to a vector, with a row for each topic. The rows
of topics that fade are then dropped, so the later steps are cheap and the counts are sparse.
"""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import WIDTH, Counts, Csr, Floats, Integers, csr, padded_width
from latentia.core.compute.allocation import empty
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, load, store
from latentia.core.compute.simd import total as across
from latentia.topics.fitting.e_step import EStep, add_responsibilities

FOLDING_STEPS = 20  # of EM for each document; a pass's time grows with them
_FADED = np.float32(0.01)  # tokens; a topic with fewer, and still falling, leaves the document


class PlsaEStep(EStep):
    """``prior`` smooths θ."""

    steps_per_pass = FOLDING_STEPS // 2

    @staticmethod
    def keeps_own(n_documents: Floats, others: Floats) -> NDArray[np.bool_]:
        """Return every topic, as plain EM has it."""
        return np.ones(len(n_documents), bool)

    def prepared(self, smoothing: float, n_documents: Floats, warmed: float) -> Self:
        """Add the smoothing's log prior."""
        logs = np.log(self.table[:, : len(self.prior)])
        return replace(self, log_prior=smoothing * logs.sum(dtype=np.float64))

    def confined(self, closed: Integers, opened: Integers) -> Self:
        """Give the closed topics no words."""
        table = self.table.copy()
        table[:, closed] = 0
        return replace(self, table=table)

    def expect(self, counts: Counts, rows: Integers, total: Floats) -> Floats:
        """Divide each count among the topics by θ_dk φ_kw."""
        smoothing = float(self.prior[0])
        weights = folded(counts, self.table, len(self.prior), smoothing)
        logs = add_responsibilities(csr(counts), weights, self.table, total)
        return logs + smoothing * np.log(weights, dtype=float).sum(axis=1) if smoothing else logs


def folded(counts: Counts, table: Floats, n_topics: int, smoothing: float) -> Floats:
    """Return each document's θ, given a padded φ."""
    weights = np.zeros((counts.shape[0], n_topics), np.float32)
    longest = padded_width(int(np.diff(counts.indptr).max()))
    _fold(csr(counts), table, np.float32(smoothing), longest, weights)
    return weights


@kernel
def _fold(  # noqa: C901 (its steps are inner functions, since those are compiled in place)
    matrix: Csr, table: Floats, smoothing: np.float32, longest: int, weights: Floats
) -> None:
    indptr, indices, data = matrix
    n_topics = weights.shape[1]
    rows, topics = empty(n_topics * longest, np.float32), empty(n_topics, np.int64)
    counts, ratios = empty(longest, np.float32), empty(longest, np.float32)
    tokens = empty(n_topics, np.float32)  # θ, times the document's smoothed length

    def gather(first: int, n_words: int, width: int) -> None:
        """Copy a document's words. The last is repeated to fill a vector, with a count of zero."""
        for place in range(width):
            entry = first + min(place, n_words - 1)
            word, counts[place] = np.uint32(indices[entry]), data[entry] * (place < n_words)
            for k in range(n_topics):
                rows[np.uint64(k * width + place)] = table[word, k]

    def divide(n_left: int, width: int) -> None:
        """Set each word's count over its probability."""
        for at in range(0, width, WIDTH):
            running = fill(0)
            for place in range(n_left):
                running = running + fill(tokens[place]) * load(rows, topics[place] * width + at)
            store(ratios, at, load(counts, at) / running)

    def update(n_left: int, width: int, least: np.float32) -> int:
        n_kept = 0
        for place in range(n_left):
            k, before, running = topics[place], tokens[place], fill(0)
            for at in range(0, width, WIDTH):
                running = running + load(ratios, at) * load(rows, k * width + at)
            after = before * across(running) + smoothing
            topics[np.uint64(n_kept)], tokens[np.uint64(n_kept)] = k, after
            n_kept += (after >= least) | (after >= before)
        return n_kept

    for row in range(len(weights)):
        size = indptr[row + 1] - indptr[row]
        padded = (size + WIDTH - 1) & -WIDTH
        n_used = n_topics
        gather(indptr[row], size, padded)
        length = smoothing * n_topics
        for entry in range(size):
            length += counts[entry]
        for k in range(n_topics):
            topics[k], tokens[k] = k, length / n_topics if size else 1
        least = np.float32(0 if smoothing else min(_FADED, length / n_topics / 10))
        for _ in range(FOLDING_STEPS if size else 0):
            divide(n_used, padded)
            n_used = update(n_used, padded, least)
        mass = np.float32(0)
        for place in range(n_used):
            mass += tokens[place]
        for place in range(n_used):
            weights[row, topics[place]] = tokens[place] / mass
