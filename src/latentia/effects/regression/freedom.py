"""Satterthwaite's degrees of freedom, tr(P)² / tr(P²), for many estimates of one design.

In the terms of :mod:`.sandwich`, P = D + F Oᵀ + O Fᵀ. D is diagonal, with each cluster's sum of u²,
and F and O have each cluster's sums of u L and u Y. There are two exact ways to tr(P²), and a
design takes the one with less arithmetic:

- *By columns*, from the Gram matrices of F and O. An estimate costs the clusters times the square
  of the dense columns, and next to nothing for the local ones.
- *By rows*, from B itself. An estimate costs the square of the rows, whatever the columns. That is
  for a design with two large labels, of which only one can be local.
"""

from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from latentia.core.arrays import Floats, Integers, offsets
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel, subroutine
from latentia.effects.regression.basis import Columns

_AT_ONCE = 32  # estimates in a kernel's inner loop: enough for vectors, and few for the cache
_ROWS_OF_B = 256  # that are held at once
#: What a step costs in a sparse product and in a kernel, beside one in a product of dense matrices.
_SPARSE_COST = 50
_KERNEL_COST = 4

#: A sparse matrix's rows, or its columns: where each starts, their entries, and each entry's line.
_Lines: TypeAlias = tuple[Integers, Integers, Integers]


