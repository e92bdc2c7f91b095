"""Test whether a prior integrates to one. Every figure is off by the log of its mass Z.

Few codes are summed. Otherwise the prior's density p is held against a reference g of known mass.

- With a sampler, E_g[p / (p + g)] = Z · E_p[g / (p + g)], which is bridge sampling (Meng and Wong
  1996). Both terms are bounded, and g need only overlap p.
- Without one, Z = E_g[p / g]. A mean above one is proof whatever g misses. A mean below one counts
  only if g covers every place that a search for modes came to.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import torch
from scipy.optimize import brentq
from torch import Tensor
from torch.distributions import (
    Categorical,
    Distribution,
    Independent,
    MultivariateNormal,
    Normal,
    OneHotCategorical,
)

from latentia.sentences.latents.shapes import Flat
from latentia.sentences.latents.spaces import MAX_SUMMED, N_DRAWS, Space, log_total
from latentia.sentences.probes import references
from latentia.sentences.probes.outputs import rounding

#: Distributions that normalise whatever parameters they are given.
_STANDARD = (Normal, MultivariateNormal, Categorical, OneHotCategorical)
_ERRORS, _LEAST_DIFFERENCE = 6, 0.01  # standard errors, and the share of the mass beyond them
_PRECISE = 0.05  # the relative standard error at which a mass counts as measured
_CUTS = 5, 50  # weights are cut at each of these, so that no rare draw raises a false alarm
_INCREDIBLE = 1e6  # by Markov's inequality, a right prior's mean weight passes it once in so many
_TOO_LITTLE = 0.9  # without a sampler. Above it, tails that no draw reached may hold the rest
_COVERED = N_DRAWS / 20  # the largest weight, over the mean, that the draws are sure to meet


@dataclass(frozen=True)
class Mass:
    """What is known of a prior's mass."""

    verdict: Literal["one", "wrong", "unknown"]
    #: The log of the mass that was found, if any was looked for.
    log: float = math.nan
    #: Whether the verdict is on the prior's sampler too.
    is_sampled: bool = False

    def __str__(self) -> str:
        return f"{math.exp(self.log):.3g}" if self.log < 700 else f"exp({self.log:.0f})"


def _error(terms: Tensor) -> float:
    return float(terms.std()) / math.sqrt(len(terms))


def _by_bridge(drawn: Tensor, own: Tensor, slack: float) -> Mass:
    def terms(log_mass: float) -> tuple[Tensor, Tensor]:
        return (drawn - log_mass).sigmoid(), (log_mass - own).sigmoid()

    def imbalance(log_mass: float) -> float:
        first, second = terms(log_mass)
        return float(first.mean() - second.mean())

    reach = 1e6  # nats, which no density is off by
    log_mass = brentq(imbalance, -reach, reach) if imbalance(-reach) > 0 > imbalance(reach) else 0.0
    first, second = terms(0)
    # Terms that are nearly all 0 understate their error, by up to a draw's worth.
    error = math.hypot(_error(first), _error(second), 1 / len(first))
    if abs(imbalance(0)) > _ERRORS * error + slack * float(max(first.mean(), second.mean())):
        return Mass("wrong", log_mass, is_sampled=True)
    return Mass("one", log_mass, True) if error < _PRECISE * first.mean() else Mass("unknown")


def _by_importance(logs: Tensor, largest: float, slack: float) -> Mass:
    log_mass = float(logs.logsumexp(0)) - math.log(len(logs))
    error = _error((logs - log_mass).exp())
    weights = [logs.exp().clamp(max=cut) for cut in _CUTS]
    least = max(float(each.mean()) - _ERRORS * _error(each) for each in weights)
    if least > 1 + slack or log_mass > math.log(_INCREDIBLE):
        return Mass("wrong", log_mass)
    if error < _PRECISE and largest - log_mass < math.log(_COVERED):
        if log_mass + _ERRORS * error + slack < math.log(_TOO_LITTLE):
            return Mass("wrong", log_mass)
        if abs(log_mass) < _ERRORS * error + slack:
            return Mass("one", log_mass)
    return Mass("unknown", log_mass)


def _slack(space: Space) -> float:
    """Return the relative difference that counts, given how the prior's arithmetic rounds."""
    logs = space.prior.log_prob(space.draws[:64])
    typical = float(logs.double().nan_to_num(0, 0, 0).abs().median()) if space.has_sampler else 1
    return _LEAST_DIFFERENCE + min(0.3, rounding(logs) * max(1, typical))


def _sampled(space: Space) -> Mass:
    attempts: Iterable[references.Ratios] = ()
    if space.codes:
        attempts = references.of_codes(space, space.codes)
    elif not (space.atoms.any() or space.is_sphere) and (space.bijection or space.has_sampler):
        attempts = references.of_reals(space)
    slack = _slack(space)
    mass = Mass("unknown")
    for ratios in attempts:
        if ratios.own is None:
            mass = _by_importance(ratios.drawn, ratios.largest, slack)
        else:
            mass = _by_bridge(ratios.drawn, ratios.own, slack)
        if mass.verdict != "unknown":
            break
    return mass


def _is_standard(prior: Distribution) -> bool:
    while type(prior) in (Flat, Independent):
        prior = prior.inner if isinstance(prior, Flat) else prior.base_dist  # type: ignore[attr-defined]
    return type(prior) in _STANDARD


def measure(space: Space) -> Mass:
    """Sum the prior if its codes are few, and otherwise sample."""
    if _is_standard(space.prior):
        return Mass("one", 0, is_sampled=True)  # PyTorch's own, in any number of dimensions
    if not space.codes or space.codes.count > MAX_SUMMED:
        return _sampled(space)
    log_mass = log_total(space.prior, space.codes)
    slack = _slack(space)
    if log_mass > slack or (space.is_listed and log_mass < -slack):
        return Mass("wrong", log_mass)
    if space.has_sampler and (sampled := _sampled(space)).verdict != "unknown":
        return sampled
    return Mass("one" if abs(log_mass) <= slack else "unknown", log_mass)


def by_encoder(space: Space, q: Distribution) -> Mass:
    """Look for too much mass where a sound encoder goes, as a negative KL would show it."""
    z = q.sample(torch.Size([max(2, N_DRAWS // q.batch_shape.numel())]))
    logs = (space.prior.log_prob(z).double() - q.log_prob(z).double()).flatten()
    is_sound = logs.isfinite() & references.is_resolved(space, z.flatten(0, 1))
    return _by_importance(logs.where(is_sound, -torch.inf), math.inf, _slack(space))
