"""A model that was fitted to passages cuts new documents too, and answers for each as a whole."""

import csv
import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import latentia
from latentia import LDA, PLSA, Corpus, LatentiaError, Mixture, log_likelihood
from latentia.text.counts import canonical, split_halves
from latentia.text.passages import Pooling
from tests.conftest import THEMES

SIZE = 12


def speeches(n_speeches, seed):
    """Texts that dwell on one theme for a sentence of ten words, and then move on."""
    rng, themes = np.random.default_rng(seed), list(THEMES.values())
    return [
        " ".join(
            " ".join(rng.choice(themes[rng.integers(3)], 10)).capitalize() + "."
            for _ in range(rng.integers(1, 7))
        )
        for _ in range(n_speeches)
    ]


NEW = [*speeches(8, seed=1), "", "Zebra " * 30]
CUT = Corpus(NEW, passages=SIZE)


@pytest.fixture(scope="module", params=[LDA, PLSA, Mixture])
def model(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("passages") / "model"
    request.param(3, random_state=0).fit(Corpus(speeches(40, seed=0), passages=SIZE)).save(path)
    return latentia.load(path)


@pytest.fixture(scope="module")
def lda():
    return LDA(3, random_state=0).fit(Corpus(speeches(40, seed=0), passages=SIZE))


def pooled_by_hand(model):
    weights, lengths = model.transform(CUT), model.lexicon.read(CUT, "").counts.sum(axis=1)
    assert len(weights) == len(CUT) > len(NEW)
    rows = [CUT.owners == row for row in range(8)]
    return np.array([np.average(weights[own], axis=0, weights=lengths[own]) for own in rows])


def test_a_document_gets_its_passages_weights_pooled_by_tokens(model):
    expected = pooled_by_hand(model)
    for documents in (NEW, Corpus(NEW)):
        weights = model.transform(documents)
        assert weights.shape == (10, 3)
        np.testing.assert_allclose(weights[:8], expected, atol=1e-12)
        np.testing.assert_allclose(weights.sum(axis=1), 1)
    best = model.top_documents(NEW, 0, 1)[0]
    assert best["weight"] == pytest.approx(expected[best["row"], 0])
    assert best["text"] == NEW[best["row"]]


def test_measures_are_those_of_the_passages(model):
    labels = [row % 2 for row in range(10)]
    shares = model.topic_shares(NEW, labels)
    of_passages = model.topic_shares(CUT, [labels[row] for row in CUT.owners])
    for name in ("shares", "lower", "upper"):
        np.testing.assert_allclose(shares[name], of_passages[name], atol=1e-9)
    assert shares["n_documents"].tolist() == [5, 5]
    for measure in (lambda X: model.coherence(X, 4, None), lambda X: model.stability(X, 1)):
        assert measure(NEW).tolist() == measure(CUT).tolist()


def test_the_commands_cut_and_give_a_row_for_each_document(model, run, write, tmp_path):
    model.save(path := tmp_path / "model")
    texts, expected = write("new.txt", "\n".join(NEW[:8])), pooled_by_hand(model)
    run("infer", path, texts, "-o", tmp_path / "out.csv")
    _, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    np.testing.assert_allclose(np.array(rows, float)[:, 1:], expected, atol=1e-12)
    for k, topic in enumerate(json.loads(run("show", path, texts, "--json").out)["topics"]):
        for each in topic["documents"]:
            assert each["weight"] == pytest.approx(expected[int(each["id"]) - 1, k], abs=1e-4)


def test_a_documents_likelihood_is_that_of_its_passages(lda):
    of_passages = log_likelihood(lda, CUT, "exact").per_document
    expected = np.bincount(CUT.owners, of_passages)
    np.testing.assert_allclose(log_likelihood(lda, NEW, "exact").per_document, expected)
    for method in ("auto", "particle"):
        both = latentia.bracket(lda, NEW, method=method, random_state=0)
        assert len(both.lower.per_document) == len(both.upper.per_document) == 10
        assert both.lower.total - 1e-9 <= expected.sum() <= both.upper.total + 1e-9


@pytest.mark.parametrize("open_vocabulary", [False, True])
@pytest.mark.parametrize("method", ["auto", "document_completion"])
def test_it_is_ranked_against_a_model_of_whole_documents(lda, method, open_vocabulary):
    whole = LDA(3, random_state=0).fit(speeches(40, seed=0))
    models = {"whole": whole, "cut": lda}
    table = latentia.compare(models, NEW, method, open_vocabulary=open_vocabulary)
    assert table[0].name == "cut"
    assert {row.estimate.event.n_documents for row in table} == {10}


def test_with_an_open_vocabulary_the_cuts_are_paid_for(lda):
    of_passages = log_likelihood(lda, CUT, open_vocabulary=True).per_document
    n_passages = np.bincount(CUT.owners)
    expected = np.bincount(CUT.owners, of_passages) - np.log(n_passages * (n_passages + 1))
    found = log_likelihood(lda, NEW, open_vocabulary=True)
    np.testing.assert_allclose(found.per_document, expected)


def test_shards_are_cut_as_lists_of_their_tokens_are(lda, tmp_path):
    shards = latentia.shard_corpus(NEW, tmp_path / "whole")
    np.testing.assert_allclose(lda.transform(shards), lda.transform(list(Corpus(NEW))))
    cut = latentia.shard_corpus(NEW, tmp_path / "cut", passages=SIZE)
    np.testing.assert_allclose(lda.transform(cut), lda.transform(CUT))


def test_counts_of_long_documents_are_refused(lda):
    np.testing.assert_allclose(lda.transform(lda.lexicon.read(CUT, "").counts), lda.transform(CUT))
    with pytest.raises(LatentiaError, match=r"passages of 12 words.*Give the text"):
        lda.transform(lda.lexicon.read(NEW, "").counts)


def test_a_compressed_file_is_held_against_the_figure_for_whole_lines(lda):
    line = " ".join(itertools.chain(*THEMES.values()))
    uncut = LDA.from_parameters(lda.topic_word_, lda.doc_topic_prior_, lda.vocabulary_)
    expected = log_likelihood(uncut, [line]).total
    assert math.isclose(latentia.compress(lda, line.encode())[1].score.total, expected)


@given(
    st.lists(st.lists(st.lists(st.integers(0, 3), min_size=3, max_size=3), min_size=1), min_size=1)
)
def test_the_passages_halves_add_up_to_their_documents(documents):
    passages = canonical(sparse.csr_array(np.vstack(documents), dtype=float))
    whole = canonical(sparse.csr_array(np.array([np.sum(d, axis=0) for d in documents], float)))
    pooling = Pooling.of(np.array(list(map(len, documents))))
    halves = pooling.halves(passages, "cab", np.random.default_rng(0))
    expected = split_halves(whole, "cab", np.random.default_rng(0))
    for half, wanted in zip(halves, expected, strict=True):
        assert half.min() >= 0
        assert pooling.counts(half).toarray().tolist() == wanted.toarray().tolist()
    assert sum(halves).toarray().tolist() == passages.toarray().tolist()


@pytest.mark.parametrize("design", ["fixed", "refit"])
def test_effects_are_those_of_the_passages(lda, design):
    texts, columns = speeches(40, seed=0), {"year": np.arange(40.0)}
    found = [
        latentia.estimate_effects(lda, documents, "year", columns, design=design).to_frame()
        for documents in (Corpus(texts, passages=SIZE), Corpus(texts), texts)
    ]
    assert found[0].equals(found[1])
    assert found[0].equals(found[2])
