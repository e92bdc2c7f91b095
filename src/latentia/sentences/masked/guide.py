"""A proposal for the order, fitted to each block from a few random orders.

If the predictions were the conditionals of one distribution, every order would give a text the same
probability. Orders differ as far as j helps to predict i by more than i helps j. So regress

    log p(x_i | x_S)  ≈  a_i + Σ over j in S of B_ij

and let i come before j with the odds exp(B_ji − B_ij). The fit decides the variance only: any
proposal that can reach every order leaves the estimate unbiased.
"""

import numpy as np
from scipy.special import log_expit, softmax

from latentia.core.arrays import Floats, Integers
from latentia.sentences.masked.blocks import Blocks
from latentia.sentences.masked.network import Flags

_REACH = 15  # places on each side with a B of their own, which is all of a block of 16
#: The penalty on a B for each place of distance, and the share of the fitted weights that is used.
#: A guide that is too sure adds far more variance than one that is too weak.
_RIDGE, _TRUST = 0.1, 0.85
_FLOOR = -40.0  # nats, at which an impossible token enters the regression
_UNIFORM = 0.02  # of each choice, so that no weight grows much where the fit is wrong


def _helps(revealed: Flags, logs: Floats) -> Floats:
    """Return B. Places out of reach share one coefficient."""
    size = revealed.shape[1]
    helps = np.zeros((size, size))
    for place in range(size):
        seen, values = revealed[~revealed[:, place]], logs[~revealed[:, place], place].clip(_FLOOR)
        distances = np.abs(np.arange(size) - place)
        near, far = (distances > 0) & (distances <= _REACH), distances > _REACH
        features = np.column_stack([seen[:, near], seen[:, far].sum(axis=1) / max(1, far.sum())])
        weights = 1 / (size - seen.sum(axis=1))  # the chance that this place is the next
        features -= np.average(features, axis=0, weights=weights)
        ridge = np.diag(_RIDGE * np.append(distances[near], 1))
        weighted = features.T * weights
        fit = np.linalg.solve(weighted @ features + ridge, weighted @ values)
        helps[place, near], helps[place, far] = fit[:-1], fit[-1] / max(1, far.sum())
    return helps


def fitted(block: Blocks, n_orders: int, rng: np.random.Generator) -> Floats:
    """Return the log weight of letting i come before j in one block, [size, size]."""
    ranks = rng.random((n_orders, 1, block.size)).argsort(axis=2)
    revealed = (ranks < np.arange(block.size)[:, None]).reshape(-1, block.size)
    helps = _helps(revealed, block.conditionals(np.zeros(len(revealed), np.int64), revealed))
    return np.asarray(_TRUST * log_expit(helps.T - helps))


def next_places(guides: Floats, owners: Integers, revealed: Flags) -> Floats:
    """Return the chance that each place is the next, for rows that are sorted by their block."""
    hidden = ~revealed
    parts = np.split(hidden, np.searchsorted(owners, np.arange(1, len(guides))))
    scores = np.concatenate([part @ guide.T for part, guide in zip(parts, guides, strict=True)])
    guided = softmax(np.where(hidden, scores, -np.inf), axis=1)
    return np.asarray((1 - _UNIFORM) * guided + _UNIFORM * hidden / hidden.sum(1, keepdims=True))
