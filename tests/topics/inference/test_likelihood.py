import itertools
import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import minimize
from scipy.special import digamma, logsumexp, softmax, xlogy
from scipy.stats import dirichlet

from latentia import LDA, PLSA, LatentiaError, LatentiaWarning, Mixture, Unigram, log_likelihood
from latentia.topics.lda.inference.posterior import Posterior
from tests.oracles import best_weights, enumerate_lda, plant, tokens

RNG = np.random.default_rng(0)
PHI = RNG.dirichlet(np.full(6, 0.5), 3)
ALPHA = np.array([0.1, 0.5, 1.3])
WORDS = list("abcdef")
DOCUMENTS = np.array([RNG.multinomial(n, np.full(6, 1 / 6)) for n in (0, 1, 2, 4, 6, 7)])
MODEL = LDA.from_parameters(PHI, ALPHA, WORDS)
TRUE = np.array([enumerate_lda(row, PHI, ALPHA)[0] for row in DOCUMENTS])


def two_topic_integral(row, phi, alpha):
    """log p(w) by quadrature over θ, for documents too long to enumerate."""

    def log_density(x):
        return row @ np.log(x * phi[0] + (1 - x) * phi[1]) + dirichlet.logpdf([x, 1 - x], alpha)

    grid = np.linspace(0.001, 0.999, 999)
    peak = grid[np.argmax([log_density(x) for x in grid])]
    area = quad(lambda x: math.exp(log_density(x) - log_density(peak)), 0, 1, points=[peak])[0]
    return log_density(peak) + math.log(area)


@pytest.mark.parametrize("n_topics", [1, 2, 3, 5])
def test_exact_equals_enumeration(n_topics):
    rng = np.random.default_rng(n_topics)
    phi, alpha = rng.dirichlet(np.ones(6), n_topics), rng.uniform(0.05, 2, n_topics)
    model = LDA.from_parameters(phi, alpha)
    logs, means = zip(*(enumerate_lda(row, phi, alpha) for row in DOCUMENTS[:5]), strict=True)
    estimate = log_likelihood(model, DOCUMENTS[:5], "exact")
    assert (estimate.kind, estimate.standard_error) == ("exact", 0)
    np.testing.assert_allclose(estimate.per_document, logs, atol=1e-12)
    np.testing.assert_allclose(model.transform(DOCUMENTS[:5]), means, atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [MODEL, Mixture.from_parameters(PHI, [0.2, 0.3, 0.5], WORDS), Unigram().fit([WORDS, ["a"]])],
)
def test_exact_probabilities_of_all_sequences_sum_to_one(model):
    everything = [list(words) for words in itertools.product(WORDS, repeat=3)]
    assert np.exp(log_likelihood(model, everything, "exact").per_document).sum() == pytest.approx(1)


def test_long_documents_agree_with_quadrature():
    phi, alpha = np.array([[0.95, 0.04, 0.01], [0.02, 0.08, 0.9]]), np.array([1.5, 2.0])
    row = np.array([[2500, 300, 2200]])
    model, true = LDA.from_parameters(phi, alpha), two_topic_integral(row[0], phi, alpha)
    assert log_likelihood(model, row, "exact").total == pytest.approx(true, abs=1e-6)
    sampled = log_likelihood(model, np.repeat(row, 8, axis=0), "particle", n_samples=128)
    assert abs(sampled.total - 8 * true) < 4 * sampled.standard_error < 2


def test_exact_refuses_what_it_cannot_finish():
    with pytest.raises(LatentiaError, match=r"out of reach.*particle"):
        log_likelihood(LDA.from_parameters(np.full((50, 2), 0.5), 0.1), [[40, 40]], "exact")


@pytest.mark.parametrize("n_samples", [2, 5, 64])
def test_particle_estimate_of_the_probability_is_right_on_average(n_samples):
    repeats = 3000
    copies = np.repeat(DOCUMENTS[3:], repeats, axis=0)
    estimate = log_likelihood(MODEL, copies, "particle", n_samples=n_samples)
    ratios = np.exp(estimate.per_document.reshape(3, repeats) - TRUE[3:, None])
    errors = ratios.std(axis=1) / math.sqrt(repeats)
    assert (np.abs(ratios.mean(axis=1) - 1) < 4 * errors).all()
    assert errors.max() < 0.02
    assert estimate.kind == "lower_bound"


def test_particle_estimate_is_right_with_more_topics_than_lanes():
    rng = np.random.default_rng(0)
    model = LDA.from_parameters(rng.dirichlet(np.full(6, 0.3), 20), rng.uniform(0.02, 0.3, 20))
    row = DOCUMENTS[[4]]
    sampled = log_likelihood(model, np.repeat(row, 2000, axis=0), "particle", n_samples=8)
    ratios = np.exp(sampled.per_document - log_likelihood(model, row, "exact").total)
    assert abs(ratios.mean() - 1) < 4 * ratios.std() / math.sqrt(2000) < 0.05


