"""Sharpen a consensus, which is as blurred as the short runs were, by EM in single precision.

EM adds no noise of its own, so it brings no accident back.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from latentia.core.arrays import Counts, Floats, normalised, padded
from latentia.core.compute.threads import ThreadPool
from latentia.text.counts import row_shards
from latentia.topics.inference.mixing import gradient

_FOLDING_STEPS = 5  # which are enough to start from
_FLOOR = 1e-15  # a product of two such values is still a normal float32
_BETA, _ALPHA = 0.05, 0.1  # about what LDA learns of most text
_SHARD_ENTRIES = 50_000  # enough work to be worth handing to a thread
STEPS = 8  # of EM, after which one more adds about half a percent to what the topics gain


def _gradients(counts: Counts, workers: ThreadPool | None) -> Callable[[Floats, Floats], Floats]:
    """Return :func:`.mixing.gradient` of these counts, on every thread."""
    if workers is None or workers.count == 1:
        return partial(gradient, counts)
    parts = row_shards(counts, _SHARD_ENTRIES)

    def of(own: Floats, other: Floats) -> Floats:
        def shard(rows: slice) -> Floats:
            return gradient(counts, own[rows], other, np.arange(rows.start, rows.stop))

        return np.vstack(list(workers.map(shard, parts)))

    return of


def rough_weights(
    counts: Counts, word_topic: Floats, smoothing: Floats, workers: ThreadPool | None = None
) -> Floats:
    """Return θ after a few EM steps, with a smoothing for each topic."""
    n_topics = len(smoothing)
    of_documents = _gradients(counts.astype(np.float32, copy=False), workers)
    table, prior = padded(word_topic + _FLOOR), padded(smoothing + _FLOOR)
    weights = padded(np.ones((counts.shape[0], n_topics), np.float32))
    for _ in range(_FOLDING_STEPS):
        weights *= of_documents(weights, table)
        weights += prior
    return normalised(weights[:, :n_topics])


def settled(
    counts: Counts,
    tokens: Floats,
    n_steps: int = STEPS,
    beta: float = _BETA,
    alpha: float = _ALPHA,
    workers: ThreadPool | None = None,
) -> tuple[Floats, Floats]:
    """Return θ and the words × topics tokens, after some EM steps from the given tokens."""
    counts, n_topics = counts.astype(np.float32, copy=False), tokens.shape[1]
    phi = padded(normalised(tokens.T, plus=beta + _FLOOR).T + _FLOOR)
    theta = padded(rough_weights(counts, phi[:, :n_topics], np.full(n_topics, alpha), workers))
    if not n_steps:  # which spares transposing the counts
        return theta[:, :n_topics], tokens
    of_documents, of_words = _gradients(counts, workers), _gradients(counts.T.tocsr(), workers)
    betas, alphas = (padded(np.full(n_topics, prior + _FLOOR)) for prior in (beta, alpha))
    for _ in range(n_steps):
        tokens = of_words(phi, theta)
        tokens *= phi
        np.add(tokens, betas, out=phi)
        phi /= phi.sum(axis=0) + _FLOOR
        phi += _FLOOR
        theta *= of_documents(theta, phi)
        theta += alphas
        theta /= theta.sum(axis=1, keepdims=True)
    return theta[:, :n_topics], tokens[:, :n_topics]
