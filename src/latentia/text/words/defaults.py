"""What a word option stands for when it is left out. A resumed fit keeps those of its start."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Defaults:
    """The names of a tokenizer and of a set of stop lists. What a name does never changes."""

    tokenizer: str
    stop_lists: str


TODAY = Defaults(tokenizer="standard", stop_lists="long")

_in_force: ContextVar[Defaults] = ContextVar("defaults")


def current() -> Defaults:
    """Return the defaults that are in force."""
    return _in_force.get(TODAY)


@contextmanager
def in_force(defaults: Defaults) -> Iterator[None]:
    """Read text under other defaults, inside this context."""
    token = _in_force.set(defaults)
    try:
        yield
    finally:
        _in_force.reset(token)
