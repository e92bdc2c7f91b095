"""Each topic's share of the tokens in groups of documents, with 95% intervals.

A share is a mean of the model's own weights, which may be drawn towards the prior. So its interval
joins two: that of this mean, and that of the mean of the unbiased weights of :mod:`.unmixing`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.io.tables import distinct_names
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.groups import Grouping
from latentia.topics.measures.words import Topics
from latentia.views.results import Figures
from latentia.views.tables import Block, Right, Table

_MAX_SHOWN = 100  # groups, in a notebook
_NOTICEABLE = 0.005  # the difference between two shares that shows in whole percent
#: Why a topic's share of some documents need not be the one that its model lists.
WHY_NOT_THE_FITS = (
    "The fit counts the tokens that it assigned. A share of documents comes from their weights, "
    "which the prior pulls together, and they may be other documents."
)


def _means(members: Integers, n_groups: int, weights: Floats, lengths: Floats) -> Floats:
    sizes = np.bincount(members, lengths, n_groups)
    tokens = np.zeros((n_groups, weights.shape[1]))
    np.add.at(tokens, members, weights * lengths[:, None])
    return np.asarray(tokens / np.where(sizes > 0, sizes, np.nan)[:, None])


def _interval(members: Integers, n_groups: int, weights: Floats, lengths: Floats) -> Floats:
    """Return both ends of each group's interval, given the weights of independent documents.

    The variance is the HC2 of MacKinnon and White (1985). The degrees of freedom are one fewer than
    Kish's effective number of documents, and at least one.
    """
    from scipy.special import stdtrit

    means = _means(members, n_groups, weights, lengths)
    leverage = lengths / np.bincount(members, lengths, n_groups)[members]
    scale = leverage / np.where(leverage < 1, 1 - leverage, np.nan)
    variance = _means(members, n_groups, (weights - means[members]) ** 2 * scale[:, None], lengths)
    n_effective = 1 / np.maximum(np.bincount(members, leverage**2, n_groups), 1e-300)
    reach = stdtrit(np.maximum(n_effective - 1, 1), 0.975)[:, None] * np.sqrt(variance)
    return np.array([means - reach, means + reach])


@dataclass(frozen=True)
class Shares:
    """Groups × topics, with each group's size.

    A group with no known word has NaN, and so has the interval of one with a single document.
    """

    grouping: Grouping
    n_documents: Integers
    n_tokens: Floats
    shares: Floats
    lower: Floats
    upper: Floats

    def bounds(self) -> Iterator[list[float | None]]:
        """Yield each group's lower and upper bound for one topic after another, or blanks."""
        for row in np.stack([self.lower, self.upper], axis=2).reshape(len(self.lower), -1).tolist():
            yield [None if np.isnan(value) else value for value in row]

    def rows(self) -> Iterator[list[Any]]:
        """Yield each group's labels, its two sizes and its shares, which a gap leaves blank."""
        sizes = zip(self.n_documents.tolist(), self.n_tokens.tolist(), strict=True)
        for key, size, row in zip(self.grouping.keys, sizes, self.shares, strict=True):
            yield [*key, *size, *(np.nan_to_num(row).tolist() if size[0] else [None] * len(row))]

    def to_dict(self) -> dict[str, Any]:
        """Return JSON values: the ``groups`` that have documents, and the ``gaps`` in time."""
        grouping = self.grouping
        groups = []
        gaps = []
        for group, row, ends in zip(grouping.groups, self.rows(), self.bounds(), strict=True):
            n_documents, n_tokens, *shares = row[len(grouping.names) :]
            labels = dict(zip(grouping.names, row, strict=False))
            sizes = {"n_documents": n_documents, "n_tokens": n_tokens}
            if n_documents:
                figures = {"shares": shares, "lower": ends[::2], "upper": ends[1::2]}
                groups.append({"group": group, **sizes, **figures, "labels": labels})
            else:
                gaps.append(group)
        return {"groups": groups, "gaps": gaps}

    def runs(self) -> Iterator[tuple[str, int, int]]:
        """Yield each group's name, place and length. A whole gap is one, of several periods."""
        groups = self.grouping.groups
        for _, run in groupby(range(len(groups)), key=lambda n: n if self.n_documents[n] else -1):
            first, *rest = run
            yield groups[first] + (f" to {groups[rest[-1]]}" if rest else ""), first, 1 + len(rest)

    def table(self, names: Sequence[str | None], kept: Sequence[int]) -> Table:
        """List the largest of the ``kept`` topics in each group, or the share of the only one."""
        least, places = (0.005, 0) if len(kept) > 1 else (0, 1)
        rows = []
        for group, place, _ in self.runs():
            shares = self.shares[place]
            best = sorted((k for k in kept if shares[k] >= least), key=lambda k: -shares[k])[:5]
            cells = (f"{names[k] or k}: {self.cell(place, k, places)}" for k in best)
            rows.append([group, f"{self.n_documents[place]:,}", "  ".join(cells)])
        heading = "Largest topics (95% intervals)" if least else "Share (95% interval)"
        return Table(["Group", Right("Documents"), heading], rows)

    def beside(self, listed: Floats | None, kept: Sequence[int]) -> list[str]:
        """Say why the groups do not average to the shares that a model has ``listed``, if so."""
        if listed is None or not self.n_tokens.any():
            return []
        overall = np.average(np.nan_to_num(self.shares), axis=0, weights=self.n_tokens)
        k = max(kept, key=lambda k: abs(overall[k] - listed[k]), default=None)
        if k is None or abs(overall[k] - listed[k]) <= _NOTICEABLE:
            return []
        return [
            f"The groups do not average to the shares above: topic {k} has {overall[k]:.1%} of "
            f"these documents, and {listed[k]:.1%} of the fit. {WHY_NOT_THE_FITS}"
        ]

    def cell(self, group: int, topic: int, places: int) -> str:
        """Spell out a share, and any interval."""
        share, low, high = (each[group, topic] for each in (self.shares, self.lower, self.upper))
        interval = "" if np.isnan(low) else f" ({100 * low:.{places}f}-{100 * high:.{places}f})"
        return "" if np.isnan(share) else f"{share:.{places}%}{interval}"


