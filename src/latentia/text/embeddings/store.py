"""Keep texts' vectors for later commands, where only someone who has a text can read its vector.

A text can be largely recovered from its embedding. So a row is found by one digest of the encoder
and the text, and its vector is enciphered with a stream that is drawn from another. All that the
file can give away is whether a text that someone guesses in full is in it.
"""

import hashlib
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from latentia.core.arrays import Floats
from latentia.core.errors import warn

Result = TypeVar("Result")

VARIABLE = "LATENTIA_CACHE"
_FILE = "embeddings-1.sqlite"  # another layout takes another number, and starts empty
#: Of vectors, beyond the last call's: 500,000 of 384 numbers, in a file of about 1 GiB.
_MOST_BYTES = 3 << 28
_MOST_DAYS = 30  # since a vector's last use
_WAIT = 30  # seconds, for another command that is writing
_SETUP = """
    PRAGMA auto_vacuum = FULL;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS vectors (name BLOB PRIMARY KEY, day INTEGER, sealed BLOB);
    CREATE INDEX IF NOT EXISTS by_day ON vectors (day, length(sealed));
"""
_SIZE = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
_TRIM = """
    DELETE FROM vectors WHERE rowid IN (
        SELECT rowid FROM (
            SELECT rowid, SUM(length(sealed)) OVER (ORDER BY day DESC, rowid DESC) AS held
            FROM vectors
        ) WHERE held > ?
    )
"""


def secret_of(encoder: bytes, text: str) -> bytes:
    """Return what finds and opens a text's vector, given a digest of the encoder."""
    return hashlib.blake2b(text.encode(errors="replace"), key=encoder).digest()


def _name(secret: bytes) -> bytes:
    return secret[:16]


def _ciphered(secret: bytes, data: bytes) -> bytes:
    """Encipher or decipher, by the part of the secret that is never stored."""
    stream = hashlib.shake_256(secret[16:]).digest(len(data))
    return (np.frombuffer(data, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()


def _check(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _today() -> int:
    return int(time.time() // 86_400)


def _path() -> Path | None:
    """Return the file, made so that only its owner can read it; None if the user wants none."""
    from platformdirs import user_cache_dir

    chosen = os.environ.get(VARIABLE) or user_cache_dir("latentia", appauthor=False)
    if chosen.lower() == "none":
        return None
    folder = Path(chosen).expanduser()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    (folder / _FILE).touch(0o600)
    return folder / _FILE


@cache
def _in_memory() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", check_same_thread=False)
    connection.executescript(_SETUP)
    return connection


class Store:
    """Vectors by their secrets. Without a file that works, they last as long as the process."""

    def __init__(self) -> None:
        self._works = True

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        if self._works and (path := _path()):
            with closing(sqlite3.connect(path, timeout=_WAIT)) as connection, connection:
                connection.executescript(_SETUP)
                yield connection
        else:
            with _in_memory() as connection:
                yield connection

    def _run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        try:
            with self._opened() as connection:
                return work(connection)
        except (OSError, sqlite3.Error) as error:
            self._works = False
            warn(
                f"Embeddings cannot be kept for later commands ({error}). Delete {_FILE} in the "
                f"cache folder, or set {VARIABLE} to another folder or to none."
            )
        with self._opened() as connection:
            return work(connection)

    def find(self, secrets: Collection[bytes]) -> dict[bytes, Floats]:
        """Return the vectors that it has whole. If some are missing, make room for them."""

        def work(connection: sqlite3.Connection) -> dict[bytes, Floats]:
            found, today = {}, _today()
            for secret in secrets:
                query = "SELECT sealed FROM vectors WHERE name = ?"
                for (sealed,) in connection.execute(query, [_name(secret)]):
                    data = _ciphered(secret, sealed)
                    if data[4:] and data[:4] == _check(data[4:]):
                        found[secret] = np.frombuffer(data[4:], "<f4")
            used = ((today, _name(secret)) for secret in found)
            connection.executemany("UPDATE vectors SET day = ?1 WHERE name = ?2 AND day < ?1", used)
            connection.execute("DELETE FROM vectors WHERE day < ?", [today - _MOST_DAYS])
            if len(found) < len(secrets) and connection.execute(_SIZE).fetchone()[0] > _MOST_BYTES:
                connection.execute(_TRIM, [_MOST_BYTES])
            return found

        return self._run(work)

    def keep(self, vectors: Mapping[bytes, Floats]) -> None:
        """Add some vectors."""
        rows = []
        for secret, vector in vectors.items():
            data = vector.astype("<f4").tobytes()
            rows.append((_name(secret), _today(), _ciphered(secret, _check(data) + data)))
        statement = "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)"
        self._run(lambda connection: connection.executemany(statement, rows))
