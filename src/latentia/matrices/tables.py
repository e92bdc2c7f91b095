"""Apply a completed matrix to files of triples, and to wide tables."""

from collections import UserString
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError, warn
from latentia.core.interface import Layout
from latentia.io.tables import distinct_names, names_beside, plain_name
from latentia.io.types.numerals import DASHES, Notation, numeral
from latentia.io.writing.names import promised_format
from latentia.io.writing.tables import write_table
from latentia.matrices import labels as frames
from latentia.matrices.entries import Entries
from latentia.matrices.files.reading import read_sheet
from latentia.matrices.files.sheets import Sheet, Source, Triples, Wide
from latentia.matrices.fitted import FittedMatrix

#: A header, rows, and how many entries only the offsets predict.
Output: TypeAlias = tuple[list[str] | None, list[Any], int]
#: Gives whole rows from their entries, and flags the cells that only the offsets predict.
Filler: TypeAlias = Callable[[Entries], tuple[Floats, Any]]

_UNSEEN = ["", "row", "column", "both"]
_STEP = 0.1  # of a column's standard deviation, that a filled gap's last digit may be worth


@dataclass(frozen=True)
class _Estimate:
    """What fills a gap. As text it is in its column's notation."""

    value: float
    notation: Notation
    step: float

    def __str__(self) -> str:
        return self.notation.write(self.value, self.step)


def read(path: Path, layout: Layout, as_fitted: Source | None = None) -> Sheet:
    """Read a file, and say what it was taken for. ``as_fitted`` is an earlier one's layout."""
    if layout.pattern is not None:
        raise LatentiaError(f"{path}: --pattern is for documents, not for values. Leave it out.")
    names: list[str | None] = [name.strip() or None for name in (layout.triple or "").split(",")]
    if len(names) > 3:
        raise LatentiaError("--triple takes up to three columns, such as user,film,stars.")
    names = [*names, None, None][:3]
    sheet = read_sheet(path, layout, as_fitted, names)
    found = vars(sheet.cells.file).get("encoding")  # a workbook or Parquet has none
    form = f"{found}, {sheet}" if found else sheet
    progress.remark(f"Read {len(sheet.cells.rows):,} lines from {path} ({form}).")
    return sheet


def known_as(matrix: FittedMatrix, ids: list[str], side: int, path: object) -> Any:
    """Return a file's ids of rows (side 0) or of columns (side 1) as the model knows them."""
    if matrix.ids is not None or matrix.axes[side].id_name is not None:
        return ids
    if not all(each.isascii() and each.isdecimal() and len(each) < 19 for each in ids):
        if matrix.axes[side].labels:
            return ids
        raise LatentiaError(
            f"{path}: has ids, but the model was fitted on a bare matrix. Give positions from 0."
        )
    return list(map(int, ids))


def _columns(matrix: FittedMatrix, sheet: Wide, entries: Entries, labels: list[str]) -> Integers:
    """Return the model's position for each column of a table. ``labels`` are the model's names."""
    names = entries.ids[1] if entries.ids else []
    if matrix.ids:
        spelled = {plain_name(label): label for label in labels} | dict(
            zip(labels, labels, strict=True)
        )
        return matrix.positions([spelled.get(n) or spelled.get(plain_name(n), n) for n in names], 1)
    places = frames.matched(names, labels) if sheet.cells.names else None
    return matrix.if_seen(places or range(len(names)), 1)


def held_out(matrix: FittedMatrix, sheet: Sheet, labels: list[str]) -> Entries:
    """Return a file's entries, with their ids as the model knows them."""
    entries, path = sheet.entries(), sheet.cells.file.path
    if isinstance(sheet, Wide):
        columns = _columns(matrix, sheet, entries, labels)
        if matrix.ids and entries.ids:
            pairs = zip(columns.tolist(), entries.ids[1], strict=True)
            names = [labels[at] if at >= 0 else name for at, name in pairs]
            return replace(entries, ids=(entries.ids[0], names))
        width = len(matrix.factors.right)
        columns = np.where(columns < 0, width, columns)[entries.columns]
        rows, fitted = np.arange(entries.shape[0]), matrix.axes[0]
        if entries.ids and sheet.id_place is not None and {*fitted.labels} & {*entries.ids[0]}:
            rows = fitted.positions(np.array(entries.ids[0]))
        shape = int(rows.max()) + 1, width + 1
        return replace(entries, rows=rows[entries.rows], columns=columns, shape=shape, ids=None)
    ids: Any = entries.ids and [
        known_as(matrix, x, side, path) for side, x in enumerate(entries.ids)
    ]
    return replace(entries, ids=ids)


