"""Tokenise a corpus of any size to shards on disk."""

import hashlib
import json
import os
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from latentia.core import progress
from latentia.core.arrays import Counts, Integers
from latentia.core.compute.executor import Executor, executor_for
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError, option
from latentia.core.interface import Layout
from latentia.core.storage import model_file
from latentia.core.storage.atomic import new_folder, replacing
from latentia.core.storage.records import Stored
from latentia.io.frames import columns_of, from_arrow, is_table, plain
from latentia.io.tables import batched
from latentia.io.types.rules import CellRules
from latentia.text.corpus import AbstractCorpus, Corpus
from latentia.text.inputs import as_text
from latentia.text.passages import cut
from latentia.text.reading.source import COUNT_READERS, INDEX, Source, are_paths, column_option
from latentia.text.reading.texts import Documents, from_tables, without_missing
from latentia.text.shards.corpus import KIND, ShardedCorpus, shard_file
from latentia.text.shards.shard import Shard
from latentia.text.words import streams
from latentia.text.words.statistics import BIN_STARTS, TermStatistics
from latentia.text.words.stop_words import stop_list
from latentia.text.words.tokenizer import tokenizer_for, tokenizer_named, tokenizer_of
from latentia.text.words.tokens import Tokens

SHARD_CHARACTERS = 1 << 21  # of text in a shard: some 400,000 tokens, a moment's work for a thread
_MAX_TOKENS = 2**31 - 1  # in one shard


@dataclass(frozen=True)
class _Piece:
    """A shard in its own numbering of the words."""

    ids: Integers
    lengths: Integers
    statistics: TermStatistics


def _tokenise(tokenizer: str, texts: Sequence[str | Sequence[str]]) -> _Piece:
    strings = [text for text in texts if isinstance(text, str)]
    all_text = len(strings) == len(texts)
    tokens = streams.split(strings, tokenizer) if all_text else Tokens.of(texts, tokenizer)
    statistics = TermStatistics.of(tokens.counts(), tokens.words)
    return _Piece(tokens.ids, np.diff(tokens.starts), statistics)


