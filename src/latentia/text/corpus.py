"""A collection of documents, and its view as a bag of words."""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, overload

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

_EXCERPT = 160  # characters


class Corpus:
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
        self._tokenizer = tokenizer
        self._stop = stop_list(tokenizer, language, stop_words, keep_numbers)
        self._limits = FrequencyLimits(min_count, max_share, max_words)
        self._texts: list[str | list[str]] | None = texts
        self._tokens: Tokens | None = Tokens.of(texts, tokenizer)
        self._phrased = bool(phrases)
        self._count(phrasing.learn(self._tokens, self._stop) if phrases else ())
        self._named = True  # False where a word is only a column number
        self._origin: dict[str, str] = {}  # the file, its format, encoding and text column
        self._label(ids, columns)
        self._choose_vocabulary(self._limits)

    @classmethod
    def _of_counts(
        cls, counts: Counts, words: list[str] | None, stop: StopList, limits: FrequencyLimits
    ) -> Corpus:
        """Make a corpus whose word order is unknown."""
        self = cls.__new__(cls)
        self._named = words is not None
        self._words = words or [str(column) for column in range(counts.shape[1])]
        self._tokenizer = tokenizer_for(self._words)
        self._stop, self._limits, self._all_counts = stop, limits, counts
        self._texts = self._tokens = None
        self._phrased, self._phrases = False, ()
        self._origin = {}
        self._label(None, None)
        self._choose_vocabulary(limits)
        return self

    def _count(self, phrases: phrasing.Phrases) -> None:
        joined = phrasing.join(self._ordered(), phrases)
        self._phrases: phrasing.Phrases = phrases
        self._words: list[str] = joined.words  # every distinct token
        self._all_counts: Counts = joined.counts()  # documents × _words

    def _copy(self) -> Corpus:
        twin = copy.copy(self)
        for derived in ("vocabulary", "counts"):
            vars(twin).pop(derived, None)
        return twin

    def _with_phrases(self, phrases: phrasing.Phrases) -> Corpus:
        """Return the corpus counted with other phrases."""
        twin = self._copy()
        twin._count(phrases)
        twin._choose_vocabulary(self._limits)
        return twin

    def _without_phrases(self) -> Corpus:
        if not self._phrased:
            return self
        twin = self._with_phrases(())
        twin._phrased = False
        return twin

    def _label(
        self, ids: Sequence[str] | None, columns: Mapping[str, Sequence[Any]] | None
    ) -> None:
        self.ids = list(map(str, range(1, len(self) + 1) if ids is None else from_arrow(ids)))
        given = {} if columns is None else columns
        self.columns = {name: list(from_arrow(given[name])) for name in given}
        for name, values in [("ids", self.ids), *self.columns.items()]:
            if len(values) != len(self):
                raise LatentiaError(f"{name} has {len(values)} values for {len(self)} documents.")

    def _choose_vocabulary(self, limits: FrequencyLimits) -> None:
        self._chosen = limits.choose(self.term_statistics(), self._stop)

    def term_statistics(self) -> TermStatistics:
        """Count every distinct token, stop words included."""
        return TermStatistics.of(self._all_counts, self._words)

    @cached_property
    def vocabulary(self) -> list[str]:
        """The words that pass the stop list and the frequency limits."""
        return [self._words[column] for column in self._chosen]

    @cached_property
    def counts(self) -> Counts:
        """How often each word of ``vocabulary`` occurs in each document, as a sparse array."""
        targets = np.full(len(self._words), -1, np.int32)
        targets[self._chosen] = np.arange(len(self._chosen))
        return move_columns(self._all_counts, targets, len(self._chosen))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of documents and of words in ``vocabulary``."""
        return len(self), len(self._chosen)

    def __len__(self) -> int:
        return int(self._all_counts.shape[0])

    def __repr__(self) -> str:
        return f"<Corpus: {len(self):,} documents, {len(self._chosen):,} words>"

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
        tokens, row = self._ordered(), range(len(self))[int(key)]
        start, stop = tokens.starts[row : row + 2]
        return [tokens.words[word] for word in tokens.ids[start:stop]]

    def _ordered(self) -> Tokens:
        if self._tokens is None:
            raise LatentiaError("This corpus was made from counts, so its word order is unknown.")
        return self._tokens

    def _take(self, rows: Integers) -> Corpus:
        part = self._copy()
        part._all_counts = self._all_counts[rows]
        part._texts = None if self._texts is None else [self._texts[row] for row in rows]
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
            whole = self._with_phrases(phrasing.learn(self._ordered().take(rows), self._stop))
        train, test = whole._take(rows), whole._take(held_out)
        train._choose_vocabulary(replace(self._limits, min_count=max(1, self._limits.min_count)))
        test._chosen = train._chosen
        return train, test

    def _word_options(self) -> dict[str, Any]:
        """Return what shaped the vocabulary, as JSON values."""
        return self._limits.to_record() | ({"phrases": True} if self._phrased else {})

    @property
    def _column_names(self) -> list[str]:
        return list(self.columns)

    def _labels(self) -> Iterator[Sequence[Any]]:
        """Yield the id and the other columns of each document."""
        return zip(self.ids, *self.columns.values(), strict=True)

    def _describer(self) -> Callable[[int], tuple[str, str]]:
        """Return the function from a row to its document's id and excerpt."""
        return lambda row: (self.ids[row], self._excerpt(row))

    def _excerpt(self, row: int) -> str:
        """Return the start of a document, or its most frequent words if only counts are known."""
        if self._texts is not None:
            return excerpt(self._texts[row])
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
