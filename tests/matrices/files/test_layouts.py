"""Reading tables of values, and the commands on them."""

import contextlib
import csv
import json
import random

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from latentia import LatentiaError, LatentiaWarning, SoftImpute
from latentia.core.interface import Layout
from latentia.matrices.files.reading import read_sheet
from tests.fuzzing.forging import mutated
from tests.matrices.test_completion import planted

EXPECTED = {("1", "1"): 1.5, ("1", "2"): 0, ("2", "1"): -3, ("3", "2"): 4}
FILES = [
    "1,1,1.5\n1,2,0\n2,1,-3\n3,2,4\n",
    "a,b,c\r\n1,1,1.5\r\n1,2,0\r\n\r\n,,\r\n2,1,-3\r\n3,2,4",
    "\ufeffwhen;Rating;Movie ID;userId\n9;1,5;1;1\n;0;2;1\n9;−3;1;2\n9;4;2;3\n",
    "1\t1\t1.5\t881\n1\t2\t0\t882\n2\t1\t-3\t883\n3\t2\t4\t884\n",
    "1::1::1.5::9\n1::2::0::9\n2::1::-3::9\n3::2::4::9\n",
    "1 1  1.5\n1 2 0\n2 1 -3\n3 2 4e0\n",
    "1.0,1.0,1.5\n1.0,2.0,0.0\n2.0,1.0,-3.0\n3.0,2.0,4.0\n",
    "1.5,0\n-3,\nNA,4\n",
    "1,2,name\n-3,,2\n,,\n1.5,0,1\n,4,3\n",
    "id,1,2,note\n2,-3,,x\n1,1.5,0,y\n3,?,4,z\n",
    "%%MatrixMarket matrix coordinate real general\n% note\n3 2 4\n1 1 1.5\n1 2 0\n2 1 -3\n3 2 4\n",
]


def values_of(path, **options):
    entries = read_sheet(path, **options).entries()
    places = zip(entries.rows, entries.columns, strict=True)
    return {
        (entries.ids[0][i], entries.ids[1][j]): x
        for (i, j), x in zip(places, entries.values, strict=True)
    }


@pytest.mark.parametrize("content", FILES)
def test_every_layout_gives_the_same_entries(write, content):
    assert values_of(write("values.txt", content)) == EXPECTED


def test_ids_stay_text(write):
    assert values_of(write("e.csv", "é,x,1\ne\u0301,y,2\n")) == {("é", "x"): 1, ("é", "y"): 2}
    assert values_of(write("a.csv", "007,x,1\n7,x,2\n")) == {("007", "x"): 1, ("7", "x"): 2}
    years = values_of(write("b.csv", "land,2001,2002,2003\nPeru,1,,3\nChad,,2,\n"))
    assert years == {("Peru", "2001"): 1, ("Peru", "2003"): 3, ("Chad", "2002"): 2}
    assert values_of(write("c.csv", "x,who,what\n5,a,b\n"), layout=Layout(triple="who,3,x")) == {
        ("a", "b"): 5
    }
    with pytest.warns(LatentiaWarning, match="left out 1 lines with no value, from line 3"):
        assert len(values_of(write("d.csv", "user,item,rating\na,b,1\na,c,\n"))) == 1


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric"])
@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_array])
def test_matrix_market_is_read_as_scipy_writes_it(tmp_path, symmetry, form):
    matrix = np.arange(1.0, 10).reshape(3, 3)
    matrix = {"general": matrix[:2], "symmetric": matrix + matrix.T}.get(
        symmetry, matrix - matrix.T
    )
    scipy.io.mmwrite(tmp_path / "a.mtx", form(matrix), symmetry=symmetry)
    expected = {(str(i + 1), str(j + 1)): x for (i, j), x in np.ndenumerate(matrix) if x}
    assert values_of(tmp_path / "a.mtx") == expected


