"""The baseline: every word is drawn from one distribution, p(w) ∝ n_w + smoothing."""

from dataclasses import dataclass, replace

import numpy as np

from latentia.core.arrays import Floats, normalised
from latentia.core.interface import Code_co, CodeBuilder, ScoringOptions
from latentia.core.validation import check_float
from latentia.text.documents import Documents
from latentia.text.model import UNIGRAM_SMOOTHING
from latentia.text.shards.shard import Stream
from latentia.topics.fitting.loop import FitContext
from latentia.topics.inference.scoring import Scores, unigram_scorer
from latentia.topics.model import Inference, TopicModel
from latentia.topics.records import Run


@dataclass(eq=False, repr=False)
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

    kind = "unigram"
    scoring = replace(TopicModel.scoring, is_baseline=True)
    _algorithm = "counting"

    smoothing: float = UNIGRAM_SMOOTHING

    def _count(self, totals: Floats) -> None:
        self.topic_word_ = normalised(totals[None] + check_float("smoothing", self.smoothing))

    def _fit_stream(self, stream: Stream, totals: Floats, context: FitContext) -> Run:
        self._count(totals)  # the shards' index has all that it takes
        return Run(self._algorithm, totals[:, None], None)

    def _fit(self, documents: Documents, context: FitContext) -> tuple[Floats, None]:
        self._count(documents.counts.sum(axis=0))
        return documents.lengths[:, None], None

    def _inference(self) -> Inference:
        return lambda documents: np.ones((len(documents), 1))

    def _score(self, documents: Documents, method: str, options: ScoringOptions) -> Scores:
        return unigram_scorer(self.topic_word_[0]).score(documents, method, options)

    def build_code(self, builder: CodeBuilder[Code_co]) -> Code_co:
        """Code documents as a mixture of one topic."""
        return builder.mixture(self.topic_word_, np.ones(1))

    def _draw_weights(self, n_documents: int, rng: np.random.Generator) -> Floats:
        return np.ones((n_documents, 1))
