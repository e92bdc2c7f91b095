"""From a path to a corpus."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from latentia.core import progress
from latentia.core.errors import LatentiaError
from latentia.core.interface import Layout
from latentia.io import frames
from latentia.io.files import TextFile
from latentia.io.formats import catalog
from latentia.io.tables import stacked
from latentia.io.types.rules import CellRules
from latentia.io.types.table import Table
from latentia.text.corpus import AbstractCorpus, Corpus
from latentia.text.reading.source import COUNT_READERS, Source, column_option, described
from latentia.text.reading.texts import Documents, from_tables, without_missing
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.words.options import WordOptions
from latentia.text.words.statistics import FrequencyLimits
from latentia.text.words.stop_words import StopList, WordList

AnyCorpus = TypeVar("AnyCorpus", bound=AbstractCorpus)


def read_source(source: Source, **options: Any) -> Corpus | ShardedCorpus:
    """Read a corpus, with the word options of :class:`Corpus`. Shards stay on disk."""
    rules = CellRules.of(source.layout)
    if source.origin["format"] == "shards":
        shards = ShardedCorpus(source.path, **options)
        shards.origin |= rules.over(CellRules.restored(shards.origin)).stored()
        return shards
    if source.origin["format"] in COUNT_READERS:
        return _read_counts(source, options)
    with progress.task("Reading"):
        (documents,) = source.batches(math.inf)
    return _corpus(documents, source.origin, rules, options)


def read_table(data: Any, layout: Layout | None = None) -> Table:
    """Read a file or a data frame as a table, of which no column need be a text."""
    layout = layout or Layout()
    rules = CellRules.of(layout)
    if frames.is_table(data):
        return Table(frames.columns_of(data), rules)
    file, origin = TextFile(Path(data), layout.encoding), dict[str, str]()
    if (format := catalog.format_of(file, layout)) not in (*catalog.TABLES, "lines"):
        raise LatentiaError(f"{data}: holds no table. Give one with a header and some rows.")
    format = "csv" if format == "lines" else str(format)
    columns = stacked(list(catalog.tables_of(file, format, layout, math.inf, origin)))
    return Table(
        columns,
        rules,
        where=lambda row: f"{data}, row {row + 1:,}",
        delimiter=origin.get("delimiter"),
    )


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


def _corpus(
    documents: Documents, origin: dict[str, str], rules: CellRules, options: dict[str, Any]
) -> Corpus:
    (documents,) = without_missing([documents], rules)
    corpus = Corpus.of_documents(documents, WordOptions.of(**options))
    corpus.origin = origin | corpus.origin | rules.stored()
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
    missing: Any = None,
    types: Mapping[str, str] | None = None,
    decimal: str | None = None,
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
        "lines", "files" (each is one document), or a name such as "csv", "xlsx", "json", "pdf",
        "bibtex" or "spss". By default it is found from the file's extension and its start.
    column : str or list of str, optional
        The text column of a table: a name, a position from 1, or a path such as "data.text".
        Several are joined. By default it is found.
    sheet : str, optional
        A workbook's sheet, by name or position, an array in a JSON file, or a data frame in an R
        file. By default the largest.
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
        A regular expression that cuts each file into documents, wherever it matches. Its named
        groups become columns.
    missing : value, list of values, "none", or a dict from columns to those, optional
        What is missing, beside the usual marks such as NA. "none" keeps those marks as labels, and
        codes such as -99 as numbers.
    types : dict, optional
        For any column: "number", "whole number", "yes or no", "label", "date", "duration", "id" or
        "text". By default it is found, when the column is used.
    decimal : {"point", "comma"}, optional
        The decimal mark, where the table leaves that open.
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

    Notes
    -----
    Without ``column``, the text is the column named text. Failing that, it is one named body,
    content, document, abstract, review, message or comment, unless that is far shorter than
    another, and otherwise the one with the most words. Ids and dates are never chosen, and a few
    repeated labels count for less. A nested field is chosen only if no plain column has half as
    many words.

    Without ``vocabulary``, counts take ``vocab.NAME.txt`` beside ``docword.NAME.txt``, or
    ``NAME.vocab``, ``NAME.dict.txt`` or ``vocab.txt``.

    chardet guesses an encoding from the first 32 MiB. It knows those of the web, ISO, Macs and DOS.
    Its guess is weak where few words are outside ASCII, or they come late. An ASCII text looks
    binary if over 1% of it is control codes.

    A row that says "total" is kept unless its numbers add up, or that word stands among ids or
    numbers. An SPSS, Stata or R scale with labels on only its ends or a few values stays numbers.

    A table's parts go in the order of the numbers in their names. They may differ in their other
    columns, and later ones may lack the header. A README, a licence and Spark's marks are passed
    over. One name in two formats is refused as a copy.

    A folder of both texts and tables is read as the kind with more files and more bytes, or as
    texts if there are ten times as many, with a warning. Otherwise ``format`` must choose.

    Without ``decimal``, ``1,234`` and ``1.234`` follow the decimal mark of their column, or else of
    the file or the fitted file. Many of them beside many like ``950`` are thousands. Otherwise
    ``1,234`` is thousands after $, £, ¥ or ₹, or in a file parted by commas. ``1.234`` is a
    fraction, unless ``950``, a euro sign or semicolons speak against that.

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
    cells: dict[str, Any] = {"missing": missing, "types": types}
    cells |= {"decimal": decimal, "date_order": date_order}
    if frames.is_table(path):
        (documents,) = from_tables("The table", [frames.columns_of(path)], column_option(column))
        corpus = _corpus(documents, {}, CellRules.of(Layout(**cells)), options)
        corpus.source_index = frames.index_of(path)
        return corpus
    layout: dict[str, Any] = {"format": format, "column": column, "sheet": sheet}
    layout |= {"encoding": encoding, "header": header, "skip_rows": skip_rows, "quote": quote}
    layout |= {"pattern": pattern, "split": split}
    source = Source.of(path, vocabulary=vocabulary or None, **layout)
    return read_source(replace(source, layout=replace(source.layout, **cells)), **options)
