"""The sampler's steps, and the whole of it, against posteriors that are known otherwise."""

import numpy as np
import pytest
import scipy.sparse
from scipy import stats

from latentia.core.arrays import padded
from latentia.core.compute.threads import ThreadPool
from latentia.matrices.algebra.conditional import Noise, Prior, conditioned, whole
from latentia.matrices.algebra.ridge import Design, Drawing, Lines
from latentia.matrices.algebra.sparse import Factors
from latentia.matrices.bayesian import gibbs
from latentia.matrices.drift import Drift
from latentia.matrices.entries import of_matrix
from latentia.matrices.offsets import fit_offsets
from latentia.matrices.overview import ending
from latentia.matrices.record import ChainRecord
from latentia.matrices.soft_impute import alternating

TINY = np.array([[1.5, 0.5], [-1.0, np.nan], [0.2, -1.2]])


@pytest.fixture
def workers():
    with ThreadPool(1) as pool:
        yield pool


def batch_errors(chain, n_batches=20):
    return (
        np.reshape(chain, (n_batches, -1, chain.shape[1])).mean(1).std(0, ddof=1) / n_batches**0.5
    )


@pytest.mark.parametrize(("size", "count"), [(5, 0), (5, 2), (5, 9), (15, 10), (31, 20), (40, 300)])
def test_a_lines_draws_have_the_exact_normal_posterior(size, count, workers):
    rng, n_lines, ridge, scale = np.random.default_rng(size), 3000, 0.7, 2.5
    features, prior = rng.normal(size=(count + 1, size)), rng.normal(size=size)
    values, shifts, weights = rng.uniform(0.5, 2, (3, count + 1))
    table = np.tile(np.append(values[:count], np.nan), (n_lines, 1))
    design = Design(padded(np.pad(features, [(0, 0), (0, 1)])), shifts, weights, 0.01)
    priors, ones = padded(np.tile(np.append(prior, 0), (n_lines, 1))), np.ones(n_lines)
    found = Lines.of(of_matrix(table)).regress(
        design, size, priors, ridge * ones, workers, Drawing(0, scale * ones)
    )
    z, targets = features[:count], ((values - shifts) * weights)[:count]
    precision = z.T @ z + ridge * np.eye(size)
    mean, draws = np.linalg.solve(precision, z.T @ targets + ridge * prior), found.draws[:, :size]
    np.testing.assert_allclose(found.means[:, :size], np.tile(mean, (n_lines, 1)), atol=1e-4)
    white = (draws - mean) @ np.linalg.cholesky(precision / ridge / scale)
    assert np.abs(white.mean(axis=0)).max() < 4.5 / n_lines**0.5
    assert np.abs(np.cov(white.T) - np.eye(size)).max() < 4.5 * (2 / n_lines) ** 0.5
    squares = np.square(targets - draws @ z.T).sum(axis=1) + 0.01 * np.square(weights[:count]).sum()
    np.testing.assert_allclose(found.squares, squares, 2e-3, 1e-4)
    np.testing.assert_allclose(found.distances, np.square(draws - prior).sum(axis=1), 1e-3)


def test_under_fixed_priors_the_chain_has_the_posterior_that_quadrature_gives(workers):
    """Given its two factors v, all else is normal, so the integral is over a plane."""
    (rows, columns), noise = np.nonzero(~np.isnan(TINY)), 0.3
    nodes = np.linspace(-6, 6, 121)
    v = np.reshape(np.meshgrid(nodes, nodes), (2, -1)).T
    i, j = np.append(rows, 1), np.append(columns, 1)  # the gap comes last
    kernel = (i == i[:, None]) * (1 + v[:, j, None] * v[:, None, j]) + (j == j[:, None])
    seen, values = kernel[:, :-1, :-1] + noise * np.eye(5), TINY[rows, columns]
    gains, inverse = kernel[:, -1, :-1], np.linalg.inv(seen)
    weights = np.exp(-(inverse @ values @ values + np.linalg.slogdet(seen)[1] + (v**2).sum(1)) / 2)
    means = np.vecdot(gains, inverse @ values)
    variances = kernel[:, -1, -1] - np.einsum("ni,nij,nj->n", gains, inverse, gains)
    exact = np.average([means, means**2 + variances], axis=1, weights=weights)

    n_copies = 4000  # independent chains, as the blocks of one matrix
    block = scipy.sparse.coo_array((values, (rows, columns)))
    sides = Lines.both(
        of_matrix(scipy.sparse.kron(scipy.sparse.eye(n_copies), block, "coo")).in_order()
    )
    vectors = [np.zeros((len(each.counts), 2), np.float32) for each in sides]
    for step in range(120):
        own, ones = sides[side := step % 2], np.ones(len(vectors[side]))
        prior = Prior(ones[:, None], np.zeros((1, 2)), np.eye(2))
        given = vectors[1 - side], Noise(noise * ones, np.ones(own.n_others))
        vectors[side] = conditioned(own, prior, *given, workers, Drawing(step, ones)).draws
    row, column = vectors[0][1::3], vectors[1][1::2]
    gap = row[:, 0] + column[:, 0] + row[:, 1] * column[:, 1]
    moments = np.array([gap, gap**2])
    assert (np.abs(moments.mean(1) - exact) < 4 * moments.std(1) / n_copies**0.5).all()


