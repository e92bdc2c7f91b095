"""Topic weights that are right on average, however short the document.

A posterior mean is drawn towards the prior, so groups of short documents seem more alike than they
are. But a document's word frequencies y are linear in its weights, E[y | θ] = Φᵀθ. So with W one
over each word's share of the corpus,

    θ̃ = (Φ W Φᵀ)⁻¹ Φ W y

is unbiased at any length. It is noisy and may be negative, which an average does not mind. It sums
to one.
"""

import numpy as np

from latentia.core.arrays import Counts, Floats

_LEAST_SHARE = 1e-3  # of an even share, so that a rare topic's words get no boundless weight


def word_shares(topic_word: Floats, shares: Floats) -> Floats:
    """Return p(k | w) as words × topics, and zeros for a word that no topic has."""
    joint = topic_word.T * np.maximum(shares, _LEAST_SHARE / len(shares))
    return np.asarray(joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-300))


def unbiased_weights(counts: Counts, topic_word: Floats, shares: Floats) -> Floats:
    """Return θ̃ for each document, and zeros for one with no word of any topic."""
    features = word_shares(topic_word, shares)
    sums = counts @ features
    means = sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-300)
    return np.asarray(means @ np.linalg.pinv(topic_word @ features, 1e-10))
