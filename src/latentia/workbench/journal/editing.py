"""The codebook that some edits lead to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from latentia.core.errors import LatentiaError
from latentia.topics import codebook
from latentia.topics.codebook import Entry
from latentia.topics.measures.words import Topics
from latentia.workbench.journal.actions import Aside, Describe, Edit, Merge, Numbers, label_of


@dataclass(frozen=True)
class Codebook:
    """The topics in the order of an edited model. Their ``sources`` are the opened model's."""

    entries: Sequence[Entry]

    @classmethod
    def of(cls, topics: Topics) -> Self:
        """Return the codebook of the model that is opened."""
        entries = codebook.unedited(topics.names)
        edits = {"set_aside": sorted(topics.set_aside), "descriptions": topics.descriptions}
        return cls(codebook.revised(entries, **edits)[1])

    @cached_property
    def groups(self) -> tuple[Numbers, ...]:
        """The numbers of each topic."""
        return tuple(tuple(entry["sources"]) for entry in self.entries)

    def place_of(self, number: int) -> int:
        """Return the topic that one of the opened model's is now, or is part of."""
        for place, group in enumerate(self.groups):
            if number in group:
                return place
        raise LatentiaError(f"There is no topic {number}. Choose one from the list.")

    def after(self, edit: Edit) -> Self | None:
        """Return the codebook with one more edit, or None if that is of a topic that it lacks."""
        topics = edit.topics if isinstance(edit, Merge) else [edit.topic]
        if not set(topics) <= set(self.groups):
            return None
        places = list(map(self.groups.index, topics))
        changes: dict[str, Any]
        match edit:
            case Merge():
                changes = {"merge": [places]}
            case Aside():
                changes = {"set_aside" if edit.is_aside else "restore": places}
            case Describe():
                given = {"names": edit.name, "descriptions": edit.description}
                changes = {k: {places[0]: text} for k, text in given.items() if text is not None}
        return type(self)(codebook.revised(self.entries, **changes)[1])

    @cached_property
    def merges(self) -> list[Numbers]:
        """The topics that have several parts."""
        return [group for group in self.groups if len(group) > 1]

    def arguments(self) -> dict[str, Any]:
        """Return the one ``edit`` of the opened model that has the effect of all."""
        entries = {entry["sources"][0]: entry for entry in self.entries}
        return {
            "merge": self.merges,
            "names": {k: entry["name"] for k, entry in entries.items()},
            "descriptions": {k: entry.get("description") for k, entry in entries.items()},
            "set_aside": [k for k, entry in entries.items() if entry["set_aside"]],
            "restore": [k for k, entry in entries.items() if not entry["set_aside"]],
        }

    def check(self) -> None:
        """Refuse a codebook that the opened model would not take."""
        n_topics = sum(map(len, self.groups))
        codebook.revised(codebook.unedited([None] * n_topics), **self.arguments())


def in_words(edit: Edit) -> str:
    """Say what an edit does."""
    if isinstance(edit, Merge):
        return f"Merge topics {' and '.join(map(label_of, edit.topics))}"
    topic = f"topic {label_of(edit.topic)}"
    if isinstance(edit, Aside):
        return f"Set {topic} aside" if edit.is_aside else f"Bring back {topic}"
    if edit.name is None:
        return f"Describe {topic}"
    naming = f"Name {topic} “{edit.name}”" if edit.name else f"Take away the name of {topic}"
    return naming if edit.description is None else f"{naming}, and describe it"
