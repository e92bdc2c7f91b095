"""Each topic's share of the tokens in groups of documents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.display import Block, TextTable
from latentia.core.tabular import TabularDict, frame
from latentia.io.tables import distinct_names
from latentia.topics.inspection.groups import Grouping

_MAX_SHOWN = 100  # groups, in a notebook


@dataclass(frozen=True)
class Shares:
    """Groups × topics, with each group's size. A group with no known word has NaN."""

    grouping: Grouping
    n_documents: Integers
    n_tokens: Floats
    shares: Floats

    @classmethod
    def of(cls, grouping: Grouping, weights: Floats, lengths: Floats) -> "Shares":
        """Average documents' weights within their groups, weighted by their tokens."""
        members, n_groups = grouping.members, len(grouping.keys)
        tokens = np.zeros((n_groups, weights.shape[1]))
        np.add.at(tokens, members, weights * lengths[:, None])
        n_tokens = np.bincount(members, lengths, n_groups).astype(float)
        shares = tokens / np.where(n_tokens > 0, n_tokens, np.nan)[:, None]
        return cls(grouping, np.bincount(members, minlength=n_groups), n_tokens, shares)

    def rows(self) -> Iterator[list[Any]]:
        """Yield each group's labels, its two sizes and its shares, which a gap leaves blank."""
        sizes = zip(self.n_documents.tolist(), self.n_tokens.tolist(), strict=True)
        for key, size, row in zip(self.grouping.keys, sizes, self.shares, strict=True):
            yield [*key, *size, *(np.nan_to_num(row).tolist() if size[0] else [None] * len(row))]

    def to_record(self) -> dict[str, Any]:
        """Return JSON values: the ``groups`` that have documents, and the ``gaps`` in time."""
        grouping, width = self.grouping, len(self.grouping.names)
        groups, gaps = [], []
        for group, row in zip(grouping.groups, self.rows(), strict=True):
            n_documents, n_tokens, *shares = row[width:]
            labels = dict(zip(grouping.names, row, strict=False))
            sizes = {"n_documents": n_documents, "n_tokens": n_tokens}
            if n_documents:
                groups.append({"group": group, **sizes, "shares": shares, "labels": labels})
            else:
                gaps.append(group)
        return {"groups": groups, "gaps": gaps}

    def runs(self) -> Iterator[tuple[str, int, int]]:
        """Yield each group's name, place and length. A whole gap is one, of several periods."""
        groups, sizes = self.grouping.groups, self.n_documents
        for _, run in groupby(range(len(groups)), key=lambda n: n if sizes[n] else -1):
            first, *rest = run
            yield groups[first] + (f" to {groups[rest[-1]]}" if rest else ""), first, 1 + len(rest)

    def table(self, names: Sequence[str | None], kept: Sequence[int]) -> TextTable:
        """List the largest of the ``kept`` topics in each group, or the share of the only one."""
        least, places = (0.005, 0) if len(kept) > 1 else (0, 1)
        rows = []
        for group, place, _ in self.runs():
            shares = self.shares[place]
            best = sorted((k for k in kept if shares[k] >= least), key=lambda k: -shares[k])[:5]
            cells = (f"{names[k] or k}: {shares[k]:.{places}%}" for k in best)
            rows.append([group, f"{self.n_documents[place]:,}", "  ".join(cells)])
        return TextTable(["Group", ">Documents", "Largest topics" if least else "Share"], rows)


class TopicShares(TabularDict):
    """What ``topic_shares`` returns. The dict has only the groups with documents."""

    @classmethod
    def of(cls, table: Shares, topics: list[dict[str, Any]], headings: list[str]) -> "TopicShares":
        """Return shares, given each topic's cells in a frame and the heading of its column."""
        present, groups = table.n_documents > 0, np.array(table.grouping.groups, object)
        self = cls()
        self._table, self._topics, self._headings = table, topics, headings
        self.update(
            groups=groups[present].tolist(),
            n_documents=table.n_documents[present],
            n_tokens=table.n_tokens[present],
            shares=np.nan_to_num(table.shares[present]),
            dated=table.grouping.time is not None,
            gaps=groups[~present].tolist(),
            names=[topic["name"] for topic in topics],
        )
        return self

    _table: Shares
    _topics: list[dict[str, Any]]
    _headings: list[str]

    def to_frame(self) -> Any:
        """Return a row for each group and topic. In a gap in time, ``share`` is NaN."""
        table, own = self._table, ["n_documents", "n_tokens", *self._topics[0], "share"]
        sizes = zip(table.n_documents.tolist(), table.n_tokens.tolist(), strict=True)
        rows = (
            [*key, *size, *topic.values(), share]
            for key, size, row in zip(table.grouping.keys, sizes, table.shares, strict=True)
            for topic, share in zip(self._topics, row.tolist(), strict=True)
        )
        return frame(rows, [*distinct_names([*own, *table.grouping.names])[len(own) :], *own])

    def _blocks(self) -> Sequence[Block]:
        table, runs = self._table, list(self._table.runs())
        rows = [
            [group, f"{table.n_documents[place]:,}"]
            + ["" if np.isnan(share) else f"{share:.1%}" for share in table.shares[place]]
            for group, place, _ in runs[:_MAX_SHOWN]
        ]
        headings = [" " + ", ".join(table.grouping.names), ">Documents"]
        rest = f"The first {_MAX_SHOWN} of {len(runs):,} groups. to_frame() has them all."
        headings += [f">{heading}" for heading in self._headings]
        return [TextTable(headings, rows), rest * (len(runs) > _MAX_SHOWN)]
