"""Monte Carlo estimates that take their samples in pieces, in memory that does not grow.

Each one takes samples × sentences arrays, and gives every sentence's estimate and its variance.
One sample shows no variance, so that is then NaN.
"""

import numpy as np
from scipy.special import logsumexp

from latentia.core.arrays import Floats

_GROUPS = 50  # of the jackknife, so that by default each sample is one


class Mean:
    """The mean of the samples."""

    def __init__(self, n_sentences: int) -> None:
        self._count = 0
        self._sums = np.zeros((2, n_sentences))

    def add(self, samples: Floats) -> None:
        """Take more samples."""
        self._count += len(samples)
        self._sums += samples.sum(axis=0), np.square(samples).sum(axis=0)

    def result(self) -> tuple[Floats, Floats]:
        """Return the estimates and their variances."""
        mean, square = self._sums / self._count
        with np.errstate(invalid="ignore"):
            return mean, (square - mean**2).clip(min=0) / (self._count - 1 or np.nan)


class LogMeanExp:
    """The log of the mean weight, given log weights.

    The variance is a jackknife's, over groups of samples. The usual formula from the weights'
    variance can never exceed 1, and so hides the case that matters, where one weight dominates.
    """

    def __init__(self, n_sentences: int) -> None:
        self._count = 0
        self._groups = np.full((_GROUPS, n_sentences), -np.inf)  # log Σ w, for each
        self._squares = np.full(n_sentences, -np.inf)  # log Σ w²

    def add(self, samples: Floats) -> None:
        """Take more log weights."""
        before, after = self._count % _GROUPS, -(self._count + len(samples)) % _GROUPS
        dealt = np.pad(samples, [(before, after), (0, 0)], constant_values=-np.inf)
        with np.errstate(invalid="ignore"):
            sums = np.logaddexp.reduce(dealt.reshape(-1, *self._groups.shape))
            self._groups = np.logaddexp(self._groups, sums)
            self._squares = np.logaddexp(self._squares, np.logaddexp.reduce(2 * samples))
        self._count += len(samples)

    def result(self) -> tuple[Floats, Floats]:
        """Return the estimates and their variances."""
        n_groups = min(_GROUPS, self._count)
        groups = self._groups[:n_groups]
        none = np.full_like(groups[:1], -np.inf)
        sizes = -(-(self._count - np.arange(n_groups)) // _GROUPS)
        with np.errstate(invalid="ignore", divide="ignore"):
            earlier = np.logaddexp.accumulate(np.concatenate([none, groups[:-1]]))
            later = np.logaddexp.accumulate(np.concatenate([none, groups[:0:-1]]))[::-1]
            without = np.logaddexp(earlier, later) - np.log(self._count - sizes)[:, None]
            variance = (n_groups - 1) * without.var(axis=0)
            return logsumexp(groups, axis=0) - np.log(self._count), variance

    def effective_size(self) -> Floats:
        """Return (Σ w)² / Σ w²."""
        with np.errstate(invalid="ignore"):
            return np.asarray(np.exp(2 * logsumexp(self._groups, axis=0) - self._squares))
