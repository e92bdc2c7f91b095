"""Output files appear whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from latentia.core.errors import LatentiaError

#: The files and folders that are being written, for whoever has to end the process at once.
drafts: set[Path] = set()


def check_writable(path: Path) -> None:
    """Refuse a path that cannot become a file, before any long work is spent on it."""
    if path.is_dir():
        raise LatentiaError(f"{path}: is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise LatentiaError(f"{path}: the folder {path.parent} does not exist. Create it first.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise LatentiaError(f"{path}: no permission to write here. Choose another path.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` only when the block ends without error."""
    check_writable(path)
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            with path.open("wb") as stream:
                yield stream
        else:
            yield from _write_beside(path.resolve())
    except BrokenPipeError:
        raise
    except OSError as error:
        raise LatentiaError(
            f"{path}: cannot be written ({error.strerror or error}). "
            "Any earlier file of that name is untouched."
        ) from error


def discard(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """Provide a hidden path beside ``target``. Whatever is left there at the end is removed."""
    drafts.add(draft := target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial"))
    try:
        yield draft
    finally:
        discard(draft)
        drafts.discard(draft)


def _write_beside(target: Path) -> Iterator[BinaryIO]:
    with draft_of(target) as draft:
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Provide a folder that gets the name ``path`` only when the block ends without error."""
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise LatentiaError(f"{path}: exists already. Delete it, or choose another name.")
    try:
        with draft_of(target := path.resolve()) as draft:
            draft.mkdir()
            yield draft
            if target.exists():
                target.rmdir()
            draft.rename(target)
    except LatentiaError:
        raise
    except OSError as error:
        raise LatentiaError(f"{path}: cannot be written ({error.strerror or error}).") from error
