"""EM for pLSA, in two half-steps that each take a fresh E step.

    θ_dk ∝ θ_dk Σ_w n_dw φ_kw / p(w|d) + document smoothing
    φ_kw ∝ φ_kw Σ_d n_dw θ_dk / p(w|d) + word smoothing

Each half raises the objective and writes only its own table, a row at a time, so threads share
nothing. They are also the multiplicative updates of non-negative factorisation under the KL loss.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from latentia.core.arrays import Counts, Floats, padded
from latentia.core.compute.threads import ThreadPool
from latentia.text.bags import row_shards
from latentia.text.counts import canonical
from latentia.topics.fitting.merging import merge, n_initial_topics
from latentia.topics.inference.mixing import gradient, log_probability

WARM_UP = 30  # steps with spare topics; see latentia.topics.fitting.merging
WINDOW = 2  # measurements of the objective that the stopping rule looks back over
_MEASURE_EVERY = 10
_SHARD_ENTRIES = 60_000
_REVIVED = 0.05  # share of the tokens that is spread evenly after the merge
_FLOOR = np.float32(1e-15)  # a product of two such values is still a normal float32


class PlsaEM:
    """The two tables of pLSA: ``doc_topic`` is θ and ``word_topic`` is φ, both padded."""

    def __init__(
        self,
        counts: Counts,
        n_topics: int,
        smoothing: float,
        doc_smoothing: float,
        rng: np.random.Generator,
        workers: ThreadPool,
        warm_up: int,
    ) -> None:
        self._workers, self._warm_up = workers, warm_up
        self._smoothing, self._doc_smoothing = smoothing, doc_smoothing
        self._by_document = counts.astype(np.float32)
        self._by_word = canonical(self._by_document.T.tocsr())
        self._n_tokens = float(counts.sum())
        self._document_shards = row_shards(self._by_document, _SHARD_ENTRIES)
        self._word_shards = row_shards(self._by_word, _SHARD_ENTRIES)
        self._n_kept, n_topics = n_topics, n_initial_topics(n_topics)
        noise = rng.uniform(0.5, 1.5, (counts.shape[1], n_topics))
        self._start(
            np.ones((counts.shape[0], n_topics), np.float32),
            (counts.sum(axis=0)[:, None] + 1) * noise,
        )

    def _start(self, doc_topic: Floats, word_topic: Floats) -> None:
        """Set θ and φ from positive tables of tokens."""
        self.n_topics = doc_topic.shape[1]
        self.doc_topic = padded(doc_topic / doc_topic.sum(axis=1, keepdims=True))
        self.word_topic = padded(word_topic / word_topic.sum(axis=0, dtype=np.float64))

    def take(self, number: int) -> float | None:
        """Take an EM step. Now and then, return the objective per token."""
        if number == self._warm_up:
            self._merge_spares(self._workers)
        self._step(self._workers)
        due = number >= self._warm_up and (number + 1 - self._warm_up) % _MEASURE_EVERY == 0
        return self.objective(self._workers) if due else None

    def state(self) -> dict[str, Any]:
        """Return all that steps change."""
        return {"theta": self.doc_topic, "phi": self.word_topic, "width": self.n_topics}

    def restore(self, state: dict[str, Any]) -> None:
        """Undo :meth:`state`."""
        self.n_topics = width = state["width"]
        self.doc_topic = padded(state["theta"][:, :width].reshape(len(self.doc_topic), width))
        self.word_topic = padded(state["phi"][:, :width].reshape(len(self.word_topic), width))

    def _step(self, workers: ThreadPool) -> None:
        workers.each(self._update_documents, self._document_shards)
        totals = sum(workers.map(self._expect_words, self._word_shards))
        self.word_topic[:, : self.n_topics] /= totals

    def _merge_spares(self, workers: ThreadPool) -> None:
        doc_topic, word_topic = self.doc_topic, self.word_topic
        doc_topic *= self._by_document.sum(axis=1)[:, None]
        word_topic *= doc_topic.sum(axis=0)
        kept, _ = merge(doc_topic, word_topic, self.n_topics, self._n_kept, workers)
        # A weight near zero takes EM many steps to revive, so every cell gets a little back.
        revived = _REVIVED * self._n_tokens / self._n_kept
        self._start(
            doc_topic[:, kept] + revived / len(doc_topic),
            word_topic[:, kept] + revived / len(word_topic),
        )

    def _expected(self, counts: Counts, rows: slice, own: Floats, other: Floats) -> Floats:
        slopes = gradient(counts, own[rows], other, np.arange(rows.start, rows.stop))
        return (own[rows] * slopes)[:, : self.n_topics]

    def _update_documents(self, rows: slice) -> None:
        tokens = self._expected(self._by_document, rows, self.doc_topic, self.word_topic)
        tokens += self._doc_smoothing + _FLOOR
        tokens /= tokens.sum(axis=1, keepdims=True)
        self.doc_topic[rows, : self.n_topics] = np.maximum(tokens, _FLOOR)

    def _expect_words(self, rows: slice) -> Floats:
        tokens = self._expected(self._by_word, rows, self.word_topic, self.doc_topic)
        tokens += self._smoothing + _FLOOR * self._n_tokens
        self.word_topic[rows, : self.n_topics] = tokens
        return np.asarray(tokens.sum(axis=0, dtype=np.float64))

    def objective(self, workers: ThreadPool) -> float:
        """Return the log likelihood plus the smoothing's log prior, per token."""

        def of_documents(rows: slice) -> float:
            weights = self.doc_topic[rows]
            return float(log_probability(self._by_document[rows], weights, self.word_topic).sum())

        total = sum(workers.map(of_documents, self._document_shards))
        for smoothing, table in (
            (self._smoothing, self.word_topic),
            (self._doc_smoothing, self.doc_topic),
        ):
            if smoothing:
                total += smoothing * np.log(table[:, : self.n_topics]).sum(dtype=np.float64)
        return float(total / self._n_tokens)
