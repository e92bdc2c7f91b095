"""Intervals allow for the other topics that another run would find."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from latentia import LDA, LatentiaWarning, estimate_effects
from latentia.effects.refits.runs import Runs
from tests.topics.meaning.planted import planted

pytestmark = [
    pytest.mark.consensus,
    pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning"),
]


@pytest.fixture(scope="module")
def four_themes():
    """Four like themes, of which a treatment moves two."""
    rng, treated = np.random.default_rng(0), np.arange(1600) % 2
    phi = np.kron(np.eye(4), np.full(5, 0.2))
    theta = rng.gamma(0.5 * (0.25 + np.outer(treated - 0.5, [0.3, -0.3, 0, 0]))) + 1e-300
    counts = rng.multinomial(10, theta / theta.sum(axis=1, keepdims=True) @ phi)
    return counts, {"treated": treated}, phi


def without_runs(fit):
    return replace(fit, measurement=replace(fit.measurement, runs=Runs()))


def test_the_variance_is_half_the_mean_squared_difference(four_themes):
    counts, data, phi = four_themes
    treated = data["treated"] == 1
    shares = counts.reshape(-1, 4, 5).sum(axis=2) / 10
    a, b, c, d = shares[treated].mean(axis=0) - shares[~treated].mean(axis=0)
    model = LDA.from_parameters([phi[0], phi[1], (phi[2] + phi[3]) / 2], 1)
    plain = estimate_effects(model, counts, "treated", data).fit
    same = 100 * np.array([phi[2] + phi[3], phi[1], phi[0], 0 * phi[0]])  # reordered, one empty
    other = 100 * np.array([phi[0] + phi[2], phi[1], phi[3]])
    runs = Runs([csr_array(same), csr_array(other)], are_fresh=True)
    fit = replace(plain, measurement=replace(plain.measurement, runs=runs))
    assert fit.estimates.estimate[1] == pytest.approx([a, b, c + d])
    added = fit.estimates.variance[1] - plain.estimates.variance[1]
    assert added == pytest.approx(np.array([c, 0, -c]) ** 2 / 4, abs=1e-12)
    sums = np.array([[1], [0], [1]])  # what passes between the parts does not move their sum
    assert fit.estimate(np.eye(2), sums).variance == pytest.approx(
        plain.estimate(np.eye(2), sums).variance
    )


def test_a_merged_topic_is_paired_with_all_its_parts(four_themes):
    counts, _, phi = four_themes
    shares = counts.reshape(-1, 4, 5).sum(axis=2) / 10
    own = shares @ [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0]]
    runs = Runs([csr_array(100 * phi[::-1])])
    (difference,) = runs.differences(csr_array(counts), own, own, np.array([2, 1, 1]))
    assert abs(difference).max() < 1e-9


@pytest.mark.parametrize("n_init", [1, "auto"])
def test_seeds_differ_by_no_more_than_their_errors_say(n_init):
    """The words lie on a ring, which each run cuts into arcs at places of its own."""
    rng, places = np.random.default_rng(0), np.arange(1800) % 60
    counts = np.array([np.bincount((n + rng.integers(5, size=10)) % 60, None, 60) for n in places])
    data = {"treated": rng.random(1800) < 0.5 + 0.45 * np.cos(2 * np.pi * places / 60)}
    models = [LDA(3, n_init=n_init, random_state=n, n_jobs=1).fit(counts) for n in range(4)]
    fits = [estimate_effects(model, counts, "treated", data).fit for model in models]

    def distances(fits):
        for one, two in combinations(fits, 2):
            order = linear_sum_assignment(-one.responses.T @ two.responses)[1]
            first, second = one.estimates, two.estimates
            gaps = first.estimate[1] - second.estimate[1, order]
            yield gaps / np.sqrt(first.variance[1] + second.variance[1, order])

    assert np.abs([*distances(map(without_runs, fits))]).max() > 8
    assert np.sqrt(np.square([*distances(fits)]).mean()) < 1.5
    assert "and the variation between runs" in fits[0].method


def test_topics_that_every_run_finds_lose_no_precision(four_themes):
    counts, data, _ = four_themes
    fit = estimate_effects(
        LDA(4, random_state=0, n_jobs=1).fit(counts), counts, "treated", data
    ).fit
    assert (fit.estimates.variance < 1.1 * without_runs(fit).estimates.variance).all()


def test_the_runs_can_be_left_out_and_move_no_estimate(four_themes):
    counts, data, _ = four_themes
    model = LDA(3, n_init=1, random_state=0, n_jobs=1).fit(counts)
    both = [
        estimate_effects(model, counts, "treated", data, between_runs=on) for on in (True, False)
    ]
    assert both[0].to_frame().estimate.equals(both[1].to_frame().estimate)
    assert (both[1].fit.estimates.variance == without_runs(both[0].fit).estimates.variance).all()
    assert ["under 4 further runs" in each.methods().text for each in both] == [True, False]


def test_a_run_that_cannot_be_fitted_is_said_to_be_missing():
    texts, vectors, themes = planted(n=100)
    model = LDA(3, n_init=1, random_state=0, n_jobs=1).fit(texts, embeddings=vectors)
    with pytest.warns(LatentiaWarning) as warned:
        effects = estimate_effects(model, texts, "x", {"x": themes.tolist()})
    assert any("no other run was fitted" in str(each.message) for each in warned)
    assert "other topics that another run could find" in effects.method
    assert "variation between runs" not in effects.methods().text
