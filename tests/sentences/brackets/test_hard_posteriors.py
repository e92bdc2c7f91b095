"""Brackets where the posterior is discrete, a point mass or many-moded."""

import math
from functools import partial

import numpy as np
import pytest
import torch
from scipy.special import logsumexp
from scipy.stats import binom
from torch import distributions as d

import latentia
from latentia import LatentiaError
from latentia.sentences.brackets import discrete
from latentia.sentences.latents.codes import Codes, MeanFieldMixture
from tests.sentences.brackets import zoo
from tests.sentences.brackets.test_sentence_brackets import unprobed


def check_holds(both, exact):
    reach = 2 * both.lower.standard_error
    assert both.lower.total - reach < exact < both.upper.total + reach


@pytest.mark.parametrize(
    "name",
    [
        "a code a token, point mass",
        "a code a token, heard twice",
        "a code a token, codebook vectors",
        "30 bits",
        "normal, scale 1e-6",
    ],
)
def test_an_encoder_that_is_a_point_does_not_move_the_bracket(name):
    model, sentences, exact = zoo.case(name, 2)
    check_holds(latentia.bracket(model, sentences, tolerance=0.02, max_samples=2048), exact)


@pytest.mark.parametrize(
    "name",
    ["2 modes, no gradient", "2 modes, no support declared", "a box, 32 modes"],
)
def test_metropolis_chains_find_the_modes_that_no_climb_can(name):
    model, sentences, exact = zoo.case(name, 2)
    both = unprobed(model, sentences, 0, tolerance=0.01, max_samples=2048)
    assert both.upper is None
    assert "a search found modes" in both.withheld
    assert both.lower.total < exact


def test_neighbours_that_few_sentences_have_are_not_missed():
    model = zoo.CodeForEachToken(12, 6, sharpness=30.0)
    model.words[:, 10] = model.words[:, 11]  # so the last word has two codes
    sentences = np.random.default_rng(0).integers(10, size=(3000, 6))
    sentences[:40] = 11
    exact = 2960 * model.exact(sentences[-1]) + 40 * model.exact(sentences[0])
    model.prior = partial(zoo.undeclared, model.prior(), sampler=False)
    check_holds(unprobed(model, sentences, 0, tolerance=0.01), exact)


def test_a_budget_too_small_for_a_sweep_gives_no_upper_bound(monkeypatch):
    model, sentences, _ = zoo.case("30 bits", 2)

    def reasons():
        each = [unprobed(model, sentences, n, tolerance=0.05, max_samples=56) for n in range(4)]
        assert [both.upper for both in each] == [None] * 4
        return "; ".join(both.withheld for both in each)

    assert "a search found modes" in reasons()
    monkeypatch.setattr(discrete, "_MAX_SEARCHED", 0)
    assert "distinct codes" in reasons()


@pytest.mark.parametrize(("n_bits", "temperature"), [(4, 0.05), (4, 0.1), (40, 0.1)])
def test_relaxed_codes_so_cold_that_they_round_have_no_bound(n_bits, temperature):
    model = zoo.relaxed(n_bits, 1.0, temperature, prior_temperature=0.1)
    with pytest.raises(LatentiaError, match="rounded onto the edge"):
        latentia.bracket(model, model.sentences(np.random.default_rng(0), 1))


def test_few_codes_are_summed_and_shown_as_exact():
    model, sentences, exact = zoo.case("one code of 8, one-hot", 5)
    both = latentia.bracket(model, sentences)
    assert (both.estimate.kind, both.estimate.total) == ("exact", pytest.approx(exact, abs=1e-4))
    assert both.lower.total < exact < both.upper.total
    result = latentia.audit(model, sentences, n_samples=2)
    assert result.verdict == f"The perplexity of the model is {math.exp(-exact / 80):.3f}."
    assert "exact" in result._repr_html_()


def test_several_latents_are_summed_over_their_tuples():
    model, (sentence,), _ = zoo.case("one code of 8, one-hot", 1)
    model.log_prob = lambda states, x: zoo.Words.log_prob(model, states.log_softmax(-1), x)
    pairs = ((model.words[:, None] + model.words) / 2).double().log_softmax(-1)
    exact = logsumexp(pairs[..., sentence].sum(-1).numpy()) - math.log(64)
    assert latentia.bracket(model, [sentence], n_draws=2).estimate.total == pytest.approx(exact)


