"""To be deleted: see views/."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from latentia.views import text
from latentia.views.tables import Block as Block
from latentia.views.tables import Fields as Fields
from latentia.views.tables import Right, Table
from latentia.views.text import printable as printable


def TextTable(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    """Use Table and Right."""
    return Table([Right(h[1:]) if h[:1] == ">" else h.removeprefix(" ") for h in headings], rows)


def as_text(blocks: Iterable[Block]) -> str:
    """Use views.text."""
    return text.as_text(blocks, 100)


@dataclass(frozen=True)
class Summary:
    """One result in two forms: a ``record`` for ``--json``, and ``blocks`` for people."""

    record: dict[str, Any]
    blocks: Sequence[Block] = ()
