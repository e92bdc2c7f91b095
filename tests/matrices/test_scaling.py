"""Tables whose columns differ in units, data frames, and the check against column means."""

import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import latentia
from latentia import SVT, LatentiaError, LatentiaWarning, SoftImpute
from latentia.cli import families
from latentia.cli.requests import View
from latentia.matrices import checking
from tests.checkpoints import FROZEN, NOISY, TABLE, counting_steps
from tests.matrices.test_completion import dense, error, everywhere, planted

each_kind = pytest.mark.parametrize("kind", [SVT, SoftImpute])


def with_gaps(table, seed=0):
    return np.where(np.random.default_rng(seed).random(table.shape) < 0.2, np.nan, table)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_real_tables_are_filled_about_as_well_as_by_chained_regressions(load):
    table = with_gaps(truth := load().data)
    ours, theirs = (
        np.linalg.norm((imputer.fit_transform(table) - truth) / truth.std(axis=0))
        for imputer in (SoftImpute(), IterativeImputer(random_state=0))
    )
    assert ours < 1.1 * theirs


@each_kind
@pytest.mark.parametrize("shape", [(60, 50), (90, 8)])
def test_one_columns_units_change_no_other_columns_answer(kind, shape):
    _, table = planted(shape, 2, share=0.8, noise=0.1 * (kind is SoftImpute))
    units = np.where(np.arange(shape[1]) == 3, 1000, 1)
    plain, scaled = kind().fit(table), kind().fit(table * units)
    np.testing.assert_allclose(everywhere(scaled) / units, everywhere(plain), atol=1e-5)
    np.testing.assert_allclose(
        scaled.transform(table * units) / units, plain.transform(table), atol=1e-5
    )


def test_a_planted_matrix_is_recovered_exactly_in_any_units():
    truth, table = planted()
    units = 10.0 ** np.linspace(-6, 6, 60)
    model = SVT(tol=1e-7).fit(table * units)
    assert (model.rank_, model.scale_) == (3, True)
    assert error(everywhere(model) / units, truth) < 1e-6
    assert error(dense(model), truth * units) < 1e-6
    np.testing.assert_allclose(model.singular_values_, np.linalg.svdvals(truth * units)[:3], 1e-4)


def test_scaling_is_fitting_the_standard_scores():
    table = planted(noise=0.3)[1] * np.arange(1, 61) + 100
    centres, spreads = np.nanmean(table, axis=0), np.nanstd(table, axis=0)
    by_hand = everywhere(SoftImpute(2).fit((table - centres) / spreads)) * spreads + centres
    np.testing.assert_allclose(everywhere(SoftImpute(2, scale=True).fit(table)), by_hand)


def test_the_regression_is_kept_and_gives_fitted_rows_back(tmp_path):
    table = with_gaps(load_breast_cancer().data[:200, :10])
    table[:, 4] = np.where(np.isnan(table[:, 4]), np.nan, 7)
    (model := SoftImpute().fit(table)).save(tmp_path / "model")
    assert "regression" in model.to_stored().state["summary"]
    filled, gaps = latentia.load(tmp_path / "model").transform(table), np.isnan(table)
    np.testing.assert_allclose(filled[gaps], everywhere(model)[gaps])
    np.testing.assert_array_equal(filled[:, 4], 7)


def test_tables_are_scaled_and_ratings_are_not():
    table = planted(noise=0.3)[1]
    rows, columns = np.nonzero(~np.isnan(table))
    stars = np.clip(np.round(planted((80, 120), 1, share=0.15)[1] + 3), 1, 5)
    for model, data, expected in (
        (SoftImpute(), table, True),
        (SoftImpute(scale=False), table, False),
        (SoftImpute(3), table, False),
        (SoftImpute(), scipy.sparse.coo_array((table[rows, columns], (rows, columns))), False),
        (SoftImpute(), stars, False),
        (SoftImpute(), stars * np.arange(1, 121), True),
    ):
        assert model.fit(data).scale_ is expected
    assert not SoftImpute().fit_entries(rows, columns, table[rows, columns]).scale_
    assert SoftImpute(scale=True).fit_entries(rows, columns, table[rows, columns]).scale_
    with pytest.raises(LatentiaError, match="scale must be"):
        SoftImpute(scale="no").fit(table)


