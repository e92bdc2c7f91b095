"""What a report is to hold of its data."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Request:
    """The columns or labels to group documents by, and the documents to hold."""

    by: Any
    period: str | None
    #: "none", "best" or "all".
    text: str
    #: How to read the columns, as for ``read_corpus``.
    missing: Any = None
    types: Any = None
    #: Data that the fit never saw, on the caller's word.
    held_out: Any = None
    #: What ``estimate_effects`` returned for this model.
    effects: Any = None
