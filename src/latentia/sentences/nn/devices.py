"""Run PyTorch on a device, and leave its global settings as they were."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from latentia.core.compute.failures import is_out_of_memory
from latentia.core.compute.threads import thread_count
from latentia.core.errors import LatentiaError, warn

# Before this, the first LSTM on a GPU hides the setting that turns TF32 off.
_OLDEST_FOR_CUDA = "2.11"
_TENSOR_CORES = (7, 0)  # the first compute capability that has them


def choose(name: str | torch.device | None) -> torch.device:
    """Return the device that a setting names. None and "auto" are CUDA if it can be used."""
    if name is None or name == "auto":
        try:
            return choose("cuda" if torch.cuda.is_available() else "cpu")
        except LatentiaError as error:
            warn(f"{error} The work runs on the CPU.")
            return torch.device("cpu")
    try:
        device = torch.device(name)
    except (RuntimeError, TypeError):
        device = torch.device("meta")
    if device.type == "cpu":
        return torch.device("cpu")
    if device.type == "mps":
        raise LatentiaError(
            "Apple's MPS cannot be used: likelihoods are summed in float64, which it lacks. "
            "Use the device cpu."
        )
    if device.type != "cuda":
        raise LatentiaError(f"Unknown device {name!r}. Choose auto, cpu, cuda or cuda:N.")
    if (device.index or 0) >= torch.cuda.device_count():
        raise LatentiaError(
            f"There is no device {name!r}: PyTorch sees {torch.cuda.device_count()} CUDA devices. "
            "Use the device cpu, or install a build of PyTorch for this GPU."
        )
    if torch.__version__ < _OLDEST_FOR_CUDA:
        raise LatentiaError(
            f"CUDA needs PyTorch {_OLDEST_FOR_CUDA} or later, not {torch.__version__}. Upgrade it."
        )
    try:
        return _tried(device)
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise LatentiaError(
                f"The GPU {name!r} is out of memory. Free some, or choose another device."
            ) from error
        cause = str(error).partition("\n")[0]
        raise LatentiaError(
            f"PyTorch {torch.__version__} cannot run on the GPU {name!r} ({cause}). "
            "Choose another device, or install a build of PyTorch for this GPU."
        ) from error


def _tried(device: torch.device) -> torch.device:
    """Run one kernel, since PyTorch also counts GPUs that it has no code for. Name the GPU."""
    (probe := torch.ones(1, device=device)).item()
    return probe.device


def gains_from_float16(device: torch.device) -> bool:
    """Return whether to train in mixed precision. Without tensor cores that is no faster."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= _TENSOR_CORES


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
        before = torch.get_num_threads()
        if n_jobs is not None or before > thread_count(None):  # its default ignores a CPU quota
            stack.callback(torch.set_num_threads, before)
            torch.set_num_threads(thread_count(n_jobs))
        if device.type == "cuda":  # where float32 may otherwise mean TF32, with 10 bits
            backends: Any = torch.backends
            for backend in (backends.cuda.matmul, backends.cudnn.rnn, backends.cudnn.conv):
                stack.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
                backend.fp32_precision = "ieee"
        reseed(device, seed)
        try:
            yield
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise LatentiaError(
                f"{device} ran out of memory. Lower the batch size, or use a device with more."
            ) from error
