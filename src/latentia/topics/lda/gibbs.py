"""Fit LDA by collapsed Gibbs sampling: warm up, learn the priors, and average the samples.

Each token in turn leaves the count tables and is given a topic k in proportion to

    (n_dk + α_k) (n_wk + β) / (n_k + Vβ),

as in Griffiths and Steyvers (2004), "Finding scientific topics".

During the warm-up both priors are held high. That flattens the posterior, so words move between
topics freely and the chain settles in a better mode. Its first half also has extra topics (see
:mod:`..fitting.merging`). Afterwards the priors follow the chain, which is the stochastic EM of
Wallach (2008), and topics that starve are revived (see :mod:`..fitting.revival`). The topics are an
average over sweeps, which predicts better than any one sweep, and :mod:`.polishing` ends the fit.

:mod:`.chain` has the state, and :mod:`.dense` and :mod:`.sparse` the sweep for few and many topics.
"""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from latentia.core.arrays import Counts, Floats, Integers, normalised, padded_zeros
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.records import Count, Positive
from latentia.core.storage.snapshot import Schema
from latentia.text.counts import unit_counts
from latentia.topics.consensus.runs import Table
from latentia.topics.consensus.sharpening import rough_weights
from latentia.topics.fitting.loop import FitContext, History, Loop, Stopping
from latentia.topics.fitting.merging import joined, merge
from latentia.topics.fitting.revival import Schedule, splits
from latentia.topics.fitting.steering import Steering
from latentia.topics.lda.chain import Chain, ChainState
from latentia.topics.lda.dense import DenseChain
from latentia.topics.lda.priors import POOLING, WARM_MAX_BETA, WARM_SHARE
from latentia.topics.lda.sparse import SparseChain
from latentia.topics.measures.stability import partners

MAX_TOPICS = 10_000  # with its extra ones, well within 16 bits
_SPARSE_FROM = 250  # topics, from which the sparse sweep is the faster
WARM_UP, _MAX_WARM_UP = 100, 400  # sweeps: for documents of the usual length, and the longest
_USUAL_LENGTH = 200  # tokens, as in a news story
_FOUND = 5  # times the tokens that a topic had in the consensus
_UNSETTLED = 0.3  # of a chain from the consensus
_MEASURE_EVERY = 10  # sweeps, as learning the priors takes a pass over both tables
_AVERAGE_EVERY = 2  # sweeps, as one sample is much like the last
_SCHEDULE = Schedule(at=(10, 30), until=200, settling=40)  # the stopping rule looks back 40 sweeps
_BATCH_WARM_UP, _BATCH_SWEEPS = 20, 21  # few, as a batch starts from topics; the last is measured
_BATCH_WARM_BETA = 0.2  # high enough for a batch to move a word out of its earlier topics


class Start(NamedTuple):
    """A consensus as words × topics tokens, and the chains to take from it and average."""

    tokens: Floats
    n_chains: int
    #: Of each chain. The last goes on until the fit has converged.
    n_sweeps: int


class _State(Schema, omit_defaults=True):
    chain: ChainState
    alpha: Floats
    beta: float
    total: Floats
    weight: Positive
    planted: list[int]
    warm_up: Count
    has_seed_counts: bool = False  # whether ``total`` counts each seed token again in its topic
    home: Floats | None = None
    ended: list[Table] | None = None


