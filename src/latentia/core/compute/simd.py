"""Sixteen float32 values, or sixteen float64 values, as one value inside a kernel.

Drawing from a categorical distribution needs a running sum and a search, which no compiler
vectorises by itself. These operations spell them in LLVM's portable vector types, which become
AVX-512, AVX2, SSE or NEON instructions as the host allows. They can be called from kernels only,
and check no bounds: tables come from :func:`latentia.core.arrays.padded_zeros`.
"""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from latentia.core.arrays import WIDTH

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_POINTER = ir.IntType(8).as_pointer()
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(_INT32, WIDTH)

#: The signature of an operation and the function that emits its instructions.
Operation = tuple[Any, Callable[..., Any]]


class _LanesType(types.Type):
    def __init__(self, element: Any, vector: Any) -> None:
        super().__init__(name=f"latentia.Lanes({element})")
        self.element, self.vector = element, vector


_LANES = _LanesType(types.float32, _FLOATS)
_DOUBLE_LANES = _LanesType(types.float64, ir.VectorType(ir.DoubleType(), WIDTH))
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _lanes_for(number: Any) -> _LanesType:
    return _DOUBLE_LANES if number == types.float64 else _LANES


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    type_callable(symbol)(
        lambda _: lambda a, b: a if a == b and isinstance(a, _LanesType) else None
    )
    lower_builtin(symbol, _LanesType, _LanesType)(
        lambda _context, builder, _signature, args: getattr(builder, instruction)(*args)
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Point at an element of a contiguous array, given the array and its flat index."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [args[1]])


def _broadcast(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
    first = builder.insert_element(empty, value, _INT32(0))
    return builder.shuffle_vector(first, empty, _INTEGERS([0] * WIDTH))


def _shift(builder: Any, vector: Any, places: int) -> Any:
    order = [WIDTH] * places + list(range(WIDTH - places))
    return builder.shuffle_vector(vector, _FLOATS(None), _INTEGERS(order))


@intrinsic
def load(_typing: Any, array: Any, _index: Any) -> Operation:
    """``array.flat[index : index + 16]``. Signed integers become float32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        stored = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
        vector = builder.load(builder.bitcast(address, stored.as_pointer()), align=1)
        return vector if array.dtype in types.real_domain else builder.sitofp(vector, _FLOATS)

    return _lanes_for(array.dtype)(array, types.intp), emit


@intrinsic
def store(_typing: Any, array: Any, _index: Any, _lanes: Any) -> Operation:
    """``array.flat[index : index + 16] = lanes``, for an array of the same type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)

    return types.void(array, types.intp, _lanes_for(array.dtype)), emit


@intrinsic
def gather(_typing: Any, values: Any, places: Any, _index: Any) -> Operation:
    """``values[places[index : index + 16]]``, for float32 values and unsigned places.

    They are read one by one, which on many CPUs is faster than the instruction for it.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = context.make_array(values)(context, builder, args[0]).data
        run = builder.gep(context.make_array(places)(context, builder, args[1]).data, [args[2]])
        lanes = _FLOATS(None)
        for lane in range(WIDTH):
            # An atomic read is an ordinary one that the compiler may not merge with its neighbours.
            place = builder.load_atomic(builder.gep(run, [_INT64(lane)]), "unordered", 2)
            value = builder.load(builder.gep(first, [builder.zext(place, _INT64)]))
            lanes = builder.insert_element(lanes, value, _INT32(lane))
        return lanes

    return _LANES(values, places, types.intp), emit


@intrinsic
def matches(_typing: Any, array: Any, _index: Any, _value: Any) -> Operation:
    """Return a bit for each integer of ``array[index : index + 16]``: whether it is ``value``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        stored = ir.VectorType(args[2].type, WIDTH)
        vector = builder.load(builder.bitcast(address, stored.as_pointer()), align=1)
        same = builder.icmp_unsigned("==", vector, _broadcast(builder, args[2]))
        return builder.zext(builder.bitcast(same, ir.IntType(WIDTH)), _INT64)

    return types.int64(array, types.intp, array.dtype), emit


@intrinsic
def at_most(_typing: Any, _lanes: Any, _limit: Any) -> Operation:
    """Return a bit for each lane: whether it is no more than ``limit``."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        within = builder.fcmp_ordered("<=", args[0], _broadcast(builder, args[1]))
        return builder.zext(builder.bitcast(within, ir.IntType(WIDTH)), _INT64)

    return types.int64(_LANES, types.float32), emit


@intrinsic
def ones_at(_typing: Any, _bits: Any) -> Operation:
    """One in each lane whose bit is set, and zero in the others."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        flags = builder.trunc(args[0], ir.IntType(WIDTH))
        return builder.uitofp(builder.bitcast(flags, ir.VectorType(ir.IntType(1), WIDTH)), _FLOATS)

    return _LANES(types.int64), emit


@intrinsic
def prefetch(_typing: Any, array: Any, _index: Any) -> Operation:
    """Start to bring ``array.flat[index]`` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), _POINTER)
        kind = ir.FunctionType(ir.VoidType(), [_POINTER, _INT32, _INT32, _INT32])
        call = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(call, [address, _INT32(0), _INT32(3), _INT32(1)])  # read, keep, data

    return types.void(array, types.intp), emit


@intrinsic
def fill(_typing: Any, value: Any) -> Operation:
    """``value`` in every lane: as float64 if it is one, and else as float32."""
    lanes = _lanes_for(value)
    return lanes(lanes.element), lambda _c, builder, _s, args: _broadcast(builder, args[0])


@intrinsic
def total(_typing: Any, lanes: Any) -> Operation:
    """Add up the lanes."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        sums = args[0]
        for places in (8, 4, 2, 1):
            order = _INTEGERS([lane ^ places for lane in range(WIDTH)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, order))
        return builder.extract_element(sums, _INT32(0))

    return lanes.element(lanes), emit


@intrinsic
def inverse_root(_typing: Any, _lanes: Any) -> Operation:
    """1 / √x in each lane."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        root = builder.module.declare_intrinsic(f"llvm.sqrt.v{WIDTH}f32", fnty=kind)
        return builder.fdiv(_FLOATS([1.0] * WIDTH), builder.call(root, args))

    return _LANES(_LANES), emit


@intrinsic
def locate(_typing: Any, _lanes: Any, _fraction: Any) -> Operation:
    """Lay the lanes end to end and find the point at ``fraction`` of their total length.

    Returns the lane that holds the point, how far into that lane it lies, and the total length.
    """
    result = types.Tuple((types.intp, types.float32, types.float32))

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        ends = args[0]
        for places in (1, 2, 4, 8):
            ends = builder.fadd(ends, _shift(builder, ends, places))
        length = builder.extract_element(ends, _INT32(WIDTH - 1))
        point = builder.fmul(length, args[1])
        passed = builder.fcmp_ordered("<=", ends, _broadcast(builder, point))
        bits = builder.ctpop(builder.bitcast(passed, ir.IntType(WIDTH)))
        lane = builder.and_(builder.zext(bits, _INT64), _INT64(WIDTH - 1))
        start = builder.extract_element(_shift(builder, ends, 1), lane)
        return context.make_tuple(builder, result, [lane, builder.fsub(point, start), length])

    return result(_LANES, types.float32), emit


def _columns(builder: Any, rows: list[Any]) -> Iterator[Any]:
    """Yield the columns of the sixteen rows at these addresses.

    Shuffles are quick only within four lanes, so the loads do all the moving between such groups.
    """
    four = ir.VectorType(ir.FloatType(), 4)

    def joined(first: Any, second: Any) -> Any:
        order = list(range(2 * first.type.count))
        return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(order))(order))

    def paired(first: Any, second: Any, pattern: tuple[int, ...]) -> Any:
        order = [group + place for group in range(0, WIDTH, 4) for place in pattern]
        return builder.shuffle_vector(first, second, _INTEGERS(order))

    def part(row: int, column: int) -> Any:
        address = builder.gep(rows[row], [_INT64(column)])
        return builder.load(builder.bitcast(address, four.as_pointer()), align=1)

    for column in range(0, WIDTH, 4):
        a, b, c, d = (
            joined(*(joined(part(at, column), part(at + 4, column)) for at in (row, row + 8)))
            for row in range(4)
        )
        for low in (0, 2):
            zipped = low, WIDTH + low, low + 1, WIDTH + low + 1
            halves = paired(a, b, zipped), paired(c, d, zipped)
            for half in (0, 2):
                yield paired(*halves, (half, half + 1, WIDTH + half, WIDTH + half + 1))


@intrinsic
def locate_each(_typing: Any, array: Any, _index: Any, _stride: Any, _fractions: Any) -> Operation:
    """Do as :func:`locate` for sixteen runs of ``array.flat``, ``stride`` apart from ``index`` on.

    Returns each run's lane, and how far into it the point lies. With a run in each lane, no step
    waits for a sum across lanes.
    """
    result = types.UniTuple(_LANES, 2)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = _address(context, builder, signature, args)
        runs = [builder.gep(first, [builder.mul(args[2], _INT64(i))]) for i in range(WIDTH)]
        *ends, length = accumulate(_columns(builder, runs), builder.fadd)
        point, lane, start = builder.fmul(length, args[3]), _FLOATS(None), _FLOATS(None)
        for number, end in enumerate(ends, start=1):
            passed = builder.fcmp_ordered("<=", end, point)
            lane = builder.select(passed, _FLOATS([float(number)] * WIDTH), lane)
            start = builder.select(passed, end, start)
        return context.make_tuple(builder, result, [lane, builder.fsub(point, start)])

    return result(array, types.intp, types.intp, _LANES), emit


def _split_mix(builder: Any, key: Any, counter: Any, spread: Callable[[Any], Any]) -> Any:
    """Return the top 24 bits of SplitMix64. ``spread`` gives a constant the arguments' shape."""
    bits = builder.add(key, builder.mul(counter, spread(_INT64(0x9E3779B97F4A7C15))))
    for places, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = builder.xor(bits, builder.lshr(bits, spread(_INT64(places))))
        bits = builder.mul(bits, spread(_INT64(factor)))
    return builder.lshr(bits, spread(_INT64(40)))


@intrinsic
def uniform(_typing: Any, _key: Any, _counter: Any) -> Operation:
    """Return number ``counter`` of the random stream ``key``, a float32 in [0, 1).

    This is SplitMix64 (Steele, Lea and Flood 2014). It keeps no state, so a draw cannot depend on
    which thread makes it.
    """

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        top = builder.sitofp(_split_mix(builder, args[0], args[1], lambda x: x), ir.FloatType())
        return builder.fmul(top, ir.FloatType()(2.0**-24))

    return types.float32(types.int64, types.int64), emit


@intrinsic
def uniforms(_typing: Any, _key: Any, _counter: Any) -> Operation:
    """Return sixteen numbers of the stream of :func:`uniform`, from number ``counter`` on."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        spread, steps = partial(_broadcast, builder), ir.VectorType(_INT64, WIDTH)([*range(WIDTH)])
        top = _split_mix(builder, spread(args[0]), builder.add(spread(args[1]), steps), spread)
        top = builder.sitofp(builder.trunc(top, _INTEGERS), _FLOATS)
        return builder.fmul(top, _FLOATS([2.0**-24] * WIDTH))

    return _LANES(types.int64, types.int64), emit


@intrinsic
def trailing_zeros(_typing: Any, _bits: Any) -> Operation:
    """Count the zeros below an integer's lowest set bit."""
    defined_at_zero = ir.IntType(1)(0)
    return types.int64(types.int64), lambda _c, b, _s, args: b.cttz(args[0], defined_at_zero)
