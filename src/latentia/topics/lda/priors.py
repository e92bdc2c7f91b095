"""Learn a Dirichlet prior from a table of counts, by a fixed-point iteration.

    α_k ← α_k Σ_d (ψ(n_dk + α_k) − ψ(α_k)) / Σ_d (ψ(n_d + Σα) − ψ(Σα))

It is from Minka (2000), "Estimating a Dirichlet distribution". Only how often each count occurs
matters, so a table is first reduced to a histogram (Wallach 2008).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

from latentia.core.arrays import Floats, Integers
from latentia.core.compute.jit import kernel

_SMALL = 256  # counts below this are pooled; the few above it are listed one by one
_STEPS = 16
_MIN_PRIOR = 1e-5  # keeps a topic with no tokens possible
_RATE = 0.01  # of an exponential hyperprior, which keeps a prior finite on structureless data


@dataclass(frozen=True)
class CountHistogram:
    """Draws from a Dirichlet-multinomial, and the parameter that governs each non-zero count."""

    parameter: Integers
    count: Integers
    repeats: Integers
    total: Floats  # the distinct sizes of the draws
    total_repeats: Integers
    sharing: int  # how many categories share each parameter

    def log_likelihood(self, prior: Floats) -> float:
        """Return the log probability of the draws, each as a sequence."""
        own, mass = prior[self.parameter], self.sharing * prior.sum()
        cells = self.repeats * (gammaln(self.count + own) - gammaln(own))
        draws = self.total_repeats * (gammaln(self.total + mass) - gammaln(mass))
        return float(cells.sum() - draws.sum())

    def improve(self, prior: Floats) -> Floats:
        """Move ``prior`` towards the one that makes the draws most probable."""
        for _ in range(_STEPS):
            own, mass = prior[self.parameter], self.sharing * prior.sum()
            cells = self.repeats * (digamma(self.count + own) - digamma(own))
            draws = self.total_repeats * (digamma(self.total + mass) - digamma(mass))
            gain = np.bincount(self.parameter, cells, len(prior))
            prior = np.maximum(prior * gain / (self.sharing * draws.sum() + _RATE), _MIN_PRIOR)
        return prior


def _cells(table: Integers, n_tokens: int) -> tuple[Integers, Integers, Integers]:
    pooled = np.zeros((_SMALL, table.shape[1]), np.int64)
    large = np.empty((n_tokens // _SMALL + 1, 2), np.int64)
    large = large[: _pool(table, pooled, large)]
    count, topic = np.nonzero(pooled[1:])
    return (
        np.concatenate([topic, large[:, 0]]),
        np.concatenate([count + 1, large[:, 1]]),
        np.concatenate([pooled[count + 1, topic], np.ones(len(large), np.int64)]),
    )


def document_histogram(doc_topic: Integers, lengths: Floats) -> CountHistogram:
    """Reduce a documents × topics table, for a prior with one value a topic."""
    cells = _cells(doc_topic, int(lengths.sum()))
    return CountHistogram(*cells, *np.unique(lengths, return_counts=True), sharing=1)


def word_histogram(word_topic: Integers, totals: Integers) -> CountHistogram:
    """Reduce a words × topics table, for a prior with one value shared by all words."""
    _, count, repeats = _cells(word_topic, int(totals.sum()))
    count, place = np.unique(count, return_inverse=True)
    repeats = np.bincount(place, repeats).astype(np.int64)
    sizes = np.unique(totals.astype(np.float64), return_counts=True)
    return CountHistogram(np.zeros_like(count), count, repeats, *sizes, sharing=len(word_topic))


@kernel
def _pool(table: Integers, pooled: Integers, large: Integers) -> int:
    n_large = 0
    for row in range(table.shape[0]):
        for topic in range(table.shape[1]):
            count = table[row, topic]
            if count < _SMALL:
                pooled[np.uint64(count), topic] += 1
            else:
                large[n_large, 0], large[n_large, 1] = topic, count
                n_large += 1
    return n_large
