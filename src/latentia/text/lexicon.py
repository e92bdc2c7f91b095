"""A bag-of-words model's vocabulary, and how it reads new documents into its columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from itertools import islice, repeat
from typing import Annotated, Any, NotRequired, TypedDict

import msgspec
import numpy as np
import scipy.sparse
from msgspec import Meta

from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Size, check_record
from latentia.io.frames import from_arrow, index_of, is_missing, is_table
from latentia.text.corpus import AbstractCorpus, Corpus
from latentia.text.counts import as_counts, move_columns
from latentia.text.data_frames import COUNT_FRAME, corpus_of_frame, counts_of_frame
from latentia.text.documents import Documents
from latentia.text.fingerprints import Fingerprints, digests_of
from latentia.text.inputs import as_texts
from latentia.text.passages import Pooling, cut_evenly
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.shards.shard import Shard
from latentia.text.words import phrases as phrasing
from latentia.text.words.analyzer import Analyzer
from latentia.text.words.stems import Stems, StemsRecord, stems_of
from latentia.text.words.stop_words import StopList
from latentia.text.words.streams import tokens_of
from latentia.text.words.tokenizer import tokenizer_for, tokenizer_named
from latentia.text.words.tokens import Tokens


def _is_text(data: Any) -> bool:
    """Tell documents from a matrix by the first value that is not missing."""
    if scipy.sparse.issparse(data) or hasattr(data, "columns") or not isinstance(data, Iterable):
        return False
    if isinstance(data, np.ndarray) and (data.dtype.kind not in "OUS" or data.ndim == 0):
        return False
    if isinstance(data, str | bytes):
        return True
    for document in data:
        flat = isinstance(document, str | bytes) or not isinstance(document, Iterable)
        for value in [document] if flat else document:
            if isinstance(value, str | bytes):
                return True
            if not (flat and is_missing(value)):
                return False
    return True


def as_input(data: Any, reader: Lexicon | None = None) -> Corpus | list[str | list[str]] | Counts:
    """Sort what a user passed into a corpus, a list of documents or a checked matrix.

    A data frame that holds text is a corpus, by the text column of the ``reader`` if it has that.
    So is one of counts, whose columns are named by their words.
    """
    if is_table(data):
        how = (reader.text_column, reader.tokenizer) if reader else (None, None)
        data = corpus_of_frame(data, *how) or counts_of_frame(data)
    data = data.in_memory() if isinstance(data, AbstractCorpus) else from_arrow(data)
    if isinstance(data, Corpus):
        if not len(data):
            raise LatentiaError("There are no documents. Give at least one.")
        return data
    if isinstance(data, Iterator):
        data = list(data)
    return as_texts(data) if hasattr(data, "__fspath__") or _is_text(data) else as_counts(data)


def as_training_data(data: Any) -> AbstractCorpus | Counts:
    """Return a corpus or a checked matrix. Shards stay on disk."""
    data = data if isinstance(data, ShardedCorpus) else as_input(data)
    return Corpus(data) if isinstance(data, list) else data


class WordsRecord(TypedDict):
    """What a model file records of any vocabulary."""

    words: Annotated[list[str], Meta(min_length=1)]
    tokenizer: str
    text_column: str | None


class _Record(WordsRecord):
    named: bool
    stop_words: list[str]
    stop_numbers: bool
    stop_patterns: NotRequired[list[str]]
    kept_words: NotRequired[list[str]]
    kept_patterns: NotRequired[list[str]]
    phrases: NotRequired[list[list[list[str]]]]
    stems: NotRequired[StemsRecord]
    analysis: NotRequired[Analyzer]
    passages: NotRequired[Size]
    language: NotRequired[str]


@dataclass(frozen=True)
class Lexicon:
    """The words of a model's columns, with the tokenizer and stop list that produced them.

    Where the words are not ``named``, each is its column's number.
    """

    words: list[str]
    named: bool = True
    tokenizer: str = "whitespace"
    stop: StopList = StopList()  # noqa: RUF009 (frozen)
    text_column: str | None = None
    phrases: phrasing.Phrases = ()
    stems: Stems | None = None
    #: How an imported model reads text, in place of the tokenizer.
    analysis: Analyzer | None = None
    #: The words of the passages that the model's documents were cut into, if they were.
    passages: int | None = None
    #: The setting that chose the stop list and the stemmer, such as "de,en", if it is known.
    language: str | None = None
    #: True for a model that predicts spellings, to which *e-mail* is not *email*.
    is_literal: bool = False

    @classmethod
    def of_words(cls, words: Iterable[str] | None, width: int) -> Lexicon:
        """Describe ``width`` columns whose words, if known, were chosen elsewhere."""
        if words is None:
            return cls([str(column) for column in range(width)], named=False)
        words = list(map(str, words))
        if not len(words) == len(set(words)) == width:
            raise LatentiaError(
                f"The vocabulary has {len(words)} words, {len(set(words))} of them distinct, "
                f"for {width} columns. Give one distinct word for each column."
            )
        return cls(words, tokenizer=tokenizer_for(words))

    @classmethod
    def of_corpus(cls, corpus: AbstractCorpus) -> Lexicon:
        """Describe the columns of ``corpus.counts``."""
        stems = None
        if corpus.stemmer:
            totals = corpus.spelling_statistics().totals
            stems = Stems.of(corpus.stemmer, corpus.terms, totals, corpus.term_columns())
        return cls(
            corpus.vocabulary,
            corpus.named,
            corpus.tokenizer,
            corpus.stop_list,
            corpus.origin.get("column"),
            corpus.phrases,
            stems,
            passages=corpus.extras.get("passages"),
            language=corpus.rules.language if corpus.rules else None,
        )

    def to_record(self) -> dict[str, Any]:
        """Return the lexicon as JSON values."""
        optional = {
            "stop_patterns": sorted(self.stop.patterns),
            "kept_words": sorted(self.stop.kept),
            "kept_patterns": sorted(self.stop.kept_patterns),
            "phrases": self.phrases,
            "stems": self.stems and vars(self.stems),
            "analysis": self.analysis and asdict(self.analysis),
            "passages": self.passages,
            "language": self.language,
        }
        return {
            "words": self.words,
            "named": self.named,
            "tokenizer": self.tokenizer,
            "stop_words": sorted(self.stop.words),
            "stop_numbers": self.stop.numbers,
            "text_column": self.text_column,
        } | {name: value for name, value in optional.items() if value}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Lexicon:
        """Check and undo :meth:`to_record`."""
        check_record("lexicon", record, _Record)
        tokenizer_named(record["tokenizer"])
        words = cls.of_words(record["words"], len(record["words"])).words
        return cls(
            words,
            record["named"],
            record["tokenizer"],
            StopList(
                frozenset(record["stop_words"]),
                record["stop_numbers"],
                frozenset(record.get("kept_words", ())),
                frozenset(record.get("stop_patterns", ())),
                frozenset(record.get("kept_patterns", ())),
            ),
            record["text_column"],
            phrasing.from_record(record.get("phrases", ())),
            Stems.from_record(record["stems"], len(words)) if "stems" in record else None,
            msgspec.convert(record.get("analysis"), Analyzer | None),
            record.get("passages"),
            record.get("language"),
        )

    @cached_property
    def spellings(self) -> dict[str, int]:
        """The column of each word, and of each other spelling that the training text had of it."""
        others = zip(self.stems.spellings, self.stems.columns, strict=True) if self.stems else ()
        return dict(others) | {word: column for column, word in enumerate(self.words)}

    @property
    def merges_spellings(self) -> bool:
        """Whether a word stands for others too: those with its stem, or with other hyphens."""
        has_compounds = tokenizer_named(self.tokenizer).keeps_compounds
        return bool(self.stems) or (has_compounds and not self.is_literal)

    def _keys(self, words: Iterable[str]) -> list[str]:
        """Return what each word shares with those that count as it: its letters, or their stem."""
        keys = tokenizer_named(self.tokenizer).keys(words)
        return stems_of(self.stems.algorithm, keys) if self.stems else keys

    @cached_property
    def _key_columns(self) -> dict[str, int]:
        return {key: column for column, key in enumerate(self._keys(self.words))}

    @cached_property
    def _symbols(self) -> list[str] | None:
        return [f"{stem}\0stem" for stem in self._keys(self.words)] if self.stems else None

    def _bag(self, counts: Counts, n_unknown: int = 0, n_stop_words: int = 0) -> Documents:
        return Documents(counts, self.words, n_unknown, n_stop_words, self._symbols)

    def reads_like(self, corpus: Corpus) -> bool:
        """Return whether a corpus's tokens are those that this would find in its texts."""
        return corpus.tokenizer == self.tokenizer and self.analysis is None

    def cut(self, data: Any) -> tuple[Any, Pooling]:
        """Cut what :func:`as_input` returns as the model's documents were, unless it is cut."""
        is_corpus = isinstance(data, Corpus)
        if self.passages is None or (is_corpus and data.owners is not None):
            return data, Pooling()
        if isinstance(data, list):
            data = Corpus(data, tokenizer=self.tokenizer, language="none")
        elif not is_corpus or data.texts is None:
            self._check_short(data.term_counts if is_corpus else data)
            return data, Pooling()
        corpus: Corpus = data
        return corpus.in_passages(self.passages)

    def _check_short(self, counts: Counts) -> None:
        """Refuse counts that are plainly not of passages, since they cannot be cut."""
        lengths = counts.sum(axis=1)
        if self.passages and lengths[lengths > 2 * self.passages].sum() > lengths.sum() / 2:
            raise LatentiaError(
                f"The model was fitted to passages of {self.passages:,} words. These counts are of "
                "far longer documents, and counts cannot be cut. Give the text."
            )

    def read(self, data: Any, model_name: str) -> Documents:
        """Count new documents in these columns: by their words, or a bare matrix by position."""
        if isinstance(data, Documents):
            return data
        self._check_shards(data)
        source = as_input(data, self)
        passages, pooling = self.cut(source)
        count = partial(self._read_rows, passages, model_name)
        is_kept = isinstance(passages, Corpus) and self.named
        documents = passages.as_read_by(self, count) if is_kept else count()
        return replace(documents.with_source(source), pooling=pooling, index=index_of(data))

    def _read_rows(self, data: Any, model_name: str) -> Documents:
        if not isinstance(data, list | Corpus):
            return self._bag(self._of_this_width(data, model_name))
        if isinstance(data, Corpus) and self.named and not data.named:
            return self._bag(self._numbered(data, model_name))
        if isinstance(data, Corpus) and data.named and not self.named:
            # The model was fitted on a bare matrix, perhaps this one.
            self._of_this_width(data.counts, model_name)
            return Lexicon.of_corpus(data).align(data.term_counts, data.terms)
        counts, words = self.every_word(data)
        is_frame = isinstance(data, Corpus) and data.origin.get("format") == COUNT_FRAME
        if is_frame and (self.columns_of(words) < 0).all():
            raise LatentiaError(
                f"None of the data frame's columns, such as {words[0]!r}, is a word of the model. "
                "Name each column by its word, or give a bare matrix in the model's order."
            )
        return self.align(counts, words)

    def bags(
        self, data: Any, model_name: str, with_columns: bool = False
    ) -> Callable[[], Iterable[Documents]]:
        """Return a way to go through new documents, a shard at a time if they are in shards.

        The ids and columns of shards are in files of their own, read only ``with_columns``.
        """
        if not isinstance(data, ShardedCorpus) or self.named != data.named:
            bag = self.read(data, model_name)
            return lambda: [bag]
        self._check_shards(data)
        data = data.with_phrases(self.phrases)
        columns = self.columns_of(data.terms)
        stream = data.stream(columns, len(self.words))
        left_out = self._left_out(columns, data.spelling_statistics().totals, data.terms)

        def each() -> Iterator[Documents]:
            names, labels = data.labels()
            for load in stream.loaders:
                shard, pooling = self._cut_shard(load(), data)
                counts = shard.counts(shard.rows(), stream.targets, stream.width)
                if not (data.in_order or "passages" in data.extras):
                    self._check_short(counts)
                bag = self._bag(counts, *((0, 0) if shard.first_row else left_out))
                bag = replace(bag, pooling=pooling)
                if with_columns:
                    ids, *cells = zip(*islice(labels, len(bag)), strict=True)
                    bag = replace(bag, ids=ids, columns=dict(zip(names, cells, strict=True)))
                yield bag

        return each

    def _cut_shard(self, shard: Shard, data: ShardedCorpus) -> tuple[Shard, Pooling]:
        if self.passages is None or "passages" in data.extras or not data.in_order:
            return shard, Pooling()
        starts, pooling = cut_evenly(shard.starts, self.passages)
        return replace(shard, starts=starts), pooling

    def _check_shards(self, data: object) -> None:
        if isinstance(data, ShardedCorpus) and self.named and data.in_order:
            data.check_reader(self.tokenizer, self.analysis)

    def tokens(self, data: Corpus | list[str | list[str]]) -> Tokens | None:
        """Split documents as the model's own were. Counts have no order, and give None."""
        if isinstance(data, Corpus):
            if data.texts is None:
                return None
            if self.reads_like(data):
                return phrasing.join(data.tokens(), self.phrases)
            data = data.texts
        if self.analysis and any(isinstance(text, str) and text for text in data):
            split = self.analysis.splitter(self.spellings, self.stop.words)
            data = [split(text) if isinstance(text, str) else text for text in data]
        tokens = tokens_of(data, self.tokenizer)
        if not self.named and not all(word.isdecimal() for word in tokens.words):
            raise LatentiaError(
                "This model was fitted on counts without a vocabulary, so it cannot read text. "
                "Give it counts, or fit it on text."
            )
        return phrasing.join(tokens, self.phrases)

    def find(self, columns: Integers, documents: Documents) -> tuple[Integers, Integers] | None:
        """Return each token's place in ``columns`` or -1, and where each passage starts.

        Counts give None.
        """
        if documents.texts is None:
            return None
        data, _ = self.cut(documents.source)
        if (tokens := self.tokens(data)) is None:
            return None
        places = np.full(len(self.words) + 1, -1, np.int32)
        places[columns] = np.arange(len(columns))
        return places[self.columns_of(tokens.words)][tokens.ids], tokens.starts

    def fingerprints(self, data: Any) -> Fingerprints:
        """Return the digests of some documents. Counts have no word order, and so have none."""
        if isinstance(data, ShardedCorpus) and data.in_order:
            data = data.with_phrases(self.phrases)
            stream = data.stream(self.columns_of(data.terms), len(self.words))
            shards = (self._cut_shard(load(), data)[0] for load in stream.loaders)
            return Fingerprints.of(digests_of(stream.targets[s.ids], s.starts) for s in shards)
        if isinstance(data, list | Corpus) and (tokens := self.tokens(self.cut(data)[0])):
            columns = self.columns_of(tokens.words)[tokens.ids]
            return Fingerprints.of([digests_of(columns, tokens.starts)])
        return Fingerprints.of([])

    def every_word(self, data: Corpus | list[str | list[str]]) -> tuple[Counts, list[str]]:
        """Count all the tokens of some documents, and return the word of each column."""
        if isinstance(data, Corpus) and (
            data.texts is None or (self.reads_like(data) and data.phrases == self.phrases)
        ):
            return data.term_counts, data.terms
        tokens: Any = self.tokens(data)
        return tokens.counts(), tokens.words

    def searchable(self, documents: Documents) -> tuple[Counts, list[str], str]:
        """Count each token as spelled, stop words included. Return its word and its tokenizer."""
        corpus = documents.corpus
        if corpus and corpus.named and not corpus.phrases:
            return corpus.term_counts, corpus.terms, corpus.tokenizer
        if corpus and corpus.named:
            return corpus.tokens().counts(), corpus.tokens().words, corpus.tokenizer
        if corpus or documents.texts is None:
            return documents.counts, self.words, self.tokenizer
        tokens = tokens_of(documents.texts, self.tokenizer)
        return tokens.counts(), tokens.words, self.tokenizer

    def spelled_out(self, data: Any) -> tuple[Counts, list[str], Tokens | None]:
        """Return :meth:`every_word` and :meth:`tokens`, of documents whose words have spellings."""
        data = as_input(data, self)
        if not (
            self.named and (isinstance(data, list) or (isinstance(data, Corpus) and data.named))
        ):
            raise LatentiaError(
                "An open vocabulary spells words, so the model and the documents need to have "
                "words. Give text, or counts with their vocabulary."
            )
        tokens = self.tokens(data)
        return (tokens.counts(), tokens.words, tokens) if tokens else (*self.every_word(data), None)

    def columns_of(self, words: Iterable[str]) -> Integers:
        """Return each word's column, or -1 if it has none."""
        words = list(words)
        columns = np.fromiter(map(self.spellings.get, words, repeat(-1)), np.int32, len(words))
        if self.merges_spellings:
            new = np.flatnonzero(columns < 0).tolist()
            found = map(self._key_columns.get, self._keys(words[place] for place in new))
            for place, column in zip(new, found, strict=True):
                if column is not None and words[place] not in self.stop:
                    columns[place] = column
        return columns

    def _of_this_width(self, counts: Counts, model_name: str) -> Counts:
        if counts.shape[1] != len(self.words):
            raise LatentiaError(
                f"X has {counts.shape[1]} features, but {model_name} is expecting "
                f"{len(self.words)} features as input. Give one column for each word of the "
                "model's vocabulary, in its order."
            )
        return counts

    def _numbered(self, corpus: Corpus, model_name: str) -> Counts:
        counts = corpus.term_counts
        if corpus.origin.get("format") == "ldac" and counts.shape[1] < len(self.words):
            # The format does not state its width, so the last words may simply not occur.
            counts = move_columns(counts, np.arange(counts.shape[1]), len(self.words))
        return self._of_this_width(counts, model_name)

    def align(self, counts: Counts, words: Sequence[str]) -> Documents:
        """Move the counts of any words into these columns."""
        targets = self.columns_of(words)
        left_out = self._left_out(targets, counts.sum(axis=0), words)
        return self._bag(move_columns(counts, targets, len(self.words)), *left_out)

    def _left_out(self, targets: Integers, totals: Floats, words: Sequence[str]) -> tuple[int, int]:
        """Return the unknown tokens and the stop words, among the words that have no column."""
        absent = np.flatnonzero((targets < 0) & (totals > 0))
        stopped = self.stop.among([words[column] for column in absent.tolist()])
        return round(totals[absent[~stopped]].sum()), round(totals[absent[stopped]].sum())
