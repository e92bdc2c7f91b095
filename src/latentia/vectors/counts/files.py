"""Read co-occurrence counts from the files of SciPy, Matrix Market and the Stanford programs.

SciPy's readers trust what they are given, so it is checked first.
"""

import io
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from latentia.core import progress
from latentia.core.arrays import Counts
from latentia.core.compute import memory
from latentia.core.errors import LatentiaError, unreadable
from latentia.core.storage.spool import Spool
from latentia.io import packing
from latentia.io.files import TextFile
from latentia.io.formats.matrix_market import only_numbers
from latentia.text.counts import as_counts, canonical
from latentia.text.reading import count_files
from latentia.vectors.counts.table import CooccurrenceTable, MemoryBudget

_RECORD = np.dtype([("row", "<i4"), ("column", "<i4"), ("count", "<f8")])
_RECORDS_PER_BATCH = (1 << 10, 1 << 24)  # the fewest and the most; else as the memory allows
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


def _read_mtx(path: Path) -> Any:
    from scipy.io import mminfo, mmread

    text = only_numbers(TextFile(path))
    n_rows, _, n_entries, *_ = mminfo(io.BytesIO(text))
    memory.require(16 * (n_rows + n_entries), f"{path}: what its header claims", "Check it.")
    return mmread(io.BytesIO(text))


def read_matrix(path: Path, format: str | None) -> Counts:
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


def read_vocabulary(path: Path) -> list[str]:
    """Read a word from each line. If every line ends in a count, that is left off."""
    lines = count_files.read_vocabulary(TextFile(path))
    pairs = [line.replace("\t", " ").rpartition(" ") for line in lines]
    counted = all(word and count.isdecimal() for word, _, count in pairs)
    return [word.rstrip(" ") for word, _, _ in pairs] if counted else lines


def _records(file: TextFile, n_words: int, at_once: int) -> Iterator[Any]:
    with file.raw() as stream:
        for number, data in enumerate(iter(partial(stream.read, at_once * _RECORD.itemsize), b"")):
            if len(data) % _RECORD.itemsize:
                raise LatentiaError(
                    f"{file.path}: is cut short, or is not made of 16-byte count records. "
                    "Give the output of cooccur or shuffle."
                )
            records = np.frombuffer(data, _RECORD)
            sound = np.isfinite(records["count"]) & (records["count"] >= 0)
            for ids in (records["row"], records["column"]):
                sound &= (ids >= 1) & (ids <= n_words)
            if not sound.all():
                place = int(sound.argmin())
                raise LatentiaError(
                    f"{file.path}, record {number * at_once + place + 1:,}: is {records[place]}, "
                    f"but words run from 1 to {n_words:,} and counts must be finite and not "
                    "negative. Give the vocabulary that the counts were made with."
                )
            yield records


def read_stanford(
    path: Path, n_words: int, budget: MemoryBudget, spool: Spool
) -> CooccurrenceTable:
    """Read records in any order, a part at a time. Records of one pair are added up."""
    file = TextFile(path)
    at_once = int(np.clip(budget.memory // 400, *_RECORDS_PER_BATCH))
    entries = np.zeros(n_words, np.int64)
    for records in _records(file, n_words, at_once):
        entries += np.bincount(records["row"] - 1, minlength=n_words)
    table = CooccurrenceTable(np.minimum(entries, n_words), 1, spool)
    with progress.task("Reading counts", int(entries.sum())) as advance:
        for records in _records(file, n_words, at_once):
            cells = records["count"].copy(), (records["row"] - 1, records["column"] - 1)
            table.add_matrix(canonical(scipy.sparse.csr_array(cells, shape=(n_words, n_words))))
            advance(len(records))
    return table
