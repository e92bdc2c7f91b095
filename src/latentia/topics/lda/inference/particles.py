"""An unbiased estimate of LDA's p(w), from a particle filter that looks ahead.

Let n_k be a particle's counts so far, and m_k^t(n_k) a guess at how many tokens after t have topic
k. Token t takes topic k in proportion to φ_k(w_t) (α_k + n_k + m_k^t(n_k)), and the particle's
weight is

    Σ_j φ_j(w_t) (α_j + n_j + m_j^t(n_j)) / (Σα + t - 1)  ·  Π_k Π_{i < n_k} (α_k + i + m_k^t(i))
                                                                         / (α_k + i + m_k^(t-1)(i)).

The product of the mean weights is unbiased for any m that ends at zero; a good m makes its variance
small. Here m is a mean over a guide, some draws of the tokens' topics: m(0) over those that have
not used the topic yet, and m(n > 0) over the rest. Under a small α the two are far apart, and one
mean for both would starve the particles that rightly lack a topic.

Without m this is the left-to-right estimator of Wallach, Murray, Salakhutdinov and Mimno (2009),
with the weights that make it unbiased. m twists it, as in Guarniero, Johansen and Lee (2017).
"""

import math

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel, subroutine
from latentia.core.validation import draw_seed
from latentia.topics.lda.inference.posterior import Posterior

DEFAULT_PARTICLES = 512  # the bound's gap and the time both follow it; a bracket adds what it needs
_MAX_GUIDE_DRAWS = 50_000_000  # for one document, at two bytes each
_RESAMPLE_BELOW = 0.7  # effective share of the particles; above it, resampling adds only noise
_LONGEST_PRODUCT = 16  # terms; beyond it two log-gammas are cheaper


