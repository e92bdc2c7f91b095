"""How much of each topic comes back in fits from other seeds."""

from collections.abc import Iterable

import numpy as np

from latentia.topics.measures.words import Topics
from latentia.views.vectors import Vector

#: The reliability under which a topic is flagged. A fresh fit then shares under half of the
#: variance of its documents' weights.
UNRELIABLE = 0.7


def stability(topics: Topics, runs: Iterable[Topics]) -> Vector:
    """Return Σ_w min(p(w|k), p(w|k′)), with topics paired one to one, averaged over the runs."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    overlaps = []
    for run in runs:
        distances = cdist(topics.topic_word, run.topic_word, "cityblock") / 2
        overlaps.append(1 - distances[linear_sum_assignment(distances)])
    return Vector(np.mean(overlaps, axis=0).clip(0, 1), "stability", topics.labels())
