import dataclasses
import json
import os
import pickle
from contextlib import nullcontext

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia
from latentia import LDA, LatentiaError
from latentia.core import progress
from latentia.core.storage import atomic, model_file
from latentia.core.storage.records import Stored
from tests.checkpoints import FROZEN


@pytest.fixture
def path(tmp_path):
    LDA.from_parameters([[0.25, 0.75], [0.5, 0.5]], [1, 2], ["a", "b"]).save(tmp_path / "m")
    return tmp_path / "m"


@pytest.mark.parametrize("kind", ["unigram", "mixture", "plsa", "lda"])
def test_files_of_format_1_still_open_and_mean_the_same(kind):
    expected = json.loads((FROZEN / "format1.json").read_text(encoding="utf-8"))
    model = latentia.load(FROZEN / f"{kind}.format1.model")
    assert model.vocabulary_ == expected["vocabulary"]
    np.testing.assert_allclose(
        model.transform(expected["texts"]), expected[kind]["weights"], atol=1e-4
    )
    assert model.score(expected["texts"]) == pytest.approx(expected[kind]["score"], abs=1e-3)


def test_a_file_with_phrases_seeds_and_usage_still_opens_and_means_the_same():
    model = latentia.load(FROZEN / "seeded.format1.model")
    assert (model.fitted_topics().names, model.top_words(1)) == (
        ["pets", "money"],
        [["new_york"], ["bond_yield"]],
    )
    assert [row["n_topics"] for row in model.topic_choice_] == [2, 3]
    estimate = latentia.log_likelihood(model, ["The cat of New York, zebra"], open_vocabulary=True)
    assert estimate.total == pytest.approx(-40.639148, abs=1e-5)


def header_of(path):
    with safetensors.safe_open(path, framework="numpy") as file:
        return file.metadata()["latentia"]


def test_files_of_format_2_still_open_and_mean_the_same():
    model = latentia.load(path := FROZEN / "mixture.format2.model")
    assert json.loads(header_of(path))["format_version"] == 2
    assert model.vocabulary_ == ["кошка", "naïve", "月", "🙂"]
    by_hand = 0.25 * 0.5 * 0.25 + 0.75 * 0.125 * 0.25
    assert model.score([["кошка", "naïve"]]) == pytest.approx(np.log(by_hand))
    shards = latentia.read_corpus(FROZEN / "shards.format2", language="none").in_memory()
    assert list(shards) == [["кошка", "月", "кошка"], ["🙂"]]


def test_words_are_a_tensor_that_other_programs_can_read(path):
    LDA.from_parameters([[0.25, 0.75]], [1], ["кошка", "dog"]).save(path)
    assert "dog" not in header_of(path)
    state = json.loads(safetensors.numpy.load_file(path)["latentia.state"].tobytes())
    assert state["lexicon"]["words"] == ["кошка", "dog"]


@given(st.lists(st.text(st.characters(exclude_categories=()))))
@settings(max_examples=50, derandomize=True, deadline=None)
def test_any_words_come_back_as_they_were(words):
    stored = Stored("x", {}, {"words": words}, {})
    assert model_file.deserialise(model_file.serialise(stored)) == stored


@pytest.mark.slow
def test_a_vocabulary_too_large_for_a_header_is_saved(path):
    letters = str.maketrans("0123456789", "абвгдежзик")
    words = [f"слово{n:07d}".translate(letters) for n in range(1_600_000)]
    assert len(json.dumps(words)) > 100_000_000
    LDA.from_parameters(np.full((1, len(words)), 1 / len(words)), [1], words).save(path)
    assert latentia.load(path).vocabulary_ == words


_SHORT = ["cat dog kitten", "stock bond yield", "dog cat", "bond stock market"] * 5
_CITY = ["the cat and dog of new york", "stock and bond yield 5", "a kitten cat in new york"]


