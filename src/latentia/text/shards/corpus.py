"""A corpus that was tokenised to disk, and stays there."""

from __future__ import annotations

import copy
import json
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
import numpy as np
import scipy.sparse
from msgspec import Meta

from latentia.core import progress
from latentia.core.arrays import Counts, Integers, offsets
from latentia.core.compute import memory
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.storage import model_file
from latentia.core.storage.records import Count, Size, Stored
from latentia.io.types.rules import CellRules
from latentia.text import duplicates
from latentia.text.corpus import AbstractCorpus, Corpus, Describe
from latentia.text.counts import canonical
from latentia.text.inputs import excerpt
from latentia.text.reading.source import INDEX
from latentia.text.shards.shard import Shard, Stream
from latentia.text.words import defaults
from latentia.text.words import phrases as phrasing
from latentia.text.words.analyzer import Analyzer
from latentia.text.words.entries import Entry
from latentia.text.words.options import WordOptions
from latentia.text.words.statistics import BIN_STARTS, TermStatistics
from latentia.text.words.tokenizer import forerunner, tokenizer_named, tokenizer_of
from latentia.text.words.tokens import BREAK, Tokens

KIND = "shards"
#: The tokens that stand for the corpus in work that does not stream.
SAMPLE_TOKENS = 5_000_000
_BYTES_PER_TOKEN = 40  # in memory


class _Index(msgspec.Struct):
    words: list[str]
    tokenizer: str
    language: str | None
    named: bool
    in_order: bool
    column: str | None
    columns: list[str]
    shards: Annotated[list[tuple[Size, Count, Count, Count]], Meta(min_length=1)]
    token_lists: bool = False
    passages: Size | None = None
    cells: CellRules = CellRules()


def shard_file(folder: Path, number: int, part: str) -> Path:
    """Return the path of a shard's "tokens" or "labels"."""
    return folder / f"{number:06}.{part}"


