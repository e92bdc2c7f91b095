"""LDA's exact likelihood and posterior mean, by dynamic programming over topic counts.

With θ integrated out of the model of Blei, Ng and Jordan (2003), token t, counted from 0, is w with
topic k with probability φ_kw (α_k + n_k) / (Σα + t), where n counts the topics so far. So n is a
Markov chain, and the forward algorithm sums over it. The last topic's count is implied by the
others, so one table of states, ordered by their sum, serves every step of every document.
"""

import math
from functools import cache, lru_cache
from itertools import count

import numpy as np
from scipy.special import comb

from latentia.core.arrays import Floats, Integers
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel

#: The most multiplications for one document: what costs no more than sampling, and the limit.
CHEAP = 4096
FEASIBLE = 3e9
_MAX_CELLS = 2e7  # in the table of states


def affordable(length: float, n_topics: int, budget: float) -> bool:
    """Return whether a document of this length takes no more than ``budget`` multiplications."""
    cells = float(comb(length + n_topics - 1, n_topics - 1)) * n_topics
    return cells <= _MAX_CELLS and cells * length / n_topics <= budget


@cache
def longest_cheap(n_topics: int) -> int:
    """Return the most tokens of a document that is cheap to solve."""
    return next(n for n in count(1) if not affordable(n, n_topics, CHEAP)) - 1


def solve(tokens: Integers, word_topic: Floats, alpha: Floats) -> tuple[float, Floats]:
    """Return log p(w) and the expected number of tokens in each topic."""
    n_tokens, n_topics = len(tokens), len(alpha)
    states = _states_cached if affordable(n_tokens, n_topics, CHEAP) else _states
    # In sorted order, states that the first words make unlikely would underflow before later
    # words could favour them. The golden ratio spreads each word evenly through the document.
    spread = np.argsort(np.arange(n_tokens) * (math.sqrt(5) - 1) / 2 % 1)
    expected = np.zeros(n_topics)
    table = states(n_tokens, n_topics)
    return _forward(tokens[spread], word_topic, alpha, *table, expected), expected


def _states(length: int, n_topics: int) -> tuple[Integers, Integers, Integers]:
    """Return each state's counts, where one more token leads, and how many sum to t or less."""
    # below[j, s] is the number of states of j counts that sum to s or less.
    below = np.ones((n_topics, length + 1), np.int64)
    for j in range(1, n_topics):
        np.cumsum(below[j - 1], out=below[j])
    counts, successors = np.zeros((2, below[-1, -1], n_topics - 1), np.int32)
    _link(below, counts, successors)
    return counts, successors, below[-1]


_states_cached = lru_cache(maxsize=256)(_states)


@kernel
def _link(below: Integers, counts: Integers, successors: Integers) -> None:
    """Fill in the states. They are ranked by their partial sums, the longest sum first."""
    n_counts, length = counts.shape[1], below.shape[1] - 1
    for state in range(below[-1, length - 1] if length else 0):
        partial_sum = 0
        for k in range(n_counts):
            partial_sum += counts[state, k]
        successor = state
        for k in range(n_counts - 1, -1, -1):
            successor += below[k, partial_sum]
            partial_sum -= counts[state, k]
            successors[state, k] = successor
            for j in range(n_counts):
                counts[successor, j] = counts[state, j] + (j == k)


@kernel
def _forward(
    tokens: Integers,
    word_topic: Floats,
    alpha: Floats,
    counts: Integers,
    successors: Integers,
    reachable: Integers,
    expected: Floats,
) -> float:
    last = len(alpha) - 1
    mass = 0.0
    for k in range(last + 1):
        mass += alpha[k]
    belief = zeros(len(counts), np.float64)  # p(state | tokens so far)
    belief[0] = 1.0
    log_probability = 0.0
    for t in range(len(tokens)):
        phi = word_topic[tokens[t]]
        for state in range(reachable[t] - 1, -1, -1):  # successors lie above, so are done already
            implied = t
            for k in range(last):
                implied -= counts[state, k]
                belief[successors[state, k]] += (
                    belief[state] * phi[k] * (alpha[k] + counts[state, k])
                )
            belief[state] *= phi[last] * (alpha[last] + implied)
        total = 0.0
        for state in range(reachable[t + 1]):
            total += belief[state]
        for state in range(reachable[t + 1]):
            belief[state] /= total
        log_probability += math.log(total / (mass + t))
    for state in range(len(counts)):
        implied = len(tokens)
        for k in range(last):
            implied -= counts[state, k]
            expected[k] += belief[state] * counts[state, k]
        expected[last] += belief[state] * implied
    return log_probability
