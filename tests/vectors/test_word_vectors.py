"""Queries, scoring, exchange formats, PCA and senses."""

import contextlib
import csv
import gc
import gzip
import json
import random

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import spearmanr

import latentia
from latentia import GloVe, LatentiaError, LatentiaWarning
from latentia.vectors.formats import FORMATS
from tests.fuzzing.forging import mutated

WORDS = ["<unk>", "x" * 5000, "في\u00a0البيت", "7", "=1+1", *(f"w{n}" for n in range(60))]


@pytest.fixture(scope="module")
def glove():
    return GloVe.from_parameters(np.random.default_rng(0).normal(size=(len(WORDS), 6)), WORDS)


@pytest.fixture(scope="module")
def peer(glove):
    vectors = KeyedVectors(6)
    vectors.add_vectors(WORDS, glove.vectors_)
    return vectors


def test_queries_agree_with_gensim(glove, peer):
    for found, expected in (
        (glove.neighbours("W1"), peer.most_similar("w1")),
        (glove.analogy("w1", "w2", "w3"), peer.most_similar(["w2", "w3"], ["w1"])),
    ):
        assert list(dict(found)) == list(dict(expected))
        assert dict(found) == pytest.approx(dict(expected), abs=1e-6)
    assert glove.similarity("w1", "w2") == pytest.approx(peer.similarity("w1", "w2"), abs=1e-6)
    assert len(glove.neighbours("7", 999)) == len(WORDS) - 1
    np.testing.assert_allclose(
        glove.transform([["w1", "w2", "?"], []]), [peer[["w1", "w2"]].mean(0), [0] * 6], atol=1e-6
    )
    with pytest.raises(LatentiaError, match=r"not among .* 'w59'"):
        glove.neighbours("w599")


def test_analogies_are_scored_where_covered(glove, peer, write):
    (right, _), (wrong, _) = peer.most_similar(["w2", "w3"], ["w1"], topn=2)
    lines = (
        f": one\nW1 w2 w3 {right}\nw1 w2 w3 {wrong}\n\n: two\nw1 w2 w3 {right}\nw1 w2 w3 absent\n"
    )
    result = glove.evaluate(write("questions.txt", lines))
    assert (result["accuracy"], result["coverage"]) == (2 / 3, 3 / 4)
    assert [section["accuracy"] for section in result["sections"].values()] == [0.5, 1]
    with pytest.raises(LatentiaError, match="line 8: expected four words"):
        glove.evaluate(write("questions.txt", lines + "w1 w2\n"))


@pytest.mark.parametrize(
    ("start", "between", "point"),
    [("# note\n", "\t", "."), ("a,b,score\n", ",", "."), ("", " ", "."), ("", ";", ",")],
)
def test_similarities_are_scored_where_covered(glove, peer, write, start, between, point):
    pairs = [(f"w{n}", f"w{n + 9}", n % 7 + 0.5) for n in range(20)]
    rows = [
        between.join([a, b, str(x).replace(".", point)]) for a, b, x in [*pairs, ("w1", "?", 1)]
    ]
    result = glove.evaluate(write("pairs.txt", start + "\n".join(rows)))
    expected = spearmanr([peer.similarity(a, b) for a, b, _ in pairs], [x for _, _, x in pairs])
    assert result["spearman"] == pytest.approx(expected.statistic)
    assert (result["n_covered"], result["n_items"]) == (20, 21)


def test_a_bad_first_pair_is_not_taken_for_a_header(glove, write):
    with pytest.raises(LatentiaError, match="line 1: expected two words and a number"):
        glove.evaluate(write("pairs.txt", "w1 w2 n/a\nw1 w3 1\nw1 w4 2\n"))


def test_there_is_no_likelihood(glove, write):
    for attempt in (
        lambda: glove.score(["w1"]),
        lambda: latentia.log_likelihood(glove, ["w1"]),
        lambda: glove.evaluate(write("text.txt", "Some plain text, of several words.\nAnd more.")),
    ):
        with pytest.raises(LatentiaError, match="GloVe has no likelihood"):
            attempt()
    with pytest.raises(LatentiaError, match="gives a new document no probability"):
        latentia.compress(glove, b"w1")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # gensim's open file
def test_gensim_reads_our_files_and_we_read_its(glove, peer, tmp_path, format):
    path, binary = tmp_path / "vectors", format.endswith("binary")
    glove.export(path, format)
    loaded = KeyedVectors.load_word2vec_format(path, binary=binary, no_header=format == "glove")
    assert loaded.index_to_key == WORDS
    np.testing.assert_array_equal(loaded.vectors, glove.vectors_)
    peer.save_word2vec_format(str(path), binary=binary, write_header=format != "glove")
    path.write_bytes(gzip.compress(path.read_bytes()))
    assert GloVe.from_file(path).vocabulary_ == WORDS
    np.testing.assert_array_equal(GloVe.from_file(path).vectors_, glove.vectors_)
    gc.collect(1)  # so that the file is closed while its warning is ignored


@given(
    st.lists(
        st.text(
            st.characters(min_codepoint=33, codec="utf-8", exclude_characters="\ufeff"), min_size=1
        ),
        min_size=3,
        max_size=3,
        unique=True,
    ),
    arrays(np.float32, (3, 2), elements=st.floats(width=32, allow_nan=False, allow_infinity=False)),
    st.sampled_from(FORMATS),
)
def test_any_words_and_values_come_back(tmp_path, words, vectors, format):
    GloVe.from_parameters(vectors, words).export(tmp_path / "vectors", format)
    twin = GloVe.from_file(tmp_path / "vectors")
    assert twin.vocabulary_ == words
    np.testing.assert_array_equal(twin.vectors_, vectors)


