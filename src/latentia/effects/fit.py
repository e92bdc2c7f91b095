"""A fitted regression of shares on covariates, which every table and chart is made from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

from latentia.core.arrays import Floats
from latentia.effects.averages import Estimand
from latentia.effects.outcomes import Outcomes
from latentia.effects.regression.least_squares import Regression
from latentia.effects.sample import Sample
from latentia.effects.scenarios import Scenarios


@dataclass(frozen=True, eq=False)
class Fit(ABC):
    """Shares and their regression. ``combinations`` has each estimand's row of terms."""

    sample: Sample
    scenarios: Scenarios
    regression: Regression
    estimands: list[Estimand]
    combinations: Floats
    level: float

    @property
    @abstractmethod
    def outcomes(self) -> Outcomes:
        """What the shares are of."""

    @property
    @abstractmethod
    def method(self) -> str:
        """How the shares were measured, and what the intervals leave out."""

    @property
    @abstractmethod
    def responses(self) -> Floats:
        """The sample's rows × outcomes: shares that are right on average, and may be negative."""

    @abstractmethod
    def figures(self, combinations: Floats) -> dict[str, Floats]:
        """Return the columns of a table, each as combinations of the terms × outcomes.

        They are ``estimate``, ``standard_error``, ``lower``, ``upper`` and ``p_value``.
        """

    @property
    def gains(self) -> dict[str, Floats]:
        """Any further columns of the table of effects."""
        return {}

    @cached_property
    def solution(self) -> tuple[Floats, Floats]:
        """The coefficients and the residuals."""
        return self.regression.solve(self.responses)

    @cached_property
    def effects(self) -> dict[str, Floats]:
        """The figures of the estimands."""
        return self.figures(self.combinations)
