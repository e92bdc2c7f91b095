"""Gibbs samplers that carry on from fitted topics, under a word prior that is calibrated.

The size of an effect depends on how distinct the topics are, and in a small corpus the word prior
decides that. One β for all words has to explain the words' frequencies too, and gets it wrong. Here
a word's n_w tokens divide among the topics as

    p(k | w) ~ Dirichlet(η_w π),   η_w = a + b n_w,

where π is the topics' shares. a and b are learned from those divisions alone, by the fixed point of
Minka (2000), "Estimating a Dirichlet distribution". b lets frequent words be shared more evenly.
"""

import copy
import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import digamma

from latentia.core.arrays import Counts, Floats, Integers, normalised, offsets, padded, padded_zeros
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.threads import ThreadPool
from latentia.topics.inference.folding import fold_in
from latentia.topics.lda.dense import DenseChain
from latentia.topics.lda.priors import document_histogram
from latentia.topics.lda.tiles import Tiles

_STEPS = 4  # of the fixed point, at each update
_FIRST_PRIOR = (0.5, 0.005)  # a and b
_PRIOR_RANGE = (1e-4, 1e4)  # of a; the fixed point can run off to zero or infinity
# A chain starts from rough weights, since it settles before anything is measured.
_FIRST_SMOOTHING = 0.1
_FIRST_CYCLES = 3
_POOLING = 1.0  # keeps every α off zero
_RUN = 16  # factors that can be multiplied before a float64 could overflow


class AdmixtureChain(DenseChain):
    """A topic for every token. ``word_topic`` holds the counts with the prior added.

    Parameters
    ----------
    counts : documents × words, whole numbers
    topic_word, shares : the fitted topics, and their shares of the tokens
    rng : Generator

    Attributes
    ----------
    entries : for each token, its place in ``counts.data``
    """

    def __init__(
        self, counts: Counts, topic_word: Floats, shares: Floats, rng: np.random.Generator
    ) -> None:
        super().__init__(counts, len(topic_word), rng)
        self._word_totals = self._frequencies
        self.entries = self._arrange(counts)
        self.shares = normalised(shares * counts.sum(), plus=1)
        self._a, self._b = _FIRST_PRIOR
        self._set_prior()
        self._alpha = self.shares.copy()
        weights = self._first_weights(counts, topic_word, shares)
        self._start = counts.indices[self.entries], weights, topic_word.T.copy()

    def restart(self) -> None:
        """Go back to the fitted topics, with the priors that have been learned since."""
        self._recount(self._first_topics(*self._start))

    def _arrange(self, counts: Counts) -> Integers:
        """Return each token's place in ``counts.data``."""
        tiles = self.tiles
        width = np.int64(counts.shape[1])
        cells = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr)) * width
        words = np.argsort(tiles.word_rows)[tiles.words]
        return np.searchsorted(cells + counts.indices, tiles.documents * width + words)

    def _first_weights(self, counts: Counts, topic_word: Floats, shares: Floats) -> Floats:
        word_topic = np.ascontiguousarray(topic_word.T) + 1e-30
        return fold_in(counts, word_topic, _FIRST_SMOOTHING, _FIRST_CYCLES)

    def _first_topics(self, words: Integers, weights: Floats, word_topic: Floats) -> Integers:
        return _draw(self.tiles.documents, words, weights, word_topic, self._rng.random(len(words)))

    @property
    def strength(self) -> Floats:
        """η of each word."""
        return np.asarray(self._a + self._b * self._word_totals)

    def _set_prior(self) -> None:
        """Lay η_w π_k out as the words' table is."""
        strength = np.empty(self.n_words, np.float32)
        strength[self.tiles.word_rows] = self.strength
        self._prior = np.outer(strength, padded(self.shares))
        self._prior_totals = np.ceil(self.strength.sum() * self.shares).astype(np.int64)

    def _recount(self, topics: Integers) -> None:
        self.assign(topics, self.n_topics)
        table = padded_zeros(self.n_words, self.n_topics, np.float32)
        self.word_topic = np.add(self.word_topic, self._prior, out=table, dtype=np.float32)
        self.totals += self._prior_totals

    def settled(self) -> Self:
        """Return a copy with no more than :meth:`keep` needs."""
        twin = copy.copy(self)
        for name in "_start", "word_topic", "doc_topic":
            delattr(twin, name)
        return twin

    def step(self, workers: ThreadPool) -> None:
        """Give every token a new topic."""
        self.sweep(self._alpha, 0.0, workers)

    def learn(self) -> None:
        """Move the priors towards those that make the present topics most probable."""
        self._learn_documents()
        repeated = self._frequencies > 1  # a single token says nothing of how a word divides
        rows = self.tiles.word_rows[repeated]
        sizes, totals = self._frequencies[repeated], self._word_totals[repeated]
        table = self.word_topic.take(rows, axis=0)
        table -= self._prior.take(rows, axis=0)
        places = np.flatnonzero(table > 0.5)
        words, topics = np.divmod(places, table.shape[1])
        cells, shares = np.rint(table.take(places)), self.shares[topics]
        for _ in range(_STEPS if len(cells) else 0):
            strength = self._a + self._b * totals
            own = strength[words] * shares
            gain = shares * (digamma(cells + own) - digamma(own))
            loss = digamma(sizes + strength) - digamma(strength)
            self._a = float(np.clip(self._a * gain.sum() / loss.sum(), *_PRIOR_RANGE))
            self._b = float(np.clip(self._b * (gain @ totals[words]) / (loss @ totals), 1e-6, 1e4))
        self._set_prior()
        self._recount(self.topics)

    def _learn_documents(self) -> None:
        histogram = document_histogram(self.doc_topic, self.lengths)
        self._alpha = histogram.improve(self._alpha, _POOLING)

    def keep(self, kept: Integers, rng: np.random.Generator) -> None:
        """Go on with only the documents that ``kept`` marks. A shallow copy is left as it was."""
        tiles = self.tiles
        tokens = np.flatnonzero(kept.astype(bool).take(tiles.documents))
        self.tiles = replace(
            tiles,
            starts=np.searchsorted(tokens, tiles.starts),
            documents=tiles.documents[tokens],
            words=tiles.words[tokens],
        )
        sizes = np.bincount(self.tiles.words, minlength=len(tiles.word_rows))
        self._frequencies = sizes[tiles.word_rows].astype(float)
        self.lengths = self.lengths * kept
        self.entries = self.entries[tokens]
        self._rng = rng
        self._recount(self.topics[tokens])


