"""What an audit found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from latentia.core.brackets.result import Bracket
from latentia.core.display import Block, Summary, TextTable
from latentia.core.estimate import Estimate, format_perplexity
from latentia.core.tabular import Tabular, frame

_Result = TypeVar("_Result", Estimate, Bracket)


@dataclass(frozen=True)
class Audit(Tabular):
    """What :func:`latentia.audit` found.

    Attributes
    ----------
    figures : dict of str to Estimate
        "elbo" and "importance" for the model with one latent, and "averaged_single_kl",
        "averaged_elbo" and "averaged_importance" for the model that averages its states.
    faults : list of str
        Empty for a sound model.
    jensen_gap : float
        What averaging states adds to the prediction term, in nats over all the sentences: the
        total of "averaged_single_kl" minus that of "elbo", on the same draws.
    verdict : str
    brackets : dict of str to Bracket
        Both bounds for the "ordinary" model and for the "averaged" one. See :func:`bracket`.
    refuted : bool
        Whether the single-KL figure lies above both upper bounds beyond Monte Carlo error, or gives
        the sentences probabilities that sum above one.
    overclaim : float or None
        Where the brackets refute it: by what share the single-KL perplexity lies below the least
        that either model can have.
    judged : bool
        Whether the single-KL figure was judged: only for a model that averages its states, or where
        ``n_draws`` asks for it. If not, ``refuted`` is False and no averaged figure is shown.
    skipped : dict of str to str
        Each probe that could not be made, with the reason. ``faults`` says nothing of those.
    """

    figures: dict[str, Estimate]
    faults: list[str]
    jensen_gap: float
    verdict: str
    brackets: dict[str, Bracket] = field(default_factory=dict)
    refuted: bool = False
    overclaim: float | None = None
    judged: bool = False
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def relevant_figures(self) -> dict[str, Estimate]:
        """The figures to show: the averaged ones only if the single-KL figure was judged."""
        return self._relevant(self.figures)

    @property
    def relevant_brackets(self) -> dict[str, Bracket]:
        """The brackets to show, likewise. A faulty model has none."""
        return {} if self.figures["elbo"].kind == "not_a_bound" else self._relevant(self.brackets)

    def _relevant(self, named: dict[str, _Result]) -> dict[str, _Result]:
        return {k: v for k, v in named.items() if self.judged or not k.startswith("averaged")}

    def _findings(self) -> list[str]:
        lines = [f"Fault: {fault}" for fault in self.faults] or ["No faults found."]
        return lines + [f"Not probed: {probe}, as {why}." for probe, why in self.skipped.items()]

    def to_dict(self) -> dict[str, Any]:
        """Return the audit as plain Python values."""
        figures = {name: each.to_dict() for name, each in self.figures.items()}
        brackets = {name: each.to_dict() for name, each in self.brackets.items()}
        return vars(self) | {"figures": figures, "brackets": brackets}

    def to_frame(self) -> Any:
        """Return a row for each figure, and for each side of each bracket."""
        rows = dict(self.figures)
        for name, both in self.brackets.items():
            sides = {f"{name}_lower": both.lower, f"{name}_upper": both.upper}
            rows |= {side: each for side, each in sides.items() if each}
        return frame({"name": name} | each.figures() for name, each in rows.items())

    def summary(self) -> Summary:
        """Return what the command line prints."""
        n_sentences, rows = self.figures["elbo"].event.n_documents, []
        for name, each in self.relevant_figures.items():
            kind, nats = each.kind.replace("_", " "), f"{each.total / n_sentences:,.3f}"
            rows.append((name, kind, nats, format_perplexity(each)))
        blocks: list[Block] = [
            TextTable(["Figure", "Kind", ">Nats per sentence", "Perplexity"], rows)
        ]
        if brackets := self.relevant_brackets:
            headings = "Bracket", "Perplexity", ">Width", ">Effective samples", ">Tail index"
            blocks += ["", TextTable(headings, [_cells(*each) for each in brackets.items()])]
        blocks.append("")
        if self.judged:
            gap = self.jensen_gap / n_sentences
            blocks.append(f"Jensen gap: averaging the states adds {gap:.3f} nats per sentence.")
        return Summary(self.to_dict(), [*blocks, *self._findings(), "", self.verdict])

    def _blocks(self) -> Sequence[Block]:
        return self.summary().blocks

    def __str__(self) -> str:
        figures = map(str, self.relevant_figures.values())
        return "\n".join([*figures, *self._findings(), self.verdict])


def _cells(name: str, both: Bracket) -> tuple[str, ...]:
    if both.estimate.kind == "exact":
        return name, both.span(), "exact", "", ""
    width, seen = f"{100 * both.width:.2g}%" if both.upper else "withheld", both.lower.details
    diagnostics = f"{seen['effective_sample_size']:,.0f}", f"{seen['tail_index']:.2f}"
    return name, both.span(), width, *diagnostics
