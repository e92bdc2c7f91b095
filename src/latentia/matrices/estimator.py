"""How every completion model is fitted, checked and stored."""

import os
import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from latentia.core import progress
from latentia.core.arrays import Arrays, offsets
from latentia.core.compute import memory
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError, LatentiaWarning, warn
from latentia.core.estimator import clone
from latentia.core.resuming import open_checkpoint
from latentia.core.storage import model_file
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.records import check_record
from latentia.core.validation import Seed, check_float, check_int
from latentia.io.frames import from_arrow
from latentia.matrices import labels as frames
from latentia.matrices import reporting
from latentia.matrices.algebra.solution import Context, Outcome, PresenceSummary
from latentia.matrices.checking import times_worse_than_means
from latentia.matrices.entries import Entries, of_triples
from latentia.matrices.files.sheets import Sheet
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.offsets import Offsets, fit_offsets
from latentia.matrices.predicting import Predictor, entries_of, opened
from latentia.matrices.ranking.presence import PresenceMatrix, shows_presence
from latentia.matrices.ranking.presence_fit import fit_presence
from latentia.matrices.scaling import Scales, limits_of, may_differ_in_units

_BYTES_PER_ENTRY, _BYTES_PER_LINE = 130, 800  # a line is a row or a column
_TRIAL_ITERATIONS, _TRIAL_TOL = 100, 1e-2


