"""The tables of a fit: its effects, predicted shares, contrasts and topics."""

from dataclasses import dataclass
from itertools import cycle, product
from typing import Any, TypeAlias

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.effects.averages import Kind
from latentia.effects.fit import Fit
from latentia.effects.refits.topic_fit import TopicFit
from latentia.effects.regression.least_squares import q_values
from latentia.io.tables import distinct_names
from latentia.views.results import Rows

Records: TypeAlias = Rows[dict[str, Any]]


@dataclass(frozen=True)
class Grid:
    """Figures for each combination of some columns' values. Each is combinations × topics."""

    axes: dict[str, list[Any]]
    figures: dict[str, Floats]


def effects(fit: Fit) -> Grid:
    """Return the estimands. The averages are tested apart, and so are the intercepts."""
    figures = fit.effects
    kinds = np.array([each.kind for each in fit.estimands])
    is_average = kinds == Kind.AVERAGE
    is_intercept = kinds == Kind.INTERCEPT
    rates = np.empty_like(figures["p_value"])
    for family in (is_average, is_intercept, ~is_average & ~is_intercept):
        rates[family] = q_values(figures["p_value"][family])
    return Grid({"term": [each.term for each in fit.estimands]}, figures | {"q_value": rates})


def predictions(fit: Fit, by: Any, extrapolate: bool = False) -> Grid:
    """Return the mean shares, were all documents to have each combination of values."""
    axes = fit.scenarios.axes(by, extrapolate)
    figures = fit.figures(fit.scenarios.rows(axes))
    del figures["p_value"]
    return Grid(axes, figures)


def contrasts(fit: Fit, column: str, pair: tuple[Any, Any], by: Any, extrapolate: bool) -> Grid:
    """Return the predictions at the first of two values, less those at the second."""
    if column in (axes := fit.scenarios.axes(by, extrapolate)):
        raise LatentiaError(f"{column!r} is what is compared, so leave it out of by.")
    values = fit.scenarios.values(column, pair, extrapolate)
    first, second = (fit.scenarios.rows(axes | {column: [value]}) for value in values)
    figures = fit.figures(first - second)
    return Grid(axes, figures | {"q_value": q_values(figures["p_value"])})


def rows(fit: Fit, grid: Grid) -> Records:
    """Return a row for each topic and combination."""
    reserved = ["topic", *grid.figures, "name", "measure"]
    columns = distinct_names([*reserved, *grid.axes])[len(reserved) :]
    headings = ["topic", *columns, *grid.figures, "name", "measure"]
    values = np.array(list(grid.figures.values())).T.tolist()
    records = [
        dict(zip(headings, [k, *key, *figures, name, fit.outcomes.measure], strict=True))
        for k, name in enumerate(fit.outcomes.names)
        for key, figures in zip(product(*grid.axes.values()), values[k], strict=True)
    ]
    return Rows(records, headings)


def effect_rows(fit: Fit) -> Records:
    """Return a row for each topic and estimand, which says where the estimate holds."""
    pairs = zip(rows(fit, effects(fit)), cycle(fit.estimands))
    return Rows([row | {"conditional_on": estimand.condition} for row, estimand in pairs])


def topic_rows(fit: TopicFit) -> Records:
    """Return each topic's words and share, and its similarity to the refitted topic."""
    topics = fit.measurement.topics
    words = topics.top_words(10, relevance=1.0)
    records = topics.labels()
    for k, record in enumerate(records):
        record["words"] = " ".join(words[k])
        record["share"] = float(topics.shares[k])
        record["refit_similarity"] = float(fit.measurement.unmixed.refit_similarity[k])
    return Rows(records)
