"""The baseline: every word is drawn from one distribution, p(w) ∝ n_w + smoothing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from latentia.core.arrays import Counts, Floats, normalised
from latentia.core.interface import Codable, Code_co, CodeBuilder, ScoringOptions
from latentia.core.validation import check_float
from latentia.text.model import UNIGRAM_SMOOTHING
from latentia.text.shards.shard import Stream
from latentia.topics.fitting.loop import FitContext
from latentia.topics.inference.scoring import Scores, unigram_scorer
from latentia.topics.model import TopicModel
from latentia.topics.records import fit_summary


@dataclass(eq=False, repr=False)
class Unigram(TopicModel, Codable):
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

    kind = "unigram"
    scoring = replace(TopicModel.scoring, is_baseline=True)
    _algorithm = "counting"

    smoothing: float = UNIGRAM_SMOOTHING

    def _fit_stream(self, stream: Stream, totals: Floats, context: FitContext) -> dict[str, Any]:
        self._fit(totals[None], context)  # the shards' index has all that it takes
        return fit_summary(self._algorithm, totals[:, None], None)

    def _fit(self, counts: Counts, context: FitContext) -> tuple[Floats, None]:
        smoothing = check_float("smoothing", self.smoothing)
        self.topic_word_ = normalised(counts.sum(axis=0)[None] + smoothing)
        return counts.sum(axis=1)[:, None], None

    def _weigher(self) -> Callable[[Counts], Floats]:
        return lambda counts: np.ones((counts.shape[0], 1))

    def _score(self, counts: Counts, method: str, options: ScoringOptions) -> Scores:
        return unigram_scorer(self.topic_word_[0]).score(counts, method, options)

    def build_code(self, builder: CodeBuilder[Code_co]) -> Code_co:
        """Code documents as a mixture of one topic."""
        return builder.mixture(self.topic_word_, np.ones(1))

    def _draw_weights(self, n_documents: int, rng: np.random.Generator) -> Floats:
        return np.ones((n_documents, 1))
