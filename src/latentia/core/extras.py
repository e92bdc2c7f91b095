"""Draw charts with matplotlib, which is an optional extra."""

from __future__ import annotations

from typing import TYPE_CHECKING

from latentia.core.errors import MissingExtraError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from latentia.views.page import Chart
    from latentia.views.panels import Dendrogram, Panels, Rankings, SpecificationCurves


def require_matplotlib() -> None:
    """Say how to install matplotlib, if it is missing."""
    try:
        import matplotlib  # noqa: F401
    except ImportError as error:
        raise MissingExtraError(
            'Plots need matplotlib. Install it: pip install "latentia[plot]"'
        ) from error


def draw(chart: Rankings | Dendrogram | Panels | SpecificationCurves | list[Chart]) -> Figure:
    """Return the figure of a chart."""
    require_matplotlib()
    from latentia.views import figures

    return figures.draw(chart)
