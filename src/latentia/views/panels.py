"""Charts of several panels, as plain values. Every number is a share, and every string is text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

#: The id of a figure's outermost group in an SVG file.
FIGURE_ID = "latentia-figure"


@dataclass(frozen=True)
class Rankings:
    """A panel of bars for each title, each with labels of its own and room for ``n_rows``."""

    titles: Sequence[str]
    labels: Sequence[Sequence[str]]
    values: Sequence[NDArray[Any]]
    n_rows: int
    value_label: str


@dataclass(frozen=True)
class Dendrogram:
    """Leaves from top to bottom, joined at similarities that fall from 1 to 0.

    A join has the first leaf of each of its two branches, its similarity, and whether it is marked.
    """

    labels: Sequence[str]
    joins: Sequence[tuple[int, int, float, bool]]
    value_label: str


@dataclass(frozen=True)
class Panels:
    """A panel for each title, all with the same steps along one axis, and the same series.

    ``values`` is panels × series × (estimate, lower, upper) × steps. ``key`` names the series, and
    is empty if they need no names.
    """

    titles: Sequence[str]
    steps: Sequence[Any]
    values: NDArray[Any]
    value_label: str
    step_label: str = ""
    key: Sequence[str] = ()


class Bars(Panels):
    """One series of bars, on one scale. The steps are labels."""


@dataclass(frozen=True)
class Timelines(Panels):
    """Lines with bands, on one scale. The steps are periods.

    Each series passes through the steps that ``places`` has for it, and breaks where one is NaN.
    """

    places: Sequence[Sequence[int]] = ()


@dataclass(frozen=True)
class Curves(Panels):
    """Lines with bands, about zero. The steps are numbers.

    ``observed`` may have points for each series: their places, and their values in each panel.
    """

    observed: Sequence[tuple[NDArray[Any], NDArray[Any]]] = ()


class Dots(Panels):
    """Points with intervals, about zero. The steps are labels."""


class Forest(Panels):
    """One series of points with intervals, with room for long labels and titles."""


@dataclass(frozen=True)
class SpecificationCurve:
    """One effect in several analyses, from the least estimate. Those without one come last.

    ``title`` is in lines. ``values`` is (estimate, lower, upper) × analyses, and ``marks`` is
    choices × analyses. Each of ``fates`` is "same", "split", "merged" or "lost". ``first`` is the
    place of the first analysis.
    """

    title: Sequence[str]
    values: NDArray[Any]
    is_clear: NDArray[Any]
    fates: Sequence[str]
    marks: NDArray[Any]
    first: int


@dataclass(frozen=True)
class SpecificationCurves:
    """Curves over the same ``choices``, which come in groups of alternatives."""

    curves: Sequence[SpecificationCurve]
    choices: Sequence[Sequence[str]]
    value_label: str
