"""Documents as a file holds them, before they are split into tokens."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from latentia.core import progress
from latentia.core.errors import LatentiaError, option, warn
from latentia.io import nested
from latentia.io.frames import Label
from latentia.io.tables import (
    JOINER,
    TEXT_NAMES,
    Columns,
    column_named,
    height,
    plain_name,
)
from latentia.io.types.columns import type_of
from latentia.io.types.rules import CellRules

_WORD = re.compile(r"[^\W\d_]{1,8}")  # capped, so that a script without spaces counts as well
_CODE = re.compile(r"(?=\S*\d)[!-~]+")  # such as R_1a2B
_DIGITS = re.compile(r"\d+")
_NO_TEXT = ("id", "date", "duration")
#: A few short answers that are repeated, such as "neither agree nor disagree", are less of a text
#: than an open answer that most people left empty.
_FEW_LABELS, _WORDS_OF_A_LABEL, _LABEL_WEIGHT = 12, 6, 0.25
#: So many words on average, in so many first rows, leave no doubt that a column has text.
_WORDS_OF_A_TEXT, _GLANCE = 20, 100


@dataclass(frozen=True)
class Documents:
    """Texts or token lists, with their ids and the other columns of their table."""

    texts: Sequence[str | Sequence[str]]
    ids: list[str] | None = None
    columns: dict[str, list[Any]] = field(default_factory=dict)
    text_column: str | None = None


def without_missing(batches: Iterable[Documents], rules: CellRules) -> Iterator[Documents]:
    """Empty the texts that the user has declared missing, such as a survey's -99."""
    n_missing = 0
    for batch in batches:
        codes = {code.casefold() for code in rules.codes_in(batch.text_column or "text")} - {""}
        if not codes:
            yield batch
            continue
        gone = [isinstance(text, str) and text.strip().casefold() in codes for text in batch.texts]
        n_missing += sum(gone)
        texts = ["" if is_gone else text for text, is_gone in zip(batch.texts, gone, strict=True)]
        yield replace(batch, texts=texts)
    if n_missing:
        progress.remark(f"Took {n_missing:,} texts as missing.")


def _wordiness(name: str, cells: Sequence[Any]) -> float:
    """Return the mean number of words in a sample of a column's cells. Ids and dates have none."""
    sample = cells[:: len(cells) // 2000 + 1]
    given = (" ".join(cell) if _are_tokens(cell) else cell for cell in sample)
    texts = [text for text in given if isinstance(text, str) and text]
    n_words = sum(len(_WORD.findall(text[:5000])) for text in texts if not _CODE.fullmatch(text))
    is_short = n_words < _WORDS_OF_A_LABEL * len(texts)
    if not n_words or type_of([text[:200] for text in texts], name) in _NO_TEXT:
        return 0.0
    n_kinds = len({_DIGITS.sub("", text[:200]) for text in texts})
    if n_kinds == 1 < len(set(texts)) and len(texts[0].split()) <= 2:  # such as "Respondent 12"
        return 0.0
    is_declared = isinstance(texts[0], Label)  # though R once made a factor of every text
    repeats = n_kinds < len(texts) if is_declared else 2 * n_kinds <= len(texts)
    are_labels = repeats and n_kinds <= (_FEW_LABELS if is_short or is_declared else 1)
    return n_words / len(sample) * (_LABEL_WEIGHT if are_labels else 1)


def _are_tokens(cell: Any) -> bool:
    return isinstance(cell, list) and all(isinstance(token, str) for token in cell)


def _find_text(path: object, columns: Mapping[str, Sequence[Any]]) -> str:
    """Choose the wordiest column, unless another is named like a text and is not much shorter.

    A field inside a column is chosen only if no column comes near it.
    """
    named = column_named(columns, "text")
    if named and _wordiness(named, columns[named][:_GLANCE]) > _WORDS_OF_A_TEXT:
        return named
    fields = nested.sampled_fields(columns)
    words = {name: _wordiness(name, cells) for name, cells in (fields | dict(columns)).items()}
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
