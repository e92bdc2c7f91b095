"""The probes across a batch, of the length, of the samplers and of a large vocabulary."""

import math
import random

import pytest
import torch
from torch import distributions as d
from torch import nn

from latentia import audit
from latentia.sentences.known_case import TwoWords
from latentia.sentences.nn.architecture import Architecture
from latentia.sentences.nn.network import Network
from latentia.sentences.probes import samplers
from tests.sentences.audit.test_audit import SENTENCES, Sound, altered


def probed(model, sentences=SENTENCES):
    return audit(model, sentences, n_draws=2, n_samples=2, tolerance=None)


def check(result, expected, spoils):
    assert len(result.faults) == 1, result.faults
    assert expected in result.faults[0]
    assert {each.kind == "not_a_bound" for each in result.figures.values()} == {True, spoils}


def test_latents_of_other_rows_give_no_bound_below_the_entropy():
    class Mixing(TwoWords):
        def states(self, tokens, z):
            return (z + z.roll(1, 0) + z.roll(2, 0))[:, None]

    result = probed(Mixing(), [[0]] * 20 + [[1]] * 20)
    check(result, "mixes z between the rows", spoils=True)
    assert "at most" not in result.verdict


def reshaped(self, tokens, z):
    return Sound.states(self, tokens, z.T.reshape(z.shape))


def one_pair(self, tokens, z):
    z = z.clone()
    z[3:4] += z[5:6].sum(0)
    return Sound.states(self, tokens, z)


def centred_head(self, states, tokens):
    return Sound.log_prob(self, states + 0.1 * (states.roll(1, 0) - states), tokens)


def centred_posterior(self, tokens):
    normal = Sound.posterior(self, tokens).base_dist
    return d.Independent(d.Normal(normal.loc - normal.loc.mean(0), normal.scale), 1)


def counting_down(self, tokens):
    return Sound.inputs(self, tokens) + 0.1 * torch.arange(tokens.shape[1], 0, -1)[:, None]


def posterior_with(**methods):
    def posterior(self, tokens):
        normal = Sound.posterior(self, tokens).base_dist
        return d.Independent(type("Own", (d.Normal,), methods)(normal.loc, normal.scale), 1)

    return posterior


def cooled(self, shape=()):
    return self.loc + 0.8 * (d.Normal.sample(self, shape) - self.loc)


def mean_only(self, shape=()):
    return self.loc.expand(*shape, *self.loc.shape)


def no_constant(self, z):
    return d.Normal.log_prob(self, z) + math.log(2 * math.pi) / 2


def unnormalised_prior(self):
    return d.Independent(type("Own", (d.Normal,), {"log_prob": no_constant})(torch.zeros(2), 1), 1)


@pytest.mark.parametrize(
    ("members", "expected", "spoils"),
    [
        ({"states": reshaped}, "mixes z", True),
        ({"states": one_pair}, "mixes z", True),
        ({"log_prob": centred_head}, "others in its batch", True),
        ({"posterior": centred_posterior}, "posterior depends on the others", False),
        ({"inputs": counting_down}, "knows the sentence's length", True),
        ({"posterior": posterior_with(sample=cooled)}, "posterior's sample() disagrees", True),
        ({"posterior": posterior_with(sample=mean_only)}, "posterior's sample() disagrees", True),
        ({"posterior": posterior_with(log_prob=no_constant)}, "sample() disagrees", True),
        ({"posterior": posterior_with(rsample=cooled)}, "rsample() disagrees", False),
        ({"prior": unnormalised_prior}, "prior's sample() disagrees", True),
    ],
)
def test_each_planted_fault_is_named_and_no_other(members, expected, spoils):
    check(probed(altered(**members)), expected, spoils)


def test_a_length_is_found_out_in_sentences_of_one_length_unless_it_is_declared():
    check(probed(altered(inputs=counting_down), SENTENCES[:1]), "length", spoils=True)
    declared = probed(altered(inputs=counting_down, length_given=True))
    assert (declared.faults, declared.figures["elbo"].event.length_given) == ([], True)


def fixed_length(self, tokens):
    return Sound.inputs(self, tokens.view(len(tokens), 6))


def test_a_model_of_one_fixed_length_is_sound():
    assert probed(altered(inputs=fixed_length), SENTENCES[:1]).faults == []


class Undeclared(d.Distribution):
    """A distribution as people write one, with no support, on all of space or on a circle."""

    def __init__(self, on_circle):
        self._on_circle, self._normal = on_circle, d.Normal(torch.ones(8, 2), 2)
        super().__init__(torch.Size([8]), torch.Size([2]), validate_args=False)

    def sample(self, shape=()):
        z = self._normal.sample(shape)
        return nn.functional.normalize(z - 1, dim=-1) if self._on_circle else z

    def log_prob(self, z):
        flat = torch.full(z.shape[:-1], -math.log(2 * math.pi))
        return flat if self._on_circle else self._normal.log_prob(z).sum(-1)


