"""The types and ranges of what a model file records.

A digest shows that a file is whole, not that Latentia wrote it. So each record is held to its
layout before any of it is used. Keys that a layout does not name are kept, and ignored.
"""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

import msgspec
from msgspec import Meta

Count = Annotated[int, Meta(ge=0, le=2**62)]
Size = Annotated[int, Meta(ge=1, le=2**62)]
Amount = Annotated[float, Meta(ge=0)]
Tokens = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1.001)]  # sums of float32 may pass 1


class _Words(TypedDict):
    words: Annotated[list[str], Meta(min_length=1)]
    tokenizer: str
    text_column: str | None


class _Lexicon(_Words):
    named: bool
    stop_words: list[str]
    stop_numbers: bool
    phrases: NotRequired[list[list[tuple[str, str]]]]


class _WordOptions(TypedDict, total=False):
    min_count: Count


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


class _TopicSummary(TypedDict):
    n_documents: Size
    n_tokens: Tokens
    topic_shares: list[Share]
    best_documents: list[list[_Example]]
    word_options: _WordOptions
    n_iter: NotRequired[Count]
    converged: NotRequired[bool]
    objective: NotRequired[list[tuple[Count, float]]]
    topic_choice: NotRequired[list[_Trial]]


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


class _SentenceSummary(TypedDict):
    n_documents: Size
    n_tokens: Size
    n_unknown: Count
    longest: Count
    word_options: _WordOptions
    history: Annotated[list[_Check], Meta(min_length=1)]


class _VaeSummary(_SentenceSummary):
    diagnostics: _Diagnostics


class _Shape(TypedDict):
    hidden_size: Size
    latent_dim: Count
    cutoffs: list[Size]


class _VectorSummary(TypedDict):
    n_nonzeros: Count
    objective: float
    costs: list[float]


class _Source(TypedDict):
    format: Literal["triples", "wide"]
    names: list[str] | None


class _MatrixSummary(TypedDict):
    converged: bool
    objective: float
    offsets: bool
    residuals: Annotated[list[Amount], Meta(min_length=1)]
    validation: NotRequired[list[tuple[float, float]]]
    source: NotRequired[_Source]


class _SvtSummary(_MatrixSummary):
    tau: Amount
    step: Amount


class _SoftImputeSummary(_MatrixSummary):
    penalty: Amount


class _Usage(TypedDict):
    counts: list[Amount]
    common: dict[str, Amount]
    n_novel: Amount
    escape_rate: Annotated[float, Meta(ge=0, le=1)]
    lengths: list[Amount]


class _BagState(TypedDict):
    lexicon: _Lexicon
    usage: NotRequired[_Usage | None]


class _SentenceState(TypedDict):
    lexicon: _Words
    shape: _Shape
    usage: NotRequired[_Usage | None]


class _MatrixState(TypedDict):
    ids: tuple[list[str], list[str]] | None
    mean: float
    row_prior: Amount


class _ShardIndex(TypedDict):
    words: list[str]
    tokenizer: str
    language: str | None
    named: bool
    in_order: bool
    column: str | None
    columns: list[str]
    shards: Annotated[list[tuple[Size, Count, Count, Count]], Meta(min_length=1)]


_LAYOUTS = {
    **dict.fromkeys(("unigram", "mixture", "plsa", "lda"), (_BagState, _TopicSummary)),
    "glove": (_BagState, _VectorSummary),
    "lstm": (_SentenceState, _SentenceSummary),
    "vae": (_SentenceState, _VaeSummary),
    "svt": (_MatrixState, _SvtSummary),
    "soft-impute": (_MatrixState, _SoftImputeSummary),
}


def shard_index(state: Any) -> Any:
    """Return the state of a sharded corpus's index, or raise a ValueError that names the place."""
    return msgspec.convert(state, _ShardIndex)


def check(kind: str, state: Any) -> None:
    """Raise a ValueError that names the place, unless a model's state is laid out as it must be."""
    layout, summary_layout = _LAYOUTS[kind]
    msgspec.convert(state, layout)
    summary = msgspec.convert(state["summary"], dict[str, Any])
    if layout is not _BagState or summary.keys() - {"variance_kept"}:  # unless it was not fitted
        msgspec.convert(summary, summary_layout)
