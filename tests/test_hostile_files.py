"""A small case of each kind of failure that fuzzing has found."""

import copy
import shutil

import numpy as np
import pytest

import latentia
from latentia import LDA, GloVe, LatentiaError, read_corpus
from latentia.core.storage import model_file
from latentia.core.storage.records import Stored
from tests.fuzzing import checkpoints, forging, readers, targets  # noqa: F401 (they register)
from tests.fuzzing.targets import FROZEN

SUMMARY = "state", "summary"
BANNER = "%%MatrixMarket matrix coordinate real general\n% Größe\n2 2 2\n"


def forge(source, target, path, value):
    tree = copy.deepcopy(vars(model_file.read(source)))
    forging.replace(tree, path, value)
    model_file.write(target, Stored(**tree))
    return target


@pytest.mark.parametrize("target", sorted(targets.TARGETS.keys() - {"forged_checkpoints"}))
@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
def test_fuzzing_starts_from_sound_files(target, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for data in targets.starts(target):
        targets.run(target, data)  # each target checks its own result


@pytest.mark.parametrize(
    ("kind", "path", "value", "cause"),
    [
        ("lda", ("state", "examples", "best"), [], "differ in number"),
        ("lda", (*SUMMARY, "n_documents"), 0, r">= 1.*n_documents"),
        ("lda", ("state", "topic_word_prior"), 10**400, "topic_word_prior must be a number"),
        ("plsa", ("arrays", "topic_word"), np.full((1, 8), 1 / 8), "differ in number"),
        ("seeded", ("state", "usage", "common"), [[0, 0]], r"usage\.common"),
        ("vae", (*SUMMARY, "history"), [], "history"),
        ("glove", (*SUMMARY, "costs"), ["x"], "costs"),
        ("svt", ("arrays", "column_offsets"), np.zeros((7, 1)), "do not fit"),
        ("svt", ("arrays", "seen_starts"), np.zeros(8), "do not fit"),
    ],
)
def test_a_signed_file_of_the_wrong_shape_is_refused(kind, path, value, cause, tmp_path):
    with pytest.raises(LatentiaError, match=f"damaged.*{cause}"):
        latentia.load(forge(FROZEN / f"{kind}.format1.model", tmp_path / "m", path, value))


@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        ("svt", ("state", "row_prior"), 10**30),
        ("svt", (*SUMMARY, "residuals"), [1e308]),
        ("svt", ("arrays", "singular_values"), np.zeros(1)),
        ("soft-impute", (*SUMMARY, "penalty"), 0),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_extreme_values_still_fill_a_row(kind, path, value, tmp_path):
    model = latentia.load(forge(FROZEN / f"{kind}.format1.model", tmp_path / "m", path, value))
    filled = model.transform([[1.0, *[np.nan] * 6]])
    assert (filled.shape, filled[0, 0]) == ((1, 7), 1)


def test_odd_values_are_shown_or_refused_when_they_are_used(run, tmp_path):
    source, model = FROZEN / "lda.format1.model", tmp_path / "m"
    assert "['x']" in run("show", forge(source, model, ("settings", "tol"), ["x"])).out
    forge(source, model, (*SUMMARY, "n_tokens"), 1e308)
    assert "GB of memory" in run("sample", model, status=2).err


def test_words_that_are_not_valid_unicode_survive_the_check(tmp_path):
    LDA(2, max_iter=1, random_state=0).fit([["\ud800", "a"]] * 20).save(tmp_path / "m")
    assert latentia.load(tmp_path / "m").vocabulary_ == ["a", "\ud800"]


@pytest.mark.parametrize(
    ("path", "value"), [(("state", "language"), 1), (("state", "shards", 0, 1), 10**12)]
)
def test_a_forged_index_of_shards_is_refused(path, value, tmp_path):
    index = shutil.copytree(FROZEN / "shards.format1", tmp_path / "shards") / "index.latentia"
    with pytest.raises(LatentiaError, match="Make the shards again"):
        read_corpus(forge(index, index, path, value).parent)


def test_an_index_that_lists_words_its_shards_lack_ends_the_fit(tmp_path):
    folder = latentia.shard_corpus([["a", "a"], ["b"]], tmp_path / "shards")._folder
    index = folder / "index.latentia"
    forge(index, index, ("state", "words"), ["a", "b", "c"])
    stored = model_file.read(index)
    tallies = {"totals": np.array([0.0, 0, 3]), "spread": np.array([0, 0, 1])}
    stored.arrays.update(tallies, ranks=np.arange(3, dtype=np.int32))
    model_file.write(index, stored)
    with pytest.raises(LatentiaError, match="lack the words"):
        LDA(2).fit(read_corpus(folder))


@pytest.mark.parametrize("entries", ["1 2 2\0\n2 1 1\n", "1 2 2,5\n2 1 1\n", "1 2 2x\n2 1 1x"])
def test_what_follows_a_number_in_matrix_market_is_not_ignored(write, entries):
    with pytest.raises(LatentiaError, match="line 4: expected numbers"):
        GloVe(2).fit(write("a.mtx", BANNER + entries))
    with pytest.raises(LatentiaError, match="line 4: expected numbers"):
        latentia.read_corpus(write("a.mtx", BANNER + entries), vocabulary=write("v", "a\nb\n"))


@pytest.mark.parametrize(
    ("kind", "rest", "cause"),
    [
        ("array integer symmetric", "2 4\n" + "1\n" * 10, "must be square"),
        ("coordinate real Symmetric", "2 22 1\n2 1 1\n", "must be square"),
        ("array real skew-symmetric", "2 2\n1\n1\n1\n", "lists 1 values"),
    ],
)
def test_half_a_matrix_must_fit_its_size(kind, rest, cause, write):
    path, words = write("a.mtx", f"%%MatrixMarket matrix {kind}\n{rest}"), write("v", "a\nb\n")
    with pytest.raises(LatentiaError, match=cause):
        GloVe(2).fit(path)
    with pytest.raises(LatentiaError, match=cause):
        latentia.read_corpus(path, vocabulary=words)
    write("a.mtx", "\n%%MatrixMarket matrix array integer symmetric\n% half\n2 2\n1\n2\n3\n")
    assert latentia.read_corpus(path, vocabulary=words).counts.toarray().tolist() == [
        [1, 2],
        [2, 3],
    ]


@pytest.mark.parametrize("end", ["", " ", "\r"])
def test_matrix_market_needs_no_last_line_feed(write, end):
    assert GloVe(2, n_epochs=1).fit(write("a.mtx", BANNER + "1 2 2\n2 1 1" + end)).n_nonzeros_ == 2
