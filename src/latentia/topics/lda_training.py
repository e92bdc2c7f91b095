"""From a Gibbs chain to LDA's parameters: warm up, learn the priors, average the samples.

During the warm-up both priors are held high. That flattens the posterior, so words move between
topics freely and the chain settles in a better mode. Its first half also has spare topics (see
:mod:`latentia.topics.fitting.merging`). Afterwards the priors follow the chain (stochastic EM), and the
topics are an average over sweeps, which predicts better than any one sweep.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from latentia.core.arrays import Floats, Integers, padded_zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.threads import ThreadPool
from latentia.core.storage.snapshot import attributes
from latentia.topics.fitting.merging import merge
from latentia.topics.lda.gibbs import Chain
from latentia.topics.lda.priors import document_histogram, word_histogram

WARM_UP = 100  # sweeps
WINDOW = 4  # measurements of the objective that the stopping rule looks back over
_MEASURE_EVERY = 10
_AVERAGE_EVERY = 2
# Warm priors add this share of the tokens as pseudo-counts, but at most this much to a cell.
_WARM_SHARE = 0.2
_WARM_MAX_ALPHA, _WARM_MAX_BETA = 1.0, 0.3
_BATCH_WARM_UP, _BATCH_SWEEPS = 20, 21
_BATCH_WARM_BETA = 0.2  # high enough for a batch to move a word out of its earlier topics


def warm_priors(chain: Chain, n_topics: int) -> tuple[Floats, float]:
    """Return the priors for the warm-up, which scale with the data."""
    per_topic = _WARM_SHARE * len(chain.topics) / n_topics
    alpha = min(_WARM_MAX_ALPHA, per_topic / np.count_nonzero(chain.lengths))
    return np.full(n_topics, alpha), min(_WARM_MAX_BETA, per_topic / len(chain.word_topic))


def faded(word_counts: Floats, share: float, rng: np.random.Generator) -> Integers:
    """Return earlier batches' counts as whole numbers, discounted for a batch with this share.

    Early batches were assigned under the worst topics, so they count for less: the weight of batch
    i ends up in proportion to i. Rounding at random keeps the expectation.
    """
    kept = word_counts * (1 - share)
    return np.asarray(kept + rng.random(kept.shape, np.float32), np.int32)


class GibbsSampler:
    """A chain with its priors and the running mean of its word counts.

    ``learn`` says whether α and β follow the chain. The first ``n_seeded`` topics stay first.
    """

    def __init__(
        self,
        chain: Chain,
        priors: tuple[Floats, float],
        learn: tuple[bool, bool],
        workers: ThreadPool,
        warm_up: int = 0,
        n_seeded: int = 0,
    ) -> None:
        self.chain, (self.alpha, self.beta), self._workers = chain, priors, workers
        self._learn_alpha, self._learn_beta = learn
        self._warm_up, self._n_seeded = warm_up, n_seeded
        self._mean = padded_zeros(len(chain.word_topic), len(self.alpha), np.float32)

    def take(self, number: int) -> float | None:
        """Sweep once. Now and then, return log p(words, topics) per token."""
        chain = self.chain
        if number == self._warm_up // 2:
            self._merge_spares()
        if number >= self._warm_up:
            return self._averaged_sweep(number - self._warm_up)
        alpha, beta = warm_priors(chain, chain.n_topics)
        if number >= self._warm_up // 2:
            alpha, beta = np.maximum(self.alpha, alpha), max(self.beta, beta)
        chain.sweep(alpha, beta, self._workers)
        return None

    def state(self) -> dict[str, Any]:
        """Return all that sweeps change."""
        return {"chain": self.chain.state(), **attributes(self, "alpha beta _mean")}

    def restore(self, state: dict[str, Any]) -> None:
        """Undo :meth:`state`."""
        self.chain.restore(state["chain"])
        self.alpha, self.beta = state["alpha"].reshape(self.alpha.shape), float(state["beta"])
        self._mean[:] = state["_mean"]

    def _merge_spares(self) -> None:
        chain, n_topics, n_seeded = self.chain, len(self.alpha), self._n_seeded
        tables = chain.doc_topic, chain.word_topic
        _, ranks = merge(*tables, chain.n_topics, n_topics, self._workers, n_seeded)
        places = np.arange(n_topics, dtype=np.uint16)  # the largest topic gets the largest α
        places[n_seeded:] = n_seeded + np.argsort(-self.alpha[n_seeded:], kind="stable")
        chain.assign(places[ranks][chain.topics], n_topics, chain.earlier)

    def _averaged_sweep(self, number: int) -> float | None:
        self.chain.sweep(self.alpha, self.beta, self._workers)
        if number % _AVERAGE_EVERY == 0:
            # Sample i has weight i, so the unsettled start fades without a cut-off to choose.
            share = np.float32(2 / (number // _AVERAGE_EVERY + 2))
            _blend(self._mean, self.chain.word_topic, share)
        return self._update_priors() if number % _MEASURE_EVERY == 0 else None

    def absorb(self, share: float) -> None:
        """Fit a batch against earlier counts. α moves less, the smaller the batch's ``share``."""
        before = self.alpha
        for _ in range(_BATCH_WARM_UP):
            self.chain.sweep(self.alpha, max(self.beta, _BATCH_WARM_BETA), self._workers)
        for number in range(_BATCH_SWEEPS):
            self._averaged_sweep(number)
        if self._learn_alpha:
            self.alpha = before + np.sqrt(share) * (self.alpha - before)

    def _update_priors(self) -> float:
        documents = document_histogram(self.chain.doc_topic, self.chain.lengths)
        words = word_histogram(self.chain.word_topic, self.chain.totals)
        if self._learn_alpha:
            self.alpha = documents.improve(self.alpha)
        if self._learn_beta:
            self.beta = float(words.improve(np.array([self.beta]))[0])
        joint = documents.log_likelihood(self.alpha) + words.log_likelihood(np.array([self.beta]))
        return joint / len(self.chain.topics)

    def word_counts(self) -> Floats:
        """Return the expected words × topics counts."""
        return self.chain.by_word(self._mean)


@kernel
def _blend(mean: Floats, table: Integers, share: np.float32) -> None:
    for row in range(mean.shape[0]):
        for topic in range(mean.shape[1]):
            mean[row, topic] += share * (np.float32(table[row, topic]) - mean[row, topic])
