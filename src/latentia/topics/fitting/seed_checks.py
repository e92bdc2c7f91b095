"""Judge whether a topic is about its seed words, and whether they point to a theme that none has.

A topic *holds* a list of seed words if all of this is so:

- It has clearly more than its share of their tokens.
- Its typical words co-occur with them, and their documents cover it. A topic that has taken in
  another theme fails here, though it may have every one of their tokens.
- If only a few documents have them, most of it lies in those documents or is like them.
- Taken as one word, they are among its first three. Lesser words may belong to one part of a topic,
  so they will do only if they act just as the model expects of its words: they do not come in
  bursts, and their documents have nothing in common that the topics lack.

A word is typical of a topic by φ_kw log(φ_kw / p(w)), its term in their divergence.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import rel_entr

from latentia.core.arrays import Counts, Floats, Integers, normalised

#: Why a topic does not hold its seed words.
Fault: TypeAlias = Literal["rare", "scattered", "apart", "minor"]

_N_LEADING, _N_TYPICAL = 3, 20  # words: those that would name a topic, and those that a reader sees
_FAINT = 0.02  # of the first word's typicality. By Zipf's law, the twentieth has 0.05
_BURIED = 100  # words ahead of the seeds, which is too many whatever the documents might show
_MIN_EXCESS = 0.2  # a broad theme may be divided among several topics
_MIN_LIFT = 5  # times a small topic's share of the seeds, with which half that excess will do
_MIN_COOCCURRENCE = 0.6  # a topic that is half something else has 0.5
_FAIR_COOCCURRENCE = 0.7  # for seeds with a theme of their own; sound topics have 0.7 to 1
_CLOSE_COOCCURRENCE = 0.8  # above it, a planted topic has little to gain
_COOCCURRENCE_NOISE = 0.03  # allowed between one sample of a chain and the chain's mean
_MAX_DISPERSION = 1.5  # the variance of a document's seed tokens over their mean; 1 without bursts
_MIN_COVERAGE = 0.3  # words come in bursts, so a real topic's own words have well under 1
_WIDE_COVERAGE = 0.6  # above it, a planted topic has little to gain
_MIN_MASS = 0.003  # of a topic, for seeds that are not even typical of it to matter to it
_MIN_DOCUMENTS = 15  # with such seeds; fewer could share a topic by accident
_MIN_PURITY = 0.5  # of a topic that is judged by fewer documents; below it, most is something else
_MIN_NATS = 10.0  # against such seeds' having fallen in the topic by chance
_MIN_SIGNIFICANCE = 5.0  # standard errors for a lacking theme: high, as it is tested many times
_MIN_DISTINCTNESS = 0.02  # its χ² a token, since in a large corpus any trifle is significant
_TINY = 1e-300  # keeps quotients and logarithms finite


def _typicality(phi: Floats, frequencies: Floats, words: Integers) -> tuple[float, Floats]:
    """Return the typicality of the seed words taken as one, and that of each other word."""
    is_seen = frequencies > 0  # a sample of the documents lacks some words
    others = np.where(is_seen, rel_entr(phi, frequencies), 0).clip(min=0)
    others[words] = 0
    return float(rel_entr(phi[words].sum(), frequencies[words].sum() + _TINY)), others


def fault_in_words(topic_word: Floats, shares: Floats, words: Integers, topic: int) -> Fault | None:
    """Return a fault that is plain without any documents."""
    if len(shares) == 1:
        return None
    if not len(words):
        return "rare"
    owned = normalised(shares * topic_word[:, words].sum(axis=1) + _TINY)
    if owned[topic] <= shares[topic]:
        return "scattered"
    own, others = _typicality(topic_word[topic], shares @ topic_word, words)
    return "minor" if (others > own).sum() >= _BURIED else None


@dataclass(frozen=True)
class Fit:
    """Topics in documents. ``doc_topic`` holds each document's tokens by topic."""

    counts: Counts
    doc_topic: Floats | Integers
    topic_word: Floats

    @cached_property
    def lengths(self) -> Floats:
        """Each document's tokens."""
        return np.asarray(self.counts.sum(axis=1), np.float64)

    @cached_property
    def frequencies(self) -> Floats:
        """Each word's share of the tokens."""
        return normalised(self.counts.sum(axis=0))

    @cached_property
    def shares(self) -> Floats:
        """Each topic's share of the tokens."""
        return normalised(self.doc_topic.sum(axis=0, dtype=np.float64))

    @cached_property
    def by_word(self) -> Counts:
        """The counts as words × documents."""
        return self.counts.T.tocsr()

    def placings(self, seeds: Iterable[Integers]) -> "list[Placing]":
        """Return where each list of seed words is."""
        return [Placing(self, words) for words in seeds]


