"""A file or folder of documents: what its format is, and its contents in batches."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from latentia.core.arrays import Counts
from latentia.core.errors import LatentiaError, warn
from latentia.core.interface import Layout
from latentia.io import delimited, json_tables, parquet, workbooks
from latentia.io.files import TextFile
from latentia.io.rows import read_rows
from latentia.io.tables import Columns
from latentia.text import count_files
from latentia.text.counts import canonical
from latentia.text.documents import Documents, from_tables, read_folder, read_lines

#: The file that marks a folder of shards.
INDEX = "index.latentia"
COUNT_READERS = {"uci": count_files.read_uci, "ldac": count_files.read_ldac}
_TABLE_READERS = {
    "jsonl": json_tables.read_json_lines,
    "json": json_tables.read_json,
    "parquet": parquet.read_parquet,
}

_LONGEST_SAMPLE = 1 << 20  # characters of a line that its format is judged on
_TABLES = ("csv", "tsv", "xlsx", *_TABLE_READERS)
_FORMATS = ("lines", *_TABLES, *COUNT_READERS)
_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".ldac": "ldac", ".lda-c": "ldac"}
_BY_SUFFIX |= dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl")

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
    layout: Layout = field(default_factory=Layout)
    default_column: str | None = None  # the text column if there is one of this name

    @classmethod
    def of(cls, path: str | os.PathLike[str], **layout: Any) -> Source:
        """Take the arguments of :func:`read_corpus` in whatever types they came."""
        kinds = {"vocabulary": Path}
        given = {n: kinds.get(n, str)(value) for n, value in layout.items() if value is not None}
        return cls(Path(path), Layout(**dict[str, Any](given)))

    @cached_property
    def origin(self) -> dict[str, str]:
        """The path, its format and its encoding. Reading adds what it finds."""
        format = self._find_format()
        for option, value, fits in (
            ("format", self.layout.format, format not in ("folder", "shards")),
            ("column", self.layout.column, format in _TABLES),
            ("vocabulary", self.layout.vocabulary, format in COUNT_READERS),
            ("sheet", self.layout.sheet, format == "xlsx"),
        ):
            if value is not None and not fits:
                raise LatentiaError(
                    f"{self.path}: is read as {format!r}, which takes no {option}. Leave it out."
                )
        is_text = format not in ("folder", "shards", "xlsx", "parquet")
        return {"path": str(self.path), "format": format} | (
            {"encoding": self._file.encoding} if is_text else {}
        )

    def pieces(self) -> Iterator[str] | None:
        """Stream the text, if this is a file with a document on each line."""
        return self._file.pieces() if self.origin["format"] == "lines" else None

    def batches(self, size: float) -> Iterator[Documents]:
        """Yield the documents, about ``size`` characters at a time."""
        format = self.origin["format"]
        if format == "folder":
            yield from read_folder(self.path, self.layout.encoding, size)
        elif format == "lines":
            yield from read_lines(self._file, size)
        else:
            tables = self._tables(format, size)
            for documents in from_tables(
                self.path, tables, self.layout.column, self.default_column
            ):
                self.origin["column"] = str(documents.text_column)
                yield documents

    def count_batches(self, size: float) -> tuple[list[str] | None, Iterator[Counts]]:
        """Return the words of a file of counts, if they are known, and its rows in batches."""
        words = None
        if listing := self.layout.vocabulary or count_files.vocabulary_beside(self.path):
            words = count_files.read_vocabulary(TextFile(listing, self.layout.encoding))
            self.origin["vocabulary"] = str(listing)
        else:
            warn(f"{self.path}: found no vocabulary file, so words are numbered from 0.")
        read = COUNT_READERS[self.origin["format"]]
        return words, map(canonical, read(self._file, len(words) if words else None, size))

    @cached_property
    def _file(self) -> TextFile:
        return TextFile(self.path, self.layout.encoding)

    def _find_format(self) -> str:
        if self.path.is_dir():
            return "shards" if (self.path / INDEX).is_file() else "folder"
        if self.layout.format not in (None, *_FORMATS):
            raise LatentiaError(
                f"Unknown format {self.layout.format!r}. Choose from {', '.join(_FORMATS)}."
            )
        file = self._file
        if self.layout.format == "xlsx" or (
            not self.layout.format and workbooks.looks_like_workbook(file)
        ):
            return "xlsx"
        if self.layout.format == "parquet" or (
            not self.layout.format and parquet.looks_like_parquet(file)
        ):
            return "parquet"
        with closing(file.lines(_LONGEST_SAMPLE)) as lines:
            head = list(islice((line for line in lines if line.strip()), 20))
        if not head:
            raise LatentiaError(f"{self.path}: is empty. Give a file with documents in it.")
        found = (format for format, fits in _BY_CONTENT if fits(head))
        otherwise = "lines" if self.layout.column is None else "csv"
        format = self.layout.format or _BY_SUFFIX.get(file.suffix) or next(found, otherwise)
        if format in ("json", "jsonl"):
            return "json" if json_tables.is_one_value(file) else "jsonl"
        return format

    def _tables(self, format: str, size: float) -> Iterator[Columns]:
        if format in _TABLE_READERS:
            return _TABLE_READERS[format](self._file, size)
        if format == "xlsx":
            self.origin["sheet"], rows = workbooks.sheet_rows(self._file, self.layout.sheet)
        else:
            rows = delimited.numbered_rows(self._file, format)
        return read_rows(self._file, rows, self.layout.column or self.default_column, size)


def described(origin: dict[str, str]) -> str:
    """Say in a few words how a file was read."""
    parts = [origin[key] for key in ("format", "encoding") if key in origin]
    parts += [
        f"{key} {origin[key]!r}" for key in ("sheet", "column", "vocabulary") if key in origin
    ]
    return ", ".join(parts)
