"""The part of a report that shows effects: a chart for each term, and curves for each topic."""

import math
from collections.abc import Sequence
from typing import Any

from latentia.core.arrays import Floats
from latentia.effects.averages import Estimand, Kind
from latentia.effects.presenting import by_term, readable, sample_size
from latentia.topics.measures.words import Topics
from latentia.views.page import Basis, Page, Row, RowChart, rounded

_MAX_TERMS = 12
_EXPLAINED = {
    Kind.AVERAGE: "The effect depends on other columns, and this is its mean over the documents. ",
    Kind.CONDITIONAL: "This holds under that condition only, and is not the overall effect. ",
}


def _row(effect: dict[str, Any], title: str, level: float) -> Row:
    estimate, lower, upper = (100 * effect[name] for name in ("estimate", "lower", "upper"))
    text = "too few tokens" if math.isnan(estimate) else f"{estimate:+z.1f}".replace("-", "−")
    ink = "main" if effect["q_value"] <= 1 - level else "soft"
    return Row(f"{effect['topic']} {title}", text, estimate, lower, upper, ink)


def add_terms(
    page: Page, record: dict[str, Any], estimands: Sequence[Estimand], topics: Topics, basis: Basis
) -> None:
    """Add each term's effects, from the record of ``Effects.summary``, the largest first."""
    level, titles = record["level"], topics.titles()
    effects = [row for row in record["effects"] if row["topic"] in topics.kept]
    effects.sort(key=lambda row: math.inf if math.isnan(row["estimate"]) else -row["estimate"])
    terms, groups = readable(estimands), by_term(effects)
    caption = (
        f"From {record['formula']}, in {sample_size(record)}. Lines are {100 * level:g}% "
        f"intervals. Grey effects do not pass a false discovery rate of {100 * (1 - level):g}%. "
        f"{record['method']}"
    )
    for place, term in enumerate(terms[:_MAX_TERMS]):
        rows = [_row(row, titles[row["topic"]], level) for row in groups.get(term.term, ())]
        unit = "Change in share, in percentage points"
        text = _EXPLAINED.get(term.kind, "") + caption
        chart = RowChart(f"effect-{place}", term.title, text, unit, rows, basis, zero=True)
        page.results.append(chart)
    page.warnings += [f"Effects: {note}" for note in record["notes"]]
    if len(terms) > _MAX_TERMS:
        page.warnings.append(
            f"Effects: the first {_MAX_TERMS} of {len(terms)} terms are drawn. "
            "`latentia effects` lists them all."
        )


def add_trend(
    page: Page,
    name: str,
    steps: Sequence[float],
    figures: dict[str, Floats],
    level: float,
    basis: Basis,
) -> None:
    """Add the predicted shares along a column, given as steps × topics."""
    curves = {key: rounded(figures[key], 4) for key in ("estimate", "lower", "upper")}
    trend = {"name": name, "x": rounded(steps, 7), "level": f"{100 * level:g}%", "basis": basis}
    page.data.setdefault("trends", []).append(trend | curves)
