"""Rank each topic's words by their relevance, λ log p(w|k) + (1 − λ) log(p(w|k) / p(w)).

That is from Sievert and Shirley (2014), "LDAvis". Diversity is from Dieng, Ruiz and Blei (2020).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.validation import check_float, check_int


@dataclass(frozen=True)
class Topics:
    """Fitted topics. ``shares`` are of the training tokens, or else under the prior."""

    topic_word: Floats
    words: list[str]
    shares: Floats
    names: list[str | None]

    def ranked(self, n_words: int, relevance: float = 1.0) -> tuple[Integers, Floats]:
        """Return each topic's most relevant columns, and their relevance."""
        n_words = min(check_int("n_words", n_words), self.topic_word.shape[1])
        overall = np.log(np.maximum(self.shares @ self.topic_word, 1e-300))
        overall *= 1 - check_float("relevance", relevance, 0, 1)
        columns, scores = [], []
        for phi in self.topic_word:
            score = np.log(np.maximum(phi, 1e-300)) - overall
            best = np.flatnonzero(score >= np.partition(score, -n_words)[-n_words])
            columns.append(best[np.argsort(-score[best], kind="stable")[:n_words]])
            scores.append(score[columns[-1]])
        return np.array(columns), np.array(scores)

    def top_words(self, n_words: int, relevance: float) -> list[list[str]]:
        """Return each topic's most relevant words."""
        return [[self.words[word] for word in row] for row in self.ranked(n_words, relevance)[0]]

    def diversity(self, n_words: int = 25) -> float:
        """Return the share of distinct words among all the topics' likeliest ``n_words``."""
        columns, _ = self.ranked(n_words)
        return len(np.unique(columns)) / columns.size

    def word_rows(self, n_words: int, relevance: float) -> Iterator[list[Any]]:
        """Yield a header, and a row for each of each topic's words."""
        yield ["topic", "name", "share", "rank", "word", "probability", "relevance"]
        for k, (columns, scores) in enumerate(zip(*self.ranked(n_words, relevance), strict=True)):
            topic = k, self.names[k] or "", float(self.shares[k])
            for rank, (word, score) in enumerate(zip(columns, scores.tolist(), strict=True), 1):
                yield [*topic, rank, self.words[word], float(self.topic_word[k, word]), score]
