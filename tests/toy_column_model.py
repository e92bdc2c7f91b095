"""A whole topic model that takes a column as input: this file, and a row in the registry."""

from dataclasses import dataclass

import numpy as np

from latentia.core.arrays import normalised
from latentia.topics.inference.scoring import Scores
from latentia.topics.model import TopicModel


@dataclass(eq=False, repr=False)
class Labelled(TopicModel):
    """Each label of a column is a topic, which all the tokens of its documents are drawn from."""

    kind = "labelled"

    column: str = "label"

    def _input_columns(self):
        return [self.column]

    def _membership(self, documents):
        labels = documents.columns[self.column]
        return np.array([[label == known for known in self.labels_] for label in labels], float)

    def _fit(self, documents, context):
        self.labels_ = sorted(set(documents.columns[self.column]))
        member = self._membership(documents)
        self.topic_word_ = normalised(member.T @ documents.counts, plus=1e-9)
        return member * documents.lengths[:, None], None

    def _inference(self):
        return self._membership

    def _score(self, documents, method, options):
        logs = documents.counts @ np.log(self.topic_word_.T)
        return Scores((logs * self._membership(documents)).sum(axis=1), "exact")

    def _export(self):
        state, arrays = super()._export()
        return state | {"labels": self.labels_}, arrays

    def _restore(self, state, arrays):
        super()._restore(state, arrays)
        self.labels_ = state["labels"]
