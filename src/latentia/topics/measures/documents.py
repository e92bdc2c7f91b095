"""Documents as a topic model sees them: their weights, their texts and their best passages."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from latentia.core.arrays import Counts, Floats
from latentia.io.tables import distinct_names
from latentia.text.documents import Documents
from latentia.text.lexicon import Lexicon
from latentia.text.model import headings_beside
from latentia.text.passages import cut
from latentia.topics.measures.evidence import Assignments
from latentia.topics.measures.examples import Example, ranked_examples, ranked_rows
from latentia.topics.measures.unmixing import unbiased_weights
from latentia.topics.measures.words import Topics
from latentia.views.results import Rows
from latentia.views.tables import Block, Right, Table

_PASSAGE = 60  # words: a paragraph, to read at a glance
_N_COMMONEST = 20  # words that stand in for the text of a document that is only counts
MAX_CELL = 60  # characters of another column, beside a document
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

    own = runs(text.split())
    theirs = (runs(other.split()) for other in others)
    return any(2 * len(own & each) > min(len(own), len(each)) for each in theirs)


@dataclass(frozen=True, eq=False, repr=False)
class DocumentTopics:
    """Documents with their inferred topic weights, which is what the measures take."""

    documents: Documents
    passage_weights: Floats
    topics: Topics
    #: The topics with any background that they share, which ``topics`` leaves out.
    topic_word: Floats
    lexicon: Lexicon
    _cut: dict[int, tuple[list[Any], Counts]] = field(default_factory=dict)

    @cached_property
    def weights(self) -> Floats:
        """Each document's topic weights."""
        documents = self.documents
        return documents.pooling.means(self.passage_weights, documents.passages.sum(axis=1))

    @cached_property
    def unbiased_weights(self) -> Floats:
        """Each document's weights by :mod:`.unmixing`."""
        return unbiased_weights(self.documents.counts, self.topic_word, self.topics.shares)

    def assignments(self) -> Assignments:
        """Return each passage's tokens by topic, with the row of its document."""
        passages = self.documents.passages
        tokens = self.passage_weights * passages.sum(axis=1)[:, None]
        return Assignments(self.documents.passage_rows, passages, tokens)

    @cached_property
    def _overall(self) -> Floats:
        return np.maximum(self.topics.shares @ self.topics.topic_word, 1e-300)

    @cached_property
    def _uncut_lexicon(self) -> Lexicon:
        return replace(self.lexicon, passages=None)

    def passage(self, row: int, topic: int, shown: Sequence[str] = ()) -> str:
        """Return a short document whole, and of a long one the passage that best shows a topic.

        That is the one with the highest mean of p(topic | word) over its tokens, where a passage
        of few tokens is marked down. Counts have no passage, and give their commonest words.
        A passage that repeats one of those ``shown``, as a signature does, comes last.
        """
        if self.documents.texts is None:
            own = self.documents.counts[[row]]
            commonest = own.indices[np.argsort(-own.data, kind="stable")[:_N_COMMONEST]]
            return " ".join(self.topics.words[word] for word in commonest)
        if len(whole := self.documents.text(row) or "") <= _MAX_WHOLE:
            return whole
        if not self.lexicon.named:
            return shortened(whole, _MAX_QUOTED)
        if row not in self._cut:
            parts: list[Any] = list(cut(self.documents.texts[row], _PASSAGE))
            self._cut[row] = parts, self._uncut_lexicon.read(parts, "").counts
        parts, counts = self._cut[row]
        lengths = counts.sum(axis=1)
        held = counts @ (self.topics.topic_word[topic] / self._overall)
        order = np.argsort(-held / (lengths + max(1, lengths.mean() / 2)), kind="stable")
        texts = [
            parts[n].strip() if isinstance(parts[n], str) else " ".join(parts[n]) for n in order
        ]
        return next((text for text in texts if not _repeats(text, shown)), texts[0])


@dataclass(frozen=True, eq=False, repr=False)
class TopDocuments(Rows[dict[str, Any]]):
    """A dict for each document. ``headings`` are those of the documents' other ``columns``."""

    def to_table(self) -> Table:
        """Return a row for each document."""
        rows = [[*map(each.get, _OWN), *each["columns"].values()] for each in self]
        return Table(distinct_names([*_OWN, *self.headings]), rows)

    def to_blocks(self) -> Sequence[Block]:
        """Return the topic, and each document in brief."""
        rows = []
        for each in self:
            cells = ("" if cell is None else str(cell) for cell in each["columns"].values())
            brief = (shortened(cell, MAX_CELL) for cell in cells)
            rows.append([each["id"], f"{each['weight']:.1%}", *brief, each["passage"]])
        about = [": ".join(filter(None, [f"Topic {d['topic']}", d["name"]])) for d in self[:1]]
        return [*about, Table(["Id", Right("Weight"), *self.headings, "Passage"], rows)]


def top_documents(
    inferred: DocumentTopics, topic: int, n: int, whole: bool = False
) -> TopDocuments:
    """Return a topic's best documents. With ``whole``, each text is its own passage."""
    documents = inferred.documents
    rows = ranked_rows(inferred.weights[:, topic], documents.lengths, n)
    records = [
        {
            "topic": topic,
            "name": inferred.topics.names[topic],
            "id": documents.id_of(row),
            "row": row,
            "weight": float(inferred.weights[row, topic]),
            "excerpt": documents.describe(row)[1],
            "passage": (whole and documents.text(row)) or inferred.passage(row, topic),
            "text": documents.text(row),
            "columns": {name: cells[row] for name, cells in documents.columns.items()},
        }
        for row in rows
    ]
    return TopDocuments(records, list(documents.columns))


def best_examples(inferred: DocumentTopics, topic: int, n: int) -> list[Example]:
    """Return a topic's best documents in brief. A long one is quoted by its best passage."""
    documents = inferred.documents
    found = ranked_examples(inferred.weights[:, topic], documents.lengths, documents.describe, n)
    for row, example in found.items():
        if len(documents.text(row) or "") > _MAX_WHOLE:
            example["excerpt"] = shortened(inferred.passage(row, topic), _MAX_QUOTED)
    return list(found.values())


def document_table(inferred: DocumentTopics) -> Rows[tuple[Any, ...]]:
    """Return each document's id, its other columns, and its weight on each topic."""
    documents = inferred.documents
    weights = inferred.weights.astype(object)
    weights[~documents.is_known] = None
    ids = map(documents.id_of, range(len(documents)))
    rows = zip(ids, *documents.columns.values(), *weights.T.tolist(), strict=True)
    return Rows(list(rows), headings_beside(list(documents.columns), inferred.topics.headings()))


def pyldavis_arguments(inferred: DocumentTopics, keep_order: bool) -> dict[str, Any]:
    """Return the arguments of ``pyLDAvis.prepare``, which by default sorts topics by size."""
    arguments = {
        "topic_term_dists": inferred.topic_word,
        "doc_topic_dists": inferred.weights,
        "doc_lengths": inferred.documents.lengths,
        "vocab": inferred.topics.words,
        "term_frequency": inferred.documents.counts.sum(axis=0),
    }
    return arguments | {"sort_topics": False} if keep_order else arguments
