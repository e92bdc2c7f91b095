"""Several runs as one model: the pooling, the reliability, and what a fit of them promises."""

import contextlib
import itertools
import json
import threading

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment, minimize_scalar
from scipy.sparse import csr_array

import latentia
from latentia import LDA, PLSA, LatentiaError, Mixture
from latentia.core import progress
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage import checkpoint, model_file
from latentia.text.counts import as_counts
from latentia.topics.consensus import pooling, runs
from latentia.topics.fitting.streaming import IncrementalEM
from latentia.topics.lda.dense import DenseChain
from tests.conftest import THEMES
from tests.oracles import match, plant
from tests.test_hostile_files import forge

pytestmark = pytest.mark.consensus
every_kind = pytest.mark.parametrize("kind", [LDA, PLSA, Mixture])
COUNTS = plant(3, 40, 60, 30, 0.3, seed=0)[1]


def stored(model):
    return model_file.serialise(model.to_stored())


def as_shards(counts, folder):
    words = np.array([f"w{column:04}" for column in range(counts.shape[1])])
    latentia.shard_corpus([np.repeat(words, row).tolist() for row in counts], folder)
    return latentia.read_corpus(folder)


def come_back(first, second, counts):
    """The correlation of each of one model's topics with its partner in another."""
    weights = first.transform(counts), second.transform(counts)
    table = np.corrcoef(*weights, rowvar=False)[: first.n_components, first.n_components :]
    return table[linear_sum_assignment(-table)]


def test_varimax_finds_the_best_angle():
    vectors = np.linalg.qr(np.random.default_rng(0).exponential(size=(50, 2)) ** 3)[0]

    def spread(angle):
        cos, sin = np.cos(angle), np.sin(angle)
        return ((vectors @ [[cos, -sin], [sin, cos]]) ** 2).var(axis=0).sum()

    best = minimize_scalar(lambda angle: -spread(angle), bounds=(0, np.pi / 2))
    assert (pooling.varimax(vectors) ** 2).var(axis=0).sum() == pytest.approx(-best.fun, rel=1e-4)


def test_pooling_parts_themes_that_every_run_has_joined_in_its_own_way():
    themes = np.kron(np.diag([400.0, 300, 200, 100]), np.full(5, 0.2))
    taken = []
    for pair in itertools.combinations(range(4), 2):
        others = np.delete(themes, pair, axis=0)
        rows = [themes[list(pair)].sum(axis=0), others[0], others[1] / 2, others[1] / 2]
        taken.append(csr_array(np.array(rows, np.float32)))
    found = pooling.Pool(
        csr_array(themes), taken, 4, np.random.default_rng(0), ThreadPool(1)
    ).consensus()
    np.testing.assert_allclose(found.sum(axis=1), themes.sum(axis=0), rtol=1e-5)
    assert found.argmax(axis=1).tolist() == np.repeat(range(4), 5).tolist()


def test_a_few_long_listings_take_no_topic_from_the_themes():
    phi, counts = plant(4, 300, 800, 30, 0.1, seed=0)
    listings = np.hstack([np.zeros((2, 300), int), np.kron(np.eye(2, dtype=int), [200, 200])])
    documents = as_counts(np.vstack([np.pad(counts, ((0, 0), (0, 4))), listings]))
    profiles = pooling._profiles(documents).toarray()
    axes = np.linalg.svd(profiles, full_matrices=False)[2][: len(phi)]
    assert np.abs(axes[:, 300:]).max() < 0.01


def test_tokens_are_drawn_as_often_as_their_weights_say():
    rng = np.random.default_rng(0)
    theta, phi = rng.dirichlet(np.ones(20), 2), rng.random((3, 20))
    chain = DenseChain(as_counts([[20_000, 0, 0], [0, 0, 20_000]]), 20, rng)
    chain.draw(theta, phi)
    expected = 20_000 * theta * phi[[0, 2]] / (theta * phi[[0, 2]]).sum(axis=1, keepdims=True)
    assert np.abs((chain.document_counts() - expected) / np.sqrt(expected)).max() < 4


@pytest.fixture(scope="module")
def crowded():
    """Short documents on more themes than there are topics, so that a run has a choice."""
    return plant(24, 600, 1500, 14, 0.3 * 0.85 ** np.arange(24), seed=0)[1]


@every_kind
def test_more_topics_come_back_than_from_one_run_and_reliability_says_which(kind, crowded):
    def pair(n_init):
        first = kind(12, n_init=n_init, random_state=0).fit(crowded)
        second = kind(12, n_init=n_init, random_state=1).fit(crowded[::-1])
        return first, come_back(first, second, crowded[:400])

    (single, alone), (model, together) = pair(1), pair("auto")
    assert 1 - together.mean() < 0.6 * (1 - alone.mean())
    assert np.abs(model.reliability_ - together).mean() < 0.1
    assert np.isnan(single.reliability_).all()


