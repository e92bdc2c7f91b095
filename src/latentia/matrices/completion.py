"""What both completion models share: input, prediction, folding-in and their stored state."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, NotRequired, Self, TypedDict

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from latentia.core import progress
from latentia.core.arrays import Arrays, Floats, offsets
from latentia.core.compute import memory
from latentia.core.compute.threads import ThreadPool
from latentia.core.display import Summary, TextTable
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimator import check_fitted, clone, open_checkpoint
from latentia.core.interface import Evaluable, Inferable, Layout, RowLookup, View
from latentia.core.page import Page
from latentia.core.storage import model_file
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.records import Amount, check_record
from latentia.core.tabular import TabularDict, TabularList
from latentia.core.transformer import Transformer, configurable_output
from latentia.core.validation import Seed, check_float, check_int
from latentia.io.frames import from_arrow
from latentia.matrices import frames, report_page, reporting, tables
from latentia.matrices.checking import Filler, times_worse_than_means
from latentia.matrices.entries import Entries, as_id, of_matrix, of_triples
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.offsets import Offsets, fit_offsets
from latentia.matrices.reading import read_sheet
from latentia.matrices.scaling import Scales, may_differ_in_units
from latentia.matrices.sheets import Sheet, Source, Wide
from latentia.matrices.solution import Context, Solution

_BYTES_PER_ENTRY, _BYTES_PER_LINE = 130, 800  # a line is a row or a column
_TRIAL_ITERATIONS = 100


def _opened(data: Any, duplicates: str | None, as_fitted: Source | None = None) -> Any:
    is_path = isinstance(data, str | os.PathLike)
    return read_sheet(Path(data), Layout(duplicates=duplicates), as_fitted) if is_path else data


def _entries_of(data: Any, duplicates: str | None) -> Entries:
    if isinstance(data, Sheet):
        return data.entries()
    return data if isinstance(data, Entries) else of_matrix(data, duplicates)


class FitSummary(TypedDict):
    """The layout of what a model file records of a fit."""

    converged: bool
    objective: float
    offsets: bool
    residuals: Annotated[list[Amount], Meta(min_length=1)]
    validation: NotRequired[list[tuple[float, float]]]
    feature_names: NotRequired[list[str]]
    #: A data frame's column labels, where they are not all text.
    labels: NotRequired[list[str]]
    source: NotRequired[Source]
    times_worse_than_means: NotRequired[Amount]


class Completion(Transformer, Evaluable, Inferable, RowLookup):
    """A matrix of low rank, fitted to some of its entries and kept as factors.

    A model fitted on a file or by :meth:`fit_entries` knows rows and columns by their ids. One
    fitted on a matrix knows them by position, from 0.
    """

    no_likelihood = (
        "Matrix completion has no likelihood. For RMSE and MAE, use evaluate or latentia score."
    )
    _input_tags: ClassVar = {"allow_nan": True, "sparse": True}
    _summary_layout: ClassVar[Any]
    _advice: ClassVar[str]
    #: The setting that is in the data's units.
    _threshold: ClassVar[str]

    row_ids_: list[str] | None
    column_ids_: list[str] | None
    scale: bool | None
    max_iter: int
    tol: float
    random_state: Seed
    n_jobs: int | None

    @abstractmethod
    def _solve(
        self, entries: Entries, baseline: Offsets, context: Context, scaled: bool
    ) -> tuple[Solution, dict[str, Any]]:
        """Return the solution on the data's own scale, and JSON values about it.

        Those include "objective", and "offsets": whether the baseline is added to the factors.
        """

    @abstractmethod
    def _folding(self) -> tuple[Floats, float]:
        """Return the columns' features and the ridge whose regression gives a row."""

    def _centres_columns(self) -> bool:
        """Return whether standardising takes out the means, which adds one to an exact rank."""
        return False

    def _limits(self) -> tuple[int, float]:
        return check_int("max_iter", self.max_iter), check_float("tol", self.tol)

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
            wide table with blanks, or Matrix Market.
        y : ignored
        duplicates : {"last", "mean"}, optional
            What a pair that is given more than once is worth. By default it is an error.
        checkpoint : path, optional
            A file to keep the fit in, every few seconds and at Ctrl-C.
        resume : bool
            Go on from the checkpoint. The data and the model's settings must be the same.
        """
        entries = _entries_of(X := _opened(X, duplicates), duplicates)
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
        scores = scales.standardised(entries) if scales else entries
        fingerprint = entries.rows, entries.columns, entries.values
        settled = clone(self, scale=standardise or None)  # as a checkpoint of format 1 has none
        opened, rng = open_checkpoint(settled, checkpoint, resume, *fingerprint)
        self._fit(scores, scales, rng, opened)
        if isinstance(X, Sheet):
            self._summary["source"] = X.layout()
        elif labels := frames.labels_of(X):
            names = frames.feature_names(X)
            self._summary["feature_names" if names else "labels"] = names or labels
        self._check(entries)
        if not self.converged_:
            warn(
                f"{type(self).__name__} has not converged in {self.n_iter_} iterations. "
                + self._advice
            )
        return self

    def _standardises(self, entries: Entries, resumed: str | os.PathLike[str] | None) -> bool:
        if self.scale is not None:
            if not isinstance(self.scale, bool | np.bool_):
                raise LatentiaError(f"scale must be True, False or None, not {self.scale!r}.")
            return bool(self.scale)
        if resumed and Path(resumed).exists():
            return bool(model_file.read(Path(resumed)).settings.get("scale"))
        return getattr(self, self._threshold) is None and may_differ_in_units(entries)

    def _fit(
        self, scores: Entries, scales: Scales | None, rng: np.random.Generator, opened: Checkpoint
    ) -> None:
        baseline = fit_offsets(scores)
        # The dense products are thin, and BLAS threads only slow them down.
        with ThreadPool(self.n_jobs) as workers, threadpool_limits(1, "blas"):
            solution, facts = self._solve(scores, baseline, (rng, workers, opened), bool(scales))
        starts = offsets(np.bincount(scores.rows, minlength=scores.shape[0]))
        seen = starts, scores.columns.astype(np.int32)
        matrix = FittedMatrix(
            solution.factors, baseline, facts["offsets"], seen, scores.ids, scales
        )
        self._adopt(
            matrix, facts | {"converged": solution.converged, "residuals": solution.residuals}
        )

    def _check(self, entries: Entries) -> None:
        """Warn, and keep a record, if column means predict held-out cells better."""

        def refit(train: Entries) -> Filler:
            quick = {"max_iter": min(self.max_iter, _TRIAL_ITERATIONS), "tol": max(self.tol, 1e-2)}
            trial = clone(self, **quick, **{self._threshold: self._summary[self._threshold]})
            scales, unsaved = self._matrix.scales, open_checkpoint(trial, None, False)[0]
            with progress.reported_to(lambda *_: nullcontext(lambda _: None), lambda _: None):
                scores = scales.standardised(train) if scales else train
                Completion._fit(trial, scores, scales, np.random.default_rng(0), unsaved)
            return lambda rows: Completion._fold_in(trial, rows)[0]

        if ratio := times_worse_than_means(entries, lambda rows: self._fold_in(rows)[0], refit):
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
        triples = of_triples(*map(from_arrow, (rows, columns, values)))
        return self.fit(triples.check(lambda n: f"entry {n}", options.get("duplicates")), **options)

    def _adopt(self, matrix: FittedMatrix, summary: dict[str, Any]) -> None:
        self._matrix, self._summary, factors = matrix, summary, matrix.low_rank
        self.row_vectors_, self.column_vectors_ = factors.left, factors.right
        self.singular_values_, self.rank_ = factors.values, len(factors.values)
        self.row_ids_, self.column_ids_ = matrix.ids or (None, None)
        self.n_features_in_, self.n_iter_ = len(matrix.observed[1]), len(summary["residuals"])
        self.residual_, self.objective_ = summary["residuals"][-1], summary["objective"]
        self.converged_, self.scale_ = summary["converged"], matrix.scales is not None
        vars(self).update(reporting.learned(summary))

    def _fitted(self) -> FittedMatrix:
        check_fitted(self)
        return self._matrix

    def _fold_in(self, entries: Entries) -> tuple[Floats, Any]:
        return self._matrix.fold_in(entries, *self._folding())

    def _labels(self) -> list[str]:
        named = self._summary.get("feature_names") or self._summary.get("labels", [])
        return self.column_ids_ or list(map(as_id, named))

    def _in_fitted_order(self, X: Any, duplicates: str | None = None) -> Entries:
        """Return the entries of X, with a data frame's columns matched by name."""
        entries = _entries_of(X, duplicates)
        if (places := frames.matched(frames.labels_of(X), self._labels())) is None:
            return entries
        shape = entries.shape[0], self.n_features_in_
        return replace(entries, columns=np.array(places)[entries.columns], shape=shape)

    def predict(self, rows: ArrayLike, columns: ArrayLike, *, return_unseen: bool = False) -> Any:
        """Return the entries at some rows and columns, which are broadcast against each other.

        A row or column that was never seen gets the offsets' prediction. That gives a warning or,
        with ``return_unseen``, a second array that flags each such entry.
        """
        places = self._fitted().positions(rows, 0), self._fitted().positions(columns, 1)
        try:
            at_rows, at_columns = np.broadcast_arrays(*places)
        except ValueError:
            raise LatentiaError("Give as many rows as columns, or one of either.") from None
        values = self._matrix.at(at_rows.ravel(), at_columns.ravel()).reshape(at_rows.shape)[()]
        unseen = (at_rows < 0) | (at_columns < 0)
        if return_unseen:
            return values, unseen
        _warn_of_unseen(unseen)
        return values

    def evaluate(self, X: Any, *, duplicates: str | None = None) -> dict[str, Any]:
        """Return RMSE and MAE on held-out entries, beside those of the offsets alone.

        The arguments are as for :meth:`fit`, with the same rows and columns.
        """
        matrix, X = self._fitted(), _opened(X, duplicates, self._summary.get("source"))
        if isinstance(X, Sheet):
            X = tables.held_out(matrix, X, self._labels())
        entries = self._in_fitted_order(X, duplicates)
        if not len(entries.values):
            raise LatentiaError("No entry is observed, so there is nothing to score.")
        names = entries.ids or [np.arange(size) for size in entries.shape]
        rows = matrix.positions(names[0], 0)[entries.rows]
        columns = matrix.positions(names[1], 1)[entries.columns]
        result = {"n_entries": len(rows), "n_unseen": int(((rows < 0) | (columns < 0)).sum())}
        figures = {}
        for prefix, predict in (("", matrix.at), ("baseline_", matrix.baseline_at)):
            errors = predict(rows, columns) - entries.values
            figures[f"{prefix}rmse"] = float(np.sqrt(np.mean(errors**2)))
            figures[f"{prefix}mae"] = float(np.abs(errors).mean())
        return TabularDict(figures | result)

    @configurable_output
    def transform(self, X: Any) -> Floats:
        """Return new rows as a dense array, with each gap filled in from the rest of its row.

        This is folding-in: the columns' factors stay fixed. Observed cells are kept as they are.
        A data frame's columns are matched by name, and come back in the order of the fit.
        """
        check_fitted(self)
        entries = self._in_fitted_order(X)
        if entries.shape[1] != self.n_features_in_:
            raise LatentiaError(
                f"X has {entries.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the columns that it was fitted on."
            )
        filled, unseen = (each[:, :-1] for each in self._fold_in(entries))
        given = entries.rows, entries.columns
        filled[given], unseen[given] = entries.values, False
        _warn_of_unseen(unseen)
        return np.ascontiguousarray(filled)

    def _in_container(self, rows: Floats, X: Any) -> Any:
        result, labels = super()._in_container(rows, X), frames.labels_of(X)
        if result is rows and labels != self._labels() and sorted(labels) == sorted(self._labels()):
            warn(
                "The columns were matched by name, and the array has them in the order of the fit, "
                "not in that of X. set_output(transform='pandas') keeps their names."
            )
        return result

    def top_columns(self, row: object, n_columns: int = 10) -> list[tuple[Any, float]]:
        """Return the columns with the highest predictions, of those that a row has no entry in.

        ``row`` is a fitted row, or a new one as a mapping from columns to values.
        """
        check_fitted(self)
        candidates = self._matrix.observed[1].copy()
        if isinstance(row, Mapping):
            taken = self._fitted().positions(list(row), 1)
            if n_unknown := int((taken < 0).sum()):
                warn(f"{n_unknown} of the row's columns were never seen, and are left out.")
            given = of_triples([0] * len(row), list(row), list(row.values()))
            given.check("entry {}".format)
            scores = self._fold_in(replace(given, columns=taken, shape=(1, len(candidates))))[0][0]
        else:
            at, (starts, columns) = int(self._fitted().positions(row, 0)), self._matrix.seen
            if at < 0:
                warn(f"The row {row!r} was never seen, so columns are ranked by their offsets.")
            taken = columns[starts[at] : starts[at + 1]]
            scores = self._matrix.at(np.full(len(candidates), at), np.arange(len(candidates)))
        candidates[taken[taken >= 0]] = False
        free = np.flatnonzero(candidates)
        best = free[np.argsort(-scores[free], kind="stable")[: check_int("n_columns", n_columns)]]
        names = self.column_ids_ or range(len(candidates))
        pairs = [(names[column], float(scores[column])) for column in best]
        return TabularList(pairs, ("column", "prediction"))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the names of the columns that :meth:`transform` gives: those of its input."""
        check_fitted(self)
        own = self.column_ids_ or self._summary.get("feature_names")
        own = own or [f"x{n}" for n in range(self.n_features_in_)]
        return np.array(own if input_features is None else input_features, dtype=object)

    def describe(self, view: View) -> Summary:
        """Return the rank, the spectrum and how the fit ended."""
        about = {"model": self.kind, "settings": self.settings()}
        return reporting.summary_of(about, self._fitted(), self._summary)

    def report(self, data: Any, view: View) -> Page:
        """Return the report. Entries add their errors, with those of the fit apart."""
        errors = {}
        if data is not None:
            matrix, data = self._fitted(), _opened(data, None, self._summary.get("source"))
            if isinstance(data, Sheet):
                data = tables.held_out(matrix, data, self._labels())
            parts = report_page.apart(matrix, self._in_fitted_order(data))
            errors = {basis: self.evaluate(part) for basis, part in parts.items()}
        return report_page.page_of(self._matrix, self._summary, errors)

    def read_input(self, path: Path, layout: Layout) -> Entries:
        """Read a file's entries, with their ids as the model knows them."""
        sheet = tables.read(path, layout, self._summary.get("source"))
        return tables.held_out(self._fitted(), sheet, self._labels())

    def evaluate_input(self, path: Path, layout: Layout) -> Summary:
        """Return the errors on a file of held-out entries."""
        return reporting.of_errors(self.kind, self.evaluate(self.read_input(path, layout)))

    def infer(self, path: Path, layout: Layout, output: Path) -> Summary:
        """Write pairs with their predictions, or a wide table with its blanks filled in."""
        matrix, sheet = self._fitted(), tables.read(path, layout, self._summary.get("source"))
        if isinstance(sheet, Wide):
            names, rows, n_unseen = tables.filled_in(matrix, sheet, self._labels(), self._fold_in)
        else:
            names, rows, n_unseen = tables.predicted(matrix, sheet)
        tables.write(output, names, rows)
        _warn_of_unseen(n_unseen)
        progress.remark(f"Wrote {len(rows):,} rows to {output}.")
        return Summary({"output": str(output), "n_rows": len(rows), "n_unseen": n_unseen})

    def look_up_row(self, row: str, n_columns: int) -> Summary:
        """Return the best columns that a row has no entry in."""
        best = self.top_columns(tables.known_as(self._fitted(), [row], "--row")[0], n_columns)
        record = {"row": row, "top": [{"column": c, "prediction": x} for c, x in best]}
        rows = [(f"{value:.4g}", str(column)) for column, value in best]
        return Summary(record, [TextTable([">Prediction", "Column"], rows)])

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        state, arrays = self._matrix.export()
        return state | {"summary": self._summary}, arrays

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        check_record("summary", summary := state["summary"], self._summary_layout)
        self._adopt(FittedMatrix.restored(state, arrays, summary["offsets"]), dict(summary))


def _warn_of_unseen(unseen: Any) -> None:
    if n_unseen := int(np.sum(unseen)):
        warn(f"{n_unseen:,} entries have a row or column with no values, so offsets predict them.")
