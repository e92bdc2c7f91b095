"""Counting against brute force, and training against its formulas."""

import math
import subprocess
import sys
import tempfile
from collections import Counter

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import latentia
from latentia import Corpus, GloVe, LatentiaError, LatentiaWarning
from latentia.core.arrays import padded
from latentia.core.compute.threads import ThreadPool
from latentia.core.validation import check_bytes
from latentia.io import files
from latentia.text.words import streams
from latentia.vectors.counts import sources, table
from latentia.vectors.training import adagrad, tiles
from tests.checkpoints import FROZEN
from tests.conftest import THEMES


def counts_of(glove, data, vocabulary=None):
    """Return the words, and the counts that a fit would train on."""
    budget = glove._budget()
    with budget.spool(1 / 3) as spool, ThreadPool(glove.n_jobs) as workers:
        counted = sources.gather(
            data, vocabulary, glove._counting_options(), budget, spool, workers
        )
        shards = [counted.table.take(shard) for shard in range(len(counted.table.rows))]
    order = np.argsort(np.concatenate(counted.table.rows))
    return counted.lexicon.words, scipy.sparse.vstack(shards, format="csr")[order]


def by_brute_force(lines, window, context, distance_weighting, min_count):
    frequencies, pairs = Counter(word for line in lines for word in line), Counter()
    whole = math.lcm(*range(1, window + 1))  # in whose parts every sum is exact
    for line in lines:
        kept = [word for word in line if frequencies[word] >= min_count]
        for i, word in enumerate(kept):
            for j in range(max(0, i - window), min(len(kept), i + window + 1)):
                if i != j and context in ("symmetric", "left" if j < i else "right"):
                    pairs[word, kept[j]] += whole // (abs(i - j) if distance_weighting else 1)
    return {pair: count / whole for pair, count in pairs.items()}


@pytest.fixture(scope="module")
def zipf():
    rng = np.random.default_rng(0)
    chances = 1 / np.arange(3, 2503)
    draws = (
        rng.choice(2500, n, p=chances / chances.sum()) for n in [*rng.integers(60, size=300), 3000]
    )
    return [[f"w{word}" for word in line] for line in draws]


@pytest.mark.parametrize("context", ["symmetric", "left", "right"])
@pytest.mark.parametrize("distance_weighting", [True, False])
@pytest.mark.parametrize(("memory", "window", "min_count"), [("1GB", 3, 1), ("40kB", 7, 2)])
def test_counts_are_exactly_those_of_brute_force(
    zipf, write, monkeypatch, context, distance_weighting, memory, window, min_count
):
    monkeypatch.setattr(table, "_SHARD_ENTRIES", 5000)
    monkeypatch.setattr(files, "_CHUNK", 1001)
    settings = {
        "window": window,
        "context": context,
        "distance_weighting": distance_weighting,
        "min_count": min_count,
    }
    path = write("text.txt", "\n".join(map(" ".join, zipf)))
    words, counts = counts_of(GloVe(memory=memory, **settings), path)
    found = {(words[i], words[j]): count for (i, j), count in counts.todok().items()}
    assert found == by_brute_force(zipf, **settings)
    assert counts.has_sorted_indices


@given(
    st.text(" \t\nab\u00a0é,東A", max_size=40),
    st.integers(1, 7),
    st.sampled_from(["unicode", "whitespace"]),
)
def test_a_stream_cut_anywhere_has_the_corpus_tokens(text, size, tokenizer):
    numbers, pieces = {}, [text[start : start + size] for start in range(0, len(text), size)]
    ids = np.concatenate(list(streams.numbered(pieces, tokenizer, numbers)))
    lines = Corpus(text.split("\n"), tokenizer=tokenizer)
    assert [[*numbers, "\n"][n] for n in ids] == [w for line in lines for w in [*line, "\n"]][:-1]


def test_threads_memory_and_the_form_of_input_change_nothing(zipf, write, tmp_path):
    glove = GloVe(7, min_count=1, n_epochs=2, random_state=0, n_jobs=1).fit(zipf)
    assert table.block_count(len(glove.vocabulary_)) == 4
    words, counts = counts_of(glove, zipf)
    cells = counts.tocoo()
    records = np.rec.fromarrays(
        [cells.row + 1, cells.col + 1, cells.data / 2], formats="<i4,<i4,<f8"
    )
    write("vocab.txt", "".join(f"{word} 5\n" for word in words))
    scipy.sparse.save_npz(tmp_path / "counts.npz", counts)
    scipy.io.mmwrite(tmp_path / "counts.mtx", counts)
    text = "\n".join(map(" ".join, zipf))
    for data, vocabulary, settings in (
        (zipf, None, {"n_jobs": 2}),
        (Corpus(zipf), None, {"n_jobs": 4, "memory": "50kB"}),
        (write("text.txt", text), None, {"memory": "200kB"}),
        (write("text.csv", "text\n" + text), None, {}),
        (counts, words, {}),
        (tmp_path / "counts.npz", tmp_path / "vocab.txt", {}),
        (str(tmp_path / "counts.mtx"), words, {}),
        (write("counts.bin", records[::-1].tobytes() + records.tobytes()), None, {"memory": "9MB"}),
    ):
        other = clone(glove).set_params(**settings).fit(data, vocabulary=vocabulary)
        assert other.fit_record.counts_digest == glove.fit_record.counts_digest
        assert (other.vocabulary_, other.costs_) == (glove.vocabulary_, glove.costs_)
        np.testing.assert_array_equal(other.vectors_, glove.vectors_)


