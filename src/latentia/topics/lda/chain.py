"""The state of the collapsed Gibbs sampler in :mod:`.gibbs`, and one sweep over it.

The chain's state is a 16-bit topic for each token; the tables follow from it. Three approximations
buy speed on all but tiny corpora, where the sampler is exact: a few neighbouring tokens leave the
tables together, so that their memory reads overlap; 1 / (n_k + Vβ) is refreshed now and then; and
the tiles of a round see each other's changes to n_k only when the round ends.
"""

from __future__ import annotations

from typing import Any

import msgspec
import numpy as np
from scipy.sparse import csr_array

from latentia.core.arrays import WIDTH, Counts, Floats, Integers, padded, padded_zeros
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
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.snapshot import Schema
from latentia.core.validation import draw_seed
from latentia.topics.fitting.seeds import leanings
from latentia.topics.lda.tiles import tile

_TOKENS_PER_STALE_READ = 2000  # corpus tokens for each token that a stale value may serve
_MAX_GROUPS_PER_REFRESH = 64
_AHEAD = 2 * WIDTH  # tokens, whose rows are fetched before they are needed


class ChainState(Schema):
    """What a checkpoint keeps of a chain."""

    topics: Integers
    n_topics: int = msgspec.field(name="width")
    rng: dict[str, Any]


def _table(totals: Floats, n_topics: int) -> Integers:
    """Return empty counts in the narrowest type that fits: the sampler is bound by memory."""
    return padded_zeros(len(totals), n_topics, np.int16 if totals.max() < 2**15 else np.int32)


