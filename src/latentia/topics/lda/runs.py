"""LDA's part in a consensus: its short runs, and the chains that start from what they agree on.

A chain improves on the consensus, but it also drifts at random, and the further the fewer tokens a
topic has. So a small corpus gets several chains. In their mean, the improvement stays and the drift
cancels.
"""

from collections.abc import Iterable

import numpy as np

from latentia.core.arrays import Counts
from latentia.core.compute.threads import ThreadPool
from latentia.text.counts import with_data
from latentia.topics.consensus.reliability import Consensus
from latentia.topics.consensus.runs import Plan, Runner
from latentia.topics.consensus.sharpening import settled
from latentia.topics.fitting.loop import FitContext
from latentia.topics.fitting.steering import Steering
from latentia.topics.lda.gibbs import WARM_UP, Start, chain_type, warm_priors, warm_up_sweeps

#: The runs together take this many tokens a pass, since those of a small corpus err the most.
_ALL_RUNS_TOKENS, _N_RUNS = 8_000_000, (24, 56)
#: Runs with many topics are dear. By their topics, this share is taken of them and of their tokens.
_WIDE_RUNS = (30, 75), (1, 0.75)
_N_PASSES = 8
_RUN_LENGTH, _RUN_TOKENS = 60, 4000  # tokens that show a run's topics: in a document, and in each
_FIRST_HEAT, _LAST_HEAT = 4.0, 1.3  # times the warm priors: a short run must not freeze at once
_CHAIN_TENS = 6, 12  # of sweeps: the root of a document's length, within these limits
_STEADY_TOKENS = 28_000  # of a topic, in all the chains together
_FEW_CHAINS = 2  # the fewest that show their drift
#: Of all the chains, for up to so many topics. More topics get fewer, in about the same time.
_MOST_SWEEPS, _FEW_TOPICS = 360, 20


def plan_of_runs(counts: Counts, n_topics: int) -> Plan:
    """Return the runs that suit these documents. Thinning allows longer ones."""
    saving = warm_up_sweeps(counts.sum(axis=1)) / WARM_UP / _thinning(counts, n_topics)
    n_runs = np.clip(_ALL_RUNS_TOKENS / counts.data.sum(), *_N_RUNS)
    n_runs *= np.interp(n_topics, *_WIDE_RUNS)
    return Plan(int(n_runs), int(_N_PASSES * saving**0.25))


def _thinning(counts: Counts, n_topics: int) -> float:
    """Return the share of the tokens that a short run takes. Shorter documents mix sooner."""
    of_topics = _RUN_TOKENS * n_topics * float(np.interp(n_topics, *_WIDE_RUNS))
    wanted = max(_RUN_LENGTH * float(np.count_nonzero(np.diff(counts.indptr))), of_topics)
    return float(min(1, wanted / counts.data.sum()))


def short_runs(n_topics: int, counts: Counts, context: FitContext, steering: Steering) -> Runner:
    """Set up the runs of a consensus, which are quick warm-ups with ``n_topics`` in all."""
    if (share := _thinning(counts, n_topics)) < 1:
        counts = with_data(counts, context.rng.binomial(counts.data.astype(np.int64), share))
    chain = chain_type(n_topics)(counts, n_topics, context.rng)
    alpha, beta = warm_priors(chain, n_topics)

    def run(passes: Iterable[float]) -> Counts:
        chain.scatter()
        if steering.seeds:
            chain.lean(counts, steering.seeds)
        for done in passes:
            heat = _FIRST_HEAT * (_LAST_HEAT / _FIRST_HEAT) ** done
            chain.sweep(heat * alpha, heat * beta, context.workers)
        return chain.word_table()[chain.tiles.word_rows].T.tocsr()

    return run


def start_from(consensus: Consensus, is_anchored: bool, workers: ThreadPool) -> Start:
    """Sharpen a consensus, and plan the chains from it. Those among anchors hardly drift."""
    counts = consensus.counts
    _, tokens = settled(counts, consensus.tokens, workers=workers)
    n_tokens = counts.data.sum()
    length = n_tokens / np.count_nonzero(np.diff(counts.indptr))
    n_topics, shortest = tokens.shape[1], _CHAIN_TENS[0]
    allowed = _MOST_SWEEPS * min(1, _FEW_TOPICS / n_topics) / 10
    most = _FEW_CHAINS if is_anchored else max(_FEW_CHAINS, allowed // shortest)
    n_chains = int(np.clip(round(_STEADY_TOKENS * n_topics / n_tokens), 1, most))
    tens = np.clip(min(np.sqrt(length), allowed / n_chains), *_CHAIN_TENS)
    return Start(tokens, n_chains, 10 * int(tens))
