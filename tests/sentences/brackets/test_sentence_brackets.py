"""Both bounds on a VAE's likelihood, against quadrature."""

import math

import numpy as np
import pytest
import torch
from scipy.special import log_expit, logsumexp
from scipy.stats import norm
from torch import distributions as d

import latentia
from latentia import LatentiaError, LatentiaWarning, audit
from latentia.core.brackets.interface import Budget
from latentia.sentences.bounds.target import Target
from latentia.sentences.brackets import bracketing, mode_search
from latentia.sentences.brackets.continuous import ModeProposal
from latentia.sentences.brackets.covariance import PrincipalAxes
from latentia.sentences.data import Sentences
from latentia.sentences.known_case import TwoWords
from latentia.sentences.latents.spaces import Space
from tests.sentences.audit.test_audit import SENTENCES, Sound, altered

SENTENCE = [1] * 24 + [0] * 6


class TwoModes:
    """Each word is 1 with probability sigmoid(4 (z² − 1)). q sits on one of the two modes."""

    vocabulary_size = 2

    def prior(self):
        return d.Independent(d.Normal(torch.zeros(1), 1), 1)

    def posterior(self, tokens):
        return d.Independent(d.Normal(torch.full((len(tokens), 1), 1.16), 0.05), 1)

    def states(self, tokens, z):
        return z[:, None].expand(-1, tokens.shape[1], -1)

    def log_prob(self, states, tokens):
        return torch.nn.functional.logsigmoid((2 * tokens - 1) * 4 * (states[..., 0] ** 2 - 1))


def two_modes(n_draws=1):
    z, step = np.linspace(-8, 8, 32_001, retstep=True)
    logs = 24 * log_expit(4 * (z**2 - 1)) + 6 * log_expit(4 * (1 - z**2))
    return logsumexp(logs + norm.logpdf(z, scale=n_draws**-0.5)) + math.log(step)


def unprobed(model, rows, seed, n_draws=1, method="importance", **budget):
    torch.manual_seed(seed)
    sentences = Sentences.of_numbers(rows, model.vocabulary_size)
    target = Target(model, sentences, n_draws, torch.device("cpu"), max_tokens=1 << 17)
    return bracketing.bracket(target, method, Budget(**budget))


def check_means(brackets, exact):
    assert np.mean([both.lower.total for both in brackets]) < exact
    assert np.mean([both.upper.total for both in brackets]) > exact
    assert np.mean([both.lower.total < exact < both.upper.total for both in brackets]) >= 0.8


def test_the_mode_that_the_encoder_misses_is_found():
    assert two_modes() == pytest.approx(-17.997, abs=1e-3)
    brackets = [unprobed(TwoModes(), [SENTENCE], seed, tolerance=0.003) for seed in range(12)]
    check_means(brackets, two_modes())
    assert max(both.width for both in brackets) <= 0.003


@pytest.mark.slow
@pytest.mark.parametrize(("n_copies", "n_draws"), [(300, 1), (1, 3)])
def test_so_it_is_with_few_samples_for_each_sentence_or_several_latents(n_copies, n_draws):
    rows = [SENTENCE] * n_copies
    brackets = [unprobed(TwoModes(), rows, seed, n_draws, tolerance=0.01) for seed in range(15)]
    check_means(brackets, n_copies * two_modes(n_draws))


class SharpModes(TwoModes):
    """Each of six latents has its own words. The prior's draws never hit all six peaks at once."""

    n_mirrored = 1

    def prior(self):
        return d.Independent(d.Normal(torch.zeros(6), 1), 1)

    def posterior(self, tokens):
        return d.Independent(d.Normal(torch.full((len(tokens), 6), 1.16), 0.05), 1)

    def states(self, tokens, z):
        folded = torch.where(torch.arange(6) < self.n_mirrored, z.abs(), z)
        return folded[:, torch.arange(tokens.shape[1]) % 6, None]

    def log_prob(self, states, tokens):
        return torch.nn.functional.logsigmoid((2 * tokens - 1) * 8 * (states[..., 0] - 1))

    def exact(self):
        z, step = np.linspace(-8, 8, 32_001, retstep=True)
        logs = 24 * log_expit(8 * (z - 1)) + 6 * log_expit(8 * (1 - z)) + norm.logpdf(z)
        return 6 * (logsumexp(logs) + math.log(step)) + self.n_mirrored * math.log(2)


