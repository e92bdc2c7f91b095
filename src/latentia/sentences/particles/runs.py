"""The runs of a bracket, each of which is one particle filter."""

from __future__ import annotations

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.compute.threads import shards
from latentia.sentences.bounds.target import Target
from latentia.sentences.latents.sites import CodeSites, sites_of
from latentia.sentences.particles.filtering import Filter
from latentia.sentences.particles.guides import guide_of
from latentia.sentences.particles.reach import Decoder, Reach

#: Particles for a sentence, and decoded tokens for all together, which is more where there are few.
_FIRST, _MOST = (64, 1 << 20), (2048, 1 << 28)
_NUMBERS_AT_ONCE = 1 << 21  # in the particles, or in the guides, that are in memory together
_GUIDING = 0.1  # of the calls to the decoder


def _decoder(target: Target, rows: Integers, width: int) -> Decoder | None:
    tokens = target.tokens(rows)
    sites = sites_of(target.space(tokens), width)
    return Decoder(target, sites, tokens) if sites else None


class FilterRuns:
    """Sentences of one length share a filter and its calls. A particle costs a call a site."""

    least_size = 16

    def __init__(self, target: Target, groups: list[tuple[Integers, Filter]]) -> None:
        self._groups = groups
        self.lengths = np.asarray(target.sentences.lengths, float)
        cost = target.sample_cost * np.mean([each.decoder.sites.count for _, each in groups])
        limits = (max(n, int(tokens // cost)) for n, tokens in (_FIRST, _MOST))
        self.first_samples, self.max_samples = limits

    @classmethod
    def of(cls, target: Target) -> FilterRuns | None:
        """Return the runs, if the longest sentences have latents that come a few at a time."""
        lengths = target.sentences.lengths
        longest = np.flatnonzero(lengths == lengths.max())
        shape = target.at(target.tokens(longest[:2])).shape
        size, n_tokens = shape.numel(), int(lengths.max())
        width = size // shape[0] if len(shape) > 1 else 1 if size % n_tokens else size // n_tokens
        first = _decoder(target, longest, width) if target.n_latents == 1 and size > 2 else None
        if first is None or not Reach.of(first).is_sequential:
            return None
        groups = []
        with progress.task("Encoding", len(lengths)) as advance:
            for rows in target.sentences.by_length(lambda _: len(lengths)):
                if (decoder := _decoder(target, rows, width)) is None:
                    return None
                groups.append((rows, Filter.of(decoder)))
                advance(len(rows))
        return cls(target, groups)

    def adapt(self, samples: Floats) -> None:
        """Do nothing: each draw fits its own guides, in proportion to its samples."""

    def draw(self, sizes: Integers, n_runs: int) -> tuple[Floats, Floats]:
        """Return runs × sentences log estimates, and the effective size of each."""
        results = np.empty((2, n_runs, len(sizes)))
        with progress.task("Filtering", int(sizes @ self.lengths) * n_runs) as advance:
            for rows, whole in self._groups:
                sites = whole.decoder.sites
                n_values = sites.size if isinstance(sites, CodeSites) else 1
                n_numbers = sites.space.draws.shape[1]
                n_calls = int(_GUIDING * sizes[rows].mean() * n_runs * sites.count)
                a_guide = n_numbers * max(n_values, min(n_calls, 512))
                for some in shards(np.full(len(rows), a_guide), _NUMBERS_AT_ONCE):
                    part, own = whole.subset(some), rows[some]
                    guide = guide_of(part.decoder, part.reach, part.chain, n_calls)
                    owners = np.tile(np.arange(len(own)), n_runs)
                    own_sizes, found = sizes[own][owners], []
                    for runs in shards(own_sizes, _NUMBERS_AT_ONCE / (n_numbers + n_values)):
                        found.append(part.run(guide, owners[runs], own_sizes[runs]))
                        advance(int(own_sizes[runs].sum() * self.lengths[own[0]]))
                    results[:, :, own] = np.hstack(found).reshape(2, n_runs, -1)
        return results[0], results[1]
