"""The baseline: every word drawn from one distribution."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from latentia.core.arrays import Counts, Floats, normalised
from latentia.core.estimator import ScoringOptions
from latentia.core.validation import check_float
from latentia.text.shards.shard import Stream
from latentia.topics.fitting.context import Describe, FitContext, FitResult
from latentia.topics.inference.scoring import Scores
from latentia.topics.model import TopicModel


class Unigram(TopicModel):
    """One distribution over words for all documents. Its likelihood is exact.

    Parameters
    ----------
    smoothing : float
        Added to each word's count, so that a word never seen is still possible.

    Attributes
    ----------
    topic_word_ : ndarray of shape (1, n_words)
    vocabulary_ : list of str

    Examples
    --------
    >>> Unigram(smoothing=0).fit([["a", "b", "a"], ["a"]]).topic_word_
    array([[0.75, 0.25]])
    """

    _kind = "unigram"
    _algorithm = "counting"
    _methods = ("exact", "document_completion")

    def __init__(self, smoothing: float = 0.1) -> None:
        self.smoothing = smoothing

    def _fit_stream(
        self, stream: Stream, totals: Floats, describe: Describe, context: FitContext, client: Any
    ) -> FitResult:
        self._fit(totals[None], context)  # the shards' index has all that it takes
        return FitResult(self._algorithm, totals.sum(keepdims=True), [[]], None)

    def _fit(self, counts: Counts, context: FitContext) -> tuple[Floats, None]:
        smoothing = check_float("smoothing", self.smoothing)
        self.topic_word_ = normalised(counts.sum(axis=0)[None] + smoothing)
        return counts.sum(axis=1)[:, None], None

    def _weigher(self) -> Callable[[Counts], Floats]:
        return lambda counts: np.ones((counts.shape[0], 1))

    def _figure(self, counts: Counts, method: str, options: ScoringOptions) -> Scores:
        with np.errstate(divide="ignore"):
            return Scores(counts @ np.log(self.topic_word_[0]), "exact")

    def _draw_weights(self, n_documents: int, rng: np.random.Generator) -> Floats:
        return np.ones((n_documents, 1))
