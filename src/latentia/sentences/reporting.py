"""The report on a sentence model."""

from __future__ import annotations

from typing import Any

import numpy as np

from latentia.core.page import Chart, Page, Series, curve, rounded
from latentia.evaluation.likelihood import log_likelihood
from latentia.sentences.audit.auditing import audit
from latentia.sentences.data import ordered_corpus

_MAX_AUDITED, _SAMPLES = 300, 25
_MEANINGS = {
    "elbo": "ELBO",
    "importance": "Importance sampling",
    "averaged_elbo": "Averaged, every KL paid",
    "averaged_importance": "Averaged, importance",
    "averaged_single_kl": "Averaged, single KL",
}


def _audit(model: Any, data: Any) -> dict[str, Any]:
    corpus = ordered_corpus(data, model._lexicon.tokenizer)
    rows = np.unique(np.linspace(0, len(corpus) - 1, _MAX_AUDITED).astype(int))
    result = audit(model, corpus[rows], n_samples=_SAMPLES, n_jobs=model.n_jobs)
    figures = [
        {
            "name": name,
            "label": _MEANINGS[name],
            "valid": estimate.kind != "not_a_bound",
            "perplexity": rounded(estimate.perplexity),
            "text": estimate._figure(),
        }
        for name, estimate in result.figures.items()
    ]
    scope = f"On {len(rows):,} of {len(corpus):,} sentences, with {_SAMPLES} samples a figure."
    return {"figures": figures, "faults": result.faults, "verdict": result.verdict, "scope": scope}


def _curves(history: list[dict[str, Any]], exact: bool) -> list[Chart]:
    kind = "Exact." if exact else "An upper bound, from the true ELBO."
    charts = []
    for key, title, label, caption in (
        (
            "valid_perplexity",
            "Validation",
            "Perplexity",
            f"{kind} The best epoch's weights are kept.",
        ),
        (
            "training_objective",
            "Training objective",
            "Nats a token",
            "With dropout, and any annealing or free bits: neither an ELBO nor a perplexity.",
        ),
        (
            "kl",
            "KL",
            "Nats a sentence",
            "For one draw, on the validation sentences. Near zero, z is unused.",
        ),
    ):
        points = [(record["epoch"], record[key]) for record in history if key in record]
        charts += curve(key, title, caption, ("Epoch", label), points)
    return charts


def page_of(model: Any, data: Any) -> Page:
    """Return the report. Sentences add a VAE's audit, or an LSTM's perplexity."""
    seen, is_vae = model._summary, model._kind == "vae"
    best = min(record["valid_perplexity"] for record in model.history_)
    facts = [
        ("Validation perplexity", f"{'≤' if is_vae else '='} {best:,.2f}"),
        ("Sentences", f"{seen['n_documents']:,}"),
        ("Words", f"{len(model.vocabulary_):,}"),
    ]
    page = Page("Sentence VAE" if is_vae else "LSTM", facts, _curves(model.history_, not is_vae))
    if not is_vae:
        if data is not None:
            facts.append(("Perplexity of the input", log_likelihood(model, data)._figure()))
        return page
    use = model.diagnostics_
    kl = use["kl_by_dimension"]
    facts += [
        ("KL, nats", f"{use['kl_per_sentence']:.2f}"),
        ("Active units", f"{use['active_units']} of {len(kl)}"),
    ]
    caption, bars = (
        "How much each dimension of z says about a sentence.",
        Series("KL", range(len(kl)), kl, "bar"),
    )
    page.charts.append(
        Chart("dimensions", "KL by dimension", caption, "Dimension", "Nats a sentence", [bars])
    )
    if data is None:
        page.notes.append("Give the report some held-out sentences to add the audit of the bounds.")
    else:
        page.view, page.data = "audit", _audit(model, data)
    return page
