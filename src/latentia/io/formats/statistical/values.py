"""Turn the values that statistical programs store into cells."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from latentia.core import progress
from latentia.core.errors import listed
from latentia.io.frames import Label, as_text
from latentia.io.tables import Columns


def whole_if_all(cells: list[Any]) -> list[Any]:
    """Return a column's numbers as whole ones, if all are. These programs store 7 as 7.0."""
    numbers = (cell for cell in cells if isinstance(cell, float))
    if all(number.is_integer() and abs(number) <= 2**53 for number in numbers):
        return [int(cell) if isinstance(cell, float) else cell for cell in cells]
    return cells


def _is_scale(cells: list[Any], labels: Mapping[Any, str]) -> bool:
    """Return whether numbers are a quantity of which only the ends, or a few values, have names."""
    values = [cell for cell in cells if cell is not None]
    if not all(isinstance(value, int | float) for value in values):
        return False
    if not (bare := [value for value in values if value not in labels]):
        return False
    codes = [code for code in labels if isinstance(code, int | float)]
    has_named_ends = len(codes) <= 3 and codes and min(codes) < min(bare) <= max(bare) < max(codes)
    return bool(has_named_ends) or 2 * len(bare) > len(values)


def with_labels(path: object, columns: Columns, labels: Mapping[str, Mapping[Any, str]]) -> Columns:
    """Put value labels in place of their codes. A code that has none stands for itself."""
    labelled, scales = {}, []
    for name, cells in columns.items():
        if not (names := labels.get(name)) or names.keys().isdisjoint(cells):
            continue
        if _is_scale(cells, names):
            scales.append(name)
            continue
        times = Counter(names.values())  # codes that share a label stay apart
        texts = {
            code: text if times[text] == 1 else f"{text} ({as_text(code)})"
            for code, text in names.items()
        }
        found: dict[Any, str | None] = {None: None}
        for code in set(cells) - {None}:
            text = texts.get(code) or as_text(code)
            found[code] = text if isinstance(code, str) else Label(text, code)
        labelled[name] = [found[cell] for cell in cells]
    if scales:
        progress.remark(
            f"{path}: only some values of {listed(scales)} have labels, so they stay numbers."
        )
    return columns | labelled
