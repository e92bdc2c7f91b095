"""The commands' dealings with their input and output files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentia import registry
from latentia.core.storage.atomic import check_writable
from latentia.core.storage.inputs import note_read
from latentia.io.output_names import promised_format

if TYPE_CHECKING:
    from latentia.core.estimator import Estimator


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuse an output that cannot be written. From here on, no reader will take it as input."""
    check_writable(output)
    for path in filter(None, inputs):
        note_read(path)


def check_table_output(output: Path) -> None:
    """Check the output of a table, and refuse a name that promises a format that is not written."""
    promised_format(output)
    check_output(output)


def load(file: Path, **settings: Any) -> Estimator:
    """Load a model, with any of this machine's settings that it has a use for."""
    note_read(file)
    set_known(model := registry.load(file), **settings)
    return model


def set_known(model: Estimator, **settings: Any) -> list[str]:
    """Apply the settings that are not None. Return the names of those that the model lacks."""
    given, known = {n: v for n, v in settings.items() if v is not None}, model.get_params()
    model.set_params(**{name: value for name, value in given.items() if name in known})
    return [name for name in given if name not in known]
