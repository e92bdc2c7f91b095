"""Code one block of lines: its tokens on a stack, on top of its layout."""

import bz2
import math
from collections.abc import Iterator

import numpy as np

from latentia.coding import layout
from latentia.coding.container import MAX_BLOCK_BYTES, Block
from latentia.coding.scheme import Batch, Scheme, step_order
from latentia.coding.stack import AnsStack, Stack
from latentia.core.arrays import Integers, offsets

_DEFAULT_BLOCK_BYTES = 1 << 18  # small enough to share a text out among threads
# What a byte of text can become, with room to spare. One ligature is 3 bytes and 4 tokens.
_MAX_TOKENS_PER_BYTE, _MAX_LAYOUT_PER_BYTE = 2, 16


def cut(data: bytes) -> Iterator[slice]:
    """Cut a text into blocks of whole lines. Only a line that fits no block is itself cut."""
    start = 0
    while start < len(data):
        left = len(data) - start
        goal = start + left // math.ceil(left / _DEFAULT_BLOCK_BYTES) - 1
        limit = start + MAX_BLOCK_BYTES
        stop = (
            data.find(b"\n", goal, limit) + 1
            or (len(data) if len(data) <= limit else 0)
            or data.rfind(b"\n", start, limit) + 1
            or data.rfind(b"\r", start, limit) + 1
            or data.rfind(b" ", start, limit) + 1
            or limit
        )
        yield slice(start, stop)
        start = stop


def _given_lengths(scheme: Scheme, lengths: Integers) -> Integers:
    return lengths if scheme.end is None else np.zeros_like(lengths)


def push_tokens(stack: Stack, scheme: Scheme, split: layout.SplitText) -> None:
    """Push a block's tokens, batch after batch."""
    ids, lengths = split.ids, split.lengths
    given = _given_lengths(scheme, lengths)
    if scheme.end is not None:
        ids = np.insert(ids, offsets(lengths)[1:], scheme.end)
        lengths = lengths + 1
    starts = offsets(lengths)
    for key, rows in enumerate(scheme.batches(given)):
        owners, places = step_order(lengths[rows])
        batch = Batch(ids[starts[rows][owners] + places], owners)
        scheme.codec(given[rows], key, len(ids)).push(stack, batch)


def _pop_tokens(
    stack: Stack, scheme: Scheme, given: Integers, room: int
) -> tuple[Integers, Integers]:
    found = [np.zeros((2, 0), np.int64)]
    for key, rows in reversed(list(enumerate(scheme.batches(given)))):
        batch = scheme.codec(given[rows], key, room).pop(stack)
        room -= len(batch.words)
        found.append(np.stack([batch.words, rows[batch.owners]]))
    words, owners = np.hstack(found)
    if scheme.end is not None:
        words, owners = words[words != scheme.end], owners[words != scheme.end]
    return words[np.argsort(owners, kind="stable")], np.bincount(owners, minlength=len(given))


def _inflated(packed: bytes, max_bytes: int) -> bytes:
    decompressor = bz2.BZ2Decompressor()
    data = decompressor.decompress(packed, max_bytes + 1)
    if not decompressor.eof or decompressor.unused_data:
        raise ValueError("a side stream has the wrong size")
    return data


def prepare(text: bytes, splitter: layout.TextSplitter) -> layout.SplitText:
    """Split a block's text, and make sure that it can be put together again."""
    split = splitter.part(text)
    if layout.join(split, splitter.scheme.words) != text:
        raise RuntimeError("A layout does not give its text back. This is a bug in Latentia.")
    return split


def encode(
    split: layout.SplitText, text_size: int, scheme: Scheme
) -> tuple[Block, dict[str, float]]:
    """Return the block, and its accounts."""
    side = bz2.compress(split.layout)
    lengths = bz2.compress(_given_lengths(scheme, split.lengths).astype("<u4").tobytes())
    stack = AnsStack.holding(side)
    push_tokens(stack, scheme, split)
    n_tokens = len(split.ids) + (0 if scheme.end is None else len(split.lengths))
    block = Block(text_size, len(side), stack.n_initial, lengths, stack.words())
    return block, stack.accounts | {"n_tokens": n_tokens}


def decode(block: Block, scheme: Scheme) -> bytes:
    """Return the block's text. Work and memory are bounded by its size, whatever it holds."""
    room = _MAX_TOKENS_PER_BYTE * block.text_size
    given = np.frombuffer(_inflated(block.lengths, 4 * block.text_size), "<u4").astype(np.int64)
    if given.sum() > room:
        raise ValueError("its documents are too long for their block")
    stack = AnsStack(block.stack, block.n_initial)
    ids, lengths = _pop_tokens(stack, scheme, given, room)
    side = _inflated(stack.payload(block.layout_size), _MAX_LAYOUT_PER_BYTE * block.text_size)
    text = layout.join(layout.SplitText(side, ids, lengths), scheme.words)
    if len(text) != block.text_size:
        raise ValueError("a block decodes to the wrong size")
    return text
