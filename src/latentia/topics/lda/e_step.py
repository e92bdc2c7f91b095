"""LDA's E step over shards: sample each document's topics afresh, with φ fixed.

A token takes topic k in proportion to φ_kw (α_k + n_dk), as in Mimno, Hoffman and Blei (2012),
"Sparse stochastic inference for latent Dirichlet allocation".
"""

import math

import numpy as np

from latentia.core.arrays import FIXED_POINT, WIDTH, Counts, Csr, Floats, Integers, csr, padded
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, load, locate, prefetch, store, uniform
from latentia.topics.fitting.streaming import EStep

_BURN_IN, _KEPT_SWEEPS = 3, 2


class LdaEStep(EStep):
    """``prior`` is α."""

    def expect(self, counts: Counts, rows: Integers, total: Floats) -> Floats:
        """Add the topic probabilities of each document's last sweeps."""
        logs = np.zeros(len(rows))
        _sample(csr(counts), rows, self.table, padded(self.prior), self.key, total, logs)
        return logs


@kernel
def _shuffled(indices: Integers, data: Floats, key: int) -> Integers:
    n_tokens = 0
    for count in data:
        n_tokens += int(count)
    tokens, place = zeros(n_tokens, np.int64), 0
    for entry in range(len(indices)):
        for _ in range(int(data[entry])):
            other = int(np.float64(uniform(key, -1 - place)) * (place + 1))
            tokens[place] = tokens[other]
            tokens[other] = indices[entry]
            place += 1
    return tokens


@kernel
def _sample(
    matrix: Csr, rows: Integers, table: Floats, alpha: Floats, key: int, total: Floats, logs: Floats
) -> None:
    """Gibbs-sample each document from scratch, and add its last sweeps' topic probabilities.

    The first sweep places the tokens one by one, and ``logs`` gets how well it predicted them.
    """
    indptr, indices, data = matrix
    n_topics, width = total.shape[1], len(alpha)
    in_document = zeros(width, np.int32)
    weights, sums = zeros(width, np.float32), zeros(width, np.float32)
    prior_mass = 0.0
    for k in range(n_topics):
        prior_mass += alpha[k]
    for place in range(len(rows)):
        own_key = key + rows[place] * 0x2545F4914F6CDD1D
        start = indptr[place]
        stop = indptr[place + 1]
        tokens = _shuffled(indices[start:stop], data[start:stop], own_key)
        topics = zeros(len(tokens), np.uint16)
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
                    scale = np.float32(FIXED_POINT / _KEPT_SWEEPS) / mass
                    for k in range(n_topics):
                        total[word, k] += np.float64(np.rint(weights[k] * scale)) / FIXED_POINT
        for t in range(len(tokens)):
            in_document[topics[t]] = 0
