"""What every topic model promises, beyond what all models do."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import latentia
from latentia import LDA, PLSA, Corpus, LatentiaError, LatentiaWarning, Mixture, Unigram
from tests.oracles import plant


def make(kind, **settings):
    return kind() if kind is Unigram else kind(**{"n_components": 3, "random_state": 0} | settings)


@pytest.fixture(params=[Unigram, Mixture, PLSA, LDA])
def kind(request):
    return request.param


@pytest.fixture(params=[Mixture, PLSA, LDA])
def iterative(request):
    return request.param


def test_every_form_of_input_gives_the_same_model(kind, texts):
    corpus = Corpus(texts)
    expected = make(kind).fit(corpus)
    np.testing.assert_allclose(expected.topic_word_.sum(axis=1), 1)
    for data in (
        texts,
        iter(texts),
        np.array(texts),
        pd.Series(texts, index=range(5, 65)),
        [tokens[1:] for tokens in corpus],
        corpus.counts,
        scipy.sparse.coo_matrix(corpus.counts, dtype=np.int8),
        corpus.counts.toarray().tolist(),
        pd.DataFrame(corpus.counts.toarray()),
    ):
        np.testing.assert_array_equal(make(kind).fit(data).topic_word_, expected.topic_word_)


def test_empty_documents_keep_their_rows(kind, texts):
    model = make(kind).fit(["", *texts, None])
    new = ["", "cat dog", "the of", "zebra", float("nan")]
    weights = model.transform(new)
    assert weights.shape == (5, len(model.topic_word_))
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    np.testing.assert_array_equal(weights[[2, 3, 4]], weights[[0, 0, 0]])
    np.testing.assert_allclose(model.word_distribution(new), weights @ model.topic_word_)
    np.testing.assert_array_equal(model.transform([[]]), weights[:1])


def test_a_document_gets_the_same_weights_in_any_company(kind):
    _, counts = plant(3, 50, 40, 60, 0.3, seed=0)
    model = make(kind).fit(counts)
    np.testing.assert_array_equal(model.transform(counts[::-3]), model.transform(counts)[::-3])


def test_a_saved_model_reads_and_scores_as_before(kind, texts, tmp_path):
    model = make(kind).fit(Corpus(texts, stop_words=["Moon"]))
    model.save(tmp_path / "first")
    new = ["The CAT, the moon and 3 zebras orbit a Planet."]
    for copy in (latentia.load(tmp_path / "first"), pickle.loads(pickle.dumps(model))):
        assert (type(copy), copy.get_params()) == (kind, model.get_params())
        assert vars(copy).keys() == vars(model).keys()
        np.testing.assert_array_equal(copy.transform(new), model.transform(new))
        estimate = latentia.log_likelihood(copy, new)
        assert estimate.total == model.score(new)
        assert (estimate.n_unknown, estimate.details["n_stop_words"]) == (1, 6)
        copy.save(tmp_path / "second")
        assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_one_seed_gives_identical_files_on_one_two_and_four_threads(iterative, tmp_path):
    counts = np.random.default_rng(0).poisson(0.3, (1500, 600))
    files = []
    for seed, n_jobs in (0, 1), (0, 2), (0, 4), (1, 2):
        model = iterative(7, max_iter=24, random_state=seed, n_jobs=n_jobs).fit(counts)
        model.set_params(random_state=0).save(tmp_path / "model")
        files.append((tmp_path / "model").read_bytes())
    assert files[0] == files[1] == files[2] != files[3]


def test_a_fit_stops_by_itself_unless_told_not_to(iterative, texts):
    model = make(iterative).fit(texts)
    assert model.converged_
    assert model.n_iter_ < model.max_iter
    for max_iter in (1, 2, 250):
        model = make(iterative, max_iter=max_iter, tol=0).fit(texts)
        assert (model.n_iter_, model.converged_, len(model.topic_word_)) == (max_iter, False, 3)


@pytest.mark.parametrize("counts", [[[1]], [[0, 0], [3, 0]], [[1, 0], [0, 1]], [[40_000, 1]]])
def test_degenerate_corpora_give_a_proper_model(kind, counts):
    model = make(kind, n_components=5).fit(counts)
    np.testing.assert_allclose(model.topic_word_.sum(axis=1), 1)
    np.testing.assert_allclose(model.transform(counts).sum(axis=1), 1)
    assert -np.inf < model.score(np.minimum(counts, 9)) < 1e-9


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no documents"),
        (["the of", ""], "no words left"),
        ([[0, 0]], "no words left"),
        ([[1, 2], [3, -1]], "Negative values in data: row 1, column 1"),
        (scipy.sparse.csr_array([[1, np.nan]]), "NaN"),
        ([[1, np.inf]], "infinity"),
        ([[1, 2], [3]], "differ in length"),
        ([1, 2, 3], "1D"),
        ("one text", "list of documents"),
        (["text", 7], "Document 1"),
        ([["a", 7]], "must be strings"),
    ],
)
def test_bad_training_data_gets_a_clear_error(kind, data, message):
    with pytest.raises(LatentiaError, match=message):
        make(kind).fit(data)


def test_bad_new_data_gets_a_clear_error(kind, texts):
    with pytest.raises(LatentiaError, match="not fitted"):
        make(kind).transform(texts)
    with pytest.raises(LatentiaError, match="cannot read text"):
        make(kind).fit([[1, 2]]).transform(texts)
    model = make(kind).fit(texts)
    with pytest.raises(LatentiaError, match=r"has 2 features.*expecting 18"):
        model.transform([[1, 2]])
    with pytest.raises(LatentiaError, match="no words left to score: 1 tokens are outside"):
        model.score(["zebra"])
    with pytest.warns(LatentiaWarning, match="None of the 1 tokens"):
        model.transform(["zebra"])


@pytest.mark.parametrize(
    "setting",
    [
        {"n_components": 0},
        {"n_components": 2.5},
        {"max_iter": 0},
        {"tol": -1},
        {"n_jobs": 0},
        {"random_state": "x"},
    ],
)
def test_a_bad_setting_is_named(iterative, setting, texts):
    with pytest.raises(LatentiaError, match=next(iter(setting))):
        make(iterative, **setting).fit(texts)


def test_the_callers_matrix_is_left_alone(kind):
    matrix = scipy.sparse.csr_array(([2.0, 0.0, 1.0, 1.0], [1, 0, 1, 0], [0, 3, 4]), shape=(2, 2))
    make(kind).fit(matrix).score(matrix)
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([2, 0, 1, 1], [1, 0, 1, 0])


def test_pipelines_classify_and_grid_searches_choose(iterative, texts):
    labels = np.arange(60) % 3
    for steps in ([CountVectorizer(stop_words="english")], []):
        pipeline = make_pipeline(*steps, make(iterative), LogisticRegression())
        assert pipeline.fit(texts[:45], labels[:45]).score(texts[45:], labels[45:]) == 1
    for data in (texts, Corpus(texts), Corpus(texts).counts):
        search = GridSearchCV(make(iterative), {"n_components": [1, 3]}, cv=2).fit(data)
        assert search.best_params_ == {"n_components": 3}
