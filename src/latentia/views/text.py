"""Tables and paragraphs as plain text, for a terminal and for ``str``."""

import re
import textwrap
from collections.abc import Iterable

from latentia.views.tables import Block, Fields, Table

# Control codes, overrides of text direction, halves of surrogate pairs, and the two other
# characters that XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_PROSE_WIDTH = 100  # characters; longer lines are hard to read
_UNLIMITED = 10_000


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, or that XML cannot hold."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def as_text(blocks: Iterable[Block], width: int | None = None, styled: bool = False) -> str:
    """Lay blocks out. With a ``width`` lines are wrapped, and ``styled`` adds bold and dim type."""
    return "\n".join(_block(block, width, styled) for block in blocks)


def _block(block: Block, width: int | None, styled: bool) -> str:
    if isinstance(block, Table):
        return _table(block, width or _UNLIMITED, styled)
    if isinstance(block, Fields):
        pairs = [(printable(name), printable(f"{value}")) for name, value in block.pairs]
        longest = max((len(name) for name, _ in pairs), default=0)
        return "\n".join(f"{name:<{longest}}  {value}" for name, value in pairs)
    limit = min(width, _PROSE_WIDTH) if width else len(block) + 1
    return "\n".join(map(printable, textwrap.wrap(block, limit)))


def _table(table: Table, width: int, styled: bool) -> str:
    """Draw a table. A row with no first cell continues the one above, and is dim."""
    import rich.table
    from rich.console import Console
    from rich.text import Text

    # Rich reads markup and emoji codes in a str, but not in a Text.
    drawn = rich.table.Table(box=None, pad_edge=False)
    for name, is_right in zip(table.names, table.right_aligned, strict=True):
        if is_right:
            drawn.add_column(Text(printable(name)), justify="right")
        else:
            drawn.add_column(Text(printable(name)), overflow="fold")
    for row in table.cells():
        drawn.add_row(*(Text(printable(cell)) for cell in row), style="" if row[0] else "dim")
    console = Console(width=width, force_terminal=styled, force_jupyter=False)
    with console.capture() as captured:
        console.print(drawn)
    return re.sub(" +\n", "\n", captured.get()).removesuffix("\n")
