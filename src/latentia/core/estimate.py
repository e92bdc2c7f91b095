"""A likelihood that says what it is."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.methods import Methods
from latentia.views.results import Result
from latentia.views.tables import Block, Right, Table

Kind = Literal["exact", "lower_bound", "upper_bound", "not_a_bound"]

_FIELDS = ("total", "n_tokens", "n_unknown", "perplexity", "standard_error", "kind", "method")
_RATES = ("bits_per_token", "bits_per_byte", "bits_per_word")
# A lower bound on the likelihood is an upper bound on the perplexity.
_PERPLEXITY_SIGN = {"exact": "=", "lower_bound": "≤", "upper_bound": "≥", "not_a_bound": "~"}
_MEANING = {
    "exact": "is exact",
    "lower_bound": "is a lower bound, so the perplexity is an upper bound",
    "upper_bound": "is an upper bound, so the perplexity is a lower bound",
    "not_a_bound": "is not a bound on the likelihood",
}
#: The methods that have a source. Any other goes by its own name.
_HOW = {
    "particle": "a particle filter that looks ahead (Wallach et al. 2009; Guarniero et al. 2017)",
    "elbo": "the evidence lower bound",
    "importance": "importance sampling (Burda et al. 2016)",
    "fold_in": "folding in (Hofmann 1999)",
    "document_completion": "document completion (Wallach et al. 2009)",
}


@dataclass(frozen=True)
class Event:
    """What was given a probability. Only estimates of equal events can be compared.

    Attributes
    ----------
    digest : str
        SHA-256 of the words scored in each document. The vocabulary's order plays no part.
    n_documents, n_tokens : int
        How much was scored.
    length_given : bool
        Whether the model was told each document's length.
    part_given : str or None
        The digest of the tokens that the model was shown first, if there were any.
    n_bytes, n_words : int or None
        The size of the text, where all of it is scored: its words in UTF-8, with the spaces
        between them and a line end after each document. None where words may be skipped or
        become <unk>.
    """

    digest: str
    n_documents: int
    n_tokens: int
    length_given: bool
    part_given: str | None = None
    n_bytes: int | None = field(default=None, compare=False)
    n_words: int | None = field(default=None, compare=False)

    def __str__(self) -> str:
        given = ["each document's length"] if self.length_given else []
        if self.part_given:
            given.append(f"its other tokens (digest {self.part_given[:12]})")
        condition = f", given {' and '.join(given)}" if given else ""
        if self.n_bytes:
            condition += (
                f": every word in order and each document's end, which is {self.n_words:,} words "
                f"and {self.n_bytes:,} bytes"
            )
        return (
            f"The probability of {self.n_tokens:,} tokens in {self.n_documents:,} documents "
            f"(digest {self.digest[:12]}){condition}."
        )

    def described(self) -> str:
        """Return its sentence in a methods paragraph."""
        return f"We scored t{str(self).removeprefix('T')}"


@dataclass(frozen=True, eq=False)
class Estimate(Result):
    """The log probability of some documents under a model, and how far it can be trusted.

    Attributes
    ----------
    per_document : ndarray
        Natural-log probability of each document.
    kind : {"exact", "lower_bound", "upper_bound", "not_a_bound"}
        How ``total`` relates to the true log probability. A sampled bound holds in expectation.
    method : str
        How it was computed.
    event : Event
        What was given a probability.
    n_unknown : int
        Tokens outside the model's vocabulary. A topic model leaves them out, and a sentence model
        scores them as <unk>.
    standard_error : float
        Monte Carlo error of ``total``; 0 where nothing is sampled. It leaves out a bound's slack,
        and is NaN if there was only one sample.
    details : dict
        What the method adds, such as its sample count.
    model : str or None
        Which model it is of, where one network makes several, as a masked one's samplers do.

    Examples
    --------
    >>> from latentia import Mixture, log_likelihood
    >>> coin = Mixture.from_parameters([[0.5, 0.5]], [1], ["heads", "tails"])
    >>> estimate = log_likelihood(coin, ["heads tails tails"])
    >>> estimate.kind, estimate.n_tokens, round(estimate.perplexity, 3)
    ('exact', 3, 2.0)
    """

    per_document: Floats = field(repr=False)
    kind: Kind
    method: str
    event: Event
    n_unknown: int = 0
    standard_error: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)
    model: str | None = None

    @property
    def total(self) -> float:
        """Natural-log probability of all the documents."""
        return float(self.per_document.sum())

    @property
    def n_tokens(self) -> int:
        """Tokens scored."""
        return self.event.n_tokens

    @property
    def perplexity(self) -> float:
        """``exp(-total / n_tokens)``."""
        with np.errstate(over="ignore"):
            return float(np.exp(-self.total / self.n_tokens))

    @property
    def bits_per_token(self) -> float:
        """``-total / n_tokens``, in bits."""
        return -self.total / self.n_tokens / math.log(2)

    @property
    def bits_per_byte(self) -> float | None:
        """Bits for each byte of the text. None unless the event is the whole text."""
        return self._bits_per(self.event.n_bytes)

    @property
    def bits_per_word(self) -> float | None:
        """Bits for each word, not counting the documents' ends as words, or None as above."""
        return self._bits_per(self.event.n_words)

    def _bits_per(self, count: int | None) -> float | None:
        return -self.total / count / math.log(2) if count else None

    def figures(self) -> dict[str, Any]:
        """Return the fields that are single values."""
        return {name: getattr(self, name) for name in (*_FIELDS, *_RATES)}

    def to_dict(self) -> dict[str, Any]:
        """Return every field but ``per_document``, as plain Python values.

        Returns
        -------
        dict

        Examples
        --------
        >>> from latentia import Unigram, log_likelihood
        >>> log_likelihood(Unigram().fit(["cat dog"]), ["cat"]).to_dict()["kind"]
        'exact'
        """
        plain = self.figures() | {"event": asdict(self.event), "details": dict(self.details)}
        return plain | {"model": self.model} if self.model else plain

    def to_table(self) -> Table:
        """Return the figures as one row. ``per_document`` has each document's."""
        return Table.of([self.figures()])

    def to_blocks(self) -> Sequence[Block]:
        """Return the main figures, and the event."""
        counts = map(Right, ("Bits per token", "Tokens", "Unknown"))
        figures = f"{self.bits_per_token:.4f}", f"{self.n_tokens:,}", f"{self.n_unknown:,}"
        row = format_perplexity(self), self.kind.replace("_", " "), self.method, *figures
        table = Table(["Perplexity", "Likelihood", "Method", *counts], [row])
        return [table, f"{self.event}{self._whose}"]

    @property
    def _whose(self) -> str:
        return f" It is that of {self.model}." if self.model else ""

    def described(self, subject: str = "The log probability") -> str:
        """Return the sentences on how it was computed, and on what kind of figure that gives."""
        if self.method == "declared":
            return f"{subject} was computed elsewhere, and declared {self.kind.replace('_', ' ')}."
        how = _HOW.get(self.method, f"the method {self.method!r}")
        if self.method == "particle" and (self.model or "n_draws" in self.details):
            how = "a particle filter"  # the one that looks ahead is the topic models'
        if n_samples := self.details.get("n_samples"):
            how += f" with {n_samples:,.0f} samples for a document"
        how = "" if self.method == "exact" else f", by {how},"
        sampled = " in expectation" if self.standard_error and self.kind.endswith("r_bound") else ""
        unknown = f" The vocabulary lacked {self.n_unknown:,} tokens." if self.n_unknown else ""
        return f"{subject}{how} {_MEANING[self.kind]}{sampled}.{self._whose}{unknown}"

    def methods(self) -> Methods:
        """Return a paragraph on what was scored and how, with its references.

        Returns
        -------
        latentia.Methods

        Examples
        --------
        >>> from latentia import Unigram, log_likelihood
        >>> log_likelihood(Unigram().fit(["cat dog"]), ["cat"]).methods().text[-29:]
        'The log probability is exact.'
        """
        return Methods(f"{self.event.described()} {self.described()}")

    def __str__(self) -> str:
        kind = self.kind.replace("_", " ")
        if self.kind in ("lower_bound", "upper_bound"):
            kind += " on the likelihood"
        how = kind if self.method == "exact" else f"{self.method}: {kind}"
        whose = f", of {self.model}" if self.model else ""
        return f"perplexity {format_perplexity(self)} ({how}){whose}"

    def __repr__(self) -> str:
        return f"<Estimate: {self}; {self.n_tokens:,} tokens, {self.n_unknown:,} unknown>"


def format_perplexity(estimate: Estimate) -> str:
    """Return the perplexity with its sign and its error."""
    places = 1 if estimate.perplexity >= 100 else 3
    figure = f"{estimate.perplexity:,.{places}f}"
    if estimate.standard_error > 0 and math.isfinite(estimate.perplexity):
        error = estimate.perplexity * estimate.standard_error / estimate.n_tokens
        figure += f" ± {error:.{places}f}"
    return f"{_PERPLEXITY_SIGN[estimate.kind]} {figure}"
