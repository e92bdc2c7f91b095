"""Keep a long fit on disk, so that it can go on after Ctrl-C or a kill."""

import math
import os
import reprlib
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from contextvars import ContextVar
from itertools import chain, count
from pathlib import Path
from typing import Annotated, Any, Protocol, get_type_hints

import msgspec

from latentia.core import progress
from latentia.core.arrays import Arrays
from latentia.core.errors import LatentiaError, warn
from latentia.core.storage import model_file, snapshot
from latentia.core.storage.atomic import check_writable
from latentia.core.storage.records import Stored
from latentia.core.storage.signals import leaving_in_order
from latentia.core.storage.signals import uninterrupted as uninterrupted
from latentia.core.storage.snapshot import Schema

KIND = "checkpoint"

_MIN_INTERVAL = 5.0  # seconds between saves, which is as much work as a kill can lose
_INTERVAL_PER_SAVE_TIME = 20  # saving takes at most a twentieth of the time
_SHORT_STEP = 0.5  # seconds; Ctrl-C waits for the end of such a step
_FAULTS = (ValueError, TypeError, LookupError, OverflowError, RuntimeError)  # of a stored state

_opened: ContextVar[list[Path]] = ContextVar("opened")  # to resume from, inside `suspecting`
_recorded: ContextVar[dict[str, Any]] = ContextVar("recorded")  # inside `recording`

Exporter = Callable[[], tuple[dict[str, Any], Arrays]]


class _Header(msgspec.Struct):
    """What the state of every checkpoint has."""

    seed: Annotated[int, msgspec.Meta(ge=0)]
    ended: bool
    stage: str | None = None


class Resumable(Protocol):
    """Work that can be put away between two of its steps."""

    def state(self) -> Schema:
        """Return all that steps change."""

    def restore(self, state: Any) -> None:
        """Undo :meth:`state`, given the schema that it is annotated with. Check the sizes."""


def restore_from(job: Resumable, record: Any) -> None:
    """Hold a record to a job's schema, and hand it over."""
    job.restore(msgspec.convert(record, get_type_hints(job.restore)["state"]))


def _damaged(path: Path | None, cause: Exception) -> LatentiaError:
    line = str(cause).strip().partition("\n")[0]
    return LatentiaError(
        f"{path}: the fit cannot go on from this checkpoint, which seems damaged ({line}). "
        "Delete it, and fit afresh."
    )


def _read(path: Path) -> Stored:
    stored = model_file.read(path)
    if stored.kind != KIND or not {"seed", "ended"} <= set(stored.state):
        raise LatentiaError(f"{path}: is not a checkpoint, and would be lost. Move it.")
    return stored


def _move_aside(path: Path, content: str) -> None:
    """Rename a checkpoint to the first of NAME.old, NAME.old2 and so on that is free."""
    names = (Path(f"{path}.old{number}") for number in chain([""], count(2)))
    moved = path.replace(next(name for name in names if not os.path.lexists(name)))
    warn(f"{path}: held {content}, now moved to {moved}. The fit starts afresh.")


def keep_if_ended(path: Path) -> None:
    """Move aside the checkpoint of a fit that ended, which a new fit would replace."""
    if path.exists() and _read(path).state["ended"]:
        _move_aside(path, "a fit whose model was never saved")


def require_same(path: object, name: str, before: object, now: object) -> None:
    """Refuse to resume a fit in which something was different."""
    if before != now:
        spell = reprlib.repr if isinstance(now, tuple) else repr  # a list of words may be long
        raise LatentiaError(
            f"{path}: is of a fit whose {name} was {spell(before)}, not {spell(now)}. "
            "Resume with the same data and settings, or delete it."
        )


@contextmanager
def recording(part: str, record: Any) -> Iterator[None]:
    """Have the checkpoints that are opened in this context keep a part of how their fit began."""
    token = _recorded.set(_recorded.get({}) | {part: record})
    try:
        yield
    finally:
        _recorded.reset(token)


