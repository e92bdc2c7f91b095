"""The layout of what a sentence model's file records."""

from typing import Annotated, NotRequired, TypedDict

from msgspec import Meta

from latentia.core.storage.records import Amount, Count, Size
from latentia.text.words.statistics import LimitsRecord


class _Check(TypedDict):
    epoch: Amount
    training_objective: float
    valid_perplexity: Amount
    valid_kind: str
    kl: NotRequired[float]


class _Diagnostics(TypedDict):
    kl_per_sentence: float
    kl_by_dimension: list[float]
    active_units: Count
    mutual_information: float
    swap_cost: float


class FitSummary(TypedDict):
    """The training data and the run."""

    n_documents: Size
    n_tokens: Size
    n_unknown: Count
    longest: Count
    word_options: LimitsRecord
    history: Annotated[list[_Check], Meta(min_length=1)]


class VaeSummary(FitSummary):
    """The same, and how the latent is used."""

    diagnostics: _Diagnostics


class Sizes(TypedDict):
    """The network's architecture."""

    hidden_size: Size
    latent_dim: Count
    cutoffs: list[Size]
    projected: NotRequired[bool]
