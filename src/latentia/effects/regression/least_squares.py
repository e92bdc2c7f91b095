"""Least squares for every topic at once, with errors that are robust and clustered.

With √w X = QT, the estimate of a combination c of the terms is γᵀQᵀ √w y, for γ = T⁻ᵀ c. Its
variance is that of :mod:`.sandwich`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lu_factor, lu_solve, qr, solve_triangular
from scipy.sparse import csr_array, diags_array
from scipy.special import stdtr, stdtrit

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError, listed
from latentia.effects.regression.basis import COLLINEAR, Columns, Grouping, orthonormal
from latentia.effects.regression.sandwich import Sandwich

_CELLS_AT_ONCE = 10_000_000  # rows × estimates, which is 80 MB an array


@dataclass(frozen=True)
class Estimates:
    """Combinations of the terms × topics. NaN marks what cannot be estimated."""

    estimate: Floats
    variance: Floats
    degrees_of_freedom: Floats

    def plus(self, variance: Floats, degrees_of_freedom: int) -> "Estimates":
        """Add an independent source of variance, by Satterthwaite's rule."""
        total = self.variance + variance
        share = variance / np.maximum(total, 1e-300)
        inverse = (1 - share) ** 2 / self.degrees_of_freedom + share**2 / degrees_of_freedom
        return Estimates(self.estimate, total, 1 / inverse)

    def last(self, n_rows: int) -> "Estimates":
        """Return the last few combinations."""
        rows = slice(-n_rows, None)
        return Estimates(self.estimate[rows], self.variance[rows], self.degrees_of_freedom[rows])

    def columns(self, level: float) -> dict[str, Floats]:
        """Return the columns of a table, with intervals and two-sided tests by Student's t."""
        error = np.sqrt(self.variance)
        freedom = self.degrees_of_freedom
        reach = stdtrit(freedom, (1 + level) / 2) * error
        return {
            "estimate": self.estimate,
            "standard_error": error,
            "lower": self.estimate - reach,
            "upper": self.estimate + reach,
            "p_value": 2 * stdtr(freedom, -np.abs(self.estimate) / np.maximum(error, 1e-12)),
        }


def q_values(p_values: Floats) -> Floats:
    """Return the false discovery rates of Benjamini and Hochberg (1995). NaN is no test."""
    from scipy.stats import false_discovery_control

    rates = np.full(p_values.shape, np.nan)
    tested = ~np.isnan(p_values)
    if tested.any():
        rates[tested] = false_discovery_control(p_values[tested])
    return rates


class Regression:
    """A design, ready for any responses.

    Parameters
    ----------
    design : rows × terms
    terms : the names of its columns
    clusters : a number for each row, from 0 with none missing
    weights : positive survey weights
    parts : each row's part of its document, by which it is weighted too
        Unlike a survey weight, this is an inverse variance: a document has the same effect on every
        result, whole or in passages.
    grouping : the design's many local columns, if it has such
    """

    def __init__(
        self,
        design: csr_array,
        terms: Sequence[str],
        clusters: Integers,
        weights: Floats,
        parts: Floats,
        grouping: Grouping | None = None,
    ) -> None:
        order = np.argsort(clusters, kind="stable")
        weights = weights[order] / weights.mean()
        design = design[order]
        grouping = grouping or Grouping.none(*design.shape)
        grouping = Grouping(grouping.cells[order], grouping.values[order], grouping.others)
        self._order = order
        self._survey_roots = np.sqrt(weights)
        self._roots = np.sqrt(weights * parts[order])
        self._basis = orthonormal(design, grouping, self._roots)
        coordinates = self._basis.transposed_times(diags_array(self._roots) @ design)
        _check_rank(coordinates, terms)
        self._factors = lu_factor(coordinates, check_finite=False)
        self._sandwich = Sandwich(self._basis, weights, clusters[order])

    @cached_property
    def roots(self) -> Floats:
        """√w, for the rows in the order that they were given."""
        return np.asarray(self._roots[np.argsort(self._order)])

    @cached_property
    def basis(self) -> Columns:
        """Q, in the same order."""
        rows = np.argsort(self._order)
        return Columns(self._basis.cells[rows], self._basis.local[rows], self._basis.dense[rows])

    def directions(self, combinations: Floats) -> Floats:
        """Return a column γ for each row of ``combinations``."""
        return np.asarray(lu_solve(self._factors, combinations.T, trans=1))

    def solve(self, responses: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients, as terms × responses, and the residuals for :meth:`estimate`."""
        weighted = responses[self._order] * self._roots[:, None]
        projected = self._basis.transposed_times(weighted)
        coefficients = lu_solve(self._factors, projected, check_finite=False)
        return coefficients, (weighted - self._basis.times(projected)) / self._survey_roots[:, None]

    def estimate(self, combinations: Floats, coefficients: Floats, residuals: Floats) -> Estimates:
        """Estimate each row of ``combinations`` times the coefficients."""
        variance = np.zeros((len(combinations), residuals.shape[1]))
        freedom = np.full(variance.shape, np.inf)
        asked = np.flatnonzero(combinations.any(axis=1))
        step = max(1, _CELLS_AT_ONCE // len(residuals))
        with progress.task("Estimating", len(asked)) as advance:
            for start in range(0, len(asked), step):
                rows = asked[start : start + step]
                directions = self.directions(combinations[rows])
                lengths = np.linalg.norm(directions, axis=0)
                found, degrees = self._sandwich.variances(directions / lengths, residuals)
                variance[rows] = found * lengths[:, None] ** 2
                freedom[rows] = degrees[:, None]
                advance(len(rows))
        return Estimates(combinations @ coefficients, variance, freedom)


def _check_rank(coordinates: Floats, terms: Sequence[str]) -> None:
    """Name the first column of T that the earlier ones explain."""
    n_lacking = max(0, len(terms) - len(coordinates))
    (r,) = qr(np.pad(coordinates, ((0, n_lacking), (0, 0))), mode="r", check_finite=False)
    sizes = np.linalg.norm(r, axis=0)
    for column in np.flatnonzero(np.abs(r.diagonal()) <= COLLINEAR * sizes)[:1].tolist():
        if not sizes[column]:
            raise LatentiaError(
                f"The term {terms[column]!r} is zero for every document, as when a combination "
                "of labels never occurs. Leave it out, or merge some labels."
            )
        parts = solve_triangular(r[:column, :column], r[:column, column]) * sizes[:column]
        others = [terms[n] for n in range(column) if abs(parts[n]) > 1e-6 * sizes[column]]
        raise LatentiaError(
            f"The term {terms[column]!r} is collinear with {listed(others)}, so their effects "
            "cannot be told apart. Leave one of them out, or give a spline fewer df."
        )
