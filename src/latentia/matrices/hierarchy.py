"""The priors of one side's lines, which are themselves drawn from their posteriors.

    vector_i ~ N(Bᵀf_i, Σ)     Σ ~ InverseWishart(d + 2, I)     B_p ~ N(0, Σ / β_p)     β_p ~ Exp(0.1)
    variance_i ~ InverseGamma(a, a·s)          log(a − 1) ~ N(1.5, 1.5²)          log s ~ N(0, 2²)

for vectors of length d and values of unit variance. Σ is from Salakhutdinov and Mnih (2008), and
the regression on covariates f from Simm et al. (2017).
"""

from __future__ import annotations

import math

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import gammaln

from latentia.core.arrays import Floats, Integers
from latentia.core.storage.snapshot import Schema

_RATE = 0.1
_CENTRES, _SPREADS = np.array([1.5, 0.0]), np.array([1.5, 2.0])
_PROPOSALS = 2


class Population(Schema):
    """B times the inverse of ``root``ᵀ, a root of Σ, β, and the logs of a − 1 and of s."""

    coefficients: Floats
    root: Floats
    precisions: Floats
    logs: Floats


def gamma_parameters(logs: Floats) -> tuple[float, float]:
    """Return the shape and the rate of the lines' precisions."""
    shape = 1 + math.exp(logs[0])
    return shape, shape * math.exp(logs[1])


def _inverse(lower: Floats) -> Floats:
    return np.asarray(dtrtri(lower, lower=1)[0])


class Hierarchy:
    """Draws one side's population. Lines with no entries are integrated out, so left out."""

    def __init__(self, counts: Integers, covariates: Floats) -> None:
        self._halves = counts / 2
        self._used = slice(None) if counts.all() else np.flatnonzero(counts)
        self._covariates = covariates[self._used]
        self._gram = self._covariates.T.astype(np.float64) @ self._covariates
        self._distinct = np.unique(self._halves, return_counts=True)

    def drawn(
        self, old: Population, vectors: Floats, squares: Floats, rng: np.random.Generator
    ) -> tuple[Population, Floats]:
        """Return the next population and the lines' variances, given their sums of squares."""
        halves = squares.astype(np.float64) / 2
        logs = self._of_noise(old.logs, halves, rng)
        shape, rate = gamma_parameters(logs)
        variances = (rate + halves) / rng.standard_gamma(shape + self._halves)
        return Population(*self._of_vectors(old.precisions, vectors, rng), logs), variances

    def _of_vectors(
        self, precisions: Floats, vectors: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """Draw Σ by Bartlett's decomposition, then B given Σ, and β given both."""
        vectors, size = vectors[self._used], vectors.shape[1]
        whitening = _inverse(np.linalg.cholesky(self._gram + np.diag(precisions)))
        mean = whitening.T @ (whitening @ (self._covariates.T @ vectors))
        rest = vectors - self._covariates @ mean.astype(np.float32)
        scatter = (rest.T @ rest).astype(np.float64)
        scatter[np.diag_indices(size)] *= 1 + 1e-6  # beyond the rounding of single precision
        scatter += np.eye(size) + (mean.T * precisions) @ mean
        bartlett = np.tril(rng.standard_normal((size, size)), -1)
        bartlett += np.diag(np.sqrt(rng.chisquare(size + 2 + len(vectors) - np.arange(size))))
        lower = np.linalg.cholesky(scatter)
        coefficients = mean @ _inverse(lower).T @ bartlett
        coefficients += whitening.T @ rng.standard_normal(mean.shape)
        rates = _RATE + np.square(coefficients).sum(axis=1) / 2
        precisions = rng.standard_gamma(1 + size / 2, len(rates)) / rates
        return coefficients, lower @ _inverse(bartlett).T, precisions

    def _log_density(self, logs: Floats, halves: Floats) -> float:
        """Return that of a and s, with the variances integrated out, but for a constant."""
        (shape, rate), (distinct, repeats) = gamma_parameters(logs), self._distinct
        gammas = repeats @ (gammaln(shape + distinct) - gammaln(shape) - distinct * math.log(rate))
        powers = (shape + self._halves) @ np.log1p(halves / rate)
        return float(gammas - powers - np.square((logs - _CENTRES) / _SPREADS).sum() / 2)

    def _of_noise(self, logs: Floats, halves: Floats, rng: np.random.Generator) -> Floats:
        """Take Metropolis steps. Their lengths are random, from the posterior's to the prior's."""
        density, shortest = self._log_density(logs, halves), len(halves) ** -0.5
        for axis in list(np.eye(2)) * _PROPOSALS:
            proposal = logs + axis * 2 * shortest ** rng.random() * rng.standard_normal()
            if (new := self._log_density(proposal, halves)) > density - rng.standard_exponential():
                logs, density = proposal, new
        return logs
