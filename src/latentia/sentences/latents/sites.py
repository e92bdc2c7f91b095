"""A latent as a row of sites, such as one for each token, which can be drawn one at a time."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor

from latentia.sentences.latents.codes import Codes
from latentia.sentences.latents.spaces import Space

_MAX_JOINED = 4096  # values of a site that is made of several codes
_EDGE = 30.0  # a log or a logit beyond it is rounded onto the edge of the support


class Sites(ABC):
    """The values of S sites are [N, S] indices of codes, or [N, S, W] real numbers."""

    def __init__(self, space: Space, count: int) -> None:
        self.space, self.count = space, count
        #: Whether the values' density is that of the latents, with no Jacobian.
        self.is_plain = space.is_real or space.codes is not None

    @abstractmethod
    def latents(self, values: Tensor) -> Tensor:
        """Return the latents [N, Z] that the model takes."""

    @abstractmethod
    def values(self, z: Tensor) -> Tensor:
        """Undo :meth:`latents`."""

    @abstractmethod
    def pairs(self, n_rows: int) -> tuple[Tensor, Tensor]:
        """Return two sets of random values, which differ at every site that has a choice."""

    def log_prior(self, values: Tensor) -> Tensor:
        """Return the prior's log density of the values."""
        return self.space.prior.log_prob(self.latents(values)).double()


class CodeSites(Sites):
    """Sites that each hold one of a few codes."""

    def __init__(self, space: Space, codes: Codes) -> None:
        super().__init__(space, len(codes.sizes))
        self.codes = codes
        self.size = int(codes.sizes.max())
        #: Which indices [S, K] stand for a code, where some sites have fewer than others.
        self.allowed = torch.arange(self.size, device=codes.sizes.device) < codes.sizes[:, None]

    def latents(self, values: Tensor) -> Tensor:
        """Look the codes up."""
        return self.codes.latents(values)

    def values(self, z: Tensor) -> Tensor:
        """Return the index of each code, or of one near it."""
        return self.codes.indices(self.codes.snapped(z))[0]

    def pairs(self, n_rows: int) -> tuple[Tensor, Tensor]:
        """Draw codes, all being alike."""
        first, sizes = self.codes.random_indices(n_rows), self.codes.sizes
        steps = 1 + (torch.rand(first.shape, device=sizes.device) * (sizes - 1)).long()
        return first, (first + steps) % sizes


class RealSites(Sites):
    """Sites that each hold a vector, in coordinates that are free of any bounds."""

    def latents(self, values: Tensor) -> Tensor:
        """Map the values onto the prior's support."""
        points = values.flatten(1)
        if not self.space.is_real:
            points = self.space.constrained(points.clamp(-_EDGE, _EDGE))[0]
        return points.to(self.space.encoded.dtype)

    def values(self, z: Tensor) -> Tensor:
        """Undo :meth:`latents`."""
        return self.space.unconstrained(z, _EDGE).reshape(*z.shape[:-1], self.count, -1)

    def pairs(self, n_rows: int) -> tuple[Tensor, Tensor]:
        """Take draws of the prior, or of the encoder if the prior has no sampler."""
        some = torch.randperm(len(self.space.draws))[: 2 * n_rows]
        first, second = self.values(self.space.draws[some]).chunk(2)
        return first, second

    def log_prior(self, values: Tensor) -> Tensor:
        """Return the prior's log density in the free coordinates."""
        logs, points = super().log_prior(values), values.flatten(1)
        if self.space.is_real:
            return logs
        logs = logs + self.space.constrained(points)[1].reshape(len(points), -1).sum(1)
        return logs.where((points.abs() <= _EDGE).all(1), -torch.inf)


def _joined(codes: Codes, n_parts: int) -> Codes:
    """Make one site of every so many, unless it would have too many values."""
    groups = [codes.tables[n : n + n_parts] for n in range(0, len(codes.tables), n_parts)]
    if n_parts == 1 or any(math.prod(map(len, group)) > _MAX_JOINED for group in groups):
        return codes
    parts = map(Codes, groups)
    return Codes([each.numbered(torch.arange(each.count).to(each.sizes)) for each in parts])


def sites_of(space: Space, width: int) -> Sites | None:
    """Cut the latent into sites of so many coordinates. None if it has no such parts."""
    size = space.draws.shape[1]
    if size % width:
        return None
    if codes := space.codes:
        n_parts, rest = divmod(width, codes.tables[0].shape[1])
        return CodeSites(space, codes if rest else _joined(codes, n_parts))
    onto = space.bijection
    if onto is None or not space.is_declared or onto.inverse_shape((size,)) != (size,):
        return None
    return RealSites(space, size // width)
