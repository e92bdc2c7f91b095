"""Read a column of dates, and name the period that each falls in."""

import datetime
import re
from collections.abc import Sequence

from latentia.core.errors import LatentiaError

PERIODS = ("day", "week", "month", "quarter", "year")
_MAX_PERIODS = 40  # when the period is chosen for the user
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)(?:[T ].*)?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})(?:,?[T ].*)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_NAMED = [
    re.compile(rf"(?:[a-z]+,? )?{start},?[ -](?P<year>\d{{4}})(?:,? .*)?")
    for start in (rf"(?P<day>\d\d?)[ -]{_MONTH}", rf"{_MONTH} (?P<day>\d\d?)")
]


def _in_digits(label: str) -> str:
    """Rewrite a date with an English month, such as "Thu, 15 Feb 2024", and leave all else."""
    for pattern in _NAMED:
        if date := pattern.fullmatch(label.lower()):
            return f"{date['year']}-{_MONTHS.index(date['month']) + 1}-{date['day']}"
    return label


def _numbers(labels: Sequence[str]) -> list[tuple[int, int, int]] | None:
    """Return year, month and day for labels that all look like dates."""
    matches = [_YEAR_FIRST.fullmatch(label) or _YEAR_LAST.fullmatch(label) for label in labels]
    dates = [match for match in matches if match]
    if not dates or len(dates) < len(labels):
        return None
    unsure = [match for match in dates if len(match[4]) == 4]
    day_first = any(match[2] == "." or int(match[1]) > 12 for match in unsure)
    if not day_first and all(int(match[3]) <= 12 for match in unsure):
        for match in unsure:
            if int(match[1]) != int(match[3]):
                raise LatentiaError(
                    f"The date {match[0]!r} could start with its day or its month. "
                    "Write the dates like 2024-01-31."
                )
    orders = ((1, 3, 4) if len(m[1]) == 4 else (4, 3, 1) if day_first else (4, 1, 3) for m in dates)
    return [(int(m[y]), int(m[n]), int(m[d])) for m, (y, n, d) in zip(dates, orders, strict=True)]


def _in_period(date: datetime.date, period: str) -> str:
    if period == "week":
        return "{:04}-W{:02}".format(*date.isocalendar())
    if period == "quarter":
        return f"{date.year:04}-Q{(date.month + 2) // 3}"
    return date.isoformat()[: {"day": 10, "month": 7, "year": 4}[period]]


def periods_of(labels: list[str], period: str | None) -> list[str] | None:
    """Return each date's period, by default the shortest that gives few, or else None."""
    if (numbers := _numbers(list(map(_in_digits, labels)))) is None:
        return None
    dates = []
    for label, (year, month, day) in zip(labels, numbers, strict=True):
        try:
            dates.append(datetime.date(year, month, day))
        except ValueError as error:
            raise LatentiaError(f"{label!r} is not a date ({error}). Correct it.") from None
    for each in [period] if period else ["day", "month", "quarter", "year"]:
        if len(set(names := [_in_period(date, each) for date in dates])) <= _MAX_PERIODS:
            break
    return names
