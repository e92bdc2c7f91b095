"""Predict every document's codes, from those of the coded documents in other folds.

A fold's predictions come from two steps. Kernel ridge regression scores all the categories at once,
and gives each training document's score without that document in closed form. A logistic regression
on those scores then turns them into chances. It learns how far to trust them, so a useless score
leaves each category at its base rate.

Nothing that is fitted for a fold has seen a code of that fold. So any fault here can cost
precision, and none can bias the corrected estimate.
"""

import numpy as np
from scipy.special import expit, logit

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.correction.features import Features

N_FOLDS = 10
_RIDGE = 0.5  # 0.3 to 1 predicted about equally well
_MOST_LEARNED = 3000  # coded documents that a predictor learns from, at a cost of their cube
_ROWS_AT_ONCE = 5000  # whose kernel with those takes 60 MB
#: The prior deviations of the logistic coefficients that all categories share, and of each
#: category's departure from them. They are in the order of :func:`_predictors`.
_SHARED_PRIOR = np.array([3.0, 1.0, 10.0, 10.0, 5.0])
_OWN_PRIOR = np.array([1.0, 0.01, 2.0, 1.0, 2.0])
_BASE_RATE_ONLY = np.array([0.0, 1.0, 0.0, 0.0, 0.0])
_MAX_STEPS = 30
_LONGEST_STEP = 5.0  # in any document's log odds: Newton's method overshoots with rare cases
_SHORTEST_STEP = 0.1  # after which, converging quadratically, it is close enough


def cross_fitted(features: Features, codes: Codes, rng: np.random.Generator) -> Floats:
    """Return documents × categories: the chance that coders would find each in each."""
    folds = rng.integers(N_FOLDS, size=len(features))
    learned = np.sort(rng.permutation(len(codes.rows))[:_MOST_LEARNED])
    rows, values = codes.rows[learned], codes.values[learned]
    weights = 1 / codes.probability[learned]
    chances = np.empty((len(features), len(codes.categories)))
    labels = np.zeros_like(chances)
    if codes.predictions is not None:
        labels = np.nan_to_num(codes.predictions)
    inverse = np.linalg.inv(features.kernel(rows) + _RIDGE * np.eye(len(rows)))

    with progress.task("Predicting the codes", N_FOLDS) as advance:
        for fold in range(N_FOLDS):
            is_seen = folds[rows] != fold
            seen, found = rows[is_seen], values[is_seen]
            rates = (found.sum(axis=0) + 0.5) / (len(seen) + 1)
            own_inverse = _inverse_of_part(inverse, is_seen)
            duals = own_inverse @ (found - rates)
            left_out = found - duals / own_inverse.diagonal()[:, None]
            known = _predictors(left_out, rates, labels[seen])
            coefficients = _calibrated(known, found.T, weights[is_seen] / weights.mean())
            for part in _parts(np.flatnonzero(folds == fold)):
                scores = rates + features.times(part, seen, duals)
                log_odds = _predictors(scores, rates, labels[part]) @ coefficients[..., None]
                chances[part] = expit(log_odds[..., 0]).T
            advance(1)
    return chances


def _parts(rows: Integers) -> list[Integers]:
    return [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]


def _inverse_of_part(inverse: Floats, is_kept: Floats) -> Floats:
    """Return the inverse of some rows and columns of a matrix, given that of all of it."""
    kept, rest = np.flatnonzero(is_kept), np.flatnonzero(np.logical_not(is_kept))
    across = inverse[np.ix_(rest, kept)]
    lost = across.T @ np.linalg.solve(inverse[np.ix_(rest, rest)], across)
    return np.asarray(inverse[np.ix_(kept, kept)] - lost)


def _predictors(scores: Floats, rates: Floats, labels: Floats) -> Floats:
    """Return categories × documents × (1, base rate, score, best other score, a model's label).

    The best other score matters where a document has only one category.
    """
    rivals = np.zeros_like(scores)
    if scores.shape[1] > 1:
        second, first = np.partition(scores, -2, axis=1)[:, -2:].T[..., None]
        rivals = np.where(scores == first, second, first)
    columns = np.broadcast_arrays(np.ones(1), logit(rates), scores, rivals, labels)
    return np.stack([column.T for column in columns], axis=-1)


def _calibrated(predictors: Floats, values: Floats, weights: Floats) -> Floats:
    """Return each category's coefficients. One with few cases keeps near those of all together."""
    pooled = predictors.reshape(1, -1, predictors.shape[-1])
    repeated = np.tile(weights, len(values))
    shared = _logistic(pooled, values.reshape(1, -1), repeated, _BASE_RATE_ONLY, _SHARED_PRIOR)
    return _logistic(predictors, values, weights, shared[0], _OWN_PRIOR)


def _logistic(
    predictors: Floats, values: Floats, weights: Floats, mean: Floats, deviation: Floats
) -> Floats:
    """Return the posterior modes of a batch of logistic regressions, under one normal prior."""
    precision = deviation**-2
    coefficients = np.tile(mean, (len(values), 1))
    log_odds = predictors @ mean
    for _ in range(_MAX_STEPS):
        chances = expit(log_odds)
        slope = predictors.mT @ (weights * (values - chances))[..., None]
        slope -= (precision * (coefficients - mean))[..., None]
        curvature = predictors.mT @ ((weights * chances * (1 - chances))[..., None] * predictors)
        step = np.linalg.solve(curvature + np.diag(precision), slope)
        moves = (predictors @ step)[..., 0]
        longest = np.abs(moves).max(axis=1, keepdims=True, initial=0)
        part = _LONGEST_STEP / np.maximum(longest, _LONGEST_STEP)
        coefficients += part * step[..., 0]
        log_odds += part * moves
        if longest.max() < _SHORTEST_STEP:
            break
    return coefficients
