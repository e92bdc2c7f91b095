"""A file's bytes, whether it is on disk, in a pipe, or inside zip and tar archives.

Nothing is ever extracted under its own name. What must be unpacked to be read goes to a temporary
file that has none.
"""

from __future__ import annotations

import io
import lzma
import os
import re
import shutil
import stat
import sys
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from latentia.core.errors import LatentiaError, unreadable
from latentia.core.storage import inputs
from latentia.io import packing

STANDARD_INPUT = Path("-")
SUFFIXES = {".zip", ".tar", ".tgz"}
MAX_NESTING = 3  # archives within archives, since one can be made to hold itself
MOST_NAMED = 100  # files that a warning names as left out for one cause
_DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, tarfile.TarError)
#: What zipfile and tarfile raise beside those, for a header that they cannot use.
_BAD_HEADER = (ValueError, RuntimeError, OverflowError, IndexError)
_OFFICE_PARTS = {"[Content_Types].xml", "mimetype", "xl/workbook.xml"}
_OFFICE_SUFFIXES = {".xlsx", ".xlsm", ".ods", ".docx", ".docm", ".odt", ".pages", ".numbers"}
_UTF8 = 1 << 11  # the flag on a name in a zip archive
_CLUTTER = re.compile(r"\.(?!\.$).+|~\$.*|.*~|thumbs\.db|desktop\.ini|__macosx", re.I | re.DOTALL)
_NOTICE = re.compile(r"(read_?me|licen[cs]e|copying|citation)(\.\w+)?", re.I)


def open_once(path: Path) -> IO[bytes] | nullcontext[IO[bytes]]:
    """Open a file's bytes as they are. "-" is standard input, unless a file has that name."""
    if path != STANDARD_INPUT or path.exists():
        inputs.note_read(path)
        return path.open("rb")
    if sys.stdin is None or sys.stdin.isatty():
        raise LatentiaError("-: nothing is piped to standard input. Pipe the data, or name a file.")
    with suppress(io.UnsupportedOperation):  # a stream in memory
        inputs.note_read(sys.stdin.fileno())
    return nullcontext(sys.stdin.buffer)


