"""Documents as a topic model sees them: their weights, their texts and their best passages."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from latentia.core.arrays import Counts, Floats
from latentia.core.display import Block, TextTable
from latentia.core.tabular import TabularList, frame
from latentia.io.tables import distinct_names
from latentia.text.corpus import Corpus, excerpt
from latentia.text.lexicon import BagOfWords
from latentia.text.model import headings_beside
from latentia.text.passages import cut
from latentia.topics.measures.evidence import Assignments
from latentia.topics.measures.examples import Example, ranked_examples, ranked_rows
from latentia.topics.measures.groups import Grouping
from latentia.topics.measures.shares import Shares
from latentia.topics.measures.unmixing import unbiased_weights
from latentia.topics.measures.words import Topics

_PASSAGE = 60  # words
_MAX_WHOLE = 1000  # characters of a document that is short enough to read whole
_MAX_QUOTED = 400  # characters of a passage that stands in for an excerpt
_OWN = ("topic", "name", "id", "row", "weight", "passage", "text")


def shortened(text: str, n_characters: int) -> str:
    """Return a text on one line, cut to a length."""
    line = " ".join(text.split())
    return line if len(line) <= n_characters else line[: n_characters - 1] + "…"


def _repeats(text: str, others: Sequence[str]) -> bool:
    """Tell whether half of the runs of three words in a text, or in another, are in both."""

    def runs(words: list[str]) -> set[tuple[str, ...]]:
        return set(zip(words, words[1:], words[2:], strict=False))

    own, theirs = runs(text.split()), (runs(other.split()) for other in others)
    return any(2 * len(own & each) > min(len(own), len(each)) for each in theirs)


class TopDocuments(TabularList):
    """A dict for each document. In the frame, each of its ``columns`` is a column."""

    def to_frame(self) -> Any:
        """Return a row for each document."""
        others = list(self[0]["columns"]) if self else []
        rows = ([*map(each.get, _OWN), *each["columns"].values()] for each in self)
        return frame(rows, distinct_names([*_OWN, *others]))

    def _blocks(self) -> Sequence[Block]:
        others = list(self[0]["columns"]) if self else []
        rows = [
            [each["id"], f"{each['weight']:.1%}"]
            + [shortened(str(cell), 60) * (cell is not None) for cell in each["columns"].values()]
            + [each["passage"]]
            for each in self
        ]
        about = [f"Topic {d['topic']}" + f": {d['name']}" * bool(d["name"]) for d in self[:1]]
        return [*about, TextTable(["Id", ">Weight", *(f" {n}" for n in others), "Passage"], rows)]


@dataclass
class WeighedDocuments:
    """A corpus, texts or a matrix, with its counts in a model's columns and its weights.

    ``count`` gives the counts of other texts, if the model can read text.
    """

    data: Any
    #: The index of the pandas object that they were given as, if they were.
    index: Any
    bag: BagOfWords
    passage_weights: Floats
    topics: Topics
    #: The topics with any background that they share, which ``topics`` leaves out.
    topic_word: Floats
    count: Callable[[list[Any]], Counts] | None
    _passages: dict[int, tuple[list[Any], Counts]] = field(default_factory=dict)

    @property
    def counts(self) -> Counts:
        """The known words of each document."""
        return self.bag.counts

    @cached_property
    def weights(self) -> Floats:
        """Each document's topic weights."""
        return self.bag.pooling.means(self.passage_weights, self.bag.passages.sum(axis=1))

    @cached_property
    def lengths(self) -> Floats:
        """The known tokens of each document."""
        return np.asarray(self.counts.sum(axis=1))

    def assignments(self) -> Assignments:
        """Return each passage's tokens by topic, with the row of its document."""
        passages = self.bag.passages
        n_passages = self.bag.pooling.sums(np.ones(passages.shape[0])).astype(int)
        rows = np.repeat(np.arange(len(n_passages)), n_passages)
        return Assignments(rows, passages, self.passage_weights * passages.sum(axis=1)[:, None])

    def describe(self, row: int) -> tuple[str, str]:
        """Return a document's id and its start."""
        if isinstance(self.data, Corpus):
            return self.data.describer()(row)
        return str(row + 1), excerpt(self._document(row) or "")

    def _document(self, row: int) -> str | list[str] | None:
        texts = self.data.texts if isinstance(self.data, Corpus) else self.data
        return texts[row] if isinstance(texts, list) else None

    def text(self, row: int) -> str | None:
        """Return a whole document, unless only its counts are known."""
        document = self._document(row)
        return " ".join(document) if isinstance(document, list) else document

    @cached_property
    def _overall(self) -> Floats:
        return np.maximum(self.topics.shares @ self.topics.topic_word, 1e-300)

    def passage(self, row: int, topic: int, shown: Sequence[str] = ()) -> str:
        """Return a short document whole, and of a long one the passage that best shows a topic.

        That is the one with the highest mean of p(topic | word) over its tokens, where a passage
        of few tokens is marked down. Counts have no passage, and give their commonest words.
        A passage that repeats one of those ``shown``, as a signature does, comes last.
        """
        if (document := self._document(row)) is None:
            own = self.counts[[row]]
            commonest = own.indices[np.argsort(-own.data, kind="stable")[:20]]
            return " ".join(self.topics.words[word] for word in commonest)
        if len(whole := self.text(row) or "") <= _MAX_WHOLE:
            return whole
        if self.count is None:
            return shortened(whole, _MAX_QUOTED)
        if row not in self._passages:
            parts: list[Any] = list(cut(document, _PASSAGE))
            self._passages[row] = parts, self.count(parts)
        parts, counts = self._passages[row]
        lengths = counts.sum(axis=1)
        held = counts @ (self.topics.topic_word[topic] / self._overall)
        order = np.argsort(-held / (lengths + max(1, lengths.mean() / 2)), kind="stable")
        texts = [
            parts[n].strip() if isinstance(parts[n], str) else " ".join(parts[n]) for n in order
        ]
        return next((text for text in texts if not _repeats(text, shown)), texts[0])

    def top(self, topic: int, n_documents: int, whole: bool = False) -> TopDocuments:
        """Return a topic's best documents. With ``whole``, each text is its own passage."""
        columns = self.data.columns if isinstance(self.data, Corpus) else {}
        return TopDocuments(
            {
                "topic": topic,
                "name": self.topics.names[topic],
                "id": self.describe(row)[0],
                "row": row,
                "weight": float(self.weights[row, topic]),
                "excerpt": self.describe(row)[1],
                "passage": (whole and self.text(row)) or self.passage(row, topic),
                "text": self.text(row),
                "columns": {name: cells[row] for name, cells in columns.items()},
            }
            for row in ranked_rows(self.weights[:, topic], self.lengths, n_documents)
        )

    def examples(self, topic: int, n_documents: int) -> list[Example]:
        """Return a topic's best documents in brief. A long one is quoted by its best passage."""
        found = ranked_examples(self.weights[:, topic], self.lengths, self.describe, n_documents)
        for row, example in found.items():
            if len(self.text(row) or "") > _MAX_WHOLE:
                example["excerpt"] = shortened(self.passage(row, topic), _MAX_QUOTED)
        return list(found.values())

    def shares(self, grouping: Grouping) -> Shares:
        """Return each topic's share of the tokens in each group."""
        owners = self.data.owners if isinstance(self.data, Corpus) else None
        return Shares.of(grouping, self.weights, self._unbiased, self.lengths, owners)

    @cached_property
    def _unbiased(self) -> Floats:
        return unbiased_weights(self.counts, self.topic_word, self.topics.shares)

    def table(self) -> TabularList:
        """Return each document's id, its other columns, and its weight on each topic."""
        others: list[str] = []
        labels: Iterable[Sequence[Any]] = ((str(row + 1),) for row in range(len(self.weights)))
        if isinstance(self.data, Corpus):
            others, labels = self.data.labels()
        own = self.topics.headings()
        weights = self.weights.astype(object)
        weights[self.lengths == 0] = None
        rows = ((*label, *row) for label, row in zip(labels, weights.tolist(), strict=True))
        return TabularList(rows, headings_beside(others, own))
