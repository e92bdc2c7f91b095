"""A document's expected tokens in each topic, by belief propagation between tokens and topics.

Dirichlet weights are θ = g / Σg for independent g_k ~ Gamma(α_k). So the posterior of the tokens'
topics is that of Π_k Gamma(g_k; α_k) · Π_t φ_z(w_t) g_z, in which topics meet only through tokens.
Token t takes topic k with probability q_tk = ρ_tk m_tk, where ρ_tk = φ_k(w_t) / Σ_j φ_j(w_t) m_tj,
and m_tk is the mean of g_k given the other tokens:

    p(g_k | all but t)  ∝  Gamma(g_k; α_k) · Π_{s ≠ t} (1 − q_sk + ρ_sk g_k).

The first rounds take m_tk = α_k + Σ_{s ≠ t} q_sk, which is the CVB0 of Asuncion, Welling, Smyth and
Teh (2009). That misses that under a small α_k a topic is either absent or has several tokens. So
the later rounds integrate over g_k, for the document's likeliest topics. The product is a
polynomial, and Gauss-Laguerre quadrature is exact for it while the topic has few tokens.
"""

import math

import numpy as np

from latentia.core.arrays import WIDTH, Csr, Floats, Integers
from latentia.core.compute.allocation import empty, zeros
from latentia.core.compute.jit import kernel, subroutine
from latentia.core.compute.simd import fill, load, prefetch, store, total

_NODES = 6  # of the quadrature, which is then exact for a topic with up to 10 tokens
_AMPLE = 10.0  # tokens, from which a topic is surely present, and its g is nearly normal
_LIKELY, _MOST_LIKELY = 0.2, 4 * WIDTH  # tokens for a topic to be integrated over, and how many are
_DAMPING = 0.2  # else two rivals for the same tokens take turns at having them all
#: Rounds end once no more tokens move than this times √n, the scale of the posterior's own spread.
_ROUGH, _FINE = 0.3, 0.07
_GROWTH = 3.0  # times 1 / √n: a topic that grows faster may yet take many tokens, however small
_MAX_ROUNDS = 100, 30
_ABOVE_ONE = np.float32(1 + 2**-21)  # so that rounding never leaves a difference below zero


def quadrature(alpha: Floats) -> Floats:
    """Return the nodes and the weights for each Gamma(α_k), as 2 × nodes × topics.

    They come from the eigenvectors of the Laguerre polynomials' recurrence (Golub and Welsch 1969).
    """
    steps = np.arange(_NODES)
    recurrence = np.zeros((len(alpha), _NODES, _NODES))
    recurrence[:, steps, steps] = alpha[:, None] + 2 * steps
    recurrence[:, steps[1:], steps[:-1]] = np.sqrt(steps[1:] * (alpha[:, None] + steps[:-1]))
    nodes, vectors = np.linalg.eigh(recurrence)
    return np.array([np.maximum(nodes.T, alpha / (2 * _NODES)), vectors[:, 0].T ** 2], np.float32)


