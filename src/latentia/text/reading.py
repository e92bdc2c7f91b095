"""From a path to a corpus."""

import math
import os
from collections.abc import Iterable
from typing import Any, TypeVar

from latentia.core import progress
from latentia.core.errors import LatentiaError
from latentia.io import frames
from latentia.text.corpus import AbstractCorpus, Corpus
from latentia.text.documents import Documents, from_tables
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.source import COUNT_READERS, Source, described
from latentia.text.statistics import word_filters

AnyCorpus = TypeVar("AnyCorpus", bound=AbstractCorpus)


def read_source(source: Source, **options: Any) -> Corpus | ShardedCorpus:
    """Read a corpus, with the word options of :class:`Corpus`. Shards stay on disk."""
    if source.origin["format"] == "shards":
        return ShardedCorpus(source.path, **options)
    if source.origin["format"] in COUNT_READERS:
        return _read_counts(source, options)
    with progress.task("Reading"):
        (documents,) = source.batches(math.inf)
    return _corpus(documents, source.origin, options)


def announced(corpus: AnyCorpus) -> AnyCorpus:
    """Remark on what was read, and return it."""
    origin = corpus.origin
    name = "standard input" if origin["path"] == "-" else origin["path"]
    progress.remark(f"Read {len(corpus):,} documents from {name} ({described(origin)}).")
    return corpus


def _read_counts(source: Source, options: dict[str, Any]) -> Corpus:
    if options.get("phrases"):
        raise LatentiaError(f"{source.path}: holds counts, which have no phrases. Give the text.")
    with progress.task("Reading"):
        words, (counts,) = source.count_batches(math.inf)
    if not counts.shape[0] or not counts.shape[1]:
        raise LatentiaError(f"{source.path}: is empty. Give a file with documents in it.")
    corpus = Corpus.of_counts(counts, words, *word_filters(None, **options))
    corpus.origin = dict(source.origin)
    return corpus


def _corpus(documents: Documents, origin: dict[str, str], options: dict[str, Any]) -> Corpus:
    corpus = Corpus(documents.texts, ids=documents.ids, columns=documents.columns, **options)
    corpus.origin = origin | ({"column": name} if (name := documents.text_column) else {})
    return corpus


def read_corpus(
    path: Any,
    *,
    format: str | None = None,
    column: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    vocabulary: str | os.PathLike[str] | None = None,
    tokenizer: str | None = None,
    language: str | None = None,
    stop_words: str | os.PathLike[str] | Iterable[str] | None = None,
    keep_numbers: bool = False,
    min_count: int = 1,
    max_share: float = 1.0,
    max_words: int | None = None,
    phrases: bool = False,
) -> Any:
    """Read documents from a file or a folder. Any file may be packed with gzip, bzip2 or xz.

    Parameters
    ----------
    path : path, or a pandas, Polars or Arrow table
        A file, "-" for standard input, a folder with a document in each file, or a folder that
        :func:`shard_corpus` wrote.
    format : {"lines", "csv", "tsv", "xlsx", "json", "jsonl", "parquet", "uci", "ldac"}, optional
        By default it is found from the file's extension and its start.
    column : str, optional
        The text column of a table, by name or by position from 1. By default it is found.
    sheet : str, optional
        A workbook's sheet, by name or position. By default the largest.
    encoding : str, optional
        By default a byte-order mark's or UTF-8, and otherwise a guess, with a warning.
    vocabulary : path, optional
        For counts: a file with a word on each line. By default ``vocab.txt`` beside the counts.
    tokenizer, language, stop_words, keep_numbers, min_count, max_share, max_words, phrases
        As for :class:`Corpus`. Counts have no stop words unless some are asked for.

    Returns
    -------
    Corpus
        For shards, a corpus that stays on disk.
    """
    options: dict[str, Any] = {"tokenizer": tokenizer, "language": language, "phrases": phrases}
    options |= {"stop_words": stop_words, "keep_numbers": keep_numbers}
    options |= {"min_count": min_count, "max_share": max_share, "max_words": max_words}
    if frames.is_table(path):
        name = None if column is None else str(column)
        (documents,) = from_tables("The table", [frames.columns_of(path)], name, None)
        return _corpus(documents, {}, options)
    layout = {"format": format, "column": column, "sheet": sheet, "encoding": encoding}
    return read_source(Source.of(path, vocabulary=vocabulary or None, **layout), **options)
