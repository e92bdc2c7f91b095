"""The estimator for exact completion. :mod:`.ascent` has its iteration."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from latentia.core.arrays import Arrays
from latentia.core.errors import option, warn
from latentia.core.validation import Seed, check_float, check_int
from latentia.matrices.algebra.shrink import Operator, SoftThreshold
from latentia.matrices.algebra.solution import Solution
from latentia.matrices.algebra.sparse import Factors, Pattern
from latentia.matrices.checking import TRIAL_ITERATIONS, TRIAL_TOL
from latentia.matrices.estimator import Completion, Outcome, Task
from latentia.matrices.fitted import FittedMatrix, RidgeFolding
from latentia.matrices.record import SVTRecord
from latentia.matrices.svt.ascent import DualAscent

_TAU = 10  # times the whole matrix's largest singular value
_STEP = {False: 1.2, True: 1.0}  # over the observed share, without momentum and with it
_FAINT, _PEAK = 0.1, 0.25  # shares of the largest singular value, and of a vector's square
_FEWEST_LINES = 100  # among fewer, a vector may be peaked by chance


def _n_stray_components(matrix: FittedMatrix) -> int:
    """Count the faint components that fit the few entries of one row or column, and little else."""
    factors = matrix.factors
    peaked = np.zeros(len(factors.values), bool)
    for side, vectors in enumerate((factors.left, factors.right)):
        own, others = matrix.counts[side], matrix.counts[1 - side]
        if np.count_nonzero(own) >= _FEWEST_LINES:
            thin = vectors[own < np.count_nonzero(others) / 2]
            peaked |= np.square(thin).max(axis=0, initial=0) > _PEAK
    return int((peaked & (factors.values < _FAINT * factors.values.max(initial=0))).sum())


@dataclass(eq=False, repr=False)
class SVT(Completion):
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
    _record_type = SVTRecord
    _threshold = "tau"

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

    def _solve(self, task: Task) -> Outcome:
        entries = task.entries
        pattern = Pattern(entries, task.workers)
        scale = float(np.abs(entries.values).max()) or 1.0
        observed = entries.values / scale
        accelerate = bool(self.accelerate)
        limits = check_int("max_iter", self.max_iter), check_float("tol", self.tol)
        norm = Operator(pattern, observed).norm(task.rng)
        # Very uneven sampling inflates this estimate of the whole matrix's norm, hence the cap.
        cap = 2 * float(np.linalg.norm(observed)) / pattern.share**0.5
        tau = _TAU * (min(norm / pattern.share, cap) or 1) * scale
        step = float(_STEP[accelerate] / pattern.share)
        if self.tau is not None:
            tau = check_float("tau", self.tau, 1e-9 * scale, 1e12 * scale)
        if self.step is not None:
            step = check_float("step", self.step, 1e-6, 1e12)
        solution = Solution(Factors.zero(entries.shape), True, [0.0], step)
        if norm:
            shrink = SoftThreshold(entries.shape, task.rng)
            ascent = DualAscent(pattern, observed, tau / scale, *limits, shrink)
            solution = ascent.run(norm, step, accelerate, task.checkpoint)
        factors = solution.factors.times(scale)
        record = SVTRecord(
            converged=solution.converged,
            offsets=False,
            residuals=solution.residuals,
            objective=float(factors.values.sum() + factors.values @ (factors.values / tau) / 2),
            tau=float(tau),
            step=solution.step,
        )
        return Outcome(factors, record, _folding(factors, record))

    def _restored_folding(self, state: dict[str, Any], arrays: Arrays) -> RidgeFolding:
        return _folding(self._matrix.factors, self._record_as(SVTRecord))

    def _trial_settings(self) -> dict[str, Any]:
        max_iter = min(self.max_iter, TRIAL_ITERATIONS)
        return {"max_iter": max_iter, "tol": max(self.tol, TRIAL_TOL), "tau": self.tau_}

    def _advice(self) -> str:
        return "Allow more or, if the values are noisy, use soft-impute."

    def _warn_of_faults(self) -> None:
        super()._warn_of_faults()
        if n_stray := _n_stray_components(self._matrix):
            warn(
                f"The rank of {self.rank_} is probably too high by {n_stray}: that many faint "
                "components lie mostly on one thinly observed row or column, whose other entries "
                f"may be wrong. Raise τ ({option('tau')}), or observe more of the matrix."
            )

    @property
    def objective_(self) -> float:
        """‖X‖_* + ‖X‖²_F / 2τ."""
        return self._record_as(SVTRecord).objective

    @property
    def tau_(self) -> float:
        """The τ that was used."""
        return self._record_as(SVTRecord).tau

    @property
    def step_(self) -> float:
        """The step that the fit ended with."""
        return self._record_as(SVTRecord).step


def _folding(factors: Factors, record: SVTRecord) -> RidgeFolding:
    # X = B V diag(s / (s + τ)) Vᵀ, and a row of B is zero where its row of A is unknown.
    shares = factors.values / (factors.values + record.tau)
    residual = record.residuals[-1]
    ridge = max(residual * residual, 1e-12) * shares.sum() / len(factors.right)
    return RidgeFolding(factors.right * np.sqrt(shares), ridge)
