"""Find the pairs of words that belong together, and make each a single token."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Integers
from latentia.text.words.stop_words import StopList
from latentia.text.words.tokens import Tokens

#: Rounds of pairs. A later round may join what an earlier one made.
Phrases: TypeAlias = tuple[tuple[tuple[str, str], ...], ...]

_ROUNDS = 2  # which allows phrases of up to four words
_MIN_DOCUMENTS = 5  # a pair in fewer may be one writer's habit
_MIN_NPMI = 0.5  # halfway from independent words (0) to words that only occur together (1)


def _pairs(tokens: Tokens) -> Integers:
    """Return a number for each token and the next one; -1 for a document's last token."""
    ids = tokens.ids.astype(np.int64)
    pairs = ids * len(tokens.words) + np.roll(ids, -1)
    pairs[tokens.starts[1:][np.diff(tokens.starts) > 0] - 1] = -1
    return pairs


def _strong_pairs(tokens: Tokens, stop: StopList) -> tuple[tuple[str, str], ...]:
    words = tokens.words
    pairs = _pairs(tokens)
    n_tokens = len(tokens.ids)
    totals = np.bincount(tokens.ids, minlength=len(words))
    allowed = np.array([word not in stop for word in words], bool) & (totals >= _MIN_DOCUMENTS)
    following = np.roll(tokens.ids, -1)
    places = np.flatnonzero(
        (pairs >= 0) & allowed[tokens.ids] & allowed[following] & (tokens.ids != following)
    )
    places = places[np.argsort(pairs[places], kind="stable")]
    found, which, counts = np.unique(pairs[places], return_inverse=True, return_counts=True)
    owners = np.searchsorted(tokens.starts, places, side="right")
    fresh = (np.diff(which, prepend=-1) != 0) | (np.diff(owners, prepend=-1) != 0)
    first, second = np.divmod(found, max(1, len(words)))
    share = counts / max(1, n_tokens)
    npmi = np.log(counts * n_tokens / (totals[first] * totals[second])) / -np.log(share)
    strong = (np.bincount(which, fresh) >= _MIN_DOCUMENTS) & (npmi >= _MIN_NPMI)
    return tuple((words[a], words[b]) for a, b in zip(first[strong], second[strong], strict=True))


def learn(tokens: Tokens, stop: StopList) -> Phrases:
    """Return the neighbours that meet far more often than by chance, in several documents."""
    phrases: Phrases = ()
    for _ in range(_ROUNDS):
        if pairs := _strong_pairs(tokens, stop):
            phrases = (*phrases, pairs)
            tokens = join(tokens, (pairs,))
    return phrases


@dataclass(frozen=True)
class _Round:
    """Pairs as sorted numbers, the word that each makes, and the words that open and close one."""

    pairs: Integers
    made: Integers
    opens: NDArray[np.bool_]
    closes: NDArray[np.bool_]


class Joiner:
    """Makes each pair one token, with an underscore. Of two that overlap, the first is taken.

    Its ``words`` are the given ones in their order, and then any more that the phrases need.
    """

    def __init__(self, words: Sequence[str], phrases: Phrases) -> None:
        needed = (word for pairs in phrases for a, b in pairs for word in (a, b, f"{a}_{b}"))
        self.words = list(dict.fromkeys([*words, *needed]))
        numbers = {word: number for number, word in enumerate(self.words)}
        width = len(self.words)
        self._rounds = []
        for pairs in filter(None, phrases):
            rows = sorted((numbers[a], numbers[b], numbers[f"{a}_{b}"]) for a, b in pairs)
            first, second, made = np.array(rows, np.int64).T
            every = np.arange(width)
            ends = np.isin(every, first), np.isin(every, second)
            self._rounds.append(_Round(first * width + second, made, *ends))

    def __call__(self, ids: Integers, starts: Integers) -> tuple[Integers, Integers]:
        """Return some documents' tokens and starts, after joining."""
        for each in self._rounds:
            present = _pairs(Tokens(self.words, ids, starts))
            places = np.flatnonzero(each.opens[ids[:-1]] & each.closes[ids[1:]])  # few are left
            places = places[np.isin(present[places], each.pairs)]
            run_starts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
            places = places[(places - run_starts) % 2 == 0]
            ids = np.array(ids)
            ids[places] = each.made[np.searchsorted(each.pairs, present[places])]
            ids, starts = np.delete(ids, places + 1), starts - np.searchsorted(places, starts)
        return ids, starts


def join(tokens: Tokens, phrases: Phrases) -> Tokens:
    """Join the phrases in some documents, with a :class:`Joiner`."""
    if not phrases:
        return tokens
    joiner = Joiner(tokens.words, phrases)
    return Tokens(joiner.words, *joiner(tokens.ids, tokens.starts)).sorted()


def from_record(record: Any) -> Phrases:
    """Return phrases that were stored as JSON lists."""
    return tuple(tuple((str(a), str(b)) for a, b in pairs) for pairs in record)
