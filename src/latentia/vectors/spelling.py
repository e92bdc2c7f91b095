"""Find which word of a vocabulary is meant by what somebody typed."""

import unicodedata
from functools import cached_property

import numpy as np

from latentia.core.arrays import Integers
from latentia.text.words.standard.words import SPLIT_HYPHENS
from latentia.text.words.tokenizer import STANDARD, tokenizer_named

#: A dotless i is in about a third of Turkish words, and hardly in any others.
_TURKISH_SHARE, _SAMPLE = 0.1, 10_000


class Spellings:
    """A vocabulary, the most frequent word first.

    A word's *key* is its spelling without capitals and other ways of typing it, and with an
    underscore between the words of a phrase. ``from_text`` says that ``tokenizer`` made the words.
    Otherwise they were made elsewhere, and it is only a guess.
    """

    def __init__(self, words: list[str], tokenizer: str, from_text: bool) -> None:
        self.words = words
        #: Whether the text went through rules that a query must go through too.
        self.splits = from_text and tokenizer != "whitespace"
        #: The name of the tokenizer whose folding gives the keys.
        self.tokenizer = tokenizer if self.splits else _folding_for(words, tokenizer)
        self._rules = tokenizer_named(self.tokenizer)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The number of each word, exactly as it is spelled."""
        return {word: number for number, word in enumerate(self.words)}

    @cached_property
    def keys(self) -> dict[str, int]:
        """For each key, the word that is spelled so, or else the most frequent that has it."""
        found: dict[str, int] = {}
        for number, word in enumerate(self.words):
            key = self.key(word)
            if key == word or key not in found:
                found[key] = number
        return found

    @cached_property
    def families(self) -> Integers:
        """A number for each word, which those with one key share, such as Baked and baked."""
        return np.array([self.keys[self.key(word)] for word in self.words])

    def first(self, n_words: int) -> "Spellings":
        """Return the most frequent words alone."""
        return Spellings(self.words[:n_words], self.tokenizer, self.splits)

    def key(self, text: str) -> str:
        """Return the key of a word or a phrase."""
        return "_".join(self._rules.fold(text).split()) or text

    def find(self, text: str) -> int | None:
        """Return a word's number: as it is spelled, else by its key, else split as text was."""
        composed = unicodedata.normalize("NFC", text)
        for spelling in (text, composed, "_".join(composed.split())):
            if spelling in self.numbers:
                return self.numbers[spelling]
        number = self.keys.get(self.key(text))
        if number is not None or not self.splits:
            return number
        split = "_".join(self._rules(text))
        (closed,) = self._rules.keys([split])
        found = self.numbers.get(split), self._closed.get(closed)
        as_phrase = self.numbers.get(split.replace("-", "_"))
        return next((each for each in found if each is not None), as_phrase)

    @cached_property
    def _closed(self) -> dict[str, int]:
        """The most frequent of the words that differ only in their hyphens."""
        return {key: n for n, key in reversed(list(enumerate(self._rules.keys(self.words))))}


def _folding_for(words: list[str], tokenizer: str) -> str:
    """Name the tokenizer to fold by, for words whose language was never stated."""
    sample = words[:_SAMPLE]
    if sum("ı" in word for word in sample) > _TURKISH_SHARE * len(sample):
        return f"{STANDARD}+tr+{SPLIT_HYPHENS}"
    # A compound that the vocabulary lacks is then read as its parts.
    return f"{STANDARD}+{SPLIT_HYPHENS}" if tokenizer in ("whitespace", STANDARD) else tokenizer
