"""Fitting, stopping, resuming and storing the sentence models."""

import copy
import dataclasses
import itertools
import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import latentia
from latentia import LSTM, Corpus, LatentiaError, LatentiaWarning, SentenceVAE, log_likelihood
from latentia.core.storage import model_file
from latentia.core.storage.migrations import migrated
from latentia.core.validation import draw_seed
from latentia.sentences.data import Sentences
from latentia.sentences.nn.architecture import Architecture
from latentia.sentences.training import optimizer, trainer
from latentia.sentences.training.batches import Batches
from latentia.sentences.training.settings import Rules
from tests.checkpoints import FROZEN
from tests.conftest import THEMES, TINY

BRIEF = TINY | {"max_epochs": 1}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.fixture(params=["lstm", "vae", "averaged"])
def model(request):
    return request.getfixturevalue(request.param)


def assert_same(first, second):
    np.testing.assert_equal(first._weights, second._weights)
    assert first.history_ == second.history_


def test_models_learn_the_themes(model, sentences):
    # A unigram model has perplexity 16.1 here, and the true one 7.9.
    assert 7 < log_likelihood(model, sentences).perplexity < 11


def test_the_latent_holds_the_theme(vae, sentences):
    themes = np.arange(len(sentences)) % 3
    pipeline = make_pipeline(clone(vae), LogisticRegression()).fit(sentences, themes)
    assert pipeline.score(sentences, themes) > 0.9
    assert_same(pipeline[0], vae)
    use = vae.diagnostics_
    assert use["active_units"] == 1
    assert 0.5 < use["mutual_information"] <= use["kl_per_sentence"] < use["swap_cost"]
    first, *_, last = vae.interpolate("cat dog puppy", "moon orbit comet")
    assert (first[0] in THEMES["pets"], last[0] in THEMES["space"]) == (True, True)


def test_collapse_is_reported():
    with pytest.warns(LatentiaWarning, match="collapsed"):
        SentenceVAE(2, free_bits=0, **TINY).fit(["always the same"] * 50)


def test_end_marks_count_and_nothing_is_dropped_or_cut(model):
    texts = ["", "cat zebra", "the </s> <unk>", "dog " * 5000]
    estimate = log_likelihood(model, [text.split() for text in texts], n_samples=2)
    assert (estimate.n_tokens, estimate.n_unknown) == (1 + 3 + 4 + 5001, 3)
    assert not estimate.event.length_given
    assert estimate.per_document[3] < -5000
    assert (estimate.per_document < 0).all()


def test_events_follow_spelling_and_order(lstm, vae, sentences):
    other = LSTM(**BRIEF).fit(sentences[:100])
    assert other.vocabulary_ != lstm.vocabulary_
    assert len({log_likelihood(each, ["cat dog"]).event for each in (lstm, vae, other)}) == 1
    assert (
        len({log_likelihood(lstm, x).event for x in (["cat dog"], ["dog cat"], ["cat", "dog"])})
        == 3
    )


def test_rare_words_become_unknown_and_stop_words_stay():
    corpus = Corpus(["The cat, the dog.", "The cat, the emu!"], min_count=2)
    model = LSTM(**BRIEF).fit(corpus, valid=["the cat"])
    assert model.vocabulary_ == ["</s>", "<unk>", "the", "cat"]
    assert model.fit_record.n_unknown == 2


def test_unknown_words_get_a_fair_probability_without_any_in_training():
    model = LSTM(**TINY).fit([f"number n{n}" for n in range(200)], valid=["number new"] * 5)
    assert np.exp(model.score(["number unseen"])) > 0.3


RARE_WORDS = [f"number n{n} of m{n // 2}" for n in range(120)]


@pytest.mark.parametrize("limits", [{}, {"min_count": 2}, {"max_words": 30}])
def test_the_vocabulary_is_of_all_the_input_whatever_the_seed(limits):
    corpus = Corpus(RARE_WORDS, language="none", **limits)
    first, second = (LSTM(**BRIEF | {"random_state": seed}).fit(corpus) for seed in (1, 2))
    assert first.vocabulary_ == second.vocabulary_
    assert set(first.vocabulary_) == set(LSTM(**BRIEF).fit(corpus, valid=["of"]).vocabulary_)
    assert latentia.compare([first, second], RARE_WORDS).recipes == [["LSTM", "LSTM (2)"]]


def test_words_that_only_validation_has_are_as_likely_as_other_rare_words():
    texts = [f"number n{n}" for n in range(200)]
    model = LSTM(**TINY).fit(texts)
    logs = dict(zip(texts, log_likelihood(model, texts).per_document, strict=True))
    rare = [logs[f"number {word}"] for word in model.vocabulary_[3:]]  # the held-out ones last
    assert np.mean(rare[-20:]) == pytest.approx(np.mean(rare[:-20]), abs=0.5)