def objective(counts, x, y, b, c, x_max=10, power=0.75):
    cells = scipy.sparse.coo_array(counts)
    i, j, n = cells.row, cells.col, cells.data
    errors = np.log(n) - (x[i].astype(float) * y[j]).sum(axis=1) - b[i] - c[j]
    return (np.minimum(1, (n / x_max) ** power) * errors**2).sum()


def parts_of(glove):
    return glove.word_vectors_, glove.context_vectors_, glove.word_bias_, glove.context_bias_


def test_the_objective_is_its_formula(zipf):
    glove = GloVe(20, context="left", min_count=1, x_max=3, power=0.5, random_state=0).fit(zipf)
    counts = counts_of(glove, zipf)[1]
    assert glove.objective_ == pytest.approx(objective(counts, *parts_of(glove), 3, 0.5), rel=1e-5)
    assert glove.costs_[-1] == pytest.approx(glove.objective_ / 2 / counts.nnz, rel=0.3)
    assert glove.n_nonzeros_ == counts.nnz
    np.testing.assert_array_equal(glove.vectors_, glove.word_vectors_ + glove.context_vectors_)


@pytest.mark.parametrize("dim", [2, 14, 15, 40])
def test_a_step_is_adagrad_on_the_finite_difference_gradient(dim):
    rng = np.random.default_rng(0)
    values, sums = rng.normal(0, 0.5, (2, dim + 2)), rng.uniform(1, 9, (2, dim + 2))
    values[0, -1] = values[1, -2] = 1
    rates = np.hstack([np.full((2, dim), 0.05), np.eye(2)])

    def half_objective(v):
        return objective([[3.0]], v[:1, :dim], v[1:, :dim], v[:1, -2], v[1:, -1]) / 2

    nudges = 1e-6 * np.eye(values.size).reshape(-1, *values.shape)
    slopes = [(half_objective(values + h) - half_objective(values - h)) / 2e-6 for h in nudges]
    steps = rates * np.reshape(slopes, values.shape)
    rows = np.hstack([padded(values), padded(sums - 1) + 1])
    record = np.array([(0, 0, np.log(3), 0.3**0.75)], tiles.RECORD)
    found = adagrad._update(record, rows[:1], rows[1:], padded(rates), True)
    assert found == pytest.approx(2 * half_objective(values), rel=1e-5)
    after = rows.reshape(2, 2, -1)[:, :, : dim + 2]
    np.testing.assert_allclose(after[:, 0], values - steps / np.sqrt(sums), atol=1e-5)
    np.testing.assert_allclose(after[:, 1], sums + steps**2, atol=1e-5)


def test_planted_asymmetric_counts_are_fitted():
    rng = np.random.default_rng(0)
    logs = rng.normal(0, 0.7, (30, 2)) @ rng.normal(0, 0.7, (2, 30)) + rng.uniform(3, 5, (30, 1))
    x, y, b, c = parts_of(GloVe(2, n_epochs=1000, random_state=0).fit(np.exp(logs)))
    np.testing.assert_allclose(x @ y.T + b[:, None] + c, logs, atol=0.02)


def test_themes_become_neighbours_and_features(texts):
    # Zero counts are left out, so themes show only where they also meet now and then.
    mixed = " ".join(np.random.default_rng(0).permutation(" ".join(texts).split()))
    lines, themes = [*texts * 5, mixed], np.arange(301) % 3
    pipeline = make_pipeline(GloVe(8, n_epochs=100, random_state=0), LogisticRegression())
    assert pipeline.fit(lines, themes).score(texts, themes[:60]) == 1
    assert {word for word, _ in pipeline[0].neighbours("cat", 5)} == set(THEMES["pets"][1:])


def test_awkward_words_are_words_like_any_other(write):
    odd = ["<unk>", "x" * 5000, "في\u00a0البيت", "b\u2028c"]
    glove = GloVe(2, tokenizer="whitespace", random_state=0).fit(write("a.txt", " ".join(odd * 9)))
    assert sorted(glove.vocabulary_) == sorted(odd)
    assert GloVe(2, min_count=1).fit(write("b.txt", odd[2])).vocabulary_ == ["البيت", "في"]


def test_counts_in_the_billions_are_fitted():
    counts = np.random.default_rng(0).integers(20, size=(30, 30))
    counts[:3, :3] = 9_000_000_000
    glove = GloVe(5, n_epochs=100, random_state=0).fit(counts)
    assert glove.objective_ < objective(counts, *(0 * part for part in parts_of(glove))) / 10


