"""Judge a fit on held-out cells: its errors, and whether column means would do better."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.matrices.entries import HELD_OUT, Entries
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.ranking.presence import PresenceMatrix
from latentia.matrices.scaling import Scales

_FEWEST_HELD = 8  # entries: fewer could not show that a fit is worse
_ALWAYS_REFITTED = 10_000  # entries, up to which a second fit takes no time to speak of
_MAX_ROWS, _MAX_CELLS = 500, 300_000  # to fold in, which bounds the time and the memory
TRIAL_ITERATIONS, TRIAL_TOL = 100, 1e-2  # the second fit needs only to show a gross error


def errors(matrix: FittedMatrix, held_out: Entries) -> dict[str, Any]:
    """Return the RMSE and MAE of located entries, those of the offsets alone, and some counts.

    Where all values are one, there is no error to measure, and only the counts are given.
    """
    rows, columns = held_out.rows, held_out.columns
    figures = {}
    if not isinstance(matrix, PresenceMatrix):
        for prefix, predict in (("", matrix.at), ("baseline_", matrix.baseline_at)):
            misses = predict(rows, columns) - held_out.values
            figures[f"{prefix}rmse"] = float(np.sqrt(np.mean(misses**2)))
            figures[f"{prefix}mae"] = float(np.abs(misses).mean())
    return figures | {
        "n_entries": len(rows),
        "n_unseen": int(((rows < 0) | (columns < 0)).sum()),
        "n_in_training": int(matrix.has_entries(rows, columns).sum()),
    }


def _some_rows(entries: Entries, rng: np.random.Generator) -> Entries:
    used = np.flatnonzero(np.bincount(entries.rows))
    n_rows = min(len(used), _MAX_ROWS, _MAX_CELLS // entries.shape[1] + 1)
    numbers = np.full(entries.shape[0], -1)
    numbers[rng.choice(used, n_rows, replace=False)] = np.arange(n_rows)
    chosen = entries.take((numbers >= 0)[entries.rows])
    return replace(chosen, rows=numbers[chosen.rows], shape=(n_rows, entries.shape[1]), ids=None)


def _against_means(
    predicted: Floats, test: Entries, means: Floats, units: Floats
) -> tuple[float, bool]:
    """Return the ratio of the two RMSEs, and whether it is clearly above one."""
    with np.errstate(all="ignore"):
        ours, theirs = (
            np.abs(each - test.values) / units[test.columns]
            for each in (predicted, means[test.columns])
        )
        ratio = float(np.linalg.norm(ours) / np.linalg.norm(theirs))
        losses = ours - theirs
        beyond_chance = losses.mean() > 2 * losses.std() / len(losses) ** 0.5
    return ratio, bool(np.isfinite(ratio) and ratio > (1.1 if beyond_chance else 2))


def times_worse_than_means(
    entries: Entries, fitted: FittedMatrix, refit: Callable[[Entries], FittedMatrix], rank: int
) -> float | None:
    """Return the ratio of a fit's RMSE to that of column means, if it is clearly above one.

    The matrix is fitted again without the cells. In a large one they are first only hidden from
    their rows. That flatters a fit by at most about the share of the entries that its ``rank`` uses
    up, so it settles the plain cases. A table's errors count in its columns' standard deviations.
    """
    rng = np.random.default_rng(0)
    n_entries = len(entries.values)
    if HELD_OUT * n_entries <= _FEWEST_HELD - 1:
        return None
    scales = Scales.of(entries, centred=True)
    size = np.full_like(scales.spreads, np.abs(entries.values).max())
    units = scales.spreads if entries.is_table else size
    units = np.where(units > 0, units, np.inf)
    if n_entries > _ALWAYS_REFITTED:
        train, test = _some_rows(entries, rng).split(rng)
        predicted = fitted.filled(train)[0][test.rows, test.columns]
        ratio, is_worse = _against_means(predicted, test, scales.centres, units)
        if is_worse and len(test.values) >= _FEWEST_HELD:
            return ratio
        if not rank or ratio < 1 - rank * (sum(entries.shape) - rank) / n_entries:
            return None
    train, test = entries.split(rng)
    matrix = refit(replace(train, ids=None))
    predicted = matrix.at(matrix.positions(test.rows, 0), matrix.positions(test.columns, 1))
    ratio, is_worse = _against_means(predicted, test, Scales.of(train, centred=True).centres, units)
    return ratio if is_worse else None
