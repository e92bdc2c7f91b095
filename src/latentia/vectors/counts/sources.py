"""From text, or from counts in any form, to a table of counts and its words."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from latentia.core import progress
from latentia.core.arrays import Integers
from latentia.core.compute.executor import Executor
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError
from latentia.core.storage.spool import Spool
from latentia.text.corpus import Corpus
from latentia.text.lexicon import Lexicon, as_input
from latentia.text.loading import read_source
from latentia.text.reading.source import Source, are_paths, described
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.shards.writing import write_shards
from latentia.text.words import phrases as phrasing
from latentia.text.words import streams
from latentia.text.words.stop_words import (
    LONG,
    StopList,
    for_token_lists,
    missed_language,
    stop_list,
)
from latentia.text.words.tokenizer import STANDARD, tokenizer_of
from latentia.text.words.tokens import BREAK, Tokens
from latentia.vectors.counts import files, frames, windows
from latentia.vectors.counts.table import CooccurrenceTable, MemoryBudget

_COUNT_FORMATS = {".bin": "stanford", ".npz": "npz", ".mtx": "mtx"}
#: English stop words that start many names, which word vectors should have.
_IN_NAMES = {"new", "great", "general", "high", "little", "old"}
_TOKEN_SHARE, _SEGMENT_SHARE = 1 / 12, 1 / 4  # of the memory
_BYTES_PER_TOKEN = 16  # in a segment, with its index and their copies
_MAX_PER_SEGMENT = 1 << 28  # tokens, so that a place fits 32 bits


@dataclass(frozen=True)
class CountingOptions:
    """How text becomes counts."""

    tokenizer: str | None
    min_count: int
    max_words: int | None
    window: windows.Window
    phrases: bool = False


@dataclass(frozen=True)
class Counted:
    """A table, its words, and for text the tokens that were counted and those left out as rare."""

    table: CooccurrenceTable
    lexicon: Lexicon
    n_tokens: int | None = None
    n_rare_tokens: int | None = None


def gather(
    data: Any,
    vocabulary: Any,
    options: CountingOptions,
    budget: MemoryBudget,
    spool: Spool,
    workers: ThreadPool,
    cluster: Executor | None = None,
) -> Counted:
    """Return the counts of whatever ``GloVe.fit`` takes."""
    source = Source.of(data) if isinstance(data, str | os.PathLike) or are_paths(data) else data
    if isinstance(source, Source):
        format = source.layout.format or _COUNT_FORMATS.get(source.path.suffix.lower())
        if format == "stanford":
            words = _words(vocabulary or source.path.with_name("vocab.txt")) or []
            table = files.read_stanford(source.path, len(words), budget, spool)
            return Counted(table, Lexicon.of_words(words, len(words)))
        data = files.read_matrix(source.path, format) if format in ("npz", "mtx") else source
    if frames.holds_counts(data):
        data, vocabulary = frames.labelled_counts(data, _words(vocabulary))
    elif not isinstance(data, Source | ShardedCorpus):
        data = as_input(data)
    if scipy.sparse.issparse(data):
        if options.phrases:
            raise LatentiaError("Counts have no phrases. Give the text, or leave that option out.")
        return _of_matrix(data, _words(vocabulary), spool)
    if vocabulary is not None:
        raise LatentiaError("A vocabulary goes with counts. Text has its own, so leave it out.")
    numbers: dict[str, int] = {}
    name = data.path if isinstance(data, Source) else "The input"
    with budget.spool(_TOKEN_SHARE) as tokens, ExitStack() as stack:
        is_file = isinstance(data, Source) and data.origin["format"] != "shards"
        if is_file and (cluster is not None or options.phrases):
            scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=budget.folder))
            folder = Path(scratch, "shards")
            write_shards(data, folder, options.tokenizer, None, cluster or workers)
            data = ShardedCorpus(folder)
        pieces, tokenizer, phrases = _stream(data, options, numbers)
        handles, totals = _keep(pieces, numbers, tokens)
        if isinstance(source, Source):
            progress.remark(f"Read {source.path} ({described(source.origin)}).")
        words, kept = _choose(list(numbers), totals, options, name)
        ranks = np.full(len(numbers) + 1, -2, np.int32)
        ranks[kept] = np.arange(len(kept))
        ranks[BREAK] = BREAK
        numbers.clear()
        # Rare words go before the window is laid over the text.
        frequent = (ids[ids >= BREAK] for ids in (ranks[tokens.get(t)] for t in handles))
        size = min(_MAX_PER_SEGMENT, int(_SEGMENT_SHARE * budget.memory / _BYTES_PER_TOKEN) + 1)
        table = windows.count(frequent, totals[kept], options.window, size, spool, workers, cluster)
    n_tokens = int(totals[kept].sum())
    lexicon = Lexicon(words, tokenizer=tokenizer, phrases=phrases)
    return Counted(table, lexicon, n_tokens, int(totals.sum()) - n_tokens)


def _stream(
    data: Any, options: CountingOptions, numbers: dict[str, int]
) -> tuple[Iterator[Integers], str, phrasing.Phrases]:
    """Return the tokens, the name of their tokenizer, and the phrases that are joined in them."""
    if isinstance(data, Source):
        if (pieces := data.pieces()) is not None:
            tokenizer = tokenizer_of(None, options.tokenizer)
            return streams.numbered(pieces, tokenizer, numbers), tokenizer, ()
        data = read_source(data, tokenizer=options.tokenizer, language="none")
    if isinstance(data, ShardedCorpus) and data.in_order:
        if options.phrases and not data.phrases:
            data = data.with_phrases(_phrases(data.sample_tokens()))
        return data.numbered(numbers), data.tokenizer, data.phrases
    if not isinstance(data := as_input(data), Corpus):
        data = Corpus(data, tokenizer=options.tokenizer, language="none")
    phrases = data.phrases or (_phrases(data.tokens()) if options.phrases else ())
    tokens = phrasing.join(data.tokens(), phrases)
    return streams.renumbered(tokens, numbers), data.tokenizer, phrases


def _phrases(tokens: Tokens) -> phrasing.Phrases:
    """Learn phrases without the common words of the language that the text seems to be in."""
    totals = np.bincount(tokens.ids, minlength=len(tokens.words)).tolist()
    language = missed_language(dict(zip(tokens.words, totals, strict=True)), StopList())
    stop = stop_list(STANDARD, f"{language or 'en'}-{LONG}", None, keep_numbers=False)
    stop = replace(stop, words=stop.words - _IN_NAMES | {"unk", "<unk>"})
    phrases = phrasing.learn(tokens, for_token_lists(stop, tokens.words, "en", keep_numbers=False))
    progress.remark(f"Phrases joined into single words: {sum(map(len, phrases)):,}.")
    return phrases


def _keep(
    pieces: Iterable[Integers], numbers: dict[str, int], spool: Spool
) -> tuple[list[Any], Integers]:
    """Store a stream, and count its words."""
    handles = []
    totals = np.zeros(0, np.int64)
    with progress.task("Reading tokens") as advance:
        for ids in pieces:
            handles.append(spool.put(ids))
            latest = np.bincount(ids[ids >= 0], minlength=len(numbers))
            latest[: len(totals)] += totals
            totals = latest
            advance(len(ids))
    return handles, totals


def _choose(
    words: list[str], totals: Integers, options: CountingOptions, name: object
) -> tuple[list[str], list[int]]:
    """Return the frequent words and their numbers, by falling count and then by spelling."""
    kept = sorted(np.flatnonzero(totals >= options.min_count).tolist(), key=words.__getitem__)
    kept = sorted(kept, key=totals.tolist().__getitem__, reverse=True)[: options.max_words]
    if not kept:
        raise LatentiaError(
            f"{name} has no words left: none of its {totals.sum():,} tokens occurs "
            f"{options.min_count} times. Give more text, or lower the minimum count."
        )
    return [words[number] for number in kept], kept


def _words(vocabulary: Any) -> list[str] | None:
    if isinstance(vocabulary, str | os.PathLike):
        return files.read_vocabulary(Path(vocabulary))
    return None if vocabulary is None else list(vocabulary)


def _of_matrix(counts: Any, words: list[str] | None, spool: Spool) -> Counted:
    if counts.shape[0] != counts.shape[1]:
        raise LatentiaError(
            f"Co-occurrence counts must be words × words, but are {counts.shape[0]:,} × "
            f"{counts.shape[1]:,}. Give a square matrix, or the text."
        )
    lexicon = Lexicon.of_words(words, counts.shape[0])
    table = CooccurrenceTable(np.diff(counts.indptr), 1, spool)
    table.add_matrix(counts)
    return Counted(table, lexicon)
