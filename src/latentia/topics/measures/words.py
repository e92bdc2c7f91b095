"""Rank each topic's words by their relevance, λ log p(w|k) + (1 − λ) log(p(w|k) / p(w)).

That is from Sievert and Shirley (2014), "LDAvis". Diversity is from Dieng, Ruiz and Blei (2020).

FREX is the harmonic mean of a word's ranks within a topic, as shares of the vocabulary: by its
probability φ_kw, and by its exclusivity φ_kw / Σ_j φ_jw.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.display import Block, TextTable
from latentia.core.tabular import TabularList, frame
from latentia.core.validation import check_float, check_int
from latentia.io.tables import distinct_names

_FIRST_CANDIDATES = 1000  # of a topic's likeliest words, whose FREX rules most others out


def _best(scores: Floats, n_best: int) -> Integers:
    """Return the places of the highest scores in order, the earlier first among equals."""
    best = np.flatnonzero(scores >= np.partition(scores, -n_best)[-n_best])
    return best[np.argsort(-scores[best], kind="stable")[:n_best]]


def _frex(phi: Floats, exclusivity: Floats, n_words: int, weight: float) -> tuple[Integers, Floats]:
    """Return one topic's best columns by FREX, and their scores."""
    by_probability, by_exclusivity = np.sort(phi), np.sort(exclusivity)

    def among_likeliest(n_candidates: int) -> tuple[Integers, Floats]:
        columns = np.flatnonzero(phi >= by_probability[-min(n_candidates, len(phi))])
        frequent = np.searchsorted(by_probability, phi[columns], "right")
        exclusive = np.searchsorted(by_exclusivity, exclusivity[columns], "right")
        scores = 1 / (weight / exclusive + (1 - weight) / frequent) / len(phi)
        best = _best(scores, n_words)
        return columns[best], scores[best]

    # Even the most exclusive word needs this rank by probability, to reach the last score so far.
    reached = among_likeliest(max(n_words, _FIRST_CANDIDATES))[1][-1]
    needed = (1 - weight) / max(1 / reached - weight, 1e-12)
    return among_likeliest(max(n_words, int((1 - needed) * len(phi)) + 2))


@dataclass(frozen=True)
class Topics:
    """Fitted topics. ``shares`` are of the training tokens, or else under the prior."""

    topic_word: Floats
    words: list[str]
    shares: Floats
    names: list[str | None]
    set_aside: frozenset[int] = frozenset()

    @property
    def kept(self) -> list[int]:
        """The topics that are not set aside."""
        return [k for k in range(len(self.names)) if k not in self.set_aside]

    def labels(self) -> list[dict[str, Any]]:
        """Return the cells that start each topic's rows in a table."""
        return [{"topic": k, "name": name} | self._marks(k) for k, name in enumerate(self.names)]

    def headings(self) -> list[str]:
        """Return a distinct heading for each topic's column: its name, or else topic_N."""
        return distinct_names(
            [
                (name or f"topic_{k}") + " (set aside)" * (k in self.set_aside)
                for k, name in enumerate(self.names)
            ]
        )

    def titles(self) -> list[str]:
        """Return each topic's name, or else three of its words."""
        leading = self.top_words(3, relevance=0.6)
        return [name or " ".join(words) for name, words in zip(self.names, leading, strict=True)]

    def ranked(self, n_words: int, relevance: float = 1.0) -> tuple[Integers, Floats]:
        """Return each topic's most relevant columns, and their relevance."""
        n_words = min(check_int("n_words", n_words), self.topic_word.shape[1])
        overall = np.log(np.maximum(self.shares @ self.topic_word, 1e-300))
        overall *= 1 - check_float("relevance", relevance, 0, 1)
        columns, scores = [], []
        for phi in self.topic_word:
            score = np.log(np.maximum(phi, 1e-300)) - overall
            columns.append(_best(score, n_words))
            scores.append(score[columns[-1]])
        return np.array(columns), np.array(scores)

    def frex(self, n_words: int, weight: float = 0.5) -> tuple[Integers, Floats]:
        """Return each topic's best columns by FREX, and their scores, at this exclusivity."""
        n_words = min(check_int("n_words", n_words), self.topic_word.shape[1])
        weight = check_float("exclusivity", weight, 0, 1)
        totals = np.maximum(self.topic_word.sum(axis=0), 1e-300)
        pairs = [_frex(phi, phi / totals, n_words, weight) for phi in self.topic_word]
        return np.array([columns for columns, _ in pairs]), np.array([row for _, row in pairs])

    def spelled(self, columns: Integers) -> list[list[str]]:
        """Return the words of each row of columns."""
        return [[self.words[word] for word in row] for row in columns]

    def top_words(self, n_words: int, relevance: float) -> list[list[str]]:
        """Return each topic's most relevant words."""
        return self.spelled(self.ranked(n_words, relevance)[0])

    def diversity(self, n_words: int = 25) -> float:
        """Return the share of distinct words among all the topics' likeliest ``n_words``."""
        columns, _ = self.ranked(n_words)
        return len(np.unique(columns)) / columns.size

    def word_rows(self, columns: Integers, scores: Floats, score: str) -> Iterator[dict[str, Any]]:
        """Yield a row for each of each topic's ranked words, with its ``score``."""
        for k, (row, values) in enumerate(zip(columns, scores.tolist(), strict=True)):
            topic = {"topic": k, "name": self.names[k], "share": float(self.shares[k])}
            for rank, (word, value) in enumerate(zip(row, values, strict=True), 1):
                own = {"word": self.words[word], "probability": float(self.topic_word[k, word])}
                yield topic | {"rank": rank, **own, score: value} | self._marks(k)

    def _marks(self, topic: int) -> dict[str, bool]:
        return {"set_aside": topic in self.set_aside} if self.set_aside else {}


class TopicWords(TabularList):
    """A list of words for each topic. Its frame has a row for each word, with its figures."""

    _rows: list[dict[str, Any]]

    @classmethod
    def of(cls, topics: Topics, columns: Integers, scores: Floats, score: str) -> "TopicWords":
        """Return the words of some columns, which were ranked by the ``score`` of that name."""
        self = cls(topics.spelled(columns))
        self._rows = list(topics.word_rows(columns, scores, score))
        return self

    def to_frame(self) -> Any:
        """Return ``topic``, ``name``, ``share``, ``rank``, ``word``, ``probability``, the score."""
        return frame(self._rows)

    def _blocks(self) -> Sequence[Block]:
        lines: dict[int, list[str]] = {}
        for row in self._rows:
            name = (row["name"] or "") + " (set aside)" * row.get("set_aside", False)
            lines.setdefault(row["topic"], [str(row["topic"]), name, ""])[2] += f"{row['word']} "
        return [TextTable([">Topic", "Name", "Words"], list(lines.values()))]
