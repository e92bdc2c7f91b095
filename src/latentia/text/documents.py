"""Documents as a file holds them, before they are split into tokens."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from latentia.core import progress
from latentia.core.errors import LatentiaError, warn
from latentia.io.files import BinaryFileError, TextFile
from latentia.io.tables import TEXT_NAMES, Columns, batched, column_named, plain_name

_WORD = re.compile(r"[^\W\d_]{1,8}")  # capped, so that a script without spaces counts as well
_CLUTTER = re.compile(r"\..*|~\$.*|.*~|thumbs\.db|desktop\.ini|__macosx", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Documents:
    """Texts or token lists, with their ids and the other columns of their table."""

    texts: Sequence[str | Sequence[str]]
    ids: list[str] | None = None
    columns: dict[str, list[Any]] = field(default_factory=dict)
    text_column: str | None = None


def read_lines(file: TextFile, size: float) -> Iterator[Documents]:
    """Read a document from each line."""
    lines = ((line.removesuffix("\n"), len(line)) for line in file.lines())
    return map(Documents, batched(file.path, lines, size))


def _texts_in(folder: Path, encoding: str | None) -> Iterator[tuple[tuple[str, str], int]]:
    skipped = []
    paths = sorted(path for path in folder.rglob("*") if not path.is_dir() or path.is_symlink())
    with progress.task("Reading", len(paths)) as advance:
        for path in paths:
            advance(1)
            name = path.relative_to(folder)
            if not path.is_file() or any(map(_CLUTTER.fullmatch, name.parts)):
                skipped.append(name.as_posix())
                continue
            try:
                text = "".join(TextFile(path, encoding).lines())
            except BinaryFileError:
                skipped.append(name.as_posix())
            else:
                yield (name.as_posix(), text), len(text)
    if len(skipped) == len(paths):
        raise LatentiaError(f"{folder}: holds no text files. Give a folder with a document a file.")
    if skipped:
        examples = ", ".join(skipped[:3]) + ", …" * (len(skipped) > 3)
        warn(f"{folder}: left out {len(skipped)} hidden, binary or special files ({examples}).")


def read_folder(folder: Path, encoding: str | None, size: float) -> Iterator[Documents]:
    """Read a document from each file in and below a folder. Its id is its relative path."""
    for batch in batched(folder, _texts_in(folder, encoding), size):
        ids, texts = map(list, zip(*batch, strict=True))
        folders = [name.rpartition("/")[0] for name in ids]
        yield Documents(texts, ids, {"folder": folders} if any(folders) else {})


def _wordiness(cells: Sequence[Any]) -> float:
    """Return the mean number of words in a sample of a column's cells."""
    sample = cells[:: len(cells) // 2000 + 1]
    return sum(
        len(_WORD.findall(cell[:5000] if isinstance(cell, str) else " ".join(map(str, cell))))
        for cell in sample
        if isinstance(cell, str | list)
    ) / len(sample)


def _find_text(path: object, columns: Mapping[str, Sequence[Any]]) -> str:
    """Choose the wordiest column, unless another is named like a text and is not much shorter."""
    words = {name: _wordiness(cells) for name, cells in columns.items()}
    wordiest = max(words, key=words.__getitem__)
    for name in filter(None, (column_named(columns, name) for name in TEXT_NAMES)):
        if plain_name(name) == "text" or words[name] > words[wordiest] / 4:
            return name
    if words[wordiest] == 0:
        raise LatentiaError(
            f"{path}: no column holds text. Its columns are {', '.join(columns)}. "
            "Name the text column, or give another format."
        )
    rivals = [name for name in words if name != wordiest and words[name] > words[wordiest] / 2]
    if rivals:
        warn(
            f"{path}: took the text from {wordiest!r}, not {rivals[0]!r}. Name a column to choose."
        )
    return wordiest


def _text_column(path: object, columns: Columns, column: str | None, default: str | None) -> str:
    if column is None:
        return column_named(columns, default or "") or _find_text(path, columns)
    positions = {str(n): each for n, each in enumerate(columns, start=1)}
    if name := column_named(columns, column) or positions.get(column):
        return name
    raise LatentiaError(
        f"{path}: has no column {column!r}. Choose from {', '.join(map(repr, columns))}."
    )


def from_tables(
    path: object, tables: Iterable[Columns], column: str | None, default_column: str | None
) -> Iterator[Documents]:
    """Tell a table's text and ids from its other columns, batch by batch.

    ``column`` must exist, by name or as a position from 1. ``default_column`` is used if it does.
    """
    name, n_before = None, 0
    for columns in tables:
        if not (n_rows := max(map(len, columns.values()), default=0)):
            continue
        name = _text_column(path, columns, column, default_column) if name is None else name
        cells = enumerate(columns.get(name, [None] * n_rows), start=n_before + 1)
        texts = [_as_text(path, row, name, cell) for row, cell in cells]
        others = {each: cells for each, cells in columns.items() if each != name}
        ids, n_before = None, n_before + n_rows
        if (id_column := column_named(others, "id")) is not None:
            ids = ["" if cell is None else str(cell) for cell in others.pop(id_column)]
        yield Documents(texts, ids, others, name)
    if not n_before:
        raise LatentiaError(f"{path}: has no rows. Give a file with a document in each row.")


def _as_text(path: object, row: int, name: str, cell: Any) -> str | list[str]:
    if cell is None or cell != cell:  # null or NaN
        return ""
    if isinstance(cell, str | int | float):
        return str(cell)
    if isinstance(cell, list) and all(isinstance(token, str) for token in cell):
        return cell
    raise LatentiaError(
        f"{path}, record {row}: {name!r} is neither text nor a list of tokens. Name another column."
    )
