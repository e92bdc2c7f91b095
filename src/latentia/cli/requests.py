"""What the user has asked of a command, as values."""

from dataclasses import dataclass

from latentia.core.interface import Export as Export
from latentia.core.interface import View as View
from latentia.core.interface import WordQuery as WordQuery


@dataclass(frozen=True)
class Imputation:
    """Intervals of a ``level``, or else a number of completed tables."""

    level: float | None
    n_tables: int
    seed: int
