"""A Markov chain over the sites, which stands in for a prior that scores only whole latents.

Where codes are independent or Markov, the chain is read off the prior's own ``log_prob``, and is
the prior. Otherwise it is fitted to draws, and the filter corrects for the difference.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from latentia.sentences.latents.sites import CodeSites, Sites

_CHECKED = 256  # draws, at which a chain has to equal the prior
_SAME = 1e-4  # nats a site
_MAX_NUMBERS = 1 << 27  # in the latents that reading off all the transitions takes
_NUMBERS_AT_ONCE = 1 << 20
_RIDGE = 1e-6  # of a coordinate's variance, which keeps a regression on constant ones solvable


class Chain(ABC):
    """Steps from one site's values to the next one's. At site 0, ``previous`` plays no part."""

    #: Whether the chain is the prior itself.
    is_exact = False

    @abstractmethod
    def log_step(self, site: int, previous: Tensor, value: Tensor) -> Tensor:
        """Return the log density of each value."""

    @abstractmethod
    def likeliest(self, site: int, previous: Tensor) -> Tensor:
        """Return the likeliest value after each previous one."""

    def log_prob(self, values: Tensor) -> Tensor:
        """Return the log density of whole paths."""
        steps = [self.log_step(n, values[:, n - 1], values[:, n]) for n in range(values.shape[1])]
        return torch.stack(steps).sum(0)

    def completed(self, values: Tensor, n_kept: int) -> tuple[Tensor, Tensor]:
        """Follow the first sites by the likeliest steps. Return all, and those steps' logs."""
        values = values.clone()
        logs = torch.zeros(len(values), dtype=torch.float64, device=values.device)
        for site in range(n_kept, values.shape[1]):
            value = self.likeliest(site, values[:, site - 1])
            logs += self.log_step(site, values[:, site - 1], value)
            values[:, site] = value
        return values, logs


@dataclass
class CodeChain(Chain):
    """Each site's probabilities [K, K] after each code, or [1, K] if those are all the same."""

    tables: list[Tensor]
    is_exact: bool = False

    def _rows(self, site: int, previous: Tensor) -> Tensor:
        return previous if len(self.tables[site]) > 1 else torch.zeros_like(previous)

    def probabilities(self, site: int, previous: Tensor) -> Tensor:
        """Return the probabilities [N, K] of the site's codes."""
        return self.tables[site][self._rows(site, previous)]

    def log_step(self, site: int, previous: Tensor, value: Tensor) -> Tensor:
        """Return the log probability of each code."""
        return self.tables[site][self._rows(site, previous), value].log()

    def draw(self, n_paths: int) -> Tensor:
        """Return paths [N, S]."""
        codes = [torch.zeros(n_paths, dtype=torch.int64, device=self.tables[0].device)]
        for site in range(len(self.tables)):
            codes.append(self.probabilities(site, codes[-1]).multinomial(1)[:, 0])
        return torch.stack(codes[1:], dim=1)

    def likeliest(self, site: int, previous: Tensor) -> Tensor:
        """Return the likeliest code after each previous one."""
        return self.tables[site].argmax(1)[self._rows(site, previous)]


def _starts(sites: CodeSites, drawn: Tensor, site: int) -> Tensor:
    """Return for each code a path [K, S] that has it at the site: a drawn one, if there is any."""
    paths = drawn[:1].repeat(sites.size, 1)
    paths[:, site] = torch.arange(sites.size).to(drawn) % sites.codes.sizes[site]
    places = torch.arange(len(drawn)).to(drawn)
    found = torch.full_like(paths[:, 0], -1).scatter_reduce(0, drawn[:, site], places, "amax")
    return drawn[found].where(found[:, None] >= 0, paths)


