"""Stems, kept words, passages, duplicates, phrases and data frames."""

import itertools
import math
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import latentia
from latentia import LDA, Corpus, GloVe, LatentiaError, Unigram, log_likelihood
from latentia.evaluation import open_vocabulary
from latentia.text import duplicates
from latentia.text.passages import cut
from latentia.text.shards import writing

FORMS = [
    "The studies studied taxes",
    "studies of a tax, taxes and taxing",
    "Studies will tax willing cats",
]


def prose(seed, n_words=40):
    words = [f"w{n}x" for n in np.random.default_rng(seed).integers(5000, size=n_words)]
    return " ".join(f"{' '.join(words[n : n + 8]).capitalize()}." for n in range(0, n_words, 8))


def test_a_stem_is_shown_by_its_commonest_spelling_and_limited_as_a_whole(tmp_path):
    options = {"stem": True, "language": "none", "stop_words": ["will"], "min_count": 2}
    corpus = Corpus(FORMS, **options)
    assert corpus.vocabulary == ["studies", "tax"]
    assert corpus.counts.toarray().tolist() == [[2, 1], [1, 3], [1, 1]]
    assert corpus[0] == ["the", "studies", "studied", "taxes"]
    assert Corpus(FORMS, stem=True, max_share=0.9).vocabulary == ["cats", "willing"]
    latentia.shard_corpus(FORMS, tmp_path / "s")
    shards = latentia.read_corpus(tmp_path / "s", **options)
    assert np.allclose(Unigram().fit(shards).topic_word_, Unigram().fit(corpus).topic_word_)
    assert (shards.in_memory().counts != corpus.counts).nnz == 0
    assert Corpus(["Häuser Haus Hauses Haus"], language="de", stem=True).vocabulary == ["haus"]
    with pytest.raises(LatentiaError, match="no stemmer for the language 'ko'"):
        Corpus(FORMS, language="ko", stem=True)


def test_a_stored_model_stems_new_documents_and_compresses_them(tmp_path):
    Unigram(smoothing=0).fit(Corpus(FORMS, stem=True)).save(tmp_path / "m")
    model, text = latentia.load(tmp_path / "m"), "Studying the TAXED cat, zebras"
    estimate = log_likelihood(model, [text])
    assert (estimate.total, estimate.n_unknown) == (pytest.approx(math.log(4 * 5 * 1 / 11**3)), 1)
    shards = latentia.shard_corpus([text], tmp_path / "s")
    assert log_likelihood(model, shards).total == estimate.total
    packed, ledger = latentia.compress(model, text.encode())
    assert (latentia.decompress(model, packed), ledger.n_tokens) == (text.encode(), 3)


def test_stems_and_words_are_different_events_until_both_are_spelled():
    models = {"stems": Unigram().fit(Corpus(FORMS, stem=True)), "words": Unigram().fit(FORMS)}
    with pytest.raises(LatentiaError, match=r"a stem is not a word.*open vocabulary"):
        latentia.compare(models, ["studies tax"] * 2)
    table = latentia.compare(models, ["studies taxed", "a cat"], open_vocabulary=True)
    assert len({row.estimate.event for row in table}) == 1


def test_an_open_vocabulary_over_stems_sums_to_one():
    model = Unigram().fit(Corpus(FORMS, stem=True))
    seen, spellings = model.training_counts(), list(model.lexicon.spellings)
    others = [*seen.common, "studying", "taxed"]
    logs = log_likelihood(model, [[w] for w in spellings + others], open_vocabulary=True)
    chances = np.exp(logs.per_document - open_vocabulary.log_length(seen.lengths, np.ones(1)))
    # Of the forms that a stem had, each gets its share, and the rest is for escapes.
    by_word = dict(zip(spellings, chances, strict=False))
    assert by_word["studies"] / by_word["studied"] == pytest.approx(3)
    n_escapes = logs.details["n_escapes"]
    known = chances[: len(spellings)].sum()
    rate = math.exp((logs.details["escapes"] - len(spellings) * math.log(known)) / n_escapes)
    assert (n_escapes, known + rate) == (len(others), pytest.approx(1))


