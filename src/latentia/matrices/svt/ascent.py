"""Singular value thresholding: minimise ‖X‖_* + ‖X‖²_F / 2τ subject to Π(X) = Π(A).

    B ← B + η Π(A − shrink_τ(B)),   X = shrink_τ(B)

That is gradient ascent on the problem's dual, from Cai, Candès and Shen (2010), "A singular value
thresholding algorithm for matrix completion". B lives on the observed entries, and does not tend to
A. By default it has Nesterov's momentum, restarted as in O'Donoghue and Candès (2015).
"""

import math
from dataclasses import dataclass
from typing import cast

import msgspec
import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import warn
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.snapshot import Schema
from latentia.matrices.algebra.shrink import Operator, SoftThreshold, Subspace
from latentia.matrices.algebra.solution import (
    SAFE_STEP,
    Solution,
    momentum,
)
from latentia.matrices.algebra.sparse import Factors, Pattern

_MAX_OVERSHOOTS = 4  # with momentum, before the step is blamed for them
_MAX_PEAKED = 8  # singular pairs that get a step of their own
_SLOW_ENTRIES = 10_000  # above this, a rank that runs away takes long enough to warn of
_TRACKING = 0.05  # a shrink's accuracy, as a share of the residual
_POLISH = 0.1  # the last shrink's accuracy, as a share of the tolerance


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
        direction = pattern.sample(msgspec.structs.replace(factors.take([k]), values=np.ones(1)))
        if step * (share := direction @ direction) > 2:
            direction *= slope @ direction / share
            slope, short = slope - direction, short + direction / share
    return slope, short


class _Ascent(Schema):
    """Moves B up the dual's slope, and shortens the step when it proves too long."""

    iterate: Floats
    step: float
    accelerate: bool
    without_momentum: Floats
    slope: Floats
    age: int
    n_overshoots: int

    def move(self, slope: Floats, short: Floats | float) -> None:
        # A move that turns the residual round without making it smaller was too long. That may be
        # the momentum's fault, but not again and again.
        if slope @ self.slope < 0 and slope @ slope > 0.96 * (self.slope @ self.slope):
            self.n_overshoots += 1 if self.age > 0 else _MAX_OVERSHOOTS
            self.age = -1
            if self.n_overshoots >= _MAX_OVERSHOOTS:
                self.step = max(min(self.step, SAFE_STEP), self.step / 2)
                self.n_overshoots = 0
        following = self.iterate + self.step * slope + short
        move = following - self.without_momentum
        self.age = self.age + 1 if self.accelerate and slope @ move > 0 else 0
        self.without_momentum, self.slope = following, slope
        self.iterate = following + momentum(self.age) * move if self.age else following


class _State(Schema):
    ascent: _Ascent
    shrink: Subspace
    residuals: list[float]
    solution: Solution | None


@dataclass
class DualAscent:
    """The iteration, on values of order one."""

    pattern: Pattern
    observed: Floats
    tau: float
    max_iter: int
    tol: float
    shrink: SoftThreshold
    _solution: Solution | None = None

    def run(self, norm: float, step: float, accelerate: bool, checkpoint: Checkpoint) -> Solution:
        """Iterate until the residual is within ``tol``. ``norm`` is the spectral one of Π(A)."""
        # Until its norm passes τ, B shrinks to nothing, and so grows by η Π(A) at each step.
        start = math.ceil(self.tau / (step * norm)) * step * self.observed
        ascent = _Ascent(start, step, accelerate, start, np.zeros_like(start), 0, 0)
        self.restore(_State(ascent, self.shrink.state(), [], None))
        self._size = float(np.linalg.norm(self.observed))
        self._watching = len(start) > _SLOW_ENTRIES
        with checkpoint.steps(self, lambda: self._solution is not None) as steps:
            for _ in steps:
                self._step()
        return cast(Solution, self._solution)

    def _step(self) -> None:
        pattern, observed, residuals = self.pattern, self.observed, self._residuals
        matrix = Operator(pattern, self.ascent.iterate)
        last = len(residuals) + 1 == self.max_iter
        factors = self.shrink(matrix, self.tau, _TRACKING * min([1.0, *residuals[-1:]]))
        slope = observed - pattern.sample(factors)
        rank = len(factors.values)
        residuals.append(float(np.linalg.norm(slope)) / self._size)
        if last or residuals[-1] <= self.tol:
            polish = _POLISH * max(self.tol, 1e-11)
            answer, verified = self.shrink.verified(matrix, self.tau, polish)
            # What is within the shrink's own accuracy of zero is no part of the rank.
            answer = answer.take(answer.values > polish * np.linalg.norm(answer.values))
            residual = float(np.linalg.norm(observed - pattern.sample(answer))) / self._size
            if (converged := verified and residual <= self.tol) or last:
                residuals[-1] = residual
                self._solution = Solution(answer, converged, residuals, self.ascent.step)
                return
        if self._watching and rank * (sum(pattern.shape) - rank) > 2 * len(observed):
            self._watching = False
            warn(
                f"The rank has reached {rank}, more than these entries can determine, and the "
                "fit will be slow. If the values are noisy, use soft-impute."
            )
        self.ascent.move(*_split(pattern, factors, slope, self.ascent.step))

    def state(self) -> _State:
        """Return all that iterations change."""
        return _State(self.ascent, self.shrink.state(), self._residuals, self._solution)

    def restore(self, state: _State) -> None:
        """Undo :meth:`state`."""
        self.ascent, self._residuals, self._solution = state.ascent, state.residuals, state.solution
        self.shrink.restore(state.shrink)
