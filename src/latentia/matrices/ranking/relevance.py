"""Order the columns that a row has no entry in.

The highest predictions belong to columns that few have rated, and that the row is unlikely ever to
meet. So where rows choose their columns, relevance is the chance of choosing a column times a
logistic function of its prediction, in standard deviations of what the row is likely to choose.
"""

from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.matrices.fitted import FittedMatrix
from latentia.matrices.ranking.presence import PresenceMatrix

_SLOPE = 0.5  # gentle, since most of a hit lies in choosing the column at all


def uses_propensity(matrix: FittedMatrix) -> bool:
    """Return whether relevance is more than the prediction."""
    return not (isinstance(matrix, PresenceMatrix) or matrix.scales) and matrix.propensity.chosen


def taken_by(matrix: FittedMatrix, rows: Integers) -> Any:
    """Return whether some fitted rows have an entry in each column."""
    starts, columns = matrix.seen
    taken = np.zeros((len(rows), matrix.shape[1]), bool)
    for flags, row in zip(taken, rows, strict=True):
        flags[columns[starts[row] : starts[row + 1]]] = True
    return taken


def relevance(matrix: FittedMatrix, predictions: Floats, taken: Any) -> Floats:
    """Return the scores to order whole rows by."""
    if not uses_propensity(matrix):
        return predictions
    weights = matrix.propensity(taken.astype(np.float32))
    weights /= weights.sum(axis=1, keepdims=True)
    above = predictions - np.vecdot(weights, predictions)[:, None]
    spreads = np.sqrt(np.vecdot(weights, above**2))[:, None]
    return np.asarray(weights * (1 + np.tanh(above * (_SLOPE / 2 / (spreads + 1e-300)))))


def best(matrix: FittedMatrix, scores: Any, taken: Any, n_columns: int) -> Integers:
    """Return each row's best columns that are known and not taken, and then -1 for want of more."""
    costs = np.where(taken | ~matrix.observed[1], np.inf, -scores)
    count = min(n_columns, costs.shape[1])
    some = np.sort(np.argpartition(costs, count - 1, axis=1)[:, :count], axis=1)
    order = np.take_along_axis(some, np.take_along_axis(costs, some, 1).argsort(kind="stable"), 1)
    return np.where(np.take_along_axis(costs, order, 1) < np.inf, order, -1)
