"""By how much the prior of the first sites exceeds a chain that is only like it.

The filter's last step settles the difference exactly. To settle it on the way saves samples, but
the prior scores only whole latents, so the later sites have to be cut off or guessed.
"""

import torch
from torch import Tensor

from latentia.sentences.latents.chains import Chain
from latentia.sentences.latents.shapes import AtLength, flat
from latentia.sentences.latents.sites import Sites
from latentia.sentences.nn.external import may_refuse
from latentia.sentences.probes.distributions import is_no_marginal

#: The nats by which it may move in a step, where it is right and where it rests on the guess. A
#: guess must not be able to end a path that is only at odds with the guess.
_TRUSTED, _GUESSED = 3.0, 0.5
_SPLICED, _HARMLESS = 64, 0.2  # pairs of draws, and the nats by which a guess may matter to them


def _can_cut(model: AtLength, sites: Sites) -> bool:
    """Return whether the model's prior of a shorter sentence is that of the first sites."""
    if model.takes_length and sites.is_plain and sites.count == model.length > 1:
        with may_refuse(Exception):  # as a prior of some lengths only, or without a sampler, does
            shorter = (flat(model.own_prior(n)) for n in {1, sites.count // 2, sites.count - 1})
            return not any(is_no_marginal(n, sites.space.prior, sites.space.draws) for n in shorter)
    return False


def _later_sites_matter(sites: Sites, chain: Chain) -> bool:
    """Exchange the ends of some draws, and see whether the prior minds that as the chain does."""
    first, second = sites.values(sites.space.draws[: 2 * _SPLICED]).chunk(2)
    middle = sites.count // 2

    def excess(start: Tensor, end: Tensor) -> Tensor:
        values = torch.cat([start[:, :middle], end[:, middle:]], dim=1)
        return sites.log_prior(values) - chain.log_prob(values)

    changes = excess(first, second) + excess(second, first)
    changes -= excess(first, first) + excess(second, second)
    return bool(changes.nan_to_num(0).abs().mean() > _HARMLESS)


class Correction:
    """The log of the ratio, for particles whose first sites are drawn."""

    def __init__(self, model: AtLength, sites: Sites, chain: Chain) -> None:
        self._model, self._sites, self._chain = model, sites, chain
        self._cuts = not chain.is_exact and _can_cut(model, sites)
        is_right = chain.is_exact or self._cuts or not _later_sites_matter(sites, chain)
        self._limit = _TRUSTED if is_right else _GUESSED

    def __call__(self, values: Tensor, n_drawn: int, chained: Tensor, before: Tensor) -> Tensor:
        """Return it, given the chain's log density of those sites, and what it was a site ago."""
        if self._chain.is_exact:
            return before
        if self._cuts:
            z = self._sites.latents(values).unflatten(1, (self._sites.count, -1))[:, :n_drawn]
            log_prior = flat(self._model.own_prior(n_drawn)).log_prob(z.flatten(1)).double()
        else:
            whole, later = self._chain.completed(values, n_drawn)
            log_prior = self._sites.log_prior(whole) - later
        change = (log_prior - chained - before).nan_to_num(0)
        return before + change.clamp(-self._limit, self._limit)
