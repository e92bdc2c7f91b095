"""Singular value thresholding: minimise ‖X‖_* + ‖X‖²_F / 2τ subject to Π(X) = Π(A).

    B ← B + η Π(A − shrink_τ(B)),   X = shrink_τ(B)

That is gradient ascent on the problem's dual, from Cai, Candès and Shen (2010), "A singular value
thresholding algorithm for matrix completion". B lives on the observed entries, and does not tend to
A. By default it has Nesterov's momentum, restarted as in O'Donoghue and Candès (2015).
"""

import math
from dataclasses import KW_ONLY, dataclass
from typing import cast

import msgspec
import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import warn
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.records import Amount
from latentia.core.storage.snapshot import Schema
from latentia.core.validation import Seed, check_float
from latentia.matrices.algebra.shrink import Operator, SoftThreshold, Subspace, leading
from latentia.matrices.algebra.solution import (
    SAFE_STEP,
    Context,
    FitSummary,
    Outcome,
    Solution,
    momentum,
)
from latentia.matrices.algebra.sparse import Factors, Pattern
from latentia.matrices.entries import Entries
from latentia.matrices.estimator import Minimiser
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.offsets import Offsets

_TAU = 10  # times the whole matrix's largest singular value
_STEP = {False: 1.2, True: 1.0}  # over the observed share, without momentum and with it
_MAX_OVERSHOOTS = 4
_MAX_PEAKED = 8  # singular pairs that get a step of their own
_FAINT, _PEAK = 0.1, 0.25  # shares of the largest singular value, and of a vector's square
_FEWEST_LINES = 100  # among fewer, a vector may be peaked by chance
_SLOW_ENTRIES = 10_000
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
    accelerate: bool = msgspec.field(name="_accelerate")
    without_momentum: Floats = msgspec.field(name="_without_momentum")
    slope: Floats = msgspec.field(name="_slope")
    age: int = msgspec.field(name="_age")
    n_overshoots: int = msgspec.field(name="_strikes")

    def move(self, slope: Floats, short: Floats | float) -> None:
        # A move that turns the residual round without making it smaller was too long. That may be
        # the momentum's fault, but not again and again.
        if slope @ self.slope < 0 and slope @ slope > 0.96 * (self.slope @ self.slope):
            self.n_overshoots += 1 if self.age > 0 else _MAX_OVERSHOOTS
            self.age = -1
            if self.n_overshoots >= _MAX_OVERSHOOTS:
                self.step, self.n_overshoots = max(min(self.step, SAFE_STEP), self.step / 2), 0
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
        matrix, last = Operator(pattern, self.ascent.iterate), len(residuals) + 1 == self.max_iter
        factors = self.shrink(matrix, self.tau, _TRACKING * min([1.0, *residuals[-1:]]))
        slope, rank = observed - pattern.sample(factors), len(factors.values)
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


def _n_stray_components(matrix: FittedMatrix) -> int:
    """Count the faint components that fit the few entries of one row or column, and little else."""
    factors, (starts, columns) = matrix.factors, matrix.seen
    counts = np.diff(starts), np.bincount(columns, minlength=len(factors.right))
    peaked = np.zeros(len(factors.values), bool)
    for vectors, own, others in zip(
        (factors.left, factors.right), counts, counts[::-1], strict=True
    ):
        if np.count_nonzero(own) >= _FEWEST_LINES:
            thin = vectors[own < np.count_nonzero(others) / 2]
            peaked |= np.square(thin).max(axis=0, initial=0) > _PEAK
    return int((peaked & (factors.values < _FAINT * factors.values.max(initial=0))).sum())


class _Summary(FitSummary):
    objective: float
    tau: Amount
    step: Amount