def _read_off(sites: CodeSites, drawn: Tensor, is_markov: bool) -> CodeChain:
    """Work the steps out from the last site back, as if the prior were Markov, or independent.

    p(a start that ends in i, then j, then j's likeliest end) is p(j | i), times what is known
    already of that end, times a factor that is the same for every j.
    """
    chain = CodeChain([torch.empty(0)] * sites.count, is_exact=True)
    is_known = torch.ones_like(sites.allowed[0])
    for site in reversed(range(sites.count)):
        ends, log_ends = chain.completed(_starts(sites, drawn, site), site + 1)
        starts = _starts(sites, drawn, site - 1) if is_markov and site else drawn[:1]
        pairs = torch.arange(len(starts) * sites.size, device=drawn.device)
        logs = []
        for some in pairs.split(max(1, _NUMBERS_AT_ONCE // sites.space.draws.shape[1])):
            halves = starts[some // sites.size, :site], ends[some % sites.size, site:]
            logs.append(sites.log_prior(torch.cat(halves, dim=1)))
        joint = torch.cat(logs).view(len(starts), -1) - log_ends
        table = joint.where(sites.allowed[site], -torch.inf).softmax(1)
        # A code that no draw shows, and no path was found through, is rare but may be possible.
        rare = (sites.allowed[site] & ~is_known).double() / len(drawn)
        is_known = table.isfinite().all(1)
        table = (table + rare).where(is_known[:, None], sites.allowed[site].double())
        chain.tables[site] = table / table.sum(1, keepdim=True)
        chain.is_exact &= bool(is_known.all())
    return chain


def _agrees(chain: CodeChain, sites: CodeSites, paths: Tensor) -> bool:
    differences = chain.log_prob(paths) - sites.log_prior(paths)
    allowed = _SAME if chain.is_exact else _SAME + sites.size / len(sites.space.draws)
    return bool((differences - differences.median()).abs().max() <= allowed * sites.count)


def _counted(sites: CodeSites, drawn: Tensor, is_markov: bool) -> CodeChain:
    """Count the draws' steps, each row drawn towards how often the site has each code."""
    tables = []
    for site, allowed in enumerate(sites.allowed):
        table = (drawn[:, site].bincount(minlength=sites.size) + allowed).double()[None]
        if is_markov and site:
            steps = sites.size * drawn[:, site - 1] + drawn[:, site]
            counts = steps.bincount(minlength=sites.size**2).view(sites.size, -1)
            table = counts + sites.size * table / table.sum()
        tables.append(table / table.sum(1, keepdim=True))
    return CodeChain(tables)


def code_chain(sites: CodeSites) -> CodeChain:
    """Return the prior as a chain if it is one, and otherwise a chain like its draws."""
    drawn, encoded = (sites.values(each) for each in (sites.space.draws, sites.space.encoded))
    # The encoder's draws go where the sentences need the chain to be right.
    paths = torch.cat([drawn[:_CHECKED], encoded[:_CHECKED], sites.codes.random_indices(_CHECKED)])
    logs = sites.log_prior(paths)
    paths = paths[logs > logs.max() - 100 * sites.count]
    if not sites.space.has_sampler:
        drawn = paths
    can_pair = sites.size**2 * sites.count * sites.space.draws.shape[1] <= _MAX_NUMBERS
    for is_markov in (False, True)[: 1 + can_pair]:
        if len(paths) and _agrees(chain := _read_off(sites, drawn, is_markov), sites, paths):
            return chain
    return _counted(sites, drawn, can_pair)


class NormalChain(Chain):
    """Each site is normal about a linear function of the one before, as in the prior's draws."""

    def __init__(self, sites: Sites) -> None:
        drawn = sites.values(sites.space.draws).transpose(0, 1)
        #: Of each site [S, W], whatever came before it.
        self.means, self.stds = drawn.mean(1), drawn.std(1).clamp(min=1e-12)
        if not sites.space.has_sampler:  # these are the encoder's draws, which may all be alike
            self.stds = self.stds.clamp(min=1)
        scaled = (drawn - self.means[:, None]) / self.stds[:, None]
        before = torch.cat([torch.zeros_like(scaled[:1]), scaled[:-1]])
        ridge = _RIDGE * drawn.shape[1] * torch.eye(drawn.shape[2]).to(drawn)
        self._slopes: Tensor = torch.linalg.solve(before.mT @ before + ridge, before.mT @ scaled)
        left = (scaled - before @ self._slopes).std(1).clamp(min=math.sqrt(_RIDGE))
        if not sites.space.has_sampler:
            self._slopes, left = torch.zeros_like(self._slopes), torch.ones_like(left)
        #: Of each site, given the one before.
        self.step_stds = self.stds * left

    def likeliest(self, site: int, previous: Tensor) -> Tensor:
        """Return the mean after each previous value."""
        scaled = (previous - self.means[site - 1]) / self.stds[site - 1]
        return self.means[site] + self.stds[site] * (scaled @ self._slopes[site])

    def log_step(self, site: int, previous: Tensor, value: Tensor) -> Tensor:
        """Return the log density of each value."""
        return log_normal(value, self.likeliest(site, previous), self.step_stds[site])


def log_normal(value: Tensor, mean: Tensor, std: Tensor) -> Tensor:
    """Return the log density of independent normal coordinates, along the last axis."""
    return -(((value - mean) / std).square() / 2 + std.log() + math.log(2 * math.pi) / 2).sum(-1)


def chain_of(sites: Sites) -> Chain:
    """Return the chain that suits the sites."""
    return code_chain(sites) if isinstance(sites, CodeSites) else NormalChain(sites)
