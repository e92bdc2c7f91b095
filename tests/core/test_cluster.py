"""A real Dask cluster of two worker processes, and two gloo processes, all on loopback."""

import contextlib
import gc
import itertools
import json
import logging
import os
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import torch
from distributed import Client, LocalCluster, Status

import latentia
from latentia import LDA, PLSA, GloVe, LatentiaError, Mixture, log_likelihood, shard_corpus
from latentia.core import progress
from latentia.core.compute import cluster
from latentia.core.compute.sums import Packed
from latentia.sentences.nn.architecture import Architecture
from latentia.sentences.training.optimizer import Optimizer
from latentia.sentences.training.process_group import ProcessGroup, process_group
from latentia.sentences.training.settings import Hyperparameters, LatentConfig
from latentia.text.shards import writing
from latentia.text.shards.shard import Shard
from latentia.vectors.counts import windows as counting
from tests.text.shards.test_shards import PLANTED, TEXTS

# A killed worker's sockets are closed by the garbage collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@contextlib.contextmanager
def local_cluster(n_workers, **settings):
    settings |= {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": logging.CRITICAL,
    }
    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=1, **settings) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True, scope="module")
def _sockets_closed_here():
    yield
    gc.collect()


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as client:
        yield client


def in_this_process(n_workers):
    """A cluster that is quick to start. With no memory limit, only a test pauses its workers."""
    return local_cluster(n_workers, processes=False, protocol="tcp://", memory_limit=0)


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(writing, "SHARD_CHARACTERS", 20_000)
    monkeypatch.setattr(counting, "_PAIRS_PER_TASK", 200_000)


@pytest.fixture
def shards(tmp_path):
    return shard_corpus(TEXTS, tmp_path / "local")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@contextlib.contextmanager
def killing_a_worker(client, label, after):
    """Kill a worker of our own cluster, once a task has taken so many steps."""
    client.wait_for_workers(2)
    doomed, steps = psutil.Process(min(client.run(os.getpid).values())), []

    def advance(_):
        steps.append(None)
        if len(steps) == after:
            doomed.kill()

    def listener(name, total):
        return contextlib.nullcontext(advance if name == label else lambda _: None)

    with progress.reported_to(listener, lambda line: None):
        yield
    assert len(steps) > after
    doomed.wait(30)


def test_tokenising_gives_the_same_shards(client, shards, tmp_path):
    shard_corpus(TEXTS, tmp_path / "remote", client=client)
    assert contents(tmp_path / "remote") == contents(tmp_path / "local")


@pytest.mark.parametrize("kind", [LDA, PLSA, Mixture])
def test_the_runs_of_a_consensus_go_to_the_workers(client, shards, kind, monkeypatch):
    model = kind(4, n_init=5, max_iter=3, random_state=0)
    expected = model.fit(shards).topic_word_, model.reliability_
    monkeypatch.delattr("latentia.topics.consensus.runs.Steering")  # here, but not on the workers
    np.testing.assert_array_equal(model.fit(shards, client=client).topic_word_, expected[0])
    np.testing.assert_array_equal(model.reliability_, expected[1])


@pytest.mark.parametrize("kind", [LDA, PLSA, Mixture])
def test_a_fit_is_the_local_one_and_each_shard_is_sent_once(client, shards, kind, monkeypatch):
    sent, send = [], cluster.Cluster._send
    monkeypatch.setattr(cluster.Cluster, "_send", lambda self, *a: sent.append(a) or send(self, *a))
    model = kind(4, max_iter=3, random_state=0)
    expected = model.fit(shards).topic_word_
    np.testing.assert_array_equal(model.fit(shards, client=client).topic_word_, expected)
    placed = [worker for value, *worker in sent if isinstance(value, Shard)]
    assert len([each for each in sent if isinstance(each[0], Packed)]) == 1  # the pilot's counts
    assert (len(placed), len(set(map(tuple, placed)))) == (len(shards.shards), 2)
    in_memory = model.fit(PLANTED[:, PLANTED.any(axis=0)], client=client)
    np.testing.assert_array_equal(in_memory.topic_word_, expected)


