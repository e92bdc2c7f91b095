"""A draw keeps to the chances that it states, and a useless model costs little."""

import numpy as np
import pytest

from latentia import LatentiaWarning
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.design import Strata, check_balance


def skewed(n_documents, shares, seed=0):
    rng = np.random.default_rng(seed)
    own = np.eye(len(shares))[rng.choice(len(shares), n_documents, p=shares)]
    return 0.99 * own + 0.01 * rng.dirichlet(np.ones(len(shares)), n_documents)


@pytest.mark.parametrize("n_earlier", [0, 25])
def test_each_document_is_drawn_as_often_as_its_probability_says(n_earlier):
    strata = Strata.of(skewed(200, [0.6, 0.3, 0.07, 0.03]))
    rng = np.random.default_rng(1)
    n_runs = 2000
    times = np.zeros(200)
    stated = np.zeros(200)
    for _ in range(n_runs):
        earlier = strata.draw(n_earlier, rng)[0] if n_earlier else np.zeros(0, int)
        rows, chances = strata.draw(30, rng, earlier)
        assert len({*rows, *earlier}) == 30 + n_earlier
        times[rows] += 1
        stated[rows] = chances
    assert len(set(stated)) > 2
    assert stated.sum() == pytest.approx(30)
    errors = (times / n_runs - stated) / np.sqrt(stated * (1 - stated) / n_runs)
    assert np.abs(errors).max() < 4.2
    assert errors.std() == pytest.approx(1, abs=0.2)


def test_a_rare_topic_is_seen_in_every_sample():
    weights = skewed(20_000, [0.5, 0.3, 0.197, 0.003])
    strata = Strata.of(weights)
    for seed in range(10):
        rows, _ = strata.draw(400, np.random.default_rng(seed))
        assert (weights[rows, 3] > 0.5).sum() >= 15  # a uniform sample has 1.2


@pytest.mark.parametrize("concentration", [0.01, 0.3, 3])
def test_no_model_takes_more_than_half_of_a_documents_chance(concentration):
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(rng.gamma(concentration, 1, 30) + 1e-3, 5000)
    _, chances = Strata.of(weights).draw(400, rng)
    assert chances.min() >= 0.49 * 400 / 5000
    assert (1 / chances).sum() == pytest.approx(5000)


def test_a_draw_of_everything_is_certain():
    rows, chances = Strata.of(skewed(50, [0.9, 0.1])).draw(50, np.random.default_rng(0))
    assert (sorted(rows), set(chances)) == (list(range(50)), {1.0})


def test_documents_that_are_no_random_sample_are_noticed():
    weights = skewed(5000, [0.6, 0.36, 0.02, 0.02])

    def check(rows, chances):
        notes = []
        marks = np.zeros((1, len(rows), 1))
        check_balance(Codes(("a",), rows, chances, ("x",), marks, 5000), weights, notes)
        return notes

    for seed in range(30):
        rows, chances = Strata.of(weights).draw(400, np.random.default_rng(seed))
        assert check(rows, chances) == []
    for picked in (rows, np.argsort(weights[:, 0])[-400:]):
        with pytest.warns(LatentiaWarning, match="not look like a random sample"):
            check(picked, np.full(400, 400 / 5000))
