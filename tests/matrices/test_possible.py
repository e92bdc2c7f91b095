"""Typed columns in a table with gaps: codes, ids, totals, frames, and what may fill a gap."""

import warnings

import numpy as np
import pandas as pd
import pytest

import latentia
from latentia import BayesianLowRank, LatentiaError, LatentiaWarning, SoftImpute
from latentia.core.interface import Layout
from latentia.matrices.possible import Seen
from tests.matrices.files.test_layouts import rows_of, values_of

RNG = np.random.default_rng(0)
SIZE = RNG.normal(size=90)
HOMES = pd.DataFrame(
    {
        "respondent": RNG.permutation(900)[:90] + 100,
        "zip": RNG.choice([10115, 50667, 80331], 90),
        "pets": np.maximum(0, (SIZE + 0.3).round()).astype(int),
        "area": (30 * np.exp(SIZE)).round(1),
        "stars": np.clip((2 * SIZE).round() / 2 + 3, 1, 5),
        "garden": np.where(SIZE > 0, "Ja", "Nein"),
        "lift": (SIZE > 0.5).astype(int),
    }
)
GAPS = RNG.random(HOMES.shape) < [0, *[0.15] * 6]
HOLED = HOMES.astype(object).mask(GAPS)


def check_possible(filled):
    for name in ("pets", "stars", "garden", "lift"):
        assert set(filled[name]) <= set(HOMES[name]), name
    assert (filled.area > 0).all()
    assert set(filled.zip.dropna()) <= set(HOMES.zip)


@pytest.mark.parametrize(
    ("kind", "options"),
    [(["soft-impute"], []), (["bayesian-low-rank", "--max-iter", 60], ["--imputations", 3])],
)
def test_infer_writes_only_possible_values(run, write, tmp_path, kind, options):
    lines = HOLED.to_csv(index=False).splitlines()
    path = write("a.csv", "\n".join([*lines[:9], ",,,,,,", *lines[9:]]))
    said = run("fit", kind[0], path, "-o", tmp_path / "m", *kind[1:]).err
    assert "'respondent' as ids; 'zip' as labels; 'pets' as whole numbers" in said
    assert "'garden', 'lift' as yes or no" in said
    said = run("infer", tmp_path / "m", path, "-o", tmp_path / "b.csv", *options).err
    assert "The gaps in 'zip' stay" in said
    assert rows_of(tmp_path / "b.csv")[9][-7:] == [""] * 7
    filled = pd.read_csv(tmp_path / "b.csv").dropna(subset="respondent")
    check_possible(filled)
    assert (filled.garden[:90].to_numpy() == HOMES.garden)[GAPS[:, 5]].mean() > 0.7


def test_a_few_new_rows_are_filled_from_what_the_fit_saw(run, write, tmp_path):
    run("fit", "soft-impute", write("a.csv", HOLED.to_csv(index=False)), "-o", tmp_path / "m")
    new = write("new.csv", f"{','.join(HOMES)}\n1,,,0.5,1,,0\n2,,9,900,,Ja,\n")
    run("infer", tmp_path / "m", new, "-o", tmp_path / "b.csv")
    assert rows_of(tmp_path / "b.csv")[1:] == [
        ["1", "", "0", "0.5", "1", "Nein", "0"],
        ["2", "", "9", "900", "5", "Ja", "1"],
    ]


@pytest.mark.filterwarnings("ignore:.*(converged|mixed)")
def test_imputations_are_possible_and_transform_keeps_its_means(tmp_path):
    frame = HOLED.drop(columns=["respondent", "garden"]).astype(float)
    BayesianLowRank(2, max_iter=60).fit(frame).save(tmp_path / "m")
    model = latentia.load(tmp_path / "m").set_output(transform="pandas")
    for drawn in model.impute(frame, 3):
        check_possible(drawn.assign(garden="Ja"))
    assert (model.transform(frame).pets % 1).any()


@pytest.mark.parametrize(
    ("seen", "given", "expected"),
    [
        ([3, 17, 40], [-0.4, 7.6, 90.2], [3, 8, 90]),
        ([0, 2.5, 40], [-3, 0.7], [0, 0.7]),
        ([-2.5, 1], [-7.25, 7.25], [-7.25, 7.25]),
        ([1, 1.5, 4] * 3, [0, 1.3, 9], [1, 1.5, 4]),
        (np.linspace(0.01, 0.99, 30), [1.2, 0.5], [1, 0.5]),
    ],
)
def test_the_nearest_possible_value(seen, given, expected):
    assert Seen.of(np.array(seen, float)).nearest(np.array(given)).tolist() == expected


