"""Least squares for every topic at once, with errors that are robust and clustered.

The variance is the CR2 of Bell and McCaffrey (2002), "Bias reduction in standard errors for linear
regression with multi-stage samples", with their degrees of freedom. Where each document is its own
cluster, that is HC2.

With √w X = QR, the estimate of a combination c of the terms is Σ_i a_i √w_i y_i for a = Q R⁻ᵀ c.
Its variance is estimated by Σ_g (Σ_{i in g} ã_i e_i)², where e are the weighted residuals and
ã_g = (I − Q_g Q_gᵀ)^(−1/2) a_g makes up for what the fit took from them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

from latentia.core.arrays import Floats, Integers, offsets
from latentia.core.errors import LatentiaError

_COLLINEAR = 1e-9  # the part of a column that the earlier ones leave unexplained
_UNSEEN = 0.01  # the most of a variance that may leave no trace in the residuals
_LISTED = 6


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

    def columns(self, level: float) -> dict[str, Floats]:
        """Return the columns of a table, with intervals and two-sided tests by Student's t."""
        error, freedom = np.sqrt(self.variance), self.degrees_of_freedom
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

    rates, tested = np.full(p_values.shape, np.nan), ~np.isnan(p_values)
    if tested.any():
        rates[tested] = false_discovery_control(p_values[tested])
    return rates


def listed(names: Sequence[object]) -> str:
    """Name the first few of some things."""
    rest = f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)
    return ", ".join(map(repr, names[:_LISTED])) + rest


class Regression:
    """A design, ready for any responses.

    Parameters
    ----------
    design : documents × terms
    terms : the names of its columns
    clusters : a number for each document, from 0 with none missing
    weights : positive
    spread : each weighted error's relative variance, which sets only the degrees of freedom
    """

    def __init__(
        self,
        design: Floats,
        terms: Sequence[str],
        clusters: Integers,
        weights: Floats,
        spread: Floats,
    ) -> None:
        if len(design) <= len(terms):
            raise LatentiaError(
                f"{len(design):,} documents are too few for {len(terms):,} terms. Use fewer terms."
            )
        self._roots, self._spread = np.sqrt(weights / weights.mean())[:, None], spread
        self._q, self._r = np.linalg.qr(design * self._roots)
        _check_rank(self._r, terms)
        self._members = csr_array((np.ones(len(design)), (clusters, np.arange(len(design)))))
        self._adjusted, self._unseen = _adjust(self._q, clusters)
        self._gram = self._q.T @ (self._q * spread[:, None])

    def solve(self, responses: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients, as terms × responses, and the weighted residuals."""
        weighted = responses * self._roots
        projected = self._q.T @ weighted
        coefficients = solve_triangular(self._r, projected, check_finite=False)
        return coefficients, weighted - self._q @ projected

    def estimate(self, combinations: Floats, coefficients: Floats, residuals: Floats) -> Estimates:
        """Estimate each row of ``combinations`` times the coefficients."""
        variance = np.full((len(combinations), residuals.shape[1]), np.nan)
        freedom = variance.copy()
        for row, c in enumerate(solve_triangular(self._r, combinations.T, trans="T").T):
            if not c.any():
                variance[row], freedom[row] = 0, np.inf
            elif c @ self._unseen @ c <= _UNSEEN * (c @ c):
                influence = self._adjusted @ c
                variance[row] = np.square(self._members @ (influence[:, None] * residuals)).sum(0)
                freedom[row] = self._freedom(influence / np.linalg.norm(c))
        return Estimates(combinations @ coefficients, variance, freedom)

    def _freedom(self, influence: Floats) -> float:
        """Return tr(B)² / tr(B²), where B = diag(s) + F Lᵀ + L Fᵀ covers the clusters' sums."""
        leaked = self._members @ (influence[:, None] * self._q)
        other = self._members @ ((influence * self._spread)[:, None] * self._q)
        other = leaked @ self._gram / 2 - other
        own, diagonal = self._members @ (influence**2 * self._spread), (leaked * other).sum(axis=1)
        crossed = leaked.T @ other
        squares = (crossed * crossed.T).sum() + ((leaked.T @ leaked) * (other.T @ other)).sum()
        ratio = (own + 2 * diagonal).sum() ** 2 / (own @ own + 4 * own @ diagonal + 2 * squares)
        return max(1.0, float(ratio))


def _check_rank(r: Floats, terms: Sequence[str]) -> None:
    sizes = np.linalg.norm(r, axis=0)
    for column in np.flatnonzero(np.abs(r.diagonal()) <= _COLLINEAR * sizes)[:1].tolist():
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


def _adjust(q: Floats, clusters: Integers) -> tuple[Floats, Floats]:
    """Return (I − Q_g Q_gᵀ)^(−1/2) Q_g for each cluster, and the directions that one fits fully."""
    adjusted, unseen = np.empty_like(q), np.zeros((q.shape[1],) * 2)
    sizes, order = np.bincount(clusters), np.argsort(clusters, kind="stable")
    starts = offsets(sizes)[:-1]
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        u, singular, vt = np.linalg.svd(q[rows], full_matrices=False)
        exact = (left := 1 - singular**2) < 1e-9
        adjusted[rows] = u * (singular / np.sqrt(np.where(exact, np.inf, left)))[:, None] @ vt
        unseen += vt[exact].T @ vt[exact]
    return adjusted, unseen
