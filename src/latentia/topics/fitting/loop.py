"""The one loop that runs the topic models' fits, and what a fit is given."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError
from latentia.core.storage.checkpoint import Checkpoint, Resumable, restore_from
from latentia.core.storage.snapshot import Schema
from latentia.text.lexicon import Lexicon


class History(Schema):
    """How a fit went. ``objective`` holds (pass, training objective per token) pairs."""

    n_iter: int = 0
    converged: bool = False
    objective: list[tuple[int, float]] = msgspec.field(default_factory=list)


@dataclass(frozen=True)
class Stopping:
    """Stop when the objective moves by less than ``tol`` per pass, or ``max_iter`` passes are done.

    The move is taken over the last ``window`` measurements. A ``tol`` of zero never stops early.
    A ``noisy`` objective never comes to rest, so only its rise counts.
    """

    max_iter: int
    tol: float
    window: int
    noisy: bool = False

    def has_converged(self, objective: list[tuple[int, float]]) -> bool:
        """Return whether the objective has stopped moving."""
        passes, values = zip(*objective[-1 - self.window :], strict=True)
        move = max(0, values[-1] - values[0]) if self.noisy else max(values) - min(values)
        return len(objective) > self.window and move < self.tol * (passes[-1] - passes[0])


class _LoopState(Schema):
    history: History = msgspec.field(name="run")
    algorithm: Any = msgspec.field(name="passes")


class Loop:
    """Yields the number of each pass that is still to be taken, from 0."""

    def __init__(self, algorithm: Resumable, stopping: Stopping) -> None:
        self._algorithm = algorithm
        self._stopping = stopping
        self.history = History()
        self.steps: Iterable[None] = ()

    def __iter__(self) -> Iterator[int]:
        for _ in self.steps:
            yield self.history.n_iter
            self.history.n_iter += 1

    def done(self) -> bool:
        """Return whether the fit has stopped."""
        return self.history.converged or self.history.n_iter >= self._stopping.max_iter

    def record(self, objective: float) -> None:
        """Take the objective per token at the end of this pass."""
        history = self.history
        if not math.isfinite(objective):
            raise LatentiaError(
                f"The fit diverged at iteration {history.n_iter + 1}: its objective is "
                f"{objective}. Scale the counts or the smoothing to ordinary sizes."
            )
        history.objective.append((history.n_iter + 1, objective))
        history.converged = self._stopping.has_converged(history.objective)

    def restart(self) -> None:
        """Forget the objective so far and go on, after a move that it need not rise under."""
        self.history.objective.clear()
        self.history.converged = False

    def goes_on(self, n_passes: int) -> bool:
        """Return whether so many passes may follow, with no move since the last measurement."""
        history = self.history
        return bool(history.objective) and not history.converged and self.passes_left() >= n_passes

    def passes_left(self) -> int:
        """Return how many passes may follow this one."""
        return self._stopping.max_iter - self.history.n_iter - 1

    def state(self) -> Schema:
        """Return the history, and the algorithm's state."""
        return _LoopState(self.history, self._algorithm.state())

    def restore(self, state: _LoopState) -> None:
        """Undo :meth:`state`."""
        restore_from(self._algorithm, state.algorithm)
        self.history = state.history


@dataclass(frozen=True)
class FitContext:
    """What a fit has to work with."""

    lexicon: Lexicon
    rng: np.random.Generator
    workers: ThreadPool
    checkpoint: Checkpoint
    client: Any = None
    stage: str = "fit"

    @contextmanager
    def iterations(self, algorithm: Resumable, stopping: Stopping) -> Iterator[Loop]:
        """Provide an algorithm's loop, which goes on from its checkpoint if the fit is resumed."""
        loop = Loop(algorithm, stopping)
        with self.checkpoint.steps(loop, loop.done, self.stage) as loop.steps:
            yield loop
