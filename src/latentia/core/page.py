"""What a report shows, as plain values. Everything in it is text, never markup."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import Floats


def rounded(values: ArrayLike, digits: int = 5) -> Any:
    """Return numbers as nested lists, with few digits and with None for what is not finite."""
    array = np.asarray(values, np.float64)
    short = [float(f"{x:.{digits}g}") if np.isfinite(x) else None for x in array.ravel()]
    return np.array(short, object).reshape(array.shape).tolist()


@dataclass
class Series:
    """Points of a chart. ``style`` is "line", "bar", "point" or "chosen"."""

    name: str
    x: ArrayLike
    y: ArrayLike
    style: str = "line"
    error: ArrayLike | None = None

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


@dataclass
class Page:
    """A report. ``view`` names the template and the script that show ``data``."""

    heading: str
    facts: list[tuple[str, str]]
    charts: list[Chart] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    view: str | None = None
    data: dict[str, Any] = field(default_factory=dict)


def curve(
    name: str,
    title: str,
    caption: str,
    labels: tuple[str, str],
    points: Iterable[Any],
    log: str = "",
) -> list[Chart]:
    """Return a chart of one line through (x, y) pairs, or no chart if there are none."""
    table = np.array(list(points), np.float64).reshape(-1, 2)
    line = Series(labels[1], table[:, 0], table[:, 1])
    return [Chart(name, title, caption, *labels, [line], log)] if len(table) else []


def principal_axes(products: Floats) -> Floats:
    """Return the two main axes of points, from their inner products."""
    centred = products - products.mean(axis=0) - products.mean(axis=1)[:, None] + products.mean()
    values, vectors = np.linalg.eigh(centred)
    points = (vectors * np.sqrt(values.clip(min=0)))[:, :-3:-1]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))
