"""Cut long documents into passages at the ends of sentences, and pool the passages again."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, overload

import numpy as np
import regex
import scipy.sparse

from latentia.core.arrays import Counts, Floats, Integers, offsets
from latentia.core.validation import check_int
from latentia.text.counts import canonical, split_halves, with_data
from latentia.text.words import markup

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_THAI = r"\p{Line_Break=Complex_Context}"
# A word is a stretch between spaces, or so many characters of a script that has none.
_WORD = regex.compile(
    rf"[{_UNSPACED}]{{1,2}}+[。！？、，\p{{Pe}}\p{{Pf}}]*+|(?:[{_THAI}]\p{{M}}*+){{1,4}}"
    rf"|[^\s{_UNSPACED}{_THAI}]++"
)
_SENTENCE_END = regex.compile(r"""(?r)[\p{Sentence_Terminal}…]["'\p{Pe}\p{Pf}“]*\Z""")
_ABBREVIATION = regex.compile(
    r"\W*(?:\p{L}|(?:\p{L}{1,2}\.)+\p{L}|\d{1,2}|Mrs?|Ms|Messrs|Mme|Drs?|Prof|St|Mt|Gen|Col|Capt|Lt"
    r"|Sgt|Maj|Sen|Rep|Gov|Rev|Hon|Jr|Sr|Nos?|Nr|Art|Sec|Fig|Vol|Jan|Feb|Aug|Sept?|Oct|Nov|Dec"
    r"|vs|cf|al|pp|viz|ca|bzw|vgl)\."
)
_BLANK_LINE = regex.compile(r"\n\s*\n|\r\r|[\f\u2029]")
_WORD_GAP, _LINE, _SENTENCE, _PARAGRAPH = range(4)


def _strength(word: str, gap: str, following: str, cased: bool) -> int:
    """Say how good a place for a cut lies between two words."""
    if len(gap) > 1 and _BLANK_LINE.search(gap):
        return _PARAGRAPH
    ends = not word[-1:].isalnum() and _SENTENCE_END.match(word)
    if ends and not (cased and following[:1].islower()) and not _ABBREVIATION.fullmatch(word):
        return _PARAGRAPH if "\n" in gap else _SENTENCE
    return _LINE if "\n" in gap else _WORD_GAP


def _cuts(strengths: Integers, size: int) -> list[int]:
    """Return the first word of each passage. ``strengths[i]`` is that of a cut before word i."""
    n_words = len(strengths)
    cuts = [0]
    while (left := n_words - (start := cuts[-1])) > size:
        even = start + left // -(-left // size)  # so that the last passage is no stub
        near = np.arange(start + 1, min(n_words, start + 2 * size + 1))
        within = near[near <= start + size]
        full = within[2 * (within - start) >= even - start]
        for places, least in (
            (full, _PARAGRAPH),
            (full, _SENTENCE),
            (within, _SENTENCE),
            (near, _SENTENCE),
        ):
            if len(places := places[strengths[places] >= least]):
                break
        else:
            if left <= 2 * size and (strengths >= _SENTENCE).any():
                break  # the rest is one sentence
            places = full[strengths[full] == strengths[full].max()]
        cuts.append(int(places[np.abs(places - even).argmin()]))
    return cuts


@overload
def cut(document: str, size: int) -> list[str]: ...
@overload
def cut(document: list[str], size: int) -> list[list[str]]: ...
def cut(document: str | list[str], size: int) -> Sequence[str | list[str]]:
    """Cut a text or a list of tokens into passages of up to ``size`` words. Nothing is lost.

    A sentence stays whole up to twice that size. A short document is its own only passage.

    >>> cut("Mr. Li came. He sat down. Nobody spoke at all.", 6)
    ['Mr. Li came. He sat down.', 'Nobody spoke at all.']
    """
    if len(document) <= (size := check_int("passages", size)):
        return [document]
    if not isinstance(document, str):
        ends = (_strength(word, "", "", False) if word else _WORD_GAP for word in document[:-1])
        starts = _cuts(np.array([_WORD_GAP, *ends]), size)
        return [document[start:stop] for start, stop in pairwise([*starts, len(document)])]
    plain = _blanked(document)
    if len(words := list(_WORD.finditer(plain))) <= size:
        return [document]
    cased = not plain.islower()
    gaps = (_strength(a[0], plain[a.end() : b.start()], b[0], cased) for a, b in pairwise(words))
    starts = [words[word].start() for word in _cuts(np.array([_WORD_GAP, *gaps]), size)[1:]]
    return [document[start:stop].strip() for start, stop in pairwise([0, *starts, len(document)])]


