"""Fit a :class:`.PresenceMatrix`, with the rank and the blend that rank held-out entries best."""

from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import scipy.sparse

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, offsets
from latentia.core.compute import memory
from latentia.core.compute.threads import ThreadPool, shards
from latentia.matrices.algebra.ridge import Lines
from latentia.matrices.algebra.sparse import Factors
from latentia.matrices.entries import HELD_OUT, Entries
from latentia.matrices.exposure import damping, leading_vectors
from latentia.matrices.offsets import Offsets
from latentia.matrices.ranking import metrics, relevance
from latentia.matrices.ranking.presence import Blend, PresenceMatrix

_RANKS = 2, 6, 16, 48, 128  # about threefold apart, as ranking changes slowly with the rank
#: The components' share beside the neighbours', and popularity's share of all. Where held-out
#: entries cannot tell, the first is taken. Some popularity orders what the rest leave at zero.
_OF_COMPONENTS, _OF_POPULARITY = (0.0, 0.25, 0.5, 0.75, 1.0), (0.001, 0.7, 1.0)
_N_NEIGHBOURS = 100  # for each column, which bounds the size of a model and the time for a row
_PRODUCTS_AT_ONCE = 5_000_000  # which bounds the memory
_ROUNDS, _SPARE = 4, 12  # of subspace iteration, and its directions beyond the rank
_MAX_CELLS, _FEWEST_ROWS = 4_000_000, 200  # that candidates are judged on, which bounds the time
_BYTES_PER_COMPONENT = 40  # of a row or a column, in the copies that the iteration makes


class _Shares(NamedTuple):
    components: float
    neighbours: float
    popularity: float


def _neighbours(ones: Counts) -> Counts:
    """Return the largest values in each row of D^-½ NᵀN, apart from the diagonal."""
    of_rows, of_columns = (damping(ones.sum(axis=side)) for side in (1, 0))
    damped = scipy.sparse.csr_array(ones * of_rows[:, None] * of_columns)
    turned = damped.T.tocsr()
    width = ones.shape[1]
    weights, columns = [], []
    for run in shards(np.minimum(ones.T @ ones.sum(axis=1), width) + 1, _PRODUCTS_AT_ONCE):
        block = turned[run] @ damped
        for own, (start, stop) in enumerate(pairwise(block.indptr), run.start):
            others, values = block.indices[start:stop], block.data[start:stop]
            kept = np.flatnonzero(others != own)
            if len(kept) > _N_NEIGHBOURS:
                kept = kept[values[kept].argpartition(-_N_NEIGHBOURS)[-_N_NEIGHBOURS:]]
            weights.append((values[kept] * of_columns[own]).astype(np.float32))
            columns.append(others[kept])
    starts = offsets(np.array(list(map(len, columns))))
    parts = np.concatenate(weights), np.concatenate(columns), starts
    return scipy.sparse.csr_array(parts, (width, width))


