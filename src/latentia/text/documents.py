"""Documents as a model reads them: counts in its columns, with all that came beside the words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Counts, Floats, Integers, offsets
from latentia.core.errors import LatentiaError, listed
from latentia.io.nested import cells_of
from latentia.io.types.table import Table
from latentia.text.corpus import Corpus
from latentia.text.inputs import excerpt
from latentia.text.passages import Pooling


@dataclass(frozen=True, eq=False, repr=False)
class Documents:
    """Counts in a model's columns. What is not known of the documents is None, or empty."""

    #: A row for each passage. A document that was not cut is its own only passage.
    passages: Counts
    words: Sequence[str]
    #: The tokens that had no column, in all the documents that were read.
    n_unknown: int = 0
    n_stop_words: int = 0
    #: What the columns stand for, if not for their words as spelled.
    stems: Sequence[str] | None = None
    pooling: Pooling = Pooling()  # noqa: RUF009 (frozen)
    #: Without ids, a document goes by its position from 1.
    ids: Sequence[str] | None = None
    columns: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    texts: list[str | list[str]] | None = None
    #: Documents × dimensions: rows of unit length, or of zeros for a document that has none.
    embeddings: Floats | None = None
    #: If they were cut before they were read, a number for the whole that each is a passage of.
    owners: Integers | None = None
    #: Their corpus's, which has the user's rules for reading the columns.
    origin: Mapping[str, str] = field(default_factory=dict)
    #: The index of the pandas object that they were given as.
    index: Any = None
    #: The corpus that they are all of, whose texts need no splitting again.
    corpus: Corpus | None = None

    def __len__(self) -> int:
        starts = self.pooling.starts
        return int(self.passages.shape[0]) if starts is None else len(starts) - 1

    @cached_property
    def counts(self) -> Counts:
        """A row for each document."""
        return self.pooling.counts(self.passages)

    @cached_property
    def lengths(self) -> Floats:
        """The known tokens of each document."""
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def table(self) -> Table:
        """The columns, to be read by their types."""
        return Table.of(self.columns, self.origin)

    @property
    def is_known(self) -> NDArray[np.bool_]:
        """Whether each has anything to infer from: a known word, or an embedding."""
        has_vector = self.embeddings is not None and self.embeddings.any(axis=1)
        return (self.lengths > 0) | has_vector

    @property
    def symbols(self) -> Sequence[str]:
        """The columns' names in an event: a stem is not the word that shows it."""
        return self.stems or self.words

    @property
    def source(self) -> Corpus | list[str | list[str]] | Counts:
        """The fullest form that they are known in, for reading their words in order."""
        return self.corpus or self.texts or self.counts

    @property
    def passage_rows(self) -> Integers:
        """The row of each passage's document."""
        rows = np.arange(len(self))
        starts = self.pooling.starts
        return rows if starts is None else np.repeat(rows, np.diff(starts))

    @property
    def wholes(self) -> Integers:
        """For each, a number from 0 for the whole that it is, or that it is a passage of."""
        if self.owners is None:
            return np.arange(len(self))
        return np.unique(self.owners, return_inverse=True)[1]

    def with_source(self, source: Corpus | list[str | list[str]] | Counts) -> Documents:
        """Add all but the counts of what they were read from."""
        if isinstance(source, list):
            return replace(self, texts=source)
        if not isinstance(source, Corpus):
            return self
        return replace(
            self,
            ids=source.ids,
            columns=source.columns,
            texts=source.texts,
            embeddings=source.embeddings,
            owners=source.owners,
            origin=source.origin,
            corpus=source,
        )

    def with_columns(self, names: Sequence[str]) -> Documents:
        """Keep only the columns that a model takes as input, and refuse to go without one."""
        columns = {}
        for name in names:
            if (cells := cells_of(self.columns, name)) is None:
                present = listed(list(self.columns)) or "none"
                raise LatentiaError(
                    f"The model takes the column {name!r} as input, and the documents lack it "
                    f"(they have {present}). Give a table that has it."
                )
            columns[name] = cells
        return replace(self, columns=columns)

    def take(self, rows: slice | Sequence[int] | Integers) -> Documents:
        """Return some of the documents, each with its passages."""
        chosen = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.array(rows)
        chosen = chosen.astype(np.int64)
        if (starts := self.pooling.starts) is None:
            counts = self.passages[rows if isinstance(rows, slice) else chosen]
            return _of_rows(self, chosen, counts)
        sizes = np.diff(starts)[chosen]
        passages = np.repeat(starts[:-1][chosen] - offsets(sizes)[:-1], sizes)
        passages += np.arange(len(passages))
        return replace(_of_rows(self, chosen, self.passages[passages]), pooling=Pooling.of(sizes))

    def by_passage(self) -> Documents:
        """Return what an algorithm sees: each passage as a document, without any id or text."""
        return _of_rows(
            replace(self, ids=None, texts=None, index=None), self.passage_rows, self.passages
        )

    def id_of(self, row: int) -> str:
        """Return a document's id."""
        return self.ids[row] if self.ids else str(row + 1)

    def text(self, row: int) -> str | None:
        """Return a whole document, unless only its counts are known."""
        document = self.texts[row] if self.texts else None
        return " ".join(document) if isinstance(document, list) else document

    def describe(self, row: int) -> tuple[str, str]:
        """Return a document's id and its start."""
        if self.corpus:
            return self.corpus.describer()(row)
        return self.id_of(row), excerpt(self.texts[row] if self.texts else "")


def _of_rows(documents: Documents, rows: Integers, counts: Counts) -> Documents:
    """Return uncut documents with these counts, and all else from these rows."""

    def picked(cells: Sequence[Any]) -> list[Any]:
        return [cells[row] for row in rows.tolist()]

    return replace(
        documents,
        passages=counts,
        pooling=Pooling(),
        ids=documents.ids and picked(documents.ids),
        columns={name: picked(cells) for name, cells in documents.columns.items()},
        texts=documents.texts and picked(documents.texts),
        embeddings=None if documents.embeddings is None else documents.embeddings[rows],
        owners=None if documents.owners is None else documents.owners[rows],
        index=None if documents.index is None else documents.index[rows],
        corpus=None,
    )
