"""Numba's disk cache, made safe for processes that start at once and for a full disk.

Two processes can give one file name to different machine code, such as that for two CPUs, and an
index can name a file before that is written. So each entry also says what it is for, and any entry
that is wrong or unreadable is compiled again.

Numba has no public interface for this. No other file uses its private ones, and the dependency is
capped at the last version that this file was tested with.
"""

from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

from latentia.core.compute import misses


class _Files(IndexDataCacheFile):
    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._version, self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        with suppress(Exception):
            *label, data = super().load(key)
            if label == [self._version, self._source_stamp, key]:
                return data
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}


class KernelCache(FunctionCache):
    """The cache of one kernel. Making it raises RuntimeError if no folder is writable."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._kernel = f"{function.__module__}.{function.__name__}"
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return machine code that was kept, or None."""
        if (found := super().load_overload(sig, target_context)) is not None:
            return found
        for listener in misses.listeners:
            listener(self._kernel)
        return super().load_overload(sig, target_context) if misses.listeners else None

    def save_overload(self, sig: Any, data: Any) -> None:
        """Keep machine code, if there is room."""
        with suppress(OSError):
            super().save_overload(sig, data)


def enable_cache(dispatcher: Any, function: Any) -> None:
    """Keep a compiled function's machine code on disk, if a cache folder is writable."""
    with suppress(RuntimeError):
        dispatcher._cache = KernelCache(function)
