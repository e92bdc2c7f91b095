"""A collection of documents, and its view as a bag of words."""

from __future__ import annotations

import copy
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias, overload

import numpy as np

from latentia.core.arrays import Counts, Integers
from latentia.core.errors import LatentiaError
from latentia.core.validation import Seed, check_float, check_random_state
from latentia.io.frames import from_arrow, is_missing
from latentia.text import phrases as phrasing
from latentia.text.counts import move_columns
from latentia.text.statistics import FrequencyLimits, TermStatistics
from latentia.text.stop_words import StopList, stop_list
from latentia.text.tokenizer import tokenizer_for, tokenizer_of
from latentia.text.tokens import Tokens

#: From a row to its document's id and excerpt.
Describe: TypeAlias = Callable[[int], tuple[str, str]]

_EXCERPT = 160  # characters


class AbstractCorpus(ABC):
    """What the layers above ask of documents, whether they are in memory or in shards."""

    #: Every distinct token.
    terms: list[str]
    #: False where a term is only a column number.
    named: bool
    tokenizer: str
    stop_list: StopList
    limits: FrequencyLimits
    phrases: phrasing.Phrases = ()
    #: The file, its format, encoding and text column.
    origin: dict[str, str]

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def term_statistics(self) -> TermStatistics:
        """Count every term, stop words included."""

    @abstractmethod
    def labels(self) -> tuple[list[str], Iterable[Sequence[Any]]]:
        """Return the other columns' names, and each document's id followed by its values."""

    @abstractmethod
    def describer(self) -> Describe:
        """Return the function from a row to its document's id and excerpt."""

    @abstractmethod
    def in_memory(self, max_tokens: float = math.inf) -> Corpus:
        """Return the documents in memory. Of shards, it takes a sample of this many tokens."""

    @cached_property
    def kept(self) -> Integers:
        """The places in ``terms`` of the words in ``vocabulary``."""
        return self.limits.choose(self.term_statistics(), self.stop_list)

    @cached_property
    def vocabulary(self) -> list[str]:
        """The words that pass the stop list and the frequency limits."""
        return [self.terms[term] for term in self.kept]

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of documents and of words in ``vocabulary``."""
        return len(self), len(self.kept)

    def word_options(self) -> dict[str, Any]:
        """Return what shaped the vocabulary, as JSON values."""
        return self.limits.to_record()


class Corpus(AbstractCorpus):
    """Documents as tokens, with their ids and any other columns.

    Every token is kept, in order. Stop words and frequency limits shape only ``vocabulary`` and
    ``counts``, which bag-of-words models are fitted on. :func:`read_corpus` makes one from a file.

    Parameters
    ----------
    documents : iterable of str, or of lists of str
        Texts to split, or tokens to take as they are. A missing value is an empty document.
    ids : sequence of str, optional
        A name for each document. By default, its position from 1.
    columns : mapping of str to sequence, optional
        Other values for each document.
    tokenizer : {"unicode", "whitespace", "jieba", "icu"}, optional
        For texts, by default "unicode"; but "jieba" if the language is Chinese, and "icu" if it is
        Japanese or Thai. For tokens "whitespace", which changes and drops nothing.
    language : str, optional
        Codes such as "de" or "de,en" for lists of stop words, or "none". By default "en", or
        "none" with the whitespace tokenizer.
    stop_words : path or iterable of str, optional
        More words to ignore.
    keep_numbers : bool
        Whether the Unicode tokenizer's numbers count as words.
    min_count : int
        Leave out words that occur fewer times than this.
    max_share : float
        Leave out words that occur in more than this share of the documents.
    max_words : int, optional
        Keep only this many of the most frequent words.
    phrases : bool
        Count frequent phrases as single words, such as "new_york".

    Attributes
    ----------
    ids : list of str
    columns : dict of str to list

    Examples
    --------
    >>> corpus = Corpus(["The cat sat.", "", "A cat, a dog and a cat."])
    >>> corpus.vocabulary
    ['cat', 'dog', 'sat']
    >>> corpus.counts.toarray().astype(int).tolist()
    [[1, 0, 1], [0, 0, 0], [2, 1, 0]]
    >>> corpus[0]
    ['the', 'cat', 'sat']
    """

    def __init__(
        self,
        documents: Iterable[str | Sequence[str]],
        *,
        ids: Sequence[str] | None = None,
        columns: Mapping[str, Sequence[Any]] | None = None,
        tokenizer: str | None = None,
        language: str | None = None,
        stop_words: str | os.PathLike[str] | Iterable[str] | None = None,
        keep_numbers: bool = False,
        min_count: int = 1,
        max_share: float = 1.0,
        max_words: int | None = None,
        phrases: bool = False,
    ) -> None:
        texts = [text[:] for text in as_texts(documents)]  # the caller may change its lists later
        if tokenizer is None:
            listed = any(not isinstance(text, str) for text in texts)
            tokenizer = "whitespace" if listed else tokenizer_of(language)
        self.tokenizer = tokenizer
        stop = stop_list(tokenizer, language, stop_words, keep_numbers)
        limits = FrequencyLimits(min_count, max_share, max_words)
        self.texts: list[str | list[str]] | None = texts
        self._tokens: Tokens | None = Tokens.of(texts, tokenizer)
        self._phrased = bool(phrases)
        self._count(phrasing.learn(self._tokens, stop) if phrases else ())
        self.named, self.origin = True, {}
        self.set_labels(ids, columns)
        self.select_words(stop, limits)

    @classmethod
    def of_counts(
        cls, counts: Counts, words: list[str] | None, stop: StopList, limits: FrequencyLimits
    ) -> Corpus:
        """Make a corpus whose word order is unknown."""
        self = cls.__new__(cls)
        self.named = words is not None
        self.terms = words or [str(column) for column in range(counts.shape[1])]
        self.tokenizer = tokenizer_for(self.terms)
        self.texts = self._tokens = None
        self.term_counts, self._phrased, self.origin = counts, False, {}
        self.set_labels(None, None)
        self.select_words(stop, limits)
        return self

    def _count(self, phrases: phrasing.Phrases) -> None:
        joined = phrasing.join(self.tokens(), phrases)
        self.phrases, self.terms = phrases, joined.words
        self.term_counts: Counts = joined.counts()  # documents × terms

    def _copy(self) -> Corpus:
        twin = copy.copy(self)
        for derived in ("vocabulary", "counts"):
            vars(twin).pop(derived, None)
        return twin

    def _with_phrases(self, phrases: phrasing.Phrases) -> Corpus:
        """Return the corpus counted with other phrases."""
        twin: Corpus = self._copy()
        twin._count(phrases)
        twin.select_words(self.stop_list, self.limits)
        return twin

    def without_phrases(self) -> Corpus:
        """Return the corpus counted word by word."""
        if not self._phrased:
            return self
        twin: Corpus = self._with_phrases(())
        twin._phrased = False
        return twin

    def set_labels(
        self, ids: Sequence[str] | None, columns: Mapping[str, Sequence[Any]] | None
    ) -> None:
        """Give the documents their ids and other columns."""
        self.ids = list(map(str, range(1, len(self) + 1) if ids is None else from_arrow(ids)))
        given = {} if columns is None else columns
        self.columns = {name: list(from_arrow(given[name])) for name in given}
        for name, values in [("ids", self.ids), *self.columns.items()]:
            if len(values) != len(self):
                raise LatentiaError(f"{name} has {len(values)} values for {len(self)} documents.")

    def select_words(self, stop: StopList, limits: FrequencyLimits) -> None:
        """Choose the vocabulary now, so that parts of the corpus keep it."""
        self.stop_list, self.limits = stop, limits
        self.kept = limits.choose(self.term_statistics(), stop)

    def term_statistics(self) -> TermStatistics:
        """Count every distinct token, stop words included."""
        return TermStatistics.of(self.term_counts, self.terms)

    @cached_property
    def counts(self) -> Counts:
        """How often each word of ``vocabulary`` occurs in each document, as a sparse array."""
        targets = np.full(len(self.terms), -1, np.int32)
        targets[self.kept] = np.arange(len(self.kept))
        return move_columns(self.term_counts, targets, len(self.kept))

    def __len__(self) -> int:
        return int(self.term_counts.shape[0])

    def __repr__(self) -> str:
        return f"<Corpus: {len(self):,} documents, {len(self.kept):,} words>"

    def __iter__(self) -> Iterator[list[str]]:
        return (self[row] for row in range(len(self)))

    @overload
    def __getitem__(self, key: int) -> list[str]: ...
    @overload
    def __getitem__(self, key: slice | Sequence[int] | Integers) -> Corpus: ...
    def __getitem__(self, key: Any) -> list[str] | Corpus:
        """Return one document's tokens, or some documents as a corpus with the same vocabulary."""
        if not isinstance(key, Integral):
            return self._take(np.arange(len(self))[key])
        tokens, row = self.tokens(), range(len(self))[int(key)]
        start, stop = tokens.starts[row : row + 2]
        return [tokens.words[word] for word in tokens.ids[start:stop]]

    def tokens(self) -> Tokens:
        """Return every token in order, without phrases."""
        if self._tokens is None:
            raise LatentiaError("This corpus was made from counts, so its word order is unknown.")
        return self._tokens

    def _take(self, rows: Integers) -> Corpus:
        part: Corpus = self._copy()
        part.term_counts = self.term_counts[rows]
        part.texts = None if self.texts is None else [self.texts[row] for row in rows]
        part._tokens = self._tokens and self._tokens.take(rows)
        part.ids = [self.ids[row] for row in rows]
        part.columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return part

    def split(self, test_size: float = 0.1, random_state: Seed = None) -> tuple[Corpus, Corpus]:
        """Divide the documents at random into a training part and a test part.

        ``test_size`` is a share below 1, or a number of documents. Both parts get the vocabulary
        of the training part alone, so that the test part plays no role in a fit.
        """
        rows, held_out = split_rows(len(self), test_size, random_state)
        whole = self
        if self._phrased:
            whole = self._with_phrases(phrasing.learn(self.tokens().take(rows), self.stop_list))
        train, test = whole[rows], whole[held_out]
        seen = replace(self.limits, min_count=max(1, self.limits.min_count))
        train.kept = test.kept = seen.choose(train.term_statistics(), self.stop_list)
        return train, test

    def word_options(self) -> dict[str, Any]:
        """Return what shaped the vocabulary, as JSON values."""
        return super().word_options() | ({"phrases": True} if self._phrased else {})

    def labels(self) -> tuple[list[str], Iterable[Sequence[Any]]]:
        """Return the other columns' names, and each document's id followed by its values."""
        return list(self.columns), zip(self.ids, *self.columns.values(), strict=True)

    def in_memory(self, max_tokens: float = math.inf) -> Corpus:
        """Return the corpus itself."""
        return self

    def describer(self) -> Describe:
        """Return the function from a row to its document's id and excerpt."""
        return lambda row: (self.ids[row], self._excerpt(row))

    def _excerpt(self, row: int) -> str:
        """Return the start of a document, or its most frequent words if only counts are known."""
        if self.texts is not None:
            return excerpt(self.texts[row])
        document = self.counts[[row]]
        frequent = document.indices[np.argsort(-document.data, kind="stable")[:20]]
        return excerpt([self.vocabulary[column] for column in frequent])


