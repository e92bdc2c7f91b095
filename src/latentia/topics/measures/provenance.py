"""Tell whether documents are those that a model was fitted to."""

import numpy as np

from latentia.text.documents import Documents
from latentia.text.fingerprints import Fingerprints
from latentia.text.lexicon import Lexicon
from latentia.text.training_counts import TrainingCounts
from latentia.topics.measures.examples import Examples
from latentia.views.page import Basis


def basis_of(
    documents: Documents,
    lexicon: Lexicon,
    seen: TrainingCounts | None,
    fingerprints: Fingerprints,
    examples: Examples,
) -> Basis | None:
    """Judge by the words' totals, and else by digests or excerpts. None is no proof of anything."""
    if seen is not None and np.allclose(documents.counts.sum(axis=0), seen.counts, rtol=1e-9):
        return Basis.TRAINING
    if len(fingerprints.kept):
        share = fingerprints.share_of(lexicon.fingerprints(documents.source))
    else:
        share = examples.share_in(documents.texts or [])
    if not share:
        return None
    return Basis.TRAINING if share > 0.5 else Basis.UNKNOWN
