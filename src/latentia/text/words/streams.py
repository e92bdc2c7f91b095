"""Turn text into word numbers a piece at a time, so that neither a file nor a line has to fit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentia.core import progress
from latentia.core.arrays import Integers, offsets
from latentia.core.compute.jit import kernel
from latentia.core.compute.threads import ThreadPool, shards
from latentia.text.words import markup
from latentia.text.words.standard import cuts
from latentia.text.words.tokenizer import Tokenizer, tokenizer_named
from latentia.text.words.tokens import BREAK, Tokens

_NEWLINE = b"\xff"  # never part of UTF-8
_MAX_CHUNKS = 500_000  # remembered at a time
_FIRST_SLOTS = 1 << 20  # of which only those that are used take memory
_TOKENS_PER_PIECE = 1 << 20  # a few megabytes, like the next
_CHARACTERS_PER_PIECE = 1 << 22
#: In a line of more characters, a script that spans two pieces counts as text.
_LONGEST_LINE = 1 << 22
_LONGEST_TAG = 1 << 16  # characters that are searched for an open tag, before such a line is cut


class _Numbered(NamedTuple):
    """The number of each chunk of a text, and the new chunks, which count from ``first``."""

    numbers: Integers
    first: int
    new: bytes


class _Table:
    """Numbers *chunks*, the stretches between white space, so that no repeat reaches Python.

    When it is full it forgets them all, and counts from 0 again.
    """

    def __init__(self) -> None:
        self._clear(_FIRST_SLOTS)

    def _clear(self, n_slots: int) -> None:
        self._slots = np.zeros((n_slots, 2), np.int64)
        self._spellings, self._n_known = np.empty(0, np.uint8), 0

    def number(self, text: Integers) -> _Numbered:
        """Take the bytes of a text that ends in a space."""
        if self._n_known >= _MAX_CHUNKS:
            self._clear(len(self._slots))
        numbers = np.empty(len(text) // 2, np.int32)
        while True:
            first, start = self._n_known, len(self._spellings)
            spellings = np.empty(start + len(text), np.uint8)
            spellings[:start] = self._spellings
            found = _number_chunks(text, self._slots, spellings, first, start, numbers)
            n_chunks, self._n_known, stop = found
            if n_chunks >= 0:
                self._spellings = spellings[:stop]
                return _Numbered(numbers[:n_chunks], first, spellings[start:stop].tobytes())
            self._clear(2 * len(self._slots))


@kernel
def _number_chunks(
    text: Integers,
    slots: Integers,
    spellings: Integers,
    n_known: int,
    n_bytes: int,
    numbers: Integers,
) -> tuple[int, int, int]:
    """Return the text's chunks, or -1 if the table is too small, and the next two arguments anew.

    A slot holds where its chunk starts in ``spellings``, from 1, and the chunk's number.
    """
    n_chunks = first = code = 0
    for place in range(len(text)):
        byte = text[place]
        if byte != 32 and not 9 <= byte <= 13:
            spellings[np.uint64(n_bytes + place - first)] = byte
            code = (code ^ byte) * 0x100000001B3
            continue
        size = place - first
        if size:
            if 4 * n_known >= 3 * len(slots) - 3:
                return -1, 0, 0
            slot = (code * 0x2545F4914F6CDD1D >> 32) & (len(slots) - 1)
            while slots[slot, 0]:
                known, same = slots[slot, 0] - 1, 0
                while same < size and spellings[known + same] == text[first + same]:
                    same += 1
                if same == size and spellings[known + size] == 32:
                    break
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot, 0]:
                slots[slot, 0], slots[slot, 1] = n_bytes + 1, n_known
                spellings[n_bytes + size] = 32
                n_bytes, n_known = n_bytes + size + 1, n_known + 1
            numbers[n_chunks] = slots[slot, 1]
            n_chunks += 1
        first, code = place + 1, 0
    return n_chunks, n_known, n_bytes


class _Runs(NamedTuple):
    """The tokens of each chunk of a table: a run of ``ids``, which has its size in ``sizes``."""

    ids: Integers = np.zeros(0, np.int32)
    sizes: Integers = np.zeros(0, np.int32)

    def extended(self, new: bytes, tokenizer: Tokenizer, numbers: dict[str, int]) -> "_Runs":
        """Tokenise more chunks. Those of only letters and digits may be tokens as they are."""

        def ids_of(words: Iterable[str]) -> list[int]:
            return [numbers.setdefault(word, len(numbers)) for word in words]

        def some(chosen: NDArray[np.bool_]) -> list[str]:
            text = b" ".join(compress(chunks, chosen.tolist())).decode("utf-8", "surrogatepass")
            return text.split(" ") if text else []

        chunks = new.split()
        plain, hard = np.zeros(len(chunks), bool), np.ones(len(chunks), bool)
        if tokenizer.allows_cuts:
            plain = np.fromiter(map(bytes.isalnum, chunks), bool, len(chunks))
        if _NEWLINE in new:
            hard[chunks.index(_NEWLINE)] = False
        hard &= ~plain
        parts = list(map(tokenizer.words, some(hard)))
        sizes = np.ones(len(chunks), np.int32)
        sizes[hard] = list(map(len, parts))
        ids = np.full(sizes.sum(), BREAK, np.int32)
        ids[np.repeat(plain, sizes)] = ids_of(some(plain))
        ids[np.repeat(hard, sizes)] = ids_of(chain.from_iterable(parts))
        return _Runs(np.append(self.ids, ids), np.append(self.sizes, sizes))

    def spelled_out(self, chunks: Integers) -> Integers:
        """Put each chunk's run in its place."""
        first, sizes = offsets(self.sizes).astype(np.int32).take(chunks), self.sizes.take(chunks)
        ends = np.cumsum(sizes, dtype=np.int64)
        places = np.repeat(first - ends + sizes, sizes)
        places += np.arange(len(places))
        return self.ids.take(places)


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


