"""Read word counts in the UCI docword, LDA-C and Matrix Market formats."""

import io
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, offsets
from latentia.core.compute import memory
from latentia.core.errors import LatentiaError
from latentia.io import packing
from latentia.io.files import BinaryFileError, TextFile
from latentia.io.formats.matrix_market import only_numbers
from latentia.io.tables import batched

# A file may claim this many documents or words beyond its entries, which are what proves its size.
_MAX_UNSEEN = 10_000_000
_MAX_PER_CELL = 2**53  # float64 holds every whole number up to here
_LINES_PER_BATCH = 100_000  # that NumPy parses in one call
_ENTRY_COST = 10  # characters of text that take as much memory
_NUMBERED_WORD = re.compile(r"(\d{1,18})\t([^\t]+)(?:\t\d+)?", re.ASCII)


def _numbered(file: TextFile) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(file.lines(), start=1):
        if fields := line.split():
            yield number, fields


def _count(file: TextFile, line: int, field: str) -> float:
    try:
        if 0 <= (count := float(field)) <= _MAX_PER_CELL:
            return count
    except ValueError:
        pass
    raise file.error(line, f"the count is {field[:40]!r}. Counts must be finite and not negative.")


def _index(file: TextFile, line: int, field: str, what: str, first: int, last: int) -> int:
    if field.isdecimal() and len(field) < 19 and first <= int(field) <= last:
        return int(field)
    raise file.error(
        line, f"the {what} is {field[:40]!r}, but must be a whole number from {first} to {last}."
    )


def _uci_header(file: TextFile, n_named: int | None) -> tuple[int, int, int, int]:
    """Return the numbers of documents, words and entries, and the header's last line."""
    lines = _numbered(file)
    header = list(islice(lines, 3))
    if len(header) < 3:
        raise file.error(1, "the header needs three lines: documents, words and entries.")
    n_documents, n_words, n_entries = (
        _index(file, line, " ".join(fields), f"number of {what}", 0, 2**62)
        for (line, fields), what in zip(header, ("documents", "words", "entries"), strict=True)
    )
    if max(n_documents, n_words) > n_entries + _MAX_UNSEEN:
        raise file.error(
            1,
            f"the header claims {n_documents:,} documents and {n_words:,} words for only "
            f"{n_entries:,} entries. Correct the header.",
        )
    if n_named not in (None, n_words):
        raise file.error(
            2,
            f"has {n_words:,} words, but the vocabulary has {n_named:,}. Give its own vocabulary.",
        )
    return n_documents, n_words, n_entries, header[-1][0]


def _uci_entries(file: TextFile, header: tuple[int, int, int, int]) -> Iterator[Floats]:
    """Yield tables of document, word and count."""
    n_documents, n_words, n_entries, skip = header
    lines = islice(file.lines(), skip, None)
    n_read = 0
    while chunk := list(islice(lines, _LINES_PER_BATCH)):
        table = _entries_in_bulk(chunk, n_documents, n_words)
        if table is None:
            numbered = ((n, line.split()) for n, line in enumerate(chunk, skip + 1) if line.strip())
            table = _entries_one_by_one(file, numbered, n_documents, n_words)
        skip, n_read = skip + len(chunk), n_read + len(table)
        yield table
    if n_read != n_entries:
        raise file.error(
            3,
            f"the header promises {n_entries:,} entries, but the file has {n_read:,}. "
            "Get a whole copy of it, or correct the header.",
        )


def _rows_between(table: Floats, start: int, stop: int, n_words: int) -> Counts:
    rows, columns, values = table.T
    entries = (values, (rows.astype(np.int64) - 1 - start, columns.astype(np.int64) - 1))
    return scipy.sparse.csr_array(entries, shape=(stop - start, n_words))


