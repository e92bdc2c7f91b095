"""The audit, on the known case and on models with planted faults."""

import copy
import math
import random
from functools import partial

import numpy as np
import pytest
import torch
from scipy.special import logsumexp
from torch import nn
from torch.distributions import Independent, Laplace, MultivariateNormal, Normal, StudentT

import latentia
from latentia import PLSA, LatentiaError
from latentia.sentences.bounds.monte_carlo import LogMeanExp, Mean
from latentia.sentences.known_case import TwoWords, by_quadrature

audit = partial(latentia.audit, tolerance=None)  # brackets have tests of their own
KNOWN = {
    "elbo": -1.2874,
    "importance": -0.6931,
    "averaged_single_kl": -0.3668,
    "averaged_elbo": -1.0393,
    "averaged_importance": -0.6931,
}
SENTENCES = [[3, 1, 4, 1, 5, 0], [2, 6, 0], [0], [5, 3, 0], [6, 2, 2, 4, 1, 0], [4, 0]]


class Sound(nn.Module):
    vocabulary_size = 7

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.embedding, self.dropout = nn.Embedding(7, 8), nn.Identity()
        self.encoder, self.head = nn.Linear(8, 4), nn.Linear(8, 7)
        self.decoder = nn.GRU(10, 8, batch_first=True)
        self.rows = []

    def prior(self):
        return Independent(Normal(self.head.bias.new_zeros(2), 1), 1)

    def posterior(self, tokens):
        mean, log_std = self.encoder(self.embedding(tokens).mean(1)).chunk(2, 1)
        return Independent(Normal(mean, log_std.exp()), 1)

    def inputs(self, tokens):
        return self.embedding(nn.functional.pad(tokens[:, :-1], (1, 0)))

    def states(self, tokens, z):
        self.rows.append(len(tokens))
        inputs = torch.cat([self.inputs(tokens), z[:, None].expand(-1, tokens.shape[1], -1)], 2)
        return self.dropout(self.decoder(inputs)[0])

    def log_prob(self, states, tokens):
        return self.head(states).log_softmax(-1).gather(-1, tokens[..., None])[..., 0]


def altered(**members):
    """Return a sound model with some methods or modules replaced."""
    methods = {name: each for name, each in members.items() if not isinstance(each, nn.Module)}
    model = type("Altered", (Sound,), methods)()
    for name in members.keys() - methods.keys():
        setattr(model, name, members[name])
    return model


def test_the_known_case():
    result = audit(TwoWords(), [[0], [1]], n_draws=5, n_samples=300_000)
    limits, exact = by_quadrature(5)
    assert limits == pytest.approx(KNOWN, abs=1e-4)
    assert list(exact.values()) == pytest.approx([-math.log(2)] * 5)
    for name, estimate in result.figures.items():
        assert estimate.standard_error < 0.06
        assert estimate.total == pytest.approx(2 * limits[name], abs=4 * estimate.standard_error)
        assert estimate.kind == ("not_a_bound" if "single" in name else "lower_bound")
    assert result.jensen_gap == pytest.approx(2 * (1.2874 - 0.3668), abs=0.01)
    assert "refuted: the probabilities it gives these sentences sum to 1.38" in result.verdict
    assert result.faults == []


def test_standard_errors_match_the_spread_over_seeds():
    model = Sound()
    runs = [audit(model, SENTENCES[1:4] * 8, n_draws=2, random_state=n) for n in range(25)]
    for name in KNOWN:
        spread = np.std([run.figures[name].total for run in runs], ddof=1)
        stated = np.sqrt(np.mean([run.figures[name].standard_error ** 2 for run in runs]))
        assert 0.6 < stated / spread < 1.7  # the spread of 25 runs is known to 15%


def test_with_one_draw_nothing_is_averaged():
    result = audit(Sound(), SENTENCES, n_draws=1)
    totals = {name: estimate.total for name, estimate in result.figures.items()}
    assert totals["averaged_single_kl"] == totals["averaged_elbo"] == totals["elbo"]
    assert totals["averaged_importance"] == totals["importance"]
    assert {estimate.kind for estimate in result.figures.values()} == {"lower_bound"}


