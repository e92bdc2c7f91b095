"""Long work says how far it has got. The library is silent; the command line listens."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def task(label: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce a piece of work. Call the context's value with each number of steps done."""
    listener = _listener.get()
    return listener(label, total) if listener else nullcontext(lambda _: None)


@contextmanager
def reported_to(listener: Listener) -> Iterator[None]:
    """Send the tasks announced inside this context to ``listener``."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
