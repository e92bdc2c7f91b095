"""Which topics a document's tokens have under LDA, with the topics held fixed.

Gibbs sampling gives a token topic k in proportion to φ_kw (α_k + n_k), and E[θ_k | w] is
(α_k + E[n_k]) / (Σα + n) (Wallach, Murray, Salakhutdinov and Mimno 2009). With many topics the
weights are split: φ_kw n_k has few terms, and φ_kw α_k is summed beforehand for each word.
"""

import numpy as np

from latentia.core.arrays import WIDTH, Counts, Floats, Integers, normalised, padded, padded_zeros
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, load, locate, store, uniform
from latentia.text.counts import tokens_of
from latentia.topics.lda.inference import exact

_SPARSE_FROM = 128  # topics, from which splitting the weights is the faster
_RUN = 2 * WIDTH  # topics for each stored sum of φ_kw α_k, which keeps that table small
_MIN_SWEEPS, _ROUGH_SWEEPS = 60, 8  # for one document's weights, and where errors average out
_MIN_DRAWS = 4096  # short documents are cheap, and their samples vary most
_KEY = 0  # one stream for every document, so that its weights depend on nothing but its words
_UNKEPT = np.empty((0, 0), np.uint16)  # the history of a chain whose draws are not wanted


class Posterior:
    """Gibbs sampling for one document at a time."""

    def __init__(self, topic_word: Floats, alpha: Floats) -> None:
        self.word_topic = np.ascontiguousarray(topic_word.T)
        self.alpha = alpha
        # Only ratios within a word matter here, and they fit in float32 however rare the word is.
        largest = self.word_topic.max(axis=1, keepdims=True)
        self._relative = padded_zeros(len(largest), len(alpha), np.float32)
        scale = np.where(largest > 0, largest, 1)
        np.divide(self.word_topic, scale, out=self._relative[:, : len(alpha)])
        self._alpha = padded(alpha)
        self._ends = None
        if len(alpha) >= _SPARSE_FROM:
            runs = (slice(start, start + _RUN) for start in range(0, len(alpha), _RUN))
            sums = [(self._relative[:, run] * self._alpha[run]).sum(axis=1) for run in runs]
            self._ends = np.column_stack(sums).cumsum(axis=1)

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
                expected[row] = self._run(tokens, n_sweeps, _KEY)
        return normalised(expected + self.alpha)

    def rough_mean(self, counts: Counts) -> Floats:
        """Return E[θ | w] from a few sweeps, which is enough for a sum over many documents."""
        expected = np.zeros((counts.shape[0], len(self.alpha)))
        for row in np.flatnonzero(np.diff(counts.indptr)).tolist():
            expected[row] = self._run(tokens_of(counts, row), _ROUGH_SWEEPS, row)
        return normalised(expected + self.alpha)

    def _run(
        self, tokens: Integers, n_sweeps: int, key: int, history: Integers = _UNKEPT
    ) -> Floats:
        total = np.zeros(len(self.alpha))
        task = tokens, self._relative, self._alpha, n_sweeps // 4, n_sweeps, key, history, total
        if self._ends is None:
            _chain(*task)
        else:
            _sparse_chain(*task, self._ends)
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
    topics = zeros(n_tokens, np.uint16)
    in_document = zeros(width, np.int32)
    weights, sums = zeros(width, np.float32), zeros(width, np.float32)
    swept = zeros(width, np.float32)
    for sweep in range(-burn_in, n_sweeps):
        for t in range(n_tokens):
            if sweep > -burn_in:  # the first sweep places the tokens one by one
                in_document[topics[t]] -= 1
            running = fill(0)
            for k in range(0, width, WIDTH):
                with_prior = load(in_document, k) + load(alpha, k)
                weight = with_prior * load(word_topic, tokens[t] * width + k)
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


@kernel
def _sparse_chain(  # noqa: C901 (a call for each token would count references to every array)
    tokens: Integers,
    word_topic: Floats,
    alpha: Floats,
    burn_in: int,
    n_sweeps: int,
    key: int,
    history: Integers,
    total: Floats,
    ends: Floats,
) -> None:
    """Do as :func:`_chain`, but with a ``history`` leave ``total`` alone.

    ``ends`` holds each word's running sum of φ_kw α_k, at the end of each run of topics.
    """
    n_tokens, n_topics, n_runs = len(tokens), len(total), ends.shape[1]
    topics, inverses = zeros(n_tokens, np.uint16), zeros(n_tokens, np.float64)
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
            if sweep >= 0 and not len(history):
                inverse = 1 / mass
                inverses[t] += inverse
                for j in range(n_used):
                    total[used[j]] += counts[j] * word_topic[word, used[j]] * inverse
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
            if sweep >= 0 and len(history):
                history[t, sweep] = topics[t]
    for t in range(0 if len(history) else n_tokens):
        for k in range(n_topics):
            total[k] += inverses[t] * alpha[k] * word_topic[tokens[t], k]
