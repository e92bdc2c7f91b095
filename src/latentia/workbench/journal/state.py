"""From the journal's steps to the codebook and the codes.

Steps that are undone are left out, and the others are taken in order. One whose subject is then
not there *lapses*, as the name of a merged topic does while its merge is undone. Nothing is lost:
it holds again as soon as its subject is back.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from latentia.core.errors import LatentiaError
from latentia.workbench.journal.actions import Code, Draw, Edit, Step, Undo, subjects_of
from latentia.workbench.journal.coding import Coding
from latentia.workbench.journal.editing import Codebook, in_words


class ConflictError(LatentiaError):
    """A change to something that another tab has changed since this one showed it."""


@dataclass(frozen=True)
class State:
    """Where a study stands after its ``steps``."""

    steps: Sequence[Step]
    codebook: Codebook
    coding: Coding
    undone: set[int]
    lapsed: set[int]
    #: Whether a sample has lapsed for being of other documents.
    has_foreign_sample: bool

    @property
    def revision(self) -> int:
        """The number of steps."""
        return len(self.steps)

    def stamps(self) -> dict[str, int]:
        """Return what a page checks: the revision, and the last step that was no mere code."""
        others = (step.number for step in reversed(self.steps) if not isinstance(step.action, Code))
        n_hidden = len(self.coding.hidden)
        return {"revision": self.revision, "shape": next(others, 0), "n_hidden": n_hidden}

    def history(self) -> list[dict[str, Any]]:
        """List the edits and the draws, the latest first."""
        listed = []
        for number, time, action in reversed(self.steps):
            if isinstance(action, Draw):
                kind, words = "draw", f"Draw {len(action.rows):,} documents"
            elif isinstance(action, Edit):
                kind, words = "edit", in_words(action)
            else:
                continue
            flags = {"is_undone": number in self.undone, "has_lapsed": number in self.lapsed}
            listed.append({"step": number, "time": time, "kind": kind, "words": words} | flags)
        return listed


@dataclass
class Replay:
    """Takes steps from an ``opened`` codebook, on documents that a draw ``fits`` or does not."""

    opened: Codebook
    fits: Callable[[Draw], bool]
    #: The edits of the last replay, each with its outcome. The next mostly begins with the same.
    _trail: list[tuple[Edit, Codebook | None]] = field(default_factory=list)

    def _edited(self, steps: list[tuple[int, Edit]], lapsed: set[int]) -> Codebook:
        book = self.opened
        for place, (number, edit) in enumerate(steps):
            if place >= len(self._trail) or self._trail[place][0] != edit:
                self._trail[place:] = [(edit, book.after(edit))]
            if (outcome := self._trail[place][1]) is None:
                lapsed.add(number)
            book = outcome or book
        return book

    def state_of(self, steps: Sequence[Step]) -> State:
        """Return what some steps lead to."""
        undone: set[int] = set()
        for *_, action in steps:
            if isinstance(action, Undo):
                (undone.discard if action.again else undone.add)(action.step)
        coding, has_foreign = Coding(), False
        edits: list[tuple[int, Edit]] = []
        lapsed = set()
        for number, _, action in steps:
            if number in undone or isinstance(action, Undo):
                continue
            if isinstance(action, Edit):
                edits.append((number, action))
            elif isinstance(action, Draw) and not self.fits(action):
                has_foreign = True
                lapsed.add(number)
            elif not coding.take(number, action):
                lapsed.add(number)
        return State(steps, self._edited(edits, lapsed), coding, undone, lapsed, has_foreign)

    def check(self, steps: Sequence[Step], new: Step, seen: int) -> None:
        """Refuse a step that cannot follow the others, of which its page had ``seen`` so many."""
        action = new.action
        actions = {step.number: step.action for step in steps}
        if isinstance(action, Undo) and isinstance(actions.get(action.step), Undo | Code | None):
            raise LatentiaError(f"Step {action.step} is nothing that can be undone.")
        own = subjects_of(action, actions)
        after = self.state_of([*steps, new])
        is_stale = any(own & subjects_of(step.action, actions) for step in steps[seen:])
        if is_stale or new.number in after.lapsed:
            raise ConflictError("Another tab has changed this meanwhile, so it was not saved.")
        if isinstance(action, Code):
            self.state_of(steps).coding.check(action)
        after.codebook.check()
