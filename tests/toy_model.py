"""A whole topic model, to show what a new one takes: this file, and a row in the registry."""

from dataclasses import dataclass

import numpy as np

from latentia.core.arrays import normalised
from latentia.topics.inference.scoring import Scores
from latentia.topics.model import TopicModel


@dataclass(eq=False, repr=False)
class Alphabet(TopicModel):
    """Each topic is a run of the vocabulary. A token draws a topic evenly, and then a word."""

    kind = "alphabet"

    n_components: int = 2

    def _fit(self, documents, context):
        counts = documents.counts
        n_words = counts.shape[1]
        member = np.eye(self.n_components)[np.arange(n_words) * self.n_components // n_words]
        self.topic_word_ = normalised(member.T * counts.sum(axis=0))
        return counts @ member, None

    def _inference(self):
        return lambda documents: normalised(documents.counts @ (self.topic_word_ > 0).T, plus=1e-9)

    def _score(self, documents, method, options):
        return Scores(documents.counts @ np.log(self.topic_word_.mean(axis=0)), "exact")
