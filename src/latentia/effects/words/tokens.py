"""The tokens of each word that belong to one topic, in each document.

A token counts for a topic by its probability of belonging to it, given the document's other tokens
(the CVB0 update of Asuncion et al. 2009). Each document has a prior with the mean weights that its
covariates predict. With one prior for all, a group that has more of another topic would seem to use
that topic's words.
"""

import numpy as np
from scipy.sparse import csr_array, hstack

from latentia.core.arrays import Counts, Csr, Floats, csr, normalised
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.effects.refits.topic_fit import TopicFit
from latentia.effects.words.setting import Projection, Setting
from latentia.text.counts import canonical

_STEPS = 12  # of the update, for each document
_LEAST_SHARE = 1e-3  # of a prior: an unbiased mean weight can be negative


def topic_tokens(fit: TopicFit, topic: int, setting: Setting) -> Counts:
    """Return a topic's expected counts in a setting's rows, times their survey weights."""
    measured, known = fit.measurement, setting.known
    rows = fit.sample.rows[known]
    design = hstack([setting.members, setting.others], format="csr")
    projection = Projection(design, fit.sample.weights[known])
    means = projection.fitted(np.nan_to_num(measured.as_given[rows]))
    priors = measured.concentration * normalised(means.clip(min=_LEAST_SHARE))
    counts = canonical(measured.counts[rows])
    word_topic = np.ascontiguousarray(measured.topic_word.T)
    parts = _responsibilities(csr(counts), word_topic, np.ascontiguousarray(priors), topic)
    tokens = csr_array((parts * counts.data, counts.indices, counts.indptr), counts.shape)
    return tokens.multiply(fit.sample.survey_weights[known, None]).tocsr()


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
