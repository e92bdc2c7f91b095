"""The commands' dealings with their input and output files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentia import registry
from latentia.core.errors import LatentiaError
from latentia.core.storage.atomic import check_writable

if TYPE_CHECKING:
    from latentia.core.estimator import Estimator


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuse an output that cannot be written, or that would replace an input."""
    check_writable(output)
    if output.is_file() and any(
        path and path.exists() and output.samefile(path) for path in inputs
    ):
        raise LatentiaError(f"{output}: is also an input, and would be lost. Choose another name.")


def load(file: Path, **settings: Any) -> Estimator:
    """Load a model, with any of this machine's settings that it has a use for."""
    set_known(model := registry.load(file), **settings)
    return model


def set_known(model: Estimator, **settings: Any) -> list[str]:
    """Apply the settings that are not None. Return the names of those that the model lacks."""
    given, known = {n: v for n, v in settings.items() if v is not None}, model.get_params()
    model.set_params(**{name: value for name, value in given.items() if name in known})
    return [name for name in given if name not in known]
