"""What is known of every document before any is coded, and how alike it makes two of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from latentia.core.arrays import Counts, Floats, Integers

# The weights beside that of words, which is 1. Half or twice as much predicted about as
# well, on titles, questions and posts alike.
_TOPICS = 0.2
_EMBEDDINGS = 4.0
_SHARPNESS = 1.5  # of the Gaussian kernel: an unrelated document is a fifth as alike as a copy


@dataclass(frozen=True, eq=False)
class Features:
    """Rows of unit length, or of zeros, for each document.

    Two documents' kernel adds the cosines of their words and of their topics to a Gaussian kernel
    of any embeddings.
    """

    words: Counts
    topics: NDArray[np.float32]
    embeddings: NDArray[np.float32] | None

    @classmethod
    def of(cls, counts: Counts, topic_tokens: Floats, embeddings: Floats | None) -> "Features":
        """Weight the words by tf-idf, and centre the rest."""
        from sklearn.feature_extraction.text import TfidfTransformer  # which is slow to load
        from sklearn.preprocessing import normalize

        counts = csr_array(counts, dtype=np.float32, copy=True)
        counts.data = np.log1p(counts.data)
        words = csr_array(TfidfTransformer().fit_transform(counts))
        topics = _unit(normalize(np.sqrt(topic_tokens)))
        return cls(words, topics, None if embeddings is None else _unit(embeddings))

    def __len__(self) -> int:
        return len(self.topics)

    def kernel(self, rows: Integers) -> Floats:
        """Return the kernel among some documents."""
        words = self.words[rows]
        return np.asarray((words @ words.T).toarray() + self._dense(rows, rows), np.float64)

    def times(self, rows: Integers, others: Integers, weights: Floats) -> Floats:
        """Return the kernel of some documents with others, times others × categories."""
        small = weights.astype(np.float32)
        by_words = self.words[rows] @ (self.words[others].T @ small)
        return np.asarray(by_words + self._dense(rows, others) @ small, np.float64)

    def _dense(self, rows: Integers, others: Integers) -> NDArray[np.float32]:
        kernel = _TOPICS * self.topics[rows] @ self.topics[others].T
        if self.embeddings is not None:
            cosines = self.embeddings[rows] @ self.embeddings[others].T
            kernel += _EMBEDDINGS * np.exp(_SHARPNESS * (cosines - 1))
        return np.asarray(kernel, np.float32)


def _unit(vectors: Floats) -> NDArray[np.float32]:
    from sklearn.preprocessing import normalize

    return np.asarray(normalize(vectors - vectors.mean(axis=0)), np.float32)
