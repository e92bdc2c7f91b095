"""A probability for every word: a model of bytes, learned from a list of words.

It is an n-gram model with Witten-Bell interpolation, down to an even spread over the alphabet and
the end mark. Every context gives the end some probability, so all spellings sum to one.

    p(b | context) = (n(context, b) + u · p(b | shorter context)) / (n(context) + u)

Here u grows with the distinct bytes seen after the context, as in Witten and Bell (1991).
"""

from collections.abc import Sequence

import numpy as np

from latentia.core.arrays import Floats, Integers, offsets

_CONTEXT = 4  # bytes: about a syllable, or two letters of most other alphabets
_END, _BITS = 256, 9  # the end mark also pads the start
_BACK_OFF = 3.0  # weight of a shorter context, over Witten-Bell's: a new word is unlike the known


def _symbols(words: Sequence[str]) -> tuple[Integers, Sequence[Integers], Integers]:
    """Return each byte and end mark, its contexts from the empty one up, and its word's number."""
    spelled = [word.encode("utf-8", "surrogatepass") for word in words]
    lengths = np.array(list(map(len, spelled)), np.int64)
    owners = np.repeat(np.arange(len(words)), lengths + 1)
    letters = np.frombuffer(b"".join(spelled), np.uint8).astype(np.int64)
    symbols = np.insert(letters, np.cumsum(lengths), _END)
    places = np.arange(len(symbols)) - offsets(lengths + 1)[owners]
    contexts = [np.zeros_like(symbols)]
    for back in range(1, _CONTEXT + 1):
        earlier = np.where(places >= back, np.roll(symbols, back), _END)
        contexts.append(contexts[-1] << _BITS | earlier)
    return symbols, contexts, owners


def _looked_up(keys: Integers, values: Floats | Integers, wanted: Integers) -> Floats:
    places = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[places] == wanted, np.append(values, 0)[places], 0)


class SpellingModel:
    """The distribution over words that are not empty, and not among the ``known``.

    ``n_letters`` is the size of the alphabet: all 256 bytes, unless a test needs fewer.
    """

    def __init__(self, known: Sequence[str], n_letters: int = 256) -> None:
        symbols, contexts, _ = _symbols(known)
        self._base = 1 / (n_letters + 1)
        self._orders = []
        for context in contexts:
            grams, counts = np.unique(context << _BITS | symbols, return_counts=True)
            seen, which = np.unique(grams >> _BITS, return_inverse=True)
            totals, n_kinds = np.bincount(which, counts), np.bincount(which)
            self._orders.append((grams, counts, seen, totals, n_kinds))
        self._log_rest = np.log1p(-np.exp(self._unrestricted(sorted({"", *known}))).sum())

    def _unrestricted(self, words: Sequence[str]) -> Floats:
        symbols, contexts, owners = _symbols(words)
        p = np.full(len(symbols), self._base)
        for context, order in zip(contexts, self._orders, strict=True):
            grams, counts, seen, totals, n_kinds = order
            weight = _BACK_OFF * np.maximum(1, _looked_up(seen, n_kinds, context))
            own = _looked_up(grams, counts, context << _BITS | symbols)
            p = (own + weight * p) / (_looked_up(seen, totals, context) + weight)
        return np.asarray(np.bincount(owners, np.log(p), len(words)), np.float64)

    def log_probability(self, words: Sequence[str]) -> Floats:
        """Return the log probability of words that are not among the known."""
        logs = self._unrestricted(words) - self._log_rest
        return np.where([bool(word) for word in words], logs, -np.inf)
