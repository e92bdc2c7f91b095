"""What a table shares with a corpus, and so shows which of its rows is which document's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import Integers
from latentia.io.tables import column_named
from latentia.text.corpus import Corpus
from latentia.text.matching.cells import comparable, comparable_texts

_SAMPLE = 100  # cells, that show whether a column could be the text


@dataclass(frozen=True)
class Known:
    """What is known of each document.

    ``index`` has its label in the pandas object that it came from, whose whole index is ``source``.
    If it came from none, ``index`` has its place in the file or the list.
    """

    index: Any
    source: Any
    ids: Sequence[str] | None
    texts: Sequence[Any] | None
    columns: Mapping[str, Sequence[Any]]

    @classmethod
    def of(cls, documents: Any, source: Any, owners: Integers) -> "Known":
        """Describe a corpus, a list of texts or counts. Rows with one owner are one document."""
        firsts = np.unique(owners, return_index=True)[1]
        places: Integers = firsts
        ids = None
        columns = {}
        texts = documents if isinstance(documents, list) else None
        if isinstance(documents, Corpus):
            texts = documents.texts
            places = documents.places[firsts]
            if documents.source_index is not None:
                source = documents.source_index
            if documents.has_ids:
                ids = [documents.ids[row] for row in firsts]
            columns = {
                name: [cells[row] for row in firsts] for name, cells in documents.columns.items()
            }
        if texts is not None:
            texts = _joined(texts, owners, len(firsts))
        index = pd.Index(places) if source is None else source[places]
        for level, name in enumerate(index.names):
            if name is not None:
                columns.setdefault(str(name), index.get_level_values(level).tolist())
        return cls(index, source, ids, texts, columns)

    @classmethod
    def of_passages(cls, corpus: Corpus) -> "Known":
        """Describe each row of a corpus that is cut. No data frame had those rows."""
        each = cls.of(corpus, None, np.arange(len(corpus)))
        return replace(each, index=pd.RangeIndex(len(corpus)), source=None)

    def __len__(self) -> int:
        return len(self.index)


def _joined(texts: Sequence[Any], owners: Integers, n_documents: int) -> list[Any]:
    if n_documents == len(texts):
        return [texts[row] for row in np.argsort(owners)]
    pieces: list[list[str]] = [[] for _ in range(n_documents)]
    for owner, text in zip(owners, texts, strict=True):
        pieces[owner] += [text] if isinstance(text, str) else text
    return pieces


@dataclass(frozen=True)
class Key:
    """A number for each document and for each row of a table, the same where their values are.

    ``names`` are the table's columns that it is made of. It ``is_strong`` with the text or the ids.
    """

    ours: Integers
    theirs: Integers
    names: tuple[str, ...]
    is_strong: bool

    @classmethod
    def of(cls, ours: Sequence[Any], theirs: Sequence[Any], name: str, is_strong: bool) -> "Key":
        """Give the values of two lists their numbers."""
        numbers: dict[Any, int] = {}
        codes = np.array([numbers.setdefault(each, len(numbers)) for each in (*ours, *theirs)])
        return cls(codes[: len(ours)], codes[len(ours) :], (name,), is_strong)

    def joined(self, other: "Key") -> "Key":
        """Return the key of both together."""
        first, second = np.r_[self.ours, self.theirs], np.r_[other.ours, other.theirs]
        codes = np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]
        ours, theirs = np.split(codes, [len(self.ours)])
        return Key(ours, theirs, self.names + other.names, self.is_strong or other.is_strong)

    def counts(self) -> tuple[Integers, Integers]:
        """Return, for each document, how many documents have its number and how many rows do."""
        n_rows = np.bincount(self.theirs, minlength=self.ours.max() + 1)
        return np.bincount(self.ours)[self.ours], n_rows[self.ours]

    def covers(self) -> bool:
        """Return whether the table has a row for each document. Copies of one may share theirs."""
        n_documents, n_rows = self.counts()
        return bool((n_rows >= n_documents).all() or (self.is_strong and (n_rows == 1).all()))

    def is_unique(self) -> bool:
        """Return whether just one row has each document's number."""
        return bool((self.counts()[1] == 1).all())

    def agrees(self, rows: Integers) -> bool:
        """Return whether each document has the number of the row that it is given."""
        return bool(np.array_equal(self.theirs[rows], self.ours))

    def rows(self) -> Integers:
        """Return a row with each document's number. Those that share one are paired in order."""
        order = np.argsort(self.theirs, kind="stable")
        ranks = pd.Series(self.ours).groupby(self.ours).cumcount().to_numpy()
        starts = np.searchsorted(self.theirs[order], self.ours)
        return np.asarray(order[starts + np.minimum(ranks, self.counts()[1] - 1)])


def text_keys(known: Known, columns: Mapping[str, Sequence[Any]]) -> Iterator[Key]:
    """Yield a key for each column that holds some of the documents' texts, under any name."""
    names = [name for name in columns if name not in known.columns]
    if known.texts is None or not names:
        return
    ours = comparable_texts(known.texts)
    distinct = {text for text in ours if text and not text.isdigit()}
    for name in names:
        sample = columns[name][:: len(columns[name]) // _SAMPLE + 1]
        if distinct.intersection(comparable_texts(sample)):
            yield Key.of(ours, comparable_texts(columns[name]), name, True)


def id_key(known: Known, columns: Mapping[str, Sequence[Any]], index: Any) -> Key | None:
    """Return the key of the column "id", or of another or an index that has all the ids."""
    if known.ids is None:
        return None
    ours = comparable(known.ids)
    if name := column_named(columns, "id"):
        return Key.of(ours, comparable(columns[name]), name, True)
    if all(each.isdigit() and int(each[-18:]) <= len(ours) for each in ours):
        return None  # any ranking has these numbers
    others = {name: cells for name, cells in columns.items() if name not in known.columns}
    if index is not None:
        others["index"] = index.tolist()
    for name, cells in others.items():
        key = Key.of(ours, comparable(cells), name, True)
        if key.is_unique():
            return key
    return None


def shared_keys(known: Known, columns: Mapping[str, Sequence[Any]]) -> Iterator[Key]:
    """Yield a key for each column of both, those with the most distinct values first."""
    keys = [
        Key.of(comparable(known.columns[name]), comparable(cells), name, False)
        for name, cells in columns.items()
        if name in known.columns
    ]
    yield from sorted(keys, key=lambda key: -key.ours.max())


def combined(keys: Iterator[Key]) -> Key | None:
    """Join keys until they tell the rows apart. A column that the user has changed is no key."""
    found = None
    for key in keys:
        joint = key if found is None else found.joined(key)
        if joint.covers():
            found = joint
            if found.is_unique():
                break
    return found
