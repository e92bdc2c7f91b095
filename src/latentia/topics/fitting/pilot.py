"""The sample of a large corpus that is fitted in memory, to give the passes their start."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.text.counts import canonical
from latentia.text.shards.shard import Stream

_PILOT_SHARE = 0.25  # of the tokens: as many as one fold of the passes has
_MIN_PILOT, _MAX_PILOT = 200_000, 4_000_000  # tokens: enough to show topics, and to fit in memory
_PILOT_PER_TOPIC = 20_000  # tokens, which raises that limit where there are hundreds of topics
_PILOT_DOCUMENTS = 20  # for each topic, or topics would be single documents


def largest_pilot(n_topics: int) -> int:
    """Return the tokens that are enough to show this many topics."""
    return max(_MAX_PILOT, _PILOT_PER_TOPIC * n_topics)


def pilot_documents(
    stream: Stream, n_tokens: float, n_topics: int
) -> tuple[Integers, Counts, float]:
    """Return the sample that the pilot is fitted to. Long documents need more of the tokens."""
    most = min(1.0, largest_pilot(n_topics) / n_tokens)
    rows, counts, share = pilot_sample(stream, min(most, max(_PILOT_SHARE, _MIN_PILOT / n_tokens)))
    wanted = min(most, share * _PILOT_DOCUMENTS * n_topics / len(rows))
    return pilot_sample(stream, wanted) if wanted > share else (rows, counts, share)


def pilot_sample(stream: Stream, share: float) -> tuple[Integers, Counts, float]:
    """Return the rows and counts of a sample that has some words, and the share that it took."""
    rows, counts = stream.sample(share)
    while not counts.nnz:  # the words are in very few documents
        if share >= 1:
            raise LatentiaError(
                "The shards lack the words that their index lists. Make them again."
            )
        rows, counts = stream.sample(share := 2 * share)
    return rows, counts, min(1.0, share)


@dataclass(frozen=True)
class Sample:
    """A ``share`` of the documents, with columns for only its own ``words`` and any seed words."""

    counts: Counts
    words: Integers
    seeds: list[Integers]
    share: float

    @classmethod
    def of(cls, stream: Stream, n_tokens: float, seeds: list[Integers], n_topics: int) -> Self:
        """Take the pilot's documents."""
        _, counts, share = pilot_documents(stream, n_tokens, n_topics)
        words = np.unique(np.concatenate([counts.indices, *seeds]))
        places: list[Integers] = [np.searchsorted(words, columns) for columns in seeds]
        return cls(canonical(counts[:, words]), words, places, share)


@dataclass
class Pilot:
    """What the passes take over from a fit to a sample.

    ``counts`` has a row for each of its ``words``, then one of documents by topic. ``prior`` is α
    for LDA and the smoothing of θ for pLSA. ``confined`` is as in :mod:`.steering`.
    """

    words: Integers
    counts: Floats
    smoothing: float
    prior: Floats
    confined: list[int] = field(default_factory=list)
