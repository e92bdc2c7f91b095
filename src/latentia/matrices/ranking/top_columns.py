"""The best columns for a row: a fitted one, or a new one that is folded in."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, warn
from latentia.core.validation import check_choice, check_int
from latentia.io.frames import is_missing, is_table
from latentia.matrices import matching
from latentia.matrices.entries import Entries, as_id, of_triples
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.labels import is_series
from latentia.matrices.ranking import relevance
from latentia.matrices.record import FitRecord
from latentia.views.results import Rows


def top_columns(
    matrix: FittedMatrix, record: FitRecord, row: Any, n_columns: int, by: str = "relevance"
) -> Any:
    """Return the best columns of one row with their predictions, or a list of those for several."""
    check_choice("by", by, ("relevance", "prediction"))

    def listed(values: Floats, taken: Any, by_label: bool) -> Rows[tuple[Any, float]]:
        scores = relevance.relevance(matrix, values, taken) if by == "relevance" else values
        (best,) = relevance.best(matrix, scores, taken, check_int("n_columns", n_columns))
        best = best[best >= 0]
        axis = matrix.axes[1]
        labels = axis.labels if by_label or axis.id_name is not None else ()
        names = matrix.ids[1] if matrix.ids else labels or range(matrix.shape[1])
        shown = zip(best, matrix.clipped(values[0, best], best).tolist(), strict=True)
        return Rows([(names[at], value) for at, value in shown], ("column", "prediction"))

    if is_table(row):
        entries = matching.new_rows(matrix, record, row)
        rows = (entries.take(entries.rows == n) for n in range(entries.shape[0]))
        return [listed(*_folded(matrix, each), by_label=True) for each in rows]
    row = row.tolist() if isinstance(row, np.ndarray) else row
    if isinstance(row, str | bytes | Mapping) or is_series(row) or not isinstance(row, Iterable):
        return listed(*_whole(matrix, row))
    return [listed(*_whole(matrix, each)) for each in row]


def _whole(matrix: FittedMatrix, row: Any) -> tuple[Floats, Any, bool]:
    """Return a row's predictions, which columns it has, and whether it was given by labels."""
    if isinstance(row, Mapping) or is_series(row):
        keys = list(row.keys())
        if is_series(row) and {*map(as_id, keys)} & {*matrix.axes[1].labels}:
            keys = list(map(as_id, keys))  # its index holds labels, even if they are numbers
        entries = _new_row(matrix, keys, [value for _, value in row.items()])
        return *_folded(matrix, entries), any(isinstance(key, str) for key in keys)
    if np.ndim(row):
        raise LatentiaError("A row is an id, or a mapping from columns to values, not a list.")
    if (at := matrix.positions(row, 0).reshape(1))[0] >= 0:
        return matrix.whole_rows(at), relevance.taken_by(matrix, at), isinstance(row, str)
    warn(f"The row {row!r} was never seen, so only the columns' offsets predict it.")
    values = matrix.baseline_at(at, np.arange(matrix.shape[1]))[None]
    return values, np.zeros(values.shape, bool), isinstance(row, str)


def _new_row(matrix: FittedMatrix, keys: list[Any], values: list[Any]) -> Entries:
    """Return a row's entries in known columns. A missing value is a gap."""
    given = of_triples([0] * len(keys), keys, [np.nan if is_missing(x) else x for x in values])
    has_value = ~np.isnan(given.values)
    given = given.take(has_value).check("entry {}".format)
    columns = matrix.positions(keys, 1)[has_value]
    if n_unknown := int((columns < 0).sum()):
        warn(f"{n_unknown} of the row's columns were never seen, and are left out.")
    return replace(given, columns=columns).take(columns >= 0)


def _folded(matrix: FittedMatrix, row: Entries) -> tuple[Floats, Any]:
    """Return the whole of one new row, and which columns it has."""
    row = replace(row, rows=np.zeros_like(row.rows), shape=(1, matrix.shape[1]))
    taken = np.zeros(row.shape, bool)
    taken[0, row.columns] = True
    return matrix.fold_in(row)[0][:, :-1], taken
