"""New arrays inside a kernel.

Numba compiles several functions for each type that ``np.zeros`` is asked for, which is a quarter
of the wait at a first run. These are emitted in place, and start on a cache line.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from latentia.core.arrays import CACHE_LINE
from latentia.core.compute.simd import Operation


def _allocation(shape: Any, dtype: Any, cleared: bool) -> Operation:
    n_axes = len(shape) if isinstance(shape, types.BaseTuple) else 1
    kind = types.Array(dtype.dtype, n_axes, "C")

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        lengths = (
            [builder.extract_value(args[0], n) for n in range(n_axes)] if n_axes > 1 else [args[0]]
        )
        item = context.get_data_type(kind.dtype)
        strides = [context.get_constant(types.intp, context.get_abi_sizeof(item))]
        for length in reversed(lengths):
            strides.insert(0, builder.mul(strides[0], length))
        memory = context.nrt.meminfo_alloc_aligned(builder, strides[0], CACHE_LINE)
        data = context.nrt.meminfo_data(builder, memory)
        if cleared:
            memset = builder.module.declare_intrinsic("llvm.memset", [data.type, strides[0].type])
            builder.call(memset, [data, ir.IntType(8)(0), strides[0], ir.IntType(1)(0)])
        array = context.make_array(kind)(context, builder)
        context.populate_array(
            array,
            data=builder.bitcast(data, item.as_pointer()),
            shape=lengths,
            strides=strides[1:],
            itemsize=strides[-1],
            meminfo=memory,
        )
        return array._getvalue()  # noqa: SLF001 (the documented way to return a structure)

    return kind(types.UniTuple(types.intp, n_axes) if n_axes > 1 else types.intp, dtype), emit


_Allocator = Callable[[Any, Any], NDArray[Any]]
#: As ``np.zeros`` and ``np.empty``, given a shape that is not negative and a type.
zeros: _Allocator = intrinsic(lambda _typing, shape, dtype: _allocation(shape, dtype, True))
empty: _Allocator = intrinsic(lambda _typing, shape, dtype: _allocation(shape, dtype, False))
