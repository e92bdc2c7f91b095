"""The limits that Linux control groups set, as in Docker, Kubernetes, systemd and Slurm."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _settings(controller: str, *files: str) -> Iterator[list[int]]:
    """Yield the numbers in some files, for each group around this process that sets a limit."""
    own = {""}
    with suppress(OSError):
        own |= {line.split(":", 2)[-1].lstrip("/") for line in _MEMBERSHIP.read_text().splitlines()}
    for group in {folder for name in own for folder in (Path(name), *Path(name).parents)}:
        with suppress(OSError, ValueError):  # version 2 writes "max" for no limit, and version 1 -1
            text = " ".join((_GROUPS / controller / group / file).read_text() for file in files)
            if min(numbers := list(map(int, text.split()))) > 0:
                yield numbers


def memory_limits() -> list[int]:
    """Return the limits on memory, in bytes."""
    found = *_settings("", "memory.max"), *_settings("memory", "memory.limit_in_bytes")
    return [limit for (limit,) in found]


@cache
def _cpu_limits() -> list[int]:
    found = *_settings("", "cpu.max"), *_settings("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    return [math.ceil(quota / period) for quota, period in found]


def _visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cores() -> int:
    """Return how many cores this process may keep busy. A container sees all of its host's."""
    return min([_visible_cores(), *_cpu_limits()])


def inform_libraries() -> None:
    """Hold BLAS, PyTorch and Arrow to a CPU quota. This works only before they are loaded."""
    if cores() < _visible_cores():
        os.environ.setdefault("OMP_NUM_THREADS", str(cores()))
