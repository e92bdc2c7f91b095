"""A checkpoint resumes under the settings and word rules that it was made with."""

import shutil
from dataclasses import dataclass

import numpy as np
import pytest

import latentia
from latentia import LDA, LSTM, Corpus, GloVe, LatentiaError, Mixture, choose_topics
from latentia.core.storage import checkpoint, migrations, model_file
from latentia.text.words import defaults, stop_words, tokenizer
from latentia.text.words.defaults import Defaults
from tests.checkpoints import DOCUMENTS, FROZEN, counting_steps

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")

_WORDS = ["non-aligned", "states", "the", "co-operation", "help", "<b>trade</b>", "New York", "of"]
TEXTS = [" ".join(_WORDS[(d * t + d + t) % (5 + d % 4)] for t in range(9)) for d in range(30)]
_SMALL = {"hidden_size": 2, "max_epochs": 3, "batch_size": 8, "random_state": 0, "n_jobs": 1}


def _lda():
    return LDA(3, max_iter=16, random_state=0)


def _glove(**more):
    return GloVe(2, min_count=1, n_epochs=6, random_state=0, **more)


FITS = {
    "texts": lambda file, **how: _lda().fit(TEXTS, **how),
    "corpus": lambda file, **how: _lda().fit(Corpus(TEXTS, stem=True, passages=5), **how),
    "training part": lambda file, **how: _lda().fit(Corpus(TEXTS).split(5, 0)[0], **how),
    "choice": lambda file, **how: choose_topics(_lda(), TEXTS, [2, 3], **how),
    "lstm": lambda file, **how: LSTM(**_SMALL).fit(TEXTS, **how),
    "glove": lambda file, **how: _glove().fit(TEXTS, **how),
    "glove of a file": lambda file, **how: _glove().fit(file, **how),
    "glove with phrases": lambda file, **how: _glove(phrases=True).fit(file, **how),
}


@pytest.fixture(autouse=True)
def _saving_at_every_step(monkeypatch):
    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", checkpoint.Checkpoint.save)


@pytest.fixture
def file(write):
    return write("texts.txt", "\n".join(TEXTS))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.checkpoint"


@pytest.fixture
def change_word_defaults(monkeypatch):
    """Keep hyphens, and have other stop words."""

    def change():
        hyphens = tokenizer.Tokenizer(lambda text: text.lower().split(), str.lower)
        monkeypatch.setitem(tokenizer._PLAIN, "hyphens", hyphens)
        monkeypatch.setitem(stop_words.STOP_LISTS, "new", lambda _: {"of", "cat", "york"})
        monkeypatch.setattr(defaults, "TODAY", Defaults("hyphens", "new"))

    return change


def stored(model):
    return model_file.serialise(model.to_stored())


def interrupted(fit, *arguments, **options):
    with counting_steps(kill_after=3), pytest.raises(SystemExit):
        fit(*arguments, **options)


@pytest.mark.parametrize("name", FITS)
def test_a_fit_resumes_after_the_default_words_change(name, file, path, change_word_defaults):
    unbroken = FITS[name](file)
    with counting_steps(kill_after=25 if name == "choice" else 3), pytest.raises(SystemExit):
        FITS[name](file, checkpoint=path)
    change_word_defaults()
    assert FITS[name](file).vocabulary_ != unbroken.vocabulary_
    for _ in range(2):
        resumed = FITS[name](file, checkpoint=path, resume=True)
        assert resumed.vocabulary_ == unbroken.vocabulary_
        for key, array in unbroken.to_stored().arrays.items():
            np.testing.assert_array_equal(resumed.to_stored().arrays[key], array)


@pytest.mark.parametrize("sharded", [False, True])
def test_the_stop_list_itself_is_kept(sharded, file, path, tmp_path, monkeypatch):
    source = tmp_path / "shards" if sharded else file
    latentia.shard_corpus(file, tmp_path / "shards")
    unbroken = _lda().fit(latentia.read_corpus(source), checkpoint=path)
    monkeypatch.setitem(stop_words.STOP_LISTS, "short", lambda _: {"trade"})
    resumed = _lda().fit(latentia.read_corpus(source), checkpoint=path, resume=True)
    assert stored(resumed) == stored(unbroken)


@pytest.mark.parametrize(
    ("name", "model", "ending", "splitter"),
    [
        ("checkpoints.format1/lda.6", _lda(), " the", "unicode"),
        ("checkpoints.format1/glove.4", _glove(), "", "unicode"),
        ("checkpoints.format1/lstm.64", LSTM(**_SMALL | {"batch_size": 4}), "", "unicode"),
        ("many-topics.format2", LDA(), " the", "standard+split-hyphens"),
    ],
)
def test_a_frozen_checkpoint_resumes_after_the_default_words_change(
    name, model, ending, splitter, path, change_word_defaults
):
    texts = [" ".join(document) + ending + "." for document in DOCUMENTS]
    change_word_defaults()
    shutil.copy(FROZEN / f"{name}.checkpoint", path)
    for _ in range(2):
        model.fit(texts, checkpoint=path, resume=True)
        assert model.lexicon.tokenizer == splitter
        assert {"cat", "moon"} <= set(model.vocabulary_)
        assert "the" not in model.vocabulary_


