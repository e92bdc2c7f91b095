"""Keep a long fit on disk, so that it can go on after Ctrl-C or a kill."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from latentia.core import model_file, progress
from latentia.core.atomic import check_writable
from latentia.core.errors import LatentiaError, warn

KIND = "checkpoint"

Arrays = dict[str, NDArray[Any]]
Export = Callable[[], tuple[dict[str, Any], Arrays]]


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until a short change of state is whole."""
    in_main = threading.current_thread() is threading.main_thread()
    if not (in_main and callable(handler := signal.getsignal(signal.SIGINT))):
        yield
        return
    pressed = []
    signal.signal(signal.SIGINT, lambda *arguments: pressed.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if pressed:
        handler(*pressed[0])


class Checkpoint:
    """The checkpoint of one fit. With no path, nothing is kept.

    ``identity`` holds JSON values that must be equal for a fit to resume: its settings and a digest
    of its data. ``seed`` is the one given, or that of the fit being resumed.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        resume: bool,
        identity: dict[str, Any],
        seed: int,
    ) -> None:
        self._path = None if path is None else Path(path)
        self._identity, self.seed = identity, seed
        self._stored: model_file.Stored | None = None
        self._export: Export | None = None
        self._saved_at = time.monotonic()
        if self._path is None:
            if resume:
                raise LatentiaError("There is nothing to resume from. Name the checkpoint file.")
            return
        check_writable(self._path)
        if self._path.exists():
            self._open(self._path, resume)
        elif resume:
            warn(f"{self._path}: there is no checkpoint to resume, so the fit starts afresh.")

    def _open(self, path: Path, resume: bool) -> None:
        stored = model_file.read(path)
        if stored.kind != KIND or not {"seed", "ended"} <= set(stored.state):
            raise LatentiaError(f"{path}: is not a checkpoint, and would be lost. Move it.")
        if not resume:
            if not stored.state["ended"]:
                raise LatentiaError(f"{path}: holds an unfinished fit. Resume it, or delete it.")
            return
        self._stored, self.seed = stored, stored.state["seed"]
        for name, value in self._identity.items():
            self.require(name, value)

    def require(self, name: str, value: object) -> None:
        """Add to the identity, and refuse to resume a fit in which it was different."""
        self._identity[name] = value
        if self._stored is not None and (before := self._stored.settings.get(name)) != value:
            raise LatentiaError(
                f"{self._path}: is of a fit whose {name} was {before!r}, not {value!r}. "
                "Resume with the same data and settings, or delete it."
            )

    def restore(self, take: Callable[[dict[str, Any], Arrays], None]) -> None:
        """Hand the stored state to ``take``, if the fit is being resumed."""
        stored, self._stored = self._stored, None
        if stored is not None and self._path is not None:
            try:
                take(stored.state, stored.arrays)
            except (ValueError, TypeError, LookupError, RuntimeError) as error:
                raise model_file.damaged(self._path, error) from error

    @contextmanager
    def keeping(self, export: Export) -> Iterator[None]:
        """Let :meth:`save` write what ``export`` returns. Also save at Ctrl-C and at the end."""
        self._export = export
        try:
            yield
        except KeyboardInterrupt:
            self.save()
            if self._path is not None:
                progress.remark(f"Interrupted. The fit can resume from {self._path}.")
            raise
        self.save(ended=True)

    def save(self, ended: bool = False) -> None:
        """Replace the file with the present state."""
        if self._path is not None and self._export is not None:
            state, arrays = self._export()
            state |= {"seed": self.seed, "ended": ended}
            model_file.write(self._path, model_file.Stored(KIND, self._identity, state, arrays))
        self._saved_at = time.monotonic()

    def save_if_due(self, seconds: float = 60) -> None:
        """Save if so many seconds have passed since the last time."""
        if time.monotonic() - self._saved_at >= seconds:
            self.save()
