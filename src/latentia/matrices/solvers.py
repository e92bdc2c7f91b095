"""The two iterations. Both work on values of order one, and both can use Nesterov's momentum."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.errors import warn
from latentia.matrices.shrink import Operator, Shrinker
from latentia.matrices.sparse import Factors, Pattern

SAFE_STEP = 1.0  # thresholding converges for any step below 2, and with momentum up to 1
_STRIKES = 4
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
    size = float(np.linalg.norm(observed))
    # Until its norm passes τ, B shrinks to nothing, and so grows by η Π(A) at each step.
    plain = iterate = math.ceil(tau / (step * spectral_norm)) * step * observed
    before, residuals, age = np.zeros_like(observed), list[float](), 0
    strikes, watching = 0, len(observed) > _SLOW_ENTRIES
    with progress.task("Fitting") as advance:
        while True:
            matrix, last = Operator(pattern, iterate), len(residuals) + 1 == max_iter
            accuracy = _TRACKING * min([1.0, *residuals[-1:]])
            factors = shrink(matrix, tau, accuracy)
            slope, rank = observed - pattern.sample(factors), len(factors.values)
            if watching and rank * (sum(pattern.shape) - rank) > 2 * len(observed):
                watching = False
                warn(
                    f"The rank has reached {rank}, more than these entries can determine, and the "
                    "fit will be slow. If the values are noisy, use soft-impute."
                )
            if last or np.linalg.norm(slope) <= tol * size:
                factors, verified = shrink.verified(matrix, tau, _POLISH * max(tol, 1e-11))
                slope = observed - pattern.sample(factors)
                converged = verified and bool(np.linalg.norm(slope) <= tol * size)
                if converged or last:
                    residuals.append(float(np.linalg.norm(slope)) / size)
                    return Solution(factors, converged, residuals, step, iterate)
            residuals.append(float(np.linalg.norm(slope)) / size)
            advance(1)
            # A move that turns the residual round without making it smaller was too long. That may
            # be the momentum's fault, but not again and again.
            if slope @ before < 0 and residuals[-1] > 0.98 * residuals[-2]:
                strikes, age = strikes + (1 if age > 0 else _STRIKES), -1
                if strikes >= _STRIKES:
                    step, strikes = max(min(step, SAFE_STEP), step / 2), 0
            following = iterate + step * slope
            move = following - plain
            age = age + 1 if accelerate and slope @ move > 0 else 0
            plain, iterate, before = following, following + _momentum(age) * move, slope


def soft_impute(
    pattern: Pattern,
    observed: Floats,
    penalty: float,
    start: Solution,
    max_iter: int,
    tol: float,
    shrink: Shrinker,
    verify: bool,
) -> Solution:
    """Iterate X ← shrink_ηλ(X + η Π(A − X)), until X moves by less than ``tol`` of its size.

    The usual step is η = 1, which moves X by only the observed share of what it lacks. A longer one
    has the same limit, and is taken while the move D that it makes has η ‖Π(D)‖² ≤ ‖D‖².
    """
    size, step = float(np.linalg.norm(observed)) or 1.0, start.step
    current, previous, residuals, age = start.factors, start.factors, list[float](), 0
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
