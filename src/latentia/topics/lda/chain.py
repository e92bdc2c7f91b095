"""The state of the collapsed Gibbs sampler in :mod:`.gibbs`, and one sweep over it.

The chain's state is a 16-bit topic for each token; the tables follow from it. The tiles of a round
see each other's changes to n_k only when the round ends, which is an approximation on all but tiny
corpora. :mod:`.dense` and :mod:`.sparse` keep the tables and sample a tile.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from latentia.core.arrays import WIDTH, Counts, Floats, Integers, padded, padded_zeros
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, load, locate, store, uniform
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.snapshot import Schema
from latentia.core.validation import draw_seed
from latentia.topics.fitting.merging import n_initial_topics
from latentia.topics.fitting.seeds import leanings
from latentia.topics.fitting.steering import Move
from latentia.topics.lda.priors import CountHistogram
from latentia.topics.lda.tiles import tile

_TOKENS_PER_STALE_READ = 2000  # so a stale total misses the moves of 0.05% of the tokens at most
#: Resamples the tokens from a start to a stop, and adds up the change in each topic's total.
Step = Callable[[int, int, Integers], None]


class ChainState(Schema):
    """What a checkpoint keeps of a chain. ``word_by_word`` gives the order of ``topics``."""

    topics: Integers
    n_topics: int
    rng: dict[str, Any]
    word_by_word: bool


class Chain(ABC):
    """A topic for every token, and the tables that count them.

    Parameters
    ----------
    counts : documents × words, whole numbers
    n_topics : int
    rng : Generator
    earlier : words × topics of integers, optional
        The counts of earlier batches, which are added to the words' table and stay as they are.
    """

    #: Whether a tile's tokens are sorted by word.
    word_by_word: ClassVar[bool] = False

    def __init__(
        self,
        counts: Counts,
        n_topics: int,
        rng: np.random.Generator,
        earlier: Integers | None = None,
    ) -> None:
        self._rng = rng
        self._earlier = earlier
        self._source = counts, draw_seed(rng)
        self.tiles = tile(*self._source, self.word_by_word)
        self.lengths, self._frequencies = counts.sum(axis=1), counts.sum(axis=0)
        topics = rng.integers(n_topics, size=len(self.tiles.words), dtype=np.uint16)
        #: Documents × topics, added to the documents' table. Without its α, a topic is open to the
        #: documents that have a count here and to no others.
        self.admitted: Counts | None = None
        self.assign(topics, n_topics)

    @abstractmethod
    def _count(self) -> Integers:
        """Make new tables, and return each topic's total."""

    @abstractmethod
    def _step(self, alpha: Floats, beta: float, key: int) -> Step:
        """Return the sampler of a tile, under a padded α."""

    @abstractmethod
    def tables(self) -> tuple[Counts, Counts]:
        """Return documents × topics and word rows × topics."""

    @abstractmethod
    def document_counts(self) -> Integers:
        """Return documents × topics, in full."""

    @abstractmethod
    def histograms(self) -> tuple[CountHistogram, CountHistogram]:
        """Return the documents' table and the words', reduced for learning their priors."""

    @abstractmethod
    def blend(self, table: Floats, weight: float, share: float) -> float:
        """Give the words' table this share in a mean, which is ``table`` over ``weight``.

        Return the new weight.
        """

    @property
    def n_words(self) -> int:
        """The size of the vocabulary."""
        return len(self._frequencies)

    @property
    def slack(self) -> int:
        """How many tokens a stale value may serve. In a tiny corpus, the sampler is exact."""
        return max(1, len(self.topics) // _TOKENS_PER_STALE_READ)

    def assign(self, topics: Integers, n_topics: int) -> None:
        """Give the tokens these topics, and count them into new tables."""
        self.topics, self.n_topics = topics, n_topics
        self.totals = self._count()

    def scatter(self) -> None:
        """Put each document in one random topic, from which topics part sooner than usual."""
        topics = self._rng.integers(self.n_topics, size=len(self.lengths), dtype=np.uint16)
        self.assign(topics[self.tiles.documents], self.n_topics)

    def draw(self, weights: Floats, word_topic: Floats) -> None:
        """Draw each token's topic in proportion to θ_dk φ_kw."""
        tiles, topics = self.tiles, np.empty_like(self.topics)
        tables = padded(weights), padded(word_topic[np.argsort(tiles.word_rows)])
        _draw(tiles.documents, tiles.words, *tables, draw_seed(self._rng), topics)
        self.assign(np.minimum(topics, weights.shape[1] - 1), weights.shape[1])

    def lean(self, counts: Counts, seeds: list[Integers]) -> None:
        """Start the documents that have seed words partly in their topics."""
        best, share = leanings(counts, seeds, self._rng)
        owners = self.tiles.documents
        moved = self._rng.random(len(owners), np.float32) < share.astype(np.float32)[owners]
        self.assign(np.where(moved, best.astype(np.uint16)[owners], self.topics), self.n_topics)

    def rearrange(self, move: Move) -> None:
        """Give the tokens the topics that their seed words ask for."""
        topics = move.groups.astype(np.uint16)[self.topics]
        by_row = np.argsort(self.tiles.word_rows)
        for topic, documents, pull in move.plantings:
            tokens = np.flatnonzero(documents[self.tiles.documents])
            probabilities = pull[by_row[self.tiles.words[tokens]]]
            topics[tokens[self._rng.random(len(tokens)) < probabilities]] = topic
        self.assign(topics, self.n_topics)

    def admit(self, topics: list[int], allowed: NDArray[np.bool_]) -> None:
        """Set ``admitted`` from documents × some topics. With no topics, clear it."""
        if topics or self.admitted is not None:
            rows, places = np.nonzero(allowed)
            entries = np.ones(len(rows), np.int32), (rows, np.array(topics, int)[places])
            shape = len(self.lengths), self.n_topics
            self.admitted = csr_array(entries, shape) if topics else None
            self.assign(self.topics, self.n_topics)

    def word_table(self) -> Counts:
        """Return word rows × topics."""
        return self.tables()[1]

    def token_tables(self) -> tuple[Floats, Floats]:
        """Return the tokens as documents × topics and words × topics, in full."""
        doc_topic = self.document_counts().astype(np.float32)
        if self.admitted is not None:
            doc_topic[self.admitted.nonzero()] -= 1
        return doc_topic, self.by_word(self.word_table().astype(np.float32).toarray())

    def state(self) -> ChainState:
        """Return all that sweeps change."""
        rng = dict(self._rng.bit_generator.state)
        return ChainState(self.topics, self.n_topics, rng, self.word_by_word)

    def restore(self, state: ChainState) -> None:
        """Undo :meth:`state`, of either kind of chain."""
        topics = state.topics.reshape(self.topics.shape)
        most = n_initial_topics(self.n_topics)
        if topics.dtype != np.uint16 or not topics.max() < state.n_topics <= most:
            raise ValueError("its topics are out of range")
        if state.word_by_word != self.word_by_word:
            topics = self.tiles.reordered(topics, tile(*self._source, state.word_by_word))
        self._rng.bit_generator.state = state.rng
        self.assign(topics, state.n_topics)

    def sweep(self, alpha: Floats, beta: float, workers: ThreadPool) -> None:
        """Give every token a new topic."""
        starts = self.tiles.starts.tolist()
        n_blocks = self.tiles.n_blocks
        step = self._step(padded(alpha), beta, draw_seed(self._rng))
        changes = padded_zeros(n_blocks, self.n_topics, np.int64)  # no two rows share a cache line

        def resample(place: int) -> None:
            step(starts[place], starts[place + 1], changes[place % n_blocks])

        for first in range(0, n_blocks**2, n_blocks):
            workers.each(resample, range(first, first + n_blocks))
            self.totals += changes.sum(axis=0)[: self.n_topics]
            changes[:] = 0

    def tokens_of(self, topic: int) -> Counts:
        """Return a topic's tokens as documents × word rows."""
        tokens = np.flatnonzero(self.topics == topic)
        entries = np.ones(len(tokens)), (self.tiles.documents[tokens], self.tiles.words[tokens])
        return csr_array(entries, (len(self.lengths), self.n_words))

    def by_word(self, table: Floats) -> Floats:
        """Return a table of word rows × topics in vocabulary order, without its padding."""
        return table[self.tiles.word_rows, : self.n_topics]


@kernel
def _draw(
    documents: Integers,
    words: Integers,
    weights: Floats,
    word_topic: Floats,
    key: int,
    topics: Integers,
) -> None:
    width = weights.shape[1]
    sums = zeros(width, np.float32)
    for token in range(len(topics)):
        document, word, running = documents[token] * width, words[token] * width, fill(0)
        for k in range(0, width, WIDTH):
            running = running + load(weights, document + k) * load(word_topic, word + k)
            store(sums, k, running)
        drawn, rest, _ = locate(running, uniform(key, token))
        lane = drawn
        for k in range(0, width - WIDTH, WIDTH):
            drawn += WIDTH * (sums[np.uint64(k + lane)] <= rest)
        topics[token] = drawn
