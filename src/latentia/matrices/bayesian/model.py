"""Bayesian matrix factorisation (Salakhutdinov and Mnih 2008). :mod:`.gibbs` samples it."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from latentia.core import progress
from latentia.core.arrays import Arrays, Floats, Integers
from latentia.core.compute import memory
from latentia.core.display import Summary
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimate import Estimate
from latentia.core.interface import Layout, Scorable, ScoringOptions, ScoringSpec
from latentia.core.storage.records import Amount, Size
from latentia.core.validation import Seed, check_float, check_int, check_random_state, draw_seed
from latentia.matrices import tables
from latentia.matrices.algebra.solution import Context, FitSummary, Outcome, Solution
from latentia.matrices.bayesian import gibbs, likelihood
from latentia.matrices.bayesian.posterior import Posterior, Predictive, Units
from latentia.matrices.entries import Entries
from latentia.matrices.estimator import Completion
from latentia.matrices.files.sheets import Wide
from latentia.matrices.offsets import Offsets
from latentia.matrices.predicting import warn_of_unseen
from latentia.matrices.ranking.presence import PresenceMatrix
from latentia.matrices.soft_impute import alternating

_LEVEL, _TRIAL_SWEEPS = 0.9, 30


class _Summary(FitSummary):
    n_components: Size
    n_draws: Size
    r_hat: Amount | None
    levels: list[float]


@dataclass(eq=False, repr=False)
class BayesianLowRank(Completion, Scorable):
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
        Whether R̂ is at most 1.1, and the misfit has stopped changing.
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
    _summary_layout = _Summary
    _advice = "Its intervals and imputations may be wrong. Raise max_iter (--max-iter)."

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

    def _count(self, name: str, minimum: int = 1) -> int | None:
        value = getattr(self, name)
        return None if value is None else check_int(name, value, minimum)

    def _solve(
        self, entries: Entries, baseline: Offsets, context: Context, scaled: bool
    ) -> Outcome:
        (rng, workers, checkpoint), rank = context, self._count("n_components")
        sizes = rank and min(rank, *entries.shape), self._count("max_iter", 2)
        problem = alternating.Problem(entries, baseline, not scaled, workers)
        sweeper, n_draws = gibbs.Sweeper(problem, workers), self._count("n_draws", 2)
        end = gibbs.Chain(problem, sweeper, *sizes, n_draws, draw_seed(rng)).run(checkpoint)
        units, spread = Units(centre=problem.centre, spread=problem.spread), problem.spread
        self._posterior = Posterior.of(units, problem.covariates[0], end.draws)
        facts = {
            "offsets": True,
            "n_components": self._posterior.rows.shape[2] - 1,
            "n_draws": len(end.draws),
            "r_hat": end.r_hat if math.isfinite(end.r_hat) else None,
        }
        effects = spread * end.offsets[0], spread * end.offsets[1]
        solution = Solution(end.factors.times(spread), end.converged, end.residuals, 1.0)
        return Outcome(solution, facts, Offsets(problem.centre, *effects, baseline.row_prior))

    def _noted(self, entries: Entries) -> dict[str, Any]:
        return {"levels": likelihood.levels_of(entries.values)}

    def _trial_settings(self) -> dict[str, Any]:
        return {"max_iter": min(self.n_iter_, _TRIAL_SWEEPS), "n_draws": 2}

    def _is_validated(self) -> bool:
        return bool(self.converged_)  # its prior shrinks to the offsets where they do as well

    @property
    def n_components_(self) -> int:
        """The length of the vectors that were drawn."""
        return int(self._summary.get("n_components", self.rank_))

    @property
    def n_draws_(self) -> int:
        """The draws that were kept."""
        return int(self._summary.get("n_draws", 0))

    @property
    def r_hat_(self) -> float:
        """Split R̂, which is infinite if there were too few sweeps to tell."""
        return float(self._summary.get("r_hat") or math.inf)

    def _rank_limit(self) -> int | None:
        return self._count("n_components")

    def _check_has_draws(self) -> None:
        if isinstance(matrix := self._fitted(), PresenceMatrix):
            raise LatentiaError(
                f"Every value in the fit was {matrix.blend.value:g}, so the model only ranks, and "
                "has no intervals, likelihood or imputations. Ask for its predictions, or score "
                "its rankings."
            )

    def _export_solver(self) -> tuple[dict[str, Any], Arrays]:
        return self._posterior.export()

    def _restore_solver(self, state: dict[str, Any], arrays: Arrays) -> None:
        shape = len(self.row_vectors_), self.n_features_in_
        self._posterior = Posterior.restored(state, arrays, shape)
        if self.n_draws_ != len(self._posterior.rows):
            raise ValueError("its draws are miscounted")
        if (np.diff(self._summary["levels"]) <= 0).any():
            raise ValueError("its levels are out of order")

    def _completed(self, entries: Entries) -> Floats:
        return self._posterior.mean_rows(entries)

    def _predictive(self, rows: Integers, columns: Integers) -> Predictive:
        self._check_has_draws()
        matrix = self._matrix
        used: list[Integers] = list(map(np.flatnonzero, matrix.observed))
        centres = matrix.scores_at(rows, columns)
        _, scales, freedoms = self._posterior.predictive(rows, columns, centres, used)
        units = matrix.scales.spreads[columns] if matrix.scales else 1
        return Predictive(matrix.in_units(centres, columns), scales * units, freedoms)

    def _interval(self, own: Predictive, columns: Integers, level: float) -> tuple[Floats, Floats]:
        if not 0 < check_float("level", level, 0, 1) < 1:
            raise LatentiaError(f"level must lie between 0 and 1, such as 0.9, and not be {level}.")
        lower, upper = own.interval(level)
        return self._matrix.clipped(lower, columns), self._matrix.clipped(upper, columns)

    def predict_interval(
        self, rows: ArrayLike, columns: ArrayLike, level: float = _LEVEL
    ) -> tuple[Any, Any]:
        """Return the lower and the upper ends of intervals for new values, noise included.

        Rows and columns are as for :meth:`predict`. Each interval has the probability ``level``.
        """
        at_rows, at_columns = self._pairs(rows, columns)
        own = self._predictive(at_rows.ravel(), at_columns.ravel())
        lower, upper = self._interval(own, at_columns.ravel(), level)
        warn_of_unseen((at_rows < 0) | (at_columns < 0))
        return lower.reshape(at_rows.shape)[()], upper.reshape(at_rows.shape)[()]

    def _likelihood(self, held_out: Entries, own: Predictive, method: str) -> Estimate:
        return likelihood.estimate(self._matrix, held_out, own, self._summary["levels"], method)

    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return the log likelihood of held-out entries, each given those of the fit."""
        held_out = self._held_out(data)
        own = self._predictive(held_out.rows, held_out.columns)
        result = self._likelihood(held_out, own, method)
        if n_seen := result.details["n_in_training"]:
            warn(
                f"{n_seen:,} of these entries are in cells that the model was fitted to, so this "
                "is no held-out likelihood. Hold out cells, and keep each row's id or position."
            )
        return result

    def _figures(self, held_out: Entries) -> dict[str, Any]:
        if isinstance(self._matrix, PresenceMatrix):
            return super()._figures(held_out)
        own, values = self._predictive(held_out.rows, held_out.columns), held_out.values
        lower, upper = self._interval(own, held_out.columns, _LEVEL)
        return super()._figures(held_out) | {
            "coverage": float(np.mean((lower <= values) & (values <= upper))),
            "interval_width": float(np.mean(upper - lower)),
            **likelihood.figures(self._likelihood(held_out, own, "auto")),
        }

    def _predictions(
        self, rows: Integers, columns: Integers, level: float = _LEVEL
    ) -> dict[str, Floats]:
        if isinstance(self._matrix, PresenceMatrix):
            return super()._predictions(rows, columns)
        lower, upper = self._interval(self._predictive(rows, columns), columns, level)
        return super()._predictions(rows, columns) | {"lower": lower, "upper": upper}

    def _drawers(self, count: object, seed: Seed) -> list[tables.Filler]:
        """Return functions that each draw whole rows, from draws far apart in the chain."""
        self._check_has_draws()
        count, rng = check_int("n_imputations", count), check_random_state(seed)
        if count > self.n_draws_:
            warn(
                f"The model keeps {self.n_draws_} draws, so some of the {count:,} tables share "
                "one, and differ a little less than they should. Raise n_draws (--draws)."
            )
        first, drawn = int(rng.integers(self.n_draws_)), self._posterior.drawn_rows
        draws = ((first + n * self.n_draws_ // count) % self.n_draws_ for n in range(count))
        return [partial(self._fold_in, drawn=partial(drawn, draw=d, rng=rng)) for d in draws]

    def impute(self, X: Any, n_imputations: int = 5, *, random_state: Seed = 0) -> list[Any]:
        """Return several completed tables, for multiple imputation (Rubin 1987).

        Each gap is a draw, noise included, so the tables differ by as much as it is in doubt.
        ``X`` and each table are as for :meth:`transform`.
        """
        entries, drawers = self._new_rows(X), self._drawers(n_imputations, random_state)
        size = 8 * (len(drawers) + 4) * math.prod(entries.shape)
        memory.require(size, f"Drawing {len(drawers):,} tables", "Give fewer rows at a time.")
        return [self._in_container(self._filled(entries, each), X) for each in drawers]

    def infer_with_doubt(
        self, path: Path, layout: Layout, output: Path, level: float | None, count: int, seed: int
    ) -> Summary:
        """Write pairs with intervals of a ``level``, or a ``count`` of completed wide tables."""
        self._check_has_draws()
        matrix, sheet = self._fitted(), tables.read(path, layout, self._summary.get("source"))
        if not isinstance(sheet, Wide):
            if count:
                raise LatentiaError(f"{path}: lists pairs, and --imputations is for a wide table.")
            predict = partial(self._predictions, level=_LEVEL if level is None else level)
            return self._written(output, tables.predicted(matrix, sheet, predict))
        if level is not None:
            raise LatentiaError(
                f"{path}: is a wide table, and --level is for pairs. Give "
                "--imputations to see how much its gaps are in doubt."
            )
        progress.remark(f"Drawing {count:,} tables.")
        drawers = self._drawers(count, seed)
        parts = [tables.filled_in(matrix, sheet, self._labels(), each) for each in drawers]
        return self._written(output, tables.stacked(parts))