def test_a_mode_that_leaves_no_trace_in_the_weights_is_found_by_the_search(monkeypatch):
    model, rows = SharpModes(), [np.repeat(SENTENCE, 6)] * 40
    exact = 40 * model.exact()
    short = unprobed(model, rows, 0, tolerance=0.001, max_samples=500)
    assert short.upper is None
    assert "a search found modes" in short.withheld
    both = unprobed(model, rows, 0, tolerance=0.001)
    reach = 2 * both.lower.standard_error
    assert both.lower.total - reach < exact < both.upper.total + reach
    monkeypatch.setattr(mode_search, "started", lambda groups, total, most: [])
    assert unprobed(model, rows, 0, tolerance=0.001).upper.total < exact - 40 * 0.5


def test_more_modes_than_a_search_can_hold_give_no_upper_bound():
    model = type("Many", (SharpModes,), {"n_mirrored": 6})()
    both = unprobed(model, [np.repeat(SENTENCE, 6)], 0, tolerance=0.001)
    assert both.upper is None
    assert both.lower.total < model.exact() - 1


@pytest.mark.parametrize("n_draws", [1, 3])
def test_a_recurrent_decoder_is_enclosed(n_draws):
    """Its states depend on z non-linearly, so the L latents are a joint integral."""
    model, tokens = Sound().requires_grad_(False), torch.tensor(SENTENCES[:1])
    model.decoder.weight_ih_l0[:, -2:] *= torch.tensor([8.0, 0])
    model.head.weight *= 4
    points, weights = np.linspace(-5, 5, 61), norm.pdf(np.linspace(-5, 5, 61))
    states = model.states(
        tokens.expand(61, -1), torch.tensor(points).float()[:, None].expand(-1, 2)
    )
    tuples = np.indices([61] * n_draws).reshape(n_draws, -1)
    mean = sum(states[each] for each in tuples) / n_draws
    logs = model.log_prob(mean, tokens.expand(len(mean), -1)).sum(1).double().numpy()
    exact = logsumexp(logs + np.log(weights / weights.sum())[tuples].sum(0))
    check_means([unprobed(model, tokens, n, n_draws, tolerance=0.02) for n in range(5)], exact)


class Mirrored(Target):
    def log_joint(self, tokens, z):
        return -((z.mean(0).abs() - 1) ** 2).sum(1) * 5


@pytest.mark.parametrize("n_latents", [1, 3])
def test_the_proposal_draws_from_its_own_density(n_latents):
    torch.manual_seed(0)
    model, tokens, n = Sound(), torch.tensor(SENTENCES[:1]), 100_000
    with torch.no_grad():
        size = model.prior().event_shape[0]
        axes = PrincipalAxes(torch.linalg.qr(torch.randn(size, size)).Q, -torch.rand(size))
        sentences = Sentences.of_numbers(tokens, model.vocabulary_size)
        target = Mirrored(model, sentences, n_latents, tokens.device, batch_size=64)
        proposal = ModeProposal(target, Space.of(model, tokens), tokens, axes)
        proposal.refine(torch.tensor([0]), 4, 6)
        z, density = proposal.draw(torch.zeros(n).long(), torch.rand(n))
    for other in (d.Normal(0.0, 1), d.Normal(0.5, 0.7)):
        ratios = (other.log_prob(z).sum((0, 2)) - density).exp().numpy()
        assert ratios.mean() == pytest.approx(1, abs=4 * ratios.std() / math.sqrt(n))


class Slanted(TwoModes):
    """Step t hears only projection t mod 4 of twelve latents, and none lies along a coordinate."""

    directions = torch.linalg.qr(torch.arange(48.0).view(12, 4).square().sin()).Q

    def prior(self):
        return d.Independent(d.Normal(torch.zeros(12), 1), 1)

    def posterior(self, tokens):
        return d.Independent(d.Normal(torch.zeros(len(tokens), 12), 0.5), 1)

    def states(self, tokens, z):
        return (z @ self.directions)[:, torch.arange(tokens.shape[1]) % 4, None]

    def log_prob(self, states, tokens):
        return torch.nn.functional.logsigmoid((2 * tokens - 1) * 4 * states[..., 0])


@pytest.mark.parametrize("n_draws", [1, 3])
def test_a_correlated_posterior_is_enclosed_with_few_samples(n_draws):
    rows = np.random.default_rng(0).integers(2, size=(30, 48))
    ones = rows.reshape(30, 12, 4).sum(1)[..., None]
    z, step = np.linspace(-8, 8, 4001, retstep=True)
    logs = ones * log_expit(4 * z) + (12 - ones) * log_expit(-4 * z)
    exact = logsumexp(logs + norm.logpdf(z, scale=n_draws**-0.5), axis=-1, b=step).sum()
    budget = {"tolerance": 0.003, "max_samples": 256}
    brackets = [unprobed(Slanted(), rows.tolist(), n, n_draws, **budget) for n in range(5)]
    assert max(both.width for both in brackets) <= 0.003
    check_means(brackets, exact)


