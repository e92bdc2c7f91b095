"""The mixture of unigrams, p(w) = Σ_k π_k Π_w φ_kw^n_w, fitted by EM.

    E step   r_dk ∝ π_k Π_w φ_kw^n_dw
    M step   φ_kw ∝ Σ_d r_dk n_dw + smoothing,   π_k ∝ Σ_d r_dk + 1

It is from Nigam, McCallum, Thrun and Mitchell (2000), "Text classification from labeled and
unlabeled documents using EM".

A document of a hundred words picks its topic with near certainty, so plain EM freezes within a few
steps of wherever it starts. The first steps are therefore tempered, as in Ueda and Nakano (1998),
"Deterministic annealing EM algorithm": they treat a document as if it held only a few tokens, then
more and more. They hold π even, which keeps tempered words from being outweighed and lets the fit
converge sooner. They also have extra topics (see :mod:`..fitting.merging`).

A background (see :mod:`..fitting.background`) changes only the M step. Each token's choice between
it and the topic is summed out, so this is still a mixture of unigrams, with an exact likelihood.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from latentia.core.arrays import Counts, Floats, Integers, csr, normalised
from latentia.core.storage.snapshot import Schema
from latentia.text.counts import row_shards
from latentia.topics.consensus.runs import Runner
from latentia.topics.fitting import seeds
from latentia.topics.fitting.background import maximise
from latentia.topics.fitting.e_step import BY_TOPIC, EStep, add_responsibilities, to_fixed_point
from latentia.topics.fitting.loop import FitContext, History, Stopping
from latentia.topics.fitting.merging import joined, n_initial_topics, tokens_in
from latentia.topics.fitting.revival import Schedule, splits
from latentia.topics.fitting.steering import Steering

_WARM_UP = 40  # steps, each of which then lowers the temperature by under a tenth
_FIRST_LENGTH, _LAST_LENGTH = 2.0, 40.0  # tokens that a document counts for: unsure, then sure
_RESUMED_LENGTH = 8.0  # which keeps the topics of a pilot or a consensus, and lets documents move
_SHORT_WARM_UP = 6  # steps, from a consensus
_SCHEDULE = Schedule(at=(1, 5), until=60, settling=4)  # short, as untempered EM soon freezes
_SHARD_ENTRIES = 100_000  # enough work to be worth handing to a thread
_FEW_DOCUMENTS, _SMALL = 20, 0.4  # a topic is small below these documents, or this part of the mean
_TINY = 1e-100  # keeps an unsmoothed topic's logarithms finite


def log_parameters(topic_word: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return log φ as words × topics, and log π."""
    with np.errstate(divide="ignore"):
        return np.log(np.ascontiguousarray(topic_word.T)), np.log(weights)


def posterior(counts: Counts, log_topics: Floats, log_weights: Floats) -> Floats:
    """Return each document's probability of each topic."""
    joint = counts @ log_topics + log_weights
    joint[np.isneginf(joint).all(axis=1)] = log_weights  # no one topic has all its words
    return np.asarray(softmax(joint, axis=1))


class _State(Schema):
    responsibilities: Floats
    topic_word: Floats
    weights: Floats
    planted: list[int]


