"""Soft-impute (Mazumder, Hastie and Tibshirani 2010). :mod:`.proximal` has its iteration."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.records import Amount
from latentia.core.validation import Seed, check_float
from latentia.matrices.completion import Completion, FitSummary
from latentia.matrices.entries import Entries
from latentia.matrices.offsets import Offsets, fit_offsets
from latentia.matrices.proximal import HELD_OUT, PenaltySearch, RegularisationPath, Validation
from latentia.matrices.solution import Context, Solution


class _Summary(FitSummary):
    penalty: Amount


@dataclass(eq=False, repr=False)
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

    kind = "soft-impute"
    _summary_layout = _Summary
    _advice = "Allow more, or raise the penalty."

    penalty: float | None = None
    _: KW_ONLY
    offsets: bool = True
    max_iter: int = 1000
    tol: float = 1e-3
    random_state: Seed = 0
    n_jobs: int | None = None

    def _rest(self, entries: Entries, baseline: Offsets) -> Entries:
        taken = baseline.at(entries.rows, entries.columns) if self.offsets else 0
        return replace(entries, values=entries.values - taken)

    def _validation(
        self, entries: Entries, scale: float, rng: np.random.Generator, workers: ThreadPool
    ) -> Validation:
        held = rng.permutation(len(entries.values)) < max(1, HELD_OUT * len(entries.values))
        baseline = fit_offsets(entries.take(~held))
        train, test = (self._rest(entries.take(part), baseline) for part in (~held, held))
        return Validation(RegularisationPath(train, scale, rng, workers), test)

    def _solve(
        self, entries: Entries, baseline: Offsets, context: Context
    ) -> tuple[Solution, dict[str, Any]]:
        rng, workers, checkpoint = context
        rest, limits, validation = self._rest(entries, baseline), self._limits(), None
        scale = float(np.abs(rest.values).max()) or 1.0
        path = RegularisationPath(rest, scale, rng, workers)
        penalty = path.top * scale
        if self.penalty is not None:
            penalty = check_float("penalty", self.penalty, 1e-9 * scale)
        elif len(entries.values) > 1:
            validation = self._validation(entries, scale, rng, workers)
        search = PenaltySearch(path, validation, penalty, scale, limits)
        solution, penalty = search.run(checkpoint).times(scale), search.penalty
        values = solution.factors.values
        misfit = solution.residuals[-1] * np.linalg.norm(rest.values)
        facts = {
            "objective": float(misfit**2 / 2 + penalty * values.sum()),
            "offsets": bool(self.offsets),
            "penalty": penalty,
            "validation": search.curve,
        }
        return solution, facts

    def _folding(self) -> tuple[Floats, float]:
        # ‖X‖_* is the least (‖L‖² + ‖R‖²) / 2 over X = L Rᵀ, reached at R = V √s.
        return self.column_vectors_ * np.sqrt(self.singular_values_), self._summary["penalty"]
