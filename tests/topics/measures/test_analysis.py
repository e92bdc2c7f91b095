import csv
import itertools
import json
import math

import numpy as np
import pytest
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel
from hypothesis import given
from hypothesis import strategies as st

import latentia
from latentia import LDA, LSTM, PLSA, Corpus, LatentiaError, LatentiaWarning, Unigram
from latentia.text.words import phrases
from latentia.text.words.tokens import Tokens
from latentia.topics.measures.words import highest
from tests.conftest import THEMES
from tests.oracles import plant

TOPICS = PLSA.from_parameters([[0.5, 0.3, 0.2, 0, 0], [0, 0.1, 0, 0.5, 0.4]], list("abcde"))
DOCUMENTS = st.lists(st.lists(st.sampled_from("abcdexy"), max_size=12), min_size=1, max_size=6)


def brute_npmi(words, documents, window):
    windows = [
        set(document[start : start + window])
        for document in documents
        for start in range(max(1, len(document) - window + 1))
    ]
    values = []
    for a, b in itertools.combinations(words, 2):
        p_a, p_b, both = (
            np.mean([set(some) <= each for each in windows]) for some in ([a], [b], [a, b])
        )
        values.append(
            2 * both - 1 if both in (0, 1) else math.log(both / p_a / p_b) / -math.log(both)
        )
    return np.mean(values)


@pytest.mark.filterwarnings("ignore:.*not in the text")
@given(DOCUMENTS, st.integers(2, 14))
def test_npmi_is_that_of_a_brute_force_count(documents, window):
    expected = [brute_npmi(words, documents, window) for words in ("abc", "deb")]
    for data in (documents, list(map(" ".join, documents)), Corpus(documents)):
        np.testing.assert_allclose(TOPICS.coherence(data, 3, window), expected, atol=1e-12)
    counts = [[document.count(word) for word in "abcde"] for document in documents]
    whole = [brute_npmi(words, documents, 99) for words in ("abc", "deb")]
    for data, size in ((documents, None), (counts, window)):
        np.testing.assert_allclose(TOPICS.coherence(data, 3, size), whole, atol=1e-12)


def test_npmi_is_gensims_where_no_window_repeats_a_word():
    rng = np.random.default_rng(0)  # gensim drops a word at the window's edge even if it recurs
    documents = [
        rng.permutation(list("abcdexyz"))[: rng.integers(2, 9)].tolist() for _ in range(99)
    ]
    settings = {"coherence": "c_npmi", "window_size": 4, "processes": 1, "topn": 3}
    theirs = CoherenceModel(
        topics=TOPICS.top_words(3), texts=documents, dictionary=Dictionary(documents), **settings
    )
    np.testing.assert_allclose(
        TOPICS.coherence(documents, 3, 4), theirs.get_coherence_per_topic(), atol=1e-8
    )


def test_npmi_reads_token_lists_as_the_model_would(texts):
    model = Unigram().fit(Corpus([*texts, *["hong kong", "tea"] * 200], phrases=True))
    assert set(model.top_words(2)[0]) == {"hong_kong", "tea"}
    assert model.coherence([["hong", "kong", "tea"], ["cat"]], 2) == pytest.approx([1])
    with pytest.raises(LatentiaError, match="cannot read text"):
        Unigram().fit([[1, 2]]).coherence([["a", "b"]])
    for other in (7, None, ["b"]):
        with pytest.raises(LatentiaError, match="must be strings"):
            TOPICS.coherence([["a", other]])


def test_npmi_is_never_nan():
    with pytest.warns(LatentiaWarning, match="2 of the topics' words are not in"):
        assert TOPICS.coherence([list("abc")], 3).tolist() == [1, -1]
    assert Unigram().fit([["a"]]).coherence([["a"]]).tolist() == [0]


