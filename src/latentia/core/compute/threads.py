"""Run work on threads, in pieces fixed by the data, so that the thread count changes no result."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.compute import quotas
from latentia.core.errors import LatentiaError
from latentia.core.validation import check_int

if TYPE_CHECKING:
    from latentia.core.compute.sums import Accumulator, Packed

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """Return the threads that ``n_jobs`` asks for: None or -1 is every core, -2 all but one."""
    asked = -1 if n_jobs is None else check_int("n_jobs", n_jobs, minimum=-4096, maximum=4096)
    if asked == 0:
        raise LatentiaError("n_jobs cannot be 0. Give a number of threads, or -1 for every core.")
    return asked if asked > 0 else max(1, quotas.cores() + 1 + asked)


def shards(costs: Floats | Integers, budget: float) -> list[slice]:
    """Cut rows with the given costs into consecutive runs that each cost about ``budget``."""
    spent = np.cumsum(costs, dtype=np.float64) - costs
    starts = np.flatnonzero(np.diff(spent // budget, prepend=-1)).tolist()
    return [slice(start, stop) for start, stop in pairwise([*starts, len(costs)])]


class ThreadPool:
    """A pool of threads for functions that release the GIL. Use it as a context manager."""

    def __init__(self, n_jobs: int | None) -> None:
        self.count = thread_count(n_jobs)
        self._pool = ThreadPoolExecutor(self.count, thread_name_prefix="latentia")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield ``function(item)`` for each item, in order, holding few results at a time."""
        if self.count == 1:
            yield from map(function, items)
            return
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(self._pool.submit(function, item))
            if len(pending) > 4 * self.count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def each(self, function: Callable[[Item], object], items: Sequence[Item]) -> None:
        """Call ``function`` on every item, in any order, and wait.

        For steps that last under a millisecond: the calling thread joins in, and each other
        thread is woken once. A thread takes its own run of the items before it helps with the
        others', so that over repeated calls their data tends to stay in one core's cache.
        """
        n_runs = max(1, min(self.count, len(items)))
        cuts = [len(items) * run // n_runs for run in range(n_runs + 1)]
        queues = [deque(items[start:stop]) for start, stop in pairwise(cuts)]

        def drain(own: int) -> None:
            others = (queue.pop for queue in queues[own + 1 :] + queues[:own])
            for take in (queues[own].popleft, *others):
                while True:
                    try:
                        item = take()
                    except IndexError:
                        break
                    function(item)

        helpers = [self._pool.submit(drain, run) for run in range(1, n_runs)]
        try:
            drain(0)
        finally:
            for queue in queues:
                queue.clear()
        for helper in helpers:
            helper.result()

    def map_shared(
        self, function: Callable[[Any, Item], Result], shared: Any, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield ``function(shared, item)`` for each item, in order."""
        return self.map(partial(function, shared), items)

    def total(
        self,
        build: Callable[..., Accumulator],
        parts: Sequence[Any],
        loaders: Sequence[Callable[[], Any]],
    ) -> Packed:
        """Add up over shards. Each is loaded when it is needed, and then let go."""
        from latentia.core.compute.sums import Packed  # which loads Numba

        accumulator = build(*parts)
        total = accumulator.zeros()
        self.each(lambda load: accumulator.add(load(), total), loaders)
        return Packed.of(total)


def map_rows(
    function: Callable[[slice], Floats], parts: Sequence[slice], n_jobs: int | None, label: str
) -> Floats:
    """Stack the rows that ``function`` gives for each of one or more shards, with progress."""
    n_rows = parts[-1].stop
    with ThreadPool(n_jobs) as workers, progress.task(label, n_rows) as advance:
        for part, rows in zip(parts, workers.map(function, parts), strict=True):
            if part.start == 0:
                result = np.empty((n_rows, *rows.shape[1:]))
            result[part] = rows
            advance(len(rows))
    return result
