"""Singular value thresholding."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.validation import Seed, check_float
from latentia.matrices import solvers
from latentia.matrices.completion import Completion
from latentia.matrices.entries import Entries
from latentia.matrices.offsets import Offsets
from latentia.matrices.shrink import Operator, SoftThreshold, leading
from latentia.matrices.sparse import Factors, Pattern

_TAU = 10  # times the whole matrix's largest singular value
_STEP = {False: 1.2, True: 1.0}  # over the observed share, without momentum and with it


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

    _kind = "svt"
    _advice = "Allow more or, if the values are noisy, use soft-impute."

    tau: float | None
    step: float | None
    accelerate: bool

    def __init__(
        self,
        tau: float | None = None,
        *,
        step: float | None = None,
        accelerate: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    @property
    def tau_(self) -> float:
        """The τ that was used."""
        self._check_fitted()
        return float(self._summary["tau"])

    @property
    def step_(self) -> float:
        """The step that the fit ended with."""
        self._check_fitted()
        return float(self._summary["step"])

    def _solve(
        self,
        entries: Entries,
        baseline: Offsets,
        rng: np.random.Generator,
        workers: ThreadPool,
        keeper: Checkpoint,
    ) -> tuple[solvers.Solution, dict[str, Any]]:
        pattern, scale = Pattern(entries, workers), float(np.abs(entries.values).max()) or 1.0
        observed, accelerate, limits = entries.values / scale, bool(self.accelerate), self._limits()
        norm, _ = leading(Operator(pattern, observed), np.zeros((min(entries.shape), 0)), rng)
        # Very uneven sampling inflates this estimate of the whole matrix's norm, hence the cap.
        largest = min(
            norm / pattern.share, 2 * float(np.linalg.norm(observed)) / pattern.share**0.5
        )
        default_tau, default_step = _TAU * (largest or 1) * scale, _STEP[accelerate] / pattern.share
        tau = (
            default_tau
            if self.tau is None
            else check_float("tau", self.tau, 1e-9 * scale, 1e12 * scale)
        )
        step = default_step if self.step is None else check_float("step", self.step, 1e-6, 1e12)
        solution = solvers.Solution(Factors.zero(entries.shape), True, [0.0], step)
        if norm:
            settings = norm, tau / scale, step, accelerate, *limits
            job = solvers.Thresholding(
                pattern, observed, *settings, SoftThreshold(entries.shape, rng)
            )
            keeper.drive(job, "fit")
            solution = job.solution or solution
        values = scale * solution.factors.values
        objective = float(values.sum() + values @ (values / tau) / 2)
        facts = {"objective": objective, "offsets": False, "tau": tau, "step": solution.step}
        return replace(solution, factors=solution.factors.times(scale)), facts

    def _folding(self) -> tuple[Floats, float]:
        # X = B V diag(s / (s + τ)) Vᵀ, and a row of B is zero where its row of A is unknown.
        shares = self.singular_values_ / (self.singular_values_ + self.tau_)
        ridge = max(self.residual_ * self.residual_, 1e-12) * shares.sum() / self.n_features_in_
        return self.column_vectors_ * np.sqrt(shares), ridge
