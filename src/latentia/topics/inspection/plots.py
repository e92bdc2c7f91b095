"""Figures of topics, sized for a paper's page. The figures of effects build on these.

A figure is made without pyplot, and takes its fonts from the caller's ``rcParams``.
"""

import io
import math
import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.display import printable
from latentia.core.errors import LatentiaError, MissingExtraError
from latentia.io.own_outputs import FIGURE_ID
from latentia.topics.inspection.documents import shortened
from latentia.topics.inspection.groups import NO_LABEL
from latentia.topics.inspection.shares import Shares
from latentia.topics.inspection.words import Topics
from latentia.views.page import Chart

try:
    from matplotlib import figure, ticker
    from matplotlib.axes import Axes
except ImportError as error:
    raise MissingExtraError(
        'Plots need matplotlib. Install it: pip install "latentia[plot]"'
    ) from error

_WIDTH, _ROW = 7.0, 0.16  # inches: a page's text, and one bar
_MAX_PANELS, _MAX_BARS = 100, 100
#: Colours that colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
MARKERS = "os^Dv"
MAX_LINES = 12


class Figure(figure.Figure):
    """A matplotlib figure that a notebook shows even before pyplot is imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def new_figure(width: float, height: float) -> Figure:
    """Return an empty figure of this size, in inches."""
    return Figure((width, height), dpi=150, layout="constrained", gid=FIGURE_ID)


def label(text: str, n_characters: int) -> str:
    """Return a user's text on one line, fit for any image. Draw it with ``parse_math=False``."""
    return printable(shortened(text, n_characters))


def styled(axes: Axes) -> Axes:
    """Give axes the plain look of all the figures."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize="small", length=2.5)
    axes.set_axisbelow(True)
    return axes


def panels_for(
    topics: Topics, chosen: Sequence[int], most_across: int, height: float, margin: float = 0
) -> tuple[Figure, list[Axes], int]:
    """Return a figure with a titled panel for each topic, and the panels in a row."""
    if not 0 < len(chosen) <= _MAX_PANELS:
        raise LatentiaError(f"A figure holds 1 to {_MAX_PANELS} topics. List some with topics=.")
    n_down = math.ceil(len(chosen) / most_across)
    n_across = math.ceil(len(chosen) / n_down)
    width = min(_WIDTH, 3.5 * n_across + margin)
    made, titles, panels = new_figure(width, n_down * (height + 0.65) + 0.2), topics.titles(), []
    letters = int(12 * (width - margin) / n_across) - 2
    for place, k in enumerate(chosen, 1):
        panels.append(styled(made.add_subplot(n_down, n_across, place)))
        title = printable(f"{k}: {titles[k]}") + " (set aside)" * (k in topics.set_aside)
        lines = textwrap.fill(title, letters, max_lines=3, placeholder=" …")
        panels[-1].set_title(lines, fontsize="small", fontweight="bold", parse_math=False)
    return made, panels, n_across


def percent() -> ticker.Formatter:
    """Return a formatter of shares as percentages."""
    return ticker.FuncFormatter(lambda share, _: f"{100 * share:.3g}%")


def add_key(made: Figure, lines: Sequence[Any], names: Sequence[str]) -> None:
    """Name some lines above a figure's panels."""
    blanks = [""] * len(names)  # some versions of matplotlib drop a label that starts with "_"
    key = made.legend(
        lines, blanks, loc="outside upper center", ncols=4, frameon=False, fontsize="small"
    )
    for text, name in zip(key.get_texts(), names, strict=True):
        text.set(text=label(name, 24), parse_math=False)


