"""The mixture of unigrams, p(w) = Σ_k π_k Π_w φ_kw^n_w, fitted by EM.

    E step   r_dk ∝ π_k Π_w φ_kw^n_dw
    M step   φ_kw ∝ Σ_d r_dk n_dw + smoothing,   π_k ∝ Σ_d r_dk + 1

It is from Nigam, McCallum, Thrun and Mitchell (2000), "Text classification from labeled and
unlabeled documents using EM".

A document of a hundred words picks its topic with near certainty, so plain EM freezes within a few
steps of wherever it starts. The first steps are therefore tempered, as in Ueda and Nakano (1998),
"Deterministic annealing EM algorithm": they treat a document as if it held only a few tokens, then
more and more. They also have extra topics (see :mod:`.fitting.merging`).

A background (see :mod:`.fitting.background`) changes only the M step. Each token's choice between
it and the topic is summed out, so this is still a mixture of unigrams, with an exact likelihood.
"""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logsumexp, softmax

from latentia.core.arrays import Arrays, Counts, Floats, Integers, csr, normalised
from latentia.core.compute.threads import map_rows
from latentia.core.errors import LatentiaError
from latentia.core.interface import Codable, Code_co, CodeBuilder, ScoringOptions
from latentia.core.storage.snapshot import Schema
from latentia.core.validation import Seed, check_float
from latentia.text.counts import row_shards
from latentia.topics.fitting import seeds
from latentia.topics.fitting.background import maximise
from latentia.topics.fitting.e_step import BY_TOPIC, EStep, add_responsibilities, to_fixed_point
from latentia.topics.fitting.loop import FitContext, History, Stopping
from latentia.topics.fitting.merging import joined, merge, n_initial_topics, tokens_in
from latentia.topics.fitting.revival import Schedule, splits
from latentia.topics.fitting.smoothing import smoothing_for
from latentia.topics.fitting.steering import Steering
from latentia.topics.inference.scoring import Scores
from latentia.topics.iterative import IterativeModel
from latentia.topics.model import distributions

_SMOOTHING = 0.2
_WARM_UP = 40  # steps
# The most tokens that a document counts for, at the start and the end of the warm-up.
_FIRST_LENGTH, _LAST_LENGTH = 2.0, 40.0
_RESUMED_LENGTH = 8.0  # at the start of the passes over shards
_REVIVAL = Schedule(at=(1, 5), until=60, settling=4)

_SHARD_ENTRIES = 100_000
_LONG = 60  # tokens, in a document that is likely to have several topics
_FEW_DOCUMENTS, _SMALL = 20, 0.4  # in a topic; of the mean topic's
_MAX_BACKGROUND = 0.99
_TINY = 1e-100  # keeps an unsmoothed topic's logarithms finite


