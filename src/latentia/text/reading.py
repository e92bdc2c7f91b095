"""From a path to a corpus."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from latentia.core import progress
from latentia.core.errors import LatentiaError, warn
from latentia.text import count_files
from latentia.text.corpus import Corpus, Limits
from latentia.text.delimited import read_delimited
from latentia.text.documents import Documents, from_table, read_folder, read_lines
from latentia.text.files import TextFile
from latentia.text.json_lines import looks_like_json_lines, read_json_lines
from latentia.text.matrices import tidy
from latentia.text.stop_words import stop_list

_COUNT_READERS = {"uci": count_files.read_uci, "ldac": count_files.read_ldac}
_LONGEST_SAMPLE = 1 << 20  # characters of a line that its format is judged on
_TABLES = ("csv", "tsv", "jsonl")
_FORMATS = ("lines", *_TABLES, *_COUNT_READERS)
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


@dataclass(frozen=True)
class Source:
    """Where documents are and how they are laid out. See :func:`read_corpus`."""

    path: Path
    format: str | None = None
    column: str | None = None
    encoding: str | None = None
    vocabulary: Path | None = None
    usual_column: str | None = None  # the text column if there is one of this name

    def read(self, **options: Any) -> Corpus:
        """Read the corpus, with the word options of :class:`Corpus`."""
        origin = {"path": str(self.path), "format": "folder"}
        if self.path.is_dir():
            self._check_options("folder")
            documents = read_folder(self.path, self.encoding)
        else:
            file = self._file
            format = self._format_of(file)
            self._check_options(format)
            origin |= {"format": format, "encoding": file.encoding}
            if format in _COUNT_READERS:
                return self._read_counts(file, origin, **options)
            with progress.task("Reading"):
                documents = self._read_documents(file, format)
        corpus = Corpus(documents.texts, ids=documents.ids, columns=documents.columns, **options)
        corpus._origin = origin | ({"column": name} if (name := documents.text_column) else {})
        return corpus

    def pieces(self) -> Iterator[str] | None:
        """Stream the text, if this is a file with a document on each line."""
        if self.path.is_dir() or self._format_of(self._file) != "lines":
            return None
        self._check_options("lines")
        return self._file.pieces()

    @cached_property
    def _file(self) -> TextFile:
        return TextFile(self.path, self.encoding)

    def _format_of(self, file: TextFile) -> str:
        with closing(file.lines(_LONGEST_SAMPLE)) as lines:
            head = list(islice((line for line in lines if line.strip()), 20))
        if not head:
            raise LatentiaError(f"{self.path}: is empty. Give a file with documents in it.")
        if self.format is not None:
            if self.format not in _FORMATS:
                raise LatentiaError(
                    f"Unknown format {self.format!r}. Choose from {', '.join(_FORMATS)}."
                )
            return self.format
        if file.suffix in _BY_SUFFIX:
            return _BY_SUFFIX[file.suffix]
        for format, fits in (
            ("uci", count_files.looks_like_uci),
            ("ldac", count_files.looks_like_ldac),
            ("jsonl", looks_like_json_lines),
        ):
            if fits(head):
                return format
        return "lines" if self.column is None else "csv"

    def _check_options(self, format: str) -> None:
        for option, value, fits in (
            ("format", self.format, format != "folder"),
            ("column", self.column, format in _TABLES),
            ("vocabulary", self.vocabulary, format in _COUNT_READERS),
        ):
            if value is not None and not fits:
                raise LatentiaError(
                    f"{self.path}: is read as {format!r}, which takes no {option}. Leave it out."
                )

    def _read_documents(self, file: TextFile, format: str) -> Documents:
        if format == "lines":
            return read_lines(file)
        if format == "jsonl":
            columns = read_json_lines(file)
        else:
            columns = read_delimited(file, format, self.column or self.usual_column)
        return from_table(self.path, columns, self.column, self.usual_column)

    def _read_counts(
        self,
        file: TextFile,
        origin: dict[str, str],
        *,
        language: str | None = None,
        stop_words: Any = None,
        min_count: int = 1,
        max_share: float = 1.0,
        max_words: int | None = None,
        **_for_text_only: Any,
    ) -> Corpus:
        words = None
        if listing := self.vocabulary or count_files.vocabulary_beside(self.path):
            words = count_files.read_vocabulary(TextFile(listing, self.encoding))
            origin["vocabulary"] = str(listing)
        else:
            warn(f"{self.path}: found no vocabulary file, so words are numbered from 0.")
        with progress.task("Reading"):
            counts = _COUNT_READERS[origin["format"]](file, len(words) if words else None)
        if not counts.shape[0] or not counts.shape[1]:
            raise LatentiaError(f"{self.path}: is empty. Give a file with documents in it.")
        # A listed word that never occurs stays, so that files with one vocabulary have one width.
        limits = Limits(0 if min_count == 1 else min_count, max_share, max_words)
        stop = stop_list("whitespace", language, stop_words, keep_numbers=True)
        corpus = Corpus._of_counts(tidy(counts), words, stop, limits)
        corpus._origin = origin
        return corpus


def read_corpus(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
    vocabulary: str | os.PathLike[str] | None = None,
    tokenizer: str | None = None,
    language: str | None = None,
    stop_words: str | os.PathLike[str] | Iterable[str] | None = None,
    keep_numbers: bool = False,
    min_count: int = 1,
    max_share: float = 1.0,
    max_words: int | None = None,
) -> Corpus:
    """Read documents from a file or a folder. Any file may be packed with gzip, bzip2 or xz.

    Parameters
    ----------
    path : path
        A file, or a folder with a document in each file.
    format : {"lines", "csv", "tsv", "jsonl", "uci", "ldac"}, optional
        By default it is found from the file's extension and first lines.
    column : str, optional
        The text column of a table, by name or by position from 1. By default it is found.
    encoding : str, optional
        By default a byte-order mark's or UTF-8, and otherwise a guess, with a warning.
    vocabulary : path, optional
        For counts: a file with a word on each line. By default ``vocab.txt`` beside the counts.
    tokenizer, language, stop_words, keep_numbers, min_count, max_share, max_words
        As for :class:`Corpus`. Counts have no stop words unless some are asked for.

    Returns
    -------
    Corpus
    """
    column = None if column is None else str(column)
    source = Source(Path(path), format, column, encoding, Path(vocabulary) if vocabulary else None)
    return source.read(
        tokenizer=tokenizer,
        language=language,
        stop_words=stop_words,
        keep_numbers=keep_numbers,
        min_count=min_count,
        max_share=max_share,
        max_words=max_words,
    )
