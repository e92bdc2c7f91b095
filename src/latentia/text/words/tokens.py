"""Every token of some documents, in order, as numbers."""

from __future__ import annotations

import hashlib
import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np
import scipy.sparse

from latentia.core import progress
from latentia.core.arrays import Counts, Integers, offsets
from latentia.core.compute.threads import ThreadPool, shards
from latentia.core.errors import LatentiaError
from latentia.text.counts import canonical
from latentia.text.words.tokenizer import tokenizer_named

#: The number that ends a line, in a stream of tokens.
BREAK = -1
_TOKENS_PER_SHARD = 1 << 18  # which are sorted within the cache


@dataclass(frozen=True)
class Tokens:
    """Document ``d`` is ``ids[starts[d] : starts[d + 1]]``, as positions in ``words``."""

    words: list[str]
    ids: Integers
    starts: Integers

    @classmethod
    def of(cls, documents: Sequence[str | Sequence[str]], tokenizer: str) -> Tokens:
        """Split the documents that are strings, and take token lists as they are."""
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        ids, starts = _numbered(documents, tokenizer, partial(map, numbers.__getitem__))
        return cls(list(map(str, numbers)), ids, starts).sorted()

    def sorted(self) -> Tokens:
        """Return the same documents with their words in alphabetical order."""
        order = sorted(range(len(self.words)), key=self.words.__getitem__)
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order))
        return Tokens([self.words[number] for number in order], rank.take(self.ids), self.starts)

    def counts(self) -> Counts:
        """Return the documents × words matrix."""
        if len(parts := shards(np.diff(self.starts), _TOKENS_PER_SHARD)) < 2:
            return self._counts(slice(0, len(self.starts) - 1))
        with ThreadPool(None) as workers:
            return canonical(scipy.sparse.vstack(list(workers.map(self._counts, parts)), "csr"))

    def _counts(self, rows: slice) -> Counts:
        """Count some documents, by one sort of their cells: SciPy's of each row is far slower."""
        starts, width = self.starts[rows.start : rows.stop + 1], len(self.words)
        firsts = np.arange(len(starts)) * width
        firsts = firsts.astype(np.int32 if firsts[-1] < 2**31 else np.int64)
        cells = np.repeat(firsts[:-1], np.diff(starts)) + self.ids[starts[0] : starts[-1]]
        cells, sizes = np.unique(cells, return_counts=True)
        entries = sizes.astype(np.float64), cells % max(1, width), np.searchsorted(cells, firsts)
        return canonical(scipy.sparse.csr_array(entries, shape=(len(starts) - 1, width)))

    def digest(self, label: str) -> str:
        """Fingerprint the documents as they are spelled, in order, whatever their numbering."""
        used, places = np.unique(self.ids, return_inverse=True)
        spelled = np.array([self.words[word] for word in used], object)
        words, ranks = np.unique(spelled, return_inverse=True)
        digest = hashlib.sha256(json.dumps([label, words.tolist()]).encode())
        for part in (self.starts, ranks[places]):
            digest.update(part.astype("<i8").tobytes())
        return digest.hexdigest()

    def take(self, rows: Integers) -> Tokens:
        """Return some of the documents."""
        lengths = np.diff(self.starts)[rows]
        starts = offsets(lengths)
        places = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        return Tokens(self.words, self.ids[places], starts)


def places_in(known: Sequence[str], words: Iterable[str]) -> Integers:
    """Return each word's position in ``known``, or -1."""
    numbers = {word: number for number, word in enumerate(known)}
    return np.array([numbers.get(word, -1) for word in words], np.int32)


def _numbered(
    documents: Sequence[str | Sequence[str]],
    tokenizer: str,
    number: Callable[[Sequence[str]], Iterable[int]],
) -> tuple[Integers, Integers]:
    split = tokenizer_named(tokenizer)
    ids = array("i")
    starts = array("q", [0])
    with progress.task("Splitting into tokens", len(documents)) as advance:
        for document in documents:
            tokens = split(document) if isinstance(document, str) else _checked(document)
            ids.fromlist(list(number(tokens)))  # faster than extend
            starts.append(len(ids))
            advance(1)
    return np.asarray(ids), np.asarray(starts)


def _checked(tokens: Sequence[str]) -> Sequence[str]:
    try:
        "".join(tokens)  # the quickest test of every token's type
    except TypeError:
        other = next(token for token in tokens if not isinstance(token, str))
        raise LatentiaError(f"Tokens must be strings, but one is {other!r}.") from None
    return tokens