def test_kept_words_override_every_list(write):
    text = ["Not 911 or 12, never the soup"]
    for keep in (["NOT", "911", "soup"], "not,911,soup", write("k.txt", "not\n911\nsoup | hot\n")):
        assert Corpus(text, stop_words=["soup"], keep_words=keep).vocabulary == [
            "911",
            "not",
            "soup",
        ]
    with pytest.raises(LatentiaError, match="no such file"):
        Corpus(text, keep_words="missing.txt")


def test_token_lists_take_the_options_of_text(tmp_path):
    tokens = [["The", "Cat", "not", "42", "DOG"]]
    latentia.shard_corpus(tokens, tmp_path / "s")
    for options, left in [
        ({}, "42 Cat DOG The not"),
        ({"language": "en"}, "Cat DOG"),
        ({"language": "en", "keep_numbers": True, "keep_words": ["Not"]}, "42 Cat DOG not"),
        ({"stop_words": ["dog"]}, "42 Cat The not"),
    ]:
        assert Corpus(tokens, **options).vocabulary == left.split()
        assert latentia.read_corpus(tmp_path / "s", **options).vocabulary == left.split()


@pytest.mark.parametrize(
    ("text", "size", "expected"),
    [
        ("One two. Three\n\nFour five. Six seven.", 5, ["One two. Three", "Four five. Six seven."]),
        (
            "Ask Dr. J. Li now. The U.S. Army left.",
            5,
            ["Ask Dr. J. Li now.", "The U.S. Army left."],
        ),
        ("it rained. we left. they sang.", 2, ["it rained.", "we left.", "they sang."]),
        ("a b c d e f", 2, ["a b", "c d", "e f"]),
        ("Go. A long one stays whole.", 3, ["Go.", "A long one stays whole."]),
        ("今天下雨。我们回家。", 3, ["今天下雨。", "我们回家。"]),
        ('<p>a b</p><p class="x y">c d</p>', 3, ['<p>a b</p><p class="x y">', "c d</p>"]),
        (["a", "b", ".", "c", "d", "."], 4, [["a", "b", "."], ["c", "d", "."]]),
    ],
)
def test_passages_end_where_paragraphs_and_sentences_do(text, size, expected):
    assert cut(text, size) == expected


@given(st.lists(st.sampled_from(["ab", "Cd.", "e!", "\n\n", "\n", "Mr."])), st.integers(1, 6))
def test_passages_lose_nothing_and_are_bounded(words, size):
    passages = [passage.split() for passage in cut(" ".join(words), size)]
    assert list(itertools.chain(*passages)) == " ".join(words).split()
    assert max(map(len, passages)) <= 2 * size


def test_passages_keep_their_labels_and_their_side_of_a_split(tmp_path):
    texts = [prose(n) for n in range(12)]
    frame = pd.DataFrame({"id": list("abcdefghijklm"), "text": [*texts, "So " + texts[0]]})
    frame["year"] = range(13)
    latentia.shard_corpus(frame, tmp_path / "s", passages=17)
    shards = latentia.read_corpus(tmp_path / "s").in_memory()
    for corpus in (latentia.read_corpus(frame, passages=17), shards):
        assert corpus.ids == [name for name in frame["id"] for _ in range(3)]
        assert corpus.columns["year"] == [year for year in range(13) for _ in range(3)]
        for seed in range(8):
            train, test = corpus.split(0.4, seed)
            assert not {*train.ids} & {*test.ids}
            assert ("a" in test.ids) == ("m" in test.ids)
            assert len(test) == 15
    with pytest.raises(LatentiaError, match="all of one document"):
        Corpus(texts[:1], passages=8).split(0.5)


@pytest.fixture(scope="module")
def repeats():
    texts = [prose(n, 96) for n in range(20)]
    return [*texts, "", "", texts[0].upper(), "RT " + texts[1], texts[2][:300] + prose(99)]


