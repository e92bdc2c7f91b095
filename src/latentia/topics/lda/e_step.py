"""LDA's E step over shards: sample each document's topics afresh, with φ fixed.

A token takes topic k in proportion to φ_kw (α_k + n_dk), as in Mimno, Hoffman and Blei (2012),
"Sparse stochastic inference for latent Dirichlet allocation". In the last sweeps each token is
also shared among a few evenly spaced quantiles of that distribution. That is nearly as precise as
adding every topic's probability, and leaves the counts sparse.

Sixteen documents of about one length are sampled side by side, so that no draw waits for the last.
A document's draws depend on its row alone, not on its neighbours.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

from latentia.core.arrays import (
    FIXED_POINT,
    WIDTH,
    Counts,
    Csr,
    Floats,
    Integers,
    csr,
    offsets,
    padded,
)
from latentia.core.compute.allocation import empty, zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.simd import fill, load, locate_each, prefetch, store, uniform
from latentia.core.compute.simd import total as across
from latentia.topics.fitting.e_step import BY_TOPIC, SPARE, EStep, to_fixed_point

_SWEEPS, _WARM_SWEEPS = (5, 2), (3, 1)  # burn-in and kept; few, as the passes are averaged
_QUANTILES = 4  # a power of two, so that a token's shares are exact in fixed point
_SMALL = 0.5  # of an even share of the tokens, well before a topic is starved
_SPACING = np.float32((1 - 2**-22) / _QUANTILES)  # the last must not round up to 1
_CLOSED = 1e-12  # the α of a topic that a document may not use
_ROW_KEY = 0x2545F4914F6CDD1D  # large and odd, so that rows' random streams lie far apart


@dataclass(frozen=True)
class LdaEStep(EStep):
    """``prior`` is α. ``BY_TOPIC`` and ``SPARE`` sum the arguments of :func:`.priors.stepped`."""

    warm_up = 8
    sweeps: tuple[int, int] = _SWEEPS

    @staticmethod
    def keeps_own(n_documents: Floats, others: Floats) -> NDArray[np.bool_]:
        """Return the small topics, which would starve for the loss of a few long documents."""
        tokens = others.sum(axis=0)
        return np.asarray(tokens < _SMALL * tokens.mean())

    def prepared(self, smoothing: float, n_documents: Floats, warmed: float) -> Self:
        """Take fewer sweeps in the warm-up, whose high priors let them mix sooner."""
        return replace(self, sweeps=_WARM_SWEEPS) if warmed < 1 else self

    def confined(self, closed: Integers, opened: Integers) -> Self:
        """Take the closed topics' α away, and give the opened ones a count, as a chain does."""
        alpha = self.prior.copy()
        alpha[closed], alpha[opened] = _CLOSED, 1
        return replace(self, prior=alpha)

    def expect(self, counts: Counts, rows: Integers, total: Floats) -> Floats:
        """Add the topics of each document's last sweeps."""
        lengths = counts.sum(axis=1).astype(np.int64)
        starts = offsets(lengths)
        keys = self.key + rows.astype(np.int64) * _ROW_KEY
        documents = _shuffled(csr(counts), keys, starts), starts, np.argsort(-lengths), keys
        mass = self.prior.sum()
        logs = _sample(*documents, self.table, padded(self.prior), mass, *self.sweeps, total)
        total[SPARE] += to_fixed_point(digamma(lengths + mass) - digamma(mass)).sum()
        return logs


@kernel
def _shuffled(matrix: Csr, keys: Integers, starts: Integers) -> Integers:
    """Spell out each document's tokens, in a random order."""
    indptr, indices, data = matrix
    tokens = zeros(starts[-1] + 1, np.int32)
    for row in range(len(keys)):
        first, place = starts[row], 0
        for entry in range(indptr[row], indptr[row + 1]):
            for _ in range(int(data[entry])):
                other = first + int(np.float64(uniform(keys[row], -1 - place)) * (place + 1))
                tokens[first + place] = tokens[other]
                tokens[other] = indices[entry]
                place += 1
    return tokens


