import csv
import json

import numpy as np
import pytest
from scipy.special import softmax

import latentia
from latentia import (
    LDA,
    LSTM,
    PLSA,
    Corpus,
    GloVe,
    LatentiaError,
    Mixture,
    Unigram,
    log_likelihood,
    read_corpus,
    shard_corpus,
)
from latentia.core.arrays import FIXED_POINT, padded
from latentia.core.compute.sums import Packed
from latentia.io.types.table import Table
from latentia.text.counts import as_counts
from latentia.text.reading import count_files
from latentia.text.shards import writing
from latentia.text.shards.shard import Shard
from latentia.topics.fitting import pilot, streaming
from latentia.topics.lda.e_step import LdaEStep
from latentia.topics.mixture.em import MixtureEStep
from latentia.topics.plsa.e_step import FOLDING_STEPS, PlsaEStep
from tests.checkpoints import FROZEN
from tests.io.test_saved_files import FORMS
from tests.oracles import enumerate_lda, match, plant
from tests.text.test_reading import COUNTS, FILES

PHI, PLANTED = plant(4, 120, 900, 40, 0.1, seed=0)
TEXTS = ["The " + " ".join(np.repeat([f"w{n:03}" for n in range(120)], row)) for row in PLANTED]


@pytest.fixture
def cut(monkeypatch, tmp_path):
    """Return a way to make shards of about so many characters."""

    def cut(documents, size, **options):
        monkeypatch.setattr(writing, "SHARD_CHARACTERS", size)
        return shard_corpus(documents, tmp_path / f"shards of {size}", **options)

    return cut


@pytest.mark.parametrize(
    "name", [*FILES, *COUNTS, "a.xlsx", "categories.parquet", "a.json", "empty-rows.csv"]
)
def test_shards_hold_what_reading_the_file_gives(write, cut, name, monkeypatch):
    monkeypatch.setattr(count_files, "_LINES_PER_BATCH", 1)
    write("vocab.txt", "the\nCat\ndog\nunused\n")
    path = write(name, (FORMS | FILES | COUNTS)[name])
    expected, sharded = read_corpus(path), cut(path, 10)
    found = sharded.in_memory()
    assert (sharded.shape, sharded.vocabulary) == (expected.shape, expected.vocabulary)
    assert (found.ids, found.columns) == (expected.ids, expected.columns)
    assert (found.counts != expected.counts).nnz == 0
    assert name in COUNTS or list(found) == list(expected)
    assert len(sharded.shards) > 1 or "parquet" in name


def test_word_options_apply_when_shards_are_opened(cut):
    options = {
        "language": "none",
        "stop_words": ["w001"],
        "min_count": 30,
        "max_share": 0.3,
        "max_words": 25,
    }
    folder = cut(iter(TEXTS), 9000)._folder
    assert read_corpus(folder, **options).vocabulary == Corpus(TEXTS, **options).vocabulary


@pytest.mark.parametrize("kind", [LDA, PLSA, Mixture])
def test_neither_the_cut_nor_the_threads_change_a_streamed_fit(cut, kind, monkeypatch):
    monkeypatch.setattr(pilot, "_MIN_PILOT", 1000)
    first, second = (
        kind(4, max_iter=20, random_state=0, n_jobs=n_jobs).fit(cut(TEXTS, size))
        for size, n_jobs in ((10**6, 1), (9000, 3))
    )
    np.testing.assert_array_equal(first.topic_word_, second.topic_word_)
    assert first.fit_record == second.fit_record
    assert first.fit_record.algorithm == "streamed"


@pytest.mark.parametrize("kind", [LDA, PLSA, Mixture])
def test_a_pilot_of_every_document_is_the_fit(cut, kind, monkeypatch):
    monkeypatch.undo()
    whole, found = (kind(4, random_state=0).fit(data) for data in (TEXTS, cut(TEXTS, 9000)))
    assert (found.n_iter_, found.converged_) == (whole.n_iter_, whole.converged_)
    np.testing.assert_allclose(found.topic_word_, whole.topic_word_, atol=1e-5)


def test_a_fold_meets_its_own_counts_only_in_ldas_small_topics():
    own, other = (Packed.of(np.array(rows)) for rows in ([[9, 6], [0, 0]], [[10, 0], [20, 1]]))
    plan = streaming._Round(0, 0, 1.0, smoothing=0.0, prior=np.ones(2), n_documents=np.ones(2))
    step = plan(streaming.Setting(LdaEStep, np.arange(2), 2), own, other, other, other)
    np.testing.assert_allclose(step.table[:, :2], [[1 / 3, 2 / 3], [2 / 3, 1 / 3]], rtol=1e-6)


