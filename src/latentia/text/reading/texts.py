"""Documents as a file holds them, before they are split into tokens."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from latentia.core import progress
from latentia.core.errors import LatentiaError, option, warn
from latentia.io import nested
from latentia.io.archives import File, listed
from latentia.io.files import BinaryFileError, TextFile
from latentia.io.tables import (
    JOINER,
    TEXT_NAMES,
    Columns,
    batched,
    column_named,
    height,
    plain_name,
)

_WORD = re.compile(r"[^\W\d_]{1,8}")  # capped, so that a script without spaces counts as well


@dataclass(frozen=True)
class Documents:
    """Texts or token lists, with their ids and the other columns of their table."""

    texts: Sequence[str | Sequence[str]]
    ids: list[str] | None = None
    columns: dict[str, list[Any]] = field(default_factory=dict)
    text_column: str | None = None


def _texts_in(
    folder: Path, files: list[File], encoding: str | None
) -> Iterator[tuple[tuple[str, str], int]]:
    skipped = []
    with progress.task("Reading", len(files)) as advance:
        for file in files:
            advance(1)
            try:
                text = None if file.is_clutter else "".join(TextFile(file, encoding).lines())
            except BinaryFileError:
                text = None
            if text is None:
                skipped.append(file)
            else:
                yield (file.name, text), len(text)
    if len(skipped) == len(files):
        raise LatentiaError(f"{folder}: holds no text files. Give a folder with a document a file.")
    if skipped:
        are_clutter = all(file.is_clutter for file in skipped)
        remedy = "" if are_clutter else f" If any is text, give {option('encoding')}."
        warn(
            f"{folder}: left out {len(skipped)} hidden, binary or special files "
            f"({listed(skipped, 3)}).{remedy}"
        )


def read_files(
    folder: Path, files: list[File], encoding: str | None, size: float
) -> Iterator[Documents]:
    """Read a document from each of a folder's files. Its id is its relative path."""
    for batch in batched(folder, _texts_in(folder, files, encoding), size):
        ids, texts = map(list, zip(*batch, strict=True))
        folders = [name.rpartition("/")[0] for name in ids]
        yield Documents(texts, ids, {"folder": folders} if any(folders) else {})


def _wordiness(cells: Sequence[Any]) -> float:
    """Return the mean number of words in a sample of a column's cells."""
    sample = cells[:: len(cells) // 2000 + 1]
    texts = (" ".join(cell) if _are_tokens(cell) else cell for cell in sample)
    n_words = sum(len(_WORD.findall(text[:5000])) for text in texts if isinstance(text, str))
    return n_words / len(sample)


def _are_tokens(cell: Any) -> bool:
    return isinstance(cell, list) and all(isinstance(token, str) for token in cell)


def _find_text(path: object, columns: Mapping[str, Sequence[Any]]) -> str:
    """Choose the wordiest column, unless another is named like a text and is not much shorter.

    A field inside a column is chosen only if no column comes near it.
    """
    fields = nested.sampled_fields(columns)
    words = {name: _wordiness(cells) for name, cells in (fields | dict(columns)).items()}
    named = column_named(columns, "text")
    if named and (words[named] or not any(words[n] for n in fields if n.startswith(f"{named}."))):
        return named
    near = max(words[name] for name in columns) > max(words.values()) / 2
    choices = list(columns if near else words)
    wordiest = max(choices, key=words.__getitem__)
    last_parts = {name: plain_name(name.rpartition(".")[2]) for name in fields}
    for usual in TEXT_NAMES:
        alike = [name for name in choices if usual in (plain_name(name), last_parts.get(name))]
        if alike and words[best := max(alike, key=words.__getitem__)] > words[wordiest] / 4:
            return best
    if words[wordiest] == 0:
        raise LatentiaError(
            f"{path}: no column holds text. Its columns are {', '.join(columns)}. "
            f"Name the text column with {option('column')}, or give another {option('format')}."
        )
    rivals = [name for name in words if name != wordiest and words[name] > words[wordiest] / 2]
    if rivals:
        warn(
            f"{path}: took the text from {wordiest!r}, not {rivals[0]!r}. Choose with "
            f"{option('column')}, and name several to join them."
        )
    return wordiest


def _resolved(columns: Columns, asked: str, by_position: bool) -> list[str] | str:
    """Return the columns or fields that a name stands for, or else the part that is missing."""
    positions = {str(n): each for n, each in enumerate(columns, start=1)} if by_position else {}
    names = []
    for part in [asked] if column_named(columns, asked) else asked.split(JOINER):
        name = column_named(columns, part) or positions.get(part) or part
        if nested.cells_of(columns, name) is None:
            return part
        names.append(name)
    return list(dict.fromkeys(names))


def _text_columns(
    path: object, columns: Columns, column: str | None, defaults: Iterable[str | None]
) -> list[str]:
    if column is None:
        found = (_resolved(columns, each, by_position=False) for each in defaults if each)
        default = next((each for each in found if isinstance(each, list)), None)
        return default or [_find_text(path, columns)]
    if isinstance(names := _resolved(columns, column, by_position=True), list):
        return names
    choices = [*columns, *list(nested.sampled_fields(columns))[:30]]
    raise LatentiaError(
        f"{path}: has no column {names!r}. Choose from {', '.join(map(repr, choices))}."
    )


def _joined(cells: Sequence[str | list[str]]) -> str | list[str]:
    if all(isinstance(cell, list) or not cell for cell in cells) and any(cells):
        return [token for cell in cells for token in cell]
    return "\n\n".join(cell if isinstance(cell, str) else " ".join(cell) for cell in cells if cell)


def from_tables(
    path: object, tables: Iterable[Columns], column: str | None, *defaults: str | None
) -> Iterator[Documents]:
    """Tell a table's text and ids from its other columns, batch by batch.

    ``column`` must exist, by name, by path or as a position from 1. Without it, the first of the
    ``defaults`` that exists is used. Columns that are joined into the text stay columns too.
    """
    names = list[str]()
    n_before = 0
    for columns in tables:
        if not (n_rows := height(columns)):
            continue
        names, parts = names or _text_columns(path, columns, column, defaults), []
        for name in names:
            columns = nested.opened_along(columns, name)
            cells = enumerate(nested.cells_of(columns, name) or [None] * n_rows, start=n_before + 1)
            parts.append([_as_text(path, row, name, cell) for row, cell in cells])
        texts = parts[0] if len(parts) == 1 else list(map(_joined, zip(*parts, strict=True)))
        others = {each: cells for each, cells in columns.items() if [each] != names}
        ids, n_before = None, n_before + n_rows
        beside = names[0].rpartition(".")[0] + ".id"
        if id_column := column_named(others, "id") or column_named(others, beside):
            ids = ["" if cell is None else str(cell) for cell in others.pop(id_column)]
        yield Documents(texts, ids, others, JOINER.join(names))
    if not n_before:
        raise LatentiaError(f"{path}: has no rows. Give a file with a document in each row.")


def _as_text(path: object, row: int, name: str, cell: Any) -> str | list[str]:
    if cell is None or cell != cell or cell == []:  # null, NaN, or what some programs write for it
        return ""
    if isinstance(cell, str | int | float):
        return str(cell)
    if _are_tokens(cell):
        return list(cell)
    remedy = "Name another column."
    if fields := list(nested.sampled_fields({name: [cell]})):
        remedy = f"Name a field in it, as in {option('column', fields[0])}."
    raise LatentiaError(
        f"{path}, record {row}: {name!r} is neither text nor a list of tokens. {remedy}"
    )