def read_uci(file: TextFile, n_named: int | None, size: float) -> Iterator[Counts]:
    """Read three header lines (documents, words, entries), then ``document word count`` from 1."""
    n_documents, n_words, *_ = header = _uci_header(file, n_named)
    tables = ((table, _ENTRY_COST * len(table)) for table in _uci_entries(file, header))
    held = np.zeros((0, 3))
    start = 0
    for batch in batched(file.path, tables, size):
        held = np.vstack([held, *batch])
        if len(held) and size < np.inf:  # the last document may go on in the next batch
            if held[:, 0].min() <= start:
                raise LatentiaError(f"{file.path}: is not in the order of its documents. Sort it.")
            stop = int(held[:, 0].max()) - 1
            if start < stop <= start + len(held) + _MAX_UNSEEN:
                yield _rows_between(held[held[:, 0] <= stop], start, stop, n_words)
                held, start = held[held[:, 0] > stop], stop
    yield _rows_between(held, start, n_documents, n_words)


def _entries_in_bulk(chunk: list[str], n_documents: int, n_words: int) -> Floats | None:
    """Parse the entries with NumPy, which is quick but cannot say where a fault is."""
    lines = chain(["1 1 0"], chunk)  # sets the width, even for no lines
    try:
        table = np.loadtxt(lines, comments=None, ndmin=2)[1:]
    except ValueError:
        return None
    within = (table >= [1, 1, 0]) & (table <= [n_documents, n_words, _MAX_PER_CELL])
    return table if within.all() and not (table[:, :2] % 1).any() else None


def _entries_one_by_one(
    file: TextFile, lines: Iterable[tuple[int, list[str]]], n_documents: int, n_words: int
) -> Floats:
    table = array("d")
    for line, fields in lines:
        if len(fields) != 3:
            raise file.error(line, "expected three fields: document, word and count.")
        table.append(_index(file, line, fields[0], "document", 1, n_documents))
        table.append(_index(file, line, fields[1], "word", 1, n_words))
        table.append(_count(file, line, fields[2]))
    return np.asarray(table).reshape(-1, 3)


def read_ldac(file: TextFile, n_named: int | None, size: float) -> Iterator[Counts]:
    """Read a document from each line: its number of entries, then ``word:count`` from 0."""
    lines = ((numbered, len(numbered[1])) for numbered in enumerate(file.lines(), start=1))
    for batch in batched(file.path, lines, size):
        yield _ldac_rows(file, ((n, line.split()) for n, line in batch if line.strip()), n_named)


def _ldac_rows(
    file: TextFile, lines: Iterable[tuple[int, list[str]]], n_named: int | None
) -> Counts:
    sizes, columns, values = array("q"), array("q"), array("d")
    last_word = (_MAX_UNSEEN if n_named is None else n_named) - 1
    for line, (size, *entries) in lines:
        if size != str(len(entries)):
            raise file.error(
                line,
                f"starts with {size[:40]!r} but has {len(entries)} entries. "
                "A line must start with its number of entries.",
            )
        sizes.append(len(entries))
        for entry in entries:
            word, _, count = entry.partition(":")
            columns.append(_index(file, line, word, "word", 0, last_word))
            values.append(_count(file, line, count))
    shape = (len(sizes), n_named or max(columns, default=0) + 1)
    layout = (np.asarray(values), np.asarray(columns), offsets(np.asarray(sizes)))
    return scipy.sparse.csr_array(layout, shape=shape)


