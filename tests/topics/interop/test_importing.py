import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomotopy
from gensim.corpora import Dictionary
from gensim.models import LdaModel, LdaMulticore, LsiModel
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import FeatureUnion, make_pipeline

import latentia
from latentia import LatentiaError, import_model, log_likelihood
from tests.oracles import enumerate_lda


@pytest.fixture(scope="module")
def documents(texts):
    return [text.lower().rstrip(".").split() for text in texts]


def assert_same(lda, topics, alpha):
    """``topics`` are the tool's own (word, probability) pairs, in its own order."""
    for ours, theirs in zip(lda.topic_word_, topics, strict=True):
        assert dict(zip(lda.vocabulary_, ours, strict=True)) == pytest.approx(
            dict(theirs), rel=1e-4
        )
    assert lda.top_words(3) == [[word for word, _ in topic[:3]] for topic in topics]
    np.testing.assert_allclose(lda.doc_topic_prior_, alpha, rtol=1e-6)
    new = ["cat", "moon", "cat", "loan"]
    row = [new.count(word) for word in lda.vocabulary_]
    expected = enumerate_lda(row, lda.topic_word_, lda.doc_topic_prior_)[0]
    assert log_likelihood(lda, ["Cat, moon, cat: loan."]).total == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kind", "settings"), [(LdaModel, {"alpha": "auto"}), (LdaMulticore, {"workers": 1})]
)
def test_gensim(documents, kind, settings):
    words = Dictionary(documents)
    theirs = kind(list(map(words.doc2bow, documents)), 3, words, random_state=0, **settings)
    lda = import_model(theirs)
    assert lda.vocabulary_ == [words[n] for n in range(len(words))]
    assert_same(lda, [theirs.show_topic(k, len(words)) for k in range(3)], theirs.alpha)


def test_gensim_without_words_scores_counts_by_position():
    lda = import_model(LdaModel([[(0, 3), (2, 1)], [(1, 4)]], 2, random_state=0))
    assert log_likelihood(lda, [[1, 0, 2]]).n_tokens == 3
    with pytest.raises(LatentiaError, match="cannot read text"):
        lda.transform(["cat"])


def test_scikit_learn_with_its_words_in_any_form(texts):
    vectorizer, theirs = (
        CountVectorizer(stop_words="english"),
        LatentDirichletAllocation(3, random_state=0),
    )
    pipeline = make_pipeline(vectorizer, theirs).fit(texts)
    words = vectorizer.get_feature_names_out()
    topics = [
        sorted(zip(words, row / row.sum(), strict=True), key=lambda pair: -pair[1])
        for row in theirs.components_
    ]
    for given in (
        (pipeline,),
        (theirs, vectorizer),
        (theirs, words),
        (theirs, vectorizer.vocabulary_),
    ):
        lda = import_model(*given)
        assert lda.vocabulary_ == list(words)
        assert_same(lda, topics, np.full(3, 1 / 3))
    estimate = log_likelihood(import_model(pipeline), ["the cat yawns"])
    assert (estimate.n_unknown, estimate.details["n_stop_words"]) == (1, 1)


@pytest.mark.parametrize("settings", [{}, {"rm_top": 1}, {"min_cf": 38}])
def test_tomotopy(documents, settings, tmp_path):
    theirs = tomotopy.LDAModel(k=3, seed=0, **settings)
    for document in documents:
        theirs.add_doc(document)
    theirs.train(50, workers=1)
    import_model(theirs).save(tmp_path / "model")
    lda = latentia.load(tmp_path / "model")
    assert lda.vocabulary_ == list(theirs.used_vocabs)
    for k, ours in enumerate(lda.topic_word_):
        expected = dict(theirs.get_topic_words(k, len(ours)))
        assert dict(zip(lda.vocabulary_, ours, strict=True)) == pytest.approx(expected, rel=1e-4)
    np.testing.assert_allclose(lda.doc_topic_prior_, theirs.alpha)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "model.pkl", "Cannot import a str"),
        (NMF, "Cannot import a NMF"),
        (lambda: LsiModel(id2word={0: "a"}), "Cannot import a LsiModel"),
        (tomotopy.CTModel, "Cannot import a CTModel"),
        (LatentDirichletAllocation, "not fitted"),
        (tomotopy.LDAModel, "not fitted"),
        (lambda: LdaModel(id2word={0: "a"}), "not fitted"),
    ],
)
def test_what_is_no_fitted_lda_is_refused(make, message):
    with pytest.raises(LatentiaError, match=message):
        import_model(make())


