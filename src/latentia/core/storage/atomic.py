"""Output files appear whole or not at all."""

import errno
import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from latentia.core.errors import LatentiaError
from latentia.core.storage import inputs

#: The files and folders that are being written, for whoever has to end the process at once.
drafts: set[Path] = set()
# On Windows 0o700 sets an access list, which a draft would inherit and keep under its real name.
_FOLDER_MODE = 0o777 if sys.platform == "win32" else 0o700


def check_writable(path: Path) -> None:
    """Refuse a path that cannot become a file, or is an input, before any long work is spent."""
    if path.is_dir():
        raise LatentiaError(f"{path}: is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise LatentiaError(f"{path}: the folder {path.parent} does not exist. Create it first.")
    inputs.claim(path)
    allowed = not path.exists() or os.access(path, os.W_OK)
    if not (allowed and (is_stream(path) or can_write_beside(path))):
        raise LatentiaError(f"{path}: no permission to write here. Choose another path.")


def can_write_beside(path: Path) -> bool:
    """Try whether a file's folder allows writing. On Windows ``os.access`` always says so."""
    try:
        with draft_of(path.resolve()) as probe:
            probe.touch()
    except OSError as error:  # any other fault, such as a full disk, is for the writer to report
        return error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS)
    return True


def is_stream(path: Path) -> bool:
    """Return whether a path is a pipe or a device, which cannot be replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    check_writable(path)
    try:
        yield
    except (BrokenPipeError, LatentiaError):
        raise
    except OSError as error:
        in_use = isinstance(error, PermissionError)  # Windows replaces no file that is open
        remedy = "Close any program that has it open. " if in_use else ""
        raise LatentiaError(
            f"{path}: cannot be written ({error.strerror or error}). {remedy}"
            "Any earlier file of that name is untouched."
        ) from error


@contextmanager
def replacing_by_name(path: Path) -> Iterator[Path]:
    """Name a file that takes the place of ``path`` if the block ends without error."""
    with _explained(path), draft_of(target := path.resolve()) as folder:
        folder.mkdir(mode=_FOLDER_MODE)
        (draft := folder / "draft").touch()
        mode = stat.S_IMODE((target if target.exists() else draft).stat().st_mode)
        yield draft
        with draft.open("ab") as stream:
            os.fsync(stream.fileno())
        with suppress(PermissionError):  # some file systems have no modes
            draft.chmod(mode)
        draft.replace(target)
        inputs.note_written(target)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` only when the block ends without error."""
    if is_stream(path):
        with _explained(path), path.open("wb") as stream:
            yield stream
    else:
        with replacing_by_name(path) as draft, draft.open("wb") as stream:
            yield stream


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


def is_draft(name: str) -> bool:
    """Return whether a name is one that :func:`draft_of` gives. A killed process leaves it."""
    return bool(re.fullmatch(r"\..+\.[0-9a-f]{8}\.partial", name))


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
