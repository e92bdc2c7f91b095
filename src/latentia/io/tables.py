"""A table as columns of cells: their names, and batches of a size that fits in memory."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

from latentia.core import progress

#: Column names that say "this is the text", the likeliest first.
TEXT_NAMES = ("text", "body", "content", "document", "abstract", "review", "message", "comment")
#: What stands between the names of columns that are joined into one text.
JOINER = " + "

_ITEM_COST = 20  # characters that a document counts for, beyond its text
_BYTES_PER_CHARACTER = 6  # that tokens and counts take, beyond the text itself
_CHECK_EVERY = 50_000_000  # characters between two looks at the free memory
_SHARD = "Tokenise it to disk with latentia shard, and use the shards."

Columns: TypeAlias = dict[str, list[Any]]
Item = TypeVar("Item")


def batched(
    name: object, items: Iterable[tuple[Item, int]], size: float = math.inf
) -> Iterator[list[Item]]:
    """Group items, given with their characters, into lists of about ``size`` characters."""
    from latentia.core.compute import memory  # psutil would slow the start of every command

    batch = list[Item]()
    spent = 0
    checked = 0
    for item, n_characters in items:
        batch.append(item)
        spent += n_characters + _ITEM_COST
        if spent > checked + _CHECK_EVERY:
            checked = spent
            memory.require(_BYTES_PER_CHARACTER * spent, f"{name}: what is read so far", _SHARD)
        if spent >= size:
            yield batch
            batch, spent, checked = [], 0, 0
    if batch:
        yield batch


def characters(value: Any) -> int:
    """Return about how many characters a cell or a table holds."""
    if isinstance(value, list | dict):
        return 1 + sum(map(characters, value.values() if isinstance(value, dict) else value))
    return 1 + len(value) if isinstance(value, str) else 8


def height(table: Columns) -> int:
    """Return a table's number of rows."""
    return max(map(len, table.values()), default=0)


def columns_of_records(records: Iterable[dict[str, Any]]) -> Columns:
    """Turn records into columns. A missing key gives None."""
    records = list(records)
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def stacked(tables: Sequence[Columns]) -> Columns:
    """Put tables end to end. Where one lacks a column, its cells are None."""
    whole: Columns = {name: [] for table in tables for name in table}
    for table in tables:
        for name, cells in whole.items():
            cells += table.get(name) or [None] * height(table)
    return whole


def plain_name(name: str) -> str:
    """Return a column's name without its letter case and spacing, and with composed accents."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").casefold().split())


def words_of_name(name: str) -> list[str]:
    """Return the words of a name such as userId or created_at, in lower case."""
    return re.findall(r"[^\W\d_]+", plain_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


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


def names_beside(theirs: Sequence[str], ours: Sequence[str]) -> list[str]:
    """Name the columns that are added to the user's. Where a name is taken, ours gives way."""
    given = distinct_names([*theirs, *ours])[len(theirs) :]
    for wanted, name in zip(ours, given, strict=True):
        if name != wanted:
            progress.remark(f"The input has a column {wanted!r}, so ours is named {name!r}.")
    return given


def column_named(columns: Iterable[str], name: str) -> str | None:
    """Return the column that a name stands for, if there is one."""
    if name in columns:
        return name
    return next((each for each in columns if plain_name(each) == plain_name(name)), None)
