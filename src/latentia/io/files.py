"""From a path to lines of text, in whatever character encoding."""

import io
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO

import chardet
from chardet import EncodingEra as Era

from latentia.core.errors import LatentiaError, option, warn
from latentia.io import own_outputs
from latentia.io.archives import File, listed
from latentia.io.tables import batched

_CHUNK = 1 << 20  # characters that are decoded at a time
_PANIC = "PanicException"  # Rust's, which is no Exception and cannot be imported
_SAMPLE = 1 << 25  # bytes that the encoding is judged on
#: The encodings of the web, ISO, Macs and DOS. Rarer ones win plain Western texts too often.
_ERAS = Era.MODERN_WEB | Era.LEGACY_ISO | Era.LEGACY_MAC | Era.DOS


class UnreadError(LatentiaError):
    """A file that gives no text. In a folder of texts it is left out, and named."""


class BinaryFileError(UnreadError):
    """A file that is not text."""


class TextFile:
    """A text file that can be read more than once. It may be compressed, or alone in an archive."""

    def __init__(self, file: Path | File, encoding: str | None = None) -> None:
        self._given = file if isinstance(file, File) else File.at(file)
        self.path = self._given.path
        self.given_encoding = encoding
        #: The bytes, if the sample for the encoding had them all. They are then unpacked once.
        self._whole: bytes | None = None

    @cached_property
    def _file(self) -> File:
        if isinstance(found := self._given.opened_up(), File):
            if kind := own_outputs.kind_of(found):  # some of which would read as text
                raise BinaryFileError(
                    f"{self.path}: is a Latentia {kind}, where data is expected. Check the order "
                    "of the arguments, and what any wildcard matches."
                )
            return found
        if not (files := [each for each in found if not each.is_clutter]):
            raise BinaryFileError(f"{self.path}: is an empty archive. Give one with a file in it.")
        raise BinaryFileError(
            f"{self.path}: is an archive of {len(files):,} files ({listed(files)}). "
            f"Name one, as in {files[0].path}."
        )

    @property
    def suffix(self) -> str:
        """The lower-case extension, beneath any that names a compression or an archive."""
        return self._file.suffix

    @property
    def start(self) -> bytes:
        """The first bytes, decompressed."""
        return self._file.start

    def error(self, line: int, message: str) -> LatentiaError:
        """Return an error that names a line of this file."""
        return LatentiaError(f"{self.path}, line {line}: {message}")

    def raw(self) -> AbstractContextManager[IO[bytes]]:
        """Open the file's bytes, decompressed, to be read from start to end."""
        return self._file.raw() if self._whole is None else io.BytesIO(self._whole)

    def seekable(self) -> AbstractContextManager[IO[bytes]]:
        """Open the same bytes, to be read in any order."""
        return self._file.seekable()

    def charge(self, n_bytes: int, remedy: str) -> None:
        """Hold what a format unpacks from the file to the limit on size."""
        self._file.charge(n_bytes, remedy)

    @cached_property
    def encoding(self) -> str:
        """The name of the file's character encoding: the one given, or else chardet's."""
        if self.given_encoding is not None:
            return _known_encoding(self.given_encoding)
        with self.raw() as stream:
            sample = stream.read(_SAMPLE + 1)
        self._whole = sample if len(sample) <= _SAMPLE else None
        name = chardet.detect(
            sample,
            encoding_era=_ERAS,
            max_bytes=_SAMPLE,
            compat_names=False,
            exclude_encodings=["hz", "utf-7"],  # which plain ASCII can look like
        )["encoding"]
        remedy = f"give {option('encoding')}"
        if name is None:
            raise BinaryFileError(
                f"{self.path}: is a binary file, not text. Save it as text, CSV, JSON, xlsx "
                f"without a password, or Parquet. If it is text with control codes, {remedy}."
            )
        if name not in ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32"):
            warn(f"{self.path}: not UTF-8, so read as {name}. If that is wrong, {remedy}.")
        return "utf-8" if name == "ascii" else name

    @property
    def is_decoded(self) -> bool:
        """Whether it has been read as text, as a binary format never is."""
        return "encoding" in vars(self)

    def lines(self, limit: int = -1) -> Generator[str]:
        """Yield the lines, each ending in a bare line feed, except perhaps the last.

        A line of more than ``limit`` characters comes in parts.
        """
        return self._decoded(lambda text: text.readline(limit))

    def pieces(self) -> Generator[str]:
        """Yield the same text in pieces of a fixed size."""
        return self._decoded(lambda text: text.read(_CHUNK))

    def text(self) -> str:
        """Return the whole text, unless it is too large for the memory."""
        return "".join(next(batched(self.path, ((each, len(each)) for each in self.pieces())), ""))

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
            f"not valid {encoding}. Repair the line, or give the file's {option('encoding')}.",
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


@contextmanager
def refusing(file: TextFile, what: str) -> Iterator[None]:
    """Take whatever a format's library raises for damage to the file."""
    try:
        yield
    except LatentiaError:
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != _PANIC:
            raise
        cause = str(error).strip()[:200] or type(error).__name__
        raise UnreadError(
            f"{file.path}: is not {what}, or a damaged one ({cause}). Save it again."
        ) from None


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise LatentiaError(f"Unknown encoding {name!r}. Try utf-8, cp1252 or utf-16.") from None
    return name
