"""The bet on a figure's total mass, on ratios whose mean is known."""

import math

import numpy as np
import pytest

from latentia.sentences.audit.mass import least_log_mean, log_wealth

#: Ratios with a mean of one.
FAIR = {
    "two values": lambda rng, size: rng.choice([0.5, 1.5], size),
    "a rare prize": lambda rng, size: 50.0 * (rng.random(size) < 0.02),
    "log-normal": lambda rng, size: rng.lognormal(-2, 2, size),
    "no variance": lambda rng, size: 0.1 * rng.pareto(1.1, size),
}


@pytest.mark.parametrize("name", FAIR)
def test_a_mass_of_one_is_seldom_refuted_whenever_the_betting_stops(name):
    n_trials, rate = 300, 0.1
    with np.errstate(divide="ignore"):
        logs = np.log(FAIR[name](np.random.default_rng(0), (n_trials, 256)))
    wins = [max(log_wealth(row[:n]) for n in (1, 2, 8, 32, 256)) > -math.log(rate) for row in logs]
    assert np.mean(wins) <= rate


def test_the_wealth_has_a_mean_of_one_over_every_outcome():
    outcomes = np.array(list(np.ndindex(2, 2, 2, 2)))
    chances = np.where(outcomes, 0.2, 0.8).prod(axis=1)
    wealths = [math.exp(log_wealth(np.log(np.where(row, 3, 0.5)))) for row in outcomes]
    assert chances @ wealths == pytest.approx(1)


def test_the_bound_rises_towards_the_mass_with_the_draws():
    logs = np.log(12 * FAIR["two values"](np.random.default_rng(0), 4000))
    bounds = [math.exp(least_log_mean(logs[:n], 0.005)) for n in (1, 32, 4000)]
    assert bounds[0] < 1 < bounds[1] < bounds[2] < 12 < 1.05 * bounds[2]
    assert least_log_mean(np.full(5, -np.inf), 0.005) == -np.inf
    assert 880 < least_log_mean(np.r_[900.0, np.full(31, -np.inf)], 0.005) < 900
