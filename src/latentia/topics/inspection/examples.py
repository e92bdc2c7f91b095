"""Pick the documents that best show each topic."""

from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.text.corpus import Describe

KEPT = 5  # documents a topic, in a model file
_SHORT = 20  # tokens; a document this short ranks at half its weight, as it is weak evidence


def best_documents(
    tokens_by_topic: Floats | Integers,
    lengths: Floats,
    describe: Describe,
    n_best: int = KEPT,
) -> list[list[dict[str, Any]]]:
    """Return each topic's best documents, each as its id, its weight and an excerpt.

    ``tokens_by_topic`` is documents × topics, and a row sums to the document's length.
    ``describe`` gives a row's id and excerpt.
    """
    topics = []
    for tokens in tokens_by_topic.T:
        merit = tokens / (lengths + _SHORT)
        n_candidates = min(4 * n_best, len(merit))  # some may be copies of each other
        threshold = np.partition(merit, -n_candidates)[-n_candidates]
        rows = np.flatnonzero((merit >= threshold) & (merit > 0))
        chosen: dict[object, dict[str, Any]] = {}
        for row in rows[np.argsort(-merit[rows], kind="stable")][:n_candidates]:
            name, excerpt = describe(row)
            weight = round(float(tokens[row] / lengths[row]), 4)
            chosen.setdefault(excerpt or row, {"id": name, "weight": weight, "excerpt": excerpt})
            if len(chosen) == n_best:
                break
        topics.append(list(chosen.values()))
    return topics
