"""The E step for words drawn from a mix of topics, p(w|d) = Σ_k θ_dk φ_kw.

pLSA's training, folding-in and the variational bound are all built on these two kernels.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from latentia.core.arrays import Counts, Csr, Floats, Integers, csr
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import prefetch
from latentia.text.counts import with_data

_PREFETCH_DISTANCE = 6  # entries; their rows are fetched from memory while this one is worked on


def gradient(
    counts: Counts, weights: Floats, factors: Floats, rows: Integers | None = None
) -> Floats:
    """Return g_dk = Σ_w n_dw φ_kw / p(w|d), for some rows of ``counts`` or for all.

    ``weights`` holds θ for those rows and ``factors`` is φ as words × topics. Then θ_dk g_dk is
    the expected count of topic k in document d.
    """
    rows = np.arange(len(weights)) if rows is None else rows
    return _gradient(csr(counts), rows, weights, factors)


def log_probability(
    counts: Counts, weights: Floats, factors: Floats, rows: Integers | None = None
) -> Floats:
    """Return Σ_w n_dw log p(w|d), for some rows of ``counts`` or for all."""
    rows = np.arange(len(weights)) if rows is None else rows
    return _log_probability(csr(counts), rows, weights, factors)


def token_divider(counts: Counts, weights: Floats, factors: Floats) -> Callable[[int], Counts]:
    """Return the function from a topic to its part of ``counts``, n_dw θ_dk φ_kw / p(w|d)."""

    @cache
    def ratios() -> Counts:
        return with_data(counts, counts.data / _probabilities(csr(counts), weights, factors))

    return lambda k: ratios().multiply(weights[:, [k]]).multiply(factors[:, k]).tocsr()


@kernel
def _gradient(matrix: Csr, rows: Integers, weights: Floats, factors: Floats) -> Floats:
    indptr, indices, data = matrix
    number, width = weights.dtype.type, weights.shape[1]
    result = zeros(weights.shape, weights.dtype)
    for place in range(len(rows)):
        for entry in range(indptr[rows[place]], indptr[rows[place] + 1]):
            word = np.uint32(indices[entry])
            later = indices[min(entry + _PREFETCH_DISTANCE, len(indices) - 1)] * width
            for k in range(0, width, 64 // factors.itemsize):
                prefetch(factors, later + k)
            probability = number(0)
            for k in range(weights.shape[1]):
                probability += weights[place, k] * factors[word, k]
            ratio = number(data[entry]) / probability
            for k in range(weights.shape[1]):
                result[place, k] += ratio * factors[word, k]
    return result


@kernel
def _log_probability(matrix: Csr, rows: Integers, weights: Floats, factors: Floats) -> Floats:
    (indptr, indices, data), result = matrix, zeros(len(weights), np.float64)
    for place in range(len(rows)):
        for entry in range(indptr[rows[place]], indptr[rows[place] + 1]):
            word = np.uint32(indices[entry])
            probability = weights.dtype.type(0)
            for k in range(weights.shape[1]):
                probability += weights[place, k] * factors[word, k]
            result[place] += data[entry] * math.log(probability)
    return result


@kernel
def _probabilities(matrix: Csr, doc_topic: Floats, word_topic: Floats) -> Floats:
    """Return p(w|d) for each entry."""
    indptr, indices, _ = matrix
    values = zeros(len(indices), np.float64)
    for row in range(len(doc_topic)):
        for entry in range(indptr[row], indptr[row + 1]):
            for k in range(doc_topic.shape[1]):
                values[entry] += doc_topic[row, k] * word_topic[indices[entry], k]
    return values