@kernel
def _sample(  # noqa: C901 (its steps are inner functions, since those are compiled in place)
    tokens: Integers,
    starts: Integers,
    order: Integers,
    keys: Integers,
    table: Floats,
    alpha: Floats,
    mass: float,
    burn_in: int,
    n_kept: int,
    total: Floats,
) -> Floats:
    """Gibbs-sample the documents from scratch, in ``order`` of falling length.

    The first sweep places the tokens one by one. Return their log predictive probability in it,
    summed for each document.
    """
    # Unsigned indices spare each access a check for a negative one.
    n_topics, width = total.shape[1], len(alpha)
    last = width - WIDTH
    share = 1 / _QUANTILES / n_kept
    logs = zeros(len(order), np.float64)
    topics = zeros(len(tokens), np.uint16)
    in_document = zeros((WIDTH, width), np.int32)
    sums, fractions = zeros(WIDTH * width, np.float32), zeros(WIDTH, np.float32)
    lanes, rests = empty(WIDTH, np.float32), empty(WIDTH, np.float32)
    firsts, lengths = zeros(WIDTH, np.int64), zeros(WIDTH, np.int64)
    own_keys = zeros(WIDTH, np.int64)

    def weigh(member: np.uint64, t: int, sweep: int) -> None:
        token = np.uint64(firsts[member] + t)
        running = fill(0)
        own = int(member) * width
        word, later = tokens[token] * width, tokens[token + np.uint64(1)] * width
        for k in range(0, width, WIDTH):
            prefetch(table, later + k)
            with_prior = load(in_document, own + k) + load(alpha, k)
            running = running + with_prior * load(table, word + k)
            store(sums, own + k, running)
        for k in range(0, n_topics if sweep >= burn_in else 0, 8):
            prefetch(total, tokens[token] * n_topics + k)
        fractions[member] = uniform(own_keys[member], sweep * lengths[member] + t)

    def topic_of(member: np.uint64) -> np.uint64:
        drawn, rest = int(lanes[member]), rests[member]
        row = int(member) * width + drawn
        for k in range(0, last, WIDTH):
            drawn += WIDTH * (sums[np.uint64(row + k)] <= rest)
        return np.uint64(min(drawn, n_topics - 1))

    def draw(size: int, t: int, is_kept: bool) -> None:
        """Take the quantiles of a sweep that is kept, and last the draw that moves the chain."""
        for part in range(_QUANTILES if is_kept else 0, -1, -1):
            points = load(fractions, 0)
            if part:
                points = (points + fill(np.float32(part - 1))) * fill(_SPACING)
            found = locate_each(sums, last, width, points)
            store(lanes, 0, found[0])
            store(rests, 0, found[1])
            for member in range(np.uint64(size)):
                token, topic = np.uint64(firsts[member] + t), topic_of(np.uint64(member))
                if part:
                    total[np.uint32(tokens[token]), topic] += share
                else:
                    topics[token] = topic
                    in_document[member, topic] += 1

    def release(member: int) -> None:
        """Empty a document, and add α_k (ψ(n_dk + α_k) − ψ(α_k)) a token at a time."""
        for token in range(firsts[member], firsts[member] + lengths[member]):
            k = topics[token]
            in_document[member, k] -= 1
            term = alpha[k] / (alpha[k] + np.float64(in_document[member, k]))
            total[BY_TOPIC, k] += np.rint(term * FIXED_POINT) / FIXED_POINT

    for first in range(0, len(order), WIDTH):
        n_members = min(WIDTH, len(order) - first)
        for place in range(n_members):
            row = order[first + place]
            firsts[place], own_keys[place] = starts[row], keys[row]
            lengths[place] = starts[row + 1] - starts[row]
        for number in range(burn_in + n_kept):
            n_active = n_members
            for at in range(lengths[0]):
                while lengths[n_active - 1] <= at:
                    n_active -= 1
                for place in range(n_active if number else 0):  # apart, so that no read waits
                    token = np.uint64(firsts[np.uint64(place)] + at)
                    in_document[np.uint64(place), topics[token]] -= 1
                for place in range(n_active):
                    weigh(np.uint64(place), at, number)
                for place in range(0 if number else n_active):
                    weight = across(load(sums, place * width + last))
                    logs[order[first + place]] += math.log(weight / (mass + at))
                draw(n_active, at, number >= burn_in)
        for place in range(n_members):
            release(place)
    return logs