def _log_parameters(topic_word: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return log φ as words × topics, and log π."""
    with np.errstate(divide="ignore"):
        return np.log(np.ascontiguousarray(topic_word.T)), np.log(weights)


class _State(Schema, omit_defaults=True):
    responsibilities: Floats
    topic_word: Floats
    weights: Floats
    planted: list[int] | None = None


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
        self._n_topics, self._smoothing, self._context = n_topics, smoothing, context
        self._counts, self._background, self._steering = counts, background, steering
        self._lengths, by_word = counts.sum(axis=1), counts.T.tocsr()
        self._documents = [(rows, counts[rows]) for rows in row_shards(counts, _SHARD_ENTRIES)]
        self._words = [by_word[rows] for rows in row_shards(by_word, _SHARD_ENTRIES)]
        start = context.rng.dirichlet(np.full(n_initial_topics(n_topics), 0.1), counts.shape[0])
        if steering.seeds:
            seeds.lean(start, counts, steering.seeds, context.rng)
        self._state = _State(start, np.zeros(0), np.zeros(0))

    def run(self, stopping: Stopping) -> History:
        """Anneal, merge the extra topics, and then take plain EM steps until they gain little."""
        warm_up = min(_WARM_UP, stopping.max_iter // 2)
        max_lengths = np.geomspace(_FIRST_LENGTH, _LAST_LENGTH, warm_up)
        with self._context.iterations(self, stopping) as loop:
            for step in loop:
                if step == warm_up:
                    self._merge_extra_topics()
                # A full background from the start can leave the tempered topics all alike.
                self._m_step(min(1, (step + 1) / (1 + warm_up / 2)))
                if step < warm_up:
                    self._e_step(max_lengths[step])
                else:
                    loop.record(self._e_step(np.inf))
                if _REVIVAL.is_due(loop, warm_up) and self._revive():
                    loop.restart()
                    continue
                if self._steering.is_due(loop, warm_up, _REVIVAL.settling) and self._steer():
                    loop.restart()
        return loop.history

    def _word_topic(self) -> Floats:
        responsibilities, workers = self._state.responsibilities, self._context.workers
        return np.vstack(list(workers.map(lambda part: part @ responsibilities, self._words)))

    def _m_step(self, strength: float = 1.0) -> None:
        state, word_topic = self._state, self._word_topic()
        state.topic_word = maximise(
            word_topic, self._smoothing + _TINY, strength * self._background
        )
        state.weights = normalised(state.responsibilities.sum(axis=0), plus=1)

    def _e_step(self, max_length: float) -> float:
        """Count no document for more than ``max_length`` tokens. Return the objective per token."""
        log_topics, log_weights = _log_parameters(self._state.topic_word, self._state.weights)
        confined, allowed = self._steering.confined, self._steering.allowed

        def expect(shard: tuple[slice, Counts]) -> float:
            rows, counts = shard
            inverse_temperature = 1 / np.maximum(1, self._lengths[rows, None] / max_length)
            # While the words count for little, unequal weights would let one topic take everything.
            joint = inverse_temperature * (counts @ log_topics) + log_weights * np.isinf(max_length)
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

    def _merge_extra_topics(self) -> None:
        tables = self._token_tables()
        if self._steering.seeds:
            groups = self._steering.merged(*tables, self._n_topics)
        else:
            groups = merge(
                tokens_in(tables[0]), tokens_in(tables[1]), self._n_topics, self._context.workers
            )
        self._state.responsibilities = joined(self._state.responsibilities, groups, self._n_topics)

    def _steer(self) -> bool:
        """Make the move that the seed words need. Return whether there was any."""
        if (move := self._steering.move(*self._token_tables())) is None:
            return False
        weights = joined(self._state.responsibilities, move.groups, self._n_topics)
        for topic, documents, _ in move.plantings:  # a document's tokens go together
            weights[documents] = np.arange(self._n_topics) == topic
        self._state.responsibilities = weights
        return True

    def _revive(self) -> bool:
        """Give each starved topic half of a large one. Return whether there was any."""
        state, weights = self._state, self._state.responsibilities
        found = splits(
            self._counts,
            weights * self._lengths[:, None],
            state.topic_word.__getitem__,
            lambda topic: self._counts.multiply(weights[:, [topic]]).tocsr(),
            len(self._steering.seeds),
        )
        for starved, donor, moved in found:
            weights[moved, starved] += weights[moved, donor]
            weights[moved, donor] = 0
        return bool(found)

    def state(self) -> _State:
        """Return all that steps change."""
        self._state.planted = self._steering.state()
        return self._state

    def restore(self, state: _State) -> None:
        """Undo :meth:`state`."""
        state.responsibilities = state.responsibilities.reshape(len(self._lengths), -1)
        self._state = state
        self._steering.restore(state.planted)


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
            return replace(self, prior=0 * log_weights, max_length=max_length)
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


@dataclass(eq=False, repr=False)
class Mixture(IterativeModel, Codable):
    """A mixture of unigrams, fitted by EM: each document has one topic. Its likelihood is exact.

    :meth:`transform` gives the posterior probability of each topic.

    Parameters
    ----------
    n_components : int
        The number of topics.
    smoothing : float
        Added to each word's count in each topic, against overfitting. The default is lowered where
        it would add more than half to the mean topic's tokens.
    background : float, optional
        The probability, below 1, that a token is drawn from the whole corpus's word frequencies
        and not from its document's topic. Try 0.5 for short texts.
    max_iter : int
        The most EM steps.
    tol : float
        Stop once a step adds less than this to the objective per token. With 0, run all steps.
    seed_words, random_state, n_jobs
        As for :class:`LDA`.

    Attributes
    ----------
    topic_word_ : ndarray of shape (n_components, n_words)
        The distribution of each topic's documents over words, the background included.
    background_ : ndarray of shape (n_words,)
        The background's part of every row of ``topic_word_``, which :meth:`top_words` leaves out.
        It sums to ``background``.
    weights_ : ndarray of shape (n_components,)
        The prior probability of each topic.
    vocabulary_, n_iter_, converged_
        As for :class:`LDA`.

    Examples
    --------
    >>> mixture = Mixture.from_parameters([[0.9, 0.1], [0.3, 0.7]], [0.5, 0.5], ["a", "b"])
    >>> mixture.transform(["a a", ""])
    array([[0.9, 0.1],
           [0.5, 0.5]])
    """

    kind = "mixture"
    _learned = ("weights_",)
    _e_step = MixtureEStep
    _bytes_for = (0, 36, 20, 32, 16)

    n_components: int = 20
    _: KW_ONLY
    smoothing: float = _SMOOTHING
    background: float | None = None
    seed_words: seeds.SeedWords = None
    max_iter: int = 300
    tol: float = 1e-5
    random_state: Seed = None
    n_jobs: int | None = None

    @classmethod
    def from_parameters(
        cls, topic_word: ArrayLike, weights: ArrayLike, vocabulary: Iterable[str] | None = None
    ) -> Self:
        """Make a model from topics × words probabilities and each topic's prior probability."""
        model: Self = cls._with_topics(topic_word, vocabulary)
        model._set_weights(weights)
        model.background_ = np.zeros(model.n_features_in_)
        return model

    def _set_weights(self, weights: ArrayLike) -> None:
        self.weights_ = distributions("weights", weights, ndim=1)
        if len(self.weights_) != len(self.topic_word_):
            raise LatentiaError(
                f"There are {len(self.weights_)} weights for {len(self.topic_word_)} topics."
            )

    def _smoothing(self, totals: Floats) -> float:
        return smoothing_for(self.smoothing, _SMOOTHING, totals, self._n_topics())

    def _priors(self, totals: Floats) -> tuple[float, Floats]:
        return self._smoothing(totals), np.zeros(len(self.topic_word_))

    def _background(self, totals: Floats) -> Floats:
        share = 0.0 if self.background is None else self.background
        return check_float("background", share, 0, _MAX_BACKGROUND) * normalised(totals)

    def _for_pilot(self, share: float, totals: Floats) -> tuple[dict[str, Any], float]:
        # The whole corpus's smoothing would empty a sample's small topics.
        smoothing = self._smoothing(totals)
        return {"smoothing": share * smoothing}, share

    def _take_counts(
        self, word_topic: Floats, n_documents: Floats, beta: float, alpha: Floats
    ) -> None:
        self.background_ = self._background(word_topic.sum(axis=1))
        self.topic_word_ = maximise(word_topic, max(beta, 1e-12), self.background_)
        self.weights_ = normalised(n_documents, plus=1)

    def _fit_steered(
        self, counts: Counts, context: FitContext, steering: Steering
    ) -> tuple[Floats, History]:
        n_topics, stopping, totals = self._n_topics(), self._stopping(window=1), counts.sum(axis=0)
        smoothing, background = self._smoothing(totals), self._background(totals)
        em = MixtureEM(counts, n_topics, smoothing, context, background, steering)
        history, state = em.run(stopping), em.state()
        self.background_ = background
        self.topic_word_, self.weights_ = state.topic_word, state.weights
        return state.responsibilities * counts.sum(axis=1)[:, None], history

    def _own_words(self) -> Floats:
        if not self.background_.any():
            return self.topic_word_
        return normalised(np.maximum(self.topic_word_ - self.background_, 0))

    def advice(self) -> str | None:
        """Return a sentence on another model, if one should suit the training documents better."""
        if (length := self._mean_length()) <= _LONG:
            return None
        return (
            f"The documents average {length:,.0f} words, and the mixture gives each one topic. "
            "LDA, which gives each several, should suit them better: latentia fit lda."
        )

    def _merge(self, members: Floats) -> None:
        super()._merge(members)
        self.weights_ = members @ self.weights_

    def _prior_shares(self) -> Floats:
        return self.weights_

    def _weigher(self) -> Callable[[Counts], Floats]:
        log_topics, log_weights = _log_parameters(self.topic_word_, self.weights_)

        def posterior(counts: Counts) -> Floats:
            joint = counts @ log_topics + log_weights
            joint[np.isneginf(joint).all(axis=1)] = log_weights  # no one topic has all its words
            return np.asarray(softmax(joint, axis=1))

        return posterior

    def _score(self, counts: Counts, method: str, options: ScoringOptions) -> Scores:
        log_topics, log_weights = _log_parameters(self.topic_word_, self.weights_)

        def score(rows: slice) -> Floats:
            return np.asarray(logsumexp(counts[rows] @ log_topics + log_weights, axis=1))

        logs = map_rows(score, row_shards(counts), options.n_jobs, "Scoring")
        return Scores(np.where(np.diff(counts.indptr), logs, 0.0), "exact")

    def _draw_weights(self, n_documents: int, rng: np.random.Generator) -> Floats:
        return rng.multinomial(1, self.weights_, n_documents).astype(np.float64)

    def build_code(self, builder: CodeBuilder[Code_co]) -> Code_co:
        """Code each document's topic under its exact posterior."""
        return builder.mixture(self.topic_word_, self.weights_)

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        state, arrays = super()._export()
        if self.background_.any():
            arrays["background"] = self.background_
        return state, arrays | {"weights": self.weights_}

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        super()._restore(state, arrays)
        self._set_weights(arrays["weights"])
        floor = self.topic_word_.min(axis=0)
        self.background_ = arrays.get("background", np.zeros(len(floor))).reshape(len(floor))
        is_part = (self.background_ >= 0) & (self.background_ <= floor + 1e-9)
        if not is_part.all() or self.background_.sum() > _MAX_BACKGROUND + 1e-9:
            raise LatentiaError("its background is no part of its topics")
