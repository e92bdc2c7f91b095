import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from scipy.stats import spearmanr
from sklearn.preprocessing import normalize

import latentia
from latentia import GloVe
from tests.checkpoints import DOCUMENTS, FROZEN


def refined(counts, vectors):
    with np.errstate(divide="ignore"):
        ppmi = np.log(counts * counts.sum() / np.outer(counts.sum(1), counts.sum(0))).clip(min=0)
    weights = (counts.sum(0) + counts.sum(1)) ** 0.75

    def whitened(rows):
        rows = normalize(rows) - np.average(normalize(rows), 0, weights)
        return normalize(rows @ fractional_matrix_power(np.cov(rows.T, aweights=weights), -0.3))

    fitted = whitened(vectors.astype(float))
    return normalize(whitened(ppmi @ whitened(ppmi @ fitted)) + fitted / 2)


@pytest.mark.parametrize("n_words", [40, 601])  # one block, and two of unequal size
def test_refining_is_its_formula_on_any_number_of_threads(n_words):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(0.3, 3, (n_words, n_words))).astype(float)
    one, two = (
        GloVe(5, n_epochs=3, refine=True, random_state=0, n_jobs=n).fit(counts) for n in (1, 2)
    )
    expected = refined(counts, one.word_vectors_ + one.context_vectors_)
    np.testing.assert_allclose(one.vectors_, expected, atol=2e-4)
    np.testing.assert_array_equal(one.vectors_, two.vectors_)


def test_rare_words_come_to_lie_by_their_meaning():
    rng = np.random.default_rng(0)
    meanings, rates = normalize(rng.normal(size=(400, 6))), 30 / np.arange(1, 401)
    truth = meanings @ meanings.T
    counts = rng.poisson(np.outer(rates, rates) * np.exp(3 * truth)).astype(float)

    def agreement(refine):
        rare = normalize(GloVe(10, refine=refine, random_state=0).fit(counts).vectors_[200:])
        return spearmanr((rare @ rare.T).ravel(), truth[200:, 200:].ravel()).statistic

    assert agreement(True) > agreement(False) + 0.2


@pytest.mark.parametrize("counts", [[[3]], [[0, 2, 0], [2, 0, 0], [0, 0, 0]], np.ones((4, 4))])
def test_counts_with_no_structure_give_finite_vectors(counts):
    assert np.isfinite(GloVe(8, refine=True).fit(np.array(counts, float)).vectors_).all()


def test_a_fit_resumes_into_refining_and_is_saved_whole(tmp_path):
    settings, path = {"n_components": 2, "min_count": 1, "random_state": 0}, tmp_path / "checkpoint"
    GloVe(**settings).fit(DOCUMENTS, checkpoint=path)
    GloVe(**settings, refine=True).fit(DOCUMENTS, checkpoint=path, resume=True).save(tmp_path / "m")
    unbroken = GloVe(**settings, refine=True).fit(DOCUMENTS)
    for model in map(latentia.load, (tmp_path / "m", FROZEN / "refined-glove.format2.model")):
        np.testing.assert_allclose(model.vectors_, unbroken.vectors_, atol=1e-3)
        np.testing.assert_allclose(model.word_vectors_, unbroken.word_vectors_, atol=1e-3)
