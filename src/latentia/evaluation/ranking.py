"""The result of a comparison: a ranked table."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from latentia.core.brackets.result import Bracket
from latentia.core.estimate import Estimate, Event, format_perplexity
from latentia.core.methods import Methods, in_words
from latentia.evaluation.differences import CONFIDENCE, Difference
from latentia.views.results import Result
from latentia.views.tables import Block, Right, Table
from latentia.views.text import as_text, printable

_BY_RECIPE = (
    "By recipe, with the mean of each one's fits, and intervals that allow for other seeds:"
)


def _record(difference: Difference) -> dict[str, Any]:
    return asdict(difference) | {"within_noise": difference.within_noise}


@dataclass(frozen=True)
class Row:
    """A model's place in a comparison.

    Attributes
    ----------
    name : str
    estimate : Estimate
    behind : Difference or None
        How far it is behind the best, which has None.
    bracket : Bracket or None
        None for a figure that is bounded on one side only.
    fits : list of Row
        For a group: each fit's own figure. The group's is their mean log probability.

    Examples
    --------
    >>> from latentia import Unigram, compare
    >>> best = compare({"words": Unigram().fit(["cat dog"])}, ["cat", "dog"])[0]
    >>> best.name, best.estimate.kind, best.behind
    ('words', 'exact', None)
    """

    name: str
    estimate: Estimate
    behind: Difference | None
    bracket: Bracket | None = None
    fits: list[Row] = field(default_factory=list)

    @property
    def seed_deviation(self) -> float | None:
        """The standard deviation of the fits' bits per token, if there are several."""
        bits = [fit.estimate.bits_per_token for fit in self.fits]
        if len(bits) < 2:
            return None
        return statistics.stdev(bits) if all(map(math.isfinite, bits)) else math.inf

    @property
    def declared(self) -> bool:
        """Whether the figure and its kind are the user's word, and were not computed here."""
        return self.estimate.method == "declared"


def _gap(behind: Difference | None) -> str:
    if behind is None:
        return "best"
    parts = [f"{behind.bits:.4f} ({behind.low:.4f} to {behind.high:.4f})"]
    if behind.within_noise:
        parts.append("within noise")
    if not behind.settled:
        parts.append("unsettled")
    return ", ".join(parts)


def _cells(row: Row) -> dict[str | Right, str]:
    """Return a row as text, by heading."""
    estimate, both = row.estimate, row.bracket
    how = "" if estimate.method == "exact" else f" ({estimate.method})"
    span = ""
    if both and estimate.kind != "exact":
        span = both.span() if both.upper else "withheld"
    rates = {"Per word": estimate.bits_per_word, "Per byte": estimate.bits_per_byte}
    deviation = row.seed_deviation
    return {
        "Model": row.name,
        Right("Fits"): str(len(row.fits) or ""),
        "Kind": estimate.kind.replace("_", " ") + how,
        "Perplexity": format_perplexity(estimate),
        "Bracket": span,
        Right("Bits per token"): f"{estimate.bits_per_token:.4f}",
        Right("SD of fits"): "" if deviation is None else f"{deviation:.4f}",
        **{Right(name): "" if rate is None else f"{rate:.4f}" for name, rate in rates.items()},
        Right("Unknown"): "" if row.declared else f"{estimate.n_unknown:,}",
        "Behind the best (95%)": _gap(row.behind),
    }


def _figures(row: Row) -> dict[str, Any]:
    """Return a row as numbers, by column."""
    both = row.bracket
    behind = _record(row.behind or Difference(0.0, 0.0, 0.0))
    return {
        "name": row.name,
        "bits_per_token": row.estimate.bits_per_token,
        **row.estimate.figures(),
        "declared": row.declared,
        "least_perplexity": both.upper.perplexity if both and both.upper else math.nan,
        "most_perplexity": both.lower.perplexity if both else math.nan,
        **{f"behind_{name}": value for name, value in behind.items()},
        "n_fits": len(row.fits) or 1,
        "seed_deviation": math.nan if row.seed_deviation is None else row.seed_deviation,
    }


