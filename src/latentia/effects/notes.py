"""Remarks that stay with a result."""

from latentia.core.errors import warn


def caution(notes: list[str], message: str) -> None:
    """Keep a remark, and issue it as a warning too."""
    notes.append(message)
    warn(message)
