"""Probabilistic latent semantic analysis, p(w|d) = Σ_k θ_dk φ_kw, fitted by EM.

It is from Hofmann (1999), "Probabilistic latent semantic indexing". A step has two halves, and each
takes a fresh E step:

    θ_dk ∝ θ_dk Σ_w n_dw φ_kw / p(w|d) + document smoothing
    φ_kw ∝ φ_kw Σ_d n_dw θ_dk / p(w|d) + word smoothing

Each half raises the objective and writes only its own table, a row at a time, so threads share
nothing. They are also the multiplicative updates of non-negative factorisation under the KL loss
(Lee and Seung 2001).
"""

from collections.abc import Iterable

import numpy as np

from latentia.core.arrays import Counts, Floats, normalised, padded
from latentia.core.storage.snapshot import Schema
from latentia.text.counts import canonical, row_shards
from latentia.topics.consensus.runs import Runner
from latentia.topics.consensus.sharpening import rough_weights
from latentia.topics.fitting import seeds
from latentia.topics.fitting.loop import FitContext, History, Stopping
from latentia.topics.fitting.merging import joined, n_initial_topics, tokens_in
from latentia.topics.fitting.revival import Schedule, splits
from latentia.topics.fitting.steering import Steering
from latentia.topics.inference.mixing import gradient, log_probability, token_divider

_SCHEDULE = Schedule(at=(10, 30), until=400, settling=30)  # stopping needs three measurements
_WARM_UP = 30  # steps with extra topics, by which those differ enough to be merged
_MEASURE_EVERY = 10  # steps, as the objective takes a pass of its own
_SHARD_ENTRIES = 60_000  # enough work to be worth handing to a thread
_REVIVED = 0.05  # of the tokens, spread evenly after a move: EM is slow to raise a weight from 0
_RUN_SMOOTHING, _MOST_RUN_SMOOTHING = 0.3, 0.3  # of the tokens, and for a word
_FLOOR = np.float32(1e-15)  # a product of two such values is still a normal float32


class _State(Schema):
    doc_topic: Floats
    word_topic: Floats
    n_topics: int
    planted: list[int]


