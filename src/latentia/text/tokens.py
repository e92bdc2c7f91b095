"""Every token of some documents, in order, as numbers."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import scipy.sparse

from latentia.core import progress
from latentia.core.arrays import Counts, Integers, offsets
from latentia.core.errors import LatentiaError
from latentia.text.matrices import tidy
from latentia.text.tokenizer import tokenizer_named


@dataclass(frozen=True)
class Tokens:
    """Document ``d`` is ``ids[starts[d] : starts[d + 1]]``, as positions in ``words``."""

    words: list[str]
    ids: Integers
    starts: Integers

    @classmethod
    def of(cls, documents: Sequence[str | Sequence[str]], tokenizer: str) -> Tokens:
        """Split the documents that are strings, and take token lists as they are."""
        split = tokenizer_named(tokenizer)
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        ids, starts = array("i"), array("q", [0])
        with progress.task("Splitting into tokens", len(documents)) as advance:
            for document in documents:
                tokens = split(document) if isinstance(document, str) else document
                ids.fromlist(list(map(numbers.__getitem__, tokens)))  # faster than extend
                starts.append(len(ids))
                advance(1)
        for word in numbers:
            if not isinstance(word, str):
                raise LatentiaError(f"Tokens must be strings, but one is {word!r}.")
        words = list(map(str, numbers))
        order = sorted(range(len(words)), key=words.__getitem__)
        rank = np.argsort(order).astype(np.int32)
        return cls([words[number] for number in order], rank[np.asarray(ids)], np.asarray(starts))

    def counts(self) -> Counts:
        """Return the documents × words matrix."""
        entries = (np.ones(len(self.ids)), self.ids.copy(), self.starts.copy())
        return tidy(scipy.sparse.csr_array(entries, shape=(len(self.starts) - 1, len(self.words))))

    def take(self, rows: Integers) -> Tokens:
        """Return some of the documents."""
        lengths = np.diff(self.starts)[rows]
        starts = offsets(lengths)
        places = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        return Tokens(self.words, self.ids[places], starts)
