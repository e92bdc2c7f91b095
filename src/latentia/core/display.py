"""What a command prints, as plain values. Everything in it is text, never markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias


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
