"""What a bracket is made from: a budget, and unbiased runs."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import Protocol

from latentia.core.arrays import Floats, Integers
from latentia.core.estimate import Estimate
from latentia.core.validation import check_float, check_int

#: The methods whose figure is the log of an unbiased estimate.
UNBIASED = ("particle", "importance", "averaged_importance")


@dataclass(frozen=True)
class Budget:
    """The width to reach, and when to give up. Samples are a document's, on average."""

    tolerance: float
    max_seconds: float | None = None
    max_samples: int | None = None
    first_samples: int | None = None
    #: Without ``max_samples``, the most samples are so many times the first.
    max_growth: int | None = None

    @classmethod
    def checked(cls, tolerance: object, max_seconds: object, max_samples: object) -> Budget:
        """Check a caller's settings."""
        return cls(
            check_float("tolerance", tolerance, 1e-9),
            None if max_seconds is None else check_float("max_seconds", max_seconds, 1e-9),
            None if max_samples is None else check_int("max_samples", max_samples, minimum=2),
        )

    def most_samples(self, runs: Runs) -> int:
        """Return the limit on the samples, for these runs."""
        first = self.first_samples or runs.first_samples
        return self.max_samples or (
            self.max_growth * first if self.max_growth else runs.max_samples
        )

    def within(self, deadline: float, n_sharing: int = 1) -> Budget:
        """Return the budget with its share of the time that is left, if it has a limit."""
        left = max(1e-9, deadline - time.monotonic())
        return replace(self, max_seconds=left / n_sharing) if self.max_seconds else self


class Runs(Protocol):
    """Independent, unbiased estimates of the probability of each of some documents."""

    #: The tokens in each document. A sample costs in proportion.
    lengths: Floats
    #: The samples in the smallest run, and those that a document starts with and ends at.
    least_size: int
    first_samples: int
    max_samples: int

    def adapt(self, samples: Floats) -> None:
        """Get ready to take so many samples of each document, at no more than their cost."""

    def draw(self, sizes: Integers, n_runs: int) -> tuple[Floats, Floats]:
        """Return runs × documents log estimates, and the effective sample size of each."""


@dataclass(frozen=True)
class Sampled:
    """Runs for some ``rows`` of an estimate that holds whatever is known without sampling."""

    known: Estimate
    rows: Integers
    runs: Runs
