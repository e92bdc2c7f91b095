"""Run a topic model's fit: in memory, or as a pilot and passes over shards."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.core import memory, progress
from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.checkpoint import Checkpoint
from latentia.core.checks import real_number, whole_number
from latentia.core.errors import LatentiaError
from latentia.core.fitting import Passes, Run, Stopping, converge
from latentia.core.pools import pool_for
from latentia.core.shards import Workers
from latentia.text.lexicon import Lexicon
from latentia.text.matrices import tidy
from latentia.text.shard import Stream
from latentia.topics import streaming
from latentia.topics.examples import best_documents
from latentia.topics.merging import with_spares

if TYPE_CHECKING:
    from latentia.topics.base import TopicModel

#: From a row to its document's id and excerpt.
Describe = Callable[[int], tuple[str, str]]
_REMEDY = "Ask for fewer topics, or for fewer words with a minimum count"


@dataclass(frozen=True)
class Session:
    """What a fit has to work with."""

    lexicon: Lexicon
    rng: np.random.Generator
    workers: Workers
    keeper: Checkpoint
    stage: str = "fit"

    def converge(self, passes: Passes, stopping: Stopping) -> Run:
        """Run the fit's loop."""
        return converge(passes, stopping, self.keeper, self.stage)


@dataclass(frozen=True)
class Outcome:
    """What a fit found, besides the parameters."""

    algorithm: str
    topic_tokens: Floats
    examples: Any
    run: Run | None


def stopping_of(model: Any, window: int) -> Stopping:
    """Return a model's checked ``max_iter`` and ``tol``."""
    return Stopping(whole_number("max_iter", model.max_iter), real_number("tol", model.tol), window)


def _fit_counts(model: TopicModel, counts: Counts, session: Session) -> tuple[Any, Run | None]:
    (n_documents, n_words), n_topics = counts.shape, model._n_topics()
    cells = with_spares(n_topics) * np.array([n_documents, n_words, with_spares(n_topics)], float)
    memory.require(
        np.dot(model._bytes_for, [counts.data.sum(), counts.nnz, *cells]),
        f"Fitting {n_topics:,} topics to {n_documents:,} documents and {n_words:,} words",
        f"{_REMEDY}, or stream the corpus from shards (latentia shard).",
    )
    return model._fit(counts, session)


def in_memory(model: TopicModel, counts: Counts, describe: Describe, session: Session) -> Outcome:
    """Fit by the model's own algorithm."""
    weights, run = _fit_counts(model, counts, session)
    examples = best_documents(weights, counts.sum(axis=1), describe)
    return Outcome(model._algorithm, weights.sum(axis=0, dtype=float), examples, run)


def _pilot(
    model: TopicModel,
    stream: Stream,
    share: float,
    seeded: Integers,
    describe: Describe,
    session: Session,
) -> streaming.Pilot:
    """Fit a sample of the documents, with only the words that it has and the ``seeded`` ones."""
    rows, counts = stream.sample(share)
    while not counts.nnz:  # the words are in very few documents
        if share >= 1:
            raise LatentiaError(
                "The shards lack the words that their index lists. Make them again."
            )
        rows, counts = stream.sample(share := 2 * share)
    progress.remark(f"Fitting a pilot to {len(rows):,} documents, then passing over all of them.")
    used = np.union1d(counts.indices, seeded)
    lexicon = replace(session.lexicon, words=[session.lexicon.words[word] for word in used])
    trial, counts, lengths = model._like(), tidy(counts[:, used]), counts.sum(axis=1)
    scale = 1.0
    if model._kind == "mixture":  # the whole corpus's smoothing would empty a sample's small topics
        scale = min(1.0, share)
        trial.set_params(
            smoothing=scale * real_number("smoothing", trial.get_params()["smoothing"])
        )
    weights, _ = _fit_counts(trial, counts, replace(session, lexicon=lexicon, stage="pilot"))
    tokens, (smoothing, prior) = weights.sum(axis=0, dtype=float), trial._smoothing()
    word_topic = (trial.topic_word_.T * (tokens + len(used) * smoothing) - smoothing).clip(min=0)
    table = np.vstack([word_topic, (1 / np.maximum(lengths, 1)) @ weights])
    examples = best_documents(weights, lengths, lambda row: describe(int(rows[row])))
    return streaming.Pilot(used, table / scale, smoothing / scale, prior, examples)


def streamed(
    model: TopicModel,
    stream: Stream,
    totals: Floats,
    describe: Describe,
    session: Session,
    client: Any,
) -> Outcome:
    """Fit by the large-corpus algorithm. ``totals`` are the tokens of each word."""
    n_topics, n_tokens = model._n_topics(), float(totals.sum())
    stopping = replace(stopping_of(model, streaming.WINDOW), noisy=True)
    memory.require(
        stream.width * n_topics * (4.0 * streaming.N_FOLDS + 16),
        f"Fitting {n_topics:,} topics to {stream.width:,} words",
        f"{_REMEDY}.",
    )
    with pool_for(client, session.workers) as pool:
        steering = model._steering(totals, session.lexicon)
        training = streaming.Training(model._kind, stream, n_tokens, pool, steering)
        if session.keeper.stage != "passes":
            share = streaming.pilot_share(n_tokens, n_topics)
            seeded = np.zeros(0, int) if steering is None else np.flatnonzero(steering.any(axis=1))
            training.start(_pilot(model, stream, share, seeded, describe, session), session.rng)
        run = replace(session, stage="passes").converge(training, stopping)
    counts = training.counts()
    model._conclude(counts[:-1], counts[-1], training.smoothing, training.prior)
    return Outcome("streamed", counts[:-1].sum(axis=0, dtype=float), training.examples, run)
