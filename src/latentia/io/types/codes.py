"""Find the numbers that may be a survey's codes for no answer, such as -99, 999 or 88.

Such a number is spelled like a code, and lies far beyond all others. How far is far depends on how
the others thin out towards that end: 99 is far from ages that stop at 45, but not from counts that
straggle up to 45.
"""

import re

import numpy as np

from latentia.core.arrays import Floats

_CODE = re.compile(r"9+[5-9]|99+\d|([5-8])\1+|9+\.9+|999+00|[7-9]|-[1-9]")
_NINES = re.compile(r"-?(99+|9+\.9+)")
_MOST_CODES = 12  # at one end of a column
_CHANCE = 0.005  # of so wide a gap, below which it is no accident
_CHANCE_OF_LONG = 0.05  # the same for 999 and longer, which a real extreme seldom happens to be
_FEW_LEVELS = 12  # up to which the values may have been chosen, as doses are
_STRAIGHT = 20  # of zero, within which scales and temperatures have no long tail
_ENOUGH = 30  # values that show a column's range


def _is_code(number: float) -> bool:
    digits = f"{number:.15g}"
    return bool(_CODE.fullmatch(digits) or _CODE.fullmatch(digits.removeprefix("-")))


def _chance(rest: Floats, codes: Floats, bend: float) -> float:
    """Return the chance that so many values lie so far above the sorted ``rest``.

    The tail is taken to be a power law, the heaviest that is usual, with Hill's (1975) estimate of
    its index. The inverse hyperbolic sine is a logarithm that is straight within ``bend`` of zero.
    """
    size = min(max(len(rest) // 10, 10), (len(rest) + 1) // 2)
    step = np.diff(np.unique(rest)).min()
    tail = np.arcsinh(rest[-size:] / bend)
    threshold = np.arcsinh((rest[-size] - step / 2) / bend)
    gap = np.arcsinh(codes[0] / bend) - tail[-1]
    return float((1 + len(codes) * gap / max((tail - threshold).sum(), 1e-12)) ** -size)


def _stands_apart(rest: Floats, codes: Floats, sign: int) -> bool:
    """Return whether a gap is of a kind that codes leave, whatever its chance."""
    levels, counts = np.unique(rest, return_counts=True)
    steps = np.diff(levels)
    gap, extent = codes[0] - rest[-1], rest[-1] - rest[0]
    n_each = len(codes) / len(np.unique(codes))
    is_heap = n_each >= max(3 * counts[-5:].mean(), 5)
    is_scale = len(levels) <= _FEW_LEVELS and bool((steps == 1).all())
    if sign < 0 and rest[-1] <= 0 < codes[0]:
        if len(levels) > _FEW_LEVELS and is_heap:
            return True
        # A few different values just below zero are rather a tail, as of temperatures.
        is_tail = not (is_scale or n_each >= 3 or n_each == len(codes))
        return bool(gap >= (10 if is_tail else 2) * steps.min())
    if np.abs(codes).max() > 9:
        is_chosen = len(levels) <= _FEW_LEVELS and gap <= 2 * steps.max()
        return bool(
            gap >= (0.1 if is_heap else 0.25 if len(codes) > 2 else 1) * extent and not is_chosen
        )
    if (levels % 1).any():
        return bool(len(codes) > 2 and codes[0] >= 8 and gap >= extent / 2)
    # Among whole numbers, only a scale from 0 or 1 leaves single digits free.
    is_free = is_scale and sign > 0 and levels[0] in (0, 1) and codes[-1] >= 8
    return bool(is_free and gap >= (2 if len(codes) > 2 else extent))


def _is_far(rest: Floats, codes: Floats, sign: int, n_columns: int) -> bool:
    """Judge ``codes`` that lie above the ``rest``. Both are sorted, and multiplied by ``sign``."""
    gap, extent = codes[0] - rest[-1], rest[-1] - rest[0]
    size = np.abs(codes).max()
    is_alone_below_zero = sign < 0 and rest[-1] <= 0 < codes[0]
    if is_alone_below_zero and {*codes} <= {*-rest} and len({*codes}) >= -rest[0] - 1:
        return False  # a scale such as -2, -1, 1, 2
    is_telling = len(codes) > 1 or bool(_NINES.fullmatch(f"{codes[0]:.15g}"))
    is_plain = (is_alone_below_zero and is_telling) or (extent > 0 and gap >= 10 * extent)
    is_shown = len(rest) >= min(n_columns, _ENOUGH) and (is_telling or n_columns < _ENOUGH)
    if size > 9 and is_plain and is_shown:
        return True
    if not extent or not _stands_apart(rest, codes, sign):
        return False
    is_near_zero = (sign < 0 or size <= 9) and abs(rest[-1]) < _STRAIGHT / 2
    chance = _chance(rest, codes, _STRAIGHT if is_near_zero else 1)
    return chance < (_CHANCE_OF_LONG if size > 900 else _CHANCE) / n_columns


def _n_codes(levels: Floats) -> int:
    """Count the values at the start of some that are spelled like codes."""
    first = levels[:_MOST_CODES].tolist()
    return next((n for n, level in enumerate(first) if not _is_code(level)), len(first))


def _at_one_end(values: Floats, sign: int, n_columns: int) -> list[float]:
    """Return the codes at the top, or for a ``sign`` of -1 at the bottom."""
    values = np.sort(sign * values)
    levels = np.unique(values)
    candidates = levels[::-1][: min(_n_codes(sign * levels[::-1]), len(levels) - 1)]
    # Codes of one length stand or fall together, so that 999 does not take a real 88 with it.
    alike = [level for level in candidates if _n_digits(level) == _n_digits(candidates[0])]
    for nearest in reversed(alike):
        cut = np.searchsorted(values, nearest)
        if _is_far(values[:cut], values[cut:], sign, n_columns):
            further_in = _at_one_end(sign * values[:cut], sign, n_columns)
            return [*(sign * levels[levels >= nearest]).tolist(), *further_in]
    return []


def _n_digits(number: float) -> int:
    return len(str(int(abs(number))))


def _are_prices(levels: Floats) -> bool:
    """Return whether most values that are no codes end in 9, as 149 and 4.99 do."""
    others = [level for level in levels[-100:].tolist() if not _is_code(level)]
    return 2 * sum(f"{level:.15g}".endswith("9") for level in others) > len(others) > 1


def outlying_codes(numbers: Floats, n_columns: int = 1) -> list[float]:
    """Return the values that may stand for no answer. Of many columns, each needs more evidence.

    >>> outlying_codes(np.array([34, 51, 27, 45, 62, 19, -99, 40, 999, 38.0]))
    [-99.0, 999.0]
    >>> outlying_codes(np.array([34, 51, 27, 45, 62, 19, 88, 40, 75, 38.0]))
    []
    """
    values = numbers[np.abs(numbers) < 1e100]  # whose differences are finite
    if len(values) < 3 or not (_is_code(values.min()) or _is_code(values.max())):
        return []
    # Codes at the other end would stretch the range that these are measured against.
    levels = np.unique(values)
    top = [level for level in levels[::-1][: _n_codes(levels[::-1])] if level > 90]
    inner = values[~np.isin(values, top)]
    low = _at_one_end(inner if len(inner) > 2 else values, -1, n_columns)
    values = values[~np.isin(values, low)]
    if _are_prices(levels):
        return sorted(code for code in low if code < 0)
    return sorted(low + _at_one_end(values, 1, n_columns))
