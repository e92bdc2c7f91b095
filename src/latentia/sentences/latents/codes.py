"""Discrete latents as a row of sites, each of which holds one of a few values.

A site is one coordinate for categories, bits and counts, and a block of coordinates for a one-hot
code or a row of a codebook.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

#: From the chains that they belong to, and latents [L, N, Z], to a log density up to a constant.
LogTarget = Callable[[Tensor, Tensor], Tensor]

_NUMBERS_AT_ONCE = 1 << 24  # in the latents of one step of a sweep
_SAME_KEY = 1e-9  # keys are sums of doubles, so equal values differ by rounding alone
#: Sites are made wider only if that takes this share off the log of the number of codes. Joining
#: the halves of a one-hot block takes off over a third, and rare pairs that no draw shows, less.
_WORTH_JOINING = 0.3
_ROUNDED = 1e-4  # how far a straight-through estimator's arithmetic may leave a code
_MAX_SEEN_ONCE = 2  # values at a site. More, and others are likely not to have been drawn at all


def _keys(blocks: Tensor) -> Tensor:
    """Return a number for each block [..., width], which no other block is likely to share."""
    generator = torch.Generator().manual_seed(0)
    weights = 1 + torch.rand(blocks.shape[-1], generator=generator, dtype=torch.float64)
    return (blocks.double() * weights.to(blocks.device)).sum(-1)


def distinct(blocks: Tensor) -> tuple[Tensor, Tensor]:
    """Return the distinct rows of blocks [N, width], and how often each is there."""
    _, places, counts = _keys(blocks).unique(return_inverse=True, return_counts=True)
    rows = blocks.new_zeros(len(counts), blocks.shape[1])
    rows[places] = blocks
    return rows, counts


class Codes:
    """Every combination of the sites' values. Each table is [values, width]."""

    def __init__(self, tables: Sequence[Tensor]) -> None:
        self.tables = [table[_keys(table).argsort()] for table in tables]
        self.sizes = torch.tensor([len(table) for table in tables], device=tables[0].device)
        self._values = pad_sequence(self.tables, batch_first=True)
        self._keys = pad_sequence([_keys(each) for each in self.tables], True, math.inf)
        self.count = math.prod(self.sizes.tolist())
        #: The codes that one sweep looks at: each value of each site.
        self.n_neighbours = int(self.sizes.sum())

    @classmethod
    def seen_in(cls, draws: Tensor) -> Codes | None:
        """Work the sites out from draws [N, Z]. None if these do not show all the values."""
        size = draws.shape[1]
        best = None
        for width in (n for n in range(1, size + 1) if size % n == 0):
            sites = [distinct(block) for block in draws.split(width, dim=1)]
            if sum(int((counts == 1).sum()) for _, counts in sites) > _MAX_SEEN_ONCE * len(sites):
                continue
            codes = cls([rows for rows, _ in sites])
            if best and math.log(codes.count) >= (1 - _WORTH_JOINING) * math.log(best.count):
                continue
            # Sites that share a fixed sum, as in a permutation, cannot change one at a time.
            if _has_one_sum(codes.uniform(len(draws))) or not _has_one_sum(draws):
                best = codes
        return best

    def latents(self, indices: Tensor) -> Tensor:
        """Turn each site's index [..., S] into latents [..., Z]."""
        sites = torch.arange(len(self.sizes), device=indices.device)
        return self._values[sites, indices].flatten(-2)

    def indices(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """Return each site's index [..., S], and whether each latent is among the codes."""
        keys = _keys(z.reshape(-1, len(self.sizes), self._values.shape[2])).T.contiguous()
        found = torch.searchsorted(self._keys, keys - _SAME_KEY).minimum(self.sizes[:, None] - 1)
        is_code = ((self._keys.gather(1, found) - keys).abs() <= _SAME_KEY).all(0)
        return found.T.reshape(*z.shape[:-1], -1), is_code.view(z.shape[:-1])

    def snapped(self, z: Tensor) -> Tensor:
        """Return latents with each site that is a value but for rounding put on that value."""
        if not z.is_floating_point() or self.indices(z)[1].all():
            return z
        blocks = z.reshape(-1, len(self.sizes), self._values.shape[2]).clone()
        for site, table in enumerate(self.tables):
            nearest = table[torch.cdist(blocks[:, site].double(), table.double()).argmin(1)]
            is_near = (nearest - blocks[:, site]).abs().amax(1) < _ROUNDED
            blocks[is_near, site] = nearest[is_near]
        return blocks.view_as(z)

    def random_indices(self, *shape: int) -> Tensor:
        """Draw each site's index [*shape, S], all values being alike."""
        shares = torch.rand(*shape, len(self.sizes), dtype=torch.float64, device=self.sizes.device)
        return (shares * self.sizes).long()

    def uniform(self, *shape: int) -> Tensor:
        """Draw latents [*shape, Z], all codes being alike."""
        return self.latents(self.random_indices(*shape))

    def numbered(self, numbers: Tensor) -> Tensor:
        """Return the codes that have these numbers, from 0 to ``count`` − 1."""
        places = self.sizes.cumprod(0) // self.sizes
        return self.latents(numbers[..., None] // places % self.sizes)

    def marginals(self, target: LogTarget, starts: Tensor, n_sweeps: int) -> Tensor:
        """Run a Gibbs chain from each start [L, N, Z], and return its marginals [N, L, S, K].

        They are the mean of the conditionals, without the first sweep's if there are more.
        """
        z = starts.clone()
        n_latents, n_chains, _ = z.shape
        total = torch.zeros(n_chains, n_latents, *self._keys.shape, device=z.device)
        for sweep in range(n_sweeps):
            for latent in range(n_latents):
                for site, table in enumerate(self.tables):
                    place = slice(site * table.shape[1], (site + 1) * table.shape[1])
                    probs = _conditionals(target, z, latent, place, table)
                    z[latent, :, place] = table[probs.multinomial(1)[:, 0]]
                    if sweep > 0 or n_sweeps == 1:
                        total[:, latent, site, : len(table)] += probs
        return total / total.sum(-1, keepdim=True)


def _has_one_sum(z: Tensor) -> bool:
    return bool(z.double().sum(-1).std() < 1e-4)


def _conditionals(target: LogTarget, z: Tensor, latent: int, place: slice, table: Tensor) -> Tensor:
    """Return each chain's probabilities [N, K] for one site, given its other sites."""
    n_values = len(table)
    logs = []
    pairs = torch.arange(z.shape[1] * n_values, device=z.device)
    for some in pairs.split(max(1, _NUMBERS_AT_ONCE // z[:, 0].numel())):
        changed = z[:, some // n_values]
        changed[latent, :, place] = table[some % n_values]
        logs.append(target(some // n_values, changed))
    # A chain that is where nothing is possible moves at random.
    return torch.cat(logs).view(-1, n_values).nan_to_num(-1e30, -1e30, -1e30).softmax(1).float()


@dataclass(frozen=True)
class MeanFieldMixture:
    """For each of N owners, a mixture of M distributions under which the sites are independent."""

    codes: Codes
    probs: Tensor  # [N, M, L, S, K]
    log_shares: Tensor  # [N, M]

    @classmethod
    def around(cls, codes: Codes, marginals: Tensor) -> MeanFieldMixture:
        """Mix chains' marginals [N, C, L, S, K] evenly with their mean, and flatter copies of all.

        The mean serves best where the chains share a mode, and the copies have heavier tails.
        """
        if marginals.shape[1] > 1:
            marginals = torch.cat([marginals, marginals.mean(1, keepdim=True)], dim=1)
        flatter = marginals.sqrt() / marginals.sqrt().sum(-1, keepdim=True)
        probs = torch.cat([marginals, flatter], dim=1)
        return cls(codes, probs, probs.new_zeros(probs.shape[:2]).log_softmax(1))

    def draw(self, owners: Tensor, parts: Tensor | None = None) -> Tensor:
        """Return latents [L, N, Z], from these parts of the mixtures or from the whole."""
        if parts is None:
            parts = self.log_shares[owners].exp().multinomial(1)[:, 0]
        probs = self.probs[owners, parts]
        indices = probs.flatten(0, -2).multinomial(1).view(probs.shape[:-1])
        return self.codes.latents(indices.transpose(0, 1))

    def log_parts(self, owners: Tensor, z: Tensor) -> Tensor:
        """Return the log probability [N, M] of latents [L, N, Z] under each part."""
        indices, is_code = self.codes.indices(z)
        parts, latents, sites = (torch.arange(n, device=z.device) for n in self.probs.shape[1:4])
        each = self.probs[
            owners[:, None, None, None],
            parts[:, None, None],
            latents[:, None],
            sites,
            indices.transpose(0, 1)[:, None],
        ]
        return each.double().log().sum((2, 3)).where(is_code.all(0)[:, None], -torch.inf)

    def log_density(self, owners: Tensor, z: Tensor) -> Tensor:
        """Return the log probability of latents [L, N, Z]."""
        return (self.log_parts(owners, z) + self.log_shares[owners]).logsumexp(1)
