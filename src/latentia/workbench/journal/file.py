"""The journal on disk: an SQLite file to which steps are only ever added.

It holds names, descriptions, row numbers, codes and coders' notes, and no document's text or id.
Only its owner can read it. Each use opens it afresh and takes SQLite's own lock, so two servers on
one journal are no different from two tabs.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from latentia.core.errors import LatentiaError, option
from latentia.core.storage.atomic import check_writable, is_stream
from latentia.workbench.journal.actions import Action, Step

FORMAT = 1
_APPLICATION = int.from_bytes(b"Ltnt")  # SQLite keeps it in the file's header
_PATIENCE = 30  # seconds, for another server's write
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
    "CREATE TABLE model (digest TEXT NOT NULL)",
    "CREATE TABLE steps (number INTEGER PRIMARY KEY, time TEXT NOT NULL, action TEXT NOT NULL)",
)
_DECODER: msgspec.json.Decoder[Action] = msgspec.json.Decoder(Action)


class Journal:
    """The ``steps`` taken on the model with a ``digest``. The first of them makes the file."""

    def __init__(self, path: Path, digest: str) -> None:
        self.path = path.absolute()  # a notebook may change its folder
        self.digest = digest
        self.steps: list[Step] = []
        try:
            check_writable(path)
        except LatentiaError as error:
            raise LatentiaError(f"{error} It is the journal: see {option('journal')}.") from None
        if is_stream(path):
            raise self._refusal("is no ordinary file")
        self.catch_up()

    def _refusal(self, cause: str) -> LatentiaError:
        return LatentiaError(
            f"{self.path}: {cause}. It is untouched. Name another journal with {option('journal')}."
        )

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.as_uri()}?mode=rw"
        try:
            opened = sqlite3.connect(address, timeout=_PATIENCE, isolation_level=None, uri=True)
            with closing(opened) as db:
                db.execute("PRAGMA synchronous = EXTRA")  # so that a commit outlasts a power cut
                db.execute("PRAGMA fullfsync = ON")  # on macOS too
                db.execute(f"BEGIN {kind}")
                yield db
                db.execute("COMMIT")
        except sqlite3.OperationalError as error:
            raise self._unusable(error) from error
        except (sqlite3.DatabaseError, msgspec.MsgspecError) as error:
            raise self._refusal(f"is no journal, or is damaged ({error})") from error

    def _unusable(self, cause: object) -> LatentiaError:
        return LatentiaError(
            f"{self.path}: cannot be used ({cause}), so nothing has changed. Check that the file "
            "is there, and that its disk has room and can be written to."
        )

    def _read(self, db: sqlite3.Connection) -> bool:
        """Take the steps that are new. Return whether the file is still blank."""
        is_blank = not db.execute("SELECT 1 FROM sqlite_master").fetchone()
        found = []
        if not is_blank:
            self._check(db)
            query = "SELECT number, time, action FROM steps WHERE number >= ? ORDER BY number"
            rows = db.execute(query, [len(self.steps)])
            found = [Step(number, time, _DECODER.decode(str(text))) for number, time, text in rows]
        last = self.steps[-1:]
        if found[: len(last)] != last:
            raise LatentiaError(
                f"{self.path}: was replaced while in use. Put it back, or start the workbench anew."
            )
        steps = self.steps + found[len(last) :] if len(found) > len(last) else self.steps
        if steps and steps[-1].number != len(steps):
            raise self._refusal("is damaged (steps are missing)")
        self.steps = steps
        return is_blank

    def _check(self, db: sqlite3.Connection) -> None:
        if db.execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
            raise self._refusal("is no journal")
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
            raise LatentiaError(
                f"{self.path}: is a journal of format {version}, and this version reads up to "
                f"{FORMAT}. Upgrade Latentia."
            )
        if db.execute("SELECT digest FROM model").fetchone() != (self.digest,):
            raise self._refusal("is the journal of another model, or of an earlier fit")

    def catch_up(self) -> None:
        """Read the steps that any other server has added."""
        if self.steps or self.path.exists():
            with self._transaction("DEFERRED") as db:
                self._read(db)

    def add(self, action: Action, check: Callable[[Step], None]) -> None:
        """Put a step on disk, unless ``check`` raises. No other can come in between the two."""
        if not (self.steps or self.path.exists()):
            try:
                os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
            except OSError as error:
                raise self._unusable(error.strerror) from error
        with self._transaction("IMMEDIATE") as db:
            if self._read(db):
                for statement in _SCHEMA:
                    db.execute(statement)
                db.execute("INSERT INTO model VALUES (?)", [self.digest])
            check(step := Step(len(self.steps) + 1, datetime.now(UTC).isoformat(), action))
            stored = step.number, step.time, msgspec.json.encode(action).decode()
            db.execute("INSERT INTO steps VALUES (?, ?, ?)", stored)
        self.steps = [*self.steps, step]
