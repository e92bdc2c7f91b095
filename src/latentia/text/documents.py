"""Documents as a file holds them, before they are split into tokens."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from latentia.core import progress
from latentia.core.errors import LatentiaError, warn
from latentia.text.files import BinaryFileError, TextFile

#: Column names that say "this is the text", the likeliest first.
TEXT_NAMES = ("text", "body", "content", "document", "abstract", "review", "message", "comment")
_WORD = re.compile(r"[^\W\d_]{1,8}")  # capped, so that a script without spaces counts as well


@dataclass(frozen=True)
class Documents:
    """Texts or token lists, with their ids and the other columns of their table."""

    texts: Sequence[str | Sequence[str]]
    ids: list[str] | None = None
    columns: dict[str, list[Any]] = field(default_factory=dict)
    text_column: str | None = None


def read_lines(file: TextFile) -> Documents:
    """Read a document from each line."""
    return Documents([line.removesuffix("\n") for line in file.lines()])


def read_folder(folder: Path, encoding: str | None) -> Documents:
    """Read a document from each file in and below a folder. Its id is its relative path."""
    texts, ids, skipped = [], [], []
    paths = sorted(path for path in folder.rglob("*") if not path.is_dir() or path.is_symlink())
    with progress.task("Reading", len(paths)) as advance:
        for path in paths:
            advance(1)
            name = path.relative_to(folder)
            if not path.is_file() or any(part.startswith(".") for part in name.parts):
                skipped.append(name.as_posix())
                continue
            try:
                texts.append("".join(TextFile(path, encoding).lines()))
                ids.append(name.as_posix())
            except BinaryFileError:
                skipped.append(name.as_posix())
    if not texts:
        raise LatentiaError(f"{folder}: holds no text files. Give a folder with a document a file.")
    if skipped:
        examples = ", ".join(skipped[:3]) + ", …" * (len(skipped) > 3)
        warn(f"{folder}: left out {len(skipped)} hidden, binary or special files ({examples}).")
    folders = [name.rpartition("/")[0] for name in ids]
    return Documents(texts, ids, {"folder": folders} if any(folders) else {})


def plain_name(name: str) -> str:
    """Return a column's name without its letter case and spacing."""
    return " ".join(name.replace("_", " ").casefold().split())


def distinct_names(names: Sequence[str]) -> list[str]:
    """Name blank columns by their position, and number the repeats of a name."""
    seen: Counter[str] = Counter()
    result: dict[str, None] = {}
    for position, given in enumerate(names, start=1):
        name = base = given.strip() or f"column_{position}"
        while name in result:
            seen[base] += 1
            name = f"{base}_{seen[base] + 1}"
        result[name] = None
    return list(result)


def _named(columns: Mapping[str, object], name: str) -> str | None:
    if name in columns:
        return name
    return next((each for each in columns if plain_name(each) == plain_name(name)), None)


def _wordiness(cells: Sequence[Any]) -> float:
    """Return the mean number of words in a sample of a column's cells."""
    sample = cells[:: len(cells) // 2000 + 1]
    return sum(
        len(_WORD.findall(cell[:5000] if isinstance(cell, str) else " ".join(map(str, cell))))
        for cell in sample
        if isinstance(cell, str | list)
    ) / len(sample)


def _find_text(path: Path, columns: Mapping[str, Sequence[Any]]) -> str:
    """Choose the wordiest column, unless another is named like a text and is not much shorter."""
    words = {name: _wordiness(cells) for name, cells in columns.items()}
    wordiest = max(words, key=words.__getitem__)
    for name in filter(None, (_named(columns, name) for name in TEXT_NAMES)):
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


def from_table(
    path: Path, columns: dict[str, list[Any]], column: str | None, usual_column: str | None
) -> Documents:
    """Tell a table's text and ids from its other columns.

    ``column`` must exist, by name or as a position from 1. ``usual_column`` is used if it does.
    """
    if not any(columns.values()):
        raise LatentiaError(f"{path}: has no rows. Give a file with a document in each row.")
    if column is None:
        name = _named(columns, usual_column or "") or _find_text(path, columns)
    elif found := _named(columns, column):
        name = found
    elif column in (positions := {str(n): each for n, each in enumerate(columns, start=1)}):
        name = positions[column]
    else:
        raise LatentiaError(
            f"{path}: has no column {column!r}. Choose from {', '.join(map(repr, columns))}."
        )
    texts = [_as_text(path, row, name, cell) for row, cell in enumerate(columns[name], start=1)]
    others = {each: cells for each, cells in columns.items() if each != name}
    id_column = _named(others, "id")
    ids = None
    if id_column is not None:
        ids = ["" if cell is None else str(cell) for cell in others.pop(id_column)]
    return Documents(texts, ids, others, name)


def _as_text(path: Path, row: int, name: str, cell: Any) -> str | list[str]:
    if cell is None or cell != cell:  # null or NaN
        return ""
    if isinstance(cell, str | int | float):
        return str(cell)
    if isinstance(cell, list) and all(isinstance(token, str) for token in cell):
        return cell
    raise LatentiaError(
        f"{path}, record {row}: {name!r} is neither text nor a list of tokens. Name another column."
    )
