"""A model, its documents and its journal. Many threads use one study."""

import hashlib
import json
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from latentia.core.errors import LatentiaError
from latentia.effects.coded.sample import sample_of
from latentia.text.documents import Documents
from latentia.topics.measures.documents import DocumentTopics
from latentia.topics.measures.words import Topics
from latentia.topics.model import TopicModel
from latentia.views.tables import Table
from latentia.workbench.edition import Edition
from latentia.workbench.journal.actions import Action, Draw
from latentia.workbench.journal.coding import digest_of_draw
from latentia.workbench.journal.editing import Codebook
from latentia.workbench.journal.file import Journal
from latentia.workbench.journal.state import Replay, State

FOREIGN_SAMPLE = (
    "The journal has a sample of other documents: some have come, gone, moved or changed since it "
    "was drawn. It is kept with its codes, and comes back when the corpus is opened as it was."
)


def digest_of_model(model: TopicModel) -> str:
    """Return what a model shares with its saved file, and with no other fit or codebook."""
    topics = model.fitted_topics()
    digest = hashlib.sha256(json.dumps([topics.words, topics.names]).encode())
    digest.update(np.ascontiguousarray(model.topic_word_, "<f4").tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Moment:
    """A study as it stands for the length of one request."""

    opened: TopicModel
    state: State
    edition: Edition

    @property
    def documents(self) -> Documents:
        """Those of the study."""
        return self.edition.opened.documents

    @cached_property
    def topics(self) -> Topics:
        """The topics, as they are named now."""
        entries = self.state.codebook.entries
        return replace(
            self.edition.topics,
            names=[entry["name"] for entry in entries],
            set_aside=frozenset(k for k, entry in enumerate(entries) if entry["set_aside"]),
            descriptions=[entry.get("description") for entry in entries],
        )

    def named(self, inferred: DocumentTopics) -> DocumentTopics:
        """Return some weights of this edition, with the topics' present names."""
        return replace(inferred, topics=replace(self.topics, shares=inferred.topics.shares))

    def model(self) -> TopicModel:
        """Return the opened model with every edit."""
        return self.opened.edit(**self.state.codebook.arguments())

    def sheet(self) -> Table:
        """Return the sample with its codes."""
        if not self.state.coding.draws:
            raise LatentiaError("There is no sample. Draw one on the page Coding.")
        return self.state.coding.sheet(self.documents)


class Study:
    """Holds the present :class:`Moment`, and takes each change through the journal."""

    def __init__(self, model: TopicModel, documents: Documents, journal: Journal) -> None:
        self.model = model
        self.documents = documents
        self.journal = journal
        self._replay = Replay(Codebook.of(model.fitted_topics()), cache(self._fits))
        self._lock = threading.Lock()
        state = self._replayed()
        self.opened = model.infer(documents)
        self._moment = Moment(model, state, self._edition_of(state))

    def _fits(self, draw: Draw) -> bool:
        return draw.digest == digest_of_draw(self.documents, draw.rows)

    def _replayed(self) -> State:
        try:
            return self._replay.state_of(self.journal.steps)
        except ValueError as error:
            raise LatentiaError(
                f"{self.journal.path}: is damaged ({error}). Restore it."
            ) from error

    def _edition_of(self, state: State) -> Edition:
        return Edition(self.model, self.opened, state.codebook.groups)

    def _current(self) -> Moment:
        if len(self.journal.steps) != self._moment.state.revision:
            state, edition = self._replayed(), self._moment.edition
            if state.codebook.groups != edition.groups:
                edition.abandon()
                edition = self._edition_of(state)
            self._moment = Moment(self.model, state, edition)
        return self._moment

    def now(self) -> Moment:
        """Return the study with every step in the journal, whoever took it."""
        with self._lock:
            self.journal.catch_up()
            return self._current()

    def do(self, action: Action, seen: int) -> Moment:
        """Take a step from a page that has ``seen`` so many. It is on disk when this returns."""
        with self._lock:
            self.journal.add(action, lambda new: self._replay.check(self.journal.steps, new, seen))
            return self._current()

    def draw(self, n: int, categories: Mapping[str, str], seed: int, seen: int) -> Moment:
        """Draw a sample, or more of the one that there is, which keeps its categories.

        The opened model lays out every draw, so that draws before and after a merge make one.
        """
        coding = self.now().state.coding
        earlier = coding.sheet(self.documents) if coding.draws else None
        rng = np.random.default_rng(seed)
        sample = sample_of(self.opened, n, rng, dict(coding.categories) or categories, earlier)
        rows = tuple(sample.rows.tolist())
        draw = Draw(
            coding.draws[-1] if coding.draws else None,
            tuple(sample.categories.items()),
            rows,
            tuple(map(sample.key, range(len(rows)))),
            digest_of_draw(self.documents, rows),
        )
        return self.do(draw, seen)

    def close(self) -> None:
        """End the work in the background."""
        self._moment.edition.abandon()
