"""Search finds just the documents with the words, and a report holds just the text asked for."""

import re

import numpy as np
import pytest

from latentia import LDA, Corpus, Unigram, shard_corpus
from tests.leaks import contents

TEXTS = [
    "New York has a cat.",
    "York is not new, and the CATALOGUE says so.",
    "It was so. " * 200 + "An x-ray of the cat, in C++.",
    "Ray and X concatenate. Ein Café in der Straße.",
    "",
    "Ein Cafe\u0301: КОШКА, 我爱北京天安门。",
    "京北",
]


def found(reader, query):
    reader.js(f"location.hash = new URLSearchParams({{q: {query!r}}})")
    reader.until("document.getElementById('search').value", query)
    reader.until("document.querySelector('[aria-busy=true]')", None)
    while reader.js("!document.getElementById('more').hidden"):
        shown = len(reader.each("#matches li"))
        reader.use("#more")
        reader.until(f"document.querySelectorAll('#matches li').length > {shown}", True)
    return [int(id) - 1 for id in reader.each("#matches b")]


def test_words_starts_of_words_and_phrases(reader, report):
    reader.open(report(Unigram().fit(TEXTS), TEXTS, text="all"))
    for query, rows, marks in (
        ("cat", [0, 2], ["cat", "cat"]),
        ("cat*", [0, 1, 2], ["cat", "CATALOGUE", "cat"]),
        ("york new", [0, 1], ["New", "York", "York", "new"]),
        ('"new york"', [0], ["New York"]),
        ("x-ray", [2], ["x-ray"]),
        ("c++", [2], ["C++"]),
        ("has", [0], ["has"]),  # a stop word
        ("CAFÉ", [3, 5], ["Café", "Cafe\u0301"]),
        ("кошка", [5], ["КОШКА"]),
        ("北京", [5], ["北京"]),
        ("at", [], []),
        ("(", [], []),
        ("constructor", [], []),
    ):
        assert (found(reader, query), reader.each("#matches mark")) == (rows, marks), query


@pytest.mark.parametrize("tokenizer", ["standard", "standard+split-hyphens"])
def test_a_start_may_end_a_compound_or_a_phrase_and_a_sign_counts(reader, report, tokenizer):
    texts = [
        "Self-determination costs $100.",
        "A determined self has 100 of $100,000, or 5 %.",
        "Climate changes, by 5% or 2°C, for US$7.",
        "Change the climate for $ 100 or 2.5%, #now.",
    ]
    corpus = Corpus(texts, tokenizer=tokenizer)
    reader.open(report(Unigram().fit(corpus), corpus, text="all"))
    for query, rows, marks in (
        ("self-determ*", [0], ["Self-determination"]),
        ('"climate chang*"', [2], ["Climate changes"]),
        ('"chang* the"', [3], ["Change the"]),
        ("$100", [0, 3], ["$100", "$ 100"]),
        ("$100*", [0, 1, 3], ["$100", "$100", "$ 100"]),
        ('"costs $100"', [0], ["costs $100"]),
        ("100", [0, 1, 3], ["100"] * 3),
        ("5%", [1, 2], ["5 %", "5%"]),
        ("2°C US$7", [2], ["2°C", "US$7"]),
        ("#now", [3], ["#now"]),
        ("$", [], []),
        ("the climtae", [], []),
    ):
        assert (found(reader, query), reader.each("#matches mark")) == (rows, marks), query
    reader.sees("#hints", "No document has “climtae”. Did you mean climate? ")
    reader.use("#hints button")
    reader.sees("#matches b", "4")


def test_a_compound_is_found_however_it_is_hyphenated(reader, report):
    texts = [
        "Co-operation in health-care",
        "cooperation, healthcare and an operation",
        "The govern-\r\nment of a 20-year-old",
        "anti\u2011war govern\xad\nment",
        "Antique, so resign",
        "Re-sign",
    ]
    reader.open(report(Unigram().fit(texts), texts, text="all"))
    for query, rows, marks in (
        ("co-operation", [0, 1], ["Co-operation", "cooperation"]),
        ("co-op*", [0, 1], ["Co-operation", "cooperation"]),
        ("healthcare", [0, 1], ["health-care", "healthcare"]),
        ("operation", [1], ["operation"]),
        ("government", [2, 3], ["govern-\r\nment", "govern\xad\nment"]),
        ("20-year-old", [2], ["20-year-old"]),
        ("anti-*", [3], ["anti\u2011war"]),
        ("re-sign", [5], ["Re-sign"]),
    ):
        assert (found(reader, query), reader.each("#matches mark")) == (rows, marks), query


