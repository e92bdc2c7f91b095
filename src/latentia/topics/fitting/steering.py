"""Steer a fit's first topics to their seed words, in the same way for every model.

Seeds add no counts. Counts added to a few words take probability from a topic's other words, and
most from a small topic, which then loses tokens until little but its seeds is left. Yet they cannot
keep a topic from drifting where the seeds are rare. So seeds only choose among a model's optima:

1. Documents with seed words start partly in their topics (:func:`.seeds.leanings`).
2. Now and then each list gets the topic that suits it best, and :mod:`.seed_checks` judges that.
3. If no topic holds a list, and its documents have a theme that the topics lack, a topic is
   *planted* in those documents. The two topics that are most alike are merged, to make room.
4. If that topic drifts too, it is planted again and *confined*: only documents that have one of its
   seed words may use it, as in Ramage, Hall, Nallapati and Manning (2009), "Labeled LDA".
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Counts, Floats, Integers, normalised
from latentia.core.compute.threads import ThreadPool
from latentia.topics.fitting.merging import joined, merge, tokens_in
from latentia.topics.fitting.seed_checks import Fit, Placing
from latentia.topics.fitting.seeds import hits_of

_CONFINED = 2  # plantings of one topic: it has drifted after the first, and would again
_MAJORITY = 0.5  # an excess that only one topic can have
_HYSTERESIS = 0.1  # added to a list's excess in its present topic, so that noise swaps no topics


class Planting(NamedTuple):
    """In the marked ``documents``, the share ``pull`` of each word's tokens goes to ``topic``."""

    topic: int
    documents: NDArray[np.bool_]
    pull: Floats


class Move(NamedTuple):
    """Topic k becomes ``groups[k]``. That leaves the topics of the ``plantings`` empty."""

    groups: Integers
    plantings: list[Planting]


class Steering:
    """The seed words of a fit, as columns for each of its first topics, and the moves so far.

    Attributes
    ----------
    planted : the topic of each planting, which is all that a checkpoint needs to keep
    confined : the topics that are confined
    allowed : documents × those topics, whether the document may use the topic
    """

    def __init__(self, counts: Counts, seeds: list[Integers], workers: ThreadPool) -> None:
        self.seeds = seeds
        self._counts = counts
        self._workers = workers
        self.restore([])

    def restore(self, planted: list[int]) -> None:
        """Set ``planted``, and what follows from it."""
        if not set(planted) <= set(range(len(self.seeds))):
            raise ValueError("it has planted a topic that has no seed words")
        self.planted = planted
        self.confined = [k for k in range(len(self.seeds)) if planted.count(k) >= _CONFINED]
        self.allowed = hits_of(self._counts, [self.seeds[k] for k in self.confined]) > 0

    def merged(self, doc_topic: Floats, word_topic: Floats, n_kept: int) -> Integers:
        """Return each topic's group when the extra ones are merged, given tables of tokens."""
        if not self.seeds:
            return merge(tokens_in(doc_topic), tokens_in(word_topic), n_kept, self._workers)
        topics, held = self._matched(self._placings(doc_topic, word_topic))
        groups = self._merge(doc_topic, word_topic, n_kept, topics[held].tolist())
        tables = (joined(table, groups, n_kept) for table in (doc_topic, word_topic))
        topics, _ = self._matched(self._placings(*tables))
        return _completed({int(group): k for k, group in enumerate(topics)}, n_kept, [])[groups]

    def move(self, doc_topic: Floats, word_topic: Floats) -> Move | None:
        """Return what the seeds need done, if anything, given tables of tokens."""
        n_topics = doc_topic.shape[1]
        placings = self._placings(doc_topic, word_topic)
        topics, held = self._matched(placings)
        # A topic that has been planted once is left alone while it safely holds its words.
        lacking = [
            k
            for k, placing in enumerate(placings)
            if k not in self.confined
            and not (held[k] and k in self.planted and not placing.barely_holds(topics[k]))
            and placing.wants_topic(topics[k])
        ]
        del lacking[n_topics - len(self.confined) - 1 :]  # one topic must be open to any document
        held[lacking] = False
        fixed = [k for k in range(len(placings)) if k in self.confined or held[k]]
        # A list that is not held is still shown in the topic that has most of its tokens.
        placed = [
            k for k, p in enumerate(placings) if k in fixed or p.excess[topics[k]] > _MAJORITY
        ]
        if not lacking and (topics[placed] == placed).all():
            return None
        groups = self._merge(doc_topic, word_topic, n_topics - len(lacking), topics[fixed].tolist())
        places = {int(groups[topics[k]]): k for k in placed + fixed if k not in lacking}
        self.restore(self.planted + lacking)
        plantings = [Planting(k, placings[k].documents, placings[k].pull()) for k in lacking]
        return Move(_completed(places, n_topics, lacking)[groups], plantings)

    def _placings(self, doc_topic: Floats, word_topic: Floats) -> list[Placing]:
        fit = Fit(self._counts, doc_topic, normalised(word_topic.T, plus=1e-9))
        return fit.placings(self.seeds)

    def _matched(self, placings: list[Placing]) -> tuple[Integers, NDArray[np.bool_]]:
        """Match the lists to distinct topics. Return those, and whether each holds its list."""
        from scipy.optimize import linear_sum_assignment

        scores = np.array([placing.excess for placing in placings]).clip(min=0)
        holds = np.zeros(scores.shape, bool)
        for k, placing in enumerate(placings):
            holds[k, placing.holders()] = True
        scores[holds] += 2  # an excess is at most 1
        scores += _HYSTERESIS * np.eye(*scores.shape)
        scores[self.confined] = scores[:, self.confined] = -np.inf
        scores[self.confined, self.confined] = 0
        lists, topics = linear_sum_assignment(scores, maximize=True)
        return topics, holds[lists, topics]

    def _merge(
        self, doc_topic: Floats, word_topic: Floats, n_kept: int, fixed: list[int]
    ) -> Integers:
        """Return each topic's group. ``fixed`` topics stay apart, and confined ones alone."""
        first = [k for k in fixed if k not in self.confined]
        order = first + [k for k in range(doc_topic.shape[1]) if k not in fixed]
        n_open = n_kept - len(self.confined)
        tables = tokens_in(doc_topic[:, order]), tokens_in(word_topic[:, order])
        groups = np.empty(doc_topic.shape[1], np.int64)
        groups[order] = merge(*tables, n_open, self._workers, len(first))
        groups[self.confined] = np.arange(n_open, n_kept)
        return groups


def _completed(places: dict[int, int], n_topics: int, empty: list[int]) -> Integers:
    """Return each group's topic, given some groups'. The rest fill the free topics in order."""
    free = (k for k in range(n_topics) if k not in places.values() and k not in empty)
    groups = range(n_topics - len(empty))
    return np.array([places[group] if group in places else next(free) for group in groups])
