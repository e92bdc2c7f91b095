"""Read JSON Lines, or one JSON array, as a table."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import accumulate, islice
from typing import Any

from latentia.io.files import TextFile
from latentia.io.tables import TEXT_NAMES, Columns, batched

MAX_NESTING = 100
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_START = re.compile(r'\s*(\[\s*(\{\s*"[^"]*"\s*:|"(?:[^"\\]|\\.)*"\s*,\s*")|\{\s*\n\s*"[^"]*"\s*:)')


def _parse(text: str) -> Any:
    if text.count("[") + text.count("{") > MAX_NESTING:
        brackets = re.finditer(r"[][{}]", _STRING.sub("", text))
        depths = accumulate(1 if found[0] in "[{" else -1 for found in brackets)
        if any(depth > MAX_NESTING for depth in depths):
            raise ValueError(f"nested more than {MAX_NESTING} deep")
    return json.loads(text, strict=False)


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
    return len(head) == 1 and (isinstance(first, list) or _records_in(first) != [first])


def _records_in(value: Any) -> list[Any]:
    """Find the rows in the ways that programs wrap a table."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    names, rows = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(type(r) is list for r in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if any(_record(value[name]) not in (None, value[name]) for name in value.keys() & TEXT_NAMES):
        return [value]  # a document, which may have a list of its own such as its comments
    arrays = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(arrays) == 1:
        return arrays[0]
    if value and all(isinstance(each, dict) for each in value.values()):
        keys = list(dict.fromkeys(key for each in value.values() for key in each))
        if all(map(str.isdecimal, keys)):  # pandas's default: columns, then row numbers
            return [{name: cells.get(key) for name, cells in value.items()} for key in keys]
        if len(value) > 1:
            return [{"id": name} | record for name, record in value.items()]
    return [value]


def _record(value: Any) -> dict[str, Any] | None:
    tokens = isinstance(value, list) and all(isinstance(token, str) for token in value)
    if tokens or value is None or isinstance(value, str):
        return {"text": value}
    return value if isinstance(value, dict) else None


def _columns(records: Iterable[dict[str, Any]]) -> Columns:
    records = list(records)
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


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
    return map(_columns, batched(file.path, _records_by_line(file), size))


def read_json(file: TextFile, size: float) -> Iterator[Columns]:
    """Yield the columns of an array of objects, texts or token lists. It is parsed as a whole."""
    text = "".join(next(batched(file.path, ((piece, len(piece)) for piece in file.pieces())), ""))
    try:
        records = list(map(_record, _records_in(_parse(text))))
    except ValueError as error:
        line = getattr(error, "lineno", 1)
        raise file.error(line, f"not valid JSON ({_cause(error)}). Repair it there.") from None
    if None in records:
        raise file.error(
            1,
            f"not a JSON object, a text or a list of tokens, at item {records.index(None) + 1}. "
            'Write each item like {"text": "…"}.',
        )
    mean_size = len(text) // max(1, len(records))
    return map(
        _columns, batched(file.path, ((record or {}, mean_size) for record in records), size)
    )
