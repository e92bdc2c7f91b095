"""Apply a completed matrix to files of triples, and to wide tables."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.interface import Layout
from latentia.io.tables import distinct_names
from latentia.matrices.entries import Entries
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.reading import Sheet, Triples, Wide, read_sheet

#: A header, rows, and how many entries only the offsets predict.
Output: TypeAlias = tuple[list[str] | None, list[Any], int]

_UNSEEN = ["", "row", "column", "both"]


def read(path: Path, layout: Layout, as_fitted: dict[str, Any] | None = None) -> Sheet:
    """Read a file, and say what it was taken for. ``as_fitted`` is an earlier one's layout."""
    names: list[str | None] = [name.strip() or None for name in (layout.triple or "").split(",")]
    if len(names) > 3:
        raise LatentiaError("--triple takes up to three columns, such as user,film,stars.")
    names = [*names, None, None][:3]
    sheet = read_sheet(path, layout.format, layout.encoding, names, as_fitted, layout.sheet)
    found = vars(sheet.cells.file).get("encoding")  # a workbook or Parquet has none
    form = f"{found}, {sheet}" if found else sheet
    progress.remark(f"Read {len(sheet.cells.rows):,} lines from {path} ({form}).")
    return sheet


def known_as(matrix: FittedMatrix, ids: list[str], path: object) -> Any:
    """Return a file's ids as the model knows them."""
    if matrix.ids is not None:
        return ids
    if not all(each.isascii() and each.isdecimal() and len(each) < 19 for each in ids):
        raise LatentiaError(
            f"{path}: has ids, but the model was fitted on a bare matrix. Give positions from 0."
        )
    return list(map(int, ids))


def held_out(matrix: FittedMatrix, sheet: Sheet) -> Entries:
    """Return a file's entries, with their ids as the model knows them."""
    entries, path = sheet.entries(), sheet.cells.file.path
    ids: Any = entries.ids and [known_as(matrix, each, path) for each in entries.ids]
    by_position = matrix.ids is None and isinstance(sheet, Wide)
    return replace(entries, ids=None if by_position else ids)


def predicted(matrix: FittedMatrix, sheet: Triples) -> Output:
    """Return each line with its prediction."""
    ids = [known_as(matrix, each, sheet.cells.file.path) for each in sheet.pairs()]
    rows, columns = (matrix.positions(each, side) for side, each in enumerate(ids))
    flags = (rows < 0) + 2 * (columns < 0)
    roles = dict(zip(sheet.places, ("row", "column", "value"), strict=True))
    names = sheet.cells.names or [roles.get(at, "") for at in range(len(sheet.cells.rows[0]))]
    ours = ["prediction", "unseen"]
    lines = zip(sheet.cells.rows, matrix.at(rows, columns).tolist(), flags, strict=True)
    table = [[*cells, value, _UNSEEN[flag]] for cells, value, flag in lines]
    return [*distinct_names([*ours, *names])[2:], *ours], table, int((flags > 0).sum())


def filled_in(
    matrix: FittedMatrix, sheet: Wide, fold_in: Callable[[Entries], tuple[Floats, Any]]
) -> Output:
    """Return the table with its blanks filled in."""
    entries = sheet.entries()
    columns = matrix.positions(sheet.column_ids() if matrix.ids else range(entries.shape[1]), 1)
    if columns.max() < 0:
        raise LatentiaError(
            f"{sheet.cells.file.path}: has none of the model's columns. Give the same header, or "
            "--format triples if it lists pairs."
        )
    shape = entries.shape[0], len(matrix.factors.right)
    filled, unseen = fold_in(replace(entries, columns=columns[entries.columns], shape=shape))
    blank, table = np.ones(entries.shape, bool), list[Any](map(list, sheet.cells.rows))
    blank[entries.rows, entries.columns] = False
    for row, column in zip(*np.nonzero(blank), strict=True):
        table[row][sheet.places[column]] = float(filled[row, columns[column]])
    return sheet.cells.names, table, int(unseen[:, columns][blank].sum())
