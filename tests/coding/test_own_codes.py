"""Code lengths of a user's own models, and those models in ``score`` and ``compress``."""

import itertools
import json
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import distributions as d

import latentia
from latentia import LatentiaError, code_length
from latentia.coding.stack import AnsStack
from latentia.coding.walked import Walked
from latentia.sentences.known_case import TwoWords, by_quadrature
from latentia.sentences.own import walks
from tests.evaluation.test_outside import TEXTS, Bytes, Pieces
from tests.sentences.brackets.per_token import case

STATE = 64  # bits: what the coder's own state adds, at most


@given(st.integers(1, 300), st.integers(0, 99))
def test_a_walk_comes_back_either_way_round(size, seed):
    rng = np.random.default_rng(seed)
    weights = rng.random((3, size)) * (rng.random((3, size)) < 0.7) + np.eye(1, size)
    codec = Walked(3, walks.left_to_right(lambda _: weights, 3, 4))
    stack, table = AnsStack.holding(b""), rng.integers(size, size=(3, 4))
    codec.push(stack, table)
    assert codec.pop(stack).tolist() == table.tolist()
    codec.push(stack, codec.pop(stack))
    assert stack.payload(0) == b""


def test_a_walk_is_drawn_with_the_probability_that_it_states():
    walk = walks.left_to_right(lambda _: np.tile([1.0, 3.0], (4000, 1)), 4000, None, end=1)
    table, logs = walks.draw(walk, 4000, np.random.default_rng(0))
    n_zeros = (table == 0).sum(axis=1)
    assert logs == pytest.approx(n_zeros * math.log(0.25) + math.log(0.75))
    assert (n_zeros == 0).mean() == pytest.approx(0.75, abs=4 * math.sqrt(0.1875 / 4000))


def test_an_autoregressive_code_is_its_likelihood():
    code = code_length(Bytes(), TEXTS)
    assert code.prediction_bits == pytest.approx(26 * math.log2(257), abs=0.01)
    assert 0 <= code.bits - code.prediction_bits <= STATE
    assert code.event == latentia.log_likelihood(Bytes(), TEXTS).event
    assert code_length(Pieces(), ["abab"]).method == "one_segmentation"


def test_ids_are_coded_given_their_lengths_unless_they_have_an_end_mark():
    model = Pieces()
    model.vocabulary_size = 4
    for ids, is_told in ([[0, 1, 3], [2, 3]], False), ([[0, 1], [2, 2, 2]], True):
        exact = sum(model.table[[3, *row[:-1]], row].sum() for row in ids)
        assert latentia.log_likelihood(model, iter(ids)).total == pytest.approx(exact)
        code = code_length(model, iter(ids))
        assert code.event.length_given is is_told
        assert code.prediction_bits == pytest.approx(-exact / math.log(2), abs=0.01)


@pytest.mark.parametrize(("n_draws", "figure"), [(1, "elbo"), (3, "averaged_elbo")])
def test_bits_back_comes_to_the_elbo(n_draws, figure):
    code = code_length(TwoWords(), [[0], [1]] * 500, n_draws=n_draws)
    elbo = by_quadrature(n_draws)[0][figure] / math.log(2)
    assert code.method == figure
    assert code.net_bits / 1000 == pytest.approx(-elbo, abs=0.35)  # 4 errors, and the state


@pytest.mark.parametrize("name", ["point mass", "Markov of any length"])
def test_a_point_mass_costs_its_codes_and_their_words(name):
    model, sentences, _ = case(name, 6)
    code = code_length(model, sentences)
    elbo = latentia.log_likelihood(model, sentences, "elbo").total / math.log(2)
    assert code.model is None
    assert code.prediction_bits + code.latent_bits == pytest.approx(-elbo, abs=0.5)


def test_a_correlated_prior_and_one_that_is_not_normal():
    model, sentences, _ = case("real, Markov, point mass", 30)
    model.scale = 0.4
    elbo = latentia.log_likelihood(model, sentences, "elbo", n_samples=100)
    code = code_length(model, sentences)
    assert "a normal distribution in its prior's place" in code.model
    one_draw = 10 * elbo.standard_error / math.log(2)
    assert code.net_bits == pytest.approx(-elbo.total / math.log(2), abs=4 * one_draw + STATE)


class Wide(torch.nn.Module):
    """A flat softmax over many words, whose last is the end."""

    vocabulary_size = 5000

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.embedding, self.head = torch.nn.Embedding(5000, 2), torch.nn.Linear(2, 5000)

    def prior(self):
        return d.Independent(d.Bernoulli(torch.full([2], 0.5)), 1)

    def posterior(self, tokens):
        return d.Independent(d.Bernoulli((tokens[:, :1] % 2).float().expand(-1, 2)), 1)

    def states(self, tokens, z):
        return self.embedding(torch.nn.functional.pad(tokens[:, :-1], (1, 0))) + z[:, None]

    def log_prob(self, states, tokens):
        return self.head(states).log_softmax(-1).gather(-1, tokens[..., None])[..., 0]


def test_the_receiver_finds_the_ends_of_sentences_by_itself():
    model, sentences = Wide(), [[*range(n, 2 * n), 4999] for n in (3, 0, 1, 5, 2)] * 4
    code, elbo = code_length(model, sentences), latentia.log_likelihood(model, sentences, "elbo")
    assert code.event == elbo.event
    assert not code.event.length_given
    assert code.prediction_bits + code.latent_bits == pytest.approx(-elbo.total / math.log(2), 1e-3)
    assert model.training


def test_a_model_that_drifts_proves_nothing():
    calls = itertools.count()

    class Drifting(Bytes):
        def logits(self, ids):
            return np.zeros((len(ids) + 1, 257)) + (next(calls) > 40) * np.arange(257) / 50

    with pytest.raises(LatentiaError, match="did not decode"):
        code_length(Drifting(), ["a few words and more words"])


def test_each_kind_of_model_is_sent_to_its_own_function():
    with pytest.raises(LatentiaError, match="Use compress"):
        code_length(latentia.Unigram().fit(["cat dog"]), ["cat"])
    with pytest.raises(LatentiaError, match="code_length"):
        latentia.compress(Bytes(), b"cat")


def test_the_commands_take_a_model_of_ones_own(run, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("ids.txt", "0\n1\n" * 20)
    write("text.txt", "a cat\nnaïve\n")
    latent, plain = "latentia.sentences.known_case:TwoWords", "tests.evaluation.test_outside:Bytes"

    def result(*arguments):
        return json.loads(run(*arguments, "--json").out)

    assert result("score", plain, "text.txt")["total"] == pytest.approx(-13 * math.log(257))
    assert result("compress", plain, "text.txt")["bits"] <= 13 * math.log2(257) + STATE
    both = result("score", latent, "ids.txt", "--bracket", "--tolerance", "0.05", "--draws", "2")
    assert both["lower"]["total"] - 1 < 40 * math.log(0.5) < both["upper"]["total"] + 1
    assert "It was not kept" in run("compress", latent, "ids.txt").out
    assert "never kept" in run("compress", latent, "ids.txt", "-o", "code", status=2).err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ids.txt", "text.txt"]
