"""Read counts from SciPy's and Matrix Market's files. SciPy's readers trust what they are given."""

from __future__ import annotations

import io
import re
import tokenize
import zipfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any

import scipy.sparse

from latentia.core.arrays import Counts
from latentia.core.compute import memory
from latentia.core.errors import LatentiaError, unreadable
from latentia.io import packing
from latentia.io.files import TextFile
from latentia.text.counts import as_counts

_STRAY = re.compile(r"[^-+.0-9eE \t\n]")
_FAULTS = (
    *(ValueError, LookupError, EOFError, TypeError, OverflowError, RuntimeError, SyntaxError),
    *(AttributeError, MemoryError, tokenize.TokenError, zlib.error, zipfile.BadZipFile),
)


def _read_npz(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        n_bytes = sum(part.file_size for part in archive.infolist())
    packing.check_ratio(path, n_bytes, path.stat().st_size, "Save it without compression.")
    matrix = scipy.sparse.load_npz(path)
    getattr(matrix, "check_format", bool)(True)  # the indices are used unchecked
    return matrix


def _only_numbers(file: TextFile) -> bytes:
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


def _read_mtx(path: Path) -> Any:
    from scipy.io import mminfo, mmread

    text = _only_numbers(TextFile(path))
    n_rows, _, n_entries, *_ = mminfo(io.BytesIO(text))
    memory.require(16 * (n_rows + n_entries), f"{path}: what its header claims", "Check it.")
    return mmread(io.BytesIO(text))


def read(path: Path, format: str | None) -> Counts:
    """Return the matrix of an "npz" or an "mtx" file."""
    try:
        path.open("rb").close()
        matrix = _read_npz(path) if format == "npz" else _read_mtx(path)
        memory.require(64 * max(matrix.shape), f"{path}: its shape", "Check that it is right.")
        return as_counts(matrix)
    except LatentiaError:
        raise
    except OSError as error:
        raise unreadable(path, error) from error
    except _FAULTS as error:
        raise LatentiaError(f"{path}: is not a sparse matrix of counts ({error})") from error