BANNER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("user,item,rating\n", "no rows"),
        ("user,item,rating\na,x,1\nb,x,2\na,x,3\n", r"line 4: is a duplicate .* line 2"),
        ("1,1,1\n2,1,2\n2,1,3\n", r"line 3: is a duplicate .* line 2"),
        ("user,item,rating\na,x,1\nb,x,-inf\n", "line 3: the value is -inf"),
        (
            "user,item,rating\na,x,1\nb,x,good\nc,x,2\n",
            "line 3: column 'rating' has the text 'good'",
        ),
        ("user;item;rating\na;x;1,234\n", "line 2: .* '1,234'"),
        ("user,item,rating\na,,1\n", "line 2: has no column id"),
        ("user,item\na,b\n", "no column of values"),
        ("a,b\n1.5,\n2.5,1e999\n", "line 3: the value is inf"),
        ("a,b\n1.5,\n2.5,1\nten,2\n", "line 4: column 'a' has the text 'ten'"),
        ("a,b,c\n1,2,3\n1,2\n", "line 3: has 2 cells"),
        (BANNER + "2 2 2\n1 1 1\n", "line 2: promises 2 entries"),
        (BANNER + "2 2 1\n3 1 1\n", "line 3: expected a row up to 2"),
        (BANNER + "2 2 2\n1 1 1\n1 1 2\n", "line 4: is a duplicate"),
        (BANNER.replace("real", "pattern"), "line 1: expected a banner"),
    ],
)
def test_a_bad_file_is_explained_with_its_line(write, content, message):
    with pytest.raises(LatentiaError, match=message):
        values_of(write("values.csv", content))


@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
@pytest.mark.parametrize("sound", FILES)
def test_a_mangled_file_is_read_or_refused(write, sound):
    rng, n_read = random.Random(0), 0
    for _ in range(300):
        with contextlib.suppress(LatentiaError):
            assert np.isfinite(
                list(values_of(write("a.txt", mutated(sound.encode(), rng))).values())
            ).all()
            n_read += 1
    assert 0 < n_read < 300


def rows_of(path):
    return list(csv.reader(path.read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("kind", ["svt", "soft-impute"])
def test_the_commands_on_triples(run, write, tmp_path, kind):
    truth, table = planted()
    model, out, lines = tmp_path / "model", tmp_path / "out.csv", {True: [], False: []}
    for (i, j), x in np.ndenumerate(truth):
        lines[bool(np.isnan(table[i, j]))].append(f"{x},=note,p{i},{j:03}\n")
    train, test = (
        write(f"{held}.csv", "".join(["y,extra,who,what\n", *lines[held]]))
        for held in (False, True)
    )
    assert "converged" in run("fit", kind, train, "-o", model, "--triple", "who,what,y").out
    scored = json.loads(run("score", model, test, "--json").out)
    assert scored["rmse"] < 0.05 < 1 < scored["baseline_mae"] < scored["baseline_rmse"]
    assert "Offsets only" in run("score", model, test).out
    pairs = write("pairs.csv", "what,extra,who\n005,=x,p2\n5,,p2\n005,,new\n")
    assert "2 entries" in run("infer", model, pairs, "-o", out).err
    header, *rows = rows_of(out)
    assert header == ["what", "extra", "who", "prediction", "unseen"]
    assert [(row[1], row[4]) for row in rows] == [("'=x", ""), ("", "column"), ("", "row")]
    assert float(rows[0][3]) == pytest.approx(truth[2, 5], abs=0.1)
    best = json.loads(run("show", model, "--row", "p2", "--json").out)["top"][0]["column"]
    assert int(best) == np.where(np.isnan(table[2]), truth[2], -99).argmax()
    assert best in run("show", model, "--row", "p2").out
    assert json.loads(run("show", model, "--json").out)["converged"]
    assert "max_iter" in run("show", model).out


@pytest.mark.parametrize("labelled", [True, False])
def test_a_wide_table_comes_back_filled_in(run, write, tmp_path, labelled):
    truth, table = planted()
    cells = [
        [f"r{n}"] * labelled + ["" if np.isnan(x) else str(x) for x in row]
        for n, row in enumerate(table)
    ]
    header = [["name", *(f"c{n}" for n in range(60))]] * labelled
    wide = write("wide.csv", "\n".join(map(",".join, header + cells)))
    run("fit", "svt", wide, "-o", tmp_path / "model", "--plain")
    run("infer", tmp_path / "model", wide, "-o", tmp_path / "out.csv")
    filled = np.array(rows_of(tmp_path / "out.csv"))
    given = np.array(header + cells)
    np.testing.assert_array_equal(filled[given != ""], given[given != ""])
    np.testing.assert_allclose(
        filled[int(labelled) :, int(labelled) :].astype(float), truth, atol=0.01
    )


def test_a_model_of_a_bare_matrix_takes_positions(run, write, tmp_path):
    model = SoftImpute().fit(planted()[1])
    model.save(tmp_path / "model")
    run("infer", tmp_path / "model", write("pairs.csv", "0,1\n2,3\n"), "-o", tmp_path / "out.csv")
    assert [float(row[2]) for row in rows_of(tmp_path / "out.csv")[1:]] == model.predict(
        [0, 2], [1, 3]
    ).tolist()
    assert (
        "positions from 0"
        in run("score", tmp_path / "model", write("a.csv", "a,b,1\n"), status=2).err
    )
