"""Find the words that a group uses more within a topic, or that rise or fall along a number.

Each word's rate among a document's tokens in the topic is regressed on the group or the number,
with the other covariates, and with weights that are those tokens. By the theorem of Frisch and
Waugh, that takes only what the others leave of the one column, whichever the word.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import stdtr

from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.errors import listed
from latentia.core.validation import check_int
from latentia.effects.notes import caution
from latentia.effects.refits.topic_fit import TopicFit
from latentia.effects.regression.least_squares import Estimates, q_values
from latentia.effects.tables import Records
from latentia.effects.words.setting import Projection, Setting
from latentia.effects.words.tokens import topic_tokens
from latentia.views.results import Rows

_COLUMNS = [
    *("topic", "group", "word", "rate", "estimate", "standard_error", "lower", "upper"),
    *("p_value", "q_value", "measure"),
]
N_LISTED = 10  # words of each group
_LEAST_TOKENS = 5.0  # of a word in the topic, for it to be tested
_LEAST_LEFT = 1e-8  # of a column's variance, for it to be told from the other covariates


def distinctive(fit: TopicFit, topic: int, setting: Setting, n: int, notes: list[str]) -> Records:
    """Return the ``n`` clearest words of each group, or those that rise and those that fall."""
    n = check_int("n", n)
    tokens = topic_tokens(fit, topic, setting)
    sizes = tokens.sum(axis=1)
    words = np.flatnonzero(tokens.sum(axis=0) >= _LEAST_TOKENS)
    if not len(words):
        return Rows([], _COLUMNS)
    tokens = tokens[:, words]
    clusters = np.unique(fit.sample.clusters[setting.known], return_inverse=True)[1]
    others = Projection(setting.others, sizes)

    def compared(label: object, column: Floats, inside: Floats) -> pd.DataFrame | None:
        centred = column - np.average(column, weights=sizes)
        left = centred - others.fitted(centred)
        if not inside @ sizes or sizes @ left**2 <= _LEAST_LEFT * (sizes @ centred**2):
            return None
        rates = inside @ tokens / (inside @ sizes)
        figures = _slopes(tokens, sizes, left, clusters).columns(fit.level)
        return pd.DataFrame({"group": label, "word": words, "rate": rates} | figures)

    if setting.numbers is None:
        labels = setting.labels
        marks = setting.members.toarray().T
        parts = list(map(compared, labels, marks, marks))
    else:
        labels = ["rising", "falling"]
        parts = [compared(None, setting.numbers, np.ones(len(sizes)))]
    if all(part is None for part in parts):
        raise setting.inseparable()
    if skipped := [label for label, part in zip(labels, parts, strict=False) if part is None]:
        caution(
            notes,
            f"Groups with no tokens in the topic, or none to be compared with: {listed(skipped)}.",
        )
    table = pd.concat([part for part in parts if part is not None], ignore_index=True)
    if setting.numbers is not None:
        table["group"] = np.where(table["estimate"] > 0, *labels)
    table["q_value"] = q_values(table["p_value"].to_numpy())
    if not (table["q_value"] <= 1 - fit.level).any():
        _check_clusters(np.bincount(clusters, sizes).astype(float), len(words), fit.level, notes)
    table["word"] = [fit.measurement.topics.words[word] for word in table["word"]]
    table["topic"] = topic
    table["measure"] = "word's share of the topic's tokens"
    ranked = table[_COLUMNS].sort_values("p_value", kind="stable")
    if setting.numbers is None:
        ranked = ranked[ranked["estimate"] > 0]
    best = [ranked[ranked["group"] == label].head(n).to_dict("records") for label in labels]
    return Rows([row for rows in best for row in rows], _COLUMNS)


def _slopes(tokens: Counts, sizes: Floats, column: Floats, clusters: Integers) -> Estimates:
    """Regress each word's rate on a column whose mean over the tokens is zero.

    The variance is the larger of a clustered one and one pooled over the column's two sides: the
    first is too small for a word that a small group happens to lack.
    """
    rates = tokens.sum(axis=0) / sizes.sum()

    def squares(factors: Floats, units: Integers) -> Floats:
        members = csr_array((factors, (units, np.arange(len(units)))))
        observed, expected = members @ tokens, members @ sizes
        total = observed.power(2).sum(axis=0) - 2 * rates * (observed.T @ expected)
        return np.asarray(total + rates**2 * (expected @ expected))

    scale = sizes @ column**2
    sides = 2 * clusters + (column > 0)
    pooled = scale / sizes.sum() * squares(np.ones(len(sizes)), sides)
    variance = np.maximum(squares(column, clusters), pooled).clip(min=0)
    freedom = np.full(len(rates), float(clusters.max()))
    return Estimates(column @ tokens / scale, variance / scale**2, freedom)


def _check_clusters(sizes: Floats, n_words: int, level: float, notes: list[str]) -> None:
    """Warn if no word could stand out alone, given each cluster's tokens in the topic.

    A sum of G equal terms is at most √G of its own errors, and unequal ones count as fewer.
    """
    n_equal = max(2, round(sizes.sum() ** 2 / (sizes @ sizes)))
    least = 2 * stdtr(len(sizes) - 1, -np.sqrt(n_equal))
    if least * n_words > 1 - level:
        caution(
            notes,
            f"There are too few clusters to find anything: this topic's tokens lie in about "
            f"{n_equal}, so a p-value can hardly be under {least:.2g}, and {n_words:,} words are "
            "tested. That none stands out does not show that they are used alike.",
        )
