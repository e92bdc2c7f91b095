"""Learn a Dirichlet prior from a table of counts, by a fixed-point iteration.

    α_k ← α_k Σ_d (ψ(n_dk + α_k) − ψ(α_k)) / Σ_d (ψ(n_d + Σα) − ψ(Σα))

It is from Minka (2000), "Estimating a Dirichlet distribution". Only how often each count occurs
matters, so a table is first reduced to a histogram (Wallach 2008).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.compute.jit import kernel

_SMALL = 256  # counts below this are pooled; the few above it are listed one by one
_STEPS, _PREDICTIVE_STEPS = 16, 4  # need not converge, as the next update goes on from there
#: Documents' worth of evidence that a topic's α is the mean. With under ten documents to a topic,
#: some α would else drift towards zero, and several times as many topics starve.
POOLING = 5.0
WARM_SHARE = 0.2  # of the tokens, added by a warm prior: few enough for topics to form
WARM_MAX_BETA = 0.3  # much more would drown the counts of all but the commonest words
_MIN_PRIOR = 1e-5  # keeps a topic with no tokens possible
_MAX_OUTSIDE = 0.75  # leaves some of β where nearly every word occurs once
_RATE = 0.01  # of an exponential hyperprior, which keeps a prior finite on structureless data


@dataclass(frozen=True)
class CountHistogram:
    """Draws from a Dirichlet-multinomial, and the parameter that governs each non-zero count."""

    parameter: Integers
    count: Integers
    repeats: Integers
    total: Floats  # the distinct sizes of the draws
    total_repeats: Integers
    sharing: int  # how many categories share each parameter

    def log_likelihood(self, prior: Floats) -> float:
        """Return the log probability of the draws, each as a sequence."""
        own, mass = prior[self.parameter], self.sharing * prior.sum()
        cells = self.repeats * (gammaln(self.count + own) - gammaln(own))
        draws = self.total_repeats * (gammaln(self.total + mass) - gammaln(mass))
        return float(cells.sum() - draws.sum())

    def improve(self, prior: Floats, pooling: float = 0.0) -> Floats:
        """Move ``prior`` towards the one that makes the draws most probable.

        ``pooling`` is the shape of a gamma hyperprior that draws each value to their mean.
        """
        for _ in range(_STEPS):
            own, mass = prior[self.parameter], self.sharing * prior.sum()
            cells = self.repeats * (digamma(self.count + own) - digamma(own))
            draws = self.total_repeats * (digamma(self.total + mass) - digamma(mass))
            gain = np.bincount(self.parameter, cells, len(prior))
            prior = stepped(prior, prior * gain, self.sharing * draws.sum(), pooling)
        return prior


def stepped(alpha: Floats, gains: Floats, cost: float, pooling: float = POOLING) -> Floats:
    """Take a fixed-point step. ``gains`` is α_k times its numerator, ``cost`` its denominator."""
    rate = cost + _RATE + pooling / alpha.mean()
    return np.asarray(np.maximum((gains + pooling) / rate, _MIN_PRIOR))


def predictive(beta: float, known: Floats, new: Floats) -> float:
    """Move β towards the one under which ``known`` words × topics counts predict ``new`` ones."""
    cells = np.flatnonzero(new != 0)
    before, seen = known.take(cells), new.take(cells)
    totals, sizes = known.sum(axis=0, dtype=np.float64), new.sum(axis=0)
    if not (len(cells) and totals.any()):
        return beta
    for _ in range(_PREDICTIVE_STEPS):
        gain = float((seen / (before + beta)).sum())
        cost = len(known) * float((sizes / (totals + len(known) * beta)).sum())
        beta = max(beta * gain / (cost + _RATE), _MIN_PRIOR)
    return beta


def _cells(table: Integers | Counts, n_tokens: int) -> tuple[Integers, Integers, Integers]:
    """Return a topic, a count, and how often they go together, in a full table or a sparse one."""
    n_topics = table.shape[1]
    if isinstance(table, np.ndarray):
        pooled = np.zeros((_SMALL, n_topics), np.int64)
        # A cell may count one more than its tokens, where a chain has admitted a document.
        large = np.empty((n_tokens // (_SMALL - 1) + 1, 2), np.int64)
        large = large[: _pool(table, pooled, large)]
    else:
        is_small = table.data < _SMALL
        places = table.data[is_small] * n_topics + table.indices[is_small]
        pooled = np.bincount(places, minlength=_SMALL * n_topics).reshape(_SMALL, n_topics)
        large = np.column_stack([table.indices[~is_small], table.data[~is_small]])
    count, topic = np.nonzero(pooled[1:])
    return (
        np.concatenate([topic, large[:, 0]]),
        np.concatenate([count + 1, large[:, 1]]),
        np.concatenate([pooled[count + 1, topic], np.ones(len(large), np.int64)]),
    )


def document_histogram(doc_topic: Integers | Counts, lengths: Floats) -> CountHistogram:
    """Reduce a documents × topics table, for a prior with one value a topic."""
    cells = _cells(doc_topic, int(lengths.sum()))
    return CountHistogram(*cells, *np.unique(lengths, return_counts=True), sharing=1)


def learned_from(
    doc_topic: Floats, word_topic: Floats, alpha: Floats, beta: float
) -> tuple[Floats, float]:
    """Go from α and β to those of a sample that has about these tokens by topic."""
    by_document, by_word = (
        np.diff(np.rint(table.cumsum(axis=1)), prepend=0).astype(np.int32)
        for table in (doc_topic, word_topic)
    )
    documents = document_histogram(by_document, by_document.sum(axis=1, dtype=np.float64))
    words = word_histogram(by_word, by_word.sum(axis=0))
    for _ in range(_PREDICTIVE_STEPS):
        alpha, beta = documents.improve(alpha, POOLING), float(words.improve(np.array([beta]))[0])
    return alpha, beta


def word_histogram(word_topic: Integers | Counts, totals: Integers) -> CountHistogram:
    """Reduce a words × topics table, for a prior with one value shared by all words."""
    _, count, repeats = _cells(word_topic, int(totals.sum()))
    count, place = np.unique(count, return_inverse=True)
    repeats = np.bincount(place, repeats).astype(np.int64)
    sizes = np.unique(totals.astype(np.float64), return_counts=True)
    return CountHistogram(np.zeros_like(count), count, repeats, *sizes, word_topic.shape[0])


def within_vocabulary(word_topic: Floats, beta: float) -> tuple[Floats, float]:
    """Correct expected counts and a learned β for a vocabulary that is only the words seen.

    β has learned how often a token is new to its topic, which by Good and Turing's argument is how
    often a cell of the table is one. But a word seen once was new to the whole corpus, and the next
    such word will be outside the vocabulary, unless that has unseen words to spare. Such words'
    share of the ones is taken off β, and off each word's count. It matters in a small corpus.
    """
    totals = word_topic.sum(axis=1, keepdims=True)
    n_once, n_unseen = (np.count_nonzero(np.rint(totals) == count) for count in (1, 0))
    if n_once <= n_unseen:
        return word_topic, beta
    n_ones = float(np.minimum(word_topic, 2 - word_topic).clip(min=0).sum(dtype=np.float64))
    outside = min(_MAX_OUTSIDE, (n_once - n_unseen) / n_ones)
    return word_topic * (1 - outside / np.maximum(totals, 1)), beta * (1 - outside)


@kernel
def _pool(table: Integers, pooled: Integers, large: Integers) -> int:
    n_large = 0
    for row in range(table.shape[0]):
        for topic in range(table.shape[1]):
            count = table[row, topic]
            if count < _SMALL:
                pooled[np.uint64(count), topic] += 1
            else:
                large[n_large, 0], large[n_large, 1] = topic, count
                n_large += 1
    return n_large
