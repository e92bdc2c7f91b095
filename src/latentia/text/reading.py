"""From a path to a corpus."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from latentia.core import progress
from latentia.core.arrays import Counts
from latentia.core.errors import LatentiaError, warn
from latentia.io import delimited, frames, json_tables, workbooks
from latentia.io.files import TextFile
from latentia.io.rows import read_rows
from latentia.text import count_files
from latentia.text.corpus import Corpus
from latentia.text.counts import canonical
from latentia.text.documents import Columns, Documents, from_tables, read_folder, read_lines
from latentia.text.shards.corpus import ShardedCorpus, holds_shards
from latentia.text.statistics import FrequencyLimits
from latentia.text.stop_words import stop_list

COUNT_READERS = {"uci": count_files.read_uci, "ldac": count_files.read_ldac}
_TABLE_READERS = {
    "jsonl": json_tables.read_json_lines,
    "json": json_tables.read_json,
    "parquet": frames.read_parquet,
}
_LONGEST_SAMPLE = 1 << 20  # characters of a line that its format is judged on
_TABLES = ("csv", "tsv", "xlsx", *_TABLE_READERS)
_FORMATS = ("lines", *_TABLES, *COUNT_READERS)
_BY_SUFFIX = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".ldac": "ldac",
    ".lda-c": "ldac",
}
_BY_CONTENT = (
    ("uci", count_files.looks_like_uci),
    ("ldac", count_files.looks_like_ldac),
    ("jsonl", json_tables.looks_like_json_lines),
    ("json", json_tables.looks_like_json),
    ("csv", delimited.looks_like_table),
)


@dataclass(frozen=True)
class Source:
    """Where documents are and how they are laid out. See :func:`read_corpus`."""

    path: Path
    format: str | None = None
    column: str | None = None
    encoding: str | None = None
    vocabulary: Path | None = None
    sheet: str | None = None
    default_column: str | None = None  # the text column if there is one of this name

    @classmethod
    def of(cls, path: str | os.PathLike[str], **layout: Any) -> Source:
        """Take the arguments of :func:`read_corpus` in whatever types they came."""
        kinds = {"vocabulary": Path}
        given = {n: kinds.get(n, str)(value) for n, value in layout.items() if value is not None}
        return cls(Path(path), **dict[str, Any](given))

    @cached_property
    def origin(self) -> dict[str, str]:
        """The path, its format and its encoding. Reading adds what it finds."""
        format = self._find_format()
        for option, value, fits in (
            ("format", self.format, format not in ("folder", "shards")),
            ("column", self.column, format in _TABLES),
            ("vocabulary", self.vocabulary, format in COUNT_READERS),
            ("sheet", self.sheet, format == "xlsx"),
        ):
            if value is not None and not fits:
                raise LatentiaError(
                    f"{self.path}: is read as {format!r}, which takes no {option}. Leave it out."
                )
        is_text = format not in ("folder", "shards", "xlsx", "parquet")
        return {"path": str(self.path), "format": format} | (
            {"encoding": self._file.encoding} if is_text else {}
        )

    def read(self, **options: Any) -> Corpus | ShardedCorpus:
        """Read the corpus, with the word options of :class:`Corpus`. Shards stay on disk."""
        if self.origin["format"] == "shards":
            return ShardedCorpus(self.path, **options)
        if self.origin["format"] in COUNT_READERS:
            return self._read_counts(**options)
        with progress.task("Reading"):
            (documents,) = self.batches(math.inf)
        return _corpus(documents, self.origin, options)

    def pieces(self) -> Iterator[str] | None:
        """Stream the text, if this is a file with a document on each line."""
        return self._file.pieces() if self.origin["format"] == "lines" else None

    def batches(self, size: float) -> Iterator[Documents]:
        """Yield the documents, about ``size`` characters at a time."""
        format = self.origin["format"]
        if format == "folder":
            yield from read_folder(self.path, self.encoding, size)
        elif format == "lines":
            yield from read_lines(self._file, size)
        else:
            tables = self._tables(format, size)
            for documents in from_tables(self.path, tables, self.column, self.default_column):
                self.origin["column"] = str(documents.text_column)
                yield documents

    def count_batches(self, size: float) -> tuple[list[str] | None, Iterator[Counts]]:
        """Return the words of a file of counts, if they are known, and its rows in batches."""
        words = None
        if listing := self.vocabulary or count_files.vocabulary_beside(self.path):
            words = count_files.read_vocabulary(TextFile(listing, self.encoding))
            self.origin["vocabulary"] = str(listing)
        else:
            warn(f"{self.path}: found no vocabulary file, so words are numbered from 0.")
        read = COUNT_READERS[self.origin["format"]]
        return words, map(canonical, read(self._file, len(words) if words else None, size))

    @cached_property
    def _file(self) -> TextFile:
        return TextFile(self.path, self.encoding)

    def _find_format(self) -> str:
        if self.path.is_dir():
            return "shards" if holds_shards(self.path) else "folder"
        if self.format not in (None, *_FORMATS):
            raise LatentiaError(
                f"Unknown format {self.format!r}. Choose from {', '.join(_FORMATS)}."
            )
        file = self._file
        if self.format == "xlsx" or (not self.format and workbooks.looks_like_workbook(file)):
            return "xlsx"
        if self.format == "parquet" or (not self.format and frames.looks_like_parquet(file)):
            return "parquet"
        with closing(file.lines(_LONGEST_SAMPLE)) as lines:
            head = list(islice((line for line in lines if line.strip()), 20))
        if not head:
            raise LatentiaError(f"{self.path}: is empty. Give a file with documents in it.")
        found = (format for format, fits in _BY_CONTENT if fits(head))
        otherwise = "lines" if self.column is None else "csv"
        format = self.format or _BY_SUFFIX.get(file.suffix) or next(found, otherwise)
        if format in ("json", "jsonl"):
            return "json" if json_tables.is_one_value(file) else "jsonl"
        return format

    def _tables(self, format: str, size: float) -> Iterator[Columns]:
        if format in _TABLE_READERS:
            return _TABLE_READERS[format](self._file, size)
        if format == "xlsx":
            self.origin["sheet"], rows = workbooks.sheet_rows(self._file, self.sheet)
        else:
            rows = delimited.numbered_rows(self._file, format)
        return read_rows(self._file, rows, self.column or self.default_column, size)

    def _read_counts(
        self,
        *,
        language: str | None = None,
        stop_words: Any = None,
        min_count: int = 1,
        max_share: float = 1.0,
        max_words: int | None = None,
        phrases: bool = False,
        **_for_text_only: Any,
    ) -> Corpus:
        if phrases:
            raise LatentiaError(f"{self.path}: holds counts, which have no phrases. Give the text.")
        with progress.task("Reading"):
            words, (counts,) = self.count_batches(math.inf)
        if not counts.shape[0] or not counts.shape[1]:
            raise LatentiaError(f"{self.path}: is empty. Give a file with documents in it.")
        stop = stop_list("whitespace", language, stop_words, keep_numbers=True)
        limits = FrequencyLimits.for_counts(min_count, max_share, max_words)
        corpus = Corpus._of_counts(counts, words, stop, limits)
        corpus._origin = dict(self.origin)
        return corpus


def described(origin: dict[str, str]) -> str:
    """Say in a few words how a file was read."""
    parts = [origin[key] for key in ("format", "encoding") if key in origin]
    parts += [
        f"{key} {origin[key]!r}" for key in ("sheet", "column", "vocabulary") if key in origin
    ]
    return ", ".join(parts)


def _corpus(documents: Documents, origin: dict[str, str], options: dict[str, Any]) -> Corpus:
    corpus = Corpus(documents.texts, ids=documents.ids, columns=documents.columns, **options)
    corpus._origin = origin | ({"column": name} if (name := documents.text_column) else {})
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
    options = {
        "tokenizer": tokenizer,
        "language": language,
        "stop_words": stop_words,
        "keep_numbers": keep_numbers,
        "min_count": min_count,
        "max_share": max_share,
        "max_words": max_words,
        "phrases": phrases,
    }
    if frames.is_table(path):
        name = None if column is None else str(column)
        (documents,) = from_tables("The table", [frames.columns_of(path)], name, None)
        return _corpus(documents, {}, options)
    layout = {"format": format, "column": column, "sheet": sheet, "encoding": encoding}
    return Source.of(path, vocabulary=vocabulary or None, **layout).read(**options)