class ShardedCorpus(AbstractCorpus):
    """Documents as memory-mapped shards. :func:`shard_corpus` and :func:`read_corpus` make one.

    It has a length, a ``vocabulary`` and a ``shape`` as a :class:`Corpus` has. Topic models, their
    scoring and GloVe stream over it; anything else reads it into memory.
    """

    #: Shards number the words as they first came. This is each one's place in ``terms``.
    _ranks: Integers
    _joiner: phrasing.Joiner | None = None
    _merged: TermStatistics | None = None

    def __init__(self, folder: Path, **words: Any) -> None:
        self._folder = folder
        self._checked = set[int]()  # the shards that have passed their checksums
        self._readers = set[str]()  # the other tokenizers that have been warned of
        stored = model_file.read(folder / INDEX)
        try:
            self._open(stored)
        except (ValueError, TypeError, LookupError) as error:
            raise self._damaged(folder / INDEX, error) from error
        options = WordOptions.of(**words)
        self._take_rules(options, self._rules_for(options))
        self.stop_list = self.settled_stop_list()
        self._plain = copy.copy(self)
        phrases = self.listed_phrases(self.stop_list.phrases)
        if options.phrases:
            phrases = phrasing.learn(self.sample_tokens(), self.stop_list, phrases)
        if phrases:
            self._join(phrases)

    def listed_phrases(self, entries: Sequence[Entry]) -> phrasing.Phrases:
        """Return the runs of words that fit some phrases, which takes a pass over the shards."""
        if not (entries and self.in_order):
            return ()
        terms = self._plain.terms
        stream = self._plain.stream(np.arange(len(terms)))
        shards = (load() for load in stream.loaders)
        parts = ((stream.targets[shard.ids], shard.starts) for shard in shards)
        return phrasing.listed(terms, parts, entries, self.keys_of)

    def _rules_for(self, options: WordOptions) -> WordOptions:
        """Resolve the options, and refuse those that it is too late for."""
        index = self._index
        if options.phrases and not self.in_order:
            raise LatentiaError(
                f"{self._folder}: holds counts, which have no phrases. Shard the text."
            )
        if options.passages not in (None, index.passages):
            raise LatentiaError(
                f"{self._folder}: shards have no sentence ends left to cut at. Give "
                f"{option('passages')} when you make the shards."
            )
        if options.drop_duplicates:
            raise LatentiaError(
                f"{self._folder}: duplicates are not dropped from shards. Give "
                f"{option('drop_duplicates', True)} when you make the shards."
            )
        options = replace(
            options, language=options.language or index.language, passages=index.passages
        )
        if options.tokenizer and options.tokenizer != self.tokenizer:
            # "standard" stands for the rules that it had when the shards were made.
            with defaults.in_force(replace(defaults.current(), tokenizer=self.tokenizer)):
                self._check_tokenizer(tokenizer_of(options.language, options.tokenizer))
        tokenizer = self.tokenizer if self.in_order else None
        return options.resolved(tokenizer, self.terms if index.token_lists else None)

    def read_with(self, options: WordOptions) -> Self:
        """Return the same documents under other word options."""
        twin = type(self)(self._folder, **vars(options))
        twin.origin = self.origin
        return twin

    def sample_tokens(self) -> Tokens:
        """Return documents from all over the corpus, with about ``SAMPLE_TOKENS`` tokens."""
        share = SAMPLE_TOKENS / max(1, float(self._statistics.totals.sum()))
        shards = map(self._load, range(len(self.shards)))
        parts = [shard.tokens(shard.rows(high=share)) for shard in shards]
        lengths = np.concatenate([np.diff(part.starts) for part in parts])
        ids = np.concatenate([self._ranks[part.ids] for part in parts])
        return Tokens(self.terms, ids, offsets(lengths))

    def first_duplicates(self) -> tuple[duplicates.Duplicates, int]:
        """Find the duplicates in the first shards. Also return how many documents they have."""
        ends = np.cumsum([n_tokens for _, n_tokens, *_ in self.shards])
        parts = list(map(self._load, range(max(1, int((ends <= SAMPLE_TOKENS / 2).sum())))))
        lengths = np.concatenate([np.diff(part.starts) for part in parts])
        tokens = Tokens(self.terms, np.concatenate([part.ids for part in parts]), offsets(lengths))
        if self.in_order:
            return duplicates.of_tokens(tokens), len(lengths)
        return duplicates.of_counts(tokens.counts()), len(lengths)

    def with_phrases(self, phrases: phrasing.Phrases) -> ShardedCorpus:
        """Return the corpus counted with other phrases, which takes a pass over it."""
        if phrases == self.phrases or not self.in_order:
            return self
        twin: ShardedCorpus = copy.copy(self._plain)
        twin._plain = self._plain
        if phrases:
            twin._join(phrases)
        return twin

    def _join(self, phrases: phrasing.Phrases) -> None:
        """Have each shard's phrases joined as it is loaded."""
        self._joiner = phrasing.Joiner([self.terms[rank] for rank in self._ranks], phrases)
        ordered = Tokens(self._joiner.words, np.arange(len(self._joiner.words)), np.zeros(1, int))
        ordered = ordered.sorted()
        self.phrases = phrases
        self.terms, self._ranks = ordered.words, ordered.ids
        self._statistics = self._counted(np.arange(len(self.terms), dtype=np.int32))

    def _counted(self, targets: Integers) -> TermStatistics:
        stream = self.stream(targets)
        totals = np.zeros(stream.width)
        spread = np.zeros(stream.width, np.int64)
        lengths = np.zeros(len(BIN_STARTS), np.int64)
        with progress.task("Counting", len(stream.loaders)) as advance:
            for load in stream.loaders:
                counts = (shard := load()).counts(shard.rows(), stream.targets, stream.width)
                part = TermStatistics.of(counts, self.terms)
                totals += part.totals
                spread += part.document_frequency
                lengths += part.lengths
                advance(1)
        return TermStatistics(self.terms, totals, spread, lengths)

    def _sample(self, n_tokens: int) -> Counts:
        share = n_tokens / max(1, float(self._statistics.totals.sum()))
        return self.stream(np.arange(len(self.terms))).sample(share)[1]

    def _merged_statistics(self, targets: Integers) -> TermStatistics:
        self._merged = self._merged or self._counted(targets)
        return self._merged

    def _open(self, stored: Stored) -> None:
        self._index = index = msgspec.convert(stored.state, _Index)
        self.terms, self.named = index.words, index.named
        self.tokenizer, self.in_order = index.tokenizer, index.in_order
        self.shards = index.shards
        self.origin = {"path": str(self._folder), "format": KIND} | index.cells.stored()
        if index.column:
            self.origin["column"] = index.column
        self._first_rows = offsets(np.array([n_documents for n_documents, *_ in self.shards]))
        arrays = stored.arrays
        self._ranks = arrays["ranks"].astype(np.int32)
        counts = arrays["totals"], arrays["spread"], arrays["lengths"]
        self._statistics = TermStatistics(self.terms, *counts)
        tokenizer_named(self.tokenizer)
        if not (
            stored.kind == KIND
            and np.array_equal(np.sort(self._ranks), np.arange(len(self.terms)))
            and arrays["totals"].shape == arrays["spread"].shape == self._ranks.shape
            and arrays["lengths"].shape == BIN_STARTS.shape
            and len(set(self.terms)) == len(self.terms)
            and all((array >= 0).all() for array in arrays.values())
            and arrays["totals"].sum() == sum(n_tokens for _, n_tokens, *_ in self.shards)
            and arrays["lengths"].sum() == sum(n_documents for n_documents, *_ in self.shards)
        ):
            raise ValueError("its parts do not fit one another")

    def _damaged(self, path: Path, cause: object) -> LatentiaError:
        return LatentiaError(f"{path}: is damaged or missing ({cause}). Make the shards again.")

    def check_reader(self, tokenizer: str, analysis: Analyzer | None) -> None:
        """Refuse a model that splits text in another way, or warn if the two ways are akin."""
        if analysis is not None and self.in_order:
            if self.tokenizer == "whitespace" and not analysis.gives_plain_words:
                return  # they are taken for the model's own terms, as token lists are
            if not analysis.gives_plain_words or analysis.refusal:
                raise LatentiaError(
                    f"{self._folder}: shards lack the capitals and n-grams that this model reads. "
                    "Give it the text."
                )
        if forerunner(tokenizer) != forerunner(self.tokenizer):
            self._check_tokenizer(tokenizer)
        elif self.in_order and tokenizer not in {self.tokenizer, *self._readers}:
            self._readers.add(tokenizer)
            warn(
                f"{self._folder}: was split by the {self.tokenizer} tokenizer, the model's text "
                f"by {tokenizer}. Hyphens, tags and some spellings are read differently. For the "
                "model's own tokens, give the text, or make shards with "
                f"{option('tokenizer', tokenizer)}."
            )

    def _check_tokenizer(self, tokenizer: str) -> None:
        """Refuse another tokenizer than the one that split the text."""
        if self.in_order and tokenizer != self.tokenizer:
            raise LatentiaError(
                f"{self._folder}: was split by the {self.tokenizer} tokenizer, not {tokenizer}. "
                "Make the shards again with that one."
            )

    def spelling_statistics(self) -> TermStatistics:
        """Return the counts in the index."""
        return self._statistics

    def __len__(self) -> int:
        return int(self._first_rows[-1])

    def __repr__(self) -> str:
        return f"<Corpus: {len(self):,} documents in {len(self.shards):,} shards>"

    def _load(self, number: int) -> Shard:
        (n_documents, n_tokens, check, _) = self.shards[number]
        path = shard_file(self._folder, number, "tokens")
        try:
            numbers = np.asarray(np.memmap(path, "<i4", "r"))
            lengths, ids = numbers[:n_documents], numbers[n_documents:]
            if number not in self._checked and not (
                zlib.crc32(numbers.data) == check
                and (len(lengths), lengths.sum(), len(ids)) == (n_documents, n_tokens, n_tokens)
                and numbers.min() >= 0
                and ids.max(initial=-1) < len(self._index.words)
            ):
                raise ValueError("it does not match its checksum")
        except (OSError, ValueError) as error:
            raise self._damaged(path, error) from error
        self._checked.add(number)
        stored = ids, offsets(lengths)
        joined, starts = self._joiner(*stored) if self._joiner else stored
        return Shard(int(self._first_rows[number]), starts, joined)

    def stream(self, columns: Integers | None = None, width: int | None = None) -> Stream:
        """Give each of ``terms`` a column, or -1. By default they are those of ``vocabulary``."""
        if columns is None:
            columns, width = self.term_columns(), len(self.kept)
        loaders = [partial(self._load, number) for number in range(len(self.shards))]
        return Stream(loaders, columns[self._ranks], len(columns) if width is None else width)

    def _rows_of(self, number: int) -> list[list[Any]]:
        """Return the id and the other columns of each document in a shard."""
        n_documents, _, _, check = self.shards[number]
        path = shard_file(self._folder, number, "labels")
        first = self._first_rows[number] + 1
        try:
            if zlib.crc32(text := path.read_bytes()) != check:
                raise ValueError("it does not match its checksum")
            labels = json.loads(text)
            blanks = [None] * n_documents
            ids = labels["ids"] or list(map(str, range(first, first + n_documents)))
            columns = (labels["columns"].get(name, blanks) for name in self._index.columns)
            return list(map(list, zip(ids, *columns, strict=True)))
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise self._damaged(path, error) from error

    def labels(self) -> tuple[list[str], Iterable[Sequence[Any]]]:
        """Return the other columns' names, and each document's id followed by its values."""
        return self._index.columns, chain.from_iterable(map(self._rows_of, range(len(self.shards))))

    def numbered(self, numbers: dict[str, int]) -> Iterator[Integers]:
        """Yield the tokens as :func:`.streams.numbered` does, and fill the empty ``numbers``."""
        numbers |= {self.terms[rank]: number for number, rank in enumerate(self._ranks)}
        shards = map(self._load, range(len(self.shards)))
        return (np.insert(shard.ids, shard.starts[1:], BREAK) for shard in shards)

    def describer(self) -> Describe:
        """Return the function from a row to its document's id and excerpt."""
        rows_of = lru_cache(8)(self._rows_of)

        def describe(row: int) -> tuple[str, str]:
            number = int(np.searchsorted(self._first_rows, row, side="right")) - 1
            shard = self._load(number)
            ids = shard.tokens(np.array([row - shard.first_row])).ids
            ids = ids[:200] if self.in_order else np.argsort(-np.bincount(ids))[: len({*ids})][:20]
            words = [self.terms[word] for word in self._ranks[ids]]
            return rows_of(number)[row - shard.first_row][0], excerpt(words)

        return describe

    def in_memory(self, max_tokens: float = math.inf) -> Corpus:
        """Read all the documents, or so many from all over the corpus as have this many tokens."""
        n_tokens = float(self._statistics.totals.sum())
        share = min(1, max_tokens / max(1, n_tokens))
        name = f"{self._folder}: reading it whole"
        memory.require(_BYTES_PER_TOKEN * share * n_tokens, name, "Give a part of the corpus.")
        words = np.array(self._plain.terms, object)
        stream = self._plain.stream(np.arange(len(words)))
        labels = list[list[Any]]()
        parts = list[Any]()
        for number, load in enumerate(stream.loaders):
            shard = load()
            rows = shard.rows(high=share)
            labels += map(self._rows_of(number).__getitem__, rows)
            if self.in_order:
                tokens = shard.tokens(rows)
                documents = np.split(words[stream.targets[tokens.ids]], tokens.starts[1:])[:-1]
                parts += [document.tolist() for document in documents]
            else:
                parts.append(shard.counts(rows, stream.targets, stream.width))
        if share < 1:
            progress.remark(f"Working on a sample of {len(labels):,} of {len(self):,} documents.")
        if self.in_order:
            corpus = Corpus(parts, tokenizer=self.tokenizer, language="none")
            corpus = corpus.with_phrases(self.phrases) if self.phrases else corpus
        else:
            counts = canonical(scipy.sparse.vstack(parts, format="csr"))
            named = self.terms if self.named else None
            corpus = Corpus.of_counts(counts, named, self.stop_list, self.limits)
        ids, *columns = zip(*labels, strict=True)
        corpus.set_labels(ids, dict(zip(self._index.columns, columns, strict=True)))
        corpus.origin, corpus.stemmer, corpus.extras = self.origin, self.stemmer, self.extras
        corpus.merges_hyphens = self.merges_hyphens
        corpus.options = corpus.rules = self.rules
        corpus.select_words(self.stop_list, self.limits)
        if self._index.passages:  # a document's passages are neighbours, and share its id
            corpus.owners = np.cumsum([0, *(a != b for a, b in pairwise(ids))])
        return corpus
