"""Output files appear whole or not at all."""

from __future__ import annotations

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from latentia.core.errors import LatentiaError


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


def _write_beside(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.partial")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
