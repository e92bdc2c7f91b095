"""The result of a comparison: a ranked table."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from latentia.core.display import Block, Summary, TextTable
from latentia.core.estimate import Estimate, Event, format_perplexity
from latentia.core.tabular import Tabular, frame
from latentia.evaluation.differences import Difference

_HEADINGS = ("Model", "Kind", "Perplexity", ">Bits per token", ">Unknown", "Behind the best (95%)")


def _record(difference: Difference) -> dict[str, Any]:
    return asdict(difference) | {"within_noise": difference.within_noise}


@dataclass(frozen=True)
class Row:
    """A model's place in a comparison. ``behind`` is against the best, which has None."""

    name: str
    estimate: Estimate
    behind: Difference | None


@dataclass(frozen=True)
class Comparison(Tabular):
    """Models ranked on one event, the best first. It is a sequence of its ``rows``.

    Attributes
    ----------
    rows : list
        Each has a ``name``, an ``estimate`` and how far it is ``behind`` the best.
    differences : dict
        For each (better, worse) pair of names: ``bits`` per token, the interval's ``low`` and
        ``high``, and whether it is ``within_noise``.
    settled : bool
        Whether the figures are exact, or more samples no longer move their differences.
    """

    rows: list[Row]
    differences: dict[tuple[str, str], Difference]
    settled: bool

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
            | {"behind": row.behind and _record(row.behind)}
            for row in self.rows
        ]
        gaps = self.differences.items()
        pairs = [{"better": better, "worse": worse} | _record(gap) for (better, worse), gap in gaps]
        return {"models": models, "differences": pairs, "settled": self.settled}

    def to_frame(self) -> Any:
        """Return a row for each model, with the bits per token that it is behind the best."""
        rows = []
        for model in self.to_dict()["models"]:
            behind = model["behind"] or {"bits": 0.0, "low": 0.0, "high": 0.0, "within_noise": True}
            own = {k: v for k, v in model.items() if k not in ("event", "details", "behind")}
            rows.append(own | {f"behind_{name}": value for name, value in behind.items()})
        return frame(rows)

    def _blocks(self) -> Sequence[Block]:
        return self.summary().blocks

    def _cells(self) -> list[tuple[str, ...]]:
        """Return the table under :data:`_HEADINGS`."""
        table: list[tuple[str, ...]] = []
        for row in self.rows:
            estimate, behind, gap = row.estimate, row.behind, "best"
            if behind is not None:
                gap = f"{behind.bits:.4f} ({behind.low:.4f} to {behind.high:.4f})"
                gap += ", within noise" * behind.within_noise
            how = "" if estimate.method == "exact" else f" ({estimate.method})"
            kind = estimate.kind.replace("_", " ") + how
            figures = f"{estimate.bits_per_token:.4f}", f"{estimate.n_unknown:,}"
            table.append((row.name, kind, format_perplexity(estimate), *figures, gap))
        return table

    def _remarks(self) -> list[str]:
        """Return the sentences below the table."""
        ties = [
            f"{better} and {worse} are within noise of each other."
            for (better, worse), difference in self.differences.items()
            if difference.within_noise and better != self.rows[0].name
        ]
        unsettled = ["The bounds may be loose, so this order may not be the true one."]
        return [*ties, *unsettled * (not self.settled), str(self.event)]

    def summary(self) -> Summary:
        """Return what the command line prints."""
        return Summary(self.to_dict(), [TextTable(_HEADINGS, self._cells()), "", *self._remarks()])

    def __repr__(self) -> str:
        table = [tuple(heading.lstrip(">") for heading in _HEADINGS), *self._cells()]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        sides = [">" if heading[0] == ">" else "<" for heading in _HEADINGS]
        lines = ("  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in table)
        return "\n".join([*lines, *self._remarks()])
