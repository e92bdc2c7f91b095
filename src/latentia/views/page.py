"""What a report shows, as plain values. Everything in it is text, never markup."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def rounded(values: ArrayLike, digits: int = 5) -> Any:
    """Return numbers as nested lists, with few digits and with None for what is not finite."""
    array = np.asarray(values, np.float64)
    short = [float(f"{x:.{digits}g}") if np.isfinite(x) else None for x in array.ravel()]
    return np.array(short, object).reshape(array.shape).tolist()


def as_json(value: Any) -> bytes:
    """Return compact JSON. Half a surrogate pair, which UTF-8 cannot hold, becomes its escape."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return text.encode("utf-8", "backslashreplace")


class Basis(StrEnum):
    """Whether a figure comes from data that the fit never saw. Every figure shows its own."""

    HELD_OUT = "Held out"
    TRAINING = "Not held out"
    UNKNOWN = "May not be held out"


@dataclass(frozen=True)
class Fact:
    """A headline value. Only a size or a setting goes without a basis."""

    name: str
    value: str
    basis: Basis | None = None
    #: What it measures, for a reader who has not met it.
    meaning: str = ""


@dataclass
class Series:
    """Points of a chart. ``style`` is "line", "bar", "point" or "chosen".

    ``ink`` is as for a :class:`Row`, and by default that of the style.
    """

    name: str
    x: ArrayLike
    y: ArrayLike
    style: str = "line"
    error: ArrayLike | None = None
    ink: str | None = None

    def __post_init__(self) -> None:
        self.x, self.y = rounded(self.x, 7), rounded(self.y, 7)
        self.error = None if self.error is None else rounded(self.error, 7)


@dataclass(frozen=True)
class Chart:
    """A chart with its words. ``log`` names the axes that are logarithmic."""

    name: str
    title: str
    caption: str
    x_label: str
    y_label: str
    series: list[Series]
    log: str = ""
    basis: Basis = Basis.TRAINING
    #: What the points come to, in words. It stands above them.
    finding: str = ""


@dataclass
class Row:
    """A labelled value, a range from ``low`` to ``high``, or both.

    A range with only one end is a bound. ``ink`` is "main", "soft" for a baseline, "good", or "bad"
    for a figure that is not valid. ``meaning`` is said beneath the chart.
    """

    label: str
    text: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    ink: str = "main"
    meaning: str = ""

    def __post_init__(self) -> None:
        self.value, self.low, self.high = rounded(
            np.array([self.value, self.low, self.high], float), 7
        )


@dataclass(frozen=True)
class RowChart:
    """Rows on one scale: ``bars`` from zero, or else points and ranges."""

    name: str
    title: str
    caption: str
    x_label: str
    rows: list[Row]
    basis: Basis
    bars: bool = False
    #: What the rows come to, in words. It stands above them.
    finding: str = ""
    #: Whether the scale is logarithmic.
    log: bool = False
    #: Whether a scale of points and ranges reaches zero, as one of bars does.
    zero: bool = False
    #: A value that the scale reaches, whatever the rows.
    most: float | None = None
    #: What some of the inks stand for.
    key: dict[str, str] = field(default_factory=dict)
    #: What to do about the finding. It stands out, above that.
    advice: str = ""
    #: The heading of the rows' labels, in the chart's table.
    row_label: str = "Figure"


@dataclass
class Page:
    """A report. ``view`` names the template and the script that show ``data``.

    ``warnings`` stand at the top, then ``results``, the view, the ``charts`` and the ``notes``.
    ``files`` are compressed into the page, which unpacks each when it needs it.
    """

    heading: str
    facts: list[Fact]
    charts: list[Chart] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    view: str | None = None
    data: dict[str, Any] = field(default_factory=dict)
    results: list[RowChart] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    #: What the file gives away of the data, for whoever is about to send it.
    contents: str = (
        "This file holds the model's figures and any words that it knows. It holds no text, id or "
        "column of the data."
    )


def curve(
    name: str,
    title: str,
    caption: str,
    labels: tuple[str, str],
    points: Iterable[Any],
    log: str = "",
    basis: Basis = Basis.TRAINING,
) -> list[Chart]:
    """Return a chart of one line through (x, y) pairs, or no chart if there are none."""
    table = np.array(list(points), np.float64).reshape(-1, 2)
    line = Series(labels[1], table[:, 0], table[:, 1])
    return [Chart(name, title, caption, *labels, [line], log, basis)] if len(table) else []