@pytest.mark.parametrize("shape", [(10, 300, 2000, 8, 0.2), (6, 400, 400, 80, 1.0)])
def test_the_short_runs_leave_no_blur_in_topics_that_mix_slowly(shape):
    phi, counts = plant(*shape, seed=0)
    fits = (LDA(len(phi), n_init=n, random_state=0).fit(counts) for n in (1, "auto"))
    single, consensus = (match(phi, fit.topic_word_)[1] for fit in fits)
    assert consensus < single + 0.02


def test_very_short_texts_are_predicted_as_well_as_by_one_run():
    """Such texts lie along their single words, so the chains have far to go from the consensus."""
    rng = np.random.default_rng(0)
    zipf = 1 / np.arange(1, 61)
    themes = rng.dirichlet(12 * zipf / zipf.sum(), 12)
    counts = np.array(
        [rng.multinomial(1, themes[k], 4).max(0) for k in rng.integers(12, size=2400)]
    )
    fits = [LDA(10, n_init=n, random_state=0).fit(counts[400:]) for n in (1, "auto")]
    single, consensus = (latentia.log_likelihood(fit, counts[:400]).perplexity for fit in fits)
    assert consensus < 1.02 * single


def test_products_with_sparse_rows_and_their_basis_are_those_of_numpy():
    rng = np.random.default_rng(0)
    matrix = (rng.random((300, 400)) * (rng.random((300, 400)) < 0.4)).astype(np.float32)
    table = rng.standard_normal((400, 19), np.float32)
    with ThreadPool(2) as workers:
        found = pooling._times(csr_array(matrix), table, workers)
    np.testing.assert_allclose(found, matrix @ table, atol=1e-4)
    basis, exact = pooling._orthonormal(found), np.linalg.qr(matrix @ table)[0]
    np.testing.assert_allclose(basis @ basis.T, exact @ exact.T, atol=1e-5)


def test_reliability_is_high_for_real_themes_and_near_the_truth_for_noise():
    phi, counts = plant(3, 300, 600, 30, 0.1, seed=0)
    assert LDA(3, random_state=0).fit(counts).reliability_.min() > 0.97
    noise = np.random.default_rng(0).multinomial(30, phi[0], 600)
    first, second = (LDA(6, random_state=seed).fit(noise) for seed in (0, 1))
    found = come_back(first, second, noise)
    assert first.reliability_.mean() == pytest.approx(found.mean(), abs=0.15)


@every_kind
def test_any_number_of_threads_gives_one_model(kind):
    assert len({stored(kind(3, n_jobs=n, random_state=0).fit(COUNTS)) for n in (1, 3)}) == 1


def killed_after(n_steps, labels):
    steps = itertools.count(1)

    def listener(label, total):
        def advance(_):
            labels.add(label)
            if label in ("Runs", "Fitting") and next(steps) == n_steps:
                raise SystemExit

        return contextlib.nullcontext(advance)

    return progress.reported_to(listener, lambda line: None)


@pytest.mark.filterwarnings("ignore:.*no checkpoint")
@pytest.mark.parametrize("streamed", [False, True])
@every_kind
def test_a_fit_killed_in_every_stage_ends_where_an_unbroken_one_does(
    kind, streamed, tmp_path, monkeypatch
):
    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", checkpoint.Checkpoint.save)
    monkeypatch.setattr(runs, "_BATCHES", 2)  # so that a kill falls within one
    data = as_shards(COUNTS, tmp_path / "shards") if streamed else COUNTS
    model, path = kind(3, n_init=7, max_iter=14, tol=0, random_state=0), tmp_path / "checkpoint"
    unbroken, stages = stored(model.fit(data)), set()
    while True:
        with contextlib.suppress(SystemExit), killed_after(5, set()):
            assert stored(model.fit(data, checkpoint=path, resume=True)) == unbroken
            break
        stages.add(model_file.read(path).state["stage"])
    assert stages == ({"runs", "pilot", "passes"} if streamed else {"runs", "fit"})


def test_a_fit_killed_in_a_later_chain_keeps_the_earlier_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint.Checkpoint, "save_if_due", checkpoint.Checkpoint.save)
    model, path = LDA(3, n_init=2, max_iter=130, random_state=0), tmp_path / "checkpoint"
    unbroken = stored(model.fit(COUNTS))
    with pytest.raises(SystemExit), killed_after(70, set()):
        model.fit(COUNTS, checkpoint=path)
    assert len(model_file.read(path).state["job"]["passes"]["ended"]) == 1
    assert stored(model.fit(COUNTS, checkpoint=path, resume=True)) == unbroken


def test_ctrl_c_stops_the_runs_that_other_threads_are_taking(monkeypatch, tmp_path):
    sweeps, each, lock = itertools.count(), ThreadPool.each, threading.Lock()

    def counted(*arguments):
        with lock:
            next(sweeps)
        each(*arguments)

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(ThreadPool, "each", counted)
    listener = progress.reported_to(lambda *_: contextlib.nullcontext(interrupt), lambda _: None)
    monkeypatch.setattr(runs, "_BATCHES", 4)
    with listener, pytest.raises(KeyboardInterrupt):
        LDA(3, n_init=400, n_jobs=3).fit(COUNTS, checkpoint=tmp_path / "checkpoint")
    assert next(sweeps) < 400 * 10 - 100
    assert len(model_file.read(tmp_path / "checkpoint").state["job"]["runs"]) == 1


