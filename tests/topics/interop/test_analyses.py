"""An imported model reads text as its own tool did."""

import numpy as np
import pytest
import tomotopy
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

import latentia
from latentia import LatentiaError, LatentiaWarning

TEXTS = [
    "New York's café sells the Apple pie, 3.14 a slice",
    "An apple in New York: don't e-mail NASA",
]
NEW = ["The Apple café in New York sells apple pie at 3.14, don't they?", "NASA e-mail"]


def imported(tmp_path, **options):
    vectorizer = CountVectorizer(**options)
    theirs = LatentDirichletAllocation(2, max_iter=1).fit(vectorizer.fit_transform(TEXTS))
    latentia.import_model(theirs, vectorizer).save(tmp_path / "m")
    return latentia.load(tmp_path / "m"), vectorizer


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lowercase": False, "strip_accents": "unicode"},
        {"ngram_range": (1, 3), "stop_words": "english"},
        {"ngram_range": (2, 2), "token_pattern": r"[a-z'-]{3,}", "strip_accents": "ascii"},
        {"tokenizer": str.split, "token_pattern": None},
    ],
)
def test_text_gives_the_vectorizers_counts(tmp_path, options):
    model, vectorizer = imported(tmp_path, **options)
    for data in (NEW, latentia.Corpus(NEW)):
        counts = model.lexicon.read(data, "LDA").counts
        assert np.array_equal(counts.toarray(), vectorizer.transform(NEW).toarray())


@pytest.mark.parametrize(
    "options", [{"analyzer": "char"}, {"analyzer": lambda text: [w[:4] for w in text.split()]}]
)
def test_steps_that_cannot_be_stored_refuse_text_with_a_count(tmp_path, options):
    model, vectorizer = imported(tmp_path, **options)
    with pytest.raises(LatentiaError, match=r"\d+ of \d+ words tried are misread"):
        model.transform(NEW)
    tokens = list(map(vectorizer.build_analyzer(), NEW))
    assert np.array_equal(model.transform(tokens), model.transform(vectorizer.transform(NEW)))


def fitted(documents, **options):
    theirs = tomotopy.LDAModel(k=2, seed=0, **options)
    for document in documents:
        theirs.add_doc(document.split())
    theirs.train(1, workers=1)
    return theirs


def test_a_vocabularys_capitals_and_phrases_are_matched(tmp_path):
    model = latentia.import_model(fitted(["NASA Apple apple new_york_city new pie"]))
    text = ["Pie, NASA's? NASA! New York City: new Apple, apple."]
    bag = model.lexicon.read(text, "LDA")
    assert (bag.counts.toarray().tolist(), bag.n_unknown) == ([[1] * 6], 1)
    with pytest.raises(LatentiaError, match="Give it the text"):
        model.transform(latentia.shard_corpus(text, tmp_path / "s"))


@pytest.mark.parametrize("weight", [tomotopy.TermWeight.IDF, tomotopy.TermWeight.PMI])
def test_weighted_topics_get_a_warning(weight):
    with pytest.warns(LatentiaWarning, match="not LDA's"):
        latentia.import_model(fitted(["a b c", "c d e", "a f"], tw=weight))


def test_a_model_with_a_stray_underscore_compares_but_one_with_phrases_does_not(texts):
    corpus = latentia.Corpus([*texts, "cat_zebra c++"])
    ours = latentia.Unigram().fit(corpus)
    theirs = LatentDirichletAllocation(2, max_iter=1).fit(corpus.counts)
    with pytest.warns(LatentiaWarning, match="tokens of 'standard'"):
        latentia.compare([ours, latentia.import_model(theirs, corpus.vocabulary)], corpus[-3:])
    words = [word.replace("zebra", "dog") for word in corpus.vocabulary]
    with pytest.raises(LatentiaError, match="different events"):
        latentia.compare([ours, latentia.import_model(theirs, words)], ["cat dog"] * 2)


def test_an_imported_model_has_its_tools_shares():
    theirs = fitted(["a b c d e f g", "h i", "a a"])
    shares = latentia.import_model(theirs).fitted_topics().shares
    assert shares == pytest.approx(np.array(theirs.get_count_by_topics()) / 11)
    counts = [[90, 0], [0, 10]]
    theirs = LatentDirichletAllocation(2, max_iter=50, random_state=0).fit(counts)
    shares = latentia.import_model(theirs).fitted_topics().shares
    assert sorted(shares) == pytest.approx([0.1, 0.9], abs=0.01)


@pytest.mark.parametrize("stop_words", [None, "english"])
def test_a_bare_list_of_features_keeps_its_ngrams(stop_words):
    vectorizer = CountVectorizer(ngram_range=(1, 2), stop_words=stop_words)
    theirs = LatentDirichletAllocation(2, max_iter=1).fit(vectorizer.fit_transform(TEXTS))
    model = latentia.import_model(theirs, vectorizer.get_feature_names_out())
    assert np.array_equal(model.transform(NEW), model.transform(vectorizer.transform(NEW)))
