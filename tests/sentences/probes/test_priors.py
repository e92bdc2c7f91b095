"""The probe of a prior's mass, on right priors and on the same ones times a constant."""

import math

import pytest
import torch
from torch import distributions as d

import latentia
from latentia import LatentiaError, LatentiaWarning
from latentia.sentences.latents.spaces import Space
from latentia.sentences.probes import prior_mass
from tests.sentences.brackets.zoo import Handmade, as_vectors, seeded, undeclared


def each(family, size, *parameters):
    return d.Independent(family(*(torch.full([size], float(p)) for p in parameters)), 1)


def mixture(means, scales):
    parts = d.Independent(d.Normal(means, scales), 1)
    return d.MixtureSameFamily(d.Categorical(torch.ones(len(means))), parts)


def vamp(n_parts, size):
    return mixture(seeded(n_parts, size), (0.5 * seeded(n_parts, size, seed=1) - 1).exp())


class Coupling(d.Transform):
    """A layer of a flow: the first half of z shifts and scales the second."""

    domain = codomain = d.constraints.real_vector
    bijective = True

    def _call(self, x):
        a, b = x.chunk(2, -1)
        return torch.cat([a, b * (0.4 * a.tanh()).exp() + a.sin()], -1)

    def _inverse(self, y):
        a, b = y.chunk(2, -1)
        return torch.cat([a, (b - a.sin()) / (0.4 * a.tanh()).exp()], -1)

    def log_abs_det_jacobian(self, x, y):
        return 0.4 * x.chunk(2, -1)[0].tanh().sum(-1)


def flow(size):
    return d.TransformedDistribution(each(d.Normal, size, 0, 1), [Coupling()])


def funnel(size):
    def log_prob(z):
        rest = d.Normal(0, (z[..., :1] / 2).clamp(-40, 40).exp()).log_prob(z[..., 1:]).sum(-1)
        return d.Normal(0, 3).log_prob(z[..., 0]) + rest

    def sample(shape):
        neck = 3 * torch.randn(*shape, 1)
        return torch.cat([neck, (neck / 2).exp() * torch.randn(*shape, size - 1)], -1)

    return Handmade(size, log_prob, sample, d.constraints.real_vector)


def categories(n_sites, n_codes):
    return d.Independent(d.Categorical(logits=seeded(n_sites, n_codes)), 1)


def bit_mixture(size):
    parts = d.Independent(d.Bernoulli(torch.tensor([[0.5], [0.97]]).expand(2, size)), 1)
    return d.MixtureSameFamily(d.Categorical(torch.ones(2)), parts)


def correlated(size):
    factor = seeded(size, size)
    return d.MultivariateNormal(seeded(size), factor @ factor.T / size + 0.05 * torch.eye(size))


#: Priors whose mass can be told, with a sampler or without.
PLAIN = {
    "normal": lambda: each(d.Normal, 1, 0, 1),
    "normal in 128 dimensions": lambda: each(d.Normal, 128, 3, 0.1),
    "correlated": lambda: correlated(16),
    "overlapping parts": lambda: mixture(torch.linspace(-1, 1, 5)[:, None], 1),
    "far parts": lambda: mixture(30 * seeded(6, 4), 0.05),
    "a narrow part aside": lambda: mixture(torch.eye(2, 16) * 2, torch.tensor([[1.0], [0.02]])),
    "spike and slab": lambda: mixture(torch.zeros(2, 16), torch.tensor([[1.0], [0.01]])),
    "VampPrior": lambda: vamp(40, 16),
    "Laplace": lambda: each(d.Laplace, 4, 0, 1),
    "Cauchy": lambda: each(d.Cauchy, 2, 0, 1),
    "flow": lambda: flow(4),
    "box": lambda: each(d.Uniform, 3, -1, 2),
    "gamma": lambda: each(d.Gamma, 3, 2, 1),
    "simplex": lambda: d.Dirichlet(torch.full([4], 2.0)),
    "few codes": lambda: categories(3, 5),
    "one-hot": lambda: d.OneHotCategorical(logits=seeded(9)),
    "many codes": lambda: categories(20, 32),
    "bits": lambda: each(d.Bernoulli, 40, 0.3),
    "mixed bits": lambda: bit_mixture(30),
}
QUICK = "overlapping parts", "a narrow part aside", "flow", "simplex", "few codes"
#: Priors that may be too hard to measure, but must raise no alarm.
HARD = {
    "large VampPrior": lambda: vamp(60, 32),
    "large flow": lambda: flow(64),
    "funnel": lambda: funnel(8),
    "funnel in 2 dimensions": lambda: funnel(2),
    "Cauchy in 32 dimensions": lambda: each(d.Cauchy, 32, 0, 1),
    "sparse simplex": lambda: d.Dirichlet(torch.full([10], 0.02)),
    "sparse gamma": lambda: each(d.Gamma, 2, 0.05, 1),
    "wide log-normal": lambda: each(d.LogNormal, 2, 0, 8),
    "cold relaxed code": lambda: d.RelaxedOneHotCategorical(torch.tensor(0.1), logits=seeded(5)),
    "counts": lambda: each(d.Poisson, 3, 4),
    "rare bits": lambda: undeclared(each(d.Bernoulli, 24, 0.002)),
    "flat one-hot": lambda: as_vectors(categories(12, 6), torch.eye(6)),
    "permutations": lambda: Handmade(
        8,
        lambda z: torch.full(z.shape[:-1], -math.lgamma(9)),
        lambda shape: torch.rand(*shape, 8).argsort(-1),
    ),
    "sphere": lambda: Handmade(
        3,
        lambda z: torch.full(z.shape[:-1], -math.log(4 * math.pi)),
        lambda shape: torch.nn.functional.normalize(torch.randn(*shape, 3), dim=-1),
    ),
    "half normal, unguarded": lambda: Handmade(
        2,
        lambda z: (math.log(2) + d.Normal(0, 1).log_prob(z)).sum(-1),
        lambda shape: torch.randn(*shape, 2).abs(),
    ),
}