def test_what_is_left_out_is_taken_from_the_checkpoint(path):
    words = {"stop_words": ["trade"], "min_count": np.int64(2), "stem": True, "passages": 5}
    corpus = Corpus(TEXTS, drop_duplicates=True, phrases=True, **words)
    interrupted(_lda().fit, corpus, checkpoint=path)
    for data in (TEXTS, Corpus(TEXTS, language="en", tokenizer="standard", stem="en")):
        assert stored(LDA().fit(data, checkpoint=path, resume=True)) == stored(_lda().fit(corpus))


@pytest.mark.parametrize(
    "option",
    [
        {"tokenizer": "unicode"},
        {"language": "de"},
        {"stop_words": ["trade"]},
        {"keep_words": ["help"]},
        {"keep_numbers": True},
        {"min_count": 2},
        {"stem": True},
        {"phrases": True},
        {"passages": 5},
    ],
    ids=str,
)
def test_a_word_option_that_contradicts_the_checkpoint_is_refused_by_name(option, path):
    interrupted(_lda().fit, TEXTS, checkpoint=path)
    model = LDA()
    with pytest.raises(LatentiaError, match=f"whose {next(iter(option))} was"):
        model.fit(Corpus(TEXTS, **option), checkpoint=path, resume=True)
    assert model.get_params() == LDA().get_params()


def test_choosing_leaves_its_model_as_it_is(path):
    choose_topics(_lda(), TEXTS, [2, 3], checkpoint=path)
    chosen = choose_topics(model := LDA(), TEXTS, [2, 3], checkpoint=path, resume=True)
    assert (chosen.max_iter, model.get_params()) == (16, LDA().get_params())


@pytest.mark.parametrize("frozen", [False, True])
def test_a_fit_resumes_after_a_default_setting_changes(frozen, path, monkeypatch):
    unbroken = Mixture(3, n_init=1, max_iter=16, tol=0, random_state=0)
    unbroken.fit(DOCUMENTS, checkpoint=path)
    if frozen:
        shutil.copy(FROZEN / "checkpoints.format1" / "mixture.3.checkpoint", path)
    monkeypatch.setitem(Mixture.__init__.__kwdefaults__, "smoothing", 3.0)
    assert Mixture().smoothing != unbroken.smoothing
    with pytest.warns(latentia.LatentiaWarning) as said:
        resumed = Mixture().fit(DOCUMENTS, checkpoint=path, resume=True)
    assert any("began with smoothing=0.2" in str(each.message) for each in said)
    assert resumed.get_params() == unbroken.get_params()
    np.testing.assert_allclose(resumed.topic_word_, unbroken.topic_word_, atol=2e-3)


def with_runs(default):
    @dataclass(eq=False, repr=False, kw_only=True)
    class Several(LDA):
        kind = "lda"
        n_runs: int = default

    return Several


@pytest.mark.parametrize("frozen", [False, True])
def test_a_later_setting_has_the_value_that_the_fit_began_with(frozen, path, monkeypatch):
    settings = _lda().get_params()
    if frozen:
        shutil.copy(FROZEN / "checkpoints.format1" / "lda.6.checkpoint", path)
        monkeypatch.setitem(migrations._LATER_SETTINGS, "lda", {"n_runs": 1})
    else:
        interrupted(with_runs(1)(**settings).fit, DOCUMENTS, checkpoint=path)
    with pytest.raises(LatentiaError, match="whose n_runs was 1, not 2"):
        with_runs(8)(**settings, n_runs=2).fit(DOCUMENTS, checkpoint=path, resume=True)
    assert with_runs(8)(**settings).fit(DOCUMENTS, checkpoint=path, resume=True).n_runs == 1


@pytest.mark.parametrize(
    ("kind", "options", "contrary", "name"),
    [
        ("lda", "--topics 3 --max-iter 16 --min-count 2", "--topics 20", "n_components"),
        ("plsa", "--topics 3 --max-iter 16 --min-count 2", "--min-count 1", "min_count"),
        ("glove", "--dim 2 --window 2", "--window 15", "window"),
        ("lstm", "--hidden-size 2 --batch-size 8 --min-count 2", "--min-count 1", "min_count"),
    ],
)
def test_a_command_takes_what_is_not_typed_and_refuses_a_typed_default(
    kind, options, contrary, name, run, file, tmp_path, monkeypatch, change_word_defaults
):
    def full_disk(*_):
        raise LatentiaError("The disk is full.")

    brief = ["--epochs", 3] if kind == "lstm" else []
    command = ["fit", kind, file, "--threads", 1, *brief, "-o"]
    run(*command, tmp_path / "unbroken", "--seed", 4, *options.split())
    with monkeypatch.context() as patch:
        patch.setattr("latentia.core.estimator.Estimator.save", full_disk)
        run(*command, tmp_path / "model", "--seed", 4, *options.split(), status=2)
    change_word_defaults()
    said = run(*command, tmp_path / "model", "--resume", *contrary.split(), status=2).err
    assert f"whose {name} was" in " ".join(said.split())
    assert "Resuming" in run(*command, tmp_path / "model", "--resume").err
    resumed, unbroken = (model_file.read(tmp_path / each) for each in ("model", "unbroken"))
    assert resumed.settings == unbroken.settings
    assert resumed.state["lexicon"] == unbroken.state["lexicon"]
