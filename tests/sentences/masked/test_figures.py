"""A masked model's figures, against enumeration over all orders and over all texts."""

import itertools

import numpy as np
import pytest
import torch
from scipy.special import logsumexp
from scipy.stats import binom, entropy

import latentia
from latentia.sentences.masked import blocks, guide, particles
from latentia.sentences.masked.network import Network
from tests.sentences.masked import zoo

MERITS = {
    "left_to_right": lambda place, _: -place,
    "right_to_left": lambda place, _: place,
    "most_confident": lambda _, chances: chances.max(),
    "largest_margin": lambda _, chances: np.diff(np.sort(chances))[-1],
    "least_entropy": lambda _, chances: -entropy(chances),
}


def logs(model, texts, method="auto", **options):
    return latentia.log_likelihood(model, texts, method, **options).per_document


@pytest.mark.parametrize(
    ("block_size", "lengths"), [(None, [5, 1, 3, 5]), (3, [7, 2, 6]), (1, [4])]
)
def test_exact_figures_agree_with_enumeration_over_all_orders(block_size, lengths):
    model = zoo.Table(block_size=block_size)
    texts = zoo.texts(model, lengths)
    expected = np.array([zoo.over_all_orders(model, text) for text in texts]).T
    kinds = {"exact": "exact", "elbo": "lower_bound", "best_order": "not_a_bound"}
    for (method, kind), values in zip(kinds.items(), expected, strict=True):
        found = latentia.log_likelihood(model, texts, method)
        assert found.per_document == pytest.approx(values, abs=1e-10)
        assert (found.kind, found.standard_error, found.event.length_given) == (kind, 0, True)
    noise = latentia.log_likelihood(model, texts[:1], "elbo").details["order_error"]
    assert noise == pytest.approx(np.std(zoo.each_order(model, texts[0])), abs=1e-6)
    assert latentia.log_likelihood(model, texts).kind == "exact"
    both = latentia.bracket(model, texts)
    assert (both.width, both.lower.total) == (0, pytest.approx(expected[0].sum()))
    for name, merit in MERITS.items():
        by_hand = [zoo.by_sampler(model, text, merit) for text in texts]
        assert logs(model, texts, name) == pytest.approx(by_hand, abs=1e-10)
    text, places = texts[0], set(range(lengths[0]))
    pseudo = sum(zoo.predictions(model, text, places - {i})[i, text[i]] for i in places)
    assert logs(model, texts, "pseudo_likelihood")[0] == pytest.approx(pseudo)


@pytest.mark.parametrize("block_size", [None, 3])
def test_probabilities_sum_to_one_and_the_other_figures_do_not(block_size):
    model = zoo.Table(block_size=block_size, strength=1.5)
    everything = list(itertools.product(range(3), repeat=5))
    for method in ("exact", *MERITS):
        assert logsumexp(logs(model, everything, method)) == pytest.approx(0, abs=1e-10)
    assert logsumexp(logs(model, everything, "elbo")) < -0.1
    assert logsumexp(logs(model, everything, "best_order")) > 0.3
    assert abs(logsumexp(logs(model, everything, "pseudo_likelihood"))) > 0.01


def test_each_figure_says_which_model_it_is_of():
    model = zoo.Table(block_size=2)
    said = {m: str(latentia.log_likelihood(model, [[0, 1, 2]], m)) for m in ("auto", *MERITS)}
    assert "order is uniformly random within blocks of 2" in said["auto"]
    assert "sampler that goes left to right" in said["left_to_right"]
    assert len(set(said.values())) == len(said)
    assert "no model" in str(latentia.log_likelihood(model, [[0, 1, 2]], "best_order"))
    sampler = latentia.bracket(model, [[0, 1, 2]], method="most_confident")
    assert (sampler.width, str(sampler)) == (0, said["most_confident"])


def _filtered(model, text, n_particles, n_runs, guides):
    rows = np.arange(1)
    (block,) = blocks.of_table(Network(model), np.array([text]), rows, None)
    sizes, rng = np.full(n_runs, n_particles), np.random.default_rng(0)
    return particles.run(block, guides[None], np.zeros(n_runs, int), sizes, rng)[0]


