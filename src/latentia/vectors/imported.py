"""Read text into a vocabulary that was made elsewhere, by rules that it does not record."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from functools import cache, cached_property

import regex

from latentia.text.corpus import Corpus
from latentia.text.lexicon import Lexicon
from latentia.text.words import unicode_words
from latentia.text.words.tokenizer import tokenizer_named
from latentia.text.words.tokens import Tokens
from latentia.vectors.spelling import Spellings

_EDGES = regex.compile(r"(?V1)^[\p{P}--#]+|[\p{P}--#]+$")  # C# is not C
_UNSPACED = regex.compile(
    r"([\p{Han}\p{Hiragana}\p{Word_Break=Katakana}\p{Line_Break=Complex_Context}]+)"
)
_LONGEST_UNSPACED = 20  # characters, which few words of those scripts pass


class ImportedLexicon(Lexicon):
    """Takes the longest entry that fits each place in a text, and finds it as a query would."""

    @classmethod
    def of(cls, lexicon: Lexicon) -> ImportedLexicon:
        """Take over a lexicon's words."""
        return cls(**{each.name: getattr(lexicon, each.name) for each in fields(lexicon)})

    @cached_property
    def lookup(self) -> Spellings:
        """How its words are found."""
        return Spellings(self.words, self.tokenizer, from_text=False)

    @cached_property
    def _openings(self) -> set[str]:
        """The keys of the runs of words with which a phrase starts."""
        phrases = (key.split("_") for key in self.lookup.keys if "_" in key)
        return {"_".join(parts[:n]) for parts in phrases for n in range(1, len(parts))}

    def reads_like(self, corpus: Corpus) -> bool:
        """Return False, since a corpus splits its texts without a vocabulary."""
        return False

    def tokens(self, data: Corpus | list[str | list[str]]) -> Tokens | None:
        """Split texts, and join phrases in them and in lists of tokens."""
        documents = data.texts if isinstance(data, Corpus) else data
        if documents is None:
            return None
        prepared = tokenizer_named(self.tokenizer).prepared
        words_of, entry, key = cache(self._words_of), cache(self._entry), cache(self.lookup.key)

        def terms_of(document: str | list[str]) -> list[str]:
            if not isinstance(document, str):
                return list(self._joined(document, key))
            words = [word for chunk in prepared(document).split() for word in words_of(chunk)]
            return list(map(entry, self._joined(words, key)))

        return Tokens.of(list(map(terms_of, documents)), self.tokenizer)

    def _entry(self, text: str) -> str:
        """Return a word as the vocabulary spells it, if it has it."""
        number = self.lookup.find(text)
        return text if number is None else self.words[number]

    def _words_of(self, chunk: str) -> list[str]:
        """Split what lies between two spaces, unless the vocabulary has it whole, like e-mail."""
        for whole in (chunk, _EDGES.sub("", chunk)):
            if self.lookup.find(whole) is not None:
                return [whole]
        words: list[str] = []
        for place, piece in enumerate(_UNSPACED.split(chunk)):
            words += self._segmented(piece) if place % 2 else self._split(piece)
        return words

    def _split(self, text: str) -> list[str]:
        """Return the tokenizer's words, with their capitals unless it did more than fold them."""
        folded = tokenizer_named(self.lookup.tokenizer).words(text)
        cased = unicode_words.split_cased(text)
        return cased if list(map(self.lookup.key, cased)) == folded else folded

    def _segmented(self, run: str) -> Iterator[str]:
        """Cut a script without spaces at the end of each longest word."""
        while run:
            starts = (run[:size] for size in range(min(len(run), _LONGEST_UNSPACED), 1, -1))
            word = next((start for start in starts if start in self.lookup.numbers), run[0])
            yield word
            run = run[len(word) :]

    def _joined(self, words: Sequence[str], key_of: Callable[[str], str]) -> Iterator[str]:
        """Put the longest phrase that starts at a word in the place of its words."""
        start = 0
        while start < len(words):
            end = reach = start + 1
            key = key_of(str(words[start]))
            while key in self._openings and reach < len(words):
                key = f"{key}_{key_of(str(words[reach]))}"
                reach += 1
                if key in self.lookup.keys:
                    end = reach
            yield self._entry(" ".join(words[start:end])) if end > start + 1 else words[start]
            start = end
