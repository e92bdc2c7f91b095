"""From a path to lines of text, in whatever character encoding."""

from __future__ import annotations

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
_BYTE_ORDER_MARKS = [  # UTF-32's little-endian mark begins with UTF-16's
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8"),
]
_BINARY_STARTS = (
    b"%PDF-",
    b"PK\x03\x04",
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"PAR1\x15",
    b"\xd0\xcf\x11",
)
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

    Compression is recognised by content. Unless given, the encoding comes from a byte-order mark,
    else is UTF-8, else is guessed with a warning.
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
            for marks, name in _BYTE_ORDER_MARKS:
                if start.startswith(marks):
                    return name
            if name := _unmarked_utf16(start):
                warn(f"{self.path}: has no byte-order mark, and was read as {name}.")
                return name
            if _is_binary(start):
                raise BinaryFileError(
                    f"{self.path}: is a binary file, not text. Save it as text, CSV, JSON, xlsx "
                    "without a password, or Parquet; if it is UTF-16 text, name its encoding."
                )
            stream.seek(0)
            suspect = _first_undecodable(stream)
        if suspect is None:
            return "utf-8"
        guess = _guess_encoding(suspect)
        if guess != "utf-8":
            warn(
                f"{self.path}: not UTF-8, so read as {guess}. If that is wrong, name its encoding."
            )
        return guess

    def lines(self, most: int = -1) -> Generator[str]:
        """Yield the lines, each ending in a bare line feed, except perhaps the last.

        A line of more than ``most`` characters comes in parts.
        """
        return self._decoded(lambda text: text.readline(most))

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


def _unmarked_utf16(start: bytes) -> str:
    """Name the encoding if this is mostly Latin text, with a zero beside each character."""
    for name, text, zeros in (("utf-16-le", 0, 1), ("utf-16-be", 1, 0)):
        half = start[text::2]
        if len(half) > 3 and start[zeros::2].count(0) > 0.8 * len(half) and not _is_binary(half):
            return name
    return ""


def _is_binary(start: bytes) -> bool:
    controls = len(start) - len(start.translate(None, _CONTROL_BYTES))
    nulls = start.count(0)
    odd = controls + (100 * nulls if nulls > 1 else nulls)  # a stray code does not make it binary
    return start.startswith(_BINARY_STARTS) or odd > 0.05 * len(start) + 2


def _first_undecodable(stream: IO[bytes]) -> bytes | None:
    """Return the first stretch that is not UTF-8, in whole lines unless they are very long."""
    decoder, lines = codecs.getincrementaldecoder("utf-8")(), b""
    try:
        for chunk in iter(partial(stream.read, _CHUNK), b""):
            decoder.decode(lines := chunk + stream.readline(_CHUNK))
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return lines
    return None


def _guess_encoding(sample: bytes) -> str:
    as_utf8 = sample.decode("utf-8", "replace")
    broken = as_utf8.count("\ufffd")
    if len(re.findall(r"[^\x00-\x7f]", as_utf8)) > 3 * broken:
        return "utf-8"  # with a few damaged bytes, which reading will point out
    # Western text has its accents among ASCII letters. Detectors often mistake short samples of it.
    high = re.findall(rb"[\x80-\xff]+", sample)
    western = sum(len(run) for run in high if len(run) <= 2) > 0.8 * sum(map(len, high))
    if western and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", sample):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(sample).best()
    return best.encoding if best else "utf-8"
