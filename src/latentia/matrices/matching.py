"""Place new data in a fitted matrix: by id, by a data frame's labels, or by position."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError, warn
from latentia.core.interface import Layout
from latentia.io.frames import is_table
from latentia.io.tables import plain_name
from latentia.io.types.rules import CellRules
from latentia.matrices import frames, labels
from latentia.matrices.entries import Entries, is_count, of_matrix
from latentia.matrices.files.reading import read_sheet
from latentia.matrices.files.sheets import Earlier, Sheet, Wide
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.record import FitRecord


def earlier_of(matrix: FittedMatrix, record: FitRecord) -> Earlier:
    """Return how a fit read its data."""
    return Earlier(record.source, record.cells, matrix.column_labels)


def opened(data: Any, layout: Layout, earlier: Earlier | None = None) -> Any:
    """Return the sheet in a file, the triples or the values in a frame, or other data as it is."""
    if isinstance(data, str | os.PathLike):
        return read_sheet(Path(data), layout, earlier)
    of_files = replace(layout, duplicates=None, missing=None)
    if is_table(data):
        of_files = replace(of_files, format=None, triple=None, types=None, decimal=None)
    if of_files != Layout():
        raise LatentiaError("Options for reading need a file. Give its path, or leave them out.")
    if isinstance(data, Sheet | Entries):
        return data
    if is_table(data):
        found = frames.read_frame(data, layout, earlier)
        if found is not data:  # and so its reader has checked the names
            return found
    if layout.missing is not None or layout.types is not None:
        names = labels.labels_of(data) or map(str, range(np.shape(data)[-1]))
        CellRules.of(layout).check_names(dict.fromkeys(names, ()))
    return data


def entries_of(data: Any, duplicates: str | None, rules: CellRules) -> Entries:
    """Return the checked entries of a sheet, a frame of numbers or a matrix."""
    if isinstance(data, Sheet):
        return data.entries()
    names = labels.labels_of(data)
    entries = data if isinstance(data, Entries) else of_matrix(data, duplicates)
    entries = frames.without_codes(entries, names, rules)
    if names:
        frames.check_frame(entries, names, rules)
    return entries


def warn_of_unseen(unseen: Any) -> None:
    """Say how many entries only the offsets predict, given flags or their count."""
    if n_unseen := int(np.sum(unseen)):
        warn(f"{n_unseen:,} entries have a row or column with no values, so offsets predict them.")


def pairs(matrix: FittedMatrix, rows: ArrayLike, columns: ArrayLike) -> tuple[Integers, ...]:
    """Return the positions of rows and columns, broadcast against each other."""
    labels.check_aligned(rows, columns)
    places = matrix.positions(rows, 0), matrix.positions(columns, 1)
    try:
        return tuple(np.broadcast_arrays(*places))
    except ValueError:
        raise LatentiaError("Give as many rows as columns, or one of either.") from None


def _in_fitted_order(
    matrix: FittedMatrix, data: Any, rules: CellRules, duplicates: str | None = None
) -> Entries:
    """Return the entries, with a data frame's columns matched by name."""
    entries = entries_of(data, duplicates, rules)
    if (places := labels.matched(labels.labels_of(data), matrix.column_labels)) is None:
        return entries
    shape = entries.shape[0], matrix.shape[1]
    return replace(entries, columns=np.array(places)[entries.columns], shape=shape)


def new_rows(
    matrix: FittedMatrix, record: FitRecord, data: Any, model_name: str = "the model"
) -> Entries:
    """Return the entries of rows that have the matrix's columns."""
    if is_table(data):
        source = record.source
        listing = source.names if source and source.format == "triples" else None
        if listing and {*listing[:2]} <= {*labels.labels_of(data)}:
            raise LatentiaError(
                f"X lists pairs of {listing[0]!r} and {listing[1]!r}, where whole rows are "
                "expected. Give those two columns to predict, or pivot the frame."
            )
        data = frames.read_frame(data, Layout(format="wide"), earlier_of(matrix, record))
    entries = _in_fitted_order(matrix, data, record.cells)
    if entries.shape[1] != matrix.shape[1]:
        raise LatentiaError(
            f"X has {entries.shape[1]} features, but {model_name} is expecting "
            f"{matrix.shape[1]} features as input. Give the columns that it was fitted on."
        )
    return entries


