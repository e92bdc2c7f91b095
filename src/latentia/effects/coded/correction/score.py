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

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize.elementwise import find_root

from latentia.core.arrays import Floats, Integers

_EDGE = 1e-10  # that a chance keeps from 0 and 1, where the root below would be 0 / 0
_TINY = 1e-150
_FULL_PULL = 0.25  # of the typical weight, from which on a document's chance moves in full
_LOG_TILTS = (-8.0, 14.0)  # from next to no shift to all that is possible, for weights of norm 1
_TOLERANCE = 1e-5  # of a log tilt, and so about the relative error of an interval's ends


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
        shift, score = self._solve(lambda _, score: score, quantile, np.full(quantile.shape, sign))
        is_exact = (self.weights**2 @ self.unsure == 0)[:, None]
        return np.where(is_exact, 0, np.where(score < quantile * 0.999, np.inf, shift))

    def score(self, estimate: Floats) -> Floats:
        """Return the size of the statistic that tests whether each true value is zero."""
        size = np.abs(estimate).clip(min=_TINY)
        shift, score = self._solve(lambda shift, _: shift, size, np.where(estimate > 0, -1, 1))
        return np.asarray(score * size / shift)

    def _solve(
        self, figure: Callable[[Floats, Floats], Floats], target: Floats, signs: Integers
    ) -> tuple[Floats, Floats]:
        """Tilt until a figure of the shift and the score meets its target, or as far as can be."""

        def gap(log_tilt: Floats, goal: Floats, *cells: Integers) -> Floats:
            return np.asarray(np.log(figure(*self._tilted(log_tilt, *cells)) / goal))

        cells = (*np.indices(target.shape), signs)
        tolerances = {"xatol": _TOLERANCE, "fatol": _TOLERANCE}
        found = find_root(gap, _LOG_TILTS, args=(target, *cells), tolerances=tolerances)
        end = np.where(found.f_bracket[0] > 0, *_LOG_TILTS)
        return self._tilted(np.where(found.success, found.x, end), *cells)

    def _tilted(
        self, log_tilt: Floats, estimate: Integers, category: Integers, sign: Integers
    ) -> tuple[Floats, Floats]:
        """Return the size of the shift δ, and that over its standard deviation."""
        weights, before = self.weights[estimate], self._chances[category]
        pull = (sign * np.exp(log_tilt))[..., None] * self._pulls[estimate]
        rest = 1 - pull
        root = np.sqrt(np.maximum(rest * rest + 4 * pull * before, 0))
        # Two forms of one root of the quadratic, of which each is exact where the other cancels.
        is_mild = rest > 0
        after = np.where(is_mild, 2 * before, root - rest) / np.where(
            is_mild, root + rest, 2 * pull
        )
        shift = np.abs(np.vecdot(weights, after - before)).clip(min=_TINY)
        variance = np.vecdot(weights**2 * self.unsure, after * (1 - after))
        variance += self._excess[estimate, category]
        return shift, shift / np.sqrt(variance + self.imbalance[estimate] * shift**2 + _TINY**2)
