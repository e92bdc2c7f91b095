r"""Split a text into the tokens that a model scores and a layout that holds all the rest.

The layout is the text with a mark in place of each modelled token:

    \x01             the word as the vocabulary spells it
    \x02, \x03       with a capital first letter; in capitals
    \x04 edits \x05  in any other way. "=" keeps a character, "^" makes it a capital, "-" skips it,
                     "+c" adds c, and "!text" replaces all that is left. The rest is kept.
    \x06             " \x01" for each token of the line that has no mark, so as to hide their number
    \x07 c           the text's own control code, one of the above, as a letter from "A"
"""

import re
import string
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import regex

from latentia.coding.scheme import Scheme
from latentia.core.arrays import Integers, offsets
from latentia.text.words import markup
from latentia.text.words.standard.words import SPLIT_HYPHENS
from latentia.text.words.tokenizer import STANDARD, tokenizer_named
from latentia.text.words.unicode_words import folded

_LINE_END = re.compile(r"(\r\n|\r|\n)")
#: The tokenizers that only put a word of ASCII letters in lower case.
_KEEP_PLAIN_WORDS = ("unicode", STANDARD, f"{STANDARD}+{SPLIT_HYPHENS}")
_MAX_CHUNKS = 300_000  # remembered at a time, which bounds the memory
_MARK = re.compile(r"([\x01-\x03]|\x04[^\x05]*\x05)")
_EDIT = re.compile(r"[=^-]|\+.|!.*", re.DOTALL)
_LAST_PLAIN_RUN = regex.compile(r"(?r)((?: \x01)*)([^\x01-\x05]*)\Z")
_CLUSTER = regex.compile(r"\X")
_ESCAPES = {code: "\x07" + chr(code + 64) for code in range(1, 8)}
_ESCAPED = re.compile(r"\x07([A-G])")