def test_a_mixtures_small_pilot_is_not_smoothed_into_fewer_topics(cut, monkeypatch):
    monkeypatch.setattr(pilot, "_PILOT_SHARE", 0.04)
    monkeypatch.setattr(pilot, "_MIN_PILOT", 1000)
    rng, words = np.random.default_rng(0), np.array([f"w{n}" for n in range(3000)])
    common = 1 / np.arange(1, 3001)
    phi = 0.8 * common / common.sum() + 0.2 * rng.dirichlet(np.full(3000, 0.01), 12)
    texts = [rng.choice(words, 80, p=phi[n % 12]).tolist() for n in range(3000)]
    model = Mixture(12, smoothing=0.8, random_state=0).fit(cut(texts, 10**6))
    assert (model.weights_ > 0.07).sum() >= 9  # with ten documents each, a pilot can miss a few


@pytest.mark.parametrize(
    ("kind", "settings", "share"),
    [
        (LDA, {}, 0.25),
        (LDA, {}, 0.05),
        (LDA, {"doc_topic_prior": 0.1}, 0.05),
        (PLSA, {}, 0.05),
        (Mixture, {}, 0.05),
        (Unigram, {}, 0.05),
    ],
)
def test_a_streamed_fit_predicts_as_well_as_one_in_memory(
    cut, kind, settings, share, monkeypatch, tmp_path
):
    monkeypatch.setattr(pilot, "_PILOT_SHARE", share)
    monkeypatch.setattr(pilot, "_MIN_PILOT", 1000)
    model = kind() if kind is Unigram else kind(4, random_state=0, **settings)
    expected = log_likelihood(model.fit(TEXTS[:800]), TEXTS[800:])
    model.fit(cut(TEXTS[:800], 30_000)).save(tmp_path / "model")
    found = log_likelihood(latentia.load(tmp_path / "model"), TEXTS[800:])
    assert found.event == expected.event
    assert 0.99 < found.perplexity / expected.perplexity < 1.005
    if kind is LDA:
        assert (
            match(PHI[:, [int(word[1:]) for word in model.vocabulary_]], model.topic_word_)[1]
            < 0.04
        )
        best = model._examples.best[0][0]
        assert TEXTS[int(best["id"]) - 1].lower().startswith(best["excerpt"].rstrip("…"))


@pytest.mark.parametrize("seed", range(20))
def test_packing_a_sum_loses_nothing(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 90, 2)
    sizes = rng.integers(-(2**40), 2**40, shape) >> rng.integers(41, size=shape)
    table = sizes / FIXED_POINT * (rng.random(shape) < seed / 19)
    np.testing.assert_array_equal((packed := Packed.of(table)).unpacked(), table)
    packed.add_to(part := np.zeros_like(table[1:]), columns := rng.random(shape[1]) < 0.5)
    np.testing.assert_array_equal(part, table[:-1].astype(np.float32) * columns)


def expected_counts(e_step, table, prior, counts):
    step = e_step(table, prior, np.arange(counts.shape[1]), (0, 1), key=5)
    step.add(Shard.of_counts(as_counts(counts), slice(0, len(counts))), total := step.zeros())
    return total


def test_the_e_steps_give_their_posteriors_counts():
    phi, alpha, row = (
        np.array([[0.6, 0.3, 0.1], [0.1, 0.3, 0.6]]),
        np.array([1.5, 0.8]),
        np.array([2, 1, 1]),
    )
    weights = softmax(np.log(phi) @ row + np.log([0.3, 0.7]))
    total = expected_counts(MixtureEStep, np.log(phi.T), np.log([0.3, 0.7]), row[None])
    np.testing.assert_allclose(total[:-2], np.outer([*row, 1], weights), atol=2e-5)

    theta = np.full(2, 0.5)
    for _ in range(FOLDING_STEPS):
        theta = (theta * (phi @ (row / (theta @ phi))) + 0.3) / (4 + 0.6)
    total = expected_counts(PlsaEStep, padded(phi.T), np.full(2, 0.3), row[None])
    np.testing.assert_allclose(total[:3], (row / (theta @ phi))[:, None] * theta * phi.T, atol=1e-4)
    objective = row @ np.log(theta @ phi) + 0.3 * np.log(theta).sum()
    assert total[-1, 0] == pytest.approx(objective, abs=1e-4)

    n_copies = 20_000
    total = expected_counts(LdaEStep, padded(phi.T), alpha, np.tile(row, (n_copies, 1))) / n_copies
    exact = enumerate_lda(row, phi, alpha)[1] * (4 + alpha.sum()) - alpha
    np.testing.assert_allclose(total[:3].sum(axis=0), exact, atol=4 / n_copies**0.5)
    np.testing.assert_allclose(total[:3].sum(axis=1), row, atol=1e-4)


@pytest.mark.parametrize("method", ["auto", "elbo", "document_completion"])
def test_scoring_shards_is_scoring_the_documents(cut, method):
    lda, new = LDA(4, random_state=0).fit(TEXTS[:200]), ["", "zebra the", *TEXTS[800:]]
    expected, found = (
        log_likelihood(lda, data, method, n_samples=16) for data in (new, cut(new, 3000))
    )
    assert (found.event, found.n_unknown, found.method) == (
        expected.event,
        expected.n_unknown,
        expected.method,
    )
    np.testing.assert_allclose(found.per_document, expected.per_document, rtol=1e-12)
    assert found.details == pytest.approx(expected.details)
    assert found.standard_error == pytest.approx(expected.standard_error)