def cut_evenly(starts: Integers, size: int) -> tuple[Integers, "Pooling"]:
    """Cut documents whose sentence ends are unknown. Return where their passages start."""
    firsts = [
        start + np.array(_cuts(np.full(stop - start, _WORD_GAP), size))
        for start, stop in pairwise(starts)
    ]
    return np.concatenate([*firsts, starts[-1:]]), Pooling.of(np.array(list(map(len, firsts))))


@dataclass(frozen=True)
class Pooling:
    """Document d's passages are the rows from ``starts[d]`` up to ``starts[d + 1]``.

    Without ``starts``, each row is a document.
    """

    starts: Integers | None = None

    @classmethod
    def of(cls, n_passages: Integers) -> "Pooling":
        """Describe documents that have so many passages each."""
        return cls(offsets(n_passages)) if (n_passages > 1).any() else cls()

    def sums(self, values: Floats) -> Floats:
        """Add up a figure, or a row of figures, over each document's passages."""
        return values if self.starts is None else np.add.reduceat(values, self.starts[:-1])

    def means(self, values: Floats, lengths: Floats) -> Floats:
        """Average rows over each document's passages, by their tokens or, with none, evenly."""
        if self.starts is None:
            return values
        is_empty = np.repeat(self.sums(lengths) == 0, np.diff(self.starts))
        weights = np.where(is_empty, 1.0, lengths)
        weights /= np.repeat(self.sums(weights), np.diff(self.starts))
        return self.sums(values * weights[:, None])

    def counts(self, passages: Counts) -> Counts:
        """Return the documents' counts."""
        if self.starts is None:
            return passages
        entries: Any = passages.data.copy(), passages.indices.copy(), passages.indptr[self.starts]
        shape = len(self.starts) - 1, passages.shape[1]
        return canonical(scipy.sparse.csr_array(entries, shape=shape))

    def halves(
        self, passages: Counts, words: Sequence[str], rng: np.random.Generator
    ) -> tuple[Counts, Counts]:
        """Return the passages' parts of the :func:`.split_halves` of the whole documents.

        So a model that cuts documents is shown, and scores, the same tokens as one that does not.
        """
        shown, scored = split_halves(self.counts(passages), words, rng)
        if self.starts is None:
            return shown, scored
        owners = np.repeat(np.arange(shown.shape[0]), np.diff(passages.indptr[self.starts]))
        entries = np.repeat(np.arange(passages.nnz), passages.data.astype(np.int64))
        rows, columns = owners[entries], passages.indices[entries]
        # Of a document's tokens of one word, in a random order, the first ones are shown.
        order = np.lexsort((np.random.default_rng(0).random(len(entries)), columns, rows))
        cells = rows[order] * passages.shape[1] + columns[order]
        ranks = np.arange(len(cells)) - np.searchsorted(cells, cells)
        is_shown = ranks < shown[rows[order], columns[order]] if len(cells) else np.zeros(0, bool)
        own = np.bincount(entries[order[is_shown]], minlength=passages.nnz)
        return with_data(passages, own), with_data(passages, passages.data - own)


def _blanked(text: str) -> str:
    """Overwrite tags with white space, so that none is cut or counted. Blocks end paragraphs."""
    pieces, done = [], 0
    for start, stop in markup.tags(text):
        is_block = regex.match(r"(?i)</(?:p|div|li|h\d|tr)>|<br", text[start : start + 6])
        pieces += [text[done:start], ("\n" if is_block else " ") * (stop - start)]
        done = stop
    return "".join(pieces) + text[done:]
