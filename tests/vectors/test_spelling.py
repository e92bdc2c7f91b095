"""Queries and texts find the words that they mean, and a frame of counts goes by its labels."""

import pickle
import unicodedata

import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors

import latentia
from latentia import Corpus, GloVe, LatentiaError


def fitted(lines, **settings):
    return GloVe(4, n_epochs=1, min_count=1, random_state=0, **settings).fit(lines)


def one_hot(words):
    return GloVe.from_parameters(np.eye(len(words)), words)


@pytest.mark.parametrize(
    ("tokenizer", "text", "query", "word"),
    [
        ("standard+tr", "kır kir", "KIR", "kır"),
        ("standard+tr", "kır kir", "KİR", "kir"),
        ("standard+tr", "izmir liman", "İzmir'de", "izmir"),
        ("standard", "kır kir", "KIR", "kir"),
        ("standard+ko", "학교 학생", "학교에서는", "학교"),
        ("standard+fa", "کتاب خانه", "كتاب", "کتاب"),
        ("standard", "café thé", unicodedata.normalize("NFD", "CAFÉ"), "café"),
        ("standard", "don't do", "“Don’t!”", "don't"),
        ("unicode", "fine day", "ﬁne?", "fine"),
        ("whitespace", "Rome rome Oslo", "Rome", "Rome"),
        ("whitespace", "Rome rome Oslo", "oslo", "Oslo"),
        ("whitespace", "kır kir", "KIR", "kır"),
    ],
)
def test_a_query_is_read_as_the_text_was(tokenizer, text, query, word, tmp_path):
    fitted([text] * 3, tokenizer=tokenizer).shrink(2)[0].save(tmp_path / "model")
    for model in (fitted([text] * 3, tokenizer=tokenizer), latentia.load(tmp_path / "model")):
        others = {each for each, _ in model.neighbours(query)}
        assert set(model.vocabulary_) - others == {word}


def test_a_turkish_word_that_is_absent_is_not_taken_for_another(run, write, tmp_path):
    model = fitted(["kir su kapı"] * 3, tokenizer="standard+tr")
    with pytest.raises(LatentiaError, match="not among"):
        model.neighbours("KIR")
    assert model.evaluate(write("pairs", "KIR su 1\nKİR su 2\nKAPI su 3\n"))["n_covered"] == 2
    model.save(tmp_path / "model")
    assert "word 'kapı'" in run("show", tmp_path / "model", "--word", "KAPI").err


def test_a_fitted_phrase_of_three_words_is_found_however_it_is_typed():
    model = fitted([f"w{n} polar night sky x{n}" for n in range(30)], phrases=True)
    assert model.similarity("Polar Night, Sky", "polar_night_sky") == pytest.approx(1)


@pytest.mark.parametrize(
    ("words", "text", "found"),
    [
        (["ice_cap", "ice", "cap"], "Ice cap, ice", ["ice_cap", "ice"]),
        (["a_b_c", "a", "b", "c", "d"], "a b c a b d", ["a_b_c", "a", "b", "d"]),
        (["a_b", "a_b_c", "c"], "a b c a b", ["a_b_c", "a_b"]),
        (["ice cap", "ice"], "the ice\ncap", ["ice cap"]),
        (["Ice_Cap", "ice_cap", "Ice", "ice"], "Ice Cap, ice cap", ["Ice_Cap", "ice_cap"]),
        (["Red_Sea", "red", "sea"], "the red sea", ["Red_Sea"]),
        (["Red_Sea", "red_sea", "red", "sea"], "Red Sea", ["Red_Sea"]),
        (["Oslo", "Bush", "bush", "a"], "A bush/Bush (OSLO).", ["a", "bush", "Bush", "Oslo"]),
        (["x-ray", "x", "ray"], "An X-ray, ray-x", ["x-ray", "ray", "x"]),
        (["kır", "kir", "kapı"], "KIR KAPI'da", ["kır", "kapı"]),
        (["cafe\u0301", "th\u00e9"], "Caf\u00e9 the\u0301", ["cafe\u0301", "th\u00e9"]),
        (["北京", "北", "大学"], "北京大学。", ["北京", "大学"]),
        (["ice_cap", "ice", "cap"], ["ice", "cap", "Cap"], ["ice_cap"]),
    ],
)
def test_imported_vectors_read_text_by_their_longest_entries(words, text, found):
    model = one_hot(words)
    expected = [found.count(word) / len(found) for word in words]
    for twin in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(twin.transform([text])[0], expected, atol=1e-6)
    np.testing.assert_allclose(model.transform(Corpus([text]))[0], expected, atol=1e-6)


def test_infer_keeps_imported_phrases(run, write, tmp_path):
    model, out = tmp_path / "model", tmp_path / "out.csv"
    run("import", write("v.txt", "ice_cap 1 0\nice 0 1\ncap 0 1\n"), "-o", model)
    run("infer", model, write("new.txt", "The ice cap.\nNo ice.\n"), "-o", out)
    assert pd.read_csv(out)[["dim_0", "dim_1"]].to_numpy().tolist() == [[1, 0], [0, 1]]


def test_cased_analogies_are_scored_as_gensim_scores_them(write):
    rng = np.random.default_rng(0)
    bases, shift = rng.normal(size=(12, 8)), rng.normal(size=8)
    plain = [f"{form}{n}" for form in ("do", "did") for n in range(12)]
    vectors = np.tile([*bases, *(bases + shift)], (2, 1)) + rng.normal(0, 0.4, (48, 8))
    words = [*plain, *map(str.title, plain)]
    lines = [f"do{m} did{m} do{n} did{n}" for m in range(12) for n in range(12) if m != n]
    path, peer = write("questions", "\n".join([": past", *lines])), KeyedVectors(8)
    peer.add_vectors(words, vectors)
    expected = peer.evaluate_word_analogies(path)[0]
    model = GloVe.from_parameters(vectors, words)
    assert 0.5 < expected < 1
    assert model.evaluate(path)["accuracy"] == pytest.approx(expected)
    answers = {word.lower() for word, _ in model.analogy("do0", "did0", "do1", 99)}
    assert answers == set(plain) - {"do0", "did0", "do1"}


WORDS = list("abcde")
COUNTS = np.random.default_rng(0).integers(1, 50, (5, 5))


def test_a_frame_of_counts_goes_by_its_labels():
    frame = pd.DataFrame(COUNTS, WORDS, WORDS)
    model = GloVe(2, n_epochs=2, random_state=0)
    expected = model.fit(COUNTS, vocabulary=WORDS).vectors_
    for table, vocabulary in (
        (frame, None),
        (frame.iloc[::-1], None),
        (frame.iloc[[1, 0, 4, 2, 3], ::-1], WORDS),
        (frame.reset_index(drop=True), None),
        (pd.DataFrame(COUNTS).iloc[::-1], WORDS),
    ):
        np.testing.assert_array_equal(model.fit(table, vocabulary=vocabulary).vectors_, expected)
        assert model.vocabulary_ == WORDS


@pytest.mark.parametrize(
    ("index", "vocabulary"), [("abcdz", None), ("aabcd", None), ("abcde", list("vwxyz"))]
)
def test_a_frame_whose_labels_disagree_is_refused(index, vocabulary):
    with pytest.raises(LatentiaError, match="must have the same words"):
        GloVe(2).fit(pd.DataFrame(COUNTS, list(index), WORDS), vocabulary=vocabulary)
