"""Read a chat or a server log as a table, by a regular expression."""

from collections.abc import Iterable, Iterator
from typing import Any

import regex

from latentia.core import progress
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.interface import Layout
from latentia.io.files import TextFile
from latentia.io.rows import kept_lines
from latentia.io.tables import Columns, batched, column_named, columns_of_records

_DIRECTION_MARKS = "\u200e\u200f\ufeff"  # which chat programs put before some lines
_FIXED_SPACE = regex.compile("[\u00a0\u202f]")  # and in times, where a pattern has a plain space


def compiled(setting: str, pattern: str, flags: int = 0) -> regex.Pattern[str]:
    """Compile the regular expression that the user gave for a setting."""
    try:
        return regex.compile(pattern, flags)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        raise LatentiaError(
            f"{option(setting)} is no regular expression ({error}). Correct it."
        ) from None


def _with_groups(layout: Layout) -> regex.Pattern[str]:
    pattern = compiled("pattern", layout.pattern or "")
    if not pattern.groupindex:
        raise LatentiaError(
            f"{option('pattern')} has no named group. Mark the text like (?P<text>.*)."
        )
    return pattern


def text_group(layout: Layout) -> str:
    """Return the group that holds the text: the one asked for, or "text", or else the last."""
    groups = _with_groups(layout).groupindex
    named = (column_named(groups, name) for name in (layout.column or "", "text"))
    return next(filter(None, named), max(groups, key=groups.__getitem__))


def _entries(
    file: TextFile, lines: Iterable[str], pattern: regex.Pattern[str], group: str
) -> Iterator[tuple[dict[str, Any], int]]:
    entry: dict[str, Any] = {}
    text = list[str]()
    n_above = 0
    n_continued = 0

    def whole() -> tuple[dict[str, Any], int]:
        joined = "\n".join(text).rstrip("\n")
        return entry | {group: joined}, len(joined)

    for line in lines:
        if found := pattern.search(_FIXED_SPACE.sub(" ", line.lstrip(_DIRECTION_MARKS))):
            if entry:
                yield whole()
            entry, text = found.groupdict(""), [found[group] or ""]
        elif entry:
            text.append(line)
            n_continued += bool(line.strip())
        else:
            n_above += bool(line.strip())
    named = option("pattern")
    if not entry:
        raise LatentiaError(f"{file.path}: no line matches {named}. Try it on the first line.")
    yield whole()
    if n_above:
        warn(f"{file.path}: left out {n_above:,} lines above the first that {named} matches.")
    if n_continued:
        progress.remark(
            f"{file.path}: {n_continued:,} lines miss {named}, and continue the one before."
        )


def read_log(
    file: TextFile, lines: Iterable[str], layout: Layout, size: float
) -> Iterator[Columns]:
    """Yield a column for each named group. A line that does not match continues the text."""
    lines = kept_lines(lines, layout.skip_rows)
    entries = _entries(file, lines, _with_groups(layout), text_group(layout))
    return map(columns_of_records, batched(file.path, entries, size))
