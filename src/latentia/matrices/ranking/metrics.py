"""How well each row's top ten find its held-out entries."""

from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.matrices.entries import Entries, is_among
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.ranking import relevance
from latentia.matrices.ranking.presence import PresenceMatrix

TOP = 10  # the usual length of a list of recommendations
_MAX_CELLS, _FEWEST_ROWS = 40_000_000, 500  # beyond these, a sample of the rows is ranked
_CELLS_AT_ONCE = 500_000  # which bounds the memory


def gains(lists: Integers, keys: Integers, rows: Integers, counts: Integers, width: int) -> Floats:
    """Return the sums of NDCG and of recall over some rows' lists. ``keys`` are the liked cells."""
    hits = is_among(rows[:, None] * width + lists, keys) & (lists >= 0)
    discounts = 1 / np.log2(np.arange(TOP) + 2)
    ideal = discounts.cumsum()[np.minimum(counts, TOP) - 1]
    return np.array(
        [(hits @ discounts[: hits.shape[1]] / ideal).sum(), (hits.sum(axis=1) / counts).sum()]
    )


def top_ten(matrix: FittedMatrix, held_out: Entries) -> dict[str, Any]:
    """Return the NDCG and the recall of the rows' top ten, and those of the most popular columns.

    A held-out entry is liked if it is at least their median. One in a column that was never seen
    can be in no list, and counts as missed. There are no figures for columns in units of their
    own, or too few to rank.
    """
    width = matrix.shape[1]
    new = held_out.take(~matrix.has_entries(held_out.rows, held_out.columns) & (held_out.rows >= 0))
    only_ranks = isinstance(matrix, PresenceMatrix)
    if matrix.scales or (width <= TOP and not only_ranks) or not len(new.values):
        return {}
    liked = new.take(new.values >= (threshold := float(np.median(new.values))))
    keys = np.sort(liked.rows * (width + 1) + liked.columns % (width + 1))
    counts = np.bincount(liked.rows)
    rows = np.flatnonzero(counts)
    most = max(_FEWEST_ROWS, _MAX_CELLS // width)
    if len(rows) > most:
        rows = np.random.default_rng(0).choice(rows, most, replace=False)
    sums = np.zeros((2, 2))
    for part in np.array_split(rows, min(len(rows), len(rows) * width // _CELLS_AT_ONCE + 1)):
        taken = relevance.taken_by(matrix, part)
        ours = relevance.relevance(matrix, matrix.whole_rows(part), taken)
        for total, scores in zip(sums, (ours, matrix.counts[1]), strict=True):
            lists = relevance.best(matrix, scores, taken, TOP)
            total += gains(lists, keys, part, counts[part], width + 1)
    names = "ndcg", "recall", "popularity_ndcg", "popularity_recall"
    figures = dict(zip(names, (sums / len(rows)).ravel().tolist(), strict=True))
    return figures | {"n_ranked_rows": len(rows), "liked_from": threshold}
