"""The regression of coded categories, and what the model added to the codes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.effects.averages import leading
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.correction.estimator import Correction
from latentia.effects.coded.correction.weighting import Weighting
from latentia.effects.fit import Fit
from latentia.effects.outcomes import Outcomes

#: What the intervals of each scope are for.
SCOPES = {
    "population": "a wider population of documents like these",
    "corpus": "this corpus alone, as if all of it had been coded",
}
_FEWEST_CODED = 10  # with fewer, some fold's predictor may have nothing to learn from


@dataclass(frozen=True, eq=False)
class Predictions:
    """The ``chances`` of documents × categories, and the ``sources`` that they came from.

    ``topic_word`` has the topics among those.
    """

    chances: Floats
    sources: tuple[str, ...]
    topic_word: Floats


@dataclass(frozen=True, eq=False)
class CodedFit(Fit):
    """The codes of a sample, and predictions of them for every document."""

    codes: Codes
    predictions: Predictions
    scope: str

    @cached_property
    def outcomes(self) -> Outcomes:
        """The categories."""
        return Outcomes.of_categories(self.codes.categories, self.codes.model_labelled)

    @property
    def method(self) -> str:
        """Whose codes the figures are of, and what the intervals are for."""
        coder = "the model that coded them" if self.codes.model_labelled else "the coders"
        return (
            f"Predictions for every document were corrected by the codes of a sample "
            f"({self.codes.description}). The intervals are for {SCOPES[self.scope]}. They hold "
            f"however poor the predictions are, and leave out any bias of {coder}."
        )

    @cached_property
    def used(self) -> Integers:
        """The places in ``codes`` of the documents that are in the regression."""
        used = np.flatnonzero(np.isin(self.codes.rows, self.sample.rows))
        if len(used) < _FEWEST_CODED:
            raise LatentiaError(
                f"Only {len(used)} of the documents that are analysed are coded, and a correction "
                f"needs at least {_FEWEST_CODED}. Code more, and a few hundred if you can."
            )
        return used

    @cached_property
    def weighting(self) -> Weighting:
        """What each of those stands for."""
        rows = np.searchsorted(self.sample.rows, self.codes.rows[self.used])
        return Weighting(self.regression, rows, self.codes.probability[self.used])

    @cached_property
    def values(self) -> Floats:
        """Their codes."""
        return self.codes.values[self.used]

    @cached_property
    def correction(self) -> Correction:
        """The predictions, corrected."""
        return Correction(self.weighting, self.values, self.predictions.chances[self.sample.rows])

    @cached_property
    def sample_alone(self) -> Correction:
        """What the codes say without any model."""
        means = np.average(self.values, axis=0, weights=1 / self.weighting.probability)
        return Correction(self.weighting, self.values, np.tile(means, (len(self.sample.rows), 1)))

    @property
    def responses(self) -> Floats:
        """The corrected predictions."""
        return self.correction.responses

    @property
    def solution(self) -> tuple[Floats, Floats]:
        """The coefficients and the residuals."""
        return self.correction.solution

    def figures(self, combinations: Floats) -> dict[str, Floats]:
        """Return the columns of a table."""
        return self._figures(combinations, self.scope)

    def _figures(self, combinations: Floats, scope: str) -> dict[str, Floats]:
        """Correct the predictions, but go without them for an estimate that they make worse.

        Predictions that help on the whole may still mislead within one group.
        """
        found = self.correction.figures(combinations, self.level, scope)
        is_worse = self.correction.is_worse(self.sample_alone, combinations)
        if len(rows := np.flatnonzero(is_worse.any(axis=1))):
            alone = self.sample_alone.figures(combinations[rows], self.level, scope)
            for name, figures in found.items():
                figures[rows] = np.where(is_worse[rows], alone[name], figures[rows])
        return found

    @property
    def gains(self) -> dict[str, Floats]:
        """``worth`` and ``more_to_halve``, with a gap where no number of documents would do."""
        return {name: np.where(np.isinf(each), np.nan, each) for name, each in self._gains.items()}

    @cached_property
    def _gains(self) -> dict[str, Floats]:
        """For each estimand and category, what the model was worth and what more codes would give.

        ``worth`` is the size of a sample that would be as precise alone. ``more_to_halve`` is
        endless where even a corpus coded in full would not halve the interval. Both take the
        variance from coding n of N documents to go as 1/n − 1/N.
        """
        n_coded, n_rows = len(self.used), len(self.sample.rows)
        uncoded = 1 / n_coded - 1 / n_rows
        total = self.effects["standard_error"] ** 2
        own = total
        if self.scope != "corpus":
            own = self._figures(self.combinations, "corpus")["standard_error"] ** 2
        figures = self.sample_alone.figures(self.combinations, self.level, "corpus")
        alone = figures["standard_error"] ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            worth = 1 / (1 / n_rows + uncoded * own / alone)
            left = 1 - 0.75 * total / own  # of the variance from coding, at half the width
            needed = np.where(left <= 0, np.inf, 1 / (1 / n_rows + uncoded * left))
        return {"worth": worth.round(), "more_to_halve": np.ceil(needed - n_coded)}

    def typical(self, gain: str) -> int | None:
        """Return the median of a gain over the leading estimands, if there is one and it ends."""
        found = self._gains[gain][leading(self.estimands) or slice(None)]
        found = np.sort(found[~np.isnan(found)])
        return int(middle) if len(found) and np.isfinite(middle := found[len(found) // 2]) else None
