"""The bytes and seconds of a pass of LDA on Dask, and from them a projection to more workers."""

import logging
import math
import pickle
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import latentia
from benchmarks.common import Results, parser, timed
from latentia.core.compute.executor import executor_for
from latentia.core.compute.sums import Packed
from latentia.core.compute.threads import ThreadPool
from latentia.topics.fitting import streaming
from latentia.topics.fitting.pilot import Pilot
from latentia.topics.lda.e_step import LdaEStep
from latentia.topics.lda.passes import LdaPasses

CORES = 8  # of a projected worker


class Idle:
    """An accumulator with nothing to do, so that a round of it is the scheduler's own cost."""

    def zeros(self):
        """Return one number."""
        return np.zeros((1, 1))

    def add(self, shard, total):
        """Add nothing."""


class Watched:
    """An executor that notes the seconds of the rounds, and keeps the last one's parts."""

    def __init__(self, executor):
        self._executor, self.seconds = executor, 0.0

    def total(self, build, parts, loaders):
        """Pass the round on."""
        self.fold, seconds = timed(self._executor.total, build, parts, loaders)
        self.m_step = partial(build, *parts)
        self.seconds += seconds
        return self.fold


def measure(shards, lda, client, n_threads=1):
    """Return the median of three passes, on a cluster or on local threads."""
    stream, n_tokens = shards.stream(), lda.fit_record.n_tokens
    counts = np.vstack([lda._word_counts(), np.zeros(len(lda.topic_word_))])
    pilot = Pilot(np.arange(stream.width), counts, lda.topic_word_prior_, lda.doc_topic_prior_)
    setting = streaming.Setting(LdaEStep, stream.targets, stream.width)
    with ThreadPool(n_threads) as workers, executor_for(client, workers) as executor:
        em = LdaPasses(setting, stream, n_tokens, watched := Watched(executor))
        em.start(pilot, np.random.default_rng(0))
        em.take_pass(0)  # places the shards and loads the kernels
        watched.seconds = 0.0
        seconds = [timed(em.take_pass, number)[1] for number in range(1, 4)]
        idle = median(timed(executor.total, Idle, (), stream.loaders)[1] for _ in range(5))
    table, unpacking = timed(watched.fold.unpacked)
    return {
        "pass_seconds": median(seconds),
        "client_seconds_a_round": (sum(seconds) - watched.seconds) / 3 / streaming.N_FOLDS,
        "idle_seconds_a_round": idle,
        "m_step_seconds": timed(watched.m_step)[1],
        "repacking_seconds": unpacking + timed(Packed.of, table)[1],
        "mb_a_fold": len(pickle.dumps(watched.fold)) / 1e6,
        "mb_if_dense": table.nbytes / 1e6,
    }


def seconds_a_task(client, n_tasks=1000):
    """Return what the scheduler takes for each of many tasks that do nothing."""
    return timed(lambda: client.gather(client.map(abs, range(n_tasks), pure=False)))[1] / n_tasks


def serial(measured):
    """Return the seconds of a round that any number of workers take."""
    names = "client_seconds_a_round", "idle_seconds_a_round", "m_step_seconds"
    return sum(measured[name] for name in names)


def overhead(n_workers, measured, bytes_a_second):
    """Project the seconds of a pass that more workers do not shorten."""
    hops_out = math.log2(n_workers)  # the workers that hold the new fold double
    hops_back = 2 + 3 * math.log(n_workers, 4)  # a tree of fours, then by the scheduler
    wire = 1e6 * (hops_out + hops_back) * measured["mb_a_fold"] / bytes_a_second
    adding = 4 * math.log(n_workers * CORES, 4) * measured["repacking_seconds"]
    n_tasks = n_workers * CORES * 4 / 3  # one for each thread, and the tree's
    n_tasks += 2 * n_workers  # to keep the fold, and for the M step
    scheduling = n_tasks * measured["seconds_a_task"]
    return streaming.N_FOLDS * (serial(measured) + scheduling + adding + wire)


def main():
    """Measure on one and two single-threaded worker processes, then project."""
    from distributed import Client, LocalCluster

    options = parser(__doc__).parse_args()
    results = Results("cluster", options, ["distributed"])
    with tempfile.TemporaryDirectory() as folder:
        text = options.data / "wikipedia" / "wiki17m.txt.xz"
        latentia.shard_corpus(text, Path(folder, "shards"), tokenizer="whitespace")
        shards = latentia.read_corpus(Path(folder, "shards"), min_count=5)
        lda = latentia.LDA(50, n_init=1, max_iter=40, random_state=0).fit(shards)
        n_tokens, alone = lda.fit_record.n_tokens, measure(shards, lda, None)
        results.add(workers="one thread", tokens=n_tokens, words=shards.shape[1], **alone)
        both = measure(shards, lda, None, 2)  # the most that this machine's second core adds
        results.add(workers="two threads", tokens=n_tokens, words=shards.shape[1], **both)
        for n_workers in (1, 2):
            settings = {
                "host": "127.0.0.1",
                "dashboard_address": "127.0.0.1:0",
                "silence_logs": logging.ERROR,
            }
            with (
                LocalCluster(n_workers=n_workers, threads_per_worker=1, **settings) as local,
                Client(local) as client,
            ):
                measured = measure(shards, lda, client)
                measured["seconds_a_task"] = seconds_a_task(client)
            results.add(workers=n_workers, tokens=n_tokens, words=shards.shape[1], **measured)
    results.add(one_thread_over_two_workers=alone["pass_seconds"] / measured["pass_seconds"])
    a_token = 2 * (measured["pass_seconds"] - streaming.N_FOLDS * serial(measured)) / n_tokens
    for gigabits in (1, 10):
        for n_workers in (10, 100):
            fixed = overhead(n_workers, measured, gigabits * 1e9 / 8)
            half = overhead(n_workers / 2, measured, gigabits * 1e9 / 8)
            a_worker = a_token / CORES / n_workers
            results.add(
                projected_workers=n_workers,
                gigabits=gigabits,
                nanoseconds_a_token=1e9 * a_token,
                overhead_seconds=fixed,
                million_tokens_to_beat_half_as_many=(fixed - half) / a_worker / 1e6,
                million_tokens_to_be_half_busy=fixed / a_worker / 1e6,
            )


if __name__ == "__main__":
    main()