class MixtureChain(AdmixtureChain):
    """A topic for every document.

    The sampler is that of Yin and Wang (2014), "A Dirichlet multinomial mixture model-based
    approach for short text clustering".
    """

    def _arrange(self, counts: Counts) -> Integers:
        entries = np.repeat(np.arange(counts.nnz), counts.data.astype(np.int64))
        documents = np.repeat(np.arange(counts.shape[0]), self.lengths.astype(np.int64))
        tokens = documents.astype(np.uint32), counts.indices[entries].astype(np.uint32)
        self.tiles = Tiles(1, np.array([0, len(entries)]), *tokens, np.arange(counts.shape[1]))
        return entries

    def _first_weights(self, counts: Counts, topic_word: Floats, shares: Floats) -> Floats:
        """Return the log of each topic's posterior, up to a constant."""
        return np.asarray(counts @ np.log(topic_word.T + 1e-300) + np.log(shares))

    def _first_topics(self, words: Integers, weights: Floats, word_topic: Floats) -> Integers:
        return np.asarray(weights.argmax(axis=1).astype(np.uint16)[self.tiles.documents])

    def step(self, workers: ThreadPool) -> None:
        """Give every document a new topic."""
        starts = offsets(self.lengths[self.lengths > 0].astype(np.int64))
        sizes = np.bincount(self.topics[starts[:-1]], minlength=self.n_topics) + 1.0
        tables: tuple[Any, Any, Any] = self.word_topic, self.totals, sizes
        _reassign(starts, self.tiles.words, self.topics, *tables, self._rng.random(len(starts)))

    def _learn_documents(self) -> None:
        """Do nothing: the topics' probabilities are integrated out."""


@kernel
def _draw(
    documents: Integers, words: Integers, weights: Floats, word_topic: Floats, uniforms: Floats
) -> Integers:
    """Draw each token's topic in proportion to θ_dk φ_kw."""
    topics, sums = zeros(len(words), np.uint16), zeros(weights.shape[1], np.float64)
    for token in range(len(words)):
        total = 0.0
        for k in range(len(sums)):
            total += weights[documents[token], k] * (word_topic[words[token], k] + 1e-100)
            sums[k] = total
        for k in range(len(sums) - 1):
            topics[token] += sums[k] <= uniforms[token] * total
    return topics


@kernel
def _reassign(
    starts: Integers,
    words: Integers,
    topics: Integers,
    word_topic: Floats,
    totals: Integers,
    sizes: Floats,
    uniforms: Floats,
) -> None:
    """Take each document out of the tables, and draw its topic given all the others."""
    n_topics = len(totals)
    logs, products = zeros(n_topics, np.float64), np.ones(n_topics)
    for document in range(len(starts) - 1):
        start, stop = starts[document], starts[document + 1]
        topic, length, repeats = topics[start], stop - start, 0
        for token in range(start, stop):
            word_topic[words[token], topic] -= 1
        totals[topic] -= length
        sizes[topic] -= 1
        for k in range(n_topics):
            logs[k] = math.log(sizes[k]) + math.lgamma(totals[k]) - math.lgamma(totals[k] + length)
        for token in range(start, stop):
            repeats = repeats + 1 if token > start and words[token] == words[token - 1] else 0
            for k in range(n_topics):
                products[k] *= max(word_topic[words[token], k], 1e-12) + repeats
            if (stop - 1 - token) % _RUN == 0:
                for k in range(n_topics):
                    logs[k], products[k] = logs[k] + math.log(products[k]), 1
        largest, total = logs.max(), 0.0
        for k in range(n_topics):
            total += math.exp(logs[k] - largest)
            logs[k] = total
        topic = 0
        for k in range(n_topics - 1):
            topic += logs[k] <= uniforms[document] * total
        for token in range(start, stop):
            word_topic[words[token], topic] += 1
            topics[token] = topic
        totals[topic] += length
        sizes[topic] += 1