def test_progress_covers_every_stage():
    labels = set()
    with killed_after(0, labels):
        LDA(3, random_state=0).fit(COUNTS)
    assert {"Runs", "Fitting", "Reliability"} <= labels


@every_kind
def test_reliability_and_replicates_follow_the_topics(kind, texts, tmp_path):
    model = kind(3, seed_words={"space": ["orbit"]}, random_state=0).fit(texts)
    assert set(model.top_words(6)[0]) == set(THEMES["space"])
    assert model.reliability_.min() > 0.95
    model.save(tmp_path / "model")
    model = latentia.load(tmp_path / "model")
    merged = model.edit(merge=[[1, 2]])
    assert np.isnan(merged.reliability_).tolist() == [False, True]
    assert merged.reliability_[0] == model.reliability_[0]
    for each in (model, merged):
        assert len(each.fitted().replicates) == 6
        for table in each.fitted().replicates:
            assert (table.toarray().argmax(axis=0) == each.topic_word_.argmax(axis=0)).all()
    assert not model.set_params(n_init=1).fit(texts).fitted().replicates


def test_replicates_lie_around_the_model_and_not_around_its_start(crowded, monkeypatch):
    """Effects take their distance from the model for the variation between seeds."""

    def distance():
        model = LDA(12, n_init=8, random_state=0).fit(crowded)
        mean = sum(table.toarray() for table in model.fitted().replicates)
        return np.abs(mean / mean.sum(axis=1, keepdims=True) - model.topic_word_).sum()

    near = distance()
    monkeypatch.setattr("latentia.topics.consensus.reliability._SHARED", 0)
    assert near < 0.8 * distance()


def test_a_further_batch_leaves_reliability_unmeasured(texts):
    model = LDA(3, random_state=0).partial_fit(texts)
    assert not np.isnan(model.reliability_).any()
    assert np.isnan(model.partial_fit(texts).reliability_).all()
    assert not model.fitted().replicates


@every_kind
@pytest.mark.parametrize(
    ("counts", "n_topics"),
    [([[1]], 5), ([[3, 0], [0, 0]], 2), ([[1, 1]] * 9, 30), (np.eye(4), 2), ([[2, 1]], 1)],
)
def test_next_to_no_data_gives_a_whole_model(kind, counts, n_topics):
    model = kind(n_topics, n_init=2, max_iter=12, random_state=0).fit(counts)
    np.testing.assert_allclose(model.topic_word_.sum(axis=1), np.ones(n_topics))
    reliability = model.reliability_
    assert ((reliability >= 0) & (reliability <= 1)).all() == (n_topics > 1)


@pytest.mark.parametrize("n_init", [0, -1, 2.5, True, "many", None, 10**9])
def test_a_bad_number_of_runs_is_refused(n_init):
    with pytest.raises(LatentiaError, match="n_init must be"):
        LDA(2, n_init=n_init).fit(COUNTS)


def test_a_replicate_that_names_no_word_is_refused(tmp_path):
    LDA(3, random_state=0).fit(COUNTS).save(tmp_path / "model")
    words = model_file.read(tmp_path / "model").arrays["replicate_0/words"] + 40
    forged = forge(tmp_path / "model", tmp_path / "forged", ("arrays", "replicate_0/words"), words)
    with pytest.raises(LatentiaError, match="damaged"):
        latentia.load(forged)


def test_the_command_line_takes_a_number_of_runs(run, write, texts, tmp_path):
    command = "fit", "lda", write("texts.txt", "\n".join(texts)), "-o", tmp_path / "model"
    for given, n_runs in (("auto", 56), ("4", 4), ("1", 1)):
        printed = json.loads(run(*command, "--topics", 3, "--runs", given, "--json").out)
        assert str(printed["settings"]["n_init"]) == given
        assert latentia.load(tmp_path / "model").fit_record.n_runs == n_runs
    assert "--runs takes a number from 1" in run(*command, "--runs", "0", status=2).err


@pytest.mark.parametrize("kind", [PLSA, Mixture])  # under LDA, an empty topic refills by itself
def test_a_topic_that_starves_in_the_passes_is_revived(kind, tmp_path, monkeypatch):
    phi, counts = plant(4, 300, 600, 30, 0.02, seed=0)
    take_pass = IncrementalEM.take_pass

    def losing_a_topic(em, number):
        objective = take_pass(em, number)
        if number == em._warm_up + 1:
            em._give(0, 3, np.ones(em._stream.width + 1))
        return objective

    monkeypatch.setattr(IncrementalEM, "take_pass", losing_a_topic)
    model = kind(4, n_init=1, random_state=0).fit(as_shards(counts, tmp_path / "shards"))
    assert match(phi[:, counts.any(axis=0)], model.topic_word_)[1] < 0.15
