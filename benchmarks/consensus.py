"""What the default fit of LDA costs: beside tomotopy, on Dask workers, and on ten times the data.

Times are on the wall clock. tomotopy gets as many threads, and loading its corpus is not timed.
"""

import logging
import time
import warnings
from statistics import mean
from unittest import mock

import numpy as np
import scipy.sparse

import latentia
from benchmarks import lda_tools
from benchmarks.common import Results, in_new_process, newsgroups, parser, timed
from latentia.topics.consensus import runs

SWEEPS = 1000  # of tomotopy
N_RUNS = 8  # that the workers take
HELD_OUT = 0.1  # of AP, which has no test part


def ap(data):
    """Return training and test counts of the AP stories."""
    counts = latentia.read_corpus(data / "ap" / "ap.dat").counts
    counts = counts[np.random.default_rng(0).permutation(counts.shape[0])]
    cut = int(HELD_OUT * counts.shape[0])
    seen = np.flatnonzero(counts[cut:].sum(axis=0))
    return counts[cut:][:, seen], counts[:cut][:, seen]


CORPORA = {"AP": ap, "newsgroups": newsgroups}


def load_kernels(counts):
    """Fit a few documents."""
    with warnings.catch_warnings(action="ignore"):  # they starve topics
        latentia.LDA(4, n_init=2).fit(counts[:200])


def beside_tomotopy(options, results):
    """Fit each corpus with both tools."""
    for name in options.corpora:
        train, test = CORPORA[name](options.data)
        load_kernels(train)
        for n_topics in options.topics:
            lda = latentia.LDA(n_topics, n_jobs=options.threads)
            seeds = range(options.seeds)
            seconds = mean(timed(lda.set_params(random_state=n).fit, train)[1] for n in seeds)
            ours = lda_tools.Fit(lda.n_iter_, seconds, lda.topic_word_, lda.doc_topic_prior_)
            (peer,) = lda_tools.fit_tomotopy(train, n_topics, [SWEEPS], threads=options.threads)
            results.add(
                corpus=name,
                topics=n_topics,
                seconds=seconds,
                tomotopy_seconds=peer.seconds,
                ratio=seconds / peer.seconds,
                perplexity=lda_tools.perplexity(ours, test, options.threads),
                tomotopy_perplexity=lda_tools.perplexity(peer, test, options.threads),
            )


def on_workers(train, n_workers, n_topics):
    """Return the topics, and the least seconds of the runs and of the whole fit."""
    from distributed import Client, LocalCluster

    take, stages = runs.take, []

    def watched(*arguments):
        start = time.perf_counter()
        taken = take(*arguments)
        stages.append(time.perf_counter() - start)
        return taken

    lda = latentia.LDA(n_topics, n_init=N_RUNS, random_state=0)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=1, **settings) as local,
        Client(local) as client,
        mock.patch.object(runs, "take", watched),
    ):
        wholes = [timed(lda.fit, train, client=client)[1] for _ in range(3)]
    return lda.topic_word_, min(stages), min(wholes)


def workers(options, results):
    """Fit eight runs to the newsgroups on one single-threaded worker, and on two."""
    train = newsgroups(options.data)[0]
    one, two = (on_workers(train, n_workers, max(options.topics)) for n_workers in (1, 2))
    for place, part in enumerate(("the runs", "the whole fit"), start=1):
        seconds = {"one_worker": one[place], "two": two[place], "ratio": one[place] / two[place]}
        results.add(part=part, **seconds, same_model=np.array_equal(one[0], two[0]))


def _copies(options, times, n_init):
    train = newsgroups(options.data)[0]
    load_kernels(train)
    counts = scipy.sparse.vstack([train] * times, format="csr")
    lda = latentia.LDA(max(options.topics), n_init=n_init, random_state=0, n_jobs=options.threads)
    return timed(lda.fit, counts)[1]


def growth(options, results):
    """Fit copies of the newsgroups, each in a process of its own."""
    for times in 1, 10:
        (seconds, peak), (_, single) = (
            in_new_process(_copies, options, times, n_init) for n_init in ("auto", 1)
        )
        memory = {"peak_gb": peak / 1e9, "of_one_run": single / 1e9, "ratio": peak / single}
        results.add(copies=times, seconds=seconds, **memory)


PARTS = {"tomotopy": beside_tomotopy, "workers": workers, "growth": growth}


def main():
    """Measure the parts that are asked for."""
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument("--topics", type=int, nargs="+", default=[20, 50])
    arguments.add_argument("--seeds", type=int, default=3, help="of our fits beside tomotopy")
    arguments.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    options = arguments.parse_args()
    results = Results("consensus", options, ["numba", "tomotopy", "distributed"])
    for part in options.parts:
        PARTS[part](options, results)


if __name__ == "__main__":
    main()
