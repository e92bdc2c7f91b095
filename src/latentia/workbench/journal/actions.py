"""What an analyst can do. These are stored as JSON, so a change here needs a new journal format.

A topic is known by its numbers in the model that was opened: (3,), or after a merge (3, 7). So no
edit ever renumbers one.
"""

from collections.abc import Hashable, Mapping
from typing import Annotated, NamedTuple, TypeAlias

from msgspec import Meta, Struct

from latentia.core.storage.records import Count

Numbers: TypeAlias = Annotated[tuple[Count, ...], Meta(min_length=1)]


def label_of(topic: Numbers) -> str:
    """Return a topic's number as the pages show it."""
    return "+".join(map(str, topic))


class _Action(Struct, frozen=True, tag_field="do", tag=str.lower, forbid_unknown_fields=True):
    pass


class Describe(_Action, frozen=True):
    """Give a topic a name or a description. None leaves one as it is, and "" takes it away."""

    topic: Numbers
    name: str | None = None
    description: str | None = None


class Merge(_Action, frozen=True):
    """Make one topic of several."""

    topics: Annotated[tuple[Numbers, ...], Meta(min_length=2)]


class Aside(_Action, frozen=True):
    """Set a topic aside, or bring it back."""

    topic: Numbers
    is_aside: bool


class Draw(_Action, frozen=True):
    """Draw a sample, or more of one."""

    #: The step that drew the documents before these, if any.
    after: int | None
    #: The name and the description of each.
    categories: tuple[tuple[str, str], ...]
    rows: tuple[Count, ...]
    #: Each row's key in a sheet, which holds its chance.
    keys: tuple[str, ...]
    #: Of the number of documents, and of those that were drawn.
    digest: str


class Code(_Action, frozen=True):
    """Say which categories a coder finds in a document of the ``sample`` that a step began."""

    sample: int
    coder: str
    row: Count
    found: tuple[Count, ...]
    note: str = ""


class End(_Action, frozen=True):
    """Stop coding a sample, and so stop hiding its documents' topics."""

    sample: int


class Undo(_Action, frozen=True):
    """Take a step back, or with ``again`` put it back."""

    step: int
    again: bool = False


Edit: TypeAlias = Describe | Merge | Aside
Action: TypeAlias = Edit | Draw | Code | End | Undo


class Step(NamedTuple):
    """An action in the journal. Numbers run from 1, and the time is in UTC."""

    number: int
    time: str
    action: Action


def subjects_of(action: Action, steps: Mapping[int, Action]) -> set[Hashable]:
    """Return what an action changes. Two that share nothing may come from tabs in any order."""
    match action:
        case Describe() | Aside():
            return set(action.topic)
        case Merge():
            return {number for topic in action.topics for number in topic}
        case Code():
            return {(action.coder.casefold(), action.row)}
        case Undo() if action.step in steps:
            return subjects_of(steps[action.step], {})
    return {"the sample"}