class Chain:
    """A topic for every token, and the tables that count them.

    Parameters
    ----------
    counts : documents × words, whole numbers
    n_topics : int
    rng : Generator
    earlier : words × topics of integers, optional
        Counts that stay as they are, for the first topics or all: those of documents that are no
        longer at hand, or of seed words.
    """

    def __init__(
        self,
        counts: Counts,
        n_topics: int,
        rng: np.random.Generator,
        earlier: Integers | None = None,
    ) -> None:
        self._rng = rng
        self.tiles = tile(counts, draw_seed(rng))
        self.lengths, self._frequencies = counts.sum(axis=1), counts.sum(axis=0)
        topics = rng.integers(n_topics, size=len(self.tiles.words), dtype=np.uint16)
        self.assign(topics, n_topics, earlier)

    def assign(self, topics: Integers, n_topics: int, earlier: Integers | None = None) -> None:
        """Give the tokens these topics, and count them into new tables."""
        self.topics, self.n_topics, self.earlier, tiles = topics, n_topics, earlier, self.tiles
        self.doc_topic = _table(self.lengths, n_topics)
        if earlier is None:
            self.word_topic = _table(self._frequencies, n_topics)
        else:
            self.word_topic = _table(self._frequencies + earlier.sum(axis=1), n_topics)
            self.word_topic[tiles.word_rows, : earlier.shape[1]] = earlier
        _count(tiles.documents, tiles.words, self.topics, self.doc_topic, self.word_topic)
        self.totals = self.word_topic[:, :n_topics].sum(axis=0, dtype=np.int64)

    def steer(self, counts: Counts, seed_counts: Integers) -> None:
        """Add seed words' extra counts, and start their documents partly in their topics."""
        (best, share), owners = leanings(counts, seed_counts, self._rng), self.tiles.documents
        moved = self._rng.random(len(owners), np.float32) < share.astype(np.float32)[owners]
        topics = np.where(moved, best.astype(np.uint16)[owners], self.topics)
        self.assign(topics, self.n_topics, seed_counts)

    def state(self) -> ChainState:
        """Return all that sweeps change."""
        return ChainState(self.topics, self.n_topics, dict(self._rng.bit_generator.state))

    def restore(self, state: ChainState) -> None:
        """Undo :meth:`state`."""
        topics, n_topics = state.topics.reshape(self.topics.shape), state.n_topics
        if topics.dtype != np.uint16 or not topics.max() < n_topics <= self.n_topics:
            raise ValueError("its topics are out of range")
        self._rng.bit_generator.state = state.rng
        self.assign(topics, n_topics, self.earlier)

    def sweep(self, alpha: Floats, beta: float, workers: ThreadPool) -> None:
        """Give every token a new topic."""
        tiles, n_blocks = self.tiles, self.tiles.n_blocks
        slack = max(1, len(self.topics) // _TOKENS_PER_STALE_READ)
        group = min(slack, WIDTH)
        refresh = group * min(slack // group, _MAX_GROUPS_PER_REFRESH)
        shared = (tiles.documents, tiles.words, self.topics, self.doc_topic, self.word_topic)
        settings = (padded(alpha), np.float32(beta), group, refresh, draw_seed(self._rng))
        changes = np.empty((n_blocks, self.n_topics), np.int64)

        def resample(place: int) -> None:
            start, stop = tiles.starts[place : place + 2]
            _resample(start, stop, *shared, self.totals, changes[place % n_blocks], *settings)

        for first in range(0, n_blocks**2, n_blocks):
            workers.each(resample, range(first, first + n_blocks))
            self.totals += changes.sum(axis=0)

    def tokens_of(self, topic: int) -> Counts:
        """Return a topic's tokens as documents × rows of ``word_topic``."""
        tokens, tiles = np.flatnonzero(self.topics == topic), self.tiles
        entries = np.ones(len(tokens)), (tiles.documents[tokens], tiles.words[tokens])
        return csr_array(entries, (len(self.doc_topic), len(self.word_topic)))

    def by_word(self, table: Floats) -> Floats:
        """Return a table shaped like ``word_topic`` in vocabulary order, without its padding."""
        return table[self.tiles.word_rows, : self.n_topics]


@kernel
def _count(
    documents: Integers,
    words: Integers,
    topics: Integers,
    doc_topic: Integers,
    word_topic: Integers,
) -> None:
    for token in range(len(topics)):
        doc_topic[documents[token], topics[token]] += 1
        word_topic[words[token], topics[token]] += 1


@kernel
def _aligned_zeros(size: int) -> Floats:
    """Return float32 zeros of which no vector straddles two cache lines."""
    memory = np.zeros(size + WIDTH, np.float32)
    start = -(np.int64(memory.ctypes.data) // memory.itemsize) % WIDTH
    return memory[start : start + size]


@kernel
def _copy(source: Integers, target: Integers) -> None:
    """Fill ``target`` from the start of ``source``. A slice's assignment is slow to compile."""
    for k in range(len(target)):
        target[k] = source[k]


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
    """Resample the tokens of one tile, and write the change in each topic's total to ``change``."""
    n_topics, width = len(totals), doc_topic.shape[1]
    mass = beta * np.float32(len(word_topic))
    moved = np.zeros(width, np.int64)
    scale = _aligned_zeros(width)  # 1 / (n_k + Vβ); zero in the padding
    scaled_alpha = _aligned_zeros(width)
    sums = _aligned_zeros(group * width)  # for each token, each lane's running sum
    lanes, rests = _aligned_zeros(WIDTH), _aligned_zeros(WIDTH)  # where each token's draw falls
    due = start
    # Unsigned indices spare each access a check for a negative one.
    for first in range(start, stop, group):
        size = min(group, stop - first)
        for member in range(size):
            token = np.uint64(first + member)
            topic = topics[token]
            doc_topic[documents[token], topic] -= 1
            word_topic[words[token], topic] -= 1
            moved[topic] -= 1
        if first >= due:
            due += refresh
            for k in range(n_topics):
                scale[k] = np.float32(1) / (np.float32(totals[k] + moved[k]) + mass)
                scaled_alpha[k] = scale[k] * alpha[k]
        for member in range(size):
            token = np.uint64(first + member)
            ahead = np.uint64(min(first + member + _AHEAD, stop - 1))
            document, word = documents[token] * width, words[token] * width
            next_document, next_word = documents[ahead] * width, words[ahead] * width
            running = fill(0)
            for k in range(0, width, WIDTH):
                prefetch(doc_topic, next_document + k)
                prefetch(word_topic, next_word + k)
                in_document = load(doc_topic, document + k) * load(scale, k) + load(scaled_alpha, k)
                running = running + in_document * (load(word_topic, word + k) + fill(beta))
                store(sums, member * width + k, running)
        last = width - WIDTH
        if size == WIDTH:
            found = locate_each(sums, last, width, uniforms(key, first))
            store(lanes, 0, found[0])
            store(rests, 0, found[1])
        else:
            for member in range(size):
                running = load(sums, member * width + last)
                lanes[member], rests[member], _ = locate(running, uniform(key, first + member))
        for member in range(size):
            drawn, rest = int(lanes[np.uint64(member)]), rests[np.uint64(member)]
            row = member * width + drawn
            for k in range(0, last, WIDTH):
                drawn += WIDTH * (sums[np.uint64(row + k)] <= rest)
            topics[np.uint64(first + member)] = min(drawn, n_topics - 1)
        for member in range(size):  # apart, so that no count waits for its token's search
            token = np.uint64(first + member)
            topic = topics[token]
            doc_topic[documents[token], topic] += 1
            word_topic[words[token], topic] += 1
            moved[topic] += 1
    _copy(moved, change)
