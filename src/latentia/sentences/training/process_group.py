"""The processes that share one fit under ``torchrun``. Each takes a part of every batch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from latentia.core import progress
from latentia.core.errors import LatentiaError
from latentia.sentences.nn import devices

Value = TypeVar("Value")


@dataclass(frozen=True)
class ProcessGroup:
    """A process's place among the others. By default it is on its own."""

    rank: int = 0
    world_size: int = 1
    #: The NCCL group that sums tensors. With None, the default group does.
    for_tensors: Any = None

    def rows(self, n_rows: int) -> slice:
        """Return this process's part of a batch. It is empty if there are too few rows."""
        rank, size = self.rank, self.world_size
        return slice(n_rows * rank // size, n_rows * (rank + 1) // size)

    def all_reduce(self, values: Tensor) -> Tensor:
        """Return the sum over the processes, without a gradient."""
        values = values.detach().clone()
        if self.world_size > 1:
            distributed.all_reduce(values, group=self.for_tensors)
        return values

    def broadcast(self, value: Value) -> Value:
        """Return the first process's value, so that all take the same branch."""
        box = [value]
        if self.world_size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def gather(self, value: Value) -> list[Value]:
        """Return every process's value."""
        values = [value] * self.world_size
        if self.world_size > 1:
            distributed.all_gather_object(values, value)
        return values

    def check_same(self, value: object, what: str) -> None:
        """Refuse, on every process, to go on if they differ in something."""
        if any(each != value for each in self.gather(value)):
            raise LatentiaError(f"The processes differ in {what}. Give all of them the same files.")


def _own_device(name: str | None) -> torch.device:
    """Deal a machine's GPUs out to its processes, unless the setting names one."""
    if name in (None, "auto", "cuda") and torch.cuda.is_available() and "LOCAL_RANK" in os.environ:
        with suppress(RuntimeError):  # choosing the device says what is wrong with it
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    if (device := devices.choose(name)).type == "cuda":
        torch.cuda.set_device(device)
    return device


def _with_nccl(group: ProcessGroup, device: torch.device) -> ProcessGroup:
    """Sum tensors by NCCL if each process has a GPU of its own. It refuses to share one."""
    own = str(torch.cuda.get_device_properties(device).uuid) if device.type == "cuda" else None
    gpus = group.gather(own)
    if None in gpus:
        return group
    if len(set(gpus)) < len(gpus):
        progress.remark(
            f"There are more processes ({len(gpus)}) than GPUs ({len(set(gpus))}), so they share. "
            "One process for each GPU is faster."
        )
        return group
    if not all(group.gather(distributed.is_nccl_available())):  # as on Windows
        return group
    return replace(group, for_tensors=distributed.new_group(backend="nccl"))


@contextmanager
def process_group(
    wanted: bool, device_name: str | None
) -> Iterator[tuple[ProcessGroup, torch.device]]:
    """Join the process group that ``torchrun`` describes, and choose this process's device."""
    if not wanted:
        yield ProcessGroup(), devices.choose(device_name)
        return
    device = _own_device(device_name)
    if ours := not distributed.is_initialized():
        try:
            distributed.init_process_group("gloo")
        except (ValueError, RuntimeError) as error:
            raise LatentiaError(
                f"The process group cannot be initialised ({error}). Start them with torchrun."
            ) from error
    try:
        group = ProcessGroup(distributed.get_rank(), distributed.get_world_size())
        yield _with_nccl(group, device) if ours else group, device
    finally:
        if ours:
            distributed.destroy_process_group()
