"""One view of how a topic model or a sentence model sees some documents."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.sentences.data import ordered_corpus
from latentia.text.corpus import Corpus
from latentia.text.lexicon import as_input
from latentia.text.shards.corpus import ShardedCorpus
from latentia.text.statistics import TermStatistics
from latentia.text.stop_words import StopList
from latentia.text.tokens import Tokens, places_in
from latentia.text.training_counts import TrainingCounts


def known_words(model: Any) -> list[str]:
    """Return a model's words, without any marks."""
    model._check_fitted()
    words: list[str] = (
        model._lexicon.known if model._family == "sentences" else model._lexicon.words
    )
    return words


@dataclass(frozen=True)
class Reading:
    """All the tokens of some documents, as a model splits them. ``tokens`` is None for counts."""

    counts: Counts
    words: list[str]
    tokens: Tokens | None
    #: Each word's place among the model's known words, or -1.
    places: Integers

    @classmethod
    def of(cls, model: Any, data: Any) -> Reading:
        """Split documents for a model."""
        data, known = as_input(data), known_words(model)
        if model._family == "sentences":
            tokens = ordered_corpus(data, model._lexicon.tokenizer)._ordered()
        elif (
            model._lexicon.named
            and isinstance(data, list | Corpus)
            and getattr(data, "_named", True)
        ):
            tokens = model._lexicon.tokens(data)
        else:
            raise LatentiaError(
                "An open vocabulary spells words, so the model and the documents need to have "
                "words. Give text, or counts with their vocabulary."
            )
        counts, words = (
            (tokens.counts(), tokens.words) if tokens else model._lexicon.every_word(data)
        )
        return cls(counts, words, tokens, places_in(known, words))


def usage_of(model: Any, training: Any) -> TrainingCounts | None:
    """Return what a model keeps of its training text, or the same measured on ``training``."""
    if training is None:
        usage: TrainingCounts | None = model._usage
        return usage
    if isinstance(training, ShardedCorpus) and training._tokenizer == model._lexicon.tokenizer:
        statistics = training.term_statistics()
    elif model._family == "topics" and not model._lexicon.named:
        statistics = TermStatistics.of(model._read(training).counts, known_words(model))
    else:
        data = as_input(training)
        bare = not isinstance(data, list | Corpus) and model._family == "topics"
        seen = model._read(data) if bare else Reading.of(model, data)
        statistics = TermStatistics.of(seen.counts, list(seen.words))
    stop = getattr(model._lexicon, "stop", StopList())
    least = model._summary.get("word_options", {}).get("min_count", 1)
    return TrainingCounts.of(statistics, known_words(model), stop, least)


def scored_lengths(model: Any, data: Any, method: str) -> Floats:
    """Return the tokens that a closed vocabulary scores in each document."""
    if model._family == "sentences":
        return np.asarray(model._read(data).lengths, float)
    bags = model._lexicon.bags(data, type(model).__name__)()
    lengths = np.concatenate([bag.counts.sum(axis=1) for bag in bags])
    return np.asarray(np.ceil(lengths / 2) if method == "document_completion" else lengths)