def recalled(path: str | os.PathLike[str], kind: str | None, part: str, layout: Any) -> Any:
    """Return what :func:`recording` kept, or None if there is no fit of this kind to resume."""
    if not Path(path).is_file():
        return None
    settings = _read(Path(path)).settings
    if kind not in (None, settings.get("model")):
        return None
    try:
        parts = msgspec.convert(settings.get("began_with", {}), dict[str, Any])
        return msgspec.convert(parts.get(part), layout | None)
    except ValueError as error:
        raise _damaged(Path(path), error) from error


@contextmanager
def suspecting() -> Iterator[list[Path]]:
    """Name the checkpoint if work that was resumed from one fails. Provide those that were.

    A digest shows that a file is whole, not that a fit wrote it. Each job checks the sizes that its
    kernels trust, but a value that no fit could reach may show only many steps later.
    """
    token = _opened.set(opened := list[Path]())
    try:
        yield opened
    except (LatentiaError, MemoryError, OSError, SystemError, Warning):  # no fault of the file
        raise
    except Exception as error:
        if not opened:
            raise
        raise _damaged(opened[-1], error) from error
    finally:
        _opened.reset(token)


class Checkpoint:
    """The checkpoint of one fit. With no path, nothing is kept.

    ``identity`` holds JSON values that must be equal for a fit to resume: its settings and a digest
    of its data. ``seed`` is the one given, or that of the fit being resumed. An unfinished
    fit that is not resumed is an error, or with ``set_aside`` gets another name.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        resume: bool,
        identity: dict[str, Any],
        seed: int,
        set_aside: bool = False,
    ) -> None:
        self._path = None if path is None else Path(path)
        self._identity = identity
        self._began_with = _recorded.get({})
        self.seed = seed
        self._stored: Stored | None = None
        self._export: Exporter | None = None
        self._kept: dict[str, Resumable] = {}
        #: False where another process does the writing.
        self.writes = True
        #: True once a time limit has ended the fit, which then stays unfinished.
        self.cut_short = False
        self._saved_at = time.monotonic()
        self._saving_took = 0.0
        if self._path is None:
            if resume:
                raise LatentiaError("There is nothing to resume from. Name the checkpoint file.")
            return
        check_writable(self._path)
        if self._path.exists():
            self._open(self._path, resume, set_aside)
        elif resume:
            warn(f"{self._path}: there is no checkpoint to resume, so the fit starts afresh.")

    def _open(self, path: Path, resume: bool, set_aside: bool) -> None:
        stored = _read(path)
        if not resume:
            if stored.state["ended"]:
                return
            if not set_aside:
                raise LatentiaError(f"{path}: holds an unfinished fit. Resume it, or delete it.")
            _move_aside(path, "an unfinished fit")
            return
        try:
            self.seed = msgspec.convert(stored.state, _Header).seed
            snapshot.check_arrays(stored.arrays)
        except ValueError as error:
            raise _damaged(path, error) from error
        self._stored = stored
        _opened.get([]).append(path)
        for name, value in self._identity.items():
            self.require(name, value)

    def require(self, name: str, value: object) -> None:
        """Add to the identity, and refuse to resume a fit in which it was different."""
        self._identity[name] = value
        if self._stored is not None:
            require_same(self._path, name, self._stored.settings.get(name), value)

    def restore(self, take: Callable[[dict[str, Any], Arrays], None]) -> None:
        """Hand the stored state to ``take``, if the fit is being resumed."""
        stored, self._stored = self._stored, None
        if stored is not None:
            try:
                take(stored.state, stored.arrays)
            except _FAULTS as error:
                raise _damaged(self._path, error) from error

    @property
    def stage(self) -> str | None:
        """The stage of :meth:`steps` that the fit is being resumed in."""
        return None if self._stored is None else self._stored.state.get("stage")

    def keep(self, name: str, job: Resumable) -> None:
        """Have every later save hold a finished job, whose result the later stages need."""
        self._kept[name] = job

    def recall(self, name: str, job: Resumable) -> bool:
        """Undo :meth:`keep`, before the resumed stage begins. Return whether it had been kept."""
        stored = self._stored
        if stored is None or "kept" not in stored.state:
            return False
        try:
            restore_from(job, snapshot.rebuild(stored.state["kept"][name], stored.arrays))
        except _FAULTS as error:
            raise _damaged(self._path, error) from error
        return True

    @contextmanager
    def steps(
        self,
        job: Resumable,
        done: Callable[[], bool],
        stage: str = "fit",
        long: bool = False,
        task: Callable[[], AbstractContextManager[progress.Advance]] | None = None,
    ) -> Iterator[Iterator[None]]:
        """Restore a job, and provide a loop that goes on until it is ``done``.

        The job is saved now and then, at the end, and at Ctrl-C if that is quick. ``long`` steps
        are fits of their own: each is saved, and none holds Ctrl-C back. ``task`` announces the
        steps that are left, where their number is known.
        """
        between_steps = True

        def take(state: dict[str, Any], arrays: Arrays) -> None:
            progress.remark(f"Resuming from {self._path}.")
            restore_from(job, snapshot.rebuild(state["job"], arrays))

        def export() -> tuple[dict[str, Any], Arrays]:
            arrays: Arrays = {}
            return {"stage": stage, "job": snapshot.flatten(job.state(), arrays)}, arrays

        def loop(advance: progress.Advance) -> Generator[None]:
            nonlocal between_steps
            took = math.inf
            while not done():
                started = time.monotonic()
                hold = self._path and took < _SHORT_STEP and not long
                with uninterrupted() if hold else nullcontext():
                    between_steps = False
                    yield
                    between_steps = True
                took = time.monotonic() - started
                advance(1)
                (self.save if long else self.save_if_due)()

        self.restore(take)
        with (
            self.saving(export, lambda: between_steps),
            task() if task else progress.task("Choosing" if long else "Fitting") as advance,
            closing(loop(advance)) as steps,
        ):
            yield steps

    @contextmanager
    def saving(
        self, export: Exporter, is_consistent: Callable[[], bool] = lambda: True
    ) -> Iterator[None]:
        """Let :meth:`save` write what ``export`` returns. Also save at Ctrl-C and at the end."""
        self._export = export
        with leaving_in_order() if self._path else nullcontext():
            try:
                yield
            except KeyboardInterrupt:
                if is_consistent():
                    self.save()
                if self._path is not None and self._path.exists():
                    progress.remark(f"Interrupted. The fit can resume from {self._path}.")
                raise
            else:
                self.save(ended=not self.cut_short)
            finally:
                self._export = None  # a job that holds its checkpoint would else outlive its fit

    def save(self, ended: bool = False) -> None:
        """Replace the file with the present state. A full disk does not end the fit."""
        started = time.monotonic()
        if self._path is not None and self._export is not None and self.writes:
            state, arrays = self._export()
            state |= {"seed": self.seed, "ended": ended}
            if kept := {name: job.state() for name, job in self._kept.items()}:
                state["kept"] = snapshot.flatten(kept, arrays)
            settings = self._identity | {"began_with": self._began_with}
            try:
                model_file.write(self._path, Stored(KIND, settings, state, arrays))
            except LatentiaError as error:
                warn(f"{error} The fit goes on.")
        self._saved_at = time.monotonic()
        self._saving_took = self._saved_at - started

    def save_if_due(self) -> None:
        """Save if enough time has passed since the last time."""
        if time.monotonic() - self._saved_at >= max(
            _MIN_INTERVAL, _INTERVAL_PER_SAVE_TIME * self._saving_took
        ):
            self.save()
