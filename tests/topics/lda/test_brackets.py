"""Both bounds on LDA's likelihood, against enumeration."""

import json
import math

import numpy as np
import pytest

import latentia
from latentia import LDA, PLSA, LatentiaError, LatentiaWarning, Mixture, bracket, log_likelihood
from latentia.topics.lda.inference import guides, particles
from latentia.topics.lda.inference.posterior import Posterior
from tests.oracles import enumerate_lda, plant, tokens


@pytest.fixture(scope="module")
def small():
    rng = np.random.default_rng(0)
    phi, alpha = rng.dirichlet(np.full(6, 0.5), 3), np.array([0.01, 0.1, 0.5])
    counts = rng.multinomial(7, np.full(6, 1 / 6), 3)
    exact = np.array([enumerate_lda(row, phi, alpha)[0] for row in counts])
    return LDA.from_parameters(phi, alpha), counts, exact


@pytest.mark.parametrize("twist", [1.0, 0.35, 0.0])
def test_a_filter_is_unbiased_under_a_pooled_guide(small, twist):
    lda, counts, exact = small
    words, rng = tokens(counts[0]), np.random.default_rng(0)
    posterior = Posterior(lda.topic_word_, lda.doc_topic_prior_)
    guide = guides.pooled(words, posterior.word_topic, posterior.alpha, 4, rng)
    ratios = np.exp(
        [particles.run(words, posterior, guide, 2, rng, twist)[0] for _ in range(5000)] - exact[0]
    )
    assert ratios.mean() == pytest.approx(1, abs=4 * ratios.std() / math.sqrt(len(ratios)))


def test_the_means_of_the_bounds_enclose_the_enumerated_value(small):
    lda, counts, exact = small
    brackets = [bracket(lda, counts, 0.01, random_state=n, method="particle") for n in range(20)]
    lower, upper = np.transpose([(both.lower.total, both.upper.total) for both in brackets])
    assert lower.mean() < exact.sum() < upper.mean()
    assert np.mean((lower < exact.sum()) & (exact.sum() < upper)) >= 0.8
    assert max(both.width for both in brackets) <= 0.01
    both = brackets[0]
    assert (both.lower.kind, both.upper.kind) == ("lower_bound", "upper_bound")
    assert both.width == pytest.approx(both.lower.perplexity / both.upper.perplexity - 1)
    assert both.lower.event == both.upper.event == log_likelihood(lda, counts).event


@pytest.mark.slow
def test_long_documents_under_a_sparse_prior_are_enclosed():
    """Topics that are alike, and rarely used, give the posterior modes."""
    rng = np.random.default_rng(0)
    phi = rng.dirichlet(60 * rng.dirichlet(np.ones(40)), 4)
    lda = LDA.from_parameters(phi, [0.001, 0.003, 0.01, 0.3])
    counts = rng.multinomial(60, rng.dirichlet(np.ones(4), 60) @ phi)
    exact = log_likelihood(lda, counts, "exact").total
    brackets = [bracket(lda, counts, random_state=n) for n in range(20)]
    lower, upper = np.transpose([(both.lower.total, both.upper.total) for both in brackets])
    assert lower.mean() < exact < upper.mean()
    assert np.mean((lower < exact) & (exact < upper)) >= 0.8


@pytest.mark.parametrize(
    ("n_copies", "alpha", "counts"),
    [(15, 0.1, [55, 5]), (50, 0.01, [55, 5]), (15, 0.01, [440, 40]), (2, 1.0, [440, 40])],
)
def test_copies_of_topics_are_enclosed(n_copies, alpha, counts):
    """Copies of a topic are one topic, with the sum of their priors."""
    phi, counts = [[0.9, 0.1], [0.1, 0.9]], np.array([counts])
    exact = log_likelihood(LDA.from_parameters(phi, alpha * n_copies), counts, "exact").total
    for seed in range(3):
        both = bracket(LDA.from_parameters(phi * n_copies, alpha), counts, 0.005, random_state=seed)
        reach = 2 * both.lower.standard_error
        assert both.lower.total - reach < exact < both.upper.total + reach


def test_exact_figures_have_no_width(small):
    lda, counts, exact = small
    for model in (lda, Mixture(2, random_state=0).fit(counts), PLSA(2, random_state=0).fit(counts)):
        both = bracket(model, counts)
        assert (both.width, both.estimate.kind) == (0, "exact")
        assert both.upper.total == pytest.approx(log_likelihood(model, counts).total)
    np.testing.assert_allclose(bracket(lda, counts).lower.per_document, exact)


@pytest.fixture(scope="module")
def long():
    phi, counts = plant(6, 50, 12, 60, 0.2, seed=0)
    counts[3], counts[5, 1:], counts[5, 0] = 0, 0, 2
    return LDA.from_parameters(phi + 1e-6, np.full(6, 0.2)), counts


def test_short_and_empty_documents_are_exact_beside_sampled_ones(long):
    lda, counts = long
    both, again = (bracket(lda, counts, 0.01, n_jobs=n) for n in (1, 2))
    np.testing.assert_array_equal(both.upper.per_document, again.upper.per_document)
    gaps = both.upper.per_document - both.lower.per_document
    assert np.flatnonzero(gaps == 0).tolist() == [3, 5]
    assert both.lower.per_document[5] == pytest.approx(log_likelihood(lda, counts[5:6]).total)


def test_a_limit_that_stops_it_short_gives_a_warning(long):
    for limit in ({"max_samples": 1000}, {"max_seconds": 1e-6}):
        with pytest.warns(LatentiaWarning, match="above the tolerance|withheld"):
            assert bracket(*long, tolerance=1e-7, **limit).lower.details["n_samples"] <= 1000


def test_an_impossible_word_is_impossible_on_both_sides():
    lda = LDA.from_parameters([[0.9, 0.1, 0], [0.1, 0.9, 0]], [1, 1])
    both = bracket(lda, np.array([[3, 2, 1], [1, 1, 0]]), 0.05, method="particle")
    assert (both.lower.total, both.upper.total, both.width) == (-math.inf, -math.inf, 0)
    assert "inf" in str(both)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": 0}, "tolerance must be"),
        ({"max_seconds": -1}, "max_seconds must be"),
        ({"method": "elbo"}, "gives no bracket"),
        ({"n_draws": 2}, "Leave n_draws out"),
    ],
)
def test_bad_settings_are_explained(small, options, message):
    with pytest.raises(LatentiaError, match=message):
        bracket(*small[:2], **options)


def test_the_command_brackets_whole_documents(run, write, texts, tmp_path):
    posts, model = write("posts.txt", "\n".join(texts)), tmp_path / "model"
    new = write("new.txt", f"{texts[0]} naïve\n")
    run("fit", "lda", posts, "-o", model, "--topics", 3)
    options = "score", model, new, "--open-vocabulary", "--tolerance", 0.01
    assert "is for --bracket" in run(*options, status=2).err
    options += "--bracket", "--method", "particle"
    assert "no sample reached" in " ".join(run(*options).out.split())
    found = json.loads(run(*options, "--json").out)
    exact = log_likelihood(latentia.load(model), [new.read_text()], "exact", open_vocabulary=True)
    reach = 2 * found["lower"]["standard_error"]
    assert found["lower"]["total"] - reach < exact.total < found["upper"]["total"] + reach
    assert 0 < found["width"] <= 0.01
    assert exact.bits_per_word * len(new.read_text().split()) == pytest.approx(
        -exact.total / math.log(2)
    )
