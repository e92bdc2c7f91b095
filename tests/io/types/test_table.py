"""One type for each column, and a stop where its cells can be read in two ways."""

import contextlib
import datetime
import decimal
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from latentia import LatentiaError, LatentiaWarning
from latentia.core.interface import Layout
from latentia.io.frames import Label
from latentia.io.types.codes import outlying_codes
from latentia.io.types.columns import type_of
from latentia.io.types.rules import TYPES, CellRules
from latentia.io.types.table import Table
from latentia.text.loading import read_table

NAN = float("nan")


def table(cells, name="x", delimiter=None, beside=None, **options):
    rules = CellRules.of(Layout(**options))
    return Table({name: cells, "other": beside or []}, rules, delimiter=delimiter)


def numbers(cells, **options):
    return table(cells, **options).column("x").numbers


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("x", ["0,87", "1,5", "?"], "number"),
        ("x", ["64%", "5%"], "whole number"),
        ("month", ["01", "02", "12"], "whole number"),
        ("year", [2019, 2020, 2020], "whole number"),
        ("yearly_income", [44269, 35000], "whole number"),
        ("candidate", [44269, 35000], "whole number"),
        ("time", [12600, 15120], "whole number"),
        ("lines_of_code", [120, 4500], "whole number"),
        ("zip_population", [12000, 45000], "whole number"),
        ("party_id", [1, 7, 4, 4], "whole number"),
        ("x", ["1234,56", "2011,05", "-961,09"], "number"),
        ("x", ["Yes", "no", "-"], "yes or no"),
        ("x", [0.0, 1.0, NAN], "yes or no"),
        ("x", ["WAHR", "FALSCH"], "yes or no"),
        ("x", ["F", "F"], "label"),
        ("language", ["NO", "SI", "JA"], "label"),
        ("PLZ", [10115, 50667, 10115], "label"),
        ("x", ["01067", "50667", "01067"], "label"),
        ("regionCode", [1, 2, 3, 1], "label"),
        ("app version", ["1.1", "1.10"], "label"),
        ("season", ["2008/09", "2009/10"], "label"),
        ("x", ["1980s", "1990s"], "label"),
        ("party_id", ["Green", "green", "Labour"] * 3, "label"),
        ("x", [20210319, 20190717], "date"),
        ("createdAt", [1616164200, 1616164300], "date"),
        ("date", [44269, 44300.5], "date"),
        ("x", ["3 days 04:00:00", "0 days 00:00:09"], "duration"),
        ("x", ["1h 5min", "20 min"], "duration"),
        ("userId", [7, 3, 19], "id"),
        ("x", ["12345678901234567890", "12345678901234567891"], "id"),
        ("x", ["R_3kZ9", "R_1aQ2", "R_9xx0"], "id"),
        ("x", ["The bus was late again.", "No seats on the tram today."], "text"),
    ],
)
def test_a_column_has_one_type(name, cells, expected):
    assert type_of(cells, name) == table(cells, name).type_of(name) == expected


@pytest.mark.parametrize(
    ("cells", "around", "expected"),
    [
        (["2.133", "950"], {"beside": ["0,87"]}, [2133, 950]),
        (["2.133", "45.000"], {"beside": ["0,87"]}, [2133, 45000]),
        (["2.133", "950"], {"decimal": "point"}, [2.133, 950]),
        (["2.133", "0.95"], {"beside": ["0,87"]}, [2.133, 0.95]),
        (["2.133", "4.250"], {}, [2.133, 4.25]),
        (["2.133", "4.250"], {"delimiter": ",", "beside": ["1,3"]}, [2.133, 4.25]),
        (["2.133", "-999"], {"missing": -999}, [2.133, NAN]),
        (["9.999", "1.200,5"], {"missing": 9999}, [NAN, 1200.5]),
        ([2.133, 950], {"beside": ["0,87"]}, [2.133, 950]),
        ([decimal.Decimal("2.133"), 950], {}, [2.133, 950]),
        (["2.133", "950"], {}, None),
        (["2.133", "950"], {"beside": ["1.5"], "delimiter": ";"}, None),
        (["2.133", "45.000"], {"delimiter": ";"}, None),
        (["2.133 €", "45.000 €"], {}, None),
        (["2,133", "950"], {}, None),
    ],
)
def test_a_mark_before_three_digits(cells, around, expected):
    if expected is None:
        with pytest.raises(LatentiaError, match=r"thousands or for decimals.*decimal="):
            numbers(cells, **around)
    else:
        np.testing.assert_array_equal(numbers(cells, **around), expected)


