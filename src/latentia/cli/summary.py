"""What a command prints."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from latentia.views.tables import Block


@dataclass(frozen=True)
class Summary:
    """One result in two forms: a ``record`` for ``--json``, and ``blocks`` for people."""

    record: dict[str, Any]
    blocks: Sequence[Block] = ()
