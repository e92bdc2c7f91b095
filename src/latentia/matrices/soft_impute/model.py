"""Soft-impute (Mazumder et al. 2010). :mod:`.proximal` and :mod:`.alternating` solve it."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from latentia.core.arrays import Arrays
from latentia.core.errors import LatentiaError
from latentia.core.validation import Seed, check_float, check_int
from latentia.matrices.algebra.sparse import Factors
from latentia.matrices.checking import TRIAL_ITERATIONS, TRIAL_TOL
from latentia.matrices.entries import Entries
from latentia.matrices.estimator import Completion, Outcome, Task, fit_of
from latentia.matrices.fitted import Folding, RidgeFolding
from latentia.matrices.offsets import Offsets, fit_offsets
from latentia.matrices.record import SoftImputeRecord
from latentia.matrices.soft_impute import alternating, regression
from latentia.matrices.soft_impute.alternating import Problem, WeightedFolding
from latentia.matrices.soft_impute.proximal import (
    PenaltySearch,
    RegularisationPath,
    Validation,
)

_WEIGHTED_FROM = 20_000  # entries, from which the weighted form is the faster


@dataclass(eq=False, repr=False)
class SoftImpute(Completion):
    """Completion of noisy data: offsets, plus the X that minimises ½‖Π(X − R)‖²_F + λ‖X‖_*.

    R is what the offsets leave of the data. Where held-out entries gain by it, a tall table that
    was standardised is then predicted again, by regression on its completed columns.

    The ``weighted`` form is faster on large data, and more accurate where some rows and columns
    have far more entries than others. Its penalty follows their counts, draws rows with entries
    in the same columns together, and shrinks strong components less.

    Parameters
    ----------
    penalty : float, optional
        λ. By default it is chosen on a tenth of the entries, and the model is refitted on all.
    offsets : bool
        Whether to take out a mean, and an offset for each row and each column, first.
    scale : bool, optional
        Whether to standardise each column first. By default that is done for
        an array or a wide table, unless ``penalty`` is given, and not for ratings.
    weighted : bool, optional
        By default it is used above 20,000 entries, unless ``penalty`` is given or the regression
        applies.
    max_rank : int, optional
        Implies ``weighted``. By default its rank is up to 30, and more if all those are strong.
    clip : bool
        Hold predictions within the observed range: each column's own, if they were scaled.
    max_iter : int
    tol : float
        Stop once an iteration changes X by less than this share of its size or, in the weighted
        form, the objective by less than this share.
    random_state : int, Generator or None
        Seeds the choice of held-out entries.
    n_jobs : int, optional
        Threads; by default every core. They change no result.

    Attributes
    ----------
    penalty_ : float
        In standard deviations, if the columns were standardised.
    weighted_ : bool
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
    _record_type = SoftImputeRecord
    _threshold = "penalty"
    _rank_setting = "max_rank"

    penalty: float | None = None
    _: KW_ONLY
    offsets: bool = True
    scale: bool | None = None
    weighted: bool | None = None
    max_rank: int | None = None
    clip: bool = False
    max_iter: int = 1000
    tol: float = 1e-3
    random_state: Seed = 0
    n_jobs: int | None = None

    def _centres_columns(self) -> bool:
        return bool(self.offsets)

    def _rest(self, entries: Entries, baseline: Offsets) -> Entries:
        taken = baseline.at(entries.rows, entries.columns) if self.offsets else 0
        return replace(entries, values=entries.values - taken)

    def _limits(self) -> tuple[int, float]:
        return check_int("max_iter", self.max_iter), check_float("tol", self.tol)

    def _is_weighted(self, task: Task) -> bool:
        weighted = self._flag("weighted")
        if self.max_rank is not None:
            if weighted is False:
                raise LatentiaError("max_rank needs the weighted form. Leave one of them out.")
            return True
        if weighted is not None:
            return weighted
        if task.checkpoint.stage is not None:  # a fit keeps the form that it began with
            return task.checkpoint.stage == alternating.STAGE
        is_tall = task.scaled and regression.suits(task.entries)
        return len(task.entries.values) > _WEIGHTED_FROM and self.penalty is None and not is_tall

    def _solve(self, task: Task) -> Outcome:
        return self._solve_weighted(task) if self._is_weighted(task) else self._solve_plain(task)

    def _solve_weighted(self, task: Task) -> Outcome:
        rank = self._count("max_rank") or max(task.entries.shape)
        baseline = task.baseline if self.offsets else None
        problem = Problem(task.entries, baseline, not task.scaled, task.workers)
        unit = problem.spread
        given = self.penalty
        if given is not None:
            given = check_float("penalty", given, 1e-6 * unit, 1e12 * unit) / unit
        search = alternating.Search(problem, given, rank, self._limits(), task.rng)
        end = search.run(task.checkpoint)
        factors, of_rows, of_columns = problem.answer(end.iterate)
        record = SoftImputeRecord(
            converged=bool(end.converged),
            offsets=bool(self.offsets),
            residuals=end.residuals,
            objective=end.objectives[-1] * unit**2,
            penalty=float(end.penalty * unit),
            validation=[(penalty * unit, error * unit) for penalty, error in end.curve],
            weighted=True,
        )
        own = Offsets(problem.centre, of_rows, of_columns, task.baseline.row_prior)
        return Outcome(factors, record, problem.folding(end.iterate, end.penalty), own)

    def _solve_plain(self, task: Task) -> Outcome:
        entries, baseline = task.entries, task.baseline
        rest = self._rest(entries, baseline)
        scale = float(np.abs(rest.values).max()) or 1.0
        path = RegularisationPath(rest, scale, task.rng, task.workers)
        penalty = path.top * scale
        validation = None
        if self.penalty is not None:
            penalty = check_float("penalty", self.penalty, 1e-9 * scale)
        elif len(entries.values) > 1:
            split = entries.split(task.rng)
            of_train = fit_offsets(split[0])
            train, test = (self._rest(part, of_train) for part in split)
            validation = Validation(RegularisationPath(train, scale, task.rng, task.workers), test)
        search = PenaltySearch(path, validation, penalty, scale, self._limits())
        solution = search.run(task.checkpoint)
        factors = solution.factors.times(scale)
        misfit = solution.residuals[-1] * np.linalg.norm(rest.values)
        objective = float(misfit**2 / 2 + search.penalty * factors.values.sum())
        refined = None
        if validation and task.scaled and self.offsets and regression.suits(entries):
            tried = validation.path.factors.times(scale)
            if ridge := regression.best_ridge(*split, of_train, tried):
                factors, refined = regression.regressed(entries, baseline, factors, ridge)
        record = SoftImputeRecord(
            converged=solution.converged,
            offsets=bool(self.offsets) and refined is None,
            residuals=solution.residuals,
            objective=objective,
            penalty=float(search.penalty),
            validation=search.curve,
            regression=refined,
        )
        return Outcome(factors, record, _plain_folding(factors, baseline, record))

    def _restored_folding(self, state: dict[str, Any], arrays: Arrays) -> Folding:
        matrix = self._matrix
        if self.weighted_:
            return WeightedFolding.restored(state, arrays, matrix.shape[1])
        folding = _plain_folding(matrix.factors, matrix.baseline, self._record_as(SoftImputeRecord))
        if len(folding.features) != matrix.shape[1] or folding.features.ndim != 2:
            raise LatentiaError("its regression does not fit its columns")
        return folding

    def _trial_settings(self) -> dict[str, Any]:
        quick = {"max_iter": min(self.max_iter, TRIAL_ITERATIONS), "tol": max(self.tol, TRIAL_TOL)}
        return quick | {"penalty": self.penalty_, "weighted": self.weighted_}

    def _is_validated(self) -> bool:
        return bool(self._record_as(SoftImputeRecord).validation and self._fit_record.offsets)

    def _advice(self) -> str:
        return "Allow more, or raise the penalty."

    @property
    def objective_(self) -> float:
        """The misfit plus the penalty."""
        return self._record_as(SoftImputeRecord).objective

    @property
    def penalty_(self) -> float:
        """The λ that was given or chosen."""
        return self._record_as(SoftImputeRecord).penalty

    @property
    def weighted_(self) -> bool:
        """Whether the fit was of the weighted form."""
        return fit_of(self)[0].own_offsets is not None


def _plain_folding(factors: Factors, baseline: Offsets, record: SoftImputeRecord) -> RidgeFolding:
    added = baseline if record.offsets else None
    if stored := record.regression:
        return RidgeFolding(np.array(stored.features, np.float64), stored.ridge, added)
    # ‖X‖_* is the least (‖L‖² + ‖R‖²) / 2 over X = L Rᵀ, reached at R = V √s.
    return RidgeFolding(factors.right * np.sqrt(factors.values), record.penalty, added)
