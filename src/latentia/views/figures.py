"""Charts as matplotlib figures, sized for a paper's page.

A figure is made without pyplot, and takes its fonts from the caller's ``rcParams``.
"""

import io
import math
import textwrap
from collections.abc import Iterable, Sequence
from functools import singledispatch
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import figure, ticker
from matplotlib.axes import Axes
from numpy.typing import NDArray

from latentia.views.page import Chart
from latentia.views.panels import (
    FIGURE_ID,
    Bars,
    Curves,
    Dendrogram,
    Dots,
    Forest,
    Panels,
    Rankings,
    SpecificationCurve,
    SpecificationCurves,
    Timelines,
)
from latentia.views.text import printable

# Inches.
_PAGE_WIDTH = 7.0
_BAR_HEIGHT = 0.16
_DOT_HEIGHT = 0.2
_TITLE_LINE_HEIGHT = 0.15

_SMALL_LETTERS = 14  # to an inch
_FOREST_TITLE_LETTERS = 60  # that fit over a row of panels, beside the labels
_MAX_LARGE_MARKERS = 30  # on a line; more would touch
#: Colours that colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
_MARKERS = "os^Dv"
#: The points of a specification curve, by their names in its key.
_LOOKS: dict[str, dict[str, Any]] = {
    "clear": {"marker": "o", "ms": 4, "color": _COLOURS[0]},
    "not clear": {"marker": "o", "ms": 4, "color": _COLOURS[7]},
    "first analysis": {"marker": "o", "ms": 7.5, "color": _COLOURS[1], "mfc": "none"},
    "sum of parts": {"marker": "+", "ms": 6.5, "color": "black", "mew": 0.7},
    "merged": {"marker": "D", "ms": 3.5, "color": _COLOURS[1], "mfc": "white"},
    "lost": {"marker": "x", "ms": 4, "color": _COLOURS[1]},
}


