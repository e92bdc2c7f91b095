"""What a model keeps of its training text, for the unigram baseline and an open vocabulary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict

import numpy as np
from msgspec import Meta

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Amount, check_record
from latentia.text.words.statistics import BIN_STARTS, TermStatistics
from latentia.text.words.stop_words import StopList
from latentia.text.words.tokens import places_in

_MAX_COMMON = 2000
_COMMON_DOCUMENTS = 10
_MARK = "<unk>"  # which a text may hold as a word, and a sentence model reads as an unknown one


class _Record(TypedDict):
    counts: list[Amount]
    common: dict[str, Amount]
    n_novel: Amount
    escape_rate: Annotated[float, Meta(ge=0, le=1)]
    lengths: list[Amount]


@dataclass(frozen=True)
class TrainingCounts:
    """How the training text divides between a vocabulary and the words outside it.

    Attributes
    ----------
    counts : ndarray
        The tokens of each word of the vocabulary.
    common : dict
        The same for the frequent words outside it, such as stop words.
    n_novel : float
        The tokens that are in neither, or would not be without their own document.
    escape_rate : float
        The share of tokens that are common or novel.
    lengths : ndarray
        Documents in each bin of length.
    """

    counts: Floats
    common: dict[str, float]
    n_novel: float
    escape_rate: float
    lengths: Floats

    @classmethod
    def of(
        cls, statistics: TermStatistics, vocabulary: Sequence[str], stop: StopList, min_count: int
    ) -> TrainingCounts:
        """Divide a text's terms."""
        places = places_in(statistics.words, vocabulary)
        totals, document_frequency = statistics.totals, statistics.document_frequency
        inside = np.zeros(len(totals), bool)
        inside[places[places >= 0]] = True
        listed = np.array([word in stop.words or word == _MARK for word in statistics.words], bool)
        recurring = document_frequency >= np.where(listed, 1, _COMMON_DOCUMENTS)
        frequent = np.flatnonzero(~inside & recurring)
        frequent = frequent[np.argsort(-totals[frequent], kind="stable")[:_MAX_COMMON]]
        n_common = totals[frequent].sum()
        escaped = totals[~inside | (document_frequency == 1) | (totals <= min_count)].sum()
        return cls(
            np.append(totals, 0.0)[places],
            {statistics.words[word]: float(totals[word]) for word in frequent},
            max(0.0, float(escaped - n_common)),
            float((escaped + 0.5) / (totals.sum() + 1)),
            statistics.lengths.astype(np.float64),
        )

    def to_record(self) -> dict[str, Any]:
        """Return the counts as JSON values."""
        lists = {"counts": self.counts, "lengths": np.trim_zeros(self.lengths, "b")}
        return vars(self) | {
            name: [int(each) if each.is_integer() else each for each in values.tolist()]
            for name, values in lists.items()
        }

    @classmethod
    def from_record(cls, record: Any, n_words: int) -> TrainingCounts | None:
        """Check and undo :meth:`to_record`. A model may have been stored without one."""
        if record is None:
            return None
        record = check_record("usage", record, _Record)
        counts, lengths = (np.array(record[name], np.float64) for name in ("counts", "lengths"))
        if len(counts) != n_words:
            raise LatentiaError("its word counts do not fit its vocabulary")
        lengths = np.pad(lengths, (0, len(BIN_STARTS) - len(lengths)))
        return cls(counts, record["common"], record["n_novel"], record["escape_rate"], lengths)
