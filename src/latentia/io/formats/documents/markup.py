"""Gather the running text of HTML or XML, as lxml reports its elements one by one."""

import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import TypeAlias

from latentia.core.errors import LatentiaError

MAX_NESTING = 10_000  # old web pages leave thousands of <font> tags open; lxml limits XML to 2,048
_SPACE = re.compile(r"[ \t\r\n]+")


class Role(Enum):
    """What an element means for the text."""

    INLINE = auto()
    PARAGRAPH = auto()
    #: A paragraph that keeps its line ends.
    VERBATIM = auto()
    #: A footnote, whose text follows the paragraph that cites it.
    NOTE = auto()
    SKIPPED = auto()
    #: Like INLINE, but set off by spaces.
    SPACED = auto()


#: From an element's name and attributes to its role, or to the text that it stands for.
Roles: TypeAlias = Callable[[str, Mapping[str, str]], Role | str]


class Gatherer:
    """A target for lxml's parsers, which then build no tree. Names come without namespaces.

    If there is a ``holder``, only what lies directly in elements of that name is text.
    """

    def __init__(self, path: object, roles: Roles, holder: str | None = None) -> None:
        self._path, self._roles, self._holder = path, roles, holder
        self._open: list[tuple[str, Role | str]] = []
        self._n_verbatim = 0
        self._pieces: list[str] = []
        self._around: list[tuple[list[str], list[str]]] = []  # what each open note interrupts
        self._waiting: list[str] = []
        #: The notes that have an id, which are cited from elsewhere.
        self.notes: dict[str, str] = {}
        self._note_id: str | None = None

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        """Open an element."""
        if len(self._open) == MAX_NESTING:
            raise LatentiaError(
                f"{self._path}: its elements are nested more than {MAX_NESTING:,} deep, which is "
                "the limit. Save it as plain text."
            )
        name = _local(tag)
        attributes = {_local(key): value for key, value in attributes.items()}
        is_hidden = self._open and self._open[-1][1] is Role.SKIPPED
        role = Role.SKIPPED if is_hidden else self._roles(name, attributes)
        self._open.append((name, role))
        self._n_verbatim += role is Role.VERBATIM
        if role is Role.NOTE:
            self._around.append((self._pieces, self._waiting))
            self._pieces, self._waiting, self._note_id = [], [], attributes.get("id")
        elif isinstance(role, str):
            self._pieces.append(role)
        else:
            self._set_off(role)

    def end(self, _: str) -> None:
        """Close an element."""
        role = self._open.pop()[1] if self._open else Role.INLINE
        self._n_verbatim -= role is Role.VERBATIM
        if role is Role.NOTE:
            note = self.close()
            self._pieces, self._waiting = self._around.pop()
            if self._note_id is None:
                self.cite(note)
            else:
                self.notes[self._note_id] = note
        elif not isinstance(role, str):
            self._set_off(role)

    def data(self, text: str) -> None:
        """Take the characters between two tags."""
        name, role = self._open[-1] if self._open else ("", Role.INLINE)
        if role is not Role.SKIPPED and self._holder in (None, name):
            self._pieces.append(text if self._n_verbatim else _SPACE.sub(" ", text))

    def cite(self, note: str) -> None:
        """Put a note after the current paragraph."""
        self._waiting.append(note)

    def close(self) -> str:
        """Return the text, with an empty line between paragraphs."""
        self._set_off(Role.PARAGRAPH)
        text = "".join(self._pieces)
        self._pieces = []
        return tidied(text)

    def _set_off(self, role: Role) -> None:
        if role is Role.SPACED:
            self._pieces.append(" ")
        elif role in (Role.PARAGRAPH, Role.VERBATIM):
            self._pieces += [f"\n\n{note}" for note in self._waiting] + ["\n\n"]
            self._waiting = []


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def tidied(text: str) -> str:
    """Return a text without doubled spaces, spaces around its lines, or runs of empty lines."""
    lines = (line.strip() for line in re.sub("  +", " ", text).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
