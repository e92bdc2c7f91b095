"""Read a column of dates, and name the periods that they fall in.

python-dateutil reads a date that names its month. What a bare number means, and whether the day
comes before the month, is settled here, once for the whole column.
"""

import calendar
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from dateutil import parser
from dateutil.relativedelta import relativedelta

from latentia.core.errors import LatentiaError, option, warn
from latentia.core.validation import check_choice
from latentia.io.frames import as_text
from latentia.io.tables import words_of_name
from latentia.io.types.missing import is_gap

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
_LONGEST = 100  # characters of a date
_TIME_OF_DAY = re.compile(
    r"(?:(?<=\d)T|(?<=\d{4}):|,?\s+(?:at\s+|um\s+|à\s+)?|(?<=[日일])|^)"
    r"(?:(?P<half>上午|下午|午前|午後|오전|오후) ?)?(?P<hour>\d\d?)"
    r"(?:[:h时時]|(?:(?<=\d{4} \d)|(?<=\d{4} \d\d))\.)(?P<minute>\d\d)分?"
    r"(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?(?:\s*(?P<noon>(?i:[ap]))\.?(?i:m)\b\.?)?"
    r"(?:\s*(?:Z|Uhr|[A-Z]{2,5})\b)?(?:\s*[-+]\d\d?:?\d*)?(?:\s*\(.*\))?"
)
_AFTERNOON = {"p", "P", "下午", "午後", "오후"}
_NUMBER = re.compile(r"-?\d{1,19}(\.\d+)?([eE]\+?\d\d?)?", re.ASCII)
#: Three numbers, perhaps after a weekday.
_DIGITS = re.compile(
    r"(?:[^\W\d_]{2,10}\.?,? (?=\d+[-/.]))?([0-9]{4}|[0-9]{1,2})([-/. ]) ?([0-9]{1,2})\2 ?"
    r"([0-9]{4}|[0-9]{1,2})\.?"
)
_EASTERN = re.compile(r"(\d{4}) ?[年년] ?(?:(\d\d?) ?[月월] ?(?:(\d\d?) ?[日일号])?)?(?: ?\(.\))?")
_QUARTER = re.compile(r"(?P<year>\d{4})[- ]?Q(?P<n>[1-4])|Q(?P<m>[1-4])[- /](?P<of>\d{4})", re.I)
_MONTH = re.compile(r"(\d{4})[Mm](\d\d?)")  # as Stata and statistical offices write it
_SHORT_MONTH = re.compile(r"([^\W\d_]{3,4})-(\d\d)")  # as Excel saves it
#: ISO's, or that of pandas.
_WEEK = re.compile(r"(\d{4}-?W\d\d(?:-?[1-7])?)|(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d", re.ASCII)
#: What the parser is trusted with. It would also find a date in 1234,5.
_PARSED = re.compile(r"[^\W\d_]{3}|^\d{4}[-/]\d\d?($|[-/]\d)|^\d\d?[-/]\d{4}$|^\d{8}T\d")
_DOTTED_MONTH = re.compile(r"(0[1-9]|1[0-2])\.((?:19|20)\d\d)")
_TWO_YEARS = re.compile(r"\d\d(\d\d)[-/](\d\d)")
#: Words in a column's name that promise dates, and those that may also name a length of time.
_DATE_WORD = re.compile(
    r"(start|end|pub|birth|post)?date(time)?s?|datum|fecha|timestamp|ts|utc|unix(time)?|epoch"
    r"|(created|updated|posted|published)(at|on)?"
)
_TIME_WORD = re.compile(
    r"time|day|month|period|when|zeit|start|end"
    r"|(sent|received|submitted|recorded|modified|started|ended|completed)( at| on)?"
)
#: What databases and spreadsheets hold where a date is not known.
_NO_DATES = {date(1899, 12, 30), date(1899, 12, 31), date(1900, 1, 1), date(1970, 1, 1)}
#: In German, French, Spanish, Portuguese, Italian, Dutch and Russian.
_MONTHS = """
januar jänner janvier janv enero ene janeiro gennaio gen januari январь января
februar février févr febrero fevereiro fev febbraio februari февраль февраля
märz mär mrz mars marzo março maart mrt март марта
avril avr abril abr aprile апрель апреля
mai mayo maio maggio mag mei май мая
juni juin junio junho giugno giu июнь июня
juli juillet juil julio julho luglio lug июль июля
août agosto ago augustus август августа
septembre septiembre setembro set settembre сентябрь сентября
oktober okt octobre octubre outubro out ottobre ott октябрь октября
novembre noviembre novembro ноябрь ноября
dezember dez décembre déc diciembre dic dezembro dicembre декабрь декабря
"""


