"""Both bounds on LDA's likelihood: the exact value where it is cheap, and else particle filters."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.brackets import sampling
from latentia.core.brackets.interface import Budget, Sampled
from latentia.core.brackets.result import Bracket
from latentia.core.compute.executor import Executor, executor_for
from latentia.core.compute.threads import ThreadPool, shards
from latentia.core.interface import ScoringOptions
from latentia.core.validation import draw_seed
from latentia.text.counts import tokens_of
from latentia.text.documents import Documents
from latentia.topics.inference import scoring
from latentia.topics.lda.inference import exact, guides, methods, particles
from latentia.topics.lda.inference.posterior import Posterior

_EXACT_WORK = 1e5  # multiplications for one document: less than its first runs would take
_FILTER_SIZES = 512, 8192  # the most particles in one filter, for short and for long documents
_CHAINS = 4, 16  # in a guide: several, so that they find different modes
_PARTICLES_PER_CHAIN = 1024  # so that the work on the guide grows with that on the filters
_TURNS_PER_GUIDE = 8  # filters of a run, after which a new guide may find what the last missed
_TWIST = 0.35  # the usual strength of the look-ahead: at 1, its errors give heavy-tailed weights
_WEAKER_TWISTS = 0.05, 0.0  # tried against it, for topics that the words cannot tell apart
_PILOT_RUNS, _PILOT_SIZES = (3, 16), (64, 512)  # least and most; small, as they are thrown away
_HOPELESS = 4  # nats behind after one pilot run, at which a strength gets no more
_STEPS_PER_SHARD = 2_000_000  # tokens × particles: enough to be worth sending to a worker


def _best_twist(pilot: Callable[[float], float], n_runs: int) -> float:
    """Choose the strength of the look-ahead, from pilot runs that are then thrown away.

    Where the words cannot tell topics apart, a strong look-ahead holds the particles to the
    guide's arbitrary choice among them. The filters then agree with each other on too low a figure.
    Each strength's mean log estimate is a lower bound, so one that is significantly higher is
    better, whatever the variances say.
    """
    chosen = _TWIST
    best = float(np.mean([pilot(_TWIST) for _ in range(n_runs)]))
    for twist in _WEAKER_TWISTS:
        if (first := pilot(twist)) > best - _HOPELESS:
            logs = np.array([first, *(pilot(twist) for _ in range(n_runs - 1))])
            with np.errstate(invalid="ignore"):
                least = logs.mean() - 2 * logs.std(ddof=1) / math.sqrt(n_runs)
            if least > best:
                chosen, best = twist, least
    return chosen


def _runs(
    tokens: Integers, posterior: Posterior, size: int, n_runs: int, rng: np.random.Generator
) -> Floats:
    """Return runs × (log estimate, effective particles). A large run is the mean of filters."""
    n_filters = -(-size // int(np.clip(2 * len(tokens), *_FILTER_SIZES)))
    n_chains = int(np.clip(size * n_runs // _PARTICLES_PER_CHAIN, *_CHAINS))
    new_guide = partial(guides.pooled, tokens, posterior.word_topic, posterior.alpha, n_chains, rng)
    guide = new_guide()
    pilot = partial(particles.run, tokens, posterior, guide, int(np.clip(size // 2, *_PILOT_SIZES)))
    twist = _best_twist(lambda each: pilot(rng, each)[0], int(np.clip(n_runs // 4, *_PILOT_RUNS)))
    results = np.empty((n_runs, n_filters, 2))
    for turn in range(n_filters):
        if turn and not turn % _TURNS_PER_GUIDE:
            guide = new_guide()
        for run in results:
            run[turn] = particles.run(tokens, posterior, guide, size // n_filters, rng, twist)
    logs = np.logaddexp.reduce(results[..., 0], axis=1) - math.log(n_filters)
    return np.column_stack([logs, results[..., 1].sum(axis=1)])


def _run_shard(posterior: Posterior, shard: tuple[Counts, Integers, int, list[int]]) -> Floats:
    counts, sizes, n_runs, seed = shard
    rng = np.random.default_rng(seed)
    documents = ((tokens_of(counts, row), int(size)) for row, size in enumerate(sizes))
    return np.array([_runs(tokens, posterior, size, n_runs, rng) for tokens, size in documents])


class _Filters:
    """The runs of a bracket, whose samples are particles."""

    least_size, first_samples, max_samples = 16, 512, 1 << 18

    def __init__(
        self, counts: Counts, posterior: Posterior, executor: Executor, rng: np.random.Generator
    ) -> None:
        self._counts = counts
        self._posterior = posterior
        self._executor = executor
        self._rng = rng
        self.lengths = np.asarray(counts.sum(axis=1), float)

    def adapt(self, samples: Floats) -> None:
        """Do nothing: each draw makes its own guides."""

    def draw(self, sizes: Integers, n_runs: int) -> tuple[Floats, Floats]:
        key = draw_seed(self._rng)
        parts = shards((self.lengths + 1) * (sizes + 128) * n_runs, _STEPS_PER_SHARD)
        tasks = ((self._counts[rows], sizes[rows], n_runs, [key, rows.start]) for rows in parts)
        results = []
        with progress.task("Bracketing", len(sizes)) as advance:
            for result in self._executor.map_shared(_run_shard, self._posterior, tasks):
                results.append(result)
                advance(len(result))
        logs, effective = np.concatenate(results).T
        return logs, effective


def bracket(
    topic_word: Floats,
    alpha: Floats,
    bags: Iterable[Documents],
    method: str,
    options: ScoringOptions,
    budget: Budget,
) -> Bracket:
    """Bracket some documents. With "particle" for the method, even short ones are sampled."""
    parts: dict[int, tuple[Counts, Integers]] = {}

    def known(documents: Documents, _: str, own: ScoringOptions) -> scoring.Scores:
        """Score the documents that need no sampling, and set the others aside."""
        counts = documents.counts
        lengths = counts.sum(axis=1)
        logs = np.zeros(len(lengths))
        work = _EXACT_WORK if method == "auto" else 0
        cheap = [n for n in np.unique(lengths) if not n or exact.affordable(n, len(alpha), work)]
        if (is_cheap := np.isin(lengths, cheap)).any():
            solved = methods.METHODS["exact"](counts[is_cheap], topic_word, alpha, own)
            logs[is_cheap] = solved.per_document
        parts[own.first_row] = counts[~is_cheap], own.first_row + np.flatnonzero(~is_cheap)
        return scoring.Scores(logs, "exact")

    scorer = replace(scoring.unigram_scorer(topic_word[0]), topic_word=topic_word, score=known)
    local = replace(options, client=None)
    estimate, pooling = scoring.estimate_passages(scorer, bags, "The input", "exact", local)
    blocks, places = zip(*(parts[first_row] for first_row in sorted(parts)), strict=True)
    if not len(rows := np.concatenate(places)):
        return Bracket.of_exact(scoring.pooled(estimate, pooling))
    posterior = Posterior(topic_word, alpha)
    with ThreadPool(options.n_jobs) as workers, executor_for(options.client, workers) as executor:
        runs = _Filters(sparse.vstack(blocks, "csr"), posterior, executor, options.rng)
        both = sampling.bracket(Sampled(replace(estimate, method="particle"), rows, runs), budget)
    return both.map(partial(scoring.pooled, pooling=pooling))
