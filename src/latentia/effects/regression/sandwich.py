"""The CR2 variance of a weighted regression, and its degrees of freedom.

Bell and McCaffrey (2002), "Bias reduction in standard errors for linear regression with multi-stage
samples". The weights are a survey's: they say whom a row stands for, and nothing of its variance.
So the working model is that of R's clubSandwich for a weighted ``lm``: independent errors that all
have one variance.

With √w X = QT, the residuals e then have the covariance

    B = (I − H)(I − H)ᵀ = I + L Yᵀ + Y Lᵀ,   L = Q / √w,   Y = L (QᵀWQ) / 2 − √w Q.

An estimate Σ a_i y_i has the variance Σ_g (u_gᵀ e_g)² over the clusters g, where
u_g = B_gg^(−1/2) a_g makes up for what the fit took from the residuals. Those sums have the
covariance P_gh = u_gᵀ B_gh u_h, and Satterthwaite's degrees of freedom are tr(P)² / tr(P²).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from latentia.core.arrays import Floats, Integers, offsets
from latentia.effects.regression.basis import Columns, batches
from latentia.effects.regression.freedom import Freedom

_FITTED = 1e-9  # an eigenvalue of B_gg below this is a direction that the fit leaves no error in
_UNSEEN = 0.01  # the most of a variance that may lie in such directions
_SMALL = 32  # rows of a cluster that is quicker to decompose whole, in a batch, than by itself


@dataclass(frozen=True)
class _Adjustment:
    """B_gg^(−1/2) = I + V diag(f) Vᵀ, for a batch of clusters of one size.

    ``unseen`` has orthonormal columns, or zero ones, for what is fitted exactly in √w y.
    """

    rows: Integers
    vectors: Floats
    factors: Floats
    unseen: Floats

    @classmethod
    def of(cls, rows: Integers, values: Floats, vectors: Floats, roots: Floats) -> "_Adjustment":
        """Take the eigenvalues of each B_gg in ascending order, and their vectors."""
        exact = values < _FITTED
        factors = 1 / np.sqrt(np.where(exact, np.inf, values)) - 1
        n_exact = exact.sum(axis=1).max()
        unseen = vectors[..., :n_exact] / roots[rows][..., None]
        if n_exact:
            unseen = np.where(exact[:, None, :n_exact], np.linalg.qr(unseen)[0], 0)
        return cls(rows, vectors, factors, unseen)


class Sandwich:
    """The variances of a design's estimates.

    Parameters
    ----------
    basis : Q
    weights : positive, with a mean of 1
    clusters : a number for each row, ascending from 0 with none missing
    """

    def __init__(self, basis: Columns, weights: Floats, clusters: Integers) -> None:
        self._basis = basis
        self._roots = np.sqrt(weights)
        self._clusters = clusters
        self._starts = offsets(np.bincount(clusters))
        self._is_weighted = bool(np.ptp(weights) > 0)
        self._left = basis.scaled(1 / self._roots)
        self._right = _right_factor(basis, self._left, basis.scaled(self._roots))
        self._adjustments = list(self._decompose())

    @cached_property
    def _freedom(self) -> Freedom:
        return Freedom(self._left, self._right, self._clusters, self._is_weighted)

    def _decompose(self) -> Iterator[_Adjustment]:
        left, right = self._left, self._right
        for rows in batches(self._clusters):
            if rows.shape[1] <= _SMALL:
                half = left.inner(rows, right, rows)
                values, vectors = np.linalg.eigh(half + half.mT)
                yield _Adjustment.of(rows, 1 + values, vectors, self._roots)
            else:
                yield from map(self._decompose_one, rows)

    def _decompose_one(self, rows: Integers) -> _Adjustment:
        """Work within the span of L_g and Y_g, if that is the smaller: outside it, B_gg is I."""
        left, right = self._left.nonzero_part(rows), self._right.nonzero_part(rows)
        spanning = np.hstack([left, right]) if self._is_weighted else left
        if 2 * spanning.shape[1] < len(rows):
            span = np.linalg.qr(spanning)[0]
            half = (span.T @ left) @ (right.T @ span)
            values, vectors = np.linalg.eigh(half + half.T)
            vectors = span @ vectors
        else:
            half = self._left.inner(rows, self._right, rows)
            values, vectors = np.linalg.eigh(half + half.T)
        return _Adjustment.of(rows[None], 1 + values[None], vectors[None], self._roots)

    def variances(self, directions: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        """Return the variances of some estimates, as estimates × responses, and their freedom.

        A column γ of ``directions`` has length 1, and stands for the estimate γᵀQᵀ √w y. Both
        results are NaN for one that rests on what the fit leaves no residual in.
        """
        influence, is_seen = self._adjusted(self._basis.times(directions))
        variance = np.full((len(is_seen), residuals.shape[1]), np.nan)
        freedom = np.full(len(is_seen), np.nan)
        if is_seen.any():
            influence = np.compress(is_seen, influence, axis=1)
            variance[is_seen] = self._squared_sums(influence, residuals)
            freedom[is_seen] = self._freedom.of(influence)
        return variance, freedom

    def _adjusted(self, projected: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """Return u for each column of Qγ, and whether the residuals can show its variance."""
        influence = projected * self._roots[:, None]
        unseen = np.zeros(projected.shape[1])
        for each in self._adjustments:
            own = influence[each.rows]
            if each.rows.shape[1] == 1:
                own *= 1 + each.factors[..., None]
            else:
                own += each.vectors @ (each.factors[..., None] * (each.vectors.mT @ own))
            influence[each.rows] = own
            if each.unseen.size:
                unseen += np.square(each.unseen.mT @ projected[each.rows]).sum(axis=(0, 1))
        return influence, unseen <= _UNSEEN

    def _squared_sums(self, influence: Floats, residuals: Floats) -> Floats:
        if len(self._starts) > len(residuals):  # each row is a cluster
            return np.square(influence).T @ np.square(residuals)
        rows = np.arange(len(residuals))
        squares = []
        for response in np.ascontiguousarray(residuals.T):
            sums = csr_array((response, rows, self._starts)) @ influence
            squares.append(np.einsum("gc,gc->c", sums, sums))
        return np.column_stack(squares)


def _right_factor(basis: Columns, left: Columns, raised: Columns) -> Columns:
    """Return a Y whose first part is local too: the dense part takes all that links the two."""
    within = raised.sparse.T @ raised.sparse
    across = raised.transposed_times(raised.dense)
    across[within.shape[0] :] /= 2
    n_cells = basis.cells.max() + 1
    width = basis.local.shape[1]
    by_cell = (within @ np.tile(np.eye(width), (n_cells, 1))).reshape(n_cells, width, width)
    local = np.empty_like(basis.local)
    for column in range(width):
        local[:, column] = (left.local * by_cell[basis.cells, column]).sum(axis=1)
    return Columns(basis.cells, local / 2 - raised.local, left.times(across) - raised.dense)
