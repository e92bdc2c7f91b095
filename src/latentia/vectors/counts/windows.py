"""Count which words occur near which, a row of the table at a time.

A segment of the text is indexed by word. A thread then visits every place of one word and adds its
neighbours into one dense row, which stays in the cache. Nothing is hashed, and counts are integers,
so neither threads nor segments change one.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Integers, offsets
from latentia.core.compute.allocation import empty, zeros
from latentia.core.compute.executor import Executor
from latentia.core.compute.jit import kernel, subroutine
from latentia.core.compute.simd import prefetch, trailing_zeros
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.spool import Spool
from latentia.text.words.tokens import BREAK
from latentia.vectors.counts.table import CooccurrenceTable

SCALE = 720_720  # the least multiple of 1 to 16, so that 1/d is exact up to there
_PAIRS_PER_TASK = 30_000_000  # on a cluster, which bounds the counts that a worker sends back
_PREFETCH_DISTANCE = 8  # places


@dataclass(frozen=True)
class Window:
    """How far to look on each side, and whether a pair at distance d counts 1/d."""

    left: int
    right: int
    weighted: bool

    @property
    def reach(self) -> int:
        """The longer side."""
        return max(self.left, self.right)


def _segments(pieces: Iterable[Integers], reach: int, size: int) -> Iterator[Integers]:
    """Regroup a stream. The ``reach`` tokens at each end of a segment serve only as context."""
    edge = np.full(reach, BREAK, np.int32)
    held: list[Integers] = [edge]
    n_held = 0
    for piece in chain(pieces, [edge]):
        for start in range(0, len(piece), size):
            held.append(piece[start : start + size])
            n_held += len(held[-1])
            if n_held >= size + 2 * reach:
                segment = np.concatenate(held)
                held, n_held = [segment[-2 * reach :].copy()], 0
                yield segment
    if n_held:
        yield np.concatenate(held)


@dataclass(frozen=True)
class _Counter:
    """Counts segments into the shards of a table, whose ``rows`` these are."""

    rows: list[Integers]
    n_words: int
    window: Window

    def indexed(self, segment: Integers) -> Callable[[int], tuple[Any, Integers, Integers]]:
        """Index a segment, and return the function that gives a shard's counts in CSR form."""
        window, n_words = self.window, self.n_words
        distances = np.arange(window.reach + 1).clip(min=1) ** window.weighted
        weights = (SCALE + distances // 2) // distances
        sides = weights[: window.left + 1], weights[: window.right + 1]
        starts = offsets(_occurrences(segment, window.reach, n_words))
        places = _places(segment, window.reach, starts)

        def count_shard(shard: int) -> tuple[Any, Integers, Integers]:
            rows = self.rows[shard]
            pairs = (starts[rows + 1] - starts[rows]) * (window.left + window.right)
            capacity = int(np.minimum(pairs, n_words).sum())
            return _count_rows(segment, places, starts, rows, *sides, capacity)

        return count_shard

    def whole(self, segment: Integers) -> list[tuple[Any, Integers, Integers]]:
        """Return a segment's counts for every shard."""
        return list(map(self.indexed(segment), range(len(self.rows))))


def count(
    pieces: Iterable[Integers],
    frequencies: Integers,
    window: Window,
    segment_size: int,
    spool: Spool,
    workers: ThreadPool,
    cluster: Executor | None = None,
) -> CooccurrenceTable:
    """Count a stream of word numbers and breaks, whose words have these frequencies.

    Threads share out the rows of one segment. A cluster's workers take whole, smaller segments.
    """
    n_words = len(frequencies)
    span = window.left + window.right
    table = CooccurrenceTable(np.minimum(frequencies * span, n_words), SCALE, spool)
    counter = _Counter(table.rows, n_words, window)
    counted: Iterable[Iterable[tuple[Any, Integers, Integers]]]
    if cluster is None:
        shards = range(len(table.rows))
        segments = _segments(pieces, window.reach, segment_size)
        counted = (workers.map(counter.indexed(segment), shards) for segment in segments)
    else:
        segments = _segments(pieces, window.reach, min(segment_size, _PAIRS_PER_TASK // span + 1))
        counted = cluster.map_shared(_Counter.whole, counter, segments)
    with progress.task("Counting pairs") as advance:
        for parts in counted:
            for shard, part in enumerate(parts):
                table.add(shard, *part)
                advance(1)
    return table


@kernel
def _occurrences(segment: Integers, reach: int, n_words: int) -> Integers:
    counts = zeros(n_words, np.int64)
    for word in segment[reach:-reach]:
        if word >= 0:
            counts[word] += 1
    return counts


@kernel
def _places(segment: Integers, reach: int, starts: Integers) -> Integers:
    """List each word's places, word after word, with spare entries to look ahead into."""
    places, cursors = zeros(starts[-1] + _PREFETCH_DISTANCE, np.int32), starts.copy()
    for place in range(reach, len(segment) - reach):
        word = segment[place]
        if word >= 0:
            places[cursors[word]] = place
            cursors[word] += 1
    return places


@subroutine
def _add_side(
    segment: Integers, place: int, direction: int, weights: Integers, row: Integers, marks: Integers
) -> None:
    for distance in range(1, len(weights)):
        word = segment[np.uint64(place + direction * distance)]
        if word < 0:
            break
        row[np.uint64(word)] += weights[distance]
        marks[np.uint64(word >> 6)] |= 1 << (word & 63)


@kernel
def _count_rows(
    segment: Integers,
    places: Integers,
    starts: Integers,
    words: Integers,
    left: Integers,
    right: Integers,
    capacity: int,
) -> tuple[Any, Integers, Integers]:
    """Return these words' rows in CSR form. ``left[d]`` is the weight at distance d on the left."""
    n_words = len(starts) - 1
    row, marks = zeros(n_words, np.int64), zeros(n_words // 64 + 1, np.int64)  # a bit a word
    values, columns = empty(capacity, np.int64), empty(capacity, np.int32)
    ends, end = zeros(len(words) + 1, np.int32), 0
    for number, word in enumerate(words):
        for entry in range(starts[word], starts[word + 1]):
            prefetch(segment, places[entry + _PREFETCH_DISTANCE] - len(left) + 1)
            prefetch(segment, places[entry + _PREFETCH_DISTANCE])
            prefetch(segment, places[entry + _PREFETCH_DISTANCE] + len(right) - 1)
            _add_side(segment, places[entry], -1, left, row, marks)
            _add_side(segment, places[entry], 1, right, row, marks)
        for group in range(len(marks) if starts[word] < starts[word + 1] else 0):
            bits, marks[group] = marks[group], 0
            while bits:
                column = 64 * group + trailing_zeros(bits)
                columns[end], values[end], row[column] = column, row[column], 0
                end, bits = end + 1, bits & (bits - 1)
        ends[number + 1] = end
    return values[:end].copy(), columns[:end].copy(), ends
