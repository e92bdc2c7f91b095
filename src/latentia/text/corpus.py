"""A collection of documents, and its view as a bag of words."""

from __future__ import annotations

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self, TypeAlias, TypeVar, overload

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.core.validation import Seed
from latentia.io.frames import index_of
from latentia.text import duplicates
from latentia.text.counts import move_columns
from latentia.text.inputs import as_column, as_texts, excerpt
from latentia.text.passages import Pooling, cut
from latentia.text.reading.texts import Documents
from latentia.text.splitting import passage_groups, split_documents
from latentia.text.words import phrases as phrasing
from latentia.text.words import streams
from latentia.text.words.entries import Entry
from latentia.text.words.options import WordOptions
from latentia.text.words.statistics import FrequencyLimits, TermStatistics
from latentia.text.words.stop_words import StopList, WordList
from latentia.text.words.tokenizer import tokenizer_for, tokenizer_of
from latentia.text.words.tokens import Tokens
from latentia.text.words.vocabulary import WordChoice

#: From a row to its document's id and excerpt.
Describe: TypeAlias = Callable[[int], tuple[str, str]]
Reading = TypeVar("Reading")


class AbstractCorpus(WordChoice):
    """What the layers above ask of documents, whether they are in memory or in shards."""

    #: The file, its format, encoding and text column.
    origin: dict[str, str]

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def labels(self) -> tuple[list[str], Iterable[Sequence[Any]]]:
        """Return the other columns' names, and each document's id followed by its values."""

    @abstractmethod
    def describer(self) -> Describe:
        """Return the function from a row to its document's id and excerpt."""

    @abstractmethod
    def read_with(self, options: WordOptions) -> Self:
        """Return the same documents under other word options."""

    @abstractmethod
    def listed_phrases(self, entries: Sequence[Entry]) -> phrasing.Phrases:
        """Return the runs of words that fit some phrases. Counts have none."""

    @abstractmethod
    def with_phrases(self, phrases: phrasing.Phrases) -> AbstractCorpus:
        """Return the corpus counted with other phrases."""

    @abstractmethod
    def in_memory(self, max_tokens: float = math.inf) -> Corpus:
        """Return the documents in memory. Of shards, it takes a sample of this many tokens."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of documents and of words in ``vocabulary``."""
        return len(self), len(self.kept)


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
    tokenizer : {"standard", "unicode", "whitespace", "jieba", "icu"}, optional
        For texts, by default "standard", with the rules of the language. For tokens "whitespace",
        which changes and drops nothing.
    language : str, optional
        Codes such as "de" or "de,en", whose function words are ignored, or "none". By default "en",
        or "none" with the whitespace tokenizer. "en-long" names a list that has common words too.
    stop_words : path or iterable of str, optional
        More to ignore: words, patterns such as "http*", and phrases such as "kind regards".
    keep_numbers : bool
        Whether numbers count as words.
    min_count : int
        Leave out words that occur fewer times than this.
    max_share : float
        Leave out words that occur in more than this share of the documents.
    max_words : int, optional
        Keep only this many of the most frequent words.
    phrases : bool
        Count frequent phrases as single words, such as "new_york".
    keep_words : path or iterable of str, optional
        Words and patterns that count although a stop list has them, and phrases to count as one.
    stem : bool or str
        Count the forms of a word as one, shown by its commonest spelling. True takes the stemmer
        of the language, and a code such as "de" names one.
    passages : int, optional
        Cut longer documents into passages of up to this many words, at the ends of paragraphs or
        sentences. Each becomes a row, with its document's id and columns.
    drop_duplicates : bool
        Keep only the first of documents that are the same, or nearly.

    Attributes
    ----------
    ids : list of str
    columns : dict of str to list

    Notes
    -----
    The "standard" tokenizer drops URLs (also ``www.…`` and ``bit.ly/x``), e-mail addresses, and
    HTML's tags, comments, scripts and styles. It keeps a bare ``amazon.com``, the words of
    ``@name``, ``#tag`` and an unclosed ``<unk>``, and c++, c# and f#. Entities such as ``&amp;``
    become their characters, and an emoji sequence is one token, without skin tones. Soft hyphens,
    joiners, direction marks and ™ go, and a zero-width space ends a word. Arabic script loses vowel
    marks and stretching, and gets one form of each letter and ASCII digits. Hebrew loses its
    points, and keeps an acronym whole. If texts and token lists are mixed, the commoner kind among
    those that are not empty picks the tokenizer, with a warning.

    A file of stop words or kept words has an entry on each line, or commas between entries, and
    comments after a space and ``|``, or after ``#`` and a space. If most lines have several words
    and no comma, each word is an entry, and a phrase takes quotes. Token lists keep their spelling,
    but stop words match them in any letter case, and a named language drops their numbers too.

    A frequent phrase is two neighbouring words, neither a stop word, that meet in five or more
    documents with an NPMI of at least 0.5. A second round joins up to four words.

    A passage ends at a paragraph's end if one is near. A sentence stays whole up to twice
    ``passages`` words. Two Han characters or four Thai letters count as a word.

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

    #: Documents × terms.
    term_counts: Counts
    #: For passages, a number for the document that each was cut from.
    owners: Integers | None = None
    #: The documents as they came, and their tokens. A corpus of counts has neither.
    texts: list[str | list[str]] | None = None
    _tokens: Tokens | None = None
    #: The index of the pandas object that the documents came from. ``places`` are rows of it.
    source_index: Any = None
    #: A vector for each row, if :func:`.embedded` has attached any.
    embeddings: Floats | None = None

    def __init__(
        self,
        documents: Iterable[str | Sequence[str]],
        *,
        ids: Sequence[str] | None = None,
        columns: Mapping[str, Sequence[Any]] | None = None,
        tokenizer: str | None = None,
        language: str | None = None,
        stop_words: WordList = None,
        keep_numbers: bool = False,
        min_count: int = 1,
        max_share: float = 1.0,
        max_words: int | None = None,
        phrases: bool = False,
        keep_words: WordList = None,
        stem: bool | str = False,
        passages: int | None = None,
        drop_duplicates: bool = False,
    ) -> None:
        self._hold(documents, ids, columns)
        options = WordOptions.of(
            tokenizer=tokenizer,
            language=language,
            stop_words=stop_words,
            keep_numbers=keep_numbers,
            min_count=min_count,
            max_share=max_share,
            max_words=max_words,
            phrases=phrases,
            keep_words=keep_words,
            stem=stem,
            passages=passages,
            drop_duplicates=drop_duplicates,
        )
        self._read(options)

    def _hold(self, documents: Iterable[Any], ids: Any, columns: Any) -> None:
        self.texts = [text[:] for text in as_texts(documents)]  # the caller may change its lists
        self._n_rows = len(self.texts)
        self.named = True
        self.origin = {}
        self.source_index = index_of(documents)
        self.set_labels(ids, columns)

    @classmethod
    def of_documents(cls, documents: Documents, options: WordOptions) -> Corpus:
        """Make a corpus of what was read from a file or a table."""
        self = cls.__new__(cls)
        self._hold(documents.texts, documents.ids, documents.columns)
        if documents.text_column:
            self.origin["column"] = documents.text_column
        self._read(options)
        return self

    def _read(self, options: WordOptions) -> None:
        """Go from the texts or the counts to the vocabulary. No row is dropped or cut twice."""
        drops = options.drop_duplicates and "drop_duplicates" not in self.extras
        if self.texts is None:
            self._take_rules(options, options.resolved(None))
            if drops:
                self.term_counts = self.term_counts[self._drop_duplicates()]
            self.select_words(self.settled_stop_list(), self.limits)
        else:
            tokenizer = tokenizer_of(options.language, options.tokenizer, self.texts)
            if self._tokens and tokenizer != self.tokenizer:
                self._tokens = None
            self.tokenizer = tokenizer
            self._take_rules(options, options.resolved(tokenizer))
            if drops:
                self._drop_duplicates()
            if options.passages is not None and self.owners is None:
                self._cut(options.passages)
            if self.tokenizer == "whitespace" and any(isinstance(t, list) for t in self.texts):
                self._take_rules(options, options.resolved(self.tokenizer, self.tokens().words))
            self._count_as(())
            self.stop_list = self.settled_stop_list()
            if phrases := self._phrases_in(self.tokens()):
                self._count_as(phrases)
            self.select_words(self.stop_list, self.limits)

    def listed_phrases(self, entries: Sequence[Entry]) -> phrasing.Phrases:
        """Return the runs of words that fit some phrases. Counts have none."""
        if self.texts is None:
            return ()
        tokens = self.tokens()
        return phrasing.listed(tokens.words, [(tokens.ids, tokens.starts)], entries, self.keys_of)

    def _phrases_in(self, tokens: Tokens) -> phrasing.Phrases:
        """Return the listed phrases, and if asked those that some of the documents show."""
        listed = self.listed_phrases(self.stop_list.phrases)
        return (
            phrasing.learn(tokens, self.stop_list, listed) if "phrases" in self.extras else listed
        )

    def read_with(self, options: WordOptions) -> Self:
        """Return the same documents under other word options."""
        for name in ("phrases", "passages"):
            if self.texts is None and getattr(options, name):
                path = self.origin.get("path", "The corpus")
                raise LatentiaError(f"{path}: holds counts, which have no {name}. Give the text.")
        twin: Self = self._copy()
        twin._read(options)
        return twin

    def _drop_duplicates(self) -> Integers:
        """Say how many duplicates go, and return the rows that stay."""
        found = self.duplicates()
        progress.remark(f"Dropped {found.n_exact:,} exact and {found.n_near:,} near duplicates.")
        self._keep_rows(found.originals)
        return found.originals

    def _cut(self, size: int) -> None:
        parts = [cut(text, size) for text in self.texts or ()]
        owners = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        self._tokens = None
        self._keep_rows(owners)
        self.texts = [passage for part in parts for passage in part]
        self.owners = owners

    def in_passages(self, size: int) -> tuple[Corpus, Pooling]:
        """Return the corpus cut into passages, and which passages make up each of its rows."""
        if size not in (known := vars(self).setdefault("_in_passages", {})):
            twin: Corpus = self._copy()
            twin._cut(size)
            twin.extras = {**self.extras, "passages": size}
            twin._count(self.phrases)
            known[size] = twin, Pooling.of(np.bincount(np.asarray(twin.owners)))
        found: tuple[Corpus, Pooling] = known[size]
        return found

    @classmethod
    def of_counts(
        cls, counts: Counts, words: list[str] | None, stop: StopList, limits: FrequencyLimits
    ) -> Corpus:
        """Make a corpus whose word order is unknown."""
        self = cls.__new__(cls)
        self.named = words is not None
        self.terms = words or [str(column) for column in range(counts.shape[1])]
        self.tokenizer = tokenizer_for(self.terms)
        self.term_counts = counts
        self._n_rows = counts.shape[0]
        self.origin = {}
        self.set_labels(None, None)
        self.select_words(stop, limits)
        return self

    def _count_as(self, phrases: phrasing.Phrases) -> None:
        joined = phrasing.join(self.tokens(), phrases)
        self.phrases = phrases
        self.terms = joined.words
        self.term_counts = joined.counts()

    def _count(self, phrases: phrasing.Phrases) -> None:
        self._count_as(phrases)
        self.select_words(self.stop_list, self.limits)

    def _copy(self) -> Self:
        twin = copy.copy(self)
        for derived in ("vocabulary", "counts", "_in_passages", "_reading"):
            vars(twin).pop(derived, None)
        return twin

    def as_read_by(self, reader: object, read: Callable[[], Reading]) -> Reading:
        """Return ``read()``, which is kept until another reader asks: each step of a study does."""
        if vars(self).get("_reading", [None])[0] is not reader:
            vars(self)["_reading"] = reader, read()
        found: Reading = vars(self)["_reading"][1]
        return found

    def with_phrases(self, phrases: phrasing.Phrases) -> Corpus:
        """Return the corpus counted with other phrases."""
        twin: Corpus = self._copy()
        twin._count(phrases)
        return twin

    def without_phrases(self) -> Corpus:
        """Return the corpus counted word by word, as each is spelled."""
        is_merged = (self.leaders != np.arange(len(self.terms))).any()
        if not (self.phrases or is_merged or self.extras.keys() & {"phrases", "stem"}):
            return self
        twin: Corpus = self._copy()
        twin.extras = {n: v for n, v in self.extras.items() if n not in ("phrases", "stem")}
        twin.stemmer = None
        twin.merges_hyphens = False
        return twin.with_phrases(())

    def set_labels(
        self, ids: Sequence[str] | None, columns: Mapping[str, Sequence[Any]] | None
    ) -> None:
        """Give the documents their ids and other columns."""
        n_rows = len(self)
        self.has_ids = ids is not None
        names = range(1, n_rows + 1) if ids is None else ids
        self.ids = list(map(str, as_column("ids", names, n_rows, self.source_index)))
        self.n_places = n_rows
        self.places: Integers = np.arange(n_rows)
        given = {} if columns is None else columns
        self.columns = {
            name: as_column(name, given[name], n_rows, self.source_index) for name in given
        }

    def select_words(self, stop: StopList, limits: FrequencyLimits) -> None:
        """Choose the vocabulary now, so that parts of the corpus keep it."""
        self.stop_list = stop
        self.limits = limits
        for derived in ("leaders", "vocabulary", "counts"):
            vars(self).pop(derived, None)
        self.kept = self._choose(limits)

    def spelling_statistics(self) -> TermStatistics:
        """Count every distinct token, stop words included."""
        return TermStatistics.of(self.term_counts, self.terms)

    def _sample(self, n_tokens: int) -> Counts:
        return self.term_counts[:: int(self.term_counts.sum() // n_tokens) + 1]

    def _merged_statistics(self, targets: Integers) -> TermStatistics:
        moved = np.flatnonzero(targets >= 0)
        counts = move_columns(self.term_counts[:, moved], targets[moved], len(targets))
        return TermStatistics.of(counts, self.terms)

    @cached_property
    def counts(self) -> Counts:
        """How often each word of ``vocabulary`` occurs in each document, as a sparse array."""
        return move_columns(self.term_counts, self.term_columns(), len(self.kept))

    def __len__(self) -> int:
        return self._n_rows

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
        tokens = self.tokens()
        row = range(len(self))[int(key)]
        start, stop = tokens.starts[row : row + 2]
        return [tokens.words[word] for word in tokens.ids[start:stop]]

    def tokens(self) -> Tokens:
        """Return every token in order, without phrases."""
        if self.texts is None:
            raise LatentiaError("This corpus was made from counts, so its word order is unknown.")
        if self._tokens is None:
            self._tokens = streams.tokens_of(self.texts, self.tokenizer)
        return self._tokens

    def _take(self, rows: Integers) -> Corpus:
        part: Corpus = self._copy()
        part.term_counts = self.term_counts[rows]
        part._keep_rows(rows)
        return part

    def _keep_rows(self, rows: Integers) -> None:
        self.texts = None if self.texts is None else [self.texts[row] for row in rows]
        self._tokens = self._tokens and self._tokens.take(rows)
        self.ids = [self.ids[row] for row in rows]
        self._n_rows = len(rows)
        self.columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        self.owners = None if self.owners is None else self.owners[rows]
        self.places = self.places[rows]
        self.embeddings = None if self.embeddings is None else self.embeddings[rows]

    def duplicates(self) -> duplicates.Duplicates:
        """Find the documents that repeat an earlier one, exactly or nearly.

        Exact duplicates have the same tokens in order, or the same counts. Near ones have a
        weighted Jaccard similarity of 0.7 in their runs of three tokens, with five or more distinct
        runs. For counts it is 0.9 in their words, with 20 or more. MinHash proposes the pairs, and
        misses about one in a thousand at the threshold. Empty documents are never duplicates.

        Returns
        -------
        Duplicates
            Its ``groups`` has, for each document, the first row among those that it is linked to.
            ``n_exact`` and ``n_near`` count the repeats.

        Examples
        --------
        >>> found = Corpus(["A cat.", "A dog.", "a cat"]).duplicates()
        >>> found.groups.tolist(), found.n_exact
        ([0, 1, 0], 1)
        """
        if self.texts is None:
            return duplicates.of_counts(self.term_counts)
        return duplicates.of_tokens(self.tokens())

    def groups(self) -> Integers:
        """Return a number for each row, which duplicates share, and the passages of a document."""
        if self.owners is None:
            return self.duplicates().groups
        return passage_groups(self.tokens(), self.owners)

    def split(self, test_size: float = 0.1, random_state: Seed = None) -> tuple[Corpus, Corpus]:
        """Divide the documents at random into a training part and a test part.

        Duplicates stay on one side, and so do a document's passages, which can make the size
        inexact.

        Duplicates are parted if there are under ten distinct documents. Recurring passages link
        their documents, unless that would chain half the corpus.

        Parameters
        ----------
        test_size : float or int
            A share below 1, or a number of documents.
        random_state : int, Generator or None
            One seed gives one split.

        Returns
        -------
        train, test : Corpus
            Both have the vocabulary of the training part alone, so that the test part plays no
            role in a fit.

        Examples
        --------
        >>> train, test = Corpus(["cat", "dog", "moon", "bank"]).split(0.25, random_state=0)
        >>> train.shape, test.shape
        ((3, 3), (1, 3))
        """
        return self.split_at(*split_documents(self.groups(), self.owners, test_size, random_state))

    def split_at(self, rows: Integers, held_out: Integers) -> tuple[Corpus, Corpus]:
        """Return these two parts, with the phrases, stems and vocabulary of the first alone."""
        whole = self
        if "phrases" in self.extras:
            whole = self.with_phrases(self._phrases_in(self.tokens().take(rows)))
        train, test = whole[rows], whole[held_out]
        stop = train.settled_stop_list() if self.stop_list.if_even else self.stop_list
        train.select_words(stop, replace(self.limits, min_count=max(1, self.limits.min_count)))
        test.stop_list = stop
        train.limits = self.limits
        test.leaders, test.kept = train.leaders, train.kept
        return train, test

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
