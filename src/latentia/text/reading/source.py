"""An input of documents, in one file or many, and its contents in batches."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from numbers import Integral
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from latentia.core.arrays import Counts
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.interface import Layout
from latentia.core.storage import inputs
from latentia.io import nested
from latentia.io.files import TextFile
from latentia.io.formats import catalog
from latentia.io.own_outputs import INDEX as INDEX
from latentia.io.own_outputs import check_not_mixed
from latentia.io.tables import (
    JOINER,
    Columns,
    batched,
    characters,
    column_named,
    distinct_names,
    height,
    stacked,
)
from latentia.text.counts import canonical
from latentia.text.reading import count_files, folders
from latentia.text.reading.count_files import COUNT_READERS as COUNT_READERS
from latentia.text.reading.parts import Parts, parts_of
from latentia.text.reading.texts import Documents, from_tables


def column_option(column: object) -> str | None:
    """Return a text column that was given by name, by position, or as several to join."""
    if isinstance(column, list | tuple):
        return JOINER.join(map(str, column)) or None
    return None if column is None else str(column)


def are_paths(data: Any) -> bool:
    """Return whether this is a list of path objects, which no list of documents is."""
    is_list = isinstance(data, list | tuple) and len(data) > 0
    return is_list and all(isinstance(each, os.PathLike) for each in data)


def _skip_rows_option(rows: object) -> str:
    if isinstance(rows, str | Integral) or not isinstance(rows, Iterable):
        return str(rows)
    return ",".join(f"{row}-{row}" for row in rows) or "0"


@dataclass(frozen=True)
class Source:
    """Where documents are and how they are laid out. See :func:`read_corpus`."""

    path: Path
    layout: Layout = field(default_factory=Layout)
    default_column: str | None = None  # the text column if there is one of this name

    def __post_init__(self) -> None:
        inputs.note_read(self.path)  # SciPy opens some files of counts by their names

    @classmethod
    def of(cls, paths: Any, **layout: Any) -> Source:
        """Take the arguments of :func:`read_corpus` in whatever types they came."""
        paths = paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
        paths = list(paths)
        if not paths or not all(isinstance(each, str | os.PathLike) for each in paths):
            raise LatentiaError(
                "Expected a path, a list of paths or a table. For texts, use Corpus."
            )
        kinds: dict[str, Any] = {"vocabulary": Path, "header": bool}
        kinds |= {"column": column_option, "skip_rows": _skip_rows_option}
        given = {n: kinds.get(n, str)(value) for n, value in layout.items() if value is not None}
        return cls(Path(paths[0]), Layout(parts=tuple(map(Path, paths[1:])), **given))

    @cached_property
    def origin(self) -> dict[str, str]:
        """The path, its format and its encoding. Reading adds what it finds."""
        layout, origin = self.layout, {"path": str(self.path)}
        if layout.format not in (None, *catalog.CHOICES):
            raise LatentiaError(
                f"Unknown format {layout.format!r}. Choose from {', '.join(catalog.CHOICES)}."
            )
        origin |= {"inputs": str(1 + len(layout.parts))} if layout.parts else {}
        if shards := next((p for p in (self.path, *layout.parts) if (p / INDEX).is_file()), None):
            if layout.parts or layout.format:
                raise LatentiaError(
                    f"{shards}: holds shards. Give no format and no other input with it."
                )
            origin["format"] = "shards"
            for path in shards.iterdir():  # threads and other machines open them later
                inputs.note_read(path)
        elif self._parts.whole:
            origin["format"] = "folder" if layout.split is None else "split"
        else:
            file, origin["format"] = self._first
            origin |= {"encoding": file.encoding} if file.is_decoded else {}
            if len(self._parts.files) > 1:
                self._check_joinable(file, origin["format"])
                origin["files"] = f"{len(self._parts.files):,}"
        catalog.check_options(self.path, origin["format"], layout)
        return origin

    def pieces(self) -> Iterator[str] | None:
        """Stream the text, if this is one file with a document on each of its lines."""
        plain = self.origin["format"] == "lines" and self.layout.skip_rows is None
        return self._first[0].pieces() if plain and "files" not in self.origin else None

    def batches(self, size: float) -> Iterator[Documents]:
        """Yield the documents, about ``size`` characters at a time."""
        format = self.origin["format"]
        if format == "folder":
            return folders.read_files(self.path, self._parts.files, self.layout, size)
        if format == "split":
            return folders.read_pieces(self.path, self._parts.files, self.layout, size)
        if "files" in self.origin:
            return self._joined(size)
        tables = catalog.tables_of(self._first[0], format, self._hinted, size, self.origin)
        return self._documents(tables)

    def count_batches(self, size: float) -> tuple[list[str] | None, Iterator[Counts]]:
        """Return the words of a file of counts, if they are known, and its rows in batches."""
        words = None
        if listing := self.layout.vocabulary or count_files.vocabulary_beside(self.path):
            words = count_files.read_vocabulary(TextFile(listing, self.layout.encoding))
            self.origin["vocabulary"] = str(listing)
        else:
            warn(
                f"{self.path}: found no vocabulary file, so words are numbered from 0. "
                f"Name one with {option('vocabulary')}."
            )
        file, format = self._first
        batches = COUNT_READERS[format](file, len(words) if words else None, size)
        return words, map(canonical, batches)

    @cached_property
    def _parts(self) -> Parts:
        return parts_of([self.path, *self.layout.parts], self.layout)

    @cached_property
    def _first(self) -> tuple[TextFile, str]:
        """The first file that is not empty, and its format."""
        for part in self._parts.files:
            file = TextFile(part, self.layout.encoding)
            if format := catalog.format_of(file, self.layout):
                return file, format
        below = "" if self.layout.skip_rows is None else " below the skipped rows"
        raise LatentiaError(f"{self.path}: is empty{below}. Give a file with documents in it.")

    @property
    def _hinted(self) -> Layout:
        """The layout, with the column that a header is likely to name."""
        return replace(self.layout, column=self.layout.column or self.default_column)

    @staticmethod
    def _check_joinable(file: TextFile, format: str) -> None:
        if format in COUNT_READERS:
            raise LatentiaError(
                f"{file.path}: holds counts, which join no other file. Name it alone."
            )

    def _documents(self, tables: Iterable[Columns]) -> Iterator[Documents]:
        format = self.origin["format"]
        first = list(islice(tables := iter(tables), 1))  # with which a chat names its text column
        own = catalog.own_text(format, self.layout) or self.origin.get("column")
        is_table = format in catalog.TABLES
        defaults = [self.default_column, own] if is_table else [own]
        for documents in from_tables(
            self.path, chain(first, tables), self.layout.column, *defaults
        ):
            if is_table:
                self.origin["column"] = str(documents.text_column)
            else:
                documents = replace(documents, text_column=None)
            yield documents

    def _joined(self, size: float) -> Iterator[Documents]:
        """Yield the documents of several files, with a column that names each one's file."""
        waiting: deque[list[tuple[str, Columns]]] = deque()

        def tables() -> Iterator[Columns]:
            for batch in batched(self.path, self._tables_by_file(size), size):
                waiting.append(batch)
                yield stacked([table for _, table in batch])

        for documents in self._documents(tables()):
            batch = waiting.popleft()
            text = documents.text_column or "text"
            for name, table in batch:
                # One record may lack its text, but a whole table cannot.
                if height(table) > 1 and all(
                    nested.cells_of(table, each) is None for each in (text, *text.split(JOINER))
                ):
                    raise LatentiaError(
                        f"{name}: has no column {text!r}, which holds the other files' text. Its "
                        f"columns are {', '.join(table)}. Give the files the same columns, or "
                        "move this one away."
                    )
            label = distinct_names([*documents.columns, "file"])[-1]
            names = [name for name, table in batch for _ in range(height(table))]
            yield replace(documents, columns=documents.columns | {label: names})

    def _tables_by_file(self, size: float) -> Iterator[tuple[tuple[str, Columns], int]]:
        known: dict[str, None] = {}
        earlier: Sequence[str] = ()
        for part in self._parts.files:
            first = self._first[0]  # whose encoding is known, and has been warned of
            file = first if part.path == first.path else TextFile(part, self.layout.encoding)
            if (format := catalog.format_of(file, self.layout)) is None:
                continue
            self._check_joinable(file, format)
            if format != self.origin["format"] and "lines" in (format, self.origin["format"]):
                raise LatentiaError(
                    f"{file.path}: looks like {format!r}, but {first.path} like "
                    f"{self.origin['format']!r}. Give {option('format')} to read them alike."
                )
            # Spark and Arrow keep a column in the folders' names, as in year=2021/part-0.parquet.
            folders = dict(
                unquote(each).split("=", 1) for each in part.name.split("/")[:-1] if "=" in each
            )
            for table in catalog.tables_of(file, format, self._hinted, size, self.origin, earlier):
                earlier = earlier or list(table)
                if earlier and table:
                    check_not_mixed((first.path, earlier), (file.path, table))
                table = {name: [value] * height(table) for name, value in folders.items()} | table
                names = distinct_names([column_named(known, name) or name for name in table])
                known |= dict.fromkeys(names)
                if height(table):
                    renamed = dict(zip(names, table.values(), strict=True))
                    yield (part.name, renamed), characters(table)


def described(origin: dict[str, str]) -> str:
    """Say in a few words how an input was read."""
    parts = [origin[key] for key in ("format", "encoding") if key in origin]
    if "files" in origin:
        parts.append(f"{origin['files']} files")
    named = [key for key in ("sheet", "column", "vocabulary") if key in origin]
    parts += [f"{key} {origin[key]!r}" for key in named]
    return ", ".join(parts)
