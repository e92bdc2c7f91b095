"""A short document's exact expected tokens in each topic, however many topics there are.

A Dirichlet prior seats tokens at tables, and gives each table a topic (Blackwell and MacQueen
1973). So p(w) is in proportion to Z(all tokens), a sum over their partitions into tables B:

    Z(S) = Σ_B weight(B) Z(S − B),    weight(B) = (|B| − 1)! Σ_k α_k Π_{t in B} φ_k(w_t),

where B runs over the subsets of S that hold its first token. A set is the bits of a number.
"""

import numpy as np

from latentia.core.arrays import Counts, Floats, Integers, normalised
from latentia.core.compute.allocation import empty, zeros
from latentia.core.compute.jit import kernel

_STEPS = 25_000  # for one document: a few times those of belief propagation


def longest(n_topics: int) -> int:
    """Return the most tokens of a document that is cheap to solve."""
    return max(n for n in range(1, 16) if n == 1 or 3**n / 2 + 2**n * n_topics / 4 <= _STEPS)


def expected_tokens(counts: Counts, topic_word: Floats, alpha: Floats) -> Floats:
    """Return documents × topics, for documents of one length."""
    words, places = np.unique(counts.indices, return_inverse=True)
    tokens = np.repeat(places, counts.data.astype(np.int64)).reshape(counts.shape[0], -1)
    return _expected_tokens(tokens, normalised(topic_word[:, words].T), alpha)


@kernel
def _expected_tokens(tokens: Integers, word_topic: Floats, alpha: Floats) -> Floats:
    n_sets, n_topics = 1 << tokens.shape[1], len(alpha)
    expected = zeros((len(tokens), n_topics), np.float64)
    terms = empty((n_sets, n_topics), np.float64)
    sizes = zeros(n_sets, np.int64)
    weights, sums = zeros(n_sets, np.float64), zeros(n_sets, np.float64)
    sums[0] = 1
    for k in range(n_topics):
        terms[0, k] = alpha[k]
    for row in range(len(tokens)):
        first = -1
        for members in range(1, n_sets):
            first += not members & (members - 1)
            others, word = members - (1 << first), tokens[row, first]
            sizes[members], weight = sizes[others] + 1, 0.0
            seats = max(1, sizes[others])
            for k in range(n_topics):
                terms[members, k] = terms[others, k] * word_topic[word, k] * seats
                weight += terms[members, k]
            weights[members], mass, apart = weight, weight, others
            while apart:
                mass += weights[members - apart] * sums[apart]
                apart = (apart - 1) & others
            sums[members] = mass
        for members in range(1, n_sets):
            factor = sizes[members] * sums[n_sets - 1 - members] / sums[n_sets - 1]
            for k in range(n_topics):
                expected[row, k] += factor * terms[members, k]
    return expected
