"""A fitted regression of topic weights on covariates, which every table and chart is made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latentia.core.arrays import Floats
from latentia.effects.averages import Estimand
from latentia.effects.refits.designs import Measurement
from latentia.effects.regression.least_squares import Estimates, Regression
from latentia.effects.sample import Sample
from latentia.effects.scenarios import Scenarios


@dataclass(frozen=True, eq=False)
class Fit:
    """Topic weights and their regression. ``combinations`` has each estimand's row of terms."""

    sample: Sample
    scenarios: Scenarios
    measurement: Measurement
    regression: Regression
    estimands: list[Estimand]
    combinations: Floats
    level: float

    @cached_property
    def solution(self) -> tuple[Floats, Floats]:
        """The coefficients and the residuals."""
        return self.regression.solve(self.measurement.unmixed.weights[self.sample.rows])

    @cached_property
    def estimates(self) -> Estimates:
        """Those of the estimands."""
        return self.estimate(self.combinations)

    @property
    def coefficients(self) -> Estimates:
        """Those of the regression's own terms, which come after any average effects."""
        return self.estimates.last(self.combinations.shape[1])

    def estimate(self, combinations: Floats) -> Estimates:
        """Estimate combinations of the terms, with the variance of any refit added."""
        found = self.regression.estimate(combinations, *self.solution)
        if not len(shifts := self.measurement.unmixed.shifts):
            return found
        variance = (np.nan_to_num(found.estimate) @ shifts).var(axis=0, ddof=1)
        return found.plus(variance, min(len(shifts), self.sample.n_clusters) - 1)
