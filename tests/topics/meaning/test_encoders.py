"""The encoder's path, with a tiny model that is built here. The slow tests download real ones."""

import contextlib
import copy
import json
import shlex
import shutil
import socket
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import latentia
from latentia import LDA, Corpus, LatentiaError, Mixture
from latentia.core import progress
from latentia.core.arrays import unit_rows
from latentia.text.embeddings import encoders
from tests.topics.meaning.planted import BILINGUAL, FUNCTION_WORDS, agreement, bilingual

TEXTS, THEMES, LANGUAGES = bilingual()
WINDOW = 32  # tokens


def build_encoder(folder, seed, **sizes):
    """Save a one-layer BERT in which the words of a theme are close, and translations closer."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(seed)
    themes = [f"{english} {german}".split() for english, german in BILINGUAL]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *" ".join(FUNCTION_WORDS).split()]
    words += ["animals", *(word for theme in themes for word in theme)]
    network = BertModel(BertConfig(vocab_size=len(words), **_SIZES | sizes))
    table = network.embeddings.word_embeddings.weight.data
    for theme in [*themes[0], "animals"], *themes[1:]:
        table[list(map(words.index, theme))] += 0.05 * torch.randn(table.shape[1])
    for english, german in BILINGUAL:
        rows = [list(map(words.index, each.split())) for each in (english, german)]
        table[rows[1]] = 0.75 * table[rows[0]] + 0.25 * table[rows[1]]
    network.save_pretrained(folder / "parts")
    tokenizer = BertTokenizer({word: number for number, word in enumerate(words)})
    tokenizer.save_pretrained(folder / "parts")
    SentenceTransformer(str(folder / "parts"), local_files_only=True).save(str(folder / "encoder"))
    return folder / "encoder"


_SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
_SIZES |= {"intermediate_size": 8, "max_position_embeddings": WINDOW}


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LATENTIA_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return build_encoder(tmp_path_factory.mktemp("tiny"), 0)


@pytest.fixture
def offline(monkeypatch):
    """Record every attempt to find a host, and let none succeed."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network in this test")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert attempts == []


@pytest.fixture(scope="module")
def model(encoder):
    return LDA(3, encoder=encoder, n_init=1, random_state=0).fit(Corpus(TEXTS, language="en,de"))


@pytest.mark.usefixtures("offline")
def test_a_short_text_gets_the_encoders_own_vector(encoder):
    from sentence_transformers import SentenceTransformer

    vectors = latentia.encode([*TEXTS[:5], " ", None, TEXTS[0].split()], encoder)
    wanted = SentenceTransformer(str(encoder)).encode(TEXTS[:5], normalize_embeddings=True)
    assert np.allclose(vectors, [*wanted, 0 * wanted[0], 0 * wanted[0], wanted[0]], atol=1e-5)


def test_all_of_a_long_text_counts(encoder):
    parts = [" ".join([word] * (WINDOW - 6)) for word in ("cat", "bond", "moon", "moon")]
    whole, *each = latentia.encode([" ".join(parts), *parts], encoder)
    assert np.allclose(whole, unit_rows(np.sum(each, axis=0)), atol=1e-5)


def test_encoding_shows_its_progress_and_is_not_repeated(encoder):
    tasks = []

    def listener(label, total):
        tasks.append([label, total])
        return contextlib.nullcontext(lambda steps: tasks[-1].append(steps))

    with progress.reported_to(listener, print):
        for _ in range(2):
            latentia.encode(["dog bank moon " * 3000], encoder)
    ((label, total, *steps),) = tasks
    assert (label, total, sum(steps), len(steps)) == ("Encoding", 9000, 9000, 2)


def test_a_later_command_loads_no_encoder_unless_that_has_changed(encoder, tmp_path, monkeypatch):
    folder = shutil.copytree(encoder, tmp_path / "copy")
    first = latentia.encode(TEXTS[:9], folder)
    with monkeypatch.context() as patch:
        patch.setattr(encoders, "_loaded", None)
        assert np.array_equal(latentia.encode(TEXTS[8::-1], folder), first[::-1])
    shutil.copytree(build_encoder(tmp_path, 1), folder, dirs_exist_ok=True)
    assert not np.allclose(latentia.encode(TEXTS[:9], folder), first, atol=0.01)


@pytest.mark.parametrize("least_cosine", [0.99, 1.1])
def test_whole_numbers_are_used_only_if_they_keep_the_vectors(least_cosine, tmp_path, monkeypatch):
    from sentence_transformers import SentenceTransformer

    monkeypatch.setattr(encoders, "_SAME", least_cosine)
    sizes = {"hidden_size": 128, "num_attention_heads": 4, "intermediate_size": 64}
    folder = build_encoder(tmp_path, 0, num_hidden_layers=2, initializer_range=0.08, **sizes)
    texts = [" ".join(text.split()[: 1 + n % 7]) for n, text in enumerate(TEXTS[:30])]
    found = latentia.encode(texts, folder)
    wanted = SentenceTransformer(str(folder)).encode(texts, normalize_embeddings=True)
    assert (found * wanted).sum(axis=1).min() > 0.995
    assert np.allclose(found, wanted, atol=1e-5) == (least_cosine > 1)
    monkeypatch.setenv("LATENTIA_CACHE", "none")
    assert np.allclose(
        [latentia.encode([text], folder)[0] for text in texts[:8]], found[:8], 0, 1e-6
    )


