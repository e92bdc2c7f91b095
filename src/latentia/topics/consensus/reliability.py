"""Tell from the runs of one fit how its topics would come back in another.

The consensus of R runs errs by some σ/√R, so two fits differ by σ √(2/R). The consensus of m of the
runs differs from that of them all by σ √(1/m − 1/R), which is as much for a third of them. A few EM
steps stand in for the last stage of the fit, and make such a part a *replicate*: a stand-in for a
fresh fit, at no further run. Parts share the axes that they are pooled on, so each is a quarter.
The real last stage adds noise of its own, which is measured by taking it for one of the parts.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.compute.threads import ThreadPool
from latentia.topics.consensus.pooling import Pool
from latentia.topics.consensus.runs import sample_of
from latentia.topics.consensus.sharpening import sharpened
from latentia.topics.fitting.pilot import largest_pilot
from latentia.topics.measures.stability import UNRELIABLE, correlations, partners

#: From documents × words, words × topics tokens and a number of EM steps, to the documents' weights
#: and the tokens after those steps.
Settle = Callable[[Counts, Floats, int], tuple[Floats, Floats]]

_PARTS = 4
_REPLICATES = 12  # a topic that half of them lack is then seldom taken for a firm one
_KEPT = 6  # in the model, whose file each adds up to a fifth to
_STEPS = 3  # at least, and otherwise half of those that sharpen the whole consensus
_FIRM = 0.9  # between quarters, which differ four times as much as whole fits do
_NEGLIGIBLE = 0.25  # of a token; without such cells, a replicate is sparse
_POOLED_DOCUMENTS = 30_000  # which every turn of varimax goes through
_JUDGED_DOCUMENTS, _JUDGED_ENTRIES = 4000, 300_000  # which fix a correlation to about 0.02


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


@dataclass(frozen=True)
class Consensus:
    """The runs of a fit to some documents × words, and the words × topics tokens they agree on."""

    counts: Counts
    pool: Pool
    tokens: Floats
    seed: int

    @classmethod
    def of(cls, counts: Counts, runs: list[Counts], n_topics: int, seed: int) -> Self:
        """Pool some runs."""
        # With one thread, no sum depends on the number of threads.
        with threadpool_limits(1, "blas"), progress.task("Pooling"):
            rng = np.random.default_rng(seed)
            share = min(largest_pilot(n_topics) / counts.sum(), _POOLED_DOCUMENTS / counts.shape[0])
            pool = Pool(sample_of(counts, share, rng), runs, n_topics, rng)
            return cls(counts, pool, pool.consensus(), seed)

    def _judged(self, rng: np.random.Generator) -> Counts:
        counts = self.counts
        share = min(_JUDGED_ENTRIES / counts.nnz, _JUDGED_DOCUMENTS / counts.shape[0])
        return sample_of(counts, share, rng).astype(np.float32)

    def is_firm(self, settle: Settle) -> bool:
        """Return whether the parts of the runs agree on every topic, even without the documents."""
        rng = np.random.default_rng([self.seed, 2])
        judged = self._judged(rng)
        parts = islice(_parts(len(self.pool.runs), rng), _PARTS)
        with threadpool_limits(1, "blas"):
            starts = (self.pool.consensus(part, alone=True) for part in parts)
            weights = (settle(judged, start, _STEPS)[0] for start in starts)
            return all(_matched(*pair)[1].min() > _FIRM for pair in pairwise(weights))

    def replication(
        self,
        fitted: Floats,
        n_seeded: int,
        settle: Settle,
        workers: ThreadPool,
        finish: Callable[[Self], Floats] | None,
    ) -> Replication:
        """Measure how the topics of the finished fit come back, given as words × topics tokens.

        ``finish`` takes the last stage again from another start, unless that would be too long.
        """
        rng = np.random.default_rng([self.seed, 1])
        n_runs, judged = len(self.pool.runs), self._judged(rng)
        parts = list(islice(_parts(n_runs, rng), _REPLICATES))
        with threadpool_limits(1, "blas"), progress.task("Reliability", _REPLICATES) as advance:
            n_steps = max(_STEPS, sharpened(judged, self.tokens)[1] // 2)
            own = settle(judged, fitted, 0)[0]
            whole = settle(judged, self.tokens, n_steps)[0]
            order, stayed = _matched(own, whole)
            # A seeded topic that the runs lack was planted, and any fit would plant it.
            planted = fitted[:, np.flatnonzero(stayed[:n_seeded] < UNRELIABLE)]
            if planted.size:
                whole = settle(judged, np.hstack([self.tokens, planted]), n_steps)[0]
                order, stayed = _matched(own, whole)

            def replicate(part: Integers) -> tuple[Floats, Counts]:
                start = np.hstack([self.pool.consensus(part), planted])
                weights, tokens = settle(judged, start, n_steps)
                places, likeness = _matched(whole[:, order], weights)
                table = tokens.T[places].astype(np.float32)
                return likeness, csr_array(np.where(table > _NEGLIGIBLE, table, 0))

            found = []
            for each in workers.map(replicate, parts):
                found.append(each)
                advance(1)
            likenesses, tables = zip(*found, strict=True)
            # Another fit would share about half of what the last stage moved.
            kept = np.sqrt(stayed)
            if finish is not None:
                again = finish(replace(self, tokens=self.pool.consensus(parts[0])))
                real = _matched(own, settle(judged, again, 0)[0])[1]
                kept = 1 - (likenesses[0] - real).clip(min=0)
        # A few runs have no exact quarter, and the loss goes with the variance.
        loss = (1 - np.mean(likenesses, axis=0)) * (_PARTS - 1) / (n_runs / len(parts[0]) - 1)
        return Replication(n_runs, (1 - loss).clip(0, 1) * kept, list(tables[:_KEPT]))
