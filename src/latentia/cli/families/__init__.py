"""What the commands do with each family of models. ``base.py`` has the list."""

from __future__ import annotations

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentia.cli import files

if TYPE_CHECKING:
    from latentia.cli.families.base import Family
    from latentia.core.estimator import Estimator


def of(model: Estimator, file: Path) -> Family[Any]:
    """Return the commands for a model, which is that of this file."""
    family: type[Family[Any]] = pkgutil.resolve_name(f"{__name__}.{model.family}:Commands")
    return family(model, file)


def load(file: Path, **settings: Any) -> Family[Any]:
    """Return the commands for a model file, with any of this machine's settings."""
    return of(files.load(file, **settings), file)