class Placing:
    """Where a fit has put one list of seed words, given as columns.

    Attributes
    ----------
    hits : each document's tokens of those words
    documents : whether a document has more of them than the corpus's rate would give it
    excess : for each topic, 0 if it has its share of those tokens, and 1 if it has them all
    """

    def __init__(self, fit: Fit, words: Integers) -> None:
        self._fit = fit
        self._words = words
        self.hits = np.asarray(fit.by_word[words].sum(axis=0), np.float64)
        self.documents = self.hits > fit.lengths * fit.frequencies[words].sum()
        tokens = np.full(len(fit.shares), _TINY)
        for word in words:
            entries = fit.by_word[[word]]
            joint = fit.doc_topic[entries.indices] * fit.topic_word[:, word].astype(np.float64)
            tokens += entries.data @ (joint / (joint.sum(axis=1, keepdims=True) + _TINY))
        self._owned = normalised(tokens)
        self.excess = (self._owned - fit.shares) / np.maximum(1 - fit.shares, 1e-12)
        is_small = self._owned > _MIN_LIFT * fit.shares
        self._is_rich = self.excess >= np.where(is_small, _MIN_EXCESS / 2, _MIN_EXCESS)

    def holders(self) -> list[int]:
        """Return the topics that hold the words."""
        return [k for k in np.flatnonzero(self._is_rich).tolist() if not self.fault(k)]

    def fault(self, topic: int) -> Fault | None:
        """Return why a topic does not hold the words, or None if it does."""
        fit = self._fit
        if len(fit.shares) == 1:
            return None
        if not (n_documents := np.count_nonzero(self.hits)):
            return "rare"
        own, others = self._typicality(topic)
        n_ahead = (others > own).sum()
        is_typical = n_ahead < _N_TYPICAL and own > _FAINT * others.max()
        if n_documents < _MIN_DOCUMENTS and not is_typical:
            return "rare"
        if not self._is_rich[topic]:
            return "scattered"
        wanted = _FAIR_COOCCURRENCE if self.has_own_theme() else _MIN_COOCCURRENCE
        if self._cooccurrence(topic) < wanted or self._coverage(topic) < _MIN_COVERAGE:
            return "apart"
        if self._is_diluted(topic):
            return "apart"
        if is_typical and n_ahead < _N_LEADING:
            return None
        owned, share = self._owned[topic], fit.shares[topic]
        nats = n_documents * (rel_entr(owned, share) + rel_entr(max(0, 1 - owned), 1 - share))
        is_sure = fit.topic_word[topic, self._words].sum() >= _MIN_MASS and nats >= _MIN_NATS
        is_ordinary = not self._distinctness and self._dispersion() <= _MAX_DISPERSION
        return None if is_ordinary and (is_typical or is_sure) else "minor"

    def wants_topic(self, topic: int) -> bool:
        """Return whether a topic made for the words should suit them better than this one."""
        if (fault := self.fault(topic)) is None:
            return self.could_be_closer(topic)
        own, others = self._typicality(topic)
        leads = (others > own).sum() < _N_LEADING
        is_plain = np.count_nonzero(self.hits) >= _MIN_DOCUMENTS or self._is_diluted(topic)
        return self.has_own_theme() or bool(fault == "apart" and leads and is_plain)

    def has_drifted(self, topic: int) -> bool:
        """Return whether a topic has the words, but would suit them better in fewer documents."""
        return bool(self._is_rich[topic]) and self.wants_topic(topic)

    def barely_holds(self, topic: int) -> bool:
        """Return whether the noise of a fit's last passes could make a topic fail the checks."""
        safe = _FAIR_COOCCURRENCE + _COOCCURRENCE_NOISE
        return self.has_own_theme() and self._cooccurrence(topic) < safe

    def _typicality(self, topic: int) -> tuple[float, Floats]:
        return _typicality(self._fit.topic_word[topic], self._fit.frequencies, self._words)

    def could_be_closer(self, topic: int) -> bool:
        """Return whether a topic that holds the words might be bettered by one made for them."""
        return self.has_own_theme() and (
            self._cooccurrence(topic) < _CLOSE_COOCCURRENCE
            or self._coverage(topic) < _WIDE_COVERAGE
        )

    def _dispersion(self) -> float:
        """Return the squared errors of the documents' seed tokens, over those of Poisson counts."""
        expected = self._fit.doc_topic @ self._fit.topic_word[:, self._words].sum(axis=1)
        expected = normalised(expected + _TINY) * self.hits.sum()
        return float(((self.hits - expected) ** 2).sum() / self.hits.sum())

    def _cooccurrence(self, topic: int) -> float:
        """Return how far the topic's typical words go with the seeds, as a mean by typicality.

        A word has 0 if it is no commoner beside the seeds than in the corpus. It has 1 if it is as
        common there as it would be beside any word that the topic owns to the same degree.
        """
        fit = self._fit
        own, others = self._typicality(topic)
        typical = np.argsort(-others, kind="stable")[:_N_TYPICAL]
        rows, chance = fit.by_word[typical], fit.frequencies[typical]
        votes = np.where(fit.lengths > 1, self.hits, 0)
        beside_seeds = rows @ (normalised(votes + _TINY) / np.maximum(fit.lengths - 1, 1))
        tokens = normalised(fit.doc_topic[:, topic] + np.float64(_TINY))
        beside_topic = rows @ (tokens / np.maximum(fit.lengths, 1))
        expected = self.excess[topic] * (beside_topic - chance)
        cooccurrence = ((beside_seeds - chance) / np.maximum(expected, 1e-12)).clip(0, 1)
        weights = np.append(others[typical], max(own, _TINY))
        return float(np.average(np.append(cooccurrence, 1), weights=weights))

    def _is_diluted(self, topic: int) -> bool:
        """Return whether the seeds' few documents share a topic with more that are unlike them.

        The words of a rare theme are so typical that they outweigh the rest in
        :meth:`_cooccurrence`. Here each token counts once. Two sets of tokens with the word
        distributions p and q are alike by Σ_w p q / p(w) − 1, and the rest of the topic is held
        against how alike those documents are to each other.
        """
        fit = self._fit
        rows = np.flatnonzero(self.hits)
        if not 2 <= len(rows) < _MIN_DOCUMENTS:
            return False
        weights = fit.doc_topic[rows].astype(np.float64)
        phi = fit.topic_word[topic]
        chances = np.outer(weights[:, topic], phi) / (weights @ fit.topic_word + _TINY)
        own = fit.counts[rows].toarray() * chances
        n_tokens = fit.doc_topic[:, topic].sum(dtype=np.float64)
        rest = (n_tokens * phi - own.sum(axis=0)).clip(min=0)
        inside = weights[:, topic].sum() / max(n_tokens, _TINY)
        own[:, self._words] = 0  # the documents were chosen for having these
        rest[self._words] = 0
        rarity = (fit.frequencies > 0) / np.maximum(fit.frequencies, _TINY)
        pooled = own.sum(axis=0)
        n_pairs = pooled.sum() ** 2 - (own.sum(axis=1) ** 2).sum()
        within = (pooled**2 - (own**2).sum(axis=0)) @ rarity / max(n_pairs, _TINY) - 1
        between = (normalised(pooled + _TINY) * normalised(rest + _TINY)) @ rarity - 1
        likeness = np.clip(between / within, 0, 1) if within > 0 else 1.0
        return bool(inside + (1 - inside) * likeness < _MIN_PURITY)

    def _coverage(self, topic: int) -> float:
        """Return the topic's tokens in the seeds' documents, over those if seeds fell at random."""
        tokens = self._fit.doc_topic[:, topic].astype(np.float64)
        rate = self._owned[topic] * self.hits.sum() / tokens.sum()
        return float(tokens[self.hits > 0].sum() / (tokens @ -np.expm1(-rate * tokens)))

    def has_own_theme(self) -> bool:
        """Return whether the seeds' documents share other words that the topics do not predict."""
        return self._distinctness > _MIN_DISTINCTNESS

    @cached_property
    def _distinctness(self) -> float:
        """The χ² a token between those documents and the topics; 0 if chance could give it.

        The residuals of half of those documents are multiplied by the other half's, word by word.
        Chance, and words that one document repeats, leave the sum at 0.
        """
        fit = self._fit
        if len(rows := np.flatnonzero(self.documents)) < 2:
            return 0.0
        is_other = np.ones(fit.counts.shape[1], bool)
        is_other[self._words] = False
        residuals, predictions = [], []
        for half in rows[::2], rows[1::2]:
            seen = fit.counts[half].sum(axis=0)[is_other]
            predicted = (fit.doc_topic[half].sum(axis=0) @ fit.topic_word)[is_other]
            predicted = predicted * seen.sum() / max(predicted.sum(), _TINY)
            residuals.append(seen - predicted)
            predictions.append(predicted)
        scale = predictions[0] + predictions[1] + 1  # the 1 keeps the rarest words from ruling
        agreement = (residuals[0] * residuals[1] / scale).sum()
        error = np.sqrt((predictions[0] * predictions[1] / scale**2).sum())
        if agreement <= _MIN_SIGNIFICANCE * error:
            return 0.0
        return float(4 * agreement / fit.lengths[rows].sum())

    def pull(self) -> Floats:
        """Return the share of each word's tokens in the seeds' documents that is beyond chance."""
        seen = self._fit.counts[np.flatnonzero(self.documents)].sum(axis=0)
        pull = (1 - self._fit.frequencies * seen.sum() / np.maximum(seen, _TINY)).clip(min=0)
        pull[self._words] = 1
        return np.asarray(pull)
