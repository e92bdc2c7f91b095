"""Sort documents into groups by their labels or dates, or by several columns at once."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from typing import Any

import numpy as np

from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError
from latentia.core.validation import check_choice
from latentia.io.frames import as_text, from_arrow, index_of
from latentia.io.nested import cells_of
from latentia.io.types.dates import PERIODS, default_period, period_of, periods_between, read_dates
from latentia.text.documents import Documents

NO_LABEL = "(none)"
_MAX_CROSSED = 8  # columns; a longer list is of labels
_DAYS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365, "decade": 3652}
#: The most periods from the first date to the last, by default and when one is asked for.
_USUAL_SPAN = 10_000
_MAX_SPAN = 200_000


@dataclass(frozen=True)
class Column:
    """Each document's label. For dates, ``periods`` runs from the first to the last, unbroken."""

    name: str
    labels: list[str]
    periods: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Grouping:
    """Groups in order, each with a label from every column, and the group of each document.

    The groups include the gaps: periods with no document, between two that have some.
    """

    names: list[str]
    keys: list[tuple[str, ...]]
    members: Integers
    #: Which of the columns holds periods of time, and all of those in order.
    time: int | None
    periods: list[str]

    @property
    def groups(self) -> list[str]:
        """Each group's labels as one."""
        return [", ".join(key) for key in self.keys]


def _period_for(dates: set[date], period: str | None) -> str:
    """Return the period to group by. A few dates far apart must not open countless gaps."""
    n_days = (max(dates) - min(dates)).days
    if period is None:
        usual = default_period(dates)
        longer = (each for each in (usual, "month", "year") if _DAYS[each] >= _DAYS[usual])
        return next(each for each in longer if n_days / _DAYS[each] <= _USUAL_SPAN)
    if n_days / _DAYS[period] > _MAX_SPAN:
        raise LatentiaError(
            f"The dates run from {min(dates)} to {max(dates)}, which is too long to list by the "
            f"{period}. Correct the one that is wrong, or use a longer period."
        )
    return period


def column_of(
    values: Sequence[Any], name: str | None, period: str | None, order: str | None = None
) -> Column:
    """Read labels or dates. With a ``period`` they must be dates."""
    period = period and check_choice("period", period, PERIODS)
    dates = read_dates(values, name, period=period, order=order)
    if dates is None:
        labels = (unicodedata.normalize("NFC", as_text(value)).strip() for value in values)
        return Column(name or "group", [label or NO_LABEL for label in labels])
    known = set(filter(None, dates))
    period = _period_for(known, period)
    only_years = all(
        re.fullmatch(r"\d{4}", as_text(v).strip()) for v, d in zip(values, dates, strict=True) if d
    )
    if only_years and period not in ("year", "decade"):
        raise LatentiaError(
            f"{repr(name) if name else 'by'} holds only years, so a document's {period} is not "
            "known. Use the period year or decade."
        )
    names = {None: NO_LABEL} | {day: period_of(day, period) for day in known}
    periods = periods_between(min(known), max(known), period)
    return Column(name or period, [names[day] for day in dates], periods)


def _order(label: str) -> tuple[bool, float, str]:
    number = re.fullmatch(r"-?\d+\.?\d*", label)
    return label == NO_LABEL, float(label) if number else np.inf, label


def crossed(columns: Sequence[Column]) -> Grouping:
    """Group by every combination of labels that occurs. Time runs within the other columns."""
    time = next((n for n, column in enumerate(columns) if column.periods), None)
    own = list(zip(*(column.labels for column in columns), strict=True))
    places = sorted(range(len(columns)), key=lambda n: n == time)
    present = set(own)
    periods = [] if time is None else columns[time].periods
    if time is not None:
        steps = {period: step for step, period in enumerate(periods)}
        dated = sorted(
            (k[:time], k[time + 1 :], steps[k[time]]) for k in present if k[time] in steps
        )
        for (before, after), run in groupby(dated, key=lambda each: each[:2]):
            seen = [step for *_, step in run]
            present |= {(*before, period, *after) for period in periods[seen[0] : seen[-1]]}
    keys = sorted(present, key=lambda key: [_order(key[n]) for n in places])
    numbers = {key: number for number, key in enumerate(keys)}
    members = np.array([numbers[key] for key in own])
    return Grouping([column.name for column in columns], keys, members, time, periods)


def _names_in(by: Any, columns: Mapping[str, Any], n_documents: int) -> list[str] | None:
    """Return the columns that ``by`` names, or None if it is a label for each document."""
    if isinstance(by, str):
        return [by]
    if not isinstance(by, list | tuple) or not 0 < len(by) <= _MAX_CROSSED:
        return None
    if not all(isinstance(name, str) for name in by):
        return None
    is_names = len(by) != n_documents or all(cells_of(columns, name) is not None for name in by)
    return list(dict.fromkeys(by)) if is_names else None


def _in_order(by: Any, documents: Documents) -> list[Any]:
    """Return a label for each document. A Series is matched by its index."""
    if index_of(by) is None:
        return list(from_arrow(by))
    from latentia.text.matching import rows  # it loads pandas

    owners = np.arange(len(documents))
    if documents.owners is not None:
        owners = np.unique(documents.owners, return_inverse=True)[1]
    given = rows.column("by", str(by.name), by)
    (places,) = rows.matched([given], documents.source, documents.index, owners)
    return list(by.iloc[places])


def columns_in(documents: Documents, by: Any, period: str | None) -> list[Column]:
    """Read the documents' columns that ``by`` names, or else ``by`` itself."""
    columns = documents.columns
    order = documents.date_order
    if (names := _names_in(by, columns, len(documents))) is None:
        if len(values := _in_order(by, documents)) != len(documents):
            raise LatentiaError(f"by has {len(values)} values for {len(documents)} documents.")
        name = getattr(by, "name", None)
        return [column_of(values, name if isinstance(name, str) else None, period, order)]
    cells = {}
    for name in names:
        if (found := cells_of(columns, name)) is None:
            known = (
                f"Choose from {', '.join(map(repr, columns))}." if columns else "It has only text."
            )
            raise LatentiaError(f"The corpus has no column {name!r} to group by. {known}")
        cells[name] = found
    dated = names
    if period and len(names) > 1:
        dated = [n for n in names if read_dates(cells[n], n, order=order or "dmy")] or names[-1:]
    return [column_of(cells[n], n, period if n in dated else None, order) for n in names]
