"""The report on word vectors."""

from __future__ import annotations

from typing import Any

import numpy as np

from latentia.core.page import Page, curve, rounded
from latentia.report import maps

_MAX_MAPPED, _NEIGHBOURS, _BATCH_SIZE = 1500, 12, 64


def _neighbours(space: Any, n_mapped: int) -> list[list[list[Any]]]:
    """Return each mapped word's nearest words in the whole vocabulary, with their cosines."""
    n_kept, found = min(_NEIGHBOURS, len(space.words) - 1), []
    for start in range(0, n_mapped, _BATCH_SIZE):
        cosines = space.directions[start : min(start + _BATCH_SIZE, n_mapped)] @ space.directions.T
        for word, row in enumerate(cosines, start):
            row[word] = -np.inf
            best = np.argpartition(-row, n_kept)[:n_kept]
            found.append(
                [[space.words[n], rounded(row[n], 3)] for n in best[np.argsort(-row[best])]]
            )
    return found


def page_of(model: Any, data: Any) -> Page:
    """Return the report. A file of analogies or similarities adds its score."""
    space, (n_words, dim), seen = model._space(), model.vectors_.shape, model._summary
    facts, n_mapped = (
        [("Words", f"{n_words:,}"), ("Dimensions", f"{dim:,}")],
        min(n_words, _MAX_MAPPED),
    )
    if "n_nonzeros" in seen:
        facts.append(("Non-zero counts", f"{seen['n_nonzeros']:,}"))
    if data is not None:
        result = model.evaluate(data)
        facts += [
            (n.capitalize(), f"{result[n]:.3f}")
            for n in ("accuracy", "spearman", "coverage")
            if result.get(n) is not None
        ]
    caption = "The weighted squared error during each epoch. GloVe has no likelihood."
    charts = curve(
        "cost", "Fitting", caption, ("Epoch", "Cost"), enumerate(seen.get("costs", []), 1)
    )
    shown = {
        "words": space.words[:n_mapped],
        "places": rounded(maps.of_words(space.directions[:n_mapped]), 4),
        "neighbours": _neighbours(space, n_mapped),
    }
    notes = [f"The map has the first {n_mapped:,} words. For any other, run latentia show --word."]
    return Page("Word vectors", facts, charts, notes * (n_mapped < n_words), "vectors", shown)