def located(matrix: FittedMatrix, record: FitRecord, data: Any, layout: Layout) -> Entries:
    """Return the entries of a file, a sheet, a frame or a matrix at the fitted positions."""
    data = opened(data, layout, earlier_of(matrix, record))
    if isinstance(data, Entries) and data.is_located:
        return data
    if isinstance(data, Sheet):
        entries = _with_known_ids(matrix, data)
    else:
        rules = CellRules.of(layout).over(record.cells)
        entries = _in_fitted_order(matrix, data, rules, layout.duplicates)
    if not len(entries.values):
        raise LatentiaError("No entry is observed, so there is nothing to score.")
    if not is_table(data):
        return matrix.located(entries)
    rows = _rows_of_frame(matrix, record, data)[entries.rows]
    shape = int(rows.max()) + 1, entries.shape[1]
    return matrix.located(replace(entries, rows=rows, shape=shape), by_position=True)


def _rows_of_frame(matrix: FittedMatrix, record: FitRecord, frame: Any) -> Integers:
    """Return the place in the fit of each of a frame's rows."""
    index = getattr(frame, "index", None)
    if index is None or (not matrix.ids and record.row_labels is None):
        return np.arange(len(frame))
    fitted = matrix.ids[0] if matrix.ids else list(matrix.axes[0].labels)
    is_wide = record.source and record.source.format == "wide"
    if is_wide and index.name is None and fitted == [str(n + 1) for n in range(len(fitted))]:
        fitted = []  # the file had no ids, and pandas counts its lines from 0
    return labels.matched_rows(index, fitted, matrix.shape[0])


def known_as(matrix: FittedMatrix, ids: list[str], side: int, origin: object) -> Any:
    """Return written ids of rows (side 0) or of columns (side 1) as the model knows them."""
    if matrix.ids is not None or matrix.axes[side].id_name is not None:
        return ids
    if all(map(is_count, ids)):
        return list(map(int, ids))
    if matrix.axes[side].labels:
        return ids
    raise LatentiaError(
        f"{origin}: has ids, but the model was fitted on a bare matrix. Give positions from 0."
    )


def columns_of(matrix: FittedMatrix, sheet: Wide) -> Integers:
    """Return the model's position for each of a wide table's columns of entries."""
    names = sheet.column_ids
    known = matrix.column_labels
    if matrix.ids:
        spelled = {plain_name(label): label for label in known} | {label: label for label in known}
        return matrix.positions([spelled.get(n) or spelled.get(plain_name(n), n) for n in names], 1)
    places = labels.matched(names, known) if sheet.cells.names else None
    return matrix.if_seen(places or range(len(names)), 1)


def _with_known_ids(matrix: FittedMatrix, sheet: Sheet) -> Entries:
    """Return a file's entries, with their ids as the model knows them."""
    entries = sheet.entries()
    row_ids, column_ids = entries.ids or ([], [])
    if not isinstance(sheet, Wide):
        ids = known_as(matrix, row_ids, 0, sheet.cells.path)
        return replace(entries, ids=(ids, known_as(matrix, column_ids, 1, sheet.cells.path)))
    columns = columns_of(matrix, sheet)
    if matrix.ids:
        named = zip(columns.tolist(), column_ids, strict=True)
        names = [matrix.column_labels[at] if at >= 0 else name for at, name in named]
        return replace(entries, ids=(row_ids, names))
    width = matrix.shape[1]
    columns = np.where(columns < 0, width, columns)[entries.columns]
    rows = np.arange(entries.shape[0])
    if sheet.id_place is not None and {*matrix.axes[0].labels} & {*row_ids}:
        rows = matrix.axes[0].positions(np.array(row_ids))
    return Entries(rows[entries.rows], columns, entries.values, (int(rows.max()) + 1, width + 1))
