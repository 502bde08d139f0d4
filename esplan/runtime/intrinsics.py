"""Single machine instructions for kernels. These bodies run uncompiled; `machine_code` has the others."""

import time
from types import SimpleNamespace
from typing import SupportsInt

import numpy as np

from esplan.runtime.arrays import U8, Array

_WORD = (1 << 64) - 1


def widen(value: SupportsInt) -> int:
    """Any integer or truth value as an int64. numba's `int` keeps the type, so unsigned differences wrap."""
    return int(value)


def popcount(word: np.uint64) -> int:
    return int(word).bit_count()


def trailing_zeros(word: np.uint64) -> int:
    """The index of the lowest set bit. Requires word != 0."""
    value = int(word)
    return (value & -value).bit_length() - 1


def wrapping_mul(a: np.uint64, b: np.uint64) -> np.uint64:
    return np.uint64(int(a) * int(b) & _WORD)


def wrapping_add(a: np.uint64, b: np.uint64) -> np.uint64:
    return np.uint64(int(a) + int(b) & _WORD)


def float_bits(value: np.float32) -> int:
    """The bits of a float32, which order as the values do when those are not negative."""
    return int(np.float32(value).view(np.int32))


def bits_float(bits: int) -> np.float32:
    return np.int32(bits).view(np.float32)


def prefetch(array: Array, index: int) -> None:
    """Start loading the cache line of a contiguous array's element, by flat index. Never faults."""


def bytes_at(address: int, count: int) -> U8:
    """A read-only view of a buffer that the caller keeps alive. It lets one call take any number of them."""
    interface = {"version": 3, "typestr": "|u1", "shape": (int(count),), "data": (int(address), True)}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def nanoseconds() -> int:
    return time.perf_counter_ns()
