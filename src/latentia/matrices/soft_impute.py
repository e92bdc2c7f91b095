"""Soft-impute (Mazumder, Hastie and Tibshirani 2010). :mod:`.proximal` has its iteration."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NotRequired

import msgspec
import numpy as np

from latentia.core.arrays import Arrays, Floats
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Amount
from latentia.core.validation import Seed, check_float
from latentia.matrices import regression
from latentia.matrices.completion import Completion, FitSummary
from latentia.matrices.entries import Entries
from latentia.matrices.offsets import Offsets, fit_offsets
from latentia.matrices.proximal import HELD_OUT, PenaltySearch, RegularisationPath, Validation
from latentia.matrices.solution import Context, Solution


class _Summary(FitSummary):
    penalty: Amount
    regression: NotRequired[regression.Regression]


@dataclass(eq=False, repr=False)
class SoftImpute(Completion):
    """Completion of noisy data: offsets, plus the X that minimises ½‖Π(X − R)‖²_F + λ‖X‖_*.

    R is what the offsets leave of the data. Where held-out entries gain by it, a tall table that
    was standardised is then predicted again, by regression on its completed columns.

    Parameters
    ----------
    penalty : float, optional
        λ. By default it is chosen on a tenth of the entries, and the model is refitted on all.
    offsets : bool
        Whether to take out a mean, and an offset for each row and each column, first.
    scale : bool, optional
        Whether to standardise each column first. By default that is done for
        an array or a wide table, unless ``penalty`` is given, and not for ratings.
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
        In standard deviations, if the columns were standardised.
    row_vectors_, singular_values_, column_vectors_, row_ids_, column_ids_, rank_, n_iter_, \
scale_, residual_, objective_, converged_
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
    _threshold = "penalty"
    _advice = "Allow more, or raise the penalty."

    penalty: float | None = None
    _: KW_ONLY
    offsets: bool = True
    scale: bool | None = None
    max_iter: int = 1000
    tol: float = 1e-3
    random_state: Seed = 0
    n_jobs: int | None = None

    def _centres_columns(self) -> bool:
        return bool(self.offsets)

    def _rest(self, entries: Entries, baseline: Offsets) -> Entries:
        taken = baseline.at(entries.rows, entries.columns) if self.offsets else 0
        return replace(entries, values=entries.values - taken)

    def _solve(
        self, entries: Entries, baseline: Offsets, context: Context, scaled: bool
    ) -> tuple[Solution, dict[str, Any]]:
        rng, workers, checkpoint = context
        rest, limits, validation = self._rest(entries, baseline), self._limits(), None
        scale = float(np.abs(rest.values).max()) or 1.0
        path = RegularisationPath(rest, scale, rng, workers)
        penalty = path.top * scale
        if self.penalty is not None:
            penalty = check_float("penalty", self.penalty, 1e-9 * scale)
        elif len(entries.values) > 1:
            held = rng.permutation(len(entries.values)) < max(1, HELD_OUT * len(entries.values))
            split = entries.take(~held), entries.take(held)
            of_train = fit_offsets(split[0])
            train, test = (self._rest(part, of_train) for part in split)
            validation = Validation(RegularisationPath(train, scale, rng, workers), test)
        search = PenaltySearch(path, validation, penalty, scale, limits)
        solution, penalty = search.run(checkpoint).times(scale), search.penalty
        values = solution.factors.values
        misfit = solution.residuals[-1] * np.linalg.norm(rest.values)
        facts: dict[str, Any] = {
            "objective": float(misfit**2 / 2 + penalty * values.sum()),
            "offsets": bool(self.offsets),
            "penalty": penalty,
            "validation": search.curve,
        }
        if validation and scaled and self.offsets and regression.suits(entries):
            tried = validation.path.factors.times(scale)
            if ridge := regression.best_ridge(*split, of_train, tried):
                factors, stored = regression.regressed(entries, baseline, solution.factors, ridge)
                solution = msgspec.structs.replace(solution, factors=factors)
                facts |= {"offsets": False, "regression": stored}
        return solution, facts

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        super()._restore(state, arrays)
        if len(features := self._folding()[0]) != self.n_features_in_ or features.ndim != 2:
            raise LatentiaError("its regression does not fit its columns")

    def _folding(self) -> tuple[Floats, float]:
        if stored := self._summary.get("regression"):
            return np.array(stored["features"], np.float64), stored["ridge"]
        # ‖X‖_* is the least (‖L‖² + ‖R‖²) / 2 over X = L Rᵀ, reached at R = V √s.
        factors = self._matrix.factors
        return factors.right * np.sqrt(factors.values), self._summary["penalty"]
