import numpy as np
import pytest

import latentia
from latentia import LDA, Corpus, Mixture
from latentia.topics.meaning.languages import _function_words, languages_of
from tests.topics.meaning.planted import bilingual


def flagged(model, *documents):
    return [each for each in model.health(*documents) if each["check"] == "language"]


def test_a_documents_language_is_that_of_its_function_words():
    texts = {
        "The price of bread is higher than it was.": "en",
        "Der Preis für das Brot ist höher als zuvor.": "de",
        "Le prix du pain est plus élevé que jamais, et il monte.": "fr",
        "Цена на хлеб выше, чем она была, и это не всё.": "ru",
        "Bread prices": None,
    }
    corpus = Corpus(list(texts))
    codes = [*_function_words()[0], "other", None]
    assert [codes[n] for n in languages_of(corpus.term_counts, corpus.terms)] == [*texts.values()]


@pytest.mark.parametrize("language", ["en", "en,de"])
def test_topics_that_go_by_language_are_a_finding(language, tmp_path):
    texts, _, is_german = bilingual(german=0.3)
    model = Mixture(6, n_init=1, random_state=0).fit(Corpus(texts, language=language))
    german = np.unique(model.transform(texts).argmax(axis=1)[is_german > 0]).tolist()
    model.save(tmp_path / "model")
    (finding,) = flagged(latentia.load(tmp_path / "model"))
    assert finding["topics"] == german
    assert "'de'" in finding["message"]
    merged = model.edit(merge=[german])
    (finding,) = flagged(merged, Corpus(texts))
    assert f"Topic {german[0]} is merely a language" in finding["message"]


@pytest.mark.parametrize("german", [0, 1])
@pytest.mark.parametrize("language", ["en", "none"])
def test_one_language_gives_no_finding(german, language):
    corpus = Corpus(bilingual(german=german)[0], language=language)
    assert flagged(LDA(2, n_init=1, random_state=0).fit(corpus)) == []


def test_content_words_that_are_function_words_elsewhere_make_no_language(texts):
    assert LDA(3, random_state=0).fit(texts).health() == []
