"""Fields inside a table's cells, named by paths such as ``data.text``."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from latentia.io.tables import Columns, column_named, columns_of_records

_MAX_PATHS = 200  # in one column, whose keys may be as many as its words
_SAMPLE = 200  # cells that a column's fields are found in


def _at(value: Any, keys: list[str]) -> Any:
    """Follow keys into a cell. In a list, a number is a place from 0 and a name joins them all."""
    for depth, key in enumerate(keys):
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and key.isascii() and key.isdecimal():
            value = value[int(key)] if len(key) < 19 and int(key) < len(value) else None
        elif isinstance(value, list):
            found = (_at(item, keys[depth:]) for item in value)
            return "\n".join(text for text in found if isinstance(text, str)) or None
        else:
            return None
    return value


def _split(columns: Mapping[str, Sequence[Any]], path: str) -> tuple[str, list[str]] | None:
    """Return the column that a path starts in, and the keys within it."""
    keys = path.split(".")
    for length in range(len(keys), 0, -1):
        if (root := column_named(columns, ".".join(keys[:length]))) is not None:
            return root, keys[length:]
    return None


def cells_of(columns: Mapping[str, Sequence[Any]], path: str) -> Sequence[Any] | None:
    """Return a column or a field within one. A field that no row has gives None."""
    if (found := _split(columns, path)) is None:
        return None
    root, keys = found
    if not keys:
        return columns[root]
    cells = [_at(cell, keys) for cell in columns[root]]
    return cells if any(cell is not None for cell in cells) else None


def _leaves(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves(each, f"{path}.{key}")
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from _leaves(value[0], path)
    else:
        yield path


def sampled_fields(columns: Mapping[str, Sequence[Any]]) -> Columns:
    """Return some cells of the commonest fields inside the columns, by their paths."""
    fields = {}
    for name, cells in columns.items():
        sample = cells[:: len(cells) // _SAMPLE + 1]
        paths = Counter(path for cell in sample for path in _leaves(cell, "") if path)
        for path, _ in paths.most_common(_MAX_PATHS):
            fields[name + path] = [_at(cell, path.split(".")[1:]) for cell in sample]
    return fields


def opened_along(columns: Columns, path: str) -> Columns:
    """Replace the objects on a path by their fields, so that the path names a column."""
    while (found := _split(columns, path)) and found[1]:
        root = found[0]
        if not all(cell is None or isinstance(cell, dict) for cell in columns[root]):
            break
        fields = columns_of_records(cell or {} for cell in columns[root])
        others = {name: cells for name, cells in columns.items() if name != root}
        columns = {f"{root}.{key}": cells for key, cells in fields.items()} | others
    return columns
