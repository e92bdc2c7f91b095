"""Read JSON Lines, or one JSON array, as a table."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import accumulate, islice
from typing import Any

from latentia.core.errors import LatentiaError, option, warn
from latentia.io.files import TextFile
from latentia.io.formats import chats
from latentia.io.tables import TEXT_NAMES, Columns, batched, characters, columns_of_records

MAX_NESTING = 100  # well below Python's limit on recursion
_decode = json.JSONDecoder(strict=False).decode
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_START = re.compile(r'\s*(\[\s*(\{\s*"[^"]*"\s*:|"(?:[^"\\]|\\.)*"\s*,\s*")|\{\s*\n\s*"[^"]*"\s*:)')


def _parse(text: str) -> Any:
    is_flat = "[" not in text and text.rfind("{") <= 0  # which is far quicker than a count
    if not is_flat and text.count("[") + text.count("{") > MAX_NESTING:
        brackets = re.finditer(r"[][{}]", _STRING.sub("", text))
        depths = accumulate(1 if found[0] in "[{" else -1 for found in brackets)
        if any(depth > MAX_NESTING for depth in depths):
            raise ValueError(f"nested more than {MAX_NESTING} deep")
    return _decode(text.removeprefix("\ufeff"))  # files that were joined keep their marks


def _cause(error: ValueError) -> str:
    return str(getattr(error, "msg", error)).partition(";")[0]


def _is_value(line: str, kind: Any = object) -> bool:
    try:
        return isinstance(_parse(line), kind)
    except ValueError:
        return False


def looks_like_json_lines(head: list[str]) -> bool:
    """Return whether the first line is a JSON object."""
    return _is_value(head[0], dict)


def looks_like_json(head: list[str]) -> bool:
    """Return whether the lines open an array of records or texts, and are not values one by one."""
    return bool(_START.match("".join(head))) and not (len(head) > 1 and _is_value(head[0]))


def is_one_value(file: TextFile) -> bool:
    """Tell a file that is one array, or one object around a table, from JSON Lines."""
    with closing(file.lines()) as lines:
        head = list(islice((line.strip() for line in lines if line.strip()), 2))
    if not head or not head[0].startswith(("[", "{")):
        return False
    try:
        first = _parse(head[0])
    except ValueError:
        return head[0].startswith("[") or not (head[1:] and _is_value(head[1], dict))
    return len(head) == 1 and (isinstance(first, list) or _tables_in(first) != {"": [first]})


def _arrays_in(value: dict[str, Any], within: str = "") -> dict[str, list[Any]]:
    """Return the arrays of objects that lie least deep, by their paths."""
    arrays = {
        within + name: each
        for name, each in value.items()
        if isinstance(each, list) and each and isinstance(each[0], dict)
    }
    are_objects = len(value) > 1 and all(isinstance(each, dict) for each in value.values())
    if arrays or (are_objects and _is_keyed(value)):
        return arrays
    for name, each in value.items():
        if isinstance(each, dict) and not _is_document(each):
            arrays |= _arrays_in(each, f"{within}{name}.")
    return arrays


def _is_keyed(value: dict[str, Any]) -> bool:
    """Return whether the objects in an object are alike, as records under their ids are."""
    return bool(set.intersection(*map(set, value.values())))


def _is_document(value: dict[str, Any]) -> bool:
    """Return whether an object has a text. It may have a list too, such as its comments."""
    return any(
        _record(value[name]) not in (None, value[name]) for name in value.keys() & TEXT_NAMES
    )


def _tables_in(value: Any) -> dict[str, list[Any]]:
    """Find the rows in the ways that programs wrap a table. Several tables have their paths."""
    if not isinstance(value, dict):
        return {"": value if isinstance(value, list) else [value]}
    names, rows = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(type(r) is list for r in rows):
        return {"": [dict(zip(map(str, names), row, strict=False)) for row in rows]}
    if _is_document(value):
        return {"": [value]}
    if arrays := _arrays_in(value):
        return arrays
    if value and all(isinstance(each, dict) for each in value.values()):
        keys = list(dict.fromkeys(key for each in value.values() for key in each))
        if all(map(str.isdecimal, keys)):  # pandas's default: columns, then row numbers
            return {"": [{name: cells.get(key) for name, cells in value.items()} for key in keys]}
        if len(value) > 1:
            return {"": [{"id": name} | record for name, record in value.items()]}
    return {"": [value]}


def _chosen(file: TextFile, tables: dict[str, list[Any]], sheet: str | None) -> list[Any]:
    if sheet is not None and sheet not in tables:
        choices = f"Choose from {', '.join(map(repr, tables))}." if any(tables) else "Leave it out."
        raise LatentiaError(f"{file.path}: has no array of objects named {sheet!r}. {choices}")
    if sheet is None and len(tables) > 1:
        sheet = max(tables, key=lambda name: characters(tables[name]))
        others = ", ".join(repr(name) for name in islice((n for n in tables if n != sheet), 5))
        remedy = f"Choose one with {option('sheet')}."
        warn(f"{file.path}: read the array {sheet!r}, not {others}. {remedy}")
    return tables[next(iter(tables)) if sheet is None else sheet]


def _record(value: Any) -> dict[str, Any] | None:
    tokens = isinstance(value, list) and all(isinstance(token, str) for token in value)
    if tokens or value is None or isinstance(value, str):
        return {"text": value}
    return value if isinstance(value, dict) else None


def _records_by_line(file: TextFile) -> Iterator[tuple[dict[str, Any], int]]:
    for number, line in enumerate(file.lines(), start=1):
        if not line.strip():
            continue
        try:
            record = _record(_parse(line))
        except ValueError as error:
            raise file.error(
                number, f"not valid JSON ({_cause(error)}). Each line must hold one whole object."
            ) from None
        if record is None:
            raise file.error(number, 'not a JSON object. Write each line like {"text": "…"}.')
        yield record, len(line)


def read_json_lines(file: TextFile, size: float) -> Iterator[Columns]:
    """Yield the columns of a file with an object on each line. A missing key gives None."""
    return map(columns_of_records, batched(file.path, _records_by_line(file), size))


def read_json(
    file: TextFile, size: float, sheet: str | None = None, origin: dict[str, str] | None = None
) -> Iterator[Columns]:
    """Yield the columns of an array of objects, texts or token lists. It is parsed as a whole."""
    text = file.text()
    try:
        tables = _tables_in(chats.messages_in(_parse(text), {} if origin is None else origin))
    except ValueError as error:
        line = getattr(error, "lineno", 1)
        raise file.error(line, f"not valid JSON ({_cause(error)}). Repair it there.") from None
    records = list(map(_record, _chosen(file, tables, sheet)))
    if None in records:
        raise file.error(
            1,
            f"not a JSON object, a text or a list of tokens, at item {records.index(None) + 1}. "
            'Write each item like {"text": "…"}.',
        )
    mean_size = len(text) // max(1, len(records))
    sized = ((record or {}, mean_size) for record in records)
    return map(columns_of_records, batched(file.path, sized, size))