@pytest.mark.filterwarnings("ignore:The posterior has collapsed")
@pytest.mark.parametrize(
    ("kind", "model", "texts"),
    [
        ("vae", latentia.SentenceVAE(1, hidden_size=2, max_epochs=2, n_jobs=1), _SHORT),
        ("glove", latentia.GloVe(2, min_count=1, n_epochs=2), _SHORT),
        (
            "mixture",
            latentia.Mixture(2, n_init=1, max_iter=50),
            [*_CITY, "the bond market stock"] * 6,
        ),
    ],
)
def test_checkpoints_of_format_1_still_resume(kind, model, texts, write):
    path = write("checkpoint", (FROZEN / f"{kind}.format1.checkpoint").read_bytes())
    remarks = []
    with progress.reported_to(lambda *_: nullcontext(lambda _: None), remarks.append):
        model.set_params(random_state=0).fit(texts, checkpoint=path, resume=True)
    assert any(remark.startswith("Resuming") for remark in remarks)
    resumed = model.transform(texts)
    unbroken = model.fit(latentia.Corpus(texts, language="en-long"))
    np.testing.assert_allclose(resumed, unbroken.transform(texts), atol=1e-3)


def test_every_flipped_bit_and_every_cut_is_noticed(path):
    whole = path.read_bytes()
    flips = (whole[:n] + bytes([whole[n] ^ 1 << n % 8]) + whole[n + 1 :] for n in range(len(whole)))
    for damaged in [*flips, *(whole[:n] for n in range(0, len(whole), 7)), whole + b"x"]:
        path.write_bytes(damaged)
        with pytest.raises(LatentiaError, match=r"damaged|format version"):
            latentia.load(path)


def test_other_files_are_refused(path):
    for content in (pickle.dumps({}), b"text\n" * 9, safetensors.numpy.save({"a": np.ones(1)})):
        path.write_bytes(content)
        with pytest.raises(LatentiaError, match="not a Latentia model file"):
            latentia.load(path)
    with pytest.raises(FileNotFoundError):
        latentia.load(path.with_name("missing"))
    with pytest.raises(LatentiaError, match="cannot be read"):
        latentia.load(path.parent)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "os.system"}, "unknown kind"),
        ({"settings": {"shell": True}}, "damaged"),
        ({"state": {}}, "damaged"),
        (
            {"arrays": {"topic_word": np.ones((2, 1)), "doc_topic_prior": np.ones(2)}},
            "differ in size",
        ),
        ({"arrays": {"topic_word": np.eye(2), "doc_topic_prior": np.ones(3)}}, "damaged"),
    ],
)
def test_a_true_digest_does_not_excuse_wrong_contents(path, change, message):
    model_file.write(path, dataclasses.replace(model_file.read(path), **change))
    with pytest.raises(LatentiaError, match=message):
        latentia.load(path)


def test_a_later_format_asks_for_an_upgrade(path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(model_file, "FORMAT_VERSION", 99)
        latentia.load(path).save(path)
    with pytest.raises(LatentiaError, match=r"format version 99.*Upgrade"):
        latentia.load(path)


def test_strided_arrays_keep_their_values(path):
    array = np.arange(12.0).reshape(3, 4).T[::2]
    model_file.write(path, Stored("x", {}, {}, {"a": array}))
    np.testing.assert_array_equal(model_file.read(path).arrays["a"], array)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    before = path.read_bytes()

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(LatentiaError, match="No space left"), atomic.replacing(path) as stream:
        stream.write(b"new")
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_large_file_is_written_with_the_same_bytes_and_care(path, monkeypatch, write):
    before, stored = path.read_bytes(), model_file.read(path)
    monkeypatch.setattr(model_file, "_LARGE", 0)
    model_file.write(new := path.with_name("new"), stored)
    assert (new.read_bytes(), new.stat().st_mode) == (before, path.stat().st_mode)

    def full_disk(*_):
        raise safetensors.SafetensorError("No space left on device")

    monkeypatch.setattr(safetensors.numpy, "save_file", full_disk)
    with pytest.raises(LatentiaError, match="No space left"):
        model_file.write(path, stored)
    assert (path.read_bytes(), sorted(path.parent.iterdir())) == (before, [path, new])


def test_a_model_file_has_ordinary_permissions(path, write):
    assert path.stat().st_mode == write("ordinary", "").stat().st_mode
