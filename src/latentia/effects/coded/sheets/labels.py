"""A column of labels, of which a cell may have several, as a column for each category."""

import difflib
import math
import re
from collections import Counter
from itertools import filterfalse

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Floats
from latentia.effects.coded.headings import NONE
from latentia.effects.coded.sheets.sheet import Sheet
from latentia.effects.notes import caution
from latentia.io.tables import plain_name
from latentia.io.types.missing import DASHES, is_gap

NO_LABEL = {"none", NONE, "none of the above", "no category", *DASHES}
_ALWAYS_APART = re.compile(r"[;|\n；]")
_PERHAPS_APART = re.compile(r"[,/+&，、]|[.。]$")
_QUOTED = r"""(['"])((?:(?!\1).)*)\1"""
_LIST = re.compile(rf"\[(?:{_QUOTED}[, ]*)*\]")
_LIKE = 0.8  # of two labels' letters in common, for one to be taken for a slip


def _parts(cell: str) -> list[str]:
    """Return what is surely apart in a cell, which may be a list as pandas or JSON writes it."""
    if _LIST.fullmatch(cell):
        return [quoted for _, quoted in re.findall(_QUOTED, cell)] or ["none"]
    return [" ".join(part.split()) for part in _ALWAYS_APART.split(cell) if part.strip()]


def split_labels(cells: list[str], known: set[str]) -> list[list[str]]:
    """Return each cell's labels. Commas and full stops go where the rest is seen without them."""
    parts = list(map(_parts, cells))
    distinct = {plain_name(part) for cell in parts for part in cell}
    seen = Counter(plain_name(each) for part in distinct for each in _PERHAPS_APART.split(part))
    alone = known | distinct | NO_LABEL

    def pieces(part: str) -> list[str]:
        each = [piece.strip() for piece in _PERHAPS_APART.split(part) if piece.strip()]
        are_labels = all(plain_name(p) in alone or seen[plain_name(p)] > 1 for p in each)
        is_list = are_labels and any(plain_name(p) in alone for p in each)
        return each if is_list and plain_name(part) not in known else [part]

    return [[label for part in cell for label in pieces(part)] for cell in parts]


def _remark_on_slips(sheet: Sheet, names: list[str], counts: Floats, notes: list[str]) -> None:
    common = [name for name, count in zip(names, counts, strict=True) if count > 2]
    for name, count in zip(names, counts, strict=True):
        is_rare = 0 < count <= 2 and not re.search(r"\d", name)
        likeness = max(_LIKE, 1 - 1.2 / len(name))  # about one letter wrong, however long it is
        if is_rare and (like := difflib.get_close_matches(name, common, 1, likeness)):
            caution(
                notes,
                f"{sheet.name}: the label {name!r} counts as a category of its own. If it is a "
                f"slip for {like[0]!r}, correct it.",
            )


def read_labels(
    sheet: Sheet,
    headings: list[str],
    known: list[str],
    is_read: NDArray[np.bool_],
    notes: list[str],
) -> tuple[list[str], Floats]:
    """Return the categories, and records × those. The ``known`` ones head blank columns."""
    cells = ["\n".join(row) for row in zip(*map(sheet.columns.__getitem__, headings), strict=True)]
    labels = split_labels(cells, set(map(plain_name, known)))
    spellings = Counter(label for cell in labels for label in cell)
    used = set(map(plain_name, spellings)) - NO_LABEL
    if not set(map(plain_name, known)) >= set(filterfalse(is_gap, used)):
        known = [name for name in known if plain_name(name) in used]  # another scheme was coded
    names: dict[str, str] = {}
    for label in [*known, *(label for label, _ in spellings.most_common())]:
        if label in known or not (is_gap(label) or plain_name(label) in NO_LABEL):
            names.setdefault(plain_name(label), label)
    # Numbered labels come in the order of their numbers.
    order = sorted(names, key=lambda name: (len(name) if name.isdecimal() else math.inf, name))
    values = np.full((len(sheet), len(order)), np.nan)
    for place, cell in enumerate(labels):
        own = set(map(plain_name, cell))
        if is_read[place] or own & names.keys() or own & NO_LABEL:
            values[place] = [name in own for name in order]
    categories = [names[name] for name in order]
    _remark_on_slips(sheet, categories, np.nansum(values, axis=0), notes)
    return categories, values
