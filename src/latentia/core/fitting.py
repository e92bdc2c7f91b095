"""The one loop that runs every iterative fit."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from latentia.core import progress
from latentia.core.errors import LatentiaError


@dataclass(frozen=True)
class Run:
    """How a fit went. ``objective`` holds (pass, training objective per token) pairs."""

    n_iter: int
    converged: bool
    objective: list[tuple[int, float]]


def converge(passes: Iterator[float | None], max_iter: int, tol: float, window: int) -> Run:
    """Take passes until the objective moves by less than ``tol`` a pass, or ``max_iter`` are done.

    Each pass yields the objective per token, or None if it did not measure it. The move is taken
    over the last ``window`` measurements. A ``tol`` of zero never stops early.
    """
    objective: list[tuple[int, float]] = []
    with progress.task("Fitting") as advance:
        for n_iter, value in enumerate(islice(passes, max_iter), start=1):
            advance(1)
            if value is None:
                continue
            if not math.isfinite(value):
                raise LatentiaError(
                    f"The fit broke down at pass {n_iter}: its objective is {value}. "
                    "Scale the counts or the smoothing to ordinary sizes."
                )
            objective.append((n_iter, value))
            if tol > 0 and len(objective) > window:
                passes_at, values = zip(*objective[-1 - window :], strict=True)
                if max(values) - min(values) < tol * (n_iter - passes_at[0]):
                    return Run(n_iter, True, objective)
    return Run(max_iter, False, objective)
