"""Test whether a distribution draws from the density that its ``log_prob`` states.

For any other density g, both E_q[g / (q + g)] and E_g[q / (q + g)] equal ∫ q g / (q + g). The
first needs q's sampler and the second does not. So they part if the sampler is wrong, or if
``log_prob`` lacks a constant or a Jacobian. Both terms lie between 0 and 1, so no rare draw can
raise a false alarm. The test is sharpest where g is near q, so g is fitted to q's own draws.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.distributions import Distribution, TransformedDistribution, biject_to, constraints

from latentia.sentences.latents.shapes import declared_support
from latentia.sentences.nn.network import gaussian
from latentia.sentences.probes.outputs import rounding

_DRAWS, _ERRORS, _LEAST_DIFFERENCE = 8192, 6, 0.005  # standard errors, and a margin beyond them
_LEAST_OVERLAP = 0.01  # below it, even a wrong sampler stays within the least difference
_EDGE = 15  # a log or a logit beyond it is near the end of float32


def _support(q: Distribution, draws: Tensor) -> constraints.Constraint | None:
    """Return the support that q declares, or else all of space if its draws seem to fill that."""
    if declared := declared_support(q):
        return declared
    on_a_surface = any(each.std(0).max() < 1e-4 for each in (draws.norm(dim=-1), draws.sum(-1)))
    return None if on_a_surface or draws.eq(draws.round()).all() else constraints.real_vector


def _fitted(q: Distribution, draws: Tensor) -> Distribution | None:
    """Return a normal distribution like the draws, mapped onto q's support if there is a map."""
    try:
        onto = biject_to(_support(q, draws.double()))
    except NotImplementedError:  # as for a discrete latent, or one on a sphere
        return None
    free = onto.inv(draws.double())
    if not torch.equal(free, draws.double()) and not free.abs().max() < _EDGE:
        raise ValueError("draws were rounded onto the edge of the support")
    mean = free.mean(0)
    spread = free.std(0).maximum(1e-6 * (1 + mean.abs()))
    return TransformedDistribution(gaussian(mean, spread.log()), [onto], validate_args=False)


def _terms(q: Distribution, own: Tensor, g: Distribution, theirs: Tensor) -> tuple[Tensor, Tensor]:
    def log_odds(z: Tensor) -> Tensor:
        density = q.log_prob(z.to(own.dtype)).double().nan_to_num(-torch.inf)
        return density - g.log_prob(z.to(theirs.dtype)).double()

    return log_odds(own).neg().sigmoid(), log_odds(theirs).sigmoid()


def disagrees(
    q: Distribution,
    sample: Callable[[torch.Size], Tensor],
    other: Distribution | None = None,
    may_fit: bool = True,
) -> bool | None:
    """Return whether ``sample`` surely does not draw from ``q.log_prob``. None if it is untested.

    ``other`` is a distribution on the same space, which serves as g where none can be fitted,
    or may be.
    """
    shape = torch.Size([max(512, _DRAWS // q.batch_shape.numel())])
    pilot, own = sample(shape), sample(shape)
    try:
        if may_fit and (g := _fitted(q, pilot)) is not None:
            ours, theirs = _terms(q, own, g, g.sample(shape))
        elif other is not None:
            ours, theirs = _terms(q, own, other, other.sample(shape + q.batch_shape))
        else:
            return None
    except ValueError:  # at the edge of the support, rounding decides the density
        return None
    terms = ours - theirs
    error = float(terms.var(0).mean().sqrt()) / math.sqrt(terms.numel())
    if abs(float(terms.mean())) > _ERRORS * error + _LEAST_DIFFERENCE + rounding(own):
        return True
    return False if ours.mean() > _LEAST_OVERLAP else None
