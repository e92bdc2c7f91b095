"""Read a data frame as the same file is read, unless it is plainly a matrix of numbers."""

from dataclasses import replace
from typing import Any

import numpy as np

from latentia.core.interface import Layout
from latentia.io.frames import columns_of, index_of
from latentia.io.types.columns import Column
from latentia.io.types.numerals import plain_number
from latentia.io.types.rules import CellRules
from latentia.io.types.table import Table
from latentia.matrices import labels
from latentia.matrices.entries import Entries
from latentia.matrices.files.cells import cells_of_frame
from latentia.matrices.files.reading import sheet_of
from latentia.matrices.files.roles import Roles
from latentia.matrices.files.sheets import Earlier, Triples, Wide
from latentia.matrices.files.values import check_codes

_SAMPLE = 2000  # rows that tell triples from a matrix
_WIDEST_TRIPLES = 12  # columns of numbers. A wider frame is a matrix, unless the user says not


def _is_of_numbers(frame: Any) -> bool:
    """Return whether no cell needs reading."""
    if hasattr(frame, "iloc"):
        others = frame.select_dtypes(exclude=["number", "bool"])
        is_timed = frame.select_dtypes(include=["datetime", "datetimetz", "timedelta"]).shape[1]
        cells = others.to_numpy(object).ravel()
        return not is_timed and not any(isinstance(cell, str) for cell in cells)
    kinds = frame.schema.types if hasattr(frame, "column_names") else frame.dtypes
    numeric = ("int", "uint", "float", "double", "bool", "null")
    return all(str(kind).lower().startswith(numeric) for kind in kinds)


def _as_numbers(sheet: Wide, frame: Any) -> Any:
    """Return a table's columns of values as a pandas frame, with its ids as the index."""
    import pandas as pd

    cells, values = sheet.cells, sheet.values
    index = index_of(frame)
    if sheet.id_place is not None and (index is None or not any(index.names)):
        index = pd.Index(cells.ids(sheet.id_place), name=cells.keys[sheet.id_place])
    n_levels = len(cells.keys) - len(labels.labels_of(frame))  # those of a named index come first
    kept = [n for n, place in enumerate(values.places) if place >= n_levels]
    names = [cells.keys[values.places[n]] for n in kept]
    return pd.DataFrame(values.table[:, kept], index, names)


def read_frame(frame: Any, layout: Layout, earlier: Earlier | None) -> Any:
    """Return a frame's triples, or else a frame of only its values."""
    rules = CellRules.of(layout)
    rules = rules.over(earlier.rules) if earlier else rules
    names = labels.labels_of(frame)
    sets_aside = {rules.type_of(name) for name in names} & {"label", "id", "date", "text"}
    is_plain = _is_of_numbers(frame) and not sets_aside
    is_told = layout.triple is not None or layout.format not in (None, "wide")
    may_list = layout.format is None and len(names) <= _WIDEST_TRIPLES
    if not len(frame) or (is_plain and not (is_told or may_list)):
        return frame
    if is_plain and not is_told:
        top = frame.head(_SAMPLE) if hasattr(frame, "head") else frame.slice(0, _SAMPLE)
        if not _lists_pairs(Roles(cells_of_frame(columns_of(top))), earlier):
            return frame
    sheet = sheet_of(replace(cells_of_frame(columns_of(frame)), rules=rules), layout, earlier)
    return sheet if isinstance(sheet, Triples) else _as_numbers(sheet, frame)


def _lists_pairs(roles: Roles, earlier: Earlier | None) -> bool:
    """Judge a frame of numbers. It takes more than for a file, as a pipeline passes any."""
    if earlier is None:
        return roles.are_surely_triples()
    source = earlier.source
    if (
        source
        and source.format == "triples"
        and {*(source.names or "?")[:2]} <= {*roles.cells.keys}
    ):
        return True
    return not {*roles.cells.keys[-2:]} <= {*earlier.columns} and roles.are_surely_triples()


def without_codes(entries: Entries, names: list[str], rules: CellRules) -> Entries:
    """Leave out the entries of a matrix or a frame of numbers that were declared missing."""
    if not rules.missing:
        return entries
    keys = names or [str(at) for at in range(entries.shape[1])]
    gone = np.zeros(len(entries.values), bool)
    columns_by_code: dict[float | None, list[int]] = {}
    for at, name in enumerate(keys):
        for code in rules.codes_in(name):
            columns_by_code.setdefault(plain_number(code), []).append(at)
    for value, places in columns_by_code.items():
        gone |= (entries.values == value) & np.isin(entries.columns, places)
    return entries.take(~gone)


def check_frame(entries: Entries, names: list[str], rules: CellRules) -> None:
    """Refuse what may be codes for no answer, among the entries of a frame of numbers."""
    numbers = np.full(entries.shape, np.nan, order="F")
    numbers[entries.rows, entries.columns] = entries.values
    columns = [Column(name, "number", [], numbers=numbers[:, at]) for at, name in enumerate(names)]
    check_codes(Table({}, rules, where=lambda row: f"The data frame, row {row + 1:,}"), columns)