@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
@pytest.mark.parametrize("format", FORMATS)
def test_a_mangled_file_is_read_or_refused(write, tmp_path, format):
    GloVe.from_parameters(np.eye(3), "abc").export(tmp_path / "sound", format)
    sound, rng, n_read = (tmp_path / "sound").read_bytes(), random.Random(0), 0
    for _ in range(300):
        with contextlib.suppress(LatentiaError):
            assert np.isfinite(
                GloVe.from_file(write("mangled", mutated(sound, rng))).vectors_
            ).all()
            n_read += 1
    assert 0 < n_read < 300


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a 1 2\nb 1\n", "line 2: expected a word and 2 numbers"),
        ("a 1 2\nb 1 2 3\n", "line 2"),
        ("a 1 nan\n", "'a' is not finite"),
        ("3 2\na 1 2\n", "promises 3 words"),
        (b"1 2\na \0\0\0\0\0", "middle of a vector"),
    ],
)
def test_a_bad_file_is_explained(write, content, message):
    with pytest.raises(LatentiaError, match=message):
        GloVe.from_file(write("vectors", content))


def test_words_with_spaces_and_repeats(write, tmp_path):
    with pytest.warns(LatentiaWarning, match="1 repeated words"):
        model = GloVe.from_file(write("vectors", "a 1 2\n. . . 3 4\na 5 6\n"))
    assert (model.vocabulary_, model.vectors_.tolist()) == (["a", ". . ."], [[1, 2], [3, 4]])
    with pytest.raises(LatentiaError, match="white space"):
        model.export(tmp_path / "out")


def test_shrinking_is_the_truncated_svd(glove):
    centred = glove.vectors_ - glove.vectors_.mean(axis=0)
    left, values, _ = np.linalg.svd(centred, full_matrices=False)
    small, kept = glove.shrink(2)
    assert kept == pytest.approx((values[:2] ** 2).sum() / (values**2).sum(), abs=1e-6)
    np.testing.assert_allclose(abs(small.vectors_), abs(left[:, :2] * values[:2]), atol=1e-4)
    with pytest.raises(LatentiaError, match="from 1 to 6"):
        glove.shrink(7)


def test_a_planted_ambiguous_word_splits_into_its_senses():
    rng = np.random.default_rng(0)
    meanings = rng.normal(size=(12, 40))
    vectors = np.repeat(meanings, 30, axis=0) + rng.normal(0, 0.2, (360, 40))
    words = [f"{meaning}_{n}" for meaning in range(12) for n in range(30)]
    model = GloVe.from_parameters([*vectors, 2 * meanings[3] + meanings[8]], [*words, "bank"])
    senses = model.senses("bank", 2)
    assert [{word.split("_")[0] for word in sense["words"]} for sense in senses] == [{"3"}, {"8"}]


def test_the_commands(run, write, texts, tmp_path):
    text, model, out = write("text.txt", "\n".join(texts)), tmp_path / "model", tmp_path / "out"
    options = "--dim", 6, "--window", 4, "--context", "left", "--no-distance-weighting"
    printed = run("fit", "glove", text, "-o", model, *options, "--memory", "20kB")
    assert "19 words have" in printed.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "text.txt"]
    fitted = GloVe(6, window=4, context="left", distance_weighting=False, random_state=0).fit(texts)
    np.testing.assert_array_equal(latentia.load(model).vectors_, fitted.vectors_)
    assert "x_max" in run("show", model).out
    asked = "--word", "cat", "--analogy", "cat", "dog", "moon", "--similarity", "cat", "dog"
    answers = json.loads(run("show", model, *asked, "--senses", "--json").out)
    assert answers["similarity"] == fitted.similarity("cat", "dog")
    assert answers["neighbours"][0]["word"] in run("show", model, *asked).out
    assert answers["senses"][0]["words"][0] in run("show", model, "--word", "cat", "--senses").out
    assert "no likelihood" in run("score", model, text, status=2).err
    assert "no probability" in run("sample", model, status=2).err
    assert (
        "1 of 2 questions" in run("score", model, write("q", ": s\ncat dog moon bank\na b c d")).out
    )
    assert "2 of 2 pairs" in run("score", model, write("p", "cat dog 9\ncat moon 1")).out
    run("infer", model, text, "-o", out)
    assert len(out.read_text().splitlines()) == 61
    assert "of the variance" in run("export", model, "-o", out, "--format", "glove", "--dim", 2).out
    assert "19 words × 2" in run("import", out, "-o", tmp_path / "imported").out
    np.testing.assert_array_equal(
        latentia.load(tmp_path / "imported").vectors_, fitted.shrink(2)[0].vectors_
    )
    assert "dim" in run("show", tmp_path / "imported").out


def test_an_exported_word_is_no_formula(run, glove, tmp_path):
    glove.save(tmp_path / "model")
    run("export", tmp_path / "model", "-o", tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()))
    assert rows[5][0] == "'=1+1"
    np.testing.assert_array_equal(np.array([row[1:] for row in rows[1:]], float), glove.vectors_)