@pytest.mark.parametrize("rule", ["_" * 60, "-_" * 30, " - " * 30])
def test_a_ruled_line_is_found_and_marked_beside_a_near_miss(reader, report, rule):
    texts = [f"top{rule * 2}not top{rule}end", f"top{rule * 2}not end"]
    corpus = Corpus(texts, tokenizer="whitespace")
    reader.open(report(Unigram().fit(corpus), corpus, text="all"))
    assert found(reader, f'"top{rule}end"') == [0]
    assert reader.each("#matches mark") == [f"top{rule}end"]


def test_every_document_with_a_word_is_found_across_blocks(reader, report, monkeypatch):
    monkeypatch.setattr("latentia.report.topics.documents._BLOCK", 5000)
    rng, words = np.random.default_rng(0), [f"w{n}" for n in range(300)]
    texts = [" ".join(rng.choice(words, rng.integers(0, 50))) for _ in range(700)]
    texts[3] += " rare"
    texts[690] += " rare"  # a step that takes two bytes
    reader.open(report(Unigram().fit(texts), texts, text="all"))
    for query in ("w1", "w10 w299", "rare"):
        holders = [n for n, text in enumerate(texts) if {*query.split()} <= {*text.split()}]
        assert found(reader, query) == holders


@pytest.fixture(scope="module")
def private(texts):
    """A model, and documents of which the last is no topic's best."""
    documents = [f"{text} Signed confidentially." for text in texts] + ["Zanzibar, of all things"]
    return LDA(3, random_state=0).fit(
        Corpus(documents, stop_words=["signed", "confidentially", "zanzibar", "things"])
    ), documents


def test_a_report_holds_only_the_text_asked_for(reader, report, private):
    lda, documents = private
    everything, best, none = (report(lda, documents, text=each) for each in ("all", "best", "none"))
    assert "Zanzibar, of" in contents(everything)
    assert "zanzibar" not in contents(best).lower()
    assert "Signed confidentially" in contents(best)
    for path in (none, report(lda, documents), report(lda)):
        assert not re.search("confidentially|zanzibar", contents(path), re.IGNORECASE)
    assert found(reader.open(everything), "zanzibar") == [60]
    reader.reads("#contents", "It holds 61 of the 61 documents in full, with their ids.")
    assert len(found(reader.open(best), "signed")) == 24
    reader.reads("#found", "Searched only the topics' best, 24 of the 61 documents")
    reader.reads("#contents", "It holds 24 of the 61 documents")
    assert found(reader.open(none), "cat") == []
    reader.reads("#found", "This report holds no documents to search.")
    assert len(reader.each("#found-topics button")) == 1


def test_a_sample_is_never_called_all_the_documents(
    reader, report, private, write, tmp_path, monkeypatch
):
    lda, documents = private
    shards = shard_corpus(write("posts.txt", "\n".join(documents)), tmp_path / "shards")
    monkeypatch.setattr("latentia.report.writing.SAMPLE_TOKENS", 400)
    reader.open(report(lda, shards, text="all"), "q=cat").reads("#found", "Searched a sample of ")
    reader.reads("#found", "of the 61 documents")
    reader.reads("#warnings", "of the 61.")


def test_a_best_document_shows_why_it_belongs_and_a_signature_is_shown_once(reader, report):
    lda = LDA.from_parameters([[0.5, 0.5, 0], [0, 0, 1]], 0.1, ["moon", "orbit", "loan"])
    filler, signature = (
        "It was so, as it is. " * 60,
        "The moon is in orbit, and the moon stays in orbit. " * 6,
    )
    texts = [f"{filler}We saw the Moon on day {n}. {filler}{signature}" for n in range(2)]
    documents = [f"{n} {text}" for n, text in enumerate(texts)] + ["loan"]
    reader.open(report(lda, documents, text="best"))
    marks = reader.each(
        "#documents li",
        "[...new Set([...e.querySelectorAll('mark')].map((m) => m.textContent))].sort()",
    )
    assert marks[:2] == [["moon", "orbit"], ["Moon"]]
