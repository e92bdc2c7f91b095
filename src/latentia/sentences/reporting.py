"""What ``show`` and the report say of a sentence model."""

from typing import Any

import numpy as np

from latentia.core.display import Fields
from latentia.core.estimate import format_perplexity
from latentia.core.estimator import Estimator
from latentia.core.page import Chart, Page, Series, curve, rounded
from latentia.sentences.audit.auditing import audit
from latentia.text.corpus import Corpus

_MAX_AUDITED, _SAMPLES = 300, 25
_MEANINGS = {
    "elbo": "ELBO",
    "importance": "Importance sampling",
    "averaged_elbo": "Averaged, every KL paid",
    "averaged_importance": "Averaged, importance",
    "averaged_single_kl": "Averaged, single KL",
}


def audit_of(model: Estimator, corpus: Corpus, n_jobs: int | None) -> dict[str, Any]:
    """Audit some of the sentences, and return what the report shows of that."""
    rows = np.unique(np.linspace(0, len(corpus) - 1, _MAX_AUDITED).astype(int))
    result = audit(model, corpus[rows], n_samples=_SAMPLES, n_jobs=n_jobs)
    figures = [
        {
            "name": name,
            "label": _MEANINGS[name],
            "valid": estimate.kind != "not_a_bound",
            "perplexity": rounded(estimate.perplexity),
            "text": format_perplexity(estimate),
        }
        for name, estimate in result.figures.items()
    ]
    scope = f"On {len(rows):,} of {len(corpus):,} sentences, with {_SAMPLES} samples per figure."
    return {"figures": figures, "faults": result.faults, "verdict": result.verdict, "scope": scope}


def _curves(history: list[dict[str, Any]], exact: bool) -> list[Chart]:
    def chart(key: str, title: str, label: str, caption: str) -> list[Chart]:
        points = [(record["epoch"], record[key]) for record in history if key in record]
        return curve(key, title, caption, ("Epoch", label), points)

    kind = "Exact." if exact else "An upper bound, from the true ELBO."
    valid = f"{kind} The best epoch's weights are kept."
    loss = "With dropout, and any annealing or free bits: neither an ELBO nor a perplexity."
    kl = "For one draw, on the validation sentences. Near zero, z is unused."
    return [
        *chart("valid_perplexity", "Validation", "Perplexity", valid),
        *chart("training_objective", "Training objective", "Nats per token", loss),
        *chart("kl", "KL", "Nats per sentence", kl),
    ]


def page_of(heading: str, seen: dict[str, Any], n_words: int) -> Page:
    """Return the report, given the summary of the fit."""
    best = min(record["valid_perplexity"] for record in seen["history"])
    use = seen.get("diagnostics")
    facts = [
        ("Validation perplexity", f"{'≤' if use else '='} {best:,.2f}"),
        ("Sentences", f"{seen['n_documents']:,}"),
        ("Words", f"{n_words:,}"),
    ]
    charts = _curves(seen["history"], exact=not use)
    if use:
        kl, caption = use["kl_by_dimension"], "How much each dimension of z says about a sentence."
        facts.append(("KL, nats", f"{use['kl_per_sentence']:.2f}"))
        facts.append(("Active units", f"{use['active_units']} of {len(kl)}"))
        bars = [Series("KL", range(len(kl)), kl, "bar")]
        labels = "Dimension", "Nats per sentence"
        charts.append(Chart("dimensions", "KL by dimension", caption, *labels, bars))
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
