"""Every kind of model and checkpoint, as each format version's own release wrote it."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import latentia
from latentia.core.storage import model_file
from tests.checkpoints import DOCUMENTS, EMBEDDINGS, FROZEN, NOISY, counting_steps, fit

FOLDERS = [FROZEN / "format2", FROZEN / "format3", FROZEN / "format4"]
MODELS = sorted(path for folder in FOLDERS for path in folder.glob("*.model"))
CHECKPOINTS = sorted(path for folder in FOLDERS for path in folder.glob("*.checkpoint"))


def name_of(path):
    return path.relative_to(FROZEN).as_posix()


def new_data(name, model):
    if name == "typed":
        return np.array([[2, 1, np.nan], [np.nan, 0, 1010]])
    if name == "ones":
        return np.where(NOISY > 0.5, 1.0, np.nan)[:3]
    return NOISY[:3] if model.family == "matrices" else DOCUMENTS[:4]


def transformed(name, model):
    if name == "embedded":
        return model.transform(DOCUMENTS[:4], embeddings=EMBEDDINGS[:4])
    return model.transform(new_data(name, model))


@pytest.mark.parametrize("path", MODELS, ids=name_of)
def test_a_model_opens_and_gives_what_it_gave(path, run, tmp_path):
    expected = json.loads(path.with_name("expected.json").read_text(encoding="utf-8"))
    latentia.load(path).save(tmp_path / "again")
    for model in map(latentia.load, (path, tmp_path / "again")):
        if hasattr(model, "transform"):
            found = transformed(path.stem, model)
            # With its anchors a document is too long to solve, and its weights were sampled.
            atol = 1e-2 if path.stem == "embedded" else 1e-4
            np.testing.assert_allclose(found, expected[path.stem], atol=atol)
    assert json.loads(run("show", path, "--json").out)["model"] == model.kind


@pytest.mark.parametrize("folder", FOLDERS, ids=name_of)
def test_a_model_of_passages_keeps_its_size_its_names_and_its_code(folder):
    model = latentia.load(folder / "passages.model")
    assert (model.lexicon.passages, model.topic_names_[0]) == (9, "sky")
    packed = (folder / "passages.ltz").read_bytes()
    assert latentia.decompress(model, packed) == b"The cat, a dog.\nwar bond\n"


@pytest.mark.parametrize("path", CHECKPOINTS, ids=name_of)
def test_a_checkpoint_goes_on_to_the_model_that_its_release_fitted(path, tmp_path, monkeypatch):
    # The frozen models are the chains' own means, which shows that each chain goes on as it did.
    monkeypatch.setattr("latentia.topics.lda.model.polished", lambda word_topic, *_: word_topic)
    folder, file = path.parent, path.name
    name = file.partition(".")[0]
    for each in folder.glob(f"{file}*"):
        shutil.copy(each, tmp_path)
    shutil.copytree(folder / "shards", tmp_path / "shards")
    with counting_steps() as steps_left:
        resumed = fit(name, tmp_path, checkpoint=tmp_path / file, resume=True).to_stored().arrays
    assert steps_left
    if (folder.name, name) == ("format2", "streamed-seeded"):
        # Its passes added counts to the seed words. Those that follow add none, and find its words.
        before = latentia.load(folder / f"{name}.model").topic_word_
        assert ((resumed["topic_word"] > 0.05) == (before > 0.05)).all()
        return
    for key, array in latentia.load(folder / f"{name}.model").to_stored().arrays.items():
        # Another CPU than the one that began the fit rounds differently, and may flip a sign.
        atol = 0.05 if key.startswith("replicate") else 5e-3  # tokens, and the rest probabilities
        np.testing.assert_allclose(np.abs(resumed[key]), np.abs(array), atol=atol, err_msg=key)


_HYPHENATED = "We need the non-aligned cat-dog, a new ca-\nt and the moon of New York"


def test_a_model_of_format_3_splits_at_hyphens_and_has_its_long_list():
    lexicon = latentia.load(FROZEN / "format3" / "passages.model").lexicon
    tokens = lexicon.tokens([_HYPHENATED])
    assert {"aligned", "cat", "dog", "ca"} <= set(tokens.words)
    assert "need" in lexicon.stop


def test_a_model_of_format_4_keeps_its_word_rules():
    model = latentia.load(FROZEN / "format4" / "words.model")
    documents = model.lexicon.read([_HYPHENATED + ", kind regards, https3 catdog"], "")
    counts = dict(zip(model.vocabulary_, documents.counts.toarray()[0], strict=True))
    assert counts == {"cat": 1, "cat-dog": 2, "need": 1, "new_york": 1, "nonaligned": 1, "the": 2}
    assert documents.n_unknown == 2  # new and moon


def test_shards_of_format_3_keep_their_tokenizer_and_their_long_list(tmp_path):
    latentia.shard_corpus([_HYPHENATED], tmp_path / "s", tokenizer="standard+split-hyphens")
    stored = model_file.read(index := tmp_path / "s" / "index.latentia")
    with pytest.MonkeyPatch.context() as earlier:
        earlier.setattr(model_file, "FORMAT_VERSION", 3)
        model_file.write(index, replace(stored, state=stored.state | {"tokenizer": "standard"}))
    for options in ({}, {"tokenizer": "standard"}):
        vocabulary = latentia.read_corpus(tmp_path / "s", **options).vocabulary
        assert vocabulary == ["aligned", "cat", "dog", "moon", "york"]
    assert "need" in latentia.read_corpus(tmp_path / "s", language="en").vocabulary


def test_a_consensus_keeps_its_reliability():
    expected = json.loads((FROZEN / "format4" / "expected.json").read_text(encoding="utf-8"))
    model = latentia.load(FROZEN / "format4" / "runs.model")
    np.testing.assert_allclose(model.reliability_, expected["reliability"], atol=1e-6)
