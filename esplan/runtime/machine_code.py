"""The compiled forms of `intrinsics`."""

import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from esplan.runtime import intrinsics

Emit = Callable[..., Any]
_I32, _I64 = ir.IntType(32), ir.IntType(64)


def _implements(function: Callable[..., Any], result: Any, *parameters: Any) -> Callable[[Emit], Emit]:
    """Register `emit(builder, *values)` as the code for `function`. Scalars are cast to `parameters`."""

    def register(emit: Emit) -> Emit:
        typers = (lambda: result, lambda a: result, lambda a, b: result)
        type_callable(function)(lambda context: typers[len(parameters)])

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = [
                context.make_array(given)(context, builder, value).data
                if wanted is types.Array
                else context.cast(builder, value, given, wanted)
                for value, given, wanted in zip(args, signature.args, parameters, strict=True)
            ]
            emitted = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else emitted

        lower_builtin(function, *[types.Any] * len(parameters))(lower)
        return emit

    return register


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


@_implements(intrinsics.widen, types.int64, types.int64)
def _widen(builder: Any, value: Any) -> Any:
    return value


@_implements(intrinsics.popcount, types.int64, types.uint64)
def _popcount(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


@_implements(intrinsics.trailing_zeros, types.int64, types.uint64)
def _trailing_zeros(builder: Any, word: Any) -> Any:
    return builder.cttz(word, cgutils.true_bit)


@_implements(intrinsics.wrapping_mul, types.uint64, types.uint64, types.uint64)
def _wrapping_mul(builder: Any, a: Any, b: Any) -> Any:
    return builder.mul(a, b)


@_implements(intrinsics.wrapping_add, types.uint64, types.uint64, types.uint64)
def _wrapping_add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b)


@_implements(intrinsics.float_bits, types.int64, types.float32)
def _float_bits(builder: Any, value: Any) -> Any:
    return builder.sext(builder.bitcast(value, _I32), _I64)


@_implements(intrinsics.bits_float, types.float32, types.int32)
def _bits_float(builder: Any, bits: Any) -> Any:
    return builder.bitcast(bits, ir.FloatType())


@_implements(intrinsics.prefetch, types.none, types.Array, types.int64)
def _prefetch(builder: Any, data: Any, index: Any) -> None:
    address = builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t)
    read, keep_in_all_caches, is_data = _I32(0), _I32(3), _I32(1)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, keep_in_all_caches, is_data)


_READ_ONLY_BYTES = types.Array(types.uint8, 1, "C", readonly=True)


def _bytes_at(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array, (address, count) = context.make_array(_READ_ONLY_BYTES)(context, builder), args
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(array, data=data, shape=[count], strides=[_I64(1)], itemsize=_I64(1), meminfo=None)
    return array._getvalue()


type_callable(intrinsics.bytes_at)(lambda context: lambda address, count: _READ_ONLY_BYTES)
lower_builtin(intrinsics.bytes_at, types.int64, types.int64)(_bytes_at)


@_implements(intrinsics.nanoseconds, types.int64)
def _nanoseconds(builder: Any) -> Any:
    # CPython's clock is the one that every platform has, and these calls need no GIL.
    if sys.version_info >= (3, 13):
        result = cgutils.alloca_once(builder, _I64)
        _call(builder, "PyTime_PerfCounterRaw", _I32, result)
        return builder.load(result)
    return _call(builder, "_PyTime_GetPerfCounter", _I64)
