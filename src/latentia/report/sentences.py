"""The report on a sentence model: its training, and the audit or the perplexity of new text."""

import time
from dataclasses import replace
from typing import Any

from latentia.core import progress
from latentia.core.brackets.result import CAVEAT
from latentia.core.estimate import Estimate, format_perplexity
from latentia.evaluation.likelihood import log_likelihood
from latentia.report.likelihood import PERPLEXITY
from latentia.report.pacing import affordable, evenly
from latentia.report.request import Request
from latentia.sentences.audit.auditing import audit
from latentia.sentences.audit.result import Audit
from latentia.sentences.data import ordered_corpus
from latentia.sentences.model import SentenceModel
from latentia.sentences.record import FitRecord
from latentia.views.page import Basis, Chart, Fact, Page, Row, RowChart, Series, curve

_MAX_AUDITED, _SAMPLES = 300, 25
#: Seconds in all, and for the figures and each bracket's first round, which cannot be cut short.
_MAX_SECONDS, _FIRST_SECONDS = 50, 25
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
        "A bound. It pays in full for the z that it uses (the KL term), so by Jensen's inequality "
        "it can only understate the likelihood.",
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
_KL = "The nats that z carries about a sentence. Near zero, the model ignores z."
_ACTIVE = "The dimensions of z whose mean differs from one sentence to the next."
_VALIDATION = (
    "That of the sentences which chose the epoch, so it flatters a little. Report that of test "
    "sentences instead."
)


def page_of(model: SentenceModel, data: Any, request: Request) -> Page:
    """Return the report. ``data`` is None, or new sentences to add to it."""
    fit = model.fit_record
    use = fit.diagnostics
    perplexity = f"{'≤' if use else '='} {fit.best.valid_perplexity:,.2f}"
    facts = [
        Fact("Sentences in the fit", f"{fit.n_documents:,}"),
        Fact("Words", f"{len(model.vocabulary_):,}"),
        Fact("Validation perplexity", perplexity, Basis.HELD_OUT, _VALIDATION),
    ]
    if use is None:
        if data is not None:
            perplexity = format_perplexity(log_likelihood(model, data))
            facts.append(Fact("Perplexity of the input", perplexity, Basis.UNKNOWN, PERPLEXITY))
        return Page("LSTM", facts, _curves(fit))
    kl = use.kl_by_dimension
    facts.append(Fact("KL, nats", f"{use.kl_per_sentence:.2f}", Basis.HELD_OUT, _KL))
    facts.append(Fact("Active units", f"{use.active_units} of {len(kl)}", Basis.HELD_OUT, _ACTIVE))
    caption = "How much each dimension of z says about a sentence."
    axes = "Dimension", "Nats per sentence"
    bars = [Series("KL", range(len(kl)), kl, "bar")]
    chart = Chart("dimensions", "KL by dimension", caption, *axes, bars, basis=Basis.HELD_OUT)
    page = Page("Sentence VAE", facts, [*_curves(fit), chart])
    if data is not None:
        _add_audit(page, model, data, Basis.UNKNOWN)
    elif request.held_out is not None:
        _add_audit(page, model, request.held_out, Basis.HELD_OUT)
    else:
        page.notes.append("Give the report some held-out sentences to add the audit of the bounds.")
    return page


def _curves(fit: FitRecord) -> list[Chart]:
    def chart(name: str, title: str, label: str, caption: str, basis: Basis) -> list[Chart]:
        points = ((each.epoch, getattr(each, name)) for each in fit.history)
        known = (point for point in points if point[1] is not None)
        return curve(name, title, caption, ("Epoch", label), known, basis=basis)

    kind = "An upper bound, from the true ELBO" if fit.diagnostics else "Exact"
    valid = (
        f"{kind}, on the validation sentences. They chose the epoch whose weights are kept, so "
        "the best figure is a little flattering."
    )
    loss = "With dropout, and any annealing or free bits: neither an ELBO nor a perplexity."
    kl = "For one draw, on the validation sentences. Near zero, z is unused."
    return [
        *chart("valid_perplexity", "Validation", "Perplexity", valid, Basis.HELD_OUT),
        *chart("training_objective", "Training objective", "Nats per token", loss, Basis.TRAINING),
        *chart("kl", "KL", "Nats per sentence", kl, Basis.HELD_OUT),
    ]


def _row(name: str, estimate: Estimate) -> Row:
    label, why = _FIGURES[name]
    text = format_perplexity(estimate)
    if estimate.kind == "not_a_bound":
        why = why if name == "averaged_single_kl" else _SPOILED
        return Row(label, f"{text}, not a bound", estimate.perplexity, ink="bad", meaning=why)
    return Row(label, text, high=estimate.perplexity, ink="good", meaning=why)


def _advice(result: Audit) -> str:
    """Say which figure to report."""
    if not (brackets := result.relevant_brackets):
        return "Report no figure until the faults are fixed."
    name = max(brackets, key=lambda name: brackets[name].lower.total)
    return f"Report the row “{_FIGURES[name][0]}”: {brackets[name].span()}."


def _audited(model: SentenceModel, data: Any) -> tuple[Audit, str]:
    """Audit as many of the sentences as there is time for, and say how many that is."""

    def run(some: Any, seconds: float = 1e-9) -> Audit:
        return audit(model, some, n_samples=_SAMPLES, n_jobs=model.n_jobs, max_seconds=seconds)

    deadline = time.monotonic() + _MAX_SECONDS
    corpus = ordered_corpus(data, model.lexicon.tokenizer)
    with progress.silenced():
        some = affordable(run, evenly(corpus, _MAX_AUDITED), _FIRST_SECONDS)
    # The audit's limit is on its brackets, and the figures come first.
    result = run(some, max(1e-9, deadline - time.monotonic() - _FIRST_SECONDS / 2))
    if len(some) == len(corpus):
        return result, f"These figures are of all {len(corpus):,} sentences."
    return result, (
        f"These figures are of {len(some):,} of the {len(corpus):,} sentences, so they differ from "
        "any of the whole set. Publish the same figure for them all, from `latentia audit`."
    )


def _add_audit(page: Page, model: SentenceModel, data: Any, basis: Basis) -> None:
    result, scope = _audited(model, data)
    rows = [_row(name, each) for name, each in result.relevant_figures.items()]
    for name, both in result.relevant_brackets.items():
        label, why = _FIGURES[name]
        rows.append(replace(both.to_row(label), meaning=why))
    caption = (
        f"{scope} Each has {_SAMPLES} samples. An arrow points from a bound to where the true "
        f"perplexity lies, and a bracket holds it from both sides. {CAVEAT}"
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
        advice=f"{_advice(result)} {scope}",
    )
    page.results.append(chart)
    page.warnings += [f"Fault: {fault}" for fault in result.faults]
    page.notes += result.omissions
    if result.refuted:
        margin = f", {result.overclaim:.1%} too good" if result.overclaim else ""
        page.facts.append(Fact("The single-KL figure", f"refuted{margin}", basis))
