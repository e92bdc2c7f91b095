"""Find documents that repeat one another, word for word or nearly.

Two are near duplicates if they share most of their runs of three words, by weighted Jaccard
similarity. MinHash proposes the pairs, and each is then measured exactly.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from latentia.core.arrays import Counts, Csr, Floats, Integers, csr
from latentia.core.compute.allocation import empty, zeros
from latentia.core.compute.jit import kernel, subroutine
from latentia.text.words.tokens import Tokens

#: The least similarity, and the fewest distinct features, of runs and of words without an order.
_RUNS, _WORDS = (0.7, 5), (0.9, 20)
_BANDS, _ROWS = 16, 3  # a pair at 0.7 is proposed with probability 1 − (1 − 0.7³)¹⁶ = 0.999
_HASH_BITS = 30
_MAX_RIVALS = 8  # of the documents that share a band, each is held against this many before it


@dataclass(frozen=True)
class Duplicates:
    """Which documents repeat an earlier one. An empty document repeats none.

    Attributes
    ----------
    groups : ndarray
        For each document, the first row among those that it is linked to.
    n_exact, n_near : int
        The documents that repeat an earlier one token for token, and the other repeats.
    """

    groups: Integers
    n_exact: int
    n_near: int

    @property
    def originals(self) -> Integers:
        """The first row of each group."""
        return np.flatnonzero(self.groups == np.arange(len(self.groups)))


def of_tokens(tokens: Tokens) -> Duplicates:
    """Find the duplicates among documents whose word order is known."""
    ids, starts = tokens.ids, tokens.starts
    exact = first_rows(ids[start:stop].tobytes() for start, stop in pairwise(starts.tolist()))
    runs = np.empty(np.maximum(np.diff(starts) - 2, 0).sum(), np.int64)
    _hash_runs(ids.astype(np.int32), starts.astype(np.int64), runs)
    runs.sort()
    firsts = np.flatnonzero(np.diff(runs, prepend=-1))
    repeats, runs = np.diff(firsts, append=len(runs)).astype(float), runs[firsts]
    rows = np.searchsorted(runs, np.arange(len(starts)) << _HASH_BITS)
    return _with_near(exact, (rows, runs & (1 << _HASH_BITS) - 1, repeats), *_RUNS)


def of_counts(counts: Counts) -> Duplicates:
    """Find the duplicates among the rows of a documents × words matrix."""
    rows = (slice(*ends) for ends in pairwise(counts.indptr.tolist()))
    exact = first_rows(counts.indices[row].tobytes() + counts.data[row].tobytes() for row in rows)
    return _with_near(exact, csr(counts), *_WORDS)


def first_rows(keys: Iterable[Hashable]) -> Integers:
    """Return the first row that has each row's key. An empty key matches none."""
    first: dict[Hashable, int] = {}
    rows = [first.setdefault(key, row) if key else row for row, key in enumerate(keys)]
    return np.array(rows, np.int64)


def linked(*groupings: Integers) -> Integers:
    """Merge groupings, in each of which a row names a row of its group. Name the first of each."""
    n_rows = len(groupings[0])
    edges = np.tile(np.arange(n_rows), len(groupings)), np.concatenate(groupings)
    graph = scipy.sparse.coo_array((np.ones(len(edges[0])), edges), shape=(n_rows, n_rows))
    labels = connected_components(graph, directed=False)[1]
    return np.asarray(np.unique(labels, return_index=True)[1][labels])


def _with_near(exact: Integers, features: Csr, least: float, fewest: int) -> Duplicates:
    every = np.arange(len(exact))
    starts, keys = features[0].astype(np.int64), features[1].astype(np.uint32)
    rows = np.flatnonzero((exact == every) & (np.diff(starts) >= fewest))
    salts = np.random.default_rng(0).integers(2**32, size=_BANDS * _ROWS, dtype=np.uint32) | 1
    near = every.copy()
    for band in _bands(starts, keys, rows, salts):
        order = np.argsort(band, kind="stable")
        _link(near, rows[order], band[order], starts, keys, features[2], least)
    groups = linked(exact, near)
    n_exact = int((exact != every).sum())
    return Duplicates(groups, n_exact, int((groups != every).sum()) - n_exact)


@kernel
def _hash_runs(ids: Integers, starts: Integers, runs: Integers) -> None:
    """Write each run of three tokens as its document's number, followed by a hash."""
    n_runs = 0
    for document in range(len(starts) - 1):
        for place in range(starts[document], starts[document + 1] - 2):
            code = 0
            for token in range(place, place + 3):
                code = (code ^ (code >> 29) ^ (ids[token] + 1)) * 0x2545F4914F6CDD1D
            runs[n_runs] = document << _HASH_BITS | (code >> 33) & (1 << _HASH_BITS) - 1
            n_runs += 1


@kernel
def _bands(starts: Integers, keys: Integers, rows: Integers, salts: Integers) -> Integers:
    """Return bands × rows hashes, each of a few minima over a row's keys."""
    bands, minima = zeros((_BANDS, len(rows)), np.int64), empty(len(salts), np.uint32)
    for place in range(len(rows)):
        for n in range(len(salts)):
            minima[n] = 0xFFFFFFFF
        for entry in range(starts[rows[place]], starts[rows[place] + 1]):
            code = (np.int64(keys[entry]) + 1) * 0x2545F4914F6CDD1D
            mixed = np.uint32(((code ^ (code >> 31)) * 0x100000001B3 >> 24) | 1)
            for n in range(len(salts)):
                minima[n] = min(minima[n], np.uint32(mixed * salts[n]))
        for n in range(len(salts)):
            bands[n // _ROWS, place] = bands[n // _ROWS, place] * 0x100000001B3 + minima[n]
    return bands


@subroutine
def _root(parents: Integers, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@subroutine
def _jaccard(starts: Integers, keys: Integers, weights: Floats, first: int, second: int) -> float:
    """Return Σ min / Σ max of two rows' weights."""
    a, b, shared = starts[first], starts[second], 0.0
    total = 0.0
    for row in (first, second):
        for entry in range(starts[row], starts[row + 1]):
            total += weights[entry]
    while a < starts[first + 1] and b < starts[second + 1]:
        if keys[a] == keys[b]:
            shared += min(weights[a], weights[b])
        a, b = a + (keys[a] <= keys[b]), b + (keys[b] <= keys[a])
    return shared / (total - shared)


@kernel
def _link(
    parents: Integers,
    rows: Integers,
    band: Integers,
    starts: Integers,
    keys: Integers,
    weights: Floats,
    least: float,
) -> None:
    """Unite the similar rows among those with one value of a sorted band."""
    for place in range(len(rows)):
        row = rows[place]
        for earlier in range(place - 1, max(-1, place - 1 - _MAX_RIVALS), -1):
            if band[earlier] != band[place]:
                break
            ours, theirs = _root(parents, row), _root(parents, rows[earlier])
            if ours != theirs and _jaccard(starts, keys, weights, row, rows[earlier]) >= least:
                parents[max(ours, theirs)] = min(ours, theirs)
