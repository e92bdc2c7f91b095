"""What a topic model's file records of its fit."""

from typing import Any, NotRequired, TypedDict

from latentia.core.arrays import normalised
from latentia.core.storage.records import Amount, Count, Positive, Share, Size
from latentia.core.storage.snapshot import flatten
from latentia.text.words.statistics import LimitsRecord
from latentia.topics.fitting.loop import History
from latentia.topics.measures.evidence import Evidence


class _Trial(TypedDict):
    n_topics: Size
    perplexity: Amount | None
    kind: str
    bits: float | None
    high: float | None
    within_noise: bool


class FitSummary(TypedDict):
    """The training data and the run. A model that was made from parameters has none."""

    n_documents: Size
    n_tokens: Positive
    topic_shares: list[Share]
    word_options: LimitsRecord
    n_iter: NotRequired[Count]
    converged: NotRequired[bool]
    objective: NotRequired[list[tuple[Count, float]]]
    evidence: NotRequired[list[Evidence | None]]
    topic_choice: NotRequired[list[_Trial]]


def fit_summary(algorithm: str, table: Any, history: History | None) -> dict[str, Any]:
    """Return the part of it that an algorithm finds. ``table`` has a column of tokens per topic."""
    shares = normalised(table.sum(axis=0, dtype=float)).tolist()
    summary = {"algorithm": algorithm, "topic_shares": shares}
    return summary | dict(flatten(history or {}, {}))
