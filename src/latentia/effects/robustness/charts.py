"""State the estimates as specification curves (Simonsohn, Simmons and Nelson 2020)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from latentia.core.errors import LatentiaError, listed
from latentia.effects.robustness.findings import Study
from latentia.effects.robustness.printout import firmest_first
from latentia.topics.measures.documents import shortened
from latentia.views.panels import SpecificationCurve, SpecificationCurves

_USUAL_PANELS = 6  # which fill a page
_MAX_PANELS = 30


def curves(
    study: Study, findings: Sequence[dict[str, Any]], term: str | None, topics: Any
) -> SpecificationCurves:
    """Return a curve for each of some topics, or by default for those with the firmest effects."""
    term = study.terms[0] if term is None else term
    if term not in study.terms:
        raise LatentiaError(f"There is no term {term!r}. Choose from {listed(study.terms)}.")
    rows = {row["topic"]: row for row in sorted(findings, key=firmest_first) if row["term"] == term}
    chosen = list(rows)[:_USUAL_PANELS]
    if topics is not None:
        chosen = study.outcomes.chosen(topics)
    if not (0 < len(chosen) <= _MAX_PANELS and rows.keys() >= set(chosen)):
        raise LatentiaError(
            f"A figure holds 1 to {_MAX_PANELS} topics that have effects, and are not set aside. "
            f"Choose from {listed(sorted(rows))}."
        )
    specifications = [each.specification for each in study.analyses]
    by_size = sorted(specifications, key=lambda each: each.n_topics)
    taken = [each.choices() for each in specifications]
    levels = [[each.choices()[0] for each in by_size], *list(zip(*taken, strict=True))[1:]]
    varied = [[*dict.fromkeys(group)] for group in levels if len(set(group)) > 1]
    marks = np.array([[name in each for each in taken] for group in varied for name in group])
    panels = [_curve(study, study.terms.index(term), rows[topic], marks) for topic in chosen]
    labels = [[shortened(name, 28) for name in group] for group in varied]
    measure = study.outcomes.measure
    label = f"Effect of {term} on the {measure}, with {100 * study.level:g}% intervals"
    return SpecificationCurves(panels, labels, label)


def _curve(study: Study, term: int, row: dict[str, Any], marks: Any) -> SpecificationCurve:
    topic = row["topic"]
    values = np.array([study.figure(name, term, topic) for name in ("estimate", "lower", "upper")])
    fates = np.array([each.followed[topic].fate.value for each in study.analyses])
    order = np.lexsort([fates, values[0]])
    return SpecificationCurve(
        [study.title(topic), row["verdict"]],
        values[:, order],
        study.is_clear(term, topic)[order],
        fates[order].tolist(),
        marks[:, order],
        first=int(order.argmin()),
    )
