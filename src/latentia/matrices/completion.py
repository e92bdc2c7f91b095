"""What both completion models share: input, prediction, folding-in and their stored state."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NotRequired, Self, TypedDict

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
from latentia.core.estimator import check_fitted, open_checkpoint
from latentia.core.interface import Evaluable, Inferable, Layout, RowLookup, View
from latentia.core.page import Page
from latentia.core.storage.records import Amount, check_record
from latentia.core.transformer import Transformer, configurable_output
from latentia.core.validation import Seed, check_float, check_int
from latentia.io.frames import from_arrow, is_table
from latentia.io.writing import write_table
from latentia.matrices import reporting, tables
from latentia.matrices.entries import Entries, of_matrix, of_triples
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.offsets import Offsets, fit_offsets
from latentia.matrices.reading import Sheet, Wide, read_sheet
from latentia.matrices.solution import Context, Solution

_BYTES_PER_ENTRY, _BYTES_PER_LINE = 130, 800  # a line is a row or a column


def _entries_of(data: Any) -> Entries:
    data = read_sheet(Path(data)) if isinstance(data, str | os.PathLike) else data
    if isinstance(data, Sheet):
        return data.entries()
    return data if isinstance(data, Entries) else of_matrix(data)


def _feature_names(data: Any) -> list[str]:
    """Return a data frame's column names, if they are all text."""
    names = list(data.columns) if is_table(data) else []
    return names if all(isinstance(name, str) for name in names) else []


class _Source(TypedDict):
    format: Literal["triples", "wide"]
    names: list[str] | None


