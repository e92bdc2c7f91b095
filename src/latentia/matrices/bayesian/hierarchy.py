"""The priors of one side's lines, which are themselves drawn from their posteriors.

    vector_i ~ N(Bᵀf_i, w_i Σ)    Σ ~ InverseWishart(d + 2, I / 10)    B_p ~ N(0, Σ / β_p)

for vectors of length d and values of unit variance, with each β_p exponential, of mean 10. Σ is
from Salakhutdinov and Mnih (2008), and the regression on covariates f from Simm et al. (2017).
A line's scale w gives the vectors heavy tails. The scales, and likewise the variances of the lines'
noise, are

    InverseGamma(a, a s)    log(a − 1) ~ N(1.5, 1.5²)    log s ~ N(0, 2²), or s = 1 for the scales
"""

from __future__ import annotations

import math

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import gammaln

from latentia.core.arrays import Floats, Integers
from latentia.core.storage.snapshot import Schema
from latentia.matrices.algebra.ridge import Regressions

_SCATTER, _RATE = 0.1, 0.1  # of the priors of Σ and β, as above
_CENTRES, _SPREADS = np.array([1.5, 0.0]), np.array([1.5, 2.0])  # of log(a − 1) and log s


class Variances(Schema):
    """One for each line, and the logs of their prior's a − 1 and s."""

    values: Floats
    logs: Floats

    @classmethod
    def equal(cls, n_lines: int, value: float) -> Variances:
        """Return a start."""
        return cls(np.full(n_lines, value, np.float32), np.array([_CENTRES[0], math.log(value)]))


class Population(Schema):
    """B times the inverse of ``root``ᵀ, a root of Σ, β, the scales and the noise's variances."""

    coefficients: Floats
    root: Floats
    precisions: Floats
    scales: Variances
    noise: Variances


def gamma_parameters(logs: Floats) -> tuple[float, float]:
    """Return the shape and the rate of the variances' inverses."""
    shape = 1 + math.exp(logs[0])
    return shape, shape * math.exp(logs[1])


def _inverse(lower: Floats) -> Floats:
    return np.asarray(dtrtri(lower, lower=1)[0])


class _VarianceStep:
    """Draws variances, each given a sum of squares. The first ``n_free`` logs move."""

    def __init__(self, counts: Integers, n_free: int) -> None:
        self._counts = counts
        self._axes = np.eye(2)[:n_free]
        self._distinct, self._repeats = np.unique(counts, return_counts=True)

    def __call__(
        self, logs: Floats, squares: Floats, size: int, rng: np.random.Generator
    ) -> Variances:
        """Move a and s by Metropolis steps, and draw. Each count stands for ``size`` squares."""
        halves = squares.astype(np.float64) / 2
        powers, distinct = self._counts * (size / 2), self._distinct * (size / 2)

        def log_density(logs: Floats) -> float:  # with the variances integrated out
            shape, rate = gamma_parameters(logs)
            gammas = gammaln(shape + distinct) - gammaln(shape) - distinct * math.log(rate)
            of_data = self._repeats @ gammas - (shape + powers) @ np.log1p(halves / rate)
            return float(of_data - np.square((logs - _CENTRES) / _SPREADS).sum() / 2)

        density = log_density(logs)
        for axis in [*self._axes] * 2:
            length = 2 * len(halves) ** (-rng.random() / 2)  # from the posterior's to the prior's
            proposal = logs + axis * length * rng.standard_normal()
            if (new := log_density(proposal)) > density - rng.standard_exponential():
                logs, density = proposal, new
        shape, rate = gamma_parameters(logs)
        values = (rate + halves) / rng.standard_gamma(shape + powers)
        return Variances(values.astype(np.float32), logs)


class Hierarchy:
    """Draws one side's population. Lines with no entries are integrated out, so weigh nothing."""

    def __init__(self, counts: Integers, covariates: Floats) -> None:
        self._used = counts > 0
        self._covariates = covariates
        self._noise = _VarianceStep(counts, 2)
        self._scales = _VarianceStep(self._used.astype(int), 1)

    def drawn(self, old: Population, found: Regressions, rng: np.random.Generator) -> Population:
        """Return the next population, given the lines' new vectors."""
        noise = self._noise(old.noise.logs, found.squares, 1, rng)
        scales = self._scales(old.scales.logs, found.distances * self._used, len(old.root), rng)
        weights = np.sqrt(self._used / scales.values)[:, None]
        weighted = self._covariates * weights, found.draws * weights
        regression = _regression(*weighted, old.precisions, self._used.sum(), rng)
        return Population(*regression, scales, noise)


def _regression(
    covariates: Floats, vectors: Floats, precisions: Floats, n_lines: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Draw Σ by Bartlett's decomposition, then B given Σ, and β given both."""
    size = vectors.shape[1]
    whitening = _inverse(np.linalg.cholesky(_gram(covariates) + np.diag(precisions)))
    mean = whitening.T @ (whitening @ (covariates.T @ vectors))
    scatter = _gram(vectors - covariates @ mean.astype(np.float32))
    lower = np.linalg.cholesky(scatter + _SCATTER * np.eye(size) + (mean.T * precisions) @ mean)
    bartlett = np.tril(rng.standard_normal((size, size)), -1)
    bartlett += np.diag(np.sqrt(rng.chisquare(size + 2 + n_lines - np.arange(size))))
    coefficients = mean @ _inverse(lower).T @ bartlett
    coefficients += whitening.T @ rng.standard_normal(mean.shape)
    rates = _RATE + np.square(coefficients).sum(axis=1) / 2
    precisions = rng.standard_gamma(1 + size / 2, len(rates)) / rates
    return coefficients, lower @ _inverse(bartlett).T, precisions


def _gram(table: Floats) -> Floats:
    """Return ``table.T @ table``, which the rounding of single precision leaves positive."""
    return np.asarray((table.T @ table) * (1 + 4e-6 * np.eye(table.shape[1])))
