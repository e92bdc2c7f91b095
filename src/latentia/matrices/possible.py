"""The values that a column can hold, so that no gap gets −1 children or three and a half rooms."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec import Struct

from latentia.core.arrays import Floats
from latentia.core.storage.records import Count
from latentia.io.types.columns import type_of
from latentia.io.types.rules import CellRules
from latentia.matrices.entries import Entries

_MAX_LEVELS = 25  # half stars, or marks out of 20
_REPEATS = 3  # of each level on average, which show that there are no others
_ENOUGH = 20  # values that show a column to be of shares, which end at 1 or at 100
_NEAR = 0.9  # of that end, which the greatest of them must reach


class Seen(Struct, frozen=True, array_like=True):
    """What a column's values were like. ``levels`` are the distinct ones, if few or if labels."""

    count: Count = 0
    least: float = 0.0
    greatest: float = 0.0
    is_whole: bool = False
    levels: list[float] = []
    are_labels: bool = False

    @classmethod
    def of(cls, values: Floats, are_labels: bool = False) -> Seen:
        """Describe some values, none of them missing."""
        if not len(values):
            return cls()
        may_be_few = are_labels or len(np.unique(values[:1000])) <= _MAX_LEVELS
        levels = np.unique(values).tolist() if may_be_few else []
        levels = levels if are_labels or len(levels) <= _MAX_LEVELS else []
        ends = float(values.min()), float(values.max())
        return cls(len(values), *ends, not (values % 1).any(), levels, are_labels)

    def joined(self, other: Seen) -> Seen:
        """Describe both sets of values. They may be the same ones, so their counts do not add."""
        if not (self.count and other.count):
            return self if self.count else other
        are_labels = self.are_labels or other.are_labels
        levels = sorted({*self.levels, *other.levels})
        is_few = self.levels and other.levels and len(levels) <= _MAX_LEVELS
        return Seen(
            max(self.count, other.count),
            min(self.least, other.least),
            max(self.greatest, other.greatest),
            self.is_whole and other.is_whole,
            levels if is_few or are_labels else [],
            are_labels,
        )

    @property
    def is_graded(self) -> bool:
        """Whether the ``levels`` are all the values that there can be."""
        is_repeated = self.count >= _REPEATS * len(self.levels)
        return bool(self.levels) and (is_repeated or self.are_labels or self.levels == [0, 1])

    def nearest(self, values: Floats) -> Floats:
        """Return the possible value that is nearest to each."""
        if self.is_graded:
            levels = np.sort(self.levels)
            return np.asarray(levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)])
        if not self.count:
            return values
        if self.is_whole:
            values = np.rint(values) + 0.0  # which has no negative zero
        if self.greatest <= 0:
            return np.where(values >= 0, self.greatest, values)
        if self.least < 0:
            return values
        for end in (1, 100):
            if self.count >= _ENOUGH and _NEAR * end <= self.greatest <= end:
                values = np.minimum(values, end)
        return np.where(values <= 0, self.least, values)


def seen_in(entries: Entries, names: Sequence[str]) -> list[Seen]:
    """Describe each column of a table, and last all entries together. Others get only that."""
    found = []
    if entries.is_table:
        matrix = entries.to_sparse().tocsc()
        for at, (start, stop) in enumerate(pairwise(matrix.indptr)):
            values = matrix.data[start:stop]
            # A frame of numbers keeps a column such as postcode, which a file's reader sets aside.
            are_labels = bool(names) and type_of(values[:10].tolist(), names[at]) == "label"
            found.append(Seen.of(values, are_labels))
    return [*found, Seen.of(entries.values)]


def possible_rows(
    filled: Floats, given: Entries, fitted: Sequence[Seen], names: Sequence[str], rules: CellRules
) -> Floats:
    """Move each cell of whole rows to the nearest value that its column can hold.

    That is judged on the ``fitted`` columns, and on the rows' own entries, which are ``given``.
    """
    *own, everything = seen_in(given, names)
    *earlier, all_earlier = fitted or [Seen()]
    everything = everything.joined(all_earlier)
    result = filled.copy()
    for at in range(given.shape[1]):
        if names and rules.type_of(names[at]) == "number":
            continue
        seen = own[at] if own else Seen()
        seen = seen.joined(earlier[at]) if at < len(earlier) else seen
        # A film with three ratings has the scale of all the others.
        is_shared = not seen.count or (everything.is_graded and not seen.is_graded)
        result[:, at] = (everything if is_shared else seen).nearest(filled[:, at])
    return result
