import itertools
import math

import numpy as np
import pytest

import latentia
from latentia import LDA, LSTM, PLSA, Corpus, LatentiaError, Mixture, Unigram, log_likelihood
from latentia.evaluation import open_vocabulary
from latentia.evaluation.spelling import SpellingModel
from latentia.text.words.statistics import BIN_STARTS
from tests.conftest import TINY

TRAINING = [["a", "ab"], ["a"], ["ba", "a"], ["b"], [], ["ab"], ["a", "b"]] * 40 + [["bb"], ["aba"]]


def spellings(longest):
    return ["".join(x) for n in range(1, longest + 1) for x in itertools.product("ab", repeat=n)]


@pytest.fixture
def two_letters(monkeypatch):
    monkeypatch.setattr(
        open_vocabulary, "SpellingModel", lambda known: SpellingModel(known, n_letters=2)
    )


def every_document(model, n_tokens, n_letters):
    words = spellings(n_letters)
    every = [list(x) for n in range(n_tokens + 1) for x in itertools.product(words, repeat=n)]
    return np.exp(log_likelihood(model, every, open_vocabulary=True).per_document).sum()


def test_spellings_outside_a_vocabulary_sum_to_one():
    known = ["a", "ab", "abab", "bbb"]
    speller = SpellingModel(known, n_letters=2)
    sums = [
        np.exp(speller.log_probability([w for w in spellings(n) if w not in known])).sum()
        for n in (2, 4, 8, 16)
    ]
    assert sums == sorted(sums)
    assert 0.99 < sums[-1] <= 1


def test_with_all_bytes_every_word_can_be_spelled_and_a_familiar_one_is_cheaper():
    speller = SpellingModel(["walking", "talking", "talked"])
    logs = speller.log_probability(["walked", "zqxjvk", "東京", "\ud800", "a" * 5000])
    assert np.isfinite(logs).all()
    assert logs[0] > logs[1] + 10
    assert np.exp(speller.log_probability(spellings(8))).sum() < 1


@pytest.mark.parametrize("tally", [[], [0, 3, 5], [0] * 30 + [1000]])
def test_lengths_sum_to_one(tally):
    tally = np.pad(np.array(tally, float), (0, len(BIN_STARTS) - len(tally)))
    small = np.exp(open_vocabulary.log_length(tally, np.arange(2**16))).sum()
    starts = BIN_STARTS[BIN_STARTS >= 2**16]
    widths = np.diff(starts, append=2 * starts[-4])
    assert small + np.exp(open_vocabulary.log_length(tally, starts)) @ widths == pytest.approx(1)


@pytest.mark.usefixtures("two_letters")
@pytest.mark.parametrize(
    "model", [Unigram(), Mixture(2, random_state=0), LDA(2, random_state=0), LSTM(**TINY)], ids=type
)
def test_whole_documents_never_sum_above_one_and_approach_it(model):
    model.fit(Corpus(TRAINING, stop_words=["b"], min_count=2))
    sums = [every_document(model, *size) for size in ((1, 1), (2, 2), (3, 3), (4, 3))]
    assert sums == sorted(sums)
    assert 0.99 < sums[-1] <= 1


@pytest.mark.usefixtures("two_letters")
def test_a_frequent_escape_still_sums_to_one():
    model = Unigram().fit(Corpus([[word] for word in spellings(4)] + [["a"]] * 9, max_words=2))
    one_word = np.exp(
        open_vocabulary.log_length(model.training_counts().lengths, np.arange(2))
    ).sum()
    assert model.training_counts().escape_rate > 0.7
    assert 0.98 * one_word < every_document(model, 1, 14) <= one_word


def test_a_figure_is_the_product_of_its_terms():
    corpus = Corpus(["the cat", "the cat dog", "the dog yak"])
    model = Unigram(0).fit(corpus)
    estimate = log_likelihood(model, ["cat the emu"], open_vocabulary=True)
    rate = (3 + 1 + 0.5) / (8 + 1)  # three "the", and "yak", which only one document has
    spelled = SpellingModel(["cat", "dog", "yak", "the"]).log_probability(["emu"])[0]
    escapes = math.log(3 / 4.5) + math.log(1.5 / 4.5) + spelled
    expected = math.log((1 - rate) * 2 / 5 * rate**2) + escapes + estimate.details["lengths"]
    assert estimate.total == pytest.approx(expected)
    assert (estimate.n_tokens, estimate.n_unknown, estimate.details["n_escapes"]) == (4, 1, 2)
    assert estimate.bits_per_token == pytest.approx(math.log2(estimate.perplexity))


def test_every_family_and_vocabulary_scores_one_event(sentences, lstm, vae, tmp_path):
    new = ["cat dog the zebra", "", "stock bond 42 moon"]
    LDA(3, random_state=0).fit(Corpus(sentences, max_words=9)).save(tmp_path / "lda")
    lstm.save(tmp_path / "lstm")
    models = [
        *map(latentia.load, (tmp_path / "lda", tmp_path / "lstm")),
        vae,
        Mixture(3).fit(sentences),
    ]
    estimates = [log_likelihood(model, new, open_vocabulary=True) for model in models]
    assert len({estimate.event for estimate in estimates}) == 1
    assert [each.kind for each in estimates] == ["exact", "exact", "lower_bound", "exact"]
    assert (estimates[0].n_tokens, estimates[0].event.length_given) == (11, False)
    assert estimates[1].total == pytest.approx(
        log_likelihood(lstm, new, open_vocabulary=True).total
    )
    other = log_likelihood(lstm, [*new[:2], "stock bond 43 moon"], open_vocabulary=True)
    assert other.event != estimates[0].event


def test_document_completion_splits_the_same_way_for_any_vocabulary(texts):
    models = [PLSA(3).fit(Corpus(texts, max_words=n)) for n in (6, 18)]
    small, large = (log_likelihood(model, texts, open_vocabulary=True) for model in models)
    assert small.event == large.event
    assert (small.method, small.n_tokens) == ("document_completion", 60 * 7)


def test_documents_of_unknown_words_alone_have_a_probability(texts):
    estimate = log_likelihood(LDA(2).fit(texts), ["zebra yak"], open_vocabulary=True)
    assert -200 < estimate.total < 0
    assert estimate.details["known_words"] == 0


def test_a_model_from_elsewhere_needs_its_training_text(texts):
    fitted = LDA(3, random_state=0).fit(texts)
    bare = LDA.from_parameters(fitted.topic_word_, fitted.doc_topic_prior_, fitted.vocabulary_)
    with pytest.raises(LatentiaError, match="Give that text as training"):
        log_likelihood(bare, texts, open_vocabulary=True)
    given = log_likelihood(bare, texts, open_vocabulary=True, training=texts)
    assert given.total == pytest.approx(log_likelihood(fitted, texts, open_vocabulary=True).total)
    with pytest.raises(LatentiaError, match="need to have words"):
        log_likelihood(Unigram().fit([[1, 2]]), [[1, 2]], open_vocabulary=True)
