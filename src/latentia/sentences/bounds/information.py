"""How much Gaussian posteriors say about their sentences.

Active units are from Burda, Grosse and Salakhutdinov (2016), and the leave-one-out bound on mutual
information from Poole et al. (2019), "On variational bounds of mutual information".
"""

import numpy as np
from scipy.special import logsumexp

from latentia.core.arrays import Floats

_ACTIVE_VARIANCE = 0.01  # the paper's threshold
_DRAWS, _DRAWS_AT_ONCE, _MAX_COMPONENTS = 4096, 256, 10_000  # 20 MB of densities at once


def active_units(means: Floats) -> int:
    """Count the dimensions whose posterior mean varies from sentence to sentence."""
    return int((means.var(axis=0) > _ACTIVE_VARIANCE).sum())


def mutual_information(means: Floats, log_stds: Floats, rng: np.random.Generator) -> float:
    """Estimate I(x; z) = E[log q(z|x) - log q(z)] in nats, from above.

    The usual estimate takes q(z) to be the mixture of N posteriors, z's own among them, and so can
    never exceed log N. Any stand-in for q(z) that does not know z's sentence gives an upper bound
    instead. This is the smaller of two such bounds: the mixture of the *other* sentences, which is
    tight well below log N, and the best single Gaussian, which stays useful above it.
    """
    if len(means) < 2:
        return 0.0
    spread = np.atleast_2d(np.cov(means.T, bias=True)) + np.diag(np.exp(2 * log_stds).mean(axis=0))
    by_gaussian = np.linalg.slogdet(spread)[1] / 2 - log_stds.sum(axis=1).mean()
    some = rng.permutation(len(means))[:_MAX_COMPONENTS]
    return max(0.0, min(float(by_gaussian), _leave_one_out(means[some], log_stds[some], rng)))


def _leave_one_out(means: Floats, log_stds: Floats, rng: np.random.Generator) -> float:
    precision = np.exp(-2 * log_stds)
    constant = -(means**2 * precision / 2 + log_stds).sum(axis=1)
    each = np.arange(_DRAWS_AT_ONCE)
    total = 0.0
    for start in range(0, _DRAWS, _DRAWS_AT_ONCE):
        own = (start + each) % len(means)
        z = rng.normal(means[own], np.exp(log_stds[own]))
        densities = z @ (means * precision).T - z**2 @ precision.T / 2 + constant
        total += densities[each, own].sum()
        densities[each, own] = -np.inf
        total -= (logsumexp(densities, axis=1) - np.log(len(means) - 1)).sum()
    return float(total / _DRAWS)
