"""Read text as another tool did: with its capitals, its n-grams and its pattern for a word."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

import regex
from msgspec import Meta

from latentia.core.errors import LatentiaError
from latentia.text.words import unicode_words

SCIKIT_LEARN = r"(?u)\b\w\w+\b"
MAX_NGRAM = 10  # a model file could otherwise ask for endless work
_SECONDS = 20  # for a stored pattern on one document
_Size = Annotated[int, Meta(ge=1, le=MAX_NGRAM)]


@dataclass(frozen=True)
class Analyzer:
    """The steps from a text to an imported model's terms, in their order."""

    #: "known" keeps the capitals of the words that the model has with capitals.
    case: Literal["lower", "kept", "known"] = "lower"
    strip_accents: Literal["ascii", "unicode"] | None = None
    #: None for the words of the ``unicode`` tokenizer.
    pattern: Annotated[str, Meta(max_length=2000)] | None = None
    #: Every run of so many words that are not stop words is a term, joined by spaces.
    ngrams: tuple[_Size, _Size] = (1, 1)
    #: The longest run that the vocabulary has, joined by "_" or " ", takes the place of its words.
    longest_phrase: _Size = 1
    #: Why text cannot be read, if the steps are unknown.
    refusal: str | None = None

    @property
    def gives_plain_words(self) -> bool:
        """Whether its terms are single words in lower case, as a tokenizer's are."""
        return (self.case, self.ngrams, self.longest_phrase) == ("lower", (1, 1), 1)

    def splitter(self, known: Collection[str], stop: Collection[str]) -> Callable[[str], list[str]]:
        """Return the function from a text to its terms. Stop words stay, to be counted."""
        if self.refusal:
            raise LatentiaError(self.refusal)
        find = self._finder()

        def split(text: str) -> list[str]:
            words = find(self._prepared(text))
            if self.longest_phrase > 1 or self.case == "known":
                words = list(self._matched(words, known))
            if self.ngrams == (1, 1):
                return words
            kept, (low, high) = [word for word in words if word not in stop], self.ngrams
            sizes = range(max(2, low), high + 1)
            runs = [
                " ".join(kept[n : n + size]) for size in sizes for n in range(len(kept) - size + 1)
            ]
            return words + runs if low == 1 else runs

        return split

    def _prepared(self, text: str) -> str:
        text = text.lower() if self.case == "lower" else text
        if self.strip_accents is None or text.isascii():
            return text
        apart = unicodedata.normalize("NFKD", text)
        if self.strip_accents == "ascii":
            return apart.encode("ascii", "ignore").decode()
        return "".join(character for character in apart if not unicodedata.combining(character))

    def _finder(self) -> Callable[[str], list[str]]:
        if self.pattern is None:
            return unicode_words.split if self.case == "lower" else unicode_words.split_cased
        if self.pattern == SCIKIT_LEARN:  # the two libraries differ on whether a mark is a \w
            return re.compile(self.pattern).findall

        def find(text: str) -> list[str]:
            try:
                found = regex.findall(str(self.pattern), text, timeout=_SECONDS)
            except (regex.error, TimeoutError, RecursionError) as error:
                raise LatentiaError(
                    f"The model's pattern for a word fails ({error}). Give token lists or counts."
                ) from error
            return [word if isinstance(word, str) else word[0] for word in found]

        return find

    def _matched(self, words: list[str], known: Collection[str]) -> Iterable[str]:
        place = 0
        while place < len(words):
            for size in range(min(self.longest_phrase, len(words) - place), 0, -1):
                runs = [joint.join(words[place : place + size]) for joint in "_ "]
                runs += [run.lower() for run in runs if self.case == "known"]
                if (term := next((run for run in runs if run in known), None)) is not None:
                    break
            yield runs[-1] if term is None else term
            place += size
