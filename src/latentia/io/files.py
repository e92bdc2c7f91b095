"""From a path to lines of text, in whatever character encoding."""

import codecs
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO

from latentia.core.errors import LatentiaError, unreadable, warn
from latentia.io import packing

STANDARD_INPUT = Path("-")
_BINARY_START = re.compile(rb"%PDF-|PK\x03\x04|\x89PNG|\xff\xd8\xff|PAR1\x15|\xd0\xcf\x11")
_CONTROL_BYTES = bytes([*range(1, 8), *range(14, 27), *range(28, 32)])
_CHUNK = 1 << 20


def open_once(path: Path) -> IO[bytes] | nullcontext[IO[bytes]]:
    """Open a file's bytes as they are. "-" is standard input, unless a file has that name."""
    if path != STANDARD_INPUT or path.exists():
        return path.open("rb")
    if sys.stdin is None or sys.stdin.isatty():
        raise LatentiaError("-: nothing is piped to standard input. Pipe the data, or name a file.")
    return nullcontext(sys.stdin.buffer)


class BinaryFileError(LatentiaError):
    """A file that is not text."""


class TextFile:
    """A text file, perhaps compressed, that can be read more than once.

    Compression is recognised by content. Unless given, the encoding is UTF-8 if the file is,
    and else what chardet finds.
    """

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self._given_encoding = encoding
        self._piped: IO[bytes] | None = None

    @property
    def suffix(self) -> str:
        """The lower-case extension, beneath any that names a compression."""
        path = self.path
        if path.suffix.lower() in packing.SUFFIXES:
            path = path.with_suffix("")
        return path.suffix.lower()

    def error(self, line: int, message: str) -> LatentiaError:
        """Return an error that names a line of this file."""
        return LatentiaError(f"{self.path}, line {line}: {message}")

    def _open(self) -> IO[bytes]:
        if self._piped is None:
            if self.path.is_file():
                return self.path.open("rb")
            self._piped = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._piped.close)
            with open_once(self.path) as pipe:  # a pipe can be read only once
                shutil.copyfileobj(pipe, self._piped)
        self._piped.seek(0)
        return os.fdopen(os.dup(self._piped.fileno()), "rb")

    @cached_property
    def start(self) -> bytes:
        """The first bytes, decompressed."""
        with self.raw() as stream:
            return stream.read(64)

    @contextmanager
    def raw(self) -> Iterator[IO[bytes]]:
        """Open the file's bytes, decompressed."""
        try:
            raw = self._open()
        except OSError as error:
            raise unreadable(self.path, error) from error
        try:
            with raw, packing.unpacked(self.path, raw) as stream:
                yield stream
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise LatentiaError(
                f"{self.path}: damaged or cut short ({error}). Get a whole copy of it."
            ) from error

    @cached_property
    def encoding(self) -> str:
        """The name of the file's character encoding."""
        if self._given_encoding is not None:
            return _known_encoding(self._given_encoding)
        with self.raw() as stream:
            start = stream.read(_CHUNK)
            stream.seek(0)
            sample = start if (binary := _is_binary(start)) else _other_than_utf8(stream)
        if sample is None:
            return "utf-8"
        import chardet

        found = chardet.detect(
            sample,
            encoding_era=chardet.EncodingEra.MODERN_WEB,  # rarer code pages win Western texts
            max_bytes=len(sample),
            prefer_superset=True,
            compat_names=False,
        )
        name = found["encoding"] or "cp1252"
        if binary and not name.startswith(("utf-16", "utf-32")):
            raise BinaryFileError(
                f"{self.path}: is a binary file, not text. Save it as text, CSV, JSON, xlsx "
                "without a password, or Parquet; if it is UTF-16 text, name its encoding."
            )
        if name not in ("utf-8-sig", "utf-16", "utf-32"):  # which a byte-order mark states
            warn(f"{self.path}: not UTF-8, so read as {name}. If that is wrong, name its encoding.")
        return name

    def lines(self, limit: int = -1) -> Generator[str]:
        """Yield the lines, each ending in a bare line feed, except perhaps the last.

        A line of more than ``limit`` characters comes in parts.
        """
        return self._decoded(lambda text: text.readline(limit))

    def pieces(self) -> Generator[str]:
        """Yield the same text in pieces of a fixed size."""
        return self._decoded(lambda text: text.read(_CHUNK))

    def _decoded(self, read: Callable[[IO[str]], str]) -> Generator[str]:
        encoding = self.encoding
        with self.raw() as stream, io.TextIOWrapper(stream, encoding) as text:
            try:
                if first := read(text).removeprefix("\ufeff"):
                    yield first
                yield from iter(partial(read, text), "")
                return
            except UnicodeError:
                pass
        raise self.error(
            self._undecodable_line(),
            f"not valid {encoding}. Repair the line, or name the file's encoding.",
        )

    def head(self, n_lines: int) -> list[str]:
        """Return the first lines."""
        with closing(self.lines()) as lines:
            return list(islice(lines, n_lines))

    def _undecodable_line(self) -> int:
        with self.raw() as stream, io.TextIOWrapper(stream, self.encoding, "replace") as text:
            try:
                return next((n for n, line in enumerate(text, start=1) if "\ufffd" in line), 1)
            except UnicodeError:  # UTF-16 without its byte-order mark
                return 1


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise LatentiaError(f"Unknown encoding {name!r}. Try utf-8, cp1252 or utf-16.") from None
    return name


def _is_binary(start: bytes) -> bool:
    controls = len(start) - len(start.translate(None, _CONTROL_BYTES))
    nulls = start.count(0)
    odd = controls + (100 * nulls if nulls > 1 else nulls)  # a stray code does not make it binary
    return bool(_BINARY_START.match(start)) or odd > 0.05 * len(start) + 2


def _other_than_utf8(stream: IO[bytes]) -> bytes | None:
    """Return the first stretch in another encoding. Reading points out a few damaged bytes."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    for chunk in iter(partial(stream.read, _CHUNK), b""):
        text = decoder.decode(lines := chunk + stream.readline(_CHUNK), final=len(chunk) < _CHUNK)
        if n_broken := text.count("\ufffd") - lines.count("\ufffd".encode()):
            return None if len(re.findall(r"[^\x00-\x7f]", text)) > 3 * n_broken else lines
    return None
