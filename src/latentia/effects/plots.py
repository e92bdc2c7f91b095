"""Figures of effects, predicted shares and contrasts, each with its interval."""

import textwrap
from collections.abc import Sequence
from itertools import cycle, product
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.display import printable
from latentia.core.errors import LatentiaError
from latentia.topics.inspection import plots
from latentia.topics.inspection.documents import shortened
from latentia.topics.inspection.words import Topics

_MAX_TERMS, _MAX_TOPICS, _MAX_LABELS = 12, 200, 60
_LEAST_FOR_CURVE = 5  # values of a number
_ROW, _LINE = 0.2, 0.15  # inches: of a topic, and of a title's line
_LETTERS_ACROSS = 60  # of titles, that fit over a row of panels
_FIGURES = ("estimate", "lower", "upper")


def _dots(axes: Any, places: Floats, figures: Floats, colour: str, marker: str = "o") -> None:
    estimate, lower, upper = figures
    axes.hlines(places, lower, upper, colour, lw=1.2)
    axes.plot(estimate, places, marker, ms=3.5, color=colour)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter(plots.percent())
    axes.grid(axis="x", color="0.92")


def _label_rows(axes: Any, labels: Sequence[str], shown: bool) -> None:
    texts = [printable(label) if shown else "" for label in labels]
    axes.set_yticks(range(len(labels)), texts, parse_math=False)
    axes.set_ylim(len(labels) - 0.4, -0.6)


def forest(
    topics: Topics,
    chosen: Sequence[int],
    terms: Sequence[str],
    figures: dict[str, Floats],
    level: float,
) -> plots.Figure:
    """Draw terms × topics, with the topics in the order of the first term's effect."""
    if len(terms) > _MAX_TERMS or not 0 < len(chosen) <= _MAX_TOPICS:
        raise LatentiaError(
            f"A figure holds up to {_MAX_TERMS} terms and 1 to {_MAX_TOPICS} topics. List some."
        )
    order, titles = sorted(chosen, key=lambda k: -figures["estimate"][0, k]), topics.titles()
    n_across = min(len(terms), 3)
    n_down = -(-len(terms) // n_across)
    headings = [_wrapped(term, _LETTERS_ACROSS // n_across) for term in terms]
    height = _ROW * len(order) + 0.6 + _LINE * max(each.count("\n") for each in headings)
    made = plots.new_figure(min(7, 3 + 2.5 * n_across), n_down * height + 0.3)
    labels = [f"{k}: {shortened(titles[k], 32)}" for k in order]
    for row, heading in enumerate(headings):
        axes = plots.styled(made.add_subplot(n_down, n_across, row + 1))
        values = np.array([figures[name][row, order] for name in _FIGURES])
        _dots(axes, np.arange(len(order), dtype=float), values, plots.COLOURS[0])
        axes.axvline(0, color="0.4", lw=0.7, zorder=1)
        _label_rows(axes, labels, row % n_across == 0)
        axes.set_title(heading, fontsize="small", fontweight="bold", parse_math=False)
    made.supxlabel(f"Change in share, with {100 * level:g}% intervals", fontsize="medium")
    return made


def _wrapped(title: str, n_letters: int) -> str:
    """Break a title into lines. It may end in a condition, which must not be cut off."""
    breakable = printable(title).replace(":", ": ")
    lines = textwrap.wrap(breakable, n_letters, max_lines=8, placeholder=" …")
    return "\n".join(lines).replace(": ", ":")


def _shown(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def along(
    topics: Topics,
    chosen: Sequence[int],
    values: dict[str, list[Any]],
    figures: dict[str, Floats],
    label: str,
    level: float,
) -> plots.Figure:
    """Draw a panel for each topic. The column with the most values runs along an axis."""
    if not values:
        raise LatentiaError("Name a column of the formula to draw along.")
    name = max(values, key=lambda each: (_is_curve(values[each]), len(values[each])))
    steps, is_curve = values[name], _is_curve(values[name])
    others = {other: each for other, each in values.items() if other != name}
    lines = [
        ", ".join(
            v if isinstance(v, str) else f"{n}={_shown(v)}"
            for n, v in zip(others, key, strict=True)
        )
        for key in product(*others.values())
    ]
    if len(lines) > plots.MAX_LINES or (len(steps) > _MAX_LABELS and not is_curve):
        raise LatentiaError(
            f"A panel holds {plots.MAX_LINES} lines and {_MAX_LABELS} labels. Give some values, "
            "as in by={'party': ['A', 'B']}."
        )
    grid = np.array([figures[each] for each in _FIGURES]).reshape(3, *map(len, values.values()), -1)
    grid = np.moveaxis(grid, 1 + list(values).index(name), -2).reshape(
        3, len(lines), len(steps), -1
    )
    height = (
        (1.1 if len(chosen) > 2 else 1.9) if is_curve else _ROW * len(steps) * len(lines) ** 0.5
    )
    made, panels, n_across = plots.panels_for(topics, chosen, 3, height, 0.5 if is_curve else 1)
    for place, (k, axes) in enumerate(zip(chosen, panels, strict=True)):
        for line, colour, marker in zip(
            range(len(lines)), cycle(plots.COLOURS), cycle(plots.MARKERS)
        ):
            if is_curve:
                _curve(axes, steps, grid[:, line, :, k], colour)
            else:
                places = np.arange(len(steps)) + 0.6 * ((line + 0.5) / len(lines) - 0.5)
                _dots(axes, places, grid[:, line, :, k], colour, marker)
                _label_rows(axes, [shortened(_shown(s), 24) for s in steps], place % n_across == 0)
        (axes.axhline if is_curve else axes.axvline)(0, color="0.4", lw=0.7, zorder=1)
    if len(lines) > 1:
        plots.add_key(made, panels[0].lines[: len(lines)], list(map(printable, lines)))
    measure = f"{label}, with {100 * level:g}% {'bands' if is_curve else 'intervals'}"
    made.supxlabel(printable(name if is_curve else measure), fontsize="medium", parse_math=False)
    made.supylabel(printable(measure if is_curve else name), fontsize="small", parse_math=False)
    return made


def _is_curve(steps: Sequence[Any]) -> bool:
    return len(steps) >= _LEAST_FOR_CURVE and all(isinstance(step, float) for step in steps)


def _curve(axes: Any, steps: Sequence[float], figures: Floats, colour: str) -> None:
    x, (estimate, lower, upper) = np.sort(steps), figures[:, np.argsort(steps)]
    axes.plot(x, estimate, color=colour, lw=1.2)
    axes.fill_between(x, lower, upper, color=colour, alpha=0.18, lw=0)
    axes.locator_params(nbins=4)
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.yaxis.set_major_formatter(plots.percent())
    axes.grid(axis="y", color="0.92")
