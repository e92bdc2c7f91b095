"""What the user has asked of a command, as values."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from latentia.core.interface import Layout


@dataclass(frozen=True)
class View:
    """How much of a model to show, and by which columns or labels to group documents."""

    n_words: int = 10
    n_documents: int = 0
    relevance: float = 1.0
    by: Any = None
    period: str | None = None
    #: The one topic to show, by its number or its name.
    topic: str | None = None
    #: Whether its long documents are shown whole, and not by their best passages.
    whole: bool = False
    #: The fits from other seeds that measure stability, and the seed that draws those.
    n_runs: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class Export:
    """The arguments of ``latentia export``. ``file`` is the model's own."""

    file: Path
    output: Path
    format: str | None
    dim: int | None
    input: Path | None
    layout: Layout
    view: View
    #: Whether shares by group come with their intervals.
    intervals: bool = False


@dataclass(frozen=True)
class WordQuery:
    """The questions that ``latentia show`` puts to word vectors."""

    word: str | None = None
    senses: bool = False
    analogy: tuple[str, str, str] | None = None
    similarity: tuple[str, str] | None = None


@dataclass(frozen=True)
class Imputation:
    """Intervals of a ``level``, or else a number of completed tables."""

    level: float | None
    n_tables: int
    seed: int
