"""Turn a file of an earlier format version into today's."""

from importlib import import_module
from pathlib import Path

from latentia.core.storage.records import Stored


def migrated(stored: Stored, version: int) -> Stored:
    """Return today's form of what was stored in this version."""
    for part in sorted(Path(__file__).parent.glob("migrations_*.py")):
        stored = import_module(f"latentia.core.storage.{part.stem}").migrated(stored, version)
    return stored
