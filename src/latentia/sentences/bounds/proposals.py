"""Proposals for the L latents of each sentence. Each has the prior as one of its parts.

The likelihood is at most 1, so no weight then exceeds 1 / the prior's share, and every mode has
some chance of a visit.
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from latentia.sentences.bounds.spaces import Space, declared_support, is_within
from latentia.sentences.nn.network import LatentDecoder

#: Samples that a sentence is about to get, and the starts and the steps that they are worth.
LEVELS = ((0, 1, 0), (48, 1, 8), (600, 2, 24), (4000, 8, 48))
PRIOR_SHARE = 0.3  # of the draws, where the encoder's q is all else that there is

#: From tokens [N, T] and latents [L, N, Z] to log p(x, z_1…z_L).
LogJoint = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Posterior:
    """What proposals are fitted to: a model with L latents, and the most rows in a call to it."""

    model: LatentDecoder
    space: Space
    n_latents: int
    log_joint: LogJoint
    max_rows: int


class Proposal(ABC):
    """A distribution over latents, for each of some sentences of one length."""

    def __init__(
        self, posterior: Posterior, tokens: Tensor, prior_share: float = PRIOR_SHARE
    ) -> None:
        self.posterior, self.tokens = posterior, tokens
        self._share = prior_share if posterior.space.has_sampler else 0.0

    @property
    def can_search(self) -> bool:
        """Whether :meth:`refine` does anything."""
        return False

    def refine(self, rows: Tensor, n_starts: int, n_steps: int) -> None:  # noqa: B027
        """Fit it more closely to some of the sentences."""

    def rival(self, rows: Tensor) -> Self:
        """Return a proposal for some of the sentences, which can be refined apart from this one."""
        other = copy.copy(self)
        other.tokens = self.tokens[rows]
        return other

    def log_joint(self, rows: Tensor, z: Tensor) -> Tensor:
        """Return log p(x, z_1…z_L) for latents [L, N, Z] of these sentences."""
        size, function = self.posterior.max_rows, self.posterior.log_joint
        parts = zip(rows.split(size), z.split(size, dim=1), strict=True)
        return torch.cat([function(self.tokens[some], own) for some, own in parts])

    def draw(self, rows: Tensor, quantiles: Tensor) -> tuple[Tensor, Tensor]:
        """Return latents [L, N, Z] and their log density. ``quantiles`` choose the part."""
        z = self._draw_own(rows, (quantiles - self._share) / (1 - self._share))
        if self._share:
            drawn = self.posterior.space.prior.sample(z.shape[:-1]).reshape(z.shape).to(z)
            z = drawn.where((quantiles < self._share)[:, None], z)
        return z, self.log_density(rows, z)

    def log_density(self, rows: Tensor, z: Tensor) -> Tensor:
        """Return the log density of latents [L, N, Z]."""
        own = self._log_own(rows, z)
        if not self._share:
            return own
        prior = self.posterior.space.prior.log_prob(z).double().sum(0)
        return torch.logaddexp(prior + math.log(self._share), own + math.log1p(-self._share))

    @abstractmethod
    def _draw_own(self, rows: Tensor, quantiles: Tensor) -> Tensor:
        """Draw from the parts other than the prior."""

    @abstractmethod
    def _log_own(self, rows: Tensor, z: Tensor) -> Tensor:
        """Return the log density of the parts other than the prior."""


class Encoded(Proposal):
    """The encoder's own q beside the prior, for a latent that nothing else is known of."""

    def _draw_own(self, rows: Tensor, quantiles: Tensor) -> Tensor:
        return self._encoded(rows)

    def _encoded(self, rows: Tensor) -> Tensor:
        model, shape = self.posterior.model, torch.Size([self.posterior.n_latents])
        parts = self.tokens[rows].split(self.posterior.max_rows)
        return torch.cat([model.posterior(some).sample(shape) for some in parts], dim=1)

    def _log_own(self, rows: Tensor, z: Tensor) -> Tensor:
        size, logs = self.posterior.max_rows, []
        for some, own in zip(rows.split(size), z.split(size, dim=1), strict=True):
            q = self.posterior.model.posterior(self.tokens[some])
            inside = is_within(declared_support(q), own)
            density = q.log_prob(own.where(inside[..., None], q.sample())).double()
            logs.append(density.where(inside & ~density.isnan(), -torch.inf).sum(0))
        return torch.cat(logs)
