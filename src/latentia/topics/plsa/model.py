"""pLSA as an estimator. :mod:`.em` fits it."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import Counts, Floats, normalised, padded
from latentia.core.interface import ScoringOptions, ScoringSpec
from latentia.core.validation import Seed, check_float
from latentia.text.documents import Documents
from latentia.text.embeddings.encoders import Name
from latentia.topics.consensus.reliability import Consensus
from latentia.topics.consensus.runs import Plan, Prepare
from latentia.topics.fitting import seeds
from latentia.topics.fitting.loop import FitContext
from latentia.topics.fitting.smoothing import smoothing_for
from latentia.topics.fitting.steering import Steering
from latentia.topics.inference.folding import fold_in
from latentia.topics.inference.mixing import log_probability
from latentia.topics.inference.scoring import Scores
from latentia.topics.iterative import IterativeModel, Stage
from latentia.topics.meaning.seed_texts import SeedTexts
from latentia.topics.model import Inference
from latentia.topics.plsa.e_step import PlsaEStep, folded
from latentia.topics.plsa.em import PlsaEM, short_runs

_PLAN = Plan(40, 15)  # of a consensus: as many steps as about three whole runs
_SMOOTHING = 0.05


@dataclass(eq=False, repr=False)
class PLSA(IterativeModel):
    """pLSA, fitted by EM: p(w|d) = Σ_k p(k|d) p(w|k).

    :meth:`transform` is folding-in: it fits p(k|d) with the topics held fixed. The model gives a
    new document no probability, so it is scored by document completion.

    Parameters
    ----------
    n_components : int
        The number of topics.
    smoothing : float
        Added to each word's count in each topic, against overfitting. The default is lowered where
        it would add more than half to the mean topic's tokens.
    doc_smoothing : float
        Added to each topic's count in each document, in training and in folding-in. With both at
        zero, the fit is non-negative matrix factorisation under the KL loss.
    max_iter : int
        The most EM steps.
    tol : float
        Stop once a step adds less than this to the objective per token. With 0, run all steps.
    seed_words, seed_texts, n_init, encoder, random_state, n_jobs
        As for :class:`LDA`.

    Attributes
    ----------
    topic_word_ : ndarray of shape (n_components, n_words)
    reliability_, vocabulary_, n_iter_, converged_
        As for :class:`LDA`.

    Examples
    --------
    >>> plsa = PLSA.from_parameters([[0.5, 0.5, 0.0], [0.0, 0.0, 1.0]], ["a", "b", "c"])
    >>> plsa.transform(["a a a c"]).round(2)
    array([[0.75, 0.25]])
    >>> plsa.word_distribution(["a a a c"]).round(3)
    array([[0.375, 0.375, 0.25 ]])
    """

    kind = "plsa"
    scoring = ScoringSpec(("fold_in", "document_completion"), "document_completion", ("client",))
    topic_scope = "token"
    _e_step = PlsaEStep
    _bytes_for = (0, 24, 10, 24, 16)

    n_components: int = 20
    _: KW_ONLY
    smoothing: float = _SMOOTHING
    doc_smoothing: float = 0.0
    seed_words: seeds.SeedWords = None
    seed_texts: SeedTexts = None
    n_init: int | str = "auto"
    encoder: Name | None = None
    max_iter: int = 1000
    tol: float = 5e-5
    random_state: Seed = None
    n_jobs: int | None = None

    @classmethod
    def from_parameters(
        cls, topic_word: ArrayLike, vocabulary: Iterable[str] | None = None
    ) -> Self:
        """Make a model from known topics. Its folding-in is not smoothed.

        Parameters
        ----------
        topic_word : array of shape (n_topics, n_words)
            Each topic's probabilities.
        vocabulary : list of str, optional
            The word of each column. Without it the model reads only counts.

        Returns
        -------
        PLSA

        Examples
        --------
        >>> PLSA.from_parameters([[0.9, 0.1], [0.2, 0.8]], ["cat", "bond"]).top_words(1)
        [['cat'], ['bond']]
        """
        return cls._with_topics(topic_word, vocabulary).set_params(doc_smoothing=0.0)

    def _fit_steered(
        self, documents: Documents, context: FitContext, steering: Steering, start: Consensus | None
    ) -> Stage:
        counts = documents.counts
        n_topics = self._n_topics()
        stopping = self._stopping(window=2)
        totals = counts.sum(axis=0)
        smoothing = self._smoothing(totals)
        doc_smoothing = check_float("doc_smoothing", self.doc_smoothing)
        em = PlsaEM(counts, n_topics, (smoothing, doc_smoothing), context, steering)
        history = em.run(stopping, start.tokens if start else None)
        self.topic_word_ = normalised(em.word_topic[:, :n_topics].T)
        tokens = em.doc_topic[:, :n_topics]
        tokens *= counts.sum(axis=1)[:, None]
        return Stage(tokens, history)

    def _short_runs(self, counts: Counts) -> tuple[Prepare, Plan]:
        return partial(short_runs, self._n_topics()), _PLAN

    def _smoothing(self, totals: Floats) -> float:
        return smoothing_for(self.smoothing, _SMOOTHING, totals, self._n_topics())

    def _priors(self, totals: Floats) -> tuple[float, Floats]:
        return self._smoothing(totals), np.full(len(self.topic_word_), float(self.doc_smoothing))

    def _for_pilot(self, share: float, totals: Floats) -> tuple[dict[str, Any], float]:
        return {"smoothing": self._smoothing(totals)}, 1.0

    def _inference(self) -> Inference:
        word_topic = np.ascontiguousarray(self.topic_word_.T)
        smoothing = check_float("doc_smoothing", self.doc_smoothing)
        return lambda documents: fold_in(documents.counts, word_topic, smoothing)

    def _approximate_inference(self) -> Inference:
        table = padded(self.topic_word_.T)
        return lambda documents: folded(
            documents.counts, table, self._n_topics(), self.doc_smoothing
        )

    def _score(self, documents: Documents, method: str, options: ScoringOptions) -> Scores:
        weights = self._weights(documents, options.n_jobs)
        word_topic = np.ascontiguousarray(self.topic_word_.T)
        return Scores(log_probability(documents.counts, weights, word_topic), "not_a_bound")
