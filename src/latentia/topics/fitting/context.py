"""Run a topic model's fit: in memory, or as a pilot and passes over shards."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.compute import memory
from latentia.core.compute.executor import executor_for
from latentia.core.compute.threads import ThreadPool
from latentia.core.convergence import History, Passes, Stopping, converge
from latentia.core.errors import LatentiaError
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.validation import check_float, check_int
from latentia.text.counts import canonical
from latentia.text.lexicon import Lexicon
from latentia.text.shards.shard import Stream
from latentia.topics.fitting import streaming
from latentia.topics.fitting.merging import n_initial_topics
from latentia.topics.inspection.examples import best_documents

if TYPE_CHECKING:
    from latentia.topics.model import TopicModel

#: From a row to its document's id and excerpt.
Describe = Callable[[int], tuple[str, str]]
_REMEDY = "Ask for fewer topics, or for fewer words with a minimum count"


@dataclass(frozen=True)
class FitContext:
    """What a fit has to work with."""

    lexicon: Lexicon
    rng: np.random.Generator
    workers: ThreadPool
    keeper: Checkpoint
    stage: str = "fit"

    def converge(self, passes: Passes, stopping: Stopping) -> History:
        """Run the fit's loop."""
        return converge(passes, stopping, self.keeper, self.stage)


@dataclass(frozen=True)
class FitResult:
    """What a fit found, besides the parameters."""

    algorithm: str
    topic_tokens: Floats
    examples: Any
    run: History | None


def stopping_of(model: Any, window: int) -> Stopping:
    """Return a model's checked ``max_iter`` and ``tol``."""
    return Stopping(check_int("max_iter", model.max_iter), check_float("tol", model.tol), window)


def _fit_counts(
    model: TopicModel, counts: Counts, context: FitContext
) -> tuple[Any, History | None]:
    (n_documents, n_words), n_topics = counts.shape, model._n_topics()
    cells = n_initial_topics(n_topics) * np.array(
        [n_documents, n_words, n_initial_topics(n_topics)], float
    )
    memory.require(
        np.dot(model._bytes_for, [counts.data.sum(), counts.nnz, *cells]),
        f"Fitting {n_topics:,} topics to {n_documents:,} documents and {n_words:,} words",
        f"{_REMEDY}, or stream the corpus from shards (latentia shard).",
    )
    return model._fit(counts, context)


def in_memory(
    model: TopicModel, counts: Counts, describe: Describe, context: FitContext
) -> FitResult:
    """Fit by the model's own algorithm."""
    weights, run = _fit_counts(model, counts, context)
    examples = best_documents(weights, counts.sum(axis=1), describe)
    return FitResult(model._algorithm, weights.sum(axis=0, dtype=float), examples, run)


def _pilot(
    model: TopicModel,
    stream: Stream,
    share: float,
    seeded: Integers,
    describe: Describe,
    context: FitContext,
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
    lexicon = replace(context.lexicon, words=[context.lexicon.words[word] for word in used])
    trial, counts, lengths = model._like(), canonical(counts[:, used]), counts.sum(axis=1)
    scale = 1.0
    if model._kind == "mixture":  # the whole corpus's smoothing would empty a sample's small topics
        scale = min(1.0, share)
        trial.set_params(
            smoothing=scale * check_float("smoothing", trial.get_params()["smoothing"])
        )
    weights, _ = _fit_counts(trial, counts, replace(context, lexicon=lexicon, stage="pilot"))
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
    context: FitContext,
    client: Any,
) -> FitResult:
    """Fit by the large-corpus algorithm. ``totals`` are the tokens of each word."""
    n_topics, n_tokens = model._n_topics(), float(totals.sum())
    stopping = replace(stopping_of(model, streaming.WINDOW), noisy=True)
    memory.require(
        stream.width * n_topics * (4.0 * streaming.N_FOLDS + 16),
        f"Fitting {n_topics:,} topics to {stream.width:,} words",
        f"{_REMEDY}.",
    )
    with executor_for(client, context.workers) as pool:
        seed_counts = model._seed_counts(totals, context.lexicon)
        training = streaming.IncrementalEM(model._kind, stream, n_tokens, pool, seed_counts)
        if context.keeper.stage != "passes":
            share = streaming.pilot_share(n_tokens, n_topics)
            seeded = (
                np.zeros(0, int) if seed_counts is None else np.flatnonzero(seed_counts.any(axis=1))
            )
            training.start(_pilot(model, stream, share, seeded, describe, context), context.rng)
        run = replace(context, stage="passes").converge(training, stopping)
    counts = training.counts()
    model._conclude(counts[:-1], counts[-1], training.smoothing, training.prior)
    return FitResult("streamed", counts[:-1].sum(axis=0, dtype=float), training.examples, run)
