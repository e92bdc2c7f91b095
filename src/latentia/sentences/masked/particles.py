"""A particle filter over orders, in which a particle is a set of revealed places.

It is the programme of ``subsets.py``, with at most N sets kept at each step. One pass gives all of
a set's successors, and equal successors merge, so an order that is found counts with all those that
join it. N of them are then drawn without replacement, and each one's f is divided by its chance of
being drawn (Horvitz–Thompson). So the result is unbiased, and exact if no step has over N sets.

The sets of the order from left to right are always kept besides. A model that was trained mostly on
that order may owe most of its probability to it, and no sample would find one order in T!.
"""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.sentences.masked import guide
from latentia.sentences.masked.blocks import Blocks
from latentia.sentences.masked.network import Flags


class _Sets(NamedTuple):
    """Particles, sorted by run. Each has three sums, as logs, over the orders that lead to it."""

    runs: Integers
    #: The sum of a random 64-bit number for each revealed place, which stands for the set.
    keys: Integers
    #: Σ p / T!, Σ q, and Σ (p / T!)² / q, for the model's p and the guide's q.
    weights: Floats
    masses: Floats
    squares: Floats

    @property
    def logs(self) -> tuple[Floats, Floats, Floats]:
        return self.weights, self.masses, self.squares


def _distinct(*columns: Integers) -> tuple[Integers, Integers]:
    """Return an order that brings equal rows together, and where each kind starts in it."""
    mixed = columns[0].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + columns[1]
    order = np.argsort(mixed)
    ordered = mixed[order]
    return order, np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))


def _shared(blocks: Blocks, owners: Integers, keys: Integers, revealed: Flags) -> Floats:
    """Return the conditionals, with one pass for a set that several runs of a block have."""
    order, starts = _distinct(owners, keys)
    logs = np.empty(revealed.shape)
    once = blocks.conditionals(owners[order[starts]], revealed[order[starts]])
    logs[order] = np.repeat(once, np.diff(starts, append=len(order)), axis=0)
    return logs


def _merged(sets: _Sets) -> tuple[_Sets, Integers]:
    """Return each run's distinct sets, and where each was first met. They keep that order."""
    order, starts = _distinct(sets.runs, sets.keys)
    firsts = np.minimum.reduceat(order, starts)
    back = np.argsort(firsts)
    sums = [np.logaddexp.reduceat(each[order], starts)[back] for each in sets.logs]
    firsts = firsts[back]
    return _Sets(sets.runs[firsts], sets.keys[firsts], *sums), firsts


def _chances(runs: Integers, masses: Floats, sizes: Integers, sure: Flags) -> Floats:
    """Return min(1, c · mass), with the c for each run at which they add up to its size."""
    sure = sure | (np.bincount(runs, minlength=len(sizes)) <= sizes)[runs]
    while True:
        places = sizes - np.bincount(runs, sure, len(sizes))
        rest = np.bincount(runs, masses * ~sure, len(sizes))
        chances = np.where(sure, 1, masses * places[runs] / np.where(sure, 1, rest[runs]))
        if not (chances > 1).any():
            return chances
        sure |= chances > 1


def _drawn(runs: Integers, chances: Floats, n_runs: int, rng: np.random.Generator) -> Flags:
    """Draw at even steps along each run, so that every parent keeps its share of successors."""
    open_ = np.where(chances < 1, chances, 0)
    ends = np.append(0, np.cumsum(open_))
    shifts = rng.random(n_runs)[runs]
    return np.asarray((chances >= 1) | (np.floor(ends[1:] + shifts) > np.floor(ends[:-1] + shifts)))


def run(
    blocks: Blocks, guides: Floats, owners: Integers, sizes: Integers, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return the log estimate and the effective orders of each of some independent runs.

    A run has its block, in rising order, and its number of particles.
    """
    n_runs, size = len(owners), blocks.size
    marks = np.random.default_rng(0).integers(2**64, size=size, dtype=np.uint64)
    sets = _Sets(np.arange(n_runs), np.zeros(n_runs, np.uint64), *np.zeros((3, n_runs)))
    revealed = np.zeros((n_runs, size), bool)
    for n_hidden in range(size, 0, -1):
        parents, places = np.nonzero(~revealed)
        logs = _shared(blocks, owners[sets.runs], sets.keys, revealed)[parents, places]
        guided = np.log(guide.next_places(guides, owners[sets.runs], revealed)[parents, places])
        steps = logs - np.log(n_hidden)
        successors = _Sets(
            sets.runs[parents],
            sets.keys[parents] + marks[places],
            sets.weights[parents] + steps,
            sets.masses[parents] + guided,
            sets.squares[parents] + 2 * steps - guided,
        )
        sets, firsts = _merged(successors)
        is_prefix = sets.keys == marks[: size - n_hidden + 1].sum()
        chances = _chances(sets.runs, np.exp(sets.masses), sizes + 1, is_prefix)
        kept = _drawn(sets.runs, chances, n_runs, rng)
        raised = (each[kept] - np.log(chances[kept]) for each in sets.logs)
        sets = _Sets(sets.runs[kept], sets.keys[kept], *raised)
        revealed = revealed[parents[firsts[kept]]]
        revealed[np.arange(len(revealed)), places[firsts[kept]]] = True
    with np.errstate(invalid="ignore"):  # no order may be possible
        evenness = np.exp(2 * sets.weights - sets.squares - sets.masses)
    return sets.weights, sizes * np.nan_to_num(evenness)
