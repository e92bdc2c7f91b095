"""How well a completed matrix does on entries at its own positions, where -1 was never seen."""

from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.matrices.entries import Entries
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.ranking import relevance as order
from latentia.matrices.ranking.presence import PresenceMatrix

TOP = 10
_MAX_CELLS, _FEWEST_ROWS = 40_000_000, 500  # beyond these, a sample of the rows is ranked
_CELLS_AT_ONCE = 500_000


def errors(matrix: FittedMatrix, held_out: Entries) -> dict[str, Any]:
    """Return RMSE and MAE, those of the offsets alone, and counts of the entries.

    Where all values are one, there is no error to measure, and only the counts are given.
    """
    rows, columns, figures = held_out.rows, held_out.columns, dict[str, Any]()
    predictors = {"": matrix.at, "baseline_": matrix.baseline_at}
    for prefix, predict in () if isinstance(matrix, PresenceMatrix) else predictors.items():
        misses = predict(rows, columns) - held_out.values
        figures[f"{prefix}rmse"] = float(np.sqrt(np.mean(misses**2)))
        figures[f"{prefix}mae"] = float(np.abs(misses).mean())
    return figures | {
        "n_entries": len(rows),
        "n_unseen": int(((rows < 0) | (columns < 0)).sum()),
        "n_in_training": int(matrix.has_entries(rows, columns).sum()),
    }


def gains(lists: Integers, keys: Integers, rows: Integers, counts: Integers, width: int) -> Floats:
    """Return the sums of NDCG and of recall over some rows' lists. ``keys`` are the liked cells."""
    wanted = rows[:, None] * width + lists
    hits = (keys.take(keys.searchsorted(wanted), mode="clip") == wanted) & (lists >= 0)
    discounts = 1 / np.log2(np.arange(TOP) + 2)
    ideal = discounts.cumsum()[np.minimum(counts, TOP) - 1]
    return np.array(
        [(hits @ discounts[: hits.shape[1]] / ideal).sum(), (hits.sum(axis=1) / counts).sum()]
    )


def ranking(matrix: FittedMatrix, held_out: Entries) -> dict[str, Any]:
    """Return the NDCG and the recall of the rows' top ten, and those of the most popular columns.

    A held-out entry is liked if it is at least their median. One in a column that was never seen
    can be in no list, and counts as missed. There are no figures for columns in units of their
    own, or too few to rank.
    """
    width = len(matrix.factors.right)
    new = held_out.take(~matrix.has_entries(held_out.rows, held_out.columns) & (held_out.rows >= 0))
    only_ranks = isinstance(matrix, PresenceMatrix)
    if matrix.scales or (width <= TOP and not only_ranks) or not len(new.values):
        return {}
    liked = new.take(new.values >= (threshold := float(np.median(new.values))))
    keys = np.sort(liked.rows * (width + 1) + liked.columns % (width + 1))
    counts = np.bincount(liked.rows)
    rows, most = np.flatnonzero(counts), max(_FEWEST_ROWS, _MAX_CELLS // width)
    if len(rows) > most:
        rows = np.random.default_rng(0).choice(rows, most, replace=False)
    sums, popularity = np.zeros((2, 2)), np.bincount(matrix.seen[1], minlength=width).astype(float)
    for part in np.array_split(rows, min(len(rows), len(rows) * width // _CELLS_AT_ONCE + 1)):
        taken = order.taken_by(matrix, part)
        ours = order.relevance(matrix, matrix.whole_rows(part), taken)
        for total, scores in zip(sums, (ours, popularity), strict=True):
            lists = order.best(matrix, scores, taken, TOP)
            total += gains(lists, keys, part, counts[part], width + 1)
    names = "ndcg", "recall", "popularity_ndcg", "popularity_recall"
    figures = dict(zip(names, (sums / len(rows)).ravel().tolist(), strict=True))
    return figures | {"n_ranked_rows": len(rows), "liked_from": threshold}
