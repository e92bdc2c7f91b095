"""Give a probability to whole documents, whatever a model's vocabulary.

A token outside the vocabulary is an escape, followed by its word: one of the frequent words that
the training text had outside the vocabulary, or else a spelling. A sentence model's <unk> is its
escape, and its end mark sets the length. A topic model gets both from the training text:

    p(w_1…w_n) = p(n) · ε^e (1 − ε)^(n − e) · p(the n − e known words) · Π p(escaped word)

Only the topic model's own factor is ever a bound, so the whole is of the same kind.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import xlogy

from latentia.core.arrays import Counts, Floats, normalised
from latentia.core.errors import LatentiaError
from latentia.core.estimate import Estimate, Event
from latentia.core.estimator import ScoringOptions
from latentia.evaluation.readings import Reading, known_words, usage_of
from latentia.evaluation.spelling import SpellingModel
from latentia.text import bags
from latentia.text.counts import move_columns
from latentia.text.statistics import BIN_STARTS, length_bins
from latentia.text.training_counts import TrainingCounts
from latentia.topics.inference import scoring

_TAIL = 0.97  # of each bin's prior probability to the one before
_NEIGHBOURS = (0.1, 0.8, 0.1)


def log_length(tally: Floats, lengths: Floats) -> Floats:
    """Return log p(n): a smoothed histogram of the training lengths, even within each bin."""
    prior = normalised(_TAIL ** np.arange(len(BIN_STARTS)))
    bins = normalised(np.convolve(tally, _NEIGHBOURS, "same") + prior)
    widths = np.diff(BIN_STARTS, append=2 * BIN_STARTS[-4])
    return np.asarray(np.log(bins / widths)[length_bins(lengths)])


def log_escaped(usage: TrainingCounts, known: list[str], words: list[str]) -> Floats:
    """Return log p(word | escape), for words that are not among the ``known``."""
    n_novel = usage.n_novel + 0.5
    logs = SpellingModel([*known, *usage.common]).log_probability(words) + np.log(n_novel)
    for place, word in enumerate(words):
        if word in usage.common:
            logs[place] = np.log(max(usage.common[word], 1e-300))
    return np.asarray(logs - np.log(n_novel + sum(usage.common.values())))


def _digest(reading: Reading, counts: Counts) -> str:
    if reading.tokens is None or counts is not reading.counts:
        return bags.Digest().add(counts, reading.words).finish()
    used, places = np.unique(reading.tokens.ids, return_inverse=True)  # the words are sorted
    digest = hashlib.sha256(json.dumps(["open", [reading.words[w] for w in used]]).encode())
    for part in (reading.tokens.starts, places):
        digest.update(part.astype("<i8").tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class OpenVocabularyText:
    """Some documents, with all that an open vocabulary adds to a model's own figure for them."""

    model: Any
    data: Any
    usage: TrainingCounts
    #: The known words' counts in the model's columns: those scored, and any that are given.
    part: scoring.Part
    event: Event
    lengths: Floats
    n_escaped: Floats
    n_unknown: int
    spelling: Floats

    @classmethod
    def of(
        cls, model: Any, data: Any, method: str, training: Any, rng: np.random.Generator
    ) -> OpenVocabularyText:
        """Read the documents, and spell their words that the model lacks."""
        reading, usage, known = (
            Reading.of(model, data),
            usage_of(model, training),
            known_words(model),
        )
        if usage is None:
            raise LatentiaError(
                "An open vocabulary takes its escape rate and its lengths from the training text, "
                "and this model does not carry them. Give that text as training (--training)."
            )
        scored, given = bags.integer_counts(reading.counts), None
        if method == "document_completion" or (method == "auto" and model._kind == "plsa"):
            given, scored = bags.split_halves(scored, reading.words, rng)
        outside = np.flatnonzero((reading.places < 0) & (scored.sum(axis=0) > 0))
        escaped, words = scored[:, outside], [reading.words[word] for word in outside]
        lengths = scored.sum(axis=1) + (given is None)  # the end of a document counts as a token
        if not lengths.any():
            raise LatentiaError("The documents are empty, so there is nothing to score.")
        shown = None if given is None else _digest(reading, given)
        event = Event(
            _digest(reading, scored), len(lengths), int(lengths.sum()), bool(shown), shown
        )
        own = (
            move_columns(c, reading.places, len(known)) for c in (scored, given) if c is not None
        )
        n_unknown = int(escaped.sum(axis=0) @ [word not in usage.common for word in words])
        spelling = escaped @ log_escaped(usage, known, words)
        return cls(
            model,
            data,
            usage,
            scoring.Part(*own),
            event,
            lengths,
            escaped.sum(axis=1),
            n_unknown,
            spelling,
        )

    def around(self, known: Floats) -> dict[str, Floats]:
        """Return the terms of each document's log probability, given a bag of words' own."""
        rate, n_known = self.usage.escape_rate, self.part.scored.sum(axis=1)
        terms = {"known_words": known, "spelling": self.spelling}
        terms["escapes"] = xlogy(self.n_escaped, rate) + xlogy(n_known, 1 - rate)
        if not self.event.length_given:
            terms["lengths"] = log_length(self.usage.lengths, self.lengths - 1)
        return terms

    def estimate(self, method: str, options: ScoringOptions) -> Estimate:
        """Return the model's figure for the whole documents."""
        model, terms = self.model, dict[str, Floats]()
        if model._family == "sentences":
            own: Estimate = model._log_likelihood(self.data, method, options)
            terms = {"known_words": own.per_document, "spelling": self.spelling}
        elif self.part.given is None and self.part.scored.nnz:
            own = model._log_likelihood(self.part.scored, method, options)
        else:
            part = (
                replace(self.part, given=self.part.scored) if self.part.given is None else self.part
            )
            logs = scoring.figure_of((model, method, options), part).per_document
            own = Estimate(
                logs,
                "exact",
                "exact" if self.part.given is None else "document_completion",
                self.event,
            )
        terms = terms or self.around(own.per_document)
        details = {name: value for name, value in own.details.items() if name != "n_stop_words"}
        whole = replace(own, per_document=np.sum(list(terms.values()), axis=0), event=self.event)
        details |= {name: float(term.sum()) for name, term in terms.items()}
        details |= {"n_escapes": int(self.n_escaped.sum()), "bits_per_token": whole.bits_per_token}
        return replace(whole, n_unknown=self.n_unknown, details=details)
