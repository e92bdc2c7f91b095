"""Precision, recall and AUC in a whole corpus, from a sample with unequal probabilities.

Each is a weighted mean of values from 0 to 1. Its lower bound adds one more document that has the
value 0 and the largest weight, and takes a quantile of the beta law with the mean and the variance
of that sample under the Bayesian bootstrap. The upper bound adds a 1. For equal weights and values
of 0 and 1, that is Clopper and Pearson's interval. The added document stands for the rare cases
that a sample has not seen, which a normal interval forgets.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from latentia.core.arrays import Floats


class Interval(NamedTuple):
    """An estimate and its bounds, which are NaN if the sample says nothing of it."""

    estimate: float = np.nan
    lower: float = np.nan
    upper: float = np.nan


class Accuracy(NamedTuple):
    """How well a measure finds a category."""

    precision: Interval = Interval()
    recall: Interval = Interval()
    auc: Interval = Interval()


def _moments(values: Floats, parts: Floats, weights: Floats) -> tuple[float, float]:
    """Return a weighted mean and its variance. A document of weight 1 was sure to be seen."""
    counted = parts * weights
    mean = float(counted @ values / counted.sum())
    noise = parts**2 * weights * (weights - 1)
    return mean, float(noise @ (values - mean) ** 2 / (counted.sum() ** 2 + noise.sum()))


def mean_interval(
    values: Floats, parts: Floats, weights: Floats, level: float, variance: float = 0
) -> Interval:
    """Estimate a mean over some of the corpus, to which each coded document belongs in ``parts``.

    ``weights`` are the inverse probabilities, and ``variance`` is any from another source.
    """
    if not parts.any():
        return Interval()
    estimate, _ = _moments(values, parts, weights)
    largest = weights.max()
    # The added document counts only so far as the sample has left any unseen.
    more = np.append(parts, 1 - 1 / largest), np.append(weights, largest)
    bounds = []
    for end, tail in ((0, (1 - level) / 2), (1, (1 + level) / 2)):
        mean, own = _moments(np.append(values, end), *more)
        if own + variance > 1e-15 and 0 < mean < 1:
            size = max(1e-3, mean * (1 - mean) / (own + variance) - 1)
            mean = float(betaincinv(mean * size, (1 - mean) * size, tail))
        bounds.append(mean)
    return Interval(estimate, min(estimate, bounds[0]), max(estimate, bounds[1]))


def shares_below(scores: Floats, counted: Floats) -> Floats:
    """Return the share of a weighted group that scores below each document. A tie is half."""
    _, places = np.unique(scores, return_inverse=True)
    totals = np.bincount(places, counted)
    return np.asarray((np.cumsum(totals) - totals / 2)[places] / totals.sum())


@dataclass(frozen=True)
class Truth:
    """One category's ``codes`` in the sample, and the documents' inverse probabilities."""

    codes: Floats
    weights: Floats
    level: float

    def f_scores(self, found: Floats, times: Floats) -> Floats:
        """Return the F1 of each column of ``found``, in resamples × documents of the sample."""
        counted = times * self.weights
        sizes = counted @ found + (counted @ self.codes)[:, None]
        return np.asarray(2 * (counted * self.codes) @ found / np.maximum(sizes, 1e-300))

    def _auc(self, scores: Floats, picks: Floats) -> Interval:
        """Average each case's place among the others, as DeLong et al. (1988) do."""
        cases = self.codes
        others = 1 - cases
        if not (cases.any() and others.any()):
            return Interval()
        if others.sum() < cases.sum():  # the rarer side decides the shape of the interval
            cases, others, scores = others, cases, -scores

        def places_among(group: Floats) -> Floats:
            used = np.flatnonzero(picks.any(axis=0))
            each = [picks[:, k] * shares_below(scores[:, k], group * self.weights) for k in used]
            return np.asarray(np.sum(each, axis=0))

        _, variance = _moments(places_among(cases), others, self.weights)
        return mean_interval(places_among(others), cases, self.weights, self.level, variance)

    def accuracy(self, scores: Floats, found: Floats, picks: Floats) -> Accuracy:
        """Judge measures that score each coded document, and have ``found`` some.

        All three are documents × measures. A document is judged by the measures that it ``picks``,
        in parts that add up to one.
        """
        is_found = (found * picks).sum(axis=1)
        return Accuracy(
            mean_interval(self.codes, is_found, self.weights, self.level),
            mean_interval(is_found, self.codes, self.weights, self.level),
            self._auc(scores, picks),
        )
