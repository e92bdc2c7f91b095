"""The decorators that compile kernels."""

import zlib
from collections.abc import Callable
from importlib import resources
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from latentia.core.compute.kernel_cache import enable_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba drops a cached kernel only when the kernel's own file changes. These are the only other
# files that shape a kernel's code, so their checksum goes into the name of its cache entry.
_SOURCES = ("compute/jit.py", "compute/simd.py", "compute/allocation.py", "arrays.py")
_CORE = resources.files("latentia.core")
_STAMP = zlib.crc32(b"".join(_CORE.joinpath(name).read_bytes() for name in _SOURCES))
# Enough of fastmath to vectorise a sum, without the promise that no value is NaN or infinite.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile ``function`` on its first call, to run without the GIL.

    The machine code is cached on disk where a cache folder is writable. Sums may be reordered, so
    the last bits of a result depend on the CPU. A kernel may call only the kernels and subroutines
    of its own file, and the operations of :mod:`.simd` and :mod:`.allocation`; any other could go
    stale in the cache.
    """
    return _compiled(function, _REORDER)


def strict_kernel(function: Function) -> Function:
    """Compile like :func:`kernel`, but keep every operation as written, with no fused multiply-add.

    Its +, -, × and ÷ then give the same bits on every CPU.
    """
    return _compiled(function, False)


def subroutine(function: Function) -> Function:
    """Mark a function that only kernels call. With no entry from Python, it compiles sooner."""
    return cast(Function, register_jitable(fastmath=_REORDER, **_OPTIONS)(function))


def _compiled(function: Function, fastmath: set[str] | bool) -> Function:
    function.__qualname__ += f"_{_STAMP:08x}"
    compiled = numba.njit(nogil=True, fastmath=fastmath, **_OPTIONS)(function)
    enable_cache(compiled, function)
    return cast(Function, compiled)
