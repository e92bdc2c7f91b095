"""Names for the array types that recur, and tables laid out for vector instructions."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
#: A ``scipy.sparse.csr_array`` of float64, with sorted indices and no stored zeros.
Counts: TypeAlias = Any
#: Its ``indptr``, ``indices`` and ``data``, which is how a kernel takes it.
Csr: TypeAlias = tuple[Integers, Integers, Floats]
Arrays: TypeAlias = dict[str, NDArray[Any]]

#: Values in one vector of :mod:`latentia.core.compute.simd`.
WIDTH = 16
#: Expected counts that are summed over shards are whole multiples of one over this.
FIXED_POINT = 2.0**16
CACHE_LINE = 64


def padded_width(n_columns: int) -> int:
    """Round a row length up to whole vectors."""
    return -(-n_columns // WIDTH) * WIDTH


def padded_zeros(n_rows: int, n_columns: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return a table that starts on a cache line and whose rows are whole vectors."""
    width = padded_width(n_columns)
    size = n_rows * width * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(n_rows, width)


def padded(values: NDArray[Any], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Copy a row or a table into the layout of :func:`padded_zeros`."""
    rows = np.atleast_2d(values)
    table = padded_zeros(rows.shape[0], rows.shape[1], dtype)
    table[:, : rows.shape[1]] = rows
    return table if values.ndim == 2 else table.reshape(-1)


def csr(counts: Counts) -> Csr:
    """Return a sparse matrix as a kernel takes it."""
    return counts.indptr, counts.indices, counts.data


def offsets(lengths: NDArray[Any]) -> NDArray[np.int64]:
    """Return where each of a series of runs starts, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=starts[1:])
    return starts


def normalised(weights: Floats, plus: float = 0.0) -> Floats:
    """Return a float64 copy, with ``plus`` added, whose last axis sums to one."""
    result = np.array(weights, dtype=np.float64, order="C")
    result += plus
    result /= result.sum(axis=-1, keepdims=True)
    return result


def unit_rows(vectors: Floats) -> Floats:
    """Return a copy with each row scaled to length one. A row of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))
