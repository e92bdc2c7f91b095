"""A likelihood pinned from both sides."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from latentia.core.estimate import Estimate, format_perplexity
from latentia.core.methods import Methods
from latentia.views.page import Row
from latentia.views.results import Result
from latentia.views.tables import Block, Fields, Table

CAVEAT = "A mode of the posterior that no sample reached would be missing from both bounds."
_METHOD = (
    "Each bound holds in expectation, and is then moved outwards by two standard errors. "
    "A mode of the posterior that no sample reached would be missing from both."
)


@dataclass(frozen=True, eq=False)
class Bracket(Result):
    """Two bounds on the log probability of one event.

    Each holds in expectation, and has then been moved outwards by two standard errors. A mode of
    the posterior that no sample reaches is missed by both.

    Attributes
    ----------
    lower : Estimate
        A lower bound on the log probability, and so the larger perplexity. Its ``details`` have
        the diagnostics: ``effective_sample_size``, ``tail_index`` and ``n_unresolved``.
    upper : Estimate or None
        An upper bound, or None where the diagnostics fail.
    estimate : Estimate
        The best single figure: exact, or the lower bound before it was moved.
    withheld : str or None
        Why there is no upper bound.

    Examples
    --------
    >>> from latentia import LDA, bracket
    >>> lda = LDA.from_parameters([[0.9, 0.1], [0.1, 0.9]], [1, 1], ["a", "b"])
    >>> both = bracket(lda, ["a b"])
    >>> round(both.lower.perplexity, 3), round(both.upper.perplexity, 3), both.width
    (2.255, 2.255, 0.0)
    """

    lower: Estimate
    upper: Estimate | None
    estimate: Estimate
    withheld: str | None = None
    #: Whether that is for probability that the samples were found to miss, not for their number.
    misses_mass: bool = False

    @classmethod
    def of_exact(cls, estimate: Estimate) -> Bracket:
        """Return the bracket of no width around an exact figure."""
        lower, upper = replace(estimate, kind="lower_bound"), replace(estimate, kind="upper_bound")
        return cls(lower, upper, estimate)

    @property
    def width(self) -> float:
        """The larger perplexity over the smaller, minus 1. Infinite without an upper bound."""
        if self.upper is None:
            return math.inf
        if self.upper.total == self.lower.total:  # as when both call a document impossible
            return 0.0
        with np.errstate(over="ignore"):
            return float(np.expm1((self.upper.total - self.lower.total) / self.lower.n_tokens))

    def map(self, function: Callable[[Estimate], Estimate]) -> Bracket:
        """Return the bracket with each of its estimates changed alike."""
        upper = self.upper and function(self.upper)
        return replace(
            self, lower=function(self.lower), upper=upper, estimate=function(self.estimate)
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the bracket as plain Python values.

        Returns
        -------
        dict
            ``lower``, ``upper``, ``width`` and ``withheld``.

        Examples
        --------
        >>> from latentia import Unigram, bracket
        >>> bracket(Unigram().fit(["cat dog"]), ["cat"]).to_dict()["width"]
        0.0
        """
        return {
            "lower": self.lower.to_dict(),
            "upper": self.upper and self.upper.to_dict(),
            "width": self.upper and self.width,
            "withheld": self.withheld,
        }

    def methods(self) -> Methods:
        """Return a paragraph on what was bounded and how, with its references.

        Returns
        -------
        latentia.Methods

        Examples
        --------
        >>> from latentia import Unigram, bracket
        >>> bracket(Unigram().fit(["cat dog"]), ["cat"]).methods().text[-29:]
        'The log probability is exact.'
        """
        text = self.estimate.methods().text
        if self.estimate.kind == "exact":
            return Methods(text)
        if self.upper is None:
            return Methods(f"{text} No upper bound on it is given: {self.withheld}.")
        return Methods(f"{text} We bounded it from above too. {_METHOD}")

    def to_table(self) -> Table:
        """Return a row for each bound."""
        return Table.of(each.figures() for each in (self.lower, self.upper) if each)

    def to_row(self, label: str, ink: str = "main") -> Row:
        """Return the perplexity for a chart: a point if exact, and open if a bound is withheld."""
        if self.estimate.kind == "exact":
            return Row(label, f"{self.span()}, exact", self.estimate.perplexity, ink=ink)
        least = self.upper.perplexity if self.upper else None
        return Row(label, self.span(), None, least, self.lower.perplexity, ink)

    def to_blocks(self) -> Sequence[Block]:
        """Return both bounds, the event, and the diagnostics of any sampling."""
        lower, details = self.lower, self.lower.details
        sides = {"log p at least": lower, "log p at most": self.upper}
        fields: list[tuple[str, object]] = [
            (name, f"{each.total:,.2f} nats" if each else "withheld")
            for name, each in sides.items()
        ]
        for unit, rate in (("byte", "bits_per_byte"), ("word", "bits_per_word")):
            if most := getattr(lower, rate):
                least = f"{getattr(self.upper, rate):.4f} to" if self.upper else "at most"
                fields.append((f"bits per {unit}", f"{least} {most:.4f}"))
        fields += [("event", lower.event), ("n_unknown", f"{lower.n_unknown:,}")]
        if "tail_index" not in details or self.estimate.kind == "exact":
            return [str(self), "", Fields(fields)]
        fields += [
            ("standard error", f"{lower.standard_error:,.3g} nats"),
            ("samples", f"{details['n_samples']:,} for a document, on average"),
            ("effective samples", f"{details['effective_sample_size']:,.0f} for the median one"),
            ("unresolved documents", f"{details['n_unresolved']:,}"),
            ("tail index", f"{details['tail_index']:.2f}"),
        ]
        return [str(self), "", Fields(fields), "", _METHOD]

    def span(self) -> str:
        """Return the range of the perplexity, rounded outwards.

        Returns
        -------
        str

        Examples
        --------
        >>> from latentia import Unigram, bracket
        >>> bracket(Unigram().fit(["cat dog"]), ["cat"]).span()
        '= 2.000'
        """
        if self.estimate.kind == "exact":
            return format_perplexity(self.estimate)
        if self.upper is None or not math.isfinite(self.lower.perplexity):
            return format_perplexity(self.lower)
        places = 1 if self.lower.perplexity >= 100 else 3
        least = math.floor(self.upper.perplexity * 10**places) / 10**places
        most = math.ceil(self.lower.perplexity * 10**places) / 10**places
        return f"{least:,.{places}f} to {most:,.{places}f}"

    def __str__(self) -> str:
        if self.estimate.kind == "exact":
            return str(self.estimate)
        how = f"{self.lower.method}: {100 * self.width:.2g}% wide"
        if self.upper is None:
            how = f"no upper bound on the likelihood: {self.withheld}"
        whose = f", of {self.estimate.model}" if self.estimate.model else ""
        return f"perplexity {self.span()} ({how}){whose}"

    def __repr__(self) -> str:
        return f"<Bracket: {self}; {self.lower.n_tokens:,} tokens>"
