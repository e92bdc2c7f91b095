"""The last step of a fit, which divides each word among the topics afresh."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from latentia import LDA, log_likelihood
from latentia.core.compute.threads import ThreadPool
from latentia.text.counts import as_counts
from latentia.topics.lda import model, polishing
from tests.oracles import plant


def twin(word_topic, counts, doc_topic, alpha, beta):
    totals, n_words = word_topic.sum(axis=0), len(word_topic)
    betas = polishing.raised(beta, totals, n_words)
    scales = 1 / (totals + n_words * betas)
    result = np.zeros_like(word_topic)
    for word, repeats in enumerate(counts.T):
        tokens, repeats = doc_topic[repeats > 0], repeats[repeats > 0]
        shares = tokens * scales * (word_topic[word] + beta)
        shares /= shares.sum(axis=1, keepdims=True)
        factors = (tokens > 0) * ((tokens - shares).clip(min=0) + alpha) * scales
        for _ in range(polishing._STEPS):
            for entry, factor in enumerate(factors):
                weights = factor * (repeats @ shares - shares[entry] + betas)
                shares[entry] = weights / weights.sum()
        result[word] = repeats @ shares
    return result


@pytest.mark.parametrize("n_topics", [1, 3, 40])
def test_the_kernel_gives_what_its_numpy_twin_gives(n_topics):
    rng = np.random.default_rng(n_topics)
    tokens = rng.poisson(0.4 / n_topics, (30, 25, n_topics)).astype(float)
    tokens[4] = tokens[:, 7] = 0  # an empty document and an unused word
    counts, doc_topic, word_topic = (tokens.sum(axis=axis) for axis in (2, 1, 0))
    alpha = rng.uniform(0.01, 1, n_topics)
    tables = word_topic, as_counts(counts), csr_array(doc_topic)
    found = polishing.polished(*tables, alpha, 0.02, ThreadPool(1))
    np.testing.assert_allclose(found, twin(word_topic, counts, doc_topic, alpha, 0.02), atol=1e-4)
    np.testing.assert_allclose(found.sum(axis=1), counts.sum(axis=0), atol=1e-4)


def test_no_token_is_lost_where_a_document_is_spread_thinly_over_many_topics():
    counts = as_counts(np.eye(3))
    found = polishing.polished(
        np.full((3, 100), 0.01), counts, None, np.ones(100), 0.1, ThreadPool(1)
    )
    np.testing.assert_allclose(found.sum(axis=1), 1, rtol=1e-5)


def test_of_two_topics_that_are_alike_the_less_likely_keeps_its_tokens():
    counts = as_counts(np.random.default_rng(0).poisson(10, (50, 6)))
    before = np.outer(counts.sum(axis=0), [0.2, 0.8])
    after = polishing.polished(before, counts, None, np.array([0.02, 0.08]), 0.1, ThreadPool(1))
    np.testing.assert_allclose(after.sum(axis=0), before.sum(axis=0), rtol=1e-3)


def test_what_is_added_to_beta_favours_no_topic_and_drowns_none():
    totals = np.array([100.0, 1000, 10_000])
    for beta in 1e-3, 10:
        shares = 500 * (polishing.raised(beta, totals, 500) - beta) / totals
        assert shares == pytest.approx(shares[0])
        assert 0 < shares[0] <= 0.4 + 1e-12


def repetitive(seed):
    """Return documents of 12 themes whose words, once used, tend to be used again."""
    rng = np.random.default_rng(seed)
    base = 1 / np.arange(5, 3005)
    topics = rng.dirichlet(300 * base / base.sum(), 12)
    mixes = rng.dirichlet(np.full(12, 0.1), 800) @ topics
    counts = np.array([rng.multinomial(80, rng.dirichlet(60 * mix + 1e-9)) for mix in mixes])
    return counts[:, counts[:500].any(axis=0)]


def gain(counts, n_topics, monkeypatch, **settings):
    """Return the perplexity of a fit with the polish, over that of the same fit without."""

    def perplexity():
        lda = LDA(n_topics, random_state=0, **settings).fit(counts[:500])
        return log_likelihood(lda, counts[500:], "particle", n_samples=8).perplexity

    polished = perplexity()
    monkeypatch.setattr(model, "polished", lambda word_topic, *_: word_topic)
    return polished / perplexity()


def test_repetitive_text_is_predicted_better(monkeypatch):
    assert gain(repetitive(0), 40, monkeypatch, n_init=1) < 0.995


@pytest.mark.parametrize("n_init", [1, 6])
def test_text_from_the_model_is_predicted_about_as_well(n_init, monkeypatch):
    assert gain(plant(8, 600, 800, 80, 0.2, seed=0)[1], 8, monkeypatch, n_init=n_init) < 1.005


def test_under_a_given_beta_the_topics_stay_the_mean_of_the_samples(monkeypatch):
    assert gain(repetitive(0), 12, monkeypatch, n_init=1, topic_word_prior=0.05) == 1
