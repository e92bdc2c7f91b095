"""All that a topic model knows, as one value for the commands, the report and the effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.core.arrays import Counts, Floats
from latentia.text.documents import Documents
from latentia.text.fingerprints import Fingerprints
from latentia.text.lexicon import Lexicon
from latentia.text.training_counts import TrainingCounts
from latentia.topics.meaning.languages import of_passages, with_languages
from latentia.topics.measures import health
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.evidence import Evidence, gather
from latentia.topics.measures.examples import Examples
from latentia.topics.measures.overview import Overview
from latentia.topics.measures.words import Topics
from latentia.topics.records import FitRecord
from latentia.topics.seeded import Seeded, seed_findings
from latentia.views.page import Basis


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """Topics, with what is kept of the documents and the run that they came from."""

    topics: Topics
    #: Whether the shares are of the tokens of a fit, here or by another tool, and not a prior's.
    has_shares: bool
    #: The parameters beside the topics, by the names of their attributes.
    learned: dict[str, Any]
    lexicon: Lexicon
    #: None for topics that were given or imported.
    record: FitRecord | None
    seeded: Sequence[Seeded]
    word_counts: TrainingCounts | None
    fingerprints: Fingerprints
    #: No file is written from these, unless a report is asked for text.
    examples: Examples
    #: Stand-ins for fits from other seeds, as in :mod:`.consensus.reliability`. Each is topics ×
    #: words tokens, in the order of ``topics``. There are none where reliability was not measured.
    replicates: Sequence[Counts] = ()

    @property
    def reliability(self) -> Floats:
        """The correlation to expect of each topic with a fresh fit; NaN if it was not measured."""
        measured = self.record and self.record.reliability
        return np.array(measured or [None] * len(self.topics.names), float)

    def overview(self) -> Overview:
        """Return the list of the topics."""
        shares = self.topics.shares if self.has_shares else None
        trials = self.record.topic_choice if self.record else []
        return Overview(self.topics, shares, trials, self.reliability)

    def basis_of(self, documents: Documents) -> Basis | None:
        """Tell whether documents are those of the fit. None is no proof that they are held out."""
        if self.record is None:
            return None
        seen = self.word_counts
        if seen is not None and np.allclose(documents.counts.sum(axis=0), seen.counts, rtol=1e-9):
            return Basis.TRAINING
        if len(self.fingerprints.kept):
            share = self.fingerprints.share_of(self.lexicon.fingerprints(documents.source))
        else:
            share = self.examples.share_in(documents.texts or [])
        if not share:
            return None
        return Basis.TRAINING if share > 0.5 else Basis.UNKNOWN

    def findings(
        self, inferred: DocumentTopics | None = None, with_ids: bool = True
    ) -> list[health.Finding]:
        """Return the topics' faults. Documents supply the evidence that the fit has not left."""
        topics = self.topics
        unknown = [None] * len(topics.names)
        evidence: Sequence[Evidence | None] = self.record.evidence if self.record else unknown
        owners = self.examples.owners
        if inferred is not None and inferred.documents.passages.nnz:
            topics = inferred.topics
            assigned = inferred.assignments()
            if None in evidence or self.basis_of(inferred.documents) is Basis.TRAINING:
                owners = assigned.owners(inferred.documents.describe)
            if None in evidence:
                new = gather(assigned, topics.topic_word)
                new = with_languages(new, assigned.doc_topic, of_passages(inferred.documents))
                evidence = [old or own for old, own in zip(evidence, new, strict=True)]
        named = owners if with_ids else unknown
        faults = health.findings(topics, evidence, named, self.reliability)
        return seed_findings(self.seeded, topics) + faults
