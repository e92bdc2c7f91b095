"""Pick the documents that best show each topic."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import TypedDict

import numpy as np

from latentia.core.arrays import Floats
from latentia.text.corpus import Describe
from latentia.text.inputs import excerpt
from latentia.topics.measures.evidence import Assignments

KEPT = 5  # documents a topic, from a fit
_SHORT = 20  # tokens; a document this short is weak evidence
_DISTINCTIVE = 30  # characters; a shorter text may well be written twice
_SPARE = 4  # candidates for each place, as some may be copies of each other


class Example(TypedDict):
    """A document, with its weight on a topic unless the topic has changed since."""

    id: str
    weight: float | None
    excerpt: str


@dataclass(frozen=True)
class Examples:
    """All that a model knows of its training documents by id or by text. It is never saved."""

    #: Each topic's best documents.
    best: list[list[Example]]
    #: The id of the document that has most of each topic to itself, where one does.
    owners: list[str | None]

    @classmethod
    def none(cls, n_topics: int) -> Examples:
        """Return those of a model that knows no document."""
        return cls([[] for _ in range(n_topics)], [None] * n_topics)

    @classmethod
    def of_fit(
        cls, assigned: Assignments, describe: Describe, infer: Callable[[list[int]], Floats]
    ) -> Examples:
        """Choose by the tokens that a fit assigned, with the weights that ``infer`` gives rows."""

        def described(place: int) -> tuple[str, str]:
            return describe(int(assigned.rows[place]))

        lengths = assigned.counts.sum(axis=1)
        chosen = [
            _distinct(_candidates(tokens / (lengths + _SHORT)), described, KEPT)
            for tokens in assigned.doc_topic.T
        ]
        places = sorted(set(chain.from_iterable(chosen)))
        weights = dict(zip(places, infer(places).tolist(), strict=True))
        best = []
        for k, topic in enumerate(chosen):
            examples = (_example(about, weights[place][k]) for place, about in topic.items())
            best.append(sorted(examples, key=lambda example: -(example["weight"] or 0)))
        return cls(best, assigned.owners(describe))

    def __bool__(self) -> bool:
        return any(self.best) or any(self.owners)

    def share_in(self, texts: Iterable[str | list[str]]) -> float:
        """Return the share of the longer excerpts that are the start of one of these texts."""
        starts = {each["excerpt"] for topic in self.best for each in topic}
        kept = {start for start in starts if len(start) >= _DISTINCTIVE}
        if not kept:
            return 0.0
        return len(kept.intersection(map(excerpt, texts))) / len(kept)


def _example(about: tuple[str, str], weight: float) -> Example:
    return Example(id=about[0], weight=round(weight, 4), excerpt=about[1])


def _candidates(merit: Floats) -> list[int]:
    """Return the rows of the highest merit, in order."""
    n_candidates = min(_SPARE * KEPT, len(merit))
    threshold = np.partition(merit, -n_candidates)[-n_candidates]
    rows = np.flatnonzero((merit >= threshold) & (merit > 0))
    return list(rows[np.argsort(-merit[rows], kind="stable")][:n_candidates].tolist())


def _distinct(rows: Iterable[int], describe: Describe, n_best: int) -> dict[int, tuple[str, str]]:
    """Return the id and the excerpt of the first rows that are not copies of each other."""
    chosen: dict[object, tuple[int, tuple[str, str]]] = {}
    for row in rows:
        if len(chosen) == n_best:
            break
        name, start = describe(row)
        chosen.setdefault(start or row, (row, (name, start)))
    return dict(chosen.values())


def ranked_rows(weights: Floats, lengths: Floats, n_rows: int) -> list[int]:
    """Return the documents with the most weight on one topic, the longer first among equals.

    A word or two can give a weight of 1. So a document that is both short and shorter than most
    ranks at a weight cut in proportion, and one with no known word does not rank.
    """
    if not (n_rows and len(rows := np.flatnonzero((lengths > 0) & (weights > 0)))):
        return []
    enough = min(_SHORT, float(np.median(lengths[lengths > 0])))
    merit = weights[rows] * np.minimum(1, lengths[rows] / enough)
    near = merit >= np.partition(merit, place := -min(n_rows, len(rows)))[place]
    rows, merit = rows[near], merit[near]
    return list(rows[np.lexsort((-lengths[rows], -merit))[:n_rows]].tolist())


def ranked_examples(
    weights: Floats, lengths: Floats, describe: Describe, n_best: int
) -> dict[int, Example]:
    """Describe one topic's first :func:`ranked_rows` that are not copies of each other."""
    chosen = _distinct(ranked_rows(weights, lengths, _SPARE * n_best), describe, n_best)
    return {row: _example(about, float(weights[row])) for row, about in chosen.items()}