def predicted(
    matrix: FittedMatrix, sheet: Triples, predict: Callable[[Integers, Integers], dict[str, Floats]]
) -> Output:
    """Return each line with the columns that ``predict`` gives."""
    path = sheet.cells.file.path
    ids = [known_as(matrix, each, side, path) for side, each in enumerate(sheet.pairs())]
    rows, columns = (matrix.positions(each, side) for side, each in enumerate(ids))
    flags = (rows < 0) + 2 * (columns < 0)
    roles = dict(zip(sheet.places, ("row", "column", "value"), strict=True))
    names = sheet.cells.names or [roles.get(at, "") for at in range(sheet.cells.width)]
    added = predict(rows, columns)
    lines = zip(sheet.cells.rows, np.column_stack([*added.values()]).tolist(), flags, strict=True)
    table = [[*cells, *values, _UNSEEN[flag]] for cells, values, flag in lines]
    return [*names, *names_beside(names, [*added, "unseen"])], table, int((flags > 0).sum())


def filled_in(
    matrix: FittedMatrix,
    sheet: Wide,
    labels: list[str],
    fold_in: Filler,
) -> Output:
    """Return the table with its blanks filled in. A row of totals stays as it is."""
    entries = sheet.entries()
    columns = _columns(matrix, sheet, entries, labels)
    if columns.max() < 0:
        raise LatentiaError(
            f"{sheet.cells.file.path}: has none of the model's columns. Give the same header, or "
            "--format triples if it lists pairs."
        )
    shape = entries.shape[0], len(matrix.factors.right)
    filled, unseen = fold_in(replace(entries, columns=columns[entries.columns], shape=shape))
    figures, table = sheet.figures, list[Any](map(list, sheet.cells.rows))
    lines = np.delete(np.arange(len(table)), sheet.total_rows)
    blank = np.isnan(values := figures.table[lines])
    values[:, sheet.columns] = np.where(
        blank[:, sheet.columns], filled[:, columns], values[:, sheet.columns]
    )
    for at in np.array(sheet.columns)[columns < 0].tolist() if matrix.scales else ():
        if blank[:, at].any():  # offsets would give it another column's units
            name, blank[:, at] = sheet.cells.name(figures.places[at]), False
            warn(f"{sheet.cells.file.path}: the fit had no values of {name}, so its gaps stay.")
    for at, parts in sheet.total_columns.items():
        values[:, at] = np.where(blank[:, at], values[:, parts].sum(axis=1), values[:, at])
    for at in np.flatnonzero(blank.any(axis=0)).tolist():
        notation, spread = figures.notation(at), float(values[:, at].std())
        step = (
            _STEP * max(spread, 1e-6 * abs(values[0, at]))
            if spread
            else _STEP**2 * abs(values[0, at])
        )
        for row in np.flatnonzero(blank[:, at]):
            table[lines[row]][figures.places[at]] = _Estimate(
                float(values[row, at]), notation, step
            )
    return sheet.cells.names, table, int(unseen[:, columns][blank[:, sheet.columns]].sum())


def stacked(parts: list[Output]) -> Output:
    """Return tables one below the other, with their numbers in a first column."""
    names, _, n_unseen = parts[0]
    (label,) = names_beside(names or [], ["imputation"])
    rows = [[number, *row] for number, part in enumerate(parts, 1) for row in part[1]]
    return names and [label, *names], rows, n_unseen


def write(path: Path, names: list[str] | None, rows: list[Any]) -> None:
    """Write a table. A number such as -$5 is no formula, so it is not guarded like one."""

    def in_text(cell: Any) -> Any:
        signed = isinstance(cell, str) and cell.lstrip().startswith(("-", "+"))
        return UserString(cell) if signed and (numeral(cell) or cell.strip() in DASHES) else cell

    def typed(cell: Any) -> Any:
        if isinstance(cell, _Estimate):
            return cell.value if cell.notation.is_plain else str(cell)
        return cell

    if promised_format(path) in (None, "csv", "tsv"):
        write_table(path, names, ([*map(in_text, row)] for row in rows))
    else:
        write_table(path, names and distinct_names(names), ([*map(typed, row)] for row in rows))
