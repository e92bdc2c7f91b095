"""Turn text into word numbers a piece at a time, so that neither a file nor a line has to fit."""

from array import array
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from latentia.core.arrays import Integers, offsets
from latentia.core.compute.jit import kernel
from latentia.text import markup
from latentia.text.tokenizer import tokenizer_named
from latentia.text.tokens import BREAK, Tokens

_NEWLINE = b"\xff"  # never part of UTF-8
_MAX_CHUNKS = 500_000  # remembered at a time
_TOKENS_PER_PIECE = 1 << 20
_LONGEST_LINE = (
    1 << 22
)  # characters; of a longer one, a script that spans two pieces counts as text
_LONGEST_TAG = 1 << 16


class _Chunks(dict[bytes, int]):
    """Stretches between white space. Each is tokenised only the first time that it is met."""

    def __init__(self, tokenizer: str, numbers: dict[str, int]) -> None:
        super().__init__({_NEWLINE: 0})
        self._split, self._numbers = tokenizer_named(tokenizer).words, numbers
        self._ids, self._starts = array("i", [BREAK]), array("q", [0, 1])

    def __missing__(self, chunk: bytes) -> int:
        words, numbers = self._split(chunk.decode("utf-8", "surrogatepass")), self._numbers
        self._ids.extend([numbers.setdefault(word, len(numbers)) for word in words])
        self._starts.append(len(self._ids))
        self[chunk] = place = len(self)
        return place

    def number(self, text: bytes) -> Integers:
        spaced = np.frombuffer(text.replace(b"\n", b" " + _NEWLINE + b" ") + b" ", np.uint8)
        local, distinct = _distinct_chunks(spaced)
        places = np.fromiter(map(self.__getitem__, distinct.tobytes().split()), np.int64)[local]
        ids, starts = np.asarray(self._ids), np.asarray(self._starts)
        first = starts[places]
        lengths = starts[places + 1] - first
        if (lengths == 1).all():
            return np.asarray(ids[first])
        ends = offsets(lengths)
        return np.asarray(ids[np.repeat(first - ends[:-1], lengths) + np.arange(ends[-1])])


@kernel
def _distinct_chunks(text: Integers) -> tuple[Integers, Integers]:
    """Return a number for each chunk of a text that ends in a space, and the distinct chunks.

    Most chunks are repeats, and this keeps them from ever becoming Python objects.
    """
    n_slots = 1 << int(np.log2(len(text) + 1))  # more than the chunks, which take two bytes each
    slots, local = np.full(n_slots, -1, np.int32), np.empty(len(text) // 2, np.int32)
    distinct, starts = np.empty(len(text), np.uint8), np.zeros(len(text) // 2 + 1, np.int64)
    n_chunks = n_distinct = first = code = 0
    for place, byte in enumerate(text):
        if byte != 32 and not 9 <= byte <= 13:
            code = (code ^ byte) * 0x100000001B3
            continue
        size, slot = place - first, (code * 0x2545F4914F6CDD1D >> 32) & (n_slots - 1)
        while size and slots[slot] >= 0:
            known, same = starts[slots[slot]], 0
            while same < size and distinct[known + same] == text[first + same]:
                same += 1
            if same == size and distinct[known + size] == 32:
                break
            slot = (slot + 1) & (n_slots - 1)
        if size and slots[slot] < 0:
            known, slots[slot] = starts[n_distinct], n_distinct
            for offset in range(size):
                distinct[known + offset] = text[first + offset]
            n_distinct += 1
            distinct[known + size], starts[n_distinct] = 32, known + size + 1
        if size:
            local[n_chunks] = slots[slot]
            n_chunks += 1
        first, code = place + 1, 0
    return local[:n_chunks], distinct[: starts[n_distinct]]


def _without_tags(pieces: Iterable[str]) -> Iterator[str]:
    """Take the tags out of each line of a text that is cut anywhere."""

    def cleaned(text: str) -> str:
        if not markup.may_have_tags(text):
            return text
        return "\n".join(map(markup.without_tags, text.split("\n")))

    held = ""
    for piece in pieces:
        held += piece
        cut = held.rfind("\n") + 1
        if not cut and len(held) > _LONGEST_LINE:
            opening = held.rfind("<", len(held) - _LONGEST_TAG)
            cut = held.rfind(" ", 0, len(held) if opening < 0 else opening) + 1 or len(held)
        yield cleaned(held[:cut])
        held = held[cut:]
    yield cleaned(held)


def numbered(pieces: Iterable[str], tokenizer: str, numbers: dict[str, int]) -> Iterator[Integers]:
    """Yield the tokens of a text that is cut anywhere. New words are added to ``numbers``."""
    skips_tags = tokenizer_named(tokenizer).skips_tags
    return _numbered(_without_tags(pieces) if skips_tags else pieces, tokenizer, numbers)


def _numbered(pieces: Iterable[str], tokenizer: str, numbers: dict[str, int]) -> Iterator[Integers]:
    chunks, unfinished = _Chunks(tokenizer, numbers), list[bytes]()
    for piece in pieces:
        text = piece.encode("utf-8", "surrogatepass")
        if cut := max(map(text.rfind, b" \t\n\r")) + 1:
            chunks = chunks if len(chunks) < _MAX_CHUNKS else _Chunks(tokenizer, numbers)
            yield chunks.number(b"".join([*unfinished, text[:cut]]))
            unfinished.clear()
        unfinished.append(text[cut:])
    yield chunks.number(b"".join(unfinished))


def split(texts: Sequence[str], tokenizer: str) -> Tokens:
    """Split many texts as :meth:`Tokens.of` does, but faster, and with the words in any order."""
    numbers: dict[str, int] = {}
    plain = map(tokenizer_named(tokenizer).without_tags, texts)
    joined = "".join(text.replace("\n", " ") + "\n" for text in plain)
    stream = np.concatenate(list(_numbered([joined], tokenizer, numbers)))
    ends = np.flatnonzero(stream == BREAK)
    return Tokens(list(numbers), stream[stream != BREAK], np.append(0, ends - np.arange(len(ends))))


def renumbered(tokens: Tokens, numbers: dict[str, int]) -> Iterator[Integers]:
    """Yield tokens that are in memory in the same form, with a break after each document."""
    ours = np.array([numbers.setdefault(word, len(numbers)) for word in tokens.words], np.int32)
    stream = np.insert(ours[tokens.ids], tokens.starts[1:], BREAK)
    yield from np.split(stream, range(_TOKENS_PER_PIECE, len(stream), _TOKENS_PER_PIECE))
