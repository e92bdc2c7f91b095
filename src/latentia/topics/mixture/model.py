"""The mixture of unigrams as an estimator. :mod:`.em` fits it."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from latentia.core.arrays import Arrays, Counts, Floats, normalised
from latentia.core.compute.threads import map_rows
from latentia.core.errors import LatentiaError
from latentia.core.interface import Code_co, CodeBuilder, ScoringOptions
from latentia.core.validation import Seed, check_float
from latentia.text.counts import row_shards
from latentia.text.documents import Documents
from latentia.text.embeddings.encoders import Name
from latentia.topics.consensus.reliability import Consensus
from latentia.topics.consensus.runs import Plan, Prepare
from latentia.topics.fitting import seeds
from latentia.topics.fitting.background import maximise
from latentia.topics.fitting.loop import FitContext
from latentia.topics.fitting.smoothing import smoothing_for
from latentia.topics.fitting.steering import Steering
from latentia.topics.inference.scoring import Scores
from latentia.topics.iterative import IterativeModel, Stage
from latentia.topics.meaning.seed_texts import SeedTexts
from latentia.topics.mixture.em import (
    MixtureEM,
    MixtureEStep,
    log_parameters,
    posterior,
    short_runs,
)
from latentia.topics.model import Inference, distributions

_PLAN = Plan(16, 10)  # of a consensus: as many steps as about three whole runs
_SMOOTHING = 0.2
_MAX_BACKGROUND = 0.99  # some tokens must be left to tell the topics apart


@dataclass(eq=False, repr=False)
class Mixture(IterativeModel):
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
    seed_words, seed_texts, n_init, encoder, random_state, n_jobs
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
    reliability_, vocabulary_, n_iter_, converged_
        As for :class:`LDA`.

    Examples
    --------
    >>> mixture = Mixture.from_parameters([[0.9, 0.1], [0.3, 0.7]], [0.5, 0.5], ["a", "b"])
    >>> mixture.transform(["a a", ""])
    array([[0.9, 0.1],
           [0.5, 0.5]])
    """

    kind = "mixture"
    topic_scope = "document"
    _learned = ("weights_",)
    _e_step = MixtureEStep
    _bytes_for = (0, 36, 20, 32, 16)

    n_components: int = 20
    _: KW_ONLY
    smoothing: float = _SMOOTHING
    background: float | None = None
    seed_words: seeds.SeedWords = None
    seed_texts: SeedTexts = None
    n_init: int | str = "auto"
    encoder: Name | None = None
    max_iter: int = 300
    tol: float = 1e-5
    random_state: Seed = None
    n_jobs: int | None = None

    @classmethod
    def from_parameters(
        cls, topic_word: ArrayLike, weights: ArrayLike, vocabulary: Iterable[str] | None = None
    ) -> Self:
        """Make a model from known parameters.

        Parameters
        ----------
        topic_word : array of shape (n_topics, n_words)
            Each topic's probabilities.
        weights : array of shape (n_topics,)
            Each topic's prior probability.
        vocabulary : list of str, optional
            The word of each column. Without it the model reads only counts.

        Returns
        -------
        Mixture

        Examples
        --------
        >>> Mixture.from_parameters([[1, 0], [0, 1]], [0.2, 0.8], ["a", "b"]).transform([""])
        array([[0.2, 0.8]])
        """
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
        self, documents: Documents, context: FitContext, steering: Steering, start: Consensus | None
    ) -> Stage:
        counts = documents.counts
        stopping = self._stopping(window=1)
        totals = counts.sum(axis=0)
        smoothing = self._smoothing(totals)
        background = self._background(totals)
        em = MixtureEM(counts, self._n_topics(), smoothing, context, background, steering)
        history = em.run(stopping, start.tokens if start else None)
        state = em.state()
        self.background_ = background
        self.topic_word_ = state.topic_word
        self.weights_ = state.weights
        return Stage(state.responsibilities * counts.sum(axis=1)[:, None], history)

    def _short_runs(self, counts: Counts) -> tuple[Prepare, Plan]:
        totals = counts.sum(axis=0)
        priors = self._smoothing(totals), self._background(totals)
        return partial(short_runs, self._n_topics(), *priors), _PLAN

    def _settled(
        self, beta: float, alpha: float, counts: Counts, tokens: Floats, n_steps: int
    ) -> tuple[Floats, Floats]:
        background = self._background(counts.sum(axis=0))
        for step in range(n_steps + 1):
            topic_word = maximise(tokens, max(beta, 1e-12), background)
            weights = posterior(counts, *log_parameters(topic_word, np.ones(len(topic_word))))
            tokens = counts.T @ weights if step < n_steps else tokens
        return weights, tokens

    def _own_words(self) -> Floats:
        if not self.background_.any():
            return self.topic_word_
        return normalised(np.maximum(self.topic_word_ - self.background_, 0))

    def _keep_words(self, n_words: int, doc_topic: Floats) -> None:
        share = self.background_.sum()
        own = normalised(self._own_words()[:, :n_words], plus=1e-300)
        self.background_ = share * normalised(self.background_[:n_words], plus=1e-300)
        self.topic_word_ = (1 - share) * own + self.background_

    def _merge(self, members: Floats) -> None:
        super()._merge(members)
        self.weights_ = members @ self.weights_

    def _prior_shares(self) -> Floats:
        return self.weights_

    def _inference(self) -> Inference:
        log_topics, log_weights = log_parameters(self.topic_word_, self.weights_)
        return lambda documents: posterior(documents.counts, log_topics, log_weights)

    def _score(self, documents: Documents, method: str, options: ScoringOptions) -> Scores:
        counts = documents.counts
        log_topics, log_weights = log_parameters(self.topic_word_, self.weights_)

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
