"""The LSTM and the VAEs as codecs. The end mark codes a sentence's length.

This is the network of :mod:`latentia.sentences.nn.network` again, without PyTorch, whose results
change with the batch size and the machine.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from latentia.coding import network_kernels as kernels
from latentia.coding.codecs import BitsBack, Categorical, Codec, Grouped, Interleaved, repeated
from latentia.coding.scheme import Batch, Scheme, growing, steps
from latentia.coding.stack import Stack
from latentia.core.arrays import Arrays, Floats, Integers
from latentia.core.interface import Codable
from latentia.sentences.data import END, UNKNOWN, Vocabulary
from latentia.sentences.nn.architecture import LOG_STD_RANGE, PROJECTION

#: The values that a latent can take. The spacing adds as much to L(q) as to H(q), and cancels.
_GRID = np.arange(-1024, 1024, dtype=np.float32) / np.float32(128)
_MAX_SENTENCES = 128  # in a batch; part of the format


class _Layer:
    def __init__(self, weight: Floats, bias: Floats) -> None:
        self.weight, self._bias = np.ascontiguousarray(weight.T), bias.copy()

    def __call__(self, rows: Floats) -> Floats:
        return kernels.affine(np.ascontiguousarray(rows), self.weight, self._bias)

    def choice(self, states: Floats) -> Categorical:
        return Categorical(len(states), lambda part: kernels.softmax_weights(self(states[part])))


def _lstm_layer(weights: dict[str, Floats], name: str) -> _Layer:
    matrices = [weights[f"{name}.weight_{part}_l0"] for part in ("ih", "hh")]
    bias = weights[f"{name}.bias_ih_l0"] + weights[f"{name}.bias_hh_l0"]
    return _Layer(np.hstack(matrices), bias)


class _Lstm:
    """The memory of an LSTM, for sentences that do not all take every step."""

    def __init__(self, layer: _Layer, n_sentences: int) -> None:
        self._layer = layer
        size = layer.weight.shape[1] // 4
        self.states, self._cells = np.zeros((2, n_sentences, size), np.float32)

    def step(self, rows: Integers, *inputs: Floats) -> Floats:
        gates = self._layer(np.concatenate([*inputs, self.states[rows]], axis=1))
        states, self._cells[rows] = kernels.lstm_cell(gates, self._cells[rows])
        self.states[rows] = states
        return states


def _mean(parts: Sequence[Floats] | Floats) -> Floats:
    """Add in order: NumPy's own order of addition depends on the shape."""
    return np.asarray(reduce(np.add, parts) / np.float32(len(parts)))


class _Decoder:
    """Gives the states that predict the next words, averaged over latents [L, sentences, Z]."""

    def __init__(self, scheme: SentenceScheme, latents: Floats) -> None:
        self._embedding, self._projection = scheme.embedding, scheme.projection
        self._latents, self._mean_latents = latents, _mean(latents)
        self._lstms = [_Lstm(scheme.decoder, latents.shape[1]) for _ in latents]
        self.previous = np.full(latents.shape[1], END)

    def step(self, rows: Integers) -> Floats:
        vectors = self._embedding[self.previous[rows]]
        pairs = zip(self._lstms, self._latents, strict=True)
        states = _mean([lstm.step(rows, vectors, z[rows]) for lstm, z in pairs])
        if self._projection is None:
            return states
        return self._projection(np.hstack([states, self._mean_latents[rows]]))


@dataclass(frozen=True)
class _Sentences:
    """A batch's words, given its latents."""

    scheme: SentenceScheme
    latents: Floats
    max_tokens: int

    def push(self, stack: Stack, value: Batch) -> None:
        decoder = _Decoder(self.scheme, self.latents)
        pending = []
        for step in steps(value.owners):
            pending.append((decoder.step(value.owners[step]), value.words[step]))
            decoder.previous[value.owners[step]] = value.words[step]
        for states, words in reversed(pending):
            self.scheme.next_words(states).push(stack, words)

    def pop(self, stack: Stack) -> Batch:
        decoder = _Decoder(self.scheme, self.latents)
        rows = np.arange(self.latents.shape[1])
        words, owners, room = [], [], self.max_tokens
        while len(rows):
            if (room := room - len(rows)) < 0:
                raise ValueError("a sentence does not end")
            words.append(self.scheme.next_words(decoder.step(rows)).pop(stack))
            owners.append(rows)
            decoder.previous[rows] = words[-1]
            rows = rows[words[-1] != END]
        return Batch(np.concatenate(words), np.concatenate(owners))