def test_scoring_and_counting_are_the_local_ones(client, shards, write):
    lda = LDA(4, random_state=0).fit(TEXTS[:100])
    for data, method in ((shards, "particle"), (TEXTS, "document_completion")):
        local, remote = (
            log_likelihood(lda, data, method, n_samples=4, client=each) for each in (None, client)
        )
        assert (remote.event, remote.per_document.tolist()) == (
            local.event,
            local.per_document.tolist(),
        )
    path = write("a.txt", "\n".join(TEXTS))
    local, remote = (
        GloVe(4, n_epochs=2, random_state=0).fit(path, client=each) for each in (None, client)
    )
    assert (remote.vocabulary_, remote.vectors_.tolist()) == (
        local.vocabulary_,
        local.vectors_.tolist(),
    )


def test_the_command_line_takes_an_address(client, run, write, tmp_path):
    posts, address = write("a.txt", "\n".join(TEXTS)), ("--scheduler", client.scheduler.address)
    fit = ("fit", "lda", "--topics", 3, "--max-iter", 2, "-o")
    run("shard", posts, "-o", tmp_path / "shards", *address)
    run(*fit, tmp_path / "local", tmp_path / "shards")
    assert "900 documents from" in run(*fit, tmp_path / "remote", posts, *address).err
    assert (tmp_path / "remote").read_bytes() == (tmp_path / "local").read_bytes()
    score = ("score", tmp_path / "local", posts, "--samples", 2, "--json")
    assert json.loads(run(*score, *address).out)["total"] == json.loads(run(*score).out)["total"]
    assert len(list(tmp_path.iterdir())) == 4


def test_an_error_on_a_worker_comes_back_as_it_is(client, tmp_path):
    with pytest.raises(LatentiaError, match="Tokens must be strings"):
        shard_corpus([["a", 5]], tmp_path / "shards", client=client)


def test_a_worker_that_is_killed_in_mid_fit_changes_nothing(client, shards):
    lda = LDA(4, max_iter=6, tol=0, random_state=0)
    expected = lda.fit(shards).topic_word_
    with killing_a_worker(client, "Fitting", after=6 + 2):  # the pilot takes the first six
        np.testing.assert_array_equal(lda.fit(shards, client=client).topic_word_, expected)


def test_a_worker_that_is_killed_while_tokenising_changes_nothing(client, shards, tmp_path):
    with killing_a_worker(client, "Splitting into tokens", after=1):
        shard_corpus(TEXTS, tmp_path / "remote", client=client)
    assert contents(tmp_path / "remote") == contents(tmp_path / "local")


def mishap_at(call, mishap, monkeypatch):
    """Let something happen to a worker just before the fit's ``call``-th message to one."""
    send, calls = cluster.Cluster._send, itertools.count(1)

    def sending(self, value, worker=None):
        if next(calls) == call:
            mishap(worker or min(self._threads))
        return send(self, value, worker)

    monkeypatch.setattr(cluster.Cluster, "_send", sending)
    return calls


def set_status(client, address, status):
    def change(dask_worker):
        dask_worker.status = status

    client.run(change, workers=[address])
    while (address in client.sync(client.scheduler.ncores_running)) != (status == Status.running):
        time.sleep(0.01)


def fitted(shards, client=None):
    return Mixture(4, max_iter=2, random_state=0).fit(shards, client=client).topic_word_.tolist()


def test_a_worker_that_leaves_during_the_first_scatter_changes_nothing(shards, monkeypatch):
    with in_this_process(2) as client:
        mishap_at(1, lambda address: client.retire_workers([address]), monkeypatch)
        assert fitted(shards, client) == fitted(shards)
        assert len(client.nthreads()) == 1


@pytest.mark.parametrize("when", ["before", "in the first scatter", "with tasks"])
def test_a_paused_worker_changes_nothing(when, shards, monkeypatch):
    with in_this_process(2) as client:

        def pause(address):
            set_status(client, address, Status.paused)

        if when == "before":
            pause(min(client.nthreads()))
        calls = mishap_at(
            {"before": 0, "in the first scatter": 1, "with tasks": len(shards.shards) + 1}[when],
            pause,
            monkeypatch,
        )
        assert fitted(shards, client) == fitted(shards)
        assert next(calls) > len(shards.shards) + 1


