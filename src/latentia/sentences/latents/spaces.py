"""What values a model's latent takes, by what its distributions declare and by what they draw."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.distributions import Distribution, Transform, biject_to, constraints
from torch.distributions.constraints import Constraint
from torch.distributions.transforms import identity_transform

from latentia.sentences.latents.codes import Codes
from latentia.sentences.latents.shapes import Reshaped, base_of, declared_support
from latentia.sentences.nn.network import LatentDecoder

N_DRAWS = 4096  # which show every value of a small codebook, and measure a mass to about 1%
_ENCODED_SENTENCES = 64  # whose posteriors share as many draws
#: The share of repeats that makes a coordinate discrete. Real draws in float32 have under 0.1%.
_REPEATS = 0.05
_PILED = 0.01  # the share of draws on an edge that may move a figure
_MAX_TABLE = 1 << 25  # numbers in the sites' tables together
#: A prior is summed in full up to so many codes, so many at a time.
MAX_SUMMED, _SUMMED_AT_ONCE = 1 << 16, 1024
_WHOLE = 1e-5  # how near one the total must be, to show that no code is missing


def is_within(support: Constraint | None, z: Tensor) -> Tensor:
    """Return whether each latent [..., Z] lies in the support. Without one, any number does."""
    inside: Tensor = (support or constraints.real_vector).check(z)
    return inside.reshape(*z.shape[:-1], -1).all(-1)


def _borrowed(support: Constraint | None, draws: Tensor) -> Constraint | None:
    """Return the encoder's support, if it is the same for all sentences and holds these draws."""
    if support is None or any(isinstance(each, Tensor) for each in vars(base_of(support)).values()):
        return None
    return support if is_within(support, draws).all() else None


def _discrete_coordinates(support: Constraint | None, draws: Tensor) -> Tensor:
    """Return which coordinates are discrete. A support of all the reals is not taken on trust."""
    base = base_of(support)
    if base is None or base is constraints.real:
        if draws.element_size() < 4:  # a short float repeats itself anyway
            return (draws == draws.round()).all(0)
        return (draws.sort(0).values.diff(dim=0) == 0).double().mean(0) > _REPEATS
    return torch.full(draws.shape[1:], base.is_discrete, device=draws.device)


