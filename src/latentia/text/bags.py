"""Steps on documents × words matrices: cutting, rounding, halving and fingerprinting them."""

from __future__ import annotations

import hashlib
import json
import weakref
from collections.abc import Sequence
from typing import Self

import numpy as np

from latentia.core.arrays import Counts, Floats, Integers, offsets
from latentia.core.compute.threads import shards
from latentia.core.errors import LatentiaError, warn
from latentia.core.storage.spool import Handle, Spool
from latentia.text.counts import move_columns, with_data

MAX_TOKENS = 2**31 - 1
_SHARD_ENTRIES = 20_000
_DIGEST_MEMORY = 1 << 27  # bytes; the rest waits on disk


def row_shards(counts: Counts, entries: float = _SHARD_ENTRIES) -> list[slice]:
    """Cut a matrix's rows into runs with about this many entries."""
    return shards(np.diff(counts.indptr) + 1, entries)


def integer_counts(counts: Counts) -> Counts:
    """Return counts that stand for tokens, rounding any fractions at random, with a warning.

    A word is rounded up with the probability of its fraction, so totals are kept on average. The
    draw depends only on the word and its count, so a document is always rounded the same way.
    """
    if counts.data.sum() > MAX_TOKENS:
        raise LatentiaError(
            f"The counts add up to {counts.data.sum():.3g} tokens, above the limit of "
            f"{MAX_TOKENS:,} for a method that samples each token. Use fewer documents."
        )
    if np.array_equal(counts.data, np.floor(counts.data)):
        return counts
    warn(
        "Some counts are fractions, but this method works on whole tokens, so they were rounded "
        "up or down at random. Give raw counts rather than weights such as tf-idf."
    )
    chance = (counts.indices * (np.sqrt(5) - 1) / 2 + counts.data * 7919 * np.sqrt(2)) % 1
    return with_data(counts, np.floor(counts.data + chance))


def tokens_of(counts: Counts, row: int) -> Integers:
    """Spell out a row of whole counts as word numbers."""
    entries = slice(counts.indptr[row], counts.indptr[row + 1])
    return np.repeat(
        counts.indices[entries].astype(np.int64), counts.data[entries].astype(np.int64)
    )


def without_impossible(counts: Counts, topic_word: Floats) -> tuple[Counts, Floats]:
    """Drop the words that no topic can produce. Also return -inf for their documents, else 0."""
    possible = np.asarray(topic_word.any(axis=0))
    if possible.all():
        return counts, np.zeros(counts.shape[0])
    penalty = np.where(counts @ ~possible > 0, -np.inf, 0.0)
    return with_data(counts, counts.data * possible[counts.indices]), penalty


def _alphabetical(counts: Counts, words: Sequence[str]) -> tuple[Counts, Integers]:
    """Keep the columns that occur, in the order of their words. Also return where each was."""
    used = np.array(sorted(np.unique(counts.indices), key=words.__getitem__), np.int64)
    targets = np.full(counts.shape[1], -1)
    targets[used] = np.arange(len(used))
    return move_columns(counts, targets, len(used)), used


class Digest:
    """Fingerprints which words each document holds, whatever the vocabulary and its order."""

    def __init__(self) -> None:
        self._spool, self._words = Spool(_DIGEST_MEMORY, None), dict[int, str]()
        self._parts: list[list[Handle]] = []
        weakref.finalize(self, self._spool.__exit__)

    def add(self, counts: Counts, words: Sequence[str]) -> Self:
        """Add the next documents, which have the same columns as the earlier ones."""
        ordered, used = _alphabetical(counts, words)
        self._words |= {column: words[column] for column in used.tolist()}
        arrays = np.diff(ordered.indptr), used[ordered.indices], ordered.data
        self._parts.append([self._spool.put(array.astype(np.int32)) for array in arrays])
        return self

    def finish(self) -> str:
        """Return the fingerprint."""
        used = sorted(self._words, key=self._words.__getitem__)
        ranks = np.zeros(max(used, default=0) + 1, "<i8")
        ranks[used] = np.arange(len(used))
        sha, get = (
            hashlib.sha256(json.dumps(list(map(self._words.get, used))).encode()),
            self._spool.get,
        )
        sizes = np.concatenate([ranks[:0], *(get(part[0]) for part in self._parts)])
        sha.update(offsets(sizes).astype("<i8").tobytes())
        for _, columns, _ in self._parts:
            sha.update(ranks[get(columns)].tobytes())
        for _, _, values in self._parts:
            sha.update(get(values).astype("<i8").tobytes())
        return sha.hexdigest()


def split_halves(
    counts: Counts, words: Sequence[str], rng: np.random.Generator
) -> tuple[Counts, Counts]:
    """Split each document's tokens at random into a half to show and a half to score.

    An odd token goes to the scored half. The split does not depend on the vocabulary's order.
    """
    ordered, used = _alphabetical(counts, words)
    shown = np.zeros(ordered.nnz)
    for start, stop in zip(ordered.indptr[:-1], ordered.indptr[1:], strict=True):
        row = ordered.data[start:stop].astype(np.int64)
        shown[start:stop] = rng.multivariate_hypergeometric(row, row.sum() // 2, method="count")
    given = move_columns(with_data(ordered, shown), used, counts.shape[1])
    return given, move_columns(with_data(ordered, ordered.data - shown), used, counts.shape[1])
