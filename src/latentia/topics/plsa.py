"""Probabilistic latent semantic analysis."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import Counts, Floats, normalised
from latentia.core.convergence import History
from latentia.core.errors import LatentiaError
from latentia.core.estimator import ScoringOptions
from latentia.core.validation import Seed, check_float
from latentia.topics import plsa_training
from latentia.topics.fitting.context import FitContext, stopping_of
from latentia.topics.inference.folding import fold_in
from latentia.topics.inference.scoring import Scores
from latentia.topics.model import TopicModel


class PLSA(TopicModel):
    """pLSA, fitted by EM: p(w|d) = Σ_k p(k|d) p(w|k).

    :meth:`transform` is folding-in: it fits p(k|d) with the topics held fixed. The model gives a
    new document no probability, so it is scored by document completion.

    Parameters
    ----------
    n_components : int
        The number of topics.
    smoothing : float
        Added to each word's count in each topic, against overfitting.
    doc_smoothing : float
        Added to each topic's count in each document, in training and in folding-in. With both at
        zero, the fit is non-negative matrix factorisation under the KL loss.
    max_iter : int
        The most EM steps.
    tol : float
        Stop once a step adds less than this to the objective per token. With 0, run all steps.
    random_state : int, Generator or None
        One seed gives one model, on any number of threads.
    n_jobs : int, optional
        Threads; by default every core.

    Attributes
    ----------
    topic_word_ : ndarray of shape (n_components, n_words)
    vocabulary_ : list of str
    n_iter_ : int
    converged_ : bool

    Examples
    --------
    >>> plsa = PLSA.from_parameters([[0.5, 0.5, 0.0], [0.0, 0.0, 1.0]], ["a", "b", "c"])
    >>> plsa.transform(["a a a c"]).round(2)
    array([[0.75, 0.25]])
    >>> plsa.word_distribution(["a a a c"]).round(3)
    array([[0.375, 0.375, 0.25 ]])
    """

    _kind = "plsa"
    _methods = ("fold_in", "document_completion")
    _bytes_for = (0, 24, 10, 24, 16)

    smoothing: float
    doc_smoothing: float

    def __init__(
        self,
        n_components: int = 20,
        *,
        smoothing: float = 0.05,
        doc_smoothing: float = 0.0,
        max_iter: int = 1000,
        tol: float = 5e-5,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    @classmethod
    def from_parameters(
        cls, topic_word: ArrayLike, vocabulary: Iterable[str] | None = None
    ) -> Self:
        """Make a model from topics × words probabilities. Its folding-in is not smoothed."""
        return cls._with_topics(topic_word, vocabulary).set_params(doc_smoothing=0.0)

    def _fit(self, counts: Counts, context: FitContext) -> tuple[Floats, History]:
        n_topics, stopping = self._n_topics(), stopping_of(self, plsa_training.WINDOW)
        smoothing = check_float("smoothing", self.smoothing)
        doc_smoothing = check_float("doc_smoothing", self.doc_smoothing)
        warm_up = min(plsa_training.WARM_UP, stopping.max_iter // 2)
        training = plsa_training.PlsaEM(
            counts, n_topics, smoothing, doc_smoothing, context.rng, context.workers, warm_up
        )
        run = context.converge(training, stopping)
        self.topic_word_ = normalised(training.word_topic[:, :n_topics].T)
        tokens = training.doc_topic[:, :n_topics]
        tokens *= counts.sum(axis=1)[:, None]
        return tokens, run

    def _weigher(self) -> Callable[[Counts], Floats]:
        word_topic = np.ascontiguousarray(self.topic_word_.T)
        smoothing = check_float("doc_smoothing", self.doc_smoothing)
        return lambda counts: fold_in(counts, word_topic, smoothing)

    def _default_method(self, counts: Counts) -> str:
        return "document_completion"

    def _figure(self, counts: Counts, method: str, options: ScoringOptions) -> Scores:
        return Scores(self._predict(counts, self._weights(counts, options.n_jobs)), "not_a_bound")

    def _draw_weights(self, n_documents: int, rng: np.random.Generator) -> Floats:
        raise LatentiaError(
            "pLSA has no prior over topic weights, so it cannot draw a new document. Fit LDA."
        )