def test_relevance_lifts_the_words_peculiar_to_a_topic():
    lda = LDA.from_parameters(
        [[0.5, 0.3, 0.2, 0], [0.6, 0.1, 0, 0.3]], [1, 1], ["the", "b", "c", "d"]
    )
    assert lda.top_words(3) == [["the", "b", "c"], ["the", "d", "b"]]
    assert lda.top_words(3, relevance=0) == [["c", "b", "the"], ["d", "the", "b"]]
    assert lda.fitted_topics().ranked(1, 0.6)[1][0, 0] == pytest.approx(
        0.6 * math.log(0.5) + 0.4 * math.log(0.5 / 0.55)
    )
    assert (lda.diversity(1), lda.diversity(2)) == (0.5, 0.75)


@pytest.mark.parametrize("seed", range(3))
def test_seed_words_steer_their_topics_and_leave_the_probabilities_alone(seed, tmp_path):
    phi, counts = plant(6, 300, 400, 50, 0.1, seed=seed)
    words = [f"w{n}" for n in range(300)]
    corpus = Corpus([np.repeat(words, row).tolist() for row in counts])
    seeds = {name: [words[w] for w in np.argsort(-phi[k])[3:6]] for name, k in (("z", 4), ("a", 1))}
    LDA(6, seed_words=seeds, random_state=seed).fit(corpus).save(tmp_path / "model")
    lda = latentia.load(tmp_path / "model")
    found = np.zeros((6, 300))
    found[:, [int(word[1:]) for word in lda.vocabulary_]] = lda.topic_word_
    assert np.abs(found[:2] - phi[[4, 1]]).sum(axis=1).max() / 2 < 0.1
    assert lda.fitted_topics().names[:3] == ["z", "a", None]


def test_seed_words_that_cannot_be_used_are_named(texts):
    with pytest.warns(LatentiaWarning, match="lacks: 'zebra'"):
        assert "moon" in LDA(3, seed_words=[["Moon", "zebra"]]).fit(texts).top_words(6)[0]
    for seeds, message in [
        ([["zebra"]], "No seed word of topic 0"),
        (["cat", "dog"], "a list of words for each topic"),
        ([["cat"]] * 4, "4 topics, but only 3"),
    ]:
        with pytest.raises(LatentiaError, match=message):
            LDA(3, seed_words=seeds).fit(texts)


@given(
    DOCUMENTS,
    st.lists(
        st.sets(st.tuples(*[st.sampled_from(["a", "b", "c", "a_b"])] * 2), min_size=1), max_size=2
    ),
)
def test_joining_phrases_goes_from_left_to_right_within_a_document(documents, rounds):
    joined = phrases.join(Tokens.of(documents, "whitespace"), tuple(map(tuple, rounds)))
    for row, expected in enumerate(documents):
        for pairs in rounds:
            rest, expected = list(expected), []
            while rest:
                size = 2 if tuple(rest[:2]) in pairs else 1
                expected, rest = [*expected, "_".join(rest[:size])], rest[size:]
        assert [joined.words[w] for w in joined.take(np.array([row])).ids] == expected


def test_phrases_become_words_of_the_model_and_of_new_text(texts, tmp_path):
    cities = [
        f"{text} Of San Francisco Bay" if n % 4 == 0 else text for n, text in enumerate(texts)
    ]
    corpus = Corpus(cities, phrases=True)
    assert [word for word in corpus.vocabulary if "_" in word] == ["san_francisco_bay"]
    assert corpus[0][-2:] == ["francisco", "bay"]
    Unigram().fit(corpus).save(tmp_path / "model")
    for new in (["San Francisco Bay cat"], Corpus(["San Francisco Bay cat"])):
        estimate = latentia.log_likelihood(latentia.load(tmp_path / "model"), new)
        assert (estimate.n_tokens, estimate.n_unknown) == (2, 0)
    assert latentia.log_likelihood(Unigram().fit(cities), corpus).n_unknown == 0
    assert "francisco" in LSTM(4, max_epochs=1).fit(corpus).vocabulary_


def test_held_out_documents_play_no_part_in_finding_phrases(texts):
    trips = [f"{word} and hong kong" for word in ("tea", "rain", "ferry", "tram", "peak")]
    corpus = Corpus([*texts[:15], *trips], phrases=True)
    train, test = corpus.split(0.5, random_state=0)
    assert "hong_kong" in corpus.vocabulary
    assert "hong_kong" not in train.vocabulary == test.vocabulary


