"""Sharpen a consensus, which is as blurred as the short runs were, by EM in single precision.

EM adds no noise of its own, so it brings no accident back.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.special import xlogy

from latentia.core.arrays import Counts, Floats, normalised, padded
from latentia.topics.inference.mixing import gradient, log_probability

_FOLDING_STEPS = 5  # which are enough to start from
_FLOOR = 1e-15  # a product of two such values is still a normal float32
_BETA, _ALPHA = 0.05, 0.1  # about what LDA learns of most text
_SHARP = 0.005  # of all that the topics gain over word frequencies, gained by one more step
_MIN_STEPS, _MAX_STEPS = 5, 40  # the first steps from a blurred start gain little too


def rough_weights(counts: Counts, word_topic: Floats, smoothing: Floats) -> Floats:
    """Return θ after a few EM steps, with a smoothing for each topic."""
    n_topics = len(smoothing)
    counts, table = counts.astype(np.float32, copy=False), padded(word_topic + _FLOOR)
    prior = padded(smoothing + _FLOOR)
    weights = padded(np.ones((counts.shape[0], n_topics), np.float32))
    for _ in range(_FOLDING_STEPS):
        weights *= gradient(counts, weights, table)
        weights += prior
    return normalised(weights[:, :n_topics])


def _steps(
    counts: Counts, tokens: Floats, beta: float, alpha: float
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Yield θ, φ and the words × topics tokens: at the start, and then after each EM step."""
    counts, n_topics = counts.astype(np.float32, copy=False), tokens.shape[1]
    by_word = counts.T.tocsr()
    phi = padded(normalised(tokens.T, plus=beta + _FLOOR).T + _FLOOR)
    theta = padded(rough_weights(counts, phi[:, :n_topics], np.full(n_topics, alpha)))
    while True:
        yield theta, phi, tokens
        tokens = (phi * gradient(by_word, phi, theta))[:, :n_topics]
        phi[:, :n_topics] = (tokens + beta) / (
            tokens.sum(axis=0) + len(phi) * beta + _FLOOR
        ) + _FLOOR
        theta *= gradient(counts, theta, phi)
        theta[:, :n_topics] += alpha + _FLOOR
        theta /= theta.sum(axis=1, keepdims=True)


def settled(
    counts: Counts, tokens: Floats, n_steps: int, beta: float = _BETA, alpha: float = _ALPHA
) -> tuple[Floats, Floats]:
    """Return θ and the words × topics tokens, after some steps from the given tokens."""
    theta, _, tokens = next(islice(_steps(counts, tokens, beta, alpha), n_steps, None))
    return theta[:, : tokens.shape[1]], tokens


def sharpened(counts: Counts, start: Floats) -> tuple[Floats, int]:
    """Return the words × topics tokens once steps gain little, and how many steps that took."""
    counts, totals = counts.astype(np.float32), counts.sum(axis=0)
    plain = xlogy(totals, totals / totals.sum()).sum()
    gains: list[float] = []
    for theta, phi, tokens in _steps(counts, start, _BETA, _ALPHA):
        gains.append(log_probability(counts, theta, phi).sum() - plain)
        n_steps, last = len(gains) - 1, gains[-1]
        if n_steps == _MAX_STEPS or (n_steps >= _MIN_STEPS and last - gains[-2] <= _SHARP * last):
            return tokens, n_steps
    raise AssertionError  # the steps have no end
