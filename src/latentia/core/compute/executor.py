"""What runs shard code, on this machine's threads or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from latentia.core.arrays import Floats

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
