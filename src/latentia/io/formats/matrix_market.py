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
            if not kept.tell():  # the banner, or blank lines before it
                line = line.lstrip()
            elif line.lstrip().startswith("%"):
                line = "\n"
            elif stray := _STRAY.search(line):
                raise file.error(number, f"expected numbers, not {stray[0]!r}. Correct the line.")
            kept.write(line.encode())
    kept.write(b"\n")
    _check_symmetry(file, content := kept.getvalue())
    return content


def _check_symmetry(file: TextFile, content: bytes) -> None:
    """Refuse half of a matrix that does not fit its size. SciPy would write outside its array."""
    banner, _, numbers = content.lower().partition(b"\n")
    if b"symmetric" not in banner and b"hermitian" not in banner:
        return
    size, _, values = numbers.strip().partition(b"\n")
    if not (sides := re.match(rb"\+?0*(\d{1,18})\s+\+?0*\1(?:\s|$)", size)):
        raise file.error(1, "a symmetric matrix must be square. Correct its size, or this line.")
    n_rows = int(sides[1])
    n_values = n_rows * (n_rows - 1 if b"skew" in banner else n_rows + 1) // 2
    if b"array" in banner and len(values.split()) != n_values:
        raise file.error(1, f"such a matrix lists {n_values:,} values. Get a whole copy of it.")
