"""Find the documents that hold some words, from an index in memory.

The words are the corpus's own tokens, so nothing is split again, and no text is put on disk. The
documents that have all of a phrase's words are then read for the phrase itself.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow
import pyarrow.compute

from latentia.core.arrays import Integers
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError
from latentia.text.documents import Documents
from latentia.text.lexicon import Lexicon
from latentia.workbench.reading.filters import Mask
from latentia.workbench.reading.query import Spelling, Term, needs_text

_N_HINTS = 5
_N_LETTERS = 80  # the commonest, which a slip of the hand is mended with
_LONGEST_MENDED = 30  # letters of such a word
_AFTER_ALL = "\U0010ffff"


class _Sorted:
    """Some spellings in order, each with its word's column."""

    def __init__(self, spellings: list[str], columns: Sequence[int]) -> None:
        order = sorted(columns, key=spellings.__getitem__)
        self._spellings = [spellings[column] for column in order]
        self._columns = np.array(order, np.int64)

    def between(self, first: str, stop: str) -> Integers:
        spellings = self._spellings
        return self._columns[bisect_left(spellings, first) : bisect_left(spellings, stop)]


class Index:
    """Each token's documents, and every text with its spelling folded."""

    def __init__(self, documents: Documents, lexicon: Lexicon) -> None:
        counts, words, self.tokenizer = lexicon.searchable(documents)
        self._spelling = spelling = Spelling(self.tokenizer)
        self._holders = counts.astype(bool).tocsc()
        self._holders.eliminate_zeros()
        self._sizes = np.diff(self._holders.indptr)
        self._spelled = list(map(spelling.folded, words))
        used = np.flatnonzero(self._sizes).tolist()
        self._by_spelling = _Sorted(self._spelled, used)
        self._by_key = _Sorted(list(map(spelling.key_of, self._spelled)), used)
        letters = Counter("".join(self._spelled)).most_common(_N_LETTERS)
        self._letters = [letter for letter, _ in letters]
        self._texts = None
        if documents.texts is not None:
            texts = (spelling.folded(documents.text(row) or "") for row in range(len(documents)))
            encoded = (text.encode(errors="replace") for text in texts)
            self._texts = pyarrow.array(encoded, pyarrow.large_string(), size=len(documents))

    def _columns(self, word: str, is_start: bool) -> Integers:
        """Return the tokens that a word stands for."""
        if not is_start:
            return self._by_key.between(key := self._spelling.key_of(word), key + "\0")
        key = self._spelling.key_of_start(word)
        spelled = self._by_spelling.between(word, word + _AFTER_ALL)
        return np.union1d(spelled, self._by_key.between(key, key + _AFTER_ALL))

    def _has(self, word: str, is_start: bool) -> bool:
        return len(self._columns(word, is_start)) > 0

    def terms_of(self, query: str) -> list[Term]:
        """Read a search. Without texts, a phrase counts as its words."""
        terms = self._spelling.terms_of(query, self._has)
        if self._texts is not None:
            return terms
        return [[word._replace(written=word.word)] for term in terms for word in term]

    def _showing(self, term: Term, candidates: Mask) -> Mask:
        """Return those of some documents whose text shows a term."""
        pattern, texts = self._spelling.pattern_of(term), self._texts

        def read(rows: Integers) -> Mask:
            if not (texts and len(rows)):
                return np.zeros(len(rows), bool)
            # Copying texts out is about as slow as reading them, so most of a span is read whole.
            is_most = 2 * len(rows) > (span := rows[-1] + 1 - rows[0])
            own = texts.slice(rows[0], span) if is_most else texts.take(rows)
            found = np.asarray(pyarrow.compute.match_substring_regex(own, pattern))
            return found[rows - rows[0]] if is_most else found

        showing = np.zeros_like(candidates)
        try:
            with ThreadPool(None) as workers:
                parts = np.array_split(np.flatnonzero(candidates), workers.count)
                showing[candidates] = np.concatenate(list(workers.map(read, parts)))
        except pyarrow.ArrowInvalid as error:
            raise LatentiaError("That phrase is too long to search for. Shorten it.") from error
        return showing

    def passing(self, terms: Sequence[Term], among: Mask) -> Mask:
        """Return those of some documents that hold every term."""
        passing = among.copy()
        for word, _, is_start in {word for term in terms for word in term}:
            holds = np.zeros_like(passing)
            holds[self._holders[:, self._columns(word, is_start)].indices] = True
            passing &= holds
        for term in filter(needs_text, terms):
            passing = self._showing(term, passing)
        return passing

    def _commonest(self, columns: Integers) -> list[str]:
        order = np.argsort(-self._sizes[columns], kind="stable")[: _N_HINTS + 1]
        return list(dict.fromkeys(self._spelled[column] for column in columns[order]))

    def alike(self, terms: Sequence[Term]) -> list[str]:
        """For a search of one word, return the commonest others that start with it."""
        if len(terms) != 1 or needs_text(terms[0]) or terms[0][0].is_start:
            return []
        word = terms[0][0].word
        others = np.setdiff1d(self._columns(word, True), self._columns(word, False))
        return self._commonest(others)[:_N_HINTS]

    def _mended(self, word: str) -> Iterator[str]:
        for place in range(len(word) + 1):
            before, after = word[:place], word[place:]
            yield before + after[1:]
            yield before + after[1::-1] + after[2:]
            for letter in self._letters:
                yield from (before + letter + after, before + letter + after[1:])

    def missing(self, terms: Sequence[Term]) -> tuple[str, list[str]] | None:
        """Return the first word that no document has, and those that one slip makes it of."""
        for word in (word for term in terms for word in term):
            if not self._has(word.word, word.is_start):
                is_mended = 2 < len(word.word) <= _LONGEST_MENDED and not word.is_start
                near = set(self._mended(word.word)) if is_mended else set()
                columns = [self._by_spelling.between(each, each + "\0") for each in near]
                found = np.sort(np.concatenate([np.zeros(0, np.int64), *columns]))
                return word.word, self._commonest(found)[:_N_HINTS]
        return None
