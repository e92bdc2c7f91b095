"""Ctrl-C, and the signals by which a scheduler or a closing terminal ends a job."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

#: The requests to stop that a process can answer. Windows has no SIGHUP.
STOPS: tuple[int, ...] = tuple(
    each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")
)


def unhandled() -> list[int]:
    """Return those that would end the process at once. One that ``nohup`` ignores would not."""
    return [number for number in STOPS if signal.getsignal(number) == signal.SIG_DFL]


@contextmanager
def _diverted(numbers: Iterable[int], react: Callable[[], None]) -> Iterator[None]:
    """Answer some signals with ``react``, and deliver the first of them when the block ends."""
    received: list[int] = []

    def note(number: int, _: Any) -> None:
        received.append(number)
        react()

    try:
        with ExitStack() as stack:
            for number in numbers if threading.current_thread() is threading.main_thread() else ():
                stack.callback(signal.signal, number, signal.signal(number, note))
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


def _interrupt() -> None:
    raise KeyboardInterrupt


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold requests to stop back until a short change of state is whole."""
    with _diverted([each for each in STOPS if callable(signal.getsignal(each))], lambda: None):
        yield


@contextmanager
def leaving_in_order() -> Iterator[None]:
    """Let a signal that would end the process first end this block, as Ctrl-C does."""
    with _diverted(unhandled(), _interrupt):
        yield
