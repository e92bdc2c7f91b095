"""Krippendorff's α: one less the disagreement within documents over that between any two codes.

A category's marks are numbers, and two differ by their squared difference. For yes and no that is
the nominal α. Adding up both disagreements over the categories gives one α for all of them, which
for a single label to each document is the nominal α of the labels.
"""

import numpy as np

from latentia.core.arrays import Floats
from latentia.effects.coded.codes import Codes

#: Below this, Krippendorff (2004) would draw not even a tentative conclusion.
TENTATIVE = 0.667
_N_DRAWS = 2000
#: Half a document of each kind, so that full agreement on a few documents is not certain.
_PRIOR = np.array([[0.0, 0, 1], [0, 1, 1]])


def _units(marks: Floats) -> Floats:
    """From coders × documents, return four sums for each document that has two marks or more."""
    marks = marks[:, (~np.isnan(marks)).sum(axis=0) > 1]
    n_marks = (~np.isnan(marks)).sum(axis=0)
    sums = np.nansum(marks, axis=0)
    squares = np.nansum(marks**2, axis=0)
    within = (n_marks * squares - sums**2) / (n_marks - 1)
    return np.column_stack([n_marks, sums, squares, within])


def _disagreements(totals: Floats) -> tuple[Floats, Floats]:
    """Return the observed and the expected, from the totals of :func:`_units` on the last axis."""
    n_marks, sums, squares, within = np.moveaxis(totals, -1, 0)
    return within, (n_marks * squares - sums**2) / np.maximum(1, n_marks - 1)


def n_coded_twice(codes: Codes) -> int:
    """Count the documents that have two coders or more."""
    return int(((~np.isnan(codes.marks[codes.judges])).any(axis=2).sum(axis=0) > 1).sum())


def overall_alpha(codes: Codes) -> float | None:
    """Return α over all categories, or None if no document with two coders has any."""
    marks = np.moveaxis(codes.marks[codes.judges], -1, 0)
    observed, expected = _disagreements(np.array([_units(each).sum(axis=0) for each in marks]))
    return float(1 - observed.sum() / expected.sum()) if expected.sum() > 0 else None


def alpha(marks: Floats, level: float, rng: np.random.Generator) -> tuple[float, float, float]:
    """Return α for coders × documents, with the bounds of a Bayesian bootstrap over documents.

    All three are NaN where the marks do not vary.
    """
    units = _units(marks)
    observed, expected = _disagreements(units.sum(axis=0))
    if expected <= 0:
        return np.nan, np.nan, np.nan
    estimate = float(1 - observed / expected)
    kinds, counts = np.unique(units, axis=0, return_counts=True)
    shapes = np.concatenate([counts, np.full(_PRIOR.shape[1], 0.5)])
    draws = rng.gamma(shapes, size=(_N_DRAWS, len(shapes))) @ np.vstack([kinds, _units(_PRIOR)])
    observed, expected = _disagreements(draws)
    lower, upper = np.quantile(1 - observed / expected, [(1 - level) / 2, (1 + level) / 2])
    return estimate, min(estimate, max(-1.0, float(lower))), max(estimate, float(upper))
