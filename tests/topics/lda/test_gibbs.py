import itertools
from collections import Counter

import numpy as np
import pytest
import scipy.sparse
from scipy.optimize import minimize
from scipy.special import softmax, xlogy

from latentia.core.arrays import padded
from latentia.core.compute.threads import ThreadPool
from latentia.text.counts import as_counts
from latentia.topics.fitting import merging
from latentia.topics.lda import priors
from latentia.topics.lda.chain import Chain, _resample
from latentia.topics.lda.tiles import tile
from tests.oracles import log_polya, plant


def splitmix(key, counter):
    bits = (key + counter * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return (bits >> 40) / 2**24


def table(rows, topics, shape):
    return scipy.sparse.coo_array((np.ones(len(rows), int), (rows, topics)), shape=shape).toarray()


@pytest.fixture(scope="module")
def large():
    return as_counts(plant(6, 400, 2000, 100, 0.2, seed=0)[1])


@pytest.mark.parametrize("group", [1, 5, 16])
@pytest.mark.parametrize("n_topics", [1, 3, 16, 17, 50])
def test_kernel_draws_what_its_numpy_twin_draws(n_topics, group):
    rng = np.random.default_rng(0)
    chain = Chain(as_counts(rng.poisson(1, (12, 20))), n_topics, rng)
    alpha, beta, key = rng.uniform(0.05, 1, n_topics), 0.1, 1234
    documents, words, topics = chain.tiles.documents, chain.tiles.words, chain.topics.copy()
    doc_topic, word_topic = (
        table(documents, topics, (12, n_topics)),
        table(words, topics, (20, n_topics)),
    )
    order = np.argsort(np.arange(n_topics) % 16, kind="stable")  # the kernel adds up lane by lane
    for first in range(0, len(words), group):
        members = slice(first, first + group)
        np.add.at(doc_topic, (documents[members], topics[members]), -1)
        np.add.at(word_topic, (words[members], topics[members]), -1)
        for token in range(len(words))[members]:
            p = (doc_topic[documents[token]] + alpha) * (word_topic[words[token]] + beta)
            ends = np.cumsum((p / (word_topic.sum(axis=0) + 20 * beta))[order])
            topics[token] = order[np.searchsorted(ends, splitmix(key, token) * ends[-1], "right")]
        np.add.at(doc_topic, (documents[members], topics[members]), 1)
        np.add.at(word_topic, (words[members], topics[members]), 1)

    state = documents, words, chain.topics, chain.doc_topic, chain.word_topic, chain.totals
    change = np.zeros(n_topics, np.int64)
    _resample(0, len(words), *state, change, padded(alpha), np.float32(beta), group, group, key)
    np.testing.assert_array_equal(chain.topics, topics)
    np.testing.assert_array_equal(chain.totals + change, word_topic.sum(axis=0))


def test_chain_visits_assignments_as_often_as_the_enumerated_posterior():
    alpha, beta, n_draws = np.array([0.4, 1.1]), 0.6, 6000
    chain = Chain(as_counts([[2, 1, 0], [0, 1, 1]]), 2, np.random.default_rng(1))
    states = list(itertools.product(range(2), repeat=5))
    joint = [
        sum(log_polya(row, alpha) for row in table(chain.tiles.documents, z, (2, 2)))
        + sum(log_polya(column, beta) for column in table(chain.tiles.words, z, (3, 2)).T)
        for z in states
    ]
    visits = Counter()
    with ThreadPool(1) as workers:
        for _ in range(n_draws):
            for _ in range(4):  # enough for draws to be close to independent
                chain.sweep(alpha, beta, workers)
            visits[tuple(chain.topics)] += 1
    expected = n_draws * softmax(joint)
    observed = np.array([visits[z] for z in states])
    assert np.abs((observed - expected) / np.sqrt(expected)).max() < 4


def test_tiles_hold_every_token_and_a_round_shares_no_row(large):
    tiles = tile(large, key=0)
    assert tiles.n_blocks == 4
    np.testing.assert_array_equal(
        table(tiles.documents, tiles.words, large.shape)[:, tiles.word_rows], large.toarray()
    )
    for first in range(0, 16, 4):
        for rows in (tiles.documents, tiles.words):
            used = [set(rows[a:b]) for a, b in itertools.pairwise(tiles.starts[first : first + 5])]
            assert sum(map(len, used)) == len(set().union(*used))


def test_tables_still_count_the_topics_after_threaded_sweeps(large):
    chain = Chain(large, 21, np.random.default_rng(0))
    with ThreadPool(4) as workers:
        for _ in range(3):
            chain.sweep(np.full(21, 0.1), 0.01, workers)
    for rows, counted in (
        (chain.tiles.documents, chain.doc_topic),
        (chain.tiles.words, chain.word_topic),
    ):
        np.testing.assert_array_equal(counted, table(rows, chain.topics, counted.shape))
    np.testing.assert_array_equal(chain.totals, np.bincount(chain.topics, minlength=21))


def test_counts_beyond_sixteen_bits_do_not_wrap():
    chain = Chain(as_counts([[70_000, 1], [3, 2]]), 1, np.random.default_rng(0))
    with ThreadPool(1) as workers:
        chain.sweep(np.ones(1), 0.1, workers)
    assert chain.doc_topic[0, 0] == 70_001
    assert chain.by_word(chain.word_topic).tolist() == [[70_003], [3]]


def test_priors_reach_the_maximum_that_a_general_optimiser_finds():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(rng.integers(0, 900, 80), rng.dirichlet([0.2, 1, 3], 80))
    by_document = priors.document_histogram(counts, counts.sum(axis=1).astype(float))
    by_word = priors.word_histogram(counts, counts.sum(axis=0))
    for tally, draws, size in (by_document, counts, 3), (by_word, counts.T, 1):

        def log_likelihood(prior, draws=draws):
            return sum(log_polya(draw, prior) for draw in draws)

        best = minimize(
            lambda x, f=log_likelihood: -f(np.exp(x)), np.zeros(size), method="Nelder-Mead"
        )
        prior = np.ones(size)
        assert tally.log_likelihood(prior) == pytest.approx(log_likelihood(prior))
        for _ in range(30):
            prior = tally.improve(prior)
        np.testing.assert_allclose(prior, np.exp(best.x), rtol=0.01)


def test_merging_takes_the_steps_that_brute_force_takes():
    rng = np.random.default_rng(0)
    documents, words, topics = (
        rng.integers(30, size=400),
        rng.integers(40, size=400),
        rng.integers(7, size=400),
    )

    def told(z):
        """The nats that name the topics, and how many of them the words and the documents tell."""
        tables = table(0 * z, z, (1, 7)), table(words, z, (40, 7)), table(documents, z, (30, 7))
        whole, *left = (-xlogy(n, n / n.sum(1, keepdims=True).clip(1)).sum() for n in tables)
        return np.array([whole, whole - left[0], whole - left[1]])

    def loss(merged):
        whole, by_word, by_document = told(expected) - told(merged)
        return by_word * by_document / whole

    expected = topics
    for _ in range(4):
        pairs = itertools.combinations(np.unique(expected), 2)
        expected = min((np.where(expected == b, a, expected) for a, b in pairs), key=loss)
    word_topic = table(words, topics, (40, 7))
    with ThreadPool(2) as workers:
        kept, groups = merging.merge(table(documents, topics, (30, 7)), word_topic, 7, 3, workers)
    np.testing.assert_array_equal(kept[groups[topics]], expected)
    np.testing.assert_array_equal(word_topic, table(words, expected, (40, 7)))
