"""Where shard code runs: on this machine's threads, or on a Dask cluster. Results are the same."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from latentia.core.compute.sums import Accumulator, Packed
from latentia.core.compute.threads import Item, Result, ThreadPool


class Executor(Protocol):
    """Threads or workers."""

    def map_shared(
        self, function: Callable[[Any, Item], Result], shared: Any, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield ``function(shared, item)`` for each item, in order, holding few at a time."""

    def total(
        self,
        build: Callable[..., Accumulator],
        parts: Sequence[Any],
        loaders: Sequence[Callable[[], Any]],
    ) -> Packed:
        """Add up over the shards that ``loaders`` return, which are the same at every call.

        ``build(*parts)`` makes the accumulator where the shards are. A part that the last call had,
        or returned, is not sent there again, so none may be changed in place.
        """


@contextmanager
def executor_for(client: Any, workers: ThreadPool) -> Iterator[Executor]:
    """Provide the cluster of a Dask client or of a scheduler's address; with None, the threads."""
    if client is None:
        yield workers
        return
    from latentia.core.compute.cluster import Cluster, connected

    with connected(client) as connection:
        yield Cluster(connection)
