"""A VAE so small that every figure is known: two sentences of one word each."""

import math

import numpy as np
import torch
from scipy.special import log_expit
from torch import Tensor
from torch.distributions import Distribution

from latentia.sentences.nn.network import gaussian

_SLOPE, _MEAN, _STD = 4.0, 0.5, 0.8


class TwoWords:
    """z ~ N(0, 1), logits (4z, -4z), q(z|a) = N(0.5, 0.8²) and q(z|b) its mirror image."""

    vocabulary_size = 2

    def prior(self) -> Distribution:
        """Return p(z)."""
        return gaussian(torch.zeros(1), torch.zeros(1))

    def posterior(self, tokens: Tensor) -> Distribution:
        """Return q(z|x)."""
        return gaussian(_MEAN * (1 - 2 * tokens), torch.tensor(math.log(_STD)))

    def states(self, tokens: Tensor, z: Tensor) -> Tensor:
        """Return z, as the state of the only step."""
        return z[:, None]

    def log_prob(self, states: Tensor, tokens: Tensor) -> Tensor:
        """Return the log softmax of each token."""
        logits = _SLOPE * torch.cat([states, -states], dim=-1)
        return logits.log_softmax(-1).gather(-1, tokens[..., None])[..., 0]


def _expected(mean: float, std: float, log: bool) -> float:
    """Return E[p(a|h)] or E[log p(a|h)] for h ~ N(mean, std²), by the trapezoid rule."""
    points = np.linspace(-10, 10, 4001)
    values = log_expit(2 * _SLOPE * (mean + std * points))
    return float(np.average(values if log else np.exp(values), weights=np.exp(-(points**2) / 2)))


def by_quadrature(n_draws: int) -> tuple[dict[str, float], dict[str, float]]:
    """Return each figure's limit with endless samples, and its model's log p(x), for a sentence."""
    kl = (_MEAN**2 + _STD**2 - 1) / 2 - math.log(_STD)
    narrowing = 1 / math.sqrt(n_draws)
    ordinary, averaged = (math.log(_expected(0, std, log=False)) for std in (1, narrowing))
    prediction = _expected(_MEAN, _STD * narrowing, log=True)
    limits = {
        "elbo": _expected(_MEAN, _STD, log=True) - kl,
        "importance": ordinary,
        "averaged_single_kl": prediction - kl,
        "averaged_elbo": prediction - n_draws * kl,
        "averaged_importance": averaged,
    }
    return limits, {name: averaged if "averaged" in name else ordinary for name in limits}
