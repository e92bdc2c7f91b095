"""The key of a sheet's row: what its reader needs and its coder must not see, in one cell.

So a sheet stands alone, however its rows are sorted or deleted. A key is scrambled, not secret.
Sheets are out with coders for months: a new layout takes a new first letter, and the old stays.
"""

import base64
import hashlib
import struct
from dataclasses import astuple, dataclass
from typing import ClassVar, Self

_CHECK = 3  # bytes, which miss one damaged key in 16 million


def _check(letter: str, body: bytes) -> bytes:
    return hashlib.shake_128(letter.encode() + body).digest(_CHECK)


def _scrambled(body: bytes, check: bytes) -> bytes:
    mask = hashlib.shake_128(check).digest(len(body))
    return bytes(a ^ b for a, b in zip(body, mask, strict=True))


@dataclass(frozen=True)
class Key:
    """Whole numbers, written as letters and digits that no spreadsheet changes."""

    letter: ClassVar[str]
    layout: ClassVar[str]

    def __str__(self) -> str:
        body = struct.pack(self.layout, *astuple(self))
        check = _check(self.letter, body)
        spelled = base64.b32encode(check + _scrambled(body, check)).decode()
        return self.letter + spelled.rstrip("=").lower()

    @classmethod
    def read(cls, cell: str) -> Self | None:
        """Return the key in a cell, or None if it holds none of this kind."""
        spelled = cell[1:].upper()
        try:
            packed = base64.b32decode(spelled + "=" * (-len(spelled) % 8))
            check, body = packed[:_CHECK], _scrambled(packed[_CHECK:], packed[:_CHECK])
            fields = struct.unpack(cls.layout, body)
        except (ValueError, struct.error):
            return None
        return cls(*fields) if check == _check(cell[:1].lower(), body) else None


@dataclass(frozen=True)
class SampleKey(Key):
    """A document of a sample."""

    letter = "k"
    layout = ">IIIIHBI"

    row: int
    #: Its place in the random order.
    position: int
    #: Of its text, and 0 if that is not known.
    digest: int
    n_documents: int
    #: The digest of the strata.
    design: int
    stratum: int
    stratum_size: int