def test_the_single_kl_figure_is_judged_only_on_request():
    plain, asked = (
        latentia.audit(TwoWords(), [[0], [1]], n_draws=n, n_samples=500, tolerance=0.05)
        for n in (None, 5)
    )
    assert (asked.judged, asked.refuted, "refuted" in str(asked)) == (True, True, True)
    assert (plain.judged, plain.refuted, plain.overclaim) == (False, False, None)
    assert plain.brackets["ordinary"].upper.perplexity < 2 < plain.figures["elbo"].perplexity
    assert plain.to_dict()["figures"].keys() == KNOWN.keys()
    for shown in (str(plain), plain._repr_html_()):
        assert not any(word in shown for word in ("refuted", "single", "averag"))


def test_a_lower_bound_beneath_the_claim_does_not_refute_it():
    result = audit(TwoWords(), [[0], [0], [0]], n_draws=5, n_samples=1000)
    assert result.figures["averaged_single_kl"].total > result.figures["averaged_importance"].total
    assert "do not refute" in result.verdict


def test_sentences_that_start_one_another_prove_nothing():
    def total(*texts):
        table = dict(zip(texts, np.log([0.9, 0.8]), strict=True))
        return audit(Sound(), texts, claimed=table.__getitem__, n_samples=2).claim.log_mass

    assert total((1,), (1, 2)) < 0
    assert total((1,), (2,)) == pytest.approx(math.log(1.7))


def test_a_kl_with_no_closed_form_is_sampled():
    class Mixed(TwoWords):
        def prior(self):
            return MultivariateNormal(torch.zeros(1), torch.eye(1))

    for name, estimate in audit(Mixed(), [[0]], n_samples=50_000).figures.items():
        assert estimate.total == pytest.approx(KNOWN[name], abs=4 * estimate.standard_error)


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.into = nn.Linear(10, 8)
        self.layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.3, batch_first=True)

    def forward(self, inputs):
        mask = nn.Transformer.generate_square_subsequent_mask(inputs.shape[1])
        return self.layer(self.into(inputs), mask, is_causal=True), None


def heavy_tails(self, tokens):
    normal = Sound.posterior(self, tokens).base_dist
    return Independent(StudentT(5, normal.loc, normal.scale), 1)


@pytest.mark.parametrize(
    "make",
    [
        Sound,
        lambda: Sound().double(),
        lambda: Sound().bfloat16(),
        lambda: altered(dropout=nn.Dropout(0.5)).eval(),
        lambda: altered(decoder=Attending()).eval(),
        lambda: altered(posterior=heavy_tails),
        lambda: altered(prior=lambda _: Independent(Laplace(torch.zeros(2), 1), 1)),
    ],
)
def test_a_sound_model_raises_no_alarm(make):
    result = audit(make(), SENTENCES, n_samples=4)
    assert result.faults == []
    assert result.figures["importance"].kind == "lower_bound"


def glimpse_of_the_end(self, tokens):
    inputs = Sound.inputs(self, tokens)
    inputs[:, -2:-1] += 0.01 * self.embedding(tokens[:, -1:])
    return inputs


def stashing(self, tokens):
    self.seen = self.embedding(tokens).mean()
    return Sound.posterior(self, tokens)


def next_word_in_the_head(self, states, tokens):
    following = nn.functional.pad(tokens[:, 1:], (0, 1))
    return Sound.log_prob(self, states + self.embedding(following), tokens)


def scaled(factor):
    return lambda self, *arguments: Sound.log_prob(self, *arguments) + math.log(factor)


@pytest.mark.parametrize(
    ("members", "expected", "spoils"),
    [
        ({"inputs": lambda self, tokens: self.embedding(tokens)}, ["current token"], True),
        ({"inputs": glimpse_of_the_end}, ["later token", "current token"], True),
        ({"log_prob": next_word_in_the_head}, ["later token"], True),
        (
            {"decoder": nn.GRU(10, 4, batch_first=True, bidirectional=True)},
            ["current", "later"],
            True,
        ),
        ({"decoder": nn.GRU(10, 8)}, ["others in its batch"], True),
        (
            {"posterior": stashing, "inputs": lambda self, x: Sound.inputs(self, x) + self.seen},
            ["current", "later", "others"],
            True,
        ),
        ({"log_prob": scaled(1.01)}, ["sums to 1.01"], True),
        ({"log_prob": scaled(0.9)}, ["sums to 0.9"], False),
        ({"log_prob": scaled(math.nan)}, ["NaN"], True),
        ({"dropout": nn.Dropout(0.1)}, ["Dropout"], False),
        (
            {"inputs": lambda self, x: nn.functional.dropout(Sound.inputs(self, x), 0.1)},
            ["dropout is left on"],
            True,
        ),
        ({"inputs": lambda self, x: Sound.inputs(self, x) * random.random()}, ["even after"], True),
        (
            {"dropout": nn.Dropout(0.5), "inputs": lambda self, tokens: self.embedding(tokens)},
            ["Dropout", "current token"],
            True,
        ),
    ],
)
def test_each_planted_fault_is_named_and_no_other(members, expected, spoils):
    result = audit(altered(**members), SENTENCES, n_samples=2)
    assert len(result.faults) == len(expected), result.faults
    assert all(any(words in fault for fault in result.faults) for words in expected)
    assert (result.figures["importance"].kind == "not_a_bound") == spoils
    assert ("none of these figures is a bound" in result.verdict) == spoils