class SentenceScheme(Scheme):
    """The latents are every dimension of all L draws, on a grid. An LSTM has none."""

    unknown, end = UNKNOWN, END

    def __init__(
        self, model: Codable, weights: Arrays, cutoffs: tuple[int, ...], n_latents: int
    ) -> None:
        self.words, self.tokenizer = model.symbols()
        self.numbers = Vocabulary(self.words, self.tokenizer).numbers
        self.n_latents = n_latents
        self._latent_dim = len(weights.get("to_posterior.bias", ())) // 2
        self.exact = not self._latent_dim
        self._identity = [model.kind, n_latents, cutoffs], [weights[n] for n in sorted(weights)]
        self.embedding = weights["embedding"]
        self.decoder = _lstm_layer(weights, "decoder")
        self.projection = None
        if (weight := weights.get(PROJECTION)) is not None:
            self.projection = _Layer(weight, np.zeros(len(weight), np.float32))
        self._outputs = self._output_layers(weights, cutoffs)
        self._n_frequent = min([*cutoffs, len(self.words)])
        # Each frequent word is a group of its own.
        self._starts = np.array([*range(self._n_frequent), *cutoffs])
        if self._latent_dim:
            self._encoder = _lstm_layer(weights, "encoder")
            self._to_moments = _Layer(weights["to_posterior.weight"], weights["to_posterior.bias"])
        zero = np.zeros(1, np.float32)
        self._prior = kernels.gaussian_weights(_GRID, zero, zero)[0]

    @staticmethod
    def _output_layers(weights: dict[str, Floats], cutoffs: tuple[int, ...]) -> list[_Layer]:
        vectors, biases = (np.split(weights[n], cutoffs) for n in ("embedding", "output.word_bias"))
        if cutoffs:
            vectors[0] = np.concatenate([vectors[0], weights["output.cluster_weight"]])
            biases[0] = np.concatenate([biases[0], weights["output.cluster_bias"]])
        return list(map(_Layer, vectors, biases))

    def next_words(self, states: Floats) -> Codec[Integers]:
        """Return the codec of the words that these states predict."""
        head, *clusters = self._outputs

        def places(groups: Integers) -> Interleaved:
            shares: list[tuple[Integers, Codec[Integers]]] = []
            for number, layer in enumerate(clusters, start=self._n_frequent):
                if len(rows := np.flatnonzero(groups == number)):
                    shares.append((rows, layer.choice(states[rows])))
            return Interleaved(len(states), shares)

        return Grouped(head.choice(states), places, self._starts)

    def moments(self, batch: Batch, n_sentences: int) -> tuple[Floats, Floats]:
        """Return q's means and log standard deviations."""
        if not self._latent_dim:
            return np.zeros((n_sentences, 0), np.float32), np.zeros((n_sentences, 0), np.float32)
        lstm = _Lstm(self._encoder, n_sentences)
        sums = np.zeros_like(lstm.states)
        for step in steps(batch.owners):
            rows = batch.owners[step]
            sums[rows] += lstm.step(rows, self.embedding[batch.words[step]])
        sums /= np.bincount(batch.owners).astype(np.float32)[:, None]
        means, log_stds = np.hsplit(self._to_moments(np.hstack([lstm.states, sums])), 2)
        return means, log_stds.clip(*LOG_STD_RANGE)

    def batches(self, lengths: Integers) -> list[Integers]:
        """Take the sentences in order. An ordinary one leaves bits enough to pop four latents."""
        rows = np.arange(len(lengths))
        n_values = self.n_latents * self._latent_dim
        share = 4 / n_values if n_values else _MAX_SENTENCES
        return [rows[run] for run in growing(np.ones_like(rows), share, _MAX_SENTENCES)]

    def codec(self, lengths: Integers, key: int, max_tokens: int) -> Codec[Batch]:
        """Return the codec of one batch."""
        shape = self.n_latents, len(lengths), self._latent_dim
        n_values = shape[0] * shape[1] * shape[2]

        def posterior(batch: Batch) -> Categorical:
            moments = self.moments(batch, len(lengths))
            means, log_stds = (np.tile(each.ravel(), self.n_latents) for each in moments)
            return Categorical(
                n_values, lambda part: kernels.gaussian_weights(_GRID, means[part], log_stds[part])
            )

        def likelihood(points: Integers) -> _Sentences:
            return _Sentences(self, _GRID[points].reshape(shape), max_tokens)

        return BitsBack(repeated(self._prior, n_values), likelihood, posterior, key)
