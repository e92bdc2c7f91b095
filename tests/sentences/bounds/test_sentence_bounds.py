"""The sentence models' figures, against enumeration and quadrature."""

import itertools
from collections import Counter

import numpy as np
import pytest
import torch
from scipy.special import logsumexp
from scipy.stats import chisquare, norm

from latentia import LSTM, LatentiaError, LatentiaWarning, audit, log_likelihood
from latentia.sentences.bounds import information
from latentia.sentences.nn.architecture import Architecture
from latentia.sentences.nn.network import Network
from latentia.sentences.nn.output import affine
from latentia.sentences.training.objective import Objective
from latentia.sentences.training.process_group import ProcessGroup
from latentia.sentences.training.settings import Hyperparameters, LatentConfig
from tests.conftest import TINY

HELD_OUT = ["cat dog", "bond yield bank", "moon", "", "cat moon loan zebra"]
GRID = np.linspace(-6, 6, 161)


def ids_of(model, text):
    known = model.vocabulary_
    return [known.index(word) if word in known else 1 for word in text.split()] + [0]


@torch.no_grad()
def by_quadrature(model, text, n_latents):
    """Return log p(x) and the ELBO, on a grid over every one-dimensional latent."""
    network, tokens = model.network_, torch.tensor([ids_of(model, text)])
    states = network.states(tokens.expand(len(GRID), -1), torch.tensor(GRID).float()[:, None])
    tuples = np.array(list(itertools.product(range(len(GRID)), repeat=n_latents)))
    mean_states = states[tuples].mean(1)
    prediction = network.log_prob(mean_states, tokens.expand(len(tuples), -1)).sum(1).numpy()
    q, cell = network.posterior(tokens), np.log(GRID[1] - GRID[0])
    log_p = (norm.logpdf(GRID) + cell)[tuples].sum(1)
    log_q = (norm.logpdf(GRID, q.mean.item(), q.stddev.item()) + cell)[tuples].sum(1)
    return logsumexp(prediction + log_p), np.exp(log_q) @ (prediction + log_p - log_q)


@pytest.mark.parametrize("name", ["vae", "averaged"])
def test_each_valid_figure_is_at_or_below_its_models_likelihood(name, request):
    model = request.getfixturevalue(name)
    figures = audit(model, HELD_OUT, n_draws=2, n_samples=5000).figures
    for prefix, n_latents in (("", 1), ("averaged_", 2)):
        truth, exact_elbo = np.array([by_quadrature(model, x, n_latents) for x in HELD_OUT]).T
        elbo, importance = figures[prefix + "elbo"], figures[prefix + "importance"]
        assert elbo.total == pytest.approx(exact_elbo.sum(), abs=4 * elbo.standard_error)
        assert (exact_elbo < truth).all()
        assert (elbo.per_document < truth + 4 * elbo.standard_error).all()
        assert elbo.total < importance.total < truth.sum() + 4 * importance.standard_error
        gap = truth.sum() - importance.total - 2 * importance.standard_error
        assert gap < (truth.sum() - elbo.total) / 3
        assert elbo.details["prediction"] - elbo.details["kl"] == pytest.approx(elbo.total)


def test_score_is_the_valid_bound_of_the_model_that_was_trained(vae, averaged):
    for model, method, n_latents in ((vae, "importance", 1), (averaged, "averaged_importance", 2)):
        estimate = log_likelihood(model, HELD_OUT[:3], n_samples=20_000)
        truth = sum(by_quadrature(model, text, n_latents)[0] for text in HELD_OUT[:3])
        assert (estimate.method, estimate.kind) == (method, "lower_bound")
        assert estimate.total == pytest.approx(truth, abs=5 * estimate.standard_error)
        assert 1 < estimate.details["effective_sample_size"] < 20_000
    with pytest.raises(LatentiaError, match="never a score"):
        log_likelihood(averaged, HELD_OUT, "averaged_single_kl")
    with pytest.warns(LatentiaWarning, match="another model"):
        log_likelihood(averaged, HELD_OUT, "importance")


@pytest.mark.parametrize(
    ("name", "prefix", "n_latents"), [("vae", "", 1), ("averaged", "averaged_", 2)]
)
def test_refining_q_tightens_the_bound_and_keeps_it_one(name, prefix, n_latents, request):
    model, texts = request.getfixturevalue(name), HELD_OUT * 4
    plain, refined = (
        log_likelihood(model, texts, prefix + "elbo", n_samples=500, refine_steps=steps)
        for steps in (0, 40)
    )
    truth = 4 * sum(by_quadrature(model, text, n_latents)[0] for text in HELD_OUT)
    assert plain.total + 4 * plain.standard_error < refined.total < truth


@pytest.fixture(params=[(), (3,), (2, 4, 7)], ids=str)
def network(request):
    torch.manual_seed(0)
    network = Network(Architecture(9, 6, 2, request.param))
    for parameter in network.parameters():
        parameter.data.normal_()
    return network


