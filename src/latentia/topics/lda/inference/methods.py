"""The ways to score whole documents under LDA, and the kind of figure that each gives."""

from collections.abc import Callable

import numpy as np

from latentia.core.arrays import Counts, Floats
from latentia.core.compute.threads import map_rows, shards
from latentia.core.errors import LatentiaError
from latentia.core.interface import ScoringOptions
from latentia.core.validation import check_int, draw_seed
from latentia.text.counts import row_shards, tokens_of
from latentia.topics.inference import folding
from latentia.topics.inference.scoring import Scores
from latentia.topics.lda.inference import exact, particles, variational
from latentia.topics.lda.inference.posterior import Posterior

_PARTICLE_STEPS_PER_SHARD = 500_000  # tokens × particles: little, so that Ctrl-C is soon seen
_MAX_PARTICLES = 10**6  # each takes a count for every topic, on every thread


def tightest_method(counts: Counts, n_topics: int) -> str:
    """Name the exact method where it is cheap for every document, and else the particle filter."""
    cheap = exact.affordable(counts.sum(axis=1).max(), n_topics, exact.CHEAP)
    return "exact" if cheap else "particle"


def _exact(counts: Counts, topic_word: Floats, alpha: Floats, options: ScoringOptions) -> Scores:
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

    return Scores(map_rows(score, row_shards(counts, 200), options.n_jobs, "Scoring"), "exact")


def _particle(counts: Counts, topic_word: Floats, alpha: Floats, options: ScoringOptions) -> Scores:
    asked = particles.DEFAULT_PARTICLES if options.n_samples is None else options.n_samples
    n_particles = check_int("n_samples", asked, minimum=2, maximum=_MAX_PARTICLES)
    posterior = Posterior(topic_word, alpha)
    key = draw_seed(options.rng)
    lengths = counts.sum(axis=1)

    def score(rows: slice) -> Floats:
        results = np.zeros((rows.stop - rows.start, 3))
        for place in np.flatnonzero(lengths[rows]):
            tokens = tokens_of(counts, rows.start + place)
            rng = np.random.default_rng([key, options.first_row + rows.start + place])
            results[place] = particles.estimate(tokens, posterior, n_particles, rng)
        return results

    parts = shards((lengths + 1) * max(n_particles, 128), _PARTICLE_STEPS_PER_SHARD)
    logs, variances, sizes = map_rows(score, parts, options.n_jobs, "Scoring").T
    effective = float(sizes @ lengths / max(lengths.sum(), 1))
    details = {"n_samples": n_particles, "effective_sample_size": effective}
    return Scores(logs, "lower_bound", float(np.sqrt(variances.sum())), details)


def _elbo(counts: Counts, topic_word: Floats, alpha: Floats, options: ScoringOptions) -> Scores:
    word_topic = np.ascontiguousarray(topic_word.T)

    def score(rows: slice) -> Floats:
        return variational.elbo_terms(counts[rows], word_topic, alpha)

    prediction, kl = map_rows(score, row_shards(counts), options.n_jobs, "Scoring").T
    details = {"prediction": float(prediction.sum()), "kl": float(kl.sum())}
    return Scores(prediction - kl, "lower_bound", details=details)


def _fold_in(counts: Counts, topic_word: Floats, alpha: Floats, options: ScoringOptions) -> Scores:
    word_topic = np.ascontiguousarray(topic_word.T)

    def score(rows: slice) -> Floats:
        part = counts[rows]
        return folding.upper_bound(part, folding.fold_in(part, word_topic), word_topic)

    reached, gap = map_rows(score, row_shards(counts), options.n_jobs, "Scoring").T
    return Scores(reached + gap, "upper_bound", details={"gap": float(gap.sum())})


METHODS: dict[str, Callable[[Counts, Floats, Floats, ScoringOptions], Scores]] = {
    "exact": _exact,
    "particle": _particle,
    "elbo": _elbo,
    "fold_in": _fold_in,
}
