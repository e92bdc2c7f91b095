"""How often each word occurs in some documents, and which words that makes a vocabulary."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.storage.records import Count
from latentia.core.validation import check_float, check_int
from latentia.text.words.stop_words import StopList

#: Lengths are counted in bins: one for each length up to 7, then four for each doubling.
BIN_STARTS = np.array([*range(4), *(step << power for power in range(58) for step in range(4, 8))])


def length_bins(lengths: Floats | Integers) -> Integers:
    """Return the bin of each length."""
    return np.searchsorted(BIN_STARTS, lengths, side="right") - 1


@dataclass(frozen=True)
class TermStatistics:
    """Every distinct token with its total and its number of documents, and the lengths by bin."""

    words: list[str]
    totals: Floats
    document_frequency: Integers
    lengths: Integers

    @classmethod
    def of(cls, counts: Counts, words: list[str]) -> TermStatistics:
        """Count a documents × words matrix."""
        document_frequency = np.bincount(counts.indices, minlength=len(words))
        lengths = np.bincount(length_bins(counts.sum(axis=1)), minlength=len(BIN_STARTS))
        return cls(words, counts.sum(axis=0), document_frequency, lengths)


@dataclass(frozen=True)
class FrequencyLimits:
    """Which words are frequent enough, and rare enough, for a vocabulary."""

    min_count: int = 0
    max_share: float = 1.0
    max_words: int | None = None

    def __post_init__(self) -> None:
        check_int("min_count", self.min_count, minimum=0)
        check_float("max_share", self.max_share, 0, 1)
        if self.max_words is not None:
            check_int("max_words", self.max_words)

    def choose(self, statistics: TermStatistics, stop: StopList) -> Integers:
        """Return, in order, the numbers of the words that are within the limits and not stopped."""
        totals = statistics.totals
        share = statistics.document_frequency / max(1, statistics.lengths.sum())
        allowed = ~stop.among(statistics.words)
        frequent = totals >= self.min_count if self.min_count != 1 else totals > 0
        chosen = np.flatnonzero(allowed & frequent & (share <= self.max_share))
        return np.sort(chosen[np.argsort(-totals[chosen], kind="stable")[: self.max_words]])

    def to_record(self) -> dict[str, Any]:
        """Return the limits as JSON values."""
        return {name: np.asarray(limit).tolist() for name, limit in vars(self).items()}


class LimitsRecord(TypedDict, total=False):
    """What is read back of :meth:`FrequencyLimits.to_record`."""

    min_count: Count
