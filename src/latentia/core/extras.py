"""Draw charts with matplotlib, which is an optional extra."""

from __future__ import annotations

from typing import TYPE_CHECKING

from latentia.core.errors import MissingExtraError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from latentia.views.page import Chart
    from latentia.views.panels import Panels, Rankings


def draw(chart: Rankings | Panels | Chart) -> Figure:
    """Return the figure of a chart, or say how to install matplotlib."""
    try:
        import matplotlib  # noqa: F401
    except ImportError as error:
        raise MissingExtraError(
            'Plots need matplotlib. Install it: pip install "latentia[plot]"'
        ) from error
    from latentia.views import figures

    return figures.draw(chart)