class Figure(figure.Figure):
    """A matplotlib figure that a notebook shows even before pyplot is imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


@singledispatch
def draw(
    chart: Rankings | Dendrogram | Panels | SpecificationCurves | Chart | list[Chart],
) -> Figure:
    """Return the figure of a chart."""
    raise TypeError(f"A {type(chart).__name__} cannot be drawn.")


@draw.register
def _rankings(chart: Rankings) -> Figure:
    made, panels, _ = _grid(chart.titles, 4, _BAR_HEIGHT * chart.n_rows)
    for axes, labels, values in zip(panels, chart.labels, chart.values, strict=True):
        _add_bars(axes, values, labels)
        axes.set_ylim(chart.n_rows - 0.4, -0.6)
        axes.title.set(x=1, horizontalalignment="right")  # a long one runs over the labels
    return _labelled(made, chart.value_label)


@draw.register
def _bars(chart: Bars) -> Figure:
    margin = 0.07 * max(len(printable(label)) for label in chart.steps)
    height = _BAR_HEIGHT * len(chart.steps) + 0.1
    made, panels, n_across = _grid(chart.titles, 4 if margin < 1 else 3, height, margin)
    for place, axes in enumerate(panels):
        estimate, lower, upper = chart.values[place, 0]
        _add_bars(axes, estimate, chart.steps)
        axes.hlines(range(len(estimate)), lower, upper, "black", lw=0.9)
        axes.tick_params(labelleft=place % n_across == 0)
        axes.set_xlim(0, 1.04 * np.nan_to_num(chart.values).max() or 1)
        axes.grid(axis="x", color="0.9")
    return _labelled(made, chart.value_label, chart.step_label)


@draw.register
def _timelines(chart: Timelines) -> Figure:
    made, panels, n_across = _line_grid(chart)
    highest = np.nan_to_num(chart.values[:, :, 0]).max()
    for place, axes in enumerate(panels):
        lines = chart.values[place]
        x = _add_periods(axes, chart.steps, 3 if n_across > 2 else 4)
        size = 3 if np.isfinite(lines[:, 0]).sum(axis=1).max() <= _MAX_LARGE_MARKERS else 1.2
        for (line, at), colour, marker in _inked(zip(lines, chart.places, strict=True)):
            estimate, lower, upper = line[:, at]
            axes.plot(x[at], estimate, color=colour, marker=marker, ms=size, lw=1, clip_on=False)
            axes.fill_between(x[at], lower, upper, color=colour, alpha=0.18, lw=0)
        axes.set_ylim(0, min(1.05, 1.2 * highest) or 1)
        axes.yaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        axes.yaxis.set_major_formatter(_percent)
        axes.tick_params(labelleft=place % n_across == 0)
        axes.grid(axis="y", color="0.9")
    return _labelled(made, chart.step_label, chart.value_label, chart.key)


@draw.register
def _curves(chart: Curves) -> Figure:
    made, panels, _ = _line_grid(chart)
    x = np.sort(chart.steps)
    for place, axes in enumerate(panels):
        for (places, means), colour, marker in _inked(chart.observed):
            axes.scatter(places, means[place], 7, colour, marker=marker, alpha=0.6, lw=0)
        lines = chart.values[place][..., np.argsort(chart.steps)]
        for (estimate, lower, upper), colour, _ in _inked(lines):
            axes.plot(x, estimate, color=colour, lw=1.2)
            axes.fill_between(x, lower, upper, color=colour, alpha=0.18, lw=0)
        axes.locator_params(nbins=4)
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.yaxis.set_major_formatter(_percent)
        axes.grid(axis="y", color="0.92")
        axes.axhline(0, color="0.4", lw=0.7, zorder=1)
    n_letters = int(_SMALL_LETTERS * made.get_figheight())
    label = textwrap.fill(printable(chart.value_label), n_letters)
    made.supylabel(label, fontsize="small", parse_math=False)
    return _labelled(made, chart.step_label, key=chart.key)


@draw.register
def _dots(chart: Dots) -> Figure:
    height = _DOT_HEIGHT * len(chart.steps) * chart.values.shape[1] ** 0.5
    made, panels, n_across = _grid(chart.titles, 3, height, margin=1)
    for place, axes in enumerate(panels):
        _add_dots(axes, chart.values[place], chart.steps, labelled=place % n_across == 0)
    return _labelled(made, chart.value_label, chart.step_label, chart.key, "small")


@draw.register
def _forest(chart: Forest) -> Figure:
    n_across = min(len(chart.titles), 3)
    n_down = math.ceil(len(chart.titles) / n_across)
    titles = [_wrapped(title, _FOREST_TITLE_LETTERS // n_across) for title in chart.titles]
    n_breaks = max(title.count("\n") for title in titles)
    height = _DOT_HEIGHT * len(chart.steps) + 0.6 + _TITLE_LINE_HEIGHT * n_breaks
    made = _new_figure(min(_PAGE_WIDTH, 3 + 2.5 * n_across), n_down * height + 0.3)
    for place, axes in enumerate(_add_panels(made, titles, n_down, n_across)):
        _add_dots(axes, chart.values[place], chart.steps, labelled=place % n_across == 0)
    return _labelled(made, chart.value_label)


@draw.register
def _dendrogram(chart: Dendrogram) -> Figure:
    made = _new_figure(_PAGE_WIDTH, _DOT_HEIGHT * len(chart.labels) + 0.8)
    axes = _styled(made.add_subplot())
    start = min(1.0, 0.1 + max((similarity for _, _, similarity, _ in chart.joins), default=1))
    tips = {leaf: (start, float(leaf)) for leaf in range(len(chart.labels))}
    for first, second, similarity, is_marked in chart.joins:
        (x1, y1), (x2, y2) = tips[first], tips[second]
        colour = _COLOURS[1] if is_marked else "0.45"
        axes.plot([x1, similarity, similarity, x2], [y1, y1, y2, y2], color=colour, lw=1.2)
        tips[first] = similarity, (y1 + y2) / 2
    _add_rows(axes, chart.labels)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlim(start + 0.01, -0.01)
    axes.spines["left"].set_visible(False)
    return _labelled(made, chart.value_label)


@draw.register
def _specification_curves(chart: SpecificationCurves) -> Figure:
    n_down = math.ceil(len(chart.curves) / 3)
    n_across = math.ceil(len(chart.curves) / n_down)
    heights = [1.3, 0.12 * sum(map(len, chart.choices))]
    made = _new_figure(min(_PAGE_WIDTH, 2 + 3 * n_across), n_down * (sum(heights) + 0.6) + 0.6)
    grid = made.add_gridspec(2 * n_down, n_across, height_ratios=heights * n_down)
    for place, curve in enumerate(chart.curves):
        row, column = divmod(place, n_across)
        above = _styled(made.add_subplot(grid[2 * row, column]))
        below = made.add_subplot(grid[2 * row + 1, column], sharex=above)
        _add_estimates(above, curve)
        _add_marks(below, curve, chart.choices, labelled=column == 0)
    key = {line.get_label(): line for axes in made.axes for line in axes.lines}
    names = [name for name in _LOOKS if name in key]
    made.legend(
        [key[name] for name in names],
        names,
        loc="outside upper center",
        ncols=len(names),
        frameon=False,
        fontsize="x-small",
        handletextpad=0.1,
        columnspacing=1,
    )
    return _labelled(made, chart.value_label)


def _add_estimates(axes: Axes, curve: SpecificationCurve) -> None:
    estimate, lower, upper = curve.values
    places = np.arange(len(estimate))
    fates = np.array(curve.fates)
    is_found = ~np.isnan(estimate)
    shown = {"clear": curve.is_clear, "not clear": is_found & ~curve.is_clear}
    for name, chosen in shown.items():
        axes.vlines(places[chosen], lower[chosen], upper[chosen], _LOOKS[name]["color"], lw=1)
    shown |= {"first analysis": places == curve.first, "sum of parts": fates == "split"}
    for name, chosen in shown.items():
        if chosen.any():
            axes.plot(places[chosen], estimate[chosen], ls="", label=name, **_LOOKS[name])
    for name in sorted({"merged", "lost"} & set(curve.fates)):  # on the floor: they are not zero
        floor: dict[str, Any] = {
            "transform": axes.get_xaxis_transform(),
            "clip_on": False,
            "ls": "",
        }
        missing = places[fates == name]
        axes.plot(missing, np.full(len(missing), -0.03), label=name, **floor, **_LOOKS[name])
    axes.axhline(0, color="0.4", lw=0.7, zorder=1)
    axes.set_xlim(-0.7, len(places) - 0.3)
    axes.locator_params(axis="y", nbins=4)
    axes.yaxis.set_major_formatter(_percent)
    axes.xaxis.set_visible(False)
    axes.spines["bottom"].set_visible(False)
    title = "\n".join(map(printable, curve.title))
    axes.set_title(title, fontsize="x-small", fontweight="bold", parse_math=False)


def _add_marks(
    axes: Axes, curve: SpecificationCurve, choices: Sequence[Sequence[str]], labelled: bool
) -> None:
    """Put a mark under each analysis for each of its choices."""
    rows, places = np.nonzero(curve.marks)
    colours = np.where(curve.is_clear, _LOOKS["clear"]["color"], _LOOKS["not clear"]["color"])
    axes.scatter(places, rows, s=8, c=colours[places], marker="s", lw=0)
    labels = [printable(label) if labelled else "" for group in choices for label in group]
    axes.set_yticks(range(len(labels)), labels, fontsize="x-small", parse_math=False)
    for end in np.cumsum(list(map(len, choices)))[:-1]:
        axes.axhline(end - 0.5, color="0.85", lw=0.6)
    axes.set(xticks=[], ylim=(len(labels) - 0.4, -0.6))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


@draw.register
def _choice(chart: Chart) -> Figure:
    return _choices([chart])


@draw.register(list)
def _choices(charts: list[Chart]) -> Figure:
    n_across = min(2, len(charts))
    n_down = math.ceil(len(charts) / n_across)
    made = _new_figure(min(_PAGE_WIDTH, 4.5 * n_across), 2.4 * n_down + 0.5)
    for place, chart in enumerate(charts, 1):
        _add_choice(_styled(made.add_subplot(n_down, n_across, place)), chart)
    key = made.axes[0].get_legend_handles_labels()
    made.legend(*key, loc="outside upper center", ncols=2, frameon=False, fontsize="small")
    return made


def _add_choice(axes: Axes, chart: Chart) -> None:
    """Draw a line through some counts, with its points and the chosen one."""
    blue, orange = _COLOURS[:2]
    looks: dict[str, dict[str, Any]] = {
        "point": {"ms": 4, "color": blue, "zorder": 3},
        "chosen": {"ms": 11, "mfc": "none", "mew": 1.5, "color": orange},
    }
    line, *marked = chart.series
    x, y = np.array(line.x, float), np.array(line.y, float)
    error = None if line.error is None else np.array(line.error, float)
    axes.errorbar(x, y, error, marker="o", ms=4, mfc="white", lw=1, capsize=2, color=blue)
    for points in marked:
        axes.plot(points.x, points.y, "o", label=points.name.capitalize(), **looks[points.style])
    axes.set_xscale("log")
    least_ratio = (x[-1] / x[0]) ** (1 / 12)  # between ticks whose labels do not touch
    ticks = [x[0]]
    for count in x[1:]:
        if count >= least_ratio * ticks[-1]:
            ticks.append(count)
    axes.set_xticks(ticks, [f"{count:.0f}" for count in ticks])
    axes.minorticks_off()
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.grid(axis="y", color="0.9")


def _new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), dpi=150, layout="constrained", gid=FIGURE_ID)


def _styled(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize="small", length=2.5)
    axes.set_axisbelow(True)
    return axes


def _add_panels(made: Figure, titles: Sequence[str], n_down: int, n_across: int) -> list[Axes]:
    for place, title in enumerate(titles, 1):
        axes = _styled(made.add_subplot(n_down, n_across, place))
        axes.set_title(title, fontsize="small", fontweight="bold", parse_math=False)
    return made.axes


def _grid(
    titles: Sequence[str], most_across: int, height: float, margin: float = 0
) -> tuple[Figure, list[Axes], int]:
    """Return a figure, its panel for each title, and the number of panels in a row."""
    n_down = math.ceil(len(titles) / most_across)
    n_across = math.ceil(len(titles) / n_down)
    width = min(_PAGE_WIDTH, 3.5 * n_across + margin)
    made = _new_figure(width, n_down * (height + 0.65) + 0.2)
    n_letters = int(12 * (width - margin) / n_across) - 2
    filled = [textwrap.fill(printable(t), n_letters, max_lines=3, placeholder=" …") for t in titles]
    return made, _add_panels(made, filled, n_down, n_across), n_across


def _line_grid(chart: Panels) -> tuple[Figure, list[Axes], int]:
    return _grid(chart.titles, 3, 1.1 if len(chart.titles) > 2 else 1.9, margin=0.5)


def _wrapped(title: str, n_letters: int) -> str:
    """Break a title into lines, at colons too. It may end in a condition, which must stay."""
    breakable = printable(title).replace(":", ": ")
    lines = textwrap.wrap(breakable, n_letters, max_lines=8, placeholder=" …")
    return "\n".join(lines).replace(": ", ":")


def _labelled(
    made: Figure, x_label: str, y_label: str = "", key: Sequence[str] = (), y_size: str = "medium"
) -> Figure:
    """Name a figure's axes, and above its panels the series."""
    if key:
        lines = made.axes[0].lines[: len(key)]
        blanks = [""] * len(key)  # some versions of matplotlib drop a label that starts with "_"
        legend = made.legend(
            lines, blanks, loc="outside upper center", ncols=4, frameon=False, fontsize="small"
        )
        for text, name in zip(legend.get_texts(), key, strict=True):
            text.set(text=printable(name), parse_math=False)
    made.supxlabel(printable(x_label), fontsize="medium", parse_math=False)
    if y_label:
        made.supylabel(printable(y_label), fontsize=y_size, parse_math=False)
    return made


