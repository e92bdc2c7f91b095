"""Sort documents into groups by their labels or dates, or by several columns at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError
from latentia.core.interface import Layout
from latentia.core.validation import check_choice
from latentia.io.frames import cells_in, index_of
from latentia.io.nested import cells_of
from latentia.io.types.dates import PERIODS, default_period, is_year, period_of, periods_between
from latentia.io.types.labels import in_order
from latentia.io.types.rules import NONE, CellRules
from latentia.io.types.table import Table
from latentia.text.documents import Documents

NO_LABEL = "(none)"
_UNNAMED = "by"  # what messages call values that came without a name
_MAX_CROSSED = 8  # columns; a longer list is of labels
_DAYS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365, "decade": 3652}
#: The most periods from the first date to the last, by default and when one is asked for.
_USUAL_SPAN = 10_000
_MAX_SPAN = 200_000
_EARLY = 0.25  # of the spacing, by which the wave after a missing one may come too soon


@dataclass(frozen=True)
class Column:
    """Each document's label. For dates, ``periods`` runs from the first to the last, unbroken."""

    name: str
    labels: list[str]
    periods: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Grouping:
    """Groups in order, each with a label from every column, and the group of each document.

    The groups include the gaps: periods with no document, between two that have some. Where the
    documents come in waves, as from every tenth year, only a wave that is missing is a gap.
    """

    names: list[str]
    keys: list[tuple[str, ...]]
    members: Integers
    #: Which of the columns holds periods of time, and all of those in order.
    time: int | None
    periods: list[str]
    #: The periods from one wave to the next, which is 1 if there are no waves.
    spacing: int = 1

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


def _read(table: Table, name: str, period: str | None) -> Column:
    """Read labels or dates. With a ``period`` they must be dates."""
    period = period and check_choice("period", period, PERIODS)
    is_time = period or table.is_time(name)
    column = table.dates(name, period) if is_time else table.labels(name)
    if column.dates is None:
        labels = [label or NO_LABEL for label in column.labels]
        return Column("group" if name == _UNNAMED else name, labels)
    days = [moment and moment.date() for moment in column.dates]
    known = set(filter(None, days))
    period = _period_for(known, period)
    if period not in ("year", "decade") and all(map(is_year, filter(None, set(column.labels)))):
        raise LatentiaError(
            f"{name!r} holds only years, so a document's {period} is not known. Use the period "
            "year or decade."
        )
    names = {None: NO_LABEL} | {day: period_of(day, period) for day in known}
    periods = periods_between(min(known), max(known), period)
    return Column(period if name == _UNNAMED else name, [names[day] for day in days], periods)


def column_of(
    values: Sequence[Any], name: str | None, period: str | None, rules: CellRules | None = None
) -> Column:
    """Read labels or dates that were given as values, and in which NA is therefore a label."""
    heading = name or _UNNAMED
    own = CellRules(missing={heading: [NONE, *(rules.codes_in(heading) if rules else ())]})
    return _read(Table({heading: values}, own.over(rules or own)), heading, period)


def _places(labels: Iterable[str]) -> dict[str, int]:
    ordered = [*in_order({*labels} - {NO_LABEL}), NO_LABEL]
    return {label: place for place, label in enumerate(ordered)}


def _spacing(steps: Iterable[int]) -> int:
    """Return the usual distance between three or more periods, unless some lie far closer."""
    distances = sorted(later - earlier for earlier, later in pairwise(sorted(set(steps))))
    if len(distances) < 2:
        return 1
    usual = distances[(len(distances) - 1) // 2]
    return usual if distances[0] >= max(2, usual / 2) else 1


def _missing(steps: Sequence[int], spacing: int) -> Iterator[int]:
    """Yield the steps at which a wave was due. Waves need not be quite regular."""
    for earlier, later in pairwise(steps):
        n_waves = int((later - earlier) / spacing + _EARLY)
        yield from range(earlier + spacing, earlier + n_waves * spacing, spacing)


def crossed(columns: Sequence[Column]) -> Grouping:
    """Group by every combination of labels that occurs. Time runs within the other columns."""
    time = next((n for n, column in enumerate(columns) if column.periods), None)
    own = list(zip(*(column.labels for column in columns), strict=True))
    places = sorted(range(len(columns)), key=lambda n: n == time)
    present = set(own)
    periods = [] if time is None else columns[time].periods
    spacing = 1
    if time is not None:
        steps = {period: step for step, period in enumerate(periods)}
        dated = sorted(
            (k[:time], k[time + 1 :], steps[k[time]]) for k in present if k[time] in steps
        )
        spacing = _spacing(step for *_, step in dated)
        for (before, after), run in groupby(dated, key=lambda each: each[:2]):
            gaps = _missing([step for *_, step in run], spacing)
            present |= {(*before, periods[step], *after) for step in gaps}
    ranks = [_places(key[n] for key in present) for n in range(len(columns))]
    keys = sorted(present, key=lambda key: [ranks[n][key[n]] for n in places])
    numbers = {key: number for number, key in enumerate(keys)}
    members = np.array([numbers[key] for key in own])
    return Grouping([column.name for column in columns], keys, members, time, periods, spacing)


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
        return cells_in(by)
    from latentia.text.matching import rows  # it loads pandas

    given = rows.column("by", str(by.name), by)
    (places,) = rows.matched([given], documents.source, documents.index, documents.wholes)
    return cells_in(by.iloc[places])


def columns_in(
    documents: Documents, by: Any, period: str | None, missing: Any = None, types: Any = None
) -> list[Column]:
    """Read the documents' columns that ``by`` names, or else ``by`` itself."""
    columns = documents.columns
    table = documents.table.with_columns({}, CellRules.of(Layout(missing=missing, types=types)))
    if (names := _names_in(by, columns, len(documents))) is None:
        if len(values := _in_order(by, documents)) != len(documents):
            raise LatentiaError(f"by has {len(values)} values for {len(documents)} documents.")
        name = getattr(by, "name", None)
        return [column_of(values, name if isinstance(name, str) else None, period, table.rules)]
    for name in names:
        if cells_of(columns, name) is None:
            known = (
                f"Choose from {', '.join(map(repr, columns))}." if columns else "It has only text."
            )
            raise LatentiaError(f"The corpus has no column {name!r} to group by. {known}")
    dated = list(filter(table.is_time, names)) or names[-1:]
    return [_read(table, name, period if name in dated else None) for name in names]