@dataclass(eq=False, repr=False)
class SVT(Minimiser):
    """Exact completion, for data without noise: minimise ‖X‖_* + ‖X‖²_F / 2τ with Π(X) = Π(A).

    Parameters
    ----------
    tau : float, optional
        τ. A larger one comes closer to the least nuclear norm, and takes more iterations. By
        default it is ten times an estimate of the whole matrix's largest singular value.
    step : float, optional
        By default 1 over the observed share, or 1.2 without momentum. Whenever it proves too long
        it is halved, down to 1, which is safe.
    accelerate : bool
        Use momentum. Without it, this is the iteration of Cai, Candès and Shen (2010).
    scale : bool, optional
        Whether to divide each column by its root mean square first. By default that is done for
        an array or a wide table, unless ``tau`` is given, and not for ratings.
    clip : bool
        Hold predictions within the observed range: each column's own, if they were scaled.
    max_iter : int
    tol : float
        Stop at this residual.
    random_state : int, Generator or None
        Seeds the search for singular vectors. It changes the answer only within the tolerance.
    n_jobs : int, optional
        Threads; by default every core. They change no result.

    Attributes
    ----------
    row_vectors_, singular_values_, column_vectors_ : ndarray
        U, s and V of X = U diag(s) Vᵀ.
    row_ids_, column_ids_ : list of str or None
    scale_ : bool
        Whether the columns were scaled. The residual, the objective and τ are then of the result.
    rank_, n_iter_ : int
    residual_ : float
        ‖Π(X − A)‖ / ‖Π(A)‖.
    objective_, tau_, step_ : float
        ``step_`` is the one that the fit ended with.
    converged_ : bool

    Examples
    --------
    >>> table = np.outer([1, 2, 3, 4.0], [1, 2, 3, 4])
    >>> table[1, 2] = np.nan
    >>> svt = SVT().fit(table)
    >>> svt.rank_, round(float(svt.predict(1, 2)), 1)
    (1, 6.0)
    """

    kind = "svt"
    _summary_layout = _Summary
    _threshold = "tau"
    _advice = "Allow more or, if the values are noisy, use soft-impute."

    tau: float | None = None
    _: KW_ONLY
    step: float | None = None
    accelerate: bool = True
    scale: bool | None = None
    clip: bool = False
    max_iter: int = 1000
    tol: float = 1e-4
    random_state: Seed = 0
    n_jobs: int | None = None

    def _solve(
        self, entries: Entries, baseline: Offsets, context: Context, scaled: bool
    ) -> Outcome:
        rng, workers, checkpoint = context
        pattern, scale = Pattern(entries, workers), float(np.abs(entries.values).max()) or 1.0
        observed, accelerate, limits = entries.values / scale, bool(self.accelerate), self._limits()
        norm, _ = leading(Operator(pattern, observed), np.zeros((min(entries.shape), 0)), rng)
        # Very uneven sampling inflates this estimate of the whole matrix's norm, hence the cap.
        cap = 2 * float(np.linalg.norm(observed)) / pattern.share**0.5
        largest = min(norm / pattern.share, cap)
        tau, step = _TAU * (largest or 1) * scale, float(_STEP[accelerate] / pattern.share)
        if self.tau is not None:
            tau = check_float("tau", self.tau, 1e-9 * scale, 1e12 * scale)
        if self.step is not None:
            step = check_float("step", self.step, 1e-6, 1e12)
        solution = Solution(Factors.zero(entries.shape), True, [0.0], step)
        if norm:
            shrink = SoftThreshold(entries.shape, rng)
            ascent = DualAscent(pattern, observed, tau / scale, *limits, shrink)
            solution = ascent.run(norm, step, accelerate, checkpoint)
        values = scale * solution.factors.values
        objective = float(values.sum() + values @ (values / tau) / 2)
        facts = {"objective": objective, "offsets": False, "tau": tau, "step": solution.step}
        return Outcome(solution.times(scale), facts)

    def _completed(self, entries: Entries) -> Floats:
        # X = B V diag(s / (s + τ)) Vᵀ, and a row of B is zero where its row of A is unknown.
        factors = self._matrix.factors
        shares = factors.values / (factors.values + self._summary["tau"])
        ridge = max(self.residual_ * self.residual_, 1e-12) * shares.sum() / self.n_features_in_
        return self._matrix.regressed(entries, factors.right * np.sqrt(shares), ridge)

    def _faults(self) -> list[str]:
        if not (n_false := _n_stray_components(self._matrix)):
            return super()._faults()
        stray = (
            f"The rank of {self.rank_} is probably too high by {n_false}: that many faint "
            "components lie mostly on one thinly observed row or column, whose other entries may "
            "be wrong. Raise τ (--tau; in Python, tau=), or observe more of the matrix."
        )
        return [*super()._faults(), stray]
