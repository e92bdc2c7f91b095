"""The result of a comparison: a ranked table."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from latentia.core.brackets.result import Bracket
from latentia.core.display import Block, Summary, TextTable, printable
from latentia.core.estimate import Estimate, Event, format_perplexity
from latentia.core.tabular import Tabular, frame
from latentia.evaluation.differences import Difference
from latentia.views.tables import Table
from latentia.views.text import as_text

_NESTED = ("event", "details", "behind", "bracket")


def _record(difference: Difference) -> dict[str, Any]:
    return asdict(difference) | {"within_noise": difference.within_noise}


@dataclass(frozen=True)
class Row:
    """A model's place in a comparison.

    ``behind`` is against the best, which has None. ``bracket`` is None for a one-sided figure.
    """

    name: str
    estimate: Estimate
    behind: Difference | None
    bracket: Bracket | None = None

    @property
    def declared(self) -> bool:
        """Whether the figure and its kind are the user's word, and were not computed here."""
        return self.estimate.method == "declared"

    def cells(self) -> dict[str, str]:
        """Return the row as text, by heading. A heading that starts with > is aligned right."""
        estimate, behind, both, gap = self.estimate, self.behind, self.bracket, "best"
        if behind is not None:
            gap = f"{behind.bits:.4f} ({behind.low:.4f} to {behind.high:.4f})"
            gap += ", within noise" * behind.within_noise + ", unsettled" * (not behind.settled)
        how = "" if estimate.method == "exact" else f" ({estimate.method})"
        span = ""
        if both and estimate.kind != "exact":
            span = both.span() if both.upper else "withheld"
        rates = {">Per word": estimate.bits_per_word, ">Per byte": estimate.bits_per_byte}
        return {
            "Model": self.name,
            "Kind": estimate.kind.replace("_", " ") + how,
            "Perplexity": format_perplexity(estimate),
            "Bracket": span,
            ">Bits per token": f"{estimate.bits_per_token:.4f}",
            **{name: "" if rate is None else f"{rate:.4f}" for name, rate in rates.items()},
            ">Unknown": "" if self.declared else f"{estimate.n_unknown:,}",
            "Behind the best (95%)": gap,
        }


@dataclass(frozen=True)
class Comparison(Tabular):
    """Models ranked on one event, the best first. It is a sequence of its ``rows``.

    Attributes
    ----------
    rows : list
        Each has a ``name``, an ``estimate``, a ``bracket``, how far it is ``behind`` the best, and
        whether it is ``declared``.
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
        settings and training counts.
    """

    rows: list[Row]
    differences: dict[tuple[str, str], Difference]
    settled: bool
    texts: list[str] | None = field(default=None, repr=False)
    recipes: list[list[str]] = field(default_factory=list)

    @property
    def event(self) -> Event:
        """What every model gave a probability to."""
        return self.rows[0].estimate.event

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rank: int) -> Row:
        return self.rows[rank]

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as plain Python values."""
        models = [
            {"name": row.name, "bits_per_token": row.estimate.bits_per_token}
            | row.estimate.to_dict()
            | {"behind": row.behind and _record(row.behind), "declared": row.declared}
            | {"bracket": row.bracket and row.bracket.to_dict()}
            for row in self.rows
        ]
        gaps = self.differences.items()
        pairs = [{"better": better, "worse": worse} | _record(gap) for (better, worse), gap in gaps]
        verdict = {"settled": self.settled, "recipes": self.recipes}
        return {"models": models, "differences": pairs} | verdict

    def to_frame(self) -> Any:
        """Return a row for each model, with the bits per token that it is behind the best."""
        rows = []
        for row, model in zip(self.rows, self.to_dict()["models"], strict=True):
            behind = model["behind"] or _record(Difference(0.0, 0.0, 0.0))
            own = {k: v for k, v in model.items() if k not in _NESTED}
            sides = (row.bracket.upper, row.bracket.lower) if row.bracket else (None, None)
            for name, side in zip(("least_perplexity", "most_perplexity"), sides, strict=True):
                own[name] = side.perplexity if side else math.nan
            rows.append(own | {f"behind_{name}": value for name, value in behind.items()})
        return frame(rows)

    def _blocks(self) -> Sequence[Block]:
        return self.summary().blocks

    def _table(self) -> Table:
        """Return the columns that any row has something in."""
        rows = [row.cells() for row in self.rows]
        headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
        return TextTable(headings, [[row[heading] for heading in headings] for row in rows])

    def _remarks(self) -> list[str]:
        """Return the sentences below the table."""
        remarks, best = [], self.rows[0].name
        for (better, worse), difference in self.differences.items():
            if difference.within_noise and better != best:
                remarks.append(f"{better} and {worse} are within noise of each other.")
        if unsettled := [pair for pair, each in self.differences.items() if not each.settled]:
            pairs = "; ".join(map(" and ".join, unsettled))
            remarks.append(
                f"Unsettled: the bounds allow either order for {pairs}. So this order may not be "
                "the true one."
            )
        elif any(row.estimate.kind != "exact" for row in self.rows) and len(self.rows) > 1:
            remarks.append("Settled: no value within the bounds would change the order.")
        remarks += self._of_recipes()
        for row in self.rows:
            if row.bracket and row.bracket.withheld:
                remarks.append(f"{row.name} has no upper bound: {row.bracket.withheld}.")
            if row.declared:
                remarks.append(f"{row.name}: its figures, their kind and their event are declared.")
        return [*remarks, str(self.event)]

    def _of_recipes(self) -> list[str]:
        """Say that the order is one of fits, and how far apart any seeds of one recipe are."""
        if sum(map(len, self.recipes)) < 2:
            return []
        remarks = ["This ranks these fits, not their recipes: other seeds may give another order."]
        bits = {row.name: row.estimate.bits_per_token for row in self.rows}
        for names in self.recipes:
            if len(names) > 1:
                figures = [bits[name] for name in names]
                remarks.append(
                    f"{', '.join(names[:-1])} and {names[-1]} are fits of one recipe, and span "
                    f"{max(figures) - min(figures):.4f} bits per token. A gap of that size says "
                    "nothing about a recipe."
                )
        return remarks

    def summary(self) -> Summary:
        """Return what the command line prints."""
        return Summary(self.to_dict(), [self._table(), "", *self._remarks()])

    def __repr__(self) -> str:
        return "\n".join([as_text([self._table()]), *map(printable, self._remarks())])
