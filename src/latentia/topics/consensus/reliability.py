"""Tell from the runs of one fit how its topics would come back in another.

Two fits differ in the consensus that they start from, and in how their last stages drift.

The consensus of R runs errs by some σ/√R, so two fits' differ by σ √(2/R). The consensus of m of
the runs differs from that of them all by σ √(1/m − 1/R), which is as much for a third of them. A
few EM steps make such a part a *replicate*: a stand-in for a fresh fit, at no further run. Parts
share the axes that they are pooled on, so each is a quarter.

The last stage undoes most of such a difference in a topic that it hardly moves. A topic that it
moves far lay between optima, and may end in another from any small change of the start. Where the
stage is a mean of C chains, each differs from it by τ √(1 − 1/C), and two such means by τ √(2/C).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.compute.threads import ThreadPool
from latentia.text.counts import move_columns
from latentia.topics.consensus.pooling import Pool
from latentia.topics.consensus.runs import sample_of
from latentia.topics.consensus.sharpening import STEPS
from latentia.topics.fitting.pilot import largest_pilot
from latentia.topics.measures.stability import correlations, partners

#: From documents × words, words × topics tokens and a number of EM steps, to the documents' weights
#: and the tokens after those steps.
Settle = Callable[[Counts, Floats, int], tuple[Floats, Floats]]

_PARTS = 4
_REPLICATES = 8  # two rounds of quarters
_KEPT = 6  # in the model, whose file each adds up to a fifth to
#: How much of a topic's loss between replicates outlasts the last stage, and what that stage adds
#: for each unit that it moves the topic. Both were chosen on seven corpora.
_LASTING, _AMPLIFIED = 0.25, 0.8
_SHARED = 0.7  # of the last stage's move, which any fit would make, and so a replicate is given
_NEGLIGIBLE = 0.25  # of a token; without such cells, a replicate is sparse
_PLANTED = 0.7  # the correlation with the consensus under which a seeded topic is not from it
_POOLED_DOCUMENTS = 30_000  # which every turn of varimax goes through
_JUDGED_DOCUMENTS, _JUDGED_ENTRIES = 4000, 150_000  # which fix a correlation to about 0.02


class Replication(NamedTuple):
    """Each topic's reliability, and some replicates as topics × words tokens, in the same order."""

    n_runs: int
    reliability: Floats
    replicates: list[Counts]


def _matched(first: Floats, second: Floats) -> tuple[Integers, Floats]:
    """Return the partner of each column of weights among others, and their correlation."""
    likeness = correlations(first, second)
    order = partners(likeness)
    return order, likeness[np.arange(len(order)), order].clip(0, 1)


def _parts(n_runs: int, rng: np.random.Generator) -> Iterator[Integers]:
    """Yield quarters of the runs without end, using each run about as often as another."""
    size = max(1, round(n_runs / _PARTS))
    while True:
        yield from rng.permutation(n_runs)[: n_runs - n_runs % size].reshape(-1, size)


def _drifts(
    judged: Counts, chains: list[Floats], settle: Settle, workers: ThreadPool
) -> list[Floats]:
    """Return what each topic of each chain lacks of a full correlation with the chains' mean."""
    if not chains:
        return []
    tables = [np.mean(chains, axis=0), *chains]
    mean, *weights = workers.map(lambda tokens: settle(judged, tokens, 0)[0], tables)
    return [1 - _matched(mean, each)[1] for each in weights]


@dataclass(frozen=True)
class Consensus:
    """The runs of a fit to some documents × words, and the words × topics tokens they agree on."""

    counts: Counts
    pool: Pool
    tokens: Floats
    seed: int

    @classmethod
    def of(
        cls, counts: Counts, runs: list[Counts], n_topics: int, seed: int, workers: ThreadPool
    ) -> Self:
        """Pool some runs."""
        # With one thread of BLAS, no sum depends on the number of threads.
        with threadpool_limits(1, "blas"), progress.task("Pooling"):
            rng = np.random.default_rng(seed)
            share = min(largest_pilot(n_topics) / counts.sum(), _POOLED_DOCUMENTS / counts.shape[0])
            pool = Pool(sample_of(counts, share, rng), runs, n_topics, rng, workers)
            return cls(counts, pool, pool.consensus(), seed)

    def _judged(self, rng: np.random.Generator) -> Counts:
        counts = self.counts
        share = min(_JUDGED_ENTRIES / counts.nnz, _JUDGED_DOCUMENTS / counts.shape[0])
        return sample_of(counts, share, rng).astype(np.float32)

    def replication(
        self,
        fitted: Floats,
        chains: Sequence[Counts],
        n_seeded: int,
        settle: Settle,
        workers: ThreadPool,
    ) -> Replication:
        """Measure how the topics of the finished fit come back.

        It is given as words × topics tokens, and so are any ``chains`` that it is the mean of.
        """
        rng = np.random.default_rng([self.seed, 1])
        n_runs, judged = len(self.pool.runs), self._judged(rng)
        # The words that the judged documents lack count as one, which comes last.
        n_words, words = judged.shape[1], np.unique(judged.indices)
        columns = np.full(n_words, len(words))
        columns[words] = np.arange(len(words))
        judged = move_columns(judged, columns, len(words) + 1)
        merging = csr_array(
            (np.ones(n_words, np.float32), (columns, np.arange(n_words))), (len(words) + 1, n_words)
        )
        fitted, pooled = merging @ fitted, merging @ self.tokens
        parts = list(islice(_parts(n_runs, rng), _REPLICATES))
        with threadpool_limits(1, "blas"), progress.task("Reliability", _REPLICATES) as advance:
            starts = (pooled, STEPS), (fitted, 0), (fitted, 1)
            (whole, sharpened), (own, _), (_, ended) = workers.map(
                lambda start: settle(judged, *start), starts
            )
            order, stayed = _matched(own, whole)
            # A seeded topic that the runs lack was planted, and any fit would plant it.
            planted = fitted[:, np.flatnonzero(stayed[:n_seeded] < _PLANTED)]
            if planted.size:
                whole, sharpened = settle(judged, np.hstack([pooled, planted]), STEPS)
                order, stayed = _matched(own, whole)
            moved = _SHARED * (ended - sharpened[:, order]).T

            def replicate(part: Integers) -> tuple[Floats, Counts]:
                start = np.hstack([merging @ self.pool.consensus(part), planted])
                weights, tokens = settle(judged, start, STEPS)
                places, likeness = _matched(whole[:, order], weights)
                table = (tokens.T[places] + moved).astype(np.float32)[:, :-1]
                kept = csr_array(np.where(table > _NEGLIGIBLE, table, 0))
                return likeness, move_columns(kept, words, n_words)

            drifts = _drifts(
                judged, [(merging @ each).toarray() for each in chains], settle, workers
            )
            found = []
            for each in workers.map(replicate, parts):
                found.append(each)
                advance(1)
            likenesses, tables = zip(*found, strict=True)
        # A few runs have no exact quarter, and the loss goes with the variance.
        loss = (1 - np.mean(likenesses, axis=0)) * (_PARTS - 1) / (n_runs / len(parts[0]) - 1)
        lost = _LASTING * loss + _AMPLIFIED * (1 - stayed) * np.sqrt(loss.mean().clip(min=0))
        lost += 2 * sum(drifts) / max(1, len(drifts) * (len(drifts) - 1))
        return Replication(n_runs, (1 - lost).clip(0, 1), list(tables[:_KEPT]))