def test_a_mixture_of_products_draws_from_its_own_density():
    torch.manual_seed(0)
    codes = Codes([torch.eye(3), torch.eye(3)[:2]])
    marginals = torch.rand(1, 2, 1, 2, 3) * torch.tensor([[1, 1, 1], [1, 1, 0]])
    products, n = MeanFieldMixture.around(codes, marginals / marginals.sum(-1, True)), 20_000
    every_code, drawn = codes.numbered(torch.arange(6)), products.draw(torch.zeros(n).long())[0]
    chances = products.log_density(torch.zeros(6).long(), every_code[None]).exp()
    assert float(chances.sum()) == pytest.approx(1)
    shares = (drawn[:, None] == every_code).all(-1).double().mean(0)
    assert ((shares - chances).abs() < 4 * (chances / n).sqrt()).all()


@pytest.mark.parametrize(
    ("book", "n_sites"), [(torch.eye(6), 5), (zoo.seeded(7, 4), 3), (torch.eye(2)[:, :1], 12)]
)
def test_sites_are_worked_out_from_draws(book, n_sites):
    torch.manual_seed(0)
    draws = book[torch.randint(len(book), [4096, n_sites])].flatten(1)
    assert Codes.seen_in(draws).sizes.tolist() == [len(book)] * n_sites


def test_codes_that_a_straight_through_estimator_rounded_are_still_codes():
    model, sentences, exact = zoo.case("a code a token, one-hot", 2)
    hard = model.posterior

    def posterior(tokens):
        q = hard(tokens)
        return zoo.Handmade(72, q.log_prob, lambda n: q.sample(n) + 0.3 - 0.3, batch=q.batch_shape)

    model.posterior = posterior
    check_holds(latentia.bracket(model, sentences, tolerance=0.01, max_samples=2048), exact)


OUT_OF_MEMORY = [
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
    RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
]


def failing(error, when):
    """Return a sound model and its sentences. Its decoder fails if ``when(tokens, z)``."""
    model, sentences, _ = zoo.case("normal, good encoder", 2)
    sound, model.length_given = model.states, False

    def states(tokens, z):
        if when(tokens, z):
            raise error
        return sound(tokens, z)

    model.states = states
    return model, sentences


@pytest.mark.parametrize("error", OUT_OF_MEMORY, ids=["GPU", "CPU", "cuBLAS"])
@pytest.mark.parametrize(
    "when",
    [
        lambda tokens, z: z.requires_grad,
        lambda tokens, z: z.requires_grad and len(z) > 16,
        lambda tokens, z: tokens.shape[1] < 60,
    ],
    ids=["any gradient", "a large gradient", "the probe of the length"],
)
def test_running_out_of_memory_is_not_taken_for_a_refusal(error, when):
    with pytest.raises(LatentiaError, match="ran out of memory"):
        latentia.bracket(*failing(error, when))


def test_no_other_failure_of_a_climb_is_hidden():
    error = RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED")
    with pytest.raises(RuntimeError, match="cuDNN"):
        latentia.bracket(*failing(error, lambda tokens, z: z.requires_grad and len(z) > 16))


def test_a_prior_that_runs_out_of_memory_is_not_passed_over():
    model, sentences, _ = zoo.case("normal, good encoder", 1)

    def log_prob(z):
        if z.requires_grad:
            raise OUT_OF_MEMORY[0]
        return d.Normal(0, 1).log_prob(z).sum(-1)

    model.prior = lambda: zoo.Handmade(6, log_prob)
    with pytest.raises(LatentiaError, match="ran out of memory"):
        latentia.audit(model, sentences, tolerance=None)


@pytest.mark.slow
def test_brackets_of_the_zoo_hold_the_truth():
    held = []
    for seed, name in enumerate(zoo.ZOO):
        model, sentences, exact = zoo.case(name, 1 + seed % 3, seed)
        both = unprobed(model, sentences, seed, tolerance=0.01, max_samples=2048)
        assert both.lower.total - 2 * both.lower.standard_error < exact, name
        if both.upper:
            held.append(both.lower.total < exact < both.upper.total)
            assert exact < both.upper.total + 4 * both.upper.standard_error + 1e-9, name
    assert len(held) >= 30
    assert sum(held) >= binom.ppf(0.01, len(held), 0.95)
