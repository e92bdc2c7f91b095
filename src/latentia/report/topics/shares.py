"""The part of a topic report that shows shares by label and over time."""

from typing import Any

import numpy as np

from latentia.report.request import Request
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.groups import Column, columns_in, crossed
from latentia.topics.measures.shares import Shares, shares_by
from latentia.views.page import Page, rounded

# More than these cannot be told apart in a chart.
_MAX_GROUPS = 60
_MAX_LINES = 6


def _over_time(table: Shares, time: int) -> tuple[list[int], dict[str, Any], list[str]]:
    """Return the groups that have a date, each one's step and line, and what is left out."""
    grouping = table.grouping
    remarks = []
    steps = {period: step for step, period in enumerate(grouping.periods)}
    dated = np.array([key[time] in steps for key in grouping.keys])
    if n_undated := int(table.n_documents[~dated].sum()):
        name = grouping.names[time]
        remarks.append(f"Documents with no {name!r} are left out: {n_undated:,}.")
    names = [", ".join(key[:time] + key[time + 1 :]) for key in grouping.keys]
    lines, members = np.unique(np.array(names, object), return_inverse=True)
    sizes = np.bincount(members, table.n_tokens * dated)
    largest = np.sort(np.argsort(-sizes, kind="stable")[: min(_MAX_LINES, np.count_nonzero(sizes))])
    if (n_lines := np.count_nonzero(sizes)) > _MAX_LINES:
        remarks.append(f"Of the {n_lines:,} lines, the {_MAX_LINES} largest are shown.")
    places = np.flatnonzero(dated & (table.n_tokens > 0) & np.isin(members, largest)).tolist()
    axes = {
        "periods": grouping.periods,
        "steps": [steps[grouping.keys[place][time]] for place in places],
        "lines": lines[largest].tolist(),
        "line_of": np.searchsorted(largest, members[places]).tolist(),
    }
    return places, axes, remarks


def _by_label(table: Shares) -> tuple[list[int], dict[str, Any], list[str]]:
    places = np.flatnonzero(table.n_tokens)
    remarks = []
    if len(places) > _MAX_GROUPS:
        remarks.append(f"Of the {len(places):,} groups, the {_MAX_GROUPS} largest are shown.")
        places = np.sort(np.argsort(-table.n_tokens, kind="stable")[:_MAX_GROUPS])
    return places.tolist(), {"periods": None}, remarks


def _listed(table: Shares) -> dict[str, Any]:
    """List the groups that have shares. A period that is not listed is a gap."""
    grouping = table.grouping
    groups = grouping.groups
    time = grouping.time
    places, axes, remarks = _by_label(table) if time is None else _over_time(table, time)
    if n_empty := int(table.n_documents[table.n_tokens == 0].sum()):
        remarks.append(f"Documents whose group has no known word are left out: {n_empty:,}.")
    return axes | {
        "name": " × ".join(grouping.names),
        "groups": [groups[place] for place in places],
        "sizes": table.n_documents[places].tolist(),
        "shares": rounded(table.shares[places], 3),
        "remarks": remarks,
    }


def add_shares(page: Page, inferred: DocumentTopics, request: Request) -> list[Column]:
    """Add the shares by each column that was named and by all together. Return those columns."""
    if request.by is None:
        return []
    columns = columns_in(
        inferred.documents, request.by, request.period, request.missing, request.types
    )
    groupings = [[column] for column in columns]
    if len(columns) > 1:
        groupings.append(columns)
    page.data["columns"] = [_listed(shares_by(inferred, crossed(each))) for each in groupings]
    return columns
