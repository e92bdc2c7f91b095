"""Slow, plain answers that share no code with the package."""

import itertools
import math

import numpy as np
from scipy.optimize import linear_sum_assignment, minimize
from scipy.special import gammaln, softmax


def tokens(row):
    return np.repeat(np.arange(len(row)), np.asarray(row, int))


def log_polya(counts, prior):
    """Log probability of one sequence with these counts, under a Dirichlet-multinomial."""
    prior = np.broadcast_to(prior, len(counts))
    return (
        gammaln(prior.sum())
        - gammaln(prior.sum() + counts.sum())
        + (gammaln(prior + counts) - gammaln(prior)).sum()
    )


def enumerate_lda(row, phi, alpha):
    """Return log p(w) and E[θ|w], by summing over every assignment of topics."""
    words, total, mean = tokens(row), 0.0, np.zeros(len(alpha))
    for topics in itertools.product(range(len(alpha)), repeat=len(words)):
        counts = np.bincount(np.array(topics, int), minlength=len(alpha))
        joint = math.exp(log_polya(counts, alpha)) * phi[list(topics), words].prod()
        total += joint
        mean += joint * (counts + alpha) / (len(words) + alpha.sum())
    return math.log(total), mean / total


def best_weights(row, phi):
    """Return the θ that maximises p(w|θ) and that maximum's log, from a general optimiser."""
    found = minimize(
        lambda x: -row @ np.log(softmax(x) @ phi), np.zeros(len(phi)), method="BFGS", tol=1e-10
    )
    return softmax(found.x), -found.fun


def plant(n_topics, n_words, n_documents, length, alpha, seed):
    """Return topics, and counts drawn from LDA with them."""
    rng = np.random.default_rng(seed)
    phi = rng.dirichlet(np.full(n_words, 0.05), n_topics)
    theta = rng.dirichlet(np.broadcast_to(alpha, n_topics), n_documents)
    return phi, rng.multinomial(length, theta @ phi / (theta @ phi).sum(axis=1, keepdims=True))


def match(true, found):
    """Pair topics up. Return each true topic's partner, and the worst total variation distance."""
    distances = np.abs(true[:, None] - found).sum(axis=2) / 2
    rows, partners = linear_sum_assignment(distances)
    return partners, distances[rows, partners].max()
