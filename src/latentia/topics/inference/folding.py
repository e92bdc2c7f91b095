"""Folding-in: the topic weights that make a document most probable, with the topics fixed.

It is the EM step θ_k ← θ_k Σ_w n_w φ_kw / (n p(w|θ)) of Hofmann (1999), "Probabilistic latent
semantic indexing", sped up by the SQUAREM of Varadhan and Roland (2008).
"""

import numpy as np

from latentia.core.arrays import Counts, Floats, normalised
from latentia.topics.inference.mixing import gradient, log_probability

_MAX_CYCLES = 300  # a limit for weights that creep to zero; :func:`upper_bound` gives what is left
_GAP_PER_TOKEN = 1e-6  # nats, which is a millionth of the perplexity
_FLOOR = 1e-100  # keeps weights clear of the denormal numbers, which are slow
_MAX_SHRINKAGE = 0.1  # of a weight by one leap: EM is slow to revive a weight that was cut too far


def fold_in(
    counts: Counts, word_topic: Floats, smoothing: float = 0.0, max_cycles: int = _MAX_CYCLES
) -> Floats:
    """Maximise log p(w|θ) + ``smoothing`` · Σ_k log θ_k, for each document on its own.

    A cycle takes two EM steps, then leaps further along their path if that gains (SQUAREM).
    """
    n_topics = word_topic.shape[1]
    weights = np.full((counts.shape[0], n_topics), 1 / n_topics)
    mass = counts.sum(axis=1) + smoothing * n_topics
    active = np.flatnonzero(np.diff(counts.indptr))

    def growth(theta: Floats) -> Floats:
        slopes = gradient(counts, theta, word_topic, active) + smoothing / theta
        return np.asarray(slopes / mass[active, None])

    def objective(theta: Floats) -> Floats:
        prior = smoothing * np.log(theta).sum(axis=1) if smoothing else 0.0
        return log_probability(counts, theta, word_topic, active) + prior

    for _ in range(max_cycles):
        if not len(active):
            break
        start = weights[active]
        first = np.maximum(start * growth(start), _FLOOR)
        factors = growth(first)
        second = np.maximum(first * factors, _FLOOR)
        leap = _leap(start, first, second)
        weights[active] = np.where((objective(leap) > objective(second))[:, None], leap, second)
        # The objective is concave, so it is within (largest factor - 1) per token of its maximum.
        active = active[factors.max(axis=1) - 1 > _GAP_PER_TOKEN]
    return normalised(weights)


def _leap(start: Floats, first: Floats, second: Floats) -> Floats:
    step, bend = first - start, second - 2 * first + start
    reach = (np.linalg.norm(step, axis=1) / (np.linalg.norm(bend, axis=1) + 1e-15))[:, None]
    leap = start + 2 * reach * step + reach**2 * bend
    return normalised(np.maximum(leap, _MAX_SHRINKAGE * second))


def upper_bound(counts: Counts, weights: Floats, word_topic: Floats) -> Floats:
    """Return, for each document, log p(w|θ) and the most that any other θ could add to it.

    Their sum is at least max_θ log p(w|θ), and so at least log p(w) under any prior on θ.
    """
    slopes = gradient(counts, weights, word_topic)
    gap = np.maximum(slopes.max(axis=1) - counts.sum(axis=1), 0)
    return np.column_stack([log_probability(counts, weights, word_topic), gap])
