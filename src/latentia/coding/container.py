"""The compressed file: a header, independent blocks and a checksum."""

import hashlib
import struct
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from latentia.core.arrays import Integers
from latentia.core.errors import LatentiaError
from latentia.io.own_outputs import COMPRESSED_MAGIC as _MAGIC

FORMAT_VERSION = 1
MAX_BLOCK_BYTES = 1 << 20  # of text, which bounds the work that a damaged block can ask for
DIGEST_BYTES = 16
_HEADER = struct.Struct(f"<4sB{DIGEST_BYTES}s{DIGEST_BYTES}sI")
_BLOCK = struct.Struct("<5I")
_CHECK_BYTES = 8


@dataclass(frozen=True)
class Block:
    """Some lines of the text. The layout lies in the stack, just above its initial words."""

    text_size: int
    layout_size: int
    n_initial: int
    lengths: bytes
    stack: Integers


@dataclass(frozen=True)
class Container:
    """Everything that a compressed file holds."""

    model_digest: bytes
    text_digest: bytes
    blocks: Sequence[Block]


def damaged(cause: object) -> LatentiaError:
    """Return the error for a file that cannot be decoded."""
    return LatentiaError(
        f"The compressed data is damaged or cut short ({cause}). Get a whole copy."
    )


def _check(body: bytes) -> bytes:
    return hashlib.sha256(body).digest()[:_CHECK_BYTES]


def pack(container: Container) -> bytes:
    """Return the file's bytes."""
    digests = container.model_digest, container.text_digest
    parts = [_HEADER.pack(_MAGIC, FORMAT_VERSION, *digests, len(container.blocks))]
    for block in container.blocks:
        sizes = block.text_size, block.layout_size, block.n_initial
        parts.append(_BLOCK.pack(*sizes, len(block.lengths), len(block.stack)))
        parts += [block.lengths, block.stack.astype("<u4").tobytes()]
    body = b"".join(parts)
    return body + _check(body)


def unpack(packed: bytes) -> Container:
    """Check a file's checksum, version and sizes, before any of it is decoded."""
    if not packed.startswith(_MAGIC):
        raise LatentiaError("This is not Latentia's compressed data, or its start is damaged.")
    body = packed[:-_CHECK_BYTES]
    if packed[-_CHECK_BYTES:] != _check(body) or len(body) <= len(_MAGIC):
        raise damaged("it does not match its checksum")
    if (version := body[len(_MAGIC)]) != FORMAT_VERSION:
        raise LatentiaError(
            f"The compressed data has format version {version}, and this Latentia reads up to "
            f"{FORMAT_VERSION}. Upgrade Latentia."
        )
    try:
        _, _, model_digest, text_digest, n_blocks = _HEADER.unpack_from(body)
        blocks = []
        place = _HEADER.size
        for _ in range(n_blocks):
            text_size, layout_size, n_initial, n_bytes, n_words = _BLOCK.unpack_from(body, place)
            start = place + _BLOCK.size
            stack = np.frombuffer(body, "<u4", n_words, start + n_bytes)
            max_initial = 2 * n_words + MAX_BLOCK_BYTES
            if text_size > MAX_BLOCK_BYTES or n_words < 2 or n_initial > max_initial:
                raise ValueError("a block's sizes are impossible")
            lengths = body[start : start + n_bytes]
            blocks.append(Block(text_size, layout_size, n_initial, lengths, stack))
            place = start + n_bytes + 4 * n_words
        if place != len(body):
            raise ValueError("bytes follow the last block")
    except (struct.error, ValueError) as error:
        raise damaged(error) from error
    return Container(model_digest, text_digest, blocks)