@torch.no_grad()
def test_the_output_layer_sums_to_one(network):
    states, words = torch.randn(5, 6), torch.arange(9).expand(5, -1)
    each = network.log_prob(states[:, None].expand(-1, 9, -1), words)
    torch.testing.assert_close(each.exp().sum(1), torch.ones(5))
    torch.testing.assert_close(each, network.output.every_word(states, network.embedding))


@torch.no_grad()
def test_averaging_states_never_lowers_any_steps_log_probability(network):
    tokens = torch.randint(9, (200, 6))
    states = torch.stack([network.states(tokens, torch.randn(200, 2)) for _ in range(5)])
    apart = torch.stack([network.log_prob(each, tokens) for each in states]).mean(0)
    gaps = network.log_prob(states.mean(0), tokens) - apart
    assert gaps.min() > -1e-5
    assert gaps.mean() > 0.01


@pytest.mark.parametrize("n_rows", [0, 1, 70, 1001])
def test_the_fast_product_and_its_gradients_are_the_plain_ones(n_rows):
    torch.manual_seed(0)
    parts = [torch.randn(size, requires_grad=True) for size in ((n_rows, 64), (1027, 64), (1027,))]
    fast, plain = affine(*parts), parts[0] @ parts[1].T + parts[2]
    slopes = [torch.autograd.grad(each.sin().sum(), parts) for each in (fast, plain)]
    torch.testing.assert_close([fast, *slopes[0]], [plain, *slopes[1]], atol=5e-3, rtol=1e-4)


@pytest.mark.parametrize(
    ("latent", "n_charged"),
    [
        (LatentConfig(2), 1),
        (LatentConfig(2, 3), 1),
        (LatentConfig(2, 3, average_states=True), 3),
        (LatentConfig(2, 3, average_states=True, single_kl=True), 1),
    ],
)
@torch.no_grad()
def test_the_objective_of_a_padded_batch_is_its_formula(network, latent, n_charged):
    rows = [[4, 8, 2, 0], [7, 0]]
    torch.manual_seed(1)
    noise, expected = torch.randn(latent.n_draws, 2, 2), 0
    for number, row in enumerate(rows):
        tokens = torch.tensor([row] * latent.n_draws)
        q = network.posterior(tokens[:1])
        states = network.states(tokens, q.mean + q.stddev * noise[:, number])
        states = states.mean(0).expand_as(states) if latent.average_states else states
        expected += n_charged * torch.distributions.kl_divergence(q, network.prior())[0]
        expected -= network.log_prob(states, tokens).sum(1).mean()
    torch.manual_seed(1)
    batch = torch.tensor([rows[0], [7, 0, 5, 5]]), torch.tensor([4, 2])
    objective = Objective(network, Hyperparameters(6, 0, 0, 0, latent), ProcessGroup())
    found = objective(*batch, kl_weight=1)
    torch.testing.assert_close(found, expected)


def test_an_lstms_sentences_sum_to_one_and_are_sampled_as_scored():
    model = LSTM(**TINY).fit([["a"], ["a", "<unk>"], []] * 30)
    every = [list(x) for n in range(12) for x in itertools.product(["a", "<unk>"], repeat=n)]
    estimate = log_likelihood(model, every)
    chances = np.exp(estimate.per_document)
    assert estimate.kind == "exact"
    assert chances.sum() == pytest.approx(1, abs=1e-4)
    drawn = Counter(map(tuple, model.sample(3000, random_state=0)))
    common = np.flatnonzero(chances > 0.01)
    seen = np.array([drawn[tuple(every[n])] for n in common])
    assert chisquare(seen, chances[common] / chances[common].sum() * seen.sum()).pvalue > 1e-3


@pytest.mark.parametrize("name", ["vae", "averaged"])
def test_a_vae_samples_from_the_model_that_it_scores(name, request):
    model = request.getfixturevalue(name)
    drawn = Counter(map(" ".join, model.sample(20_000, random_state=0)))
    for text in ("cat dog", "moon orbit", "bank loan"):
        expected = 20_000 * np.exp(by_quadrature(model, text, model.n_draws)[0])
        assert drawn[text] == pytest.approx(expected, abs=4 * np.sqrt(expected))


@pytest.mark.parametrize(("std", "n_dimensions"), [(1.0, 2), (0.01, 5)])
def test_mutual_information_is_right_below_and_far_above_log_n(std, n_dimensions):
    rng = np.random.default_rng(0)
    means = rng.standard_normal((1000, n_dimensions))
    found = information.mutual_information(means, np.full_like(means, np.log(std)), rng)
    assert found == pytest.approx(n_dimensions / 2 * np.log1p(std**-2), abs=0.15)


def test_mutual_information_of_clusters_and_of_a_collapsed_posterior():
    rng = np.random.default_rng(0)
    means = np.repeat([[0, 7], [5, 7], [9, 7.0]], 200, axis=0)
    log_stds = np.full_like(means, -3)
    assert information.mutual_information(means, log_stds, rng) == pytest.approx(
        np.log(3), abs=0.01
    )
    assert information.mutual_information(means[:200], log_stds[:200], rng) < 1e-9
    assert information.active_units(means) == 1
