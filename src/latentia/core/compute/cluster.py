"""Run shard code on Dask.

A shard is sent to one worker and stays there. Work is a pure function of a shard and of what all
shards share, so when a worker is lost, its shards go to the others and the work is simply repeated.
A worker that Dask pauses, for lack of memory, counts as lost while there are others.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import metadata
from itertools import count
from typing import Any

from latentia.core import progress
from latentia.core.compute.sums import Accumulator, Packed
from latentia.core.compute.threads import Item, Result
from latentia.core.errors import LatentiaError, MissingExtraError

try:
    import distributed
except ImportError as missing:
    raise MissingExtraError(
        'A cluster needs Dask. Install it: pip install "latentia[cluster]"'
    ) from missing

_CONNECT_SECONDS = 10  # a scheduler that runs answers at once
_WORKER_SECONDS = 120  # long enough for a lost worker to be restarted
_QUEUE_SECONDS = 3600  # for a worker that has been asked for, as from a batch system
_MAX_ATTEMPTS = 6  # beyond one for each worker; then the fault is no passing one
_SHARDS_PER_TASK = 64  # a worker has all of a task's shards in memory at once
_FAN_IN = 4  # sums that one task adds, and so has in memory at once
_ANYWHERE = ""  # in place of a worker's address
_LOSSES = (CancelledError, distributed.KilledWorker, OSError, TimeoutError)


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """Provide a client. One that is made here, from an address, is closed afterwards."""
    if isinstance(client, distributed.Client):
        yield client
        return
    if not isinstance(client, str):
        raise LatentiaError(
            f"client must be a dask.distributed.Client or an address, not {type(client).__name__}."
        )
    try:
        own = distributed.Client(client, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TimeoutError) as error:
        raise LatentiaError(
            f"{client}: no Dask scheduler answers ({error}). Start one with `dask scheduler`."
        ) from None
    with own:
        yield own


class _Opaque:
    """Keeps Dask from looking inside a value."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _apply(function: Callable[[Any, Any], Any], shared: _Opaque, item: _Opaque) -> _Opaque:
    return _Opaque(function(shared.value, item.value))


def _keep(part: _Opaque) -> _Opaque:
    return part


def _build(build: _Opaque, *parts: _Opaque) -> _Opaque:
    return _Opaque(build.value(*(part.value for part in parts)))


def _accumulate(accumulator: _Opaque, *shards: _Opaque) -> _Opaque:
    total = accumulator.value.zeros()
    for shard in shards:
        accumulator.value.add(shard.value, total)
    return _Opaque(Packed.of(total))


def _sum(first: _Opaque, *others: _Opaque) -> _Opaque:
    total = sum((part.value.unpacked() for part in others), first.value.unpacked())
    return _Opaque(Packed.of(total))


