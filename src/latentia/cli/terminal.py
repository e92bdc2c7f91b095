"""Print results and notes so that users' text stays text."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from latentia.cli.summary import Summary
from latentia.core.progress import Advance
from latentia.io.writing.tables import as_json
from latentia.views.text import as_text, printable


def print_line(line: str = "") -> None:
    """Print a line of results."""
    print(printable(line))


def note(line: str) -> None:
    """Print a line that is not a result."""
    print(printable(line), file=sys.stderr)


def present(summary: Summary, json: bool) -> None:
    """Print a result as JSON, or for people."""
    if json:
        print(as_json(summary.record, indent=2))
    elif summary.blocks:
        is_terminal = sys.stdout.isatty()
        width = shutil.get_terminal_size().columns if is_terminal else None
        print(as_text(summary.blocks, width, styled=is_terminal))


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
