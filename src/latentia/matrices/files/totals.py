"""Find the rows and columns that add up others: by their arithmetic, or by their labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Floats
from latentia.io.tables import plain_name
from latentia.io.totals import is_average, is_label

_ENDS = 3  # rows at a table's foot, among which its total is looked for
_LONGEST_GROUP, _WIDEST = 1000, 60  # rows and columns that are searched, which bounds the time
_DIGITS, _DIGITS_ALONE = 2, 3  # that must agree to rule out chance: over several sums, or in one


def mentions_label(text: str) -> bool:
    """Return whether a word of a cell says "total"."""
    return any(map(is_label, plain_name(text).split()))


def last_digits(table: Floats) -> Floats:
    """Return the worth of each column's last digit that is not always zero."""
    values = np.nan_to_num(table[:: len(table) // 500 + 1])
    units = np.full(table.shape[1], 1e-9)
    for decimals in range(6, -7, -1):
        units[(np.abs(values.round(decimals) - values) < 1e-9).all(axis=0)] = 10.0**-decimals
    return units


def _are_sums(
    totals: Floats, sums: Floats, counts: NDArray[Any], units: Floats, fewest: int
) -> NDArray[np.bool_]:
    """Return whether most of each row of ``totals`` are the sums, to within rounding."""
    misses = np.abs(totals - sums)
    telling = (counts >= fewest) & (np.abs(totals) > 0)
    slack = np.minimum(units * np.sqrt(counts), 1e-3 * np.abs(totals)) + 1e-12 * np.abs(totals)
    agree = telling & (misses <= slack)
    digits = np.log10(np.where(agree, np.abs(totals) / np.maximum(2 * misses, units), 1)).sum(-1)
    n_agreed = agree.sum(-1)
    needed = np.where(n_agreed > 1, _DIGITS, _DIGITS_ALONE)
    return np.asarray((2 * n_agreed >= telling.sum(-1)) & (digits >= needed))


def _is_sum(total: Floats, parts: Floats, units: Floats, fewest: int) -> bool:
    """Judge one row. Where parts are missing, a larger total may have counted them."""
    sums, gaps = np.nansum(parts, axis=0), np.isnan(parts).sum(axis=0)
    excused = (gaps > 0) & (np.abs(total - sums) > units)
    counts = np.where(excused, 0, (np.abs(parts) > 0).sum(axis=0))
    return bool(_are_sums(total, sums, counts, units, fewest))


def _may_be_sum(total: Floats, parts: Floats, units: Floats) -> bool:
    """Return whether a row towers over the rest, and is their sum but for what their gaps held."""
    given = ~np.isnan(total)
    values = np.nan_to_num(parts)
    largest = values.max(axis=0)
    rest = total - values.sum(axis=0)
    rounding = units * len(parts) ** 0.5
    room = np.isnan(parts).sum(axis=0) * 2 * largest + rounding
    fits = (total > 2 * largest) & (largest > 0) & (-rounding <= rest) & (rest <= room)
    return bool(fits.sum() >= max(2, 0.66 * given.sum()) and (total[fits] > 9 * units[fits]).all())


def _subtotals(table: Floats, units: Floats) -> list[int]:
    """Return the rows that each add up those since the one before, if they go on to the foot."""
    found: list[int] = []
    while len(group := table[(start := found[-1] + 1 if found else 0) :][:_LONGEST_GROUP]) > 2:
        sums, counts = np.nancumsum(group[:-1], axis=0), np.cumsum(np.abs(group[:-1]) > 0, axis=0)
        if not (hits := _are_sums(group[1:], sums, counts, units, 2)).any():
            break
        found.append(start + 1 + int(hits.argmax()))
    return found if len(found) > 1 and found[-1] >= len(table) - _ENDS else []


def total_rows(table: Floats, labels: Sequence[Sequence[str]]) -> list[int]:
    """Return the rows that are totals. ``labels`` are the table's columns of text."""
    units = last_digits(table)
    named = {n for column in labels for n in _labelled(column, table, units)}
    kept = np.setdiff1d(np.flatnonzero(~np.isnan(table).all(axis=1)), np.array([*named], int))
    subtotals = _subtotals(table[kept], units)
    named |= set(kept[subtotals].tolist())
    rows = np.delete(kept, subtotals)
    for at in (*range(len(rows) - 1, len(rows) - 1 - _ENDS, -1), 0) if len(rows) > 2 else ():
        total, parts = table[rows[at]], table[rows[:at] if at > 0 else rows[1:]]
        hinted = any(mentions_label(col[rows[at]]) or not col[rows[at]] for col in labels)
        if _is_sum(total, parts, units, 3 - hinted) or (
            at == len(rows) - 1 and at > 3 and _may_be_sum(total, parts, units)
        ):
            return sorted({*named, int(rows[at])})
    return sorted(named)


def _sums_up(total: Floats, parts: Floats, units: Floats, are_all: bool) -> bool:
    """Judge a row that is called a total, against a group of rows or against all the others."""
    counts, sums = (~np.isnan(parts)).sum(axis=0), np.nansum(parts, axis=0)
    telling = ~np.isnan(total) & (counts > 1)
    if not telling.any():
        return are_all and bool(np.isnan(total).all())
    misses = np.abs(total - sums)
    is_sum = misses <= np.maximum(units * np.sqrt(counts) / 2, 1e-3 * np.abs(sums))
    is_mean = np.abs(total - sums / counts) <= np.maximum(units / 2, 1e-3 * np.abs(total))
    # It may have counted what a gap held, or rows that the table leaves out.
    may_be_more = are_all | (counts < len(parts))
    covers = may_be_more & (np.abs(total) > np.abs(sums)) & (total * sums > 0)
    is_exact = is_sum & (np.abs(total) > 100 * units)  # beside which the others may be rates
    return bool((is_sum | is_mean | covers)[telling].mean() > 0.5 or is_exact[telling].any())


def _labelled(column: Sequence[str], table: Floats, units: Floats) -> list[int]:
    """Return the rows that a column calls averages at its foot, or totals if they add up.

    Total is also a company, and Somme a department.
    """
    foot = {cell for cell in column[-_ENDS:] if is_average(cell)}
    foot = foot.difference(column[:-_ENDS])  # further up, "average" is rather a grade
    averages = [n for n, cell in enumerate(column) if cell in foot]
    words = set(filter(is_label, set(column)))
    called = [n for n, cell in enumerate(column) if cell in words]
    if not called or len(called) + len(averages) >= len(column) / 2:
        return [] if called else averages
    others = np.delete(table, called + averages, axis=0)
    ends = [-1, *called, len(column)]
    verdicts: dict[str, list[bool]] = {}
    for before, row, after in list(zip(ends, called, ends[2:], strict=False))[:_LONGEST_GROUP]:
        groups = table[before + 1 : row], table[row + 1 : after]
        adds_up = any(_sums_up(table[row], group, units, False) for group in groups)
        is_total = adds_up or _sums_up(table[row], others, units, True)
        verdicts.setdefault(column[row], []).append(is_total)
    words = {word for word, each in verdicts.items() if 2 * sum(each) >= len(each)}
    return [n for n in called if column[n] in words] + averages


def total_columns(table: Floats, names: Sequence[str]) -> dict[int, list[int]]:
    """Return each column that adds up a run of its neighbours, with that run."""
    table = table[:: len(table) // 500 + 1]
    found: dict[int, list[int]] = {}
    width = table.shape[1]
    units = last_digits(table)
    for at in (*range(1, width), 0):
        named = mentions_label(names[at])
        if width > _WIDEST and not named and 0 < at < width - 1:
            continue
        others = [n for n in (range(at) if at else range(width - 1, 0, -1)) if n not in found]
        cuts = range(len(others) - 1) if width <= _WIDEST or named else range(min(9, len(others)))
        runs = [others[cut:] for cut in cuts]
        if named and at:  # a total may also lead its parts
            ends = range(at + 2, min(width, at + _WIDEST))
            runs += [list(range(at + 1, end + 1)) for end in ends]
        fewest = 2 if named or (at == width - 1 and len(table) > 4) else 3
        for run in runs:
            unit = np.full(len(table), units[[at, *run]].min())
            if len(run) >= fewest and _is_sum(table[:, at], table[:, run].T, unit, 2):
                found[at] = run
                break
    return found
