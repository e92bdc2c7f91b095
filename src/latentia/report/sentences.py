"""The report on a sentence model: its training, and the audit or the perplexity of new text."""

from typing import Any

import numpy as np

from latentia.core.brackets.result import CAVEAT
from latentia.core.estimate import Estimate, format_perplexity
from latentia.evaluation.likelihood import log_likelihood
from latentia.report.request import Request
from latentia.sentences.audit.auditing import audit
from latentia.sentences.data import ordered_corpus
from latentia.sentences.model import SentenceModel
from latentia.sentences.record import FitRecord
from latentia.views.page import Basis, Chart, Fact, Page, Row, RowChart, Series, curve

_MAX_AUDITED, _SAMPLES, _MAX_SECONDS = 300, 25, 60  # so that a report takes a minute or two
_LABELS = {
    "ordinary": "True value, one latent",
    "averaged": "True value, averaged latents",
    "elbo": "ELBO",
    "importance": "Importance sampling",
    "averaged_elbo": "Averaged, every KL paid",
    "averaged_importance": "Averaged, importance",
    "averaged_single_kl": "Averaged, single KL",
}


def page_of(model: SentenceModel, data: Any, request: Request) -> Page:
    """Return the report. ``data`` is None, or new sentences to add to it."""
    fit = model.fit_record
    use = fit.diagnostics
    perplexity = f"{'≤' if use else '='} {fit.best.valid_perplexity:,.2f}"
    facts = [
        Fact("Sentences in the fit", f"{fit.n_documents:,}"),
        Fact("Words", f"{len(model.vocabulary_):,}"),
        Fact("Validation perplexity", perplexity, Basis.HELD_OUT),
    ]
    if use is None:
        if data is not None:
            perplexity = format_perplexity(log_likelihood(model, data))
            facts.append(Fact("Perplexity of the input", perplexity, Basis.UNKNOWN))
        return Page("LSTM", facts, _curves(fit))
    kl = use.kl_by_dimension
    facts.append(Fact("KL, nats", f"{use.kl_per_sentence:.2f}", Basis.HELD_OUT))
    facts.append(Fact("Active units", f"{use.active_units} of {len(kl)}", Basis.HELD_OUT))
    caption = "How much each dimension of z says about a sentence."
    axes = "Dimension", "Nats per sentence"
    bars = [Series("KL", range(len(kl)), kl, "bar")]
    chart = Chart("dimensions", "KL by dimension", caption, *axes, bars, basis=Basis.HELD_OUT)
    page = Page("Sentence VAE", facts, [*_curves(fit), chart])
    if data is None:
        page.notes.append("Give the report some held-out sentences to add the audit of the bounds.")
    else:
        _add_audit(page, model, data)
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


def _row(label: str, estimate: Estimate) -> Row:
    if estimate.kind == "not_a_bound":
        text = f"{format_perplexity(estimate)}, not a bound"
        return Row(label, text, estimate.perplexity, ink="bad")
    return Row(label, format_perplexity(estimate), high=estimate.perplexity, ink="good")


def _add_audit(page: Page, model: SentenceModel, data: Any) -> None:
    corpus = ordered_corpus(data, model.lexicon.tokenizer)
    some = corpus[np.unique(np.linspace(0, len(corpus) - 1, _MAX_AUDITED).astype(int))]
    result = audit(model, some, n_samples=_SAMPLES, n_jobs=model.n_jobs, max_seconds=_MAX_SECONDS)
    rows = [_row(_LABELS[name], each) for name, each in result.relevant_figures.items()]
    rows += [both.to_row(_LABELS[name]) for name, both in result.relevant_brackets.items()]
    caption = (
        f"On {len(some):,} of {len(corpus):,} sentences, with {_SAMPLES} samples per figure. An "
        "arrow points from a bound to where the true perplexity lies, and a bracket holds it from "
        "both sides."
    )
    if any(row.ink == "bad" for row in rows):
        caption += " A cross is not a bound: do not report or compare it."
    words = "Audit of the bounds", f"{caption} {CAVEAT}", "Perplexity, on a log scale"
    chart = RowChart("audit", *words, rows, Basis.UNKNOWN, finding=result.verdict, log=True)
    page.results.append(chart)
    page.warnings += [f"Fault: {fault}" for fault in result.faults]
    page.notes += result.omissions
    if result.refuted:
        margin = f", {result.overclaim:.1%} too good" if result.overclaim else ""
        page.facts.append(Fact("The single-KL figure", f"refuted{margin}", Basis.UNKNOWN))
