"""Take the short runs of a consensus, on threads or a cluster.

A run settles in its own optimum, and a longer one only settles deeper. What runs have in common
shows within a dozen passes, and the error of its estimate falls with their number. So a fit's time
is best spent on many short ones.
"""

import math
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from itertools import pairwise, takewhile
from threading import Event
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from latentia.core import progress
from latentia.core.arrays import Counts, Floats, Integers
from latentia.core.compute.executor import executor_for
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError
from latentia.core.storage.checkpoint import Checkpoint
from latentia.core.storage.snapshot import Schema
from latentia.core.validation import check_int, draw_seed
from latentia.text.counts import canonical
from latentia.text.lexicon import Lexicon
from latentia.topics.fitting.loop import FitContext
from latentia.topics.fitting.pilot import largest_pilot
from latentia.topics.fitting.steering import Steering

#: Takes one run, given how far through it each pass is, from 0 to 1. Returns topics × words tokens.
Runner = Callable[[Iterable[float]], Counts]
#: Sets runs up on documents × words.
Prepare = Callable[[Counts, FitContext, Steering], Runner]

_MAX_RUNS = 10_000  # which all stay in memory
_FEWEST = 6  # runs of "auto", so that a third of them is still a consensus
_TOKENS_PER_RUN = 10  # a corpus with fewer has too little in it to be worth more runs
_POOLED = 4000  # topics of all the runs together, beyond which pooling outlasts the runs
_MOST_TOPICS = 256  # for "auto", as the cost of pooling grows with their cube
_LONGEST = 8  # times a short run's passes, by which it has settled
_BATCHES = 16  # of runs that share their set-up, and so the most threads that are used


class Plan(NamedTuple):
    """How many runs to take, and how many passes in each."""

    n_runs: int
    n_passes: int

    def adapted(self, n_init: object, n_topics: int, n_tokens: float, max_iter: int) -> "Plan":
        """Return the plan of a fit, given the one that suits its model. Fewer runs are longer."""
        usual = min(self.n_runs, n_tokens / _TOKENS_PER_RUN, _POOLED / n_topics)
        if isinstance(n_init, str) and n_init == "auto":
            n_runs = max(_FEWEST, int(usual)) if n_topics <= _MOST_TOPICS else 1
        elif isinstance(n_init, str):
            raise LatentiaError(f'n_init must be "auto" or a number of runs, not {n_init!r}.')
        else:
            n_runs = check_int("n_init", n_init, maximum=_MAX_RUNS)
        longer = np.clip(min(self.n_runs, n_tokens / _TOKENS_PER_RUN) / n_runs, 1, _LONGEST)
        return Plan(n_runs if n_topics > 1 else 1, min(max_iter, int(self.n_passes * longer)))


class _Stop(Event):
    """Tells this process's threads to give up their runs. A cluster's are cancelled by Dask."""

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()


@dataclass(frozen=True)
class _Work:
    """What all batches of runs share."""

    prepare: Prepare
    counts: Counts
    seeds: list[Integers]
    share: float
    n_passes: int
    stop: _Stop


def sample_of(counts: Counts, share: float, rng: np.random.Generator) -> Counts:
    """Return about this share of the documents that have words."""
    rows = np.flatnonzero(np.diff(counts.indptr))
    if share < 1:
        rows = np.sort(rng.choice(rows, math.ceil(share * len(rows)), replace=False))
    return counts if len(rows) == counts.shape[0] else canonical(counts[rows])


def _batch(work: _Work, batch: tuple[int, int]) -> list[Counts]:
    """Take some runs, one after another, on one sample of the documents."""
    seed, n_runs = batch
    rng = np.random.default_rng(seed)
    context = FitContext(Lexicon([]), rng, ThreadPool(1), Checkpoint(None, False, {}, seed))
    counts = sample_of(work.counts, work.share, rng)
    run = work.prepare(counts, context, Steering(counts, work.seeds, context.workers))

    def while_wanted(n: int) -> Iterable[float]:
        return takewhile(lambda _: not work.stop.is_set(), np.linspace(0, 1, n).tolist())

    return [run(while_wanted(work.n_passes)).astype(np.float32) for _ in while_wanted(n_runs)]


class Table(Schema):
    """A sparse table of tokens, as it is stored."""

    tokens: Floats
    words: Integers
    starts: Integers

    @classmethod
    def of(cls, table: Counts) -> Self:
        """Take a table apart."""
        return cls(table.data, table.indices, table.indptr)

    def checked(self, shape: tuple[int, ...]) -> Counts:
        """Undo :meth:`of`."""
        table = csr_array((self.tokens.astype(np.float32), self.words, self.starts), shape)
        table.check_format()
        if not (np.isfinite(table.data).all() and (table.data >= 0).all()):
            raise ValueError("a table of tokens is out of range")
        return table


class _State(Schema):
    runs: list[Table]


class _Taken:
    """The runs that have ended, in order."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.runs: list[Counts] = []
        self._shape = shape

    def state(self) -> _State:
        return _State([Table.of(run) for run in self.runs])

    def restore(self, state: _State) -> None:
        self.runs = [run.checked(self._shape) for run in state.runs]


def take(
    prepare: Prepare,
    counts: Counts,
    seeds: list[Integers],
    width: int,
    plan: Plan,
    context: FitContext,
) -> list[Counts]:
    """Return the tokens of each run, as ``width`` topics × words. Later checkpoints keep them."""
    cuts = np.linspace(0, plan.n_runs, min(plan.n_runs, _BATCHES) + 1).astype(int).tolist()
    batches = [(draw_seed(context.rng), first, last) for first, last in pairwise(cuts)]
    taken, checkpoint = _Taken((width, counts.shape[1])), context.checkpoint
    share = largest_pilot(width) / counts.sum()
    work = _Work(prepare, counts, seeds, share, plan.n_passes, _Stop())

    def remaining() -> Generator[Counts]:
        n_taken = len(taken.runs)
        due = [batch for batch in batches if batch[2] > n_taken]
        with executor_for(context.client, context.workers) as executor:
            sizes = ((seed, last - first) for seed, first, last in due)
            try:
                results = executor.map_shared(_batch, work, sizes)
                for (_, first, _), runs in zip(due, results, strict=True):
                    yield from runs[max(0, n_taken - first) :]
            finally:
                work.stop.set()

    def done() -> bool:
        return len(taken.runs) >= plan.n_runs

    def task() -> AbstractContextManager[progress.Advance]:
        return progress.task("Runs", plan.n_runs - len(taken.runs))

    if not checkpoint.recall("runs", taken):
        with (
            checkpoint.steps(taken, done, "runs", task=task) as steps,
            closing(remaining()) as runs,
        ):
            for _ in steps:
                taken.runs.append(next(runs))
    checkpoint.keep("runs", taken)
    return taken.runs