def overall_shares(inferred: DocumentTopics) -> Floats:
    """Return each topic's share of all the tokens, which any groups' shares average to."""
    lengths = inferred.documents.lengths
    if not lengths.any():
        return inferred.topics.shares
    return np.asarray(lengths @ inferred.weights / lengths.sum())


def shares_by(inferred: DocumentTopics, grouping: Grouping) -> Shares:
    """Average the weights within groups, by their tokens. A document's passages count as one."""
    members = grouping.members
    n_groups = len(grouping.keys)
    lengths = inferred.documents.lengths
    owners = inferred.documents.owners
    rows = np.flatnonzero(lengths)
    documents = rows if owners is None else owners[rows]
    cells, units = np.unique(documents * n_groups + members[rows], return_inverse=True)
    sizes = np.bincount(units, lengths[rows], len(cells)).astype(float)
    both = inferred.weights, inferred.unbiased_weights
    whole = (_means(units, len(cells), weights[rows], lengths[rows]) for weights in both)
    ends = np.vstack([_interval(cells % n_groups, n_groups, weights, sizes) for weights in whole])
    return Shares(
        grouping,
        np.bincount(members, minlength=n_groups),
        np.bincount(members, lengths, n_groups).astype(float),
        _means(members, n_groups, inferred.weights, lengths),
        ends.min(axis=0).clip(0, 1),
        ends.max(axis=0).clip(0, 1),
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TopicShares(Figures):
    """What ``topic_shares`` returns. Its named values are of the groups that have documents."""

    _shares: Shares
    _labels: list[dict[str, Any]]
    _headings: list[str]

    @classmethod
    def of(cls, table: Shares, topics: Topics) -> "TopicShares":
        """Return the shares of these topics."""
        present = table.n_documents > 0
        groups = np.array(table.grouping.groups, object)
        named = {
            "groups": groups[present].tolist(),
            "n_documents": table.n_documents[present],
            "n_tokens": table.n_tokens[present],
            "shares": np.nan_to_num(table.shares[present]),
            "lower": table.lower[present],
            "upper": table.upper[present],
            "dated": table.grouping.time is not None,
            "gaps": groups[~present].tolist(),
            "names": topics.names,
        }
        return cls(named, _shares=table, _labels=topics.labels(), _headings=topics.headings())

    def to_table(self) -> Table:
        """Return a row for each group and topic. In a gap in time, ``share`` is NaN."""
        table = self._shares
        own = ["n_documents", "n_tokens", *self._labels[0], "share", "lower", "upper"]
        figures = np.stack([table.shares, table.lower, table.upper], axis=2)
        sizes = zip(table.n_documents.tolist(), table.n_tokens.tolist(), strict=True)
        rows = [
            [*key, *size, *topic.values(), *share]
            for key, size, row in zip(table.grouping.keys, sizes, figures, strict=True)
            for topic, share in zip(self._labels, row.tolist(), strict=True)
        ]
        return Table([*distinct_names([*own, *table.grouping.names])[len(own) :], *own], rows)

    def to_wide_table(self, intervals: bool) -> Table:
        """Return a row for each group, with a column for each topic and two for its interval."""
        table = self._shares
        names = [*table.grouping.names, "n_documents", "n_tokens", *self._headings]
        rows = list(table.rows())
        if intervals:
            names += [f"{name}_{end}" for name in self._headings for end in ("lower", "upper")]
            rows = [row + ends for row, ends in zip(rows, table.bounds(), strict=True)]
        return Table(distinct_names(names), rows)

    def to_blocks(self) -> Sequence[Block]:
        """Return a line for each of the first groups."""
        table = self._shares
        runs = list(table.runs())
        rows = [
            [group, f"{table.n_documents[place]:,}"]
            + [table.cell(place, k, 1) for k in range(len(self._labels))]
            for group, place, _ in runs[:_MAX_SHOWN]
        ]
        figures = map(Right, ["Documents", *self._headings])
        start = Table([", ".join(table.grouping.names), *figures], rows)
        if len(runs) <= _MAX_SHOWN:
            return [start]
        return [start, f"The first {_MAX_SHOWN} of {len(runs):,} groups. to_frame() has them all."]
