"""Words as directions: lookup, neighbours and analogies, by cosine."""

import difflib

import numpy as np

from latentia.core.arrays import Floats, Integers
from latentia.core.errors import LatentiaError
from latentia.vectors.spelling import Spellings
from latentia.views.results import Rows

_COSINES_PER_BATCH = 1 << 24  # 64 MB of them
_WORDS_TO_SUGGEST_FROM = 30_000  # the most frequent, since comparing spellings is slow


def unit(vectors: Floats) -> Floats:
    """Scale each row to length one. A zero row stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors, dtype=np.float64))[..., None]
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


class Space:
    """A vocabulary and its vectors."""

    def __init__(self, spellings: Spellings, vectors: Floats) -> None:
        self.spellings, self.words = spellings, spellings.words
        self.directions = unit(vectors)

    def number(self, word: str) -> int:
        """Return a word's number, or say which words are near it in spelling."""
        if (number := self.spellings.find(str(word))) is not None:
            return number
        frequent = self.words[:_WORDS_TO_SUGGEST_FROM]
        close = difflib.get_close_matches(self.spellings.key(str(word)), frequent)
        hint = f"Try {' or '.join(map(repr, close))}." if close else "Try a more frequent word."
        raise LatentiaError(f"{word!r} is not among the model's {len(self.words):,} words. {hint}")

    def cosine(self, first: int, second: int) -> float:
        """Return the cosine between two words, by their numbers."""
        return float(self.directions[first] @ self.directions[second])

    def nearest(self, direction: Floats, n: int, without: list[int]) -> Rows[tuple[str, float]]:
        """Return the ``n`` words closest to a direction, with their cosines."""
        cosines = self.directions @ unit(direction)
        order = np.argsort(-cosines, kind="stable")[: n + len(without)].tolist()
        pairs = [(self.words[w], float(cosines[w])) for w in order if w not in without]
        return Rows(pairs[:n], ("word", "cosine"))

    def neighbours(self, word: str, n: int) -> Rows[tuple[str, float]]:
        """Return the ``n`` other words closest to a word."""
        number = self.number(word)
        return self.nearest(self.directions[number], n, [number])

    def analogy(self, words: list[str], n: int) -> Rows[tuple[str, float]]:
        """Return the ``n`` words closest to b - a + c, but for those in any of their spellings."""
        asked = np.array(list(map(self.number, words)))
        families = self.spellings.families
        variants = np.flatnonzero(np.isin(families, families[asked]))
        return self.nearest(self._offset(asked), n, variants.tolist())

    def _offset(self, questions: Integers) -> Floats:
        """Return b - a + c, for word numbers (a, b, c) along the last axis."""
        a, b, c = (self.directions[questions[..., n]] for n in range(3))
        return b - a + c

    def answers(self, questions: Integers) -> Integers:
        """Return the best word for each analogy, but for a, b and c in any of their spellings."""
        families = self.spellings.families
        varied = np.flatnonzero(np.bincount(families)[families] > 1)
        best = []
        at_once = max(1, _COSINES_PER_BATCH // len(self.words))
        for part in np.split(questions, range(at_once, len(questions), at_once)):
            cosines = self._offset(part) @ self.directions.T
            np.put_along_axis(cosines, part, -np.inf, axis=1)
            for asked in families[part].T:
                rows, places = np.nonzero(asked[:, None] == families[varied])
                cosines[rows, varied[places]] = -np.inf
            best.append(cosines.argmax(axis=1))
        return np.concatenate(best)
