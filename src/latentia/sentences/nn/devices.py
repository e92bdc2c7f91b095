"""Run PyTorch on a device, and leave its global settings as they were."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from latentia.core.compute.threads import thread_count
from latentia.core.errors import LatentiaError


def choose(name: str | torch.device | None) -> torch.device:
    """Return the device that a setting names. None and "auto" are CUDA if there is one."""
    if name is None or name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError):
        device = torch.device("meta")
    if device.type == "cpu":
        return torch.device("cpu")
    if device.type != "cuda":
        raise LatentiaError(f"Unknown device {name!r}. Choose auto, cpu, cuda or cuda:N.")
    if (device.index or 0) >= torch.cuda.device_count():
        raise LatentiaError(
            f"There is no device {name!r}: PyTorch sees {torch.cuda.device_count()} CUDA devices. "
            "Use the device cpu, or install a build of PyTorch for this GPU."
        )
    return torch.device(
        "cuda", torch.cuda.current_device() if device.index is None else device.index
    )


def reseed(device: torch.device, seed: int) -> None:
    """Seed the generators that work on this device draws from."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)


@contextmanager
def using(device: torch.device, n_jobs: int | None, seed: int) -> Iterator[None]:
    """Work in full precision, with these threads and this seed."""
    with ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
        stack.enter_context(torch.autocast(device.type, enabled=False))
        if n_jobs is not None:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(thread_count(n_jobs))
        if device.type == "cuda":  # where float32 may otherwise mean TF32, with 10 bits
            backends: Any = torch.backends
            for backend in (backends.cuda.matmul, backends.cudnn.rnn, backends.cudnn.conv):
                stack.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
                backend.fp32_precision = "ieee"
        reseed(device, seed)
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise LatentiaError(f"{device} ran out of memory. Lower the batch size.") from error
