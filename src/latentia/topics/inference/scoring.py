"""Score documents under a topic model: in one piece, or in parts on threads or a cluster."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Counts, Floats
from latentia.core.compute.executor import executor_for
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate, Event, Kind
from latentia.core.estimator import ScoringOptions
from latentia.text.bags import Digest, integer_counts, row_shards, split_halves, without_impossible
from latentia.text.lexicon import BagOfWords

if TYPE_CHECKING:
    from latentia.topics.model import TopicModel

_ENTRIES_PER_TASK = 20_000


@dataclass(frozen=True)
class Scores:
    """What a scoring method works out."""

    per_document: Floats
    kind: Kind
    standard_error: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Part:
    """Some documents' tokens to score and, for document completion, those to show first."""

    scored: Counts
    given: Counts | None = None
    first_row: int = 0


def figure_of(job: tuple[TopicModel, str, ScoringOptions], part: Part) -> Scores:
    """Score a part by a method."""
    model, method, options = job
    possible, penalty = without_impossible(part.scored, model.topic_word_)
    if part.given is None:
        own = replace(options, rng=copy.deepcopy(options.rng), first_row=part.first_row)
        figure = model._figure(possible, method, own)
    else:
        figure = Scores(
            model._predict(possible, model._weights(part.given, options.n_jobs)), "exact"
        )
    return replace(figure, per_document=figure.per_document + penalty)


def _joined(figures: list[Scores], sizes: list[float]) -> Scores:
    details = dict(figures[0].details)
    for name in details.keys() - {"n_samples"}:
        values = [figure.details[name] for figure in figures]
        is_mean = name == "effective_sample_size"
        details[name] = float(np.average(values, weights=sizes) if is_mean else sum(values))
    error = float(np.linalg.norm([figure.standard_error for figure in figures]))
    return Scores(
        np.concatenate([f.per_document for f in figures]), figures[0].kind, error, details
    )


class _Reading:
    """Turns bags into parts, and keeps count of what they hold."""

    def __init__(self, completing: bool, rng: np.random.Generator, cut: bool) -> None:
        self._completing, self._rng, self._cut = completing, rng, cut
        self.scored, self.given = Digest(), Digest()
        self.tally, self.sizes = Counter[str](), list[float]()

    def parts(self, bags: Iterable[BagOfWords]) -> Iterator[Part]:
        for bag in bags:
            scored, given = integer_counts(bag.counts), None
            if self._completing:
                given, scored = split_halves(scored, bag.words, self._rng)
                self.given.add(given, bag.words)
            self.scored.add(scored, bag.words)
            self.tally.update(n_unknown=bag.n_unknown, n_stop_words=bag.n_stop_words)
            for rows in row_shards(scored, _ENTRIES_PER_TASK if self._cut else np.inf):
                shown = None if given is None else given[rows]
                part = Part(scored[rows], shown, self.tally["n_documents"])
                self.tally.update(n_documents=rows.stop - rows.start)
                self.sizes.append(part.scored.sum())
                yield part


def estimate(
    model: TopicModel,
    bags: Callable[[], Iterable[BagOfWords]],
    name: str,
    method: str,
    options: ScoringOptions,
) -> Estimate:
    """Score the documents that ``bags`` yields. How they are cut changes no document's figure."""
    if method == "auto":
        methods = (model._default_method(bag.counts) for bag in bags())
        method = next((each for each in methods if each != "exact"), "exact")
    reading = _Reading(method == "document_completion", options.rng, options.client is not None)
    parts, inner = (
        reading.parts(bags()),
        replace(options, rng=copy.deepcopy(options.rng), client=None),
    )
    first, second = next(parts), next(parts, None)
    if second is None and options.client is None:
        figures = [figure_of((model, method, inner), first)] if first.scored.nnz else []
    else:
        job = model, method, replace(inner, n_jobs=1)
        figures, parts = [], chain(filter(None, (first, second)), parts)
        with (
            ThreadPool(options.n_jobs) as workers,
            executor_for(options.client, workers) as pool,
            progress.task("Scoring") as advance,
        ):
            for figure in pool.map(figure_of, job, parts):
                figures.append(figure)
                advance(len(figure.per_document))
    options.rng.random()  # the parts drew from copies, and a caller's generator has to move on
    tally, digests = reading.tally, (reading.scored.finish(), reading.given.finish())
    if not sum(reading.sizes):
        raise LatentiaError(
            f"{name} has no words left to score: {tally['n_unknown']:,} tokens are outside the "
            f"model's vocabulary and {tally['n_stop_words']:,} are stop words. "
            "Check the text column."
        )
    figure, given = _joined(figures, reading.sizes), digests[1] if first.given is not None else None
    return Estimate(
        figure.per_document,
        figure.kind,
        method,
        Event(digests[0], tally["n_documents"], int(sum(reading.sizes)), True, given),
        tally["n_unknown"],
        figure.standard_error,
        figure.details | {"n_stop_words": tally["n_stop_words"]},
    )
