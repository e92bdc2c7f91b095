"""Fit LDA by collapsed Gibbs sampling: warm up, learn the priors, and average the samples.

Each token in turn leaves the count tables and is given a topic k in proportion to

    (n_dk + α_k) (n_wk + β) / (n_k + Vβ),

as in Griffiths and Steyvers (2004), "Finding scientific topics".

During the warm-up both priors are held high. That flattens the posterior, so words move between
topics freely and the chain settles in a better mode. Its first half also has extra topics (see
:mod:`..fitting.merging`). Afterwards the priors follow the chain, which is the stochastic EM of
Wallach (2008), and topics that starve are revived (see :mod:`..fitting.revival`). The topics are an
average over sweeps, which predicts better than any one sweep.

The chain's state is a 16-bit topic for each token; the tables follow from it. Three approximations
buy speed on all but tiny corpora, where the sampler is exact: a few neighbouring tokens leave the
tables together, so that their memory reads overlap; 1 / (n_k + Vβ) is refreshed now and then; and
the tiles of a round see each other's changes to n_k only when the round ends.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from scipy.sparse import csr_array

from latentia.core.arrays import WIDTH, Counts, Floats, Integers, normalised, padded, padded_zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, load, locate, prefetch, store, uniform
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.snapshot import Schema
from latentia.core.validation import draw_seed
from latentia.topics.fitting.loop import FitContext, History, Stopping
from latentia.topics.fitting.merging import merge
from latentia.topics.fitting.revival import Schedule, splits
from latentia.topics.fitting.seeds import leanings
from latentia.topics.lda.priors import document_histogram, word_histogram
from latentia.topics.lda.tiles import tile

MAX_TOPICS = 10_000  # with its extra ones, well within 16 bits
_TOKENS_PER_STALE_READ = 2000  # corpus tokens for each token that a stale value may serve
_LARGEST_GROUP = 16
_MAX_GROUPS_PER_REFRESH = 64
_WARM_UP, _MAX_WARM_UP = 100, 400  # sweeps
_USUAL_LENGTH = 200  # tokens
_MEASURE_EVERY = 10
_AVERAGE_EVERY = 2
_REVIVAL = Schedule(at=(10, 30), until=200, settling=40)
#: Documents' worth of evidence that a topic's α is the mean. In a small corpus α would else drift,
#: update after update, and a topic whose α reaches zero never comes back.
_POOLING = 5.0
_WARM_SHARE = 0.2  # of the tokens, which each warm prior adds as pseudo-counts
_WARM_MAX_BETA = 0.3
_BATCH_WARM_UP, _BATCH_SWEEPS = 20, 21
_BATCH_WARM_BETA = 0.2  # high enough for a batch to move a word out of its earlier topics


class _ChainState(Schema):
    topics: Integers
    n_topics: int = msgspec.field(name="width")
    rng: dict[str, Any]


class _State(Schema):
    chain: _ChainState
    alpha: Floats
    beta: float
    mean: Floats = msgspec.field(name="_mean")


@dataclass
class GibbsSampler:
    """A chain with its priors and the running mean of its word counts."""

    chain: Chain
    alpha: Floats
    beta: float
    learn_alpha: bool
    learn_beta: bool
    workers: ThreadPool

    def __post_init__(self) -> None:
        self._mean = padded_zeros(len(self.chain.word_topic), len(self.alpha), np.float32)

    def run(
        self, counts: Counts, stopping: Stopping, context: FitContext, n_seeded: int
    ) -> History:
        """Sweep until log p(words, topics) settles. The first ``n_seeded`` topics stay first."""
        chain, warm_up = self.chain, min(_warm_up_sweeps(self.chain), stopping.max_iter // 2)
        with context.iterations(self, stopping) as loop:
            for sweep in loop:
                if loop.history.objective:  # a checkpoint may be of a shorter warm-up
                    warm_up = min(warm_up, loop.history.objective[0][0] - 1)
                if sweep >= warm_up // 2 and chain.n_topics > len(self.alpha):
                    self._merge_extra_topics(n_seeded)
                alpha, beta = self.alpha, self.beta
                if sweep < warm_up:
                    alpha, beta = warm_priors(chain, chain.n_topics)
                    if sweep >= warm_up // 2:
                        alpha, beta = np.maximum(self.alpha, alpha), max(self.beta, beta)
                chain.sweep(alpha, beta, self.workers)
                if sweep < warm_up:
                    continue
                # The samples count from the first measurement since the warm-up or a revival.
                measured = loop.history.objective
                sample = sweep + 1 - measured[0][0] if measured else 0
                if (objective := self._learn(sample, _POOLING * (sweep > warm_up))) is not None:
                    loop.record(objective)
                if _REVIVAL.is_due(loop, warm_up) and self._revive(counts, n_seeded):
                    loop.restart()
        return loop.history

    def run_batch(self, share: float) -> None:
        """Fit a batch against earlier counts. α moves less, the smaller the batch's ``share``."""
        before = self.alpha
        for _ in range(_BATCH_WARM_UP):
            self.chain.sweep(self.alpha, max(self.beta, _BATCH_WARM_BETA), self.workers)
        for sample in range(_BATCH_SWEEPS):
            self.chain.sweep(self.alpha, self.beta, self.workers)
            self._learn(sample)
        if self.learn_alpha:
            self.alpha = before + np.sqrt(share) * (self.alpha - before)

    def _learn(self, sample: int, pooling: float = 0.0) -> float | None:
        """Average a sample in. Now and then, update the priors and return the objective."""
        chain = self.chain
        if sample % _AVERAGE_EVERY == 0:
            # Sample i has weight i, so the unsettled start fades without a cut-off to choose.
            _blend(self._mean, chain.word_topic, np.float32(2 / (sample // _AVERAGE_EVERY + 2)))
        if sample % _MEASURE_EVERY:
            return None
        documents = document_histogram(chain.doc_topic, chain.lengths)
        words = word_histogram(chain.word_topic, chain.totals)
        if self.learn_alpha:
            self.alpha = documents.improve(self.alpha, pooling)
        if self.learn_beta:
            self.beta = float(words.improve(np.array([self.beta]))[0])
        joint = documents.log_likelihood(self.alpha) + words.log_likelihood(np.array([self.beta]))
        return joint / len(chain.topics)

    def _merge_extra_topics(self, n_seeded: int) -> None:
        chain, n_topics = self.chain, len(self.alpha)
        tables = chain.doc_topic, chain.word_topic
        _, ranks = merge(*tables, chain.n_topics, n_topics, self.workers, n_seeded)
        places = np.arange(n_topics, dtype=np.uint16)  # the largest topic gets the largest α
        places[n_seeded:] = n_seeded + np.argsort(-self.alpha[n_seeded:], kind="stable")
        chain.assign(places[ranks][chain.topics], n_topics, chain.earlier)

    def _revive(self, counts: Counts, n_seeded: int) -> bool:
        """Give each starved topic half of a large one. Return whether there was any."""
        chain, n_topics = self.chain, len(self.alpha)

        def words_of(topics: Integers) -> Floats:
            return normalised(chain.by_word(self._mean)[:, topics].T, plus=self.beta)

        doc_topic = chain.doc_topic[:, :n_topics]
        if not (found := splits(counts, doc_topic, words_of, chain.tokens_of, n_seeded)):
            return False
        for starved, donor, moved in found:
            tokens = np.flatnonzero(chain.topics == donor)
            chain.topics[tokens[moved[chain.tiles.documents[tokens]]]] = starved
            if self.learn_alpha:
                self.alpha[[starved, donor]] = self.alpha[[starved, donor]].mean()
        chain.assign(chain.topics, n_topics, chain.earlier)
        return True

    def word_counts(self) -> Floats:
        """Return the expected words × topics counts."""
        return self.chain.by_word(self._mean)

    def state(self) -> _State:
        """Return all that sweeps change."""
        return _State(self.chain.state(), self.alpha, self.beta, self._mean)

    def restore(self, state: _State) -> None:
        """Undo :meth:`state`."""
        self.chain.restore(state.chain)
        self.alpha, self.beta = state.alpha.reshape(self.alpha.shape), state.beta
        self._mean[:] = state.mean


def _warm_up_sweeps(chain: Chain) -> int:
    """Return the warm-up's length. A sweep moves the weights of n tokens by only about 1/√n."""
    length = len(chain.topics) / np.count_nonzero(chain.lengths)
    return int(np.clip(_WARM_UP * np.sqrt(length / _USUAL_LENGTH), _WARM_UP, _MAX_WARM_UP))


def warm_priors(chain: Chain, n_topics: int) -> tuple[Floats, float]:
    """Return the priors for the warm-up, which add the same pseudo-counts to a topic.

    A high β favours the large topics, and a high α holds the sizes even. So β may add no more to a
    topic than α does, or the topics of a few long documents starve. Above one to a cell, α grows
    only as the noise of a count does, with its square root.
    """
    n_documents = np.count_nonzero(chain.lengths)
    alpha = _WARM_SHARE * len(chain.topics) / n_topics / n_documents
    alpha = min(alpha, np.sqrt(alpha))
    beta = min(_WARM_MAX_BETA, alpha * n_documents / len(chain.word_topic))
    return np.full(n_topics, alpha), float(beta)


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

    def state(self) -> _ChainState:
        """Return all that sweeps change."""
        return _ChainState(self.topics, self.n_topics, dict(self._rng.bit_generator.state))

    def restore(self, state: _ChainState) -> None:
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
        group = min(slack, _LARGEST_GROUP)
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
    scale = np.zeros(width, np.float32)  # 1 / (n_k + Vβ); zero in the padding
    scaled_alpha = np.zeros(width, np.float32)
    sums = np.zeros(group * width, np.float32)  # for each token, each lane's running sum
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
            ahead = np.uint64(min(first + member + size, stop - 1))
            document, word = documents[token] * width, words[token] * width
            next_document, next_word = documents[ahead] * width, words[ahead] * width
            running = fill(0)
            for k in range(0, width, WIDTH):
                prefetch(doc_topic, next_document + k)
                prefetch(word_topic, next_word + k)
                in_document = load(doc_topic, document + k) * load(scale, k) + load(scaled_alpha, k)
                running = running + in_document * (load(word_topic, word + k) + fill(beta))
                store(sums, member * width + k, running)
        for member in range(size):
            row = member * width
            lane, rest, _ = locate(load(sums, row + width - WIDTH), uniform(key, first + member))
            drawn = lane
            for k in range(0, width - WIDTH, WIDTH):
                drawn += WIDTH * (sums[np.uint64(row + k + lane)] <= rest)
            topics[np.uint64(first + member)] = min(drawn, n_topics - 1)
        for member in range(size):
            token = np.uint64(first + member)
            topic = topics[token]
            doc_topic[documents[token], topic] += 1
            word_topic[words[token], topic] += 1
            moved[topic] += 1
    for k in range(n_topics):
        change[k] = moved[k]


@kernel
def _blend(mean: Floats, table: Integers, share: np.float32) -> None:
    for row in range(mean.shape[0]):
        for topic in range(mean.shape[1]):
            mean[row, topic] += share * (np.float32(table[row, topic]) - mean[row, topic])