@dataclass(frozen=True)
class SplitText:
    """A layout, and each line's tokens, without end marks."""

    layout: bytes
    ids: Integers
    lengths: Integers


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Yield each line with its ending. Nothing after the last ending is no line."""
    pieces = _LINE_END.split(text)
    return zip(pieces[::2] if pieces[-1] else pieces[:-1:2], [*pieces[1::2], ""], strict=False)


def _spans(
    chunk: str, tokens: Sequence[str], fold: Callable[[str], str]
) -> Iterator[tuple[int, int]]:
    """Find where each token came from. A wrong guess costs bits, but loses nothing."""
    places: Sequence[int] = range(len(chunk) + 1)
    plain = fold(chunk)
    if plain not in (chunk, chunk.lower()) or len(plain) != len(chunk):
        pieces = [(found.start(), fold(found[0])) for found in _CLUSTER.finditer(chunk)]
        plain = "".join(piece for _, piece in pieces)
        places = [*(start for start, piece in pieces for _ in piece), len(chunk)]
    plain = plain.replace("ς", "σ")  # which one a Σ becomes depends on its neighbours
    cursor = 0
    for token in tokens:
        start = plain.find(token.replace("ς", "σ"), cursor)
        start, cursor = (cursor, cursor) if start < 0 else (start, start + len(token))
        yield places[start], places[cursor]


def _edits(word: str, spelled: str) -> str:
    edits, place = [], 0
    for character in spelled:
        letter = word[place : place + 1]
        if character in (letter, letter.upper()):
            edits.append("=" if character == letter else "^")
            place += 1
        else:
            n_replaced = len(folded(character)) if word.startswith(folded(character), place) else 0
            edits += ["-"] * n_replaced + ["+" + _escaped(character)]
            place += n_replaced
    if place < len(word):
        edits.append("!")
    while edits and edits[-1] == "=":
        edits.pop()
    return "".join(edits)


def _mark(word: str, spelled: str) -> str:
    if spelled == word:
        return "\x01"
    if spelled == word[:1].upper() + word[1:]:
        return "\x02"
    # A letter with no capital today could have one in the decoder's version of Unicode.
    if spelled == word.upper() and not any(map(str.islower, spelled)):
        return "\x03"
    return f"\x04{_edits(word, spelled)}\x05"


def _spell(word: str, mark: str) -> str:
    if mark == "\x02":
        return word[:1].upper() + word[1:]
    if mark == "\x03":
        return word.upper()
    letters = iter(word)
    spelled: list[str] = []
    for edit in _EDIT.findall(_unescaped(mark[1:-1])):
        if edit[0] == "!":
            return "".join(spelled) + str(edit[1:])
        letter = edit[1] if edit[0] == "+" else next(letters, "")
        spelled.append("" if edit == "-" else letter.upper() if edit == "^" else letter)
    return "".join(chain(spelled, letters))


def _escaped(text: str) -> str:
    return text if text.isprintable() else text.translate(_ESCAPES)


def _unescaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: chr(ord(found[1]) - 64), text) if "\x07" in text else text


class TextSplitter(dict[str, tuple[str, Sequence[int]]]):
    """Splits texts for one model, and remembers the result for each stretch between spaces."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self._tokenizer = tokenizer_named(scheme.tokenizer)
        self._is_plain = scheme.tokenizer in _KEEP_PLAIN_WORDS
        # Under "standard", some signs belong to a word or make it an address.
        self._edges = string.punctuation if scheme.tokenizer == "unicode" else "!\"'(),.:;?[]*-<>"

    def __missing__(self, chunk: str) -> tuple[str, Sequence[int]]:
        if len(self) > _MAX_CHUNKS:
            self.clear()
        self[chunk] = result = self._of_plain_word(chunk) or self._of_any(chunk)
        return result

    def _of_plain_word(self, chunk: str) -> tuple[str, Sequence[int]] | None:
        """Deal quickly with the usual case: one ASCII word, perhaps with punctuation around it."""
        bare = chunk.strip(self._edges)
        if not (bare.isalnum() and bare.isascii() and self._is_plain):
            return None
        (number,) = self.scheme.numbers_of([bare.lower()])
        if number is not None:
            return chunk.replace(bare, _mark(self.scheme.words[number], bare), 1), (number,)
        return (chunk, ()) if self.scheme.unknown is None else None

    def _of_any(self, chunk: str) -> tuple[str, Sequence[int]]:
        scheme = self.scheme
        tokens = self._tokenizer.words(chunk)
        pieces, ids, done = [], [], 0
        numbers = scheme.numbers_of(tokens)
        if scheme.unknown is not None or any(number is not None for number in numbers):
            spans = _spans(chunk, tokens, self._tokenizer.fold)
            for known, (start, stop) in zip(numbers, spans, strict=True):
                if (number := scheme.unknown if known is None else known) is None:
                    continue
                spelled = chunk[start:stop]
                if known is None:
                    mark = f"\x04!{_escaped(spelled)}\x05"
                else:
                    mark = _mark(scheme.words[known], spelled)
                pieces += [_escaped(chunk[done:start]), mark]
                ids.append(number)
                done = stop
        return "".join(pieces) + _escaped(chunk[done:]), tuple(ids)

    def _chunks(self, line: str) -> Iterable[tuple[str, Sequence[int]]]:
        """Return the layout and the tokens of stretches that spaces join to a line."""
        if not (self._tokenizer.skips_tags and markup.may_have_tags(line)):
            return map(self.__getitem__, line.split(" "))
        pieces, ids, done = [], list[int](), 0
        for start, stop in [*markup.tags(line), (len(line), len(line))]:
            layouts, tokens = zip(*map(self.__getitem__, line[done:start].split(" ")), strict=True)
            pieces += [" ".join(layouts), _escaped(line[start:stop])]
            ids += chain.from_iterable(tokens)
            done = stop
        return [("".join(pieces), ids)]

    def part(self, data: bytes) -> SplitText:
        """Split any bytes. The tokens are those that scoring finds in the same lines."""
        text = data.decode("utf-8", "surrogateescape")
        ids, lengths = list[int](), []
        layout = ["\ufeff"] if text.startswith("\ufeff") and len(text) > 1 else []
        for line, ending in _lines(text[len(layout) :]):
            pieces, tokens = zip(*self._chunks(line), strict=True)
            before = len(ids)
            ids += chain.from_iterable(tokens)
            lengths.append(len(ids) - before)
            layout += [_LAST_PLAIN_RUN.sub("\x06\\2", " ".join(pieces), count=1), ending]
        packed = "".join(layout).encode("utf-8", "surrogateescape")
        return SplitText(packed, np.array(ids, np.int64), np.array(lengths, np.int64))


def join(split: SplitText, words: Sequence[str]) -> bytes:
    """Undo :meth:`TextSplitter.part`."""
    spelled = [words[number] for number in split.ids.tolist()]
    lines = _lines(split.layout.decode("utf-8", "surrogateescape"))
    text = []
    for (line, ending), (start, stop) in zip(lines, pairwise(offsets(split.lengths)), strict=True):
        n_hidden = stop - start - sum(map(line.count, "\x01\x02\x03\x04"))
        pieces = _MARK.split(line.replace("\x06", " \x01" * n_hidden, 1))
        if "\x07" in line:
            pieces[::2] = map(_unescaped, pieces[::2])
        pieces[1::2] = [
            word if mark == "\x01" else _spell(word, mark)
            for word, mark in zip(spelled[start:stop], pieces[1::2], strict=True)
        ]
        text += [*pieces, ending]
    return "".join(text).encode("utf-8", "surrogateescape")
