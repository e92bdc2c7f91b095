"""The observed entries of a matrix, from whatever form a user has them in."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError, option
from latentia.core.validation import check_choice

LARGEST_VALUE = 1e100  # whose square can still be summed
HELD_OUT = 0.1  # the share of the entries that a fit is tuned or checked on, and can spare


@dataclass(frozen=True)
class Entries:
    """Values at (row, column) positions. With ``ids``, each position has a name."""

    rows: Integers
    columns: Integers
    values: Floats
    shape: tuple[int, int]
    ids: tuple[list[str], list[str]] | None = None
    #: Whether they came as a table with gaps, whose columns may each have units of their own.
    is_table: bool = False
    #: Whether the positions are those of a fitted matrix, with -1 for what it never saw.
    is_located: bool = False

    def take(self, chosen: Any) -> Entries:
        """Return some of the entries, in a matrix of the same shape."""
        parts = {name: getattr(self, name)[chosen] for name in ("rows", "columns", "values")}
        return replace(self, **parts)

    def split(self, rng: np.random.Generator, n_held: float = 0) -> tuple[Entries, Entries]:
        """Return entries to fit, and the rest to hold out: by default a tenth, rounded up."""
        held = rng.permutation(len(self.values)) < (n_held or HELD_OUT * len(self.values))
        return self.take(~held), self.take(held)

    def in_order(self) -> Entries:
        """Return the entries row by row, and by column within a row."""
        keys = self._keys()
        return self if (keys[1:] > keys[:-1]).all() else self.take(np.argsort(keys))

    def to_sparse(self) -> Any:
        """Return the matrix in compressed rows."""
        return scipy.sparse.csr_array((self.values, (self.rows, self.columns)), self.shape)

    def ones(self) -> Entries:
        """Return the matrix that has a one for each entry."""
        return replace(self, values=np.ones(len(self.values)))

    def _keys(self) -> Integers:
        return self.rows.astype(np.int64) * self.shape[1] + self.columns

    def check(self, place: Callable[[int], str], duplicates: str | None = None) -> Entries:
        """Refuse infinite values, and repeated pairs unless ``duplicates`` is "last" or "mean".

        ``place`` says where an entry came from.
        """
        if duplicates is not None:
            check_choice("duplicates", duplicates, ("last", "mean"))
        if len(wild := np.flatnonzero(~(np.abs(self.values) < LARGEST_VALUE))):
            raise LatentiaError(
                f"{place(wild[0])}: the value is {self.values[wild[0]]}. Values must be finite, "
                f"and below {LARGEST_VALUE:g} in size. Correct it, or leave it out."
            )
        keys = self._keys()
        if not len(repeats := np.flatnonzero(np.diff(np.sort(keys)) == 0)):
            return self
        order = np.argsort(keys, kind="stable")
        if duplicates is not None:
            return self._merged(order, repeats, duplicates)
        at = repeats[order[repeats + 1].argmin()]
        raise LatentiaError(
            f"{place(order[at + 1])}: is a duplicate of the row and column at "
            f"{place(order[at])}. Choose what a repeated pair is worth, with "
            f"{option('duplicates', 'last')} or {option('duplicates', 'mean')}."
        )

    def _merged(self, order: Integers, repeats: Integers, duplicates: str) -> Entries:
        """Keep one entry of each pair. In ``order``, ``repeats`` have the pair of the next."""
        ends = np.delete(np.arange(len(order)), repeats)
        merged = self.take(order[ends])
        counts = np.diff(ends, prepend=-1)
        progress.remark(f"Took the {duplicates} value of {(counts > 1).sum():,} repeated pairs.")
        if duplicates == "last":
            return merged
        sums = np.add.reduceat(self.values[order], ends + 1 - counts)
        return replace(merged, values=sums / counts)


def as_floats(values: Any) -> Floats:
    """Return numbers as a float64 array, with NaN for None or pandas's NA."""
    try:
        if hasattr(values, "to_numpy") and hasattr(values, "isna"):
            values = values.to_numpy(na_value=np.nan, dtype=np.float64)
        if np.iscomplexobj(values := np.asanyarray(values)):
            raise TypeError("Complex data not supported: take the real part of complex values")
        masked = np.ma.isMaskedArray(values)
        return np.asarray(values.astype(float).filled(np.nan) if masked else values, np.float64)
    except (TypeError, ValueError) as error:
        raise LatentiaError(f"Expected numbers, with NaN where one is missing ({error}).") from None


def of_matrix(matrix: Any, duplicates: str | None = None) -> Entries:
    """Take a sparse matrix's stored entries, zeros too, or an array's cells that are not NaN."""
    sparse = scipy.sparse.issparse(matrix)
    matrix = matrix.tocoo() if sparse else as_floats(matrix)
    if matrix.ndim != 2:
        raise LatentiaError(f"Reshape your data to rows × columns. Its shape is {matrix.shape}.")
    rows, columns = (matrix.row, matrix.col) if sparse else np.nonzero(~np.isnan(matrix))
    values = as_floats(matrix.data) if sparse else matrix[rows, columns]
    found = Entries(rows, columns, values, matrix.shape, is_table=not sparse)
    if (missing := np.isnan(found.values)).any():
        found = found.take(~missing)
    return found.check(
        lambda n: f"entry {n} (row {found.rows[n]}, column {found.columns[n]})", duplicates
    )


def as_id(name: object) -> str:
    """Return an id as text, with composed accents. A whole float is the same as its integer."""
    whole = isinstance(name, float | np.floating) and float(name).is_integer()
    return f"{name:.0f}" if whole else unicodedata.normalize("NFC", str(name))


def is_count(text: str) -> bool:
    """Return whether a text is a whole number from 0 that fits in 64 bits."""
    return text.isascii() and text.isdecimal() and len(text) < 19


def is_among(wanted: Integers, keys: Integers) -> Any:
    """Return whether each of some numbers is one of the sorted ``keys``."""
    return keys.take(keys.searchsorted(wanted), mode="clip") == wanted


def numbered(ids: Iterable[object]) -> tuple[Integers, list[str]]:
    """Return a number for each id, and the distinct ids as text, in order of first appearance."""
    if hasattr(ids, "dtype") and (array := np.asarray(ids)).dtype.kind in "iu" and array.ndim == 1:
        distinct, codes = np.unique(array, return_inverse=True)
        firsts = np.full(len(distinct), len(array))
        np.minimum.at(firsts, codes, np.arange(len(array)))
        order = np.argsort(firsts)
        return np.argsort(order).astype(np.int32)[codes], list(map(str, distinct[order].tolist()))
    numbers: dict[str, int] = {}
    places = [numbers.setdefault(as_id(each), len(numbers)) for each in ids]
    return np.array(places, np.int32), list(numbers)


def of_triples(rows: Sequence[object], columns: Sequence[object], values: Any) -> Entries:
    """Take the values of named rows and columns, unchecked."""
    row_numbers, row_ids = numbered(rows)
    column_numbers, column_ids = numbered(columns)
    values = as_floats(values)
    if not row_numbers.shape == column_numbers.shape == values.shape:
        raise LatentiaError("Rows, columns and values must be three lists of one length.")
    shape = len(row_ids), len(column_ids)
    return Entries(row_numbers, column_numbers, values, shape, (row_ids, column_ids))
