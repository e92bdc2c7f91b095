"""Draws of a document's topics that cross between the posterior's modes, to guide a filter.

Under a small α_k, a topic is either absent or has several tokens, and a sampler that moves one
token at a time seldom gets from one state to the other. Here each topic's whole share ρ is redrawn
with the tokens' topics summed out. If q is the mix of the other topics,

    p(ρ | rest)  ∝  ρ^(α_k − 1) (1 − ρ)^(Σα − α_k − 1) · Π_t (ρ φ_k(w_t) + (1 − ρ) q(w_t)).

ρ is drawn on a coarse grid. That is not exact, and need not be: any guide leaves a filter unbiased.

Topics that are alike give modes that differ by their labels. So all of a topic's n tokens may also
move to an absent topic j, in proportion to Γ(α_j + n) / Γ(α_j) · Π_t φ_j(w_t).
"""

import math

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.compute.allocation import empty, zeros
from latentia.core.compute.jit import kernel, subroutine

_POINTS = 16  # on the grid, which is one vector
_FEWEST, _MOST = 0.2, 60.0  # tokens at its ends: below is absent, and above, single moves do
_LARGEST_RATIO, _FACTORS = 1e12, 16  # so that a product stays within float64
_HOPELESS = 25  # nats lost by a relabelling, which would then never be drawn
_BURN_IN, _SWEEPS = 4, 32  # in a chain. After the first few, every other one redraws the shares
_DRAWS, _MAX_CELLS = 128, 50_000_000  # in a guide, which then takes at most 100 MB
_UNIFORM_DRAWS = 2  # few, since they only guard against a topic that every chain missed


