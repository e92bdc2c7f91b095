"""What each coded document stands for, in an estimate over the whole corpus.

An estimate is Σ a_i y_i over the corpus, and the coded documents can stand in for it with the
weights a_i / π_i of Horvitz and Thompson. Here those are calibrated, so that the sample reproduces
the corpus's covariates exactly (Deville and Särndal 1992). That is the same as running the
regression on the sample, so a group that was drawn too seldom by chance counts in full.

A *thin* document is one whose covariates are so rare that the sample is expected to hold hardly any
like it, such as the few of one author among hundreds. Calibrating to those would only add noise,
so they keep the plain weights, which are unbiased however many terms there are.
"""

from dataclasses import dataclass

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.effects.regression.least_squares import Regression

_FEWEST_ALIKE = 3.0  # expected in the sample; with fewer, it has none more than one time in 20
_UNSEEN = 1e-7  # a singular value of the sample's design, where the corpus's are all 1


@dataclass(frozen=True)
class Weights:
    """The coded documents' weights in some estimates, each as estimates × coded documents.

    ``imbalance`` is the mean squared part of each estimate's covariates that the sample misses: 0
    where it is calibrated, and 1 for a group with no coded document. ``least`` and ``most`` are
    the values that any codes could give.
    """

    calibrated: Floats
    plain: Floats
    imbalance: Floats
    least: Floats
    most: Floats


class Weighting:
    """A regression of which only the ``rows`` are coded, each drawn with its ``probability``."""

    def __init__(self, regression: Regression, rows: Integers, probability: Floats) -> None:
        self.regression = regression
        self.rows = rows
        self.probability = probability
        basis = regression.basis
        leverage = np.square(basis.local).sum(axis=1) + np.square(basis.dense).sum(axis=1)
        self._is_thick = leverage * _FEWEST_ALIKE <= len(rows) / len(leverage)
        self._scales = self._is_thick[rows] / np.sqrt(probability)
        design = np.hstack([basis.sparse[rows].toarray(), basis.dense[rows]])
        left, sizes, right = np.linalg.svd(design * self._scales[:, None], full_matrices=False)
        is_seen = sizes > _UNSEEN
        self._left = left[:, is_seen]
        self._right = right[is_seen] / sizes[is_seen, None]
        #: How far each coded document's own value is fitted by :meth:`smoothed`.
        self.leverage = np.square(self._left).sum(axis=1)

    def smoothed(self, values: Floats) -> Floats:
        """Regress the coded documents' values on their covariates, and predict every document's."""
        roots = self.regression.roots
        weighted = values * (roots[self.rows] * self._scales)[:, None]
        fitted = self.regression.basis.times(self._right.T @ (self._left.T @ weighted))
        return np.asarray(fitted * (self._is_thick / roots)[:, None])

    def of(self, combinations: Floats) -> Weights:
        """Return the weights in each combination of the terms."""
        basis, roots, rows = self.regression.basis, self.regression.roots, self.rows
        # Each document's weight is its root times this.
        projected = basis.times(self.regression.directions(combinations))
        totals = basis.transposed_times(projected * self._is_thick[:, None])
        own = projected[rows].T
        thin = own / self.probability * ~self._is_thick[rows]
        calibrated = thin + (self._left @ (self._right @ totals)).T * self._scales

        size = np.square(projected).sum(axis=0)
        missed = np.square(size - (calibrated * own).sum(axis=1))
        missed += np.square(thin * own) @ (1 - self.probability)
        return Weights(
            calibrated * roots[rows],
            own / self.probability * roots[rows],
            imbalance=missed / np.maximum(size**2, 1e-300),
            least=roots @ projected.clip(max=0),
            most=roots @ projected.clip(min=0),
        )
