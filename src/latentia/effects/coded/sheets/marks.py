"""From what coders typed to yes, no and no answer: a column for each category, or one of labels."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, listed
from latentia.effects.coded.headings import (
    NONE,
    category_of,
    heading_of,
    is_model,
    names_labels,
    role_of,
)
from latentia.effects.coded.sheets.labels import read_labels
from latentia.effects.coded.sheets.sheet import Sheet
from latentia.effects.notes import caution
from latentia.io.tables import plain_name
from latentia.io.types.labels import yes_or_no
from latentia.io.types.missing import DASHES, is_gap
from latentia.io.types.numerals import numeral

Mask = NDArray[np.bool_]

_CROSSES = frozenset("xX×✗✘❌хХ")  # the last two are Cyrillic
_TICKS = frozenset("✓✔✅√○◯")
_SIGNS = dict.fromkeys([*_CROSSES, *_TICKS, *"+☑☒"], 1.0) | {"☐": 0.0}
#: Rows of yeses and blanks that show a coder to have stopped writing noes. Fewer are half done.
_HABIT = 3


@dataclass(frozen=True)
class Marks:
    """Records × ``categories``: 1, 0, or NaN for no answer.

    ``are_labels`` says that a record which is done is a no for any category that it does not name.
    ``writing_noes`` are the coders who spell out every no, so that their blank rows are not done.
    """

    categories: list[str]
    values: Floats
    are_labels: bool = False
    writing_noes: frozenset[str] = frozenset()


def number_in(cell: str) -> float | None:
    """Return a number such as 0.25, 0,25 or 25%. These are never grouped in thousands."""
    if (found := numeral(cell)) is None:
        return None
    return found.value("," if "," in cell else ".") / (100 if found.unit == "%" else 1)


def mark_in(cell: str, category: str, by_model: bool) -> float | None:
    """Return 1, 0, NaN for no answer, or None for what is no mark. A model may give a chance."""
    word = plain_name(cell.replace("\ufe0f", "")).rstrip(".!")
    if word in _SIGNS:
        return _SIGNS[word]
    if answers := yes_or_no([word]):
        return float(answers[word])
    if (number := number_in(cell)) is not None and 0 <= number <= 1:
        return number if by_model or number in (0, 0.5, 1) else None
    if is_gap(cell):
        return math.nan
    return 1.0 if word == plain_name(category) else None


def _column(sheet: Sheet, heading: str, by_model: list[bool]) -> Floats | None:
    """Return a column of marks, or None if it holds something else."""
    cells = list(zip(sheet.columns[heading], by_model, strict=True))
    read = {each: mark_in(each[0], category_of(heading), each[1]) for each in set(cells)}
    marks = [read[each] for each in cells]
    if None not in marks:
        return np.array(marks)
    n_marks = sum(mark is not None and not math.isnan(mark) for mark in marks)
    if role_of(heading) is None and (names_labels(heading) or n_marks <= marks.count(None)):
        return None
    place = marks.index(None)
    raise sheet.error(
        place,
        f"{cells[place][0]!r} under {heading!r} is neither yes nor no. Write 1 or x for yes, 0 for "
        "no, and ? for no answer. If the column holds labels, name it 'label'.",
    )


def _ticked(sheet: Sheet, role: str) -> Floats:
    """Return the marks of the column that has a role, which are NaN if there is none."""
    for heading in sheet.columns:
        if role_of(heading) == role:
            return np.asarray(_column(sheet, heading, [False] * len(sheet)))
    return np.full(len(sheet), np.nan)


def _is_read(sheet: Sheet) -> Mask:
    """Return whether each record is said to be done, whatever its categories' cells hold."""
    return np.asarray((_ticked(sheet, "none") == 1) | (_ticked(sheet, "done") == 1))


def answered(values: Floats) -> Mask:
    """Return whether each record has an answer for any category."""
    return np.asarray(~np.isnan(values).all(axis=1))


