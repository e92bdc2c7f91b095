"""The runs of a bracket: particle filters over the orders of each block."""

from collections.abc import Iterator

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats, Integers, offsets
from latentia.core.compute.threads import shards
from latentia.sentences.masked import guide, particles, subsets
from latentia.sentences.masked.blocks import Blocks

#: Orders for a block, and passes for all together, which is more where there are few.
_MOST_ORDERS, _MOST_PASSES = 4096, 1 << 22
#: The orders that a guide is fitted to: a share of the samples, within limits. It is fitted again
#: when that has grown by a factor.
_PILOT_SHARE, _LEAST_PILOT, _MOST_PILOT, _REFITTING = 0.25, 4, 128, 3
_SUCCESSORS_AT_ONCE = 1 << 19
_EXACT = 1e9  # effective samples, for a block that has been summed


class OrderRuns:
    """Unbiased estimates for each block of some groups. A sample is one order's passes."""

    least_size, first_samples = 1, 32

    def __init__(self, groups: list[Blocks], rng: np.random.Generator, may_sum: bool) -> None:
        self._groups, self._rng, self._may_sum = groups, rng, may_sum
        self._starts = offsets(np.array(list(map(len, groups))))
        self.lengths = np.concatenate([np.full(len(each), float(each.size)) for each in groups])
        self.max_samples = max(_MOST_ORDERS, _MOST_PASSES // int(self.lengths.sum()))
        self._guides = [np.zeros((len(each), each.size, each.size), np.float32) for each in groups]
        self._pilots = np.zeros(len(self.lengths), np.int64)
        self._most_runs = 1
        #: The log probability of each block that came to be summed, and NaN for the others.
        self.summed = np.full(len(self.lengths), np.nan)

    def _each(self, chosen: Integers) -> Iterator[tuple[Blocks, Floats, Integers, int]]:
        """Yield each group with its guides, the chosen among its blocks, and its first number."""
        for blocks, guides, start in zip(self._groups, self._guides, self._starts, strict=False):
            own = chosen[(chosen >= start) & (chosen < start + len(blocks))] - start
            if len(own):
                yield blocks, guides, own, int(start)

    def adapt(self, samples: Floats) -> None:
        """Sum the blocks for which that has become the cheaper way, and fit the others' guides."""
        is_cheap = self.lengths <= np.log2(samples * self.lengths).clip(max=subsets.MAX_SIZE)
        to_sum = np.flatnonzero(is_cheap & np.isnan(self.summed) & self._may_sum)
        with progress.task("Summing", int((2 ** self.lengths[to_sum] - 1).sum())) as advance:
            for blocks, _, own, start in self._each(to_sum):
                self.summed[start + own] = subsets.sums(blocks[own], advance).likelihood
        pilots = (_PILOT_SHARE * samples).clip(_LEAST_PILOT, _MOST_PILOT).astype(np.int64)
        to_fit = np.flatnonzero((pilots >= _REFITTING * self._pilots) & np.isnan(self.summed))
        self._pilots[to_fit] = pilots[to_fit]
        with progress.task("Trying orders", len(to_fit)) as advance:
            for blocks, guides, own, start in self._each(to_fit):
                for each in own:
                    block = blocks[each : each + 1]
                    guides[each] = guide.fitted(block, pilots[start + each], self._rng)
                    advance(1)

    def draw(self, sizes: Integers, n_runs: int) -> tuple[Floats, Floats]:
        """Return runs × blocks log estimates, and the effective sample size of each."""
        found = np.full((2, n_runs, len(sizes)), _EXACT)
        found[0] = self.summed
        sampled = np.flatnonzero(np.isnan(self.summed))
        n_passes = int(sizes[sampled] @ self.lengths[sampled]) * n_runs
        with progress.task("Sampling orders", n_passes) as advance:
            for blocks, guides, own, start in self._each(sampled):
                numbers, turns = np.repeat(own, n_runs), np.tile(np.arange(n_runs), len(own))
                for part in shards(sizes[start + numbers] * blocks.size, _SUCCESSORS_AT_ONCE):
                    some, owners = np.unique(numbers[part], return_inverse=True)
                    own_sizes = sizes[start + numbers[part]]
                    found[:, turns[part], start + numbers[part]] = particles.run(
                        blocks[some], guides[some], owners, own_sizes, self._rng
                    )
                    advance(int(own_sizes.sum()) * blocks.size)
        # Runs that all rest on the one order that is always kept agree, but count as one together.
        self._most_runs = max(self._most_runs, n_runs)
        return found[0], found[1].clip(min=1 / self._most_runs)
