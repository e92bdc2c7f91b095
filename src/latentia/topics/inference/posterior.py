"""Which topics a document's tokens have under LDA, with the topics held fixed.

Gibbs sampling gives a token topic k in proportion to φ_kw (α_k + n_k), and E[θ_k | w] is
(α_k + E[n_k]) / (Σα + n) (Wallach, Murray, Salakhutdinov and Mimno 2009).
"""

import numpy as np

from latentia.core.arrays import WIDTH, Counts, Floats, Integers, normalised, padded
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, load, locate, store, uniform
from latentia.text.counts import tokens_of
from latentia.topics.inference import exact

_MIN_SWEEPS = 60
_MIN_DRAWS = 4096  # short documents are cheap, and their samples vary most
_KEY = 0  # one stream for every document, so that its weights depend on nothing but its words


class Posterior:
    """Gibbs sampling for one document at a time."""

    def __init__(self, topic_word: Floats, alpha: Floats) -> None:
        self.word_topic = np.ascontiguousarray(topic_word.T)
        self.alpha = alpha
        # Only ratios within a word matter here, and they fit in float32 however rare the word is.
        largest = self.word_topic.max(axis=1, keepdims=True)
        self._relative = padded(self.word_topic / np.where(largest > 0, largest, 1))
        self._alpha = padded(alpha)

    def sample(self, tokens: Integers, n_sweeps: int, key: int) -> Integers:
        """Return the tokens' topics in each of ``n_sweeps`` sweeps, as tokens × sweeps."""
        history = np.empty((len(tokens), n_sweeps), np.uint16)
        self._run(tokens, n_sweeps, key, history)
        return history

    def mean(self, counts: Counts) -> Floats:
        """Return E[θ | w] for each document: exactly where that is cheap, and else by sampling."""
        n_topics = len(self.alpha)
        expected = np.zeros((counts.shape[0], n_topics))
        lengths = counts.sum(axis=1)
        cheap = {n: exact.affordable(n, n_topics, exact.CHEAP) for n in np.unique(lengths)}
        for row in np.flatnonzero(lengths).tolist():
            tokens = tokens_of(counts, row)
            if cheap[len(tokens)]:
                expected[row] = exact.solve(tokens, self.word_topic, self.alpha)[1]
            else:
                n_sweeps = max(_MIN_SWEEPS, _MIN_DRAWS // len(tokens))
                expected[row] = self._run(tokens, n_sweeps, _KEY, np.empty((0, 0), np.uint16))
        return normalised(expected + self.alpha)

    def _run(self, tokens: Integers, n_sweeps: int, key: int, history: Integers) -> Floats:
        total = np.zeros(len(self.alpha))
        _chain(tokens, self._relative, self._alpha, n_sweeps // 4, n_sweeps, key, history, total)
        return total / n_sweeps


@kernel
def _chain(
    tokens: Integers,
    word_topic: Floats,
    alpha: Floats,
    burn_in: int,
    n_sweeps: int,
    key: int,
    history: Integers,
    total: Floats,
) -> None:
    """Add each kept sweep's topic probabilities to ``total``, and its draws to any ``history``."""
    n_tokens, n_topics, width = len(tokens), len(total), len(alpha)
    topics = np.zeros(n_tokens, np.uint16)
    in_document = np.zeros(width, np.int32)
    weights, sums = np.zeros(width, np.float32), np.zeros(width, np.float32)
    swept = np.zeros(width, np.float32)
    for sweep in range(-burn_in, n_sweeps):
        for t in range(n_tokens):
            if sweep > -burn_in:  # the first sweep places the tokens one by one
                in_document[topics[t]] -= 1
            running = fill(0)
            for k in range(0, width, WIDTH):
                weight = (load(in_document, k) + load(alpha, k)) * load(
                    word_topic, tokens[t] * width + k
                )
                running = running + weight
                store(weights, k, weight)
                store(sums, k, running)
            drawn, rest, mass = locate(running, uniform(key, sweep * n_tokens + t))
            lane = drawn
            for k in range(0, width - WIDTH, WIDTH):
                drawn += WIDTH * (sums[np.uint64(k + lane)] <= rest)
            topics[t] = min(drawn, n_topics - 1)
            in_document[topics[t]] += 1
            if sweep < 0:
                continue
            if len(history):
                history[t, sweep] = topics[t]
            for k in range(0, width, WIDTH):
                store(swept, k, load(swept, k) + load(weights, k) * fill(np.float32(1) / mass))
            if t % 1024 == 1023 or t == n_tokens - 1:  # before float32 loses the small terms
                for k in range(n_topics):
                    total[k] += swept[k]
                    swept[k] = 0