def pooled(
    tokens: Integers, word_topic: Floats, alpha: Floats, n_chains: int, rng: np.random.Generator
) -> Integers:
    """Return tokens × draws from several chains, and a few more under a uniform θ.

    Those few give every topic some chance with the filter, which keeps its weights' tail light.
    """
    n_kept = max(1, min(_DRAWS, _MAX_CELLS // len(tokens)) // n_chains)
    guide = np.empty((len(tokens), n_chains * n_kept + _UNIFORM_DRAWS), np.uint16)
    words, tokens = np.unique(tokens, return_inverse=True)
    word_topic = word_topic[words]
    logs = np.log(word_topic + 1e-300)
    for chain in range(n_chains):
        _chain(tokens, word_topic, logs, alpha, guide, chain * n_kept, n_kept, rng)
    for column in range(1, _UNIFORM_DRAWS + 1):
        topics = np.empty(len(tokens), np.uint16)
        _redraw_tokens(tokens, word_topic, alpha, np.ones(len(alpha)), topics, rng)
        guide[:, -column] = topics
    return guide


@kernel
def _chain(
    tokens: Integers,
    word_topic: Floats,
    logs: Floats,
    alpha: Floats,
    guide: Integers,
    start: int,
    n_kept: int,
    rng: np.random.Generator,
) -> None:
    """Fill ``n_kept`` columns of the guide with evenly spaced sweeps of one chain."""
    theta = np.full(len(alpha), 1 / len(alpha))
    mixed = empty(len(tokens), np.float64)
    topics = empty(len(tokens), np.uint16)
    for _ in range(4):
        _redraw_tokens(tokens, word_topic, alpha, theta, topics, rng)
    for draw in range(-_BURN_IN, _SWEEPS):
        if draw < 0 or draw % 2 == 0:
            gradient = _mix(tokens, word_topic, theta, mixed)
            for k in rng.permutation(len(alpha)):
                # The likelihood is concave in ρ, so an absent topic gains only if it does at once.
                if theta[k] * len(tokens) > _FEWEST or gradient[k] > 1.5 * len(tokens):
                    _redraw_share(tokens, word_topic, alpha, theta, mixed, k, rng)
        _redraw_tokens(tokens, word_topic, alpha, theta, topics, rng)
        _relabel(tokens, logs, alpha, theta, topics, rng)
        if draw >= 0:
            for t in range(len(tokens)):
                guide[t, start + draw * n_kept // _SWEEPS] = topics[t]


@subroutine
def _present(values: Floats | Integers) -> Integers:
    """Do as ``np.flatnonzero``, which takes long to compile."""
    places, size = empty(len(values), np.int64), 0
    for place in range(len(values)):
        places[size] = place
        size += values[place] != 0
    return places[:size]


@subroutine
def _relabel(
    tokens: Integers,
    logs: Floats,
    alpha: Floats,
    theta: Floats,
    topics: Integers,
    rng: np.random.Generator,
) -> None:
    """Redraw the label of each topic that has tokens, among its own and those that have none."""
    n_topics = len(alpha)
    counts, labels = zeros(n_topics, np.int64), np.arange(n_topics)
    for t in range(len(tokens)):
        counts[topics[t]] += 1
    fits = empty(n_topics, np.float64)
    for k in _present(counts):
        fits[:] = 0
        for t in range(len(tokens)):
            if topics[t] == k:
                row = logs[tokens[t]]
                for j in range(n_topics):
                    fits[j] += row[j]
        n = counts[k]
        best, chosen = -1e300, np.int64(k)
        for j in range(n_topics):
            if j == k or (counts[j] == 0 and fits[j] > fits[k] - _HOPELESS):
                prior = math.lgamma(alpha[j] + n) - math.lgamma(alpha[j])
                score = fits[j] + prior - math.log(rng.standard_exponential())  # Gumbel's trick
                if score > best:
                    best, chosen = score, np.int64(j)
        counts[k], counts[chosen], labels[k] = 0, n, chosen
        theta[k], theta[chosen] = theta[chosen], theta[k]
    for t in range(len(tokens)):
        topics[t] = labels[topics[t]]


@subroutine
def _mix(tokens: Integers, word_topic: Floats, theta: Floats, mixed: Floats) -> Floats:
    """Set each token's probability under θ, and return the gradient of the sum of their logs."""
    gradient = zeros(len(theta), np.float64)
    present = _present(theta)
    for t in range(len(tokens)):
        phi, total = word_topic[tokens[t]], 1e-300
        for topic in present:
            total += theta[topic] * phi[topic]
        mixed[t], inverse = total, 1 / total
        for k in range(len(theta)):
            gradient[k] += phi[k] * inverse
    return gradient


@kernel
def _redraw_tokens(
    tokens: Integers,
    word_topic: Floats,
    alpha: Floats,
    theta: Floats,
    topics: Integers,
    rng: np.random.Generator,
) -> None:
    """Draw the tokens' topics given θ, and then θ given them."""
    present = _present(theta)
    counts, running = zeros(len(alpha), np.float64), empty(len(present), np.float64)
    for t in range(len(tokens)):
        total = 0.0
        for place in range(len(present)):
            total += theta[present[place]] * word_topic[tokens[t], present[place]]
            running[place] = total
        point, chosen = rng.random() * total, 0
        for place in range(len(present) - 1):
            chosen += running[place] <= point
        topics[t] = present[chosen] if total > 0 else np.argmax(word_topic[tokens[t]])
        counts[topics[t]] += 1
    mass = 0.0
    for k in range(len(alpha)):
        theta[k] = rng.standard_gamma(alpha[k] + counts[k])
        if not counts[k] and theta[k] < _FEWEST / 10:
            theta[k] = 0
        mass += theta[k]
    for k in range(len(alpha)):
        theta[k] /= mass


@subroutine
def _choose(logs: Floats, last: float, fraction: float) -> int:
    """Return the place of a quantile, among some log weights and one more. They are overwritten."""
    top, running, chosen = last, 0.0, 0
    for place in range(len(logs)):
        top = max(top, logs[place])
    for place in range(len(logs)):
        logs[place] = running = running + math.exp(logs[place] - top)
    point = fraction * (running + math.exp(last - top))
    for place in range(len(logs)):
        chosen += logs[place] < point
    return chosen


@subroutine
def _redraw_share(
    tokens: Integers,
    word_topic: Floats,
    alpha: Floats,
    theta: Floats,
    mixed: Floats,
    k: int,
    rng: np.random.Generator,
) -> None:
    """Redraw θ_k, and keep ``mixed``, each token's probability under θ, up to date."""
    n_tokens = len(tokens)
    old = theta[k]
    if old * n_tokens > _MOST / 2 or old > 0.999:  # the grid is too coarse for a large share
        return
    low = math.log(_FEWEST / n_tokens)
    step = (min(math.log(_MOST / n_tokens) + 1, 3.0) - low) / _POINTS
    odds, products = empty(_POINTS, np.float64), empty(_POINTS, np.float64)
    logs = empty(_POINTS, np.float64)
    offset = rng.random()
    mass = float(n_tokens)
    for j in range(len(alpha)):
        mass += alpha[j]
    for point in range(_POINTS):
        odds[point], products[point] = math.exp(low + step * (point + offset)), 1
        logs[point] = alpha[k] * (low + step * (point + offset)) - mass * math.log1p(odds[point])
    for t in range(n_tokens):
        phi = word_topic[tokens[t], k]
        others = max(mixed[t] - old * phi, mixed[t] / _LARGEST_RATIO) / (1 - old)
        mixed[t], ratio = others, min(phi / others, _LARGEST_RATIO)
        for point in range(_POINTS):
            products[point] *= 1 + odds[point] * ratio
        if t == n_tokens - 1 or (t % _FACTORS == _FACTORS - 1 and products[-1] > 1e50):
            for point in range(_POINTS):
                logs[point], products[point] = logs[point] + math.log(products[point]), 1
    chosen = _choose(logs, alpha[k] * low - math.log(alpha[k] * step), rng.random())
    new = odds[chosen] / (1 + odds[chosen]) if chosen < _POINTS else 0.0
    for t in range(n_tokens):
        mixed[t] = (1 - new) * mixed[t] + new * word_topic[tokens[t], k]
    for j in range(len(theta)):
        theta[j] *= (1 - new) / (1 - old)
    theta[k] = new
