"""Follow some words of a topic through the periods of a date or a number, or through groups."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import hstack
from scipy.special import stdtrit

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.effects.refits.topic_fit import TopicFit
from latentia.effects.regression.least_squares import Regression
from latentia.effects.tables import Grid, Records
from latentia.effects.words.comparing import distinctive
from latentia.effects.words.setting import Setting
from latentia.effects.words.tokens import topic_tokens
from latentia.io.tables import distinct_names
from latentia.views.results import Rows

_N_SHOWN = 6  # words, unless some are named
_LEAST_TOKENS = 5.0  # of a period in the topic; with fewer, it is left out
_LEAST_SIZE = 1e-6  # tokens of a document in the topic, for it to have a rate


def chosen_words(fit: TopicFit, topic: int, setting: Setting, words: Any) -> list[str]:
    """Return the words that are named, or by default those that differ most clearly."""
    if words is None:
        n_each = -(-_N_SHOWN // (2 if setting.numbers is not None else len(setting.labels)))
        words = [row["word"] for row in distinctive(fit, topic, setting, n_each, [])]
    elif isinstance(words, str) or not isinstance(words, Iterable):
        words = [words]
    known = set(fit.measurement.topics.words)
    named = [word if word in known else word.lower() for word in map(str, words)]
    if odd := [word for word in named if word not in known]:
        raise LatentiaError(f"The model has no word {odd[0]!r}. Spell it as top_words does.")
    if not named:
        raise LatentiaError(f"Topic {topic} has too few tokens for any word to be followed.")
    return list(dict.fromkeys(named))


def rates(fit: TopicFit, topic: int, setting: Setting, words: list[str]) -> Grid:
    """Return periods × words: each rate, were the other covariates as in the whole topic."""
    tokens = topic_tokens(fit, topic, setting)
    sizes = tokens.sum(axis=1)
    setting = setting.evened(sizes, fit.sample.clusters[setting.known])
    totals = np.bincount(setting.groups, sizes).astype(float)
    rows = np.flatnonzero((sizes > _LEAST_SIZE) & (totals[setting.groups] >= _LEAST_TOKENS))
    if not len(rows):
        raise LatentiaError(f"Topic {topic} has too few tokens for any word to be followed.")
    present = np.unique(setting.groups[rows])
    columns = [fit.measurement.topics.words.index(word) for word in words]
    responses = tokens[rows][:, columns].toarray() / sizes[rows, None]
    others = setting.others[rows][:, 1:]
    others = others[:, _independent(setting.others[rows], sizes[rows])[1:] - 1]
    design = hstack([setting.members[rows][:, present], others], format="csr")
    clusters = np.unique(fit.sample.clusters[setting.known[rows]], return_inverse=True)[1]
    survey = fit.sample.survey_weights[setting.known[rows]]
    names = [""] * design.shape[1]
    try:
        regression = Regression(design, names, clusters, survey, sizes[rows] / survey)
    except LatentiaError:
        raise setting.inseparable() from None
    means = np.tile(sizes[rows] @ others / sizes[rows].sum(), (len(present), 1))
    found = regression.estimate(
        np.hstack([np.eye(len(present)), means]), *regression.solve(responses)
    )
    estimate = found.estimate.clip(0, 1)
    quantile = stdtrit(found.degrees_of_freedom, (1 + fit.level) / 2)
    lower, upper = _interval(estimate, found.variance, totals[present, None], quantile)
    figures = {"estimate": estimate, "lower": lower, "upper": upper}
    return Grid({setting.by: [setting.labels[group] for group in present]}, figures)


def rows_of(topic: int, words: list[str], grid: Grid) -> Records:
    """Return a row for each word and period."""
    ((by, steps),) = grid.axes.items()
    by = distinct_names(["topic", "word", *grid.figures, by])[-1]
    return Rows(
        [
            {"topic": topic, "word": word, by: step}
            | {name: float(figure[row, column]) for name, figure in grid.figures.items()}
            for column, word in enumerate(words)
            for row, step in enumerate(steps)
        ]
    )


def _independent(design: Any, weights: Floats) -> Integers:
    """Return the columns that those before them do not explain, such as a label that is absent."""
    gram = (design.T @ design.multiply(weights[:, None])).toarray()
    sizes = gram.diagonal().copy()
    kept = []
    for column in range(len(gram)):
        if gram[column, column] > 1e-10 * sizes[column]:
            kept.append(column)
            rest = gram[column, column + 1 :]
            gram[column + 1 :, column + 1 :] -= np.outer(rest, rest / gram[column, column])
    return np.array(kept)


def _interval(
    rate: Floats, variance: Floats, n_tokens: Floats, quantile: Floats
) -> tuple[Floats, Floats]:
    """Return Wilson's interval, for as many independent tokens as would have that variance.

    It stays between 0 and 1, and has a width where a word never occurs (Korn and Graubard 1998).
    """
    spread = rate * (1 - rate)
    size = np.where(spread > 0, np.minimum(spread / variance.clip(min=1e-300), n_tokens), n_tokens)
    added = quantile**2
    middle = (size * rate + added / 2) / (size + added)
    reach = quantile * np.sqrt(size * spread + added / 4) / (size + added)
    return (middle - reach).clip(min=0), (middle + reach).clip(max=1)