def test_one_theme_in_two_languages_is_one_topic(model):
    assert agreement(model.transform(TEXTS), THEMES) > 0.95
    assert {"language", "incoherent"}.isdisjoint(each["check"] for each in model.health())
    assert any({"cat", "katze"} <= set(words) for words in model.top_words(12))


def test_the_encoder_gives_what_its_embeddings_would(model, encoder):
    corpus = Corpus(TEXTS, language="en,de")
    given = LDA(3, n_init=1, random_state=0).fit(corpus, embeddings=latentia.encode(TEXTS, encoder))
    assert (
        agreement(
            given.transform(latentia.embedded(TEXTS, latentia.encode(TEXTS, encoder))), THEMES
        )
        > 0.95
    )
    assert np.allclose(given.topic_word_, model.topic_word_, atol=0.02)


def test_each_passage_is_encoded_by_itself(encoder):
    pairs = [f"{first}. {second.title()}." for first, second in pairwise(TEXTS)]
    fitted = Mixture(3, encoder=encoder, n_init=1, random_state=0)
    fitted.fit(Corpus(pairs, language="en,de", passages=12))
    weights, alone = fitted.transform(pairs), fitted.transform(TEXTS)
    assert np.allclose(weights, (alone[:-1] + alone[1:]) / 2, atol=0.01)
    assert agreement(alone, THEMES) > 0.95


def test_a_sentence_seeds_a_topic_that_has_none_of_its_words(encoder):
    fitted = LDA(3, encoder=encoder, seed_texts={"pets": "animals"}, n_init=1, random_state=0)
    weights = fitted.fit_transform(Corpus(TEXTS, language="en,de"))
    assert fitted.topic_names_[0] == "pets"
    assert np.array_equal(weights.argmax(axis=1) == 0, THEMES == 0)


@pytest.mark.usefixtures("offline")
def test_a_model_file_uses_its_encoder_and_downloads_none(model, encoder, tmp_path):
    model.save(tmp_path / "model")
    assert np.allclose(latentia.load(tmp_path / "model").transform(TEXTS), model.transform(TEXTS))
    copy.copy(model).set_params(encoder="some-maker/some-encoder").save(tmp_path / "model")
    loaded = latentia.load(tmp_path / "model")
    for call in loaded.transform, loaded.fit, loaded.stability:
        with pytest.raises(LatentiaError, match="not on this machine"):
            call(TEXTS)
    assert latentia.log_likelihood(loaded, TEXTS).total < 0
    assert np.allclose(loaded.set_params(encoder=encoder).transform(TEXTS), model.transform(TEXTS))


def test_another_encoder_is_refused(model, tmp_path):
    with pytest.raises(LatentiaError, match="not the encoder that the model was fitted with"):
        copy.copy(model).set_params(encoder=build_encoder(tmp_path, 1)).transform(TEXTS)


@pytest.mark.usefixtures("offline")
def test_no_code_in_an_encoders_folder_is_run(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "own-code")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\nclass Own: ...")
    modules = json.loads((folder / "modules.json").read_text())
    (folder / "modules.json").write_text(json.dumps([modules[0] | {"type": "own.Own"}]))
    with pytest.raises(LatentiaError, match="needs no code of its own"):
        latentia.encode(TEXTS, folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.usefixtures("offline")
def test_what_is_no_encoder_is_named(tmp_path, monkeypatch):
    for given, cause in (tmp_path, "cannot be loaded"), (tmp_path / "no", "no such"), (len, "name"):
        with pytest.raises(LatentiaError, match=cause):
            latentia.encode(TEXTS, given)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(LatentiaError, match=r"latentia\[encoder\]"):
        latentia.encode(TEXTS, "any")


def test_the_commands_take_an_encoder(run, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": [*TEXTS, "animals"]}).to_csv("texts.csv")
    fit = "fit lda texts.csv -o model --topics 3 --runs 1 --language en,de --min-count 2 --encoder"
    run(*fit.split(), shutil.copytree(encoder, "moving"))
    run(*shlex.split("infer model texts.csv -o out.csv"))
    assert agreement(pd.read_csv("out.csv").filter(like="topic"), [*THEMES, 0]) > 0.95
    shutil.rmtree("moving")
    assert "--encoder" in run(*shlex.split("infer model texts.csv -o new.csv"), status=2).err
    run(*shlex.split("infer model texts.csv -o new.csv --encoder"), encoder)
    assert pd.read_csv("new.csv").equals(pd.read_csv("out.csv"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The embeddings are far")  # sentences, after lists of words
def test_the_recommended_encoder_knows_what_words_cannot_tell():
    english = [n for n, language in enumerate(LANGUAGES) if not language]
    name = "sentence-transformers/all-MiniLM-L6-v2"
    fitted = LDA(3, encoder=name, seed_texts={"space": "Astronomy"}, random_state=0)
    weights = fitted.fit_transform([TEXTS[row] for row in english])
    assert agreement(weights, THEMES[english]) > 0.95
    assert fitted.topic_names_[0] == "space"
    new = fitted.transform(["My guinea pig has fleas", "Interest rates rose", "Saturn's rings"])
    assert new.argmax(axis=1).tolist() == [
        weights[THEMES[english] == theme].mean(axis=0).argmax() for theme in range(3)
    ]


@pytest.mark.slow
def test_the_multilingual_encoder_joins_two_languages():
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    weights = LDA(3, encoder=name, random_state=0).fit_transform(Corpus(TEXTS, language="en,de"))
    assert agreement(weights, THEMES) > 0.95