def estimate(
    tokens: Integers, posterior: Posterior, n_particles: int, rng: np.random.Generator
) -> tuple[float, float, float]:
    """Return log p̂(w), its variance, and the mean effective number of particles.

    Two independent filters share the particles. The mean of their estimates of p(w) is unbiased
    too, and their disagreement gives the variance.
    """
    # The more topics, the more modes the guide has to visit.
    wanted = min(max(100, 3 * len(posterior.alpha) // 2), 400)
    n_sweeps = min(wanted, _MAX_GUIDE_DRAWS // len(tokens) + 4)
    runs = []
    for size in (n_particles // 2, n_particles - n_particles // 2):
        order = rng.permutation(tokens)
        guide = posterior.sample(order, n_sweeps, draw_seed(rng))
        weights = np.full(size, 1 / size)
        runs.append(_filter(order, posterior.word_topic, posterior.alpha, guide, 1.0, weights, rng))
    (first, first_size), (second, second_size) = runs
    pooled = float(np.logaddexp(first, second)) - math.log(2)
    # pooled is the mean of the two logs plus a term in their difference alone. For normal errors
    # these are independent, and the second's variance is about half its mean square.
    variance = (first - second) ** 2 / 4 + (pooled - (first + second) / 2) ** 2 / 2
    return pooled, variance, first_size + second_size


def run(
    tokens: Integers,
    posterior: Posterior,
    guide: Integers,
    n_particles: int,
    rng: np.random.Generator,
    twist: float,
) -> tuple[float, float]:
    """Return one filter's log p̂(w), and its mean effective particles. ``twist`` scales m."""
    order = rng.permutation(len(tokens))
    model = posterior.word_topic, posterior.alpha
    weights = np.full(n_particles, 1 / n_particles)
    return _filter(tokens[order], *model, guide[order], twist, weights, rng)


@kernel
def _filter(
    tokens: Integers,
    word_topic: Floats,
    alpha: Floats,
    guide: Integers,
    twist: float,
    weights: Floats,
    rng: np.random.Generator,
) -> tuple[float, float]:
    n_topics, n_sweeps, n_particles = len(alpha), guide.shape[1], len(weights)
    ahead = zeros(n_topics, np.int64)  # tokens, summed over the sweeps, so that it ends at zero
    unmet = zeros((n_topics, n_sweeps), np.int32)  # a topic's tokens, until a sweep meets one
    for t in range(len(tokens)):
        for sweep in range(n_sweeps):
            ahead[guide[t, sweep]] += 1
            unmet[guide[t, sweep], sweep] += 1
    ahead_unmet, n_unmet = zeros(n_topics, np.int64), zeros(n_topics, np.int64)
    leaving = zeros(n_topics, np.bool_)
    first, first_before = zeros(n_topics, np.float64), zeros(n_topics, np.float64)  # α + m(0)
    later, later_before = zeros(n_topics, np.float64), zeros(n_topics, np.float64)  # α + m(n > 0)
    counts = zeros((n_topics, n_particles), np.int32)
    used = zeros(n_topics, np.int64)  # the first n_used are the topics that any particle has
    n_used = int(np.int64(0))  # a plain 0 would have the callees compiled twice
    own = zeros(n_particles, np.float64)
    shared, bonus = zeros(n_topics, np.float64), zeros(n_topics, np.float64)
    table = zeros(len(tokens) + 1, np.float64)
    parents = zeros(n_particles, np.int64)
    mass = 0.0
    for k in range(n_topics):
        mass += alpha[k]
        ahead_unmet[k], n_unmet[k] = ahead[k], n_sweeps
        first[k] = later[k] = alpha[k] + twist * ahead[k] / n_sweeps

    log_estimate = effective_sum = 0.0
    for t in range(len(tokens)):
        phi = word_topic[tokens[t]]
        for sweep in range(n_sweeps):
            k = guide[t, sweep]
            leaving[k] = True
            ahead[k] -= 1
            ahead_unmet[k] -= unmet[k, sweep]
            n_unmet[k] -= unmet[k, sweep] > 0
            unmet[k, sweep] = 0
        for k in range(n_topics):
            if leaving[k]:
                mean = ahead[k] / n_sweeps
                first_before[k], later_before[k] = first[k], later[k]
                first[k] = alpha[k] + twist * (ahead_unmet[k] + mean) / (n_unmet[k] + 1)
                met = (ahead[k] - ahead_unmet[k] + mean) / (n_sweeps - n_unmet[k] + 1)
                later[k] = max(first[k], alpha[k] + twist * met)
        for place in range(n_used):
            k = used[place]
            if leaving[k]:
                ratio = first[k] / first_before[k]
                log_estimate += _reweigh(
                    weights, counts[k], ratio, later_before[k], later[k], table
                )
        running = 0.0
        for k in range(n_topics):
            leaving[k] = False
            running += phi[k] * first[k]
            shared[k], bonus[k] = running, later[k] - first[k]

        total, effective = _weigh(weights, counts, used[:n_used], phi, bonus, running, own)
        log_estimate += math.log(total / (mass + t))
        effective_sum += effective
        if effective < _RESAMPLE_BELOW * n_particles:
            n_used = _resample(weights, counts, used[:n_used], own, parents, rng.random())
        n_used = _assign(counts, used, n_used, phi, bonus, shared, own, rng)
    return log_estimate, effective_sum / len(tokens)


@subroutine
def _reweigh(
    weights: Floats, counts: Integers, ratio: float, before: float, after: float, table: Floats
) -> float:
    """Apply one topic's look-ahead ratio. Return the log of the part that all particles share."""
    least, most = counts[0], counts[0]
    for particle in range(len(counts)):
        least, most = min(least, counts[particle]), max(most, counts[particle])
    common = 0.0
    if least > _LONGEST_PRODUCT:
        common = math.log(ratio) + math.lgamma(after + least) - math.lgamma(after + 1)
        common -= math.lgamma(before + least) - math.lgamma(before + 1)
    else:
        least = 0
    table[least] = 1.0
    for n in range(least, most):
        table[n + 1] = table[n] * ((after + n) / (before + n) if n else ratio)
    for particle in range(len(counts)):
        weights[particle] *= table[np.uint32(counts[particle])]
    return common


@subroutine
def _weigh(
    weights: Floats,
    counts: Integers,
    used: Integers,
    phi: Floats,
    bonus: Floats,
    shared: float,
    own: Floats,
) -> tuple[float, float]:
    """Weigh in the token's probability, and normalise. Return the sum and the effective size."""
    for particle in range(len(own)):
        own[particle] = 0.0  # Σ_k φ_k (n_k + m_k(n_k) − m_k(0))
    for k in used:
        weight, extra = phi[k], bonus[k]
        for particle in range(len(own)):
            own[particle] += weight * (counts[k, particle] + extra * (counts[k, particle] > 0))
    total = squares = 0.0
    for particle in range(len(own)):
        weights[particle] *= shared + own[particle]
        total += weights[particle]
    for particle in range(len(own)):
        weights[particle] /= total
        squares += weights[particle] ** 2
    return total, 1 / squares


@subroutine
def _resample(
    weights: Floats, counts: Integers, used: Integers, own: Floats, parents: Integers, offset: float
) -> int:
    """Resample systematically. Return how many topics are still in use, and list them first."""
    size = len(weights)
    parent, reached = 0, weights[0]
    for particle in range(size):
        while reached <= (particle + offset) / size and parent < size - 1:
            parent += 1
            reached += weights[parent]
        parents[particle] = parent
    for particle in range(size):
        weights[particle] = own[parents[particle]]  # the spent weights serve as scratch space
    for particle in range(size):
        own[particle], weights[particle] = weights[particle], 1 / size
    copied = zeros(size, np.int32)
    n_used = 0
    for k in used:
        for particle in range(size):
            copied[particle] = counts[k, np.uint64(parents[particle])]
        in_use = 0
        for particle in range(size):
            counts[k, particle] = copied[particle]
            in_use |= copied[particle]
        if in_use:
            used[n_used] = k
            n_used += 1
    return n_used


@subroutine
def _assign(
    counts: Integers,
    used: Integers,
    n_used: int,
    phi: Floats,
    bonus: Floats,
    shared: Floats,
    own: Floats,
    rng: np.random.Generator,
) -> int:
    """Draw the token's topic in each particle. Return how many topics are now in use."""
    n_before = n_used
    for particle in range(len(own)):
        point = rng.random() * (shared[-1] + own[particle]) - shared[-1]
        if point < 0 or n_before == 0:
            topic = _search(shared, point + shared[-1])
            if counts[topic, particle] == 0 and not _holds(used[:n_used], topic):
                used[n_used] = topic
                n_used += 1
        else:
            for place in range(n_before):
                topic = used[place]
                count = counts[topic, particle]
                point -= phi[topic] * (count + bonus[topic] * (count > 0))
                if point < 0:
                    break
        counts[topic, particle] += 1
    return n_used


@subroutine
def _search(running: Floats, point: float) -> int:
    """Return the first place where a running sum exceeds ``point``, or else the last."""
    low, size = 0, len(running)
    while size > 1:
        half = size // 2
        low += half * (running[np.uint64(low + half - 1)] <= point)
        size -= half
    return low


@subroutine
def _holds(values: Integers, wanted: int) -> bool:
    found = False
    for place in range(len(values)):
        found |= values[place] == wanted
    return found
