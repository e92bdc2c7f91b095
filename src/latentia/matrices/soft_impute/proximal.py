"""Soft-impute's iteration: minimise ½‖Π(X − A)‖²_F + λ‖X‖_*.

    X ← shrink_ηλ(X + η Π(A − X))

With η = 1 it is from Mazumder, Hastie and Tibshirani (2010), "Spectral regularization algorithms
for learning large incomplete matrices". That moves X by only the observed share of what it lacks. A
longer step has the same limit, and is taken while the move D that it makes has η ‖Π(D)‖² ≤ ‖D‖².
Such backtracking, and the momentum, are from Beck and Teboulle (2009).

λ falls along a regularisation path, and each value starts from the answer for the one before.
"""

import math
from dataclasses import InitVar, dataclass
from typing import cast

import msgspec
import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.snapshot import Schema
from latentia.matrices.algebra.shrink import Operator, SoftThreshold, Subspace, leading
from latentia.matrices.algebra.solution import SAFE_STEP, Solution, momentum
from latentia.matrices.algebra.sparse import Factors, Pattern
from latentia.matrices.entries import Entries

HELD_OUT = 0.1
_RATIO, _MAX_STAGES = 0.7, 25  # of each λ to the one before
_MAX_NEW_DIMENSIONS = 32
_PATH_ITERATIONS, _PATH_TOL = 60, 1e-2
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
        self._objective = state.objective
        self._overlap = state.overlap
        self._iterates = state.iterates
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


class RegularisationPath:
    """Solutions for one set of entries, in units of ``scale``. Each starts from the one before."""

    def __init__(
        self, entries: Entries, scale: float, rng: np.random.Generator, workers: ThreadPool
    ) -> None:
        self._pattern, self._observed = Pattern(entries, workers), entries.values / scale
        self.shrink, self.factors = SoftThreshold(entries.shape, rng), Factors.zero(entries.shape)
        self.step = float(1 / self._pattern.share)
        none = np.zeros((min(entries.shape), 0))
        #: The least λ that shrinks everything away.
        self.top = leading(Operator(self._pattern, self._observed), none, rng)[0] or 1.0

    def begin(
        self, penalty: float, max_iter: int, tol: float, verify: bool = False
    ) -> ProximalGradient:
        """Set up the iteration for a λ."""
        # A λ below the noise would bring in hundreds of dimensions, just to be found too small.
        size, rank = min(self._pattern.shape), len(self.factors.values)
        self.shrink.max_rank = size if verify else min(size, 2 * rank + _MAX_NEW_DIMENSIONS)
        problem = self._pattern, self._observed, penalty, self.factors, self.step
        return ProximalGradient(*problem, max_iter, tol, self.shrink, verify)


@dataclass(frozen=True)
class Validation:
    """A path over most of the entries, and the rest of them."""

    path: RegularisationPath
    held_out: Entries


class _State(Schema):
    position: tuple[int, bool, float, list[list[float]]]
    paths: list[tuple[Factors, float, Subspace]]
    running: ProximalState | None
    solution: Solution | None


@dataclass
class PenaltySearch:
    """Lowers λ while held-out entries gain, or in halves down to a given one.

    Then it solves for that λ on all the entries. ``penalty`` is on the data's own scale.
    """

    whole: RegularisationPath
    validation: Validation | None
    penalty: float
    scale: float
    limits: tuple[int, float]

    def __post_init__(self) -> None:
        self.curve: list[list[float]] = []
        self.solution: Solution | None = None
        self._stage, self._chosen = 0, self.validation is None
        self._running: ProximalGradient | None = None
        if self.validation is not None:
            self._validate(self.validation)
        self._stage = 1

    @property
    def _path(self) -> RegularisationPath:
        return self.whole if self._chosen or self.validation is None else self.validation.path

    @property
    def _is_last(self) -> bool:
        n_halvings = int(np.log2(max(1, self.whole.top * self.scale / self.penalty)))
        return self._chosen and (self.validation is not None or self._stage >= n_halvings)

    def _begin(self) -> ProximalGradient:
        path, stage = self._path, self._stage
        if self._is_last:
            return path.begin(self.penalty / self.scale, *self.limits, verify=True)
        if self._chosen:
            return path.begin(path.top / 2**stage, _PATH_ITERATIONS, _PATH_TOL / 2**stage)
        tol = _PATH_TOL * min(1, 3 * _RATIO**stage)
        return path.begin(path.top * _RATIO**stage, _PATH_ITERATIONS, tol)

    def run(self, checkpoint: Checkpoint) -> Solution:
        """Return the solution for the last λ."""
        with checkpoint.steps(self, lambda: self.solution is not None) as steps:
            for _ in steps:
                self._step()
        return cast(Solution, self.solution)

    def _step(self) -> None:
        """Take an iteration, and move on to the next λ if that was the last for this one."""
        self._running = self._running or self._begin()
        self._running.step()
        if (solution := self._running.solution) is None:
            return
        self._running, self._path.factors, self._path.step = None, solution.factors, solution.step
        if self._is_last:
            self.solution = solution
        elif self.validation is not None:
            self._validate(self.validation)
        self._stage += 1

    def _validate(self, validation: Validation) -> None:
        path, test, scale = validation.path, validation.held_out, self.scale
        errors = scale * path.factors.at(test.rows, test.columns) - test.values
        penalty, rmse = path.top * _RATIO**self._stage * scale, float(np.sqrt(np.mean(errors**2)))
        progress.remark(
            f"λ {penalty:.4g}: rank {len(path.factors.values)}, held-out RMSE {rmse:.4g}"
        )
        if gained := rmse < min((each for _, each in self.curve), default=np.inf):
            # The noise's singular values, which λ has to clear, grow as the root of the entries.
            self.whole.factors, self.penalty = path.factors, penalty / (1 - HELD_OUT) ** 0.5
        self.curve.append([penalty, rmse])
        self.whole.step = path.step
        # One step may be too small to reach any structure.
        self._chosen = (not gained and self._stage > 1) or self._stage + 1 == _MAX_STAGES

    def _paths(self) -> list[RegularisationPath]:
        return [self.whole, *([self.validation.path] if self.validation else [])]

    def state(self) -> _State:
        """Return all that steps change."""
        position = self._stage, self._chosen, self.penalty, self.curve
        paths = [(path.factors, path.step, path.shrink.state()) for path in self._paths()]
        running = self._running.state() if self._running else None
        return _State(position, paths, running, self.solution)

    def restore(self, state: _State) -> None:
        """Undo :meth:`state`."""
        self._stage, self._chosen, self.penalty, self.curve = state.position
        for path, (factors, step, subspace) in zip(self._paths(), state.paths, strict=True):
            path.factors, path.step = factors, step
            path.shrink.restore(subspace)
        self.solution = state.solution
        if state.running:
            self._running = self._begin()
            self._running.restore(state.running)
