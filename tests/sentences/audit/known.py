"""A tiny masked model, with each figure that is claimed for one, by enumeration of the orders."""

import itertools
import math

import numpy as np
from scipy.special import log_softmax

from tests.sentences.masked.zoo import Table


class Agreeing(Table):
    """Each revealed token is likelier at the other places. With no ``pull``, orders agree."""

    def __init__(self, vocabulary_size=3, pull=0.8, seed=0):
        super().__init__(vocabulary_size, 8, seed, strength=0.375 * pull)
        self.table += pull * np.eye(vocabulary_size)[None, :, None, :]
        self._known = {}

    def conditionals(self, text, hidden):
        tokens = np.tile(text, (len(hidden), 1))
        logs = log_softmax(self.masked_logits(tokens, hidden), axis=-1)
        return np.take_along_axis(logs, tokens[..., None], -1)[..., 0]

    def in_orders(self, text, orders):
        """Return log p(text | order) for each order."""
        ranks, size = np.argsort(orders), len(text)
        hidden = (ranks[:, None, :] >= np.arange(size)[:, None]).reshape(-1, size)
        logs = self.conditionals(text, hidden)[np.arange(len(hidden)), np.ravel(orders)]
        return logs.reshape(-1, size).sum(axis=1)

    def in_every_order(self, text):
        if (key := tuple(text)) not in self._known:
            self._known[key] = self.in_orders(text, list(itertools.permutations(range(len(text)))))
        return self._known[key]

    def exact(self, text):
        return math.log(np.exp(self.in_every_order(text)).mean())

    def best_order(self, text):
        return self.in_every_order(text).max()

    def pseudo(self, text):
        return np.trace(self.conditionals(text, np.eye(len(text), dtype=bool)))

    def in_order(self, *order):
        return lambda text: self.in_orders(text, [order])[0]

    def by_orders(self, rng, count):
        """Return the log mean over some random orders, which is a noisy lower bound."""
        return lambda text: math.log(np.exp(rng.choice(self.in_every_order(text), count)).mean())

    def by_time(self, rng):
        """Return masked diffusion's usual ELBO: mostly too high, and now and then far too low."""

        def figure(text):
            time = rng.random()
            hidden = rng.random((1, len(text))) < time
            if (key := (tuple(text), hidden.tobytes())) not in self._known:
                self._known[key] = self.conditionals(text, hidden)[hidden].sum()
            return self._known[key] / time

        return figure

    def drawn(self, figure, count, length=4, seed=0):
        """Draw texts with the probabilities that a figure gives them."""
        every = list(itertools.product(range(self.vocabulary_size), repeat=length))
        chances = np.exp([figure(text) for text in every])
        return [
            list(every[n]) for n in np.random.default_rng(seed).choice(len(every), count, p=chances)
        ]


def perplexity(figure, texts):
    return math.exp(-sum(map(figure, texts)) / sum(map(len, texts)))
