"""The words that groups use at different rates within one topic.

A token counts for a topic by its probability of belonging to it, given the document's other tokens
(the CVB0 update of Asuncion et al. 2009). Each group has a prior with its own mean weights. With
one prior for all, a group that has more of another topic would seem to use that topic's words.
"""

import numpy as np
from scipy.sparse import csr_array

from latentia.core.arrays import Counts, Csr, Floats, Integers, csr
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.effects.regression import Estimates

_STEPS = 12
_LEAST_TOKENS = 5.0  # of a word in the topic, for it to be tested


def topic_tokens(counts: Counts, topic_word: Floats, priors: Floats, topic: int) -> Counts:
    """Return the expected counts that belong to a topic, given each document's Dirichlet prior."""
    parts = _responsibilities(csr(counts), np.ascontiguousarray(topic_word.T), priors, topic)
    return csr_array((parts * counts.data, counts.indices, counts.indptr), counts.shape)


def differences(
    tokens: Counts, inside: Floats, clusters: Integers
) -> tuple[Integers, Floats, Estimates]:
    """Compare the words' rates in the documents that ``inside`` marks with those in the others.

    Return the words that were tested, their rates inside, and the differences. The variance is the
    larger of a clustered one and one pooled over both sides: the first is too small for a word
    that a small group happens to lack.
    """
    totals, sizes = tokens.sum(axis=0), tokens.sum(axis=1)
    words = np.flatnonzero(totals >= _LEAST_TOKENS)
    tokens, rates, share = (
        tokens[:, words],
        totals[words] / sizes.sum(),
        inside @ sizes / sizes.sum(),
    )

    def squares(factors: Floats, units: Integers) -> Floats:
        members = csr_array((factors, (units, np.arange(len(units)))))
        observed, expected = members @ tokens, members @ sizes
        crossed = observed.T @ expected
        total = (
            observed.power(2).sum(axis=0) - 2 * rates * crossed + rates**2 * (expected @ expected)
        )
        return np.asarray(total)

    pooled = share * (1 - share) * squares(np.ones(len(sizes)), 2 * clusters + inside.astype(int))
    variance = np.maximum(squares(inside - share, clusters), pooled).clip(min=0)
    scale = sizes.sum() * share * (1 - share)
    freedom = np.full(len(words), float(clusters.max()))
    found = Estimates((inside - share) @ tokens / scale, variance / scale**2, freedom)
    return words, inside @ tokens / (inside @ sizes), found


@kernel
def _responsibilities(matrix: Csr, word_topic: Floats, priors: Floats, topic: int) -> Floats:
    (indptr, indices, data), n_topics = matrix, priors.shape[1]
    result, new = zeros(len(data), np.float64), zeros(n_topics, np.float64)
    for row in range(len(priors)):
        start, stop = indptr[row], indptr[row + 1]
        parts, held = zeros((stop - start, n_topics), np.float64), zeros(n_topics, np.float64)
        for _ in range(_STEPS):
            for entry in range(start, stop):
                own, count, total = parts[entry - start], data[entry], 1e-300
                for k in range(n_topics):
                    others = max(held[k] - min(count, 1.0) * own[k], 0.0)
                    new[k] = word_topic[indices[entry], k] * (priors[row, k] + others)
                    total += new[k]
                for k in range(n_topics):
                    held[k] += count * (new[k] / total - own[k])
                    own[k] = new[k] / total
                result[entry] = own[topic]
    return result
