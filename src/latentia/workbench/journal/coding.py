"""The sample and the codes that some steps lead to."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from latentia.core.errors import LatentiaError
from latentia.effects.coded.codes import digest_of
from latentia.effects.coded.sheets.writing import Line, sheet_of
from latentia.text.documents import Documents
from latentia.views.tables import Table
from latentia.workbench.journal.actions import Code, Draw, End


def digest_of_draw(documents: Documents, rows: Sequence[int]) -> str:
    """Return what changes if documents come, go or move, or if one that was drawn is rewritten."""
    digest = hashlib.sha256(str(len(documents)).encode())
    for row in rows:
        if row < len(documents):
            own = digest_of(documents, row) or sorted(documents.counts[[row]].indices.tolist())
            digest.update(str(own).encode())
    return digest.hexdigest()[:16]


@dataclass
class Coding:
    """A sample, and each coder's codes by row. Every coder goes through it in the same order.

    That order is random, so what a coder has done so far is a random sample too.
    """

    #: The steps that drew it.
    draws: list[int] = field(default_factory=list)
    categories: tuple[tuple[str, str], ...] = ()
    #: The key of each row, in order.
    keys: dict[int, str] = field(default_factory=dict)
    codes: dict[str, dict[int, Code]] = field(default_factory=dict)
    #: The step that ended it, if one has.
    end: int | None = None

    @property
    def rows(self) -> list[int]:
        """The documents, in the order of coding."""
        return list(self.keys)

    def take(self, number: int, action: Draw | Code | End) -> bool:
        """Apply a step. Return False for one that is of another sample."""
        if isinstance(action, Draw):
            if action.after != (self.draws[-1] if self.draws else None):
                return False
            self.draws.append(number)
            self.categories, self.end = action.categories, None
            self.keys |= zip(action.rows, action.keys, strict=True)
        elif self.draws[:1] != [action.sample]:
            return False
        elif isinstance(action, End):
            self.end = number
        elif action.row in self.keys:
            self.codes.setdefault(self.spelling_of(action.coder), {})[action.row] = action
        else:
            return False
        return True

    def spelling_of(self, coder: str) -> str:
        """Return a coder's name as it was first given. Sheets ignore letter case too."""
        coder = " ".join(coder.split())
        return next((name for name in self.codes if name.casefold() == coder.casefold()), coder)

    def codes_by(self, coder: str) -> dict[int, Code]:
        """Return what a coder has done."""
        return self.codes.get(self.spelling_of(coder), {})

    def next_for(self, coder: str) -> int:
        """Return the place of the first document that a coder has not done."""
        done = self.codes_by(coder)
        return next((n for n, row in enumerate(self.keys) if row not in done), len(self.keys))

    def check(self, code: Code) -> None:
        """Refuse a code that would leave the rest no blind, random sample."""
        if self.end is not None:
            raise LatentiaError("Coding has ended. Resume it first.")
        if not code.coder.strip():
            raise LatentiaError("A code needs its coder's name. Give one.")
        if code.row not in self.rows[: self.next_for(code.coder) + 1]:
            raise LatentiaError("A document was skipped, so the rest would be no random sample.")
        if any(place >= len(self.categories) for place in code.found):
            raise LatentiaError("The sample has no such category. Load the page again.")

    @property
    def hidden(self) -> set[int]:
        """The rows whose topics no page shows, as some coder has yet to read them."""
        if self.end is not None:
            return set()
        done = [set(codes) for codes in self.codes.values()]
        return set(self.keys) - (set.intersection(*done) if done else set())

    def sheet(self, documents: Documents) -> Table:
        """Return the sheet that ``codes=`` takes. A document that nobody has done is blank."""
        lines = []
        for row, key in self.keys.items():
            codes = {coder: own[row] for coder, own in self.codes.items() if row in own}
            done = [Line(key, row, coder, c.found, c.note or None) for coder, c in codes.items()]
            lines += done or [Line(key, row)]
        return sheet_of(documents, [name for name, _ in self.categories], lines)
