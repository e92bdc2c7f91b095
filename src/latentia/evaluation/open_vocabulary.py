"""Give a probability to whole documents, whatever a model's vocabulary.

A token outside the vocabulary is an escape, followed by its word: one of the frequent words that
the training text had outside the vocabulary, or else a spelling. A sentence model's <unk> is its
escape, and its end mark sets the length. A topic model gets both from the training text:

    p(w_1…w_n) = p(n) · ε^e (1 − ε)^(n − e) · p(the n − e known words) · Π p(escaped word)

Only the topic model's own factor is ever a bound, so the whole is of the same kind. A model of
passages gives each passage such a probability, and their number m the probability 1 / m(m + 1).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import xlogy

from latentia.core.arrays import Counts, Floats, Integers, normalised
from latentia.core.errors import LatentiaError, option
from latentia.core.estimate import Estimate, Event
from latentia.core.interface import ScoringOptions
from latentia.evaluation.spelling import SpellingModel
from latentia.text.counts import Digest, integer_counts, move_columns
from latentia.text.lexicon import as_input
from latentia.text.model import Exchangeable, LanguageModel
from latentia.text.passages import Pooling
from latentia.text.training_counts import TrainingCounts
from latentia.text.words.statistics import BIN_STARTS, length_bins
from latentia.text.words.stems import Stems
from latentia.text.words.tokens import Tokens, places_in

_TAIL = 0.97  # of each bin's prior probability to the one before
_NEIGHBOURS = (0.1, 0.8, 0.1)  # a length makes those in the bins beside it likely too


def log_length(histogram: Floats, lengths: Floats) -> Floats:
    """Return log p(n): a smoothed histogram of the training lengths, even within each bin."""
    prior = normalised(_TAIL ** np.arange(len(BIN_STARTS)))
    bins = normalised(np.convolve(histogram, _NEIGHBOURS, "same") + prior)
    widths = np.diff(BIN_STARTS, append=2 * BIN_STARTS[-4])
    return np.asarray(np.log(bins / widths)[length_bins(lengths)])


def log_escaped(seen: TrainingCounts, known: list[str], words: list[str]) -> Floats:
    """Return log p(word | escape), for words that are not among the ``known``."""
    n_novel = seen.n_novel + 0.5
    logs = SpellingModel([*known, *seen.common]).log_probability(words) + np.log(n_novel)
    for place, word in enumerate(words):
        if word in seen.common:
            logs[place] = np.log(max(seen.common[word], 1e-300))
    return np.asarray(logs - np.log(n_novel + sum(seen.common.values())))


def _by_spelling(
    stems: Stems, seen: TrainingCounts, known: list[str], terms: list[str]
) -> tuple[TrainingCounts, list[str], Integers, Floats]:
    """Have a model of stems score spellings: p(stem) · p(spelling | stem), or else an escape.

    Return the counts with the escapes that this adds, the spellings that need none, and each
    term's column and log p(spelling | stem).
    """
    shares = stems.shares(known)
    places, chances = np.array([shares.get(term, (-1, 1.0)) for term in terms]).reshape(-1, 2).T
    pairs = zip(stems.spellings, stems.counts, strict=True)
    n_new = sum(count == 1 and shares[word][1] < 1 for word, count in pairs)  # seen only once
    rate = seen.escape_rate + (1 - seen.escape_rate) * n_new / (sum(stems.counts) + 1)
    seen = replace(seen, n_novel=seen.n_novel + n_new, escape_rate=rate)
    return seen, list(shares), places.astype(np.int32), np.log(chances)


def _event(scored: Counts, given: Counts | None, terms: list[str], tokens: Tokens | None) -> Event:
    """Return the event of whole documents or, where a part of each is ``given``, of the rest."""
    n_documents, n_words = scored.shape[0], int(scored.sum())
    if given is not None:
        digest, given_digest = (Digest().add(part, terms).finish() for part in (scored, given))
        return Event(digest, n_documents, n_words, True, given_digest)
    digest = tokens.digest("open") if tokens else Digest().add(scored, terms).finish()
    # A word is followed by a space or by the line's end.
    sizes = [len(term.encode("utf-8", "surrogatepass")) + 1 for term in terms]
    n_bytes = int(np.maximum(scored @ np.array(sizes, float), 1).sum())
    return Event(digest, n_documents, n_words + n_documents, False, None, n_bytes, n_words)


@dataclass(frozen=True)
class OpenVocabularyText:
    """Some documents, with all that an open vocabulary adds to a model's own figure for them."""

    model: LanguageModel
    data: Any
    seen: TrainingCounts
    #: The known words' counts in the model's columns: those scored, and any that are given.
    scored: Counts
    given: Counts | None
    event: Event
    lengths: Floats
    n_escaped: Floats
    n_unknown: int
    spelling: Floats
    #: The way from the rows above, which may be passages, to the documents of ``lengths``.
    pooling: Pooling
    #: The log probability of each document's number of passages; 0 if the model does not cut.
    log_cuts: Floats | float

    @classmethod
    def of(
        cls, model: LanguageModel, data: Any, method: str, training: Any, rng: np.random.Generator
    ) -> OpenVocabularyText:
        """Read the documents, and spell their words that the model lacks."""
        documents = as_input(data, model.lexicon)
        passages, pooling = model.lexicon.cut(documents)
        counts, terms, tokens = model.lexicon.spelled_out(passages)
        log_cuts: Floats | float = 0.0
        if passages is not documents:
            n_passages = pooling.sums(np.ones(counts.shape[0]))
            log_cuts = -np.log(n_passages * (n_passages + 1))
        if tokens and pooling.starts is not None:
            tokens = replace(tokens, starts=tokens.starts[pooling.starts])
        if (seen := model.training_counts(training)) is None:
            raise LatentiaError(
                "An open vocabulary takes its escape rate and its lengths from the training text, "
                f"and this model does not carry them. Give that text as {option('training')}."
            )
        spelled = known = model.lexicon.words
        places = places_in(known, terms)
        log_shares: Floats = np.zeros(len(terms))
        if stems := model.lexicon.stems:
            seen, spelled, places, log_shares = _by_spelling(stems, seen, known, terms)
        scored = integer_counts(counts)
        given = None
        if (model.scoring.default if method == "auto" else method) == "document_completion":
            given, scored = pooling.halves(scored, terms, rng)
        whole = pooling.counts(scored)
        lengths = whole.sum(axis=1) + (given is None)  # the end of a document counts as a token
        if not lengths.any():
            raise LatentiaError("The documents are empty, so there is nothing to score.")
        event = _event(whole, None if given is None else pooling.counts(given), terms, tokens)
        outside = np.flatnonzero((places < 0) & (scored.sum(axis=0) > 0))
        escaped, words = scored[:, outside], [terms[word] for word in outside]
        n_unknown = int(escaped.sum(axis=0) @ [word not in seen.common for word in words])
        spelling = escaped @ log_escaped(seen, spelled, words) + scored @ log_shares
        escapes = escaped.sum(axis=1), n_unknown, spelling
        scored, given = (
            c if c is None else move_columns(c, places, len(known)) for c in (scored, given)
        )
        return cls(model, data, seen, scored, given, event, lengths, *escapes, pooling, log_cuts)

    def _around(self, known: Floats) -> dict[str, Floats]:
        """Return the terms of each document's log probability, given a bag of words' own."""
        rate = self.seen.escape_rate
        n_known = self.scored.sum(axis=1)
        terms = {"known_words": known, "spelling": self.spelling}
        terms["escapes"] = xlogy(self.n_escaped, rate) + xlogy(n_known, 1 - rate)
        terms = {name: self.pooling.sums(term) for name, term in terms.items()}
        if not self.event.length_given:
            of_passages = log_length(self.seen.lengths, n_known + self.n_escaped)
            terms["lengths"] = self.pooling.sums(of_passages) + self.log_cuts
        return terms

    def baseline(self) -> Estimate:
        """Return the unigram model's figure, with the same escapes and spelling."""
        known = self.scored @ np.log(self.model.word_frequencies(self.seen))
        logs = np.sum(list(self._around(known).values()), axis=0)
        return Estimate(logs, "exact", "exact", self.event, self.n_unknown)

    @property
    def own_data(self) -> Any:
        """What the model's own methods score, or None if that is nothing or only a part."""
        if not isinstance(self.model, Exchangeable):
            return self.data
        return self.scored if self.given is None and self.scored.nnz else None

    def estimate(self, method: str, options: ScoringOptions) -> Estimate:
        """Return the model's figure for the whole documents."""
        if self.own_data is not None:
            return self.whole(self.model.estimate(self.own_data, method, options))
        if self.given is not None and isinstance(self.model, Exchangeable):
            logs = self.model.complete(self.scored, self.given, options)
            return self.whole(Estimate(logs, "exact", "document_completion", self.event))
        return self.whole(Estimate(np.zeros(len(self.spelling)), "exact", "exact", self.event))

    def whole(self, own: Estimate) -> Estimate:
        """Add the rest of each document to the model's own figure."""
        if isinstance(self.model, Exchangeable):
            terms = self._around(own.per_document)
        else:  # it has its own escape and its own end mark
            terms = {"known_words": own.per_document, "spelling": self.spelling}
        details = {name: value for name, value in own.details.items() if name != "n_stop_words"}
        whole = replace(own, per_document=np.sum(list(terms.values()), axis=0), event=self.event)
        details |= {name: float(term.sum()) for name, term in terms.items()}
        details |= {"n_escapes": int(self.n_escaped.sum()), "bits_per_token": whole.bits_per_token}
        return replace(whole, n_unknown=self.n_unknown, details=details)
