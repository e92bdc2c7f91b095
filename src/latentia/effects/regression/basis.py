"""An orthonormal basis of a design, which stays small when a label has many levels.

The columns of such a label are each zero outside one *cell* of rows. They are made orthonormal cell
by cell, and take a few numbers for each row however many cells there are. Only what they leave of
the other columns is dense.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array, issparse

from latentia.core.arrays import Floats, Integers, offsets

#: A column is collinear with others if they leave less than this part of it unexplained.
COLLINEAR = 1e-9


@dataclass(frozen=True)
class Grouping:
    """The local part of a design: each column of ``values``, repeated within each cell.

    ``cells`` has a number for each row, and ``others`` lists the design's columns beyond that span.
    """

    cells: Integers
    values: Floats
    others: Integers

    @classmethod
    def none(cls, n_rows: int, n_columns: int) -> "Grouping":
        """Return the grouping of a design that has no local part."""
        return cls(np.zeros(n_rows, np.int64), np.zeros((n_rows, 0)), np.arange(n_columns))


@dataclass(frozen=True)
class Columns:
    """A matrix in two parts: the columns of ``local``, repeated for each cell, and then ``dense``.

    A row is zero in the columns of every cell but its own.
    """

    cells: Integers
    local: Floats
    dense: Floats

    @cached_property
    def sparse(self) -> csr_array:
        """The first part, with every cell's columns side by side."""
        n_rows, width = self.local.shape
        indices = self.cells[:, None] * width + np.arange(width)
        entries = self.local.ravel(), indices.ravel(), np.arange(n_rows + 1) * width
        return csr_array(entries, (n_rows, (self.cells.max() + 1) * width))

    def times(self, other: Floats) -> Floats:
        """Return this matrix times another."""
        n_local = self.sparse.shape[1]
        product = self.dense @ other[n_local:]
        if n_local:
            product += self.sparse @ other[:n_local]
        return product

    def transposed_times(self, other: Floats | csr_array) -> Floats:
        """Return this matrix's transpose times another."""
        first = self.sparse.T @ other
        return np.vstack([first.toarray() if issparse(first) else first, self.dense.T @ other])

    def scaled(self, factors: Floats) -> "Columns":
        """Multiply each row by a number."""
        return Columns(self.cells, self.local * factors[:, None], self.dense * factors[:, None])

    def inner(
        self, rows: Integers | slice, other: "Columns", other_rows: Integers | slice
    ) -> Floats:
        """Return the inner products of some rows with some of another's. Both may be batches."""
        products = self.dense[rows] @ other.dense[other_rows].mT
        if self.local.shape[1]:
            together = self.cells[rows][..., None] == self.cells[other_rows][..., None, :]
            products += together * (self.local[rows] @ other.local[other_rows].mT)
        return np.asarray(products)

    def nonzero_part(self, rows: Integers) -> Floats:
        """Return some rows, without the columns of the cells that they are not in."""
        cells = np.unique(self.cells[rows], return_inverse=True)[1]
        local = Columns(cells, self.local[rows], self.dense[rows]).sparse.toarray()
        return np.hstack([local, self.dense[rows]])


def batches(groups: Integers) -> Iterator[Integers]:
    """Yield the rows of all the groups of each size, as groups × size."""
    sizes = np.bincount(groups)
    order = np.argsort(groups, kind="stable")
    starts = offsets(sizes)[:-1]
    for size in np.unique(sizes[sizes > 0]):
        yield order[starts[sizes == size, None] + np.arange(size)]


def orthonormal(design: csr_array, grouping: Grouping, roots: Floats) -> Columns:
    """Return a basis of a design whose rows are multiplied by ``roots``.

    Where the design has collinear columns, the basis has fewer than it, or some that are zero.
    """
    values = grouping.values * roots[:, None]
    local = np.zeros_like(values)
    if values.shape[1]:
        for rows in batches(grouping.cells):
            vectors, sizes, _ = np.linalg.svd(_unit(values[rows]), full_matrices=False)
            local[rows, : sizes.shape[1]] = np.where(sizes[:, None] > COLLINEAR, vectors, 0)
    sparse = Columns(grouping.cells, local, local[:, :0]).sparse
    rest = _unit(design[:, grouping.others].toarray() * roots[:, None])
    if not rest.shape[1]:
        return Columns(grouping.cells, local, rest)
    for _ in range(2):  # the second pass removes the rounding errors of the first
        rest -= sparse @ (sparse.T @ rest)
    vectors, triangle = qr(rest, mode="economic", overwrite_a=True, check_finite=False)
    turn, triangle, _ = qr(triangle, pivoting=True, check_finite=False)
    rank = int((np.abs(triangle.diagonal()) > COLLINEAR).sum())
    rank = min(rank, max(0, design.shape[1] - sparse.shape[1]))
    return Columns(grouping.cells, local, vectors @ turn[:, :rank])


def _unit(columns: Floats) -> Floats:
    lengths = np.linalg.norm(columns, axis=-2, keepdims=True)
    return np.asarray(columns / np.where(lengths > 0, lengths, 1))