def _percent(share: float, _place: object) -> str:
    return f"{100 * share:.3g}%"


def _inked(series: Iterable[Any]) -> Iterable[tuple[Any, str, str]]:
    """Give each series its colour and its marker."""
    return zip(series, cycle(_COLOURS), cycle(_MARKERS))


def _add_rows(axes: Axes, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), list(map(printable, labels)), parse_math=False)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_formatter(_percent)


def _add_bars(axes: Axes, values: NDArray[Any], labels: Sequence[str]) -> None:
    axes.barh(range(len(values)), values, 0.72, color=_COLOURS[0])
    axes.xaxis.set_major_locator(ticker.MaxNLocator(3, steps=[1, 2, 5, 10]))
    _add_rows(axes, labels)


def _add_dots(axes: Axes, series: NDArray[Any], labels: Sequence[str], labelled: bool) -> None:
    for place, ((estimate, lower, upper), colour, marker) in enumerate(_inked(series)):
        rows = np.arange(len(labels)) + 0.6 * ((place + 0.5) / len(series) - 0.5)
        axes.hlines(rows, lower, upper, colour, lw=1.2)
        axes.plot(estimate, rows, marker, ms=3.5, color=colour)
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="x", color="0.92")
    axes.axvline(0, color="0.4", lw=0.7, zorder=1)
    _add_rows(axes, labels if labelled else [""] * len(labels))


def _add_periods(axes: Axes, periods: Sequence[str], n_ticks: int) -> NDArray[Any]:
    """Label the axis, and return each period's place on it. Years lie at their own numbers."""
    if periods[0].removesuffix("s").isdecimal() and len(periods) > n_ticks + 1:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(n_ticks, steps=[1, 2, 5, 10], integer=True))
        axes.xaxis.set_major_formatter("{x:.0f}")
        return np.array([float(period.removesuffix("s")) for period in periods])
    if len(periods[0]) < 6:  # short labels leave room for one more
        n_ticks += 1
    step = math.ceil(len(periods) / n_ticks)
    axes.set_xticks(range(0, len(periods), step), periods[::step])
    return np.arange(len(periods), dtype=float)
