"""The E step over a shard: how many tokens of each word each topic has, with the topics fixed.

It keeps nothing between calls. Every term is rounded to a multiple of 2⁻¹⁶, so that sums of up to
10¹¹ are exact, and neither the cut into shards nor the order of adding changes a bit.
"""

from __future__ import annotations

import math
import threading
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from latentia.core.arrays import WIDTH, Counts, Floats, Integers, padded
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, load, locate, prefetch, store, uniform
from latentia.core.compute.simd import total as across
from latentia.text.shards.shard import Shard

_FIXED_POINT = 2.0**16  # in a token
_BURN_IN, _KEPT_SWEEPS = 3, 2
FOLDING_STEPS = 20
_MIN_WEIGHT = np.float32(1e-15)  # keeps clear of the denormal numbers, which are slow
_ADDING = threading.Lock()


def _rounded(values: Floats) -> Floats:
    return np.asarray(np.rint(values * _FIXED_POINT) / _FIXED_POINT)


@dataclass(frozen=True)
class Expectation:
    """One E step, over the documents whose lots are in a range.

    Its sum has a row for each word, then one of documents by topic, and one that starts with the
    log likelihood. ``table`` is φ as words × topics, padded, or its log for the mixture. ``prior``
    is α for LDA, the smoothing of θ for pLSA, and the log weights for the mixture.
    """

    kind: str
    table: Floats
    prior: Floats
    targets: Integers
    lots: tuple[float, float]
    key: int

    def zeros(self) -> Floats:
        """Return an empty sum."""
        return np.zeros((len(self.table) + 2, len(self.prior)))

    def add(self, shard: Shard, total: Floats) -> None:
        """Add a shard's documents to a sum."""
        rows = shard.rows(*self.lots)
        counts = shard.counts(rows, self.targets, len(self.table))
        # A shard has few of the words. With a table of those alone, a thread needs little memory.
        used = np.unique(counts.indices)
        places = np.empty(len(self.table), np.int32)
        places[used] = np.arange(len(used))
        counts = csr_array(
            (counts.data, places[counts.indices], counts.indptr), (len(rows), len(used))
        )
        own = replace(self, table=self.table.take(used, axis=0))
        expect = {"lda": own._of_lda, "plsa": own._of_plsa, "mixture": own._of_mixture}[self.kind]
        part = own.zeros()
        if len(rows):
            part[-1, 0] = _rounded(expect(counts, shard.first_row + rows, part)).sum()
        with _ADDING:
            _add_rows(part, np.r_[used, len(total) - 2, len(total) - 1], total)

    def _of_lda(self, counts: Counts, rows: Integers, total: Floats) -> Floats:
        logs, layout = np.zeros(len(rows)), (counts.indptr, counts.indices, counts.data)
        _sample(*layout, rows, self.table, padded(self.prior), self.key, total, logs)
        return logs

    def _of_plsa(self, counts: Counts, rows: Integers, total: Floats) -> Floats:
        smoothing, layout = float(self.prior[0]), (counts.indptr, counts.indices, counts.data)
        weights = np.zeros((len(rows), self.table.shape[1]), np.float32)
        _fold(*layout, self.table, len(self.prior), np.float32(smoothing), weights)
        logs = _share_out(*layout, weights, self.table, total)
        weights = weights[:, : len(self.prior)]
        return logs + smoothing * np.log(weights, dtype=float).sum(axis=1) if smoothing else logs

    def _of_mixture(self, counts: Counts, rows: Integers, total: Floats) -> Floats:
        joint = counts @ self.table + self.prior
        weights = softmax(joint, axis=1)
        _share_out(counts.indptr, counts.indices, counts.data, weights, self.table[:0], total)
        total[-2] += _rounded(weights).sum(axis=0)
        return np.asarray(logsumexp(joint, axis=1))


@kernel
def _add_rows(part: Floats, rows: Integers, total: Floats) -> None:
    for place, row in enumerate(rows):
        for k in range(part.shape[1]):
            total[row, k] += part[place, k]


