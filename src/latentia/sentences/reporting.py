"""What ``show`` and the report say of a sentence model."""

from typing import Any

import numpy as np

from latentia.core.brackets.result import CAVEAT
from latentia.core.display import Fields
from latentia.core.estimate import Estimate, format_perplexity
from latentia.core.estimator import Estimator
from latentia.sentences.audit.auditing import audit
from latentia.text.corpus import Corpus
from latentia.views.page import Basis, Chart, Fact, Page, Row, RowChart, Series, curve

_MAX_AUDITED, _SAMPLES, _MAX_SECONDS = 300, 25, 60
_MODELS = {"ordinary": "True value, one latent", "averaged": "True value, averaged latents"}
_MEANINGS = {
    "elbo": "ELBO",
    "importance": "Importance sampling",
    "averaged_elbo": "Averaged, every KL paid",
    "averaged_importance": "Averaged, importance",
    "averaged_single_kl": "Averaged, single KL",
}


def _row(label: str, estimate: Estimate) -> Row:
    text, value = format_perplexity(estimate), estimate.perplexity
    if estimate.kind == "not_a_bound":
        return Row(label, f"{text}, not a bound", value, ink="bad")
    return Row(label, text, high=value, ink="good")


def add_audit(page: Page, model: Estimator, corpus: Corpus, n_jobs: int | None) -> None:
    """Audit some of the sentences, and add the figures and the verdict to a report."""
    rows = np.unique(np.linspace(0, len(corpus) - 1, _MAX_AUDITED).astype(int))
    result = audit(model, corpus[rows], n_samples=_SAMPLES, n_jobs=n_jobs, max_seconds=_MAX_SECONDS)
    figures = [_row(_MEANINGS[name], each) for name, each in result.relevant_figures.items()]
    figures += [both.to_row(_MODELS[name]) for name, both in result.relevant_brackets.items()]
    cross = " A cross is not a bound: do not report or compare it."
    if all(each.kind != "not_a_bound" for each in result.relevant_figures.values()):
        cross = ""
    caption = (
        f"On {len(rows):,} of {len(corpus):,} sentences, with {_SAMPLES} samples per figure. An "
        "arrow points from a bound to where the true perplexity lies, and a bracket holds it from "
        f"both sides.{cross} {CAVEAT}"
    )
    title, basis = "Audit of the bounds", Basis.UNKNOWN
    label = "Perplexity, on a log scale"
    page.results.append(
        RowChart("audit", title, caption, label, figures, basis, finding=result.verdict, log=True)
    )
    page.warnings += [f"Fault: {fault}" for fault in result.faults]
    page.notes += [f"Not probed: {probe}, as {why}." for probe, why in result.skipped.items()]
    if result.refuted:
        margin = f", {result.overclaim:.1%} too good" if result.overclaim else ""
        page.facts.append(Fact("The single-KL figure", f"refuted{margin}", basis))


def _curves(history: list[dict[str, Any]], exact: bool) -> list[Chart]:
    def chart(key: str, title: str, label: str, caption: str, basis: Basis) -> list[Chart]:
        points = [(record["epoch"], record[key]) for record in history if key in record]
        return curve(key, title, caption, ("Epoch", label), points, basis=basis)

    kind = "Exact" if exact else "An upper bound, from the true ELBO"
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


def page_of(heading: str, seen: dict[str, Any], n_words: int) -> Page:
    """Return the report, given the summary of the fit."""
    best = min(record["valid_perplexity"] for record in seen["history"])
    use, held_out = seen.get("diagnostics"), Basis.HELD_OUT
    facts = [
        Fact("Sentences in the fit", f"{seen['n_documents']:,}"),
        Fact("Words", f"{n_words:,}"),
        Fact("Validation perplexity", f"{'≤' if use else '='} {best:,.2f}", held_out),
    ]
    charts = _curves(seen["history"], exact=not use)
    if use:
        kl, caption = use["kl_by_dimension"], "How much each dimension of z says about a sentence."
        facts.append(Fact("KL, nats", f"{use['kl_per_sentence']:.2f}", held_out))
        facts.append(Fact("Active units", f"{use['active_units']} of {len(kl)}", held_out))
        bars = [Series("KL", range(len(kl)), kl, "bar")]
        labels = "Dimension", "Nats per sentence"
        charts.append(Chart("dimensions", "KL by dimension", caption, *labels, bars, "", held_out))
    return Page(heading, facts, charts)


def fields_of(history: list[dict[str, Any]], use: dict[str, Any]) -> Fields:
    """Return the best validation figure, and any diagnostics of the latent."""
    best = min(history, key=lambda record: record["valid_perplexity"])
    sign, kind = ("=", "exact") if best["valid_kind"] == "exact" else ("≤", "from the ELBO")
    figure = f"{sign} {best['valid_perplexity']:,.2f} ({kind}), at epoch {best['epoch']:.4g}"
    fields = [("Validation perplexity", figure)]
    if use:
        fields += [
            ("KL", f"{use['kl_per_sentence']:.2f} nats per sentence"),
            ("Active units", f"{use['active_units']} of {len(use['kl_by_dimension'])}"),
            ("Mutual information", f"{use['mutual_information']:.2f} nats, estimated from above"),
            ("Another sentence's z", f"costs {use['swap_cost']:.2f} nats of reconstruction"),
        ]
    return Fields(fields)
