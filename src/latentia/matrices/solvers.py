"""The two iterations. Both work on values of order one, and both can use Nesterov's momentum."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.errors import warn
from latentia.matrices.shrink import Operator, Shrinker
from latentia.matrices.sparse import Factors, Pattern

SAFE_STEP = 1.0  # thresholding converges for any step below 2, and with momentum up to 1
_STRIKES = 4
_MOST_PEAKED = 8  # singular pairs that get a step of their own
_SLOW_ENTRIES = 10_000
_BACK_OFF = 0.7
_TRACKING = 0.05  # a shrink's accuracy, as a share of the residual
_POLISH = 0.1  # the last shrink's accuracy, as a share of the tolerance


@dataclass(frozen=True)
class Solution:
    """The answer, and how it was reached. ``residuals`` are ‖Π(X − A)‖ / ‖Π(A)‖, by iteration."""

    factors: Factors
    converged: bool
    residuals: list[float]
    step: float = SAFE_STEP
    iterate: Floats | None = None


def _momentum(age: int) -> float:
    return age / (age + 3)


def _split(
    pattern: Pattern, factors: Factors, slope: Floats, step: float
) -> tuple[Floats, Floats | float]:
    """Return the part of the residual that can take the long step, and the move for the rest.

    The long step suits singular vectors that are spread out. A pair u, v that lies on a few rows or
    columns is mostly observed, so along Π(u vᵀ) the right step is only 1 / ‖Π(u vᵀ)‖².
    """
    peaks = np.maximum(*(np.square(side).max(axis=0) for side in (factors.left, factors.right)))
    short: Floats | float = 0.0
    for k in np.flatnonzero(step * peaks > 1)[-_MOST_PEAKED:]:
        direction = pattern.sample(replace(factors.take([k]), values=np.ones(1)))
        if step * (share := direction @ direction) > 2:
            direction *= slope @ direction / share
            slope, short = slope - direction, short + direction / share
    return slope, short


class _Ascent:
    """Moves B up the dual's slope, and shortens the step when it proves too long."""

    def __init__(self, iterate: Floats, step: float, accelerate: bool) -> None:
        self.iterate, self.step, self._accelerate = iterate, step, accelerate
        self._without_momentum, self._slope = iterate, np.zeros_like(iterate)
        self._age = self._strikes = 0

    def move(self, slope: Floats, short: Floats | float) -> None:
        # A move that turns the residual round without making it smaller was too long. That may be
        # the momentum's fault, but not again and again.
        if slope @ self._slope < 0 and slope @ slope > 0.96 * (self._slope @ self._slope):
            self._strikes += 1 if self._age > 0 else _STRIKES
            self._age = -1
            if self._strikes >= _STRIKES:
                self.step, self._strikes = max(min(self.step, SAFE_STEP), self.step / 2), 0
        following = self.iterate + self.step * slope + short
        move = following - self._without_momentum
        self._age = self._age + 1 if self._accelerate and slope @ move > 0 else 0
        self._without_momentum, self._slope = following, slope
        self.iterate = following + _momentum(self._age) * move if self._age else following