class _Writer:
    """Numbers the words as they come, writes each shard, and at the end the index."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shards = list[list[int]]()
        self.columns: dict[str, Sequence[Any]] = {}  # only their names are kept
        self.numbers: dict[str, int] = {}
        self._frequencies = np.zeros((2, 0))
        self._lengths = np.zeros(len(BIN_STARTS), np.int64)

    def add(self, piece: _Piece, documents: Documents) -> None:
        numbers, statistics = self.numbers, piece.statistics
        ours = np.array(
            [numbers.setdefault(word, len(numbers)) for word in statistics.words], np.int32
        )
        if len(numbers) > self._frequencies.shape[1]:
            self._frequencies = np.pad(self._frequencies, ((0, 0), (0, len(numbers))))
        self._frequencies[:, ours] += statistics.totals, statistics.document_frequency
        self._lengths += statistics.lengths
        self.columns |= dict.fromkeys(documents.columns, ())
        parts = {
            "tokens": np.concatenate([piece.lengths, ours[piece.ids]]).astype("<i4").tobytes(),
            "labels": json.dumps({"ids": documents.ids, "columns": documents.columns}).encode(),
        }
        for part, content in parts.items():
            with replacing(shard_file(self._folder, len(self._shards), part)) as stream:
                stream.write(content)
        self._shards.append([len(piece.lengths), len(piece.ids), *map(zlib.crc32, parts.values())])

    def close(self, state: dict[str, Any]) -> None:
        if not self._shards:
            raise LatentiaError("There are no documents. Give at least one.")
        words = sorted(self.numbers) if state["in_order"] else list(self.numbers)
        stored = np.array([self.numbers[word] for word in words], np.int64)
        arrays = {
            "ranks": np.argsort(stored).astype(np.int32),
            "totals": self._frequencies[0, stored],
            "spread": self._frequencies[1, stored].astype(np.int64),
            "lengths": self._lengths,
        }
        state |= {"words": words, "shards": self._shards, "columns": list(self.columns)}
        model_file.write(self._folder / INDEX, Stored(KIND, {}, state, arrays))


def _write_counts(source: Source, writer: _Writer) -> dict[str, Any]:
    def spelled(counts: Counts) -> _Piece:
        if (counts.data % 1).any() or counts.data.sum() > _MAX_TOKENS:
            raise LatentiaError(
                f"{source.path}: shards hold tokens, so counts must be whole and of ordinary size."
            )
        shard = Shard.of_counts(counts, slice(0, counts.shape[0]))
        names = words or list(map(str, range(counts.shape[1])))
        return _Piece(shard.ids, np.diff(shard.starts), TermStatistics.of(counts, names))

    words, batches = source.count_batches(SHARD_CHARACTERS)
    for counts in batches:
        if counts.shape[0]:
            writer.add(spelled(counts), Documents([]))
    tokenizer = tokenizer_for(list(writer.numbers))
    return {"tokenizer": tokenizer, "named": words is not None, "in_order": False, "column": None}


def _write_text(
    batches: Iterator[Documents],
    tokenizer: str | None,
    language: str | None,
    writer: _Writer,
    executor: Executor,
) -> dict[str, Any]:
    first = next(batches, Documents([]))
    tokenizer = tokenizer_of(language, tokenizer, first.texts)
    listed = tokenizer == "whitespace" and any(isinstance(text, list) for text in first.texts)
    stop_list(tokenizer, language, None, True)  # a mistake shows now, not after the long work
    waiting: deque[Documents] = deque()

    def texts() -> Iterator[Sequence[str | Sequence[str]]]:
        for documents in chain([first] if first.texts else [], batches):
            waiting.append(documents)
            yield documents.texts

    with progress.task("Splitting into tokens") as advance:
        for piece in executor.map_shared(_tokenise, tokenizer, texts()):
            writer.add(piece, waiting.popleft())
            advance(len(piece.lengths))
    state = {"tokenizer": tokenizer, "named": True, "in_order": True, "column": first.text_column}
    return state | ({"token_lists": True} if listed else {})


def _reshaped(
    batches: Iterator[Documents], passages: int | None, drop_duplicates: bool
) -> Iterator[Documents]:
    """Drop the documents that came before word for word, and cut the others into passages."""
    seen = set[bytes]()
    n_rows = 0
    n_dropped = 0
    split = tokenizer_named("whitespace")
    for batch in batches:
        rows = []
        texts = list[str | list[str]]()
        for row, text in enumerate(map(as_text, batch.texts)):
            if drop_duplicates and (
                words := split(text.lower()) if isinstance(text, str) else text
            ):
                key = hashlib.blake2b(json.dumps(words).encode(), digest_size=12).digest()
                if key in seen:
                    n_dropped += 1
                    continue
                seen.add(key)
            parts = [text] if passages is None else cut(text, passages)
            rows += [row] * len(parts)
            texts += parts
        ids = [batch.ids[row] if batch.ids else str(n_rows + row + 1) for row in rows]
        columns = {name: [cells[row] for row in rows] for name, cells in batch.columns.items()}
        n_rows += len(batch.texts)
        if texts:
            yield Documents(texts, ids, columns, batch.text_column)
    if drop_duplicates:
        progress.remark(f"Dropped {n_dropped:,} exact duplicates. Near ones stay in shards.")


def _batches_of(data: Any, column: str | None) -> Iterator[Documents]:
    """Cut documents that are in memory, or that an iterable yields, into batches."""
    if is_table(data):
        (whole,) = from_tables("The table", [columns_of(data)], column, None)
    elif isinstance(data, Corpus):
        data.tokens()
        columns = {name: plain(cells) for name, cells in data.columns.items()}
        whole = Documents(data.texts or [], data.ids, columns, data.origin.get("column"))
    else:
        whole = Documents(from_arrow(data))
    texts = map(as_text, whole.texts)
    start = 0
    costs = ((text, len(text) * (1 if isinstance(text, str) else 6)) for text in texts)
    for batch in batched("The input", costs, SHARD_CHARACTERS):
        rows = slice(start, start + len(batch))
        start = start + len(batch)
        columns = {name: cells[rows] for name, cells in whole.columns.items()}
        yield Documents(batch, whole.ids and whole.ids[rows], columns, whole.text_column)


def write_shards(
    data: Any,
    folder: Path,
    tokenizer: str | None,
    language: str | None,
    executor: Executor,
    rules: CellRules | None = None,
    column: str | None = None,
    passages: int | None = None,
    drop_duplicates: bool = False,
) -> None:
    """Write a :class:`Source`, or documents in any other form, to a new folder."""
    rules = rules or CellRules()
    if isinstance(data, Source) and data.origin["format"] == KIND:
        raise LatentiaError(f"{data.path}: holds shards already. Use it as it is.")
    with new_folder(folder) as draft:
        writer = _Writer(draft)
        if isinstance(data, Source) and data.origin["format"] in COUNT_READERS:
            if passages is not None or drop_duplicates:
                raise LatentiaError(
                    f"{data.path}: holds counts, which go into shards as they are. Leave out "
                    f"{option('passages')} and {option('drop_duplicates', True)}."
                )
            state = _write_counts(data, writer)
        else:
            is_file = isinstance(data, Source)
            batches = data.batches(SHARD_CHARACTERS) if is_file else _batches_of(data, column)
            tokenizer = tokenizer or (data.tokenizer if isinstance(data, AbstractCorpus) else None)
            batches = without_missing(batches, rules)
            if passages is not None or drop_duplicates:
                batches = _reshaped(batches, passages, drop_duplicates)
            state = _write_text(batches, tokenizer, language, writer, executor)
            if size := passages or (isinstance(data, Corpus) and data.extras.get("passages")):
                state["passages"] = int(size)
        if cells := msgspec.to_builtins(rules):
            # A wrong name that was stored would spoil every later use of the columns.
            rules.without({"id", state["column"] or "id"}).check_names(writer.columns)
            state["cells"] = cells
        writer.close(state | {"language": language})


def shard_corpus(
    documents: str | os.PathLike[str] | Iterable[Any],
    folder: str | os.PathLike[str],
    *,
    format: str | None = None,
    column: str | Sequence[str] | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    vocabulary: str | os.PathLike[str] | None = None,
    header: bool | None = None,
    skip_rows: int | Iterable[int] | None = None,
    quote: str | None = None,
    pattern: str | None = None,
    split: str | None = None,
    missing: Any = None,
    types: Mapping[str, str] | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    tokenizer: str | None = None,
    language: str | None = None,
    passages: int | None = None,
    drop_duplicates: bool = False,
    n_jobs: int | None = None,
    client: Any = None,
) -> ShardedCorpus:
    """Tokenise any amount of documents once, to a folder that models can stream over.

    Every token is kept. :func:`read_corpus` opens the folder with any stop words and limits.

    Parameters
    ----------
    documents : path, list of paths, table, or iterable of str or of token lists
        An iterable is gone through once, and need not fit in memory.
    folder : path
        It must be new or empty, and appears whole or not at all.
    format, column, sheet, encoding, vocabulary, header, skip_rows, quote, pattern, split
        As for :func:`read_corpus`.
    missing, types, decimal, date_order
        As for :func:`read_corpus`. The folder keeps them for its columns.
    tokenizer, language, passages
        As for :class:`Corpus`.
    drop_duplicates : bool
        Keep only the first of documents that are the same but for case and spacing.
    n_jobs : int, optional
        Threads; by default every core.
    client : dask.distributed.Client or address, optional
        Tokenise on this cluster.

    Returns
    -------
    ShardedCorpus
        The folder, opened with the default stop words and limits.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     shard_corpus(["The cat sat.", "A dog and a cat."], folder).vocabulary
    ['cat', 'dog', 'sat']
    """
    data: Any = documents
    cells: dict[str, Any] = {"missing": missing, "types": types}
    cells |= {"decimal": decimal, "date_order": date_order}
    rules = CellRules.of(Layout(**cells))
    if isinstance(documents, AbstractCorpus):
        rules = rules.over(CellRules.restored(documents.origin))
    if isinstance(documents, str | os.PathLike) or are_paths(documents):
        layout: dict[str, Any] = {"format": format, "column": column, "sheet": sheet}
        layout |= {"encoding": encoding, "header": header, "skip_rows": skip_rows}
        layout |= {"quote": quote, "pattern": pattern, "split": split}
        data = Source.of(documents, vocabulary=vocabulary, **layout)
        data = replace(data, layout=replace(data.layout, **cells))
    with ThreadPool(n_jobs) as workers, executor_for(client, workers) as executor:
        shape = column_option(column), passages, drop_duplicates
        write_shards(data, Path(folder), tokenizer, language, executor, rules, *shape)
    return ShardedCorpus(Path(folder))
