"""Values as people save them: indexes, times, repeats, written numbers, totals and parts."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from latentia import SVT, LatentiaError, LatentiaWarning, SoftImpute
from latentia.core.interface import Layout
from latentia.io.types.numerals import Notation, numeral
from latentia.matrices.files.reading import read_sheet
from tests.matrices.files.test_layouts import rows_of, values_of

RATINGS = [(u, f, 1 + (u * f + u) % 5) for u in range(1, 9) for f in range(11, 18) if (u + f) % 4]
EXPECTED = {(str(u), str(f)): stars for u, f, stars in RATINGS}


def ratings(header, line):
    lines = (line.format(*row, n=n, m=n + 1, odd=n * 37 % 101) for n, row in enumerate(RATINGS))
    return "\n".join([*filter(None, [header]), *lines]) + "\n"


@pytest.mark.parametrize(
    ("header", "line"),
    [
        (",who,what,liked", "{n},{},{},{}"),
        (",who,what,liked", "{odd},{},{},{}"),
        (",Unnamed: 0,who,what,liked", "{n},{odd},{},{},{}"),
        ('"","who","what","liked"', '"{m}",{},{},{}'),
        ('"who" "what" "liked"', '"{m}" {} {} {}'),
        ("who\twhat\tliked", "{m}\t{}\t{}\t{}"),
        ("X,who,what,liked", "{m},{},{},{}"),
        ("review_id,who,what,liked", "r{odd},{},{},{}"),
        (",0,1,2", "{n},{},{},{}"),
        ("", "{n},{},{},{}"),
        ("", "{odd},{},{},{},1600000{odd:03}"),
        ("who,what,t,liked", "{},{},1600000{odd:03},{}"),
        ("", "{},{},1600000{odd:03}000,{}"),
        ("", "1600000{odd:03}.5,{},{},{}"),
        ("t,who,what,liked", "2024-03-01T10:{n:02}:00Z,{},{},{}"),
        ("who;t;what;liked", "{};01.03.2024 10:{n:02};{};{}"),
        ("who,what,t,liked", '{},{},"Mar 1, 20{n:02}",{}'),
        ("who,what,t,liked", "{},{},20{n:02}0301,{}"),
        ("who,what,rated_on_date,liked", "{},{},45{odd:03}.25,{}"),
        (",timestamp,who,what,liked", "{n},{odd},{},{},{}"),
        ("who,what,year,liked", "{},{},202{2},{2}".replace("{},{}", "{0},{1}")),
        ("user,item,liked", "{},{},{}\nuser,item,liked"),
    ],
)
def test_indexes_and_times_are_neither_ids_nor_values(write, header, line):
    assert values_of(write("a.csv", ratings(header, line))) == EXPECTED


def test_a_parquet_file_with_an_index_and_times(tmp_path):
    frame = pd.DataFrame(RATINGS, columns=["who", "what", "liked"]).sample(frac=1, random_state=0)
    frame.insert(2, "t", pd.Timestamp("2024-03-01"))
    frame.to_parquet(tmp_path / "a.parquet")
    assert values_of(tmp_path / "a.parquet") == EXPECTED


@pytest.mark.parametrize(
    ("header", "line", "message"),
    [
        ("who,what,price,liked", "{},{},{odd}.5,{}", "'price' or 'liked'.*triple='who,what,liked'"),
        ("who,what,time", "{},{},1600000{odd:03}", "no column of values.*triple="),
        ("liked,what,who", "{2},{1},{0}", "'who' or 'liked'.*triple='who,what,liked'"),
        ("who,what,t,liked\n-,-,s,stars", "{},{},1600000{odd:03},{}", "line 2: .*skip_rows="),
        ("who,liked", "{0},{2}.5", "only two columns.*triple="),
        (",film,rating", "{n},{1},{2}", "a row, a column and a value"),
        ("", "u{0},{2}", "a row, a column and a value"),
    ],
)
def test_doubtful_ratings_are_refused_with_the_option(write, header, line, message):
    with pytest.raises(LatentiaError, match=message):
        values_of(write("a.csv", ratings(header, line)))


@pytest.mark.filterwarnings("ignore:.*but it has no gaps")
@pytest.mark.parametrize("gap", ["", "70"])
def test_measurements_beside_an_index_stay_a_wide_table(write, gap):
    rng = np.random.default_rng(0)
    rows = rng.integers([20, 150, 50], [70, 190, 99], (200, 3)).tolist()
    lines = [
        f"{n},{a},{b},{c if n % 9 else gap},{1600000000 + a}" for n, (a, b, c) in enumerate(rows)
    ]
    path = write("a.csv", "\n".join([",age,height,weight,created_at", *lines]))
    assert read_sheet(path).entries().ids[1] == ["age", "height", "weight"]


@pytest.mark.parametrize(("choice", "expected"), [("last", 2), ("mean", 3)])
def test_repeated_pairs(run, write, tmp_path, choice, expected):
    path = write("a.csv", "user,item,rating\na,x,1\nb,x,9\na,x,6\na,y,5\na,x,2\nb,y,4\n")
    assert "--duplicates" in run("fit", "svt", path, "-o", tmp_path / "m", status=2).err
    done = run("fit", "svt", path, "-o", tmp_path / "m", "--duplicates", choice)
    assert "1 repeated pairs" in done.err
    assert values_of(path, layout=Layout(duplicates=choice))["a", "x"] == expected
    at, values = ([0, 1, 0, 0], [0, 0, 0, 0]), [1, 9, 6, 2]
    for found in (
        SVT().fit(path, duplicates=choice).predict("a", "x"),
        SVT().fit_entries(*at, values, duplicates=choice).predict(0, 0),
        SVT().fit(scipy.sparse.coo_array((values, at)), duplicates=choice).predict(0, 0),
    ):
        assert found == pytest.approx(expected, abs=0.01)


#: 1,234,567.5 and -2,000.25, as each is written.
WRITTEN = [
    ("1,234,567.50", "-2,000.25"),
    ("1.234.567,50", "-2.000,25"),
    ("1'234'567.50", "2'000.25-"),
    ("CHF 1’234’567.50", "CHF -2’000.25"),
    ("1 234 567,50 €", "−2 000,25 €"),
    ("1\u202f234\u202f567,50\xa0zł", "-2\u202f000,25\xa0zł"),
    ("₹12,34,567.50", "-₹2,000.25"),
    ("Rs. 12,34,567.50", "Rs. -2,000.25"),
    ("$1,234,567.50", "($2,000.25)"),
    ("$ 1,234,567.50", "$ (2,000.25)"),
    ("R$ 1.234.567,50", "-R$ 2.000,25"),
    ("1.234.567,50 kr.", "-2.000,25 kr."),
    ("1234567.50%", "(2000.25%)"),
    ("%1234567,50", "-%2000,25"),
]


@pytest.mark.parametrize("cells", WRITTEN)
def test_written_numbers_are_read_and_written_back(write, cells):
    sheet = read_sheet(write("a.csv", "id;x;y\na;{};1\nb;{};\nc;;2\n".format(*cells)))
    assert sheet.entries().values.tolist() == [1234567.5, 1, -2000.25, 2]
    notation = sheet.values.notation(0)
    assert (notation.write(1234567.501, 1), notation.write(-2000.25, 1)) == cells


@given(st.sampled_from(WRITTEN), st.integers(-(10**12), 10**12))
def test_any_amount_comes_back_from_any_notation(cells, cents):
    (mark,) = numeral(cells[0]).readings
    assert numeral(Notation.of(cells, mark).write(cents / 100, 1)).value(mark) == cents / 100


@pytest.mark.parametrize(
    "cell", ["R1", "SKU 12", "1.2.3", "1,23,4", "31.01.2024", "(5", "--5", "$5%"]
)
def test_what_is_no_number(cell):
    assert numeral(cell) is None


@pytest.mark.parametrize(
    ("lines", "decimal", "expected"),
    [
        ("a;1.200;0,5\nb;950;", None, [1200, 0.5, 950]),
        ("a;1,200;0.5\nb;950;", None, [1200, 0.5, 950]),
        ("a;1.200;1\nb;0.95;", None, [1.2, 1, 0.95]),
        ("a;$1,200;1\nb;$ -;", None, [1200, 1, 0]),
        ("a;Fr. 12.–;1\nb;Fr. 9.50;", None, [12, 1, 9.5]),
        ("a;1.200;1\nb;950;", "comma", [1200, 1, 950]),
        ("a;1,200;1\nb;950;", "comma", [1.2, 1, 950]),
        ("a;1.200;1\nb;950;", None, "line 2: .*'1.200'.*decimal="),
        ("a;1,200;1\nb;950;", None, "line 2: .*'1,200'.*decimal="),
        ("a;$5;1\nb;€5;", None, "line 3: .*one unit"),
        ("a;20%;1\nb;0.2;", None, "line 3: .*one unit"),
    ],
)
def test_a_mark_is_settled_by_the_file_or_the_user(write, lines, decimal, expected):
    sheet = read_sheet(write("a.csv", f"id;x;y\n{lines}\n"), Layout(decimal=decimal))
    if isinstance(expected, str):
        with pytest.raises(LatentiaError, match=expected):
            sheet.entries()
    else:
        assert sheet.entries().values.tolist() == expected


SALES = np.random.default_rng(0).integers(100, 999, (8, 3))


def shops(rows, header="shop,a,b,c"):
    lines = [",".join("" if x is None else str(x) for x in row) for row in rows]
    return "\n".join([header, *lines]) + "\n"


def labelled(table):
    return [[f"s{n}", *row] for n, row in enumerate(table.tolist())]


@pytest.mark.parametrize("label", ["Total", "Alle Filialen", "합계", ""])
@pytest.mark.parametrize("form", ["foot", "top", "groups", "gaps", "counted gaps"])
def test_a_row_of_totals_is_left_out(write, label, form):
    rows, sums = labelled(SALES), SALES.sum(axis=0)
    for n in range(3 * form.endswith("gaps")):
        rows[n][n + 1], sums[n] = None, sums[n] - SALES[n, n] * (form == "gaps")
    expected = values_of(write("clean.csv", shops(rows)))
    if form == "groups":
        rows[4:] = [[label, *SALES[:4].sum(axis=0)], *rows[4:], [label, *SALES[4:].sum(axis=0)]]
    rows.insert(0 if form == "top" else 99, [label, *sums])
    with pytest.warns(LatentiaWarning, match=r"line \d+: is a row of totals"):
        assert values_of(write("a.csv", shops(rows))) == expected


def test_totals_among_triples_are_left_out(write):
    total = sum(EXPECTED.values())
    for foot in (f"Total,,{total}\n", f",,{total}\n", f"Summe,11,{total}\n"):
        with pytest.warns(LatentiaWarning, match="is a row of totals"):
            assert values_of(write("a.csv", ratings("who,what,y", "{},{},{}") + foot)) == EXPECTED


def test_ordinary_rows_and_columns_are_not_taken_for_totals(write):
    rng = np.random.default_rng(0)
    tables = [np.outer(range(1, 7), range(1, 7)), np.add.outer(range(9), range(6))]
    tables += [
        rng.integers(0, top, (n, 6)) for top in (2, 6, 99) for n in (4, 6, 30) for _ in range(9)
    ]
    for table in tables:
        path = write("a.csv", shops(labelled(table), "shop,a,b,c,d,e,total"))
        assert len(values_of(path, layout=Layout(format="wide"))) == table.size


def test_infer_keeps_the_users_cells_and_writes_like_them(run, write, tmp_path):
    rows = [
        [f"s{n}", f"-{n}.000,00 €", f"-{n}.500,00 €", f"-{2 * n + 1}.000,00 €", f"{10 * n},0 %"]
        for n in range(1, 13)
    ]
    for n, row in enumerate(rows, start=1):
        row[1:4] = (
            f"-{x:,},00 €".replace(",", ".", x > 999) for x in (n * 1000, n * 500, n * 1500)
        )
    rows.append(["Summe", "-78.000,00 €", "-39.000,00 €", "-117.000,00 €", ""])
    whole = [["Filiale", "Miete", "Strom", "Zusammen", "Anteil"], *rows]
    given = [list(row) for row in whole]
    given[4][1] = given[4][3] = given[7][4] = ""
    path = write("a.csv", "\n".join(map(";".join, given)))
    said = run("fit", "svt", path, "-o", tmp_path / "m", "--tol", "1e-9").err
    assert "'Zusammen' is the total" in said
    run("infer", tmp_path / "m", path, "-o", tmp_path / "out.csv")
    assert rows_of(tmp_path / "out.csv") == whole


def test_the_header_rows_to_skip_and_parts(run, write, tmp_path):
    years = write("a.csv", "note\n1990,2000\n1.5,\n9,9\n2.5,3\n")
    layout = Layout(header=True, skip_rows="1,4")
    assert values_of(years, layout=layout) == {
        ("1", "1990"): 1.5,
        ("2", "1990"): 2.5,
        ("2", "2000"): 3,
    }
    assert ("user", "x") in values_of(
        write("b.csv", "user,x,1\nb,x,2\n"), layout=Layout(header=False)
    )
    (tmp_path / "parts").mkdir()
    first = write("parts/1.csv", "user,item,rating\na,x,1\n")
    parts = write("parts/2.csv", "rating,item,user\n2,x,b\n"), write("parts/3.csv", "a,y,3\n")
    expected = {("a", "x"): 1, ("b", "x"): 2, ("a", "y"): 3}
    assert values_of(first, layout=Layout(parts=parts)) == values_of(first.parent) == expected
    for other, message in (
        ("a,x,5", "c.csv, line 1: is a duplicate"),
        ("a,5", "has other columns"),
    ):
        failed = run("fit", "svt", first, write("c.csv", other), "-o", tmp_path / "m", status=2)
        assert message in " ".join(failed.err.split())


def test_a_column_that_the_fit_lacked_keeps_its_gaps(run, write, tmp_path):
    run("fit", "soft-impute", write("a.csv", shops(labelled(SALES))), "-o", tmp_path / "m")
    new = write("b.csv", "shop,A,B,height\nx,,500,\ny,400,300,1.7\n")
    assert "'height'" in run("infer", tmp_path / "m", new, "-o", tmp_path / "out.csv").err
    _, (_, filled, _, height), _ = rows_of(tmp_path / "out.csv")
    assert (100 < int(filled) < 999, height) == (True, "")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (",who,what,y\n0,1,7,4\n1,2,8,3\n2,3,9,5\n", "has no gaps.*triple="),
        ("1,7,1600000005\n2,7,1600000001\n", "looks like times.*triple="),
        ("id,mass,y\na,12 kg,1\nb,,2\nc,9.5 kg,\n", "'mass' has text such as '12 kg'"),
        ("id,a,b\nw,1200.5,2%\nx,,3%\ny,1400,\nz,900,1%\nAll,3500.5,2%\n", "line 6: .*totals"),
    ],
)
def test_a_guess_is_told(write, content, message):
    with pytest.warns(LatentiaWarning, match=message):
        values_of(write("a.csv", content))


def test_the_option_that_a_message_names_is_one_of_fit_and_evaluate(run, write, tmp_path):
    path = write("a.csv", "A title\n" + ratings("who,what,price,liked", "{},{},{odd}.5,{}"))
    failed = run("fit", "svt", path, "-o", tmp_path / "m", "--skip-rows", 1, status=2)
    assert "--triple who,what,liked" in failed.err
    reading = {"triple": "who,what,liked", "skip_rows": 1}
    with warnings.catch_warnings(action="ignore"):
        model = SoftImpute(0.1).fit(path, **reading)
    assert model.evaluate(path, **reading)["n_in_training"] == len(RATINGS)
    with pytest.raises(LatentiaError, match="need a file"):
        model.fit(np.eye(3), **reading)
