"""Soft-impute's iteration for one λ: minimise ½‖Π(X − A)‖²_F + λ‖X‖_*.

    X ← shrink_ηλ(X + η Π(A − X))

With η = 1 it is from Mazumder, Hastie and Tibshirani (2010), "Spectral regularization algorithms
for learning large incomplete matrices". That moves X by only the observed share of what it lacks. A
longer step has the same limit, and is taken while the move D that it makes has η ‖Π(D)‖² ≤ ‖D‖².
Such backtracking, and the momentum, are from Beck and Teboulle (2009).
"""

import math
from dataclasses import InitVar, dataclass

import msgspec
import numpy as np

from latentia.core.arrays import Floats
from latentia.core.storage.snapshot import Schema
from latentia.matrices.shrink import Operator, SoftThreshold
from latentia.matrices.solution import SAFE_STEP, Solution, momentum
from latentia.matrices.sparse import Factors, Pattern

_BACK_OFF = 0.7


class ProximalState(Schema):
    """What iterations change, but for the shrink operator."""

    step_size: float = msgspec.field(name="_step")
    residuals: list[float] = msgspec.field(name="_residuals")
    age: int = msgspec.field(name="_age")
    objective: float = msgspec.field(name="_objective")
    overlap: float = msgspec.field(name="_overlap")
    iterates: list[Factors]


@dataclass
class ProximalGradient:
    """Iterates from ``start`` until X moves by less than ``tol`` of its size."""

    pattern: Pattern
    observed: Floats
    penalty: float
    start: InitVar[Factors]
    step_size: float
    max_iter: int
    tol: float
    shrink: SoftThreshold
    verify: bool
    solution: Solution | None = None

    def __post_init__(self, start: Factors) -> None:
        self._size = float(np.linalg.norm(self.observed)) or 1.0
        self._iterates = [start] * 2  # the newer first
        self._fitted = [self.pattern.sample(start)] * 2
        self._residuals, self._age = list[float](), 0
        self._objective, self._overlap = math.inf, _square(start)  # that of the two iterates

    def step(self) -> None:
        """Take an iteration or, if the step proves too long, shorten it."""
        (current, previous), (fitted, earlier) = self._iterates, self._fitted
        step, tol, residuals = self.step_size, self.tol, self._residuals
        push, last = momentum(self._age), len(residuals) + 1 == self.max_iter
        weights, guess = np.array([1, -1 - push, push]), fitted + push * (fitted - earlier)
        ahead = [current.times(1 + push), previous.times(-push)]
        matrix = Operator(self.pattern, step * (self.observed - guess), ahead)
        following = self.shrink(matrix, step * self.penalty)
        products = _products(following, current, previous, self._overlap)
        converged = _has_converged(products, tol)
        if self.verify and (converged or last):
            following, verified = self.shrink.verified(matrix, step * self.penalty, max(tol, 1e-12))
            products = _products(following, current, previous, self._overlap)
            converged = converged and verified and _has_converged(products, 2 * tol)
        reached = self.pattern.sample(following)
        seen, whole = np.sum((reached - guess) ** 2), weights @ products @ weights
        if step > SAFE_STEP and step * seen > whole + 1e-13 * products[0, 0]:
            self.step_size = max(SAFE_STEP, min(_BACK_OFF * step, whole / seen))
            return
        self._iterates, self._fitted = [following, current], [reached, fitted]
        residuals.append(float(np.linalg.norm(self.observed - reached)) / self._size)
        latest = (residuals[-1] * self._size) ** 2 / 2 + self.penalty * following.values.sum()
        self._age = self._age + 1 if latest <= self._objective else 0
        self._objective, self._overlap = latest, products[0, 1]
        if converged or last:
            self.solution = Solution(following, converged, residuals, step)

    def state(self) -> ProximalState:
        """Return what iterations change."""
        progress = self._residuals, self._age, self._objective, self._overlap
        return ProximalState(self.step_size, *progress, self._iterates)

    def restore(self, state: ProximalState) -> None:
        """Undo :meth:`state`."""
        self.step_size, self._residuals, self._age = state.step_size, state.residuals, state.age
        self._objective, self._overlap, self._iterates = (
            state.objective,
            state.overlap,
            state.iterates,
        )
        self._fitted = list(map(self.pattern.sample, self._iterates))


def _square(matrix: Factors) -> float:
    return float(matrix.values @ matrix.values)


def _products(first: Factors, second: Factors, third: Factors, later_two: float) -> Floats:
    """Return the inner products of three iterates, the newest first."""
    upper = np.array([[0, first.inner(second), first.inner(third)], [0, 0, later_two], [0, 0, 0]])
    return np.asarray(upper + upper.T + np.diag(list(map(_square, (first, second, third)))))


def _has_converged(products: Floats, tol: float) -> bool:
    """Return whether each of the last two moves was small."""
    moves = np.diag(products)[:2] + np.diag(products)[1:] - 2 * np.diag(products, 1)
    return bool((moves <= np.array([1, 4]) * max(tol**2, 1e-14) * products[0, 0]).all())
