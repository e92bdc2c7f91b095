"""Results as data frames, and as a notebook shows them."""

import copy
import json
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

import latentia
from latentia import LDA, Corpus, GloVe, SoftImpute, choose_topics

HOSTILE = "</td><script>alert(1)</script>&amp;\ud800"


@pytest.fixture(scope="module")
def results(texts):
    corpus = Corpus(
        [[*text.split(), HOSTILE] for text in texts],
        ids=[f"{HOSTILE}{n}" for n in range(60)],
        columns={HOSTILE: [HOSTILE, "b"] * 30, "weight": range(60)},
    )
    lda = choose_topics(LDA(random_state=0), corpus, [2, 3, 9]).edit(names={0: HOSTILE})
    glove = GloVe.from_parameters(np.eye(5) + 1, [HOSTILE, *"abcd"])
    matrix = SoftImpute(0.1).fit([[1, 2, np.nan], [2, 4, 6], [3, np.nan, 9]])
    return {
        "model": lda,
        "top_words": lda.top_words(),
        "frex_words": lda.frex_words(),
        "coherence": lda.coherence(corpus),
        "stability": lda.stability(corpus, 1),
        "topic_shares": lda.topic_shares(corpus, HOSTILE),
        "top_documents": lda.top_documents(corpus, 0),
        "document_topics": lda.document_topics(corpus),
        "comparison": latentia.compare({HOSTILE: lda}, corpus),
        "neighbours": glove.neighbours("a"),
        "analogy": glove.analogy("a", "b", "c"),
        "plain topic_choice": lda.topic_choice_,
        "plain health": LDA.from_parameters([[1, 0], [1, 0]], 1).health(),
        "plain estimate": latentia.log_likelihood(lda, corpus),
        "plain top_columns": matrix.top_columns(0),
        "plain evaluate": matrix.evaluate([[1, 2, 3], [2, 4, 6], [3, 6, 9]]),
    }


def test_every_result_is_a_frame_and_a_table_in_which_text_stays_text(results):
    for name, result in results.items():
        assert len(result.to_frame()), name
        assert result.to_frame().columns.is_unique, name
        page = ElementTree.fromstring(result._repr_html_().encode())
        assert {each.tag for each in page.iter()} - {"p"} == {
            *("div", "table", "thead", "tbody", "tr", "th", "td")
        }, name
        assert (HOSTILE[:-1] in "".join(page.itertext())) != name.startswith("plain"), name


def test_lists_and_dicts_index_compare_and_convert(results):
    for name in ("top_words", "neighbours", "plain topic_choice", "top_documents"):
        result, plain = results[name], list(results[name])
        assert (result, repr(result), result[0], result[1:]) == (
            plain,
            repr(plain),
            plain[0],
            plain[1:],
        )
        assert json.dumps(plain)
        for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
            assert twin.to_frame().equals(result.to_frame())
    shares = results["topic_shares"]
    assert dict(shares)["groups"] == shares["groups"] == [HOSTILE, "b"]
    assert pickle.loads(pickle.dumps(shares)).to_frame().equals(shares.to_frame())


def test_a_vector_computes_as_an_array(results):
    values = results["coherence"]
    plain = np.array(values)
    assert values.to_frame().coherence.tolist() == plain.tolist()
    for use in (np.mean, np.median, np.std, np.max, np.sort, np.argsort, np.negative, copy.copy):
        assert repr(use(values)) == repr(use(plain))
        assert np.ndim(use(values)) or type(use(values)) is np.float64
    for derived in (values[::-1], values + 1, np.sort(values)):
        assert type(derived) is np.ndarray
    assert pickle.loads(pickle.dumps(values)).to_frame().equals(values.to_frame())
