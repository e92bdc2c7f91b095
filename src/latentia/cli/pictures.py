"""The pictures that commands draw for ``--plot``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from latentia.cli import terminal
from latentia.core.errors import LatentiaError
from latentia.core.extras import require_matplotlib
from latentia.core.storage.atomic import check_writable, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUFFIXES = (".png", ".pdf", ".svg")


def check(plot: Path | None, *outputs: Path | None) -> None:
    """Refuse, before the work, a picture that cannot be drawn or that is also another output."""
    if plot is None:
        return
    if plot.suffix.lower() not in _SUFFIXES:
        raise LatentiaError(f"{plot}: is no image's name. End it in {', '.join(_SUFFIXES)}.")
    if any(output and output.resolve() == plot.resolve() for output in outputs):
        raise LatentiaError(f"{plot}: cannot hold both the output and the plot. Name two files.")
    check_writable(plot)
    require_matplotlib()


def save(figure: Figure, plot: Path) -> None:
    """Write a figure in the format that its name says."""
    with replacing(plot) as stream:
        figure.savefig(stream, format=plot.suffix[1:].lower())
    terminal.note(f"Drew {plot}.")
