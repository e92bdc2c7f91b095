"""Turn text into word numbers a piece at a time, so that neither a file nor a line has to fit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, compress, count, repeat
from typing import Any, TypeAlias

import numpy as np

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
_TOKENS_PER_PIECE = 1 << 20  # a few megabytes, like the next
_CHARACTERS_PER_PIECE = 1 << 22
#: In a line of more characters, a script that spans two pieces counts as text.
_LONGEST_LINE = 1 << 22
_LONGEST_TAG = 1 << 16  # characters that are searched for an open tag, before such a line is cut


#: A number for each stretch between white space in a text, and the distinct stretches.
_Numbered: TypeAlias = tuple[Integers, list[bytes]]


class _Chunks:
    """Stretches between white space. Each is tokenised only the first time that it is met."""

    def __init__(self, tokenizer: Tokenizer, numbers: dict[str, int]) -> None:
        self._tokenizer, self._numbers = tokenizer, numbers
        self.places = {_NEWLINE: 0}
        self._ids, self._lengths = np.array([BREAK], np.int32), np.ones(1, np.int32)

    def _learn(self, chunks: list[bytes], split: Callable[[str], list[str]] | None) -> Integers:
        """Tokenise new chunks, or take them as the tokens that they are. Return their places."""
        words = b" ".join(chunks).decode("utf-8", "surrogatepass").split(" ")[: len(chunks)]
        lengths = np.ones(len(chunks), np.int32)
        if split:
            parts = list(map(split, words))
            words, lengths[:] = list(chain.from_iterable(parts)), list(map(len, parts))
        numbers, n_known = self._numbers, len(self.places)
        ids = [numbers.setdefault(word, len(numbers)) for word in words]
        self.places.update(zip(chunks, count(n_known)))
        self._ids = np.append(self._ids, np.array(ids, np.int32))
        self._lengths = np.append(self._lengths, lengths)
        return np.arange(n_known, len(self.places))

    def number(self, local: Integers, distinct: list[bytes]) -> Integers:
        places = np.fromiter(map(self.places.get, distinct, repeat(-1)), np.int32, len(distinct))
        if self._tokenizer.allows_cuts:
            plain = (places < 0) & np.fromiter(map(bytes.isalnum, distinct), bool, len(distinct))
            places[plain] = self._learn(list(compress(distinct, plain.tolist())), None)
        new = places < 0
        places[new] = self._learn(list(compress(distinct, new.tolist())), self._tokenizer.words)
        return _spelled_out(local, offsets(self._lengths)[places], self._lengths[places], self._ids)


def _spelled_out(chunks: Integers, starts: Integers, lengths: Integers, ids: Integers) -> Integers:
    """Put each chunk's run of ``ids`` in its place."""
    first, sizes = starts.astype(np.int32).take(chunks), lengths.take(chunks)
    ends = np.cumsum(sizes, dtype=np.int64)
    places = np.repeat(first - ends + sizes, sizes)
    places += np.arange(len(places))
    return ids.take(places)


def _distinct(tokenizer: Tokenizer, piece: bytes) -> _Numbered:
    """Find the chunks of a text. Most are repeats, which thus never become Python objects."""
    piece = piece.replace(b"\n", b" " + _NEWLINE + b" ") + b" "
    text = cuts.cut(piece) if tokenizer.allows_cuts else np.frombuffer(piece, np.uint8).copy()
    local, distinct = np.empty(len(text) // 2, np.int32), np.empty(len(text), np.uint8)
    n_slots, n_chunks = 1 << (len(text) >> 5).bit_length(), -1
    while n_chunks < 0:
        slots = np.zeros((n_slots, 2), np.int64)
        n_slots = 4 * n_slots
        n_chunks, n_bytes = _number_chunks(text, slots, local, distinct)
    return local[:n_chunks], distinct[:n_bytes].tobytes().split()


@kernel
def _number_chunks(
    text: Integers, slots: Integers, local: Integers, distinct: Integers
) -> tuple[int, int]:
    """Fill the last two, and return how far. The first is -1 if the hash table is too small.

    A slot holds where its chunk starts in ``distinct``, from 1, and the chunk's number.
    """
    n_chunks = n_distinct = n_bytes = first = code = 0
    for place in range(len(text)):
        byte = text[place]
        if byte != 32 and not 9 <= byte <= 13:
            distinct[np.uint64(n_bytes + place - first)] = byte
            code = (code ^ byte) * 0x100000001B3
            continue
        size = place - first
        if size:
            if 2 * n_distinct >= len(slots) - 1:
                return -1, 0
            slot = (code * 0x2545F4914F6CDD1D >> 32) & (len(slots) - 1)
            while slots[slot, 0]:
                known, same = slots[slot, 0] - 1, 0
                while same < size and distinct[known + same] == text[first + same]:
                    same += 1
                if same == size and distinct[known + size] == 32:
                    break
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot, 0]:
                slots[slot, 0], slots[slot, 1] = n_bytes + 1, n_distinct
                distinct[n_bytes + size] = 32
                n_bytes, n_distinct = n_bytes + size + 1, n_distinct + 1
            local[n_chunks] = slots[slot, 1]
            n_chunks += 1
        first, code = place + 1, 0
    return n_chunks, n_bytes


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
    pieces: Iterable[str], name: str, numbers: dict[str, int], mapped: Callable[..., Any] = map
) -> Iterator[Integers]:
    tokenizer = tokenizer_named(name)
    chunks = _Chunks(tokenizer, numbers)
    for local, distinct in mapped(partial(_distinct, tokenizer), _between_chunks(pieces)):
        chunks = chunks if len(chunks.places) < _MAX_CHUNKS else _Chunks(tokenizer, numbers)
        yield chunks.number(local, distinct)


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

    with ThreadPool(None) as workers:
        stream = np.concatenate(list(_numbered(pieces(), tokenizer, numbers, workers.map)))
    ends = np.flatnonzero(stream == BREAK)
    return Tokens(list(numbers), stream[stream != BREAK], np.append(0, ends - np.arange(len(ends))))


def tokens_of(documents: Sequence[str | Sequence[str]], tokenizer: str) -> Tokens:
    """Return :meth:`Tokens.of`, by the faster way where there is enough text to repay a kernel."""
    texts = [text for text in documents if isinstance(text, str)]
    if len(texts) < len(documents) or sum(map(len, texts)) < _CHARACTERS_PER_PIECE:
        return Tokens.of(documents, tokenizer)
    with progress.task("Splitting into tokens", len(texts)) as advance:
        return split(texts, tokenizer, advance).sorted()


def renumbered(tokens: Tokens, numbers: dict[str, int]) -> Iterator[Integers]:
    """Yield tokens that are in memory in the same form, with a break after each document."""
    ours = np.array([numbers.setdefault(word, len(numbers)) for word in tokens.words], np.int32)
    stream = np.insert(ours[tokens.ids], tokens.starts[1:], BREAK)
    yield from np.split(stream, range(_TOKENS_PER_PIECE, len(stream), _TOKENS_PER_PIECE))
