"""Reference distributions: they lie where a prior's mass does, and their own mass is one.

A prior's modes are searched for from random places, from the encoder's draws, and from the
constants that its ``log_prob`` computes with. Those include the centres of a mixture's parts,
however narrow or far away they are.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from latentia.sentences.latents.chains import code_chain
from latentia.sentences.latents.codes import Codes, MeanFieldMixture
from latentia.sentences.latents.sites import CodeSites
from latentia.sentences.latents.spaces import N_DRAWS, Space
from latentia.sentences.nn.external import may_refuse
from latentia.sentences.probes.outputs import Trace

_AT_ONCE = 512  # latents in one call to a prior, which may have hundreds of parts
_EDGE = 10  # for a log or a logit. Beyond it, float32 rounds a confined latent too coarsely
#: Constants that are weighed as starts, the likeliest that are kept, and starts of each other kind.
_MAX_CONSTANTS, _CLIMBS, _RANDOM_STARTS = 8192, 512, 64
_CLIMBING_STEPS, _WIDENING_STEPS = 40, 6  # enough to go, or to grow, thousands of first steps
_ARRIVED = 1e-3  # the step at which a climb ends
_MAX_ENTRIES = 1 << 20  # in the covariances of all the modes together
_CORRELATED, _MAX_CORRELATED = 4, 128  # the modes that get a full covariance, in so many dimensions
_MAX_DIMENSIONS = 1024  # a reference's cost grows with their square
_HEAVY = 0.25  # the share of draws from Cauchy's distribution, which reaches every scale
_MAX_CHAINS, _MAX_CODES = 32, 1 << 18  # Gibbs chains, and the codes that they try in all


@dataclass(frozen=True)
class Ratios:
    """Logs of the prior's density over a reference's."""

    #: At the reference's draws, and at the prior's own if it has a sampler.
    drawn: Tensor
    own: Tensor | None
    #: The largest at any place that a search came to. Infinite if mass may lie out of its reach.
    largest: float = math.inf


def _constants(space: Space, points: Tensor) -> list[Tensor]:
    """Return the tensors that ``log_prob`` uses alike at two points."""
    calls = []
    for point in points[:2]:
        with Trace(lambda each: each, of_results=False) as operands:
            space.prior.log_prob(point[None])
        calls.append(operands.kept)
    pairs = zip(*calls, strict=False)
    return [first.detach() for first, second in pairs if first.ndim and first.equal(second)]


def _log_prior(space: Space, z: Tensor) -> Tensor:
    logs = torch.cat([space.prior.log_prob(some).reshape(-1) for some in z.split(_AT_ONCE)])
    return logs.double().where(logs.isfinite(), -torch.inf)


def _code_hints(space: Space, codes: Codes) -> Iterator[Tensor]:
    """Yield the likeliest codes under any constants that may be probabilities or logits."""
    n_sites, n_values = len(codes.sizes), int(codes.sizes.max())
    for each in _constants(space, codes.uniform(2)):
        if each.shape[-2:] == (n_sites, n_values):
            yield codes.latents(each.argmax(-1).reshape(-1, n_sites).minimum(codes.sizes - 1))
        elif each.shape[-1] == n_sites and n_values == 2:
            bits = each > (0.5 if each.min() >= 0 else 0)
            yield codes.latents(bits.long().reshape(-1, n_sites).minimum(codes.sizes - 1))


def of_codes(space: Space, codes: Codes) -> Iterator[Ratios]:
    """Hold a discrete prior against its own draws' marginals, a Markov chain, and Gibbs chains."""
    first = torch.zeros(N_DRAWS, dtype=torch.long, device=codes.sizes.device)

    def ratios(g: MeanFieldMixture, z: Tensor) -> Tensor:
        own = [g.log_density(first[: len(some)], some[None]) for some in z.split(_AT_ONCE)]
        return _log_prior(space, z) - torch.cat(own)

    def measured(marginals: Tensor, checked: Tensor | None = None) -> Ratios:
        g = MeanFieldMixture.around(codes, marginals[None])
        drawn = torch.cat([g.draw(some)[0] for some in first.split(_AT_ONCE)])
        own = ratios(g, space.draw_like(drawn)) if space.has_sampler else None
        largest = math.inf if checked is None else float(ratios(g, checked).nan_to_num().max())
        return Ratios(ratios(g, drawn), own, largest)

    def swept(starts: Tensor) -> Tensor:
        return codes.marginals(lambda _, z: _log_prior(space, z[0]), starts[None], 3)

    if space.has_sampler:
        indices = codes.indices(space.draws)[0].T
        counts = [site.bincount(minlength=int(codes.sizes.max())) for site in indices]
        yield measured(torch.stack(counts)[None, None] / len(space.draws))
        chain = code_chain(sites := CodeSites(space, codes))
        drawn = chain.draw(N_DRAWS)
        both = drawn, sites.values(space.draw_like(sites.latents(drawn)))
        logs = [_log_prior(space, sites.latents(each)) - chain.log_prob(each) for each in both]
        yield Ratios(logs[0], logs[1])
    if n_chains := min(_MAX_CHAINS, _MAX_CODES // (3 * codes.n_neighbours)) // 2:
        places = [space.draws[:_RANDOM_STARTS].to(codes.tables[0]), *_code_hints(space, codes)]
        hints = torch.cat(places).unique(dim=0)[:_MAX_CONSTANTS]
        best = hints[_log_prior(space, hints).argsort(descending=True)[:n_chains]]
        others = codes.latents(swept(codes.uniform(n_chains))[:, 0].argmax(-1))
        checked = torch.cat([hints, others]) if space.is_listed else None
        yield measured(swept(torch.cat([best, codes.uniform(n_chains // 2)])), checked)


@dataclass(frozen=True)
class _Normals:
    """A mixture of normal distributions with covariances A Aᵀ, each with a Cauchy twin."""

    means: Tensor
    factors: Tensor
    log_shares: Tensor

    def draw(self) -> Tensor:
        parts = self.log_shares.exp().multinomial(N_DRAWS, replacement=True)
        noise = torch.randn_like(self.means[parts])
        is_heavy = torch.rand_like(noise[:, :1]) < _HEAVY
        noise /= torch.randn_like(noise[:, :1]).abs().where(is_heavy, 1)
        for part in parts.unique():
            noise[parts == part] @= self.factors[part].T
        return self.means[parts] + noise

    def log_density(self, points: Tensor) -> Tensor:
        size = points.shape[1]
        total = torch.full_like(points[:, 0], -torch.inf)
        normal = math.log1p(-_HEAVY) - size / 2 * math.log(2 * math.pi)
        heavy = math.log(_HEAVY) + math.lgamma((size + 1) / 2) - (size + 1) / 2 * math.log(math.pi)
        parts = self.means, self.factors.inverse(), self.log_shares - self.factors.slogdet()[1]
        for mean, inverse, constant in zip(*parts, strict=True):
            squares = ((points - mean) @ inverse.T).square().sum(1)
            both = torch.logaddexp(normal - squares / 2, heavy - (size + 1) / 2 * squares.log1p())
            total = total.logaddexp(both + constant)
        return total


class _Unconstrained:
    """A continuous prior in coordinates that are free of bounds, as far as it can be trusted."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self.of = partial(space.unconstrained, limit=2 * _EDGE)
        onto = space.bijection
        self.is_confined = onto is not None and not onto.inv(space.draws).equal(space.draws)

    def log_density(self, points: Tensor) -> Tensor:
        space = self._space
        exact, jacobian = space.constrained(points)
        z = exact.to(space.draws)
        inside = space.allows(z)
        if self.is_confined:
            inside &= points.abs().amax(1) < _EDGE
        logs = _log_prior(space, z.where(inside[:, None], space.draws[0]))
        return (logs + jacobian.reshape(len(z), -1).sum(1)).where(inside, -torch.inf)

    def gradient(self, points: Tensor) -> Tensor:
        found = []
        with torch.inference_mode(False), torch.enable_grad():
            for some in points.flatten(0, -2).split(_AT_ONCE):
                leaf = some.clone().requires_grad_()
                found.append(torch.autograd.grad(self.log_density(leaf).sum(), leaf)[0])
        return torch.cat(found).nan_to_num(0, 0, 0).view_as(points)

    def ratios(self, reference: _Normals, searched: Tensor | None = None) -> Ratios:
        def at(points: Tensor) -> Tensor:
            return self.log_density(points) - reference.log_density(points)

        space = self._space
        points = reference.draw()
        drawn = at(points)
        own = None
        if space.has_sampler:
            # The identity holds within any set, so draws outside the trusted one count for nothing.
            own = at(self.of(space.draw_like(space.draws)))
            own = own.where(own.isfinite(), torch.inf)
        near_edge = drawn.softmax(0)[points.abs().amax(1) > _EDGE - 2].sum()
        if searched is None or (self.is_confined and (near_edge > 0.005 or not space.is_declared)):
            return Ratios(drawn, own)
        return Ratios(drawn, own, float(at(searched).max()))


def is_resolved(space: Space, z: Tensor) -> Tensor:
    """Return which latents [N, Z] lie so far from any edge that rounding has not moved them."""
    free = _Unconstrained(space)
    return (free.of(z).abs().amax(1) < _EDGE) | (not free.is_confined)


def _starts(space: Space, free: _Unconstrained) -> Tensor:
    """Return where climbs start: the likeliest constants, some draws, and random places."""
    size = space.draws.shape[1]
    draws = free.of(space.draws[:_RANDOM_STARTS])
    rows = [space.draws[:1]]
    for each in _constants(space, space.draws[[0, -1]]):
        layouts = [each[..., None]] if size == 1 else [each, each.transpose(0, -1)]
        rows += [one.reshape(-1, size).to(rows[0]) for one in layouts if one.shape[-1] == size]
    hints = free.of(torch.cat(rows).unique(dim=0)[:_MAX_CONSTANTS])
    hints = hints[free.log_density(hints).argsort(descending=True)[:_CLIMBS]]
    scales = torch.logspace(-0.5, 1, len(draws)).to(draws)[:, None]
    return torch.cat([hints, draws, scales * torch.randn_like(draws)])


def _climbed(free: _Unconstrained, points: Tensor) -> Tensor:
    """Climb by the gradient's signs, with steps that grow until a sign changes, as Rprop does."""
    steps = torch.full_like(points, 0.01)
    before = torch.zeros_like(points)
    for _ in range(_CLIMBING_STEPS):
        if not (moving := steps.amax(1) > _ARRIVED).any():
            break
        signs = torch.zeros_like(points)
        signs[moving] = free.gradient(points[moving]).sign()
        turned = signs * before < 0
        steps = steps * torch.where(turned | (signs == 0), 0.4, 1 + 0.5 * signs * before)
        before = signs.where(~turned, 0)
        points = points + steps * before
    return points


def _widths(free: _Unconstrained, modes: Tensor) -> Tensor:
    """Return each mode's standard deviations, from the curvature at that very distance."""
    widths = torch.full_like(modes, 0.01)
    for _ in range(_WIDENING_STEPS):
        step = widths * torch.randn_like(widths).sign()
        curvature = step * (free.gradient(modes - step) - free.gradient(modes + step)) / 2
        widths = widths / curvature.clamp(0.04, 1e4).sqrt()
    return widths


def _correlated(free: _Unconstrained, means: Tensor, factors: Tensor) -> tuple[Tensor, Tensor]:
    """Fit normal distributions, by regressing the gradient on their own draws."""
    n_modes, size = means.shape
    for _ in range(_WIDENING_STEPS):
        noise = torch.randn(n_modes, max(64, 3 * size), size).to(means)
        noise = torch.cat([noise, -noise], dim=1)
        slopes = free.gradient(means[:, None] + noise @ factors.mT) @ factors
        precision = -torch.linalg.solve(noise.mT @ noise, noise.mT @ slopes)
        values, vectors = torch.linalg.eigh((precision + precision.mT) / 2)
        change = vectors / values.clamp(0.1, 1e4).sqrt()[:, None]
        shift = (slopes.mean(1, keepdim=True) @ change).clamp(-3, 3)
        factors = factors @ change
        means = means + (shift @ factors.mT)[:, 0]
    return means, factors


def _around_modes(free: _Unconstrained, ends: Tensor) -> _Normals:
    """Put a normal distribution on each distinct mode, and fit the largest few in full."""
    widths = _widths(free, ends)
    masses = (free.log_density(ends) + widths.log().sum(1)).clamp(min=-1e30)
    left = masses.argsort(descending=True)
    kept: list[int] = []
    while len(left) and len(kept) < max(1, _MAX_ENTRIES // ends.shape[1] ** 2):
        kept.append(best := int(left[0]))
        left = left[((ends[left] - ends[best]) / widths[best]).square().mean(1) > 0.1]
    means, factors = ends[kept], widths[kept].diag_embed()
    if means.shape[1] > _MAX_CORRELATED:
        return _Normals(means, factors, (masses[kept] / 2).log_softmax(0))
    # A narrow part may sit on a wide one, which no climb ends at.
    wide = torch.eye(means.shape[1]).to(means)[None]
    starts = torch.cat([means[:_CORRELATED], means[:1]]), torch.cat([factors[:_CORRELATED], wide])
    full_means, full_factors = _correlated(free, *starts)
    shares = [(masses[kept] / 2).log_softmax(0), torch.zeros_like(full_means[:, 0]).log_softmax(0)]
    both = torch.cat([means, full_means]), torch.cat([factors, full_factors])
    return _Normals(*both, torch.cat(shares) - math.log(2))


def of_reals(space: Space) -> Iterator[Ratios]:
    """Hold a real prior against one normal distribution like its draws, then one for each mode."""
    if space.draws.shape[1] > _MAX_DIMENSIONS:
        return
    free = _Unconstrained(space)
    draws = free.of(space.draws)
    spread = draws.T.cov().reshape(draws.shape[1], -1)
    if len(spread) > _MAX_CORRELATED:
        spread = spread.diag().diag()
    spread += (1e-6 * spread.diag() + (1e-12 if space.has_sampler else 1)).diag()
    one = draws.mean(0)[None], torch.linalg.cholesky(spread)[None], draws.new_zeros(1)
    yield free.ratios(_Normals(*one))
    has_gradient = False
    with may_refuse(RuntimeError):
        free.gradient(draws[:1])
        has_gradient = True
    if has_gradient:
        starts = _starts(space, free)
        ends = _climbed(free, starts)
        yield free.ratios(_around_modes(free, ends), torch.cat([starts, ends]))
