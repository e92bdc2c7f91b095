"""The cost of each inner loop on one thread, beside the least that this machine could take.

That least is the longer of two times: to read a step's bytes in order, from an array as large as
the kernel's tables, and to do its arithmetic at the rate of a matrix product.
"""

import contextlib
import warnings
from statistics import median
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

import latentia
from benchmarks import lda_tools
from benchmarks.common import Results, cpu_timed, newsgroups, parser
from latentia.core.arrays import WIDTH, padded_width
from latentia.topics.lda.chain import Chain
from latentia.topics.lda.dense import DenseChain
from latentia.topics.plsa.em import PlsaEM
from latentia.vectors.training.adagrad import AdaGrad

TOKEN_BYTES, ENTRY_BYTES, RECORD_BYTES = 10, 8, 12


def flops_a_second(size=1024):
    """Return the rate of a float32 matrix product."""
    square = np.ones((size, size), np.float32)
    return 2 * size**3 / min(cpu_timed(np.matmul, square, square)[1] for _ in range(10))


def bytes_a_second(size):
    """Return the rate at which an array of this size is read, again and again."""
    array = np.ones(int(size) // 4, np.int32)
    return 20 * array.nbytes / cpu_timed(lambda: [array.max() for _ in range(20)])[1]


@contextlib.contextmanager
def watching(kind, name):
    """Provide a list that gets the object and the CPU seconds of each call of a method."""
    calls, method = [], getattr(kind, name)

    def watched(self, *arguments, **settings):
        result, seconds = cpu_timed(method, self, *arguments, **settings)
        calls.append((self, seconds))
        return result

    with mock.patch.object(kind, name, watched):
        yield calls


def sweep_work(chain):
    """Return a token's bytes and operations, and the size of the tables that it reads."""
    if isinstance(chain, DenseChain):
        tables = chain.doc_topic, chain.word_topic
        rows = sum(table[0].nbytes for table in tables)
        return TOKEN_BYTES + rows, 5 * tables[0].shape[1], sum(table.nbytes for table in tables)
    entries = np.ceil(np.diff(chain.tables()[0].indptr) / WIDTH) * WIDTH  # of six bytes each
    used = np.average(entries, weights=chain.lengths)
    return TOKEN_BYTES + 6 * used, 3 * used, 6 * entries.sum()


def main():
    """Take the median step of a default fit of each model."""
    arguments = parser(__doc__)
    arguments.add_argument("--topics", type=int, nargs="+", default=[50, 200, 1000, 5000])
    options = arguments.parse_args()
    (train, _), results = newsgroups(options.data), Results("kernels", options, ["numba"])
    peak = flops_a_second()

    def report(kernel, calls, n_steps, n_bytes, n_operations, table_bytes, fit_seconds=None):
        rate, seconds = bytes_a_second(table_bytes), [each for _, each in calls]
        limits = n_bytes / rate, n_operations / peak
        results.add(
            kernel=kernel,
            nanoseconds=1e9 * median(seconds) / n_steps,
            at_the_end=1e9 * median(seconds[-20:]) / n_steps,
            bytes=n_bytes,
            gb_a_second=rate / 1e9,
            reading_nanoseconds=1e9 * limits[0],
            arithmetic_nanoseconds=1e9 * limits[1],
            times_the_limit=median(seconds) / n_steps / max(limits),
            fit_seconds=fit_seconds,
        )

    results.add(gigaflops=peak / 1e9)
    for n_topics in options.topics:
        with watching(Chain, "sweep") as calls:
            fit = lda_tools.fit_latentia(train, n_topics, random_state=0)
        work = sweep_work(calls[-1][0])
        report(f"LDA, {n_topics}", calls[-fit.passes :], train.sum(), *work, fit.seconds)
    with watching(PlsaEM, "step") as calls:
        latentia.PLSA(50, n_init=1, max_iter=60, random_state=0, n_jobs=1).fit(train)
    width = padded_width(50)
    work = 2 * (ENTRY_BYTES + 4 * width), 8 * width, 4 * width * sum(train.shape)
    report("pLSA, 50", calls[-20:], train.nnz, *work)
    with watching(AdaGrad, "_pass") as calls:
        glove = latentia.GloVe(n_epochs=5, tokenizer="whitespace", random_state=0, n_jobs=1)
        glove.fit(options.data / "wikipedia" / "wiki17m.txt.xz")
    tile_bytes = calls[0][0]._blocks[:, 0].nbytes  # a tile's vectors and their summed squares
    report("GloVe", calls[:5], glove.n_nonzeros_, RECORD_BYTES + 16 * width, 16 * width, tile_bytes)


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
