"""Soft-impute's iteration: minimise ½‖Π(X − A)‖²_F + λ‖X‖_*.

    X ← shrink_ηλ(X + η Π(A − X))

With η = 1 it is from Mazumder, Hastie and Tibshirani (2010), "Spectral regularization algorithms
for learning large incomplete matrices". That moves X by only the observed share of what it lacks. A
longer step has the same limit, and is taken while the move D that it makes has η ‖Π(D)‖² ≤ ‖D‖².
Such backtracking, and the momentum, are from Beck and Teboulle (2009).

λ falls along a regularisation path, and each value starts from the answer for the one before.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.snapshot import Schema
from latentia.matrices.algebra.shrink import Operator, SoftThreshold, Subspace
from latentia.matrices.algebra.solution import SAFE_STEP, Solution, momentum
from latentia.matrices.algebra.sparse import Factors, Pattern
from latentia.matrices.entries import HELD_OUT, Entries

_RATIO = 0.7  # of each λ to the one before: near enough for a warm start
_MAX_STAGES = 25  # by which λ has fallen 5,000-fold, and no noise is left to fit
_MAX_NEW_DIMENSIONS = 32  # for one λ, beyond doubling the rank
_PATH_ITERATIONS, _PATH_TOL = 60, 1e-2  # a λ on the way needs only a rough answer
_BACK_OFF = 0.7  # a step that is too long is cut to this share at most, so that few are wasted


class ProximalState(Schema):
    """What iterations change, but for the shrink operator."""

    step_size: float
    residuals: list[float]
    #: Iterations since the momentum was restarted.
    age: int
    objective: float
    #: The inner product of the two iterates, of which the newer is first.
    overlap: float
    iterates: list[Factors]


@dataclass
class ProximalGradient:
    """Iterates on a path, from ``now`` until X moves by less than ``tol`` of its size."""

    path: RegularisationPath
    now: ProximalState
    penalty: float
    max_iter: int
    tol: float
    verify: bool = False

    def __post_init__(self) -> None:
        path = self.path
        self._size = float(np.linalg.norm(path.observed)) or 1.0
        self._fitted = list(map(path.pattern.sample, self.now.iterates))
        # A λ below the noise would bring in hundreds of dimensions, just to be found too small.
        most = math.inf if self.verify else 2 * len(path.factors.values) + _MAX_NEW_DIMENSIONS
        path.shrink.max_rank = int(min(*path.pattern.shape, most))

    def step(self) -> Solution | None:
        """Take an iteration, or shorten a step that proves too long. The last gives the answer."""
        now, path, tol = self.now, self.path, self.tol
        current, previous = now.iterates
        fitted, earlier = self._fitted
        step = now.step_size
        push = momentum(now.age)
        last = len(now.residuals) + 1 == self.max_iter
        guess = fitted + push * (fitted - earlier)
        ahead = [current.times(1 + push), previous.times(-push)]
        matrix = Operator(path.pattern, step * (path.observed - guess), ahead)
        following = path.shrink(matrix, step * self.penalty)
        products = _products(following, current, previous, now.overlap)
        converged = _has_converged(products, tol)
        if self.verify and (converged or last):
            following, verified = path.shrink.verified(matrix, step * self.penalty, max(tol, 1e-12))
            products = _products(following, current, previous, now.overlap)
            converged = converged and verified and _has_converged(products, 2 * tol)
        reached = path.pattern.sample(following)
        weights = np.array([1, -1 - push, push])
        seen, whole = np.sum((reached - guess) ** 2), weights @ products @ weights
        if step > SAFE_STEP and step * seen > whole + 1e-13 * products[0, 0]:
            now.step_size = max(SAFE_STEP, min(_BACK_OFF * step, whole / seen))
            return None
        now.iterates, self._fitted = [following, current], [reached, fitted]
        now.residuals.append(float(np.linalg.norm(path.observed - reached)) / self._size)
        latest = (now.residuals[-1] * self._size) ** 2 / 2 + self.penalty * following.values.sum()
        now.age = now.age + 1 if latest <= now.objective else 0
        now.objective = latest
        now.overlap = products[0, 1]
        return Solution(following, converged, now.residuals, step) if converged or last else None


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
        self.pattern = Pattern(entries, workers)
        self.observed = entries.values / scale
        self.shrink = SoftThreshold(entries.shape, rng)
        self.factors = Factors.zero(entries.shape)
        self.step = float(1 / self.pattern.share)
        #: The least λ that shrinks everything away.
        self.top = Operator(self.pattern, self.observed).norm(rng) or 1.0

    def start(self) -> ProximalState:
        """Return the state that the next λ starts from."""
        return ProximalState(self.step, [], 0, math.inf, _square(self.factors), [self.factors] * 2)


class Validation(NamedTuple):
    """A path over most of the entries, and the rest of them."""

    path: RegularisationPath
    held_out: Entries


class _State(Schema):
    position: tuple[int, bool, float, list[tuple[float, float]]]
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
        self.curve: list[tuple[float, float]] = []
        self.solution: Solution | None = None
        self._stage = 0
        self._chosen = self.validation is None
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

    def _begin(self, start: ProximalState) -> ProximalGradient:
        path, stage = self._path, self._stage
        if self._is_last:
            return ProximalGradient(path, start, self.penalty / self.scale, *self.limits, True)
        if self._chosen:
            penalty, tol = path.top / 2**stage, _PATH_TOL / 2**stage
        else:
            penalty, tol = path.top * _RATIO**stage, _PATH_TOL * min(1, 3 * _RATIO**stage)
        return ProximalGradient(path, start, penalty, _PATH_ITERATIONS, tol)

    def run(self, checkpoint: Checkpoint) -> Solution:
        """Return the solution for the last λ."""
        with checkpoint.steps(self, lambda: self.solution is not None) as steps:
            for _ in steps:
                self._step()
        return cast(Solution, self.solution)

    def _step(self) -> None:
        """Take an iteration, and move on to the next λ if that was the last for this one."""
        self._running = self._running or self._begin(self._path.start())
        if (solution := self._running.step()) is None:
            return
        self._running = None
        self._path.factors, self._path.step = solution.factors, solution.step
        if self._is_last:
            self.solution = solution
        elif self.validation is not None:
            self._validate(self.validation)
        self._stage += 1

    def _validate(self, validation: Validation) -> None:
        path, test = validation
        errors = self.scale * path.factors.at(test.rows, test.columns) - test.values
        penalty = path.top * _RATIO**self._stage * self.scale
        rmse = float(np.sqrt(np.mean(errors**2)))
        progress.remark(
            f"λ {penalty:.4g}: rank {len(path.factors.values)}, held-out RMSE {rmse:.4g}"
        )
        if gained := rmse < min((each for _, each in self.curve), default=np.inf):
            # The noise's singular values, which λ has to clear, grow as the root of the entries.
            self.whole.factors = path.factors
            self.penalty = penalty / (1 - HELD_OUT) ** 0.5
        self.curve.append((penalty, rmse))
        self.whole.step = path.step
        # One step may be too small to reach any structure.
        self._chosen = (not gained and self._stage > 1) or self._stage + 1 == _MAX_STAGES

    def _paths(self) -> list[RegularisationPath]:
        return [self.whole, *([self.validation.path] if self.validation else [])]

    def state(self) -> _State:
        """Return all that steps change."""
        position = self._stage, self._chosen, self.penalty, self.curve
        paths = [(path.factors, path.step, path.shrink.state()) for path in self._paths()]
        running = self._running.now if self._running else None
        return _State(position, paths, running, self.solution)

    def restore(self, state: _State) -> None:
        """Undo :meth:`state`."""
        self._stage, self._chosen, self.penalty, self.curve = state.position
        for path, (factors, step, subspace) in zip(self._paths(), state.paths, strict=True):
            path.factors, path.step = factors, step
            path.shrink.restore(subspace)
        self.solution = state.solution
        self._running = self._begin(state.running) if state.running else None
