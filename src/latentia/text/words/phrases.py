"""Find the runs of words that belong together or were listed, and make each a single token."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Integers
from latentia.text.words.entries import Entry, is_pattern, matcher
from latentia.text.words.stop_words import StopList
from latentia.text.words.tokens import Tokens

#: Rounds of runs of words, all of one length in a round. A round may join what an earlier one made.
Phrases: TypeAlias = tuple[tuple[tuple[str, ...], ...], ...]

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


def listed(
    words: list[str],
    parts: Iterable[tuple[Integers, Integers]],
    entries: Sequence[Entry],
    keys_of: Callable[[Sequence[str]], Sequence[str]],
) -> Phrases:
    """Return the runs that fit listed phrases, the longest first.

    A part is some documents' tokens and starts. A listed word stands for all that have its key.
    """
    if not entries:
        return ()
    keys = np.array(keys_of([word.lower() for word in words]), object)

    def fitting(token: str) -> NDArray[np.bool_]:
        if is_pattern(token):
            return np.fromiter(map(matcher(frozenset([token])), words), bool)
        return np.asarray(keys == keys_of([token.lower()])[0])

    fits = {token: fitting(token) for token in set().union(*entries)}
    found = set[tuple[str, ...]]()
    for ids, starts in parts:
        for entry in entries:
            places = _openings(fits[entry[0]], len(entry), ids, starts)
            for step, pattern in enumerate(entry):
                places = places[fits[pattern][ids[places + step]]]
            runs = np.unique(ids[places[:, None] + np.arange(len(entry))], axis=0)
            found.update(tuple(words[word] for word in run) for run in runs)
    sizes = sorted({len(run) for run in found}, reverse=True)
    return tuple(tuple(sorted(run for run in found if len(run) == size)) for size in sizes)


def learn(tokens: Tokens, stop: StopList, first: Phrases = ()) -> Phrases:
    """Add to the ``first`` phrases the neighbours that meet far more often than by chance."""
    phrases = first
    tokens = join(tokens, first)
    for _ in range(_ROUNDS):
        if pairs := _strong_pairs(tokens, stop):
            phrases = (*phrases, pairs)
            tokens = join(tokens, (pairs,))
    return phrases


def merged(runs: Phrases, phrases: Phrases) -> Phrases:
    """Put rounds of listed runs before other rounds, but after any of longer runs."""
    return tuple(sorted([*runs, *phrases], key=lambda each: -len(each[0]) if each else 0))


def _openings(opens: NDArray[np.bool_], size: int, ids: Integers, starts: Integers) -> Integers:
    """Return the places of the words that open a phrase, where the document has room for one."""
    places = np.flatnonzero(opens[ids])
    return places[places + size <= starts[np.searchsorted(starts, places, side="right")]]


class _Round:
    """Runs of one length, as a tree with a level for each word after the first."""

    def __init__(self, runs: Integers, made: Integers, width: int) -> None:
        self._width = width
        self._size = runs.shape[1]
        self._opens = np.isin(np.arange(width), runs[:, 0])
        #: A node's number is its place among its level's keys: its parent's number and its word.
        self._levels = []
        nodes = runs[:, 0]
        for words in runs.T[1:]:
            keys, nodes = np.unique(nodes * width + words, return_inverse=True)
            self._levels.append((keys, np.isin(np.arange(width), words)))
        self._made = np.empty_like(made)
        self._made[nodes] = made

    def _find(self, ids: Integers, starts: Integers) -> tuple[Integers, Integers]:
        """Return where each run starts, and the word that it makes."""
        places = _openings(self._opens, self._size, ids, starts)
        nodes = ids[places].astype(np.int64)
        for step, (keys, follows) in enumerate(self._levels, start=1):
            possible = follows[ids[places + step]]  # few are left to search for
            places = places[possible]
            wanted = nodes[possible] * self._width + ids[places + step]
            nodes = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            is_known = keys[nodes] == wanted
            places, nodes = places[is_known], nodes[is_known]
        return places, self._made[nodes]

    def __call__(self, ids: Integers, starts: Integers) -> tuple[Integers, Integers]:
        places, made = self._find(ids, starts)
        is_taken = np.diff(places, prepend=-self._size) >= self._size
        end = 0
        for late in np.flatnonzero(~is_taken).tolist():  # it overlaps the one before
            if is_taken[late - 1]:
                end = places[late - 1] + self._size
            is_taken[late] = places[late] >= end
        places = places[is_taken]
        ids = np.array(ids)
        ids[places] = made[is_taken]
        gone = (places[:, None] + np.arange(1, self._size)).ravel()
        return np.delete(ids, gone), starts - np.searchsorted(gone, starts)


class Joiner:
    """Makes each run one token, with underscores. Of two that overlap, the first is taken.

    Its ``words`` are the given ones in their order, and then any more that the phrases need.
    """

    def __init__(self, words: Sequence[str], phrases: Phrases) -> None:
        needed = (word for runs in phrases for run in runs for word in (*run, "_".join(run)))
        self.words = list(dict.fromkeys([*words, *needed]))
        numbers = {word: number for number, word in enumerate(self.words)}
        self._rounds = []
        for runs in filter(None, phrases):
            rows = np.array([[numbers[word] for word in (*run, "_".join(run))] for run in runs])
            self._rounds.append(_Round(rows[:, :-1], rows[:, -1], len(self.words)))

    def __call__(self, ids: Integers, starts: Integers) -> tuple[Integers, Integers]:
        """Return some documents' tokens and starts, after joining."""
        for each in self._rounds:
            ids, starts = each(ids, starts)
        return ids, starts


def join(tokens: Tokens, phrases: Phrases) -> Tokens:
    """Join the phrases in some documents, with a :class:`Joiner`."""
    if not phrases:
        return tokens
    joiner = Joiner(tokens.words, phrases)
    return Tokens(joiner.words, *joiner(tokens.ids, tokens.starts)).sorted()


def from_record(record: Any) -> Phrases:
    """Return phrases that were stored as JSON lists."""
    if any(len(run) != max(2, len(runs[0])) for runs in record for run in runs):
        raise ValueError("the phrases of a round must have one length, of two words or more")
    return tuple(tuple(map(tuple, runs)) for runs in record)
