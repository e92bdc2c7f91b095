"""The two iterations. Both work on values of order one, and both can use Nesterov's momentum."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import warn
from latentia.core.storage.snapshot import attributes, put_back
from latentia.matrices.shrink import Operator, SoftThreshold
from latentia.matrices.sparse import Factors, Pattern

SAFE_STEP = 1.0  # thresholding converges for any step below 2, and with momentum up to 1
_MAX_OVERSHOOTS = 4
_MAX_PEAKED = 8  # singular pairs that get a step of their own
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

    def state(self) -> dict[str, Any]:
        """Return the solution as plain values and arrays."""
        return vars(self) | {"factors": vars(self.factors)}

    @classmethod
    def restored(cls, state: dict[str, Any] | None) -> Solution | None:
        """Undo :meth:`state`."""
        if state is None:
            return None
        return cls(
            Factors(**state["factors"]), state["converged"], state["residuals"], state["step"]
        )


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
    for k in np.flatnonzero(step * peaks > 1)[-_MAX_PEAKED:]:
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
            self._strikes += 1 if self._age > 0 else _MAX_OVERSHOOTS
            self._age = -1
            if self._strikes >= _MAX_OVERSHOOTS:
                self.step, self._strikes = max(min(self.step, SAFE_STEP), self.step / 2), 0
        following = self.iterate + self.step * slope + short
        move = following - self._without_momentum
        self._age = self._age + 1 if self._accelerate and slope @ move > 0 else 0
        self._without_momentum, self._slope = following, slope
        self.iterate = following + _momentum(self._age) * move if self._age else following


class Thresholding:
    """Iterates B ← B + η Π(A − shrink_τ(B)), which is gradient ascent on the problem's dual."""

    def __init__(
        self,
        pattern: Pattern,
        observed: Floats,
        spectral_norm: float,
        tau: float,
        step: float,
        accelerate: bool,
        max_iter: int,
        tol: float,
        shrink: SoftThreshold,
    ) -> None:
        self._pattern, self._observed, self._tau, self._shrink = pattern, observed, tau, shrink
        self._max_iter, self._tol, self._size = max_iter, tol, float(np.linalg.norm(observed))
        # Until its norm passes τ, B shrinks to nothing, and so grows by η Π(A) at each step.
        start = math.ceil(tau / (step * spectral_norm)) * step * observed
        self.ascent, self._residuals = _Ascent(start, step, accelerate), list[float]()
        self._watching = len(observed) > _SLOW_ENTRIES
        self.solution: Solution | None = None

    @property
    def done(self) -> bool:
        """Whether there is a solution."""
        return self.solution is not None

    def step(self) -> None:
        """Take an iteration."""
        pattern, observed, residuals = self._pattern, self._observed, self._residuals
        matrix, last = Operator(pattern, self.ascent.iterate), len(residuals) + 1 == self._max_iter
        factors = self._shrink(matrix, self._tau, _TRACKING * min([1.0, *residuals[-1:]]))
        slope, rank = observed - pattern.sample(factors), len(factors.values)
        residuals.append(float(np.linalg.norm(slope)) / self._size)
        if last or residuals[-1] <= self._tol:
            polish = _POLISH * max(self._tol, 1e-11)
            answer, verified = self._shrink.verified(matrix, self._tau, polish)
            # What is within the shrink's own accuracy of zero is no part of the rank.
            answer = answer.take(answer.values > polish * np.linalg.norm(answer.values))
            residual = float(np.linalg.norm(observed - pattern.sample(answer))) / self._size
            if (converged := verified and residual <= self._tol) or last:
                residuals[-1] = residual
                self.solution = Solution(answer, converged, residuals, self.ascent.step)
                return
        if self._watching and rank * (sum(pattern.shape) - rank) > 2 * len(observed):
            self._watching = False
            warn(
                f"The rank has reached {rank}, more than these entries can determine, and the "
                "fit will be slow. If the values are noisy, use soft-impute."
            )
        self.ascent.move(*_split(pattern, factors, slope, self.ascent.step))

    def state(self) -> dict[str, Any]:
        """Return all that iterations change."""
        parts = {"ascent": vars(self.ascent), "shrink": self._shrink.state()}
        return parts | {
            "residuals": self._residuals,
            "solution": self.solution and self.solution.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Undo :meth:`state`."""
        put_back(self.ascent, " ".join(vars(self.ascent)), state["ascent"])
        self._shrink.restore(state["shrink"])
        self._residuals, self.solution = state["residuals"], Solution.restored(state["solution"])


class ProximalGradient:
    """Iterates X ← shrink_ηλ(X + η Π(A − X)), until X moves by less than ``tol`` of its size.

    The usual step is η = 1, which moves X by only the observed share of what it lacks. A longer one
    has the same limit, and is taken while the move D that it makes has η ‖Π(D)‖² ≤ ‖D‖².
    """

    _STATE = "_step _residuals _age _objective _overlap"

    def __init__(
        self,
        pattern: Pattern,
        observed: Floats,
        penalty: float,
        start: Factors,
        step: float,
        max_iter: int,
        tol: float,
        shrink: SoftThreshold,
        verify: bool,
    ) -> None:
        self._pattern, self._observed, self._penalty, self._shrink = (
            pattern,
            observed,
            penalty,
            shrink,
        )
        self._max_iter, self._tol, self._verify = max_iter, tol, verify
        self._size = float(np.linalg.norm(observed)) or 1.0
        self._iterates, self._fitted = [start] * 2, [pattern.sample(start)] * 2  # the newer first
        self._step, self._residuals, self._age = step, list[float](), 0
        self._objective, self._overlap = math.inf, _square(start)  # that of the two iterates
        self.solution: Solution | None = None

    def step(self) -> None:
        """Take an iteration or, if the step proves too long, shorten it."""
        (current, previous), (fitted, earlier) = self._iterates, self._fitted
        step, tol, residuals = self._step, self._tol, self._residuals
        push, last = _momentum(self._age), len(residuals) + 1 == self._max_iter
        weights, guess = np.array([1, -1 - push, push]), fitted + push * (fitted - earlier)
        ahead = [current.times(1 + push), previous.times(-push)]
        matrix = Operator(self._pattern, step * (self._observed - guess), ahead)
        following = self._shrink(matrix, step * self._penalty)
        products = _products(following, current, previous, self._overlap)
        settled = _is_settled(products, tol)
        if self._verify and (settled or last):
            following, verified = self._shrink.verified(
                matrix, step * self._penalty, max(tol, 1e-12)
            )
            products = _products(following, current, previous, self._overlap)
            settled = settled and verified and _is_settled(products, 2 * tol)
        reached = self._pattern.sample(following)
        seen, whole = np.sum((reached - guess) ** 2), weights @ products @ weights
        if step > SAFE_STEP and step * seen > whole + 1e-13 * products[0, 0]:
            self._step = max(SAFE_STEP, min(_BACK_OFF * step, whole / seen))
            return
        self._iterates, self._fitted = [following, current], [reached, fitted]
        residuals.append(float(np.linalg.norm(self._observed - reached)) / self._size)
        latest = (residuals[-1] * self._size) ** 2 / 2 + self._penalty * following.values.sum()
        self._age = self._age + 1 if latest <= self._objective else 0
        self._objective, self._overlap = latest, products[0, 1]
        if settled or last:
            self.solution = Solution(following, settled, residuals, step)

    def state(self) -> dict[str, Any]:
        """Return all that iterations change, but for the shrink operator."""
        return attributes(self, self._STATE) | {"iterates": list(map(vars, self._iterates))}

    def restore(self, state: dict[str, Any]) -> None:
        """Undo :meth:`state`."""
        put_back(self, self._STATE, state)
        self._iterates = [Factors(**each) for each in state["iterates"]]
        self._fitted = list(map(self._pattern.sample, self._iterates))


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
