"""The part of a report that audits a model on some texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from latentia.core.brackets.result import CAVEAT
from latentia.core.estimate import Estimate, format_perplexity
from latentia.sentences.audit.auditing import audit
from latentia.sentences.audit.result import Audit
from latentia.views.page import Basis, Fact, Page, Row, RowChart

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


def _row(label: str, estimate: Estimate) -> Row:
    if estimate.kind == "not_a_bound":
        text = f"{format_perplexity(estimate)}, not a bound"
        return Row(label, text, estimate.perplexity, ink="bad")
    return Row(label, format_perplexity(estimate), high=estimate.perplexity, ink="good")


def _rows(result: Audit) -> list[Row]:
    labels = _LABELS if result.jensen_gap is not None else _LABELS | {"ordinary": "True value"}
    bounds = {name: each for name, each in result.relevant_figures.items() if each.kind != "exact"}
    rows = [_row(labels.get(name, "Figure"), each) for name, each in bounds.items()]
    return rows + [both.to_row(labels[name]) for name, both in result.relevant_brackets.items()]


def add(page: Page, model: object, texts: Sequence[Any], n_jobs: int | None = None) -> Audit:
    """Add the audit of an even sample of the texts."""
    some = [texts[n] for n in np.unique(np.linspace(0, len(texts) - 1, _MAX_AUDITED).astype(int))]
    result = audit(model, some, n_samples=_SAMPLES, n_jobs=n_jobs, max_seconds=_MAX_SECONDS)
    rows = _rows(result)
    caption = f"On {len(some):,} of {len(texts):,} sentences."
    if any(each.kind != "exact" for each in result.figures.values()):
        caption += (
            f" A figure has up to {_SAMPLES} samples. An arrow points from a bound to where the "
            "true perplexity lies, and a bracket holds it from both sides."
        )
    if any(row.ink == "bad" for row in rows):
        caption += " A cross is not a bound: do not report or compare it."
    if any(both.estimate.kind != "exact" for both in result.relevant_brackets.values()):
        caption += f" {CAVEAT}"
    words = "Audit of the bounds", caption, "Perplexity, on a log scale"
    finding = (
        f"{result.verdict} {result.advice}" if result.claim or result.faults else result.advice
    )
    page.results.append(RowChart("audit", *words, rows, Basis.UNKNOWN, finding=finding, log=True))
    page.warnings += [f"Fault: {fault}" for fault in result.faults]
    page.notes += [f"Probed: {'; '.join(result.probes)}.", *result.omissions]
    if result.refuted:
        margin = f", {result.overclaim:.1%} too good" if result.overclaim else ""
        page.facts.append(Fact("The single-KL figure", f"refuted{margin}", Basis.UNKNOWN))
    return result
