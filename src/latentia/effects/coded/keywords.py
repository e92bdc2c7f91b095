"""A plain keyword search, which a topic should beat."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Counts, Floats
from latentia.text.lexicon import Lexicon
from latentia.text.words.tokenizer import tokenizer_named
from latentia.topics.measures.documents import DocumentTopics

_SHORTEST_PREFIX = 4  # letters. A shorter one, as art*, finds too much else


def _with_star(word: str) -> str:
    """Return a pattern for a word's other forms, as land* for lands."""
    start = next((s for s in (word.removesuffix("s"), word) if len(s) >= _SHORTEST_PREFIX), None)
    return f"{start}*" if start else word


@dataclass(frozen=True)
class Search:
    """Documents × ``terms``, with every token as it is spelled."""

    counts: Counts
    terms: list[str]
    tokenizer: str
    lexicon: Lexicon
    _hits: dict[tuple[str, ...], Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, inferred: DocumentTopics) -> "Search":
        """Prepare to search some documents."""
        return cls(*inferred.lexicon.searchable(inferred.documents), inferred.lexicon)

    @cached_property
    def _folded(self) -> NDArray[np.object_]:
        return np.array([term.casefold() for term in self.terms], object)

    def _occurrences(self, word: str) -> Floats:
        if "*" in word:
            pattern = re.compile(".*".join(map(re.escape, word.casefold().split("*"))))
            is_match = np.array([bool(pattern.fullmatch(term)) for term in self._folded])
        else:
            is_match = self._folded == word.casefold()
        return np.asarray(self.counts @ is_match.astype(float))

    def _count(self, keyword: str) -> Floats:
        """Count a term as it stands, or else the rarest of the words that it is made of."""
        if (whole := self._occurrences(keyword)).any():
            return whole
        split = tokenizer_named(self.tokenizer)
        parts = keyword.replace("_", " ").split()
        words = [word for part in parts for word in ([part] if "*" in part else split(part))]
        return np.asarray(np.min([self._occurrences(w) for w in words], axis=0)) if words else whole

    def hits(self, keywords: Sequence[str]) -> Floats:
        """Count keywords in each document. * is any letters, and one of two words needs both."""
        if (key := tuple(keywords)) not in self._hits:
            self._hits[key] = np.sum([self._count(keyword) for keyword in keywords], axis=0)
        return self._hits[key]

    def words_of(self, name: str) -> list[str]:
        """Return the words of a category's name that occur, with * for their longer forms."""
        words = tokenizer_named(self.tokenizer)(name.replace("_", " ").lower())
        words = [word for word in words if word not in self.lexicon.stop]
        stars = [_with_star(word) for word in words if re.search(r"[^\W\d]", word)]
        return [word for word in dict.fromkeys(stars) if self._occurrences(word).any()]
