import copy
import itertools
from collections import Counter

import numpy as np
import pytest
import scipy.sparse
from scipy.optimize import minimize, minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import digamma, softmax, xlogy
from scipy.stats import chisquare, dirichlet_multinomial

from latentia import LDA
from latentia.core.arrays import padded
from latentia.core.compute.threads import ThreadPool
from latentia.text.counts import as_counts
from latentia.topics.fitting import merging
from latentia.topics.lda import priors
from latentia.topics.lda.dense import DenseChain, _resample
from latentia.topics.lda.sparse import SparseChain
from latentia.topics.lda.tiles import tile
from tests.oracles import log_polya, plant

CHAINS = DenseChain, SparseChain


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
    chain = DenseChain(as_counts(rng.poisson(1, (12, 20))), n_topics, rng)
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


@pytest.mark.parametrize("kind", CHAINS)
def test_chain_visits_assignments_as_often_as_the_enumerated_posterior(kind):
    alpha, beta, n_draws = np.array([0.4, 1.1]), 0.6, 6000
    chain = kind(as_counts([[2, 1, 0], [0, 1, 1]]), 2, np.random.default_rng(1))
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


@pytest.mark.parametrize("n_topics", [40, 300])
def test_sparse_draws_follow_the_full_conditional(n_topics):
    """One token is redrawn, in a document whose topics fill several vectors."""
    rng, n_draws, beta = np.random.default_rng(0), 20_000, 0.3
    earlier = np.pad(rng.poisson(0.5, (3, n_topics - 5)) * 3, [(0, 0), (0, 5)])
    chain = SparseChain(as_counts([[1, 30, 20], [4, 0, 9]]), n_topics, rng, earlier)
    alpha, tiles = rng.uniform(0.2, 1, n_topics) * 40 / n_topics, chain.tiles
    in_document = table(tiles.documents[1:], chain.topics[1:], (2, n_topics))[tiles.documents[0]]
    word_topic = table(tiles.words[1:], chain.topics[1:], (3, n_topics))
    word_topic[tiles.word_rows] += earlier
    p = (in_document + alpha) * (word_topic[tiles.words[0]] + beta)
    p /= word_topic.sum(axis=0) + 3 * beta
    visits = np.zeros(n_topics)
    for key in rng.integers(2**62, size=n_draws).tolist():
        chain._step(padded(alpha), beta, key)(0, 1, change := np.zeros(n_topics, np.int64))
        chain.totals += change
        visits[chain.topics[0]] += 1
    assert chisquare(visits, n_draws * p / p.sum()).pvalue > 1e-3


def test_both_chains_settle_at_the_same_joint_probability(large):
    alpha, means = np.full(40, 0.3), []  # under these priors there is one mode
    for kind in CHAINS:
        chain, joints = kind(large[:500], 40, np.random.default_rng(0)), []
        with ThreadPool(1) as workers:
            for _ in range(160):
                chain.sweep(alpha, 1.0, workers)
                documents, words = chain.histograms()
                joints.append(documents.log_likelihood(alpha) + words.log_likelihood(np.ones(1)))
        means.append(np.mean(joints[100:]))
    assert means[1] == pytest.approx(means[0], rel=0.002)


@pytest.mark.parametrize("first", CHAINS)
@pytest.mark.parametrize("second", CHAINS)
def test_a_state_restores_the_same_tables_in_either_chain(large, first, second):
    saved, resumed = (kind(large, 21, np.random.default_rng(0)) for kind in (first, second))
    with ThreadPool(2) as workers:
        saved.sweep(np.full(21, 0.1), 0.01, workers)
        resumed.restore(copy.deepcopy(saved.state()))
        for _ in range(2 * (first is second)):
            saved.sweep(np.full(21, 0.1), 0.01, workers)
            resumed.sweep(np.full(21, 0.1), 0.01, ThreadPool(1))
    for one, other in zip(saved.tables(), resumed.tables(), strict=True):
        np.testing.assert_array_equal(one.toarray(), other.toarray())


def test_many_planted_topics_are_found():
    phi, counts = plant(260, 1000, 4000, 60, 0.005, seed=0)
    found = LDA(260, max_iter=120, random_state=0).fit(counts).topic_word_
    distances = cdist(phi, found, "cityblock").min(axis=1) / 2
    assert np.quantile(distances, 0.95) < 0.35  # unrelated topics are 0.9 apart


