"""Where shard code runs: on this machine's threads, or on a Dask cluster. Results are the same."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from latentia.core.arrays import Floats
from latentia.core.compute.threads import ThreadPool

Item = TypeVar("Item")
Result = TypeVar("Result")


class Accumulator(Protocol):
    """Something to add up over shards. Its sums must be exact, so that their order is free."""

    def zeros(self) -> Floats:
        """Return an empty sum."""

    def add(self, shard: Any, total: Floats) -> None:
        """Add a shard's part to a sum, which other threads may be adding to."""


class Executor(Protocol):
    """Threads or workers."""

    def map(
        self, function: Callable[[Any, Item], Result], shared: Any, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield ``function(shared, item)`` for each item, in order, holding few at a time."""

    def total(self, accumulator: Accumulator, loaders: Sequence[Callable[[], Any]]) -> Floats:
        """Add up over the shards that ``loaders`` return, which are the same at every call."""


class LocalExecutor:
    """The pool of this machine. A shard is loaded when it is needed, and then let go."""

    def __init__(self, workers: ThreadPool) -> None:
        self._workers = workers

    def map(
        self, function: Callable[[Any, Item], Result], shared: Any, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield ``function(shared, item)`` for each item, in order."""
        return self._workers.map(partial(function, shared), items)

    def total(self, accumulator: Accumulator, loaders: Sequence[Callable[[], Any]]) -> Floats:
        """Add up over shards."""
        total = accumulator.zeros()
        self._workers.each(lambda load: accumulator.add(load(), total), loaders)
        return total


@contextmanager
def executor_for(client: Any, workers: ThreadPool) -> Iterator[Executor]:
    """Provide the cluster of a Dask client or of a scheduler's address; with None, the threads."""
    if client is None:
        yield LocalExecutor(workers)
        return
    from latentia.core.compute.cluster import Cluster, connected

    with connected(client) as connection:
        yield Cluster(connection)
