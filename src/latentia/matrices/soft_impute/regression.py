"""Predict a tall table's gaps again, by ridge regression on the rest of their rows.

    x̂ = C[:, o] (C[o, o] + ρI)⁻¹ x[o],   for a row's observed columns o

C is the covariance of the table as soft-impute has completed it. The nuclear norm's own regression
has the square root of C in its place, and so leans too little on a closely correlated column.
"""

import numpy as np

from latentia.core.arrays import Floats
from latentia.matrices.algebra.sparse import Factors
from latentia.matrices.entries import Entries
from latentia.matrices.offsets import Offsets
from latentia.matrices.record import Regression

_MAX_COLUMNS = 100  # each row solves a system of this size
_ROWS_PER_COLUMN, _LEAST_SHARE = 2, 0.25  # with less, the covariance is mostly guesswork
_RIDGES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)  # as shares of a standardised column's variance
_USUAL_RIDGE, _FEWEST_TO_CHOOSE_ON = 0.01, 100  # fewer held-out entries would choose by chance
_ROWS_TO_CHOOSE_ON, _ROWS_AT_ONCE = 2000, 200  # which bound the time, and the memory


def suits(entries: Entries) -> bool:
    """Return whether a table is tall and full enough to show its columns' covariance."""
    n_rows, width = entries.shape
    full = len(entries.values) >= _LEAST_SHARE * n_rows * width
    return full and 1 < width <= min(_MAX_COLUMNS, n_rows / _ROWS_PER_COLUMN)


def _dense(entries: Entries) -> Floats:
    table = np.full(entries.shape, np.nan)
    table[entries.rows, entries.columns] = entries.values
    return table


def _covariance(table: Floats, baseline: Offsets, factors: Factors) -> Floats:
    guesses = baseline.at(np.arange(len(table))[:, None], np.arange(table.shape[1]))
    guesses += factors.whole_rows(slice(None))
    completed = np.where(np.isnan(table), guesses, table)
    return np.asarray(completed.T @ completed / len(table))


def _predicted(table: Floats, covariance: Floats, ridge: float) -> Floats:
    weights = []
    for rows in np.array_split(table, len(table) // _ROWS_AT_ONCE + 1):
        seen = ~np.isnan(rows)
        grams = covariance * (seen[:, :, None] & seen[:, None]) + ridge * np.eye(len(covariance))
        weights.append(np.linalg.solve(grams, np.nan_to_num(rows)[..., None])[..., 0])
    return np.asarray(np.concatenate(weights) @ covariance)


def best_ridge(train: Entries, test: Entries, baseline: Offsets, factors: Factors) -> float | None:
    """Return the ρ that best predicts held-out entries, or None if the completion itself does."""
    table = _dense(train)
    covariance = _covariance(table, baseline, factors)
    stride = len(table) // _ROWS_TO_CHOOSE_ON + 1
    test = test.take(test.rows % stride == 0)
    at = test.rows, test.columns
    guesses: dict[float | None, Floats] = {None: baseline.at(*at) + factors.at(*at)}
    for ridge in _RIDGES if len(test.values) >= _FEWEST_TO_CHOOSE_ON else [_USUAL_RIDGE]:
        guesses[ridge] = _predicted(table[::stride], covariance, ridge)[at[0] // stride, at[1]]
    return min(guesses, key=lambda ridge: float(np.linalg.norm(guesses[ridge] - test.values)))


def regressed(
    entries: Entries, baseline: Offsets, factors: Factors, ridge: float
) -> tuple[Factors, Regression]:
    """Return every row's predictions as factors, and what gives those of a new row."""
    covariance = _covariance(table := _dense(entries), baseline, factors)
    left, values, right = np.linalg.svd(_predicted(table, covariance, ridge), full_matrices=False)
    variances, directions = np.linalg.eigh(covariance)
    features = directions * np.sqrt(np.maximum(variances, 0))
    predictions = Factors(left, values, right.T).take(values > 1e-12 * values[0])
    return predictions, Regression(ridge, features.tolist())
