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

import numpy as np
from scipy.sparse import csr_array

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, Integers, normalised
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import prefetch
from latentia.core.compute.threads import ThreadPool
from latentia.effects.refits.chains import AdmixtureChain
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
_AHEAD = 12  # tokens, whose features are fetched from memory meanwhile
LEAST_TOKENS = 5.0  # for a topic to be measured


@dataclass(frozen=True)
class Unmixed:
    """Documents' unbiased topic weights, with NaN for a topic that has too few tokens."""

    weights: Floats
    #: Halves × topics × topics. An estimate b moves by ``b @ shifts[r]`` in half r.
    shifts: Floats
    #: For each topic, the correlation over tokens of the model's p(k | w) with the refitted one.
    refit_similarity: Floats


def refit(
    chain: AdmixtureChain,
    counts: Counts,
    others: Counts,
    topic_word: Floats,
    clusters: Integers,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> Unmixed:
    """Return the weights of the chain's documents, ``counts``, followed by those of ``others``.

    ``clusters`` numbers the chain's documents, so that those which belong together stay together.
    """
    n_chains = int(np.clip(_AMPLE_TOKENS / counts.sum(), 1, _MOST_CHAINS))
    effort = min(np.sqrt(n_chains), _MOST_EFFORT)
    n_halves = round(_HALVES * effort)
    own = np.zeros((counts.nnz, chain.n_topics), np.float32)
    ends = []
    with ThreadPool(n_jobs) as workers, progress.task("Refitting", n_chains + n_halves) as advance:
        for _ in range(n_chains):
            chain.restart()
            _run(chain, _SETTLING, workers)
            for _ in range(_SAMPLES):
                chain.step(workers)
                chain.step(workers)
                _tally(chain.entries, chain.topics, own)
            ends.append(copy.copy(chain))
            advance(1)
        own /= n_chains * _SAMPLES
        features, by_word = _features(chain, counts, own)

        def of_half(job: tuple[int, np.random.Generator]) -> Floats:
            number, seed = job
            part = copy.copy(ends[number % n_chains])
            part.keep(seed.permutation(clusters.max() + 1)[clusters] % 2, seed)
            if not len(part.topics):
                return np.full((len(topic_word),) * 2, np.nan)
            with ThreadPool(1) as alone:
                _run(part, round(_REFITTING * effort), alone, 4 * _LEARN_EVERY)
            return _confusion(_sum_by_topic(part.entries, part.topics, features))

        halves = []
        for confusion in workers.map(of_half, enumerate(rng.spawn(n_halves))):
            halves.append(confusion)
            advance(1)

    sums = np.asarray(own.T @ features, np.float64)
    used = np.flatnonzero(sums.sum(axis=1) >= LEAST_TOKENS)
    inverse = np.zeros_like(sums)
    inverse[np.ix_(used, used)] = np.linalg.pinv(_confusion(sums)[np.ix_(used, used)], 1e-6)
    by_document = csr_array((counts.data, np.arange(counts.nnz), counts.indptr))
    totals = np.vstack([by_document.astype(np.float32) @ features, others @ by_word])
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


def _features(chain: AdmixtureChain, counts: Counts, own: Floats) -> tuple[Floats, Floats]:
    """Return p(k | w) for each entry without its own document, and for each word with all."""
    ones = np.ones(counts.nnz, np.float32), counts.indices, np.arange(counts.nnz + 1)
    table = csr_array(ones, (counts.nnz, counts.shape[1])).T @ own
    prior = np.outer(chain.strength, chain.shares).astype(np.float32)
    return _leave_out(counts.indices, table, own, prior), normalised(table + prior)


def _confusion(sums: Floats) -> Floats:
    """Turn each topic's summed features into their mean, which is NaN for a topic with none."""
    sizes = sums.sum(axis=1, keepdims=True)
    return np.asarray(sums / np.where(sizes > 0, sizes, np.nan))


def _correlations(first: Floats, second: Floats, frequencies: Floats) -> Floats:
    weights = normalised(frequencies)
    a, b = first - weights @ first, second - weights @ second
    return np.asarray(weights @ (a * b) / np.sqrt((weights @ a**2) * (weights @ b**2) + 1e-300))


@kernel
def _tally(entries: Integers, topics: Integers, own: Floats) -> None:
    for token in range(len(topics)):
        own[entries[token], topics[token]] += 1


@kernel
def _leave_out(words: Integers, table: Floats, own: Floats, prior: Floats) -> Floats:
    features = np.empty_like(own)
    for entry in range(len(words)):
        word, total = words[entry], np.float32(0)
        for k in range(own.shape[1]):
            features[entry, k] = max(table[word, k] - own[entry, k], 0) + prior[word, k]
            total += features[entry, k]
        for k in range(own.shape[1]):
            features[entry, k] /= total
    return features


@kernel
def _sum_by_topic(entries: Integers, topics: Integers, features: Floats) -> Floats:
    sums = zeros((features.shape[1], features.shape[1]), np.float64)
    for token in range(len(topics)):
        later = entries[min(token + _AHEAD, len(topics) - 1)] * len(sums)
        for k in range(0, len(sums) + 15, 16):
            prefetch(features, later + min(k, len(sums) - 1))
        total, row = sums[topics[token]], features[entries[token]]
        for k in range(len(row)):
            total[k] += row[k]
    return sums
