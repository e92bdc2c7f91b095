"""What a command prints, as plain values. Everything in it is text, never markup."""

import re
from collections.abc import Sequence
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
    """Rows of cells. ">" before a heading aligns its column to the right."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Fields:
    """Names, each with its value."""

    pairs: Sequence[tuple[str, object]]


#: A string is a paragraph, and an empty one a blank line.
Block: TypeAlias = TextTable | Fields | str


@dataclass(frozen=True)
class Summary:
    """One result in two forms: a ``record`` for ``--json``, and ``blocks`` for people."""

    record: dict[str, Any]
    blocks: Sequence[Block] = ()
