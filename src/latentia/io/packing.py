"""Unpack gzip, bzip2 and xz, within a limit that no real text comes near."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable
from typing import IO, Any

from latentia.core.errors import LatentiaError

SUFFIXES = {".gz", ".gzip", ".bz2", ".xz"}
#: Anything may unpack to this many bytes. Beyond it, the ratio is limited.
ALWAYS_ALLOWED = 1 << 28
MAX_RATIO = 200
_OPENERS: list[tuple[bytes, Callable[[IO[bytes]], Any]]] = [
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", bz2.open),
    (rb"\xfd7zXZ\x00", lzma.open),
]


def check_ratio(name: object, n_unpacked: float, n_packed: float, remedy: str) -> None:
    """Refuse a file that swells beyond the limit."""
    if n_unpacked > max(ALWAYS_ALLOWED, MAX_RATIO * n_packed):
        raise LatentiaError(
            f"{name}: unpacks to over {ALWAYS_ALLOWED >> 20} MiB and over {MAX_RATIO} times its "
            f"size, which is the limit. {remedy}"
        )


class _Guarded(io.RawIOBase):
    def __init__(self, name: object, packed: IO[bytes], unpacked: Any) -> None:
        self._name, self._packed, self._unpacked = name, packed, unpacked

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._unpacked.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        n_read: int = self._unpacked.readinto(buffer)
        sizes = self._unpacked.tell(), self._packed.tell()
        check_ratio(self._name, *sizes, "If it really is text, unpack it first.")
        return n_read

    def close(self) -> None:
        self._unpacked.close()
        super().close()


def unpacked(name: object, raw: IO[bytes]) -> IO[bytes]:
    """Return a stream of a file's contents. Compression is recognised by content."""
    start = raw.read(10)
    raw.seek(0)
    for magic, opener in _OPENERS:
        if re.match(magic, start):
            return io.BufferedReader(_Guarded(name, raw, opener(raw)), 1 << 18)
    return raw
