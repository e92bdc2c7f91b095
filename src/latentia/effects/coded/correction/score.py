"""Score intervals for a weighted sum of codes, which hold when a category has few cases or none.

A normal interval takes its variance at the estimate. That is too small just when the sample has
met too few cases, or too few of the model's mistakes. A score test takes the variance at the value
that is tested. Let document i have the weight b_i, and the estimated chance p̂_i of being a case.
The likeliest chances under which the sum is greater by δ solve

    p_i − p̂_i = t b_i p_i (1 − p_i),     δ = Σ b_i (p_i − p̂_i)

for some t, and the sum's variance is then V = Σ b_i² p_i (1 − p_i). The interval has each δ with
δ² ≤ q² V. Without a model, that is Wilson's (1927) interval for a share, and Mee's (1984) for the
difference of two.

Where the weights vary, as along a number, those chances would put every case that was missed among
the few heaviest documents. That made 95% intervals hold over 99% of the time. So the first equation
has the weights of each sign levelled, which spreads such cases over all that weigh much.

The chances only say how the variance changes. Where the errors that were seen show it to be larger,
the ``excess`` is added, so that nothing rests on the chances being right.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel, subroutine

_EDGE = 1e-10  # that a chance keeps from 0 and 1, where the root below would be 0 / 0
_TINY = 1e-150
_FULL_PULL = 0.25  # of the typical weight, from which on a document's chance moves in full
#: From next to no shift to all that is possible, for pulls of norm 1.
_LEAST_LOG_TILT, _MOST_LOG_TILT = -8.0, 14.0
_N_HALVINGS = 22  # of that range, which leaves an interval's ends about six digits


@dataclass(frozen=True, eq=False)
class ScoreTest:
    """The tests of estimates × categories.

    Parameters
    ----------
    weights : estimates × coded documents
    unsure : for each coded document, 1 − π if the corpus is all that is asked about, and else 1
    chances : categories × coded documents
    seen : estimates × categories
        The variance that the coded documents' errors show.
    other : estimates × categories
        Variance from any other source.
    imbalance : for each estimate, what a shift of δ adds to the variance, over δ²
    """

    weights: Floats
    unsure: Floats
    chances: Floats
    seen: Floats
    other: Floats
    imbalance: Floats

    @cached_property
    def _chances(self) -> Floats:
        return np.ascontiguousarray(self.chances.clip(_EDGE, 1 - _EDGE))

    @cached_property
    def _excess(self) -> Floats:
        expected = (self.weights**2 * self.unsure) @ (self._chances * (1 - self._chances)).T
        return np.asarray(np.maximum(self.seen - expected, 0) + self.other)

    @cached_property
    def _pulls(self) -> Floats:
        """The b_i that t multiplies, each cut off at the size that is typical of its sign."""
        pulls = self.weights * self.unsure
        capped = np.zeros_like(pulls)
        for sign in (1, -1):
            side = (sign * pulls).clip(min=0)
            typical = np.vecdot(side, side) / side.sum(axis=1).clip(min=_TINY)
            capped += sign * np.minimum(side / _FULL_PULL, typical[:, None])
        return np.asarray(capped / np.linalg.norm(capped, axis=1, keepdims=True).clip(min=_TINY))

    def reach(self, quantile: Floats, sign: int) -> Floats:
        """Return how far the interval goes up, or with a ``sign`` of −1 down. It may be endless."""
        shift, score = self._solve(np.full(quantile.shape, float(sign)), quantile, True)
        is_exact = ~self._pulls.any(axis=1, keepdims=True)
        return np.where(is_exact, 0, np.where(score < quantile * 0.999, np.inf, shift))

    def score(self, estimate: Floats) -> Floats:
        """Return the size of the statistic that tests whether each true value is zero."""
        size = np.abs(estimate)
        shift, score = self._solve(np.where(estimate > 0, -1.0, 1.0), size, False)
        return np.asarray(score * size / shift)

    def _solve(self, signs: Floats, goals: Floats, is_score: bool) -> Floats:
        weights, pulls = np.ascontiguousarray(self.weights), np.ascontiguousarray(self._pulls)
        rest = self.unsure, self._chances, self._excess, self.imbalance
        return _bisect(weights, pulls, *rest, signs, goals, is_score)


@kernel
def _bisect(
    weights: Floats,
    pulls: Floats,
    unsure: Floats,
    chances: Floats,
    excess: Floats,
    imbalance: Floats,
    signs: Floats,
    goals: Floats,
    is_score: bool,
) -> Floats:
    """Tilt until the score or the shift meets its goal, or as far as can be, and return both."""
    found = zeros((2, len(weights), len(chances)), np.float64)
    for row in range(len(weights)):
        for k in range(len(chances)):
            low, high = _LEAST_LOG_TILT, _MOST_LOG_TILT
            for _ in range(_N_HALVINGS):
                middle = (low + high) / 2
                tilt = signs[row, k] * math.exp(middle)
                shift, variance = _tilted(weights[row], pulls[row], unsure, chances[k], tilt)
                variance += excess[row, k] + imbalance[row] * shift * shift
                score = shift / math.sqrt(max(variance, _TINY * _TINY))
                found[0, row, k], found[1, row, k] = shift, score
                if (score if is_score else shift) < goals[row, k]:
                    low = middle
                else:
                    high = middle
    return found


@subroutine
def _tilted(
    weights: Floats, pulls: Floats, unsure: Floats, chances: Floats, tilt: float
) -> tuple[float, float]:
    """Return the size of the shift δ, and the variance V."""
    shift = variance = 0.0
    for i in range(len(weights)):
        pull = tilt * pulls[i]
        rest = 1 - pull
        root = math.sqrt(max(rest * rest + 4 * pull * chances[i], 0.0))
        # Two forms of one root of the quadratic, of which each is exact where the other cancels.
        above = 2 * chances[i] if rest > 0 else root - rest
        chance = above / (root + rest if rest > 0 else 2 * pull)
        shift += weights[i] * (chance - chances[i])
        variance += weights[i] * weights[i] * unsure[i] * chance * (1 - chance)
    return max(abs(shift), _TINY), variance