def _between_chunks(pieces: Iterable[str]) -> Iterator[bytes]:
    """Move the cuts in a text to white space."""
    unfinished = list[bytes]()
    for piece in pieces:
        text = piece.encode("utf-8", "surrogatepass")
        if cut := max(map(text.rfind, b" \t\n\r")) + 1:
            yield b"".join([*unfinished, text[:cut]])
            unfinished.clear()
        unfinished.append(text[cut:])
    yield b"".join(unfinished)


def _numbered(
    pieces: Iterable[str],
    name: str,
    numbers: dict[str, int],
    in_any_order: Callable[..., Iterator[Any]] = map,
    in_turn: Callable[..., Iterator[Any]] = map,
) -> Iterator[Integers]:
    """Yield the tokens of each piece. The last two map the steps that need no Python."""
    tokenizer = tokenizer_named(name)

    def cut(piece: bytes) -> Integers:
        piece = piece.replace(b"\n", b" " + _NEWLINE + b" ") + b" "
        return cuts.cut(piece) if tokenizer.allows_cuts else np.frombuffer(piece, np.uint8).copy()

    def tokenised() -> Iterator[tuple[_Runs, Integers]]:
        runs, texts = _Runs(), in_any_order(cut, _between_chunks(pieces))
        for chunks, first, new in in_turn(_Table().number, texts):
            runs = (runs if first else _Runs()).extended(new, tokenizer, numbers)
            yield runs, chunks

    return in_any_order(lambda each: _Runs.spelled_out(*each), tokenised())


def split(
    texts: Sequence[str], tokenizer: str, advance: progress.Advance = lambda _: None
) -> Tokens:
    """Split many texts as :meth:`Tokens.of` does, but faster, and with the words in any order."""
    prepared = tokenizer_named(tokenizer).prepared
    numbers = dict[str, int]()

    def pieces() -> Iterator[str]:
        for rows in shards(np.array([len(text) + 1 for text in texts]), _CHARACTERS_PER_PIECE):
            yield "".join(prepared(text).replace("\n", " ") + "\n" for text in texts[rows])
            advance(rows.stop - rows.start)

    with ThreadPool(None) as workers, ThreadPoolExecutor(1) as alone:
        parts = _numbered(pieces(), tokenizer, numbers, workers.map, alone.map)
        stream = np.concatenate(list(parts))
    ends = np.flatnonzero(stream == BREAK)
    return Tokens(list(numbers), stream[stream != BREAK], np.append(0, ends - np.arange(len(ends))))


def tokens_of(documents: Sequence[str | Sequence[str]], tokenizer: str) -> Tokens:
    """Return :meth:`Tokens.of`, by the faster way where there is enough text to repay a kernel."""
    texts = [text for text in documents if isinstance(text, str)]
    if len(texts) < len(documents) or sum(map(len, texts)) < _CHARACTERS_PER_PIECE:
        return Tokens.of(documents, tokenizer)
    with progress.task("Splitting into tokens", len(texts)) as advance:
        tokens = split(texts, tokenizer, advance).sorted()
    # Copies lie in memory in this order, which makes every later pass over them twice as quick.
    return replace(tokens, words=" ".join(tokens.words).split(" ")[: len(tokens.words)])


def renumbered(tokens: Tokens, numbers: dict[str, int]) -> Iterator[Integers]:
    """Yield tokens that are in memory in the same form, with a break after each document."""
    ours = np.array([numbers.setdefault(word, len(numbers)) for word in tokens.words], np.int32)
    stream = np.insert(ours[tokens.ids], tokens.starts[1:], BREAK)
    yield from np.split(stream, range(_TOKENS_PER_PIECE, len(stream), _TOKENS_PER_PIECE))