@dataclass
class GibbsSampler:
    """A chain with its priors and the running mean of its word counts."""

    chain: Chain
    alpha: Floats
    beta: float
    learn_alpha: bool
    learn_beta: bool
    workers: ThreadPool
    steering: Steering

    def __post_init__(self) -> None:
        self._total = padded_zeros(self.chain.n_words, len(self.alpha), np.float32)
        self._weight = 1.0  # the mean is the total over this
        self._home: Floats | None = None  # words × topics tokens, which chains start from
        self._ended: list[Counts] = []  # the means of the chains before this one

    def run(
        self, counts: Counts, stopping: Stopping, context: FitContext, start: Start | None = None
    ) -> History:
        """Sweep until log p(words, topics) settles. A ``start`` takes the place of the warm-up."""
        self._warm_up = min(warm_up_sweeps(self.chain.lengths), stopping.max_iter // 2)
        if start is not None:
            self._warm_up = 0
            self._go_home(counts, start.tokens)
            self._home = joined(start.tokens, self._merge_extra_topics(), len(self.alpha))
            window = start.n_chains * start.n_sweeps // _MEASURE_EVERY
            stopping = replace(stopping, window=window, noisy=True)
        n_chains, n_sweeps = (start.n_chains, start.n_sweeps) if start else (1, 0)
        with context.iterations(self, stopping) as loop:
            revive = partial(self._revive, counts, loop)
            for sweep in loop:
                self._sweep(sweep)
                if sweep < self._warm_up:
                    continue
                # The samples count from the first measurement since the warm-up or a move.
                measured = loop.history.objective
                if not measured:
                    self._ended = []
                sample = sweep + 1 - measured[0][0] - n_sweeps * len(self._ended) if measured else 0
                pooling = POOLING if sweep > self._warm_up else 0.0
                is_fresh = bool(self._ended) and sample < _UNSETTLED * n_sweeps
                if (objective := self._learn(sample, pooling, is_fresh)) is not None:
                    loop.record(objective)
                _SCHEDULE.make_move(loop, self._warm_up, revive, self._steer)
                is_due = sample == n_sweeps - 1 and len(self._ended) + 1 < n_chains
                if is_due and self._home is not None and loop.goes_on(n_sweeps):
                    self._next_chain(counts, self._home)
        self.chain.admit([], self.steering.allowed[:, :0])
        return loop.history

    def _sweep(self, number: int) -> None:
        """Take a sweep, with the topics and the priors of its stage of the fit."""
        is_early = number < self._warm_up // 2
        if not is_early and self.chain.n_topics > len(self.alpha):
            self._merge_extra_topics()
        alpha, beta = self.alpha.copy(), self.beta
        if number < self._warm_up:
            alpha, beta = warm_priors(self.chain, self.chain.n_topics)
            if not is_early:
                alpha, beta = np.maximum(self.alpha, alpha), max(self.beta, beta)
        alpha[self.steering.confined] = 0  # which closes them to documents that are not admitted
        self.chain.sweep(alpha, beta, self.workers)

    def _go_home(self, counts: Counts, home: Floats) -> None:
        """Start the chain afresh from the consensus."""
        word_topic = normalised(home.T, plus=self.beta).T
        weights = rough_weights(counts, word_topic, self.alpha, self.workers)
        weights[:, self.steering.confined] *= self.steering.allowed
        self.chain.draw(weights, word_topic)

    def _next_chain(self, counts: Counts, home: Floats) -> None:
        """Keep this chain's mean, and any topic that it has found where the consensus had none."""
        mean = self._mean()
        found = mean.sum(axis=0) > _FOUND * home.sum(axis=0)
        home[:, found] = mean[:, found]
        self._ended.append(csr_array(mean))
        self._go_home(counts, home)

    def _move_home(self, groups: Integers, changed: list[int]) -> None:
        """Have the consensus follow a move. Only changed topics take on the noise of a sample."""
        if self._home is not None:
            self._home = joined(self._home, groups, len(self.alpha))
            self._home[:, changed] = self.chain.token_tables()[1][:, changed]

    def _steer(self) -> bool:
        """Make the move that the seed words need. Return whether there was any."""
        chain, steering = self.chain, self.steering
        if not steering.seeds or not (move := steering.move(*chain.token_tables())):
            return False
        chain.rearrange(move)
        chain.admit(steering.confined, steering.allowed)
        self._move_home(move.groups, [planting.topic for planting in move.plantings])
        if self.learn_alpha:
            self.alpha = joined(self.alpha[None], move.groups, len(self.alpha))[0]
            for planting in move.plantings:
                self.alpha[planting.topic] = self.alpha.mean() * planting.documents.mean()
        return True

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

    def _learn(self, sample: int, pooling: float = 0.0, is_fresh: bool = False) -> float | None:
        """Average a sample in. Now and then, update the priors and return the objective.

        A chain that ``is_fresh`` from the consensus knows less of the priors than the last one did.
        """
        chain = self.chain
        if sample % _AVERAGE_EVERY == 0:
            # Sample i has weight i, so the unsettled start fades without a cut-off to choose.
            share = 2 / (sample // _AVERAGE_EVERY + 2)
            self._weight = chain.blend(self._total, self._weight, share)
        if sample % _MEASURE_EVERY:
            return None
        documents, words = chain.histograms()
        if self.learn_alpha and not is_fresh:
            self.alpha = documents.improve(self.alpha, pooling)
        if self.learn_beta and not is_fresh:
            self.beta = float(words.improve(np.array([self.beta]))[0])
        joint = documents.log_likelihood(self.alpha) + words.log_likelihood(np.array([self.beta]))
        return joint / len(chain.topics)

    def _merge_extra_topics(self) -> Integers:
        """Merge any extra topics, and put the rest in order. Return where each went."""
        chain = self.chain
        n_topics, n_seeded = len(self.alpha), len(self.steering.seeds)
        if n_seeded:
            ranks = self.steering.merged(*chain.token_tables(), n_topics)
        else:
            ranks = merge(*chain.tables(), n_topics, self.workers)
        places = np.arange(n_topics, dtype=np.uint16)  # the largest topic gets the largest α
        places[n_seeded:] = n_seeded + np.argsort(-self.alpha[n_seeded:], kind="stable")
        chain.assign(places[ranks][chain.topics], n_topics)
        return places[ranks]

    def _revive(self, counts: Counts, loop: Loop) -> bool:
        """Give each starved topic half of a large one. Return whether there was any."""
        chain = self.chain

        def words_of(topics: Integers) -> Floats:
            word_counts = chain.by_word(self._total.take(topics, axis=1)) / self._weight
            return normalised(word_counts.T, plus=self.beta)

        fit = counts, chain.document_counts(), words_of, chain.tokens_of
        if not (found := splits(*fit, len(self.steering.seeds), loop.history.converged)):
            return False
        for starved, donor, moved in found:
            tokens = np.flatnonzero(chain.topics == donor)
            chain.topics[tokens[moved[chain.tiles.documents[tokens]]]] = starved
            if self.learn_alpha:
                self.alpha[[starved, donor]] = self.alpha[[starved, donor]].mean()
        chain.assign(chain.topics, chain.n_topics)
        self._move_home(np.arange(chain.n_topics), [k for split in found for k in split[:2]])
        return True

    def _mean(self) -> Floats:
        """Return this chain's expected words × topics counts."""
        word_counts = self.chain.by_word(self._total)
        word_counts /= self._weight
        return word_counts

    def results(self) -> tuple[Floats, list[Counts]]:
        """Return the expected words × topics counts, and those of each chain if there were several.

        The topics are in the last chain's order: two chains may have divided a pair of themes
        between the same two topics in opposite ways.
        """
        if not self._ended:
            return self._mean(), []
        last, n_seeded = csr_array(self._mean()), len(self.steering.seeds)

        def roots(table: Counts) -> Counts:
            return unit_counts(table[:, n_seeded:].T.tocsr().sqrt())

        def aligned(table: Counts) -> Counts:
            places = partners((roots(last) @ roots(table).T).toarray())
            return table[:, np.r_[:n_seeded, n_seeded + places]]

        chains = [*map(aligned, self._ended), last]
        return np.asarray(reduce(add, chains).toarray() / len(chains)), chains

    def state(self) -> _State:
        """Return all that sweeps change."""
        learned = self.alpha, self.beta, self._total, self._weight
        moves = self.steering.planted, self._warm_up
        ended = [Table.of(table) for table in self._ended] or None
        return _State(self.chain.state(), *learned, *moves, home=self._home, ended=ended)

    def restore(self, state: _State) -> None:
        """Undo :meth:`state`."""
        self.chain.restore(state.chain)
        self.steering.restore(state.planted)
        self.chain.admit(self.steering.confined, self.steering.allowed)
        self.alpha, self.beta = state.alpha.reshape(self.alpha.shape), state.beta
        self._total[:], self._weight = state.total, state.weight
        self._warm_up = min(self._warm_up, state.warm_up)
        if self._home is not None:
            self._home = np.asarray(state.home).reshape(self._home.shape)
        shape = self.chain.n_words, len(self.alpha)
        self._ended = [table.checked(shape) for table in state.ended or ()]
        if state.has_seed_counts:
            tokens = self._weight * np.bincount(self.chain.tiles.words, minlength=len(self._total))
            for topic, words in enumerate(self.steering.seeds):
                rows = self.chain.tiles.word_rows[words]
                self._total[rows, topic] = (self._total[rows, topic] - tokens[rows]).clip(min=0)


def chain_type(n_topics: int) -> type[Chain]:
    """Return the faster kind of chain. It depends on no machine, so that a seed gives one model."""
    return SparseChain if n_topics >= _SPARSE_FROM else DenseChain


def warm_up_sweeps(lengths: Floats) -> int:
    """Return the warm-up's length. A sweep moves the weights of n tokens by only about 1/√n."""
    length = lengths.sum() / np.count_nonzero(lengths)
    return int(np.clip(WARM_UP * np.sqrt(length / _USUAL_LENGTH), WARM_UP, _MAX_WARM_UP))


def warm_priors(chain: Chain, n_topics: int) -> tuple[Floats, float]:
    """Return the priors for the warm-up, which add the same pseudo-counts to a topic.

    High priors let the chain leave poor modes, and so recover themes of unequal sizes more closely.
    But a high β favours the large topics, while a high α holds the sizes even. So β may add no more
    to a topic than α does: otherwise more topics starve where there are many, and the fit takes
    longer. Above 1, α grows only as the noise of a count does, with its square root.
    """
    n_documents = np.count_nonzero(chain.lengths)
    alpha = WARM_SHARE * len(chain.topics) / n_topics / n_documents
    alpha = min(alpha, np.sqrt(alpha))
    beta = min(WARM_MAX_BETA, alpha * n_documents / chain.n_words)
    return np.full(n_topics, alpha), float(beta)