def test_importing_loads_none_of_the_tools():
    code = "import sys, latentia; latentia.import_model; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"gensim", "sklearn", "tomotopy"} & set(loaded.stdout.split())


STATE = """#doc source pos typeindex type topic
#alpha : 0.5 0.25 2.5E-2\x20
#beta : 0.1
0 NA 0 0 zebra 0
0 NA 1 1 café 0
1 /my files/part 2 of 3.txt 0 0 zebra 1
1 /my files/part 2 of 3.txt 1 3 new york 1
1 /my files/part 2 of 3.txt 2 0 zebra 1
2 NA 0 4 1984 0
"""


def test_mallets_state_gives_its_smoothed_counts(run, write, tmp_path):
    state = write("state.gz", gzip.compress(STATE.encode()))
    assert json.loads(run("import", state, "-o", tmp_path / "m", "--json").out)["model"] == "lda"
    lda = latentia.load(tmp_path / "m")
    assert lda.vocabulary_ == ["zebra", "café", "new york", "1984"]
    counts = np.array([[1, 1, 0, 1], [2, 0, 1, 0], [0, 0, 0, 0]]) + 0.1
    np.testing.assert_allclose(lda.topic_word_, counts / counts.sum(axis=1, keepdims=True))
    assert lda.doc_topic_prior_.tolist() == [0.5, 0.25, 0.025]


def test_a_state_that_mallet_wrote_gives_the_weights_that_mallet_wrote(run, tmp_path):
    """Both files are of one run of MALLET 2.0.8, on four short lines."""
    folder = Path(__file__).with_name("mallet")
    run("import", folder / "state.txt", "-o", tmp_path / "m")
    lda = latentia.load(tmp_path / "m")
    rows = np.loadtxt(folder / "weights.tsv", str, encoding="utf-8").reshape(2, -1, 3)
    weights = rows[..., 2].astype(float)
    assert lda.vocabulary_ == rows[0, :, 1].tolist()
    np.testing.assert_allclose(lda.topic_word_, weights / weights.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("#beta : 0.1\n", "", "line 3: expected '#beta"),
        ("0.25", "nan", "line 2: expected '#alpha"),
        ("1984 0", "1984 3", "line 9: its topic has no α"),
        ("4 1984", "1 1984", "line 9: .* another word's"),
        (" 1984 0", "", "line 9: expected doc source"),
        (STATE[STATE.index("0 NA") :], "", "has no tokens"),
    ],
    ids=range(6),
)
def test_a_bad_state_names_its_line(run, write, tmp_path, old, new, message):
    printed = run("import", write("state", STATE.replace(old, new)), "-o", tmp_path / "m", status=2)
    assert re.search(message, printed.err)


@pytest.mark.parametrize("wrapper", ["columns", "union", "nested", "selected"])
def test_a_wrapped_vectorizer_gives_its_own_words_and_reads_the_text(wrapper, texts):
    table, words = pd.DataFrame({"text": texts, "age": 1}), CountVectorizer(ngram_range=(1, 2))
    steps = {
        "columns": [ColumnTransformer([("words", words, "text")])],
        "union": [FeatureUnion([("words", words), ("unused", "drop")])],
        "nested": [ColumnTransformer([("steps", make_pipeline(words), "text")])],
        "selected": [ColumnTransformer([("words", words, "text")]), VarianceThreshold(0.3)],
    }[wrapper]
    given = texts if wrapper == "union" else table
    pipeline = make_pipeline(*steps, LatentDirichletAllocation(3, random_state=0)).fit(given)
    lda = latentia.import_model(pipeline)
    assert "cat" in lda.vocabulary_
    assert not any("__" in word for word in lda.vocabulary_)
    np.testing.assert_allclose(lda.transform(texts), lda.transform(pipeline[:-1].transform(given)))


def test_features_of_several_columns_are_not_looked_for_in_one_text(texts):
    table = pd.DataFrame({"title": texts, "body": texts[::-1]})
    both = ColumnTransformer([(name, CountVectorizer(), name) for name in table])
    pipeline = make_pipeline(both, LatentDirichletAllocation(3, random_state=0)).fit(table)
    lda = latentia.import_model(pipeline)
    assert lda.transform(both.transform(table)).shape == (60, 3)
    with pytest.raises(LatentiaError, match="come from 2 transformers"):
        lda.transform(texts)