class PlsaEM:
    """The two tables of pLSA: ``doc_topic`` is θ and ``word_topic`` is φ, both padded."""

    def __init__(
        self,
        counts: Counts,
        n_topics: int,
        smoothing: tuple[float, float],
        context: FitContext,
        steering: Steering,
    ) -> None:
        self._steering = steering
        self._context, self._workers = context, context.workers
        self._smoothing, self._doc_smoothing = smoothing
        self._by_document = counts.astype(np.float32)
        self._by_word = canonical(self._by_document.T.tocsr())
        self._n_tokens = float(counts.sum())
        self._document_shards = row_shards(self._by_document, _SHARD_ENTRIES)
        self._word_shards = row_shards(self._by_word, _SHARD_ENTRIES)
        self._n_kept = n_topics
        n_initial = n_initial_topics(n_topics)
        noise = context.rng.uniform(0.5, 1.5, (counts.shape[1], n_initial))
        theta = np.ones((counts.shape[0], n_initial), np.float32)
        if steering.seeds:
            theta /= n_initial
            seeds.lean(theta, counts, steering.seeds, context.rng)
        self._start(theta, (counts.sum(axis=0)[:, None] + 1) * noise)

    def _start(self, doc_topic: Floats, word_topic: Floats) -> None:
        """Set θ and φ from positive tables of tokens."""
        self.n_topics = doc_topic.shape[1]
        self.doc_topic = padded(doc_topic / doc_topic.sum(axis=1, keepdims=True))
        self.word_topic = padded(word_topic / word_topic.sum(axis=0, dtype=np.float64))

    def short_run(self, passes: Iterable[float]) -> Counts:
        """Take some steps from documents in random topics. Return the tokens as topics × words."""
        rng, n_documents = self._context.rng, len(self.doc_topic)
        theta = np.full((n_documents, self.n_topics), _REVIVED / self.n_topics, np.float32)
        theta[np.arange(n_documents), rng.integers(self.n_topics, size=n_documents)] += 1 - _REVIVED
        if self._steering.seeds:
            seeds.lean(theta, self._by_document, self._steering.seeds, rng)
        self._start(theta, self._by_word @ theta + self._smoothing + _FLOOR)
        for _ in passes:
            self.step()
        return tokens_in(self._token_tables(in_place=True)[1].T)

    def run(self, stopping: Stopping, start: Floats | None = None) -> History:
        """Take steps with extra topics, merge those, and go on until steps gain little.

        A ``start``, of words × topics tokens, takes the place of the extra topics.
        """
        warm_up = min(_WARM_UP, stopping.max_iter // 2)
        if start is not None:
            warm_up, phi = 0, normalised(start.T, plus=float(self._smoothing + _FLOOR)).T
            smoothing = np.full(self._n_kept, self._doc_smoothing)
            self._start(rough_weights(self._by_document, phi, smoothing), phi)
        with self._context.iterations(self, stopping) as loop:
            for step in loop:
                if step == warm_up:
                    self._merge_extra_topics()
                self.step()
                if step >= warm_up and (step + 1 - warm_up) % _MEASURE_EVERY == 0:
                    loop.record(self.objective())
                _SCHEDULE.make_move(loop, warm_up, self._revive, self._steer)
        return loop.history

    def step(self) -> None:
        """Update θ, then φ."""
        self._workers.each(self._update_documents, self._document_shards)
        totals = sum(self._workers.map(self._expect_words, self._word_shards))
        self.word_topic[:, : self.n_topics] /= totals

    def _expected(self, counts: Counts, rows: slice, own: Floats, other: Floats) -> Floats:
        slopes = gradient(counts, own[rows], other, np.arange(rows.start, rows.stop))
        return (own[rows] * slopes)[:, : self.n_topics]

    def _update_documents(self, rows: slice) -> None:
        tokens = self._expected(self._by_document, rows, self.doc_topic, self.word_topic)
        tokens += self._doc_smoothing + _FLOOR
        tokens[:, self._steering.confined] *= self._steering.allowed[rows]
        tokens /= tokens.sum(axis=1, keepdims=True)
        self.doc_topic[rows, : self.n_topics] = np.maximum(tokens, _FLOOR)

    def _expect_words(self, rows: slice) -> Floats:
        tokens = self._expected(self._by_word, rows, self.word_topic, self.doc_topic)
        tokens += self._smoothing + _FLOOR * self._n_tokens
        self.word_topic[rows, : self.n_topics] = tokens
        return np.asarray(tokens.sum(axis=0, dtype=np.float64))

    def objective(self) -> float:
        """Return the log likelihood plus the log prior of smoothing, per token."""

        def of_documents(rows: slice) -> float:
            weights = self.doc_topic[rows]
            return float(log_probability(self._by_document[rows], weights, self.word_topic).sum())

        total = sum(self._workers.map(of_documents, self._document_shards))
        priors = (self._smoothing, self.word_topic), (self._doc_smoothing, self.doc_topic)
        for smoothing, table in priors:
            if smoothing:
                total += smoothing * np.log(table[:, : self.n_topics]).sum(dtype=np.float64)
        return float(total / self._n_tokens)

    def _token_tables(self, in_place: bool) -> tuple[Floats, Floats]:
        """Return θ and φ as tokens. ``in_place`` spares the memory of a copy, and spoils them."""
        doc_topic = self.doc_topic if in_place else self.doc_topic.copy()
        word_topic = self.word_topic if in_place else self.word_topic.copy()
        doc_topic *= self._by_document.sum(axis=1)[:, None]
        word_topic *= doc_topic.sum(axis=0)
        return doc_topic[:, : self.n_topics], word_topic[:, : self.n_topics]

    def _merge_extra_topics(self) -> None:
        tables = self._token_tables(in_place=True)
        groups = self._steering.merged(*tables, self._n_kept)
        self._restart(*(joined(table, groups, self._n_kept) for table in tables))

    def _steer(self) -> bool:
        """Make the move that the seed words need. Return whether there was any."""
        if not self._steering.seeds:
            return False
        tables = self._token_tables(in_place=False)
        if (move := self._steering.move(*tables)) is None:
            return False
        doc_topic, word_topic = (joined(table, move.groups, self._n_kept) for table in tables)
        for topic, documents, pull in move.plantings:
            doc_topic[:, topic] = np.where(documents, self._by_document @ pull, 0)
            word_topic[:, topic] = pull * (documents @ self._by_document)
        self._restart(doc_topic, word_topic)
        return True

    def _restart(self, doc_topic: Floats, word_topic: Floats) -> None:
        """Set θ and φ from tables of tokens that a move has made."""
        revived = _REVIVED * self._n_tokens / self._n_kept
        self._start(doc_topic + revived / len(doc_topic), word_topic + revived / len(word_topic))

    def _revive(self) -> bool:
        """Give each starved topic half of a large one. Return whether there was any."""
        counts, theta, phi = self._by_document, self.doc_topic, self.word_topic
        tokens = theta[:, : self.n_topics] * counts.sum(axis=1)[:, None]

        tokens_of = token_divider(counts, theta, phi)
        n_seeded = len(self._steering.seeds)
        found = splits(counts, tokens, lambda topics: phi[:, topics].T, tokens_of, n_seeded)
        for starved, donor, moved in found:
            taken = theta[:, donor] * np.where(moved, 1 - _REVIVED, _REVIVED)
            theta[:, starved] += taken
            theta[:, donor] -= taken
            phi[:, starved] += (1 - _REVIVED) * (phi[:, donor] - phi[:, starved])
        return bool(found)

    def state(self) -> _State:
        """Return all that steps change."""
        return _State(self.doc_topic, self.word_topic, self.n_topics, self._steering.planted)

    def restore(self, state: _State) -> None:
        """Undo :meth:`state`."""
        self._steering.restore(state.planted)
        self.n_topics = width = state.n_topics
        self.doc_topic = padded(state.doc_topic[:, :width].reshape(len(self.doc_topic), width))
        self.word_topic = padded(state.word_topic[:, :width].reshape(len(self.word_topic), width))


def short_runs(n_topics: int, counts: Counts, context: FitContext, steering: Steering) -> Runner:
    """Set up the runs of a consensus. Heavy smoothing keeps them from freezing where they start."""
    per_topic = _RUN_SMOOTHING * counts.sum() / n_initial_topics(n_topics)
    by_word, by_document = (per_topic / size for size in counts.shape[::-1])
    smoothing = min(by_word, _MOST_RUN_SMOOTHING), min(by_document, np.sqrt(by_document))
    return PlsaEM(counts, n_topics, smoothing, context, steering).short_run
