"""What an audit found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from latentia.core.brackets.result import Bracket
from latentia.core.estimate import Estimate, format_perplexity
from latentia.views.results import Result
from latentia.views.tables import Block, Right, Table

_Figure = TypeVar("_Figure", Estimate, Bracket)


@dataclass(frozen=True)
class Audit(Result):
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
    brackets: dict[str, Bracket]
    refuted: bool
    overclaim: float | None
    judged: bool
    skipped: dict[str, str]

    @property
    def relevant_figures(self) -> dict[str, Estimate]:
        """The figures to show: the averaged ones only if the single-KL figure was judged."""
        return self._relevant(self.figures)

    @property
    def relevant_brackets(self) -> dict[str, Bracket]:
        """The brackets to show, likewise. A faulty model has none."""
        return {} if self.figures["elbo"].kind == "not_a_bound" else self._relevant(self.brackets)

    def _relevant(self, named: dict[str, _Figure]) -> dict[str, _Figure]:
        return {k: v for k, v in named.items() if self.judged or not k.startswith("averaged")}

    @property
    def omissions(self) -> list[str]:
        """A sentence for each probe that could not be made."""
        return [f"Not probed: {probe}, as {why}." for probe, why in self.skipped.items()]

    def _findings(self) -> list[str]:
        return (
            [f"Fault: {fault}" for fault in self.faults] or ["No faults found."]
        ) + self.omissions

    def to_dict(self) -> dict[str, Any]:
        """Return the audit as plain Python values.

        Returns
        -------
        dict
            Its attributes, with each figure and bracket as a dict.

        Examples
        --------
        >>> from latentia import audit
        >>> from latentia.sentences.known_case import TwoWords
        >>> audit(TwoWords(), [[0], [1]], tolerance=None).to_dict()["figures"]["elbo"]["kind"]
        'lower_bound'
        """
        figures = {name: each.to_dict() for name, each in self.figures.items()}
        brackets = {name: each.to_dict() for name, each in self.brackets.items()}
        return vars(self) | {"figures": figures, "brackets": brackets}

    def to_table(self) -> Table:
        """Return a row for each figure, and for each side of each bracket."""
        rows: dict[str, Estimate | None] = dict(self.figures)
        for name, both in self.brackets.items():
            rows |= {f"{name}_lower": both.lower, f"{name}_upper": both.upper}
        return Table.of({"name": name} | each.figures() for name, each in rows.items() if each)

    def to_blocks(self) -> Sequence[Block]:
        """Return the figures and the brackets that count, then the faults and the verdict."""
        n_sentences = self.figures["elbo"].event.n_documents
        rows = [
            (name, e.kind.replace("_", " "), f"{e.total / n_sentences:,.3f}", format_perplexity(e))
            for name, e in self.relevant_figures.items()
        ]
        table = Table(["Figure", "Kind", Right("Nats per sentence"), "Perplexity"], rows)
        blocks: list[Block] = [table, ""]
        if cells := [_cells(*each) for each in self.relevant_brackets.items()]:
            diagnostics = map(Right, ("Width", "Effective samples", "Tail index"))
            blocks += [Table(["Bracket", "Perplexity", *diagnostics], cells), ""]
        if self.judged:
            gap = self.jensen_gap / n_sentences
            blocks.append(f"Jensen gap: averaging the states adds {gap:.3f} nats per sentence.")
        return [*blocks, *self._findings(), "", self.verdict]

    def __str__(self) -> str:
        figures = map(str, self.relevant_figures.values())
        return "\n".join([*figures, *self._findings(), self.verdict])


def _cells(name: str, both: Bracket) -> tuple[str, ...]:
    if both.estimate.kind == "exact":
        return name, both.span(), "exact", "", ""
    width = f"{100 * both.width:.2g}%" if both.upper else "withheld"
    size, tail = (both.lower.details[key] for key in ("effective_sample_size", "tail_index"))
    return name, both.span(), width, f"{size:,.0f}", f"{tail:.2f}"
