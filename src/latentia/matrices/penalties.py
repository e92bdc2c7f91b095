"""Soft-impute's regularisation path: ever smaller λ, each started from the last one's answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np

from latentia.core import progress
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.snapshot import Schema
from latentia.matrices.entries import Entries
from latentia.matrices.proximal import ProximalGradient, ProximalState
from latentia.matrices.shrink import Operator, SoftThreshold, Subspace, leading
from latentia.matrices.solution import Solution
from latentia.matrices.sparse import Factors, Pattern

HELD_OUT = 0.1
_RATIO, _MAX_STAGES = 0.7, 25  # of each λ to the one before
_MAX_NEW_DIMENSIONS = 32
_PATH_ITERATIONS, _PATH_TOL = 60, 1e-2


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


class PenaltySearch:
    """Lowers λ while held-out entries gain, or in halves down to a given one.

    Then it solves for that λ on all the entries. ``penalty`` is on the data's own scale.
    """

    schema: ClassVar[type[Schema]] = _State

    def __init__(
        self,
        whole: RegularisationPath,
        validation: Validation | None,
        penalty: float,
        scale: float,
        limits: tuple[int, float],
    ) -> None:
        self._whole, self._validation, self._scale, self._limits = whole, validation, scale, limits
        self.penalty, self.curve = penalty, list[list[float]]()
        self.solution: Solution | None = None
        self._stage, self._chosen = 0, validation is None
        self._running: ProximalGradient | None = None
        if validation is not None:
            self._validate(validation)
        self._stage = 1

    @property
    def _path(self) -> RegularisationPath:
        return self._whole if self._chosen or self._validation is None else self._validation.path

    @property
    def _is_last(self) -> bool:
        n_halvings = int(np.log2(max(1, self._whole.top * self._scale / self.penalty)))
        return self._chosen and (self._validation is not None or self._stage >= n_halvings)

    def _begin(self) -> ProximalGradient:
        path, stage = self._path, self._stage
        if self._is_last:
            return path.begin(self.penalty / self._scale, *self._limits, verify=True)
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
        elif self._validation is not None:
            self._validate(self._validation)
        self._stage += 1

    def _validate(self, validation: Validation) -> None:
        path, test, scale = validation.path, validation.held_out, self._scale
        errors = scale * path.factors.at(test.rows, test.columns) - test.values
        penalty, rmse = path.top * _RATIO**self._stage * scale, float(np.sqrt(np.mean(errors**2)))
        progress.remark(
            f"λ {penalty:.4g}: rank {len(path.factors.values)}, held-out RMSE {rmse:.4g}"
        )
        if gained := rmse < min((each for _, each in self.curve), default=np.inf):
            # The noise's singular values, which λ has to clear, grow as the root of the entries.
            self._whole.factors, self.penalty = path.factors, penalty / (1 - HELD_OUT) ** 0.5
        self.curve.append([penalty, rmse])
        self._whole.step = path.step
        # One step may be too small to reach any structure.
        self._chosen = (not gained and self._stage > 1) or self._stage + 1 == _MAX_STAGES

    def _paths(self) -> list[RegularisationPath]:
        return [self._whole, *([self._validation.path] if self._validation else [])]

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
