"""The tables of a fit: its effects, predicted shares, contrasts and topics."""

from dataclasses import dataclass
from itertools import cycle, product
from typing import Any, TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError, listed
from latentia.effects import trends
from latentia.effects.averages import Kind
from latentia.effects.coded.correction.coded_fit import CodedFit
from latentia.effects.fit import Fit
from latentia.effects.refits.topic_fit import TopicFit
from latentia.effects.regression.least_squares import q_values
from latentia.io.tables import distinct_names
from latentia.views.results import Rows

Records: TypeAlias = Rows[dict[str, Any]]


@dataclass(frozen=True)
class Grid:
    """Figures for each combination of some columns' values. Each is combinations × outcomes.

    ``bent`` lists the outcomes whose curves were refitted, to stay between 0 and 1.
    """

    axes: dict[str, list[Any]]
    figures: dict[str, Floats]
    bent: tuple[int, ...] = ()


def effects(fit: Fit) -> Grid:
    """Return the estimands. The averages are tested apart, and so are the intercepts."""
    figures = fit.effects
    kinds = np.array([each.kind for each in fit.estimands])
    is_average = kinds == Kind.AVERAGE
    is_intercept = kinds == Kind.INTERCEPT
    rates = np.empty_like(figures["p_value"])
    for family in (is_average, is_intercept, ~is_average & ~is_intercept):
        rates[family] = q_values(figures["p_value"][family])
    return Grid(
        {"term": [each.term for each in fit.estimands]}, figures | {"q_value": rates} | fit.gains
    )


def predictions(fit: Fit, by: Any, extrapolate: bool = False) -> Grid:
    """Return the mean shares, were all documents to have each combination of values."""
    axes = fit.scenarios.axes(by, extrapolate)
    linear = fit.figures(fit.scenarios.rows(axes))
    bends = trends.bends(fit, axes)
    moves = (linear["estimate"] + bends).clip(0, 1) - linear["estimate"]
    figures = _moved(linear, moves)
    del figures["p_value"]
    figures |= {name: figures[name].clip(0, 1) for name in ("estimate", "lower", "upper")}
    return Grid(axes, figures, _having(bends))


def contrasts(fit: Fit, column: str, pair: tuple[Any, Any], by: Any, extrapolate: bool) -> Grid:
    """Return the predictions at the first of two values, less those at the second."""
    if column in (axes := fit.scenarios.axes(by, extrapolate)):
        raise LatentiaError(f"{column!r} is what is compared, so leave it out of by.")
    values = fit.scenarios.values(column, pair, extrapolate)
    first, second = (fit.scenarios.rows(axes | {column: [value]}) for value in values)
    linear = fit.figures(first - second)
    bends = trends.bends(fit, axes | {column: values})
    moves = bends[::2] - bends[1::2]
    figures = _moved(linear, moves)
    # A test goes with its interval: it is the less sure of those of the two estimates.
    size = figures["estimate"] * np.sign(linear["estimate"])
    reach = np.where(linear["estimate"] > 0, linear["lower"], linear["upper"]) - linear["estimate"]
    score = ndtri((1 + fit.level) / 2) * size.clip(min=0) / np.abs(reach).clip(min=1e-12)
    p_values = np.maximum(linear["p_value"], 2 * ndtr(-score) * (moves != 0))
    figures |= {"p_value": p_values, "q_value": q_values(p_values)}
    return Grid(axes, figures, _having(bends))


def _moved(linear: dict[str, Floats], moves: Floats) -> dict[str, Floats]:
    """Move estimates. An interval covers its old place too, so it holds if either one is right."""
    return linear | {
        "estimate": linear["estimate"] + moves,
        "lower": linear["lower"] + moves.clip(max=0),
        "upper": linear["upper"] + moves.clip(min=0),
    }


def _having(bends: Floats) -> tuple[int, ...]:
    return tuple(np.flatnonzero(bends.any(axis=0)).tolist())


def remarks(fit: Fit, grid: Grid) -> list[str]:
    """Say which curves were refitted."""
    if not (bent := [fit.outcomes.names[k] or k for k in grid.bent if k in fit.outcomes.kept]):
        return []
    return [
        f"Curves that were refitted to stay between 0 and 1: {listed(bent)}. Their bands cover the "
        "unconstrained fit's too."
    ]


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


def category_rows(fit: CodedFit) -> Records:
    """Return each category's coded cases, and its share of the documents."""
    shares = np.average(fit.responses, axis=0, weights=fit.sample.weights).clip(0, 1)
    columns = zip(fit.codes.categories, fit.values.sum(axis=0), shares, strict=True)
    return Rows(
        [
            {"topic": k, "name": name, "cases": float(cases), "share": float(share)}
            for k, (name, cases, share) in enumerate(columns)
        ]
    )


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