def test_a_worker_that_pauses_while_tokenising_changes_nothing(shards, monkeypatch, tmp_path):
    with in_this_process(2) as client:
        mishap_at(3, lambda address: set_status(client, address, Status.paused), monkeypatch)
        shard_corpus(TEXTS, tmp_path / "remote", client=client)
    assert contents(tmp_path / "remote") == contents(tmp_path / "local")


def test_the_only_worker_is_waited_for_while_it_is_paused(shards, monkeypatch):
    with in_this_process(1) as client:
        set_status(client, address := min(client.nthreads()), Status.paused)
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "_WORKER_SECONDS", 0)
            with pytest.raises(LatentiaError, match="paused for lack of memory"):
                fitted(shards, client)

        def on_waiting(line):
            if line.startswith("Waiting"):
                set_status(client, address, Status.running)

        with progress.reported_to(lambda *_: contextlib.nullcontext(lambda _: None), on_waiting):
            assert fitted(shards, client) == fitted(shards)


def test_an_adaptive_cluster_starts_from_no_workers(shards, monkeypatch):
    with in_this_process(0) as client:
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "_WORKER_SECONDS", 0)
            with pytest.raises(LatentiaError, match="has no workers"):
                fitted(shards, client)
        client.cluster.adapt(minimum=0, maximum=2, interval="50ms", wait_count=1)
        assert fitted(shards, client) == fitted(shards)


def test_a_scheduler_that_does_not_answer_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(LatentiaError, match="no Dask scheduler answers"):
            LDA(2).fit(PLANTED, client=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def gradients(group):
    """Return the losses and gradients of batches that two processes share unevenly."""
    results, rng = [], np.random.default_rng(0)
    for n_rows, latent in (
        (5, LatentConfig(3, 2, True, False, 0.02, 0, 0.2)),
        (1, LatentConfig(2, 2)),
        (3, LatentConfig()),
    ):
        torch.manual_seed(0)
        config = Hyperparameters(8, 0.3, 0.01, n_rows, latent)
        learner = Optimizer(
            Architecture(30, 8, latent.dim, (10, 20)),
            config,
            np.ones(30),
            torch.device("cpu"),
            group,
        )
        for _ in range(2):
            loss = learner.differentiate(
                rng.integers(15, size=(n_rows, 6)), rng.integers(1, 7, n_rows), 0.7, 0.1
            )
            results += [
                [loss],
                *(each.grad.ravel().tolist() for each in learner.network.parameters()),
            ]
    return np.concatenate(results)


def member(folder, *arguments):
    """What each of the two processes runs: the gradients, then a command."""
    from latentia.cli.app import main

    with process_group(True, "cpu") as (group, _):
        np.save(f"{folder}/{group.rank}.npy", gradients(group))
        main(list(arguments))


@pytest.mark.slow
def test_two_gloo_processes_give_the_gradient_and_the_model_of_one(
    run, write, sentences, port, tmp_path
):
    fit = [
        "fit",
        "vae",
        write("a.txt", "\n".join(sentences)),
        "--hidden-size",
        8,
        "--epochs",
        4,
        "--threads",
        1,
        "--device",
        "cpu",
        "-o",
    ]
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        2,
        "--master-addr",
        "127.0.0.1",
        "--master-port",
        port,
        "-m",
        __name__,
    ]
    done = subprocess.run(
        list(map(str, [sys.executable, *launch, tmp_path, *fit, tmp_path / "two"])),
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    assert (done.stderr.count("Saved"), done.stdout.count("Validation perplexity")) == (1, 1)
    for rank in range(2):
        np.testing.assert_allclose(
            np.load(tmp_path / f"{rank}.npy"), gradients(ProcessGroup()), rtol=1e-4, atol=1e-6
        )
    run(*fit, tmp_path / "one")
    one, two = (latentia.load(tmp_path / name).history_[-1] for name in ("one", "two"))
    for name in ("valid_perplexity", "training_objective", "kl"):
        assert two[name] == pytest.approx(one[name], rel=1e-3)


if __name__ == "__main__":
    member(*sys.argv[1:])