class _Calendar(parser.parserinfo):
    JUMP: Any = (*parser.parserinfo.JUMP, "de", "er")
    MONTHS: Any = tuple(
        (*english, *others.split())
        for english, others in zip(
            parser.parserinfo.MONTHS, _MONTHS.strip().splitlines(), strict=True
        )
    )

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Put a year of two digits in the past, where documents come from."""
        latest = date.today().year + 1
        return year if century_specified or year > 99 else latest - (latest - year) % 100


_CALENDARS = {
    order: _Calendar(dayfirst=order == "dmy", yearfirst=order == "ymd") for order in DATE_ORDERS
}


def _split(text: str) -> tuple[str, timedelta]:
    """Return a date without its time of day, and that time."""
    text = " ".join(text[:_LONGEST].split())
    if not text.isascii():
        text = re.sub(r"\d", lambda digit: str(int(digit[0])), text).removesuffix(" г.")
    if re.fullmatch(r"\d{5,},\d+", text):  # a serial number with a decimal comma
        return text.replace(",", "."), timedelta()
    if not (found := _TIME_OF_DAY.search(text)) or found[0] == text:
        return text, timedelta()
    hour, half = int(found["hour"]), found["noon"] or found["half"]
    if half:
        hour = hour % 12 + 12 * (half in _AFTERNOON)
    seconds = float((found["second"] or "0").replace(",", "."))
    rest = text[: found.start()] + text[found.end() :]
    return rest.strip(" ,"), timedelta(hours=hour, minutes=int(found["minute"]), seconds=seconds)


def _from_digits(found: re.Match[str], order: str) -> datetime:
    order = "ymd" if len(found[1]) == 4 else order
    parts = dict(zip(order, (found[1], found[3], found[4]), strict=True))
    year = _CALENDARS[order].convertyear(int(parts["y"]), len(parts["y"]) > 2)
    return datetime(year, int(parts["m"]), int(parts["d"]))


def _named_period(label: str) -> datetime | None:
    """Return the start of a month, a quarter or a week that has a notation of its own."""
    if found := _EASTERN.fullmatch(label) or _MONTH.fullmatch(label):
        year, month, day, *_ = (int(part or 1) for part in (*found.groups(), 1))
        return datetime(year, month, day)
    if found := _QUARTER.fullmatch(label):
        return datetime(int(found["year"] or found["of"]), 3 * int(found["n"] or found["m"]) - 2, 1)
    if found := _WEEK.fullmatch(label):
        return datetime.fromisoformat(found[1] or found[2])
    if (found := _SHORT_MONTH.fullmatch(label)) and (named := _CALENDARS["dmy"].month(found[1])):
        return datetime(_CALENDARS["dmy"].convertyear(int(found[2])), named, 1)
    return None


def _spelled_out(label: str, order: str) -> datetime | None:
    if found := _DIGITS.fullmatch(label):
        has_year = len(found[4]) > 1 or len(found[1]) > (3 if found[2] in ". " else 1)  # not 1.2.3
        return _from_digits(found, order) if has_year else None
    if start := _named_period(label):
        return start
    if not re.search(r"\d{4}|\d\W+[^\W\d]+\W+\d", label) or not _PARSED.search(label):
        return None
    order = "ymd" if re.match(r"\d{4}", label) else order
    day = parser.parser(_CALENDARS[order]).parse(label, datetime.min, ignoretz=True)
    # The parser swaps a day and a month that do not fit the order that it was given.
    if digits := re.search(r"(\d+)[-/.](\d+)[-/.]\d", label):
        return day if len(digits[1]) == 4 and day.month == int(digits[2]) else None
    return day if day.day > 1 or day.year >= _YEAR.low or len(label) > 9 else None  # not Set 1001


def _written(label: str, order: str) -> datetime | None:
    """Return the date that a label spells out, which takes a year and more than one number."""
    with suppress(ValueError, ArithmeticError):
        found = _spelled_out(label, order)
        return found if found and found.year >= 1000 else None
    return None


class _Form(NamedTuple):
    """The range of the numbers that stand for dates in one way."""

    low: float
    high: float
    convert: Callable[[float], datetime]


def _from_unix(per_second: float) -> Callable[[float], datetime]:
    return lambda number: datetime(1970, 1, 1) + timedelta(seconds=number / per_second)


def _from_year(year: float) -> datetime:
    return datetime.fromisoformat(f"{year:g}-01-01")


def _from_serial(days: float) -> datetime:
    return datetime(1899, 12, 30) + timedelta(seconds=round(days * 86_400))


def _from_clock(digits: float) -> datetime:
    text = f"{digits:.0f}"
    return datetime.fromisoformat(f"{text[:8]}T{text[8:]}")


_YEAR = _Form(1500, 2100, _from_year)
_DAY = _Form(19_000_101, 21_001_231, lambda day: datetime.fromisoformat(f"{day:.15g}"))
_EXCEL = _Form(10_000, 80_000, _from_serial)
#: Unix times run from 1973 to 2128.
_STAMPS = [
    _Form(100_001, 220_012, lambda month: datetime.fromisoformat(f"{month:g}01")),
    _DAY._replace(low=10_000_101, high=22_001_231),
    _Form(19e10, 21e10, _from_clock),
    _Form(19e12, 21e12, _from_clock),
    *(_Form(1e8 * 1000**n, 5e9 * 1000**n, _from_unix(1000**n)) for n in range(4)),
]
_EVERY_FORM = [_YEAR._replace(low=1000, high=2200), _EXCEL, *_STAMPS]


def _forms_under(name: str | None) -> list[_Form]:
    """Return the numbers that are dates under a name. A response time of 44269 is none."""
    words = words_of_name(name or "")
    if any(map(_DATE_WORD.fullmatch, words)):
        return _EVERY_FORM
    if _TIME_WORD.fullmatch(" ".join(words)):  # which may be a marathon's, in seconds
        return [_YEAR, _EXCEL._replace(low=32_874, high=51_136), *_STAMPS]  # 1990 to 2039
    return [_YEAR, *_STAMPS] if any(map(_TIME_WORD.fullmatch, words)) else [_YEAR, _DAY]


def _read(label: str, forms: Sequence[_Form], orders: Sequence[str]) -> datetime | None:
    if forms is _EVERY_FORM and (found := _DOTTED_MONTH.fullmatch(label)):
        return datetime(int(found[2]), int(found[1]), 1)
    if not _NUMBER.fullmatch(label):
        return next(filter(None, (_written(label, order) for order in orders)), None)
    for low, high, convert in forms:
        if low <= float(label) <= high:
            with suppress(ValueError):
                return convert(float(label))
    return None


def is_year(text: str) -> bool:
    """Return whether a text is a year from 1500 to 2100."""
    return _read(text, [_YEAR], ()) is not None


def is_stamp(text: str) -> bool:
    """Return whether a number could be a time from 1990 to 2039, whatever its column's name."""
    found = _read(text, _STAMPS[1:], ()) if len(text) > 4 else None
    return found is not None and 1990 <= found.year < 2040