def test_standard_error_matches_the_spread_over_seeds():
    phi, counts = plant(10, 60, 30, 40, 0.3, seed=0)
    model = LDA.from_parameters(phi, 0.3)
    runs = [log_likelihood(model, counts, n_samples=8, random_state=seed) for seed in range(200)]
    claimed = math.sqrt(np.mean([run.standard_error**2 for run in runs]))
    assert np.std([run.total for run in runs]) / claimed == pytest.approx(1, abs=4 / math.sqrt(400))


def test_elbo_is_below_the_truth_and_is_the_best_mean_field_bound():
    estimate = log_likelihood(MODEL, DOCUMENTS, "elbo")
    assert estimate.kind == "lower_bound"
    assert (estimate.per_document[1:] < TRUE[1:]).all()
    assert estimate.total == pytest.approx(estimate.details["prediction"] - estimate.details["kl"])

    def terms(log_gamma, words):
        gamma = np.exp(log_gamma)
        log_theta = digamma(gamma) - digamma(gamma.sum())
        q = softmax(log_theta + np.log(PHI[:, words].T), axis=1)
        log_normaliser = dirichlet.logpdf(np.full(3, 1 / 3), ALPHA) + (ALPHA - 1).sum() * math.log(
            3
        )
        log_prior = log_normaliser + (ALPHA - 1) @ log_theta + (q * log_theta).sum()
        kl = xlogy(q, q).sum() - dirichlet.entropy(gamma) - log_prior
        return (q * np.log(PHI[:, words].T)).sum(), kl

    words = tokens(DOCUMENTS[5])
    best = minimize(lambda x: -np.subtract(*terms(x, words)), np.log(ALPHA + 2))
    one = log_likelihood(MODEL, DOCUMENTS[[5]], "elbo")
    assert one.total == pytest.approx(-best.fun, abs=1e-5)
    assert one.details["kl"] == pytest.approx(terms(best.x, words)[1], abs=1e-2)


def test_fold_in_is_above_the_truth_and_close_above_the_maximum():
    estimate = log_likelihood(MODEL, DOCUMENTS, "fold_in")
    maxima = np.array([best_weights(row, PHI)[1] for row in DOCUMENTS])
    assert estimate.kind == "upper_bound"
    assert (estimate.per_document[1:] > TRUE[1:]).all()
    assert (estimate.per_document >= maxima - 1e-12).all()
    np.testing.assert_allclose(estimate.per_document, maxima, atol=1e-3)


def test_fold_in_bound_holds_at_any_iterate():
    from latentia.text.counts import as_counts
    from latentia.topics.inference.folding import upper_bound

    weights = np.random.default_rng(0).dirichlet(np.ones(3), 200)
    counts = as_counts(np.repeat(DOCUMENTS[[5]], 200, axis=0))
    reached, gap = upper_bound(counts, weights, PHI.T.copy()).T
    assert reached.max() < best_weights(DOCUMENTS[5], PHI)[1] <= (reached + gap).min()


def test_plsa_fold_in_is_no_bound_and_its_probabilities_sum_above_one():
    everything = [list(words) for words in itertools.product(WORDS, repeat=2)]
    estimate = log_likelihood(PLSA.from_parameters(PHI, WORDS), everything, "fold_in")
    assert estimate.kind == "not_a_bound"
    assert np.exp(estimate.per_document).sum() > 1.2


def test_mixture_equals_the_sum_over_its_topics():
    weights = np.array([0.2, 0.3, 0.5])
    joint = weights * np.array([PHI[:, tokens(row)].prod(axis=1) for row in DOCUMENTS])
    model = Mixture.from_parameters(PHI, weights)
    np.testing.assert_allclose(
        log_likelihood(model, DOCUMENTS).per_document, np.log(joint.sum(1)), atol=1e-12
    )
    np.testing.assert_allclose(model.transform(DOCUMENTS), joint / joint.sum(1, keepdims=True))


def test_completion_scores_one_half_given_the_other():
    estimate = log_likelihood(MODEL, ["a b"] * 40 + ["c", ""], "document_completion")
    a_given_b, b_given_a = (
        math.log(enumerate_lda(np.eye(6)[given], PHI, ALPHA)[1] @ PHI[:, scored])
        for scored, given in ((0, 1), (1, 0))
    )
    assert set(estimate.per_document[:40].round(9)) == {round(a_given_b, 9), round(b_given_a, 9)}
    assert estimate.per_document[40] == pytest.approx(math.log(ALPHA @ PHI[:, 2] / ALPHA.sum()))
    assert (estimate.kind, estimate.n_tokens, estimate.per_document[41]) == ("exact", 41, 0)


