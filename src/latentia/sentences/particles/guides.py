"""Proposals for one site: the chain's step, tilted towards what the site's own tokens ask for.

An encoder is often a point mass where the posterior is not, so the tilt is measured on the decoder.
Each proposal keeps the untilted step as one of its parts, which bounds every weight.
"""

import math
from abc import ABC, abstractmethod
from typing import cast

import torch
from torch import Tensor

from latentia.sentences.latents.chains import Chain, CodeChain, NormalChain, log_normal
from latentia.sentences.latents.sites import CodeSites
from latentia.sentences.particles.reach import Decoder, Reach

_ENCODED = 32  # draws of the encoder, for a sentence
_MAX_SWEEPS = 16
#: The least and the most of a code's proposal that is not tilted, by how far the sweeps disagree.
_UNTILTED = 1e-3, 0.5
_ROUNDS, _ROUND_DRAWS = 3, (32, 512)  # of fitting a real site: the least draws, and the most
_NARROWEST = 0.3  # of the prior's spread, for the first round
_HEAVY, _FREEDOM = 0.15, 4  # the share of Student's t, and its degrees of freedom
_WIDENING = 1.1  # since a proposal that is too narrow costs far more than one that is too wide


class Guide(ABC):
    """A proposal for each site of some sentences."""

    #: Likely values of all the sites, which stand for those that are not yet drawn.
    likely: Tensor

    @abstractmethod
    def draw(self, site: int, rows: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
        """Return a value for each of these sentences, and its log density."""


def _encoded(decoder: Decoder) -> Tensor:
    """Return the encoder's draws, as values [sentences, draws, S, …]."""
    rows = torch.arange(len(decoder.tokens), device=decoder.tokens.device)
    return decoder.encoded(rows, _ENCODED)


def _site_logs(decoder: Decoder, reach: Reach, values: Tensor) -> Tensor:
    """Return what each site's tokens give values [sentences, M, S, …], as [sentences, M, S]."""
    rows = torch.arange(len(values), device=values.device).repeat_interleave(values.shape[1])
    logs = reach.by_site(decoder.floored(rows, values.flatten(0, 1)), values.shape[2])
    return logs.view(values.shape[:3])


def _shares(weights: Tensor) -> Tensor:
    return weights / weights.sum(-1, keepdim=True).clamp(min=1e-300)


class CodeGuide(Guide):
    """Tilts by each code's mean likelihood. A sweep of K calls tries every code at every site."""

    def __init__(
        self, decoder: Decoder, sites: CodeSites, reach: Reach, chain: CodeChain, n_calls: int
    ) -> None:
        self._chain = chain
        shape = len(decoder.tokens), sites.count, sites.size
        n_sweeps = min(max(2, n_calls // sites.size), _MAX_SWEEPS)
        total = torch.zeros(shape, dtype=torch.float64, device=decoder.tokens.device)
        for _ in range(n_sweeps):
            order = torch.rand(shape, device=total.device).argsort(2)
            logs = _site_logs(decoder, reach, (order % sites.codes.sizes[:, None]).mT).mT
            latest = torch.empty_like(total).scatter_(2, order, logs).softmax(2) * sites.allowed
            before, total = _shares(total), total + _shares(latest)
        self._tilts = _shares(total)
        # Sweeps agree where a token hears one site alone, and the tilt is then the likelihood.
        disagreement = (_shares(latest) - before).abs().sum(2).mean(1) / 2
        self._untilted = disagreement.clamp(*_UNTILTED)
        encoded = _encoded(decoder).mT
        shares = total.new_full(encoded.shape, 1 / _ENCODED)
        self._encoders = torch.zeros_like(total).scatter_add_(2, encoded, shares)
        self.likely = (self._tilts + self._encoders).argmax(2)

    def draw(self, site: int, rows: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
        """Draw from the tilted step, or else from the step itself or the encoder."""
        step = self._chain.probabilities(site, previous)
        share = self._untilted[rows, None]
        untilted = step + self._encoders[rows, site] * (step > 0)
        weights = (1 - share) * _shares(step * self._tilts[rows, site]) + share / 2 * untilted
        ends = weights.cumsum(1)
        points = ends[:, -1:] * (1 - torch.rand_like(share))
        value = torch.searchsorted(ends, points).clamp(max=ends.shape[1] - 1)
        return value[:, 0], (weights.gather(1, value)[:, 0] / ends[:, -1]).log()


class NormalGuide(Guide):
    """Tilts by a normal factor, which has the moments of the site given its own tokens."""

    def __init__(self, decoder: Decoder, reach: Reach, chain: NormalChain, n_calls: int) -> None:
        self._chain = chain
        encoded = _encoded(decoder)
        mean = encoded.mean(1).where(encoded.isfinite().all(1), chain.means)
        std = encoded.std(1).nan_to_num(0).clamp(_NARROWEST * chain.stds, chain.stds)
        n_draws = min(max(n_calls // _ROUNDS, _ROUND_DRAWS[0]), _ROUND_DRAWS[1])
        for _ in range(_ROUNDS):
            mean, std = self._refitted(decoder, reach, mean[:, None], std[:, None], n_draws)
        self.likely = mean
        precision = (_WIDENING * std).pow(-2).maximum(chain.stds**-2 / 2)
        self._precisions = precision - chain.stds**-2
        self._pulls = mean * precision - chain.means * chain.stds**-2

    def _refitted(
        self, decoder: Decoder, reach: Reach, mean: Tensor, std: Tensor, n_draws: int
    ) -> tuple[Tensor, Tensor]:
        """Weigh draws from a fit and from the prior, half of each, and return their moments."""
        prior = self._chain.means, self._chain.stds
        noise = torch.randn(len(mean), n_draws, *mean.shape[2:]).to(mean)
        is_priors = torch.rand_like(noise[..., :1]) < 0.5
        values = (prior[0] + prior[1] * noise).where(is_priors, mean + std * noise)
        log_prior = log_normal(values, *prior)
        log_ratios = log_prior - torch.logaddexp(log_prior, log_normal(values, mean, std))
        weights = (_site_logs(decoder, reach, values) + log_ratios).softmax(1)[..., None]
        # The old fit counts as a few draws, since one heavy weight would make a point of the new.
        n_effective = 1 / weights.square().sum(1, keepdim=True)
        kept = 1 / (1 + n_effective / (2 + values.shape[-1]))
        centre = kept * mean + (1 - kept) * (weights * values).sum(1, keepdim=True)
        spread = (weights * (values - centre).square()).sum(1, keepdim=True)
        variance = kept * (std.square() + (mean - centre).square()) + (1 - kept) * spread
        return centre[:, 0], variance.sqrt()[:, 0]

    def draw(self, site: int, rows: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
        """Draw from the tilted step, or else from Student's t about the step itself."""
        centre, scale = self._chain.likeliest(site, previous), self._chain.step_stds[site]
        std = (scale**-2 + self._precisions[rows, site]).rsqrt()
        mean = (centre * scale**-2 + self._pulls[rows, site]) * std.square()
        noise = torch.randn_like(mean)
        squares = torch.randn(len(rows), _FREEDOM, device=mean.device).square().mean(1, True)
        is_heavy = torch.rand_like(squares) < _HEAVY
        value = (centre + scale * noise * squares.rsqrt()).where(is_heavy, mean + std * noise)
        size, distances = mean.shape[1], ((value - centre) / scale).square().sum(1)
        constant = math.lgamma((_FREEDOM + size) / 2) - math.lgamma(_FREEDOM / 2)
        constant -= size / 2 * math.log(_FREEDOM * math.pi) + float(scale.log().sum())
        heavy = constant - (_FREEDOM + size) / 2 * (distances / _FREEDOM).log1p()
        tilted = log_normal(value, mean, std)
        return value, torch.logaddexp(heavy + math.log(_HEAVY), tilted + math.log1p(-_HEAVY))


def guide_of(decoder: Decoder, reach: Reach, chain: Chain, n_calls: int) -> Guide:
    """Fit a guide to the decoder's sentences, in about so many calls for each."""
    if isinstance(chain, NormalChain):
        return NormalGuide(decoder, reach, chain, n_calls)
    sites, codes = cast("CodeSites", decoder.sites), cast("CodeChain", chain)
    return CodeGuide(decoder, sites, reach, codes, n_calls)
