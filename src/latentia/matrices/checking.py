"""Check a fit against the plainest rival: each column's mean, on cells that are held out."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from latentia.core.arrays import Floats
from latentia.matrices.entries import Entries
from latentia.matrices.scaling import Scales

#: Gives whole rows from some of their entries.
Filler: TypeAlias = Callable[[Entries], Floats]

_HELD_OUT, _FEWEST_HELD = 0.1, 8
_MAX_REFITTED = 10_000  # entries
_MAX_ROWS, _MAX_CELLS = 500, 300_000


def _some_rows(entries: Entries, rng: np.random.Generator) -> Entries:
    used = np.flatnonzero(np.bincount(entries.rows))
    n_rows = min(len(used), _MAX_ROWS, _MAX_CELLS // entries.shape[1] + 1)
    numbers = np.full(entries.shape[0], -1)
    numbers[rng.choice(used, n_rows, replace=False)] = np.arange(n_rows)
    chosen = entries.take((numbers >= 0)[entries.rows])
    return replace(chosen, rows=numbers[chosen.rows], shape=(n_rows, entries.shape[1]), ids=None)


def times_worse_than_means(
    entries: Entries, fitted: Filler, refit: Callable[[Entries], Filler]
) -> float | None:
    """Return the ratio of a fit's RMSE to that of column means, if it is clearly above one.

    A small matrix is fitted again without the cells. In a large one they are only hidden from
    their rows, which flatters the fit. A table's errors count in its columns' standard deviations.
    """
    rng, small = np.random.default_rng(0), len(entries.values) <= _MAX_REFITTED
    small &= entries.shape[0] * entries.shape[1] <= 10 * _MAX_CELLS
    sample = entries if small else _some_rows(entries, rng)
    held = rng.permutation(len(sample.values)) < _HELD_OUT * len(sample.values)
    if held.sum() < _FEWEST_HELD:
        return None
    train, test = sample.take(~held), sample.take(held)
    predicted = (refit(train) if small else fitted)(train)[test.rows, test.columns]
    scales = Scales.of(entries, centred=True)
    means = (Scales.of(train, centred=True) if small else scales).centres[test.columns]
    units = scales.spreads[test.columns] if entries.is_table else np.abs(entries.values).max()
    units = np.where(units > 0, units, np.inf)
    with np.errstate(all="ignore"):
        ours, theirs = (np.abs(each - test.values) / units for each in (predicted, means))
        ratio, losses = np.linalg.norm(ours) / np.linalg.norm(theirs), ours - theirs
        beyond_chance = losses.mean() > 2 * losses.std() / len(losses) ** 0.5
    return float(ratio) if np.isfinite(ratio) and ratio > (1.1 if beyond_chance else 2) else None
