"""Time and peak memory of each family, at its usual size and at ten times that."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse

import latentia
from benchmarks.common import Results, in_new_process, newsgroups, parser, ptb, timed
from benchmarks.completion import problem
from benchmarks.large import write_copies
from latentia.matrices.files.reading import read_sheet


def topics(name, times, options):
    """Fit 50 topics to copies of the newsgroups counts."""
    train, kind = newsgroups(options.data)[0], getattr(latentia, name)
    kind(50, n_init=1).fit(train[:50])  # loads the kernels
    counts = scipy.sparse.vstack([train] * times, format="csr")
    _, seconds = timed(kind(50, n_init=1, random_state=0, n_jobs=options.threads).fit, counts)
    return f"{counts.sum():,.0f} tokens", seconds


def sentences(name, times, options):
    """Train a network of hidden size 128 for one epoch, on copies of the Penn Treebank."""
    warnings.simplefilter("ignore", latentia.LatentiaWarning)  # one epoch may leave z unused
    train, valid, _ = ptb(options.data)
    settings = {"hidden_size": 128, "max_epochs": 1, "random_state": 0, "n_jobs": options.threads}
    _, seconds = timed(getattr(latentia, name)(**settings).fit, list(train) * times, valid=valid)
    return f"{times * len(train):,} sentences", seconds


def vectors(name, times, options):
    """Count, and train for three epochs, on the text that ``main`` has written."""
    glove = latentia.GloVe(
        tokenizer="whitespace", n_epochs=3, random_state=0, n_jobs=options.threads
    )
    seconds = timed(glove.fit, options.text)[1]
    return f"{glove.fit_record.n_tokens:,} tokens, {glove.n_nonzeros_:,} non-zeros", seconds


def matrices(name, times, options):
    """Complete a matrix of rank 10, or MovieLens with its users repeated."""
    latentia.SVT().fit(np.ones((9, 9)))
    if name == "SVT":
        matrix = problem(5000 * times, 10, 6)[2]
    else:
        entries = read_sheet(options.data / "movielens" / "ratings.csv").entries()
        ratings = scipy.sparse.csr_array((entries.values, (entries.rows, entries.columns)))
        matrix = scipy.sparse.vstack([ratings] * times)
    # Repeated users would predict each other's held-out ratings, so λ is given.
    model = latentia.SVT() if name == "SVT" else latentia.SoftImpute(12 * times**0.5)
    return f"{matrix.nnz:,} entries", timed(model.set_params(n_jobs=options.threads).fit, matrix)[1]


FITS = {
    "Mixture": topics,
    "PLSA": topics,
    "LDA": topics,
    "SentenceVAE": sentences,
    "GloVe": vectors,
    "SVT": matrices,
    "SoftImpute": matrices,
}


def main():
    """Fit each model and size in a process of its own."""
    arguments = parser(__doc__)
    arguments.add_argument("--models", nargs="+", choices=FITS, default=list(FITS))
    options = arguments.parse_args()
    results = Results("growth", options, ["numba", "torch"])
    with tempfile.TemporaryDirectory() as folder:
        options.text = Path(folder, "text")
        for name in options.models:
            for times in (1, 10):
                if name == "GloVe":
                    write_copies(options.data, options.text, times)
                (size, seconds), peak = in_new_process(FITS[name], name, times, options)
                results.add(model=name, size=size, seconds=seconds, peak_gb=peak / 1e9)


if __name__ == "__main__":
    main()
