"""Keep arrays in memory up to a quota, and on disk beyond it."""

import os
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from latentia.core.errors import LatentiaError
from latentia.core.storage.atomic import can_write_beside


@dataclass(frozen=True)
class _OnDisk:
    offset: int
    size: int
    dtype: np.dtype[Any]


#: What :meth:`Spool.put` hands out.
Handle: TypeAlias = NDArray[Any] | _OnDisk


class Spool:
    """A store of one-dimensional arrays for any thread. Use it as a context manager.

    Its temporary file has no name, so the system removes it even if the process is killed.
    """

    def __init__(self, quota: float, folder: str | os.PathLike[str] | None) -> None:
        self._room, self._folder = quota, folder
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            self._file.close()

    def put(self, array: NDArray[Any]) -> Handle:
        """Keep an array, which must not be changed afterwards."""
        with self._lock:
            if array.nbytes <= self._room:
                self._room -= array.nbytes
                return array
            try:
                if self._file is None:
                    # Where Windows denies access, tempfile would go on trying other names.
                    if self._folder and not can_write_beside(Path(self._folder, "counts")):
                        raise PermissionError("no permission to write here")
                    self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
                offset = self._file.seek(0, os.SEEK_END)
                rest = array.view(np.uint8).data
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError as error:
                raise LatentiaError(
                    f"{self._folder or tempfile.gettempdir()}: cannot hold the temporary counts "
                    f"({error.strerror or error}). Make room, choose another temporary folder, or "
                    "allow more memory."
                ) from error
        return _OnDisk(offset, len(array), array.dtype)

    def get(self, handle: Handle) -> NDArray[Any]:
        """Return an array that was put here. It must not be changed."""
        if not isinstance(handle, _OnDisk):
            return handle
        array = np.empty(handle.size, handle.dtype)
        rest = array.view(np.uint8).data
        file: Any = self._file
        with self._lock:
            file.seek(handle.offset)
            while rest:
                if not (n_read := file.readinto(rest)):
                    raise LatentiaError("A temporary file was cut short. Check the disk.")
                rest = rest[n_read:]
        return array
