"""The mixture of unigrams."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logsumexp, softmax

from latentia.core.arrays import Counts, Floats, normalised
from latentia.core.compute.threads import map_rows
from latentia.core.convergence import History
from latentia.core.errors import LatentiaError
from latentia.core.estimator import ScoringOptions
from latentia.core.validation import Seed, check_float
from latentia.text.bags import row_shards
from latentia.topics import mixture_training
from latentia.topics.fitting.context import FitContext, stopping_of
from latentia.topics.inference.scoring import Scores
from latentia.topics.model import TopicModel, distributions


class Mixture(TopicModel):
    """A mixture of unigrams, fitted by EM: each document has one topic. Its likelihood is exact.

    :meth:`transform` gives the posterior probability of each topic.

    Parameters
    ----------
    n_components : int
        The number of topics.
    smoothing : float
        Added to each word's count in each topic, against overfitting.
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
    weights_ : ndarray of shape (n_components,)
        The prior probability of each topic.
    vocabulary_ : list of str
    n_iter_ : int
    converged_ : bool

    Examples
    --------
    >>> mixture = Mixture.from_parameters([[0.9, 0.1], [0.3, 0.7]], [0.5, 0.5], ["a", "b"])
    >>> mixture.transform(["a a", ""])
    array([[0.9, 0.1],
           [0.5, 0.5]])
    """

    _kind = "mixture"
    _methods = ("exact", "document_completion")
    _bytes_for = (0, 36, 20, 32, 16)

    smoothing: float

    def __init__(
        self,
        n_components: int = 20,
        *,
        smoothing: float = 0.2,
        max_iter: int = 300,
        tol: float = 1e-5,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    @classmethod
    def from_parameters(
        cls, topic_word: ArrayLike, weights: ArrayLike, vocabulary: Iterable[str] | None = None
    ) -> Self:
        """Make a model from topics × words probabilities and each topic's prior probability."""
        model = cls._with_topics(topic_word, vocabulary)
        model._set_weights(weights)
        return model

    def _set_weights(self, weights: ArrayLike) -> None:
        self.weights_ = distributions("weights", weights, ndim=1)
        if len(self.weights_) != len(self.topic_word_):
            raise LatentiaError(
                f"There are {len(self.weights_)} weights for {len(self.topic_word_)} topics."
            )

    def _conclude(
        self, word_topic: Floats, n_documents: Floats, smoothing: float, prior: Floats
    ) -> None:
        super()._conclude(word_topic, n_documents, smoothing, prior)
        self.weights_ = normalised(n_documents, plus=1)

    def _fit(self, counts: Counts, context: FitContext) -> tuple[Floats, History]:
        stopping, smoothing = (
            stopping_of(self, mixture_training.WINDOW),
            check_float("smoothing", self.smoothing),
        )
        warm_up = min(mixture_training.WARM_UP, stopping.max_iter // 2)
        training = mixture_training.MixtureEM(
            counts, self._n_topics(), smoothing, context.rng, context.workers, warm_up
        )
        run = context.converge(training, stopping)
        self.topic_word_, self.weights_ = training.topic_word, training.weights
        return training.responsibilities * counts.sum(axis=1)[:, None], run

    def _prior_shares(self) -> Floats:
        return self.weights_

    def _weigher(self) -> Callable[[Counts], Floats]:
        log_topics, log_weights = mixture_training.log_parameters(self.topic_word_, self.weights_)

        def posterior(counts: Counts) -> Floats:
            joint = counts @ log_topics + log_weights
            joint[np.isneginf(joint).all(axis=1)] = log_weights  # no one topic has all its words
            return np.asarray(softmax(joint, axis=1))

        return posterior

    def _figure(self, counts: Counts, method: str, options: ScoringOptions) -> Scores:
        log_topics, log_weights = mixture_training.log_parameters(self.topic_word_, self.weights_)

        def score(rows: slice) -> Floats:
            return np.asarray(logsumexp(counts[rows] @ log_topics + log_weights, axis=1))

        logs = map_rows(score, row_shards(counts), options.n_jobs, "Scoring")
        return Scores(np.where(np.diff(counts.indptr), logs, 0.0), "exact")

    def _draw_weights(self, n_documents: int, rng: np.random.Generator) -> Floats:
        return rng.multinomial(1, self.weights_, n_documents).astype(np.float64)

    def _export(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        state, arrays = super()._export()
        return state, arrays | {"weights": self.weights_}

    def _restore(self, state: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> None:
        super()._restore(state, arrays)
        self._set_weights(arrays["weights"])
