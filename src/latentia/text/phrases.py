"""Find the pairs of words that belong together, and make each a single token."""

from typing import Any, TypeAlias

import numpy as np

from latentia.core.arrays import Integers, offsets
from latentia.text.stop_words import StopList
from latentia.text.tokens import Tokens

#: Rounds of pairs. A later round may join what an earlier one made.
Phrases: TypeAlias = tuple[tuple[tuple[str, str], ...], ...]

_ROUNDS = 2
_MIN_DOCUMENTS = 5
_MIN_NPMI = 0.5


def _pairs(tokens: Tokens) -> Integers:
    """Return a number for each token and the next one; -1 for a document's last token."""
    ids = tokens.ids.astype(np.int64)
    pairs = ids * len(tokens.words) + np.roll(ids, -1)
    pairs[tokens.starts[1:][np.diff(tokens.starts) > 0] - 1] = -1
    return pairs


def _strong_pairs(tokens: Tokens, stop: StopList) -> tuple[tuple[str, str], ...]:
    words, pairs, n_tokens = tokens.words, _pairs(tokens), len(tokens.ids)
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
            phrases, tokens = (*phrases, pairs), join(tokens, (pairs,))
    return phrases


def join(tokens: Tokens, phrases: Phrases) -> Tokens:
    """Make each pair one token, with an underscore. Of two that overlap, the first is taken."""
    for pairs in phrases:
        words = sorted({*tokens.words, *map("_".join, pairs), *(w for pair in pairs for w in pair)})
        numbers = {word: number for number, word in enumerate(words)}
        ids = np.array([numbers[word] for word in tokens.words], np.int32)[tokens.ids]
        made = {numbers[a] * len(words) + numbers[b]: numbers[f"{a}_{b}"] for a, b in pairs}
        present = _pairs(Tokens(words, ids, tokens.starts))
        opens, closes = np.zeros((2, len(words)), bool)
        opens[[numbers[a] for a, _ in pairs]] = closes[[numbers[b] for _, b in pairs]] = True
        places = np.flatnonzero(opens[ids[:-1]] & closes[ids[1:]])  # few are left to look up
        places = places[np.isin(present[places], list(made))]
        run_starts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
        places = places[(places - run_starts) % 2 == 0]
        ids[places] = [made[pair] for pair in present[places].tolist()]
        lengths = np.diff(tokens.starts - np.searchsorted(places, tokens.starts))
        tokens = Tokens(words, np.delete(ids, places + 1), offsets(lengths))
    return tokens


def from_record(record: Any) -> Phrases:
    """Return phrases that were stored as JSON lists."""
    return tuple(tuple((str(a), str(b)) for a, b in pairs) for pairs in record)
