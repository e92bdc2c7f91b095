"""Standard streams that are closed, redirected, or lost in the middle of a command."""

import io
import os
import sys
from typing import Any, TextIO


class _Expendable:
    """A stream of notes. Once it cannot be written, it discards them, and the work goes on."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())
        return len(text)


def prepare() -> None:
    """Make the streams safe to use. This is for a process that runs one command."""
    # In this order each gets its own number, which would else go to the next file that is opened.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            setattr(sys, name, os.fdopen(descriptor, mode, errors="replace", closefd=False))
    for stream in (sys.stdout, sys.stderr):
        # Windows would write a file or a pipe in a code page that lacks most of the world's words.
        redirected = isinstance(stream, io.TextIOWrapper) and not stream.isatty()
        if redirected and "PYTHONIOENCODING" not in os.environ:
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    sys.stderr = _Expendable(sys.stderr)