class Categories(TwoModes):
    def prior(self):
        return d.OneHotCategorical(torch.tensor([0.2, 0.3, 0.5]))

    def posterior(self, tokens):
        return d.OneHotCategorical(torch.tensor([0.98, 0.01, 0.01]).expand(len(tokens), 3))

    def states(self, tokens, z):
        return super().states(tokens, z @ torch.tensor([[1.1], [1.2], [0.0]]))


class Confined(TwoModes):
    def prior(self):
        return d.Independent(d.Uniform(torch.full([1], -2.0), 2), 1)

    def posterior(self, tokens):
        return d.Independent(d.Uniform(torch.ones(len(tokens), 1), 1.3), 1)


class Opaque(TwoModes):
    def states(self, tokens, z):
        return super().states(tokens, torch.from_numpy(z.numpy()))


def test_latents_that_cannot_be_refined_are_enclosed_too():
    def likelihood(z):
        return np.exp(24 * log_expit(4 * (z**2 - 1)) + 6 * log_expit(4 * (1 - z**2)))

    for model, exact in [
        (Categories(), math.log(likelihood(np.array([1.1, 1.2, 0])) @ [0.2, 0.3, 0.5])),
        (Confined(), math.log(likelihood(np.linspace(-2, 2, 40_001)).mean())),
        (Opaque(), two_modes()),
    ]:
        both = latentia.bracket(model, [SENTENCE], tolerance=0.01)
        reach = 2 * both.lower.standard_error
        assert both.lower.total - reach < exact < both.upper.total + reach


def test_a_proposal_that_cannot_cope_gives_no_upper_bound():
    with pytest.warns(LatentiaWarning, match="upper bound is withheld.*effective samples"):
        both = latentia.bracket(Opaque(), [SENTENCE] * 20, max_samples=16, n_draws=9)
    assert (both.upper, both.width, both.lower.kind) == (None, math.inf, "lower_bound")
    assert both.lower.total < 20 * two_modes(9)


def test_a_faulty_model_gets_no_bracket():
    unshifted = altered(inputs=lambda self, tokens: self.embedding(tokens))
    with pytest.raises(LatentiaError, match=r"no valid bound.*current token"):
        latentia.bracket(unshifted, SENTENCES)
    result = audit(unshifted, SENTENCES, n_samples=2)
    assert not result.refuted
    assert {(b.lower.kind, b.upper) for b in result.brackets.values()} == {("not_a_bound", None)}


def test_an_upper_bound_beneath_the_claim_refutes_it():
    result = audit(TwoWords(), [[0]] * 30, n_draws=5, n_samples=100, tolerance=0.05)
    assert result.refuted
    for both in result.brackets.values():
        assert both.upper.perplexity < 2 < both.lower.perplexity
    least = min(both.upper.perplexity for both in result.brackets.values())
    short = 1 - result.figures["averaged_single_kl"].perplexity / least
    assert short == pytest.approx(1 - math.exp(0.3668) / 2, abs=0.04)
    assert f"refuted: it is {100 * short:.1f}% below" in result.verdict
    assert result.to_dict()["brackets"]["averaged"]["upper"]["kind"] == "upper_bound"
    assert len(result.to_frame()) == 9
    assert "refuted" in result._repr_html_()


def test_a_claim_that_is_true_is_not_refuted():
    class Deaf(TwoWords):  # every figure is exactly log p
        def posterior(self, tokens):
            return d.Independent(d.Normal(torch.zeros(len(tokens), 1), 1), 1)

        def states(self, tokens, z):
            return 0 * z[:, None]

    result = audit(Deaf(), [[0]] * 30, n_draws=5, n_samples=4, tolerance=0.05)
    assert (result.refuted, "refuted:" in result.verdict) == (False, False)


def test_a_fitted_vae_is_bracketed_on_its_own_event(vae, sentences):
    both = latentia.bracket(vae, sentences[:12], tolerance=0.02)
    plain = latentia.log_likelihood(vae, sentences[:12], n_samples=1000)
    assert both.lower.event == both.upper.event == plain.event
    reach = 4 * plain.standard_error
    assert both.lower.total - reach < plain.total < both.upper.total + reach