def test_a_checkpoint_of_a_seeds_own_split_resumes_with_its_words(tmp_path, monkeypatch):
    model, path = LSTM(**BRIEF | {"random_state": 1}), tmp_path / "fit"
    own = Rules(split_seed=draw_seed(np.random.default_rng(1)), keeps_held_out_words=False)
    with monkeypatch.context() as patch:
        patch.setattr("latentia.sentences.model.Rules", lambda: own)
        began = clone(model).fit(RARE_WORDS, checkpoint=path)
    stored = model_file.read(path)
    del stored.settings["began_with"]
    model_file.write(path, migrated(stored, 2))
    for _ in range(2):
        resumed = clone(model).fit(RARE_WORDS, checkpoint=path, resume=True)
        assert resumed.vocabulary_ == began.vocabulary_
        assert_same(resumed, began)
    fresh = clone(model).fit(RARE_WORDS, checkpoint=path)
    assert len(fresh.vocabulary_) > len(began.vocabulary_)
    assert_same(model.fit(RARE_WORDS, checkpoint=path, resume=True), fresh)


def test_an_epoch_holds_every_sentence_once():
    rng = np.random.default_rng(0)
    rows = [[n + 1] * length for n, length in enumerate(rng.integers(2, 40, 300))]
    batches = Batches(Sentences.of_numbers(rows, 301), 8, seed=0)
    found = []
    for step in range(batches.per_epoch, 2 * batches.per_epoch):
        tokens, lengths, _ = batches.at(step)
        assert tokens.size <= 8 * np.mean(list(map(len, rows)))
        found += [row[:length].tolist() for row, length in zip(tokens, lengths, strict=True)]
    assert sorted(found) == rows


def test_early_stopping_keeps_the_best_weights(sentences):
    model = LSTM(**TINY | {"max_epochs": 2000, "patience": 2, "dropout": 0})
    model.fit(sentences[:12], valid=sentences[12:])
    curve = [record["valid_perplexity"] for record in model.history_]
    assert (model.fit_record.stopped_by, np.argmin(curve)) == ("patience", len(curve) - 3)
    assert log_likelihood(model, sentences[12:]).perplexity == pytest.approx(min(curve))


def test_validation_charges_every_draw_even_if_training_does_not(sentences):
    model = SentenceVAE(2, n_draws=4, kl="single", free_bits=1, **TINY)
    with pytest.warns(LatentiaWarning, match="not a bound"):
        model.fit(sentences, valid=sentences)
    best = min(record["valid_perplexity"] for record in model.history_)
    assert best == pytest.approx(
        log_likelihood(model, sentences, "averaged_elbo").perplexity, rel=0.02
    )


def test_a_time_limit_shortens_the_schedule(sentences, monkeypatch):
    start, seconds = trainer.time.monotonic(), itertools.count()
    monkeypatch.setattr(trainer, "time", SimpleNamespace(monotonic=lambda: start + next(seconds)))
    rates, update = [], optimizer.Optimizer.update
    monkeypatch.setattr(optimizer.Optimizer, "update", lambda s, r: rates.append(r) or update(s, r))
    model = LSTM(**TINY | {"max_epochs": 10_000, "max_minutes": 1}).fit(sentences)
    assert model.fit_record.stopped_by == "max_minutes"
    assert 55 <= len(rates) <= 60
    assert rates[-1] < max(rates) / 30


def interrupt_at(monkeypatch, ctrl_c, owner, name, call):
    calls, original = itertools.count(1), getattr(owner, name)

    def pressing(*arguments):
        result = original(*arguments)
        if next(calls) == call:
            ctrl_c()
        return result

    monkeypatch.setattr(owner, name, pressing)


@pytest.mark.parametrize(
    "moment",
    [
        (optimizer.Optimizer, "differentiate", 1),
        (optimizer.Optimizer, "update", 70),
        (trainer.Trainer, "_validate", 2),
    ],
    ids=lambda moment: moment[1],
)
def test_a_fit_resumed_after_ctrl_c_ends_like_an_unbroken_one(
    vae, sentences, tmp_path, monkeypatch, ctrl_c, moment
):
    path = tmp_path / "fit"
    interrupt_at(monkeypatch, ctrl_c, *moment)
    with pytest.raises(KeyboardInterrupt):
        clone(vae).fit(sentences, checkpoint=path)
    for other, data, resume, message in (
        (clone(vae), sentences, False, "unfinished fit"),
        (clone(vae), sentences[1:], True, "whose data was"),
        (clone(vae).set_params(dropout=0.1), sentences, True, "whose dropout was"),
    ):
        with pytest.raises(LatentiaError, match=message):
            other.fit(data, checkpoint=path, resume=resume)
    with pytest.raises(LatentiaError, match="checkpoint of a fit"):
        latentia.load(path)
    assert_same(clone(vae).fit(sentences, checkpoint=path, resume=True), vae)


def test_a_checkpoint_never_replaces_another_file(lstm, sentences, tmp_path):
    lstm.save(tmp_path / "model")
    with pytest.raises(LatentiaError, match="not a checkpoint"):
        LSTM(**BRIEF).fit(sentences, checkpoint=tmp_path / "model")
    with pytest.warns(LatentiaWarning, match="starts afresh"):
        LSTM(**BRIEF).fit(sentences, checkpoint=tmp_path / "new", resume=True)


