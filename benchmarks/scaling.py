"""Time and peak memory of LDA with many topics, as the corpus grows."""

import scipy.sparse

import latentia
from benchmarks.common import Results, in_new_process, newsgroups, parser, timed


def fit_copies(copies, options):
    """Fit copies of the newsgroups counts with default settings, and save the model."""
    train, _ = newsgroups(options.data)
    latentia.LDA(options.topics, n_init=1).fit(train[:50])
    counts = scipy.sparse.vstack([train] * copies, format="csr")
    lda = latentia.LDA(options.topics, n_init=1, random_state=0, n_jobs=options.threads)
    _, seconds = timed(lda.fit, counts)
    path = options.output / "scaling.model"
    lda.save(path)
    path.unlink()
    return int(counts.sum()), lda.n_iter_, seconds


def main():
    """Fit each size in a process of its own."""
    arguments = parser(__doc__)
    arguments.add_argument("--topics", type=int, default=500)
    arguments.add_argument("--copies", type=int, nargs="+", default=[1, 3, 10])
    options = arguments.parse_args()
    results = Results("scaling", options, ["numba"])
    for copies in options.copies:
        (tokens, sweeps, seconds), peak = in_new_process(fit_copies, copies, options)
        results.add(
            copies=copies,
            tokens=tokens,
            sweeps=sweeps,
            seconds=seconds,
            nanoseconds_a_token_a_sweep=1e9 * seconds / tokens / sweeps,
            peak_gb=peak / 1e9,
        )


if __name__ == "__main__":
    main()