class MixtureEM:
    """The parameters of a mixture, and each document's responsibilities."""

    def __init__(
        self,
        counts: Counts,
        n_topics: int,
        smoothing: float,
        context: FitContext,
        background: Floats,
        steering: Steering,
    ) -> None:
        self._counts, self._lengths = counts, counts.sum(axis=1)
        self._n_topics = n_topics
        self._smoothing, self._background = smoothing, background
        self._context = context
        self._steering = steering
        by_word = counts.T.tocsr()
        self._documents = [(rows, counts[rows]) for rows in row_shards(counts, _SHARD_ENTRIES)]
        self._words = [by_word[rows] for rows in row_shards(by_word, _SHARD_ENTRIES)]

    def _scatter(self) -> None:
        """Give the documents random responsibilities, for extra topics too."""
        rng, n_topics = self._context.rng, n_initial_topics(self._n_topics)
        start = rng.dirichlet(np.full(n_topics, 0.1), len(self._lengths))
        if self._steering.seeds:
            seeds.lean(start, self._counts, self._steering.seeds, rng)
        self._state = _State(start, np.zeros(0), np.zeros(0), [])

    def _start_from(self, word_topic: Floats) -> None:
        """Give the documents tempered responsibilities under some tokens of each topic."""
        topic_word = maximise(word_topic, self._smoothing + _TINY, self._background)
        empty = np.zeros((len(self._lengths), self._n_topics))
        self._state = _State(empty, topic_word, normalised(np.ones(self._n_topics)), [])
        self._e_step(_RESUMED_LENGTH)

    def short_run(self, passes: Iterable[float]) -> Counts:
        """Take some tempered steps from a random start. Return the tokens as topics × words."""
        self._scatter()
        for done in passes:
            self._m_step(min(1, 2 * done))
            self._e_step(_RESUMED_LENGTH)
        return tokens_in(self._word_topic().T)

    def run(self, stopping: Stopping, start: Floats | None = None) -> History:
        """Anneal, merge the extra topics, and then take plain EM steps until they gain little.

        A ``start``, of words × topics tokens, needs no extra topics and little annealing.
        """
        if start is None:
            self._scatter()
            warm_up, first_length = _WARM_UP, _FIRST_LENGTH
        else:
            self._start_from(start)
            warm_up, first_length = _SHORT_WARM_UP, _RESUMED_LENGTH
        warm_up = min(warm_up, stopping.max_iter // 2)
        max_lengths = np.geomspace(first_length, _LAST_LENGTH, warm_up)
        with self._context.iterations(self, stopping) as loop:
            for step in loop:
                if step == warm_up:
                    self._regroup(self._steering.merged(*self._token_tables(), self._n_topics))
                # A full background from the start can leave the tempered topics all alike.
                self._m_step(min(1, (step + 1) / (1 + warm_up / 2)))
                if step < warm_up:
                    self._e_step(max_lengths[step])
                else:
                    loop.record(self._e_step(np.inf))
                _SCHEDULE.make_move(loop, warm_up, self._revive, self._steer)
        return loop.history

    def _word_topic(self) -> Floats:
        weights = self._state.responsibilities
        return np.vstack(list(self._context.workers.map(lambda part: part @ weights, self._words)))

    def _m_step(self, strength: float) -> None:
        """Set φ and π, beside this share of the background."""
        state = self._state
        background = strength * self._background
        state.topic_word = maximise(self._word_topic(), self._smoothing + _TINY, background)
        state.weights = normalised(state.responsibilities.sum(axis=0), plus=1)

    def _e_step(self, max_length: float) -> float:
        """Count no document for more than ``max_length`` tokens. Return the objective per token."""
        log_topics, log_weights = log_parameters(self._state.topic_word, self._state.weights)
        confined, allowed = self._steering.confined, self._steering.allowed

        def expect(shard: tuple[slice, Counts]) -> float:
            rows, counts = shard
            inverse_temperature = 1 / np.maximum(1, self._lengths[rows, None] / max_length)
            joint = inverse_temperature * (counts @ log_topics)
            if np.isinf(max_length):  # beside tempered words, π would let one topic take everything
                joint += log_weights
            joint[:, confined] = np.where(allowed[rows], joint[:, confined], -np.inf)
            self._state.responsibilities[rows] = softmax(joint, axis=1)
            return float(logsumexp(joint, axis=1).sum())

        total = sum(self._context.workers.map(expect, self._documents))
        prior = log_weights.sum()
        if self._background.any():
            log_topics = np.log(np.maximum(self._state.topic_word - self._background, _TINY))
        prior += self._smoothing * log_topics.sum()
        return float((total + prior) / self._lengths.sum())

    def _token_tables(self) -> tuple[Floats, Floats]:
        return self._state.responsibilities * self._lengths[:, None], self._word_topic()

    def _regroup(self, groups: Integers) -> None:
        self._state.responsibilities = joined(self._state.responsibilities, groups, self._n_topics)

    def _steer(self) -> bool:
        """Make the move that the seed words need. Return whether there was any."""
        if not self._steering.seeds or not (move := self._steering.move(*self._token_tables())):
            return False
        self._regroup(move.groups)
        for topic, documents, _ in move.plantings:  # a document's tokens go together
            self._state.responsibilities[documents] = np.arange(self._n_topics) == topic
        return True

    def _revive(self) -> bool:
        """Give each starved topic half of a large one. Return whether there was any."""
        weights = self._state.responsibilities
        found = splits(
            self._counts,
            weights * self._lengths[:, None],
            lambda topics: self._state.topic_word[topics],
            lambda topic: self._counts.multiply(weights[:, [topic]]).tocsr(),
            len(self._steering.seeds),
        )
        for starved, donor, moved in found:
            weights[moved, starved] += weights[moved, donor]
            weights[moved, donor] = 0
        return bool(found)

    def state(self) -> _State:
        """Return all that steps change."""
        self._state.planted = self._steering.planted
        return self._state

    def restore(self, state: _State) -> None:
        """Undo :meth:`state`."""
        state.responsibilities = state.responsibilities.reshape(len(self._lengths), -1)
        self._state = state
        self._steering.restore(state.planted)


def short_runs(
    n_topics: int,
    smoothing: float,
    background: Floats,
    counts: Counts,
    context: FitContext,
    steering: Steering,
) -> Runner:
    """Set up the runs of a consensus."""
    return MixtureEM(counts, n_topics, smoothing, context, background, steering).short_run


@dataclass(frozen=True)
class MixtureEStep(EStep):
    """The same E step over shards. Once prepared, it holds log φ and log π.

    The first passes are tempered again, from a milder start that keeps the pilot's topics.
    """

    warm_up = 6
    max_length: float = np.inf

    @staticmethod
    def keeps_own(n_documents: Floats, others: Floats) -> NDArray[np.bool_]:
        """Return the small topics, which would starve for the loss of a fold's documents."""
        return n_documents < max(_FEW_DOCUMENTS, _SMALL * float(n_documents.mean()))

    @staticmethod
    def new_table(n_words: int, n_topics: int) -> Floats:
        """Return float64 zeros."""
        return np.zeros((n_words, n_topics))

    def prepared(self, smoothing: float, n_documents: Floats, warmed: float) -> Self:
        """Take logarithms."""
        log_topics = np.log(self.table, out=self.table)
        log_weights = np.log(normalised(n_documents, plus=1))
        if warmed < 1:
            max_length = _RESUMED_LENGTH * (_LAST_LENGTH / _RESUMED_LENGTH) ** warmed
            return replace(self, prior=np.zeros_like(log_weights), max_length=max_length)
        log_prior = smoothing * log_topics.sum() + log_weights.sum()
        return replace(self, prior=log_weights, log_prior=log_prior)

    def confined(self, closed: Integers, opened: Integers) -> Self:
        """Give the closed topics no probability."""
        log_weights = self.prior.copy()
        log_weights[closed] = -np.inf
        return replace(self, prior=log_weights)

    def expect(self, counts: Counts, rows: Integers, total: Floats) -> Floats:
        """Divide each document among the topics by its responsibilities."""
        temperatures = np.maximum(1, counts.sum(axis=1)[:, None] / self.max_length)
        joint = counts @ self.table / temperatures + self.prior
        weights = to_fixed_point(softmax(joint, axis=1))
        add_responsibilities(csr(counts), weights, self.table[:0], total)
        total[BY_TOPIC] += weights.sum(axis=0)
        return np.asarray(logsumexp(joint, axis=1))
