"""What an audit found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from latentia.core.brackets.result import Bracket
from latentia.core.estimate import Estimate, format_perplexity
from latentia.sentences.audit.examinees import ORDINARY
from latentia.sentences.audit.judging import Judgement, Outcome
from latentia.sentences.audit.latent import AVERAGED, SINGLE_KL
from latentia.sentences.probes.findings import Findings
from latentia.views.results import Result
from latentia.views.tables import Block, Right, Table

_Figure = TypeVar("_Figure", Estimate, Bracket)
_SOLE = "the model"  # where the weights make no other
_DERIVED = ("outcome", "refuted", "judged", "overclaim", "kl")


@dataclass(frozen=True)
class Audit(Result):
    """What :func:`latentia.audit` found.

    Attributes
    ----------
    figures : dict of str to Estimate
        The ELBO, or the exact figure of a model with no latent. A latent-variable model has "elbo"
        and "importance" for the model with one latent, and "averaged_single_kl", "averaged_elbo"
        and "averaged_importance" for the model that averages its states.
    faults : list of str
        Empty for a sound model.
    jensen_gap : float or None
        What averaging states adds to the prediction term, in nats over all the sentences: the
        total of "averaged_single_kl" minus that of "elbo", on the same draws.
    verdict : str
        Where the perplexity lies, and what is to be said of any claim.
    brackets : dict of str to Bracket
        Both bounds for the "ordinary" model, and for any "averaged" one. See :func:`bracket`.
    claim : Judgement or None
        The verdict on what was claimed, or else on the single-KL figure of a model that averages.
    advice : str
        One line on which figure to report.
    probes : list of str
        Those that ran.
    skipped : dict of str to str
        Each probe that could not be made, with the reason. ``faults`` says nothing of those.
    averages : bool
        Whether the averaged figures count. If not, they are left out of what is printed.
    """

    figures: dict[str, Estimate]
    faults: list[str]
    jensen_gap: float | None
    verdict: str
    brackets: dict[str, Bracket]
    claim: Judgement | None
    advice: str
    probes: list[str]
    skipped: dict[str, str]
    averages: bool

    @classmethod
    def of(
        cls,
        figures: dict[str, Estimate],
        brackets: dict[str, Bracket],
        standings: Mapping[str, Bracket],
        findings: Findings,
        probes: Sequence[str],
        claim: Judgement | None,
    ) -> Audit:
        """Put the findings into words. ``standings`` is what is known of each model that counts."""
        subjects = {ORDINARY: standings[ORDINARY].lower.model or _SOLE}
        if averages := AVERAGED in standings:
            n_draws = figures[SINGLE_KL].details["n_draws"]
            subjects = {
                ORDINARY: "the model with one latent",
                AVERAGED: f"the model that averages the states of {n_draws} latents",
            }
        best = max(standings, key=lambda name: standings[name].lower.total)
        said = [_standing(subjects[name], both) for name, both in standings.items()]
        advice = _advice(subjects[best], standings[best])
        if standings[ORDINARY].lower.kind == "not_a_bound":
            said = ["The model has faults, so none of these figures is a bound."]
            advice = "Report no figure until the faults are fixed."
        gap = figures[SINGLE_KL].total - figures["elbo"].total if SINGLE_KL in figures else None
        skipped = {str(probe): reason for probe, reason in findings.skipped.items()}
        return cls(
            figures=figures,
            faults=[fault.sentence for fault in findings.faults],
            jensen_gap=gap,
            verdict=" ".join([*said, claim.reason] if claim else said),
            brackets=brackets,
            claim=claim,
            advice=advice,
            probes=[probe for probe in probes if probe not in skipped],
            skipped=skipped,
            averages=averages,
        )

    @property
    def outcome(self) -> Outcome | None:
        """Whether the claim is "refuted", "upheld" or "undecided". None if there is none."""
        return self.claim.outcome if self.claim else None

    @property
    def refuted(self) -> bool:
        """Whether the claim is better than the bracket allows, or sums to more than one."""
        return self.outcome == "refuted"

    @property
    def judged(self) -> bool:
        """Whether there was a claim to judge."""
        return self.claim is not None

    @property
    def overclaim(self) -> float | None:
        """Where the bracket refutes the claim: by what share its perplexity is too low."""
        return self.claim.overclaim if self.claim else None

    @property
    def kl(self) -> float | None:
        """The ELBO's KL term in nats, over all the texts. None for a model with no encoder."""
        elbo = self.figures.get("elbo")
        return elbo.details.get("kl") if elbo else None

    @property
    def _first(self) -> Estimate:
        return next(iter(self.figures.values()))

    @property
    def relevant_figures(self) -> dict[str, Estimate]:
        """The figures to show: the averaged ones only if they count."""
        return self._relevant(self.figures)

    @property
    def relevant_brackets(self) -> dict[str, Bracket]:
        """The brackets to show, likewise. A faulty model has none."""
        return {} if self._first.kind == "not_a_bound" else self._relevant(self.brackets)

    def _relevant(self, named: dict[str, _Figure]) -> dict[str, _Figure]:
        return {k: v for k, v in named.items() if self.averages or not k.startswith("averaged")}

    @property
    def omissions(self) -> list[str]:
        """A sentence for each probe that could not be made."""
        return [f"Not probed: {probe}, as {why}." for probe, why in self.skipped.items()]

    def _findings(self) -> list[str]:
        found = [f"Fault: {fault}" for fault in self.faults]
        if self.probes:
            found = [f"Probed: {'; '.join(self.probes)}.", *(found or ["No faults found."])]
        return found + self.omissions

    def _terms(self) -> list[str]:
        """Return the sentences on the ELBO's terms, in nats for each text."""
        n_texts, said = self._first.event.n_documents, []
        elbo, both = self.figures.get("elbo"), self.relevant_brackets.get(ORDINARY)
        if self.kl is not None:
            said.append(f"KL: {self.kl / n_texts:.3f} nats a text, from the prior.")
        if elbo and both and both.upper:
            gap = max(0, both.estimate.total - elbo.total) / n_texts
            said.append(
                f"The ELBO's gap, which is the KL from the posterior: {gap:.3f} nats a text."
            )
        if self.averages and self.jensen_gap is not None:
            gap = self.jensen_gap / n_texts
            said.append(f"Jensen gap: averaging the states adds {gap:.3f} nats a text.")
        return said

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
        claim = self.claim and asdict(self.claim)
        derived = {name: getattr(self, name) for name in _DERIVED}
        return vars(self) | {"figures": figures, "brackets": brackets, "claim": claim} | derived

    def to_table(self) -> Table:
        """Return a row for each figure, and for each side of each bracket."""
        rows: dict[str, Estimate | None] = dict(self.figures)
        for name, both in self.brackets.items():
            rows |= {f"{name}_lower": both.lower, f"{name}_upper": both.upper}
        return Table.of({"name": name} | each.figures() for name, each in rows.items() if each)

    def to_blocks(self) -> Sequence[Block]:
        """Return the figures and the brackets that count, then the faults and the verdict."""
        n_sentences = self._first.event.n_documents
        rows = [
            (name, e.kind.replace("_", " "), f"{e.total / n_sentences:,.3f}", format_perplexity(e))
            for name, e in self.relevant_figures.items()
        ]
        table = Table(["Figure", "Kind", Right("Nats per text"), "Perplexity"], rows)
        blocks: list[Block] = [table, ""]
        cells = [_cells(*each) for each in self.relevant_brackets.items()]
        if cells and self._first.kind != "exact":
            diagnostics = map(Right, ("Width", "Effective samples", "Tail index"))
            blocks += [Table(["Bracket", "Perplexity", *diagnostics], cells), ""]
        if remarks := [*self._terms(), *self._findings()]:
            blocks += [*remarks, ""]
        if self.claim:
            rate = f"A true claim is refuted at most {self.claim.error_rate:.0%} of the time."
            blocks += [f"{self.verdict} {rate}", ""]
        elif not all(both.upper for both in self._relevant(self.brackets).values()):
            blocks.append(self.verdict)
        return [*blocks, self.advice]


def _span(both: Bracket) -> str:
    if both.upper:
        return both.span().removeprefix("= ")
    return f"at most {format_perplexity(both.lower).partition(' ')[2]}"


def _standing(subject: str, both: Bracket) -> str:
    doubt = f" Its other bound is withheld: {both.withheld}." if both.withheld else ""
    return f"The perplexity of {subject} is {_span(both)}.{doubt}"


def _advice(subject: str, both: Bracket) -> str:
    event, kind = both.lower.event, "exact" if both.estimate.kind == "exact" else "a bracket"
    kind = kind if both.upper else "a bound"
    told = ", given each text's length" if event.length_given else ""
    whose = "" if subject == _SOLE else f" for {subject}"
    scored = f"over {event.n_tokens:,} tokens{told}"
    return f"Report a perplexity of {_span(both)} ({kind}){whose}, {scored}."


def _cells(name: str, both: Bracket) -> tuple[str, ...]:
    if both.estimate.kind == "exact":
        return name, both.span(), "exact", "", ""
    width = f"{100 * both.width:.2g}%" if both.upper else "withheld"
    size, tail = (both.lower.details[key] for key in ("effective_sample_size", "tail_index"))
    return name, both.span(), width, f"{size:,.0f}", f"{tail:.2f}"
