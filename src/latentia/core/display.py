"""What a command prints, as plain values. Everything in it is text, never markup."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

# Control codes, overrides of text direction, halves of surrogate pairs, and the two other
# characters that XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, or that XML cannot hold."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


@dataclass(frozen=True)
class TextTable:
    """Rows of cells. A mark before a heading aligns its column: ">" right, and " " left.

    A heading that starts with a user's text needs its mark, since that text may start with ">".
    """

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def names(self) -> list[str]:
        """The headings without their marks."""
        return [each[1:] if each.startswith((">", " ")) else each for each in self.headings]

    @property
    def right_aligned(self) -> list[bool]:
        """Whether each column is aligned to the right."""
        return [each.startswith(">") for each in self.headings]

    def lines(self) -> list[str]:
        """Return the table as plain text."""
        rows = [list(map(printable, row)) for row in (self.names, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        sides = [">" if right else "<" for right in self.right_aligned]
        return ["  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows]


@dataclass(frozen=True)
class Fields:
    """Names, each with its value."""

    pairs: Sequence[tuple[str, object]]

    def lines(self) -> list[str]:
        """Return the names and the values as two columns of plain text."""
        pairs = [(printable(name), printable(f"{value}")) for name, value in self.pairs]
        width = max((len(name) for name, _ in pairs), default=0)
        return [f"{name:<{width}}  {value}" for name, value in pairs]


#: A string is a paragraph, and an empty one a blank line.
Block: TypeAlias = TextTable | Fields | str


def as_text(blocks: Iterable[Block]) -> str:
    """Return what a command would print, for the ``str`` of a result."""
    lines = []
    for block in blocks:
        lines += [textwrap.fill(printable(block), 100)] if isinstance(block, str) else block.lines()
    return "\n".join(lines)


@dataclass(frozen=True)
class Summary:
    """One result in two forms: a ``record`` for ``--json``, and ``blocks`` for people."""

    record: dict[str, Any]
    blocks: Sequence[Block] = ()
