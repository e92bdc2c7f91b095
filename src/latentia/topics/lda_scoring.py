"""The ways to score whole documents under LDA, and the kind of figure that each gives."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from latentia.core.arrays import Counts, Floats
from latentia.core.checks import stream_key, whole_number
from latentia.core.errors import LatentiaError
from latentia.core.estimator import Effort
from latentia.core.shards import map_rows, shards
from latentia.topics import exact, folding, particles, variational
from latentia.topics.documents import row_shards, tokens_of
from latentia.topics.posterior import Posterior
from latentia.topics.scoring import Figure

_PARTICLE_STEPS_A_SHARD = 500_000
_MOST_PARTICLES = 10**6


def tightest_method(counts: Counts, n_topics: int) -> str:
    """Name the exact method where it is cheap for every document, and else the particle filter."""
    cheap = exact.affordable(counts.sum(axis=1).max(), n_topics, exact.CHEAP)
    return "exact" if cheap else "particle"


def _exact(counts: Counts, topic_word: Floats, alpha: Floats, effort: Effort) -> Figure:
    longest = int(counts.sum(axis=1).max())
    if not exact.affordable(longest, len(alpha), exact.FEASIBLE):
        raise LatentiaError(
            f"The exact likelihood is out of reach for a document of {longest:,} tokens with "
            f"{len(alpha)} topics. Use the method 'particle'."
        )
    word_topic = np.ascontiguousarray(topic_word.T)

    def score(rows: slice) -> Floats:
        documents = (tokens_of(counts, row) for row in range(rows.start, rows.stop))
        return np.array([exact.solve(tokens, word_topic, alpha)[0] for tokens in documents])

    return Figure(map_rows(score, row_shards(counts, 200), effort.n_jobs, "Scoring"), "exact")


def _particle(counts: Counts, topic_word: Floats, alpha: Floats, effort: Effort) -> Figure:
    asked = particles.DEFAULT_PARTICLES if effort.n_samples is None else effort.n_samples
    n_particles = whole_number("n_samples", asked, least=2, most=_MOST_PARTICLES)
    posterior, key, lengths = (
        Posterior(topic_word, alpha),
        stream_key(effort.rng),
        counts.sum(axis=1),
    )

    def score(rows: slice) -> Floats:
        results = np.zeros((rows.stop - rows.start, 3))
        for place in np.flatnonzero(lengths[rows]):
            tokens = tokens_of(counts, rows.start + place)
            rng = np.random.default_rng([key, effort.first_row + rows.start + place])
            results[place] = particles.estimate(tokens, posterior, n_particles, rng)
        return results

    parts = shards((lengths + 1) * max(n_particles, 128), _PARTICLE_STEPS_A_SHARD)
    logs, variances, sizes = map_rows(score, parts, effort.n_jobs, "Scoring").T
    effective = float(sizes @ lengths / max(lengths.sum(), 1))
    details = {"n_samples": n_particles, "effective_sample_size": effective}
    return Figure(logs, "lower_bound", float(np.sqrt(variances.sum())), details)


def _elbo(counts: Counts, topic_word: Floats, alpha: Floats, effort: Effort) -> Figure:
    word_topic = np.ascontiguousarray(topic_word.T)

    def score(rows: slice) -> Floats:
        return variational.elbo_terms(counts[rows], word_topic, alpha)

    prediction, kl = map_rows(score, row_shards(counts), effort.n_jobs, "Scoring").T
    details = {"prediction": float(prediction.sum()), "kl": float(kl.sum())}
    return Figure(prediction - kl, "lower_bound", details=details)


def _fold_in(counts: Counts, topic_word: Floats, alpha: Floats, effort: Effort) -> Figure:
    word_topic = np.ascontiguousarray(topic_word.T)

    def score(rows: slice) -> Floats:
        part = counts[rows]
        return folding.upper_bound(part, folding.fold_in(part, word_topic), word_topic)

    reached, gap = map_rows(score, row_shards(counts), effort.n_jobs, "Scoring").T
    return Figure(reached + gap, "upper_bound", details={"gap": float(gap.sum())})


METHODS: dict[str, Callable[[Counts, Floats, Floats, Effort], Figure]] = {
    "exact": _exact,
    "particle": _particle,
    "elbo": _elbo,
    "fold_in": _fold_in,
}
