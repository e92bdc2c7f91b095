"""Each document's variational lower bound under LDA, with the topics held fixed.

    log p(w) ≥ E_q[log p(w|z)] − KL(q(θ, z) ‖ p(θ, z))

It is raised by alternating q(z = k) ∝ φ_kw exp ψ(γ_k) with γ_k = α_k + Σ_w n_w q(z = k), as in
Blei, Ng and Jordan (2003), "Latent Dirichlet allocation".
"""

import numpy as np
from scipy.special import digamma, gammaln, xlogy

from latentia.core.arrays import Counts, Floats
from latentia.topics.inference.folding import fold_in
from latentia.topics.inference.mixing import gradient, log_probability

_STARTING_CYCLES = 5  # of folding-in; from an even start, small priors lock in a poor optimum
_MAX_STEPS = 500  # the figure is a bound wherever the steps stop
_CHANGE = 1e-4  # tokens, in any γ_k; at the optimum, the bound's error is of second order in it
_MIN_EXPONENT = -300.0  # so that a weight times a probability does not underflow


def _expected_log(gamma: Floats) -> Floats:
    """Return E[log θ] under Dirichlet(γ)."""
    return np.asarray(digamma(gamma) - digamma(gamma.sum(axis=1, keepdims=True)))


def _weights(expected_log: Floats) -> Floats:
    return np.exp(np.maximum(expected_log, _MIN_EXPONENT))


def elbo_terms(counts: Counts, word_topic: Floats, alpha: Floats) -> Floats:
    """Return E_q[log p(w|z)] and KL(q(θ, z) ‖ p(θ, z)) for each document, as two columns.

    The bound is the first less the second. q(θ) is Dirichlet(γ), and q(z) is the best for that γ.
    """
    lengths = counts.sum(axis=1)
    gamma = alpha + lengths[:, None] * fold_in(counts, word_topic, max_cycles=_STARTING_CYCLES)
    active = np.flatnonzero(lengths)
    for _ in range(_MAX_STEPS):
        if not len(active):
            break
        before = gamma[active]
        weights = _weights(_expected_log(before))
        gamma[active] = alpha + weights * gradient(counts, weights, word_topic, active)
        active = active[np.abs(gamma[active] - before).max(axis=1) > _CHANGE]

    expected_log = _expected_log(gamma)
    weights = _weights(expected_log)
    dirichlet_kl = (
        gammaln(gamma.sum(axis=1))
        - gammaln(alpha.sum())
        + (gammaln(alpha) - gammaln(gamma) + (gamma - alpha) * expected_log).sum(axis=1)
    )
    bound = log_probability(counts, weights, word_topic) - dirichlet_kl
    prediction = _prediction(counts, weights, word_topic)
    return np.column_stack([prediction, prediction - bound])


def _prediction(counts: Counts, weights: Floats, word_topic: Floats) -> Floats:
    """Return Σ_w n_dw Σ_k q(z = k) log φ_kw, where q(z = k) is proportional to θ_k φ_kw."""
    result = np.zeros(len(weights))
    for row, theta in enumerate(weights):
        entries = slice(counts.indptr[row], counts.indptr[row + 1])
        phi = word_topic[counts.indices[entries]]
        result[row] = counts.data[entries] @ (xlogy(phi, phi) @ theta / (phi @ theta))
    return result