def _blank_noes(values: Floats, is_blank: Mask, is_read: Mask) -> Mask:
    """Return the blanks that mean no, among the records of one coder.

    They do in a column that has yeses and never a no, and beside nothing but yeses. But those who
    write their noes may go a column at a time, and leave the same blanks beside a yes and a no.
    """
    has_no = values < 1
    has_answer = answered(values)
    unfinished = {row.tobytes() for row in is_blank[has_no.any(axis=1)]}
    is_ticked = has_answer & ~has_no.any(axis=1)
    is_ticked &= np.array([row.tobytes() not in unfinished for row in is_blank], bool)
    writes_noes = (has_no.any(axis=1) & (values == 1).any(axis=1)).any()
    if writes_noes and (is_ticked & is_blank.any(axis=1)).sum() < _HABIT:
        is_ticked[:] = False
    only_yeses = (values == 1).any(axis=0) & ~has_no.any(axis=0)
    means_no = (is_ticked | is_read)[:, None] | (has_answer[:, None] & only_yeses)
    # An empty column is a category never found, if blanks are how this coder says no.
    is_empty = is_blank.all(axis=0)
    leaves_blanks = (means_no & is_blank)[:, ~is_empty].any() or np.all(is_empty)
    means_no[:, is_empty] = (has_answer | is_read)[:, None] & leaves_blanks & ~writes_noes
    return np.asarray(means_no & is_blank)


def _check_signs(sheet: Sheet, cells: NDArray[np.object_], own: Mask) -> None:
    """Refuse crosses beside ticks, where a cross is more often a no."""
    signs = {cell[:1] for cell in cells[own].ravel().tolist() if len(cell.rstrip("\ufe0f")) == 1}
    if (crosses := signs & _CROSSES) and (ticks := signs & _TICKS):
        raise LatentiaError(
            f"{sheet.name}: a coder wrote both {min(ticks)} and {min(crosses)}, so that may mean "
            "yes or no. Replace it by 1 or by 0."
        )


def _of_columns(sheet: Sheet, columns: dict[str, Floats], coders: list[str]) -> Marks:
    values = np.column_stack(list(columns.values()))
    cells = np.array([sheet.columns[heading] for heading in columns], object).T
    is_dash = np.isin(cells, list(DASHES))
    has_none = _ticked(sheet, "none") == 1
    if (both := has_none & (values == 1).any(axis=1)).any():
        raise sheet.error(int(both.argmax()), f"has both a category and {NONE!r}. Remove one.")
    is_read = _is_read(sheet)
    writing_noes = set()
    for coder in set(coders):
        own = np.array(coders) == coder
        _check_signs(sheet, cells, own)
        if not (values[own] < 1).any():  # else a dash is no answer, as it is among numbers
            values[own[:, None] & is_dash] = 0
        if not is_model(coder):
            means_no = _blank_noes(values[own], cells[own] == "", is_read[own])
            if (values[own] < 1).any() and not means_no.any():
                writing_noes.add(coder)
            values[own] = np.where(means_no, 0, values[own])
    return Marks(list(map(category_of, columns)), values, writing_noes=frozenset(writing_noes))


def marks_of(sheet: Sheet, notes: list[str]) -> Marks:
    """Read a sheet's answers."""
    coders = sheet.coders()
    by_model = list(map(is_model, coders))
    read = {h: _column(sheet, h, by_model) for h in sheet.columns if role_of(h) is None}
    columns = {heading: marks for heading, marks in read.items() if marks is not None}
    others = [heading for heading in read if heading not in columns]
    if not read:
        raise LatentiaError(
            f"{sheet.name}: has no codes. Add a column of 1 and 0 for each category, or a column "
            "'label'."
        )
    if others and all(np.isnan(marks).all() for marks in columns.values()):
        headings = list(filter(names_labels, others)) or others
        if len(headings) > 1 and not names_labels(headings[0]):
            raise LatentiaError(
                f"{sheet.name}: has no column of yes and no, and any of {listed(others)} may hold "
                "the labels. Name that one 'label'."
            )
        known = list(map(category_of, columns))
        marks = Marks(*read_labels(sheet, headings, known, _is_read(sheet), notes), are_labels=True)
        others = [heading for heading in others if heading not in headings]
    else:
        marks = _of_columns(sheet, columns, coders)
    if others:
        caution(notes, f"{sheet.name}: left out columns that are not yes and no: {listed(others)}.")
    for heading, cells in sheet.columns.items():
        if role_of(heading) == "other" and len(sheet) > 2 and yes_or_no(set(cells)):
            caution(
                notes,
                f"{sheet.name}: left out the column {heading!r}. If it is a category, name it "
                f"{heading_of(heading)!r}.",
            )
    if not np.isnan(done := _ticked(sheet, "done")).all():
        if n_marked := int(((done != 1) & (marks.values > 0).any(axis=1)).sum()):
            caution(notes, f"{sheet.name}: left out {n_marked:,} rows with marks but not 'done'.")
        marks.values[done != 1] = np.nan
    return marks
