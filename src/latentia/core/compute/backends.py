"""Choose between this machine's threads and a Dask cluster. Results are the same."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from latentia.core.arrays import Floats
from latentia.core.compute.executor import Accumulator, Executor, Item, Result
from latentia.core.compute.threads import ThreadPool


class LocalExecutor:
    """The executor of this machine. A shard is loaded when it is needed, and then let go."""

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