def _bars(axes: Axes, values: Floats, labels: Sequence[str]) -> None:
    axes.barh(range(len(values)), values, 0.72, color=COLOURS[0])
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set_ylim(len(values) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(percent())


def words(topics: Topics, chosen: Sequence[int], columns: Any) -> Figure:
    """Draw the probabilities of each topic's words, which ``columns`` has a row of."""
    made, panels, _ = panels_for(topics, chosen, 4, _ROW * columns.shape[1])
    for k, axes in zip(chosen, panels, strict=True):
        best = columns[k][topics.topic_word[k, columns[k]] > 0]
        _bars(axes, topics.topic_word[k, best], [label(topics.words[w], 18) for w in best])
        axes.set_ylim(columns.shape[1] - 0.4, -0.6)
        axes.title.set(x=1, horizontalalignment="right")  # a long one runs over the words
    made.supxlabel("Probability within the topic", fontsize="medium")
    return made


def shares(topics: Topics, chosen: Sequence[int], table: Shares) -> Figure:
    """Draw each topic's share: as lines over time, or else as bars by group."""
    if (time := table.grouping.time) is not None:
        return _over_time(topics, chosen, table, time)
    if len(groups := table.grouping.groups) > _MAX_BARS:
        raise LatentiaError(
            f"{len(groups):,} groups are too many to draw. Use {_MAX_BARS} or fewer."
        )
    labels = [f"{label(g, 30)} ({n:,})" for g, n in zip(groups, table.n_documents, strict=True)]
    margin = 0.07 * max(map(len, labels))
    height = _ROW * len(groups) + 0.1
    made, panels, n_across = panels_for(topics, chosen, 4 if margin < 1 else 3, height, margin)
    for place, (k, axes) in enumerate(zip(chosen, panels, strict=True)):
        _bars(axes, table.shares[:, k], labels)
        axes.hlines(range(len(labels)), table.lower[:, k], table.upper[:, k], "black", lw=0.9)
        axes.tick_params(labelleft=place % n_across == 0)
        axes.set_xlim(
            0, 1.04 * np.nan_to_num(np.fmax(table.shares, table.upper)[:, chosen]).max() or 1
        )
        axes.grid(axis="x", color="0.9")
    made.supxlabel("Share of the group's tokens, with 95% intervals", fontsize="medium")
    names = printable(", ".join(table.grouping.names))
    made.supylabel(f"{names} (documents)", size="medium", parse_math=False)
    return made


def _lines(table: Shares, time: int) -> dict[str, Floats]:
    """Return periods × topics × (share, lower, upper) for each label of the other columns."""
    steps = {period: step for step, period in enumerate(table.grouping.periods)}
    lines: dict[str, Floats] = {}
    figures = np.stack([table.shares, table.lower, table.upper], axis=2)
    for key, row in zip(table.grouping.keys, figures, strict=True):
        if key[time] in steps:
            if (name := ", ".join(key[:time] + key[time + 1 :])) not in lines:
                if len(lines) == MAX_LINES:
                    raise LatentiaError(f"A panel holds {MAX_LINES} lines. Use fewer groups.")
                lines[name] = np.full((len(steps), *row.shape), np.nan)
            lines[name][steps[key[time]]] = row
    return lines


def _time_axis(axes: Axes, periods: Sequence[str], n_ticks: int) -> Floats:
    """Label the axis, and return each period's place on it. Years lie at their own numbers."""
    if periods[0].removesuffix("s").isdecimal() and len(periods) > n_ticks + 1:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(n_ticks, steps=[1, 2, 5, 10], integer=True))
        axes.xaxis.set_major_formatter("{x:.0f}")
        return np.array([float(period.removesuffix("s")) for period in periods])
    step = math.ceil(len(periods) / (n_ticks + (len(periods[0]) < 6)))
    axes.set_xticks(range(0, len(periods), step), periods[::step])
    return np.arange(len(periods), dtype=float)


def _over_time(topics: Topics, chosen: Sequence[int], table: Shares, time: int) -> Figure:
    grouping, lines = table.grouping, _lines(table, time)
    made, panels, n_across = panels_for(topics, chosen, 3, 1.1 if len(chosen) > 2 else 1.9, 0.5)
    most = max(np.nan_to_num(line[:, chosen, 0]).max() for line in lines.values())
    for place, (k, axes) in enumerate(zip(chosen, panels, strict=True)):
        x = _time_axis(axes, grouping.periods, 3 if n_across > 2 else 4)
        size = 3 if max(np.isfinite(line[:, k, 0]).sum() for line in lines.values()) <= 30 else 1.2
        for line, colour, marker in zip(lines.values(), cycle(COLOURS), cycle(MARKERS)):
            axes.plot(x, line[:, k, 0], color=colour, marker=marker, ms=size, lw=1, clip_on=False)
            axes.fill_between(x, line[:, k, 1], line[:, k, 2], color=colour, alpha=0.18, lw=0)
        axes.set_ylim(0, min(1.05, 1.2 * most) or 1)
        axes.yaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        axes.yaxis.set_major_formatter(percent())
        axes.tick_params(labelleft=place % n_across == 0)
        axes.grid(axis="y", color="0.9")
    if len(grouping.names) > 1:
        add_key(made, panels[0].lines, list(lines))
    undated = table.n_documents[[key[time] == NO_LABEL for key in grouping.keys]].sum()
    name = grouping.names[time] + f" (documents without one: {undated:,})" * bool(undated)
    made.supxlabel(printable(name), fontsize="medium", parse_math=False)
    made.supylabel("Share of the tokens, with 95% bands", fontsize="medium")
    return made


def choice(chart: Chart, exact: bool) -> Figure:
    """Draw the validation perplexity of each number of topics that was tried."""
    made = new_figure(4.5, 3.2)
    axes = styled(made.add_subplot())
    tried, close, chosen = ([np.array(v, float) for v in (s.x, s.y)] for s in chart.series)
    errors, blue = np.array(chart.series[0].error, float), COLOURS[0]
    axes.errorbar(
        tried[0], tried[1], errors, marker="o", ms=4, mfc="white", lw=1, capsize=2, color=blue
    )
    axes.plot(*close, "o", ms=4, color=blue, zorder=3, label="Within noise of the best")
    axes.plot(*chosen, "o", ms=11, mfc="none", mew=1.5, color=COLOURS[1], label="Chosen")
    axes.set_xscale("log")
    ticks, room = [tried[0][0]], (tried[0][-1] / tried[0][0]) ** (1 / 16)
    for count in tried[0][1:]:
        ticks += [count] if count >= room * ticks[-1] else []
    axes.set_xticks(ticks, [f"{count:.0f}" for count in ticks])
    axes.minorticks_off()
    axes.set(xlabel="Topics", ylabel="Validation perplexity" + " (upper bound)" * (not exact))
    axes.grid(axis="y", color="0.9")
    axes.legend(frameon=False, fontsize="small")
    return made
