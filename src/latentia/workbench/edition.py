"""The topics and the documents' weights, under one set of merges.

A merged model infers its own weights, which takes as long as it did at the start. Until that is
done, a merged topic's weight is the sum of its parts', and the pages say so.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from latentia.core import progress
from latentia.core.arrays import Floats, Integers
from latentia.core.compute.threads import thread_count
from latentia.core.errors import LatentiaError, collected_warnings
from latentia.report.topics.documents import TellingWords
from latentia.report.topics.page import topic_entries
from latentia.topics.codebook import membership
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.shares import overall_shares
from latentia.topics.model import TopicModel
from latentia.workbench.journal.actions import Numbers

_PAUSE = 1.0  # seconds before inferring, in which the page is drawn and another merge may come


class _OutdatedError(LatentiaError):
    pass


class Edition:
    """The ``opened`` model's topics in some ``groups``. It knows no name that was given since."""

    def __init__(self, model: TopicModel, opened: DocumentTopics, groups: Sequence[Numbers]):
        self.opened = opened
        self.groups = groups
        self.members = membership([list(group) for group in groups])
        merges = [group for group in groups if len(group) > 1]
        self._exact = None if merges else opened
        self._inferring = threading.Lock()
        self._thread: threading.Thread | None = None
        self._outdated = threading.Event()
        self.model = model
        if merges:  # without names, which joined might be one that is taken
            self.model = model.edit(merge=merges, names=[None] * len(opened.topics.names))
            if (n_jobs := model.get_params().get("n_jobs", 1)) != 1:  # the pages keep a core
                self.model.set_params(n_jobs=max(1, thread_count(n_jobs) - 1))
        shares = self.members @ opened.topics.shares
        self.topics = replace(self.model.fitted_topics(), shares=shares)
        self.telling = TellingWords(self.topics, opened.lexicon)

    @property
    def is_exact(self) -> bool:
        """Whether the weights are the merged model's own, and no longer sums."""
        return self._exact is not None

    @contextmanager
    def while_current(self) -> Iterator[None]:
        """End the long work in this context at its next step, once other merges have been made."""

        def advance(_: int) -> None:
            if self._outdated.is_set():
                raise _OutdatedError("The topics were merged anew meanwhile. Try again.")

        advance(0)
        with progress.reported_to(lambda *_: nullcontext(advance), lambda _: None):
            yield

    def inferred(self) -> DocumentTopics:
        """Return the merged model's own weights, however long that takes."""
        with self._inferring, self.while_current(), collected_warnings():
            if self._exact is None:
                self._exact = self.model.infer(self.opened.documents)
        return self._exact

    def at_hand(self) -> DocumentTopics:
        """Return those weights if they are known, and else the sums."""
        if exact := self._exact:
            return exact
        sums = self.opened.passage_weights @ self.members.T
        return replace(self._quoting, passage_weights=sums, topic_word=self.model.topic_word_)

    def start_inferring(self) -> None:
        """Have the model's own weights inferred in the background, unless that has begun."""

        def infer() -> None:
            self._outdated.wait(_PAUSE)
            with suppress(_OutdatedError):
                self.inferred()

        if not (self.is_exact or self._thread):
            self._thread = threading.Thread(target=infer, name="latentia-inference", daemon=True)
            self._thread.start()

    def abandon(self) -> None:
        """Say that no page will show these merges again."""
        self._outdated.set()

    @property
    def shares(self) -> Floats:
        """Each topic's share of the documents' tokens."""
        if exact := self._exact:
            return overall_shares(exact)
        return self.members @ overall_shares(self.opened)

    def weights_on(self, topic: int) -> Floats:
        """Return every document's weight on one topic."""
        if exact := self._exact:
            return exact.weights[:, topic].copy()
        return np.asarray(self.opened.weights[:, list(self.groups[topic])].sum(axis=1))

    def weights_of(self, rows: Sequence[int] | Integers) -> Floats:
        """Return some documents × topics."""
        if exact := self._exact:
            return exact.weights[rows]
        return self.opened.weights[rows] @ self.members.T

    def passage_weights(self, row: int) -> Floats:
        """Return one document's passages × topics."""
        starts = self.opened.documents.pooling.starts
        own = slice(row, row + 1) if starts is None else slice(starts[row], starts[row + 1])
        if exact := self._exact:
            return exact.passage_weights[own]
        return self.opened.passage_weights[own] @ self.members.T

    @cached_property
    def _quoting(self) -> DocumentTopics:
        return replace(self.opened, topics=self.topics)  # whose passages turn on no weight

    def passage(self, row: int, topic: int, shown: Sequence[str] = ()) -> str:
        """Return the part of a document that best shows a topic."""
        return self._quoting.passage(row, topic, shown)

    def frex_words(self, topic: int) -> list[str]:
        """Return one topic's words by FREX, which any merge may change."""
        (entry,) = topic_entries(self.topics, np.full(len(self.groups), np.nan), [topic])
        return list(entry["frex"])
