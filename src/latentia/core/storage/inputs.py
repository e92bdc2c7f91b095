"""No output replaces a file that the same piece of work reads.

Readers call :func:`note_read`, and writers :func:`claim`. Whichever comes second is refused, so an
output that is claimed at the start is refused as soon as the input is opened, before the long work.
Files are told apart as the system does it, so no link or other spelling hides one.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from latentia.core.errors import LatentiaError


@dataclass
class Uses:
    """The files of one piece of work, by their identities. An ``int`` is standard input."""

    inputs: dict[object, Path | int] = field(default_factory=dict)
    outputs: dict[object, Path] = field(default_factory=dict)
    #: The folders that were read and the files that were written, with links resolved.
    folders: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)
    #: The only folder that may be written to, if there is such a limit.
    within: Path | None = None


_uses: ContextVar[Uses | None] = ContextVar("uses", default=None)


@contextmanager
def protected() -> Iterator[Uses]:
    """Protect the files that are read inside this context, or inside the function it decorates.

    It spans a command, or a call that takes both kinds of path. Separate calls may open a file
    and then save over it.
    """
    token = _uses.set(uses := _uses.get() or Uses())
    try:
        yield uses
    finally:
        _uses.reset(token)


@contextmanager
def confined(folder: Path) -> Iterator[Uses]:
    """Start a piece of work that may write only inside a folder."""
    token = _uses.set(uses := Uses(within=folder.resolve()))
    try:
        yield uses
    finally:
        _uses.reset(token)


def _identity(file: Path | int) -> object:
    """Return what all names of an ordinary file share. Anything else gives None."""
    try:
        found = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(found.st_mode):
        return None
    if not found.st_ino:  # some network drives do not number their files
        return file if isinstance(file, int) else file.resolve()
    return found.st_dev, found.st_ino


def _check(uses: Uses, identity: object) -> None:
    if identity not in uses.inputs or identity not in uses.outputs:
        return
    read, output = uses.inputs[identity], uses.outputs[identity]
    if _identity(read) != _identity(output):  # one is gone, and the other has got its number
        return
    alias = "" if read == output else f" ({'standard input' if isinstance(read, int) else read})"
    raise LatentiaError(
        f"{output}: is also an input{alias}, and would be lost. Choose another name. If it is "
        "only an earlier result, delete it first."
    )


def note_read(file: Path | int) -> None:
    """Note that a file is an input, and refuse it if an output is to replace it."""
    if (uses := _uses.get()) and (identity := _identity(file)):
        uses.inputs[identity] = file
        _check(uses, identity)


def note_folder(folder: Path) -> None:
    """Note that a folder's files are read as data."""
    if uses := _uses.get():
        uses.folders.add(folder.resolve())


def note_written(file: Path) -> None:
    """Note that an output has taken its place."""
    if uses := _uses.get():
        uses.written.add(file.resolve())


def claim(output: Path) -> None:
    """Note that a file is to be replaced, and refuse that if it is an input or out of bounds."""
    uses = _uses.get()
    if uses and uses.within and not output.resolve().is_relative_to(uses.within):
        raise LatentiaError(f"{output}: a repeat writes no file outside a folder of its own.")
    if uses and (identity := _identity(output)):
        uses.outputs[identity] = output
        _check(uses, identity)
