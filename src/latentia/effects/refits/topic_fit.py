"""The regression of topic weights, whose variance includes that of the topics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latentia.core.arrays import Floats
from latentia.effects.fit import Fit
from latentia.effects.outcomes import Outcomes
from latentia.effects.refits.designs import Measurement
from latentia.effects.regression.least_squares import Estimates


@dataclass(frozen=True, eq=False)
class TopicFit(Fit):
    """Topic weights and their regression."""

    measurement: Measurement

    @cached_property
    def outcomes(self) -> Outcomes:
        """The topics."""
        return Outcomes.of_topics(self.measurement.topics)

    @property
    def method(self) -> str:
        """What the design did, and what its intervals leave out."""
        return self.measurement.method

    @property
    def responses(self) -> Floats:
        """The unbiased weights of the sample's rows."""
        return self.measurement.unmixed.weights[self.sample.rows]

    @cached_property
    def estimates(self) -> Estimates:
        """Those of the estimands."""
        return self.estimate(self.combinations)

    @cached_property
    def effects(self) -> dict[str, Floats]:
        """The figures of the estimands."""
        return self.estimates.columns(self.level)

    @property
    def coefficients(self) -> Estimates:
        """Those of the regression's own terms, which come after any average effects."""
        return self.estimates.last(self.combinations.shape[1])

    def figures(self, combinations: Floats) -> dict[str, Floats]:
        """Return the columns of a table."""
        return self.estimate(combinations).columns(self.level)

    def estimate(self, combinations: Floats, sums: Floats | None = None) -> Estimates:
        """Estimate combinations of the terms, with the variance of any refits and runs added.

        The estimates are for each topic, or for each column of ``sums``, which has a 1 for each of
        the topics that it adds up.
        """
        coefficients, residuals = self.solution
        found = self.regression.estimate(
            combinations, _summed(coefficients, sums), _summed(residuals, sums)
        )
        if len(shifts := self.measurement.unmixed.shifts):
            moves = np.nan_to_num(combinations @ coefficients) @ _summed(shifts, sums)
            n_independent = min(len(shifts), self.sample.n_clusters)
            found = found.plus(moves.var(axis=0, ddof=1), n_independent - 1)
        if runs := self.measurement.runs:
            moves = combinations @ _summed(self._by_run, sums)
            found = found.plus(*runs.variance(moves))
        return found

    @cached_property
    def _by_run(self) -> Floats:
        """Runs × terms × topics: how each other run would change the coefficients."""
        measurement, rows = self.measurement, self.sample.rows
        n_parts = np.array(list(map(len, measurement.topics.sources)))
        differences = measurement.runs.differences(
            measurement.counts[rows], measurement.as_given[rows], self.responses, n_parts
        )
        return np.array([self.regression.solve(each)[0] for each in differences])


def _summed(by_topic: Floats, sums: Floats | None) -> Floats:
    """Add along the last axis. A topic that has only NaN spoils only the sums that it is in."""
    if sums is None:
        return by_topic
    return np.stack([by_topic[..., column > 0].sum(axis=-1) for column in sums.T], axis=-1)
