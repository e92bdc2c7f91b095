"""Recommending columns, and the figures that judge it."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.metrics import ndcg_score

from benchmarks.planted_ratings import planted_ratings
from latentia import LatentiaError, SoftImpute
from latentia.matrices.propensity import Propensity
from tests.matrices.bayesian.test_model import split
from tests.matrices.test_completion import planted


@pytest.fixture(scope="module")
def ratings():
    train, test = split(planted_ratings(100_000, rank=4, selection=2))
    return SoftImpute().fit(train), train.toarray(), test


def test_the_figures_are_scikit_learns_for_the_lists_that_users_get(ratings):
    model, train, test = ratings
    figures, liked = model.evaluate(test), test.toarray() >= np.median(test.data)
    rows, ours = np.flatnonzero(liked.any(axis=1)), np.zeros(train.shape)
    for row in rows:
        best = [column for column, _ in model.top_columns(row)]
        ours[row, best] = np.arange(len(best), 0, -1)
    popular = np.where(train > 0, -1, (train > 0).sum(axis=0) - np.arange(train.shape[1]) / 1e4)
    assert figures["n_ranked_rows"] == len(rows)
    assert figures["ndcg"] == pytest.approx(ndcg_score(liked[rows], ours[rows], k=10), 1e-3)
    assert figures["popularity_ndcg"] == pytest.approx(
        ndcg_score(liked[rows], popular[rows], k=10), 1e-2
    )
    recalls = (liked & (ours > 0))[rows].sum(axis=1) / liked[rows].sum(axis=1)
    assert figures["recall"] == pytest.approx(recalls.mean(), 1e-3)
    assert figures["ndcg"] > 1.1 * figures["popularity_ndcg"]


def test_a_new_row_gets_the_list_of_a_fitted_one_like_it(ratings):
    model, train, _ = ratings
    row = {column: train[5, column] for column in np.flatnonzero(train[5])}
    fitted, new = dict(model.top_columns(5)), dict(model.top_columns(row))
    assert len(fitted.keys() & new.keys()) >= 9
    assert not new.keys() & row.keys()
    assert fitted == pytest.approx({column: model.predict(5, column) for column in fitted})


def test_the_order_of_predictions_is_there_on_request(ratings):
    model, train, _ = ratings
    predictions = np.where(train[5] > 0, -np.inf, model.predict(5, np.arange(train.shape[1])))
    assert list(dict(model.top_columns(5, by="prediction"))) == list(np.argsort(-predictions)[:10])
    with pytest.raises(LatentiaError, match="by must be relevance or prediction"):
        model.top_columns(5, by="fame")


def test_cells_that_are_missing_at_random_are_ranked_by_prediction():
    model = SoftImpute(scale=False).fit(planted((150, 120), 2, share=0.2, noise=0.3)[1])
    assert model.top_columns(0) == model.top_columns(0, by="prediction")


def test_rows_that_choose_alike_get_popularity_as_their_propensity(ratings):
    rng, weights = np.random.default_rng(0), np.arange(1, 401) ** -0.9
    taken = scipy.sparse.csr_array(rng.random((3000, 400)) < 0.8 * weights)
    alike = Propensity.of(taken.indptr, taken.indices, 400)
    assert alike.blend < ratings[0]._matrix.propensity.blend
