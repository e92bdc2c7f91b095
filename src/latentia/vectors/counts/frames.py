"""Take words × words counts from a data frame, by its labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from latentia.core.arrays import Counts
from latentia.core.errors import LatentiaError
from latentia.io.frames import is_table
from latentia.text.counts import as_counts, canonical
from latentia.text.data_frames import corpus_of_frame
from latentia.text.words.tokens import places_in


def holds_counts(data: object) -> bool:
    """Return whether this is a data frame without text."""
    return is_table(data) and corpus_of_frame(data, None, None) is None


def labelled_counts(table: Any, vocabulary: list[str] | None) -> tuple[Counts, list[str] | None]:
    """Return a frame's counts with its rows and its columns in one order, and their words.

    That order is the ``vocabulary``'s, or else the columns'. A side that is only numbered from 0
    is taken to be in the order of the other.
    """
    counts = as_counts(table)
    if counts.shape[0] != counts.shape[1]:
        return counts, vocabulary  # it is refused like any other such matrix
    names = table.column_names if hasattr(type(table), "column_names") else table.columns
    columns = list(map(str, names))
    rows = list(map(str, table.index)) if hasattr(table, "iloc") else columns
    positions = list(map(str, range(len(columns))))
    named = [side for side in (columns, rows) if set(side) != set(positions)]
    if named:
        words = vocabulary or named[0]
        sides = [named[0] if side == positions else side for side in (rows, columns)]
    else:
        words, sides = positions, [rows, columns]
    row_order, column_order = (_order(side, words) for side in sides)
    return canonical(counts[row_order][:, column_order]), words if named else vocabulary


def _order(labels: Sequence[str], words: Sequence[str]) -> Any:
    places = places_in(labels, words)
    if len(labels) != len(words) or (places < 0).any() or len(np.unique(places)) < len(words):
        odd = sorted(set(labels) ^ set(words))
        cause = f"{odd[0]!r} is not in all of them" if odd else "a word is repeated"
        raise LatentiaError(
            f"The data frame's index, its columns and any vocabulary must have the same words, "
            f"once each, but {cause}. Use frame.reindex(index=words, columns=words, fill_value=0)."
        )
    return places
