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
#: A word is frequent from this share of the tokens, which some 200 words of a language reach.
_FREQUENT = 0.0005
_MIN_TOKENS = 5  # fewer show nothing of a word's spread
#: A word is evenly spread if it is in this share of the documents that chance would put it in.
_EVEN = 0.8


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

    def frequent_and_even(self) -> list[str]:
        """Return the frequent words that tell no documents apart, the commonest first.

        Such a word is in nearly as many documents as if its tokens were scattered at random, when
        one of n tokens holds it with the probability 1 − (1 − its share of all tokens)ⁿ.
        """
        n_tokens = self.totals.sum()
        frequent = np.flatnonzero(self.totals >= max(_MIN_TOKENS, _FREQUENT * n_tokens))
        frequent = frequent[np.argsort(-self.totals[frequent], kind="stable")]
        bins = np.flatnonzero(self.lengths[:-1])
        sizes = (BIN_STARTS[bins] + BIN_STARTS[bins + 1] - 1) / 2
        chances = 1 - (1 - self.totals[frequent, None] / max(1, n_tokens)) ** sizes
        is_even = self.document_frequency[frequent] >= _EVEN * (chances @ self.lengths[bins])
        return [self.words[word] for word in frequent[is_even]]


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
        allowed = np.array([word not in stop for word in statistics.words], bool)
        frequent = totals >= self.min_count if self.min_count != 1 else totals > 0
        chosen = np.flatnonzero(allowed & frequent & (share <= self.max_share))
        return np.sort(chosen[np.argsort(-totals[chosen], kind="stable")[: self.max_words]])

    def to_record(self) -> dict[str, Any]:
        """Return the limits as JSON values."""
        return {name: np.asarray(limit).tolist() for name, limit in vars(self).items()}


class LimitsRecord(TypedDict, total=False):
    """What is read back of :meth:`FrequencyLimits.to_record`."""

    min_count: Count
