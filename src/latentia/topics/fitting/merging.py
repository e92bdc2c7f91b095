"""Start a fit with extra topics, and merge the ones that belong together.

The usual poor optimum of a topic model spends two topics on one theme and one topic on two, and no
small step leads out of it. With extra topics, every theme gets its own, and the duplicates are
easy to find: merging them costs no likelihood.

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
from scipy.special import xlogy

from latentia.core.arrays import Floats, Integers
from latentia.core.compute.jit import kernel
from latentia.core.compute.threads import ThreadPool

_NEGLIGIBLE = 0.05  # of a token, in a table of expected counts


def n_initial_topics(n_topics: int) -> int:
    """Return how many topics to start with."""
    return n_topics + max(4, n_topics // 2)


def merge(
    doc_topic: Floats | Integers,
    word_topic: Floats | Integers,
    n_topics: int,
    n_kept: int,
    workers: ThreadPool,
    n_fixed: int = 0,
) -> tuple[Integers, Integers]:
    """Greedily merge the first ``n_topics`` columns of two tables of tokens, in place.

    Returns the ``n_kept`` columns that now hold the counts, the largest first, and for each
    original topic the place of its group in that list. The first ``n_fixed`` topics keep their
    places, and are not merged with each other.
    """
    totals = word_topic[:, :n_topics].sum(axis=0, dtype=np.float64)

    def gains_with(topic: int) -> Floats:
        joined = totals + totals[topic]
        whole = xlogy(joined, joined) - xlogy(totals, totals) - xlogy(totals[topic], totals[topic])
        by_word, by_document = -whole, -whole
        _add_overlaps(word_topic, topic, by_word)
        _add_overlaps(doc_topic, topic, by_document)
        gains = -by_word * by_document / np.maximum(whole, _NEGLIGIBLE)
        gains[(group != np.arange(n_topics)) | (group == topic)] = -np.inf
        gains[: n_fixed * (topic < n_fixed)] = -np.inf
        return np.asarray(gains)

    group = np.arange(n_topics)  # each topic's first member
    gains = np.array(list(workers.map(gains_with, range(n_topics))))
    for _ in range(n_topics - n_kept):
        first, second = sorted(divmod(int(gains.argmax()), n_topics))
        for table in (doc_topic, word_topic, totals[None]):
            table[:, first] += table[:, second]
            table[:, second] = 0
        group[group == second] = first
        gains[second] = gains[:, second] = -np.inf
        gains[first] = gains[:, first] = gains_with(first)
    kept = np.unique(group)
    kept[n_fixed:] = kept[n_fixed:][np.argsort(-totals[kept[n_fixed:]], kind="stable")]
    number = np.zeros(n_topics, np.int64)
    number[kept] = np.arange(n_kept)
    return kept, number[group]


@kernel
def _add_overlaps(table: Floats | Integers, topic: int, gains: Floats) -> None:
    """Add Σ_rows h(table[row, topic], table[row, k]) to ``gains[k]``."""
    for row in range(len(table)):
        x = np.float64(table[row, topic])
        if x > _NEGLIGIBLE:
            for k in range(len(gains)):
                y = np.float64(table[row, k])
                if y > _NEGLIGIBLE:
                    gains[k] += x * math.log(1 + y / x) + y * math.log(1 + x / y)