@kernel
def expected_tokens(
    matrix: Csr, word_topic: Floats, alpha: Floats, rule: Floats, expected: Floats
) -> None:
    """Fill in each document's row of ``expected``. The next two have rows of whole vectors."""
    indptr, indices, data = matrix
    for row in range(len(expected)):
        entries = slice(indptr[row], indptr[row + 1])
        words, counts, tokens = indices[entries], data[entries], expected[row]
        root = 0.0
        for count in counts:
            root += count
        root = math.sqrt(root)
        shares, ratios, rough = _first_rounds(words, counts, word_topic, alpha, root)
        topics = _likeliest(rough, len(tokens))
        own_shares = zeros((len(words), -(-len(topics) // WIDTH) * WIDTH), np.float32)
        own_ratios = zeros(own_shares.shape, np.float32)
        for t in range(len(words)):
            for j, k in enumerate(topics):
                own_shares[t, j] = shares[t, k]
                own_ratios[t, j] = ratios[t] * word_topic[np.uint32(words[t]), k]
        own, scales = _later_rounds(counts, own_shares, own_ratios, topics, alpha, rule, root)
        others = zeros(len(alpha), np.float32)
        for t in range(len(words)):
            scale = fill(np.float32(counts[t] * scales[t]))
            for k in range(0, len(alpha), WIDTH):
                store(others, k, load(others, k) + scale * load(shares, t * len(alpha) + k))
        for k in range(len(tokens)):
            tokens[k] = others[k]
        for j, k in enumerate(topics):
            tokens[k] = own[j]


@subroutine
def _first_rounds(
    words: Integers, counts: Floats, word_topic: Floats, alpha: Floats, root: float
) -> tuple[Floats, Floats, Floats]:
    """Return CVB0's q, each word's ρ_tk / φ_k(w_t), and each topic's tokens."""
    width = len(alpha)
    shares, ratios = zeros((len(words), width), np.float32), empty(len(words), np.float32)
    means, tokens = empty(width, np.float32), zeros(width, np.float32)
    for word in words:
        for k in range(0, width, WIDTH):
            prefetch(word_topic, word * width + k)
    for _ in range(_MAX_ROUNDS[0]):
        for k in range(0, width, WIDTH):
            store(means, k, load(alpha, k) + load(tokens, k) * fill(_ABOVE_ONE))
            store(tokens, k, fill(0))
        for t in range(len(words)):
            at, word, mass = t * width, words[t] * width, fill(0)
            for k in range(0, width, WIDTH):
                weight = load(word_topic, word + k) * (load(means, k) - load(shares, at + k))
                store(shares, at + k, weight)
                mass = mass + weight
            ratios[t] = np.float32(1) / total(mass)
            ratio, count = fill(ratios[t]), fill(np.float32(counts[t]))
            for k in range(0, width, WIDTH):
                share = load(shares, at + k) * ratio
                store(shares, at + k, share)
                store(tokens, k, load(tokens, k) + count * share)
        moved, n_growing = np.float32(0), 0
        for k in range(width):
            gain = alpha[k] + tokens[k] - means[k]
            moved += abs(gain)
            n_growing += gain * root > _GROWTH * means[k]
        if moved <= _ROUGH * root and not n_growing:
            break
    return shares, ratios, tokens


@subroutine
def _likeliest(tokens: Floats, n_topics: int) -> Integers:
    """Return the topics with the most tokens: enough whole vectors of them for all the likely."""
    n_likely = 0
    for k in range(n_topics):
        n_likely += tokens[k] > _LIKELY
    size = min(n_topics, _MOST_LIKELY, (n_likely // WIDTH + 1) * WIDTH)
    topics = zeros(size, np.uint32)
    for k in range(n_topics):
        place = min(k, size)
        while place and tokens[topics[place - 1]] < tokens[k]:
            if place < size:
                topics[place] = topics[place - 1]
            place -= 1
        if place < size:
            topics[place] = k
    return topics


@subroutine
def _later_rounds(
    counts: Floats,
    shares: Floats,
    ratios: Floats,
    topics: Integers,
    alpha: Floats,
    rule: Floats,
    root: float,
) -> tuple[Floats, Floats]:
    """Update q and ρ of some topics. Return their tokens, and each word's factor for other q."""
    width = shares.shape[1]
    tokens, squares = zeros(width, np.float32), zeros(width, np.float32)
    rest, scales = empty(len(counts), np.float32), empty(len(counts), np.float32)
    for t in range(len(counts)):
        mass, count = fill(0), fill(np.float32(counts[t]))
        for j in range(0, width, WIDTH):
            share = load(shares, t * width + j)
            mass = mass + share
            store(tokens, j, load(tokens, j) + count * share)
            store(squares, j, load(squares, j) + count * share * share)
        rest[t], scales[t] = max(np.float32(0), np.float32(1) - total(mass)), 1
    for _ in range(_MAX_ROUNDS[1]):
        nodes, weights = _integrated(counts, shares, ratios, topics, rule)
        damping = _settled(nodes, weights, topics, alpha, tokens, squares)
        before, tokens, squares = tokens, zeros(width, np.float32), zeros(width, np.float32)
        for t in range(len(counts)):
            mass = fill(0)
            for j in range(0, width, WIDTH):
                old, ratio = load(shares, t * width + j), load(ratios, t * width + j)
                above = below = fill(0)
                for i in range(_NODES):
                    node = load(nodes, i * width + j)
                    without = load(weights, i * width + j) / (fill(_ABOVE_ONE) - old + ratio * node)
                    above, below = above + without * node, below + without
                share = ratio * above / below
                share = share + load(damping, j) * (old - share)
                store(shares, t * width + j, share)
                mass = mass + share
            scale = np.float32(1) / (total(mass) + rest[t] * scales[t])
            scales[t] *= scale
            count = fill(np.float32(counts[t]))
            for j in range(0, width, WIDTH):
                share = load(shares, t * width + j) * fill(scale)
                store(shares, t * width + j, share)
                store(ratios, t * width + j, load(ratios, t * width + j) * fill(scale))
                store(tokens, j, load(tokens, j) + count * share)
                store(squares, j, load(squares, j) + count * share * share)
        moved = np.float32(0)
        for j in range(width):
            moved += abs(tokens[j] - before[j])
        if moved <= _FINE * root:
            break
    return tokens, scales


@subroutine
def _integrated(
    counts: Floats, shares: Floats, ratios: Floats, topics: Integers, rule: Floats
) -> tuple[Floats, Floats]:
    """Return each topic's nodes, and weights in proportion to p(g_k | all the tokens) at them."""
    width = shares.shape[1]
    nodes, weights = empty((_NODES, width), np.float32), empty((_NODES, width), np.float32)
    for i in range(_NODES):
        for j in range(width):
            k = topics[min(j, len(topics) - 1)]  # lanes beyond the last topic have no tokens
            nodes[i, j], weights[i, j] = rule[0, i, k], rule[1, i, k]
    for t in range(len(counts)):
        for j in range(0, width, WIDTH):
            absent = fill(_ABOVE_ONE) - load(shares, t * width + j)
            ratio = load(ratios, t * width + j)
            for _ in range(int(counts[t])):
                for i in range(_NODES):
                    at = i * width + j
                    store(weights, at, load(weights, at) * (absent + ratio * load(nodes, at)))
    return nodes, weights


@subroutine
def _settled(
    nodes: Floats, weights: Floats, topics: Integers, alpha: Floats, tokens: Floats, squares: Floats
) -> Floats:
    """Make each topic's weights sum to one, and return its damping.

    A topic beyond the quadrature's reach gets two nodes, with the mean and the variance of
    Laplace's approximation, in which log g_k has the precision α_k + Σ_t q_tk².
    """
    damping = zeros(len(tokens), np.float32)
    for j, k in enumerate(topics):
        mean, mass = alpha[k] + tokens[j], 0.0
        for i in range(_NODES):
            mass += weights[i, j]
        if mean <= _AMPLE and 0 < mass < np.inf:
            damping[j] = _DAMPING
            for i in range(_NODES):
                weights[i, j] /= mass
        else:
            spread = mean / math.sqrt(max(alpha[k] + squares[j], 2.0))
            for i in range(_NODES):
                nodes[i, j], weights[i, j] = mean + spread * (i % 2 * 2 - 1), 1 / _NODES
    return damping
