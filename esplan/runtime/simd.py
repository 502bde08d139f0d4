"""What kernels do to whole vectors. These bodies run uncompiled; `simd_code` has the others."""

import numpy as np

from esplan.runtime.arrays import F32, Array

BYTE_LANES = 64
FLOAT_LANES = 16


def preload(array: Array, index: int) -> None:
    """As `prefetch`, but only into the second-level cache, which can wait for more lines at once."""


def between(values: Array, start: int, low: int, high: int) -> np.uint64:
    """A bit for each of the 64 integers from `start` on that lies within bounds, which fit their type."""
    block = values[start : start + 64]
    return np.uint64(np.packbits((low <= block) & (block <= high), bitorder="little").view("<u8")[0])


def dot_bytes(a: Array, b: Array) -> int:
    """Of contiguous int8 arrays of one length, which is a multiple of BYTE_LANES."""
    return int(a.astype(np.int64) @ b)


def dot_floats(a: F32, b: F32) -> np.float64:
    """Of contiguous arrays of one length, which is a multiple of FLOAT_LANES.

    The products are exact and the order of the sums is fixed, so every machine gives the same bits.
    """
    lanes = np.multiply(a, b, dtype=np.float64).reshape(-1, FLOAT_LANES).sum(0)
    return np.float64(lanes.cumsum()[-1])
