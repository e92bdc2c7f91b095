"""State effects, predicted shares and contrasts as charts, each with its interval."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.topics.measures.charts import MAX_LINES, panel_titles
from latentia.topics.measures.documents import shortened
from latentia.topics.measures.words import Topics
from latentia.views.panels import Curves, Dots, Forest

# More than these cannot be read in one figure.
_MAX_TERMS = 12
_MAX_TOPICS = 200
_MAX_LABELS = 60

_LEAST_FOR_CURVE = 5  # values of a number; fewer read better as points


def _stacked(figures: dict[str, Floats]) -> Floats:
    """Return (estimate, lower, upper) × rows × topics."""
    return np.array([figures["estimate"], figures["lower"], figures["upper"]])


def forest(
    topics: Topics,
    chosen: Sequence[int],
    terms: Sequence[str],
    figures: dict[str, Floats],
    level: float,
) -> Forest:
    """Return a panel for each term, with the topics in the order of the first term's effect."""
    if len(terms) > _MAX_TERMS or not 0 < len(chosen) <= _MAX_TOPICS:
        raise LatentiaError(
            f"A figure holds up to {_MAX_TERMS} terms and 1 to {_MAX_TOPICS} topics. List some."
        )
    order = sorted(chosen, key=lambda k: -figures["estimate"][0, k])
    titles = topics.titles()
    return Forest(
        terms,
        [f"{k}: {shortened(titles[k], 32)}" for k in order],
        _stacked(figures).swapaxes(0, 1)[:, None][..., order],
        f"Change in share, with {100 * level:g}% intervals",
    )


def along(
    topics: Topics,
    chosen: Sequence[int],
    values: dict[str, list[Any]],
    figures: dict[str, Floats],
    label: str,
    level: float,
) -> Curves | Dots:
    """Return a panel for each topic. The column with the most values runs along an axis."""
    if not values:
        raise LatentiaError("Name a column of the formula to draw along.")
    name = max(values, key=lambda each: (_is_curve(values[each]), len(values[each])))
    steps = values[name]
    lines = _line_names({other: each for other, each in values.items() if other != name})
    if len(lines) > MAX_LINES or (len(steps) > _MAX_LABELS and not _is_curve(steps)):
        raise LatentiaError(
            f"A panel holds {MAX_LINES} lines and {_MAX_LABELS} labels. Give some values, "
            "as in by={'party': ['A', 'B']}."
        )
    titles = panel_titles(topics, chosen)
    grid = _stacked(figures).reshape(3, *map(len, values.values()), -1)
    grid = np.moveaxis(grid, 1 + list(values).index(name), -2)
    grid = grid.reshape(3, len(lines), len(steps), -1).transpose(3, 1, 0, 2)[list(chosen)]
    key = lines if len(lines) > 1 else []
    label += f", with {100 * level:g}%"
    if _is_curve(steps):
        return Curves(titles, steps, grid, f"{label} bands", name, key)
    labels = [shortened(_shown(step), 24) for step in steps]
    return Dots(titles, labels, grid, f"{label} intervals", name, key)


def _line_names(values: dict[str, list[Any]]) -> list[str]:
    """Name each combination of some columns' values."""
    parts = [
        [value if isinstance(value, str) else f"{name}={_shown(value)}" for value in column]
        for name, column in values.items()
    ]
    return [shortened(", ".join(each), 24) for each in product(*parts)]


def _shown(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _is_curve(steps: Sequence[Any]) -> bool:
    return len(steps) >= _LEAST_FOR_CURVE and all(isinstance(step, float) for step in steps)
