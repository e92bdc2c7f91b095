"""The unigram model that goes with another model: the same words, and no context."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, normalised
from latentia.core.estimate import Estimate
from latentia.core.estimator import ScoringOptions
from latentia.evaluation.open_vocabulary import OpenVocabularyText
from latentia.evaluation.readings import known_words
from latentia.text.training_counts import TrainingCounts
from latentia.topics.unigram import Unigram

_SMOOTHING = Unigram().smoothing


def _frequencies(model: Any, usage: TrainingCounts | None) -> Floats:
    if usage is not None:
        return normalised(usage.counts, plus=_SMOOTHING)
    if model._family == "topics":
        return normalised(model._shares() @ model.topic_word_)
    return normalised(1 / np.arange(1.0, len(known_words(model)) + 1))  # Zipf's law, by rank


def of_opened(opened: OpenVocabularyText) -> Estimate:
    """Return the baseline for whole documents, with the same escapes and spelling."""
    known = opened.part.scored @ np.log(_frequencies(opened.model, opened.usage))
    logs = np.sum(list(opened.around(known).values()), axis=0)
    return Estimate(logs, "exact", "exact", opened.event, opened.n_unknown)


def of_closed(
    model: Any, usage: TrainingCounts | None, data: Any, like: Estimate, options: ScoringOptions
) -> Estimate:
    """Return the baseline for the event of one of a model's estimates."""
    if model._family == "topics":
        unigram = Unigram()
        unigram._adopt(model._lexicon)
        unigram.topic_word_ = _frequencies(model, usage)[None]
        method = "document_completion" if like.event.part_given else "exact"
        return unigram._log_likelihood(data, method, options)
    seen, sentences = model._summary, model._read(data)
    n_ends, n_known = seen["n_documents"], seen["n_tokens"] - seen["n_documents"]
    n_unknown = usage.escape_rate * n_known if usage else seen["n_unknown"] + 1
    counts = np.r_[n_ends, n_unknown, max(1, n_known - n_unknown) * _frequencies(model, usage)]
    logs = np.add.reduceat(np.log(normalised(counts))[sentences.ids], sentences.starts[:-1])
    return replace(
        like, per_document=logs, kind="exact", method="exact", standard_error=0.0, details={}
    )
