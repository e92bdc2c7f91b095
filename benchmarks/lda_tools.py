"""Each LDA tool as a series of fits, on one thread and in CPU seconds.

Loading the corpus into a tool is not on its clock.
"""

import tempfile
import warnings
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.io

import latentia
from benchmarks.common import cpu_timed, run_r, timed

PARTICLES = 128


class Fit(NamedTuple):
    """A tool's topics and document prior after some passes."""

    passes: int
    seconds: float
    topic_word: np.ndarray
    doc_topic_prior: np.ndarray
    topic_word_prior: float | None = None
    shares: np.ndarray | None = None  # of the training tokens


def _spelled_out(counts):
    """Yield each document's tokens, named by their columns."""
    for start, stop in pairwise(counts.indptr):
        repeats = counts.data[start:stop].astype(int)
        yield list(map(str, np.repeat(counts.indices[start:stop], repeats)))


def fit_latentia(counts, n_topics, **settings):
    """Fit a single run, as the other tools do, after a small fit that loads the kernels."""
    with warnings.catch_warnings(action="ignore"):  # so few documents starve topics
        latentia.LDA(n_topics, max_iter=20, n_init=1, n_jobs=1).fit(counts[:50])
        lda, seconds = cpu_timed(latentia.LDA(n_topics, n_init=1, n_jobs=1, **settings).fit, counts)
    priors = lda.doc_topic_prior_, lda.topic_word_prior_
    return Fit(lda.n_iter_, seconds, lda.topic_word_, *priors, lda.fitted_topics().shares)


def fit_warplda(counts, n_topics, sweeps, alpha, beta):
    """Fit by R's text2vec, whose priors are fixed and the same for every topic."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "counts.mtx"), Path(folder, "topics")
        scipy.io.mmwrite(source, counts)
        seconds = float(run_r("warplda.R", source, target, n_topics, sweeps, alpha, beta))
        topic_word = np.fromfile(target).reshape(-1, n_topics).T + beta
    return Fit(sweeps, seconds, topic_word, np.full(n_topics, alpha), beta)


def fit_topica(counts, n_topics, sweeps, sampler, alpha, beta):
    """Start from the given priors. topica learns them, and takes further sweeps to average."""
    import topica

    corpus = topica.Corpus.from_documents([tokens for tokens in _spelled_out(counts) if tokens])
    settings = {"alpha_sum": alpha * n_topics, "beta": beta, "sampler": sampler, "num_threads": 1}
    model = topica.LDA(n_topics, seed=0, **settings)
    _, seconds = cpu_timed(model.fit, corpus, iters=sweeps, keep_theta_draws=False, progress=False)
    # A word that it never saw gets each topic's least probability, which is that of no tokens.
    topic_word = np.repeat(np.min(model.topic_word, axis=1, keepdims=True), counts.shape[1], axis=1)
    topic_word[:, list(map(int, model.vocabulary))] = model.topic_word
    return Fit(sweeps, seconds, topic_word, np.array(model.alpha))


def fit_tomotopy(counts, n_topics, sweeps, eta=0.01, seed=0, threads=None):
    """Run one chain, and yield its state after each number of sweeps.

    With ``threads``, the seconds are those of the wall clock.
    """
    import tomotopy

    model = tomotopy.LDAModel(k=n_topics, eta=eta, seed=seed)
    for tokens in _spelled_out(counts):
        model.add_doc(tokens)
    spent = 0.0
    for total in sweeps:
        clock = timed if threads else cpu_timed
        spent += clock(model.train, total - model.global_step, workers=threads or 1)[1]
        # tomotopy has no column for a word that it never saw. Its prior gives one weight eta.
        topic_word = np.full((n_topics, counts.shape[1]), eta)
        columns = [int(word) for word in model.used_vocabs]
        for topic in range(n_topics):
            topic_word[topic, columns] = model.get_topic_word_dist(topic, normalize=False)
        tokens = np.array(model.get_count_by_topics(), float)
        yield Fit(total, spent, topic_word, np.array(model.alpha), eta, tokens / tokens.sum())


def fit_scikit_learn(counts, n_topics, passes):
    """Fit by batch variational Bayes, the default."""
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(n_topics, max_iter=passes, random_state=0)
    _, seconds = cpu_timed(model.fit, counts)
    return Fit(passes, seconds, model.components_, np.full(n_topics, model.doc_topic_prior_))


def fit_gensim(counts, n_topics, passes):
    """Fit by online variational Bayes."""
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    corpus = list(Sparse2Corpus(counts, documents_columns=False))
    words = {column: str(column) for column in range(counts.shape[1])}
    settings = {"passes": passes, "eval_every": None, "random_state": 0}
    model, seconds = cpu_timed(LdaModel, corpus, n_topics, words, **settings)
    return Fit(passes, seconds, model.get_topics(), model.alpha)


def as_model(fit, vocabulary=None):
    """Return any tool's topics as a model, so that all are scored in the same way."""
    topic_word = fit.topic_word.astype(np.float64)
    topic_word /= topic_word.sum(axis=1, keepdims=True)
    return latentia.LDA.from_parameters(topic_word, fit.doc_topic_prior, vocabulary)


def perplexity(fit, test, threads):
    """Return the particle filter's upper bound on the perplexity of some counts."""
    settings = {"n_samples": PARTICLES, "n_jobs": threads}
    return latentia.log_likelihood(as_model(fit), test, "particle", **settings).perplexity
