"""The commands' dealings with their input and output files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentia import registry
from latentia.core.storage.atomic import check_writable
from latentia.core.storage.inputs import Uses, protected
from latentia.io.writing.names import promised_format

if TYPE_CHECKING:
    from latentia.core.estimator import Estimator


@contextmanager
def guarded() -> Iterator[None]:
    """Keep a command's outputs off its inputs, and out of the data of later commands."""
    try:
        with protected() as uses:
            yield
    finally:
        if uses.written:
            _write_receipts(uses)


def _write_receipts(uses: Uses) -> None:
    from latentia.io.archives import File
    from latentia.io.own_outputs import receipt_of, write_receipt

    for path in filter(Path.is_file, sorted(uses.written)):
        if not uses.folders.isdisjoint(path.parents) or os.path.lexists(receipt_of(path)):
            write_receipt(File.at(path))


def check_table_output(output: Path) -> None:
    """Check the output of a table, and refuse a name that promises a format that is not written."""
    promised_format(output)
    check_writable(output)


def load(file: Path, **settings: Any) -> Estimator:
    """Load a model, with any of this machine's settings that it has a use for."""
    set_known(model := registry.load(file), **settings)
    return model


def set_known(model: Estimator, **settings: Any) -> list[str]:
    """Apply the settings that are not None. Return the names of those that the model lacks."""
    given = {name: value for name, value in settings.items() if value is not None}
    known = model.get_params()
    model.set_params(**{name: value for name, value in given.items() if name in known})
    return [name for name in given if name not in known]
