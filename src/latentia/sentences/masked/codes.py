"""A masked model's codes: by a sampler, or by bits back over the order.

A sampler's order follows from the tokens already sent, so it costs nothing. A random order costs
log T! under its prior, and all of that comes back, since the sender reads it off earlier bits under
the same uniform distribution. What is left is −log p(x | σ), whose mean is the negative ELBO.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.sentences.data import Sentences
from latentia.sentences.masked import samplers
from latentia.sentences.masked.network import Network
from latentia.sentences.own.walks import Batch, Latents, Reveal, Walk

Shape = tuple[int, ...]

_GROWTH = 0.25  # a batch's texts, as a share of those before it, whose bits pay for its orders


def _words(network: Network, logs: Floats) -> Floats:
    """Return the weights of the words, without any columns beyond them."""
    return np.exp(logs[:, : network.vocabulary_size], dtype=np.float64)


def _by_sampler(network: Network, shape: Shape, sampler: str, _: Integers) -> Walk:
    def walk(reveal: Reveal) -> None:
        tokens, texts = np.zeros(shape, np.int64), np.arange(shape[0])
        for places, logs in samplers.steps(network, tokens, sampler):
            tokens[texts, places] = reveal(texts, places, _words(network, logs))

    return walk


def _random_order(network: Network, shape: Shape) -> Walk:
    """Choose at each step one of the places of the block that are still hidden, by its rank."""

    def walk(reveal: Reveal) -> None:
        texts = np.arange(shape[0])
        for span in samplers.spans(network, shape[1]):
            for step in span:
                reveal(texts, np.full_like(texts, step), np.ones((len(texts), span.stop - step)))

    return walk


def _in_order(network: Network, shape: Shape, ranks: Integers) -> Walk:
    def walk(reveal: Reveal) -> None:
        tokens, texts = np.zeros(shape, np.int64), np.arange(shape[0])
        hidden = np.ones(shape, bool)
        for step in range(shape[1]):
            places = (hidden.cumsum(axis=1) > ranks[:, step, None]).argmax(axis=1)
            logs = network.predictions(tokens, hidden, places[:, None] == np.arange(shape[1]))
            tokens[texts, places] = reveal(texts, places, _words(network, logs))
            hidden[texts, places] = False

    return walk


def _growing(network: Network, sentences: Sentences) -> Iterator[Integers]:
    n_sent = 0
    for rows in sentences.by_length(network.max_rows):
        while len(rows):
            some, rows = np.split(rows, [max(1, int(_GROWTH * n_sent))])
            n_sent += len(some)
            yield some


def _bits_back(network: Network, tokens: Integers) -> Batch:
    order = _random_order(network, tokens.shape)
    return Batch(tokens, partial(_in_order, network, tokens.shape), Latents(order, lambda _: order))


def batches(network: Network, sentences: Sentences, sampler: str | None) -> list[Batch]:
    """Return the walks of a sampler, or of the random order. Both sides know the lengths."""
    if sampler is None:
        return [_bits_back(network, sentences.table(rows)) for rows in _growing(network, sentences)]
    tables = map(sentences.table, sentences.by_length(network.max_rows))
    return [Batch(each, partial(_by_sampler, network, each.shape, sampler)) for each in tables]
