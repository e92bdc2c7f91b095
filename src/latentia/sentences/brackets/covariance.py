"""The axes that sentences' posteriors share.

A decoder is sensitive to some directions of its latent, whatever the sentence, and they need not be
the coordinates. A proposal with no correlations then wastes most of its samples. One covariance
A Aᵀ is fitted to a few sentences together, by natural gradient steps on their ELBOs, and every
proposal then works along its principal axes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

_STEPS, _RATE, _MEAN_RATE = 24, 0.35, 0.7  # a rate of 1 would be Newton's step, on noisy gradients
MIN_ROWS, MAX_ROWS = 32, 128  # sentences that are fitted together
REACH = 3  # the axes serve sentences within this factor of the length they were fitted at


@dataclass(frozen=True)
class PrincipalAxes:
    """Orthogonal ``directions`` as columns, and the log of the usual scale along each."""

    directions: Tensor
    log_scales: Tensor


def fitted(
    gradient: Callable[[Tensor], Tensor], means: Tensor, log_scales: Tensor, n_latents: int
) -> tuple[PrincipalAxes, Tensor]:
    """Return the axes, and the means [N, Z] as they moved meanwhile.

    ``gradient`` is that of log p(x, z) by the average of the latents, at averages [2, N, Z].
    """
    n_pairs, size = means.shape
    root = math.sqrt(n_latents)
    factor = log_scales.mean(0).exp().diag() / root
    for step in range(_STEPS):
        noise = torch.randn_like(means)
        pair = torch.stack([noise, -noise])
        # Zero everywhere, once the posterior is normal and matched.
        residual = (gradient(means + pair @ factor.T) @ factor + pair).nan_to_num(0, 0, 0)
        cooling = min(1, 4 / max(1, step - _STEPS // 2))
        shift = cooling * _MEAN_RATE * residual.mean(0)
        means = means + shift / shift.square().mean(-1, True).sqrt().clamp(min=1) @ factor.T
        change = residual.flatten(0, 1).T @ pair.flatten(0, 1) / (2 * n_pairs)
        values, vectors = torch.linalg.eigh((change + change.T).nan_to_num(0, 0, 0) / 2)
        values *= cooling * min(_RATE, n_pairs / (4 * size))
        factor = factor @ (vectors * (values.clamp(-1, 1) / 2).exp()) @ vectors.T
    axes, scales, _ = torch.linalg.svd(factor)
    return PrincipalAxes(axes, (root * scales).log()), means
