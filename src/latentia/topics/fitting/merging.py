"""Start a fit with extra topics, and merge the ones that belong together.

The usual poor optimum of a topic model spends two topics on one theme and one topic on two, and no
small step leads out of it. With extra topics, every theme gets its own, and the duplicates are
easy to find: merging them costs no likelihood. So this recovers themes of unequal sizes more
closely. It does not keep topics from starving.

With h(x, y) = (x + y) log(x + y) − x log x − y log y, it takes H = h(n_a, n_b) nats to say which of
two topics each of their tokens has. The tokens' words tell W of those, and their documents D:

    W = H − Σ_w h(n_wa, n_wb),    D = H − Σ_d h(n_da, n_db).

A merge loses what the documents tell of the words by way of the two topics, which is at most the
lesser of W and D, and about W D / H. It is free where the two have the same words, or the same
documents. The change in log p(words, topics), H − W − D, would not serve: it rewards any merge of
large topics that share documents, and on long documents that builds one giant topic.

This is the merge move of Ueda, Nakano, Ghahramani and Hinton (2000), "SMEM algorithm for mixture
models", with the likelihood itself as its criterion.
"""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from latentia.core.arrays import Counts, Csr, Floats, Integers, csr
from latentia.core.compute.jit import kernel
from latentia.core.compute.threads import ThreadPool

_NEGLIGIBLE = 0.05  # of a token; without such cells, a table of expected counts is sparse
_OUTWEIGHS = 1.5  # times a topic's tokens; two parts of one theme may be about level
_X_LOG_X = xlogy(np.arange(2048.0), np.arange(2048.0))  # spares most whole counts a logarithm


def n_initial_topics(n_topics: int) -> int:
    """Return how many topics to start with."""
    return n_topics + max(4, n_topics // 2)


def tokens_in(expected: Floats) -> Counts:
    """Return a table of expected counts without those that are too small to matter."""
    return csr_array(np.where(expected > _NEGLIGIBLE, expected, 0))


def joined(table: Floats, groups: Integers, n_groups: int) -> Floats:
    """Add up the columns of each group that :func:`merge` made."""
    entries = np.ones(len(groups), table.dtype), (np.arange(len(groups)), groups)
    return np.ascontiguousarray(table @ csr_array(entries, (len(groups), n_groups)))


class _Table:
    """Tokens by row and topic, with the rows that each topic has."""

    def __init__(self, tokens: Counts) -> None:
        counts = tokens.data.astype(np.float64)
        self._matrix = tokens.indptr.astype(int), tokens.indices.astype(np.int32), counts
        self._terms = xlogy(counts, counts)
        starts, rows, values = csr(csr_array(self._matrix[::-1], tokens.shape).tocsc())
        self._rows = np.split(rows.astype(int), starts[1:-1])
        self._values = np.split(values, starts[1:-1])

    def overlaps(self, topic: int) -> Floats:
        """Return Σ_rows h(n_row,topic, n_row,k) for every k."""
        sums = np.zeros(len(self._rows))
        _add_overlaps(self._matrix, self._terms, self._rows[topic], self._values[topic], sums)
        return sums

    def join(self, first: int, second: int) -> None:
        """Give the second topic's tokens to the first."""
        self._rows[first] = rows = np.union1d(self._rows[first], self._rows[second])
        self._values[first] = np.empty(len(rows))
        _join(self._matrix, self._terms, rows, first, second, self._values[first])


def merge(
    doc_topic: Counts, word_topic: Counts, n_kept: int, workers: ThreadPool, n_fixed: int = 0
) -> Integers:
    """Greedily merge the columns of two sparse tables of tokens, and return each one's group.

    The ``n_kept`` groups are numbered by falling size. The first ``n_fixed`` topics keep their
    places, and are not merged with each other. Only as a last resort does one take in a topic that
    outweighs it: a small topic is cheap to merge with anything, and would be lost in it.
    """
    n_topics = word_topic.shape[1]
    totals = word_topic.sum(axis=0, dtype=np.float64)
    documents, words = _Table(doc_topic), _Table(word_topic)

    def gains_with(topic: int) -> Floats:
        both = totals + totals[topic]
        whole = xlogy(both, both) - xlogy(totals, totals) - xlogy(totals[topic], totals[topic])
        by_word, by_document = whole - words.overlaps(topic), whole - documents.overlaps(topic)
        gains = -by_word * by_document / np.maximum(whole, _NEGLIGIBLE)
        if topic < n_fixed:
            gains[totals > _OUTWEIGHS * totals[topic]] -= totals.sum()
            gains[:n_fixed] = -np.inf
        else:
            gains[:n_fixed][totals[topic] > _OUTWEIGHS * totals[:n_fixed]] -= totals.sum()
        gains[(group != np.arange(n_topics)) | (group == topic)] = -np.inf
        return np.asarray(gains)

    group = np.arange(n_topics)  # each topic's first member
    gains = np.fromiter(workers.map(gains_with, range(n_topics)), (np.float32, n_topics), n_topics)
    best = gains.max(axis=1)  # never too low; checked when it comes out on top
    for _ in range(n_topics - n_kept):
        while best[topic := int(best.argmax())] > gains[topic].max():
            best[topic] = gains[topic].max()
        first, second = sorted((topic, int(gains[topic].argmax())))
        documents.join(first, second)
        words.join(first, second)
        totals[first] += totals[second]
        group[group == second] = first
        gains[second] = gains[:, second] = -np.inf
        gains[first] = gains[:, first] = gains_with(first)
        best[first] = gains[first].max()
    kept = np.unique(group)
    kept[n_fixed:] = kept[n_fixed:][np.argsort(-totals[kept[n_fixed:]], kind="stable")]
    number = np.zeros(n_topics, np.int64)
    number[kept] = np.arange(n_kept)
    return number[group]


@kernel
def _add_overlaps(table: Csr, terms: Floats, rows: Integers, own: Floats, sums: Floats) -> None:
    """Add h(own, n_row,k) to ``sums[k]`` for these rows. ``terms`` is x log x of each entry."""
    indptr, indices, data = table
    for place in range(len(rows)):
        x = own[place]
        own_term = x * math.log(x)
        for entry in range(np.uint64(indptr[rows[place]]), np.uint64(indptr[rows[place] + 1])):
            both = x + data[entry]
            whole = np.uint64(min(int(both), len(_X_LOG_X) - 1))
            term = _X_LOG_X[whole] if np.int64(whole) == both else both * math.log(both)
            sums[np.uint32(indices[entry])] += term - own_term - terms[entry]


@kernel
def _join(table: Csr, terms: Floats, rows: Integers, first: int, second: int, own: Floats) -> None:
    """Leave each row with one entry for the two topics, and write its count to ``own``."""
    indptr, indices, data = table
    for place in range(len(rows)):
        tokens, last = 0.0, 0
        for entry in range(indptr[rows[place]], indptr[rows[place] + 1]):
            if indices[entry] == first or indices[entry] == second:
                tokens, last = tokens + data[entry], entry
                indices[entry] = second  # whose sums are not looked at again
        indices[last], data[last], terms[last] = first, tokens, tokens * math.log(tokens)
        own[place] = tokens