def test_a_diverging_epoch_is_taken_again(zipf):
    with pytest.warns(LatentiaWarning, match="diverged"):
        glove = GloVe(10, learning_rate=1e9, random_state=0).fit(zipf)
    assert np.abs(glove.vectors_).max() < 10
    assert glove.costs_[-1] < 2 * GloVe(10, random_state=0).fit(zipf).costs_[-1]


def test_ctrl_c_in_mid_epoch_resumes_to_the_same_vectors(zipf, tmp_path, monkeypatch, ctrl_c):
    glove, path = GloVe(5, min_count=1, n_epochs=4, random_state=0, n_jobs=1), tmp_path / "fit"
    expected, visit, calls = clone(glove).fit(zipf), adagrad._update, iter(range(999))

    def pressing(*arguments):
        if next(calls) == 40:
            ctrl_c()
        return visit(*arguments)

    monkeypatch.setattr(adagrad, "_update", pressing)
    with pytest.raises(KeyboardInterrupt):
        glove.fit(zipf, checkpoint=path)
    with pytest.raises(LatentiaError, match="whose counts was"):
        glove.fit(zipf[1:], checkpoint=path, resume=True)
    glove.set_params(memory="1MB").fit(zipf, checkpoint=path, resume=True)
    np.testing.assert_array_equal(glove.vectors_, expected.vectors_)
    assert next(calls) == 41 + 3 * 16  # two more epochs, and the objective


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_full_disk_is_explained_and_leaves_nothing(zipf, write, tmp_path):
    text = write("text.txt", "\n".join(map(" ".join, zipf)))
    (spill := tmp_path / "spill").mkdir()
    arguments = [
        "fit",
        "glove",
        text,
        "-o",
        spill / "out",
        "--memory",
        "100kB",
        "--temp-dir",
        spill,
    ]
    script = (
        "import resource, latentia; latentia.GloVe(min_count=1).fit(['a b']);"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000));"
        "from latentia.cli.app import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, list(spill.iterdir())) == (2, [])
    assert "cannot hold the temporary counts" in done.stderr


def test_spilling_leaves_no_file(zipf, tmp_path, monkeypatch):
    opened, make = [], tempfile.TemporaryFile
    monkeypatch.setattr(
        tempfile, "TemporaryFile", lambda **k: opened.append(make(**k)) or opened[-1]
    )
    GloVe(2, memory="50kB", temp_dir=tmp_path, n_epochs=1).fit(zipf)
    assert {file.closed for file in opened} == {True}
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("settings", "name", "content", "message"),
    [
        ({}, "a.txt", "", "is empty"),
        ({}, "a.txt", "each word once", "none of its 3 tokens occurs 5 times"),
        ({}, "a.txt", "alone\n" * 9, "No two words"),
        ({}, "a.bin", bytes(17), "16-byte"),
        ({}, "a.bin", bytes(16), "record 1: .* from 1 to 2"),
        ({}, "a.npz", "text", "not a sparse matrix"),
        ({}, "a.mtx", "%%MatrixMarket matrix array real general\n1 2\n1\n2\n", "words × words"),
        ({}, "a.mtx", "%%MatrixMarket matrix array real general\n1 1\n-1\n", "egative"),
        ({"context": "up"}, "a.txt", "a", "symmetric or left or right"),
        ({"memory": "lots"}, "a.txt", "a", "such as 500MB"),
        ({"temp_dir": "/no/such/folder"}, "a.txt", "a", "not a folder"),
    ],
)
def test_bad_input_is_explained(write, settings, name, content, message):
    write("vocab.txt", "a\nb\n")
    with pytest.raises(LatentiaError, match=message):
        GloVe(**settings).fit(write(name, content))


def test_sizes():
    sizes = ["500MB", "1.5 GiB", "2g", 70, "70b"]
    assert [check_bytes("", size, 1) for size in sizes] == [5e8, 1.5 * 2**30, 2e9, 70, 70]


def test_a_saved_model_is_whole(texts, tmp_path):
    glove = GloVe(3, random_state=0).fit(texts)
    glove.save(tmp_path / "model")
    twin = latentia.load(tmp_path / "model")
    np.testing.assert_equal([twin.vectors_, *parts_of(twin)], [glove.vectors_, *parts_of(glove)])
    assert (twin.get_params(), twin.objective_) == (glove.get_params(), glove.objective_)


def test_a_file_of_format_1_still_opens():
    stored, exported = (
        latentia.load(FROZEN / "glove.format1.model"),
        GloVe.from_file(FROZEN / "glove.txt"),
    )
    assert stored.vocabulary_ == exported.vocabulary_
    np.testing.assert_array_equal(stored.vectors_, exported.vectors_)


def test_a_refit_answers_queries_from_its_new_vectors():
    glove = GloVe(2, min_count=1, n_epochs=1)
    assert list(dict(glove.fit(["cat dog"]).neighbours("cat"))) == ["dog"]
    assert list(dict(glove.fit(["cat bank"]).neighbours("cat"))) == ["bank"]


def test_a_record_with_costs_and_no_objective_is_refused():
    stored = latentia.load(FROZEN / "glove.format1.model").to_stored()
    del stored.state["summary"]["objective"]
    with pytest.raises(ValueError, match=r"summary.*needs its"):
        GloVe.from_stored(stored)