@pytest.mark.parametrize("word_by_word", [False, True])
def test_tiles_hold_every_token_and_a_round_shares_no_row(large, word_by_word):
    tiles = tile(large, 0, word_by_word)
    assert tiles.n_blocks == 4
    np.testing.assert_array_equal(
        table(tiles.documents, tiles.words, large.shape)[:, tiles.word_rows], large.toarray()
    )
    for first in range(0, 16, 4):
        for rows in (tiles.documents, tiles.words):
            used = [set(rows[a:b]) for a, b in itertools.pairwise(tiles.starts[first : first + 5])]
            assert sum(map(len, used)) == len(set().union(*used))


@pytest.mark.parametrize("kind", CHAINS)
def test_tables_still_count_the_topics_after_threaded_sweeps(large, kind):
    chain = kind(large, 21, np.random.default_rng(0))
    with ThreadPool(4) as workers:
        for _ in range(3):
            chain.sweep(np.full(21, 0.1), 0.01, workers)
    for rows, counted in zip(
        (chain.tiles.documents, chain.tiles.words), chain.tables(), strict=True
    ):
        np.testing.assert_array_equal(counted.toarray(), table(rows, chain.topics, counted.shape))
    np.testing.assert_array_equal(chain.totals, np.bincount(chain.topics, minlength=21))


@pytest.mark.parametrize("kind", CHAINS)
def test_counts_beyond_sixteen_bits_do_not_wrap(kind):
    chain = kind(as_counts([[70_000, 1], [3, 2]]), 1, np.random.default_rng(0))
    with ThreadPool(1) as workers:
        chain.sweep(np.ones(1), 0.1, workers)
    assert chain.document_counts()[0, 0] == 70_001
    assert chain.by_word(chain.tables()[1].toarray()).tolist() == [[70_003], [3]]


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_priors_reach_the_maximum_that_a_general_optimiser_finds(form):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(rng.integers(0, 900, 80), rng.dirichlet([0.2, 1, 3], 80))
    by_document = priors.document_histogram(form(counts), counts.sum(axis=1).astype(float))
    by_word = priors.word_histogram(form(counts), counts.sum(axis=0))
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


def test_steps_from_a_rounds_sums_settle_where_the_pooled_objective_is_flat():
    counts = np.random.default_rng(0).negative_binomial(1, [0.2, 0.5, 0.1], (300, 3))
    alpha, lengths = np.ones(3), counts.sum(axis=1)
    for _ in range(500):
        gains = alpha * (digamma(counts + alpha) - digamma(alpha)).sum(axis=0)
        cost = (digamma(lengths + alpha.sum()) - digamma(alpha.sum())).sum()
        alpha = priors.stepped(alpha, gains, cost)

    def loss(logs):
        prior = np.exp(logs)
        hyperprior = priors.POOLING * (logs - prior / alpha.mean()) - priors._RATE * prior
        return (
            -dirichlet_multinomial.logpmf(counts[lengths > 0], prior, lengths[lengths > 0]).sum()
            - hyperprior.sum()
        )

    np.testing.assert_allclose(alpha, np.exp(minimize(loss, np.zeros(3)).x), rtol=1e-3)


def test_the_predictive_beta_is_the_one_that_a_search_finds():
    rng, beta = np.random.default_rng(0), 1.0
    known, new = (rng.poisson(size * plant(3, 500, 1, 1, 1, seed=0)[0].T) for size in (900, 300))
    for _ in range(100):
        beta = priors.predictive(beta, known, new)

    def loss(value):
        return (
            priors._RATE * value - xlogy(new, (known + value) / (known + value).sum(axis=0)).sum()
        )

    assert beta == pytest.approx(minimize_scalar(loss, bounds=(1e-4, 5)).x, rel=0.01)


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
    tables = table(documents, topics, (30, 7)), table(words, topics, (40, 7))
    with ThreadPool(2) as workers:
        groups = merging.merge(*map(merging.tokens_in, tables), 3, workers)
    by_size = np.argsort(-np.bincount(expected))[:3]
    np.testing.assert_array_equal(by_size[groups[topics]], expected)
    joined = merging.joined(tables[1], groups, 3)
    np.testing.assert_array_equal(joined, table(words, expected, (40, 7))[:, by_size])
