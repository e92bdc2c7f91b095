"""Soft-impute (Mazumder et al. 2010). :mod:`.proximal` and :mod:`.alternating` solve it."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NotRequired

import msgspec
import numpy as np

from latentia.core.arrays import Arrays, Floats
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Amount
from latentia.core.validation import Seed, check_float, check_int
from latentia.matrices.algebra.solution import Context, FitSummary, Outcome, Solution
from latentia.matrices.entries import Entries
from latentia.matrices.estimator import Minimiser
from latentia.matrices.offsets import Offsets, fit_offsets
from latentia.matrices.soft_impute import alternating, regression
from latentia.matrices.soft_impute.proximal import (
    HELD_OUT,
    PenaltySearch,
    RegularisationPath,
    Validation,
)

_WEIGHTED_FROM = 20_000  # entries


class _Summary(FitSummary):
    objective: float
    penalty: Amount
    weighted: NotRequired[bool]
    regression: NotRequired[regression.Regression]


@dataclass(eq=False, repr=False)
class SoftImpute(Minimiser):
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
    _summary_layout = _Summary
    _threshold = "penalty"
    _advice = "Allow more, or raise the penalty."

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

    def _weighs(self, entries: Entries, scaled: bool, resumed_stage: str | None) -> bool:
        weighted = self._flag("weighted")
        if self.max_rank is not None:
            if weighted is False:
                raise LatentiaError("max_rank needs the weighted form. Leave one of them out.")
            return True
        if weighted is not None:
            return weighted
        if resumed_stage is not None:
            return resumed_stage == alternating.STAGE
        large = len(entries.values) > _WEIGHTED_FROM
        return large and self.penalty is None and not (scaled and regression.suits(entries))

    def _solve(
        self, entries: Entries, baseline: Offsets, context: Context, scaled: bool
    ) -> Outcome:
        if self._weighs(entries, scaled, context[2].stage):
            return self._solve_weighted(entries, baseline, context, scaled)
        outcome = self._solve_plain(entries, baseline, context, scaled)
        self._folding: alternating.Folding | None = None
        return outcome

    def _solve_weighted(
        self, entries: Entries, baseline: Offsets, context: Context, scaled: bool
    ) -> Outcome:
        rng, workers, checkpoint = context
        rank = self._rank_limit() or max(entries.shape)
        problem = alternating.Problem(
            entries, baseline if self.offsets else None, not scaled, workers
        )
        unit, given = problem.spread, self.penalty
        if given is not None:
            given = check_float("penalty", given, 1e-6 * unit, 1e12 * unit) / unit
        end = alternating.Search(problem, given, rank, self._limits(), rng).run(checkpoint)
        factors, *effects = problem.answer(end.iterate)
        facts = {
            "objective": end.objectives[-1] * unit**2,
            "offsets": bool(self.offsets),
            "penalty": end.penalty * unit,
            "weighted": True,
            "validation": [[penalty * unit, error * unit] for penalty, error in end.curve],
        }
        self._folding = problem.folding(end.iterate, end.penalty)
        own = Offsets(problem.centre, effects[0], effects[1], baseline.row_prior)
        return Outcome(Solution(factors, bool(end.converged), end.residuals, 1.0), facts, own)

    def _solve_plain(
        self, entries: Entries, baseline: Offsets, context: Context, scaled: bool
    ) -> Outcome:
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
        return Outcome(solution, facts)

    @property
    def weighted_(self) -> bool:
        """Whether the fit was of the weighted form."""
        return self._fitted().own_offsets is not None

    def _trial_settings(self) -> dict[str, Any]:
        return super()._trial_settings() | {"weighted": self.weighted_}

    def _rank_limit(self) -> int | None:
        return None if self.max_rank is None else check_int("max_rank", self.max_rank)

    def _export_solver(self) -> tuple[dict[str, Any], Arrays]:
        return self._folding.export() if self._folding else ({}, {})

    def _restore_solver(self, state: dict[str, Any], arrays: Arrays) -> None:
        self._folding = None
        if self.weighted_:
            self._folding = alternating.Folding.restored(state, arrays, self.n_features_in_)
        elif len(features := self._regression()[0]) != self.n_features_in_ or features.ndim != 2:
            raise LatentiaError("its regression does not fit its columns")

    def _completed(self, entries: Entries) -> Floats:
        if self._folding:
            return self._folding(entries)
        return self._matrix.regressed(entries, *self._regression())

    def _regression(self) -> tuple[Floats, float]:
        """Return the columns' features and the ridge whose regression gives a row."""
        if stored := self._summary.get("regression"):
            return np.array(stored["features"], np.float64), stored["ridge"]
        # ‖X‖_* is the least (‖L‖² + ‖R‖²) / 2 over X = L Rᵀ, reached at R = V √s.
        factors = self._matrix.factors
        return factors.right * np.sqrt(factors.values), self._summary["penalty"]
