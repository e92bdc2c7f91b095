"""The layout of what a topic model's file records of its fit."""

from typing import NotRequired, TypedDict

from latentia.core.storage.records import Amount, Count, Positive, Share, Size
from latentia.text.statistics import LimitsRecord


class _Example(TypedDict):
    id: str
    weight: float
    excerpt: str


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
    best_documents: list[list[_Example]]
    word_options: LimitsRecord
    n_iter: NotRequired[Count]
    converged: NotRequired[bool]
    objective: NotRequired[list[tuple[Count, float]]]
    topic_choice: NotRequired[list[_Trial]]
