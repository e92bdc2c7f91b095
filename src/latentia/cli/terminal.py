"""Print results and notes so that users' text stays text."""

from __future__ import annotations

import json
import math
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from latentia.core.progress import Advance

# Control codes, overrides of text direction, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey rather than show."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def print_line(line: str = "") -> None:
    """Print a line of results."""
    print(printable(line))


def print_paragraph(text: str) -> None:
    """Print prose, wrapped for a terminal."""
    width = min(100, shutil.get_terminal_size().columns) if sys.stdout.isatty() else len(text) + 1
    for line in textwrap.wrap(text, width):
        print_line(line)


def note(line: str) -> None:
    """Print a line that is not a result."""
    print(printable(line), file=sys.stderr)


def print_fields(fields: Iterable[tuple[str, object]]) -> None:
    """Print names and values in two columns."""
    fields = list(fields)
    width = max(len(name) for name, _ in fields)
    for name, value in fields:
        print_line(f"{name:<{width}}  {value}")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table. ">" before a heading aligns it right. A row with no first cell is dim."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (
        Column(name[1:], justify="right") if name.startswith(">") else Column(name, overflow="fold")
        for name in headings
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row), style="" if row[0] else "dim")
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print(re.sub(" +\n", "\n", captured.get()), end="")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(value: Any, indent: int | None = None) -> str:
    """Return strict JSON in ASCII. It has no infinity, so that becomes null."""
    return json.dumps(_finite(value), indent=indent)


def print_json(value: Any) -> None:
    """Print results as JSON."""
    print(as_json(value, indent=2))


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Advance]:
    """Show a task's progress on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total)
        yield lambda steps: bar.advance(task, steps)
