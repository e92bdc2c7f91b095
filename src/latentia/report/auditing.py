"""The part of a report that audits a model on some texts."""

import time
from dataclasses import replace
from typing import Any

from latentia.core import progress
from latentia.core.brackets.result import CAVEAT
from latentia.core.estimate import Estimate, format_perplexity
from latentia.report.likelihood import MAX_SEARCH_SECONDS
from latentia.report.pacing import affordable, evenly, has_latents, search_seconds
from latentia.sentences.audit.auditing import audit
from latentia.sentences.audit.result import Audit
from latentia.views.page import Basis, Fact, Page, Row, RowChart

_MAX_AUDITED, _SAMPLES = 300, 25
#: Seconds in all, and for the figures and each bracket's first round, which cannot be cut short.
_MAX_SECONDS, _FIRST_SECONDS = 50, 25
_TOLERANCE = 0.01
_WITH_BRACKETS = 4  # times the figures alone, which they and the brackets' first rounds take
_BOTH_SEARCHES = 1.5  # times that of the averaged model, with that of the model of one latent
_NO_BRACKETS = " Brackets would take longer than a report allows, and `latentia audit` gives them."
#: Each figure's label, and why it is or is not a bound.
_FIGURES = {
    "ordinary": (
        "True value, one latent",
        "Two bounds, one from each side, on the perplexity of the model that draws one z.",
    ),
    "averaged": (
        "True value, averaged latents",
        "The same for another model, which draws several z and averages their decoder states.",
    ),
    "elbo": (
        "ELBO",
        "A bound. It pays in full for the latent that it uses (the KL term), so by Jensen's "
        "inequality it can only understate the likelihood.",
    ),
    "importance": (
        "Importance sampling",
        "A tighter bound. It is the log of an unbiased estimate of the likelihood, and a log errs "
        "low on average.",
    ),
    "averaged_elbo": (
        "Averaged, every KL paid",
        "A bound for the averaged model, as it pays for every z that is averaged.",
    ),
    "averaged_importance": (
        "Averaged, importance",
        "A tighter bound for the averaged model, by importance sampling of all its z together.",
    ),
    "averaged_single_kl": (
        "Averaged, single KL",
        "Not a bound. It predicts from several z and pays for one, so it can be better than any "
        "model allows, and its probabilities can sum to more than one.",
    ),
}
_SPOILED = "Not a bound here, because the model has a fault. See the warnings."
_TRUE = "True value", "The model's perplexity: exact, or between two bounds."


def _row(name: str, estimate: Estimate) -> Row:
    label, why = _FIGURES.get(name, ("Figure", _SPOILED))
    text = format_perplexity(estimate)
    if estimate.kind == "not_a_bound":
        why = why if name == "averaged_single_kl" else _SPOILED
        return Row(label, f"{text}, not a bound", estimate.perplexity, ink="bad", meaning=why)
    return Row(label, text, high=estimate.perplexity, ink="good", meaning=why)


def _audited(model: object, corpus: Any, n_jobs: int | None) -> tuple[Audit, str, str]:
    """Audit as many sentences as there is time for. Say how many, and what to do."""
    deadline = time.monotonic() + _MAX_SECONDS
    search = _BOTH_SEARCHES * search_seconds(model, corpus) if has_latents(model) else 0.0
    can_bracket = search <= MAX_SEARCH_SECONDS

    def run(some: Any, brackets: bool, seconds: float = 0) -> Audit:
        return audit(
            model,
            some,
            n_samples=_SAMPLES,
            n_jobs=n_jobs,
            tolerance=_TOLERANCE if brackets else None,
            max_seconds=max(seconds, 1e-9),
        )

    first = _FIRST_SECONDS / (_WITH_BRACKETS if search and can_bracket else 1)
    with progress.silenced():
        some = affordable(lambda few: run(few, not search), evenly(corpus, _MAX_AUDITED), first)
    # The audit's limit is on its brackets' samples, and leaves out the figures and the searches.
    result = run(some, can_bracket, deadline - time.monotonic() - first / 2 - search)
    scope, advice = f"These figures are of all {len(corpus):,} sentences.", result.advice
    if len(some) < len(corpus):
        scope = (
            f"These figures are of {len(some):,} of the {len(corpus):,} sentences, so they differ "
            "from those of any others."
        )
        advice = (
            f"{scope} Publish the figure for them all, which `latentia audit` gives. Its advice "
            f"for this sample shows which that is: “{advice}”"
        )
    return result, scope, advice + ("" if can_bracket else _NO_BRACKETS)


def add(page: Page, model: object, corpus: Any, basis: Basis, n_jobs: int | None = None) -> Audit:
    """Add the audit of a corpus or a list of texts, or of an even sample of them."""
    result, scope, advice = _audited(model, corpus, n_jobs)
    bounds = {name: each for name, each in result.relevant_figures.items() if each.kind != "exact"}
    rows = [_row(name, each) for name, each in bounds.items()]
    for name, both in result.relevant_brackets.items():
        label, why = _TRUE if result.jensen_gap is None else _FIGURES[name]
        rows.append(replace(both.to_row(label), meaning=why))
    caption = scope
    if bounds:
        caption += (
            f" A sampled one has {_SAMPLES} samples. An arrow points from a bound to where the "
            f"true perplexity lies, and a bracket holds it from both sides. {CAVEAT}"
        )
    chart = RowChart(
        "audit",
        "Audit of the bounds",
        caption,
        "Perplexity, on a log scale",
        rows,
        basis,
        finding=result.verdict,
        log=True,
        key={"good": "A bound", "main": "The true value", "bad": "Not a bound: do not report it"},
        advice=advice,
    )
    page.results.append(chart)
    page.warnings += [f"Fault: {fault}" for fault in result.faults]
    page.notes += [f"Probed: {'; '.join(result.probes)}.", *result.omissions]
    if result.refuted:
        margin = f", {result.overclaim:.1%} too good" if result.overclaim else ""
        page.facts.append(Fact("The single-KL figure", f"refuted{margin}", basis))
    return result
