"""What the solvers share: their answer and its record, their safe step and their momentum."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple, NotRequired, TypeAlias, TypedDict

import numpy as np
from msgspec import Meta

from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.records import Amount
from latentia.core.storage.snapshot import Schema
from latentia.matrices.algebra.sparse import Factors
from latentia.matrices.files.sheets import Source
from latentia.matrices.offsets import Offsets

#: What a solver has to work with.
Context: TypeAlias = tuple[np.random.Generator, ThreadPool, Checkpoint]

SAFE_STEP = 1.0  # thresholding converges for any step below 2, and with momentum up to 1


class Solution(Schema):
    """The answer, and how it was reached. ``residuals`` are ‖Π(X − A)‖ / ‖Π(A)‖, by iteration."""

    factors: Factors
    converged: bool
    residuals: list[float]
    step: float

    def times(self, scale: float) -> Solution:
        """Return the solution for a multiple of the data."""
        return Solution(self.factors.times(scale), self.converged, self.residuals, self.step)


class Outcome(NamedTuple):
    """A solution on the scale of the entries that the solver was given.

    ``facts`` are JSON values. Their "offsets" says whether offsets are added to the factors: the
    solver's own, or else the baseline.
    """

    solution: Solution
    facts: dict[str, Any]
    own_offsets: Offsets | None = None


class _Summary(TypedDict):
    converged: bool
    offsets: bool
    feature_names: NotRequired[list[str]]
    #: A data frame's column labels, where they are not all text.
    labels: NotRequired[list[str]]
    #: Its index, or nothing if that counts from 0.
    row_labels: NotRequired[list[str]]
    #: For its rows and its columns, the name of labels that are whole numbers.
    id_names: NotRequired[tuple[str | None, str | None]]
    source: NotRequired[Source]


class PresenceSummary(_Summary):
    """The layout of what a model file records of a fit to entries of one value."""

    residuals: list[Amount]


class FitSummary(_Summary):
    """The layout of what a model file records of any other fit."""

    residuals: Annotated[list[Amount], Meta(min_length=1)]
    validation: NotRequired[list[tuple[float, float]]]
    times_worse_than_means: NotRequired[Amount]


def momentum(age: int) -> float:
    """Return Nesterov's weight on the last move, so many steps after a restart."""
    return age / (age + 3)
