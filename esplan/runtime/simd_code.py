"""The compiled forms of `simd`, in vector types that LLVM fits to whichever processor it finds."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from esplan.runtime import simd

_I32, _F64 = ir.IntType(32), ir.DoubleType()


def _fold(
    context: Any, builder: Any, signature: Any, args: Any, lanes: int, zero: Any, step: Callable[..., Any]
) -> Any:
    """`total = step(total, a, b)`, for each block of `lanes` elements of the two arrays."""
    arrays = [
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, args, strict=True)
    ]
    block = ir.VectorType(context.get_data_type(signature.args[0].dtype), lanes)
    starts = [builder.bitcast(array.data, block.as_pointer()) for array in arrays]
    total, length = cgutils.alloca_once_value(builder, zero), arrays[0].nitems
    with cgutils.for_range(builder, builder.udiv(length, length.type(lanes))) as loop:
        blocks = [builder.load(builder.gep(start, [loop.index]), align=1) for start in starts]
        builder.store(step(builder.load(total), *blocks), total)
    return builder.load(total)


def _preload(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
    read, second_level, is_data = _I32(0), _I32(2), _I32(1)
    prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(prefetch, [address, read, second_level, is_data])
    return context.get_dummy_value()


def _between(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    block = ir.VectorType(data.type.pointee, 64)
    values = builder.load(builder.bitcast(builder.gep(data, [args[1]]), block.as_pointer()), align=1)

    def in_every_lane(value: Any) -> Any:
        first = builder.insert_element(block(None), builder.trunc(value, block.element), _I32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_I32, 64)(None))

    # Values below the lower bound wrap around, so that one comparison checks both.
    distances = builder.sub(values, in_every_lane(args[2]))
    inside = builder.icmp_unsigned("<=", distances, in_every_lane(builder.sub(args[3], args[2])))
    return builder.bitcast(inside, ir.IntType(64))


def _dot_bytes(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    wide = ir.VectorType(_I32, simd.BYTE_LANES)
    name = f"llvm.vector.reduce.add.v{simd.BYTE_LANES}i32"
    add_up = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_I32, [wide]), name)

    def step(total: Any, a: Any, b: Any) -> Any:
        return builder.add(
            total, builder.call(add_up, [builder.mul(builder.sext(a, wide), builder.sext(b, wide))])
        )

    return builder.sext(
        _fold(context, builder, signature, args, simd.BYTE_LANES, _I32(0), step), ir.IntType(64)
    )


def _dot_floats(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    wide = ir.VectorType(_F64, simd.FLOAT_LANES)

    def step(total: Any, a: Any, b: Any) -> Any:
        return builder.fadd(total, builder.fmul(builder.fpext(a, wide), builder.fpext(b, wide)))

    lanes, total = _fold(context, builder, signature, args, simd.FLOAT_LANES, wide(None), step), _F64(0)
    for lane in range(simd.FLOAT_LANES):
        total = builder.fadd(total, builder.extract_element(lanes, _I32(lane)))
    return total


def _register(function: Callable[..., Any], result: Any, lower: Callable[..., Any]) -> None:
    type_callable(function)(lambda context: lambda a, b: result)
    lower_builtin(function, types.Array, types.Any)(lower)


type_callable(simd.between)(lambda context: lambda values, start, low, high: types.uint64)
lower_builtin(simd.between, types.Array, types.int64, types.int64, types.int64)(_between)
_register(simd.preload, types.none, _preload)
_register(simd.dot_bytes, types.int64, _dot_bytes)
_register(simd.dot_floats, types.float64, _dot_floats)