class Completion(Predictor):
    """A matrix of low rank, fitted to some of its entries."""

    _input_tags: ClassVar = {"allow_nan": True, "sparse": True}
    _summary_layout: ClassVar[Any]
    _advice: ClassVar[str]
    #: The setting that is in the data's units, if there is one.
    _threshold: ClassVar[str] = ""

    row_ids_: list[str] | None
    scale: bool | None
    clip: bool
    random_state: Seed
    n_jobs: int | None

    @abstractmethod
    def _solve(
        self, entries: Entries, baseline: Offsets, context: Context, scaled: bool
    ) -> Outcome:
        """Fit entries that are in order, and standard scores if they are ``scaled``."""

    def _centres_columns(self) -> bool:
        """Return whether standardising takes out the means, which adds one to an exact rank."""
        return False

    def _rank_limit(self) -> int | None:
        """Return the highest rank that the settings allow."""
        return None

    def _export_solver(self) -> tuple[dict[str, Any], Arrays]:
        """Return what :meth:`_solve` left beside the matrix, as JSON values and arrays."""
        return {}, {}

    def _restore_solver(self, state: dict[str, Any], arrays: Arrays) -> None:
        """Check and undo :meth:`_export_solver`."""

    def _noted(self, entries: Entries) -> dict[str, Any]:
        """Return what the summary is to keep of the entries, in their own units."""
        return {}

    @abstractmethod
    def _trial_settings(self) -> dict[str, Any]:
        """Return the changes that make a quick copy of this fit."""

    def _is_validated(self) -> bool:
        """Return whether the way of fitting already guards against doing worse than the offsets."""
        return bool(self._summary.get("validation") and self._summary["offsets"])

    def _faults(self) -> list[str]:
        """Return the warnings that the fit deserves."""
        unfinished = f"{type(self).__name__} has not converged in {self.n_iter_} iterations. "
        return [unfinished + self._advice] * (not self.converged_)

    def fit(
        self,
        X: Any,
        y: object = None,
        *,
        duplicates: str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        resume: bool = False,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : sparse matrix, array with NaN for what is missing, or path
            Every stored entry of a sparse matrix is observed, also a zero. A file holds triples, a
            wide table with blanks, or Matrix Market. If all values are the same, as with likes,
            the model ranks by which cells are filled, and its predictions are scores.
        y : ignored
        duplicates : {"last", "mean"}, optional
            What a pair that is given more than once is worth. By default it is an error.
        checkpoint : path, optional
            A file to keep the fit in, every few seconds and at Ctrl-C.
        resume : bool
            Go on from the checkpoint. The data and the model's settings must be the same.
        """
        entries = entries_of(X := opened(X, duplicates), duplicates)
        memory.require(
            _BYTES_PER_ENTRY * len(entries.values) + _BYTES_PER_LINE * sum(entries.shape),
            "Completing a {:,} × {:,} matrix".format(*entries.shape),
            "Leave out the rows and columns that have few entries.",
        )
        entries = entries.in_order()
        if not len(entries.values):
            raise LatentiaError(
                "No entry is observed, so there is nothing to fit. Give some values."
            )
        standardise = self._standardises(entries, checkpoint if resume else None)
        scales = Scales.of(entries, self._centres_columns()) if standardise else None
        fingerprint = entries.rows, entries.columns, entries.values
        self._flag("clip")
        # A checkpoint of format 1 has neither setting, and clipping changes no step.
        settled = clone(self, scale=standardise or None, clip=None)
        kept, rng = open_checkpoint(settled, checkpoint, resume, *fingerprint)
        if only_ranks := shows_presence(entries):
            self._fit_presence(entries, rng)
        else:
            self._fit(entries, scales, rng, kept)
        if isinstance(X, Sheet):
            self._summary["source"] = X.layout()
        elif record := frames.axes_record(X):
            self._adopt(self._matrix, self._summary | record)
        if not only_ranks:
            self._check(entries)
            for fault in self._faults():
                warn(fault)
        return self

    def _flag(self, name: str) -> bool | None:
        if (value := getattr(self, name)) is not None and not isinstance(value, bool | np.bool_):
            raise LatentiaError(f"{name} must be True, False or None, not {value!r}.")
        return None if value is None else bool(value)

    def _standardises(self, entries: Entries, resumed: str | os.PathLike[str] | None) -> bool:
        if (given := self._flag("scale")) is not None:
            return given
        if resumed and Path(resumed).exists():
            return bool(model_file.read(Path(resumed)).settings.get("scale"))
        return getattr(self, self._threshold, None) is None and may_differ_in_units(entries)

    def _fit(
        self, entries: Entries, scales: Scales | None, rng: np.random.Generator, kept: Checkpoint
    ) -> None:
        scores = scales.standardised(entries) if scales else entries
        # The dense products are thin, and BLAS threads only slow them down.
        with ThreadPool(self.n_jobs) as workers, threadpool_limits(1, "blas"):
            baseline = fit_offsets(scores)
            solution, facts, own = self._solve(scores, baseline, (rng, workers, kept), bool(scales))
        starts = offsets(np.bincount(scores.rows, minlength=scores.shape[0]))
        seen = starts, scores.columns.astype(np.int32)
        limits = limits_of(entries, by_column=bool(scales)) if self.clip else None
        matrix = FittedMatrix(
            solution.factors, baseline, facts["offsets"], seen, scores.ids, scales, own, limits
        )
        course = {"converged": solution.converged, "residuals": solution.residuals}
        self._adopt(matrix, facts | course | self._noted(entries))

    def _fit_presence(self, entries: Entries, rng: np.random.Generator) -> None:
        unused = [name for name in (self._threshold, "scale", "clip") if getattr(self, name, None)]
        if unused:
            warn(f"Entries of one value have no use for {' or '.join(unused)}, which is ignored.")
        with ThreadPool(self.n_jobs) as workers, threadpool_limits(1, "blas"):
            matrix = fit_presence(entries, self._rank_limit(), rng, workers)
        self._adopt(matrix, {"converged": True, "offsets": False, "residuals": []})

    def _check(self, entries: Entries) -> None:
        """Warn, and keep a record, if column means predict held-out cells better."""

        def refit(train: Entries) -> FittedMatrix:
            trial = clone(self, **self._trial_settings())
            unsaved = open_checkpoint(trial, None, False)[0]
            quiet = warnings.catch_warnings(action="ignore", category=LatentiaWarning)
            with progress.silenced(), quiet:
                Completion._fit(
                    trial, train, self._matrix.scales, np.random.default_rng(0), unsaved
                )
            return Completion._fitted(trial)

        validated = self._is_validated() and (self.scale_ or not entries.is_table)
        fold_in, rank = lambda rows: self._fold_in(rows)[0], 0 if validated else self.rank_ + 1
        with threadpool_limits(1, "blas"):
            ratio = times_worse_than_means(entries, fold_in, refit, rank)
        if ratio:
            self._summary["times_worse_than_means"] = ratio
            remedy = "If the columns differ in units, give --scale (in Python, scale=True). "
            warn(
                f"Do not trust this fit: on held-out cells it is worse than column means, with "
                f"{ratio:,.1f} times their error. {remedy * (not self.scale_)}"
                "For noisy values, use soft-impute and let it choose the penalty."
            )

    def fit_entries(
        self, rows: Sequence[object], columns: Sequence[object], values: ArrayLike, **options: Any
    ) -> Self:
        """Fit the model to triples, whose rows and columns are any ids. They are kept as text.

        The options are those of :meth:`fit`.
        """
        frames.check_aligned(rows, columns, values)
        triples = of_triples(*map(from_arrow, (rows, columns, values)))
        return self.fit(triples.check(lambda n: f"entry {n}", options.get("duplicates")), **options)

    def _adopt(self, matrix: FittedMatrix, summary: dict[str, Any]) -> None:
        matrix = replace(matrix, axes=frames.axes_of(summary))
        for axis, observed in zip(matrix.axes, matrix.observed, strict=True):
            if len(axis.labels) not in (0, len(observed)):
                raise ValueError("its labels do not fit its matrix")
        self._matrix, self._summary, factors = matrix, summary, matrix.low_rank
        self.row_vectors_, self.column_vectors_ = factors.left, factors.right
        self.singular_values_, self.rank_ = factors.values, len(factors.values)
        self.row_ids_, self.column_ids_ = matrix.ids or (None, None)
        self.n_features_in_, self.n_iter_ = len(matrix.observed[1]), len(summary["residuals"])
        self.converged_, self.scale_ = summary["converged"], matrix.scales is not None
        for name in ("residual_", "objective_", "tau_", "step_", "penalty_"):
            vars(self).pop(name, None)  # of an earlier fit; one that only ranks has none
        if summary["residuals"]:
            self.residual_ = summary["residuals"][-1]
        if "objective" in summary:
            self.objective_ = summary["objective"]
        vars(self).update(reporting.learned(summary))

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        state, arrays = self._matrix.export()
        own = ({}, {}) if isinstance(self._matrix, PresenceMatrix) else self._export_solver()
        return state | {"summary": self._summary} | own[0], arrays | own[1]

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        summary = state["summary"]
        if "presence" in state:
            check_record("summary", summary, PresenceSummary)
            self._adopt(PresenceMatrix.restored(state, arrays, False), dict(summary))
            return
        check_record("summary", summary, self._summary_layout)
        self._adopt(FittedMatrix.restored(state, arrays, summary["offsets"]), dict(summary))
        self._restore_solver(state, arrays)


class Minimiser(Completion):
    """A model that iterates towards the least value of an objective."""

    max_iter: int
    tol: float

    def _limits(self) -> tuple[int, float]:
        return check_int("max_iter", self.max_iter), check_float("tol", self.tol)

    def _trial_settings(self) -> dict[str, Any]:
        return {
            "max_iter": min(self.max_iter, _TRIAL_ITERATIONS),
            "tol": max(self.tol, _TRIAL_TOL),
            self._threshold: self._summary[self._threshold],
        }
