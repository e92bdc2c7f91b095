"""Proposals for the L latents of each sentence. Each has the prior as one of its parts.

The likelihood is at most 1, so no weight then exceeds 1 / the prior's share, and every mode has
some chance of a visit.
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Self

import torch
from torch import Tensor

from latentia.sentences.bounds.target import Target
from latentia.sentences.latents.shapes import declared_support
from latentia.sentences.latents.spaces import Space, is_within

PRIOR_SHARE = 0.3  # of the draws, where the encoder's q is all else that there is


class Proposal(ABC):
    """A distribution over latents, for each of some sentences of one length."""

    #: Whether :meth:`refine` does anything.
    can_search = False
    #: The attributes that have a row for each sentence.
    _per_sentence: ClassVar[tuple[str, ...]] = ("tokens",)

    def __init__(
        self, target: Target, space: Space, tokens: Tensor, prior_share: float = PRIOR_SHARE
    ) -> None:
        self.target, self.space, self.tokens = target, space, tokens
        self.model = target.at(tokens)
        self.max_rows = target.max_rows(tokens.shape[1])
        self._share = prior_share if space.has_sampler else 0.0

    def refine(self, rows: Tensor, n_starts: int, n_steps: int) -> None:  # noqa: B027
        """Fit it more closely to some of the sentences."""

    def subset(self, rows: Tensor) -> Self:
        """Return a proposal for some of the sentences, which can be refined apart from this one."""
        other = copy.copy(self)
        vars(other).update({name: getattr(self, name)[rows] for name in self._per_sentence})
        return other

    def _calls(self, rows: Tensor, z: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield these sentences' tokens and latents, as many as go into one call to the model."""
        for some, own in zip(rows.split(self.max_rows), z.split(self.max_rows, 1), strict=True):
            yield self.tokens[some], own

    def log_joint(self, rows: Tensor, z: Tensor) -> Tensor:
        """Return log p(x, z_1…z_L) for latents [L, N, Z] of these sentences."""
        return torch.cat([self.target.log_joint(*call) for call in self._calls(rows, z)])

    def draw(self, rows: Tensor, quantiles: Tensor) -> tuple[Tensor, Tensor]:
        """Return latents [L, N, Z] and their log density. ``quantiles`` choose the part."""
        z = self._draw_own(rows, (quantiles - self._share) / (1 - self._share))
        if self._share:
            z = self.space.draw_like(z).where((quantiles < self._share)[:, None], z)
        return z, self.log_density(rows, z)

    def log_density(self, rows: Tensor, z: Tensor) -> Tensor:
        """Return the log density of latents [L, N, Z]."""
        own = self._log_own(rows, z)
        if not self._share:
            return own
        prior = self.space.prior.log_prob(z).double().sum(0)
        return torch.logaddexp(prior + math.log(self._share), own + math.log1p(-self._share))

    @abstractmethod
    def _draw_own(self, rows: Tensor, quantiles: Tensor) -> Tensor:
        """Draw from the parts other than the prior."""

    @abstractmethod
    def _log_own(self, rows: Tensor, z: Tensor) -> Tensor:
        """Return the log density of the parts other than the prior."""


class EncoderProposal(Proposal):
    """The encoder's own q beside the prior, for a latent that nothing else is known of."""

    def _draw_own(self, rows: Tensor, quantiles: Tensor) -> Tensor:
        return self._encoded(rows)

    def _encoded(self, rows: Tensor) -> Tensor:
        encoders = map(self.model.posterior, self.tokens[rows].split(self.max_rows))
        return torch.cat([q.sample(torch.Size([self.target.n_latents])) for q in encoders], dim=1)

    def _log_own(self, rows: Tensor, z: Tensor) -> Tensor:
        logs = []
        for tokens, own in self._calls(rows, z):
            q = self.model.posterior(tokens)
            inside = is_within(declared_support(q), own)
            density = q.log_prob(own.where(inside[..., None], q.sample())).double()
            logs.append(density.where(inside & ~density.isnan(), -torch.inf).sum(0))
        return torch.cat(logs)
