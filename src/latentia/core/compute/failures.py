"""Tell a failure of the machine from a model's refusal. PyTorch raises RuntimeError for both."""

import re

#: The words of the CPU's allocator on each system, and of CUDA, cuBLAS and cuDNN.
_NO_MEMORY = re.compile(
    r"out of memory|can't allocate memory|not enough memory|bad_alloc|alloc(ation)?_failed", re.I
)


def is_out_of_memory(error: Exception) -> bool:
    """Return whether memory ran out, on any device."""
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return isinstance(error, RuntimeError) and bool(_NO_MEMORY.search(str(error)))


def is_machine_failure(error: Exception) -> bool:
    """Return whether the error says nothing of the model, so that no work may go on past it."""
    return is_out_of_memory(error) or str(error).startswith("CUDA error")
