"""The documents in a topic report, which are all or only the best: their texts, and an index.

The index lists, for each token as the corpus was split, the documents that hold it. So a search
finds just what a count of the corpus would. Texts go in blocks, and the page unpacks a block only
to show one of its documents.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from latentia.core.arrays import Counts, Floats
from latentia.text.lexicon import Lexicon
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.examples import ranked_examples
from latentia.topics.measures.groups import Column
from latentia.topics.measures.words import Topics
from latentia.views.page import Page, as_json

_BEST = 8  # documents of each topic
_MAX_MARKS = 60  # words that are marked in one of them; more would mark it all
_BLOCK = 200_000  # characters, which a browser unpacks without a pause
_OVERHEAD = 60  # characters beside a document's text, in a block
#: A document lists up to so many topics, of at least this weight.
_LEADING = 3
_LEAST_WEIGHT = 0.05


@dataclass
class TellingWords:
    """Finds the words that tie a text to a topic."""

    topics: Topics
    lexicon: Lexicon

    @cached_property
    def _lift(self) -> Floats:
        topic_word = self.topics.topic_word
        return np.asarray(topic_word / np.maximum(self.topics.shares @ topic_word, 1e-300))

    def __call__(self, text: str, topic: int) -> list[str]:
        """Return the text's words that this topic favours most, or makes twice as likely as usual.

        They are spelled as in the text, and the likeliest in the topic come first.
        """
        analysis = self.lexicon.analysis
        if not text or not self.lexicon.named or (analysis and analysis.refusal):
            return []
        words = self.lexicon.every_word([text])[1]
        columns = self.lexicon.columns_of(words)
        lift = self._lift[:, columns]
        telling = (columns >= 0) & (lift[topic] > 1) & (lift[topic] >= lift.max(axis=0).clip(max=2))
        order = np.argsort(-self.topics.topic_word[topic, columns], kind="stable")
        return [words[n] for n in order if telling[n]][:_MAX_MARKS]


def _index(counts: Counts, words: list[str], ids: list[str]) -> dict[str, bytes]:
    """Return the words, and for each in turn the steps from one of its documents to the next.

    A step has four bytes. All the first bytes come first, which packs far better.
    """
    by_word = counts.tocsc()
    by_word.eliminate_zeros()
    by_word.sort_indices()
    sizes = np.diff(by_word.indptr)
    steps = np.diff(by_word.indices, prepend=0)
    firsts = by_word.indptr[:-1][sizes > 0]
    steps[firsts] = by_word.indices[firsts]
    used = [word for word, size in zip(words, sizes, strict=True) if size]
    return {
        "index": as_json({"words": used, "sizes": sizes[sizes > 0].tolist(), "ids": ids}),
        "steps": steps.astype("<u4").view(np.uint8).reshape(-1, 4).T.tobytes(),
    }


def _leading(weights: Floats) -> list[list[float]]:
    order = np.argsort(-weights, kind="stable")[:_LEADING].tolist()
    return [[k, round(float(weights[k]), 2)] for k in order if weights[k] >= _LEAST_WEIGHT]


def _blocks(records: list[list[Any]]) -> tuple[list[int], dict[str, bytes]]:
    """Return the first document of each block, and the blocks. A record ends with its text."""
    ends = np.cumsum([_OVERHEAD + len(record[-1] or "") for record in records])
    starts = np.flatnonzero(np.diff(ends // _BLOCK, prepend=-1)).tolist()
    parts = (records[start:stop] for start, stop in pairwise([*starts, len(records)]))
    return starts, {f"block-{n}": as_json(part) for n, part in enumerate(parts)}


def _add_search(
    page: Page, inferred: DocumentTopics, columns: list[Column], rows: list[int]
) -> None:
    """Add the index and the texts of some rows."""
    documents = inferred.documents
    counts, words, tokenizer = inferred.lexicon.searchable(documents)
    records: list[list[Any]] = [
        [
            documents.id_of(row),
            _leading(inferred.weights[row]) if documents.lengths[row] else [],
            [column.labels[row] for column in columns],
            documents.text(row),
        ]
        for row in rows
    ]
    starts, blocks = _blocks(records)
    page.files |= blocks | _index(counts[rows], words, [record[0] for record in records])
    page.data["search"] = {
        "n_searched": len(rows),
        "n_documents": counts.shape[0],
        "has_texts": documents.texts is not None,
        "starts": starts,
        "columns": [column.name for column in columns],
        "tokenizer": tokenizer,
    }


def add_documents(
    page: Page, inferred: DocumentTopics, columns: list[Column], text: str, more: set[int]
) -> list[int]:
    """Add each topic's best documents and ``more`` or, if ``text`` is "all", every one.

    Return the rows of those that were added.
    """
    documents = inferred.documents
    best = [
        ranked_examples(weights, documents.lengths, documents.describe, _BEST)
        for weights in inferred.weights.T
    ]
    rows = list(range(len(documents)))
    if text == "best":
        rows = sorted({row for examples in best for row in examples} | more)
    _add_search(page, inferred, columns, rows)
    page.data["search"]["only_best"] = text == "best"
    places = {row: place for place, row in enumerate(rows)}
    telling = TellingWords(inferred.topics, inferred.lexicon)
    for k, (topic, examples) in enumerate(zip(page.data["topics"], best, strict=True)):
        for row, example in examples.items():
            shown = [each["excerpt"] for each in topic["documents"]]
            passage = inferred.passage(row, k, shown)
            whole = documents.text(row)
            marks = telling(passage, k) + (telling(whole, k) if whole and whole != passage else [])
            own = {"excerpt": passage, "marks": list(dict.fromkeys(marks)), "place": places[row]}
            labels = [column.labels[row] for column in columns]
            topic["documents"].append({**example, **own, "labels": labels})
    return rows
