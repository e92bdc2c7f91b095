"""What a word option stands for when it is left out. A resumed fit keeps those of its start."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Defaults:
    """The rules that no option names."""

    tokenizer: str
    #: Whether a language has its "short" or its "long" stop list.
    stop_lists: str
    #: Whether a seed that is a phrase becomes a word of the corpus.
    joins_seeds: bool = True


TODAY = Defaults(tokenizer="standard", stop_lists="short")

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
