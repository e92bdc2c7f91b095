"""State effects, predicted shares and contrasts as charts, each with its interval."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, listed
from latentia.effects import trends
from latentia.effects.averages import leading
from latentia.effects.fit import Fit
from latentia.effects.printout import spelled
from latentia.effects.tables import Grid
from latentia.topics.measures.charts import MAX_LINES
from latentia.topics.measures.documents import shortened
from latentia.views.panels import Curves, Dots, Forest, Panels

# More than these cannot be read in one figure.
_MAX_TERMS = 12
_MAX_TOPICS = 200
_MAX_PANELS = 100
_MAX_LABELS = 60

_LEAST_FOR_CURVE = 5  # values of a number; fewer read better as points


def effects(fit: Fit, terms: Any, topics: Any) -> Forest:
    """Return a panel for each of some terms, or by default for each that leads."""
    places = {each.term: place for place, each in enumerate(fit.estimands)}
    names = [terms] if isinstance(terms, str) else terms or []
    if unknown := [name for name in names if name not in places]:
        raise LatentiaError(f"There is no term {unknown[0]!r}. Choose from {listed(list(places))}.")
    if not (names or fit.scenarios.terms.factors):
        return _forest(fit, ["Prevalence"], _stacked(fit.effects), topics, is_change=False)
    if not (rows := [places[name] for name in names] or leading(fit.estimands)):
        raise LatentiaError("The formula has only curves. Draw them with plot_predictions.")
    titles = [fit.estimands[row].heading for row in rows]
    return _forest(fit, titles, _stacked(fit.effects)[rows], topics)


def contrasts(fit: Fit, grid: Grid, label: str, topics: Any) -> Panels:
    """Return one panel of a contrast, or one for each topic if it runs along other columns."""
    if grid.axes:
        return along(fit, grid, f"{label}, in the {fit.outcomes.measure}", topics)
    return _forest(fit, [label], _stacked(grid.figures), topics)


def predictions(fit: Fit, grid: Grid, topics: Any) -> Curves | Dots:
    """Return a panel for each outcome. Curves lie over the observed means."""
    chart = along(fit, grid, fit.outcomes.measure.capitalize(), topics)
    if not isinstance(chart, Curves):
        return chart
    chosen = fit.outcomes.chosen(topics)
    means = [(x, y[:, chosen].T) for x, y in trends.observed(fit, grid.axes, chart.step_label)]
    return replace(chart, observed=means, value_label=f"{chart.value_label} and observed means")


def word_rates(fit: Fit, topic: int, words: list[str], grid: Grid) -> Curves | Dots:
    """Return a panel for each word."""
    if len(words) > _MAX_PANELS:
        raise LatentiaError(f"A figure holds up to {_MAX_PANELS} words. List fewer.")
    ((name, steps),) = grid.axes.items()
    values = _stacked(grid.figures).T[:, None]
    title = shortened(fit.outcomes.titles[topic], 24)
    label = f"Share of the tokens of topic {title}, with {100 * fit.level:g}%"
    return _panels(words, steps, values, label, name, [])


def along(fit: Fit, grid: Grid, label: str, topics: Any) -> Curves | Dots:
    """Return a panel for each topic. The column with the most values runs along an axis."""
    if not (axes := grid.axes):
        raise LatentiaError("Name a column of the formula to draw along.")
    name = max(axes, key=lambda each: (_is_curve(axes[each]), len(axes[each])))
    steps = axes[name]
    others = [[_named(other, value) for value in axes[other]] for other in axes if other != name]
    lines = [shortened(", ".join(each), 24) for each in product(*others)]
    if len(lines) > MAX_LINES or (len(steps) > _MAX_LABELS and not _is_curve(steps)):
        raise LatentiaError(
            f"A panel holds {MAX_LINES} lines and {_MAX_LABELS} labels. Give some values, "
            "as in by={'party': ['A', 'B']}."
        )
    if not 0 < len(chosen := fit.outcomes.chosen(topics)) <= _MAX_PANELS:
        raise LatentiaError(f"A figure holds 1 to {_MAX_PANELS} topics. List some with topics=.")
    titles = [fit.outcomes.titles[k] for k in chosen]
    values = _stacked(grid.figures).reshape(*map(len, axes.values()), 3, -1)[..., chosen]
    values = np.moveaxis(values, [-1, list(axes).index(name)], [0, -1])
    values = values.reshape(len(chosen), len(lines), 3, len(steps))
    key = lines if len(lines) > 1 else []
    return _panels(titles, steps, values, f"{label}, with {100 * fit.level:g}%", name, key)


def _panels(
    titles: list[str], steps: list[Any], values: Floats, label: str, name: str, key: list[str]
) -> Curves | Dots:
    if _is_curve(steps):
        return Curves(titles, steps, values, f"{label} bands", name, key)
    labels = [shortened(spelled(step), 24) for step in steps]
    return Dots(titles, labels, values, f"{label} intervals", name, key)


def _forest(
    fit: Fit, titles: Sequence[str], values: Floats, topics: Any, is_change: bool = True
) -> Forest:
    """Put the topics in the order of the first panel's estimates."""
    order = sorted(fit.outcomes.chosen(topics), key=lambda k: -values[0, 0, k])
    if len(titles) > _MAX_TERMS or not 0 < len(order) <= _MAX_TOPICS:
        raise LatentiaError(
            f"A figure holds up to {_MAX_TERMS} terms and 1 to {_MAX_TOPICS} topics. List some."
        )
    labels = [shortened(fit.outcomes.titles[k], 36) for k in order]
    label = f"{'Change in the' if is_change else 'Each'} {fit.outcomes.measure}"
    label += f", with {100 * fit.level:g}% intervals"
    return Forest(titles, labels, values[:, None, :, order], label)


def _stacked(figures: dict[str, Floats]) -> Floats:
    """Return rows × (estimate, lower, upper) × topics."""
    return np.stack([figures["estimate"], figures["lower"], figures["upper"]], axis=1)


def _named(column: str, value: Any) -> str:
    return value if isinstance(value, str) else f"{column}={spelled(value)}"


def _is_curve(steps: Sequence[Any]) -> bool:
    return len(steps) >= _LEAST_FOR_CURVE and all(isinstance(step, float) for step in steps)
