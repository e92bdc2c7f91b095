"""Measure how each topic lies in the documents, for the checks in :mod:`.health`.

The measures of words compare the counts with what chance would give at these documents' lengths,
so they read alike for tweets and for books. With n_da the count of word a in document d, and n_a
its total among N tokens:

    meetings     Σ_d n_da n_db / (n_d − 1)                              chance: n_a n_b / N
    dispersion   Σ_d (n_da − r n_db)² / r (n_a + n_b), r = n_a / n_b    chance: 1

Dividing by the length gives each token one vote, so that a long document cannot outvote the rest.
The words of a theme meet more often than by chance, but in proportions that vary. The words of a
repeated text keep their proportions, so their dispersion is near 0.
"""

from dataclasses import dataclass

import msgspec
import numpy as np
from scipy.special import rel_entr

from latentia.core.arrays import Counts, Floats, Integers, normalised
from latentia.core.storage.records import Amount, Share
from latentia.text.corpus import Describe

#: A document that has more than this share of a topic's tokens is its owner.
MAX_OWNED = 0.5
#: How many of a topic's likeliest words are examined: those that a reader sees, and for a repeated
#: text twice as many, since it may share the topic with a theme.
_N_COHERENT = 10
_N_REPEATED = 20
_MAX_DISPERSION = 0.3  # of words that keep their proportions; chance gives 1
#: Fewer words, or fewer documents, may keep their proportions as a name or a phrase does.
_MIN_REPEATED_WORDS = 5
_MIN_COPIES = 5


class Evidence(msgspec.Struct, frozen=True):
    """One topic in some documents."""

    #: The largest share of the topic's tokens that one document has.
    owned: Share
    #: KL(p(d | topic) ‖ p(d)), which is 0 if every document has the topic in the same proportion.
    unevenness: Amount
    #: The share of its pairs of words that beat chance by a standard deviation, if that is known.
    associated: Share | None
    #: The columns of those of its words that come from a repeated text.
    repeated: list[int]
    #: The code of a language, if what sets the topic's documents apart is that they are in it.
    language: str | None = None


@dataclass(frozen=True)
class Assignments:
    """Some rows of a corpus, with their counts and with their tokens by topic."""

    rows: Integers
    counts: Counts
    doc_topic: Floats | Integers
    #: The share of the corpus that they are a sample of.
    share: float = 1.0

    def owners(self, describe: Describe) -> list[str | None]:
        """Return the id of the document that has most of each topic to itself, where one does."""
        most = self.doc_topic.max(axis=0)
        totals = self.doc_topic.sum(axis=0, dtype=float)
        owners: list[str | None] = [None] * len(totals)
        for topic in np.flatnonzero(self.share * most > MAX_OWNED * totals):
            owners[topic] = describe(int(self.rows[self.doc_topic[:, topic].argmax()]))[0]
        return owners


def gather(assigned: Assignments, topic_word: Floats) -> list[Evidence]:
    """Measure every topic."""
    counts = assigned.counts
    lengths, totals = counts.sum(axis=1), counts.sum(axis=0)
    sizes, frequencies = normalised(lengths), normalised(totals)
    votes = (lengths > 1) / np.maximum(lengths - 1, 1)
    by_word = counts.tocsc()
    is_whole = bool((counts.data == np.rint(counts.data)).all())  # weights follow no law of chance
    places = np.empty(len(lengths), np.int64)
    is_seen = totals > 0
    n_paired = lengths[lengths > 1].sum()
    n_votes = votes @ lengths

    def products(words: Integers, weights: Floats | None = None) -> Floats:
        part = by_word[:, words]
        entries = np.arange(part.nnz)
        places[part.indices] = entries  # one entry stands for each document
        rows = part.indices[places[part.indices] == entries]
        places[rows] = entries[: len(rows)]
        table = np.zeros((len(words), len(rows)))
        table[np.repeat(range(len(words)), np.diff(part.indptr)), places[part.indices]] = part.data
        return np.asarray(table @ (table if weights is None else table * weights[rows]).T)

    records = []
    for tokens, phi in zip(assigned.doc_topic.T, topic_word, strict=True):
        shares = normalised(tokens) if tokens.any() else sizes
        users = np.flatnonzero((shares > 0) & (sizes > 0))
        unevenness = max(0.0, float(rel_entr(shares[users], sizes[users]).sum()))
        associated = None
        repeated = []
        if is_whole:
            words = _likeliest(phi * is_seen, _N_REPEATED)
            repeated = words[_in_lockstep(products(words), totals[words])].tolist()
            words = _likeliest(phi * (is_seen & (phi > frequencies)), _N_COHERENT)
            if len(words) > 1 and n_votes:
                both = np.outer(frequencies[words], frequencies[words])
                chance = both * n_paired + np.sqrt(both * n_votes)
                associated = _share_above(products(words, votes), chance, phi[words])
        owned = float(shares.max()) * assigned.share
        records.append(Evidence(owned, unevenness, associated, repeated))
    return records


def _likeliest(phi: Floats, n_words: int) -> Integers:
    """Return up to so many possible words, the likeliest first."""
    words = np.flatnonzero(phi > phi.mean())  # few, and without the ties that slow a partition
    if len(words) < n_words:
        words = np.flatnonzero(phi)
    if len(words) > n_words:
        words = words[phi[words] >= np.partition(phi[words], -n_words)[-n_words]]
    return words[np.argsort(-phi[words], kind="stable")[:n_words]]


def _share_above(meetings: Floats, chance: Floats, phi: Floats) -> float:
    """Return the share of the pairs, by probability, that meet more often than ``chance``."""
    weights = np.triu(np.outer(phi, phi), 1)
    return min(1.0, float(weights[meetings > chance].sum() / weights.sum()))


def _in_lockstep(products: Floats, totals: Floats) -> Integers:
    """Return the largest group of words that keep their proportions to one of them."""
    squares = products.diagonal()
    ratios = totals[:, None] / totals
    residuals = squares[:, None] - 2 * ratios * products + ratios**2 * squares
    steady = residuals < _MAX_DISPERSION * ratios * (totals[:, None] + totals)
    steady &= totals**2 >= _MIN_COPIES * squares  # the effective number of documents with the word
    group = np.flatnonzero(max(steady, key=np.sum, default=[]))
    return group if len(group) >= _MIN_REPEATED_WORDS else group[:0]