class Cluster:
    """The executor of a Dask client."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._threads: dict[str, int] = {}
        self._placed: dict[int, tuple[str, Any]] = {}  # each shard's worker and future
        # By the id of each part that the workers hold: the part, and each worker's copy.
        self._held: dict[int, tuple[Any, dict[str, Any]]] = {}
        self._paused: set[str] = set()  # now or earlier: given their shards back, they pause again
        # An adaptive cluster starts a worker only for a task, and keeps one that holds a result.
        self._demand = client.submit(int, pure=False)

    def _running(self) -> dict[str, int]:
        """Return the threads of each worker that takes tasks. Wait until there is one."""
        client = self._client
        started = time.monotonic()
        for attempt in count():
            present = client.nthreads()
            running: dict[str, int] = client.sync(client.scheduler.ncores_running)
            self._paused |= present.keys() - running.keys()
            if running:
                return running
            if not attempt:
                progress.remark("Waiting for a Dask worker.")
            queued = not present and getattr(client.cluster, "plan", None)
            if time.monotonic() - started > (_QUEUE_SECONDS if queued else _WORKER_SECONDS):
                break
            time.sleep(0.2)
        raise LatentiaError(
            "Every Dask worker is paused for lack of memory. Give them more, or add workers."
            if present
            else "The cluster has no workers. Start some with `dask worker ADDRESS`."
        )

    def _refresh_workers(self) -> None:
        """Learn which workers there are, and check the new ones."""
        running = self._running()
        threads = {each: n for each, n in running.items() if each not in self._paused} or running
        if new := [address for address in threads if address not in self._threads]:
            found = self._client.run(metadata.version, "latentia", workers=new, on_error="return")
            for address, version in found.items():
                if isinstance(version, OSError):
                    raise version
                if version != (own := metadata.version("latentia")):
                    raise LatentiaError(f"The worker {address} lacks Latentia {own}. Install it.")
        self._threads = dict(sorted(threads.items()))

    def _retrying(self, work: Callable[[], Result]) -> Result:
        """Do some work, and do it again if a worker is lost on the way."""
        limit = _MAX_ATTEMPTS + len(self._threads)  # workers may leave one by one
        for attempt in count(1):
            try:
                self._refresh_workers()
                return work()
            except _LOSSES as error:
                if attempt == limit or self._client.status != "running":
                    raise LatentiaError(
                        f"The cluster failed ({error!r}). Check that the scheduler runs, and that "
                        "the workers have enough memory."
                    ) from None
                self._held.clear()  # or Dask might try to make a lost part again, from lost shards
                progress.remark("A worker was lost or paused. Its work goes to the others.")
                time.sleep(0.2 * min(attempt, _MAX_ATTEMPTS))
        raise AssertionError  # count() has no end

    def _send(self, value: Any, worker: str | None = None) -> Any:
        workers = list(self._threads) if worker is None else [worker]
        try:
            (future,) = self._client.scatter([_Opaque(value)], workers, hash=False, timeout=1)
        except KeyError as error:  # the scheduler's answer for a worker that has just left
            raise ConnectionError(f"the worker {error} has left") from error
        return future

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=1)
            except TimeoutError:  # a task that is tied to a worker would wait for it for ever
                if not self._threads.keys() <= self._running().keys():
                    raise

    def map_shared(
        self, function: Callable[[Any, Item], Result], shared: Any, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield ``function(shared, item)`` for each item, in order."""
        pending: deque[list[Any]] = deque()  # each item and its future
        sent: list[Any] = []
        used: set[str] = set()

        def start() -> None:
            nonlocal used
            some_left = not used <= self._threads.keys()
            used = set(self._threads)
            if not sent or sent[0].status != "finished":
                sent[:] = [self._send(shared)]
            for entry in pending:
                status = "cancelled" if entry[1] is None else entry[1].status
                if status == "cancelled" or (some_left and status != "finished"):
                    arguments = sent[0], self._send(entry[0])
                    entry[1] = self._client.submit(_apply, function, *arguments, pure=False)

        def first() -> Result:
            start()
            future, pending[0][1] = pending[0][1], None
            result: Result = self._result(future).value
            pending.popleft()
            return result

        for item in items:
            pending.append([item, None])
            self._retrying(start)
            while len(pending) > 2 * sum(self._threads.values()):
                yield self._retrying(first)
        while pending:
            yield self._retrying(first)

    def _place(self, loaders: Sequence[Callable[[], Any]]) -> None:
        """Give each worker its share of the shards, moving as few as possible."""
        per_thread = len(loaders) / sum(self._threads.values())
        held = Counter[str]()
        for number, (worker, future) in list(self._placed.items()):
            share = per_thread * self._threads.get(worker, 0)
            if future.status == "finished" and held[worker] < share:
                held[worker] += 1
            else:
                del self._placed[number]
        for number in set(range(len(loaders))) - self._placed.keys():
            worker = min(self._threads, key=lambda each: held[each] / self._threads[each])
            self._placed[number] = worker, self._send(loaders[number](), worker)
            held[worker] += 1

    def _copies(self, part: Any) -> dict[str, Any]:
        """Return each worker's own copy of a part, which Dask does not drop as it does replicas."""
        _, copies = self._held.setdefault(id(part), (part, {}))
        # A copy on a worker that has left would be waited for, and never come.
        whole = {
            worker: copy
            for worker, copy in copies.items()
            if copy.status == "finished" and worker in (*self._threads, _ANYWHERE)
        }
        source = next(iter(whole.values()), None) or self._send(part)
        copies.clear()
        for worker in self._threads:
            copies[worker] = whole.get(worker) or self._on(worker, _keep, source)
        return copies

    def _on(self, worker: str, function: Callable[..., _Opaque], *arguments: Any) -> Any:
        return self._client.submit(function, *arguments, workers=[worker], pure=False)

    def total(
        self,
        build: Callable[..., Accumulator],
        parts: Sequence[Any],
        loaders: Sequence[Callable[[], Any]],
    ) -> Packed:
        """Add up over shards. The sums meet in a tree, and their total stays on the cluster."""
        self._held = {id(each): self._held[id(each)] for each in parts if id(each) in self._held}

        def work() -> Packed:
            self._place(loaders)
            recipe = self._send(build)
            submit = self._client.submit
            sums = []
            copies = {id(part): self._copies(part) for part in {id(p): p for p in parts}.values()}
            for worker, n_threads in self._threads.items():
                own = [future for holder, future in self._placed.values() if holder == worker]
                n_rounds = len(own) // (n_threads * _SHARDS_PER_TASK) + 1
                n_tasks = min(len(own), n_threads * n_rounds)
                built = self._on(worker, _build, recipe, *(copies[id(p)][worker] for p in parts))
                for task in range(n_tasks):
                    sums.append(self._on(worker, _accumulate, built, *own[task::n_tasks]))
            while len(sums) > 1:
                groups = (sums[start : start + _FAN_IN] for start in range(0, len(sums), _FAN_IN))
                sums = [submit(_sum, *group, pure=False) for group in groups]
            total: Packed = self._result(sums[0]).value
            self._held[id(total)] = total, {_ANYWHERE: sums[0]}
            return total

        return self._retrying(work)
