"""Run a native reader in a process of its own.

A few changed bytes make ReadStat write outside its memory, and make calamine abort on an xls file.
Either would end the user's program without a word. This file is also the child's script, so it
imports nothing of Latentia's.
"""

import io
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any

_LIBRARIES = 4 << 30  # bytes that NumPy's threads may reserve, and never use
_PATIENCE, _SLOWEST = 120, 10_000  # seconds for any file, and bytes a second beyond them


def statistical_data(content: bytes, reader: str, encoding: str | None, most_cells: int) -> Any:
    """Return the columns, value labels and display formats, or None if there are too many cells."""
    import pyreadstat

    def read(**options: Any) -> Any:
        function = getattr(pyreadstat, reader)
        return function(io.BytesIO(content), output_format="dict", encoding=encoding, **options)

    about = read(metadataonly=True)[1]
    most_rows = most_cells // max(1, about.number_columns)
    if (about.number_rows or 0) > most_rows:
        return None
    # A file need not say how many rows it has.
    data, about = read(row_limit=0 if about.number_rows else most_rows + 1)
    if about.number_rows > most_rows:
        return None
    return dict(data), about.variable_value_labels, about.original_variable_types


def sheet_sizes(content: bytes) -> list[tuple[int, int]]:
    """Return the rows and columns of a workbook's sheets."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return [(each.height, each.width) for each in map(book.get_sheet_by_name, book.sheet_names)]


def call(function: Any, memory: float, content: bytes, *arguments: object) -> Any:
    """Call one of the functions above with so many bytes of memory. Any failure is a ValueError."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", __file__],
            input=pickle.dumps((function.__name__, int(memory), content, arguments)),
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            timeout=_PATIENCE + len(content) / _SLOWEST,
        )
    except subprocess.TimeoutExpired:
        raise ValueError("its reader did not finish") from None
    if done.returncode:
        raise ValueError("its reader crashed, or ran out of memory")
    result, failure = pickle.loads(done.stdout)
    if failure:
        raise ValueError(failure)
    return result


def _serve() -> None:
    name, memory, content, arguments = pickle.load(sys.stdin.buffer)
    answer = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # in case a library prints
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # a lower limit is set already
            resource.setrlimit(resource.RLIMIT_DATA, (memory + _LIBRARIES,) * 2)
    outcome: tuple[Any, str | None]
    with answer:
        try:
            outcome = globals()[name](content, *arguments), None
        except Exception as error:
            outcome = None, str(error) or type(error).__name__
        pickle.dump(outcome, answer)


if __name__ == "__main__":
    _serve()
