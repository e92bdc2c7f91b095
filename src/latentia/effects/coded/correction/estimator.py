"""Regress a category on covariates, from predictions for all documents and codes for some.

With f a prediction that has not seen document i's own code, and r_i = 1 if it was coded,

    ỹ_i = f_i + (r_i / π_i) (y_i − f_i)

is unbiased for the code y_i, however poor f is. Regressing ỹ is design-based supervised learning
(Egami et al. 2023). Here f is first moved by the regression of its errors on the covariates, which
makes the estimate that of prediction-powered inference (Angelopoulos et al. 2023). With a constant
prediction it is then just that of the sample alone.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from latentia.core.arrays import Floats
from latentia.effects.coded.correction.score import ScoreTest
from latentia.effects.coded.correction.weighting import Weighting, Weights

_MOST_IMBALANCE = 0.25  # past 1 / 1.96², no value at all can be ruled out
_CELLS_AT_ONCE = 2_000_000  # estimates × categories × coded documents, which is 16 MB an array
_SURELY = 1.645  # standard errors, for a one-sided test at 5%
_NORMAL = 1e9  # degrees of freedom


class Correction:
    """``predictions`` of all rows × categories, corrected by the coded rows' ``values``."""

    def __init__(self, weighting: Weighting, values: Floats, predictions: Floats) -> None:
        self._weighting = weighting
        rows = weighting.rows
        #: ỹ, as rows × categories.
        self.responses = predictions + weighting.smoothed(values - predictions[rows])
        self._chances = self.responses[rows]
        #: Those of the coded rows, once the covariates are allowed for.
        self.errors = values - self._chances
        self.responses[rows] += self.errors / weighting.probability[:, None]

    @cached_property
    def solution(self) -> tuple[Floats, Floats]:
        """The coefficients and the residuals."""
        return self._weighting.regression.solve(self.responses)

    def figures(self, combinations: Floats, level: float, scope: str) -> dict[str, Floats]:
        """Return the columns of a table, each as combinations of the terms × categories.

        The ``standard_error`` is the one that would give a symmetric interval of the same width.
        """
        parts = [self._figures(some, level, scope) for some in self._batches(combinations)]
        return {name: np.vstack([part[name] for part in parts]) for name in parts[0]}

    def is_worse(self, other: "Correction", combinations: Floats) -> NDArray[np.bool_]:
        """Return where these errors surely give the larger variance, by one error's or more."""
        gaps = np.square(self.errors) - np.square(other.errors)
        found = []
        for some in self._batches(combinations):
            squares = self._weighting.of(some).calibrated ** 2
            one_error = np.square(squares).sum(axis=1) / squares.sum(axis=1).clip(min=1e-300)
            noise = _SURELY * np.sqrt(squares**2 @ gaps**2)
            found.append(squares @ gaps > np.maximum(noise, one_error[:, None]))
        return np.vstack(found)

    def _batches(self, combinations: Floats) -> list[Floats]:
        step = max(1, _CELLS_AT_ONCE // max(self.errors.size, len(self.responses)))
        return [combinations[start : start + step] for start in range(0, len(combinations), step)]

    def _figures(self, combinations: Floats, level: float, scope: str) -> dict[str, Floats]:
        weights = self._weighting.of(combinations)
        least, most = weights.least[:, None], weights.most[:, None]
        estimate = (combinations @ self.solution[0]).clip(least, most)
        test, freedom = self._test(combinations, weights, scope)
        is_unseen = (weights.imbalance > _MOST_IMBALANCE)[:, None]
        is_blank = is_unseen | np.isnan(freedom)
        freedom = np.where(is_blank, _NORMAL, freedom)

        quantile = stdtrit(freedom, (1 + level) / 2)
        lower = np.maximum(estimate - test.reach(quantile, -1), least)
        upper = np.minimum(estimate + test.reach(quantile, 1), most)
        spread = {
            "standard_error": (upper - lower) / (2 * quantile),
            "lower": lower,
            "upper": upper,
            "p_value": 2 * stdtr(freedom, -test.score(estimate)),
        }
        blanked = {name: np.where(is_blank, np.nan, each) for name, each in spread.items()}
        return {"estimate": np.where(is_unseen, np.nan, estimate)} | blanked

    def _test(self, combinations: Floats, weights: Weights, scope: str) -> tuple[ScoreTest, Floats]:
        """Return the test of each estimate, and its degrees of freedom.

        For a wider population, the robust variance of ỹ holds both that of coding only a sample and
        that between corpora. The score test deals with the first, and is given what is left.
        """
        weighting = self._weighting
        squares = np.square(self.errors)
        unsure = 1 - weighting.probability
        other = np.zeros((len(combinations), squares.shape[1]))
        freedom = np.full(other.shape, _NORMAL)
        if scope == "population":
            unsure = np.ones_like(unsure)
            robust = weighting.regression.estimate(combinations, *self.solution)
            other = np.nan_to_num(robust.variance - weights.plain**2 @ squares).clip(min=0)
            freedom = robust.degrees_of_freedom.clip(max=_NORMAL)
        unfitted = np.maximum(1 - weighting.leverage, 1e-6)  # as in HC2
        seen = (weights.calibrated**2 * unsure / unfitted) @ squares
        chances = self._chances.T
        test = ScoreTest(weights.calibrated, unsure, chances, seen, other, weights.imbalance)
        return test, freedom
