"""Soft-impute."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.checks import Seed, real_number
from latentia.core.shards import Workers
from latentia.matrices import solvers
from latentia.matrices.base import Completion
from latentia.matrices.entries import Entries
from latentia.matrices.offsets import Offsets, fit_offsets
from latentia.matrices.shrink import Operator, Shrinker, leading
from latentia.matrices.sparse import Factors, Pattern

_HELD_OUT = 0.1
_RATIO, _MOST_STAGES = 0.7, 25  # of each λ to the one before
_MOST_NEW_DIMENSIONS = 32
_PATH_ITERATIONS, _PATH_TOL = 60, 1e-2


class _Path:
    """Solutions for ever smaller λ, in units of ``scale``. Each starts from the one before."""

    def __init__(
        self, entries: Entries, scale: float, rng: np.random.Generator, workers: Workers
    ) -> None:
        self._pattern, self._observed = Pattern(entries, workers), entries.values / scale
        self._shrink, self.factors = Shrinker(entries.shape, rng), Factors.zero(entries.shape)
        self.step = float(1 / self._pattern.share)
        none = np.zeros((min(entries.shape), 0))
        #: The least λ that shrinks everything away.
        self.top = leading(Operator(self._pattern, self._observed), none, rng)[0] or 1.0

    def solve(
        self, penalty: float, max_iter: int, tol: float, verify: bool = False
    ) -> solvers.Solution:
        # A λ below the noise would bring in hundreds of dimensions, just to be found too small.
        size, rank = min(self._pattern.shape), len(self.factors.values)
        self._shrink.most = size if verify else min(size, 2 * rank + _MOST_NEW_DIMENSIONS)
        problem = self._pattern, self._observed, penalty, self.factors, self.step
        solution = solvers.soft_impute(*problem, max_iter, tol, self._shrink, verify)
        self.step = solution.step
        self.factors = solution.factors
        return solution


class SoftImpute(Completion):
    """Completion of noisy data: offsets, plus the X that minimises ½‖Π(X − R)‖²_F + λ‖X‖_*.

    R is what the offsets leave of the data.

    Parameters
    ----------
    penalty : float, optional
        λ. By default it is chosen on a tenth of the entries, and the model is refitted on all.
    offsets : bool
        Whether to take out a mean, and an offset for each row and each column, first.
    max_iter : int
    tol : float
        Stop once an iteration changes X by less than this share of its size.
    random_state : int, Generator or None
        Seeds the choice of held-out entries.
    n_jobs : int, optional
        Threads; by default every core. They change no result.

    Attributes
    ----------
    penalty_ : float
    row_vectors_, singular_values_, column_vectors_, row_ids_, column_ids_, rank_, n_iter_, \
residual_, objective_, converged_
        As for :class:`SVT`, with R in place of A.

    Examples
    --------
    >>> table = np.add.outer(np.arange(9.0), np.arange(9))
    >>> table[2, 3] = np.nan
    >>> round(float(SoftImpute().fit_transform(table)[2, 3]), 1)
    5.0
    """

    _kind = "soft-impute"
    _advice = "Allow more, or raise the penalty."

    penalty: float | None
    offsets: bool

    def __init__(
        self,
        penalty: float | None = None,
        *,
        offsets: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-3,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    @property
    def penalty_(self) -> float:
        """The λ that was used."""
        self._check_fitted()
        return float(self._summary["penalty"])

    def _rest(self, entries: Entries, baseline: Offsets) -> Entries:
        taken = baseline.at(entries.rows, entries.columns) if self.offsets else 0
        return replace(entries, values=entries.values - taken)

    def _validate(
        self, entries: Entries, scale: float, rng: np.random.Generator, workers: Workers
    ) -> tuple[list[list[float]], Factors, float]:
        """Lower λ while held-out entries gain. Return (λ, RMSE) pairs, the best X and η."""
        held = rng.permutation(len(entries.values)) < max(1, _HELD_OUT * len(entries.values))
        baseline = fit_offsets(entries.take(~held))
        train, test = (self._rest(entries.take(part), baseline) for part in (~held, held))
        path, curve = _Path(train, scale, rng, workers), list[list[float]]()
        best = path.factors
        for stage in range(_MOST_STAGES):
            penalty = path.top * _RATIO**stage
            if stage:
                path.solve(penalty, _PATH_ITERATIONS, _PATH_TOL * min(1, 3 * _RATIO**stage))
            errors = scale * path.factors.at(test.rows, test.columns) - test.values
            rmse = float(np.sqrt(np.mean(errors**2)))
            rank = len(path.factors.values)
            progress.remark(f"λ {penalty * scale:.4g}: rank {rank}, held-out RMSE {rmse:.4g}")
            least = min((each for _, each in curve), default=np.inf)
            curve.append([penalty * scale, rmse])
            if rmse < least:
                best = path.factors
            elif stage > 1:  # one step may be too small to reach any structure
                break
        return curve, best, path.step

    def _solve(
        self, entries: Entries, baseline: Offsets, rng: np.random.Generator, workers: Workers
    ) -> tuple[solvers.Solution, dict[str, Any]]:
        rest, limits, curve = self._rest(entries, baseline), self._limits(), list[list[float]]()
        scale = float(np.abs(rest.values).max()) or 1.0
        path = _Path(rest, scale, rng, workers)
        if self.penalty is not None:
            penalty = real_number("penalty", self.penalty, 1e-9 * scale)
            for stage in range(1, int(np.log2(max(1, path.top * scale / penalty)))):
                path.solve(path.top / 2**stage, _PATH_ITERATIONS, _PATH_TOL / 2**stage)
        elif len(entries.values) > 1:
            curve, path.factors, path.step = self._validate(entries, scale, rng, workers)
            # The noise's singular values, which λ has to clear, grow as the root of the entries.
            penalty = min(curve, key=lambda pair: pair[1])[0] / (1 - _HELD_OUT) ** 0.5
        else:
            penalty = path.top * scale
        solution = path.solve(penalty / scale, *limits, verify=True)
        values, misfit = (
            scale * solution.factors.values,
            solution.residuals[-1] * np.linalg.norm(rest.values),
        )
        facts = {
            "objective": float(misfit**2 / 2 + penalty * values.sum()),
            "offsets": bool(self.offsets),
            "penalty": penalty,
            "validation": curve,
        }
        return replace(solution, factors=solution.factors.times(scale)), facts

    def _folding(self) -> tuple[Floats, float]:
        # ‖X‖_* is the least (‖L‖² + ‖R‖²) / 2 over X = L Rᵀ, reached at R = V √s.
        return self.column_vectors_ * np.sqrt(self.singular_values_), self.penalty_