def test_torchs_global_state_is_left_alone(sentences):
    stream, threads = torch.get_rng_state(), torch.get_num_threads()
    model = LSTM(**BRIEF | {"n_jobs": threads + 1}).fit(sentences)
    assert model.network_.vocabulary_size == len(model.vocabulary_)
    assert model.sample(random_state=1) == model.sample(random_state=1)
    assert torch.equal(torch.get_rng_state(), stream)
    assert torch.get_num_threads() == threads


def test_a_saved_or_pickled_model_is_the_same(model, sentences, tmp_path):
    model.save(tmp_path / "model")
    for twin in (latentia.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert twin.set_params(n_jobs=1).get_params() == model.get_params()
        assert twin.score(sentences[:9]) == model.score(sentences[:9])
        assert twin.history_ == model.history_


def test_settings_changed_after_a_fit_do_not_change_the_model(averaged):
    changed = copy.copy(averaged).set_params(n_draws=7, latent_dim=3)
    assert changed.score(["cat dog"]) == averaged.score(["cat dog"])


@pytest.mark.parametrize("kind", ["lstm", "vae"])
def test_files_of_format_1_still_open_and_mean_the_same(kind):
    expected = json.loads((FROZEN / "sentences.format1.json").read_text(encoding="utf-8"))
    model = latentia.load(FROZEN / f"{kind}.format1.model")
    estimate = log_likelihood(model, expected["texts"], n_samples=20_000)
    assert estimate.total == pytest.approx(expected[kind], abs=1e-4 + 5 * estimate.standard_error)


@pytest.mark.parametrize("value", [np.zeros((2, 2), np.float32), None])
def test_wrong_weights_are_refused(vae, tmp_path, value):
    vae.save(tmp_path / "model")
    stored = model_file.read(tmp_path / "model")
    wrong = {"embedding": stored.arrays["embedding"] * np.nan if value is None else value}
    model_file.write(tmp_path / "model", dataclasses.replace(stored, arrays=stored.arrays | wrong))
    with pytest.raises(LatentiaError, match="damaged"):
        latentia.load(tmp_path / "model")


def test_a_vae_without_its_diagnostics_is_refused(vae, tmp_path):
    stored = vae.to_stored()
    del stored.state["summary"]["diagnostics"]
    model_file.write(tmp_path / "model", stored)
    with pytest.raises(LatentiaError, match=r"damaged.*diagnostics"):
        latentia.load(tmp_path / "model")


def test_a_large_vocabulary_is_clustered_and_passes_its_own_audit(tmp_path):
    assert Architecture.of(10_000, 8, 0).group_sizes == [1024, 1024, 2048, 5904]
    words = np.random.default_rng(0).integers(2500, size=(700, 8)).astype(str).tolist()
    with pytest.warns(LatentiaWarning, match="collapsed"):
        SentenceVAE(2, **BRIEF | {"learning_rate": 1e-4}).fit(words).save(tmp_path / "model")
    model = latentia.load(tmp_path / "model")
    assert model._architecture.cutoffs == (1024,)
    assert latentia.audit(model, words[:4], n_samples=2).faults == []


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({}, np.ones((3, 3)), "words in order"),
        ({}, ["one line"], "only one sentence"),
        ({}, ["", "!"], "no words left"),
        ({"latent_dim": 0}, None, "latent_dim"),
        ({"average": "mean"}, None, "hidden or log-probs"),
        ({"dropout": 1}, None, "dropout"),
        ({"max_minutes": 0}, None, "max_minutes"),
        ({"device": "tpu"}, None, "Unknown device"),
        ({"device": "cuda:99"}, None, "no device"),
        ({"learning_rate": 1e30, "max_epochs": 30}, None, "diverged"),
    ],
)
def test_bad_input_is_explained(sentences, settings, data, message):
    with pytest.raises(LatentiaError, match=message):
        SentenceVAE(**BRIEF | settings).fit(sentences if data is None else data)


def test_a_cut_sample_is_reported(lstm):
    with pytest.warns(LatentiaWarning, match="had not ended after 1 words"):
        assert max(map(len, lstm.sample(9, length=1, random_state=0))) == 1


def test_mixed_precision_trains_a_float32_model(sentences, monkeypatch):
    monkeypatch.setattr(optimizer.devices, "gains_from_float16", lambda device: True)
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):  # few CPUs have float16 LSTMs
        model = SentenceVAE(1, free_bits=1, n_draws=2, device="cpu", **TINY).fit(sentences)
    assert {array.dtype.name for array in model._weights.values()} == {"float32"}
    assert log_likelihood(model, sentences).perplexity < 12


@needs_cuda
def test_cuda_scores_as_the_cpu_does(lstm, vae, sentences):
    on_cpu, on_gpu = (log_likelihood(lstm, sentences, device=name) for name in ("cpu", "cuda"))
    np.testing.assert_allclose(on_gpu.per_document, on_cpu.per_document, rtol=1e-5)
    plain, refined = (
        log_likelihood(vae, sentences, "elbo", device="cuda", refine_steps=n) for n in (0, 30)
    )
    assert refined.total > plain.total
    assert latentia.audit(vae, sentences, device="cuda").faults == []
    assert not vae.network_.embedding.is_cuda