@pytest.mark.parametrize("refitted", [0, 10_000])
def test_a_fit_worse_than_column_means_says_so(refitted, monkeypatch, tmp_path):
    monkeypatch.setattr(checking, "_ALWAYS_REFITTED", refitted)
    with pytest.warns(LatentiaWarning, match="Do not trust.*worse than column means.*scale=True"):
        SoftImpute(scale=False).fit(with_gaps(load_wine().data)).save(tmp_path / "model")
    assert families.load(tmp_path / "model").describe(View()).record["times_worse_than_means"] > 2


def test_fitting_noise_is_worse_than_column_means():
    noise = with_gaps(np.random.default_rng(1).normal(5, 1, (60, 12)))
    SoftImpute().fit(noise)
    with pytest.warns(LatentiaWarning, match="worse than column means"):
        SoftImpute(20, offsets=False).fit(noise)


@each_kind
@pytest.mark.parametrize("names", [list("abcdefghij"), range(2001, 2011), range(10)])
def test_a_frames_columns_are_matched_by_name(kind, names, tmp_path):
    truth, table = (pd.DataFrame(each, columns=names) for each in planted((40, 10), 1, 0.8))
    kind().fit(table).save(tmp_path / "model")
    model, backwards = latentia.load(tmp_path / "model"), table.iloc[:, ::-1]
    expected = model.transform(table)
    with pytest.warns(LatentiaWarning, match="in the order of the fit"):
        np.testing.assert_array_equal(model.transform(backwards), expected)
    assert model.evaluate(truth.iloc[:, ::-1]) == pytest.approx(model.evaluate(truth))
    filled = model.set_output(transform="pandas").transform(backwards)
    np.testing.assert_array_equal(filled, expected)
    with pytest.warns(LatentiaWarning, match="lacks the columns"):
        assert error(model.transform(backwards.iloc[:, 1:]).to_numpy(), truth.to_numpy()) < 0.1
    with pytest.raises(LatentiaError, match="the fit had not: 'extra'"):
        model.transform(backwards.assign(extra=1.0))


def test_frames_and_files_are_matched_to_each_other(run, tmp_path):
    truth, table = (pd.DataFrame(each, columns=list("abcdef")) for each in planted((40, 6), 1, 0.8))
    table.to_csv(tmp_path / "table.csv")
    table.iloc[:, ::-1].to_csv(tmp_path / "backwards.csv")
    of_file = SVT().fit(tmp_path / "table.csv").set_output(transform="pandas")
    SVT().fit(table).save(tmp_path / "model")
    run("infer", tmp_path / "model", tmp_path / "backwards.csv", "-o", tmp_path / "out.csv")
    for filled in (of_file.transform(table.iloc[:, ::-1]), pd.read_csv(tmp_path / "out.csv")):
        assert error(filled[list("abcdef")].to_numpy(), truth.to_numpy()) < 0.05


@pytest.mark.parametrize(
    ("kind", "table", "name"), [(SVT, TABLE, "svt.5"), (SoftImpute, NOISY, "soft-impute.40")]
)
def test_a_checkpoint_goes_on_with_the_scale_that_it_began_with(kind, table, name, tmp_path):
    old = shutil.copy(FROZEN / "checkpoints.format1" / f"{name}.checkpoint", tmp_path)
    resumed = kind().fit(table, checkpoint=old, resume=True)
    assert not resumed.scale_
    unscaled = kind(scale=False).fit(table)
    np.testing.assert_allclose(everywhere(resumed), everywhere(unscaled), atol=2e-3)
    again = kind().fit(table, checkpoint=old, resume=True)
    np.testing.assert_array_equal(everywhere(again), everywhere(resumed))
    whole = kind().fit(table, checkpoint=tmp_path / "new")
    with counting_steps() as steps:
        again = kind().fit(table, checkpoint=tmp_path / "new", resume=True)
    assert (again.scale_, steps) == (True, [])
    np.testing.assert_array_equal(everywhere(again), everywhere(whole))


def test_a_standardised_file_of_format_2_still_opens():
    model = latentia.load(FROZEN / "soft-impute.format2.model")
    assert model.scale_
    assert model.predict(5, 1) == pytest.approx(5067.5616)
    its_row = [
        2.5 + np.sin(5),
        np.nan,
        5000 + 300 * np.cos(15) + 50 * np.sin(35),
        np.sin(10) / 100,
        0,
    ]
    assert model.transform([its_row])[0, 1] == pytest.approx(5067.5616)