def _declared_codes(support: Constraint | None, draws: Tensor) -> tuple[Codes | None, bool]:
    """Return the codes of a discrete support, and whether they are all that it has."""
    base = base_of(support)
    size = draws.shape[1]
    width = support.shape[-1] if isinstance(support, Reshaped) and support.shape else size
    if base is constraints.one_hot and size * width <= _MAX_TABLE:
        return Codes([torch.eye(width).to(draws)] * (size // width)), True
    if base is constraints.boolean:
        base = constraints.integer_interval(0, 1)
    if base is None or not base.is_discrete or base.event_dim or not hasattr(base, "lower_bound"):
        return None, False
    # Counts have no end, so they are followed far past the largest draw.
    limits = base.lower_bound, getattr(base, "upper_bound", 4 * draws.amax(0) + 32)
    shape = support.shape if isinstance(support, Reshaped) else (size,)
    bounds = (torch.as_tensor(each).long() for each in limits)
    lows, highs = (
        (each if each.numel() == size else each.expand(shape)).flatten().tolist() for each in bounds
    )
    if size * (max(highs) - min(lows)) > _MAX_TABLE:
        return None, False
    ranges = zip(lows, highs, strict=True)
    tables = [torch.arange(low, high + 1)[:, None].to(draws) for low, high in ranges]
    return Codes(tables), hasattr(base, "upper_bound")


def log_total(prior: Distribution, codes: Codes) -> float:
    """Return the log of the sum of the prior over every code."""
    numbers = torch.arange(codes.count, device=codes.sizes.device).split(_SUMMED_AT_ONCE)
    logs = torch.cat([prior.log_prob(codes.numbered(some)) for some in numbers])
    return float(logs.double().logsumexp(0))


@dataclass(frozen=True)
class Space:
    """Where a model's latent lies."""

    prior: Distribution
    has_sampler: bool
    #: The prior's draws [N, Z], or the encoder's if the prior has no sampler.
    draws: Tensor
    #: The encoder's draws [N, Z], for some of the sentences.
    encoded: Tensor
    #: The prior's support, or else the encoder's if that suits the prior.
    support: Constraint | None
    #: Whether the support is the prior's own.
    is_declared: bool
    #: Which coordinates are discrete.
    atoms: Tensor
    codes: Codes | None
    #: Whether ``codes`` has every value that the prior allows.
    is_listed: bool

    @classmethod
    def of(cls, model: LatentDecoder, tokens: Tensor) -> Self:
        """Look at the prior, and at the posteriors of the first of these sentences."""
        prior, q = model.prior(), model.posterior(tokens[:_ENCODED_SENTENCES])
        encoded = q.sample(torch.Size([N_DRAWS // q.batch_shape.numel()])).flatten(0, 1)
        try:
            draws = prior.sample(torch.Size([N_DRAWS])).reshape(N_DRAWS, -1)
        except NotImplementedError:
            draws = encoded
        has_sampler = draws is not encoded
        own = declared_support(prior)
        support = own or _borrowed(declared_support(q), draws)
        atoms = _discrete_coordinates(support, draws)
        if not has_sampler and base_of(support) is constraints.real:
            atoms &= (draws == draws.round()).all(0)  # a very narrow normal repeats itself too
        like = draws.to(encoded) if atoms.all() else draws
        codes, is_listed = _declared_codes(support, like)
        if codes is None and has_sampler and atoms.all() and (codes := Codes.seen_in(like)):
            allowed = bool(is_within(own, codes.uniform(N_DRAWS)).all())
            codes = codes if allowed else None
            if codes and codes.count <= MAX_SUMMED:
                is_listed = math.isclose(log_total(prior, codes), 0, abs_tol=_WHOLE)
        return cls(prior, has_sampler, draws, encoded, support, bool(own), atoms, codes, is_listed)

    @property
    def is_real(self) -> bool:
        """Whether the prior says that any real values will do, and its draws bear that out."""
        is_unbounded = self.is_declared and base_of(self.support) is constraints.real
        return is_unbounded and not self.atoms.any()

    @property
    def is_sphere(self) -> bool:
        """Whether all latents have one length."""
        lengths = self.draws.double().norm(dim=-1)
        return self.has_sampler and not self.atoms.any() and bool(lengths.std() < 1e-4)

    @property
    def is_rounded(self) -> bool:
        """Whether a continuous prior's draws pile up on an edge, as a cold relaxed code's do."""
        if not self.has_sampler or self.atoms.any():
            return False
        edges = [self.draws.amin(0)]
        if base_of(self.support) is not constraints.simplex:  # whose other shares keep the digits
            edges.append(self.draws.amax(0))
        return any((self.draws == edge).double().mean(0).max() > _PILED for edge in edges)

    def allows(self, z: Tensor) -> Tensor:
        """Return where the prior's density can be trusted: its support, or else among its draws."""
        allowed = is_within(self.support, z) & z.isfinite().all(-1)
        if self.has_sampler and not (self.is_declared or self.codes):
            allowed &= ((z >= self.draws.amin(0)) & (z <= self.draws.amax(0))).all(-1)
        return allowed

    def draw_like(self, z: Tensor) -> Tensor:
        """Return fresh draws of the prior, of the shape and the type of z."""
        return self.prior.sample(z.shape[:-1]).reshape(z.shape).to(z)

    @cached_property
    def bijection(self) -> Transform | None:
        """A map from unconstrained real coordinates onto the support, if one is known."""
        if self.is_sphere or self.atoms.any():
            return None
        is_vague = base_of(self.support) in (None, constraints.real)
        is_simplex = is_vague and is_within(constraints.simplex, self.draws.double()).all()
        try:
            onto: Transform = biject_to(constraints.simplex if is_simplex else self.support)
        except NotImplementedError:
            return None
        return onto

    def unconstrained(self, z: Tensor, limit: float) -> Tensor:
        """Undo any bijection. A latent that was rounded onto an edge comes to ±``limit``."""
        points: Tensor = (self.bijection or identity_transform).inv(z.double())
        return points.nan_to_num(0, limit, -limit)

    def constrained(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Apply any bijection. Return the latents, and the logs of its Jacobian."""
        onto = self.bijection or identity_transform
        z = onto(points)
        return z, onto.log_abs_det_jacobian(points, z)
