"""The processes that share one fit under ``torchrun``. Each takes a part of every batch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed

from latentia.core.errors import LatentiaError
from latentia.sentences.nn import devices

Value = TypeVar("Value")


@dataclass(frozen=True)
class ProcessGroup:
    """A process's place among the others. By default it is on its own."""

    rank: int = 0
    world_size: int = 1

    def rows(self, n_rows: int) -> slice:
        """Return this process's part of a batch. It is empty if there are too few rows."""
        rank, size = self.rank, self.world_size
        return slice(n_rows * rank // size, n_rows * (rank + 1) // size)

    def all_reduce(self, values: Tensor) -> Tensor:
        """Return the sum over the processes, without a gradient."""
        values = values.detach().clone()
        if self.world_size > 1:
            distributed.all_reduce(values)
        return values

    def broadcast(self, value: Value) -> Value:
        """Return the first process's value, so that all take the same branch."""
        box = [value]
        if self.world_size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def check_same(self, value: object, what: str) -> None:
        """Refuse, on every process, to go on if they differ in something."""
        values: list[Any] = [value] * self.world_size
        if self.world_size > 1:
            distributed.all_gather_object(values, value)
        if any(each != value for each in values):
            raise LatentiaError(f"The processes differ in {what}. Give all of them the same files.")


@contextmanager
def process_group(
    wanted: bool, device_name: str | None
) -> Iterator[tuple[ProcessGroup, torch.device]]:
    """Join the process group that ``torchrun`` describes, and choose this process's device."""
    device = devices.choose(device_name)
    if not wanted:
        yield ProcessGroup(), device
        return
    if device.type == "cuda":
        if device_name in (None, "auto", "cuda"):
            device = devices.choose(f"cuda:{os.environ.get('LOCAL_RANK', device.index)}")
        torch.cuda.set_device(device)
    if ours := not distributed.is_initialized():
        try:
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        except (ValueError, RuntimeError) as error:
            raise LatentiaError(
                f"The process group cannot be initialised ({error}). Start them with torchrun."
            ) from error
    try:
        yield ProcessGroup(distributed.get_rank(), distributed.get_world_size()), device
    finally:
        if ours:
            distributed.destroy_process_group()
