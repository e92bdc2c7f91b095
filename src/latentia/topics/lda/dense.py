"""The Gibbs sweep for few topics, which weighs every topic for every token, sixteen at a time.

Two approximations buy speed on all but tiny corpora: a few neighbouring tokens leave the tables
together, so that their memory reads overlap; and 1 / (n_k + Vβ) is refreshed only now and then.
"""

import numpy as np
from scipy.sparse import csr_array

from latentia.core.arrays import WIDTH, Counts, Floats, Integers, padded_zeros
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import (
    fill,
    load,
    locate,
    locate_each,
    prefetch,
    store,
    uniform,
    uniforms,
)
from latentia.topics.lda.chain import Chain, Step
from latentia.topics.lda.priors import CountHistogram, document_histogram, word_histogram

_MAX_GROUPS_PER_REFRESH = 64  # by then a refresh is a negligible part of the work
_AHEAD = 2 * WIDTH  # tokens, whose rows are fetched before they are needed


def _table(totals: Floats, n_topics: int) -> Integers:
    """Return empty counts in the narrowest type that fits: the sampler is bound by memory."""
    return padded_zeros(len(totals), n_topics, np.int16 if totals.max() < 2**15 else np.int32)


class DenseChain(Chain):
    """A chain whose tables, ``doc_topic`` and ``word_topic``, are padded arrays."""

    def _count(self) -> Integers:
        tiles, earlier, n_topics = self.tiles, self._earlier, self.n_topics
        if self.admitted is None:
            self.doc_topic = _table(self.lengths, n_topics)
        else:
            self.doc_topic = _table(self.lengths + 1, n_topics)
            self.doc_topic[self.admitted.nonzero()] = 1
        if earlier is None:
            self.word_topic = _table(self._frequencies, n_topics)
        else:
            self.word_topic = _table(self._frequencies + earlier.sum(axis=1), n_topics)
            self.word_topic[tiles.word_rows, :n_topics] = earlier
        _count(tiles.documents, self.topics, self.doc_topic)
        _count(tiles.words, self.topics, self.word_topic)
        return np.asarray(self.word_topic[:, :n_topics].sum(axis=0, dtype=np.int64))

    def _step(self, alpha: Floats, beta: float, key: int) -> Step:
        group = min(self.slack, WIDTH)
        refresh = group * min(self.slack // group, _MAX_GROUPS_PER_REFRESH)
        tokens = self.tiles.documents, self.tiles.words, self.topics
        state = *tokens, self.doc_topic, self.word_topic, self.totals
        settings = alpha, np.float32(beta), group, refresh, key
        return lambda start, stop, change: _resample(start, stop, *state, change, *settings)

    def tables(self) -> tuple[Counts, Counts]:
        """Return documents × topics and word rows × topics."""
        return csr_array(self.document_counts()), self.word_table()

    def word_table(self) -> Counts:
        """Return word rows × topics."""
        return csr_array(self.word_topic[:, : self.n_topics])

    def document_counts(self) -> Integers:
        """Return documents × topics, in full."""
        return self.doc_topic[:, : self.n_topics]

    def histograms(self) -> tuple[CountHistogram, CountHistogram]:
        """Return the documents' table and the words', reduced for learning their priors."""
        documents = document_histogram(self.doc_topic, self.lengths)
        return documents, word_histogram(self.word_topic, self.totals)

    def blend(self, table: Floats, weight: float, share: float) -> float:
        """Give the words' table this share in a mean, and leave that with a weight of 1."""
        _blend(table, self.word_topic, np.float32((1 - share) / weight), np.float32(share))
        return 1.0


@kernel
def _blend(total: Floats, table: Integers, kept: np.float32, share: np.float32) -> None:
    for at in range(0, total.size, WIDTH):
        store(total, at, fill(kept) * load(total, at) + fill(share) * load(table, at))


@kernel
def _count(rows: Integers, topics: Integers, table: Integers) -> None:
    for token in range(len(topics)):
        table[rows[token], topics[token]] += 1


@kernel
def _resample(
    start: int,
    stop: int,
    documents: Integers,
    words: Integers,
    topics: Integers,
    doc_topic: Integers,
    word_topic: Integers,
    totals: Integers,
    change: Integers,
    alpha: Floats,
    beta: np.float32,
    group: int,
    refresh: int,
    key: int,
) -> None:
    """Resample the tokens of one tile, and add the change in each topic's total to ``change``."""
    n_topics, width = len(totals), doc_topic.shape[1]
    mass = beta * np.float32(len(word_topic))
    scale = zeros(width, np.float32)  # 1 / (n_k + Vβ); zero in the padding
    scaled_alpha = zeros(width, np.float32)
    # Vectors of topics × tokens × lanes: each lane's running sum, which starts from zero.
    sums = zeros((WIDTH + width) * WIDTH, np.float32)
    lanes, rests = zeros(WIDTH, np.float32), zeros(WIDTH, np.float32)  # where each draw falls
    due = start
    # Unsigned indices spare each access a check for a negative one.
    for first in range(start, stop, group):
        size = min(group, stop - first)
        for member in range(size):
            token = np.uint64(first + member)
            topic = topics[token]
            doc_topic[documents[token], topic] -= 1
            word_topic[words[token], topic] -= 1
            change[topic] -= 1
        if first >= due:
            due += refresh
            for k in range(n_topics):
                scale[k] = np.float32(1) / (np.float32(totals[k] + change[k]) + mass)
                scaled_alpha[k] = scale[k] * alpha[k]
        for k in range(0, width, WIDTH):  # the outer loop, as a loop of few turns is slow to start
            scales, alphas = load(scale, k), load(scaled_alpha, k)
            for member in range(size):
                token = np.uint64(first + member)
                ahead = np.uint64(min(first + member + _AHEAD, stop - 1))
                prefetch(word_topic, words[ahead] * width + k)
                in_document = load(doc_topic, documents[token] * width + k) * scales + alphas
                in_word = load(word_topic, words[token] * width + k) + fill(beta)
                at = (k + member) * WIDTH
                store(sums, at + WIDTH * WIDTH, load(sums, at) + in_document * in_word)
        if size == WIDTH:
            found = locate_each(sums, width * WIDTH, WIDTH, uniforms(key, first))
            store(lanes, 0, found[0])
            store(rests, 0, found[1])
        else:
            for member in range(size):
                running = load(sums, (width + member) * WIDTH)
                lanes[member], rests[member], _ = locate(running, uniform(key, first + member))
        for member in range(size):
            drawn, rest = int(lanes[np.uint64(member)]), rests[np.uint64(member)]
            place = member * WIDTH + drawn
            for k in range(WIDTH, width, WIDTH):
                drawn += WIDTH * (sums[np.uint64(k * WIDTH + place)] <= rest)
            topics[np.uint64(first + member)] = min(drawn, n_topics - 1)
        for member in range(size):  # apart, so that no count waits for its token's search
            token = np.uint64(first + member)
            topic = topics[token]
            doc_topic[documents[token], topic] += 1
            word_topic[words[token], topic] += 1
            change[topic] += 1
