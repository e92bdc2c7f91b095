"""EM for the mixture of unigrams.

A document of a hundred words picks its topic with near certainty, so plain EM freezes within a few
steps of wherever it starts. The first steps are therefore tempered: they treat a document as if it
held only a few tokens, then more and more (deterministic annealing). They also have spare topics
(see :mod:`latentia.topics.fitting.merging`).
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

from latentia.core.arrays import Counts, Floats, normalised
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.snapshot import attributes
from latentia.text.bags import row_shards
from latentia.topics.fitting.merging import merge, n_initial_topics

WARM_UP = 40  # steps
WINDOW = 1
# The most tokens that a document counts for, at the start and the end of the warm-up.
_FIRST_LENGTH, _LAST_LENGTH = 2.0, 40.0
_SHARD_ENTRIES = 100_000
_TINY = 1e-100  # keeps an unsmoothed topic's logarithms finite


def log_parameters(topic_word: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return log φ as words × topics, and log π."""
    with np.errstate(divide="ignore"):
        return np.log(np.ascontiguousarray(topic_word.T)), np.log(weights)


class MixtureEM:
    """The parameters of a mixture, and each document's responsibilities."""

    def __init__(
        self,
        counts: Counts,
        n_topics: int,
        smoothing: float,
        rng: np.random.Generator,
        workers: ThreadPool,
        warm_up: int,
    ) -> None:
        self._workers, self._longest = workers, np.geomspace(_FIRST_LENGTH, _LAST_LENGTH, warm_up)
        self._smoothing, self._lengths = smoothing, counts.sum(axis=1)
        by_word = counts.T.tocsr()
        self._documents = [(rows, counts[rows]) for rows in row_shards(counts, _SHARD_ENTRIES)]
        self._words = [by_word[rows] for rows in row_shards(by_word, _SHARD_ENTRIES)]
        self.responsibilities = rng.dirichlet(
            np.full(n_initial_topics(n_topics), 0.1), counts.shape[0]
        )
        self._n_topics = n_topics
        self.topic_word: Floats = np.zeros(0)
        self.weights: Floats = np.zeros(0)

    def take(self, number: int) -> float | None:
        """Take an EM step. After the warm-up, return the objective per token."""
        if number < len(self._longest):
            self._step(self._longest[number], self._workers)
            return None
        if number == len(self._longest):
            self._merge_spares(self._workers)
        return self._step(np.inf, self._workers)

    def state(self) -> dict[str, Any]:
        """Return all that steps change."""
        return attributes(self, "responsibilities topic_word weights")

    def restore(self, state: dict[str, Any]) -> None:
        """Undo :meth:`state`."""
        self.responsibilities = state["responsibilities"].reshape(len(self._lengths), -1)
        self.topic_word, self.weights = state["topic_word"], state["weights"]

    def _merge_spares(self, workers: ThreadPool) -> None:
        doc_topic = self.responsibilities * self._lengths[:, None]
        n_topics = doc_topic.shape[1]
        _, groups = merge(doc_topic, self._word_topic(workers), n_topics, self._n_topics, workers)
        membership = csr_array((np.ones(n_topics), (np.arange(n_topics), groups)))
        self.responsibilities = np.ascontiguousarray(self.responsibilities @ membership)

    def _word_topic(self, workers: ThreadPool) -> Floats:
        return np.vstack(list(workers.map(lambda part: part @ self.responsibilities, self._words)))

    def _step(self, longest: float, workers: ThreadPool) -> float:
        self.topic_word = normalised(self._word_topic(workers).T, plus=self._smoothing + _TINY)
        self.weights = normalised(self.responsibilities.sum(axis=0), plus=1)
        log_topics, log_weights = log_parameters(self.topic_word, self.weights)
        # While the words count for little, unequal weights would let one topic take everything.
        expect = partial(self._expect, log_topics, log_weights * np.isinf(longest), longest)
        total = sum(workers.map(expect, self._documents))
        prior = self._smoothing * log_topics.sum() + log_weights.sum()
        return float((total + prior) / self._lengths.sum())

    def _expect(
        self, log_topics: Floats, log_weights: Floats, longest: float, shard: tuple[slice, Counts]
    ) -> float:
        rows, counts = shard
        inverse_temperature = 1 / np.maximum(1, self._lengths[rows, None] / longest)
        joint = inverse_temperature * (counts @ log_topics) + log_weights
        self.responsibilities[rows] = softmax(joint, axis=1)
        return float(logsumexp(joint, axis=1).sum())