class FitSummary(TypedDict):
    """The layout of what a model file records of a fit."""

    converged: bool
    objective: float
    offsets: bool
    residuals: Annotated[list[Amount], Meta(min_length=1)]
    validation: NotRequired[list[tuple[float, float]]]
    feature_names: NotRequired[list[str]]
    source: NotRequired[_Source]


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

    row_ids_: list[str] | None
    column_ids_: list[str] | None
    max_iter: int
    tol: float
    random_state: Seed
    n_jobs: int | None

    @abstractmethod
    def _solve(
        self, entries: Entries, baseline: Offsets, context: Context
    ) -> tuple[Solution, dict[str, Any]]:
        """Return the solution on the data's own scale, and JSON values about it.

        Those include "objective", and "offsets": whether the baseline is added to the factors.
        """

    @abstractmethod
    def _folding(self) -> tuple[Floats, float]:
        """Return the columns' features and the ridge whose regression gives a row."""

    def _limits(self) -> tuple[int, float]:
        return check_int("max_iter", self.max_iter), check_float("tol", self.tol)

    def fit(
        self,
        X: Any,
        y: object = None,
        *,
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
        checkpoint : path, optional
            A file to keep the fit in, every few seconds and at Ctrl-C.
        resume : bool
            Go on from the checkpoint. The data and the model's settings must be the same.
        """
        entries = _entries_of(X)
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
        baseline = fit_offsets(entries)
        fingerprint = entries.rows, entries.columns, entries.values
        opened, rng = open_checkpoint(self, checkpoint, resume, *fingerprint)
        # The dense products are thin, and BLAS threads only slow them down.
        with ThreadPool(self.n_jobs) as workers, threadpool_limits(1, "blas"):
            solution, facts = self._solve(entries, baseline, (rng, workers, opened))
        summary = facts | {"converged": solution.converged, "residuals": solution.residuals}
        starts = offsets(np.bincount(entries.rows, minlength=entries.shape[0]))
        seen = starts, entries.columns.astype(np.int32)
        summary |= {"source": X.layout()} if isinstance(X, Sheet) else {}
        summary |= {"feature_names": names} if (names := _feature_names(X)) else {}
        matrix = FittedMatrix(solution.factors, baseline, facts["offsets"], seen, entries.ids)
        self._adopt(matrix, summary)
        if not self.converged_:
            warn(
                f"{type(self).__name__} has not converged in {self.n_iter_} iterations. "
                + self._advice
            )
        return self

    def fit_entries(
        self, rows: Sequence[object], columns: Sequence[object], values: ArrayLike, **options: Any
    ) -> Self:
        """Fit the model to triples, whose rows and columns are any ids. They are kept as text."""
        triples = of_triples(*map(from_arrow, (rows, columns, values)))
        return self.fit(triples.check(lambda n: f"entry {n}"), **options)

    def _adopt(self, matrix: FittedMatrix, summary: dict[str, Any]) -> None:
        self._matrix, self._summary, factors = matrix, summary, matrix.factors
        self.row_vectors_, self.column_vectors_ = factors.left, factors.right
        self.singular_values_, self.rank_ = factors.values, len(factors.values)
        self.row_ids_, self.column_ids_ = matrix.ids or (None, None)
        self.n_features_in_, self.n_iter_ = len(matrix.observed[1]), len(summary["residuals"])
        self.residual_, self.objective_ = summary["residuals"][-1], summary["objective"]
        self.converged_ = summary["converged"]
        vars(self).update(reporting.learned(summary))

    def _fitted(self) -> FittedMatrix:
        check_fitted(self)
        return self._matrix

    def _fold_in(self, entries: Entries) -> tuple[Floats, Any]:
        return self._matrix.fold_in(entries, *self._folding())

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

    def evaluate(self, X: Any) -> dict[str, Any]:
        """Return RMSE and MAE on held-out entries, beside those of the offsets alone.

        ``X`` is as for :meth:`fit`, with the same rows and columns.
        """
        entries = _entries_of(X)
        if not len(entries.values):
            raise LatentiaError("No entry is observed, so there is nothing to score.")
        names = entries.ids or [np.arange(size) for size in entries.shape]
        rows = self._fitted().positions(names[0], 0)[entries.rows]
        columns = self._fitted().positions(names[1], 1)[entries.columns]
        result = {"n_entries": len(rows), "n_unseen": int(((rows < 0) | (columns < 0)).sum())}
        figures = {}
        for prefix, predict in (("", self._matrix.at), ("baseline_", self._matrix.baseline.at)):
            errors = predict(rows, columns) - entries.values
            figures[f"{prefix}rmse"] = float(np.sqrt(np.mean(errors**2)))
            figures[f"{prefix}mae"] = float(np.abs(errors).mean())
        return figures | result

    @configurable_output
    def transform(self, X: Any) -> Floats:
        """Return new rows as a dense array, with each gap filled in from the rest of its row.

        This is folding-in: the columns' factors stay fixed. Observed cells are kept as they are.
        """
        check_fitted(self)
        entries = of_matrix(X)
        if entries.shape[1] != self.n_features_in_:
            raise LatentiaError(
                f"X has {entries.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the columns that it was fitted on."
            )
        if (names := _feature_names(X)) and names != self._summary.get("feature_names", names):
            warn("The columns' names differ from those in the fit. They are matched by position.")
        filled, unseen = (each[:, :-1] for each in self._fold_in(entries))
        given = entries.rows, entries.columns
        filled[given], unseen[given] = entries.values, False
        _warn_of_unseen(unseen)
        return np.ascontiguousarray(filled)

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
        return [(names[column], float(scores[column])) for column in best]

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
        """Return the report. Held-out entries add their errors."""
        errors = {} if data is None else self.evaluate(data)
        return reporting.page_of(self._matrix, self._summary, errors)

    def read_input(self, path: Path, layout: Layout) -> Entries:
        """Read a file's entries, with their ids as the model knows them."""
        sheet = tables.read(path, layout, self._summary.get("source"))
        return tables.held_out(self._fitted(), sheet)

    def evaluate_input(self, path: Path, layout: Layout) -> Summary:
        """Return the errors on a file of held-out entries."""
        return reporting.of_errors(self.kind, self.evaluate(self.read_input(path, layout)))

    def infer(self, path: Path, layout: Layout, output: Path) -> Summary:
        """Write pairs with their predictions, or a wide table with its blanks filled in."""
        matrix, sheet = self._fitted(), tables.read(path, layout, self._summary.get("source"))
        if isinstance(sheet, Wide):
            names, rows, n_unseen = tables.filled_in(matrix, sheet, self._fold_in)
        else:
            names, rows, n_unseen = tables.predicted(matrix, sheet)
        write_table(output, names, rows)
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