class Freedom:
    """The degrees of freedom under B = I + ``left`` ``right``ᵀ + its transpose.

    ``clusters`` ascend from 0. Without weights, ``right`` is ``left`` times −1/2.
    """

    def __init__(
        self, left: Columns, right: Columns, clusters: Integers, is_weighted: bool
    ) -> None:
        self._left = left
        self._right = right
        self._clusters = clusters
        self._is_weighted = is_weighted
        self._starts = offsets(np.bincount(clusters))
        self._rows = np.arange(len(clusters))

    def of(self, influence: Floats) -> Floats:
        """Return the degrees of freedom of each column u."""
        n_rows, n_estimates = influence.shape
        n_clusters = len(self._starts) - 1
        n_dense = self._left.dense.shape[1]
        width = 2 * n_dense if self._is_weighted else n_dense
        by_columns = n_estimates * width * (n_clusters * width + _SPARSE_COST * n_rows)
        step = 1 if n_clusters == n_rows else _KERNEL_COST
        by_rows = n_rows**2 * (width + n_estimates * step)
        find = self._by_columns if by_columns <= by_rows else self._by_rows
        traces, squares = find(influence)
        return np.asarray(np.clip(traces**2 / squares, 1, n_clusters))

    def _by_rows(self, influence: Floats) -> Floats:
        """Return tr(P) and tr(P²) of each estimate, from a few rows of B at a time."""
        left, right, starts = self._left, self._right, self._starts
        traces, squares = np.zeros((2, influence.shape[1]))
        is_clustered = len(starts) <= len(influence)
        powers = influence if is_clustered else np.square(influence)
        cuts = np.unique([*self._clusters[::_ROWS_OF_B], len(starts) - 1])
        for first, last in pairwise(cuts):
            start, stop = starts[first], starts[last]
            rows, later = slice(start, stop), slice(start, None)
            block = left.inner(rows, right, later)
            block += right.inner(rows, left, later) if self._is_weighted else block
            block[np.diag_indices(stop - start)] += 1
            if is_clustered:
                for some in _chunks(influence.shape[1]):
                    own = np.ascontiguousarray(influence[start:, some])
                    _add_pairs(block, own, starts[first:] - start, traces[some], squares[some])
            else:
                traces += block.diagonal() @ powers[start:stop]
                block **= 2
                block[:, stop - start :] *= 2  # for their mirror images
                squares += (powers[start:stop] * (block @ powers[start:])).sum(axis=0)
        return np.array([traces, squares])

    @cached_property
    def _dense(self) -> Floats:
        """The Z for which the dense part of B is Z J Zᵀ. J swaps its halves, or is −I."""
        if self._is_weighted:
            return np.hstack([self._left.dense, self._right.dense])
        return np.ascontiguousarray(self._left.dense)

    @cached_property
    def _local(self) -> "_LocalSums":
        return _LocalSums(self._left, self._right, self._clusters)

    def _by_columns(self, influence: Floats) -> Floats:
        found = [self._some_by_columns(influence[:, some]) for some in _chunks(influence.shape[1])]
        return np.hstack(found)

    def _some_by_columns(self, influence: Floats) -> Floats:
        """Split P into D, a sparse S from the local columns, and Z J Zᵀ from the dense ones."""
        influence = np.ascontiguousarray(influence)
        n_dense = self._left.dense.shape[1]
        has_local = self._left.local.shape[1] > 0
        traces, squares = np.zeros((2, influence.shape[1]))
        if has_local:
            first, second = self._local.sums(influence)
            squares += self._local.squares(first, second)
            first, second = first.T.copy(), second.T.copy()
        for place, u in enumerate(influence.T.copy()):
            own = np.add.reduceat(u * u, self._starts[:-1])
            sums = csr_array((u, self._rows, self._starts)) @ self._dense
            paired = self._paired(sums.T @ sums)
            if self._is_weighted:
                diagonal = 2 * np.einsum("gj,gj->g", sums[:, :n_dense], sums[:, n_dense:])
            else:
                diagonal = -np.einsum("gj,gj->g", sums, sums)
            squares[place] += (paired * paired.T).sum()
            if has_local:
                f, o = self._local.matrix(first[place]), self._local.matrix(second[place])
                diagonal += 2 * np.add.reduceat(f.data * o.data, f.indptr[:-1])
                squares[place] += 4 * np.vdot(self._paired(f.T @ sums), o.T @ sums)
            traces[place] = (own + diagonal).sum()
            squares[place] += own @ (own + 2 * diagonal)
        return np.array([traces, squares])

    def _paired(self, matrix: Floats) -> Floats:
        """Return a matrix times J."""
        if self._is_weighted:
            return np.roll(matrix, matrix.shape[1] // 2, axis=1)
        return -matrix


class _LocalSums:
    """The local parts of F and O. They have an entry wherever a cluster meets a cell's column."""

    def __init__(self, left: Columns, right: Columns, clusters: Integers) -> None:
        self._shape = clusters[-1] + 1, left.sparse.shape[1]
        rows = np.repeat(np.arange(len(clusters)), left.local.shape[1])
        places = clusters[rows] * self._shape[1] + left.sparse.indices
        places, entries = np.unique(places, return_inverse=True)
        self._owners, self._columns = np.divmod(places, self._shape[1])
        self._by_cluster = offsets(np.bincount(self._owners))
        self._by_column = offsets(np.bincount(self._columns, minlength=self._shape[1]))
        self._transposed = np.argsort(self._columns, kind="stable")
        self._summing = [csr_array((each.local.ravel(), (entries, rows))) for each in (left, right)]

    def sums(self, influence: Floats) -> tuple[Floats, Floats]:
        """Return the entries of F and of O, as entries × estimates."""
        return self._summing[0] @ influence, self._summing[1] @ influence

    def matrix(self, entries: Floats) -> csr_array:
        """Return one estimate's F or O."""
        return csr_array((entries, self._columns, self._by_cluster), self._shape)

    def squares(self, first: Floats, second: Floats) -> Floats:
        """Return ‖F Oᵀ + O Fᵀ‖², from the pairs of entries in a cluster or those in a column.

        It is 2 ⟨FᵀF, OᵀO⟩ + 2 ⟨FᵀO, OᵀF⟩ by the first. Whichever are fewer are used.
        """
        by_cluster = self._by_cluster, np.arange(len(first)), self._owners
        by_column = self._by_column, self._transposed, self._columns
        n_pairs = [np.square(np.diff(each[0])).sum() for each in (by_cluster, by_column)]
        if n_pairs[0] <= n_pairs[1]:
            return _pair_sums(by_column, by_cluster, first, second, True)
        return _pair_sums(by_cluster, by_column, first, second, False)


def _chunks(n_estimates: int) -> list[slice]:
    return [slice(start, start + _AT_ONCE) for start in range(0, n_estimates, _AT_ONCE)]


@kernel
def _pair_sums(outer: _Lines, inner: _Lines, f: Floats, o: Floats, is_gram: bool) -> Floats:
    """Multiply the ``outer`` lines of F and O with each other, where they cross an ``inner`` one.

    Those are columns if ``is_gram``, and else clusters.
    """
    (starts, entries, line_of), (inner_starts, inner_entries, inner_of) = outer, inner
    n_lines, n_estimates = len(starts) - 1, f.shape[1]
    fo, of = zeros((n_lines, n_estimates), np.float64), zeros((n_lines, n_estimates), np.float64)
    ff, oo = zeros((n_lines, n_estimates), np.float64), zeros((n_lines, n_estimates), np.float64)
    total = zeros(n_estimates, np.float64)
    met, last_met_by = zeros(n_lines, np.int64), zeros(n_lines, np.int64)
    for line in range(n_lines):
        n_met = 0
        for a in entries[starts[line] : starts[line + 1]]:
            for b in inner_entries[inner_starts[inner_of[a]] : inner_starts[inner_of[a] + 1]]:
                other = line_of[b]
                if other > line:  # counted with its mirror image
                    break
                if last_met_by[other] != line + 1:
                    last_met_by[other] = line + 1
                    met[n_met] = other
                    n_met += 1
                _add_product(fo, other, f, a, o, b)
                _add_product(of, other, o, a, f, b)
                if is_gram:
                    _add_product(ff, other, f, a, f, b)
                    _add_product(oo, other, o, a, o, b)
        for other in met[:n_met]:
            copies = 1 if other == line else 2
            for c in range(n_estimates):
                if is_gram:
                    both = fo[other, c] * of[other, c] + ff[other, c] * oo[other, c]
                    total[c] += 2 * copies * both
                else:
                    total[c] += copies * (fo[other, c] + of[other, c]) ** 2
                fo[other, c] = of[other, c] = ff[other, c] = oo[other, c] = 0
    return total


@subroutine
def _add_product(sums: Floats, row: int, first: Floats, a: int, second: Floats, b: int) -> None:
    for c in range(sums.shape[1]):
        sums[row, c] += first[a, c] * second[b, c]


@kernel
def _add_pairs(block: Floats, u: Floats, starts: Integers, traces: Floats, squares: Floats) -> None:
    """Add P_gg and P_gh², for each cluster g among some rows of B and each h from g on."""
    n_estimates = u.shape[1]
    row, entry = zeros(n_estimates, np.float64), zeros(n_estimates, np.float64)
    g = 0
    while starts[g] < len(block):
        for h in range(g, len(starts) - 1):
            for i in range(starts[g], starts[g + 1]):
                for j in range(starts[h], starts[h + 1]):
                    factor = block[i, j]
                    for c in range(n_estimates):
                        row[c] += factor * u[j, c]
                for c in range(n_estimates):
                    entry[c] += row[c] * u[i, c]
                    row[c] = 0
            if h == g:
                for c in range(n_estimates):
                    traces[c] += entry[c]
            copies = 1 if h == g else 2
            for c in range(n_estimates):
                squares[c] += copies * entry[c] ** 2
                entry[c] = 0
        g += 1
