"""How much of each topic comes back in fits from other seeds."""

from collections.abc import Iterable

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.topics.measures.words import Topics
from latentia.views.vectors import Vector

#: The correlation at which a topic has come back. One that is expected under it is flagged, since
#: such a topic most often comes back whole at some seeds, and not at all at others.
UNRELIABLE = 0.9
_FLAT = 1e-6  # weights that vary by less differ only in their rounding


def correlations(first: Floats, second: Floats) -> Floats:
    """Return the correlation of each column of one table with each of another; 0 if it is flat."""

    def standardised(table: Floats) -> Floats:
        centred = table - table.mean(axis=0, dtype=np.float64)
        return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), _FLAT))

    return np.asarray(standardised(first).T @ standardised(second))


def partners(likeness: Floats) -> Integers:
    """Pair each row with a column of its own, so that their total likeness is greatest."""
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(likeness, maximize=True)[1])


def stability(topics: Topics, runs: Iterable[Topics]) -> Vector:
    """Return Σ_w min(p(w|k), p(w|k′)), with topics paired one to one, averaged over the runs."""
    from scipy.spatial.distance import cdist

    overlaps = []
    for run in runs:
        shared = 1 - cdist(topics.topic_word, run.topic_word, "cityblock") / 2
        overlaps.append(shared[np.arange(len(shared)), partners(shared)])
    return Vector(np.mean(overlaps, axis=0).clip(0, 1), "stability", topics.labels())
