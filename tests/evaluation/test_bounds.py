"""The bounds from unbiased runs, and their diagnostics, on weights whose mean is known."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from latentia.core.brackets import sampling
from latentia.core.brackets.bounds import Bounds, margin, tail_index
from latentia.core.brackets.interface import Budget, Sampled
from latentia.core.estimate import Estimate, Event


@pytest.mark.parametrize("shape", [0.3, 2, 20])
def test_both_bounds_have_their_known_means_for_gamma_weights(shape):
    """A mean of R gamma weights is a gamma too, whose E[log W] and E[1 / W] are known."""
    n_runs, n = 16, 20_000
    logs = np.log(np.random.default_rng(0).gamma(shape, 1 / shape, (n_runs, n)))
    bounds = Bounds.of(logs, np.ones_like(logs))
    every, others = (stats.gamma(m * shape, scale=1 / (m * shape)) for m in (n_runs, n_runs - 1))
    expected = every.expect(np.log), others.expect(lambda c: np.log(c) + 1 / c - 1)
    assert expected[0] < 0 < expected[1]
    for found, mean in zip((bounds.lower, bounds.upper), expected, strict=True):
        assert found.mean() == pytest.approx(mean, abs=4 * found.std() / n**0.5)
    assert (bounds.upper >= bounds.lower).all()


@pytest.mark.parametrize("shape", [-0.2, 0.3, 1.0])
def test_the_tail_index_is_that_of_a_pareto_distribution(shape):
    values = stats.genpareto(shape).rvs(100_000, random_state=0)
    assert tail_index(values) == pytest.approx(shape, abs=4 * (1 + shape) / 948**0.5)


def test_a_margin_from_one_variance_is_students():
    assert margin(np.array([4.0]), 5, 2) == pytest.approx(2 * stats.t(4).ppf(stats.norm.cdf(2)))
    assert margin(np.ones(10_000), 5, 2) == pytest.approx(200, rel=1e-3)


def test_a_heavy_tail_is_doubted_however_many_the_samples():
    rng = np.random.default_rng(0)
    light, heavy = (np.log(1 + rng.pareto(1 / k, (8, 5000)) / 20) for k in (0.3, 0.95))
    assert Bounds.of(light, np.full_like(light, 100)).doubt is None
    assert "heavy tail" in Bounds.of(heavy, np.full_like(heavy, 100)).doubt


def test_the_unseen_tail_makes_up_for_what_a_sample_of_pareto_weights_usually_lacks():
    weights = np.random.default_rng(0).uniform(size=(200, 4000, 1)) ** -0.8 / 5  # their mean is 1
    found = [Bounds.of(np.log(each), np.full_like(each, 100), math.inf) for each in weights]
    seen, unseen = np.transpose([(each.upper.sum(), each.unseen) for each in found])
    assert np.median(seen) < 0 < np.median(seen + unseen)
    typical = next(each for each in found if 0.7 < each.tail_index < 0.9)
    assert not typical.has_heavy_tail
    assert replace(typical, harmless_nats=typical.unseen / 2).has_heavy_tail


class GammaRuns:
    """Every document's probability is 1. One in ten has weights that vary 100 times as much."""

    least_size, first_samples, max_samples = 2, 16, 10**6
    lengths, shapes = np.full(200, 10.0), np.tile([0.05] + [5] * 9, 20)

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def adapt(self, samples):
        pass

    def draw(self, sizes, n_runs):
        self.sizes, shapes = sizes, np.tile(sizes * self.shapes, (n_runs, 1))
        return np.log(self.rng.gamma(shapes) / shapes), shapes / (1 + self.shapes)


def test_samples_go_where_they_are_needed_and_the_bracket_covers():
    known = Estimate(np.zeros(200), "exact", "particle", Event("", 200, 2000, True))
    found = []
    for seed in range(60):
        runs = GammaRuns(seed)
        both = sampling.bracket(Sampled(known, np.arange(200), runs), Budget(0.002))
        assert both.width <= 0.002
        found.append(both.lower.total < 0 < both.upper.total)
    assert np.mean(found) >= 0.9
    assert runs.sizes[::10].mean() > 3 * runs.sizes[1::10].mean()
