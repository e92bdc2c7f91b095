"""Unbiased topic weights when the topics were fitted, and how much those topics could differ.

Fitted topics have seen each document's own words, which makes documents look purer than they are.
So a token's *feature* u is p(k | w) as learned from all the other documents. If row k of the
confusion matrix M is the mean feature of topic k's tokens, a document's mean feature has
expectation θM, and

    θ̃ = ū M⁻¹

is unbiased. With known topics this is the estimator of ``unbiased_weights``.

M is measured on Gibbs chains that carry on from the model's topics. It is measured again after
refitting to random halves of the documents, whose spread is that of the whole sample (McCarthy
1969, "Pseudo-replication: half samples"). To first order, such a half moves any estimate b, a row
with a value for each topic, by −b (M* − M) M⁻¹.
"""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, Integers, normalised
from latentia.core.compute.executor import executor_for
from latentia.core.compute.threads import ThreadPool
from latentia.effects.refits.chains import AdmixtureChain
from latentia.effects.refits.features import Features
from latentia.topics.measures.unmixing import word_shares

_SETTLING = 32  # sweeps of a chain, before it is sampled
_SAMPLES = 12  # of a chain's topics, two sweeps apart
_HALVES = 20  # their spread then has 19 degrees of freedom
_REFITTING = 8  # sweeps for each half, which starts from a settled chain
#: In a corpus of fewer tokens, one long chain would wander off to other topics, so it gets several.
_AMPLE_TOKENS = 120_000
_MOST_CHAINS = 6
_MOST_EFFORT = 1.5  # the factor by which such a corpus gets more halves, and longer refits
_LEARN_EVERY = 4  # sweeps, since an update of the priors counts all the tokens again
LEAST_TOKENS = 5.0  # for a topic to be measured


@dataclass(frozen=True)
class Unmixed:
    """Documents' unbiased topic weights, with NaN for a topic that has too few tokens."""

    weights: Floats
    #: Halves × topics × topics. An estimate b moves by ``b @ shifts[r]`` in half r.
    shifts: Floats
    #: For each topic, the correlation over tokens of the model's p(k | w) with the refitted one.
    refit_similarity: Floats


@dataclass(frozen=True)
class _Halves:
    """What the refits to random halves share, and so what a cluster is sent once."""

    chains: list[AdmixtureChain]
    features: Features
    clusters: Integers
    n_sweeps: int

    def confusion(self, job: tuple[int, np.random.Generator]) -> Floats:
        """Return M, after one of the chains has carried on in a random half of the clusters."""
        number, rng = job
        part = copy.copy(self.chains[number % len(self.chains)])
        part.keep(rng.permutation(self.clusters.max() + 1)[self.clusters] % 2, rng)
        with ThreadPool(1) as alone:
            _run(part, self.n_sweeps if len(part.topics) else 0, alone, 4 * _LEARN_EVERY)
        ones = np.ones(len(part.topics))
        return _confusion(self.features.sums(part.entries, part.topics, ones, part.n_topics))


def refit(
    chain: AdmixtureChain,
    counts: Counts,
    others: Counts,
    topic_word: Floats,
    clusters: Integers,
    rng: np.random.Generator,
    n_jobs: int | None,
    client: Any = None,
) -> Unmixed:
    """Return the weights of the chain's documents, ``counts``, followed by those of ``others``.

    ``clusters`` numbers the chain's documents, so that those which belong together stay together.
    """
    n_chains = int(np.clip(_AMPLE_TOKENS / counts.sum(), 1, _MOST_CHAINS))
    effort = min(np.sqrt(n_chains), _MOST_EFFORT)
    n_halves = round(_HALVES * effort)
    samples = np.empty((n_chains, _SAMPLES, len(chain.topics)), np.uint16)
    ends = []
    with (
        ThreadPool(n_jobs) as workers,
        executor_for(client, workers) as executor,
        progress.task("Refitting", n_chains + n_halves) as advance,
    ):
        for kept in samples:
            chain.restart()
            _run(chain, _SETTLING, workers)
            for sample in kept:
                chain.step(workers)
                chain.step(workers)
                sample[:] = chain.topics
            ends.append(chain.settled())
            advance(1)
        prior = np.outer(chain.strength, chain.shares)
        features = Features.of(counts, chain.entries, samples.reshape(-1, len(chain.topics)), prior)
        shared = _Halves(ends, features, clusters, round(_REFITTING * effort))
        halves = []
        for half in executor.map_shared(_Halves.confusion, shared, enumerate(rng.spawn(n_halves))):
            halves.append(half)
            advance(1)

    own, by_word = features.own.tocoo(), normalised(features.table)
    sums = features.sums(own.row, own.col, own.data, chain.n_topics)
    used = np.flatnonzero(sums.sum(axis=1) >= LEAST_TOKENS)
    inverse = np.zeros_like(sums)
    inverse[np.ix_(used, used)] = np.linalg.pinv(_confusion(sums)[np.ix_(used, used)], 1e-6)
    by_document = features.sums(
        np.arange(counts.nnz), counts.tocoo().row, counts.data, len(clusters)
    )
    totals = np.vstack([by_document, others @ by_word])
    weights = totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-300) @ inverse
    weights[:, np.setdiff1d(np.arange(len(sums)), used)] = np.nan
    moved = np.ma.masked_invalid(halves)
    shifts = -(moved - moved.mean(axis=0)).filled(0) @ inverse
    start = word_shares(topic_word, chain.shares)
    return Unmixed(weights, shifts, _correlations(start, by_word, counts.sum(axis=0)))


def _run(
    chain: AdmixtureChain, n_sweeps: int, workers: ThreadPool, learn_every: int = _LEARN_EVERY
) -> None:
    for sweep in range(n_sweeps):
        if sweep % learn_every == learn_every // 2:
            chain.learn()
        chain.step(workers)


def _confusion(sums: Floats) -> Floats:
    """Turn each topic's summed features into their mean, which is NaN for a topic with none."""
    sizes = sums.sum(axis=1, keepdims=True)
    return np.asarray(sums / np.where(sizes > 0, sizes, np.nan))


def _correlations(first: Floats, second: Floats, frequencies: Floats) -> Floats:
    weights = normalised(frequencies)
    a, b = first - weights @ first, second - weights @ second
    return np.asarray(weights @ (a * b) / np.sqrt((weights @ a**2) * (weights @ b**2) + 1e-300))
