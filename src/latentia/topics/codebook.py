"""What an analyst has made of the topics: names, descriptions, merges, and those set aside.

Merging topics j and k gives one whose words are the mean of theirs, weighted by their shares, so
the model expects each word as often as before. Their priors add: if θ is Dirichlet(α), then
θ_j + θ_k stands in a Dirichlet with α_j + α_k. A topic that is set aside stays in the model, where
it goes on accounting for its tokens. No likelihood and no other topic's share changes.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from numbers import Integral
from typing import Annotated, Any, NotRequired, TypeAlias, TypedDict

import numpy as np
from msgspec import Meta

from latentia.core.arrays import Floats
from latentia.core.errors import LatentiaError
from latentia.core.storage.records import Count

#: A topic's number, from 0, or its name.
Topic: TypeAlias = int | str
_NUMBER = re.compile(r"(?:topic_)?([0-9]{1,9})")


class Entry(TypedDict):
    """One topic of an edited model. ``sources`` are the topics of the fit that it is made of."""

    name: str | None
    set_aside: bool
    sources: Annotated[list[Count], Meta(min_length=1)]
    description: NotRequired[str]


def unedited(names: Sequence[str | None]) -> list[Entry]:
    """Return the codebook of topics as they were fitted."""
    return [Entry(name=name, set_aside=False, sources=[k]) for k, name in enumerate(names)]


def _spelled(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def number_of(topic: object, names: Sequence[str | None]) -> int:
    """Return the topic that a name or a number stands for."""
    if isinstance(topic, str):
        for spell in (str, lambda name: _spelled(name).casefold()):
            named = [k for k, name in enumerate(names) if name and spell(name) == spell(topic)]
            if len(named) == 1:
                return named[0]
        if digits := _NUMBER.fullmatch(topic.strip()):
            topic = int(digits[1])
    if isinstance(topic, Integral) and not isinstance(topic, bool) and 0 <= int(topic) < len(names):
        return int(topic)
    known = ", ".join(repr(name) for name in names if name)
    raise LatentiaError(
        f"There is no topic {topic!r}. Give a number from 0 to {len(names) - 1}"
        + (f", or one of the names {known}." if known else ".")
    )


def numbers_of(topics: Any, names: Sequence[str | None]) -> list[int]:
    """Return the distinct topics that one name or number, or several, stand for."""
    several = isinstance(topics, Iterable) and not isinstance(topics, str)
    return list(dict.fromkeys(number_of(each, names) for each in (topics if several else [topics])))


def _by_topic(what: str, given: Any, old: list[str | None]) -> list[tuple[int, str]]:
    """Read a name or a description for some topics, or for all. None is an empty one."""
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if hasattr(given, "items"):
        pairs = list(given.items())
    elif given is None or len(listed) == len(old):
        pairs = list(enumerate(listed))
    else:
        raise LatentiaError(
            f'{what}s must map topics to {what}s, as in {{0: "Space"}}, or list all {len(old)} '
            f"{what}s."
        )
    if odd := [text for _, text in pairs if not isinstance(text, str | None)]:
        raise LatentiaError(f"A topic's {what} must be a string, not {odd[0]!r}.")
    return [(number_of(topic, old), _spelled(text or "")) for topic, text in pairs]


def _groups(merge: Any, names: Sequence[str | None]) -> list[list[int]]:
    """Return the present topics that make each new one, in the order of their first."""
    listed = list(merge) if isinstance(merge, Iterable) and not isinstance(merge, str) else [merge]
    is_flat = listed and all(isinstance(each, str | Integral) for each in listed)
    groups = [sorted(numbers_of(group, names)) for group in ([listed] if is_flat else listed)]
    if any(len(group) < 2 for group in groups):
        raise LatentiaError("A merge takes two or more different topics.")
    times = Counter(chain.from_iterable(groups))
    if twice := [k for k in times if times[k] > 1]:
        raise LatentiaError(f"Topic {twice[0]} is in two merges. List all their topics in one.")
    return sorted([*groups, *([k] for k in range(len(names)) if k not in times)])


def _new_name(group: list[int], given: list[tuple[int, str]], old: list[str | None]) -> str | None:
    chosen = list(dict.fromkeys(name for k, name in given if k in group))
    if len(chosen) > 1:
        raise LatentiaError(
            f"Topic {' + '.join(map(str, group))} is named both {chosen[0]!r} and {chosen[1]!r}. "
            "Give it one name."
        )
    if chosen and (digits := _NUMBER.fullmatch(chosen[0])) and int(digits[1]) < len(old):
        raise LatentiaError(f"The name {chosen[0]!r} reads as a topic's number. Use a word.")
    return (chosen[0] if chosen else " + ".join(filter(None, (old[k] for k in group)))) or None


def _new_description(
    group: list[int], given: list[tuple[int, str]], entries: Sequence[Entry]
) -> str:
    own = [text for k, text in given if k in group]
    texts = own or [entries[k].get("description", "") for k in group]
    return " ".join(filter(None, dict.fromkeys(texts)))


def revised(
    entries: Sequence[Entry],
    names: Any = None,
    merge: Any = (),
    set_aside: Any = (),
    restore: Any = (),
    descriptions: Any = None,
) -> tuple[list[list[int]], list[Entry]]:
    """Return the present topics that make each new one, and the new codebook. See ``edit``."""
    old = [entry["name"] for entry in entries]
    given = _by_topic("name", names, old)
    described = _by_topic("description", descriptions, old)
    aside, back = set(numbers_of(set_aside, old)), set(numbers_of(restore, old))
    groups = _groups(merge, old)
    book = []
    for group in groups:
        if aside & {*group} and back & {*group}:
            raise LatentiaError(f"Topic {group[0]} is both set aside and restored. Choose one.")
        was_aside = all(entries[k]["set_aside"] for k in group) and not back & {*group}
        is_aside = was_aside or bool(aside & {*group})
        sources = sorted(chain.from_iterable(entries[k]["sources"] for k in group))
        book.append(Entry(name=_new_name(group, given, old), set_aside=is_aside, sources=sources))
        if description := _new_description(group, described, entries):
            book[-1]["description"] = description
    check(book)
    return groups, book


def check(entries: Sequence[Entry]) -> None:
    """Refuse a codebook that has one name twice, or no topic left."""
    for name, times in Counter(entry["name"] for entry in entries).items():
        if name and times > 1:
            raise LatentiaError(
                f"{times} topics are named {name!r}. Merge them, or name them apart."
            )
    if all(entry["set_aside"] for entry in entries):
        raise LatentiaError("Every topic would be set aside. Keep at least one.")


def membership(groups: list[list[int]]) -> Floats:
    """Return new topics × old, with a 1 for each part."""
    members = np.zeros((len(groups), sum(map(len, groups))))
    for row, group in zip(members, groups, strict=True):
        row[group] = 1
    return members
