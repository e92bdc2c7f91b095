"""Tiny masked models, the faults that can be planted in them, and answers by enumeration."""

import itertools
import math

import numpy as np
from scipy.special import log_softmax, logsumexp


class Table:
    """Each revealed token adds a row of a random table to the logits of every place.

    The tables are unrelated, so orders disagree, and by more the larger ``strength`` is.
    """

    def __init__(self, vocabulary_size=3, max_length=16, seed=0, block_size=None, strength=0.6):
        rng = np.random.default_rng(seed)
        self.vocabulary_size, self.block_size = vocabulary_size, block_size
        shape = (max_length, vocabulary_size)
        distances = np.abs(np.arange(max_length) - np.arange(max_length)[:, None]).clip(min=1)
        self.bias = rng.normal(size=shape)
        self.table = strength * rng.normal(size=shape + shape) / distances[:, None, :, None] ** 0.5

    def masked_logits(self, tokens, hidden):
        n_rows, length = tokens.shape
        shown = (tokens[..., None] == np.arange(self.vocabulary_size)) & ~hidden[..., None]
        table = self.table[:length, :, :length].reshape(length * self.vocabulary_size, -1)
        added = (shown.reshape(n_rows, -1) @ table).reshape(shown.shape)
        return self.bias[:length] + 3 * np.tanh(added / 3)


class Leaking(Table):
    def masked_logits(self, tokens, hidden):
        own = tokens[..., None] == np.arange(self.vocabulary_size)
        return super().masked_logits(tokens, hidden) + 0.01 * own


class LeakingNeighbour(Table):
    """Its last place sees the one before, hidden or not."""

    def masked_logits(self, tokens, hidden):
        logits = super().masked_logits(tokens, hidden)
        logits[:, -1, 0] += tokens[:, -2]
        return logits


class Mixing(Table):
    def masked_logits(self, tokens, hidden):
        logits = super().masked_logits(tokens, hidden)
        return logits + 0.05 * logits.mean(axis=0)


class TimeOfBatch(Table):
    """It takes its time from the whole batch."""

    def masked_logits(self, tokens, hidden):
        return super().masked_logits(tokens, hidden) * (1 + hidden.mean())


class MaskColumn(Table):
    logit = -1.0

    def masked_logits(self, tokens, hidden):
        logits = super().masked_logits(tokens, hidden)
        return np.concatenate([logits, np.full_like(logits[..., :1], self.logit)], axis=-1)


class MaskInside(Table):
    """Its last id is the mask, and nothing says so."""

    def masked_logits(self, tokens, hidden):
        filled = np.where(hidden, self.vocabulary_size - 1, tokens)
        return super().masked_logits(filled, np.zeros_like(hidden))


class Drifting(Table):
    n_calls = 0

    def masked_logits(self, tokens, hidden):
        self.n_calls += 1
        return super().masked_logits(tokens, hidden) * (1 + 1e-4 * self.n_calls)


class Timed(Table):
    def masked_logits(self, tokens, hidden, t=None):
        scale = 1.0 if t is None else 1.5 - t[:, None, None]
        return super().masked_logits(tokens, hidden) * scale


def predictions(model, text, revealed):
    hidden = np.array([[place not in revealed for place in range(len(text))]])
    return log_softmax(model.masked_logits(np.array([text]), hidden)[0], axis=-1)


def spans(model, text):
    size = model.block_size or len(text)
    return [range(start, min(start + size, len(text))) for start in range(0, len(text), size)]


def in_order(model, text, order):
    return sum(predictions(model, text, order[:n])[i, text[i]] for n, i in enumerate(order))


def each_order(model, text):
    orders = itertools.product(*map(itertools.permutations, spans(model, text)))
    return [in_order(model, text, sum(order, ())) for order in orders]


def over_all_orders(model, text):
    """Return the likelihood, the ELBO and the best order, by trying every order."""
    logs = each_order(model, text)
    return logsumexp(logs) - math.log(len(logs)), np.mean(logs), max(logs)


def by_sampler(model, text, merit):
    """Follow a sampler, whose ``merit(place, probabilities)`` picks the next place."""
    order = []
    for span in spans(model, text):
        for _ in span:
            chances = np.exp(predictions(model, text, order))
            open_places = [place for place in span if place not in order]
            order.append(max(open_places, key=lambda place: merit(place, chances[place])))
    return in_order(model, text, order)


def texts(model, lengths, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.integers(model.vocabulary_size, size=length).tolist() for length in lengths]
