"""The topic models' distributions over latents, in strict arithmetic."""

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.compute.allocation import empty, zeros
from latentia.core.compute.jit import strict_kernel

_RESCALE = 2.0**400
_GUIDE_ITERATIONS = 8
#: Expected counts are kept as whole multiples of this, so that adding one undoes taking it away.
UNIT = 2.0**-20
WHOLE = round(1 / UNIT)
#: The tokens' documents, α, their words, φ, and a guide, which has no rows for the prior.
Urn = tuple[Integers, Floats, Integers, Floats, Floats]


@strict_kernel
def mixture_posterior(
    words: Integers, owners: Integers, n_documents: int, word_topic: Floats, prior: Floats
) -> Floats:
    """Return weights in proportion to p(topic | document)."""
    n_topics = len(prior)
    weights = empty((n_documents, n_topics), np.float64)
    weights[:] = prior
    rescalings = zeros((n_documents, n_topics), np.int64)
    for token in range(len(words)):
        for k in range(n_topics):
            weights[owners[token], k] *= word_topic[words[token], k]
            if weights[owners[token], k] < 1 / _RESCALE:
                weights[owners[token], k] *= _RESCALE
                rescalings[owners[token], k] += 1
    for document in range(n_documents):
        behind = rescalings[document] - rescalings[document].min()
        for k in range(n_topics):
            if behind[k]:
                weights[document, k] = weights[document, k] / _RESCALE if behind[k] == 1 else 0.0
    return weights


@strict_kernel
def _add_shares(table: Integers, phi: Floats, guide: Floats, sign: int) -> None:
    """Add one token's expected topic counts to ``table``, or take them away."""
    total = 0.0
    for k in range(len(phi)):
        total += phi[k] * guide[k]
    scale = 1 / (total * UNIT)
    for k in range(len(phi)):
        table[k] += sign * np.int32(phi[k] * guide[k] * scale)


@strict_kernel
def fit_guide(
    words: Integers, owners: Integers, n_documents: int, word_topic: Floats, alpha: Floats
) -> tuple[Floats, Integers]:
    """Return rough topic weights for each document, and the topic counts that they expect.

    This is variational Bayes, with x² / (x + 1/2) for exp ψ(x).
    """
    guide = np.ones((n_documents, len(alpha)))
    expected = zeros((n_documents, len(alpha)), np.int64)
    for iteration in range(_GUIDE_ITERATIONS + 1):
        for document in range(n_documents if iteration else 0):
            for k in range(len(alpha)):
                x = alpha[k] + expected[document, k] * UNIT
                guide[document, k] = x * x / (x + 0.5)
                expected[document, k] = 0
        for token in range(len(words)):
            _add_shares(expected[owners[token]], word_topic[words[token]], guide[owners[token]], 1)
    return guide, expected


@strict_kernel
def _weigh(weights: Floats, counts: Integers, alpha: Floats) -> None:
    for k in range(len(alpha)):
        weights[k] *= alpha[k] + counts[k] * UNIT


@strict_kernel
def urn_forwards(
    done: int, first: int, stop: int, topics: Integers, counts: Integers, urn: Urn
) -> Floats:
    """Count the topics of tokens ``done`` to ``first``, and weigh those from there to ``stop``."""
    owners, alpha, words, word_topic, guide = urn
    weights = np.ones((stop - first, len(alpha)))
    for token in range(done, first):
        counts[owners[token], topics[token]] += WHOLE
    for token in range(first, stop):
        if len(guide):
            _add_shares(counts[owners[token]], word_topic[words[token]], guide[owners[token]], -1)
            for k in range(len(alpha)):
                weights[token - first, k] = word_topic[words[token], k]
        _weigh(weights[token - first], counts[owners[token]], alpha)
    return weights


@strict_kernel
def urn_backwards(first: int, stop: int, topics: Integers, counts: Integers, urn: Urn) -> Floats:
    """Undo the counting of tokens ``first`` to ``stop``, and return the weights that they had."""
    owners, alpha, words, word_topic, guide = urn
    weights = np.ones((stop - first, len(alpha)))
    for token in range(stop - 1, first - 1, -1):
        counts[owners[token], topics[token]] -= WHOLE
        for k in range(len(alpha) if len(guide) else 0):
            weights[token - first, k] = word_topic[words[token], k]
        _weigh(weights[token - first], counts[owners[token]], alpha)
        if len(guide):
            _add_shares(counts[owners[token]], word_topic[words[token]], guide[owners[token]], 1)
    return weights
