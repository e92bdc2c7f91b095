"""Read a column of dates, and name the periods that they fall in.

python-dateutil reads each date. What a bare number means, and whether the day comes before the
month, is settled here, once for the whole column.
"""

import datetime
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date
from itertools import islice
from typing import Any

from dateutil import parser
from dateutil.relativedelta import relativedelta

from latentia.core.errors import LatentiaError, option, warn
from latentia.core.validation import check_choice
from latentia.io.frames import as_text

_STEPS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
    "decade": relativedelta(years=10),
}
PERIODS = tuple(_STEPS)
DATE_ORDERS = ("dmy", "mdy", "ymd")
_MAX_PERIODS = 40  # when the period is chosen for the user
_SAMPLE = 50  # distinct values that tell dates from labels
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "?", "0000-00-00"}
_TIME_OF_DAY = re.compile(
    r"(?:(?<=\d)T|(?<=\d{4}):|,?\s+(?:at\s+)?|^)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*(?i:[ap]\.?m\.?))?"
    r"(?:\s*(?:Z|[A-Z]{2,5})\b)?(?:\s*[-+]\d\d?:?\d*)?(?:\s*\(.*\))?"
)
_NUMBER = re.compile(r"-?\d{1,19}(\.\d+)?([eE]\+?\d\d?)?", re.ASCII)
_DIGITS = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?", re.ASCII)
_TIME_NAME = re.compile(r"date|time|day|year|month|creat|post|publish|utc|unix|epoch", re.I)


