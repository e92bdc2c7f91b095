"""What each effect compares: two groups of documents, or the two ends of a number."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.effects.coded.correction.coded_fit import CodedFit
from latentia.effects.fit import Fit
from latentia.effects.printout import spelled
from latentia.effects.refits.topic_fit import TopicFit
from latentia.text.documents import Documents
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.examples import ranked_rows

_MAX_LEVELS = 1000  # of a column, whose every pair is tried
_N_EXAMPLES = 3  # documents from a group
_END = 1 / 3  # of the documents, that stand for each end of a number

#: For each outcome, some documents with their weights.
Examples: TypeAlias = list[dict[int, float]]


@dataclass(frozen=True, eq=False)
class Group:
    """The ``places`` in a fit's sample that have a label. ``row`` is the design's, were all to."""

    label: str
    places: Integers
    row: Floats | None = None


@dataclass(frozen=True)
class Comparison:
    """An effect is ``first`` less ``second``, or else a slope that runs from second to first."""

    column: str
    first: Group
    second: Group

    @property
    def is_slope(self) -> bool:
        """Whether the effect is for each unit of the column."""
        return self.first.row is None


def comparisons(fit: Fit, estimands: list[int]) -> dict[int, Comparison]:
    """Return the comparison of each of some estimands that is one, over all the documents.

    An estimand is matched by its combination of the terms, so the formula's spelling is no matter.
    """
    found = {}
    scenarios = fit.scenarios
    for name, cells in fit.sample.table.items():
        if not 2 <= len(values := scenarios.usual(name)) <= _MAX_LEVELS:
            continue
        rows = scenarios.rows({name: values})
        is_labels = scenarios.is_labels(name)
        if is_labels or (len(values) == 2 and values[1] - values[0] == 1):
            groups = [
                Group(spelled(value), np.flatnonzero(cells == value), row)
                for value, row in zip(values, rows, strict=True)
            ]
            for place in estimands:
                if pair := _pair(rows, fit.combinations[place]):
                    found[place] = Comparison(name, groups[pair[0]], groups[pair[1]])
            continue
        slopes = np.diff(rows, axis=0) / np.diff(values)[:, None]
        for place in estimands:
            if np.allclose(slopes, fit.combinations[place]):
                found[place] = Comparison(name, *_ends(cells))
    return found


def _pair(rows: Floats, combination: Floats) -> tuple[int, int] | None:
    """Return two rows whose difference is the combination. One projection finds the candidates."""
    direction = np.random.default_rng(0).normal(size=len(combination))
    heights = rows @ direction
    misses = np.abs(heights[:, None] - heights - combination @ direction)
    first, second = np.unravel_index(misses.argmin(), misses.shape)
    is_match = np.allclose(rows[first] - rows[second], combination, atol=1e-6)
    return (int(first), int(second)) if is_match and first != second else None


def _ends(cells: Floats) -> tuple[Group, Group]:
    distinct = np.unique(cells)
    low = min(np.quantile(cells, _END, method="lower"), distinct[-2])
    high = max(np.quantile(cells, 1 - _END, method="higher"), distinct[distinct > low][0])
    return (
        Group(f"{spelled(float(high))} or more", np.flatnonzero(cells >= high)),
        Group(f"{spelled(float(low))} or less", np.flatnonzero(cells <= low)),
    )


def means(fit: Fit, group: Group) -> dict[str, Any]:
    """Return a group's shares, as each step from its tokens to the regression measures them."""
    if group.row is None:
        return {}
    found = {"predicted": group.row @ fit.solution[0]}
    if isinstance(fit, TopicFit):
        rows = fit.sample.rows[group.places]
        responses = fit.measurement.unmixed.weights[rows]
        found["by_tokens"] = np.average(responses, 0, fit.measurement.counts[rows].sum(axis=1))
        found["by_documents"] = np.average(responses, 0, fit.sample.weights[group.places])
    return found


def rows_in(fit: Fit, documents: Documents) -> Integers | None:
    """Return the document of each row of a fit, or None unless these are surely its documents."""
    covariates = fit.sample.covariates
    rows = covariates.documents
    if len(rows) == len(documents):
        rows = np.arange(len(rows))
    elif rows.max() + 1 != len(documents):
        return None
    if isinstance(fit, TopicFit):
        lengths = np.bincount(rows, fit.measurement.counts.sum(axis=1))
        if np.array_equal(lengths, documents.lengths):
            return rows
    names = list(fit.sample.table)
    is_same = bool(names) and all(
        name in documents.columns
        and [str(documents.columns[name][row]) for row in rows]
        == list(map(str, covariates.columns[name]))
        for name in names
    )
    return rows if is_same else None


def examples(fit: Fit, group: Group, inferred: DocumentTopics, rows: Integers) -> Examples:
    """Return a group's documents that have most of each topic, or that were coded in a category."""
    own = fit.sample.rows[group.places]
    if isinstance(fit, CodedFit):
        coded = np.isin(fit.codes.rows, own)
        members, weights = rows[fit.codes.rows[coded]], fit.codes.values[coded]
    else:
        members = np.unique(rows[own])
        weights = inferred.weights[members]
    lengths = inferred.documents.lengths[members]
    return [
        {int(members[n]): float(each[n]) for n in ranked_rows(each, lengths, _N_EXAMPLES)}
        for each in weights.T
    ]