def test_events_are_equal_just_when_the_same_thing_is_scored():
    texts = ["a b c a f", "d e e b"]
    backwards = PLSA.from_parameters(PHI[:, ::-1], WORDS[::-1])
    whole, halved = (
        log_likelihood(MODEL, texts, how).event for how in ("elbo", "document_completion")
    )
    assert whole == log_likelihood(backwards, texts, "fold_in").event
    assert halved == log_likelihood(backwards, texts).event
    assert halved != log_likelihood(backwards, texts, random_state=1).event
    assert halved != whole != log_likelihood(MODEL, ["a b c a", "f d e e b"]).event
    assert "9 tokens in 2 documents" in str(whole)
    assert "other tokens" in str(halved)


def test_auto_takes_the_tightest_valid_method():
    assert log_likelihood(MODEL, DOCUMENTS).method == "exact"
    assert log_likelihood(MODEL, 20 * DOCUMENTS).method == "particle"
    assert log_likelihood(PLSA.from_parameters(PHI), DOCUMENTS).method == "document_completion"
    with pytest.raises(LatentiaError, match="PLSA has no method 'particle'"):
        log_likelihood(PLSA.from_parameters(PHI), DOCUMENTS, "particle")


@pytest.mark.parametrize(
    ("method", "sign"), [("exact", "="), ("particle", "≤"), ("elbo", "≤"), ("fold_in", "≥")]
)
def test_a_figure_prints_what_it_is_and_counts_unknown_words(method, sign):
    estimate = log_likelihood(MODEL, ["a b zebra", "", "yak c"], method)
    assert f"perplexity {sign} " in str(estimate)
    assert (estimate.n_tokens, estimate.n_unknown, estimate.per_document[1]) == (3, 2, 0)
    assert estimate.perplexity == pytest.approx(math.exp(-estimate.total / 3))


@pytest.mark.parametrize("method", ["exact", "particle", "elbo", "fold_in", "document_completion"])
def test_a_word_that_no_topic_gives_has_no_probability(method):
    model = LDA.from_parameters([[1, 0, 0], [0, 1, 0]], 0.5)
    estimate = log_likelihood(model, [[3, 2, 0], [1, 0, 5]], method)
    assert np.isfinite(estimate.per_document[0])
    assert (estimate.per_document[1], estimate.perplexity) == (-np.inf, np.inf)
    np.testing.assert_allclose(model.transform([[1, 0, 5]]), [[0.75, 0.25]])


def test_one_seed_gives_one_estimate_on_any_number_of_threads():
    phi, counts = plant(10, 60, 200, 40, 0.3, seed=0)
    model = LDA.from_parameters(phi, 0.3)
    one, four = (log_likelihood(model, counts, n_jobs=n, random_state=3) for n in (1, 4))
    np.testing.assert_array_equal(one.per_document, four.per_document)


def test_fractions_are_rounded_fairly_and_with_a_warning():
    counts = np.random.default_rng(0).uniform(0, 0.4, (2000, 6))
    with pytest.warns(LatentiaWarning, match="fractions"):
        n_tokens = log_likelihood(MODEL, counts).n_tokens
    assert abs(n_tokens - counts.sum()) < 4 * math.sqrt(counts.sum())


def test_a_long_document_s_weights_are_the_posterior_mean():
    row, phi = np.array([30, 25, 25, 0, 10, 10]), PHI[:2]
    grid = np.linspace(0, 1, 20001)[1:-1]
    theta = np.column_stack([grid, 1 - grid])
    log_density = np.log(theta @ phi) @ row + np.log(theta) @ [0.5, 1.0]
    posterior = np.exp(log_density - logsumexp(log_density))
    spread = math.sqrt(posterior @ grid**2 - (posterior @ grid) ** 2)
    weights = LDA.from_parameters(phi, [1.5, 2.0]).transform([row])[0]
    assert abs(weights[0] - posterior @ grid) < spread / 4


def test_many_topics_weights_and_draws_have_the_enumerated_means():
    rng = np.random.default_rng(0)
    phi, alpha = rng.dirichlet(np.full(3, 0.2), 140), rng.uniform(0.001, 0.02, 140)
    first, second, third = np.ix_(*[range(140)] * 3)
    joint = alpha[first] * phi[first, 0] * (alpha[second] + (first == second)) * phi[second, 1]
    joint = joint * (alpha[third] + (first == third) + (second == third)) * phi[third, 2]
    expected = sum(joint.sum(axis=axes) for axes in ((1, 2), (0, 2), (0, 1))) / joint.sum()
    posterior, n_sweeps = Posterior(phi, alpha), 400_000
    drawn = np.bincount(posterior.sample(np.arange(3), n_sweeps, 2).ravel(), minlength=140)
    error = np.sqrt(3 * expected / (n_sweeps / 30))  # a topic lasts for up to about 15 sweeps
    assert (np.abs(drawn / n_sweeps - expected) < 4 * error + 1e-4).all()
    weights = LDA.from_parameters(phi, alpha).transform([[1, 1, 1]])[0]
    np.testing.assert_allclose(weights, (alpha + expected) / (alpha.sum() + 3), rtol=1e-12)
