"""Whatever has labels is matched by them, or refused."""

import csv

import numpy as np
import pandas as pd
import pytest

import latentia
from latentia import BayesianLowRank, LatentiaError, SoftImpute

_rng = np.random.default_rng(0)
WHOLE = _rng.normal(size=(30, 2)) @ _rng.normal(size=(2, 8)) + _rng.normal(0, 0.1, (30, 8))
_held = _rng.random(WHOLE.shape) < 0.2
TRAIN, TEST = np.where(_held, np.nan, WHOLE), np.where(_held, WHOLE, np.nan)
PEOPLE, FILMS = [f"p{n}" for n in range(30)], list("abcdefgh")
USER_IDS, FILM_IDS = pd.Index(range(30, 0, -1), name="user"), pd.Index(range(1, 9), name="film")


@pytest.fixture(scope="module")
def plain():
    return SoftImpute().fit(TRAIN)


def saved(model, folder):
    model.save(folder / "model")
    return latentia.load(folder / "model")


@pytest.mark.parametrize(
    ("index", "columns"), [(None, None), (PEOPLE, FILMS), (USER_IDS, FILM_IDS)]
)
def test_held_out_rows_go_by_their_index(index, columns, plain, tmp_path):
    model = saved(SoftImpute().fit(pd.DataFrame(TRAIN, index, columns)), tmp_path)
    test = pd.DataFrame(TEST, index, columns)
    shuffled = test.sample(frac=1, random_state=0).iloc[:, ::-1]
    assert model.evaluate(shuffled) == pytest.approx(plain.evaluate(TEST))
    later = np.where(np.arange(30)[:, None] < 20, np.nan, TEST)
    assert model.evaluate(test.iloc[20:]) == pytest.approx(plain.evaluate(later))


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_frame_is_matched_to_the_file_of_the_fit(has_ids, plain, tmp_path):
    index = pd.Index(PEOPLE, name="id") if has_ids else None
    pd.DataFrame(TRAIN, index, FILMS).to_csv(tmp_path / "train.csv", index=has_ids)
    model = SoftImpute().fit(tmp_path / "train.csv")
    test = pd.DataFrame(TEST, index, FILMS).iloc[::-1, ::-1]
    assert model.evaluate(test) == pytest.approx(plain.evaluate(TEST))


def test_files_are_matched_to_the_frame_of_the_fit(plain, tmp_path):
    ids = USER_IDS, FILM_IDS
    model, test = SoftImpute().fit(pd.DataFrame(TRAIN, *ids)), pd.DataFrame(TEST, *ids).iloc[::-1]
    test.stack().dropna().rename("rating").to_csv(tmp_path / "long.csv")
    assert model.evaluate(tmp_path / "long.csv") == pytest.approx(plain.evaluate(TEST))
    model = SoftImpute().fit(pd.DataFrame(TRAIN, PEOPLE, FILMS))
    pd.DataFrame(TEST, PEOPLE, FILMS).iloc[::-1].to_csv(tmp_path / "wide.csv", index_label="id")
    assert model.evaluate(tmp_path / "wide.csv") == pytest.approx(plain.evaluate(TEST))


def test_a_frames_labels_serve_in_questions(plain, tmp_path):
    model = saved(SoftImpute().fit(pd.DataFrame(TRAIN, PEOPLE, FILMS)), tmp_path)
    assert model.predict("p3", "c") == model.predict(3, 2) == pytest.approx(plain.predict(3, 2))
    row = int(_held.sum(axis=1).argmax())
    assert model.top_columns(f"p{row}") == [(FILMS[n], x) for n, x in model.top_columns(row)]
    model = saved(SoftImpute().fit(pd.DataFrame(TRAIN, USER_IDS, FILM_IDS)), tmp_path)
    assert model.predict("27", "3") == pytest.approx(plain.predict(3, 2))
    with pytest.raises(LatentiaError, match="27 could be a user of the fitted frame"):
        model.predict(27, 3)
    new = pd.Series(TRAIN[row], FILM_IDS).iloc[::-1]
    expected = plain.top_columns(dict(enumerate(TRAIN[row])))
    assert model.top_columns(new) == [(str(n + 1), pytest.approx(x)) for n, x in expected]


def test_what_cannot_be_matched_is_refused():
    frame = pd.DataFrame(TRAIN, columns=FILMS).sample(frac=1, random_state=0)
    model, long = SoftImpute().fit(frame), frame.stack().dropna().reset_index()
    rows, columns, values = (long[name] for name in long)
    for attempt, message in (
        (lambda: model.evaluate(frame.reset_index(drop=True)), "only numbered from 0"),
        (lambda: model.transform(frame.rename(columns=str.upper)), "columns that the fit had not"),
        (lambda: model.predict(rows, columns.sort_values()), "different orders"),
        (lambda: SoftImpute().fit_entries(rows, columns, values.sort_values()), "different orders"),
    ):
        with pytest.raises(LatentiaError, match=message):
            attempt()


def test_top_columns_takes_several_rows_and_a_series():
    rows, columns = np.nonzero(~_held)
    model = SoftImpute().fit_entries(np.take(PEOPLE, rows), np.take(FILMS, columns), WHOLE[~_held])
    each = [model.top_columns(row, 2) for row in ("p1", "p2")]
    for several in (["p1", "p2"], np.array(["p1", "p2"]), pd.Index(["p1", "p2"])):
        assert model.top_columns(several, 2) == each
    new = [{"c": 2.0}, {"c": 2.0, "a": -1.0}]
    each = [model.top_columns(row, 2) for row in new]
    assert [model.top_columns(pd.Series(row), 2) for row in new] == each
    assert model.top_columns(new, 2) == each
    assert model.top_columns(pd.DataFrame(new, columns=FILMS[::-1], dtype=float), 2) == each


@pytest.mark.filterwarnings("ignore:.*not converged")
def test_infer_leaves_the_users_columns_their_names(run, write, tmp_path):
    BayesianLowRank(2, max_iter=20).fit(TRAIN).save(model := tmp_path / "bayes")
    theirs = ["row", "column", "prediction", "lower", "unseen", "prediction_2"]
    pairs, out = write("pairs.csv", ",".join(theirs) + "\n1,2,a,b,c,d\n"), tmp_path / "out.csv"
    assert "ours is named 'prediction_3'" in run("infer", model, pairs, "-o", out).err
    header, row = csv.reader(out.read_text().splitlines())
    assert header == [*theirs, "prediction_3", "lower_2", "upper", "unseen_2"]
    assert row[:6] == list("12abcd")
