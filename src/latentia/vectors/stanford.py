"""Read the vocabulary and count files of the Stanford GloVe programs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from latentia.core import progress
from latentia.core.errors import LatentiaError
from latentia.core.storage.spool import Spool
from latentia.io.files import TextFile
from latentia.text import count_files
from latentia.text.counts import canonical
from latentia.vectors.table import CooccurrenceTable, MemoryBudget

_RECORD = np.dtype([("row", "<i4"), ("column", "<i4"), ("count", "<f8")])
_RECORDS_PER_BATCH = (1 << 10, 1 << 24)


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


def read_counts(path: Path, n_words: int, budget: MemoryBudget, spool: Spool) -> CooccurrenceTable:
    """Read records in any order, a part at a time. Records of one pair are added up."""
    file, at_once = TextFile(path), int(np.clip(budget.memory // 400, *_RECORDS_PER_BATCH))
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