class _OnDisk:
    """Opens a path any number of times. A pipe can be read only once, so it is copied."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._copy: IO[bytes] | None = None

    def __call__(self) -> IO[bytes]:
        try:
            if self._copy is None:
                if self._path.is_file():
                    return self._path.open("rb")
                with open_once(self._path) as pipe:
                    self._copy = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                    weakref.finalize(self, self._copy.close)
                    shutil.copyfileobj(pipe, self._copy)
            self._copy.seek(0)
            return os.fdopen(os.dup(self._copy.fileno()), "rb")
        except OSError as error:
            raise unreadable(self._path, error) from error


def _zip_file(stream: IO[bytes]) -> zipfile.ZipFile:
    """Open a zip archive. Macs write names in UTF-8 without the flag that says so."""
    archive = zipfile.ZipFile(stream)
    unmarked = (each.orig_filename for each in archive.infolist() if not each.flag_bits & _UTF8)
    if not (names := [name for name in unmarked if not name.isascii()]):
        return archive
    import chardet

    given = "\n".join(names).encode("cp437")
    found = chardet.detect(
        given, include_encodings=["utf-8", "cp437"], no_match_encoding="cp437", max_bytes=len(given)
    )
    return zipfile.ZipFile(stream, metadata_encoding=found["encoding"])


class _Archive:
    """A zip or tar archive, which stays open for as long as any of its files is in use."""

    def __init__(self, file: File, is_zip: bool) -> None:
        self._path = file.path
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        stream = stack.enter_context(file.seekable())
        #: The name, size and handle of each file, and whether it is an ordinary one.
        self.entries: list[tuple[str, int, Any, bool]]
        self._open: Callable[[Any], Any]
        with self._refusing():
            if is_zip:
                zipped = stack.enter_context(_zip_file(stream))
                self._open = zipped.open
                self.entries = [
                    (e.filename, e.file_size, e, not stat.S_ISLNK(e.external_attr >> 16))
                    for e in zipped.infolist()
                    if not e.filename.endswith("/")
                ]
            else:
                tarred = stack.enter_context(tarfile.TarFile(fileobj=stream))
                self._open = tarred.extractfile
                self.entries = [(e.name, e.size, e, e.isfile()) for e in tarred if not e.isdir()]
                stream.seek(tarred.offset)
                if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                    raise EOFError("it has no end mark")  # tarfile would stop early, in silence

    def open(self, handle: Any) -> IO[bytes]:
        if getattr(handle, "flag_bits", 0) & 1:
            raise LatentiaError(f"{self._path}: needs a password. Unpack it first.")
        with self._refusing():
            stream: IO[bytes] = self._open(handle)
        return stream

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except LatentiaError:
            raise
        except (*_DAMAGE, *_BAD_HEADER) as error:
            raise LatentiaError(
                f"{self._path}: is damaged, cut short, or packed in a way that cannot be read "
                f"({error}). Get a whole copy of it, or unpack it first."
            ) from None


@dataclass(frozen=True)
class File:
    """Bytes that can be read more than once. ``name`` is its path within a folder or an archive."""

    path: Path
    name: str
    _open: Callable[[], IO[bytes]]
    _allowance: packing.Allowance
    size: int = 0
    is_ordinary: bool = True
    #: Its place in each of the archives around it.
    trail: tuple[int, ...] = ()

    @classmethod
    def at(cls, path: Path) -> File:
        """Find a file. A path may go on inside an archive, as in ``export.zip/posts.csv``."""
        outer = None if os.path.lexists(path) else next(filter(os.path.isfile, path.parents), None)
        inputs.note_read(on_disk := outer or path)
        file = cls(on_disk, path.name, _OnDisk(on_disk), packing.Allowance(on_disk))
        while file.path != path:
            members = file.members() or []
            inner = next((each for each in members if path.is_relative_to(each.path)), None)
            if inner is None or not inner.is_ordinary:
                choices = f"Choose from {listed(members)}." if members else "Check the path."
                raise LatentiaError(f"{file.path}: has no file {path.name!r} in it. {choices}")
            file = inner
        return file

    @classmethod
    def below(cls, folder: Path) -> Iterator[File]:
        """Yield every file in and below a folder, in order of name."""
        for path in sorted(p for p in folder.rglob("*") if not p.is_dir() or p.is_symlink()):
            name = path.relative_to(folder).as_posix()
            ordinary = path.is_file()
            size = path.stat().st_size if ordinary else 0
            yield cls(path, name, _OnDisk(path), packing.Allowance(path), size, ordinary)

    @property
    def suffix(self) -> str:
        """The lower-case extension, beneath any that names a compression."""
        suffixes = ["", *(each.lower() for each in self.path.suffixes)]
        return suffixes[-2] if suffixes[-1] in packing.SUFFIXES else suffixes[-1]

    @property
    def is_clutter(self) -> bool:
        """Whether it is a hidden or special file, or one that an operating system leaves about."""
        return not self.is_ordinary or any(map(_CLUTTER.fullmatch, self.name.split("/")))

    @property
    def is_notice(self) -> bool:
        """Whether it is named like a README or a licence."""
        return bool(_NOTICE.fullmatch(self.path.name))

    @cached_property
    def start(self) -> bytes:
        """The first bytes, decompressed."""
        with self.raw() as stream:
            return stream.read(tarfile.BLOCKSIZE)

    @contextmanager
    def raw(self) -> Iterator[IO[bytes]]:
        """Open the bytes, decompressed, to be read from start to end."""
        stored = self._open()
        try:
            with stored:
                if not self.trail:
                    self._allowance.n_packed = os.fstat(stored.fileno()).st_size
                charge = partial(self._allowance.charge, (self.trail, "unpacked"))
                with packing.unpacked(stored, charge) as stream:
                    yield stream
        except LatentiaError:
            raise
        except _DAMAGE as error:
            raise LatentiaError(
                f"{self.path}: damaged or cut short ({error}). Get a whole copy of it."
            ) from error

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Open the bytes, decompressed, to be read in any order."""
        with ExitStack() as stack:
            stream = stack.enter_context(self.raw())
            if self.trail or not stream.seekable():
                shutil.copyfileobj(stream, copy := stack.enter_context(tempfile.TemporaryFile()))
                copy.seek(0)
                stream = copy
            yield stream

    def charge(self, n_bytes: int, remedy: str) -> None:
        """Count what a format unpacks from these bytes, with all else from the file on disk."""
        self._allowance.charge((self.trail, "contents"), n_bytes, remedy)

    def members(self) -> list[File] | None:
        """List an archive's files in order of name. Any other file gives None."""
        is_zip = self.start.startswith((b"PK\x03\x04", b"PK\x05\x06"))
        is_tar = self.start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in self.start[:257]
        if not (is_zip or is_tar) or self.suffix in _OFFICE_SUFFIXES:
            return None
        archive = _Archive(self, is_zip)
        if is_zip and any(name in _OFFICE_PARTS for name, *_ in archive.entries):
            return None
        if len(self.trail) == MAX_NESTING:
            raise LatentiaError(
                f"{self.path}: archives are nested more than {MAX_NESTING} deep, which is the "
                "limit. Unpack the outer ones first."
            )
        files = []
        for place, (given, size, handle, ordinary) in enumerate(archive.entries):
            name = PurePosixPath(given.replace("\\", "/").lstrip("/")).as_posix()
            path = Path(f"{self.path}/{name}")
            trail = (*self.trail, place)
            self._allowance.charge(trail, size)
            opener = partial(archive.open, handle)
            files.append(File(path, name, opener, self._allowance, size, ordinary, trail))
        return sorted(files, key=lambda file: file.path)

    def opened_up(self) -> File | list[File]:
        """Return the file itself, or the one file of data in an archive, or else all its files."""
        if (members := self.members()) is None:
            return self
        visible = [each for each in members if not each.is_clutter]
        data = [each for each in visible if not each.is_notice] or visible
        return data[0].opened_up() if len(data) == 1 else members


def listed(files: Sequence[File], most: int = 4) -> str:
    """Return the names of the first few files."""
    names = ", ".join(file.name for file in files[:most])
    return f"{names}, …" if len(files) > most else names