def _matrix_market(file: TextFile) -> Counts:
    content = only_numbers(file)
    try:
        n_rows, n_columns, n_entries, _, field, _ = scipy.io.mminfo(io.BytesIO(content))
        if n_entries > len(content) or max(n_rows, n_columns) > n_entries + _MAX_UNSEEN:
            raise ValueError(
                f"it is too short for {n_rows:,} × {n_columns:,} with {n_entries:,} entries"
            )
        if field == "complex" or b"\0" in content:
            raise ValueError("it holds something other than real numbers")
        memory.require(50 * n_entries, f"{file.path}: reading", "Convert it to the UCI format.")
        counts = scipy.sparse.csr_array(scipy.io.mmread(io.BytesIO(content)), dtype=np.float64)
    except LatentiaError:
        raise
    except (ValueError, OverflowError, RuntimeError) as error:
        raise LatentiaError(
            f"{file.path}: not valid Matrix Market ({str(error).rstrip('.')}). Get a whole copy "
            "of it, or correct it."
        ) from None
    if not ((counts.data >= 0) & (counts.data <= _MAX_PER_CELL)).all():
        raise LatentiaError(f"{file.path}: counts must be finite and not negative. Correct them.")
    return counts


def read_matrix_market(file: TextFile, n_named: int | None, size: float) -> Iterator[Counts]:
    """Read documents × words, or words × documents if only that fits the vocabulary."""
    counts = _matrix_market(file)
    if n_named is not None and counts.shape[0] == n_named != counts.shape[1]:
        progress.remark(f"{file.path}: has a row for each word, so its columns are the documents.")
        counts = counts.T.tocsr()
    if n_named not in (None, counts.shape[1]):
        raise LatentiaError(
            f"{file.path}: has {counts.shape[1]:,} words, but the vocabulary has {n_named:,}. "
            "Give its own vocabulary."
        )
    step = int(min(size / _ENTRY_COST / max(1, counts.nnz), 1) * counts.shape[0]) or 1
    return (counts[start : start + step] for start in range(0, counts.shape[0] or 1, step))


def vocabulary_beside(path: Path) -> Path | None:
    """Find a vocabulary that is named after a file of counts, or else a ``vocab.txt``."""
    parts = path.name.split(".")
    stems = [f"vocab.{parts[1]}.txt"] if parts[0] == "docword" and len(parts) > 1 else []
    stems += [f"{parts[0]}.vocab", f"{path.name}.vocab", f"{parts[0]}.dict.txt", "vocab.txt"]
    names = (stem + suffix for stem in stems for suffix in ("", *sorted(packing.SUFFIXES)))
    return next((found for name in names if (found := path.with_name(name)).is_file()), None)


def _by_number(file: TextFile, lines: list[str]) -> list[str] | None:
    """Return the words of gensim's ``Dictionary.save_as_text``, if these are its lines."""
    skip = lines[0].isdecimal()  # the number of documents
    entries = [_NUMBERED_WORD.fullmatch(line) for line in lines[skip:]]
    if not entries or not entries[0]:
        return None
    words: dict[int, str] = {}
    for line, entry in enumerate(entries, start=1 + skip):
        if not entry or int(entry[1]) >= len(entries) or int(entry[1]) in words:
            raise file.error(
                line,
                f"expected a number of its own from 0 to {len(entries) - 1}, a tab and a word, as "
                "gensim's save_as_text writes.",
            )
        words[int(entry[1])] = entry[2]
    return [words[number] for number in range(len(words))]


def read_vocabulary(file: TextFile) -> list[str]:
    """Read a word from each line, or gensim's lines of number, word and document count."""
    try:
        lines = [line.strip(" \t\n") for line in file.lines()]
    except BinaryFileError as error:
        raise LatentiaError(f"{error} Save gensim's Dictionary with save_as_text.") from None
    while lines and not lines[-1]:
        lines.pop()
    if not lines:
        raise LatentiaError(f"{file.path}: is empty. A vocabulary has a word on each line.")
    words = _by_number(file, lines) or lines
    for word, repeats in Counter(words).items():
        if repeats > 1:
            numbered = enumerate(lines, start=1)
            line = max(n for n, each in numbered if word in (each, *each.split("\t")[1:2]))
            raise file.error(line, f"{word!r} is listed twice. Give each word its own spelling.")
    return words


#: The reader of each format of counts.
COUNT_READERS = {"uci": read_uci, "ldac": read_ldac, "mtx": read_matrix_market}