class _Calendar(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Put a year of two digits in the past, where documents come from."""
        latest = date.today().year + 1
        return year if century_specified or year > 99 else latest - (latest - year) % 100


_PARSERS = {
    order: parser.parser(_Calendar(dayfirst=order == "dmy", yearfirst=order == "ymd"))
    for order in DATE_ORDERS
}


def _written(label: str, order: str) -> date | None:
    """Return the date that a label spells out, which takes a year and more than one number."""
    digits = _DIGITS.fullmatch(label)
    order = "ymd" if re.match(r"\d{4}\D", label) else order
    if _NUMBER.fullmatch(label) or not (digits or re.search(r"\d{4}|\d\W+[A-Za-z]+\W+\d", label)):
        return None
    with suppress(ValueError, ArithmeticError):
        found = _PARSERS[order].parse(label, datetime.datetime.min, ignoretz=True).date()
        # The parser swaps a day and a month that do not fit the order that it was given.
        swapped = digits and found.month != int(digits[1 if order == "mdy" else 3])
        return None if swapped or found.year < 1000 else found
    return None


def _from_unix(per_second: float) -> Callable[[float], date]:
    return lambda number: date(1970, 1, 1) + datetime.timedelta(number / per_second // 86400)


#: The range of the numbers that stand for each form of date. Unix times run from 1973 to 2128.
_NUMBERED: list[tuple[float, float, Callable[[float], date]]] = [
    (1000, 2200, lambda year: date.fromisoformat(f"{year:g}-01-01")),
    (10_000, 80_000, lambda serial: date(1899, 12, 30) + datetime.timedelta(int(serial))),  # Excel
    (100_001, 220_012, lambda month: date.fromisoformat(f"{month:g}01")),
    (10_000_101, 22_001_231, lambda day: date.fromisoformat(f"{day:.0f}")),
    *((1e8 * 1000**n, 5e9 * 1000**n, _from_unix(1000**n)) for n in range(4)),
]


def _numbered(label: str, expected: bool) -> date | None:
    """Return the date that a number stands for. Where none is expected, only a year does."""
    if _NUMBER.fullmatch(label) and (expected or 1500 <= float(label) <= 2100):
        for low, high, convert in _NUMBERED:
            if low <= float(label) <= high:
                with suppress(ValueError):
                    return convert(float(label))
    return None


def _order_of(labels: Iterable[str], period: str | None, about: str) -> str:
    """Return the order of the day and the month, where all of a date is digits."""
    matches = [found for label in labels if (found := _DIGITS.fullmatch(label))]
    unsure = [found for found in matches if len(found[1]) < 4]
    if any(int(found[1]) > 31 for found in unsure):
        return "ymd"
    if any(int(found[1]) > 12 for found in unsure):
        return "dmy"
    if any(int(found[3]) > 12 for found in unsure):
        return "mdy"
    for found in unsure:
        if found[2] != "." and int(found[1]) != int(found[3]) and period not in ("year", "decade"):
            raise LatentiaError(
                f"The date {found[0]!r}{about} could start with its day or its month. Read the "
                f"documents with {option('date_order', 'dmy')} or mdy, or write the dates like "
                "2024-01-31."
            )
    return "dmy"


def read_dates(
    values: Iterable[Any],
    name: str | None = None,
    *,
    period: str | None = None,
    order: str | None = None,
) -> list[date | None] | None:
    """Return each value's date, or None for one that is missing. Labels give None instead.

    Where a ``period`` is wanted, the values must be dates. Otherwise numbers other than years are
    dates only if the column's ``name`` speaks of time. A date is taken as it is written, in its own
    time zone, and a Unix time in UTC.

    >>> read_dates(["Sun Mar 14 12:00:00 +0000 2021", "NA", 44453], "created")
    [datetime.date(2021, 3, 14), None, datetime.date(2021, 9, 14)]
    """
    texts = [" ".join(as_text(value).split()) for value in values]
    labels = ["" if len(text) < 11 and text.lower() in _MISSING else text for text in texts]
    labels = [_TIME_OF_DAY.sub("", label[:100]).strip(" ,") or label[:100] for label in labels]
    distinct = dict.fromkeys(filter(None, labels))
    about = f" in {name!r}" if name else ""
    expected = bool(period or _TIME_NAME.search(name or ""))

    def read(label: str, orders: Sequence[str]) -> date | None:
        written = (_written(label, order) for order in orders)
        return _numbered(label, expected) or next(filter(None, written), None)

    sample = [read(label, DATE_ORDERS) for label in islice(distinct, _SAMPLE)]
    if not period and 2 * sum(map(bool, sample)) <= len(sample) - any(sample):
        return None
    order = order and check_choice("date_order", order, DATE_ORDERS)
    order = order or _order_of(distinct, period, about)
    dates = {label: read(label, [order]) for label in distinct}
    if (odd := next((label for label in dates if not dates[label]), None)) is None and dates:
        return [dates.get(label) for label in labels]
    if odd and any(sample) and (period or _DIGITS.fullmatch(odd)):
        raise LatentiaError(f"{odd!r}{about} is not a date. Correct it, or leave it empty.")
    if period:
        raise LatentiaError("A period needs a column of dates, written like 2024-01-31.")
    if not _NUMBER.fullmatch(odd or ""):
        warn(f"{odd!r}{about} is not a date, so the column's dates are taken as labels.")
    return None


def period_of(day: date, period: str) -> str:
    """Return the name of the period that a date falls in. The names sort in order of time."""
    if period == "week":
        return "{:04}-W{:02}".format(*day.isocalendar())
    if period == "quarter":
        return f"{day.year:04}-Q{(day.month + 2) // 3}"
    if period == "decade":
        return f"{day.year // 10:03}0s"
    return day.isoformat()[: {"day": 10, "month": 7, "year": 4}[period]]


def periods_between(first: date, last: date, period: str) -> list[str]:
    """Return the name of every period from one date's to another's."""
    names = [period_of(first, period)]
    end = period_of(last, period)
    with suppress(OverflowError, ValueError):  # beyond the year 9999
        while (name := period_of(first + len(names) * _STEPS[period], period)) < end:
            names.append(name)
    return names if end == names[0] else [*names, end]


def default_period(dates: Iterable[date | None]) -> str:
    """Return the shortest period that gives few groups, and is no finer than the dates are."""
    days = set(filter(None, dates))
    periods = ["day", "month", "quarter", "year"]
    if all(day.day == 1 for day in days):
        periods = periods[3:] if all(day.month == 1 for day in days) else periods[1:]
    few = (p for p in periods if len({period_of(day, p) for day in days}) <= _MAX_PERIODS)
    return next(few, "year")
