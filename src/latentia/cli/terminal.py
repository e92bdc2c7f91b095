"""Print results and notes so that users' text stays text."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from latentia.core.display import Fields, Summary, TextTable, printable
from latentia.core.progress import Advance
from latentia.io.writing.tables import as_json


def print_line(line: str = "") -> None:
    """Print a line of results."""
    print(printable(line))


def _print_paragraph(text: str) -> None:
    """Print prose, wrapped for a terminal."""
    width = min(100, shutil.get_terminal_size().columns) if sys.stdout.isatty() else len(text) + 1
    for line in textwrap.wrap(text, width) or [""]:
        print_line(line)


def note(line: str) -> None:
    """Print a line that is not a result."""
    print(printable(line), file=sys.stderr)


def _print_table(shown: TextTable) -> None:
    """Print a table. A row with no first cell is dim."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # Rich reads markup and emoji codes in a str, but not in a Text.
    table = Table(box=None, pad_edge=False)
    for name, right in zip(shown.names, shown.right_aligned, strict=True):
        if right:
            table.add_column(Text(printable(name)), justify="right")
        else:
            table.add_column(Text(printable(name)), overflow="fold")
    for row in shown.rows:
        table.add_row(*(Text(printable(cell)) for cell in row), style="" if row[0] else "dim")
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print(re.sub(" +\n", "\n", captured.get()), end="")


def present(summary: Summary, json: bool) -> None:
    """Print a result as JSON, or for people."""
    if json:
        print(as_json(summary.record, indent=2))
    for block in () if json else summary.blocks:
        if isinstance(block, TextTable):
            _print_table(block)
        elif isinstance(block, Fields):
            print(*block.lines(), sep="\n")
        else:
            _print_paragraph(block)


@contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Advance]:
    """Show a task's progress on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    title = TextColumn("{task.description}", markup=False)
    columns = title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(printable(label), total=total)
        yield lambda steps: bar.advance(task, steps)
