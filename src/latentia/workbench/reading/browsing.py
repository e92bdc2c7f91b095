"""Lists of documents, and one document whole, as JSON values.

A document that is still to be coded shows no topic, and no list by topic has it. Topics are given
by their places in the present codebook.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Count, Share
from latentia.io.frames import as_cell
from latentia.text.documents import Documents
from latentia.topics.measures.documents import MAX_CELL, DocumentTopics, shortened
from latentia.topics.measures.examples import ranked_examples
from latentia.workbench.reading.filters import Condition, Filters
from latentia.workbench.reading.index import Index
from latentia.workbench.reading.marks import marked
from latentia.workbench.study import Moment

PAGE = 20  # documents
_BEST = 8  # of a topic, as in a report
_LISTED_COLUMNS = 5  # beside a document in a list. Opened, it shows them all.
_START = 1000  # characters, from which a list quotes if nothing is sought


class Selection(Struct):
    """A page of the documents that match a search, some conditions, and a least weight."""

    q: Annotated[str, Meta(max_length=1000)] = ""
    where: tuple[Condition, ...] = ()
    #: One of its numbers in the model that was opened.
    topic: Count | None = None
    least: Share = 0.0
    order: Literal["most", "least", "corpus"] = "most"
    page: Count = 0


def _cells(documents: Documents, row: int) -> list[list[str]]:
    return [[name, as_cell(cells[row])] for name, cells in documents.columns.items()]


def _first(merit: Floats, lengths: Floats, stop: int) -> Integers:
    """Return the first so many places by merit, with the longer documents first among equals."""
    near = np.arange(len(merit))
    if stop < len(merit):
        near = np.flatnonzero(merit >= np.partition(merit, -stop)[-stop])
    return near[np.lexsort((-lengths[near], -merit[near]))][:stop]


class Browser:
    """Finds documents in one corpus."""

    def __init__(self, opened: DocumentTopics) -> None:
        self.documents = opened.documents
        self.lexicon = opened.lexicon
        self.index = Index(opened.documents, opened.lexicon)
        self.filters = Filters(opened.documents)
        self._is_known = opened.documents.is_known

    def _with_topics(self, moment: Moment) -> Any:
        """Return whether each document has topics to show."""
        shown = self._is_known.copy()
        shown[list(moment.state.coding.hidden)] = False
        return shown

    def _words_of(self, row: int) -> list[str]:
        """Return the words of a document that is only counts, the commonest first."""
        own = self.documents.counts[[row]]
        return [self.documents.words[n] for n in own.indices[np.argsort(-own.data, kind="stable")]]

    def _about(
        self, moment: Moment, rows: Sequence[int], topic: int | None
    ) -> list[dict[str, Any]]:
        """Describe some documents, each with its largest topic and its weight on the one chosen."""
        shown, hidden = self._with_topics(moment), moment.state.coding.hidden
        listed = []
        for row, weights in zip(rows, moment.edition.weights_of(rows), strict=True):
            topics = list(dict.fromkeys(k for k in (topic, weights.argmax()) if k is not None))
            cells = [[name, shortened(c, MAX_CELL)] for name, c in _cells(self.documents, row) if c]
            listed.append(
                {
                    "row": row,
                    "id": self.documents.id_of(row),
                    "cells": cells[:_LISTED_COLUMNS],
                    "topics": [[int(k), float(weights[k])] for k in topics if shown[row]],
                    "is_hidden": row in hidden,
                }
            )
        return listed

    def _quoted(self, moment: Moment, row: int, topic: int, shown: Sequence[str]) -> dict[str, Any]:
        passage = moment.edition.passage(row, topic, shown)
        return {"text": passage, "marks": moment.edition.telling(passage, topic)}

    def listing(self, moment: Moment, selection: Selection) -> dict[str, Any]:
        """Return one page of a selection, and how many documents it has in all."""
        terms = self.index.terms_of(selection.q)
        is_exact = moment.edition.is_exact
        passing = self.index.passing(terms, self.filters.passing(selection.where))
        topic = None
        if selection.topic is not None:
            topic = moment.state.codebook.place_of(selection.topic)
            weights = moment.edition.weights_on(topic)
            passing &= self._with_topics(moment) & (weights >= selection.least)
        rows = np.flatnonzero(passing)
        n_found = len(rows)
        page = min(selection.page, max(0, n_found - 1) // PAGE)
        if topic is not None and selection.order != "corpus":
            merit = weights[rows] * (1 if selection.order == "most" else -1)
            rows = rows[_first(merit, self.documents.lengths[rows], (page + 1) * PAGE)]
        listed = self._about(moment, rows[page * PAGE :][:PAGE].tolist(), topic)
        for each in listed:
            text = self.documents.text(row := each["row"])
            if topic is not None and not terms:
                each |= self._quoted(moment, row, topic, ())
            else:
                text = " ".join(self._words_of(row)) if text is None else text
                each["text"] = text if terms else text[:_START]
        return {
            "terms": [[word.to_dict() for word in term] for term in terms],
            "missing": self.index.missing(terms),
            "alike": self.index.alike(terms),
            "n_found": n_found,
            "page": page,
            "first": page * PAGE,
            "documents": listed,
            "is_exact": is_exact,
        }

    def best(self, moment: Moment, topic: int) -> list[dict[str, Any]]:
        """Return a topic's best documents, as a report chooses them."""
        weights = moment.edition.weights_on(topic) * self._with_topics(moment)
        documents = self.documents
        rows = list(ranked_examples(weights, documents.lengths, documents.describe, _BEST))
        listed = self._about(moment, rows, topic)
        shown: list[str] = []
        for each in listed:
            each |= self._quoted(moment, each["row"], topic, shown)
            shown.append(each["text"])
        return listed

    def whole(self, moment: Moment, row: int) -> dict[str, Any]:
        """Return a document with every column, every topic's weight, and its words' topics."""
        documents, edition = self.documents, moment.edition
        if row >= len(documents):
            raise LatentiaError(f"There are only {len(documents):,} documents. Choose another.")
        document = documents.texts[row] if documents.texts else self._words_of(row)
        pieces = [document if isinstance(document, str) else " ".join(document)]
        weights, topics = None, list[int]()
        if self._with_topics(moment)[row]:
            weights = edition.weights_of([row])[0].tolist()
            by_passage = edition.passage_weights(row)
            pieces, topics = marked(document, self.lexicon, by_passage, edition.model.topic_word_)
        return {
            "id": documents.id_of(row),
            "cells": _cells(documents, row),
            "weights": weights,
            "pieces": pieces,
            "topics": topics,
            "is_hidden": row in moment.state.coding.hidden,
        }