def threshold(
    pattern: Pattern,
    observed: Floats,
    spectral_norm: float,
    tau: float,
    step: float,
    accelerate: bool,
    max_iter: int,
    tol: float,
    shrink: Shrinker,
) -> Solution:
    """Iterate B ← B + η Π(A − shrink_τ(B)), which is gradient ascent on the problem's dual."""
    size, polish = float(np.linalg.norm(observed)), _POLISH * max(tol, 1e-11)
    # Until its norm passes τ, B shrinks to nothing, and so grows by η Π(A) at each step.
    ascent = _Ascent(math.ceil(tau / (step * spectral_norm)) * step * observed, step, accelerate)
    residuals, watching = list[float](), len(observed) > _SLOW_ENTRIES
    with progress.task("Fitting") as advance:
        while True:
            matrix, last = Operator(pattern, ascent.iterate), len(residuals) + 1 == max_iter
            factors = shrink(matrix, tau, _TRACKING * min([1.0, *residuals[-1:]]))
            slope, rank = observed - pattern.sample(factors), len(factors.values)
            residuals.append(float(np.linalg.norm(slope)) / size)
            if last or residuals[-1] <= tol:
                answer, verified = shrink.verified(matrix, tau, polish)
                # What is within the shrink's own accuracy of zero is no part of the rank.
                answer = answer.take(answer.values > polish * np.linalg.norm(answer.values))
                residual = float(np.linalg.norm(observed - pattern.sample(answer))) / size
                if (converged := verified and residual <= tol) or last:
                    residuals[-1] = residual
                    return Solution(answer, converged, residuals, ascent.step, ascent.iterate)
            if watching and rank * (sum(pattern.shape) - rank) > 2 * len(observed):
                watching = False
                warn(
                    f"The rank has reached {rank}, more than these entries can determine, and the "
                    "fit will be slow. If the values are noisy, use soft-impute."
                )
            ascent.move(*_split(pattern, factors, slope, ascent.step))
            advance(1)


def soft_impute(
    pattern: Pattern,
    observed: Floats,
    penalty: float,
    start: Factors,
    step: float,
    max_iter: int,
    tol: float,
    shrink: Shrinker,
    verify: bool,
) -> Solution:
    """Iterate X ← shrink_ηλ(X + η Π(A − X)), until X moves by less than ``tol`` of its size.

    The usual step is η = 1, which moves X by only the observed share of what it lacks. A longer one
    has the same limit, and is taken while the move D that it makes has η ‖Π(D)‖² ≤ ‖D‖².
    """
    size = float(np.linalg.norm(observed)) or 1.0
    current, previous, residuals, age = start, start, list[float](), 0
    fitted = earlier = pattern.sample(current)
    objective, overlap = math.inf, _square(current)  # of the current and the previous X
    with progress.task("Fitting") as advance:
        while True:
            push, last = _momentum(age), len(residuals) + 1 == max_iter
            weights, guess = np.array([1, -1 - push, push]), fitted + push * (fitted - earlier)
            ahead = [current.times(1 + push), previous.times(-push)]
            matrix = Operator(pattern, step * (observed - guess), ahead)
            following = shrink(matrix, step * penalty)
            products = _products(following, current, previous, overlap)
            settled = _is_settled(products, tol)
            if verify and (settled or last):
                following, verified = shrink.verified(matrix, step * penalty, max(tol, 1e-12))
                products = _products(following, current, previous, overlap)
                settled = settled and verified and _is_settled(products, 2 * tol)
            reached = pattern.sample(following)
            seen, whole = np.sum((reached - guess) ** 2), weights @ products @ weights
            if step > SAFE_STEP and step * seen > whole + 1e-13 * products[0, 0]:
                step = max(SAFE_STEP, min(_BACK_OFF * step, whole / seen))
                continue
            previous, current, overlap = current, following, products[0, 1]
            earlier, fitted = fitted, reached
            residuals.append(float(np.linalg.norm(observed - fitted)) / size)
            if settled or last:
                return Solution(current, settled, residuals, step)
            advance(1)
            latest = (residuals[-1] * size) ** 2 / 2 + penalty * current.values.sum()
            age, objective = age + 1 if latest <= objective else 0, latest


def _square(matrix: Factors) -> float:
    return float(matrix.values @ matrix.values)


def _products(first: Factors, second: Factors, third: Factors, later_two: float) -> Floats:
    """Return the inner products of three iterates, the newest first."""
    upper = np.array([[0, first.inner(second), first.inner(third)], [0, 0, later_two], [0, 0, 0]])
    return np.asarray(upper + upper.T + np.diag(list(map(_square, (first, second, third)))))


def _is_settled(products: Floats, tol: float) -> bool:
    """Return whether each of the last two moves was small."""
    moves = np.diag(products)[:2] + np.diag(products)[1:] - 2 * np.diag(products, 1)
    return bool((moves <= np.array([1, 4]) * max(tol**2, 1e-14) * products[0, 0]).all())