def test_sound_samplers_of_many_kinds_raise_no_alarm():
    torch.manual_seed(0)
    mean, ones = torch.randn(8, 3), torch.ones(8, 3)
    normal, pairs = d.Independent(d.Normal(mean, 1), 1), d.Normal(5 * torch.randn(8, 2, 3), 0.01)
    for q, other in [
        (d.Independent(d.Normal(torch.randn(8, 256), 1e-3), 1), None),
        (d.MultivariateNormal(mean, torch.eye(3) * 0.01 + 0.99), None),
        (d.Independent(d.Cauchy(mean, 1), 1), None),
        (d.Independent(d.Uniform(mean, mean + 1), 1), None),
        (d.Independent(d.Gamma(0.3 * ones, 1), 1), None),
        (d.Dirichlet(0.5 * ones), None),
        (d.Dirichlet(0.02 * ones), None),
        (d.TransformedDistribution(normal, [d.TanhTransform()]), None),
        (d.MixtureSameFamily(d.Categorical(ones[:, :2]), d.Independent(pairs, 1)), None),
        (d.OneHotCategorical(logits=mean), d.OneHotCategorical(ones[0])),
        (Undeclared(on_circle=False), None),
        (Undeclared(on_circle=True), None),
    ]:
        assert not samplers.disagrees(q, q.sample, other), q


def test_a_wrong_sampler_is_found_on_a_simplex_and_among_categories():
    torch.manual_seed(0)
    ones, even = torch.ones(8, 3), d.OneHotCategorical(torch.ones(3))
    assert samplers.disagrees(d.Dirichlet(2 * ones), d.Dirichlet(3 * ones).sample)
    q, cold = (d.OneHotCategorical(logits=n * ones.cumsum(1)) for n in (1, 2))
    assert samplers.disagrees(q, cold.sample, even)


class Large(Sound):
    vocabulary_size = 50_000

    def __init__(self, finish):
        super().__init__()
        self.head, self.finish, self.n_rows = nn.Linear(8, 50_000), finish, 0
        self.embedding = nn.Embedding(50_000, 8)

    def log_prob(self, states, tokens):
        self.n_rows += tokens.numel()
        return self.finish(self.head(states).flatten(0, 1), tokens.flatten()).view_as(tokens)


def entropy(logits, words, **options):
    return -nn.functional.cross_entropy(logits, words, reduction="none", **options)


@pytest.mark.parametrize(
    ("finish", "expected"),
    [
        (entropy, None),
        (lambda logits, words: entropy(logits, words) + math.log(1.01), "sums to 1.01"),
        (lambda logits, words: entropy(logits, words, ignore_index=49_999), "sums to 2"),
    ],
)
def test_the_sum_over_a_large_vocabulary_takes_few_passes(finish, expected):
    model = Large(finish)
    result = probed(model, [[3, 0]])
    assert model.n_rows < 2000
    if expected:
        check(result, expected, spoils=True)
    else:
        assert result.faults == []


def test_a_layer_that_forms_no_row_of_logits_is_summed_in_full():
    def even(self, states, tokens):
        return torch.full(tokens.shape, math.log(1.5 / 50_000))

    check(probed(altered(vocabulary_size=50_000, log_prob=even), [[3, 0]]), "sums to 1.5", True)


def test_the_clustered_softmax_is_sound_at_a_large_vocabulary():
    assert probed(Network(Architecture.of(50_000, 8, 2)), [[3, 40_000, 0]]).faults == []


def test_a_sound_model_skips_no_probe():
    assert probed(Sound()).skipped == {}


@pytest.mark.parametrize(
    ("members", "options", "expected"),
    [
        ({}, {"batch_size": 1}, {"other rows of a batch": "only one sentence"}),
        ({"inputs": fixed_length}, {}, {"sentence length": "fails on sentences that are cut"}),
        ({"length_given": True}, {}, {"sentence length": "length_given"}),
        (
            {"inputs": lambda self, x: Sound.inputs(self, x) * random.random()},
            {},
            {
                "current and later tokens": "no seed controls",
                "other rows of a batch": "no seed controls",
                "sentence length": "random",
                "sum over the vocabulary": "random",
            },
        ),
    ],
)
def test_each_skipped_probe_is_listed_with_its_reason(members, options, expected):
    result = audit(altered(**members), SENTENCES[:1], n_samples=2, tolerance=None, **options)
    assert result.skipped.keys() == expected.keys()
    for probe, reason in expected.items():
        assert reason in result.to_dict()["skipped"][probe]
        assert f"Not probed: {probe}, as {result.skipped[probe]}." in str(result)