class _Parts:
    """All that a matrix of these entries can be blended from, up to a rank."""

    def __init__(self, entries: Entries, rank: int, workers: ThreadPool) -> None:
        self.entries = entries
        self.ones = entries.ones().to_sparse()
        sides = Lines.both(entries.ones())
        width = min(rank + _SPARE, *entries.shape)
        left, values, right = leading_vectors(sides, width, _ROUNDS, workers)
        of_rows, self.of_columns = (damping(each.counts)[:, None] for each in sides)
        self.factors = Factors(left / of_rows, values, right / self.of_columns)
        self.neighbours = _neighbours(self.ones)

    def matrix(self, rank: int, shares: _Shares) -> PresenceMatrix:
        """Blend them. Over all the cells, a part with a share of one sums to about what A does."""
        whole = self.factors
        counts = self.ones.sum(axis=0)
        penalty = float(np.append(whole.values, 0)[min(rank, len(whole.values))])
        kept = whole.take(whole.values > penalty)
        factors = Factors(kept.left, kept.values - penalty, kept.right)
        into = counts @ (kept.right * self.of_columns)
        out_of = (kept.right / self.of_columns).sum(0)
        row_counts = self.ones.sum(axis=1)
        popularity = counts / np.count_nonzero(row_counts)
        totals = (
            into * (factors.values / kept.values) @ out_of,
            counts @ self.neighbours.sum(axis=1),
            counts.sum() * popularity.sum(),
        )
        weights = [
            float(share * counts.sum() / total) if total > 0 else 0.0
            for share, total in zip(shares, totals, strict=True)
        ]
        return PresenceMatrix(
            factors,
            Offsets(0.0, np.zeros(len(row_counts)), popularity, 1.0),
            False,
            (self.ones.indptr.astype(np.int64), self.ones.indices.astype(np.int32)),
            self.entries.ids,
            None,
            blend=Blend(float(self.entries.values[0]), penalty, *weights),
            neighbours=self.neighbours,
        )


def _candidates(ranks: list[int]) -> list[tuple[int, _Shares]]:
    found: dict[tuple[int, _Shares], None] = {}
    for popularity, components, rank in product(_OF_POPULARITY, _OF_COMPONENTS, ranks):
        rest = 1 - popularity
        shares = _Shares(rest * components, rest * (1 - components), popularity)
        found[rank if shares.components else 0, shares] = None
    return list(found)


def _chosen(
    entries: Entries, ranks: list[int], rng: np.random.Generator, workers: ThreadPool
) -> tuple[int, _Shares]:
    """Return the candidate with the best NDCG on a tenth of the entries."""
    candidates = _candidates(ranks)
    if not (n_held := int(HELD_OUT * len(entries.values))):
        return candidates[0]
    train, test = entries.split(rng, n_held)
    parts = _Parts(train, ranks[-1], workers)
    width = entries.shape[1]
    rows = rng.permutation(np.unique(test.rows))[: max(_FEWEST_ROWS, _MAX_CELLS // width)]
    given = parts.ones[rows]
    keys = test.rows.astype(np.int64) * width + test.columns
    taken = given.toarray() > 0
    counts = np.bincount(test.rows)[rows]

    def alone(rank: int, shares: _Shares) -> Floats:
        return parts.matrix(rank, shares).scores(given).astype(np.float32)

    plain = parts.matrix(0, _Shares(0, 1, 0))
    near, popular = alone(0, _Shares(0, 1, 0)), alone(0, _Shares(0, 0, 1))
    gains: dict[tuple[int, _Shares], float] = {}
    with progress.task("Choosing the rank", len(candidates)) as advance:
        for rank in (0, *ranks):
            broad = alone(rank, _Shares(1, 0, 0))
            for shares in (each for own, each in candidates if own == rank):
                scores = shares.components * broad + shares.neighbours * near
                scores += shares.popularity * popular
                lists = relevance.best(plain, scores, taken, metrics.TOP)
                gains[rank, shares] = metrics.gains(lists, keys, rows, counts, width)[0]
                advance(1)
    return max(candidates, key=gains.__getitem__)


def fit(
    entries: Entries, max_rank: int | None, rng: np.random.Generator, workers: ThreadPool
) -> PresenceMatrix:
    """Fit entries that are in order, and all of one value."""
    limit = min(max_rank or _RANKS[-1], min(entries.shape) - 1)
    ranks = sorted({min(rank, limit) for rank in _RANKS})
    memory.require(
        _BYTES_PER_COMPONENT * (ranks[-1] + _SPARE) * sum(entries.shape),
        "Ranking in a {:,} × {:,} matrix".format(*entries.shape),
        "Leave out the rows and columns that have few entries, or lower the rank.",
    )
    rank, shares = _chosen(entries, ranks, rng, workers)
    return _Parts(entries, rank, workers).matrix(rank, shares)
