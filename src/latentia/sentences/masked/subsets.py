"""Sum over all T! orders of a block, in 2^T passes of the network.

An order matters to a prediction only through the set S that it has revealed. With f(∅) = 1,

    f(S) = Σ over i in S of f(S∖i) · p(x_i | x_(S∖i)),      p(x) = f(all) / T!

The best order has max in place of Σ, and no T!. The ELBO is the mean of log p(x | σ), and that and
its mean square build up in the same way, since any place of S is as likely as another to be last.
"""

import math
from typing import NamedTuple

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats
from latentia.sentences.masked.blocks import Blocks

#: A block of this size takes a million passes, and each further token doubles them.
MAX_SIZE = 20
_SUBSETS_AT_ONCE = 1 << 16


class Sums(NamedTuple):
    """For each block: the logs of the mean and the largest p(x | σ), and its log's moments."""

    likelihood: Floats
    best_order: Floats
    elbo: Floats
    variance: Floats


def _summed(blocks: Blocks, advance: progress.Advance) -> Floats:
    size, n_blocks = blocks.size, len(blocks)
    subsets = np.arange(1 << size)
    counts = np.bitwise_count(subsets)
    total, best = np.full((2, n_blocks, 1 << size), -np.inf)
    total[:, 0] = best[:, 0] = 0
    mean, square = np.zeros((2, n_blocks, 1 << size))
    for n_revealed in range(size):
        level = subsets[counts == n_revealed]
        revealed = (level[:, None] >> np.arange(size) & 1).astype(bool)
        owners = np.repeat(np.arange(n_blocks), len(level))
        logs = blocks.conditionals(owners, np.tile(revealed, (n_blocks, 1)))
        logs = logs.reshape(n_blocks, len(level), size)
        for place in range(size):
            lacking = ~revealed[:, place]
            before, steps = level[lacking], logs[:, lacking, place]
            after = before | 1 << place
            total[:, after] = np.logaddexp(total[:, after], total[:, before] + steps)
            best[:, after] = np.maximum(best[:, after], best[:, before] + steps)
            mean[:, after] += (mean[:, before] + steps) / (n_revealed + 1)
            added = steps * (2 * mean[:, before] + steps)
            square[:, after] += (square[:, before] + added) / (n_revealed + 1)
        advance(len(owners))
    variance = (square[:, -1] - mean[:, -1] ** 2).clip(min=0)
    likelihood = total[:, -1] - math.lgamma(size + 1)
    return np.column_stack([likelihood, best[:, -1], mean[:, -1], variance])


def sums(blocks: Blocks, advance: progress.Advance) -> Sums:
    """Return the exact figures of blocks, and count the passes."""
    parts = blocks.parts(_SUBSETS_AT_ONCE >> blocks.size)
    with np.errstate(invalid="ignore"):  # the log of an impossible order has no variance
        return Sums(*np.vstack([_summed(blocks[part], advance) for part in parts]).T)
