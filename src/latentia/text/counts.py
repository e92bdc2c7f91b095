"""Steps on documents × words matrices: checking, cutting, rounding, halving and fingerprinting."""

import hashlib
import json
import weakref
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse

from latentia.core.arrays import Counts, Integers, offsets
from latentia.core.compute.threads import shards
from latentia.core.errors import LatentiaError, warn
from latentia.core.storage.spool import Handle, Spool

MAX_TOKENS = 2**31 - 1  # samplers count in 32 bits
_SHARD_ENTRIES = 20_000  # enough work to be worth handing to a thread
_DIGEST_MEMORY = 1 << 27  # bytes; the rest waits on disk


def as_counts(matrix: Any) -> Counts:
    """Return a checked copy of a sparse or dense documents × words matrix."""
    # The wording of these errors includes the phrases that scikit-learn's checks look for.
    if not scipy.sparse.issparse(matrix):
        try:
            matrix = np.asarray(matrix)
        except ValueError:
            raise LatentiaError(
                "The rows differ in length. Give a matrix, or documents as strings or token lists."
            ) from None
    if matrix.ndim != 2:
        raise LatentiaError(
            f"Expected a documents × words matrix, but got a {matrix.ndim}D array. "
            "Reshape your data: one document is a matrix of one row."
        )
    if matrix.dtype.kind == "c":
        raise LatentiaError("Complex data not supported: counts must be real numbers.")
    for size, what in zip(matrix.shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise LatentiaError(
                f"Found a matrix with 0 {what}(s) (shape={matrix.shape}) "
                "while a minimum of 1 is required."
            )
    try:
        counts = scipy.sparse.csr_array(matrix.astype(np.float64))
    except ValueError as error:
        raise LatentiaError(f"Counts must be numbers ({error}). Give texts as a list.") from None
    for wrong, what in (
        (~np.isfinite(counts.data), "NaN or infinity"),
        (counts.data < 0, "Negative values"),
    ):
        if wrong.any():
            entry = int(wrong.argmax())
            row = np.searchsorted(counts.indptr, entry, side="right") - 1
            raise LatentiaError(
                f"{what} in data: row {row}, column {counts.indices[entry]} holds "
                f"{counts.data[entry]}. Counts must be finite and not negative."
            )
    return canonical(counts)


def canonical(counts: Counts) -> Counts:
    """Sort and merge entries in place, and settle on one index type, so kernels compile once."""
    counts.sum_duplicates()
    counts.eliminate_zeros()
    index = np.int32 if max(counts.nnz, *counts.shape) < 2**31 else np.int64
    counts.indices = counts.indices.astype(index, copy=False)
    counts.indptr = counts.indptr.astype(index, copy=False)
    return counts


def with_data(counts: Counts, data: Any) -> Counts:
    """Return a matrix with other values in the same cells."""
    entries = (np.array(data, np.float64), counts.indices.copy(), counts.indptr.copy())
    return canonical(scipy.sparse.csr_array(entries, shape=counts.shape))


def move_columns(counts: Counts, targets: Integers, width: int) -> Counts:
    """Move column ``j`` to ``targets[j]``, or drop it where that is negative."""
    if np.array_equal(targets, np.arange(width)):
        return counts
    columns = targets[counts.indices]
    entries = (counts.data * (columns >= 0), np.maximum(columns, 0), counts.indptr.copy())
    if width == 0:
        return scipy.sparse.csr_array((counts.shape[0], 0))
    moved = scipy.sparse.csr_array(entries, shape=(counts.shape[0], width))
    moved.eliminate_zeros()  # first, as the rest are often in order already
    return canonical(moved)


def unit_counts(counts: Counts) -> Counts:
    """Scale each row to length one, so that products of rows are cosines."""
    lengths = np.sqrt((counts * counts).sum(axis=1))
    return (scipy.sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ counts).tocsr()


def row_shards(counts: Counts, entries: float = _SHARD_ENTRIES) -> list[slice]:
    """Cut a matrix's rows into runs with about this many entries."""
    return shards(np.diff(counts.indptr) + 1, entries)


def integer_counts(counts: Counts) -> Counts:
    """Return counts that stand for tokens, rounding any fractions at random, with a warning.

    A word is rounded up with the probability of its fraction, so totals are kept on average. The
    draw depends only on the word and its count, so a document is always rounded the same way.
    """
    if counts.data.sum() > MAX_TOKENS:
        raise LatentiaError(
            f"The counts add up to {counts.data.sum():.3g} tokens, above the limit of "
            f"{MAX_TOKENS:,} for a method that samples each token. Use fewer documents."
        )
    if np.array_equal(counts.data, np.floor(counts.data)):
        return counts
    warn(
        "Some counts are fractions, but this method works on whole tokens, so they were rounded "
        "up or down at random. Give raw counts rather than weights such as tf-idf."
    )
    chance = (counts.indices * (np.sqrt(5) - 1) / 2 + counts.data * 7919 * np.sqrt(2)) % 1
    return with_data(counts, np.floor(counts.data + chance))


def tokens_of(counts: Counts, row: int) -> Integers:
    """Spell out a row of whole counts as word numbers."""
    entries = slice(counts.indptr[row], counts.indptr[row + 1])
    return np.repeat(
        counts.indices[entries].astype(np.int64), counts.data[entries].astype(np.int64)
    )


def _alphabetical(counts: Counts, words: Sequence[str]) -> tuple[Counts, Integers]:
    """Keep the columns that occur, in the order of their words. Also return where each was."""
    used = np.array(sorted(np.unique(counts.indices), key=words.__getitem__), np.int64)
    targets = np.full(counts.shape[1], -1)
    targets[used] = np.arange(len(used))
    return move_columns(counts, targets, len(used)), used


class Digest:
    """Fingerprints which words each document holds, whatever the vocabulary and its order."""

    def __init__(self) -> None:
        self._spool = Spool(_DIGEST_MEMORY, None)
        self._words = dict[int, str]()
        self._parts: list[list[Handle]] = []
        weakref.finalize(self, self._spool.__exit__)

    def add(self, counts: Counts, words: Sequence[str]) -> Self:
        """Add the next documents, which have the same columns as the earlier ones."""
        ordered, used = _alphabetical(counts, words)
        self._words |= {column: words[column] for column in used.tolist()}
        arrays = np.diff(ordered.indptr), used[ordered.indices], ordered.data
        self._parts.append([self._spool.put(array.astype(np.int32)) for array in arrays])
        return self

    def finish(self) -> str:
        """Return the fingerprint."""
        used = sorted(self._words, key=self._words.__getitem__)
        ranks = np.zeros(max(used, default=0) + 1, "<i8")
        ranks[used] = np.arange(len(used))
        sha = hashlib.sha256(json.dumps(list(map(self._words.get, used))).encode())
        get = self._spool.get
        sizes = np.concatenate([ranks[:0], *(get(part[0]) for part in self._parts)])
        sha.update(offsets(sizes).astype("<i8").tobytes())
        for _, columns, _ in self._parts:
            sha.update(ranks[get(columns)].tobytes())
        for _, _, values in self._parts:
            sha.update(get(values).astype("<i8").tobytes())
        return sha.hexdigest()


def split_halves(
    counts: Counts, words: Sequence[str], rng: np.random.Generator
) -> tuple[Counts, Counts]:
    """Split each document's tokens at random into a half to show and a half to score.

    An odd token goes to the scored half. The split does not depend on the vocabulary's order.
    """
    ordered, used = _alphabetical(counts, words)
    shown = np.zeros(ordered.nnz)
    for start, stop in zip(ordered.indptr[:-1], ordered.indptr[1:], strict=True):
        row = ordered.data[start:stop].astype(np.int64)
        shown[start:stop] = rng.multivariate_hypergeometric(row, row.sum() // 2, method="count")
    given = move_columns(with_data(ordered, shown), used, counts.shape[1])
    return given, move_columns(with_data(ordered, ordered.data - shown), used, counts.shape[1])
