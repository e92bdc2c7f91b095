"""Find one model's topics in another, which may have split or merged them.

Two models may have other words, but they have the same documents. So topics are compared by their
weights a and b in those, with the similarity

    2 cov(a, b) / (var a + var b).

Unlike a correlation, it tells half of a topic from the whole, even where both are in just the same
documents. It is 1 for the same weights, and 2/3 for either of two like topics and their sum.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from latentia.core.arrays import Floats

#: The least similarity of a topic that is found. One that was merged with its like is just below.
FOUND = 0.7
_LEAST_GAIN = 0.01  # in similarity, for one more topic to count as a part
_MERGER_GAIN = 0.1  # so a topic that takes in one of under a fifth of its variance stays itself


class Fate(StrEnum):
    """What became of a topic in another analysis."""

    SAME = "same"
    SPLIT = "split"
    MERGED = "merged"
    LOST = "lost"


@dataclass(frozen=True)
class Followed:
    """A topic's fate, and the ``similarity`` of the nearest thing to it in the other model.

    ``parts`` are the topics there that add up to it, if it was found. ``partners`` are the topics
    of its own model that it was merged with.
    """

    fate: Fate
    similarity: float
    parts: tuple[int, ...] = ()
    partners: tuple[int, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return its cells in a table."""
        cells = {"fate": self.fate.value, "similarity": self.similarity}
        return cells | {"parts": list(self.parts), "merged_with": list(self.partners)}


def follow(weights: Floats, others: Floats) -> list[Followed]:
    """Follow each column of ``weights`` into ``others``. Both are documents × topics."""
    n_topics = weights.shape[1]
    covariance = np.cov(np.hstack([weights, others]), rowvar=False)
    own, theirs = np.split(np.arange(len(covariance)), [n_topics])
    mergers = [_best_sum(covariance, topic, own.tolist()) for topic in theirs]
    found = []
    for topic in range(n_topics):
        similarity, parts = _best_sum(covariance, topic, theirs.tolist())
        best, group = max((each for each in mergers if topic in each[1]), default=(0.0, []))
        if len(group) > 1 and best >= max(FOUND, similarity + _MERGER_GAIN):
            partners = tuple(k for k in group if k != topic)
            found.append(Followed(Fate.MERGED, similarity, partners=partners))
        elif similarity >= FOUND:
            fate = Fate.SPLIT if len(parts) > 1 else Fate.SAME
            found.append(Followed(fate, similarity, tuple(k - n_topics for k in parts)))
        else:
            found.append(Followed(Fate.LOST, similarity))
    return found


def _best_sum(covariance: Floats, target: int, candidates: list[int]) -> tuple[float, list[int]]:
    """Add candidates one by one while their sum gets more like the target, and return it."""
    chosen: list[int] = []
    best = 0.0
    while rest := [each for each in candidates if each not in chosen]:
        shared = covariance[target, chosen].sum() + covariance[target, rest]
        variance = covariance[np.ix_(chosen, chosen)].sum() + covariance[rest, rest]
        variance += 2 * covariance[np.ix_(chosen, rest)].sum(axis=0)
        similarities = 2 * shared / np.maximum(covariance[target, target] + variance, 1e-300)
        if similarities.max() < best + _LEAST_GAIN:
            break
        best = float(similarities.max())
        chosen.append(rest[similarities.argmax()])
    return best, sorted(chosen)
