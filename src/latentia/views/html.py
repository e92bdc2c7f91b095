"""Tables and paragraphs as HTML, for a notebook."""

import re
from collections.abc import Iterable
from html import escape

from latentia.views.tables import Block, Fields, Table
from latentia.views.text import printable


def as_html(blocks: Iterable[Block]) -> str:
    """Lay blocks out. Text stays text, even between dollar signs."""
    body = "".join(map(_block, blocks))
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _block(block: Block) -> str:
    if isinstance(block, Fields):
        return f"<table>{''.join(_row('td', pair, ['start'] * 2) for pair in block.pairs)}</table>"
    if isinstance(block, Table):
        sides = ["end" if is_right else "start" for is_right in block.right_aligned]
        head = _row("th", block.names, sides)
        body = "".join(_row("td", row, sides) for row in block.cells())
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    return f"<p>{_escaped(block)}</p>" if block else ""


def _row(tag: str, cells: Iterable[object], sides: Iterable[str]) -> str:
    each = (
        f'<{tag} dir="auto" style="text-align:{side}">{_escaped(cell)}</{tag}>'
        for cell, side in zip(cells, sides, strict=True)
    )
    return f"<tr>{''.join(each)}</tr>"


def _escaped(value: object) -> str:
    """Return text as HTML. Tabs and line ends stay, as a browser shows them as spaces."""
    return escape(re.sub(r"[^\t\n\r]+", lambda run: printable(run[0]), str(value)))
