"""A stratified random sample, in which the documents of rare topics are drawn more often.

Within a stratum every document has the same chance. So the documents that are done are still such
a sample after coders stop half way, or after a second draw, and the chance of each is the number
that are done in its stratum over the stratum's size.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from latentia.core.arrays import Floats, Integers
from latentia.effects.coded.codes import Codes
from latentia.effects.notes import caution

#: Each stratum is drawn at twice the rate of the one before, so the last at 32 times the first.
#: That shows a dozen documents of a topic that has one in a thousand, in a sample of 400.
N_STRATA = 6
#: The chance that a truly random sample is said not to look like one.
_FALSE_ALARM = 1e-5


@dataclass(frozen=True, eq=False)
class Strata:
    """Each document's ``stratum``, and its largest ``topic``, over which a draw is spread."""

    stratum: Integers
    topic: Integers

    @classmethod
    def of(cls, weights: Floats) -> "Strata":
        """Stratify by documents × topics.

        A topic's own documents are those with the most weight on it, as many as its weights add up
        to. Their rate doubles for as long as they stay within an equal share of the corpus. That
        at most doubles the corpus, so any document keeps half of the chance that a uniform sample
        gives it, and a useless model at worst doubles a variance.
        """
        n_documents, n_topics = weights.shape
        stratum = np.zeros(n_documents, np.int64)
        for column in weights.T:
            size = max(1, round(float(column.sum())))
            own = (column >= np.partition(column, -size)[-size]) & (column > 0)
            doublings = int(np.log2(max(1, n_documents / n_topics / max(1, own.sum()))))
            stratum[own] = np.maximum(stratum[own], min(doublings, N_STRATA - 1))
        return cls(stratum, weights.argmax(axis=1))

    @cached_property
    def sizes(self) -> Integers:
        """The documents of each stratum."""
        return np.bincount(self.stratum, minlength=N_STRATA)

    @cached_property
    def digest(self) -> int:
        """Sixteen bits that tell these strata from another model's."""
        return zlib.crc32(self.stratum.astype(np.uint8).tobytes()) & 0xFFFF

    def _allocate(self, n: int, taken: Integers) -> Integers:
        """Share out ``n`` more documents by Sainte-Laguë's rule, after one to each stratum."""
        strata = []
        turns = []
        for stratum, (size, start) in enumerate(zip(self.sizes, taken, strict=True)):
            places = np.arange(start, min(size, start + n))
            turn = (places + 0.5) / max(1, size * 2**stratum)
            turn[:1] = 0
            turns.append(turn)
            strata.append(np.full(len(turn), stratum))
        first = np.argsort(np.concatenate(turns), kind="stable")[:n]
        return np.bincount(np.concatenate(strata)[first], minlength=N_STRATA)

    def draw(
        self, n: int, rng: np.random.Generator, earlier: Integers | None = None
    ) -> tuple[Integers, Floats]:
        """Return ``n`` distinct rows in random order, and the exact chance of each.

        None is among the rows of ``earlier`` draws. A stratum's documents are laid out by topic,
        and taken at equal steps from a random start, so that each topic gets its number of them.
        """
        is_free = np.ones(len(self.stratum), bool)
        if earlier is not None:
            is_free[earlier] = False
        counts = self._allocate(n, np.bincount(self.stratum[~is_free], minlength=N_STRATA))
        order = rng.permutation(np.flatnonzero(is_free))
        order = order[np.argsort(self.topic[order], kind="stable")]
        drawn = []
        for stratum in np.flatnonzero(counts):
            own = order[self.stratum[order] == stratum]
            steps = rng.integers(len(own)) + len(own) * np.arange(counts[stratum])
            drawn.append(own[steps // counts[stratum]])
        rows = rng.permutation(np.concatenate(drawn))
        return rows, counts[self.stratum[rows]] / self.sizes[self.stratum[rows]]


def check_balance(codes: Codes, weights: Floats, notes: list[str]) -> None:
    """Warn if the coded documents' topics are too unlike the corpus's for a random sample.

    The test is on ranks, whose mean is near normal even for a rare topic.
    """
    ranks = weights.argsort(axis=0, kind="stable").argsort(axis=0) / len(weights)
    centred = ranks - ranks.mean(axis=0)
    counted = 1 / codes.probability
    gaps = counted @ centred[codes.rows]
    spread = np.sqrt(counted @ (counted - 1) / 12 + 1)  # the variance of a uniform rank is 1/12
    if np.abs(gaps).max() > -ndtri(_FALSE_ALARM / 2 / weights.shape[1]) * spread:
        caution(
            notes,
            f"The coded documents do not look like a random sample: their weights on topic "
            f"{np.abs(gaps).argmax()} are unlike the corpus's. If they were picked by hand, if "
            "coders skipped one kind, or if their probabilities were lost, no interval holds.",
        )
