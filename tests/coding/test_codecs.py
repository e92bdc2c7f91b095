"""The coder's parts: each pop undoes its push, and the strict arithmetic is the model's."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from latentia.coding import network_kernels
from latentia.coding.codecs import BitsBack, Categorical, repeated
from latentia.coding.scheme import Batch, step_order, steps
from latentia.coding.sentence_scheme import SentenceScheme, _Sentences
from latentia.coding.stack import AnsStack, IdealStack
from latentia.sentences.nn.architecture import Architecture
from latentia.sentences.nn.network import Network


def coin_under_a_coin(n_symbols, q, key):
    """z is a fair coin, and x agrees with it nine times in ten."""
    agree, guess = np.array([[0.9, 0.1], [0.1, 0.9]]), np.array([[q, 1 - q], [1 - q, q]])
    return BitsBack(
        repeated(np.ones(2), n_symbols),
        lambda z: Categorical(n_symbols, lambda part: agree[z[part]]),
        lambda x: Categorical(n_symbols, lambda part: guess[x[part]]),
        key,
    )


@given(st.binary(max_size=20), st.lists(st.lists(st.integers(0, 1), max_size=300), max_size=6))
def test_pops_return_the_values_and_the_coders_first_state(payload, rows):
    codecs = [coin_under_a_coin(len(row), 0.6, key) for key, row in enumerate(rows)]
    sender = AnsStack.holding(payload)
    for codec, row in zip(codecs, rows, strict=True):
        codec.push(sender, np.array(row, int))
    receiver = AnsStack(sender.words(), sender.n_initial)
    assert [codec.pop(receiver).tolist() for codec in reversed(codecs)] == rows[::-1]
    assert receiver.payload(len(payload)) == payload


@pytest.mark.parametrize("q", [0.9, 0.6])
@pytest.mark.parametrize("real", [True, False])
def test_the_cost_is_the_negative_elbo(q, real):
    stack = AnsStack.holding(b"") if real else IdealStack(np.random.default_rng(0))
    for key in range(200):
        coin_under_a_coin(100, q, key).push(stack, np.ones(100, int))
    costs = np.log2([q / 0.45, (1 - q) / 0.05])
    error = math.sqrt(20_000 * q * (1 - q)) * abs(costs[0] - costs[1])
    assert sum(stack.accounts.values()) == pytest.approx(
        20_000 * costs @ [q, 1 - q], abs=4 * error + 2
    )
    assert stack.accounts["prior"] == pytest.approx(20_000, abs=2)


@given(st.lists(st.integers(0, 5), max_size=8))
def test_a_step_holds_one_token_of_each_document_that_is_long_enough(lengths):
    owners, _ = step_order(np.array(lengths, int))
    expected = [
        [n for n, size in enumerate(lengths) if size > t] for t in range(max([0, *lengths]))
    ]
    assert [owners[step].tolist() for step in steps(owners)] == expected


def test_exp_is_accurate():
    points = np.linspace(-40, 40, 20_001, dtype=np.float32)
    found = [network_kernels.exp(point) for point in points]
    np.testing.assert_allclose(found, np.exp(points.astype(float)), rtol=4e-7)


def test_the_product_is_summed_in_order_with_no_fused_operations():
    rng = np.random.default_rng(0)
    rows, weight, bias = (
        rng.standard_normal(size, np.float32) for size in ((3, 67), (67, 601), 601)
    )
    expected = np.tile(bias, (3, 1))
    for column, weights in zip(rows.T, weight, strict=True):
        expected += column[:, None] * weights
    np.testing.assert_array_equal(network_kernels.affine(rows, weight, bias), expected)


@pytest.mark.parametrize(("latent_dim", "n_latents"), [(0, 1), (3, 1), (3, 4)])
@pytest.mark.parametrize("cutoffs", [(), (4, 5, 9)])
@torch.no_grad()
def test_the_strict_network_is_the_ordinary_one(latent_dim, n_latents, cutoffs):
    torch.manual_seed(0)
    shape = Architecture(14, 10, latent_dim, cutoffs)
    network = Network(shape)
    for parameter in network.parameters():
        parameter.normal_(std=0.7)
    model = SimpleNamespace(kind="vae", symbols=lambda: (list(map(str, range(14))), "whitespace"))
    scheme = SentenceScheme(model, network.weights(), cutoffs, n_latents)
    rows = [[3, 13, 4, 0], [0], [8, 5, 9, 1, 2, 12, 0]]
    owners, places = step_order(np.array(list(map(len, rows))))
    batch = Batch(np.array([rows[n][t] for n, t in zip(owners, places, strict=True)]), owners)
    z, stack, expected = torch.randn(n_latents, 3, latent_dim), IdealStack(None), 0
    _Sentences(scheme, z.numpy(), 99).push(stack, batch)
    for number, row in enumerate(rows):
        tokens = torch.tensor([row])
        states = network.states(tokens.expand(n_latents, -1), z[:, number]).mean(0, keepdim=True)
        expected -= network.log_prob(states, tokens).sum().item() / math.log(2)
        if latent_dim:
            found = np.array(scheme.moments(batch, 3))[:, number]
            np.testing.assert_allclose(found, torch.cat(network.moments(tokens)), atol=1e-5)
    assert stack.bits() == pytest.approx(expected, rel=1e-5)
