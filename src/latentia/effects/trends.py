"""Shares along a number: curves that stay between 0 and 1, and the observed means beneath them.

A straight line or a spline cannot lie flat at zero and then rise, so it swings below, and makes up
for that by bumps where the data have none. Cutting off the negative part would keep the bumps, and
overstate the mean. So a curve that leaves the range is fitted again, with the same terms b, as
m = clip(bᵀλ, 0, 1) for the λ that solves the equations of least squares,

    Σ_i b(x_i) (m(x_i) − y_i) = 0.

Of all curves in range that agree with the data in those sums, it is the closest to the linear one.
So it keeps the mean, and a curve that barely leaves the range barely changes. The linear curve
solves the same equations, and can stand in for the y_i, with other covariates already allowed for.
"""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from scipy.linalg import orth
from scipy.optimize import minimize

from latentia.core.arrays import Floats, Integers
from latentia.effects.fit import Fit

_ROUNDING = 1e-9  # by which a curve may leave the range, and still be left as it is
#: The pull of λ back to the linear curve's. With noisy data, no curve in range may solve the
#: equations, and the nearest to it would be spikes.
_SLACK = 0.05
_MAX_PERIODS = 20
_LEAST_IN_PERIOD = 5  # documents


def axis_of(fit: Fit, axes: Mapping[str, list[Any]]) -> str | None:
    """Return the number that a trend runs along, if any of these columns is one."""
    numbers = [name for name in fit.scenarios.numbers() if name in axes]
    return max(numbers, key=lambda name: len(fit.scenarios.usual(name)), default=None)


def bends(fit: Fit, axes: Mapping[str, list[Any]]) -> Floats:
    """Return how far the curves in range lie from the linear ones, as combinations × outcomes.

    That is 0 for a curve that stays in range over the documents' values, whichever are asked for.
    """
    coefficients = fit.solution[0]
    shape = [*map(len, axes.values()), coefficients.shape[1]]
    if (name := axis_of(fit, axes)) is None:
        return np.zeros(shape).reshape(-1, shape[-1])
    steps = np.array(fit.scenarios.usual(name))
    nearest = np.searchsorted((steps[1:] + steps[:-1]) / 2, fit.sample.table[name])
    n_steps = len(steps)
    found = []
    for line in _lines(axes, name):
        rows = fit.scenarios.rows(line | {name: [*steps.tolist(), *axes[name]]})
        linear = rows @ coefficients
        moves = np.zeros_like(linear)
        if len(outside := np.flatnonzero((abs(linear[:n_steps] - 0.5) > 0.5 + _ROUNDING).any(0))):
            own = _documents_of(fit, line)
            own = own if own.any() else fit.sample.weights
            weights = np.bincount(nearest, own, n_steps).astype(float)
            basis = _basis(rows, n_steps)
            for k in outside:
                moves[:, k] = _in_range(basis, linear[:, k], weights) - linear[:, k]
        found.append(moves[n_steps:])
    place = list(axes).index(name)
    by_line = np.reshape(found, [*shape[:place], *shape[place + 1 : -1], shape[place], shape[-1]])
    return np.moveaxis(by_line, -2, place).reshape(-1, shape[-1])


def observed(fit: Fit, axes: Mapping[str, list[Any]], name: str) -> list[tuple[Floats, Floats]]:
    """Return each line's periods along a number: their mean values, and periods × mean shares.

    A line has the documents with its labels. No other covariate is allowed for.
    """
    cells, responses = fit.sample.table[name], fit.responses
    found = []
    for line in _lines(axes, name):
        weights = _documents_of(fit, line)
        rows = np.flatnonzero(weights * (min(axes[name]) <= cells) * (cells <= max(axes[name])))
        members = np.eye(_MAX_PERIODS)[periods_of(cells[rows], _MAX_PERIODS)].T * weights[rows]
        members = members[members.any(axis=1)]
        members /= members.sum(axis=1, keepdims=True)
        found.append((members @ cells[rows], (members @ responses[rows]).clip(0, 1)))
    return found


def periods_of(cells: Floats, most: int, weights: Floats | None = None) -> Integers:
    """Return each value's period: its own if they are few, and else a run of about equal weight."""
    distinct, places = np.unique(cells, return_inverse=True)
    n_periods = int(np.clip(len(cells) // _LEAST_IN_PERIOD, 2, most))
    if len(distinct) <= n_periods:
        return places
    sizes = np.bincount(places, weights)
    runs = ((np.cumsum(sizes) - sizes / 2) * n_periods / sizes.sum()).astype(np.int64)
    return np.unique(runs.clip(max=n_periods - 1), return_inverse=True)[1][places]


def _lines(axes: Mapping[str, list[Any]], name: str) -> list[dict[str, list[Any]]]:
    """Return each combination of the other columns' values."""
    others = {other: values for other, values in axes.items() if other != name}
    return [
        {other: [value] for other, value in zip(others, values, strict=True)}
        for values in product(*others.values())
    ]


def _documents_of(fit: Fit, line: Mapping[str, list[Any]]) -> Floats:
    """Return the weights of the rows that have a line's labels, and 0 for the rest."""
    weights = fit.sample.weights
    for name, (value,) in line.items():
        if fit.scenarios.is_listed(name):
            weights = weights * np.asarray(fit.sample.table[name] == value)
    return weights


def _basis(rows: Floats, n_steps: int) -> Floats:
    """Return a constant and the terms that vary, with a mean square of 1 over the first steps."""
    centred = rows - rows[:n_steps].mean(axis=0)
    sizes = np.linalg.norm(centred[:n_steps], axis=0)
    varies = sizes > _ROUNDING * np.linalg.norm(rows[:n_steps], axis=0)
    centred = centred[:, varies] / sizes[varies]
    turn = np.linalg.lstsq(centred[:n_steps], orth(centred[:n_steps], _ROUNDING), _ROUNDING)[0]
    return np.column_stack([np.ones(len(rows)), centred @ turn * np.sqrt(n_steps)])


def _in_range(basis: Floats, linear: Floats, weights: Floats) -> Floats:
    """Fit the curve to the first rows, which have the ``weights``, and return it for every row."""
    weights = weights / weights.sum()
    known, shares = basis[: len(weights)], linear[: len(weights)]
    if not 0 < (mean := weights @ shares) < 1:
        return np.full(len(linear), np.clip(mean, 0, 1))
    centred = known - weights @ known  # so that the mean has no slack
    held = (weights + weights.mean()) / 2  # where there are no documents too
    stiffness = _SLACK * (centred.T * held) @ centred
    scale = np.abs(shares).max()

    def loss(change: Floats) -> tuple[float, Floats]:
        """Return the convex function whose slope is the equations, in units of the scale."""
        free = shares + scale * known @ change
        curve = free.clip(0, 1)
        misfit = weights @ (curve * (free - curve / 2) - shares * free) / scale**2
        slope = known.T @ (weights * (curve - shares)) / scale + stiffness @ change
        return float(misfit + change @ stiffness @ change / 2), slope

    found = minimize(loss, np.zeros(basis.shape[1]), jac=True, method="BFGS", tol=_ROUNDING)
    return np.asarray(linear + scale * basis @ found.x).clip(0, 1)
