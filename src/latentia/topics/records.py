"""What a topic model records of its fit."""

from typing import Any, NamedTuple, Self, TypeAlias

import msgspec

from latentia.core.arrays import Floats, Integers, normalised
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Count, Positive, Share, Size, check_record
from latentia.text.words.statistics import LimitsRecord
from latentia.topics.choice import Trial
from latentia.topics.consensus.reliability import Replication
from latentia.topics.fitting.loop import History
from latentia.topics.measures.evidence import Evidence

#: What a fit in memory reports: the fields of a :class:`Run` after the first.
Outcome: TypeAlias = (
    tuple[Floats | Integers, History | None] | tuple[Floats | Integers, History, Replication | None]
)


class Run(NamedTuple):
    """What an algorithm reports. ``tokens`` is any table with a column of them for each topic."""

    algorithm: str
    tokens: Floats | Integers
    history: History | None
    replication: Replication | None = None


class FitRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    """The training data and the run. An algorithm that takes no passes leaves their fields None."""

    algorithm: str
    n_documents: Size
    n_tokens: Positive
    topic_shares: list[Share]
    #: The options of the corpus that shaped the vocabulary.
    word_options: dict[str, Any]
    #: For each topic; None for one that has changed since.
    evidence: list[Evidence | None]
    n_iter: Count | None = None
    converged: bool | None = None
    objective: list[tuple[Count, float]] | None = None
    topic_choice: list[Trial] = msgspec.field(default_factory=list)
    #: How many runs the topics are the consensus of.
    n_runs: Size = 1
    #: For each topic, the correlation of its documents' weights to expect with a fresh fit. None
    #: for one that has changed since, or for all if it was not measured.
    reliability: list[Share | None] | None = None

    @classmethod
    def of(
        cls,
        run: Run,
        n_documents: int,
        n_tokens: float,
        word_options: dict[str, Any],
        evidence: list[Evidence],
    ) -> Self:
        """Record a run."""
        shares = normalised(run.tokens.sum(axis=0, dtype=float)).tolist()
        history = msgspec.structs.asdict(run.history) if run.history else {}
        if found := run.replication:
            history |= {"n_runs": found.n_runs, "reliability": found.reliability.tolist()}
        return cls(
            run.algorithm, n_documents, n_tokens, shares, word_options, [*evidence], **history
        )

    @property
    def mean_length(self) -> float:
        """The tokens of the mean document."""
        return self.n_tokens / self.n_documents

    def merged(self, groups: list[list[int]]) -> Self:
        """Return the record with its topics in these groups."""
        shares = [sum(self.topic_shares[k] for k in group) for group in groups]

        def of_unmerged(values: list[Any]) -> list[Any]:
            return [None if others else values[k] for k, *others in groups]

        return msgspec.structs.replace(
            self,
            topic_shares=shares,
            evidence=of_unmerged(self.evidence),
            reliability=self.reliability and of_unmerged(self.reliability),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the record as JSON values."""
        return dict(msgspec.to_builtins(self, enc_hook=lambda scalar: scalar.item()))

    @classmethod
    def from_dict(cls, stored: object, n_topics: int, n_words: int) -> Self:
        """Check and undo :meth:`to_dict`."""
        record: Self = check_record("summary", stored, cls)
        check_record("summary.word_options", record.word_options, LimitsRecord)
        for name in ("topic_shares", "evidence", "reliability"):
            if (values := getattr(record, name)) is not None and len(values) != n_topics:
                raise LatentiaError(f"its topics and its {name} differ in number")
        repeated = (word for each in record.evidence if each for word in each.repeated)
        if not all(0 <= word < n_words for word in repeated):
            raise LatentiaError("its evidence names a word that it lacks")
        return record
