"""Folding-in: the topic weights that make a document most probable, with the topics fixed."""

from __future__ import annotations

import numpy as np

from latentia.core.arrays import Counts, Floats, normalised
from latentia.topics.mixing import gradient, log_probability

_MOST_STEPS = 1000
_GAP_PER_TOKEN = 1e-5
_FLOOR = 1e-100  # keeps weights clear of the denormal numbers, which are slow


def fold_in(
    counts: Counts, word_topic: Floats, smoothing: float = 0.0, most_steps: int = _MOST_STEPS
) -> Floats:
    """Maximise log p(w|θ) + ``smoothing`` · Σ_k log θ_k by EM, for each document on its own."""
    n_topics = word_topic.shape[1]
    weights = np.full((counts.shape[0], n_topics), 1 / n_topics)
    mass = counts.sum(axis=1) + smoothing * n_topics
    active = np.flatnonzero(np.diff(counts.indptr))
    for _ in range(most_steps):
        if not len(active):
            break
        current = weights[active]
        growth = gradient(counts, active, current, word_topic) + smoothing / current
        growth /= mass[active, None]
        weights[active] = np.maximum(current * growth, _FLOOR)
        # The objective is concave, so it lies within (largest growth - 1) a token of its maximum.
        active = active[growth.max(axis=1) - 1 > _GAP_PER_TOKEN]
    return normalised(weights)


def upper_bound(counts: Counts, weights: Floats, word_topic: Floats) -> Floats:
    """Return, for each document, log p(w|θ) and the most that any other θ could add to it.

    Their sum is at least max_θ log p(w|θ), and so at least log p(w) under any prior on θ.
    """
    slopes = gradient(counts, np.arange(len(weights)), weights, word_topic)
    gap = np.maximum(slopes.max(axis=1) - counts.sum(axis=1), 0)
    return np.column_stack([log_probability(counts, weights, word_topic), gap])
