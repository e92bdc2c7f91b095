"""Fit topics beside a background: p(w|k) = λ b_w + (1 − λ) φ_kw, with λ and b fixed.

Each token is drawn from the background b with probability λ, and else from its topic. The
background accounts for the common words, so that they no longer decide a document's topic.

With c = λ b and u = (1 − λ) φ, the M step maximises Σ_w n_w log(c_w + u_w) + s log u_w for a
smoothing s. Where t is one over the Lagrange multiplier and g = t (n + s) − c,

    u = (g + √(g² + 4 s c t)) / 2.

Σ_w u_w is convex and rising in t, so Newton's method falls steadily to where it is 1 − λ.
"""

import math

import numpy as np

from latentia.core.arrays import Floats, normalised
from latentia.core.compute.jit import kernel

_MAX_STEPS = 50  # a safeguard, as Newton's method converges quadratically
_TOLERANCE = 1e-9  # of the sum, whose remaining error is divided out


def maximise(word_topic: Floats, smoothing: float, background: Floats) -> Floats:
    """Return p(w|k) as topics × words, given words × topics counts, s > 0 and c."""
    if not background.any():
        return normalised(word_topic.T, plus=smoothing)
    topic_word = np.array(word_topic.T, np.float64, order="C")
    for row in topic_word:
        _solve(row.copy(), smoothing, background, 1 - background.sum(), row)
    topic_word += background
    return topic_word


@kernel
def _solve(counts: Floats, smoothing: float, background: Floats, mass: float, part: Floats) -> None:
    t = 1 / (counts.sum() + smoothing * len(counts))
    for _ in range(_MAX_STEPS):
        total = slope = 0.0
        for word in range(len(counts)):
            weight, pull = counts[word] + smoothing, smoothing * background[word]
            g = t * weight - background[word]
            root = math.sqrt(g * g + 4 * pull * t)
            part[word] = (g + root) / 2 if g > 0 else 2 * pull * t / (root - g)  # no cancellation
            total += part[word]
            slope += (weight * part[word] + pull) / root
        if total < mass * (1 + _TOLERANCE):
            break
        t -= (total - mass) / slope
    part *= mass / total
