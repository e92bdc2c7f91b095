"""The codec of a walk, by which any model of a user's is coded.

Its probabilities come from a network that may not repeat its arithmetic on another machine, so
nothing that is coded by it may be stored.
"""

import math
from dataclasses import dataclass

import numpy as np

from latentia.coding.stack import Stack
from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.sentences.own.walks import Walk, filled

_LEAST_SHARE = 1e-30  # so that a group which the model rules out still has weights within it


def _in_groups(weights: Floats) -> Floats:
    """Return weights [N, K] as shares [N, G, W], in groups of about √K. The last is filled up.

    A push then keeps 2√K numbers for a symbol, and each step has the coder's 24 bits to itself.
    """
    n_rows, size = weights.shape
    width = math.isqrt(size - 1) + 1
    shares = np.zeros((n_rows, -(-size // width) * width))
    with np.errstate(invalid="ignore"):
        shares[:, :size] = weights / weights.sum(axis=1, keepdims=True, dtype=np.float64)
    if not (shares >= 0).all():
        raise LatentiaError("The model gives probabilities that are NaN, or all zero. Audit it.")
    return shares.reshape(n_rows, shares.shape[1] // width, width) + _LEAST_SHARE


def _places(shares: Floats, groups: Integers, size: int) -> list[tuple[Integers, Floats]]:
    """Return the rows in full groups and those in the last, each with the shares in their groups.

    The coder gives every symbol some probability, so the filling must not be among them.
    """
    _, n_groups, width = shares.shape
    full, last = np.flatnonzero(groups < n_groups - 1), np.flatnonzero(groups == n_groups - 1)
    n_left = size - (n_groups - 1) * width
    return [(full, shares[full, groups[full]]), (last, shares[last, -1, :n_left].copy())]


@dataclass(frozen=True)
class Walked:
    """A table of so many rows, under the walk that draws it."""

    n_rows: int
    walk: Walk

    def push(self, stack: Stack, value: Integers) -> None:
        """Add the cells that the walk comes to, the last of them first."""
        steps: list[tuple[Integers, Floats]] = []

        def look_up(rows: Integers, columns: Integers, weights: Floats) -> Integers:
            symbols = np.array(value[rows, columns])
            shares = _in_groups(weights)
            groups, places = np.divmod(symbols, shares.shape[2])
            steps.append((groups, shares.sum(axis=2)))
            for some, within in _places(shares, groups, weights.shape[1]):
                steps.append((places[some], within))
            return symbols

        self.walk(look_up)
        for symbols, weights in reversed(steps):
            stack.push(symbols, weights)

    def pop(self, stack: Stack) -> Integers:
        """Take a table off."""

        def decode(_rows: Integers, _columns: Integers, weights: Floats) -> Integers:
            shares = _in_groups(weights)
            groups = stack.pop(shares.sum(axis=2))
            symbols: Integers = groups.astype(np.int64) * shares.shape[2]
            for some, within in _places(shares, groups, weights.shape[1]):
                symbols[some] += stack.pop(within)
            return symbols

        return filled(self.walk, self.n_rows, decode)
