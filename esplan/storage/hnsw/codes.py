"""Vectors at a byte a dimension, which give a quick estimate of how close two are.

With `centre` taken from both, their dot product and their squared distance (halved and negated) are alike:
the dot product of what is left, plus a *bias* for each. That sum is their *closeness*.
"""

from typing import NamedTuple

import numpy as np

from esplan.runtime.arrays import F32, Array
from esplan.runtime.kernel import kernel
from esplan.runtime.simd import BYTE_LANES, dot_bytes, preload

SCALE, BIAS, LENGTH, ERROR = range(4)  # The last two are the lengths of a code and of what rounding lost.
FACTORS = 4
CACHE_LINE = 64
AHEAD = 6  # How many codes should be on their way from memory. With more, the processor stalls on asking.
_LARGEST, _LEAST_SCALE = np.float32(127), np.float32(1e-30)


class Codes(NamedTuple):
    values: Array  # int8, with rows padded to whole blocks of BYTE_LANES
    factors: F32

    @classmethod
    def empty(cls, count: int, dims: int) -> "Codes":
        width = dims + -dims % BYTE_LANES
        room = np.zeros(count * width + CACHE_LINE, np.int8)
        values = room[-room.ctypes.data % CACHE_LINE :][: count * width].reshape(count, width)
        return cls(values, np.zeros((count, FACTORS), np.float32))


@kernel(allocates=True, fastmath=True)
def encode(vectors: F32, centre: F32, by_angle: bool, by_distance: bool, codes: Codes, first: int) -> None:
    """Fill `codes` from row `first` on. If `by_angle`, the vectors count as if of unit length."""
    for i in range(len(vectors)):
        length = np.sqrt(np.square(vectors[i]).sum()) if by_angle else np.float32(1)
        rest = vectors[i] / max(length, _LEAST_SCALE) - centre
        scale = max(np.abs(rest).max() / _LARGEST, _LEAST_SCALE)
        rounded = np.rint(rest * (np.float32(1) / scale))
        code, factors = codes.values[first + i], codes.factors[first + i]
        code[: len(rest)] = rounded
        factors[SCALE] = scale
        factors[BIAS] = (rest * rest).sum() / -2 if by_distance else (rest * centre).sum()
        factors[LENGTH] = np.sqrt(dot_bytes(code, code)) * scale
        factors[ERROR] = np.sqrt(np.square(rest - rounded * scale).sum())


@kernel(inline=True)
def closeness(ours: Codes, one: int, theirs: Codes, other: int) -> np.float32:
    scale = ours.factors[one, SCALE] * theirs.factors[other, SCALE]
    bias = ours.factors[one, BIAS] + theirs.factors[other, BIAS]
    return np.float32(np.float32(dot_bytes(ours.values[one], theirs.values[other])) * scale + bias)


@kernel(inline=True)
def doubt(ours: Codes, one: int, theirs: Codes, other: int) -> np.float32:
    """How far off `closeness` can be: by Cauchy-Schwarz for the codes, and a little for float32."""
    length, error = ours.factors[one, LENGTH], ours.factors[one, ERROR]
    other_length, other_error = theirs.factors[other, LENGTH], theirs.factors[other, ERROR]
    rounding = np.float32(2e-5) * (length + other_length) * (length + other_length)
    return np.float32(error * other_length + (length + error) * other_error + rounding)


@kernel(inline=True)
def fetch_code(codes: Codes, node: int) -> None:
    width = codes.values.shape[1]
    preload(codes.factors, node * FACTORS)
    for at in range(node * width, (node + 1) * width, CACHE_LINE):
        preload(codes.values, at)