def _from_the_prior(n_lines, n, rng):
    """Draw one side from the top down, as its module's formulas say."""
    shapes = 1 + np.exp(rng.normal(1.5, 1.5, (2, n, 1)))
    scales, noise = shapes / rng.gamma(shapes, size=(2, n, n_lines))
    noise *= np.exp(rng.normal(0, 2, (n, 1)))
    roots = np.linalg.cholesky(stats.invwishart(4, np.eye(2) / 10).rvs(n, rng))
    mean = rng.normal(size=(n, 1, 2)) / np.sqrt(rng.exponential(10, (n, 1, 1)))
    return (mean + np.sqrt(scales)[..., None] * rng.normal(size=(n, n_lines, 2))) @ roots.mT, noise


@pytest.mark.parametrize(
    ("n_sweeps", "n_weighted"),
    [(3000, 100_000), pytest.param(40_000, 2_000_000, marks=pytest.mark.slow)],
)
def test_the_whole_sampler_agrees_with_weighted_draws_from_its_prior(n_sweeps, n_weighted, workers):
    def statistics(matrix, variances):  # bounded, so that both estimates have a variance
        parts = np.tanh(matrix), np.tanh(matrix) ** 2, variances / (1 + variances)
        return np.concatenate(parts, axis=-1).reshape(-1, 18)

    rng, entries = np.random.default_rng(0), of_matrix(TINY)
    (u, r), (v, c) = _from_the_prior(3, n_weighted, rng), _from_the_prior(2, n_weighted, rng)
    matrix = u[:, :, :1] + v[:, None, :, 0] + u[:, :, 1:] * v[:, None, :, 1]
    variances, standard = r[:, :, None] * c[:, None], (TINY - np.nanmean(TINY)) / np.nanstd(TINY)
    costs = ((standard - matrix) ** 2 + gibbs.FLOOR) / variances + np.log(variances)
    weights = np.exp(-np.nansum(costs, axis=(1, 2)) / 2)
    weights /= weights.sum()
    exact = weights @ (weighted := statistics(matrix, variances))
    doubt = np.sqrt(weights**2 @ (weighted - exact) ** 2)

    problem = alternating.Problem(entries, fit_offsets(entries), False, workers)
    sweeper, draw, chain = gibbs.Sweeper(problem, workers), gibbs.start(problem, 1, rng), []
    for _ in range(100 + n_sweeps):
        draw, _ = sweeper(draw, rng)
        noise = np.outer(*(each.noise.values for each in draw.populations))
        chain.append(statistics(whole(*draw.vectors), noise)[0])
    chain = np.array(chain[100:])
    errors = np.hypot(doubt, batch_errors(chain))
    assert errors.max() < 0.03
    assert (np.abs(chain.mean(axis=0) - exact) < 4 * errors).all()


def test_a_total_of_low_enough_rank_is_exact():
    rng, weights = np.random.default_rng(0), [np.full((9, 1), 2.0), np.ones((6, 1))]
    total = gibbs.Total([np.zeros(9), np.zeros(6)], Factors.zero((9, 6)), 0)
    for vectors in (draws := [[rng.normal(size=(n, 4)) for n in (9, 6)] for _ in range(5)]):
        total = total.plus(vectors, weights)
    products = total.products.left * total.products.values @ total.products.right.T / 2
    expected = sum(whole(*each) for each in draws)
    np.testing.assert_allclose(products + np.add.outer(*total.offsets), expected)


def test_r_hat_tells_a_drift_from_noise():
    noise = np.random.default_rng(0).normal(size=(200, 50))
    assert gibbs.split_r_hat(noise) == pytest.approx(1, abs=0.01)
    shifted = noise + 2 * (np.arange(200) >= 100)[:, None]
    assert gibbs.split_r_hat(shifted) == pytest.approx(3**0.5, abs=0.05)
    assert gibbs.split_r_hat(noise[:5]) == np.inf


@pytest.mark.parametrize(("climb", "is_clear"), [(0.06, True), (-0.06, True), (0.01, False)])
def test_a_steady_climb_of_a_few_percent_is_a_drift(climb, is_clear):
    noise = np.random.default_rng(0).normal(0, 0.008, 84)
    misfits = 0.83 * np.exp(np.linspace(0, climb, 84) + noise)
    drift = Drift.of(misfits.tolist())
    assert drift.change == pytest.approx(climb / 2, abs=4 * 0.008 * (2 / 42) ** 0.5)
    assert drift.is_clear is is_clear
    # What is said of a fit follows from its curve, whatever verdict its file holds.
    sizes = {"n_components": 1, "n_draws": 2, "levels": [], "n_discarded": 0}
    record = ChainRecord(
        converged=True, offsets=True, residuals=misfits.tolist(), r_hat=1.03, **sizes
    )
    is_settled, grounds = ending(record)
    assert (is_settled, "no clear drift" in grounds) == (not is_clear, not is_clear)
