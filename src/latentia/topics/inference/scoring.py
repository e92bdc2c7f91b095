"""Score documents under a topic model: in one piece, or in parts on threads or a cluster.

Document completion infers θ from half of each document, and gives the other half Π_w Σ_k θ_k φ_kw
(Wallach, Murray, Salakhutdinov and Mimno 2009, "Evaluation methods for topic models").
"""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Counts, Floats
from latentia.core.compute.executor import executor_for
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate, Event, Kind
from latentia.core.interface import ScoringOptions
from latentia.text.counts import Digest, integer_counts, row_shards, with_data
from latentia.text.documents import Documents
from latentia.text.passages import Pooling
from latentia.topics.inference.mixing import log_probability

_ENTRIES_PER_TASK = 20_000  # few enough to spread a small test set over a cluster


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

    scored: Documents
    given: Counts | None = None
    first_row: int = 0


@dataclass(frozen=True)
class Scorer:
    """What scoring needs of a model. Its functions see only words that some topic can produce."""

    topic_word: Floats
    #: From documents and a number of threads to topic weights.
    weights: Callable[[Documents, int | None], Floats]
    #: From documents and a method other than document completion to their scores.
    score: Callable[[Documents, str, ScoringOptions], Scores]


def score_part(job: tuple[Scorer, str, ScoringOptions], part: Part) -> Scores:
    """Score a part by a method."""
    scorer, method, options = job
    possible, penalty = without_impossible(part.scored.counts, scorer.topic_word)
    if part.given is None:
        own = replace(options, rng=copy.deepcopy(options.rng), first_row=part.first_row)
        scores = scorer.score(replace(part.scored, passages=possible), method, own)
    else:
        weights = scorer.weights(replace(part.scored, passages=part.given), options.n_jobs)
        word_topic = np.ascontiguousarray(scorer.topic_word.T)
        scores = Scores(log_probability(possible, weights, word_topic), "exact")
    return replace(scores, per_document=scores.per_document + penalty)


def unigram_scorer(frequencies: Floats) -> Scorer:
    """Return the scorer of one distribution over words."""
    return Scorer(frequencies[None], _one_topic, partial(_score_unigrams, frequencies))


def _one_topic(documents: Documents, n_jobs: int | None) -> Floats:
    return np.ones((len(documents), 1))


def _score_unigrams(frequencies: Floats, documents: Documents, *_: object) -> Scores:
    with np.errstate(divide="ignore"):
        return Scores(documents.counts @ np.log(frequencies), "exact")


def _joined(results: list[Scores], sizes: list[float]) -> Scores:
    details = dict(results[0].details)
    for name in details.keys() - {"n_samples"}:
        values = [scores.details[name] for scores in results]
        is_mean = name == "effective_sample_size"
        details[name] = float(np.average(values, weights=sizes) if is_mean else sum(values))
    error = float(np.linalg.norm([scores.standard_error for scores in results]))
    per_document = np.concatenate([scores.per_document for scores in results])
    return Scores(per_document, results[0].kind, error, details)


class _Splitter:
    """Turns bags into parts, and keeps count of what they hold."""

    def __init__(self, completing: bool, rng: np.random.Generator, cut: bool) -> None:
        self._completing = completing
        self._rng = rng
        self._max_entries = _ENTRIES_PER_TASK if cut else np.inf
        self.scored, self.given = Digest(), Digest()
        self.n_rows = self.n_unknown = self.n_stop_words = 0
        self.sizes: list[float] = []
        self.n_passages: list[Floats] = []

    def parts(self, bags: Iterable[Documents]) -> Iterator[Part]:
        for bag in bags:
            scored, given = integer_counts(bag.passages), None
            if self._completing:
                given, scored = bag.pooling.halves(scored, bag.symbols, self._rng)
                self.given.add(bag.pooling.counts(given), bag.symbols)
            self.scored.add(bag.pooling.counts(scored), bag.symbols)
            self.n_passages.append(bag.pooling.sums(np.ones(scored.shape[0])))
            self.n_unknown += bag.n_unknown
            self.n_stop_words += bag.n_stop_words
            # A part may go to a cluster, which has no use for the vocabulary.
            passages = replace(bag.by_passage(), passages=scored, words=(), stems=None)
            for rows in row_shards(scored, self._max_entries):
                part = Part(
                    passages.take(rows), None if given is None else given[rows], self.n_rows
                )
                self.n_rows += rows.stop - rows.start
                self.sizes.append(part.scored.counts.sum())
                yield part


def estimate(
    scorer: Scorer, bags: Iterable[Documents], name: str, method: str, options: ScoringOptions
) -> Estimate:
    """Score some documents. One that is cut into passages gets the sum of theirs."""
    return pooled(*estimate_passages(scorer, bags, name, method, options))


def pooled(of_passages: Estimate, pooling: Pooling) -> Estimate:
    """Add up the figures of each document's passages."""
    return replace(of_passages, per_document=pooling.sums(of_passages.per_document))


def estimate_passages(
    scorer: Scorer, bags: Iterable[Documents], name: str, method: str, options: ScoringOptions
) -> tuple[Estimate, Pooling]:
    """Give each passage a figure, which does not depend on how the work is divided."""
    splitter = _Splitter(method == "document_completion", options.rng, options.client is not None)
    parts = splitter.parts(bags)
    inner = replace(options, rng=copy.deepcopy(options.rng), client=None)
    first, second = next(parts), next(parts, None)
    if second is None and options.client is None:
        results = [score_part((scorer, method, inner), first)] if first.scored.counts.nnz else []
    else:
        job = scorer, method, replace(inner, n_jobs=1)
        parts = chain(filter(None, (first, second)), parts)
        results = []
        with (
            ThreadPool(options.n_jobs) as workers,
            executor_for(options.client, workers) as executor,
            progress.task("Scoring") as advance,
        ):
            for scores in executor.map_shared(score_part, job, parts):
                results.append(scores)
                advance(len(scores.per_document))
    options.rng.random()  # the parts drew from copies, and a caller's generator has to move on
    if not (n_tokens := int(sum(splitter.sizes))):
        raise LatentiaError(
            f"{name} has no words left to score: {splitter.n_unknown:,} tokens are outside the "
            f"model's vocabulary and {splitter.n_stop_words:,} are stop words. "
            "Check the text column."
        )
    scores = _joined(results, splitter.sizes)
    given = None if first.given is None else splitter.given.finish()
    n_passages = np.concatenate(splitter.n_passages).astype(np.int64)
    event = Event(splitter.scored.finish(), len(n_passages), n_tokens, True, given)
    details = scores.details | {"n_stop_words": splitter.n_stop_words}
    rest = splitter.n_unknown, scores.standard_error, details
    return Estimate(scores.per_document, scores.kind, method, event, *rest), Pooling.of(n_passages)


def without_impossible(counts: Counts, topic_word: Floats) -> tuple[Counts, Floats]:
    """Drop the words that no topic can produce. Also return -inf for their documents, else 0."""
    possible = np.asarray(topic_word.any(axis=0))
    if possible.all():
        return counts, np.zeros(counts.shape[0])
    penalty = np.where(counts @ ~possible > 0, -np.inf, 0.0)
    return with_data(counts, counts.data * possible[counts.indices]), penalty