def are_dates(distinct: Collection[str], name: str | None = None) -> bool:
    """Return whether most texts are dates. Numbers must all be, and be more than years."""
    labels = [_split(text)[0] for text in islice(distinct, _SAMPLE)]
    spans = [_TWO_YEARS.fullmatch(label) for label in labels]
    if len(spans) > 1 and all(each and int(each[1]) + 1 == int(each[2]) for each in spans):
        return False  # seasons, or years at school, such as 2008/09
    forms = _forms_under(name)
    found = [_read(label, forms, DATE_ORDERS) for label in labels]
    if not all(map(_NUMBER.fullmatch, labels)):
        others = (day for day, label in zip(found, labels, strict=True) if not is_year(label))
        return any(others) and 2 * sum(map(bool, found)) >= len(found)
    # Under a name that promises dates, a few codes such as -99 or 0 are named when they are read.
    n_spare = len(found) // 10 if forms is _EVERY_FORM else 0
    dated = [(float(label), day) for label, day in zip(labels, found, strict=True) if day]
    are_years = all(number == day.year for number, day in dated)
    return found.count(None) <= n_spare and not are_years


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


def _check_not_half_converted(labels: Iterable[str], name: str) -> None:
    """Refuse what a spreadsheet leaves of dates in another order than its own.

    It converts those whose day can be a month, and swaps the two. The others stay text.
    """
    matches = [found for label in labels if (found := _DIGITS.fullmatch(label))]
    converted = [found for found in matches if len(found[1]) == 4]
    left = [found for found in matches if len(found[1]) < 4]
    swappable = [found[0] for found in converted if int(found[3]) != int(found[4])]
    if (
        len(swappable) > 2
        and left
        and all(int(found[4]) <= 12 for found in converted)
        and all(max(int(found[1]), int(found[3])) > 12 for found in left)
    ):
        raise LatentiaError(
            f"In {name!r}, dates such as {left[0][0]!r} are text, and only those with a day up to "
            f"12, such as {swappable[0]!r}, were converted. A spreadsheet may have swapped their "
            f"day and month. Import the column again, or give {option('types', {name: 'date'})} "
            "to take them as they stand."
        )