def excerpt(text: str | Sequence[str]) -> str:
    """Return the start of a document, on one line."""
    start = text[: 20 * _EXCERPT]
    line = " ".join(start.split() if isinstance(start, str) else start)
    return line if len(line) <= _EXCERPT else line[: _EXCERPT - 1] + "…"


def split_rows(n_rows: int, test_size: float, random_state: Seed) -> tuple[Integers, Integers]:
    """Return the rows to train on and the rows to hold out. See :meth:`Corpus.split`."""
    n_test = test_size
    if not isinstance(test_size, Integral):
        n_test = math.ceil(round(check_float("test_size", test_size, 0, 1) * n_rows, 6))
    if not 0 < n_test < n_rows:
        raise LatentiaError(
            f"A test_size of {test_size} leaves one part of {n_rows} documents empty. "
            "Give a share between 0 and 1, or more documents."
        )
    held_out = check_random_state(random_state).permutation(n_rows) < n_test
    return np.flatnonzero(~held_out), np.flatnonzero(held_out)


def as_text(document: Any, row: int | None = None) -> str | list[str]:
    """Check that a document is a string or a list of tokens. A missing one is empty."""
    if isinstance(document, str) or type(document) is list:
        return document
    if is_missing(document):
        return ""
    if isinstance(document, Iterable) and not isinstance(document, bytes | Mapping):
        return list(document)
    raise LatentiaError(
        f"{'A document' if row is None else f'Document {row}'} is of type "
        f"{type(document).__name__}. A document must be a string or a list of tokens."
    )


def as_texts(documents: Iterable[Any]) -> list[str | list[str]]:
    """Check that there are documents, each a string or a list of tokens."""
    if isinstance(documents, str | bytes | os.PathLike | Mapping) or hasattr(documents, "columns"):
        raise LatentiaError(
            f"Expected a list of documents, not one {type(documents).__name__}. Put a text in a "
            "list, pick a table's text column, or read a file with latentia.read_corpus."
        )
    texts = [as_text(document, row) for row, document in enumerate(from_arrow(documents))]
    if not texts:
        raise LatentiaError("There are no documents. Give at least one.")
    return texts


def by_position(row: int) -> tuple[str, str]:
    """Describe a row of a bare matrix, which has no id and no text."""
    return str(row + 1), ""
