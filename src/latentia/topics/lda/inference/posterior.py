"""Which topics a document's tokens have under LDA, with the topics held fixed.

E[θ_k | w] is (α_k + E[n_k]) / (Σα + n), and :mod:`.propagation` finds E[n_k]. Gibbs sampling gives
a token topic k in proportion to φ_kw (α_k + n_k). With many topics the weights are split: φ_kw n_k
has few terms, and φ_kw α_k is summed beforehand for each word.
"""

from functools import cached_property

import numpy as np

from latentia.core.arrays import (
    WIDTH,
    Counts,
    Floats,
    Integers,
    csr,
    normalised,
    padded,
    padded_zeros,
)
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, load, locate, store, uniform
from latentia.text.counts import tokens_of
from latentia.topics.lda.inference import exact, partitions, propagation

_SPARSE_FROM = 128  # topics, from which splitting the weights is the faster
_RUN = 2 * WIDTH  # topics for each stored sum of φ_kw α_k, which keeps that table small
_BLOCK = 2048  # words, whose columns are turned into rows within the cache


class Posterior:
    """The topics of one document at a time, which therefore depend on no other."""

    def __init__(self, topic_word: Floats, alpha: Floats) -> None:
        self._topic_word = topic_word
        self.alpha = alpha
        # Only ratios within a word matter here, and they fit in float32 however rare the word is.
        self._relative = padded_zeros(topic_word.shape[1], len(alpha), np.float32)
        for start in range(0, len(self._relative), _BLOCK):
            block = topic_word[:, start : start + _BLOCK]
            largest = block.max(axis=0)
            scaled = block / np.where(largest > 0, largest, 1)
            self._relative[start : start + _BLOCK, : len(alpha)] = scaled.T
        self._alpha = padded(alpha)

    @cached_property
    def word_topic(self) -> Floats:
        """φ, as words × topics."""
        return np.ascontiguousarray(self._topic_word.T)

    @cached_property
    def _ends(self) -> Floats:
        runs = (slice(start, start + _RUN) for start in range(0, len(self.alpha), _RUN))
        sums = [(self._relative[:, run] * self._alpha[run]).sum(axis=1) for run in runs]
        return np.column_stack(sums).cumsum(axis=1)

    @cached_property
    def _quadrature(self) -> Floats:
        return propagation.quadrature(self.alpha)

    def sample(self, tokens: Integers, n_sweeps: int, key: int) -> Integers:
        """Return the tokens' topics in each of ``n_sweeps`` sweeps, as tokens × sweeps."""
        history = np.empty((len(tokens), n_sweeps), np.uint16)
        task = tokens, self._relative, self._alpha, len(self.alpha), n_sweeps // 4, key, history
        if len(self.alpha) < _SPARSE_FROM:
            _chain(*task)
        else:
            _sparse_chain(*task, self._ends)
        return history

    def mean(self, counts: Counts) -> Floats:
        """Return E[θ | w] for each document."""
        return normalised(self.expected_tokens(counts) + self.alpha)

    def expected_tokens(self, counts: Counts) -> Floats:
        """Return E[n_k | w] for each document: exactly where that is cheap, else by propagation."""
        lengths = counts.sum(axis=1)
        expected = np.zeros((len(lengths), len(self.alpha)))
        short, cheap = partitions.longest(len(self.alpha)), exact.longest_cheap(len(self.alpha))
        if lengths.max(initial=0) > max(short, cheap):
            tables = self._relative, self._alpha, self._quadrature
            propagation.expected_tokens(csr(counts), *tables, expected)
        for length in np.unique(lengths[(lengths > 0) & (lengths <= short)]):
            rows = lengths == length
            expected[rows] = partitions.expected_tokens(counts[rows], self._topic_word, self.alpha)
        for row in np.flatnonzero((lengths > short) & (lengths <= cheap)).tolist():
            expected[row] = exact.solve(tokens_of(counts, row), self.word_topic, self.alpha)[1]
        return expected


@kernel
def _chain(
    tokens: Integers,
    word_topic: Floats,
    alpha: Floats,
    n_topics: int,
    burn_in: int,
    key: int,
    history: Integers,
) -> None:
    """Fill ``history`` with the draws of the sweeps after the first ``burn_in``."""
    (n_tokens, n_sweeps), width = history.shape, len(alpha)
    topics = zeros(n_tokens, np.uint16)
    in_document = zeros(width, np.int32)
    sums = zeros(width, np.float32)
    for sweep in range(-burn_in, n_sweeps):
        for t in range(n_tokens):
            if sweep > -burn_in:  # the first sweep places the tokens one by one
                in_document[topics[t]] -= 1
            running = fill(0)
            for k in range(0, width, WIDTH):
                with_prior = load(in_document, k) + load(alpha, k)
                running = running + with_prior * load(word_topic, tokens[t] * width + k)
                store(sums, k, running)
            drawn, rest, _ = locate(running, uniform(key, sweep * n_tokens + t))
            lane = drawn
            for k in range(0, width - WIDTH, WIDTH):
                drawn += WIDTH * (sums[np.uint64(k + lane)] <= rest)
            topics[t] = min(drawn, n_topics - 1)
            in_document[topics[t]] += 1
            if sweep >= 0:
                history[t, sweep] = topics[t]


@kernel
def _sparse_chain(
    tokens: Integers,
    word_topic: Floats,
    alpha: Floats,
    n_topics: int,
    burn_in: int,
    key: int,
    history: Integers,
    ends: Floats,
) -> None:
    """Do as :func:`_chain`.

    ``ends`` holds each word's running sum of φ_kw α_k, at the end of each run of topics.
    """
    (n_tokens, n_sweeps), n_runs = history.shape, ends.shape[1]
    topics = zeros(n_tokens, np.uint16)
    # The topics in use come first, with their counts. ``places`` says where each topic is.
    used, places = zeros(n_topics, np.uint16), zeros(n_topics, np.uint16)
    n_used = 0
    counts, sums = zeros(n_topics, np.float32), zeros(n_topics, np.float32)
    for sweep in range(-burn_in, n_sweeps):
        for t in range(n_tokens):
            word = np.uint64(tokens[t])
            if sweep > -burn_in:  # the first sweep places the tokens one by one
                place = places[topics[t]]
                counts[place] -= 1
                if not counts[place]:
                    n_used -= 1
                    used[place], counts[place] = used[n_used], counts[n_used]
                    places[used[place]] = place
            own = np.float32(0)
            for j in range(n_used):
                own += counts[j] * word_topic[word, used[j]]
                sums[j] = own
            mass = own + ends[word, n_runs - 1]
            point, drawn = uniform(key, sweep * n_tokens + t) * mass, 0
            if point < own:
                for j in range(n_used - 1):
                    drawn += sums[j] <= point
            else:
                point, run = uniform(~key, sweep * n_tokens + t) * ends[word, n_runs - 1], 0
                for j in range(n_runs - 1):
                    run += ends[word, j] <= point
                point -= ends[word, run - 1] if run else np.float32(0)
                topic = run * _RUN
                for k in range(topic, min(topic + _RUN, n_topics) - 1):
                    point -= alpha[np.uint64(k)] * word_topic[word, np.uint64(k)]
                    topic += point >= 0
                drawn = places[topic]
                if drawn >= n_used or used[drawn] != topic:
                    drawn, n_used = n_used, n_used + 1
                    used[drawn], counts[drawn], places[topic] = topic, 0, drawn
            topics[t] = used[np.uint64(drawn)]
            counts[np.uint64(drawn)] += 1
            if sweep >= 0:
                history[t, sweep] = topics[t]
