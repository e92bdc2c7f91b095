"""Refuse work that cannot fit in memory, before it starts."""

import sys
from contextlib import suppress

import psutil

from latentia.core.compute import quotas
from latentia.core.errors import LatentiaError

_NEGLIGIBLE = 1 << 24  # bytes that are not worth asking the system about


def available() -> float:
    """Return how many more bytes this process can have."""
    used = psutil.Process().memory_info()
    free = psutil.virtual_memory().available
    with suppress(RuntimeError, OSError):  # Windows asks performance counters, which may be off
        free += psutil.swap_memory().free
    rooms = [free, *(limit - used.rss for limit in quotas.memory_limits())]
    if sys.platform == "linux":
        import resource

        if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            rooms.append(limit - used.vms)
    return float(max(0, min(rooms)))


def require(n_bytes: float, what: str, remedy: str) -> None:
    """Raise an error unless ``n_bytes`` more can be had."""
    if n_bytes > _NEGLIGIBLE and n_bytes > (room := available()):
        raise LatentiaError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and {room / 1e9:,.1f} GB "
            f"is free. {remedy}"
        )
