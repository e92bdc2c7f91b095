"""What a matrix with a posterior adds to its predictions: intervals and imputations."""

from functools import partial
from typing import cast

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError, option, warn
from latentia.core.validation import Seed, check_float, check_int, check_random_state
from latentia.matrices.bayesian.posterior import Posterior, Predictive
from latentia.matrices.fitted import Completer, FittedMatrix
from latentia.matrices.ranking.presence import PresenceMatrix

LEVEL = 0.9  # of an interval, by default and in every score


def posterior_of(matrix: FittedMatrix) -> Posterior:
    """Return the draws of a Bayesian model's matrix, unless it only ranks."""
    if isinstance(matrix, PresenceMatrix):
        raise LatentiaError(
            f"Every value in the fit was {matrix.blend.value:g}, so the model only ranks, and "
            "has no intervals, likelihood or imputations. Ask for its predictions, or score "
            "its rankings."
        )
    return cast(Posterior, matrix.folding)


def distributions(matrix: FittedMatrix, rows: Integers, columns: Integers) -> Predictive:
    """Return the distributions of new values at some positions, in the data's units."""
    used: list[Integers] = list(map(np.flatnonzero, matrix.observed))
    centres = matrix.scores_at(rows, columns)
    _, scales, freedoms = posterior_of(matrix).predictive(rows, columns, centres, used)
    units = matrix.scales.spreads[columns] if matrix.scales else 1
    return Predictive(matrix.in_units(centres, columns), scales * units, freedoms)


def intervals(
    matrix: FittedMatrix, predictive: Predictive, columns: Integers, level: float = LEVEL
) -> tuple[Floats, Floats]:
    """Return the lower and the upper ends of central intervals, within any limits."""
    if not 0 < check_float("level", level, 0, 1) < 1:
        raise LatentiaError(f"level must lie between 0 and 1, such as 0.9, and not be {level}.")
    lower, upper = predictive.interval(level)
    return matrix.clipped(lower, columns), matrix.clipped(upper, columns)


def imputers(matrix: FittedMatrix, count: int, seed: Seed) -> list[Completer]:
    """Return functions that each draw whole rows, from draws far apart in the chain."""
    posterior = posterior_of(matrix)
    n_draws = len(posterior.rows)
    count = check_int("n_imputations", count)
    rng = check_random_state(seed)
    if count > n_draws:
        warn(
            f"The model keeps {n_draws} draws, so some of the {count:,} tables share one, and "
            f"differ a little less than they should. Fit it with a larger {option('n_draws')}."
        )
    first = int(rng.integers(n_draws))
    draws = ((first + n * n_draws // count) % n_draws for n in range(count))
    return [partial(posterior.drawn_rows, draw=draw, rng=rng) for draw in draws]