def test_codes_stop_a_fit_and_the_model_keeps_what_it_was_told(run, write, tmp_path):
    scores = pd.DataFrame(np.clip((SIZE[:, None] + RNG.normal(3, 0.3, (90, 4))).round(), 1, 5))
    gaps = RNG.random(scores.shape) < 0.1
    clean, coded = scores.add_prefix("q").mask(gaps), scores.add_prefix("q").mask(gaps, -99)
    path = write("a.csv", coded.to_csv(index_label="id"))
    assert "--missing -99" in run("fit", "soft-impute", path, "-o", tmp_path / "m", status=2).err
    run("fit", "soft-impute", path, "-o", tmp_path / "m", "--missing", "-99")
    run("infer", tmp_path / "m", path, "-o", tmp_path / "b.csv")
    assert (
        np.abs(pd.read_csv(tmp_path / "b.csv", index_col=0).to_numpy() - scores.to_numpy()).max()
        <= 2
    )
    with pytest.raises(LatentiaError, match=r"-99, far outside.*missing="):
        SoftImpute().fit(coded)
    expected = SoftImpute(random_state=0).fit_transform(clean)
    for data in (coded, coded.to_numpy()):
        found = SoftImpute(random_state=0).fit_transform(data, missing=-99)
        np.testing.assert_array_equal(found, expected)


def test_the_remedy_for_one_column_spares_a_real_value_in_another(write):
    frame = pd.DataFrame({"id": range(90), "q": [1, 2, 3, 4, 5, 99] * 15, "score": range(11, 101)})
    with pytest.raises(LatentiaError, match=r"missing=\{'q': \[99\]\}"):
        values_of(write("a.csv", frame.to_csv(index=False)), layout=Layout(format="wide"))


@pytest.mark.parametrize("place", [0, 2, 5])
def test_a_company_called_total_is_no_total(write, place):
    rows = [
        "BP,164,67,9.1",
        "Eni,76,32,4.0",
        "Shell,261,86,20.1",
        "Repsol,52,24,2.5",
        "OMV,35,22,2",
    ]
    firm, total = "Total,184,101,16.4", "Total,772,332,54.1"
    lines = ["firm,sales,staff,profit", *rows[:place], firm, *rows[place:]]
    assert values_of(write("a.csv", "\n".join(lines)))["Total", "staff"] == 101
    lines[place + 1] = firm.replace("Total", "Equinor")
    with pytest.warns(LatentiaWarning, match="row of totals"):
        assert len(values_of(write("b.csv", "\n".join([*lines, total])))) == 18


RATINGS = [(u, f, 1 + (u * f + u) % 5) for u in range(1, 13) for f in range(11, 20) if (u + f) % 4]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(RATINGS, columns=["userId", "movieId", "rating"]),
        pd.DataFrame(RATINGS, columns=["who", "what", "liked"]).assign(time=1_600_000_000),
        pd.DataFrame(RATINGS, columns=["who", "what", "liked"]).astype({"who": str}),
        pd.DataFrame(RATINGS, columns=["user", "item", "y"]).set_index(["user", "item"]),
        pd.DataFrame(RATINGS),
    ],
)
def test_a_frame_of_ratings_is_fitted_as_its_file_is(write, frame):
    path = write("a.csv", "user,item,rating\n" + "".join(f"{u},{f},{y}\n" for u, f, y in RATINGS))
    of_file, of_frame = (SoftImpute(0.5, random_state=0).fit(each) for each in (path, frame))
    assert of_frame.predict([1, 2], [11, 14]).tolist() == of_file.predict([1, 2], [11, 14]).tolist()
    assert of_frame.evaluate(frame)["rmse"] == of_file.evaluate(path)["rmse"]


def test_pairs_are_taken_neither_for_a_matrix_nor_for_whole_rows():
    frame = pd.DataFrame(RATINGS, columns=["user", "item", "rating"])
    with pytest.raises(LatentiaError, match="no column of values"):
        SoftImpute().fit(frame[["user", "item"]])
    with pytest.raises(LatentiaError, match="lists pairs"):
        SoftImpute(0.5).fit_transform(frame)


def test_a_frame_of_measurements_stays_a_matrix():
    frame = pd.DataFrame(RNG.integers([20, 150, 50], [70, 190, 90], (200, 3)), columns=[*"abc"])
    assert SoftImpute(1.0).fit(frame).n_features_in_ == 3


def test_a_frame_with_words_is_fitted_as_its_file_is(write):
    with warnings.catch_warnings(action="error"):
        of_file = SoftImpute(random_state=0).fit(write("a.csv", HOLED.to_csv(index=False)))
        of_frame = SoftImpute(random_state=0).fit(HOLED)
    assert list(of_frame.get_feature_names_out()) == ["pets", "area", "stars", "garden", "lift"]
    np.testing.assert_array_equal(of_frame.transform(HOLED), of_file.transform(HOLED))


def test_a_stata_file_is_filled_with_its_own_labels(run, tmp_path):
    sizes = pd.cut(SIZE, [-9, -0.5, 0.5, 9], labels=["small", "middling", "large"])
    frame = HOMES[["area", "stars"]].assign(size=pd.Series(sizes).mask(GAPS[:, 2]))
    frame.to_stata(tmp_path / "a.dta", write_index=False)
    run("fit", "soft-impute", tmp_path / "a.dta", "-o", tmp_path / "m", "--type", "size=number")
    run("infer", tmp_path / "m", tmp_path / "a.dta", "-o", tmp_path / "b.csv")
    filled = pd.read_csv(tmp_path / "b.csv")["size"]
    assert set(filled) == {"small", "middling", "large"}
    assert (filled == np.asarray(sizes))[GAPS[:, 2]].mean() > 0.6
