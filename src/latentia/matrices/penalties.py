"""Soft-impute's way down through ever smaller λ, an iteration at a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.compute.threads import ThreadPool
from latentia.matrices.entries import Entries
from latentia.matrices.shrink import Operator, SoftThreshold, leading
from latentia.matrices.solvers import ProximalGradient, Solution
from latentia.matrices.sparse import Factors, Pattern

HELD_OUT = 0.1
_RATIO, _MAX_STAGES = 0.7, 25  # of each λ to the one before
_MAX_NEW_DIMENSIONS = 32
_PATH_ITERATIONS, _PATH_TOL = 60, 1e-2


class Path:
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
class Trial:
    """A path over most of the entries, and the rest of them."""

    path: Path
    held_out: Entries


class PenaltySearch:
    """Lowers λ on a trial while held-out entries gain, or in halves down to a given one.

    Then it solves for that λ on all the entries. ``penalty`` is on the data's own scale.
    """

    def __init__(
        self,
        whole: Path,
        trial: Trial | None,
        penalty: float,
        scale: float,
        limits: tuple[int, float],
    ) -> None:
        self._whole, self._trial, self._scale, self._limits = whole, trial, scale, limits
        self.penalty, self.curve = penalty, list[list[float]]()
        self.solution: Solution | None = None
        self._stage, self._chosen = 0, trial is None
        self._running: ProximalGradient | None = None
        if trial is not None:
            self._judge(trial)
        self._stage = 1

    @property
    def done(self) -> bool:
        """Whether the last iteration is over."""
        return self.solution is not None

    @property
    def _path(self) -> Path:
        return self._whole if self._chosen or self._trial is None else self._trial.path

    @property
    def _is_last(self) -> bool:
        n_halvings = int(np.log2(max(1, self._whole.top * self._scale / self.penalty)))
        return self._chosen and (self._trial is not None or self._stage >= n_halvings)

    def _begin(self) -> ProximalGradient:
        path, stage = self._path, self._stage
        if self._is_last:
            return path.begin(self.penalty / self._scale, *self._limits, verify=True)
        if self._chosen:
            return path.begin(path.top / 2**stage, _PATH_ITERATIONS, _PATH_TOL / 2**stage)
        tol = _PATH_TOL * min(1, 3 * _RATIO**stage)
        return path.begin(path.top * _RATIO**stage, _PATH_ITERATIONS, tol)

    def step(self) -> None:
        """Take an iteration, and move on to the next λ if that was the last for this one."""
        self._running = self._running or self._begin()
        self._running.step()
        if (solution := self._running.solution) is None:
            return
        self._running, self._path.factors, self._path.step = None, solution.factors, solution.step
        if self._is_last:
            self.solution = solution
        elif self._trial is not None:
            self._judge(self._trial)
        self._stage += 1

    def _judge(self, trial: Trial) -> None:
        path, test, scale = trial.path, trial.held_out, self._scale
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

    def _paths(self) -> list[Path]:
        return [self._whole, *([self._trial.path] if self._trial else [])]

    def state(self) -> dict[str, Any]:
        """Return all that steps change."""
        return {
            "position": (self._stage, self._chosen, self.penalty, self.curve),
            "paths": [(vars(p.factors), p.step, p.shrink.state()) for p in self._paths()],
            "running": self._running and self._running.state(),
            "solution": self.solution and self.solution.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Undo :meth:`state`."""
        self._stage, self._chosen, self.penalty, self.curve = state["position"]
        for path, (factors, step, shrink) in zip(self._paths(), state["paths"], strict=True):
            path.factors, path.step = Factors(**factors), step
            path.shrink.restore(shrink)
        self.solution = Solution.restored(state["solution"])
        if state["running"]:
            self._running = self._begin()
            self._running.restore(state["running"])
