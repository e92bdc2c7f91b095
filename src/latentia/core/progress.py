"""Long work says how far it has got. The library is silent; the command line listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

_audience: ContextVar[tuple[Listener, Callable[[str], None]] | None] = ContextVar(
    "audience", default=None
)


def task(label: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce a piece of work. Call the context's value with each number of steps done."""
    audience = _audience.get()
    return audience[0](label, total) if audience else nullcontext(lambda _: None)


def remark(line: str) -> None:
    """Announce a result along the way."""
    if audience := _audience.get():
        audience[1](line)


@contextmanager
def reported_to(listener: Listener, note: Callable[[str], None]) -> Iterator[None]:
    """Send the tasks announced inside this context to ``listener``, and the remarks to ``note``."""
    token = _audience.set((listener, note))
    try:
        yield
    finally:
        _audience.reset(token)


def silenced() -> AbstractContextManager[None]:
    """Announce nothing of the work inside this context."""
    return reported_to(lambda *_: nullcontext(lambda _: None), lambda _: None)
