"""The numbers of topics that were tried, as a table and as charts, and what the choice rests on."""

import math
from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np

from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Amount, Count, Share, Size
from latentia.views.page import Basis, Chart, Series
from latentia.views.tables import Block, Right, Table


class Trial(TypedDict):
    """A number of topics that was tried, and the bits per token by which it is behind the best."""

    n_topics: Size
    perplexity: Amount | None
    kind: str
    method: str
    n_used: NotRequired[Count]
    bits: float | None
    low: float | None
    high: float | None
    within_noise: bool
    settled: NotRequired[bool]
    #: Means over the topics. One run has no reliability.
    reliability: NotRequired[Share | None]
    coherence: NotRequired[float | None]
    exclusivity: NotRequired[Share | None]
    #: The topics that come back and have no fault. None without a reliability.
    n_sound: NotRequired[Count | None]


#: The heading of each measure, and the caption of its chart.
_MEASURES = {
    "reliability": (
        "Reliability",
        "The mean correlation to expect of a topic's weights with a fit from another seed.",
    ),
    "coherence": (
        "Coherence (NPMI)",
        "How much more often than by chance a topic's ten likeliest words meet, from −1 to 1.",
    ),
    "exclusivity": (
        "Exclusivity",
        "How far a topic's ten likeliest words are its own. It tends to fall as topics are added.",
    ),
}


def _column(trials: Sequence[Trial], name: str) -> Any:
    return np.array([trial.get(name) for trial in trials], float)


def _measured(trials: Sequence[Trial]) -> list[str]:
    return [name for name in _MEASURES if not np.isnan(_column(trials, name)).all()]


def grounds(trials: Sequence[Trial], chosen: int) -> str:
    """Say what the choice rests on."""
    return "The choice rests on the likelihood alone: it is the smallest number so marked."


def blocks(trials: Sequence[Trial], chosen: int) -> list[Block]:
    """Return a row for each number that was tried, and the grounds of the choice."""
    columns = {
        "Topics": [str(trial["n_topics"]) for trial in trials],
        "Validation perplexity": [
            f"{'=' if trial['kind'] == 'exact' else '≤'} {trial['perplexity'] or math.inf:,.1f}"
            + (" *" if trial["within_noise"] else "  ")
            for trial in trials
        ],
    }
    for name in _measured(trials):
        values = _column(trials, name)
        columns[_MEASURES[name][0]] = ["" if np.isnan(x) else f"{x:.2f}" for x in values]
    if "reliability" in _measured(trials):
        columns["Sound"] = [str(trial.get("n_sound") or 0) for trial in trials]
    marks = ["chosen" if trial["n_topics"] == chosen else "" for trial in trials]
    rows = [list(row) for row in zip(*columns.values(), marks, strict=True)]
    key = "* marks a perplexity within noise of the best."
    return [Table([*map(Right, columns), ""], rows), "", f"{key} {grounds(trials, chosen)}"]


def charts(trials: Sequence[Trial], chosen: int) -> list[Chart]:
    """Return a chart of the perplexity, and one of each measure, by the number of topics."""
    if not trials:
        raise LatentiaError("This model's number of topics was given. Use choose_topics.")
    counts = _column(trials, "n_topics")
    figures = _column(trials, "perplexity")
    reach = figures * np.log(2) * (_column(trials, "high") - _column(trials, "bits"))
    close = _column(trials, "within_noise") == 1
    is_chosen = counts == chosen
    series = [
        Series("tried", counts, figures, error=reach),
        Series("within noise of the best", counts[close], figures[close], "point"),
        Series("chosen", counts[is_chosen], figures[is_chosen], "chosen"),
    ]
    label = "Validation perplexity"
    if any(trial["kind"] != "exact" for trial in trials):
        label += " (upper bound)"
    caption = (
        "Lower is better. A bar is the 95% interval of the difference from the best. "
        + grounds(trials, chosen)
    )
    made = [
        Chart("choice", "How many topics", caption, "Topics", label, series, "x", Basis.HELD_OUT)
    ]
    for name in _measured(trials):
        values = _column(trials, name)
        label, caption = _MEASURES[name]
        series = [
            Series("tried", counts, values),
            Series("chosen", counts[is_chosen], values[is_chosen], "chosen"),
        ]
        title = f"{label}, by the number of topics"
        made.append(Chart(f"choice-{name}", title, caption, "Topics", label, series, "x"))
    return made
