"""Check count matrices and move their columns."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

from latentia.core.arrays import Counts, Integers
from latentia.core.errors import LatentiaError

# The wording of these errors includes the phrases that scikit-learn's checks look for.


def as_counts(matrix: Any) -> Counts:
    """Return a checked copy of a sparse or dense documents × words matrix."""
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
    return canonical(scipy.sparse.csr_array(entries, shape=(counts.shape[0], width)))
