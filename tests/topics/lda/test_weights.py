"""LDA's weights for documents, against the exact posterior mean."""

import math

import numpy as np
import pytest
from scipy.special import poch

from latentia import LDA
from latentia.topics.lda.inference import exact, propagation


def documents(n_topics, alpha, length, n=40):
    rng = np.random.default_rng(0)
    phi, alpha = rng.dirichlet(np.full(50, 0.3), n_topics), np.resize(alpha, n_topics)
    counts = np.array([rng.multinomial(length, theta @ phi) for theta in rng.dirichlet(alpha, n)])
    return phi, alpha, counts


def found_and_true(n_topics, alpha, length):
    phi, alpha, counts = documents(n_topics, alpha, length)
    solved = [exact.solve(np.repeat(np.arange(50), row), phi.T.copy(), alpha)[1] for row in counts]
    true = (np.array(solved) + alpha) / (length + alpha.sum())
    return LDA.from_parameters(phi, alpha).transform(counts), true


@pytest.mark.parametrize("alpha", [1e-6, 0.03, 1.0, 8.0])
def test_the_quadrature_has_the_moments_of_the_gamma_distribution(alpha):
    nodes, weights = propagation.quadrature(np.array([alpha]))[:, :, 0].astype(float)
    powers = np.arange(12)
    np.testing.assert_allclose(weights @ nodes[:, None] ** powers, poch(alpha, powers), rtol=1e-5)


@pytest.mark.parametrize(
    ("n_topics", "alpha", "length"),
    [(2, [0.1, 0.4], 300), (3, [0.02, 0.1, 0.5], 40), (4, 3.0, 25), (6, 0.05, 14)],
)
def test_weights_are_near_the_exact_posterior_mean(n_topics, alpha, length):
    found, true = found_and_true(n_topics, alpha, length)
    assert 1e-6 < np.abs(found - true).sum(axis=1).mean() / 2 < 0.01


@pytest.mark.parametrize("n_topics", [3, 20, 150])
def test_weights_depend_on_no_other_document(n_topics):
    phi, alpha, counts = documents(n_topics, 0.1, 30)
    counts[:3] = np.tri(3, 50, -1)
    model = LDA.from_parameters(phi, alpha)
    alone = np.vstack([model.transform(row[None]) for row in counts])
    np.testing.assert_array_equal(model.transform(counts[::-1])[::-1], alone)


@pytest.mark.parametrize(("n_topics", "length"), [(1, 3), (5, 9), (12, 6)])
def test_short_documents_weights_are_exact(n_topics, length):
    found, true = found_and_true(n_topics, [0.01, 0.3, 2.0], length)
    np.testing.assert_allclose(found, true, rtol=1e-11)


def test_slight_evidence_in_many_tokens_outweighs_a_tiny_prior():
    model = LDA.from_parameters([[0.6, 0.4], [0.5, 0.5]], [1e-4, 1])
    assert model.transform([[5000, 0]])[0, 0] > 0.99


@pytest.mark.parametrize("alpha", [1e-12, 1e-6, 1e12, [1e-12, 1e12, 1]])
def test_extreme_priors_and_zeros_give_finite_weights(alpha):
    phi, _, counts = documents(40, 0.1, 60)
    phi = np.where(phi > 0.01, phi, 0)
    counts[0], counts[1] = 10_000, np.arange(50) < 2
    model = LDA.from_parameters(phi / phi.sum(axis=1, keepdims=True), np.resize(alpha, 40))
    weights = model.transform(counts)
    assert (weights >= 0).all()
    assert math.isclose(weights.sum(), len(counts))
