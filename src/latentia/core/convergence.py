"""The one loop that runs the topic models' fits."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, Protocol

from latentia.core.errors import LatentiaError
from latentia.core.storage.checkpoint import Checkpoint


class Passes(Protocol):
    """A fit that can be taken a pass at a time, and put away between two passes."""

    def take(self, number: int) -> float | None:
        """Take a pass, counted from 0. Return the objective per token, if it was measured."""

    def state(self) -> dict[str, Any]:
        """Return all that passes change."""

    def restore(self, state: dict[str, Any]) -> None:
        """Undo :meth:`state`."""


@dataclass
class History:
    """How a fit went. ``objective`` holds (pass, training objective per token) pairs."""

    n_iter: int = 0
    converged: bool = False
    objective: list[tuple[int, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Stopping:
    """Stop when the objective moves by less than ``tol`` a pass, or ``max_iter`` passes are done.

    The move is taken over the last ``window`` measurements. A ``tol`` of zero never stops early.
    A ``noisy`` objective never comes to rest, so only its rise counts.
    """

    max_iter: int
    tol: float
    window: int
    noisy: bool = False

    def is_settled(self, objective: list[tuple[int, float]]) -> bool:
        """Return whether the objective has stopped moving."""
        passes, values = zip(*objective[-1 - self.window :], strict=True)
        move = max(0, values[-1] - values[0]) if self.noisy else max(values) - min(values)
        return len(objective) > self.window and move < self.tol * (passes[-1] - passes[0])


class _Loop:
    def __init__(self, passes: Passes, stopping: Stopping) -> None:
        self._passes, self._stopping, self.run = passes, stopping, History()

    @property
    def done(self) -> bool:
        return self.run.converged or self.run.n_iter >= self._stopping.max_iter

    def step(self) -> None:
        run, value = self.run, self._passes.take(self.run.n_iter)
        run.n_iter += 1
        if value is None:
            return
        if not math.isfinite(value):
            raise LatentiaError(
                f"The fit broke down at pass {run.n_iter}: its objective is {value}. "
                "Scale the counts or the smoothing to ordinary sizes."
            )
        run.objective.append((run.n_iter, value))
        run.converged = self._stopping.is_settled(run.objective)

    def state(self) -> dict[str, Any]:
        return {"run": vars(self.run), "passes": self._passes.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self._passes.restore(state["passes"])
        self.run = History(**state["run"])


def converge(passes: Passes, stopping: Stopping, keeper: Checkpoint, stage: str = "fit") -> History:
    """Take passes until the fit stops, from its checkpoint if it is being resumed."""
    keeper.drive(loop := _Loop(passes, stopping), stage)
    return loop.run