@pytest.mark.parametrize("n_particles", [2, 8])
def test_the_filter_is_unbiased_under_any_guide(n_particles):
    model, text = zoo.Table(), [0, 2, 1, 1, 0, 2]
    (exact,) = logs(model, [text], "exact")
    wrong = 0.3 * np.random.default_rng(1).normal(size=(6, 6))
    found = _filtered(model, text, n_particles, 6000, wrong)
    ratios = np.exp(found - exact)
    assert abs(ratios.mean() - 1) < 3 * ratios.std() / len(ratios) ** 0.5 < 0.1


def test_the_filter_is_exact_with_room_for_every_set():
    model, text = zoo.Table(), [0, 2, 1, 1, 0]
    found = _filtered(model, text, 10, 2, np.zeros((5, 5)))
    assert found == pytest.approx(zoo.over_all_orders(model, text)[0])


def test_the_guide_lowers_the_variance():
    model = zoo.Table()
    (text,) = zoo.texts(model, [16])
    (block,) = blocks.of_table(Network(model), np.array([text]), np.arange(1), None)
    fitted = guide.fitted(block, 32, np.random.default_rng(0))
    guided, plain = (_filtered(model, text, 8, 200, g) for g in (fitted, 0 * fitted))
    assert guided.var() < plain.var() / 3


def test_sampled_figures_are_within_their_errors_of_the_exact_ones():
    model = zoo.Table(max_length=30, block_size=11)
    texts = zoo.texts(model, [11, 25, 22, 3])
    for method, exact in (("elbo", "elbo"), ("auto", "exact"), ("particle", "exact")):
        sampled = latentia.log_likelihood(model, texts, method, n_samples=100)
        assert (sampled.kind, sampled.details["n_samples"]) == ("lower_bound", 100)
        assert abs(sampled.total - logs(model, texts, exact).sum()) < 3 * sampled.standard_error < 2
    searched = latentia.log_likelihood(model, texts, "best_order", n_samples=64)
    shortfall = logs(model, texts, "best_order") - searched.per_document
    assert searched.details["n_searched"] == 5
    assert -1e-9 < shortfall.min() <= shortfall.max() < 0.3


def _misses(model, texts, n_seeds, **options):
    """Count the brackets that lie above the exact value, and those that lie below it."""
    exact = logs(model, texts, "exact").sum()
    found = [
        latentia.bracket(model, texts, 0.01, random_state=seed, method="particle", **options)
        for seed in range(n_seeds)
    ]
    assert all(0 < each.width <= 0.01 for each in found)
    return sum(e.lower.total > exact for e in found), sum(e.upper.total < exact for e in found)


def test_a_bracket_holds_the_exact_value():
    model = zoo.Table(max_length=30, block_size=12)
    assert _misses(model, zoo.texts(model, [12, 29, 5]), 2) == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lengths", "strength"), [([12], 1.0), ([16], 0.6), ([12, 13, 14, 15, 16] * 2, 0.6)]
)
def test_brackets_hold_at_their_rate_over_40_seeds(lengths, strength):
    model = zoo.Table(strength=strength)
    assert max(_misses(model, zoo.texts(model, lengths), 40)) <= binom.ppf(0.99, 40, 0.023)


class OneOrder:
    """It gives the word 0 a chance only at the next place from left to right."""

    vocabulary_size = 2

    def masked_logits(self, tokens, hidden):
        n_shown = (~hidden).sum(axis=1, keepdims=True)
        is_prefix = (hidden == (np.arange(tokens.shape[1]) >= n_shown)).all(axis=1, keepdims=True)
        is_next = is_prefix & (np.arange(tokens.shape[1]) == n_shown)
        return np.stack([np.where(is_next, 0, -30.0), np.zeros(tokens.shape)], axis=-1)


def test_a_model_that_owes_all_to_the_order_from_left_to_right_is_not_underrated():
    with pytest.warns(latentia.LatentiaWarning, match="withheld"):
        both = latentia.bracket(OneOrder(), [[0] * 14], max_samples=64)
    exact = -14 * np.log(2) - np.log(np.arange(1, 15)).sum()
    assert both.estimate.total == pytest.approx(exact, abs=1e-6)


