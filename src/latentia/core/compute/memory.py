"""Refuse work that cannot fit in memory, before it starts."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

from latentia.core.errors import LatentiaError

_GROUP_LIMITS = (("", "memory.max"), ("memory", "memory.limit_in_bytes"))  # versions 2 and 1
_NEGLIGIBLE = 1 << 24  # bytes that are not worth asking the system about


def _container_limits() -> list[int]:
    """Return the limits that Linux control groups set, as in Docker, Kubernetes and Slurm."""
    limits, own = [], {""}
    with suppress(OSError):
        lines = Path("/proc/self/cgroup").read_text().splitlines()
        own |= {line.split(":", 2)[-1].lstrip("/") for line in lines}
    for group in {folder for name in own for folder in (Path(name), *Path(name).parents)}:
        for controller, file in _GROUP_LIMITS:
            with suppress(OSError, ValueError):
                limits.append(int(Path("/sys/fs/cgroup", controller, group, file).read_text()))
    return limits


def available() -> float:
    """Return how many more bytes this process can have."""
    used = psutil.Process().memory_info()
    free = psutil.virtual_memory().available + psutil.swap_memory().free
    rooms = [free, *(limit - used.rss for limit in _container_limits())]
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
