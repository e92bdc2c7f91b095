"""A latent at each token: the particle filter, sums, and priors that take the length."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.stats import binom
from torch import distributions as d

import latentia
from latentia import LatentiaError, UnsupportedModelError
from latentia.core.brackets.interface import Budget
from latentia.sentences.brackets import bracketing
from latentia.sentences.latents.chains import code_chain
from latentia.sentences.latents.sites import sites_of
from latentia.sentences.own.latent import Latent
from latentia.sentences.particles.runs import FilterRuns
from tests.sentences.brackets import per_token, zoo
from tests.sentences.brackets.per_token import CASES, Hidden, HiddenOfAnyLength, case
from tests.sentences.brackets.test_hard_posteriors import check_holds


def check_unbiased(model, sentence, exact, n_runs=150):
    with torch.no_grad():
        runs = FilterRuns.of(Latent(model).target([sentence]))
        ratios = np.exp(runs.draw(np.array([48]), n_runs)[0] - exact)
    error = ratios.std() / math.sqrt(n_runs)
    assert error < 0.1
    assert abs(ratios.mean() - 1) < 4 * error + 1e-4


@pytest.mark.parametrize("name", CASES)
def test_a_run_is_unbiased(name):
    model, (sentence,), exact = case(name, 1)
    check_unbiased(model, sentence, exact)


def test_a_latent_with_bounds_is_filtered_in_free_coordinates():
    class Positive(per_token.Drifting):
        def prior(self, length):
            return d.Independent(d.LogNormal(torch.zeros(length, 2), 1), 2)

        def posterior(self, tokens):
            return d.Independent(d.LogNormal(torch.zeros(*tokens.shape, 2), 0.5), 2)

        def states(self, tokens, z):
            return super().states(tokens, z.log())

    _, (sentence,), exact = case("real", 1)
    check_unbiased(Positive(), sentence, exact)


def test_several_codes_for_a_token_make_one_site():
    class Bits(per_token.Quantised):
        length, n_codes = 10, 32

        def prior(self):
            return d.Independent(d.Bernoulli(torch.full([5], 0.5)), 1)

        def posterior(self, tokens):
            return d.Independent(d.Bernoulli(torch.ones(*tokens.shape, 5)), 2)

        def states(self, tokens, z):
            return (z @ 2.0 ** torch.arange(5)).long()[..., None]

    torch.manual_seed(0)
    (sentence,) = (model := Bits()).sentences(1)
    check_unbiased(model, sentence, model.exact(sentence))


def test_a_point_mass_gets_a_narrow_bracket_and_a_tight_score():
    model, sentences, exact = case("point mass", 10)
    both = latentia.bracket(model, sentences)
    check_holds(both, exact)
    assert (both.estimate.method, both.width <= 0.001) == ("particle", True)
    assert "Wallach" not in both.methods().text
    score, encoders = (latentia.log_likelihood(model, sentences, m) for m in ("auto", "importance"))
    assert (score.kind, score.total) == ("lower_bound", pytest.approx(exact, abs=0.05))
    assert encoders.total < exact - 50


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_markov_prior_is_read_off_its_density(is_sparse):
    model = Hidden((6,), is_sparse=is_sparse)
    target = Latent(model).target(model.sentences(2))
    chain = code_chain(sites_of(target.space(target.tokens(np.arange(2))), 1))
    assert chain.tables[-1].numpy() == pytest.approx(model.moves[0].exp().numpy(), abs=1e-5)


def test_short_sentences_are_summed_and_the_others_filtered():
    torch.manual_seed(0)
    sentences = (model := HiddenOfAnyLength((14, 3, 1))).sentences(3)
    exact = list(map(model.exact, sentences))
    both = latentia.bracket(model, sentences, 0.02)
    check_holds(both, sum(exact))
    assert (both.estimate.kind, both.lower.n_tokens) == ("lower_bound", 18)
    assert both.estimate.per_document[1:] == pytest.approx(exact[1:], abs=1e-5)
    short = latentia.log_likelihood(model, sentences[1:])
    assert (short.kind, short.total) == ("exact", pytest.approx(sum(exact[1:]), abs=1e-5))
    with pytest.raises(LatentiaError, match="An exact sum needs"):
        latentia.log_likelihood(model, sentences, "exact")


def test_one_code_needs_no_axis_of_its_own():
    class Topic(per_token.Quantised):
        def prior(self):
            return d.Categorical(logits=torch.zeros(self.n_codes))

        def posterior(self, tokens):
            return d.Categorical(logits=self.words.T[tokens].mean(1))

        def states(self, tokens, z):
            return z[:, None, None].expand(*tokens.shape, 1)

    exact = float((model := Topic()).words[:, [3, 1, 4]].sum(1).logsumexp(0)) - math.log(32)
    found = latentia.log_likelihood(model, [[3, 1, 4]])
    assert (found.kind, found.total) == ("exact", pytest.approx(exact))


def test_a_path_that_only_the_last_token_favours_is_not_lost_in_silence():
    class Payoff(per_token.Quantised):
        """The last word is possible only if the first code is one that the prior all but bars."""

        length, n_codes = 8, 6

        def prior(self):
            logits = torch.zeros(8, 6)
            logits[0, 5] = -25
            return d.Independent(d.Categorical(logits=logits), 1)

        def posterior(self, tokens):
            logits = torch.zeros(len(tokens), 8, 6)
            logits[:, 0, 5] = 20
            return d.Independent(d.Categorical(logits=logits), 1)

        def states(self, tokens, z):
            is_barred = (z[:, :1] != 5) & (torch.arange(8) == 7)
            return torch.stack([z, is_barred], dim=-1)

        def log_prob(self, states, tokens):
            return super().log_prob(states, tokens) - 45.0 * states[..., 1]

    torch.manual_seed(0)
    (sentence,) = (model := Payoff()).sentences(1)
    exact = model.exact(sentence[1:]) + float(model.words[5, sentence[0]]) - 25 - math.log(5)
    target = Latent(model).target([sentence])
    for method in ("particle", "auto"):
        both = bracketing.bracket(target, method, Budget(0.05, max_samples=512))
        assert both.upper is None or both.upper.total > exact - 0.5
    check_holds(both, exact)


def test_a_decoder_that_hears_every_latent_has_no_filter():
    model, sentences, _ = zoo.case("a ring", 1)
    with pytest.raises(UnsupportedModelError, match="needs a latent at each token"):
        latentia.log_likelihood(model, sentences, "particle")


class Ended(HiddenOfAnyLength):
    length_given = False


class ShiftsWithLength(Ended):
    def prior(self, length):
        return d.Independent(d.Categorical(logits=torch.eye(5)[length % 5].expand(length, 5)), 1)


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        (Ended((8,)), None),
        (Ended((8,), offset=1), "decoder knows the sentence's length"),
        (ShiftsWithLength((8,)), "prior knows the sentence's length"),
    ],
)
def test_latents_may_grow_with_a_sentence_but_not_give_its_length_away(model, fault):
    torch.manual_seed(0)
    faults = latentia.audit(model, model.sentences(4), n_samples=2, tolerance=None).faults
    assert [fault in each for each in faults] == [True] * bool(fault)


class Backwards(per_token.Quantised):
    length = 6

    def states(self, tokens, z):
        return ((z + torch.nn.functional.pad(tokens, (-1, 1))) % 32)[..., None]


class Diffusion(per_token.Quantised):
    """The latent is a mask, and only the tokens under it cost anything."""

    length = 6

    def prior(self):
        return d.Bernoulli(0.5)

    def posterior(self, tokens):
        return d.Independent(d.Bernoulli(torch.full(tokens.shape, 0.5)), 1)

    def states(self, tokens, z):
        shown = (tokens * (1 - z.long())).sum(1, keepdim=True).expand_as(tokens)
        return torch.stack([shown % 32, z.long()], dim=-1)

    def log_prob(self, states, tokens):
        return super().log_prob(states, tokens) * states[..., 1]


def changed(**members):
    return type("Changed", (per_token.Quantised,), {"length": 6} | members)()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Backwards(), "another order"),
        (Diffusion(), "as masked diffusion does"),
        (changed(posterior=lambda _, tokens: (tokens, tokens)), "returns tuple"),
        (changed(prior=lambda _, tokens: tokens.shape), "depends on anything else"),
        (SimpleNamespace(vocabulary_size=10, logits=lambda x, z: z), "takes one text's ids"),
        (object(), "of no kind that Latentia supports"),
    ],
)
def test_a_model_of_another_kind_is_told_so(model, message):
    for call in latentia.audit, latentia.bracket, latentia.log_likelihood, latentia.code_length:
        with pytest.raises(UnsupportedModelError, match=message):
            call(model, [[1, 2, 3, 4, 5, 6], [9, 8, 7, 3, 2, 1]])


def test_a_decoder_that_looks_both_ways_is_still_at_fault():
    def states(_, tokens, z):
        return ((z + tokens.roll(1, 1) + tokens.roll(-1, 1)) % 32)[..., None]

    with pytest.raises(LatentiaError, match=r"no valid bound.*later token"):
        latentia.bracket(changed(states=states, length=80), [list(range(80))])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["point mass", "Markov", "real"])
def test_brackets_hold_the_truth_at_their_stated_rate(name):
    held = []
    for seed in range(40):
        model, sentences, exact = case(name, 3, seed)
        budget = Budget(0.03, first_samples=512)
        both = bracketing.bracket(Latent(model).target(sentences), "auto", budget)
        held.append(both.lower.total < exact < both.upper.total)
    assert sum(held) >= binom.ppf(0.01, 40, 0.95)
