"""Each LDA tool as a series of fits. Loading the corpus into a tool is not on its clock."""

import warnings
from typing import NamedTuple

import numpy as np

import latentia
from benchmarks.common import timed

PARTICLES = 128


class Fit(NamedTuple):
    """A tool's topics and document prior after some passes."""

    passes: int
    seconds: float
    topic_word: np.ndarray
    doc_topic_prior: np.ndarray
    shares: np.ndarray | None = None  # of the training tokens


def fit_latentia(counts, n_topics, threads, **settings):
    """Fit once, after a small fit that loads the kernels."""
    with warnings.catch_warnings(action="ignore"):  # so few documents starve topics
        latentia.LDA(n_topics, n_jobs=threads).fit(counts[:50])
    lda, seconds = timed(latentia.LDA(n_topics, n_jobs=threads, **settings).fit, counts)
    shares = lda.fitted_topics().shares
    return Fit(lda.n_iter_, seconds, lda.topic_word_, lda.doc_topic_prior_, shares)


def fit_tomotopy(counts, n_topics, threads, sweeps, eta=0.01, seed=0):
    """Run one chain, and yield its state after each number of sweeps."""
    import tomotopy

    model = tomotopy.LDAModel(k=n_topics, eta=eta, seed=seed)
    for start, stop in zip(counts.indptr, counts.indptr[1:], strict=False):
        tokens = np.repeat(counts.indices[start:stop], counts.data[start:stop].astype(int))
        model.add_doc(list(map(str, tokens)))
    spent = 0.0
    for total in sweeps:
        spent += timed(model.train, total - model.global_step, workers=threads)[1]
        # tomotopy has no column for a word that it never saw. Its prior gives one weight eta.
        topic_word = np.full((n_topics, counts.shape[1]), eta)
        columns = [int(word) for word in model.used_vocabs]
        for topic in range(n_topics):
            topic_word[topic, columns] = model.get_topic_word_dist(topic, normalize=False)
        tokens = np.array(model.get_count_by_topics(), float)
        yield Fit(total, spent, topic_word, np.array(model.alpha), tokens / tokens.sum())


def fit_scikit_learn(counts, n_topics, threads, passes):
    """Fit by batch variational Bayes, the default."""
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(n_topics, max_iter=passes, n_jobs=threads, random_state=0)
    _, seconds = timed(model.fit, counts)
    return Fit(passes, seconds, model.components_, np.full(n_topics, model.doc_topic_prior_))


def fit_gensim(counts, n_topics, threads, passes):
    """Fit by online variational Bayes, with a worker process for each thread."""
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaMulticore

    corpus = list(Sparse2Corpus(counts, documents_columns=False))
    words = {column: str(column) for column in range(counts.shape[1])}
    settings = {"workers": threads, "passes": passes, "eval_every": None, "random_state": 0}
    model, seconds = timed(LdaMulticore, corpus, n_topics, words, **settings)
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
