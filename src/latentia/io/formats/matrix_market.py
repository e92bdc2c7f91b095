"""Check a Matrix Market file, before SciPy reads it."""

import io
import re
from contextlib import closing

from latentia.io.files import TextFile

_STRAY = re.compile(r"[^-+.0-9eE \t\n]")


def only_numbers(file: TextFile) -> bytes:
    """Return the banner and the numbers, with an end to every line.

    SciPy ignores whatever follows a number, and crashes if it then finds no line end.
    """
    kept = io.BytesIO()
    with closing(file.lines()) as lines:
        for number, line in enumerate(lines, start=1):
            if number > 1 and line.lstrip().startswith("%"):
                line = "\n"
            elif number > 1 and (stray := _STRAY.search(line)):
                raise file.error(number, f"expected numbers, not {stray[0]!r}. Correct the line.")
            kept.write(line.encode())
    kept.write(b"\n")
    return kept.getvalue()
