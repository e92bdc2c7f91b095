"""What every completion model offers once it is fitted: predicting, filling in and ranking."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.display import Summary, TextTable
from latentia.core.errors import LatentiaError, warn
from latentia.core.estimator import check_fitted
from latentia.core.interface import Layout, View
from latentia.core.tabular import TabularDict, TabularList
from latentia.core.transformer import Transformer, configurable_output
from latentia.core.validation import check_choice, check_int
from latentia.io.frames import is_missing, is_table
from latentia.matrices import labels as frames
from latentia.matrices import report_page, reporting, tables
from latentia.matrices.entries import Entries, as_id, of_matrix, of_triples
from latentia.matrices.files.reading import read_sheet
from latentia.matrices.files.sheets import Sheet, Source, Wide
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.ranking import metrics
from latentia.matrices.ranking import relevance as ranking
from latentia.matrices.ranking.presence import PresenceMatrix
from latentia.views.page import Page


def opened(data: Any, duplicates: str | None, as_fitted: Source | None = None) -> Any:
    """Return the sheet in a file, or any other data as it is."""
    is_path = isinstance(data, str | os.PathLike)
    return read_sheet(Path(data), Layout(duplicates=duplicates), as_fitted) if is_path else data


def entries_of(data: Any, duplicates: str | None) -> Entries:
    """Return the checked entries of a sheet or a matrix."""
    if isinstance(data, Sheet):
        return data.entries()
    return data if isinstance(data, Entries) else of_matrix(data, duplicates)


class Predictor(Transformer):
    """A matrix of low rank, kept as factors.

    A model fitted on a file or by ``fit_entries`` knows rows and columns by their ids. One fitted
    on a matrix knows them by position, from 0, and by the labels of a data frame.
    """

    family = "matrices"
    no_likelihood = (
        "This completion model has no likelihood. For RMSE and MAE, use evaluate or latentia "
        "score. For a likelihood, fit bayesian-low-rank."
    )

    _matrix: FittedMatrix
    column_ids_: list[str] | None
    n_features_in_: int

    def _fitted(self) -> FittedMatrix:
        check_fitted(self)
        return self._matrix

    @abstractmethod
    def _completed(self, entries: Entries) -> Floats:
        """Return whole new rows, on the fit's scale, from their entries in known columns."""

    def _fold_in(
        self, entries: Entries, drawn: Callable[[Entries], Floats] | None = None
    ) -> tuple[Floats, Any]:
        filled, unseen = self._matrix.fold_in(entries, drawn or self._completed, not drawn)
        return self._matrix.clipped(filled, np.arange(filled.shape[1])), unseen

    def _labels(self) -> list[str]:
        named = self._summary.get("feature_names") or self._summary.get("labels", [])
        return self.column_ids_ or list(map(as_id, named))

    def _in_fitted_order(self, X: Any, duplicates: str | None = None) -> Entries:
        """Return the entries of X, with a data frame's columns matched by name."""
        entries = entries_of(X, duplicates)
        if (places := frames.matched(frames.labels_of(X), self._labels())) is None:
            return entries
        shape = entries.shape[0], self.n_features_in_
        return replace(entries, columns=np.array(places)[entries.columns], shape=shape)

    def _new_rows(self, X: Any) -> Entries:
        check_fitted(self)
        entries = self._in_fitted_order(X)
        if entries.shape[1] != self.n_features_in_:
            raise LatentiaError(
                f"X has {entries.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Give the columns that it was fitted on."
            )
        return entries

    def _held_out(self, X: Any, duplicates: str | None = None) -> Entries:
        """Return the entries of X at the fitted positions, where -1 was never seen."""
        matrix, X = self._fitted(), opened(X, duplicates, self._summary.get("source"))
        if isinstance(X, Sheet):
            X = tables.held_out(matrix, X, self._labels())
        entries = self._in_fitted_order(X, duplicates)
        if not len(entries.values):
            raise LatentiaError("No entry is observed, so there is nothing to score.")
        if not is_table(X):
            return matrix.located(entries)
        rows = self._rows_of_frame(X)[entries.rows]
        shape = int(rows.max()) + 1, entries.shape[1]
        return matrix.located(replace(entries, rows=rows, shape=shape), by_position=True)

    def _rows_of_frame(self, frame: Any) -> Integers:
        """Return the place in the fit of each of a frame's rows."""
        matrix, index = self._matrix, getattr(frame, "index", None)
        if index is None or not (matrix.ids or "row_labels" in self._summary):
            return np.arange(len(frame))
        n_rows = len(matrix.factors.left)
        fitted = matrix.ids[0] if matrix.ids else list(matrix.axes[0].labels)
        is_wide = self._summary.get("source", {}).get("format") == "wide"
        if is_wide and index.name is None and fitted == [str(n + 1) for n in range(n_rows)]:
            fitted = []  # the file had no ids, and pandas counts its lines from 0
        return frames.matched_rows(index, fitted, n_rows)

    def _pairs(self, rows: ArrayLike, columns: ArrayLike) -> tuple[Integers, ...]:
        frames.check_aligned(rows, columns)
        places = self._fitted().positions(rows, 0), self._fitted().positions(columns, 1)
        try:
            return tuple(np.broadcast_arrays(*places))
        except ValueError:
            raise LatentiaError("Give as many rows as columns, or one of either.") from None

    def _figures(self, held_out: Entries) -> dict[str, Any]:
        return metrics.errors(self._matrix, held_out) | metrics.ranking(self._matrix, held_out)

    def _predictions(self, rows: Integers, columns: Integers) -> dict[str, Floats]:
        """Return the columns that ``infer`` adds to a file of pairs."""
        return {"prediction": self._matrix.at(rows, columns)}

    def predict(self, rows: ArrayLike, columns: ArrayLike, *, return_unseen: bool = False) -> Any:
        """Return the entries at some rows and columns, which are broadcast against each other.

        A row or column that was never seen gets the offsets' prediction. That gives a warning or,
        with ``return_unseen``, a second array that flags each such entry.
        """
        at_rows, at_columns = self._pairs(rows, columns)
        values = self._matrix.at(at_rows.ravel(), at_columns.ravel()).reshape(at_rows.shape)[()]
        unseen = (at_rows < 0) | (at_columns < 0)
        if return_unseen:
            return values, unseen
        warn_of_unseen(unseen)
        return values

    def evaluate(self, X: Any, *, duplicates: str | None = None) -> dict[str, Any]:
        """Return RMSE and MAE on held-out entries, beside those of the offsets alone.

        Ratings also get the NDCG and the recall of each row's top ten, beside those of popularity.
        Entries that all have one value get these alone.
        The arguments are as for :meth:`fit`, with the same rows and columns.
        """
        return TabularDict(self._figures(self._held_out(X, duplicates)))

    @configurable_output
    def transform(self, X: Any) -> Floats:
        """Return new rows as a dense array, with each gap filled in from the rest of its row.

        This is folding-in: the columns' factors stay fixed. Observed cells are kept as they are.
        A data frame's columns are matched by name, and come back in the order of the fit.
        """
        return self._filled(self._new_rows(X), self._fold_in)

    def _filled(self, entries: Entries, fold_in: tables.Filler) -> Floats:
        filled, unseen = (each[:, :-1] for each in fold_in(entries))
        given = entries.rows, entries.columns
        filled[given], unseen[given] = entries.values, False
        warn_of_unseen(unseen)
        return np.ascontiguousarray(filled)

    def _in_container(self, rows: Floats, X: Any) -> Any:
        result, labels = super()._in_container(rows, X), frames.labels_of(X)
        if result is rows and labels != self._labels() and sorted(labels) == sorted(self._labels()):
            warn(
                "The columns were matched by name, and the array has them in the order of the fit, "
                "not in that of X. set_output(transform='pandas') keeps their names."
            )
        return result

    def top_columns(self, row: Any, n_columns: int = 10, *, by: str = "relevance") -> list[Any]:
        """Return the best columns that a row has no entry in, each with its prediction.

        ``row`` is a fitted row, or a new one as a mapping or a Series from columns to values. A
        list of such rows, or a data frame of new ones, gives a list for each. Where rows choose
        their columns, as with ratings, "relevance" is the chance that the row would both choose a
        column and rate it highly. Elsewhere it is the "prediction".
        """
        check_fitted(self)
        check_choice("by", by, ("relevance", "prediction"))
        if is_table(row):
            entries, names = self._new_rows(row), self._column_names(by_label=True)
            rows = (entries.take(entries.rows == n) for n in range(entries.shape[0]))
            return [self._best(*self._folded(each), names, n_columns, by) for each in rows]
        row = row.tolist() if isinstance(row, np.ndarray) else row
        is_one = isinstance(row, str | bytes | Mapping) or frames.is_series(row)
        if is_one or not isinstance(row, Iterable):
            return self._top_columns(row, n_columns, by)
        return [self._top_columns(each, n_columns, by) for each in row]

    def _top_columns(self, row: Any, n_columns: int, by: str) -> list[tuple[Any, float]]:
        matrix, width = self._fitted(), self.n_features_in_
        if isinstance(row, Mapping) or frames.is_series(row):
            keys = list(row.keys())
            if frames.is_series(row) and {*map(as_id, keys)} & {*matrix.axes[1].labels}:
                keys = list(map(as_id, keys))  # its index holds labels, even if they are numbers
            values, taken = self._folded(self._new_row(keys, [each for _, each in row.items()]))
            by_label = any(isinstance(key, str) for key in keys)
            return self._best(values, taken, self._column_names(by_label), n_columns, by)
        if np.ndim(row):
            raise LatentiaError("A row is an id, or a mapping from columns to values, not a list.")
        if (at := matrix.positions(row, 0).reshape(1))[0] >= 0:
            values, taken = matrix.whole_rows(at), ranking.taken_by(matrix, at)
        else:
            warn(f"The row {row!r} was never seen, so only the columns' offsets predict it.")
            values = matrix.baseline_at(np.full(width, -1), np.arange(width))[None]
            taken = np.zeros((1, width), bool)
        return self._best(values, taken, self._column_names(isinstance(row, str)), n_columns, by)

    def _new_row(self, keys: list[Any], values: list[Any]) -> Entries:
        """Return a row's entries in known columns. A missing value is a gap."""
        given = of_triples([0] * len(keys), keys, [np.nan if is_missing(x) else x for x in values])
        has_value = ~np.isnan(given.values)
        given = given.take(has_value).check("entry {}".format)
        columns = self._matrix.positions(keys, 1)[has_value]
        if n_unknown := int((columns < 0).sum()):
            warn(f"{n_unknown} of the row's columns were never seen, and are left out.")
        return replace(given, columns=columns).take(columns >= 0)

    def _folded(self, row: Entries) -> tuple[Floats, Any]:
        """Return the whole of one new row, and which columns it has."""
        row = replace(row, rows=np.zeros_like(row.rows), shape=(1, self.n_features_in_))
        taken = np.zeros(row.shape, bool)
        taken[0, row.columns] = True
        return self._matrix.fold_in(row, self._completed)[0][:, :-1], taken

    def _column_names(self, by_label: bool) -> Sequence[Any]:
        """Return the ids, or a frame's labels where the question used labels, or positions."""
        axis = self._matrix.axes[1]
        labels = axis.labels if by_label or axis.id_name is not None else ()
        return self.column_ids_ or labels or range(self.n_features_in_)

    def _best(
        self, values: Floats, taken: Any, names: Sequence[Any], n_columns: int, by: str
    ) -> list[tuple[Any, float]]:
        matrix = self._matrix
        scores = ranking.relevance(matrix, values, taken) if by == "relevance" else values
        (best,) = ranking.best(matrix, scores, taken, check_int("n_columns", n_columns))
        best = best[best >= 0]
        shown = matrix.clipped(values[0, best], best).tolist()
        pairs = [(names[column], value) for column, value in zip(best, shown, strict=True)]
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
        matrix = self._fitted()
        parts = {} if data is None else report_page.apart(matrix, self._held_out(data))
        errors = {basis: self._figures(part) for basis, part in parts.items()}
        return report_page.page_of(matrix, self._summary, errors)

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
            table = tables.filled_in(matrix, sheet, self._labels(), self._fold_in)
        else:
            table = tables.predicted(matrix, sheet, self._predictions)
        return self._written(output, table)

    def _written(self, output: Path, table: tables.Output) -> Summary:
        names, rows, n_unseen = table
        tables.write(output, names, rows)
        warn_of_unseen(n_unseen)
        if isinstance(self._matrix, PresenceMatrix):
            progress.remark(reporting.only_ranks(self._matrix.blend.value))
        progress.remark(f"Wrote {len(rows):,} rows to {output}.")
        return Summary({"output": str(output), "n_rows": len(rows), "n_unseen": n_unseen})

    def look_up_row(self, row: str, n_columns: int) -> Summary:
        """Return the best columns that a row has no entry in."""
        best = self._top_columns(
            tables.known_as(self._fitted(), [row], 0, "--row")[0], n_columns, "relevance"
        )
        record = {"row": row, "top": [{"column": c, "prediction": x} for c, x in best]}
        rows = [(f"{value:.4g}", str(column)) for column, value in best]
        order = "In order of how likely the row is to choose each, and to rate it highly."
        notes = ["", order] * ranking.weighs_chances(self._matrix)
        if isinstance(self._matrix, PresenceMatrix):
            notes = ["", reporting.only_ranks(self._matrix.blend.value)]
        return Summary(record, [TextTable([">Prediction", "Column"], rows), *notes])


def warn_of_unseen(unseen: Any) -> None:
    """Say how many entries only the offsets predict, given flags or their count."""
    if n_unseen := int(np.sum(unseen)):
        warn(f"{n_unseen:,} entries have a row or column with no values, so offsets predict them.")
