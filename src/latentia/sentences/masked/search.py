"""Search for the best order of a block that is too long to sum.

Take the sets that an order goes through, and those that differ from one of them by one place. The
best way through all these tries every move of one token to an earlier or a later turn, and makes
many such moves at once. Repeat from there, until the order stays as it is.
"""

from itertools import accumulate

import numpy as np

from latentia.core.arrays import Floats
from latentia.sentences.masked import guide
from latentia.sentences.masked.blocks import Blocks

_PILOT = 8  # orders, for a first guess
_MAX_ROUNDS = 8  # about twice what a sentence takes


def _near(order: list[int], reach: int) -> set[int]:
    """Return, as bits, the sets that come of moving one token by up to so many turns."""
    bits = [1 << place for place in order]
    return {
        subset ^ bit
        for turn, subset in enumerate(accumulate(bits, initial=0))
        for bit in bits[max(0, turn - reach) : turn + reach]
    }


def _best(passes: dict[int, Floats], size: int) -> tuple[float, list[int]]:
    """Return the best order that goes through these sets only, after its log probability."""
    whole = (1 << size) - 1
    ways: dict[int, tuple[float, list[int]]] = {0: (0.0, [])}
    for subset in sorted(passes):  # a set is larger, as a number, than any inside it
        total, order = ways[subset]
        for place, step in enumerate(passes[subset].tolist()):
            after = subset | 1 << place
            is_known = after != subset and (after in passes or after == whole)
            if is_known and (after not in ways or total + step > ways[after][0]):
                ways[after] = total + step, [*order, place]
    return ways[whole]


def best_order(block: Blocks, reach: int, rng: np.random.Generator) -> float:
    """Return log p(x | σ) for the best order that was found. A round costs 2 × reach orders."""
    size = block.size
    order = np.argsort(-guide.fitted(block, _PILOT, rng).sum(axis=1)).tolist()
    passes: dict[int, Floats] = {}
    for _ in range(_MAX_ROUNDS):
        if not (new := sorted(_near(order, reach) - {*passes, (1 << size) - 1})):
            break
        revealed = np.array(
            [[subset >> place & 1 for place in range(size)] for subset in new], bool
        )
        logs = block.conditionals(np.zeros(len(new), np.int64), revealed)
        passes.update(zip(new, logs, strict=True))
        total, order = _best(passes, size)
    return total
