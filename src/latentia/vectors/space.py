"""Words as directions: lookup, neighbours and analogies, by cosine."""

import difflib
from functools import cached_property

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.text.tokenizer import STANDARD, tokenizer_named

_COSINES_PER_BATCH = 1 << 24
_WORDS_TO_SUGGEST_FROM = 30_000


def unit(vectors: Floats) -> Floats:
    """Scale each row to length one. A zero row stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors, dtype=np.float64))[..., None]
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


class Space:
    """A vocabulary and its vectors."""

    def __init__(self, words: list[str], vectors: Floats, tokenizer: str = STANDARD) -> None:
        self.tokenizer, self._split = tokenizer, tokenizer_named(tokenizer)
        self.words, self.directions = words, unit(vectors)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def find(self, word: str) -> int | None:
        """Return a word's number, as it is spelled or else as the tokenizer would spell it."""
        folded = self._split.fold(word)
        spellings = word, word.lower(), folded, "_".join(folded.split())
        return next((self._numbers[each] for each in spellings if each in self._numbers), None)

    def number(self, word: str) -> int:
        """Return a word's number, or say which words are near it in spelling."""
        if (number := self.find(str(word))) is not None:
            return number
        close = difflib.get_close_matches(
            self._split.fold(str(word)), self.words[:_WORDS_TO_SUGGEST_FROM]
        )
        hint = f"Try {' or '.join(map(repr, close))}." if close else "Try a more frequent word."
        raise LatentiaError(f"{word!r} is not among the model's {len(self.words):,} words. {hint}")

    def nearest(self, direction: Floats, n: int, without: list[int]) -> list[tuple[str, float]]:
        """Return the ``n`` words closest to a direction, with their cosines."""
        cosines = self.directions @ unit(direction)
        order = np.argsort(-cosines, kind="stable")[: n + len(without)].tolist()
        return [(self.words[w], float(cosines[w])) for w in order if w not in without][:n]

    def offset(self, questions: Integers) -> Floats:
        """Return b - a + c, for word numbers (a, b, c) along the last axis."""
        a, b, c = (self.directions[questions[..., n]] for n in range(3))
        return b - a + c

    def answers(self, questions: Integers) -> Integers:
        """Return the best word for each analogy, over the whole vocabulary but a, b and c."""
        best, at_once = [], max(1, _COSINES_PER_BATCH // len(self.words))
        for part in np.split(questions, range(at_once, len(questions), at_once)):
            cosines = self.offset(part) @ self.directions.T
            np.put_along_axis(cosines, part, -np.inf, axis=1)
            best.append(cosines.argmax(axis=1))
        return np.concatenate(best)