def test_a_bracket_turns_to_the_sum_when_that_is_cheaper():
    model = zoo.Table()
    texts = zoo.texts(model, [11, 10])
    both = latentia.bracket(model, texts, 1e-6, max_samples=100_000)
    assert both.estimate.kind == "exact"
    assert both.estimate.per_document == pytest.approx(logs(model, texts, "exact"))


def test_a_long_text_is_bracketed_between_its_elbo_and_its_best_order():
    model = zoo.Table(max_length=70, strength=0.1)
    texts = zoo.texts(model, [70])
    both = latentia.bracket(model, texts, 0.02)
    assert both.width <= 0.02
    assert (
        logs(model, texts, "elbo")
        < both.upper.total
        < logs(model, texts, "best_order", n_samples=8)
    )
    with pytest.raises(latentia.LatentiaError, match=r"Sentence 0 has 70 tokens.*2\^70"):
        logs(model, texts, "exact")


@pytest.mark.parametrize("n_samples", [None, 1, 2, 5])
def test_one_long_text_takes_any_number_of_samples(n_samples):
    model = zoo.Table(max_length=24, strength=0.1)
    texts = zoo.texts(model, [24])
    found = [logs(model, texts, m, n_samples=n_samples)[0] for m in ("auto", "elbo")]
    assert found[0] == pytest.approx(found[1], abs=1)


class Torch(torch.nn.Module):
    """The same table, with dropout, and with ids that it overwrites."""

    def __init__(self, table):
        super().__init__()
        self.vocabulary_size, self.dropout = table.vocabulary_size, torch.nn.Dropout()
        self.bias, self.table = (
            torch.nn.Parameter(torch.tensor(a)) for a in (table.bias, table.table)
        )

    def masked_logits(self, tokens, hidden):
        tokens[hidden] = self.vocabulary_size
        shown = torch.nn.functional.one_hot(tokens, self.vocabulary_size + 1)[..., :-1].double()
        length = tokens.size(1)
        added = torch.einsum("bjw,jwiv->biv", shown, self.table[:length, :, :length])
        return self.bias[:length] + 3 * torch.tanh(self.dropout(added) / 3)


class Wrapper:
    """It holds no module that can be seen, so NumPy's arrays are tried first."""

    vocabulary_size = 3

    def __init__(self, network):
        self.masked_logits = lambda tokens, hidden: network.masked_logits(tokens, hidden)


def test_pytorch_and_numpy_give_one_answer_and_the_model_is_left_as_it_was():
    table = zoo.Table()
    texts, network = zoo.texts(table, [6, 4]), Torch(table)
    for method in ("exact", "most_confident"):
        assert logs(network, texts, method) == pytest.approx(logs(table, texts, method))
    assert network.training
    assert logs(Wrapper(network.eval()), texts) == pytest.approx(logs(table, texts))


def test_an_impossible_text_has_no_probability():
    model = zoo.Table()
    model.bias[0, 2] = -np.inf
    for method in ("exact", "particle", "elbo", "best_order", "least_entropy"):
        found = logs(model, [[2] + [0] * 9, [1] * 10], method, n_samples=8)
        assert found[0] == -np.inf < found[1]


@pytest.mark.parametrize("block_size", [None, 4])
def test_codes_decode_and_cost_what_the_figures_say(block_size):
    model = zoo.Table(block_size=block_size)
    texts = zoo.texts(model, [9, 6, 1] * 60)
    for name in ("left_to_right", "most_confident"):
        code = latentia.code_length(model, texts, method=name)
        promised = -logs(model, texts, name).sum() / np.log(2)
        assert code.prediction_bits == pytest.approx(promised, abs=0.5)
        assert promised < code.bits <= promised + 64
    code = latentia.code_length(model, texts)
    noise = latentia.log_likelihood(model, texts, "elbo").details["order_error"]
    assert abs(code.prediction_bits * np.log(2) + logs(model, texts, "elbo").sum()) < 3 * noise
    assert code.initial_bits <= 96


def test_a_figure_that_is_no_probability_has_no_code_and_no_bracket():
    for function in (latentia.code_length, latentia.bracket):
        with pytest.raises(latentia.LatentiaError, match="best_order"):
            function(zoo.Table(), [[0, 1]], method="best_order")
