"""The part of a topic report that shows shares by label and over time."""

from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.report.request import Request
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.groups import Column, Grouping, columns_in, crossed
from latentia.topics.measures.shares import Shares, shares_by
from latentia.views.page import Page

_MAX_CELLS = 2_000_000  # groups × topics, which take some 30 MB of the page
_DECIMALS = 5  # so that a share which is shown to a tenth of a percent is seldom rounded twice


def _over_time(table: Shares, time: int) -> tuple[Integers, dict[str, Any], list[str]]:
    """Return the groups that have a date, each one's step and line, and what is left out."""
    grouping = table.grouping
    remarks = []
    steps = {period: step for step, period in enumerate(grouping.periods)}
    dated = np.array([key[time] in steps for key in grouping.keys])
    if n_undated := int(table.n_documents[~dated].sum()):
        name = grouping.names[time]
        remarks.append(f"Documents with no {name!r} are left out: {n_undated:,}.")
    places = np.flatnonzero(dated & (table.n_tokens > 0))
    keys = [grouping.keys[place] for place in places]
    lines: dict[tuple[str, ...], int] = {}
    line_of = [lines.setdefault(key[:time] + key[time + 1 :], len(lines)) for key in keys]
    axes = {
        "periods": grouping.periods,
        "period_name": grouping.names[time],
        "spacing": grouping.spacing,
        "steps": [steps[key[time]] for key in keys],
        "lines": [", ".join(line) for line in lines],
        "line_of": line_of,
        "after_gap": ((np.diff(places, prepend=-1) > 1) & (np.diff(line_of, prepend=-1) == 0))
        .astype(int)
        .tolist(),
    }
    return places, axes, remarks


def _shares(values: Floats) -> Any:
    return np.where(np.isnan(values), np.array(None), values.round(_DECIMALS)).tolist()


def _listed(table: Shares) -> dict[str, Any]:
    """List every group that has shares."""
    grouping = table.grouping
    groups = grouping.groups
    places: Integers = np.flatnonzero(table.n_tokens)
    axes: dict[str, Any] = {"periods": None}
    remarks: list[str] = []
    if grouping.time is not None:
        places, axes, remarks = _over_time(table, grouping.time)
    if n_empty := int(table.n_documents[table.n_tokens == 0].sum()):
        remarks.append(f"Documents whose group has no known word are left out: {n_empty:,}.")
    return axes | {
        "name": " × ".join(grouping.names),
        "groups": [groups[place] for place in places],
        "sizes": table.n_documents[places].tolist(),
        "tokens": table.n_tokens[places].tolist(),
        "shares": _shares(table.shares[places]),
        "lower": _shares(table.lower[places]),
        "upper": _shares(table.upper[places]),
        "remarks": remarks,
    }


def _check_size(grouping: Grouping, n_topics: int) -> None:
    """Refuse too many groups. To show only some would hide the ones that stand out."""
    if (n_groups := len(np.unique(grouping.members))) * n_topics > _MAX_CELLS:
        raise LatentiaError(
            f"{' × '.join(grouping.names)} has {n_groups:,} groups, and a report on {n_topics} "
            f"topics holds {_MAX_CELLS // n_topics:,}. Group by fewer labels or a longer period, "
            "or get the table from `latentia show` or topic_shares."
        )


def add_shares(page: Page, inferred: DocumentTopics, request: Request) -> list[Column]:
    """Add the shares by each column that was named and by all together. Return those columns."""
    if request.by is None:
        return []
    columns = columns_in(
        inferred.documents, request.by, request.period, request.missing, request.types
    )
    groupings = [crossed([column]) for column in columns]
    if len(columns) > 1:
        groupings.append(crossed(columns))
    for grouping in groupings:
        _check_size(grouping, len(inferred.topics.names))
    page.data["columns"] = [_listed(shares_by(inferred, each)) for each in groupings]
    return columns