def test_figures_are_measured_with_dropout_off():
    on, off = (audit(model, SENTENCES) for model in (altered(dropout=nn.Dropout()), Sound()))
    assert on.figures["elbo"].total == off.figures["elbo"].total


class Normalising(nn.BatchNorm1d):
    def forward(self, states):
        return super().forward(states.flatten(0, 1)).view_as(states)


@pytest.mark.parametrize("fails", [False, True])
def test_the_model_and_torch_are_left_as_found(fails):
    model = altered(dropout=Normalising(8))
    model.encoder.eval()
    weights, modes = copy.deepcopy(model.state_dict()), [each.training for each in model.modules()]
    stream, threads = torch.get_rng_state(), torch.get_num_threads()
    if fails:
        model.log_prob = lambda *_: 1 / 0
        with pytest.raises(ZeroDivisionError):
            audit(model, SENTENCES, n_jobs=threads + 1)
    else:
        result = audit(model, SENTENCES[:1], n_draws=2, n_jobs=threads + 1, tolerance=0.1)
        assert "only in training" in result.faults[0]
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)
    assert [each.training for each in model.modules()] == modes
    assert all(each.grad is None and each.requires_grad for each in model.parameters())
    assert torch.equal(torch.get_rng_state(), stream)
    assert torch.get_num_threads() == threads


def test_calls_stay_small_at_any_number_of_samples():
    capped, free = Sound(), Sound()
    result = audit(capped, SENTENCES, n_samples=9, batch_size=2, max_sentences=3, tolerance=1)
    assert max(capped.rows) == 2
    assert result.figures["elbo"].n_tokens == 10
    audit(free, torch.tensor([[1, 0]]), n_draws=1, n_samples=2100)
    assert max(free.rows) == 2048


@pytest.mark.parametrize(
    ("model", "sentences", "message"),
    [
        (nn.Linear(1, 1), SENTENCES, "of no kind that Latentia supports"),
        (PLSA(1).fit(["word"]), ["word word"], "gives a new document no probability"),
        (Sound(), [], "no sentences"),
        (Sound(), [[1], []], "Sentence 1 must be a list"),
        (Sound(), ["some text"], "token ids"),
        (Sound(), [[7]], "outside 0 to 6"),
        (altered(prior=lambda _: Normal(torch.zeros(2), 1)), SENTENCES, "Independent"),
        (altered(log_prob=lambda _, s, x: s.sum((1, 2))), SENTENCES, "shape of log_prob"),
    ],
)
def test_bad_input_is_explained(model, sentences, message):
    with pytest.raises(LatentiaError, match=message):
        audit(model, sentences)


@pytest.mark.parametrize("n_samples", [2, 7, 50, 173])
def test_tallies_in_pieces_equal_the_formulas(n_samples):
    samples = np.random.default_rng(0).normal(-500, 30, (n_samples, 3))
    mean, log_mean = Mean(3), LogMeanExp(3)
    for piece in np.array_split(samples, min(n_samples, 5)):
        mean.add(piece)
        log_mean.add(piece)
    np.testing.assert_allclose(mean.result(), [samples.mean(0), samples.var(0, ddof=1) / n_samples])
    groups = np.arange(n_samples) % 50
    rest = [samples[groups != group] for group in set(groups)]
    without = [logsumexp(part, axis=0) - np.log(len(part)) for part in rest]
    expected = logsumexp(samples, 0) - np.log(n_samples), (len(rest) - 1) * np.var(without, axis=0)
    np.testing.assert_allclose(log_mean.result(), expected)
    weights = np.exp(samples - samples.max(0))
    np.testing.assert_allclose(log_mean.effective_size(), weights.sum(0) ** 2 / (weights**2).sum(0))