def test_an_events_digest_is_the_one_that_earlier_releases_gave():
    model = Unigram().fit([["b", "a", "c"]])
    assert (
        log_likelihood(model, [["c", "a", "c"], [], ["a"]]).event.digest
        == "9226f4ed266faaf6e74918627b09e0d7a8ddd5f8ce1ba7f10613c362e3b50178"
    )


def test_the_other_families_take_shards_too(cut, texts):
    sharded = cut(texts, 500)
    np.testing.assert_array_equal(
        *(GloVe(4, random_state=0).fit(data).vectors_ for data in (texts, sharded))
    )
    lstm = LSTM(4, max_epochs=1).fit(sharded)
    assert log_likelihood(lstm, sharded).event == log_likelihood(lstm, texts).event


def test_the_commands_work_on_a_folder_of_shards(run, write, texts, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "SHARD_CHARACTERS", 1000)
    posts = write(
        "posts.csv",
        "id,text,label\n" + "".join(f"p{n},{text},{n % 3}\n" for n, text in enumerate(texts)),
    )
    shards, model = tmp_path / "shards", tmp_path / "model"
    assert json.loads(run("shard", posts, "-o", shards, "--json").out)["n_tokens"] == 780
    assert (
        "Kept 720 tokens of 18 words"
        in run("fit", "lda", shards, "-o", model, "--topics", "2,3,5").err
    )
    for data, out in ((posts, "a.csv"), (shards, "b.csv")):
        run("infer", model, data, "-o", tmp_path / out)
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    assert len(next(csv.reader((tmp_path / "b.csv").read_text().splitlines()))) == 5
    for arguments in (("show", model), ("compare", model, "--on")):
        # Shards keep tokens, so their excerpts have no capitals and no punctuation.
        of_text, of_shards = (
            run(*arguments, data, "--json").out.replace('"The ', '"the ').replace('."', '"')
            for data in (posts, shards)
        )
        assert of_text == of_shards
    for arguments, message in [
        (("shard", posts, "-o", shards), "exists already"),
        (("shard", shards, "-o", tmp_path / "again"), "holds shards already"),
        (
            ("shard", write("bad.csv", "id,text\n1,a,b\n2,b\n3,c\n"), "-o", tmp_path / "again"),
            "line 2",
        ),
        (("fit", "lda", shards, "-o", model, "--tokenizer", "whitespace"), "split by the standard"),
        (("fit", "lda", shards, "-o", model, "--passages", 5), "when you make"),
    ]:
        assert message in run(*arguments, status=2).err
    assert not [path for path in tmp_path.iterdir() if "again" in path.name]


def test_shards_keep_what_was_declared_missing(run, write, cut, tmp_path):
    rows = ["cat dog,20,01", "refused,30,02", "cat bond,-99,01", " Refused,40,02", "bond,77,02"]
    survey = write("survey.csv", "\n".join(["text,age,zip", *rows]))
    rules = {"missing": {"text": "refused", "age": -99}, "types": {"zip": "label"}}
    flags = "--missing", "text=refused", "--missing", "age=-99", "--type", "zip=label"
    assert "Took 2 texts as missing" in run("shard", survey, "-o", tmp_path / "a", *flags).err
    expected = read_corpus(survey, **rules)
    for folder in (tmp_path / "a", cut(survey, 10, **rules)._folder, cut(expected, 20)._folder):
        found = read_corpus(folder, missing={"age": 77}).in_memory()
        assert list(found) == [["cat", "dog"], [], ["cat", "bond"], [], ["bond"]]
        table = Table.of(found.columns, found.origin)
        np.testing.assert_array_equal(table.column("age").numbers, [20, 30, np.nan, 40, np.nan])
        assert table.column("zip").levels == ["01", "02"]
    wrong = run("shard", survey, "-o", tmp_path / "b", "--missing", "aeg=-99", status=2)
    assert "names 'aeg', but there is no such column" in wrong.err
    assert not (tmp_path / "b").exists()


def test_a_damaged_shard_is_noticed(cut, texts):
    folder = cut(texts, 1000)._folder
    for path in (folder / "000001.tokens", folder / "000000.labels", folder / "index.latentia"):
        whole = path.read_bytes()
        for damaged in (whole[:-4], whole[:-8] + bytes([whole[-8] ^ 1]) + whole[-7:], b""):
            path.write_bytes(damaged)
            with pytest.raises(LatentiaError, match=f"{path.name}: .*damaged"):
                read_corpus(folder).in_memory()
        path.write_bytes(whole)


def test_shards_of_format_1_still_open():
    corpus = read_corpus(FROZEN / "shards.format1").in_memory()
    assert list(corpus) == [["zebras", "chase", "the", "café", "mice"], [], ["the", "mice"]]
    assert (corpus.ids, corpus.columns) == (["007", "008", "009"], {"label": ["a", None, 3]})
