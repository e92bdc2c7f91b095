"""SVT on the table of Cai, Candès and Shen, and beside its peers."""

import warnings

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import svds
from threadpoolctl import threadpool_limits

import latentia
from benchmarks.common import Results, in_new_process, parser, timed

#: Size, rank, entries as a multiple of the degrees of freedom, and the published iterations.
TABLE = [
    (1000, 10, 6, 117),
    (1000, 50, 4, 114),
    (5000, 10, 6, 123),
    (10_000, 10, 6, 123),
    (30_000, 10, 6, 125),
]


def problem(size, rank, multiple, seed=0):
    """Return two Gaussian factors, and a uniform sample of their product's entries."""
    rng, n_entries = np.random.default_rng(seed), multiple * rank * (2 * size - rank)
    left, right = rng.standard_normal((2, size, rank))
    rows, columns = np.divmod(
        np.sort(rng.choice(size**2, n_entries, replace=False, shuffle=False)), size
    )
    values = sum(left[rows, k] * right[columns, k] for k in range(rank))
    return left, right, scipy.sparse.csr_array((values, (rows, columns)), shape=(size, size))


def relative_error(found, truth):
    """Compare two matrices, each given as a pair of factors."""

    def inner(first, second):
        return np.sum((first[0].T @ second[0]) * (first[1].T @ second[1]))

    return float(np.sqrt(1 + (inner(found, found) - 2 * inner(found, truth)) / inner(truth, truth)))


def fit_svt(size, rank, multiple, settings, seed=0):
    """Return a fit's seconds, iterations, rank, error and warnings, with the kernels loaded."""
    *truth, matrix = problem(size, rank, multiple, seed)
    latentia.SVT().fit(np.ones((9, 9)))
    with warnings.catch_warnings(record=True, action="always") as caught:
        svt, seconds = timed(latentia.SVT(**settings).fit, matrix)
    factors = svt.row_vectors_ * svt.singular_values_, svt.column_vectors_
    return seconds, svt.n_iter_, svt.rank_, relative_error(factors, truth), len(caught)


def propack_loop(matrix, tau):
    """Run the textbook loop, asking PROPACK for five more singular values while all exceed τ."""
    step, entries, rank = 1.2 * np.prod(matrix.shape) / matrix.nnz, matrix.tocoo(), 0
    iterate = np.ceil(tau / (step * svds(matrix, 1)[1][0])) * step * matrix
    while True:
        for k in range(rank + 1, min(matrix.shape), 5):
            left, values, right = svds(
                iterate, k, solver="propack", maxiter=max(200, 10 * k), rng=0
            )
            if values.min() <= tau:
                break
        kept = values > tau
        left, right, rank = left[:, kept] * (values[kept] - tau), right[kept].T, kept.sum()
        slope = matrix.data - np.einsum("ik,ik->i", left[entries.row], right[entries.col])
        if np.linalg.norm(slope) <= 1e-4 * np.linalg.norm(matrix.data):
            return left, right
        iterate.data += step * slope


def beside_peers(results, threads):
    """Time the table's first row. The loop gets the better of one and all BLAS threads."""
    from matrix_completion import svt_solve

    size, rank, multiple, _ = TABLE[0]
    *truth, matrix = problem(size, rank, multiple)
    own, _, _, error, _ = fit_svt(size, rank, multiple, {"tau": 5 * size, "n_jobs": threads})
    results.add(tool="Latentia", seconds=own, times_latentia=1.0, error=error)
    runs = []
    for limit in (1, threads):
        with threadpool_limits(limit):
            runs.append(timed(propack_loop, matrix, 5 * size))
    factors, seconds = min(runs, key=lambda run: run[1])
    error = relative_error(factors, truth)
    results.add(tool="PROPACK loop", seconds=seconds, times_latentia=seconds / own, error=error)
    table = matrix.toarray()
    found, seconds = timed(svt_solve, table, table != 0, tau=5 * size, epsilon=1e-4)
    error = relative_error((found, np.eye(size)), truth)
    results.add(
        tool="matrix-completion", seconds=seconds, times_latentia=seconds / own, error=error
    )


def main():
    """Run each row of the table in a process of its own, then the comparisons."""
    options = parser(__doc__).parse_args()
    results = Results("completion", options, ["scipy", "matrix-completion"])
    # At the largest size the outcome depends on the most poorly sampled row, so it gets more draws.
    draws = [*((row, 0) for row in TABLE), (TABLE[-1], 1), (TABLE[-1], 2)]
    for (size, rank, multiple, published), seed in draws:
        for name, settings in (("plain", {"tau": 5 * size, "accelerate": False}), ("defaults", {})):
            job = fit_svt, size, rank, multiple, settings | {"n_jobs": options.threads}, seed
            (seconds, n_iter, found, error, n_warnings), peak = in_new_process(*job)
            results.add(
                size=size,
                rank=rank,
                seed=seed,
                settings=name,
                published_iterations=published,
                iterations=n_iter,
                rank_found=found,
                error=error,
                warnings=n_warnings,
                seconds=seconds,
                peak_gb=peak / 1e9,
            )
    beside_peers(results, options.threads)


if __name__ == "__main__":
    main()
