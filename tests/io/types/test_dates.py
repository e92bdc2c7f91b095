import datetime
from datetime import UTC, date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia import LatentiaError, LatentiaWarning
from latentia.io.types import dates as dating
from latentia.io.types.dates import PERIODS, default_period, period_of, periods_between

DAYS = st.dates(date(1975, 1, 1), date(2025, 12, 31))


def read_dates(*arguments, **options):
    found = dating.read_dates(*arguments, **options)
    return found and [moment and moment.date() for moment in found]


def noon(day):
    return datetime.datetime(day.year, day.month, day.day, 12, 30, 5, tzinfo=UTC)


FORMS = [
    "%Y-%m-%d",
    "%Y-%m-%dT%H:%M:%S.%fZ",
    "%Y-%m-%d %H:%M:%S-05:00",
    "%Y/%m/%d %I:%M:%S %p GMT+1",
    "%Y%m%d",
    "%a, %d %b %Y %H:%M:%S +0000 (UTC)",
    "%a, %d %b %y %H:%M:%S EST",
    "%a %b %d %H:%M:%S +0000 %Y",
    "%a %b %d %H:%M:%S PDT %Y",
    "%d/%b/%Y:%H:%M:%S -0700",
    "%B %d, %Y at %I:%M %p",
    "%d-%b-%y",
    "%d.%m.%Y, %H:%M",
    "%Y %b %d",
]


@settings(max_examples=30)
@given(st.lists(DAYS, min_size=1, max_size=3))
def test_every_written_form_and_number_gives_the_day(days):
    for form in FORMS:
        assert read_dates([noon(day).strftime(form) for day in days], "date") == days, form
    for scale in (1, 1e3, 10**6, 10**9):
        assert read_dates([int(noon(day).timestamp()) * scale for day in days], "time") == days
    serials = [(day - date(1900, 3, 1)).days + 61.5 for day in days]  # Excel's day 61
    assert read_dates(serials, period="day") == read_dates(days) == days


def test_missing_dates_stay_missing():
    values = ["2021-03-14", "", "NA", None, float("nan"), " null ", "NaT", 2022.0, "Mar 2023"]
    assert read_dates(values) == [
        date(2021, 3, 14),
        *[None] * 6,
        date(2022, 1, 1),
        date(2023, 3, 1),
    ]


def test_one_date_settles_the_order_of_the_whole_column():
    assert read_dates(["02/03/21", "25/03/21"])[0] == date(2021, 3, 2)
    assert read_dates(["02/03/21", "03/25/21"])[0] == date(2021, 2, 3)
    with pytest.raises(LatentiaError, match="'03/25/21' is not a date"):
        read_dates(["25/03/21", "03/25/21"])


def test_an_open_order_is_asked_for_only_where_it_matters():
    dates = ["02/03/2021", "04/05/2022"]
    with pytest.raises(LatentiaError, match="date_order="):
        read_dates(dates, period="month")
    assert [day.year for day in read_dates(dates, period="year")] == [2021, 2022]
    assert read_dates(dates, order="mdy")[0] == date(2021, 2, 3)
    assert read_dates(["21/03/02"], order="ymd") == [date(2021, 3, 2)]


def test_a_short_year_lies_in_the_past():
    assert read_dates(["12/25/65"]) == [date(1965, 12, 25)]


@pytest.mark.parametrize(
    "labels",
    [
        ["May", "June"],
        ["1", "2"],
        ["3.5", "4.0"],
        ["10001", "20002"],
        ["1615723200"],
        ["12:30"],
        [""],
    ],
)
def test_labels_are_not_dates(labels):
    assert read_dates(labels, "group") is None


def test_what_is_no_date_among_dates_is_named():
    with pytest.warns(LatentiaWarning, match="'pilot' in 'wave' is not a date"):
        assert read_dates(["2021-01-01", "2021-02-01", "pilot"], "wave") is None
    for odd, period in ("pilot", "year"), ("2021-02-30", None):
        with pytest.raises(LatentiaError, match=f"'{odd}' is not a date"):
            read_dates(["2021-01-01", "2021-02-01", odd], period=period)
    with pytest.raises(LatentiaError, match="needs a column of dates"):
        read_dates(["red", "green"], period="year")


@given(DAYS, st.integers(0, 800), st.sampled_from(PERIODS))
def test_the_periods_between_are_those_of_every_day(first, length, period):
    days = [first + datetime.timedelta(n) for n in range(length + 1)]
    assert periods_between(first, days[-1], period) == sorted({period_of(d, period) for d in days})


def test_the_default_period_is_no_finer_than_the_dates():
    assert default_period(read_dates([2020, 2021])) == "year"
    assert default_period(read_dates(["2020-01", "2020-02"])) == "month"
    assert default_period(read_dates(["2020-01-01", "2020-01-02", None])) == "day"
    assert period_of(date(1799, 5, 1), "decade") == "1790s"


@pytest.mark.parametrize(
    "text",
    [
        "2021-03-19T14:30:00+01:00",
        "2021年03月19日 14:30",
        "2021년 3월 19일 오후 2:30",
        "Fri 19/03/2021 2:30 PM",
        "19.03.2021 14.30",
        "19. März 2021 um 14:30 Uhr",
        "19 de marzo de 2021, 14:30",
        "19MAR2021:14:30:00",
        "١٩/٠٣/٢٠٢١ ١٤:٣٠",
        "20210319143000",
        "1616164200",
        "44274,6041667",
    ],
)
def test_a_date_keeps_its_time_of_day(text):
    assert dating.read_dates([text], "date") == [datetime.datetime(2021, 3, 19, 14, 30)]


@pytest.mark.parametrize("text", ["2021Q3", "Q3 2021", "2021m7", "Jul-21", "07.2021", "2021年7月"])
def test_a_period_counts_from_its_start(text):
    assert read_dates([text], "date") == [date(2021, 7, 1)]


def test_a_date_in_years_counts_hours_too():
    assert dating.year_of(datetime.datetime(2023, 7, 2, 12)) == 2023.5
    assert dating.year_of(datetime.datetime(2024, 7, 2)) == 2024.5


@given(st.lists(DAYS, min_size=1, max_size=6), st.sampled_from(["", "%a ", "%A, "]), st.booleans())
def test_day_and_month_are_never_swapped_within_a_column(days, weekday, day_first):
    form = weekday + ("%d/%m/%Y" if day_first else "%m/%d/%Y")
    texts = [day.strftime(form) for day in days]
    if any(day.day > 12 for day in days) or all(day.day == day.month for day in days):
        assert read_dates(texts) == days
    else:
        with pytest.raises(LatentiaError, match="date_order="):
            read_dates(texts)


def test_what_a_spreadsheet_has_half_converted_is_refused():
    cells = ["2021-01-03", "2021-02-03", "2021-11-03", "13/03/2021", "25/03/2021"]
    with pytest.raises(LatentiaError, match=r"may have swapped.*types="):
        read_dates(cells, "sent")
    assert read_dates(cells, "sent", sure=True)[0] == date(2021, 1, 3)
    assert read_dates([*cells, "2021-03-30"], "sent")[3] == date(2021, 3, 13)