def test_shares_weigh_documents_by_their_tokens():
    corpus = Corpus([list("aaa"), ["d"], ["e"], []], columns={"Label": ["x", "x", "y", "z"]})
    table = TOPICS.topic_shares(corpus, "label")
    assert (table["groups"], table["n_documents"].tolist()) == (["x", "y", "z"], [2, 1, 1])
    np.testing.assert_allclose(table["shares"], [[0.75, 0.25], [0, 1], [0, 0]], atol=1e-6)
    with pytest.raises(LatentiaError, match="Choose from 'Label'"):
        TOPICS.topic_shares(corpus, "year")


def test_real_topics_are_stable_and_invented_ones_are_not():
    real, noise = (
        plant(3, 60, 200, 40, 0.1, seed=0)[1],
        np.random.default_rng(0).poisson(0.1, (200, 300)),
    )
    settings = {"doc_topic_prior": 0.1, "topic_word_prior": 0.01, "random_state": 0}
    assert LDA(3, **settings).fit(real).stability(real).min() > 0.95
    assert LDA(6, **settings).fit(noise).stability(noise).max() < 0.6


def test_the_commands_show_and_export_it_all(run, write, texts, tmp_path):
    rows = (f"{text},={list(THEMES)[n % 3]},2024-0{n % 2 + 1}-05" for n, text in enumerate(texts))
    posts, model, out = (
        write("posts.csv", "\n".join(["text,label,day", *rows])),
        tmp_path / "m",
        tmp_path / "out.csv",
    )
    seeds = write("seeds.txt", "# A comment\nSky: moon orbit\n\nloan, bank\n")
    assert (
        "Sky: " in run("fit", "lda", posts, "-o", model, "--topics", 3, "--seed-words", seeds).out
    )

    shown = json.loads(run("show", model, posts, "--by", "label", "--stability", 1, "--json").out)
    assert [topic["name"] for topic in shown["topics"]] == ["Sky", "loan", None]
    assert [np.argmax(group["shares"]) for group in shown["groups"]] == [1, 2, 0]
    assert shown["quality"]["stability"] > 0.9
    assert shown["quality"]["coherence"] == pytest.approx(
        latentia.load(model).coherence(texts).mean()
    )
    assert "2024-02" in run("show", model, posts, "--by", "day", "--period", "month").out
    assert "needs documents" in run("show", model, "--by", "label", status=2).err

    run("export", model, "-o", out, "--words", 6)
    table = list(csv.DictReader(out.read_text().splitlines()))
    assert (len(table), {row["word"] for row in table[:6]}) == (18, set(THEMES["space"]))
    run("export", model, posts, "-o", out, "--by", "label")
    assert [row[0] for row in csv.reader(out.read_text().splitlines())] == [
        "label",
        "'=money",
        "'=pets",
        "'=space",
    ]

    run("export", model, posts, "-o", tmp_path / "vis.json")
    arrays = {
        name: np.array(each)
        for name, each in json.loads((tmp_path / "vis.json").read_text()).items()
    }
    shapes = {"topic_term_dists": (3, 18), "doc_topic_dists": (60, 3), "doc_lengths": (60,)}
    assert {name: each.shape for name, each in arrays.items()} == shapes | dict.fromkeys(
        ("vocab", "term_frequency"), (18,)
    )
    assert arrays["doc_lengths"].sum() == arrays["term_frequency"].sum() == 720


@given(st.lists(st.sampled_from([-math.inf, 0.0, 1.0, 2.5, 7.0]), min_size=1), st.data())
def test_the_highest_scores_are_those_that_a_stable_sort_puts_first(scores, data):
    scores = np.array(scores * data.draw(st.integers(1, 9)))
    n_best = data.draw(st.integers(1, len(scores)))
    assert highest(scores, n_best).tolist() == np.argsort(-scores, kind="stable")[:n_best].tolist()