def read_dates(
    values: Iterable[Any],
    name: str | None = None,
    *,
    period: str | None = None,
    order: str | None = None,
    sure: bool = False,
) -> list[datetime | None] | None:
    """Return each value's date and time, or None for one that is missing. Labels give None instead.

    Where a ``period`` is wanted, or the user is ``sure``, the values must be dates. Otherwise most
    numbers are dates only if the column's ``name`` speaks of time. A date is taken as it is
    written, in its own time zone, and a Unix time in UTC.

    >>> read_dates(["Sun Mar 14 12:00:00 +0000 2021", "NA", 44453], "created")
    [datetime.datetime(2021, 3, 14, 12, 0), None, datetime.datetime(2021, 9, 14, 0, 0)]
    """
    texts = list(map(as_text, values))
    parts = {text: _split(text) for text in dict.fromkeys(texts) if not is_gap(text)}
    distinct = dict.fromkeys(label for label, _ in parts.values())
    about = f" in {name!r}" if name else ""
    required = bool(period or sure)
    if not (required or are_dates(distinct, name) or (distinct and all(map(is_year, distinct)))):
        return None
    if not sure:
        _check_not_half_converted(distinct, name or "group")
    order = order and check_choice("date_order", order, DATE_ORDERS)
    order = order or _order_of(distinct, period, about)
    forms = _EVERY_FORM if required else _forms_under(name)
    days = {label: _read(label, forms, [order]) for label in distinct}
    if (odd := next((label for label in days if not days[label]), None)) is None and days:
        times = {text: _later(days[label], time) for text, (label, time) in parts.items()}
        return list(map(times.get, texts))
    is_near = odd and (_DIGITS.fullmatch(odd) or _NUMBER.fullmatch(odd))
    remedy = option("missing", {name: odd} if name else odd)
    if odd and (sure or (any(days.values()) if period else is_near)):
        raise LatentiaError(f"{odd!r}{about} is not a date. Correct it, or give {remedy}.")
    if required:
        raise LatentiaError("A period needs a column of dates, written like 2024-01-31.")
    warn(
        f"{odd!r}{about} is not a date, so the column's dates are taken as labels. If it stands "
        f"for no date, give {remedy}."
    )
    return None


def _later(day: datetime | None, time: timedelta) -> datetime | None:
    return day and day + min(time, datetime.max - day)


def outlying_date(dates: Iterable[datetime | None]) -> datetime | None:
    """Return a date such as 9999-12-31 or 1900-01-01, if it lies far outside the others."""
    known = set(filter(None, dates))
    codes = {day for day in known if day.year == date.max.year or day.date() in _NO_DATES}
    if not codes or not (rest := known - codes):
        return None
    first, last = min(rest), max(rest)
    reach = max(last - first, timedelta(days=3653))
    return next((day for day in sorted(codes) if max(first - day, day - last) > reach), None)


def year_of(day: datetime) -> float:
    """Return a date in years, so that noon on 2 July 2023 is 2023.5."""
    length = timedelta(days=365 + calendar.isleap(day.year))
    return day.year + (day - datetime(day.year, 1, 1)) / length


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
