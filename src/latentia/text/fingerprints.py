"""Know a model's training documents again, without keeping their text or their ids.

A document's digest is of its words in order, and only of those in the model's vocabulary. So it
depends on no number, address or stop word, and on nothing that the model does not hold already.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Integers, offsets
from latentia.core.errors import LatentiaError

Digests = NDArray[np.int64]

#: Fewer words may well be written twice, and could be guessed back from their digest.
MIN_WORDS = 6
#: The smallest digests are a random sample of the documents. This many take 128 kB.
MAX_KEPT = 16_384


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Scramble integers by the output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    values = (values ^ (values >> 30)) * 0xBF58476D1CE4E5B9
    values = (values ^ (values >> 27)) * 0x94D049BB133111EB
    return np.asarray(values ^ (values >> 31), np.uint64)


def digests_of(columns: Integers, starts: Integers) -> Digests:
    """Return the digest of each document that has at least ``MIN_WORDS`` known words.

    Document d is ``columns[starts[d] : starts[d + 1]]``, where -1 is a word that the model lacks.
    Digests are stored, so this function is part of the format of a model file.
    """
    is_known = columns >= 0
    starts = offsets(is_known)[starts]
    lengths = np.diff(starts)
    places = np.arange(1, starts[-1] + 1) - np.repeat(starts[:-1], lengths)
    terms = _mixed((places << 32 | columns[is_known]).astype(np.uint64))
    sums = np.diff(np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])[starts])
    return (_mixed(sums[lengths >= MIN_WORDS]) >> 1).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """The smallest ``MAX_KEPT`` digests of some documents, in order."""

    kept: Digests

    @classmethod
    def of(cls, parts: Iterable[Digests]) -> Fingerprints:
        """Take in the documents' digests, a part at a time."""
        kept = np.zeros(0, np.int64)
        for digests in parts:
            kept = np.union1d(kept, digests)[:MAX_KEPT]
        return cls(kept)

    @classmethod
    def from_array(cls, kept: Digests) -> Fingerprints:
        """Check what a model file holds."""
        if kept.dtype != np.int64 or kept.ndim != 1:
            raise LatentiaError("its digests of documents are not a list of 64-bit integers")
        return cls.of([kept])

    def share_of(self, others: Fingerprints) -> float:
        """Estimate the share of other documents that are among these. It is 0 if none is found."""
        limits = [each.kept[-1] for each in (self, others) if len(each.kept) == MAX_KEPT]
        compared = others.kept[others.kept <= min(limits)] if limits else others.kept
        return float(np.isin(compared, self.kept).mean()) if len(compared) else 0.0
