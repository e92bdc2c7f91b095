"""Rank each topic's words by their relevance, λ log p(w|k) + (1 − λ) log(p(w|k) / p(w)).

That is from Sievert and Shirley (2014), "LDAvis". Diversity is from Dieng, Ruiz and Blei (2020).

FREX is the harmonic mean of a word's ranks within a topic, as shares of the vocabulary: by its
probability φ_kw, and by its exclusivity φ_kw / Σ_j φ_jw.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.validation import check_float, check_int
from latentia.io.tables import distinct_names
from latentia.views.results import Rows
from latentia.views.tables import Block, Right, Table

_FIRST_CANDIDATES = 1000  # of a topic's likeliest words, whose FREX rules most others out


def highest(scores: Floats, n_best: int) -> Integers:
    """Return the places of the highest scores in order, the earlier first among equals."""
    # The best of each of some runs give a limit, far sooner than a partition of many ties does.
    starts = np.arange(0, len(scores), max(1, len(scores) // (4 * n_best)))
    best = np.flatnonzero(scores >= np.sort(np.maximum.reduceat(scores, starts))[-n_best])
    return best[np.argsort(-scores[best], kind="stable")[:n_best]]


def frex_of(
    phi: Floats, exclusivity: Floats, n_words: int, weight: float
) -> tuple[Integers, Floats]:
    """Return one topic's best columns by FREX, and their scores."""
    by_probability = np.sort(phi)
    by_exclusivity = np.sort(exclusivity)

    def among_likeliest(n_candidates: int) -> tuple[Integers, Floats]:
        columns = np.flatnonzero(phi >= by_probability[-min(n_candidates, len(phi))])
        frequent = np.searchsorted(by_probability, phi[columns], "right")
        exclusive = np.searchsorted(by_exclusivity, exclusivity[columns], "right")
        scores = 1 / (weight / exclusive + (1 - weight) / frequent) / len(phi)
        best = highest(scores, n_words)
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
    #: The topics of the fit that each is made of: several, after a merge.
    sources: Sequence[list[int]] = ()
    #: What the analyst has written of each, or None.
    descriptions: Sequence[str | None] = ()

    @property
    def n_fitted(self) -> int:
        """The number of topics before any were merged."""
        return sum(map(len, self.sources))

    @property
    def is_merged(self) -> bool:
        """Whether an edit has merged some of the fitted topics."""
        return self.n_fitted > len(self.names)

    @property
    def kept(self) -> list[int]:
        """The topics that are not set aside."""
        return [k for k in range(len(self.names)) if k not in self.set_aside]

    def labels(self) -> list[dict[str, Any]]:
        """Return the cells that start each topic's rows in a table."""
        return [{"topic": k, "name": name} | self.marks(k) for k, name in enumerate(self.names)]

    def headings(self) -> list[str]:
        """Return a distinct heading for each topic's column: its name, or else topic_N."""
        names = [name or f"topic_{k}" for k, name in enumerate(self.names)]
        return distinct_names([self.marked(k, name) for k, name in enumerate(names)])

    def marked(self, topic: int, label: str) -> str:
        """Return a topic's label, with a mark if the topic is set aside."""
        return f"{label} (set aside)" if topic in self.set_aside else label

    def titles(self) -> list[str]:
        """Return each topic's name, or else three of its words."""
        leading = self.top_words(3, relevance=0.6)
        return [name or " ".join(words) for name, words in zip(self.names, leading, strict=True)]

    def ranked(self, n_words: int, relevance: float = 1.0) -> tuple[Integers, Floats]:
        """Return each topic's most relevant columns, and their relevance."""
        n_words = min(check_int("n_words", n_words), self.topic_word.shape[1])
        overall = np.log(np.maximum(self.shares @ self.topic_word, 1e-300))
        overall *= 1 - check_float("relevance", relevance, 0, 1)
        columns = []
        scores = []
        for phi in self.topic_word:
            score = np.log(np.maximum(phi, 1e-300)) - overall
            columns.append(highest(score, n_words))
            scores.append(score[columns[-1]])
        return np.array(columns), np.array(scores)

    def frex(self, n_words: int, weight: float = 0.5) -> tuple[Integers, Floats]:
        """Return each topic's best columns by FREX, and their scores, at this exclusivity."""
        n_words = min(check_int("n_words", n_words), self.topic_word.shape[1])
        weight = check_float("exclusivity", weight, 0, 1)
        totals = np.maximum(self.topic_word.sum(axis=0), 1e-300)
        pairs = [frex_of(phi, phi / totals, n_words, weight) for phi in self.topic_word]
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

    def exclusivity(self, n_words: int = 10) -> Floats:
        """Return each topic's mean φ_kw / Σ_j φ_jw, over its likeliest words."""
        columns, _ = self.ranked(n_words)
        totals = np.maximum(self.topic_word.sum(axis=0), 1e-300)[columns]
        return np.asarray((np.take_along_axis(self.topic_word, columns, 1) / totals).mean(axis=1))

    def marks(self, topic: int) -> dict[str, bool]:
        """Return the cell that says if a topic is set aside, in a table where any is."""
        return {"set_aside": topic in self.set_aside} if self.set_aside else {}


@dataclass(frozen=True, eq=False, repr=False)
class TopicWords(Rows[list[str]]):
    """A list of words for each topic. Its table has a row for each word, with its figures."""

    #: ``topic``, ``name``, ``share``, ``rank``, ``word``, ``probability`` and the score.
    records: Sequence[dict[str, Any]] = ()
    labels: Sequence[str] = ()

    def to_table(self) -> Table:
        """Return a row for each word."""
        return Table.of(self.records)

    def to_blocks(self) -> Sequence[Block]:
        """Return a line for each topic."""
        rows = [[str(k), self.labels[k], words] for k, words in enumerate(self)]
        return [Table([Right("Topic"), "Name", "Words"], rows)]


def _ranking(topics: Topics, columns: Integers, scores: Floats, score: str) -> TopicWords:
    records = []
    for k, (row, values) in enumerate(zip(columns, scores.tolist(), strict=True)):
        topic = {"topic": k, "name": topics.names[k], "share": float(topics.shares[k])}
        for rank, (word, value) in enumerate(zip(row, values, strict=True), 1):
            own = {"word": topics.words[word], "probability": float(topics.topic_word[k, word])}
            records.append(topic | {"rank": rank, **own, score: value} | topics.marks(k))
    labels = [topics.marked(k, name or "") for k, name in enumerate(topics.names)]
    return TopicWords(topics.spelled(columns), records=records, labels=labels)


def top_words(topics: Topics, n_words: int = 10, relevance: float = 1.0) -> TopicWords:
    """Return each topic's most relevant words."""
    return _ranking(topics, *topics.ranked(n_words, relevance), "relevance")


def frex_words(topics: Topics, n_words: int = 10, exclusivity: float = 0.5) -> TopicWords:
    """Return each topic's best words by FREX."""
    return _ranking(topics, *topics.frex(n_words, exclusivity), "frex")


def word_table(topics: Topics, reliability: Floats) -> Table:
    """Return each topic's name, share and reliability, and its likeliest and its FREX words."""
    likeliest, frex = top_words(topics), frex_words(topics)
    return Table.of(
        label
        | {"share": topics.shares[k], "words": " ".join(likeliest[k])}
        | {"frex_words": " ".join(frex[k]), "reliability": reliability[k]}
        | ({"description": topics.descriptions[k]} if any(topics.descriptions) else {})
        for k, label in enumerate(topics.labels())
    )
