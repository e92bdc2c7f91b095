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

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import Counts, Floats, Integers, normalised
from latentia.core.compute.threads import ThreadPool
from latentia.topics.fitting.loop import Loop
from latentia.topics.fitting.merging import joined, merge, tokens_in
from latentia.topics.fitting.seed_checks import Fit, Placing
from latentia.topics.fitting.seeds import hits_of

_CONFINED = 2  # times that a list's topic has been planted
_PLAIN = 0.5  # an excess that only one topic can have
_LOYALTY = 0.1  # added to a list's excess in its present topic, so that noise swaps no topics


class Planting(NamedTuple):
    """In the marked ``documents``, the share ``pull`` of each word's tokens goes to ``topic``."""

    topic: int
    documents: NDArray[np.bool_]
    pull: Floats


class Move(NamedTuple):
    """Topic k becomes ``groups[k]``. That leaves the topics of the ``plantings`` empty."""

    groups: Integers
    plantings: list[Planting]


@dataclass(frozen=True)
class Confinement:
    """Some topics, each with the columns of the words that a document needs one of to use it."""

    topics: list[int]
    words: list[Integers]

    def allowed(self, counts: Counts) -> NDArray[np.bool_]:
        """Return which documents may use each of the topics."""
        return hits_of(counts, self.words) > 0


class Steering:
    """The seed words of a fit, as columns for each of its first topics, and what they have needed.

    Attributes
    ----------
    confined : the topics that are confined
    allowed : documents × those topics, whether the document may use the topic
    """

    def __init__(self, counts: Counts, seeds: list[Integers], workers: ThreadPool) -> None:
        self.seeds, self._counts, self._workers = seeds, counts, workers
        self.restore(None)

    def state(self) -> list[int] | None:
        """Return how often each list's topic has been planted, if any has."""
        return list(self._times) if any(self._times) else None

    def restore(self, times: list[int] | None) -> None:
        """Undo :meth:`state`."""
        self._times = list(times or [0] * len(self.seeds))
        if len(self._times) != len(self.seeds):
            raise ValueError("its seeded topics differ in number")
        self.confined = [k for k, n in enumerate(self._times) if n >= _CONFINED]
        confinement = Confinement(self.confined, [self.seeds[k] for k in self.confined])
        self.allowed = confinement.allowed(self._counts)

    def is_due(self, loop: Loop, warm_up: int, settling: int) -> bool:
        """Return whether to look after this pass. A move needs ``settling`` passes more."""
        since = loop.history.n_iter - warm_up
        is_wanted = (since > 0 and since % settling == 0) or loop.history.converged
        return bool(self.seeds) and is_wanted and loop.passes_left() >= settling

    def merged(self, doc_topic: Floats, word_topic: Floats, n_kept: int) -> Integers:
        """Return each topic's group when the extra ones are merged, given tables of tokens."""
        heirs, held = self._heirs(self._placings(doc_topic, word_topic))
        groups = self._merge(doc_topic, word_topic, n_kept, heirs[held].tolist())
        tables = (joined(table, groups, n_kept) for table in (doc_topic, word_topic))
        heirs, _ = self._heirs(self._placings(*tables))
        return _completed({int(heir): k for k, heir in enumerate(heirs)}, n_kept, [])[groups]

    def move(self, doc_topic: Floats, word_topic: Floats) -> Move | None:
        """Return what the seeds need done, if anything, given tables of tokens."""
        placings, n_topics = self._placings(doc_topic, word_topic), doc_topic.shape[1]
        heirs, held = self._heirs(placings)
        # A topic that has been planted once is left alone while it safely holds its words.
        lacking = [
            k
            for k, placing in enumerate(placings)
            if k not in self.confined
            and not (held[k] and self._times[k] and not placing.barely_holds(heirs[k]))
            and placing.wants_topic(heirs[k])
        ]
        del lacking[n_topics - len(self.confined) - 1 :]  # one topic must be open to any document
        held[lacking] = False
        # A list that is not held is still shown in the topic that plainly has its words.
        placed = [
            k
            for k, placing in enumerate(placings)
            if k in self.confined or held[k] or placing.excess[heirs[k]] > _PLAIN
        ]
        if not lacking and (heirs[placed] == placed).all():
            return None
        n_kept = n_topics - len(lacking)
        fixed = [k for k in placed if k in self.confined or held[k]]
        groups = self._merge(doc_topic, word_topic, n_kept, heirs[fixed].tolist())
        places = {int(groups[heirs[k]]): k for k in placed + fixed if k not in lacking}
        self.restore([n + (k in lacking) for k, n in enumerate(self._times)])
        plantings = [Planting(k, placings[k].documents, placings[k].pull()) for k in lacking]
        return Move(_completed(places, n_topics, lacking)[groups], plantings)

    def _placings(self, doc_topic: Floats, word_topic: Floats) -> list[Placing]:
        fit = Fit(self._counts, doc_topic, normalised(word_topic.T, plus=1e-9))
        return fit.placings(self.seeds)

    def _heirs(self, placings: list[Placing]) -> tuple[Integers, NDArray[np.bool_]]:
        """Give each list another topic, one that holds it if possible. Return which are held."""
        from scipy.optimize import linear_sum_assignment

        scores = np.array([placing.excess for placing in placings]).clip(min=0)
        holds = np.zeros(scores.shape, bool)
        for k, placing in enumerate(placings):
            holds[k, placing.holders()] = True
        scores += 2 * holds  # an excess is at most 1
        scores += _LOYALTY * np.eye(*scores.shape)
        scores[self.confined] = scores[:, self.confined] = -np.inf
        scores[self.confined, self.confined] = 0
        lists, heirs = linear_sum_assignment(scores, maximize=True)
        return heirs, holds[lists, heirs]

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
