"""The sentence networks' layers in strict float32. A row's result depends on that row alone."""

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.compute.allocation import empty
from latentia.core.compute.jit import strict_kernel

_ZERO, _ONE, _TWO = np.float32(0), np.float32(1), np.float32(2)
_LOG2_E = np.float32(1.442695)
_LN2_HIGH = np.float32(0.693359375)
_LN2_LOW = np.float32(-2.1219444e-4)
_TAYLOR = tuple(np.float32(1 / factorial) for factorial in (720, 120, 24, 6, 2, 1, 1))
# Some libraries tell the CPU to flush subnormal numbers. These limits keep values clear of them.
_REACH, _TINY = np.float32(40), np.float32(1e-12)
_COLUMNS = 512  # of a weight matrix, kept in the cache while every row uses them


@strict_kernel
def exp(x: np.float32) -> np.float32:
    """Return e^x to about one part in 10⁷, with x held within ±40."""
    x = min(x, _REACH) if x > -_REACH else -_REACH
    biased = np.int32(x * _LOG2_E + np.float32(127.5))
    power = np.float32(biased) - np.float32(127)
    rest = x - power * _LN2_HIGH - power * _LN2_LOW
    result = _ZERO
    for coefficient in _TAYLOR:
        result = result * rest + coefficient
    return np.float32(result * np.int32(biased << 23).view(np.float32))


@strict_kernel
def _sigmoid(x: np.float32) -> np.float32:
    return _ONE / (_ONE + exp(-x))


@strict_kernel
def _tanh(x: np.float32) -> np.float32:
    return _TWO * _sigmoid(_TWO * x) - _ONE


@strict_kernel
def _accumulate(sums: Floats, x: Floats, weight: Floats, first: int) -> None:
    """Add x @ weight[:, first:] to ``sums``, one input after another."""
    stop, whole = first + len(sums), len(x) - len(x) % 4
    for i in range(0, whole, 4):
        a, b = weight[i, first:stop], weight[i + 1, first:stop]
        c, d = weight[i + 2, first:stop], weight[i + 3, first:stop]
        xa, xb, xc, xd = x[i], x[i + 1], x[i + 2], x[i + 3]
        for j in range(len(sums)):
            sums[j] = sums[j] + xa * a[j] + xb * b[j] + xc * c[j] + xd * d[j]
    for i in range(whole, len(x)):
        for j in range(len(sums)):
            sums[j] += x[i] * weight[i, first + j]


@strict_kernel
def affine(rows: Floats, weight: Floats, bias: Floats) -> Floats:
    """Return ``bias + rows @ weight``."""
    result = empty((len(rows), len(bias)), np.float32)
    result[:] = bias
    for first in range(0, len(bias), _COLUMNS):
        for row in range(len(rows)):
            _accumulate(result[row, first : first + _COLUMNS], rows[row], weight, first)
    return result


@strict_kernel
def lstm_cell(gates: Floats, cells: Floats) -> tuple[Floats, Floats]:
    """Return the next states and cells. The gates are in PyTorch's order."""
    size = cells.shape[1]
    states, after = np.empty_like(cells), np.empty_like(cells)
    for row in range(len(cells)):
        enter, forget, new, leave = gates[row].reshape(4, size)
        for j in range(size):
            cell = _sigmoid(forget[j]) * cells[row, j] + _sigmoid(enter[j]) * _tanh(new[j])
            after[row, j] = cell if abs(cell) > _TINY else _ZERO
        for j in range(size):
            state = _sigmoid(leave[j]) * _tanh(after[row, j])
            states[row, j] = state if abs(state) > _TINY else _ZERO
    return states, after


@strict_kernel
def softmax_weights(logits: Floats) -> Floats:
    """Return float64 weights in proportion to each row's softmax."""
    weights = empty(logits.shape, np.float64)
    for row in range(len(logits)):
        highest = logits[row, 0]
        for j in range(logits.shape[1]):
            highest = logits[row, j] if logits[row, j] > highest else highest
        for j in range(logits.shape[1]):
            weights[row, j] = exp(logits[row, j] - highest)
    return weights


@strict_kernel
def gaussian_weights(grid: Floats, means: Floats, log_stds: Floats) -> Floats:
    """Return float64 weights in proportion to each normal density at the grid's points."""
    weights = empty((len(means), len(grid)), np.float64)
    for row in range(len(means)):
        mean, scale = min(max(means[row], grid[0]), grid[-1]), exp(-log_stds[row])
        for j in range(len(grid)):
            distance = (grid[j] - mean) * scale
            weights[row, j] = exp(-distance * distance / _TWO)
    return weights
