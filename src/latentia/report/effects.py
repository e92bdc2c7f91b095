"""The part of a report that shows effects: a chart for each term, and curves for each topic."""

import math

import numpy as np

from latentia.core.errors import LatentiaError
from latentia.effects import tables
from latentia.effects.averages import Kind, readable
from latentia.effects.result import Effects
from latentia.topics.measures.words import Topics
from latentia.topics.model import TopicModel
from latentia.views.page import Basis, Page, Row, RowChart, rounded

_MAX_TERMS = 12  # each takes a screen, before the topics themselves
_INTERVAL = ("estimate", "lower", "upper")
_EXPLAINED = {
    Kind.AVERAGE: "The effect depends on other columns, and this is its mean over the documents. ",
    Kind.CONDITIONAL: "This holds under that condition only, and is not the overall effect. ",
}


def add(page: Page, model: object, effects: object) -> None:
    """Draw effects in the report of the model that they were estimated for."""
    if not isinstance(effects, Effects):
        raise LatentiaError("effects must be what estimate_effects returned for this model.")
    topic_word = effects.fit.measurement.topic_word
    if not (isinstance(model, TopicModel) and np.array_equal(model.topic_word_, topic_word)):
        raise LatentiaError(
            "These effects are of other topics than the model's. Estimate them from this "
            "model, with a design other than 'split', which finds its own topics."
        )
    basis = Basis.TRAINING if effects.design == "refit" else Basis.UNKNOWN
    page.warnings += [f"Effects: {note}" for note in effects.notes]
    page.contents += " The effects name the formula's columns and their labels."
    _add_terms(page, effects, model.fitted_topics(), basis)
    level = f"{100 * effects.level:g}%"
    for name in effects.fit.scenarios.numbers():
        grid = tables.predictions(effects.fit, name)
        trend = {"name": name, "x": rounded(grid.axes[name], 7), "level": level, "basis": basis}
        curves = {key: rounded(grid.figures[key], 4) for key in _INTERVAL}
        page.data.setdefault("trends", []).append(trend | curves)


def _add_terms(page: Page, effects: Effects, topics: Topics, basis: Basis) -> None:
    """Add a chart of each term's effects, the largest first."""
    figures = tables.effects(effects.fit).figures
    titles = topics.titles()
    unit = f"Change in the {effects.fit.outcomes.measure}, in percentage points"
    caption = (
        f"From {effects.formula}, in {effects.fit.sample.size}. Lines are {100 * effects.level:g}% "
        "intervals. Grey effects do not pass a false discovery rate of "
        f"{100 * (1 - effects.level):g}%. {effects.method}"
    )
    places = readable(effects.fit.estimands)
    for n, place in enumerate(places[:_MAX_TERMS]):
        rows = []
        for k in np.argsort(-figures["estimate"][place], kind="stable").tolist():
            if k not in topics.set_aside:
                estimate, lower, upper = (100 * figures[name][place, k] for name in _INTERVAL)
                ink = "main" if figures["q_value"][place, k] <= 1 - effects.level else "soft"
                rows.append(Row(f"{k} {titles[k]}", _signed(estimate), estimate, lower, upper, ink))
        term = effects.fit.estimands[place]
        text = _EXPLAINED.get(term.kind, "") + caption
        page.results.append(RowChart(f"effect-{n}", term.title, text, unit, rows, basis, zero=True))
    if len(places) > _MAX_TERMS:
        page.warnings.append(
            f"Effects: the first {_MAX_TERMS} of {len(places)} terms are drawn. "
            "`latentia effects` lists them all."
        )


def _signed(estimate: float) -> str:
    return "too few tokens" if math.isnan(estimate) else f"{estimate:+z.1f}".replace("-", "−")