def _described(row: Row) -> dict[str, Any]:
    """Return a row as plain Python values."""
    return (
        {"name": row.name, "bits_per_token": row.estimate.bits_per_token}
        | row.estimate.to_dict()
        | {"behind": row.behind and _record(row.behind), "declared": row.declared}
        | {"bracket": row.bracket and row.bracket.to_dict()}
        | {"fits": list(map(_described, row.fits)), "seed_deviation": row.seed_deviation}
    )


@dataclass(frozen=True)
class Comparison(Result):
    """Models ranked on one event, the best first. It is a sequence of its ``rows``.

    Attributes
    ----------
    rows : list
        Each has a ``name``, an ``estimate``, a ``bracket``, how far it is ``behind`` the best,
        whether it is ``declared``, and the ``fits`` of a group.
    differences : dict
        For each (better, worse) pair of names: ``bits`` per token, the interval's ``low`` and
        ``high``, whether it is ``within_noise``, and whether its order is ``settled``.
    settled : bool
        Whether no value within the brackets would change the order of these fits on these
        documents. Fits from other seeds may fall in another order.
    texts : list of str or None
        What was scored, where the event is the whole of each text.
    recipes : list of lists of str
        The names of the models whose fit a seed changes, with those together that have the same
        settings and training counts. Those that were given in a group are left out.
    by_recipe : Comparison or None
        Where such a recipe has several seeds: the ranking with its fits as one group.

    Examples
    --------
    >>> from latentia import Mixture, compare
    >>> sharp = Mixture.from_parameters([[0.9, 0.1], [0.1, 0.9]], [0.5, 0.5], ["a", "b"])
    >>> table = compare({"sharp": sharp}, ["a a a", "b b b b"])
    >>> table.to_frame()["name"].tolist(), table.settled
    (['sharp', 'unigram baseline'], True)
    """

    rows: list[Row]
    differences: dict[tuple[str, str], Difference]
    settled: bool
    texts: list[str] | None = field(default=None, repr=False)
    recipes: list[list[str]] = field(default_factory=list)
    by_recipe: Comparison | None = None

    @property
    def event(self) -> Event:
        """What every model gave a probability to."""
        return self.rows[0].estimate.event

    @property
    def _groups(self) -> list[Row]:
        return [row for row in self.rows if len(row.fits) > 1]

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rank: int) -> Row:
        return self.rows[rank]

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as plain Python values.

        Returns
        -------
        dict
            ``models``, ``differences``, ``settled``, ``recipes`` and ``by_recipe``.

        Examples
        --------
        >>> from latentia import Unigram, compare
        >>> compare([Unigram().fit(["cat dog"])], ["cat", "dog"]).to_dict()["models"][0]["name"]
        'Unigram'
        """
        gaps = self.differences.items()
        pairs = [{"better": better, "worse": worse} | _record(gap) for (better, worse), gap in gaps]
        return {
            "models": list(map(_described, self.rows)),
            "differences": pairs,
            "settled": self.settled,
            "recipes": self.recipes,
            "by_recipe": self.by_recipe and self.by_recipe.to_dict(),
        }

    def methods(self) -> Methods:
        """Return a paragraph on how the models were compared, with its references.

        Returns
        -------
        latentia.Methods

        Examples
        --------
        >>> from latentia import Unigram, compare
        >>> table = compare([Unigram().fit(["cat dog"])], ["cat", "dog"])
        >>> "under Unigram is exact" in table.methods().text
        True
        """
        sentences = [
            self.event.described(),
            *(row.estimate.described(f"The log probability under {row.name}") for row in self.rows),
        ]
        sentences += [
            f"The figure of {row.name} is the mean over {len(row.fits)} fits."
            for row in self._groups
        ]
        if self.differences:
            seeds = "They are between these fits, and leave out other seeds."
            if self._groups:
                seeds = "Each is widened by a t interval over the fits of each recipe."
            sentences.append(
                f"Differences in bits per token have {CONFIDENCE:.0%} intervals, by the delta "
                f"method over paired documents. {seeds}"
            )
        if not self.settled:
            sentences.append("The bounds leave the order of some of the models unsettled.")
        return Methods(" ".join(sentences))

    def to_table(self) -> Table:
        """Return a row for each model, with the bits per token that it is behind the best."""
        return Table.of(map(_figures, self.rows))

    def to_blocks(self) -> Sequence[Block]:
        """Return the ranking, and what is to be said about it."""
        blocks: list[Block] = [self._ranking(), "", *self._remarks()]
        if self.by_recipe:
            blocks += ["", _BY_RECIPE, "", self.by_recipe._ranking()]  # noqa: SLF001 (its own kind)
        return blocks

    def _ranking(self) -> Table:
        """Return the columns that any row has something in."""
        rows = list(map(_cells, self.rows))
        headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
        return Table(headings, [[row[heading] for heading in headings] for row in rows])

    def _remarks(self) -> list[str]:
        """Return the sentences below the table."""
        remarks = []
        for (better, worse), difference in self.differences.items():
            if difference.within_noise and better != self.rows[0].name:
                remarks.append(f"{better} and {worse} are within noise of each other.")
        if unsettled := [pair for pair, each in self.differences.items() if not each.settled]:
            pairs = "; ".join(map(" and ".join, unsettled))
            remarks.append(
                f"Unsettled: the bounds allow either order for {pairs}. So this order may not be "
                "the true one."
            )
        elif any(row.estimate.kind != "exact" for row in self.rows) and len(self.rows) > 1:
            remarks.append("Settled: no value within the bounds would change the order.")
        remarks += self._of_groups() + self._of_recipes()
        for row in self.rows:
            if row.bracket and row.bracket.withheld:
                remarks.append(f"{row.name} has no upper bound: {row.bracket.withheld}.")
            if row.estimate.model:
                remarks.append(f"{row.name} is {row.estimate.model}.")
            if row.declared:
                remarks.append(f"{row.name}: its figures, their kind and their event are declared.")
        return [*remarks, str(self.event)]

    def _of_groups(self) -> list[str]:
        """Say whose seeds the intervals allow for."""
        if not self._groups:
            return []
        remarks = ["A group's figure is the mean of its fits. Its intervals allow for other seeds."]
        lone = [row.name for row in self.rows if len(row.fits) == 1]
        if lone := lone + [name for names in self.recipes for name in names]:
            remarks.append(
                f"For {in_words(lone)} there is one fit. Against a group, its seeds are taken to "
                "vary as much as that group's. Against another lone fit, they are left out."
            )
        if pairs := [row.name for row in self._groups if len(row.fits) == 2]:
            remarks.append(
                f"Two fits say little about the seeds of {in_words(pairs)}, so those intervals are "
                "wide. A third narrows the seeds' part about fourfold."
            )
        return remarks

    def _of_recipes(self) -> list[str]:
        """Say that the order is one of fits, and how far apart any seeds of one recipe are."""
        remarks = []
        if sum(map(len, self.recipes)) > 1 and not self._groups:
            remarks.append(
                "This ranks these fits, not their recipes: other seeds may give another order."
            )
        bits = {row.name: row.estimate.bits_per_token for row in self.rows}
        for names in self.recipes:
            if len(names) > 1:
                figures = [bits[name] for name in names]
                remarks.append(
                    f"{in_words(names)} are fits of one recipe, and span "
                    f"{max(figures) - min(figures):.4f} bits per token. A gap of that size says "
                    "nothing about a recipe."
                )
        return remarks

    def __repr__(self) -> str:
        blocks = (each for each in self.to_blocks() if each != "")
        return "\n".join(printable(b) if isinstance(b, str) else as_text([b]) for b in blocks)

    __str__ = __repr__
