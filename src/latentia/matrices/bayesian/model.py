"""Bayesian matrix factorisation (Salakhutdinov and Mnih 2008). :mod:`.gibbs` samples it."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import Arrays
from latentia.core.compute import memory
from latentia.core.errors import option, warn
from latentia.core.estimate import Estimate
from latentia.core.interface import Layout, ScoringOptions, ScoringSpec
from latentia.core.validation import Seed, draw_seed
from latentia.matrices import matching
from latentia.matrices.algebra.conditional import Units
from latentia.matrices.bayesian import gibbs, likelihood, predictive
from latentia.matrices.bayesian.posterior import Posterior
from latentia.matrices.entries import Entries
from latentia.matrices.estimator import Completion, Outcome, Task, fit_of
from latentia.matrices.offsets import Offsets
from latentia.matrices.record import ChainRecord
from latentia.matrices.soft_impute.alternating import Problem

_TRIAL_SWEEPS = 30  # the check against column means needs only to show a gross error


@dataclass(eq=False, repr=False)
class BayesianLowRank(Completion):
    """Completion of noisy data by Gibbs sampling, with intervals and a likelihood, and no λ.

    A value is two offsets, plus the product of a row's and a column's vector, plus noise whose
    variance depends on both. The priors of all these are learned with them.

    Parameters
    ----------
    n_components : int, optional
        The length of the vectors. By default 30, or more if soft-impute finds all those strong.
    scale : bool, optional
        Whether to standardise each column first. By default that is done for an array or a wide
        table, and not for ratings.
    clip : bool
        Hold predictions, intervals and imputations within the observed range.
    max_iter : int, optional
        Sweeps, of which the first 15% are discarded. By default from 1,000 for a small matrix to
        100 for a large one, and up to four times as many if the chain is still moving.
    n_draws : int, optional
        The draws to keep, for intervals and new rows. By default from 200 to 16, by their size.
    random_state : int, Generator or None
    n_jobs : int, optional
        Threads; by default every core. They change no result.

    Attributes
    ----------
    n_components_, n_draws_, n_iter_ : int
    r_hat_ : float
        Split R̂ of 200 cells. It shows a chain that is still moving, but not a mode that it missed.
    converged_ : bool
        Whether R̂ is at most 1.1, and the misfit has stopped changing: by under 1% between the
        halves of the sweeps that count, or by less than it varies.
    row_vectors_, singular_values_, column_vectors_, rank_
        Of the products' posterior mean, which has more components than any one draw.
    row_ids_, column_ids_, scale_, residual_
        As for :class:`SVT`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> table = np.outer(np.arange(20.0), np.arange(6.0)) + rng.normal(size=(20, 6))
    >>> table[10, 3] = np.nan
    >>> lower, upper = BayesianLowRank(2, max_iter=200).fit(table).predict_interval(10, 3)
    >>> bool(25 < lower < 30 < upper < 35)
    True
    """

    kind = "bayesian-low-rank"
    scoring = ScoringSpec(likelihood.METHODS, default="density")
    no_likelihood = (
        "This is a model of a matrix, not of text. latentia score, with no options, gives the "
        "likelihood of its entries; in Python, log_likelihood."
    )
    _record_type = ChainRecord
    _rank_setting = "n_components"

    n_components: int | None = None
    _: KW_ONLY
    scale: bool | None = None
    clip: bool = False
    max_iter: int | None = None
    n_draws: int | None = None
    random_state: Seed = 0
    n_jobs: int | None = None

    def _centres_columns(self) -> bool:
        return True

    def _solve(self, task: Task) -> Outcome:
        rank = self._count("n_components")
        rank = rank and min(rank, *task.entries.shape)
        lengths = self._count("max_iter", 2), self._count("n_draws", 2)
        problem = Problem(task.entries, task.baseline, not task.scaled, task.workers)
        chain = gibbs.Chain(problem, task.workers, rank, *lengths, draw_seed(task.rng))
        end = chain.run(task.checkpoint)
        units = Units(problem.centre, problem.spread)
        posterior = Posterior.of(units, problem.covariates[0], end.draws)
        record = ChainRecord(
            converged=end.converged,
            offsets=True,
            residuals=end.residuals,
            n_components=posterior.rows.shape[2] - 1,
            n_draws=len(end.draws),
            r_hat=end.r_hat if math.isfinite(end.r_hat) else None,
            levels=likelihood.levels_of(task.given_values),
            n_discarded=end.n_discarded,
        )
        of_rows, of_columns = (units.spread * each for each in end.offsets)
        own = Offsets(units.centre, of_rows, of_columns, task.baseline.row_prior)
        return Outcome(end.factors.times(units.spread), record, posterior, own)

    def _restored_folding(self, state: dict[str, Any], arrays: Arrays) -> Posterior:
        posterior = Posterior.restored(state, arrays, self._matrix.shape)
        if self.n_draws_ != len(posterior.rows):
            raise ValueError("its draws are miscounted")
        if (np.diff(self._record_as(ChainRecord).levels) <= 0).any():
            raise ValueError("its levels are out of order")
        return posterior

    def _trial_settings(self) -> dict[str, Any]:
        return {"max_iter": min(self.n_iter_, _TRIAL_SWEEPS), "n_draws": 2}

    def _is_validated(self) -> bool:
        return self.converged_  # its prior shrinks to the offsets where they do as well

    def _advice(self) -> str:
        return f"Its intervals and imputations may be wrong. Allow more, with {option('max_iter')}."

    @property
    def n_components_(self) -> int:
        """The length of the vectors that were drawn."""
        record = self._fit_record
        return record.n_components if isinstance(record, ChainRecord) else self.rank_

    @property
    def n_draws_(self) -> int:
        """The draws that were kept."""
        return self._fit_record.n_draws if isinstance(self._fit_record, ChainRecord) else 0

    @property
    def r_hat_(self) -> float:
        """Split R̂, which is infinite if there were too few sweeps to tell."""
        return (isinstance(self._fit_record, ChainRecord) and self._fit_record.r_hat) or math.inf

    def predict_interval(
        self, rows: ArrayLike, columns: ArrayLike, level: float = predictive.LEVEL
    ) -> tuple[Any, Any]:
        """Return intervals for new values, noise included.

        Parameters
        ----------
        rows, columns : array-like
            As for :meth:`predict`.
        level : float
            The probability of each interval.

        Returns
        -------
        lower, upper : float or ndarray

        Examples
        --------
        >>> table = np.random.default_rng(0).normal(10, 1, (20, 6))
        >>> lower, upper = BayesianLowRank(1, max_iter=200).fit(table).predict_interval(0, 0)
        >>> bool(lower < 10 < upper)
        True
        """
        matrix, _ = fit_of(self)
        at_rows, at_columns = matching.pairs(matrix, rows, columns)
        own = predictive.distributions(matrix, at_rows.ravel(), at_columns.ravel())
        lower, upper = predictive.intervals(matrix, own, at_columns.ravel(), level)
        matching.warn_of_unseen((at_rows < 0) | (at_columns < 0))
        return lower.reshape(at_rows.shape)[()], upper.reshape(at_rows.shape)[()]

    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return the log likelihood of held-out entries, each given those of the fit."""
        held_out = matching.located(*fit_of(self), data, Layout())
        own = predictive.distributions(self._matrix, held_out.rows, held_out.columns)
        levels = self._record_as(ChainRecord).levels
        result = likelihood.estimate(self._matrix, held_out, own, levels, method)
        if n_seen := result.details["n_in_training"]:
            warn(
                f"{n_seen:,} of these entries are in cells that the model was fitted to, so this "
                "is no held-out likelihood. Hold out cells, and keep each row's id or position."
            )
        return result

    def _figures(self, held_out: Entries) -> dict[str, Any]:
        if not isinstance(record := self._fit_record, ChainRecord):
            return super()._figures(held_out)
        own = predictive.distributions(self._matrix, held_out.rows, held_out.columns)
        lower, upper = predictive.intervals(self._matrix, own, held_out.columns)
        estimate = likelihood.estimate(self._matrix, held_out, own, record.levels, "auto")
        return super()._figures(held_out) | {
            "coverage": float(np.mean((lower <= held_out.values) & (held_out.values <= upper))),
            "interval_width": float(np.mean(upper - lower)),
            "log_likelihood": estimate.total,
            "likelihood_kind": estimate.kind,
            "likelihood_method": estimate.method,
        }

    def impute(self, X: Any, n_imputations: int = 5, *, random_state: Seed = 0) -> list[Any]:
        """Draw several completed tables, for multiple imputation (Rubin 1987).

        Each gap is a draw, noise included, so the tables differ by as much as it is uncertain. It
        is a value that its column can hold: a whole number among those, or one of a few levels.

        Parameters
        ----------
        X : sparse matrix, array with NaN, or data frame
            As for :meth:`transform`.
        n_imputations : int
        random_state : int, Generator or None

        Returns
        -------
        list
            Tables like that of :meth:`transform`.

        Examples
        --------
        >>> table = np.random.default_rng(0).normal(10, 1, (20, 6))
        >>> table[0, 0] = np.nan
        >>> first, second = BayesianLowRank(1, max_iter=200).fit(table).impute(table, 2)
        >>> int((first != second).sum())
        1
        """
        entries = matching.new_rows(*fit_of(self), X, type(self).__name__)
        imputers = predictive.imputers(self._matrix, n_imputations, random_state)
        size = 8 * (len(imputers) + 4) * math.prod(entries.shape)
        memory.require(size, f"Drawing {len(imputers):,} tables", "Give fewer rows at a time.")
        return [self._in_container(self._filled(entries, each), X) for each in imputers]
