import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from latentia import LDA, Corpus, LatentiaError, Unigram, log_likelihood
from latentia.text.words import tokenizer, unicode_words

split = tokenizer.tokenizer_named("unicode")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t e-mail (snake_case), OK?", "don't e mail snake_case ok"),
        ("3.14, 1,000 and R2D2.", "3.14 1,000 and r2d2"),
        ("Straße ÜBER Cafe\u0301 ﬁn Ｆｕｌｌ", "straße über café fin full"),
        ("Sil\u00adben\u200btrennung\u00a0x", "silben trennung x"),
        ("L'école qu'il aujourd'hui", "l école qu il aujourd'hui"),
        ("ΟΔΟΣ Привет, МИР! м'ята", "οδος привет мир м'ята"),
        ("İstanbul ırmak", "istanbul ırmak"),
        ("हिन्दी भाषा। தமிழ்", "हिन्दी भाषा தமிழ்"),
        ("مَرْحَبًا، می\u200cخواهم", "مَرْحَبًا می\u200cخواهم"),
        ("שָׁלוֹם צה״ל", "שָׁלוֹם צה״ל"),
        ("한국어 공부", "한국어 공부"),
        ("我爱AI。コーヒーを", "我 爱 ai コーヒー を"),
        ("ภาษาไทย ง่าย", "ภาษาไทย ง่าย"),
        ("good👍🏽 🇫🇷", "good 👍🏽 🇫🇷"),
        ("\x1b[1;32mgreen\x1b[0m text", "green text"),
    ],
)
def test_tokens_follow_unicode(text, expected):
    assert split(text) == expected.split()


@given(st.text())
def test_no_letter_is_lost_and_composition_does_not_matter(text):
    def letters(text):
        return [c for c in text if c.isalpha()]

    visible = unicodedata.normalize("NFKC", unicode_words._INVISIBLE.sub("", text))
    assert letters("".join(split(text))) == letters(visible.replace("İ", "i").lower())
    assert split(unicodedata.normalize("NFD", text)) == split(text)


@given(st.text("ab1l'_.,- é", max_size=20))
def test_the_shortcut_for_plain_words_agrees_with_the_pattern(text):
    assert split(text) == [match[0] for match in unicode_words.TOKEN.finditer(text)]


def test_the_whitespace_tokenizer_changes_and_drops_nothing():
    corpus = Corpus(["The <unk>\tN 3 e\u0301 a\u00a0b ,"], tokenizer="whitespace")
    assert corpus[0] == ["The", "<unk>", "N", "3", "e\u0301", "a\u00a0b", ","]
    assert corpus.vocabulary == sorted(corpus[0])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "computer der hund und"),
        ({"language": "de"}, "computer hund the"),
        ({"language": "DE, en"}, "computer hund"),
        ({"language": "none", "keep_numbers": True}, "42 computer der hund the und"),
        ({"stop_words": ["HUND", "und"]}, "computer der"),
        ({"min_count": 2}, "computer hund"),
        ({"max_share": 0.5}, "computer der und"),
        ({"max_words": 1}, "hund"),
    ],
)
def test_limits_shape_the_vocabulary_but_not_the_tokens(options, expected):
    corpus = Corpus(["Der Hund und Hund", "the computer computer Hund 42"], **options)
    assert corpus.vocabulary == expected.split()
    assert list(corpus) == [
        ["der", "hund", "und", "hund"],
        ["the", "computer", "computer", "hund", "42"],
    ]
    assert corpus.counts.toarray().tolist() == [
        [tokens.count(word) for word in corpus.vocabulary] for tokens in corpus
    ]


def test_stop_words_come_from_a_file(write):
    path = write("stop.txt", "\ufeff# cat is no stop word\r\nDog\r\n\r\nbird, fish\r\n")
    assert Corpus(["cat dog bird fish"], stop_words=path).vocabulary == ["cat"]


@pytest.mark.parametrize(
    "options",
    [
        {"language": "klingon"},
        {"tokenizer": "bpe"},
        {"max_share": 2},
        {"min_count": 0.5},
        {"ids": ["1", "2"]},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(LatentiaError, match=next(iter(options))):
        Corpus(["cat"], **options)


def test_a_corpus_keeps_its_own_copy_of_token_lists():
    documents = [["cat", "dog"]]
    corpus = Corpus(documents)
    documents[0].append("cat")
    assert log_likelihood(Unigram().fit(["cat dog"]), corpus).n_tokens == 2


def test_split_takes_its_vocabulary_from_the_training_part():
    texts = [f"cat rare{n} rare{n}" for n in range(20)]
    corpus = Corpus(texts, ids=range(20), columns={"n": range(20)}, min_count=2)
    assert corpus.counts.shape == (20, 21)
    train, test = corpus.split(0.25, random_state=0)
    assert sorted(train.columns["n"] + test.columns["n"]) == list(range(20))
    assert [tokens[1] for tokens in test] == [f"rare{name}" for name in test.ids]
    assert train.vocabulary == test.vocabulary == sorted(["cat", *(f"rare{n}" for n in train.ids)])
    assert (
        test.ids == corpus.split(5, random_state=0)[1].ids != corpus.split(5, random_state=1)[1].ids
    )
    for model in (Unigram().fit(train), Unigram().fit(train.counts)):
        estimate = log_likelihood(model, test)
        assert (estimate.n_tokens, estimate.n_unknown) == (5, 10)
    for size in (0, 1.0, 20, -1):
        with pytest.raises(LatentiaError, match="test_size"):
            corpus.split(size)


def test_scoring_uses_the_models_reading_and_not_the_corpuss():
    model = Unigram(smoothing=0).fit(Corpus(["The cat , The"], tokenizer="whitespace"))
    estimate = log_likelihood(model, Corpus(["The , the"], min_count=9))
    assert (estimate.total, estimate.n_unknown) == (pytest.approx(np.log(0.5 * 0.25)), 1)


def test_a_vocabulary_made_elsewhere_gets_a_tokenizer_that_can_produce_it():
    for words, text in (["cat", "dog"], "Cat, dog!"), (["<unk>", "N"], "N <unk>"):
        model = LDA.from_parameters([[0.5, 0.5]], 1, words)
        assert log_likelihood(model, [text]).n_tokens == 2
