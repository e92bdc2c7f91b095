"""What both iterations share: their answer, their safe step and their momentum."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.snapshot import Schema
from latentia.matrices.sparse import Factors

#: What a solver has to work with.
Context: TypeAlias = tuple[np.random.Generator, ThreadPool, Checkpoint]

SAFE_STEP = 1.0  # thresholding converges for any step below 2, and with momentum up to 1


class Solution(Schema):
    """The answer, and how it was reached. ``residuals`` are ‖Π(X − A)‖ / ‖Π(A)‖, by iteration."""

    factors: Factors
    converged: bool
    residuals: list[float]
    step: float

    def times(self, scale: float) -> Solution:
        """Return the solution for a multiple of the data."""
        return Solution(self.factors.times(scale), self.converged, self.residuals, self.step)


def momentum(age: int) -> float:
    """Return Nesterov's weight on the last move, so many steps after a restart."""
    return age / (age + 3)