@kernel
def _fold(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    table: Floats,
    n_topics: int,
    smoothing: np.float32,
    weights: Floats,
) -> None:
    """Fit each document's θ by EM from an even start, while its words' rows are in the cache."""
    width = table.shape[1]
    slopes = np.zeros(width, np.float32)
    for row in range(len(weights)):
        theta = weights[row]
        for k in range(n_topics):
            theta[k] = 1 / n_topics
        for _ in range(FOLDING_STEPS):
            for entry in range(indptr[row], indptr[row + 1]):
                start, running = np.int64(indices[entry]) * width, fill(0)
                for k in range(0, width, WIDTH):
                    running = running + load(theta, k) * load(table, start + k)
                ratio = fill(np.float32(data[entry]) / across(running))
                for k in range(0, width, WIDTH):
                    store(slopes, k, load(slopes, k) + ratio * load(table, start + k))
            mass = np.float32(0)
            for k in range(n_topics):
                theta[k], slopes[k] = theta[k] * slopes[k] + smoothing + _MIN_WEIGHT, 0
                mass += theta[k]
            for k in range(n_topics):
                theta[k] /= mass


@kernel
def _share_out(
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
            scale = data[entry] * _FIXED_POINT / mass
            logs[row] += data[entry] * math.log(mass)
            for k in range(len(shares)):
                total[word, k] += np.rint(shares[k] * scale) / _FIXED_POINT
    return logs


@kernel
def _shuffled(indices: Integers, data: Floats, key: int) -> Integers:
    n_tokens = 0
    for count in data:
        n_tokens += int(count)
    tokens, place = np.zeros(n_tokens, np.int64), 0
    for entry in range(len(indices)):
        for _ in range(int(data[entry])):
            other = int(np.float64(uniform(key, -1 - place)) * (place + 1))
            tokens[place] = tokens[other]
            tokens[other] = indices[entry]
            place += 1
    return tokens


@kernel
def _sample(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    rows: Integers,
    table: Floats,
    alpha: Floats,
    key: int,
    total: Floats,
    logs: Floats,
) -> None:
    """Gibbs-sample each document from scratch, and add its last sweeps' topic probabilities.

    The first sweep places the tokens one by one, and ``logs`` gets how well it predicted them.
    """
    n_topics, width = total.shape[1], len(alpha)
    in_document = np.zeros(width, np.int32)
    weights, sums = np.zeros(width, np.float32), np.zeros(width, np.float32)
    prior_mass = 0.0
    for k in range(n_topics):
        prior_mass += alpha[k]
    for place in range(len(rows)):
        own_key, start, stop = (
            key + rows[place] * 0x2545F4914F6CDD1D,
            indptr[place],
            indptr[place + 1],
        )
        tokens = _shuffled(indices[start:stop], data[start:stop], own_key)
        topics = np.zeros(len(tokens), np.uint16)
        for sweep in range(_BURN_IN + _KEPT_SWEEPS):
            for t in range(len(tokens)):
                word, later = tokens[t], tokens[min(t + 4, len(tokens) - 1)]
                in_document[topics[t]] -= sweep > 0
                running = fill(0)
                for k in range(0, width, WIDTH):
                    prefetch(table, later * width + k)
                    weight = (load(in_document, k) + load(alpha, k)) * load(table, word * width + k)
                    running = running + weight
                    store(weights, k, weight)
                    store(sums, k, running)
                drawn, rest, mass = locate(running, uniform(own_key, sweep * len(tokens) + t))
                lane = drawn
                for k in range(0, width - WIDTH, WIDTH):
                    drawn += WIDTH * (sums[np.uint64(k + lane)] <= rest)
                topics[t] = min(drawn, n_topics - 1)
                in_document[topics[t]] += 1
                if sweep == 0:
                    logs[place] += math.log(mass / (prior_mass + t))
                elif sweep >= _BURN_IN:
                    for k in range(0, n_topics, 8):
                        prefetch(total, later * n_topics + k)
                    scale = np.float32(_FIXED_POINT / _KEPT_SWEEPS) / mass
                    for k in range(n_topics):
                        total[word, k] += np.float64(np.rint(weights[k] * scale)) / _FIXED_POINT
        for t in range(len(tokens)):
            in_document[topics[t]] = 0
