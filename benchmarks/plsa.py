"""How soon pLSA reaches the training loss of scikit-learn's KL NMF after 200 iterations."""

import numpy as np
from sklearn.decomposition import NMF
from threadpoolctl import threadpool_limits

import latentia
from benchmarks.common import Results, newsgroups, parser, timed
from latentia.core.compute.threads import ThreadPool
from latentia.core.resuming import open_checkpoint
from latentia.text.documents import Documents
from latentia.text.lexicon import Lexicon
from latentia.topics.fitting.loop import FitContext


def kl_loss(counts, documents, topics):
    """Return Σ n log(n / m) − n + m, for m = documents @ topics."""
    entries, total = counts.tocoo(), documents.sum(axis=0) @ topics.sum(axis=1)
    for part in np.array_split(np.arange(entries.nnz), 50):
        n = entries.data[part]
        m = np.einsum("ik,ki->i", documents[entries.row[part]], topics[:, entries.col[part]])
        total += np.sum(n * np.log(n / np.maximum(m, 1e-300)) - n)
    return float(total)


def fit_plsa(counts, n_topics, steps, threads):
    """Return the seconds of a fit, and the loss of the two tables that it ends with."""
    settings = {"smoothing": 0, "max_iter": steps, "tol": 0, "random_state": 0, "n_jobs": threads}
    plsa = latentia.PLSA(n_topics, n_init=1, **settings)
    # `fit` keeps only the topics. This is the step of it that also returns the documents' table.
    with ThreadPool(threads) as workers:
        checkpoint, rng = open_checkpoint(plsa, None, False)
        context = FitContext(Lexicon([]), rng, workers, checkpoint)
        (tokens, *_), seconds = timed(plsa._fit, Documents(counts, []), context)
    return seconds, kl_loss(counts, tokens.astype(np.float64), plsa.topic_word_)


def main():
    """Fit NMF, then pLSA with more and more steps until it is as good."""
    arguments = parser(__doc__)
    arguments.add_argument("--topics", type=int, default=50)
    options = arguments.parse_args()
    train, _ = newsgroups(options.data)
    results = Results("plsa", options, ["numba", "scikit-learn"])
    nmf = NMF(options.topics, solver="mu", beta_loss="kullback-leibler", tol=0, random_state=0)
    with threadpool_limits(options.threads):
        documents, peer_seconds = timed(nmf.fit_transform, train)
    target = kl_loss(train, documents, nmf.components_)
    results.add(tool="NMF", steps=nmf.n_iter_, seconds=peer_seconds, loss=target, times_sooner=1.0)
    fit_plsa(train[:50], options.topics, 20, options.threads)
    for steps in (100, 150, 200, 250, 300, 400, 600, 1000):
        seconds, loss = fit_plsa(train, options.topics, steps, options.threads)
        sooner = peer_seconds / seconds if loss <= target else None
        results.add(tool="PLSA", steps=steps, seconds=seconds, loss=loss, times_sooner=sooner)
        if sooner:
            break


if __name__ == "__main__":
    main()
