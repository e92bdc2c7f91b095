"""Unpack gzip, bzip2, xz and zstd, within a limit that no real text comes near."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import IO, Any

from latentia.core.errors import LatentiaError

SUFFIXES = {".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd"}
#: Anything may unpack to this many bytes. Beyond it, the ratio is limited.
ALWAYS_ALLOWED = 1 << 28
MAX_RATIO = 200  # far above what real text packs by
MAX_CELLS = 200_000_000  # of a table that is read whole, such as the rectangle around a sheet
_UNPACK = "If it really is text, unpack it first."
_ZSTD_STEP = 1 << 11  # packed bytes, which unpack to at most 64 MiB
_ZSTD_WINDOW = 1 << 31  # of "zstd --long=31", as in public dumps


def check_ratio(name: object, n_unpacked: float, n_packed: float, remedy: str) -> None:
    """Refuse a file that swells beyond the limit."""
    if n_unpacked > max(ALWAYS_ALLOWED, MAX_RATIO * n_packed):
        raise LatentiaError(
            f"{name}: unpacks to over {ALWAYS_ALLOWED >> 20} MiB and over {MAX_RATIO} times its "
            f"size, which is the limit. {remedy}"
        )


@dataclass
class Allowance:
    """Holds all that comes out of one file to the limit, however its packings are nested."""

    name: object
    n_packed: int = 0
    _total: int = 0
    _sizes: dict[Hashable, int] = field(default_factory=dict)

    def charge(self, part: Hashable, n_bytes: int, remedy: str = _UNPACK) -> None:
        """Note that a part has at least this size. Reading it again costs nothing."""
        if (more := n_bytes - self._sizes.get(part, 0)) > 0:
            self._sizes[part], self._total = n_bytes, self._total + more
        check_ratio(self.name, self._total, self.n_packed, remedy)


class _Zstd:
    """Reads frame after frame. The library's own stream takes a cut-off file for a whole one."""

    def __init__(self, packed: IO[bytes]) -> None:
        self._packed = packed
        self._ready = io.BytesIO()
        self._frame: Any = None

    def readinto(self, buffer: Any) -> int:
        import zstandard

        while not (n_read := self._ready.readinto(buffer)):
            ended = self._frame is None or self._frame.eof
            data = (self._frame and self._frame.unused_data) or self._packed.read(_ZSTD_STEP)
            if not data:
                if ended:
                    return 0
                raise EOFError("it ends inside a frame")
            if ended:
                unpacker = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW)
                self._frame = unpacker.decompressobj()
            try:
                self._ready = io.BytesIO(self._frame.decompress(data))
            except zstandard.ZstdError as error:
                raise OSError(error) from None
        return n_read

    def close(self) -> None:
        self._frame = None


_OPENERS: list[tuple[bytes, Callable[[IO[bytes]], Any]]] = [
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", bz2.open),
    (rb"\xfd7zXZ\x00", lzma.open),
    (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", _Zstd),
]


class _Metered(io.RawIOBase):
    def __init__(self, unpacked: Any, report: Callable[[int], None]) -> None:
        self._unpacked, self._report, self._n_read = unpacked, report, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        n_read: int = self._unpacked.readinto(buffer)
        self._n_read += n_read
        self._report(self._n_read)
        return n_read

    def close(self) -> None:
        self._unpacked.close()
        super().close()


def unpacked(raw: IO[bytes], report: Callable[[int], None]) -> IO[bytes]:
    """Return a stream of a file's contents, which reports how much it has unpacked.

    Compression is recognised by content. Without any, the stream is ``raw`` itself.
    """
    start = raw.read(10)
    raw.seek(0)
    for magic, opener in _OPENERS:
        if re.match(magic, start):
            return io.BufferedReader(_Metered(opener(raw), report), 1 << 18)
    return raw