def test_duplicates_are_counted_dropped_and_never_split(repeats, run, write, tmp_path):
    corpus = Corpus(repeats)
    for found in (corpus.duplicates(), duplicates.of_counts(corpus.counts)):
        assert (found.groups.tolist(), found.n_exact, found.n_near) == (
            [*range(22), 0, 1, 24],
            1,
            1,
        )
    for seed in range(10):
        ids = corpus.split(12, seed)[1].ids
        assert (len(ids), "1" in ids, "2" in ids) == (12, "23" in ids, "24" in ids)
    assert Corpus(repeats, drop_duplicates=True).ids == [*map(str, range(1, 23)), "25"]
    assert len(latentia.shard_corpus(repeats, tmp_path / "s", drop_duplicates=True)) == 24
    fit = "fit", "unigram", write("a.txt", "\n".join(repeats)), "-o", tmp_path / "m"
    assert "1 exactly and 1 nearly" in run(*fit).err
    assert "Dropped 1 exact and 1 near" in run(*fit, "--drop-duplicates").err


def test_near_duplicates_are_those_that_brute_force_finds():
    rng = np.random.default_rng(0)
    bases = rng.integers(300, size=(25, 60))
    documents = [
        np.where(rng.random(60) < 0.03, rng.integers(300, size=60), b) for b in [*bases] * 4
    ]
    runs = [Counter(zip(d, d[1:], d[2:], strict=False)) for d in documents]
    groups = list(range(len(runs)))
    for a, b in itertools.combinations(range(len(runs)), 2):
        if a % 25 == b % 25 and (runs[a] & runs[b]).total() >= 0.7 * (runs[a] | runs[b]).total():
            low, high = sorted((groups[a], groups[b]))
            groups = [low if group == high else group for group in groups]
    assert 30 < len(set(groups)) < 70
    assert Corpus([list(map(str, d)) for d in documents]).duplicates().groups.tolist() == groups


def test_phrases_are_the_same_on_shards_and_reach_glove(tmp_path, monkeypatch, write):
    monkeypatch.setattr(writing, "SHARD_CHARACTERS", 900)
    texts = [f"{prose(n, 16)} in New York City {prose(-n % 99, 8)} of the" for n in range(1, 21)]
    corpus = Corpus(texts, phrases=True)
    plain = latentia.shard_corpus(texts, tmp_path / "s", language="none")
    shards = latentia.read_corpus(tmp_path / "s", phrases=True, language="en")
    assert (shards.vocabulary, shards.phrases) == (corpus.vocabulary, corpus.phrases)
    assert "new_york_city" in corpus.vocabulary
    model = Unigram().fit(shards)
    assert np.allclose(model.topic_word_, Unigram().fit(corpus).topic_word_)
    assert log_likelihood(model, plain).event == log_likelihood(model, texts).event
    assert log_likelihood(Unigram().fit(texts), shards).n_unknown == 0
    for data in (texts, plain, write("a.txt", "\n".join(texts))):
        glove = GloVe(2, phrases=True, n_epochs=1, random_state=0).fit(data)
        assert {"new_york_city", "of", "the"} <= set(glove.vocabulary_)


def test_a_frame_of_text_is_documents_and_one_of_numbers_is_counts(texts):
    frame = pd.DataFrame({"n": range(60), "answer": texts, "who": "x"}, index=range(60, 120))
    model = LDA(3, random_state=0, max_iter=5).fit(frame)
    expected = LDA(3, random_state=0, max_iter=5).fit(texts).transform(texts)
    assert np.array_equal(model.transform(frame.assign(text="wordy " * 50)), expected)
    assert np.array_equal(model.transform(pa.table({"answer": texts})), expected)
    assert list(model.set_output(transform="pandas").transform(frame).index) == list(frame.index)
    counts = pd.DataFrame({"cat": [3, 0], "dog": [1, 4]})
    for numbers in (counts, counts.astype(object), counts.astype(str)):
        assert Unigram(smoothing=0).fit(numbers).topic_word_.tolist() == [[3 / 8, 5 / 8]]
    with pytest.raises(LatentiaError, match="looks like counts, with labels in 'name'"):
        Unigram().fit(counts.assign(name=["first", "second"]))
