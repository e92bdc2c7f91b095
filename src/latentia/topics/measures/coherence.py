"""NPMI coherence: how much more often than by chance a topic's words share a window.

A window slides over each document a token at a time, and a shorter document is one window. With p
the share of the windows that hold a word or a pair, NPMI = log(p_ab / (p_a p_b)) / −log p_ab. It is
−1 for words that never meet and 1 for words that are never apart.

NPMI is from Bouma (2009), and its use on topics from Lau, Newman and Baldwin (2014).
"""

import numpy as np

from latentia.core.arrays import Floats, Integers, offsets
from latentia.core.compute.allocation import zeros
from latentia.core.compute.jit import kernel
from latentia.core.compute.threads import ThreadPool, shards
from latentia.core.errors import warn
from latentia.core.validation import check_int
from latentia.text.documents import Documents
from latentia.text.lexicon import Lexicon
from latentia.topics.measures.words import Topics
from latentia.views.vectors import Vector

_SHARD_TOKENS = 500_000  # enough work to be worth handing to a thread
_WHOLE_DOCUMENT = 2**62  # a window that is longer than any document


def coherence(
    topics: Topics,
    documents: Documents,
    lexicon: Lexicon,
    n_words: int,
    window: int | None,
    n_jobs: int | None,
) -> Vector:
    """Return each topic's mean NPMI over the pairs of its likeliest words."""
    columns, _ = topics.ranked(check_int("n_words", n_words, minimum=2))
    if columns.shape[1] < 2:
        return Vector(np.zeros(len(columns)), "coherence", topics.labels())
    size = check_int("window", _WHOLE_DOCUMENT if window is None else window, 2)
    used, places = np.unique(columns, return_inverse=True)
    if found := lexicon.find(used, documents):
        ids, starts = found
    else:
        size = _WHOLE_DOCUMENT
        numbers = np.full(len(lexicon.words), -1, np.int32)
        numbers[used] = np.arange(len(used))
        ids = numbers[documents.counts.indices]
        starts = documents.counts.indptr.astype(np.int64)
    if n_absent := int((np.bincount(ids + 1, minlength=len(used) + 1)[1:] == 0).sum()):
        warn(f"{n_absent} of the topics' words are not in the text. Their pairs count as −1.")
    values = npmi(places.reshape(columns.shape), ids, starts, size, n_jobs)
    return Vector(np.asarray(values, np.float64), "coherence", topics.labels())


def npmi(
    topics: Integers, ids: Integers, starts: Integers, window: int, n_jobs: int | None
) -> Floats:
    """Return each topic's mean NPMI over its pairs of words.

    ``topics`` is topics × words and ``ids`` the text, both in numbers from 0; -1 is any other word.
    """
    n_words = int(topics.max()) + 1
    left, right = np.triu_indices(topics.shape[1], 1)
    first, second = topics[:, left].astype(np.int64), topics[:, right].astype(np.int64)
    pairs, places = np.unique(
        [first * n_words + second, second * n_words + first], return_inverse=True
    )
    owners, partners = np.divmod(pairs, n_words)
    bounds = offsets(np.bincount(owners, minlength=n_words))
    lengths = np.diff(starts)

    def count(rows: slice) -> tuple[Integers, Integers]:
        return _windows(ids, starts[rows.start : rows.stop + 1], window, bounds, partners)

    with ThreadPool(n_jobs) as workers:
        singles, joints = map(
            sum, zip(*workers.map(count, shards(lengths + 1, _SHARD_TOKENS)), strict=True)
        )
    n_windows = np.maximum(1, lengths - window + 1).sum()
    both = np.asarray(joints)[places.reshape(2, *first.shape)].sum(axis=0) / n_windows
    alone = np.asarray(singles) / n_windows
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.log(both / (alone[first] * alone[second])) / -np.log(both)
    return np.asarray(np.select([both == 0, both == 1], [-1.0, 1.0], values).mean(axis=1))


@kernel
def _windows(
    ids: Integers, starts: Integers, window: int, bounds: Integers, partners: Integers
) -> tuple[Integers, Integers]:
    """Count the windows that hold each word, and each pair, under whichever word leaves first."""
    n_words = len(bounds) - 1
    singles, joints = zeros(n_words, np.int64), zeros(len(partners), np.int64)
    inside, since = zeros(n_words, np.int64), zeros(n_words, np.int64)
    for document in range(len(starts) - 1):
        start, length = starts[document], starts[document + 1] - starts[document]
        size = min(window, length)
        n_windows = length - size + 1
        for place in range(length + size):
            now = min(max(0, place - size + 1), n_windows)
            word = ids[start + place] if place < length else -1
            if word >= 0:
                since[word] = since[word] if inside[word] else now
                inside[word] += 1
            word = ids[start + place - size] if place >= size else -1
            if word < 0:
                continue
            inside[word] -= 1
            if inside[word] == 0:
                singles[word] += now - since[word]
                for pair in range(bounds[word], bounds[word + 1]):
                    if inside[partners[pair]]:
                        joints[pair] += now - max(since[word], since[partners[pair]])
    return singles, joints
