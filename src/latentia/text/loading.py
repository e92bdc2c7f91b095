"""From a path to a corpus."""

import math
import os
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from latentia.core import progress
from latentia.core.errors import LatentiaError
from latentia.io import frames
from latentia.text.corpus import AbstractCorpus, Corpus
from latentia.text.reading.source import COUNT_READERS, Source, column_option, described
from latentia.text.reading.texts import Documents, from_tables
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.words.options import WordOptions
from latentia.text.words.statistics import FrequencyLimits
from latentia.text.words.stop_words import StopList, WordList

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
    if "inputs" in origin:
        name += " and others"
    rows = "passages" if "passages" in corpus.extras else "documents"
    progress.remark(f"Read {len(corpus):,} {rows} from {name} ({described(origin)}).")
    return corpus


def _read_counts(source: Source, options: dict[str, Any]) -> Corpus:
    with progress.task("Reading"):
        words, (counts,) = source.count_batches(math.inf)
    if not counts.shape[0] or not counts.shape[1]:
        raise LatentiaError(f"{source.path}: is empty. Give a file with documents in it.")
    corpus = Corpus.of_counts(counts, words, StopList(), FrequencyLimits())
    corpus.origin = dict(source.origin)
    return corpus.read_with(WordOptions.of(**options))


def _corpus(documents: Documents, origin: dict[str, str], options: dict[str, Any]) -> Corpus:
    corpus = Corpus.of_documents(documents, WordOptions.of(**options))
    corpus.origin = origin | corpus.origin
    return corpus


def read_corpus(
    path: Any,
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
    date_order: str | None = None,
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
) -> Any:
    """Read documents from files, folders or archives. Any file may be compressed.

    Parameters
    ----------
    path : path, list of paths, or a pandas, Polars or Arrow table
        A file, "-" for standard input, a folder or an archive of texts or of a table's parts, or a
        folder that :func:`shard_corpus` wrote.
    format : str, optional
        "lines", "files" (each is one document), "csv", "tsv", "xlsx", "json", "jsonl", "parquet",
        "ris", "pubmed", "wos", "uci", "ldac" or "mtx". By default it is found from the file's
        extension and its start.
    column : str or list of str, optional
        The text column of a table: a name, a position from 1, or a path such as "data.text".
        Several are joined. By default it is found.
    sheet : str, optional
        A workbook's sheet, by name or position, or an array in a JSON file. By default the largest.
    encoding : str, optional
        By default it is found, with a warning unless it is UTF-8 or has a byte-order mark.
    vocabulary : path, optional
        For counts: a file with a word on each line, or one from gensim's ``save_as_text``. By
        default ``vocab.txt`` beside the counts.
    header : bool, optional
        Whether a table's first row names its columns. By default it is found.
    skip_rows : int or list of int, optional
        How many rows to leave out at the top, or which rows, numbered from 1.
    quote : {'"', "'", "none"}, optional
        What quotes the cells of a CSV or TSV file. By default it is found.
    pattern : str, optional
        A regular expression whose named groups cut each line of a chat or a log into columns.
    split : str, optional
        A regular expression that cuts one file into documents, wherever it matches.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read a date such as 01/02/2024, where its column leaves that open.
    tokenizer, language, stop_words, keep_numbers, min_count, max_share, max_words, phrases
        As for :class:`Corpus`. Counts have no stop words unless some are asked for.
    keep_words, stem, passages, drop_duplicates
        As for :class:`Corpus`.

    Returns
    -------
    Corpus
        For shards, a :class:`ShardedCorpus`, which stays on disk.

    Examples
    --------
    >>> import pandas as pd
    >>> corpus = read_corpus(pd.DataFrame({"text": ["The cat sat.", "A dog."], "year": [1, 2]}))
    >>> corpus.vocabulary, corpus.columns
    (['cat', 'dog', 'sat'], {'year': [1, 2]})
    """
    options: dict[str, Any] = {"tokenizer": tokenizer, "language": language, "phrases": phrases}
    options |= {"stop_words": stop_words, "keep_numbers": keep_numbers}
    options |= {"min_count": min_count, "max_share": max_share, "max_words": max_words}
    options |= {"keep_words": keep_words, "stem": stem}
    options |= {"passages": passages, "drop_duplicates": drop_duplicates}
    if frames.is_table(path):
        (documents,) = from_tables("The table", [frames.columns_of(path)], column_option(column))
        corpus = _corpus(documents, {"date_order": date_order} if date_order else {}, options)
        corpus.source_index = frames.index_of(path)
        return corpus
    layout: dict[str, Any] = {"format": format, "column": column, "sheet": sheet}
    layout |= {"encoding": encoding, "header": header, "skip_rows": skip_rows, "quote": quote}
    layout |= {"pattern": pattern, "split": split, "date_order": date_order}
    return read_source(Source.of(path, vocabulary=vocabulary or None, **layout), **options)
