"""What Latentia raises and warns."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from latentia.views.text import printable

_LISTED = 6  # things that a message names


class LatentiaError(ValueError):
    """Input or a setting that cannot be used. The message gives the cause and the remedy."""

    def __str__(self) -> str:
        return printable(super().__str__())  # it quotes users' text, and a traceback prints it


class MissingFileError(LatentiaError, FileNotFoundError):
    """A path that does not exist."""


class NotFittedError(LatentiaError, AttributeError):
    """A model used before it was fitted."""


class MissingExtraError(LatentiaError, ImportError):
    """An optional dependency that is not installed."""


class UnsupportedModelError(LatentiaError):
    """A user's model of a kind that Latentia cannot judge. It may well be sound."""


class LatentiaWarning(UserWarning):
    """Input was changed, guessed at or left out, and the work went on."""


_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """List this thread's warnings, and issue none. ``catch_warnings`` would take all threads'."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def warn(message: str) -> None:
    """Issue a :class:`LatentiaWarning` that points at the first caller outside the package."""
    if (messages := _collected.get()) is not None:
        messages.append(message)
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_back and frame.f_globals.get("__name__", "").startswith("latentia."):
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(message), LatentiaWarning, stacklevel=level)


def unreadable(path: object, error: OSError) -> LatentiaError:
    """Return the error for a file that the system would not open."""
    if isinstance(error, FileNotFoundError):
        return MissingFileError(f"{path}: no such file or folder. Check the path.")
    return LatentiaError(f"{path}: cannot be read ({error.strerror or error}). Check the path.")


def listed(names: Sequence[object]) -> str:
    """Name the first few of some things, for a message."""
    first = ", ".join(map(repr, names[:_LISTED]))
    return f"{first} and {len(names) - _LISTED:,} more" if len(names) > _LISTED else first


def _as_argument(name: str, value: object) -> str:
    return f"{name}=" if value is ... else f"{name}={value!r}"


_spellings: list[Callable[[str, object], str]] = [_as_argument]


def option(name: str, value: object = ...) -> str:
    """Name an argument for a message, perhaps with a value, as the user would write it.

    Examples
    --------
    >>> f"Give {option('date_order', 'dmy')}, or name a column with {option('column')}."
    "Give date_order='dmy', or name a column with column=."
    """
    return _spellings[-1](name, value)


@contextmanager
def options_spelled(spell: Callable[[str, object], str]) -> Iterator[None]:
    """Have messages on every thread name options in another way, such as the command line's."""
    _spellings.append(spell)
    try:
        yield
    finally:
        _spellings.pop()
