"""What a model can compute: a likelihood, a bracket, a code or a sample.

A model has those protocols that it can honour, and :func:`require` refuses one that it lacks.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar, cast, runtime_checkable

from latentia.core.errors import LatentiaError

if TYPE_CHECKING:  # the command line imports this module, and starts without NumPy
    import numpy as np

    from latentia.core.arrays import Arrays, Floats
    from latentia.core.brackets.interface import Budget
    from latentia.core.brackets.result import Bracket
    from latentia.core.estimate import Estimate
    from latentia.core.storage.records import Stored

Code_co = TypeVar("Code_co", covariant=True)
Wanted = TypeVar("Wanted")


@dataclass(frozen=True)
class Layout:
    """How an input file is laid out, as far as the user has said. The rest is found."""

    format: str | None = None
    column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    vocabulary: Path | None = None
    triple: str | None = None
    #: Whether a table's first row, after those skipped, names its columns.
    header: bool | None = None
    #: The rows of a table to leave out, numbered from 1, as in "3" (the first three) or "2-3".
    skip_rows: str | None = None
    #: A regular expression whose named groups cut a line into columns.
    pattern: str | None = None
    #: A regular expression that cuts one file into documents.
    split: str | None = None
    #: The character that quotes a table's cells, or "none".
    quote: str | None = None
    #: How to read a date such as 01/02/2024: "dmy", "mdy" or "ymd".
    date_order: str | None = None
    #: What to make of a pair that is rated twice: "last" or "mean".
    duplicates: str | None = None
    #: The decimal mark: "point" or "comma".
    decimal: str | None = None
    #: What is missing: a value, several, "none", or a mapping from columns to those.
    missing: Any = None
    #: A mapping from columns to their types.
    types: Any = None
    #: Further files that continue the input.
    parts: tuple[Path, ...] = ()


@dataclass(frozen=True)
class ScoringSpec:
    """How a model can be scored."""

    methods: tuple[str, ...]
    #: What "auto" stands for, unless the model finds a tighter method for the documents.
    default: str = "exact"
    #: Which of "client", "device" and "refine_steps" it has a use for.
    options: tuple[str, ...] = ()
    #: The samples that a comparison starts with.
    first_samples: int = 128
    #: Whether this is the unigram model, which a comparison would otherwise add.
    is_baseline: bool = False
    #: Figures that are never a score, each with the reason.
    refused: Mapping[str, str] = field(default_factory=dict)

    def check(self, method: str, name: str) -> None:
        """Refuse a method that the model of this name does not offer."""
        if method not in (offered := ("auto", *self.methods)):
            default = f"{name} has no method {method!r}. Choose from {', '.join(offered)}."
            raise LatentiaError(self.refused.get(method, default))


@dataclass(frozen=True)
class ScoringOptions:
    """The arguments of :func:`latentia.log_likelihood` that reach a scoring method."""

    rng: np.random.Generator
    n_samples: int | None = None
    n_jobs: int | None = None
    refine_steps: int = 0
    device: str | None = None
    client: Any = None
    #: Where the documents being scored lie in a larger corpus.
    first_row: int = 0


@runtime_checkable
class Storable(Protocol):
    """A model that goes into a model file."""

    #: Its name in files, in the registry and on the command line.
    kind: ClassVar[str]

    def settings(self) -> dict[str, Any]:
        """Return the constructor's arguments as JSON values, without those of a machine."""

    def to_stored(self) -> Stored:
        """Return what the fitted model's file holds."""


@runtime_checkable
class Scorable(Protocol):
    """A model that gives new data a likelihood."""

    scoring: ClassVar[ScoringSpec]

    def estimate(self, data: Any, method: str, options: ScoringOptions) -> Estimate:
        """Return the log likelihood, by "auto" or by one of ``scoring.methods``."""


@runtime_checkable
class Bracketable(Protocol):
    """A model whose likelihood has to be sampled."""

    def bracket(self, data: Any, method: str, options: ScoringOptions, budget: Budget) -> Bracket:
        """Bound the likelihood that "auto" or an unbiased method estimates."""


class CodeBuilder(Protocol[Code_co]):
    """The generative models that can be coded. φ is topics × words."""

    def mixture(self, phi: Floats, weights: Floats) -> Code_co:
        """Code documents that each draw one topic."""

    def admixture(self, phi: Floats, alpha: Floats) -> Code_co:
        """Code documents whose tokens each draw a topic, under a Dirichlet prior."""

    def recurrent(self, weights: Arrays, cutoffs: tuple[int, ...], n_latents: int) -> Code_co:
        """Code sentences under an LSTM that averages its states over so many latents."""


@runtime_checkable
class Codable(Storable, Scorable, Protocol):
    """A model whose likelihood can be turned into a file."""

    def symbols(self) -> tuple[list[str], str]:
        """Return the words that it numbers, and the name of its tokenizer."""

    def build_code(self, builder: CodeBuilder[Code_co]) -> Code_co:
        """Hand its parameters to the one of the builder's methods that it is a case of."""


@runtime_checkable
class Sampler(Protocol):
    """A model that draws documents."""

    def sample(self, n_documents: int, length: int | None, random_state: int) -> list[list[str]]:
        """Return new documents as lists of words."""


_LACKING: dict[object, str] = {
    Scorable: "has no likelihood. Use score, or report.",
    Codable: "gives a new document no probability, so it has no code for one. "
    "Use unigram, mixture, lda, lstm or vae.",
    Sampler: "gives a text no probability, so it cannot draw one.",
}


def require(model: object, protocol: Callable[..., Wanted], name: object = None) -> Wanted:
    """Return a model as one of the protocols, or say why it is not. ``name`` is its file's."""
    wanted = cast("type[Wanted]", protocol)  # a type checker takes no protocol for a type[...]
    if isinstance(model, wanted):
        return model
    own = type(model).__name__
    if not isinstance(model, Storable):
        raise LatentiaError(
            f"Expected a Latentia model, not {own}. Pass another tool's through import_model."
        )
    base = next((each for each in wanted.__mro__ if each in _LACKING), Scorable)
    reason = f"{own} {_LACKING[base]}"
    if base is Scorable:
        reason = getattr(model, "no_likelihood", reason)
    raise LatentiaError(reason if name is None else f"{name}: {reason}")
