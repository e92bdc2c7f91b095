"""The part of a report that shows effects: a chart for each term, and curves for each topic."""

import math

import numpy as np

from latentia.core.errors import LatentiaError
from latentia.effects import tables, trends
from latentia.effects.averages import Kind, readable
from latentia.effects.coded.correction.coded_fit import CodedFit
from latentia.effects.outcomes import Outcomes
from latentia.effects.result import Effects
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
    fit = effects.fit
    is_coded = isinstance(fit, CodedFit)
    if isinstance(fit, CodedFit):
        topic_word = fit.predictions.topic_word
    else:
        topic_word = effects.topic_fit.measurement.topic_word
    if not (isinstance(model, TopicModel) and np.array_equal(model.topic_word_, topic_word)):
        raise LatentiaError(
            "These effects are of other topics than the model's. Estimate them from this "
            "model, with a design other than 'split', which finds its own topics."
        )
    basis = {"refit": Basis.TRAINING, "coded": Basis.HELD_OUT}.get(effects.design, Basis.UNKNOWN)
    page.warnings += [f"Effects: {note}" for note in effects.notes]
    page.contents += " The effects name the formula's columns and their labels."
    outcomes = fit.outcomes if is_coded else Outcomes.of_topics(model.fitted_topics())
    _add_terms(page, effects, outcomes, basis)
    for name in fit.scenarios.numbers():
        grid = tables.predictions(fit, name)
        ((places, means),) = trends.observed(fit, grid.axes, name)
        trend = {
            "name": name,
            "x": rounded(grid.axes[name], 7),
            "level": f"{100 * effects.level:g}%",
            "basis": basis,
            "measure": effects.measure.capitalize(),
            "categories": list(fit.outcomes.names) if is_coded else None,
            "observed": {"x": rounded(places, 7), "y": rounded(means, 4)},
        }
        curves = {key: rounded(grid.figures[key], 4) for key in _INTERVAL}
        page.data.setdefault("trends", []).append(trend | curves)


def _add_terms(page: Page, effects: Effects, outcomes: Outcomes, basis: Basis) -> None:
    """Add a chart of each term's effects, the largest first, or else one of the prevalence."""
    figures = tables.effects(effects.fit).figures
    is_change = bool(effects.fit.scenarios.terms.factors)

    def rows(place: int) -> list[Row]:
        found = []
        for k in sorted(outcomes.kept, key=lambda k: -np.nan_to_num(figures["estimate"][place, k])):
            estimate, lower, upper = (100 * figures[name][place, k] for name in _INTERVAL)
            is_found = not is_change or figures["q_value"][place, k] <= 1 - effects.level
            label = outcomes.titles[k].replace(": ", " ", outcomes.noun == "topic")
            text = _spelled(estimate, "+" * is_change)
            found.append(Row(label, text, estimate, lower, upper, "main" if is_found else "soft"))
        return found

    source = f"in {effects.fit.sample.size}. Lines are {100 * effects.level:g}% intervals."
    if not is_change:
        caption = f"Estimated {source} {effects.method}"
        unit = f"Each {outcomes.measure}, in percent"
        chart = RowChart("prevalence", "Prevalence", caption, unit, rows(0), basis, zero=True)
        page.results.append(chart)
    unit = f"Change in the {outcomes.measure}, in percentage points"
    caption = (
        f"From {effects.formula}, {source} Grey effects do not pass a false discovery rate of "
        f"{100 * (1 - effects.level):g}%. {effects.method}"
    )
    places = readable(effects.fit.estimands)
    for n, place in enumerate(places[:_MAX_TERMS]):
        term = effects.fit.estimands[place]
        text = _EXPLAINED.get(term.kind, "") + caption
        chart = RowChart(f"effect-{n}", term.title, text, unit, rows(place), basis, zero=True)
        page.results.append(chart)
    if len(places) > _MAX_TERMS:
        page.warnings.append(
            f"Effects: the first {_MAX_TERMS} of {len(places)} terms are drawn. "
            "`latentia effects` lists them all."
        )


def _spelled(estimate: float, sign: str) -> str:
    return "too little data" if math.isnan(estimate) else f"{estimate:{sign}z.1f}".replace("-", "−")