def test_a_long_column_shows_its_thousands_by_itself():
    amounts = list(range(640, 3000, 70))
    with pytest.warns(LatentiaWarning, match="for thousands"):
        found = numbers([f"{each:,}".replace(",", ".") for each in amounts], beside=["1.5"])
    assert found.tolist() == amounts


def drawn(kind, size):
    rng = np.random.default_rng(size)
    return {
        "age": rng.integers(18, 66, size),
        "old age": rng.integers(18, 90, size),
        "scale": rng.integers(1, 6, size),
        "ten": rng.binomial(10, 0.5, size),
        "counts": np.floor(rng.lognormal(1, 1.3, size)),
        "income": rng.lognormal(10, 0.8, size).round(),
        "year": rng.integers(1950, 2025, size),
        "degrees": rng.normal(12, 7, size).round(),
        "price": rng.choice([19, 49, 149, 299], size),
        "dose": rng.choice([0, 1, 2, 4], size),
        "thirds": rng.choice([-1 / 3, 0, 1 / 3, 1], size),
        "sides": rng.choice([1, 2], size),
    }[kind]


@pytest.mark.parametrize("size", [120, 2000])
@pytest.mark.parametrize(
    ("kind", "codes"),
    [
        ("age", [97, 98, 99]),
        ("age", [-99, 999]),
        ("old age", [-1]),
        ("scale", [-9, -8, -1]),
        ("scale", [8, 9]),
        ("scale", [88]),
        ("ten", [77, 88, 99]),
        ("counts", [-99]),
        ("income", [-9, -8, -1]),
        ("income", [9999999]),
        ("year", [9999]),
        ("degrees", [-99.9]),
    ],
)
def test_every_code_is_found(kind, codes, size):
    assert outlying_codes(np.r_[drawn(kind, size), codes * (size // 40)]) == codes


@pytest.mark.parametrize("size", [20, 120, 2000])
@pytest.mark.parametrize(
    ("kind", "real"),
    [
        ("age", [88]),
        ("old age", [88, 88, 99]),
        ("counts", [99]),
        ("degrees", [-9, -8, -2]),
        ("price", [999] * 9),
        ("dose", [8] * 9),
        ("sides", [-2, -1] * 9),
        ("thirds", [-1] * 30),
        ("year", [1999, 1888]),
    ],
)
def test_a_real_extreme_is_no_code(kind, real, size):
    assert outlying_codes(np.r_[drawn(kind, size), real].astype(float)) == []


def test_a_code_takes_no_real_value_with_it():
    assert outlying_codes(np.r_[drawn("age", 120), 88, [999.0] * 5]) == [999]


def test_a_code_stops_only_its_own_column_and_names_both_remedies():
    ages = [*drawn("age", 50).tolist(), -99, 999]
    assert table(ages, beside=[1, 2]).column("other").numbers.tolist() == [1, 2]
    with pytest.raises(LatentiaError, match=r"document 51: .*\[-99, 999\].*'none'"):
        numbers(ages)
    with pytest.raises(LatentiaError, match=r"has 999.*\['none', '-99'\]"):
        numbers(ages, missing=-99)
    for missing, expected in [
        ("none", [-99, 999]),
        ([-99.0, "999"], [NAN, NAN]),
        ({"X": ["none", -99]}, [NAN, 999]),
        ({None: 999, "x": "none"}, [-99, 999]),
    ]:
        np.testing.assert_array_equal(numbers(ages, missing=missing)[-2:], expected)
    assert numbers([f"${age}" for age in ages[:50]] + ["$999"])[-1] == 999


def test_a_date_can_be_a_code():
    dates = ["2021-03-14", "2022-01-31", "9999-12-31"]
    with pytest.raises(LatentiaError, match="9999-12-31, far outside"):
        numbers(dates)
    assert np.isnan(numbers(dates, missing="9999-12-31")).tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("others", "is_doubtful"),
    [
        (["EU", "APAC"], True),
        (["EMEA", "LATAM"], True),
        (["BW", "ZA"], True),
        (["DEM", "REP"], False),
        (["F", "M"], False),
        (["MAYBE", "NO", "YES"], False),
        (["Africa", "Asia"], False),
    ],
)
def test_na_is_missing_unless_among_codes_like_it(others, is_doubtful):
    cells = [*others, "NA", ""]
    if is_doubtful:
        with pytest.raises(LatentiaError, match=r"'NA' beside.*missing="):
            table(cells).column("x")
    else:
        assert table(cells).column("x").labels == [*others, "", ""]
    assert table(cells, missing="none").column("x").labels == cells
    assert table(cells, missing="NA").column("x").labels == [*others, "", ""]


def test_labels_keep_their_spelling_but_for_case():
    cells = ["1.1", "1.10", "01", "1", "90071992547409921", "90071992547409922"]
    for each in (cells, ["None", "Na", "Nan", "-"]):
        assert table(each).labels("x").labels == each
    sides = ["left", "Left", "Left", "RIGHT", "Ｌｅｆｔ", "centre"]
    with pytest.warns(LatentiaWarning, match="letter case.*'left' counts as 'Left'"):
        assert table(sides).column("x").levels == ["centre", "Left", "RIGHT"]
    assert len(table(sides, types={"x": "id"}).column("x").levels) == 5
    assert table(["aB3", "Ab3", "aB3"], "user_id").labels("user_id").levels == ["Ab3", "aB3"]


def test_value_labels_keep_their_order_and_their_codes():
    cells = [Label("Often", 3), Label("Never", 1), Label("NA", 2), Label("Refused", 9), None]
    assert table(cells, missing=9).column("x").levels == ["Never", "NA", "Often"]
    found = numbers(cells, missing="refused", types={"x": "number"})
    np.testing.assert_array_equal(found, [3, 1, 2, NAN, NAN])


def test_a_frame_has_the_types_of_its_file(tmp_path):
    frame = pd.DataFrame(
        {
            "took": pd.to_timedelta([36, -1.5, 72], unit="h"),
            "month": pd.period_range("2021-11", periods=3, freq="M"),
            "sent": pd.to_datetime(["2021-01-01 12:00", None, "2022-01-01 00:00"]),
            "agreed": [True, None, False],
        }
    )
    expected = {
        "took": [1.5, -0.0625, 3],
        "month": [2021 + 304 / 365, 2021 + 334 / 365, 2022],
        "sent": [2021 + 0.5 / 365, NAN, 2022],
        "agreed": [1, NAN, 0],
    }
    frame.to_csv(tmp_path / "a.csv", index=False)
    arrays = Table({name: list(frame[name].to_numpy()) for name in frame})
    for found in (read_table(frame), read_table(tmp_path / "a.csv"), arrays):
        for name, values in expected.items():
            np.testing.assert_allclose(found.column(name).numbers, values, rtol=1e-12)
    assert table(["59:30", "1:02:00"]).column("x").numbers.tolist() == [59.5, 62]
    assert numbers([datetime.timedelta(days=2, hours=12)]).tolist() == [2.5]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1", "2", "3", "4", "5+"], {}, r"document 5: .*'5\+'.*missing=.*types="),
        (["1.5", "2"], {"types": {"x": "whole-number"}}, "'1.5', which is no whole number"),
        (["yes", "maybe"], {"types": {"x": "yes/no"}}, "'maybe' among its answers"),
        (["soon"], {"types": {"x": "date"}}, "'soon' in 'x' is not a date"),
        (["1"], {"types": {"x": "colour"}}, "type of 'x' must be number or"),
        (["1"], {"types": "label"}, "a type for each column"),
        (["1"], {"missing": {"y": 9}}, "names 'y', but there is no such column"),
    ],
)
def test_a_mistake_is_named(cells, options, message):
    with pytest.raises(LatentiaError, match=message):
        table(cells, **options).column("x")


PIECES = st.sampled_from([*"0129.,-/: %$eTPQW", "NA", "99", "2021", "yes", "Mar", "年", "inf", "²"])
CELLS = st.lists(PIECES, max_size=6).map("".join) | st.floats() | st.integers() | st.none()


@settings(max_examples=300)
@given(st.lists(CELLS, max_size=8), st.sampled_from(["x", "date"]), st.sampled_from([None, *TYPES]))
def test_any_column_is_read_whole_or_refused(cells, name, kind):
    assert type_of(cells, name) in TYPES
    quiet = warnings.catch_warnings(action="ignore", category=LatentiaWarning)
    with quiet, contextlib.suppress(LatentiaError):
        column = table(cells, name, types=kind and {name: kind}).column(name)
        assert len(column.labels) == len(cells)
        if column.numbers is not None:
            assert np.isnan(column.numbers).tolist() == [not text for text in column.labels]
