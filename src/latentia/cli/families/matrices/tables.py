"""The tables that ``infer`` writes: pairs with their predictions, or a wide table filled in."""

from collections import UserString
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError, warn
from latentia.io.frames import Label
from latentia.io.tables import distinct_names, names_beside
from latentia.io.types.labels import answers_like
from latentia.io.types.missing import DASHES
from latentia.io.types.numerals import Notation, is_number, numeral
from latentia.io.writing.names import promised_format
from latentia.io.writing.tables import write_table
from latentia.matrices import matching
from latentia.matrices.bayesian import predictive
from latentia.matrices.files.sheets import Triples, Wide
from latentia.matrices.fitted import Completer, FittedMatrix
from latentia.matrices.possible import Seen, possible_rows
from latentia.matrices.ranking.presence import PresenceMatrix
from latentia.matrices.record import FitRecord

#: A header, rows, and how many entries only the offsets predict.
Output: TypeAlias = tuple[list[str] | None, list[Any], int]

_UNSEEN = ["", "row", "column", "both"]
_STEP = 0.1  # of a column's standard deviation, that a filled gap's last digit may be worth


@dataclass(frozen=True)
class _Fill:
    """What fills a gap. As text it is in its column's notation."""

    value: float
    notation: Notation
    step: float

    def __str__(self) -> str:
        return self.notation.write(self.value, self.step)


def predicted(matrix: FittedMatrix, sheet: Triples, level: float | None) -> Output:
    """Return each line with its prediction and, given a ``level``, an interval."""
    rows, columns = (
        matrix.positions(matching.known_as(matrix, ids, side, sheet.cells.path), side)
        for side, ids in enumerate(sheet.pairs())
    )
    flags = (rows < 0) + 2 * (columns < 0)
    roles = dict(zip(sheet.places, ("row", "column", "value"), strict=True))
    names = sheet.cells.names or [roles.get(at, "") for at in range(sheet.cells.width)]
    added = {"prediction": matrix.at(rows, columns)}
    if level is not None:
        distributions = predictive.distributions(matrix, rows, columns)
        added["lower"], added["upper"] = predictive.intervals(matrix, distributions, columns, level)
    lines = zip(sheet.cells.rows, np.column_stack([*added.values()]).tolist(), flags, strict=True)
    table = [[*cells, *values, _UNSEEN[flag]] for cells, values, flag in lines]
    return [*names, *names_beside(names, [*added, "unseen"])], table, int((flags > 0).sum())


def _fills(sheet: Wide, at: int, values: Floats, gaps: Integers) -> list[Any]:
    """Return what goes in some rows of a column, in that column's own style."""
    column = sheet.values.columns[at]
    if column.type == "yes or no" and not any(map(is_number, set(column.labels))):
        spellings = answers_like(column.labels)
        return [spellings[int(value > 0.5)] for value in values[gaps]]
    if labels := {text.code: text for text in column.labels if isinstance(text, Label)}:
        codes = Seen.of(np.array([*labels], float), are_labels=True).nearest(values[gaps])
        return [labels[code] for code in codes.tolist()]
    notation = sheet.values.notation(at)
    if notation.mark != (mark := sheet.values.mark or ".") and not notation.decimals:
        notation = notation if notation.group else replace(notation, mark=mark)
    spread, size = float(values.std()), abs(values[0])
    step = _STEP * max(spread, 1e-6 * size) if spread else _STEP**2 * size
    return [_Fill(float(value), notation, step) for value in values[gaps]]


def _completed(
    matrix: FittedMatrix, record: FitRecord, sheet: Wide, draw: Completer | None
) -> tuple[Floats, Any, Integers]:
    """Return a table's entries as the model fills them, which are unseen, and its columns."""
    entries = sheet.entries()
    columns = matching.columns_of(matrix, sheet)
    if columns.max() < 0:
        raise LatentiaError(
            f"{sheet.cells.path}: has none of the model's columns. Give the same header, or "
            "--format triples if it lists pairs."
        )
    filled, unseen = matrix.filled(replace(entries, columns=columns[entries.columns]), draw)
    filled = filled[:, columns]
    if not isinstance(matrix, PresenceMatrix):  # whose predictions are only scores
        *each, everything = record.seen or [Seen()]
        fitted = [each[at] if 0 <= at < len(each) else Seen() for at in columns.tolist()]
        names, rules = sheet.column_ids, sheet.cells.rules
        filled = possible_rows(filled, entries, [*fitted, everything], names, rules)
    return filled, unseen[:, columns], columns


def filled_in(
    matrix: FittedMatrix, record: FitRecord, sheet: Wide, draw: Completer | None = None
) -> Output:
    """Return the table with its gaps filled in. Empty rows and rows of totals stay as they are."""
    filled, unseen, columns = _completed(matrix, record, sheet, draw)
    places, lines = sheet.values.places, sheet.lines
    table = list[Any](map(list, sheet.cells.rows))
    blank = np.isnan(values := sheet.values.table[lines])
    values[:, sheet.columns] = np.where(blank[:, sheet.columns], filled, values[:, sheet.columns])
    for at, parts in sheet.total_columns.items():
        values[:, at] = np.where(blank[:, at], values[:, parts].sum(axis=1), values[:, at])
    blank[np.isin(lines, sheet.empty_rows)] = False
    for at in np.array(sheet.columns)[columns < 0].tolist() if matrix.scales else ():
        if blank[:, at].any():  # offsets would give it another column's units
            blank[:, at] = False
            name = sheet.cells.name(places[at])
            warn(f"{sheet.cells.path}: the fit had no values of {name}, so its gaps stay.")
    for at in np.flatnonzero(blank.any(axis=0)).tolist():
        gaps = np.flatnonzero(blank[:, at])
        for line, fill in zip(lines[gaps], _fills(sheet, at, values[:, at], gaps), strict=True):
            table[line][places[at]] = fill
    return sheet.cells.names, table, int(unseen[blank[:, sheet.columns]].sum())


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
        if isinstance(cell, _Fill):
            is_whole = cell.notation.decimals == 0 and cell.value.is_integer()
            number = int(cell.value) if is_whole else cell.value
            return number if cell.notation.is_plain else str(cell)
        return cell

    if promised_format(path) in (None, "csv", "tsv"):
        write_table(path, names, ([*map(in_text, row)] for row in rows))
    else:
        write_table(path, names and distinct_names(names), ([*map(typed, row)] for row in rows))
