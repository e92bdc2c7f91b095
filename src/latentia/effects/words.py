"""The words that groups use at different rates within one topic.

A token counts for a topic by its probability of belonging to it, given the document's other tokens
(the CVB0 update of Asuncion et al. 2009). Each group has a prior with its own mean weights. With
one prior for all, a group that has more of another topic would seem to use that topic's words.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from latentia.core.arrays import Counts, Csr, Floats, Integers, csr, normalised
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.core.errors import LatentiaError
from latentia.core.validation import check_int
from latentia.effects.refits.topic_fit import TopicFit
from latentia.effects.regression.least_squares import Estimates, q_values
from latentia.effects.tables import Records
from latentia.text.counts import canonical
from latentia.topics.codebook import number_of
from latentia.views.results import Rows

_STEPS = 12  # of the update, for each document
_LEAST_TOKENS = 5.0  # of a word in the topic, for it to be tested
_MAX_GROUPS = 50  # a column with more values is hardly one of labels
_LEAST_SHARE = 1e-3  # of a group's prior: an unbiased mean weight can be negative


def distinctive(fit: TopicFit, topic: int | str, by: str, n: int) -> Records:
    """Return the ``n`` words of a topic that each group most clearly uses more than the rest."""
    topics = fit.measurement.topics
    k = number_of(topic, topics.names)
    n = check_int("n", n)
    cells = fit.sample.covariates.read(by, as_labels=True)[fit.sample.rows]
    labels = pd.Categorical(cells).remove_unused_categories()
    if not 2 <= len(labels.categories) <= _MAX_GROUPS:
        raise LatentiaError(
            f"Words are compared between 2 to {_MAX_GROUPS} groups, and {by!r} has "
            f"{len(labels.categories):,}. Use a column of labels."
        )
    known = np.flatnonzero(labels.codes >= 0)
    groups = labels.codes[known]
    tokens = _topic_tokens(fit, k, known, groups)
    found = []
    for group, label in enumerate(labels.categories.tolist()):
        inside = (groups == group).astype(float)
        words, rates, estimates = _differences(tokens, inside, fit.sample.clusters[known])
        columns = {"topic": k, "group": label, "word": words, "rate": rates}
        found.append(pd.DataFrame(columns | estimates.columns(fit.level)))
    table = pd.concat(found, ignore_index=True)
    table["q_value"] = q_values(table["p_value"].to_numpy())
    table["word"] = [topics.words[word] for word in table["word"]]
    ranked = table[table["estimate"] > 0].sort_values("p_value", kind="stable")
    best = pd.concat(ranked[ranked["group"] == label].head(n) for label in labels.categories)
    return Rows(best.to_dict("records"), list(table.columns))


def _topic_tokens(fit: TopicFit, topic: int, known: Integers, groups: Integers) -> Counts:
    """Return a topic's expected counts in some of the sample's rows, times their survey weights."""
    measured = fit.measurement
    rows = fit.sample.rows[known]
    weights = np.nan_to_num(measured.as_given[rows]) * fit.sample.weights[known, None]
    means = np.array([weights[groups == group].sum(axis=0) for group in range(groups.max() + 1)])
    priors = measured.concentration * normalised(normalised(means).clip(min=_LEAST_SHARE))
    counts = canonical(measured.counts[rows])
    word_topic = np.ascontiguousarray(measured.topic_word.T)
    parts = _responsibilities(csr(counts), word_topic, priors[groups], topic)
    tokens = csr_array((parts * counts.data, counts.indices, counts.indptr), counts.shape)
    return tokens.multiply(fit.sample.survey_weights[known, None]).tocsr()


def _differences(
    tokens: Counts, inside: Floats, clusters: Integers
) -> tuple[Integers, Floats, Estimates]:
    """Compare the words' rates in the documents that ``inside`` marks with those in the others.

    Return the words that were tested, their rates inside, and the differences. The variance is the
    larger of a clustered one and one pooled over both sides: the first is too small for a word
    that a small group happens to lack.
    """
    totals = tokens.sum(axis=0)
    sizes = tokens.sum(axis=1)
    words = np.flatnonzero(totals >= _LEAST_TOKENS)
    tokens = tokens[:, words]
    rates = totals[words] / sizes.sum()
    share = inside @ sizes / sizes.sum()

    def squares(factors: Floats, units: Integers) -> Floats:
        members = csr_array((factors, (units, np.arange(len(units)))))
        observed, expected = members @ tokens, members @ sizes
        total = observed.power(2).sum(axis=0) - 2 * rates * (observed.T @ expected)
        return np.asarray(total + rates**2 * (expected @ expected))

    pooled = share * (1 - share) * squares(np.ones(len(sizes)), 2 * clusters + inside.astype(int))
    variance = np.maximum(squares(inside - share, clusters), pooled).clip(min=0)
    scale = sizes.sum() * share * (1 - share)
    freedom = np.full(len(words), float(clusters.max()))
    found = Estimates((inside - share) @ tokens / scale, variance / scale**2, freedom)
    return words, inside @ tokens / (inside @ sizes), found


@kernel
def _responsibilities(matrix: Csr, word_topic: Floats, priors: Floats, topic: int) -> Floats:
    (indptr, indices, data), n_topics = matrix, priors.shape[1]
    result, new = zeros(len(data), np.float64), zeros(n_topics, np.float64)
    for row in range(len(priors)):
        start, stop = indptr[row], indptr[row + 1]
        parts, held = zeros((stop - start, n_topics), np.float64), zeros(n_topics, np.float64)
        for _ in range(_STEPS):
            for entry in range(start, stop):
                own, count, total = parts[entry - start], data[entry], 1e-300
                for k in range(n_topics):
                    others = max(held[k] - min(count, 1.0) * own[k], 0.0)
                    new[k] = word_topic[indices[entry], k] * (priors[row, k] + others)
                    total += new[k]
                for k in range(n_topics):
                    held[k] += count * (new[k] / total - own[k])
                    own[k] = new[k] / total
                result[entry] = own[topic]
    return result
