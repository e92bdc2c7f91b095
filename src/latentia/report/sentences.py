"""The report on a sentence model: its training, and the audit or the perplexity of new text."""

from typing import Any

from latentia.core.estimate import format_perplexity
from latentia.evaluation.likelihood import log_likelihood
from latentia.report import auditing
from latentia.report.likelihood import PERPLEXITY
from latentia.report.request import Request
from latentia.sentences.data import ordered_corpus
from latentia.sentences.model import SentenceModel
from latentia.sentences.record import FitRecord
from latentia.views.page import Basis, Chart, Fact, Page, Series, curve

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
    texts, basis = (request.held_out, Basis.HELD_OUT) if data is None else (data, Basis.UNKNOWN)
    if texts is not None:
        corpus = ordered_corpus(texts, model.lexicon.tokenizer)
        auditing.add(page, model, corpus, basis, model.n_jobs)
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