class Deaf:
    """A fair coin, whose prior is a right one times ``mass``, and whose encoder is ``q``."""

    vocabulary_size = 2

    def __init__(self, right, mass=1.0, sampler=True, q=None):
        self.right, self.log_mass, self.sampler, self.q = right, math.log(mass), sampler, q or right

    def prior(self):
        def log_prob(z):
            return self.right.log_prob(z) + self.log_mass

        sample = self.right.sample if self.sampler else None
        return Handmade(self.right.event_shape[0], log_prob, sample, support_of(self.right))

    def posterior(self, tokens):
        q, batch = self.q, (len(tokens),)
        size = q.event_shape[0]
        return Handmade(
            size, q.log_prob, lambda shape: q.sample(shape + batch), support_of(q), batch
        )

    def states(self, tokens, z):
        return torch.zeros(*tokens.shape, 1)

    def log_prob(self, states, tokens):
        return torch.full(tokens.shape, -math.log(2))


def support_of(distribution):
    if isinstance(distribution, Handmade):
        return distribution._support
    if isinstance(distribution, d.MixtureSameFamily):
        return distribution.component_distribution.support
    return distribution.support


def measured(right, mass, sampler, seed=0):
    """The encoder of a real latent is a plain normal, which shows none of the prior's modes."""
    torch.manual_seed(seed)
    is_real = getattr(support_of(right), "base_constraint", None) is d.constraints.real
    q = each(d.Normal, right.event_shape[0], 0, 0.5) if is_real else None
    return prior_mass.measure(Space.of(Deaf(right, mass, sampler, q), torch.zeros(8, 1).long()))


@pytest.mark.parametrize("sampler", [True, False])
@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in PLAIN],
)
def test_a_priors_mass_is_found(name, sampler):
    assert measured(PLAIN[name](), 1, sampler).verdict == "one"
    for mass in (0.5, 2):
        found = measured(PLAIN[name](), mass, sampler)
        assert found.verdict == "wrong"
        assert found.log == pytest.approx(math.log(mass), abs=4 * prior_mass._PRECISE)


@pytest.mark.slow
@pytest.mark.parametrize("sampler", [True, False])
@pytest.mark.parametrize("name", HARD)
def test_a_hard_prior_raises_no_false_alarm(name, sampler):
    assert measured(HARD[name](), 1, sampler).verdict != "wrong"


SENTENCES = [[0, 1, 1], [1, 0]] * 4


@pytest.mark.parametrize("mass", [5, 0.2])
@pytest.mark.parametrize("name", ["overlapping parts", "many codes"])
def test_no_figure_is_a_bound_under_a_loose_prior(name, mass):
    model = Deaf(PLAIN[name](), mass, sampler=False)
    result = latentia.audit(model, SENTENCES, n_samples=2)
    (fault,) = result.faults
    assert fault.startswith("The prior does not integrate to one")
    assert {figure.kind for figure in result.figures.values()} == {"not_a_bound"}
    assert {(b.lower.kind, b.upper) for b in result.brackets.values()} == {("not_a_bound", None)}
    assert "≤" not in str(result)
    with pytest.raises(LatentiaError, match=r"no valid bound. The prior does not integrate"):
        latentia.bracket(model, SENTENCES)
    with pytest.raises(LatentiaError):
        latentia.log_likelihood(model, SENTENCES)


def test_a_negative_kl_gives_away_a_prior_that_cannot_be_searched():
    result = latentia.audit(Deaf(HARD["sphere"](), 3, sampler=False), SENTENCES, n_samples=2)
    assert ["is about 3," in fault for fault in result.faults] == [True]


def test_a_mass_that_cannot_be_told_is_listed_as_skipped():
    model = Deaf(HARD["sphere"](), sampler=False)
    result = latentia.audit(model, SENTENCES, n_samples=2, tolerance=None)
    assert result.faults == []
    assert set(result.skipped) == {"prior's mass", "prior's sampler", "posterior's sampler"}
    assert result.to_dict()["skipped"] == result.skipped
    for shown in (str(result), str(result.to_blocks())):
        assert "mass, as the prior has no sample(), and no support that can be searched" in shown
    with pytest.warns(LatentiaWarning, match="integrates to one, which is unchecked"):
        latentia.bracket(model, SENTENCES, tolerance=0.1)


def test_codes_and_real_values_do_not_mix():
    soft = d.RelaxedOneHotCategorical(torch.tensor(0.5), logits=torch.zeros(3))
    hard = d.OneHotCategorical(torch.ones(3), validate_args=False)
    for prior, q in ((hard, soft), (each(d.Normal, 3, 0, 0.1), each(d.Bernoulli, 3, 0.01))):
        result = latentia.audit(Deaf(prior, q=q), SENTENCES, n_samples=2)
        assert ["discrete and the other is not" in fault for fault in result.faults] == [True]
        assert result.figures["elbo"].kind == "not_a_bound"
    with pytest.raises(LatentiaError, match="relaxed codes need a relaxed prior"):
        latentia.bracket(Deaf(d.OneHotCategorical(torch.ones(3)), q=soft), SENTENCES)
