"""A field's length in one byte, as Lucene keeps it: exact up to 40, and then to four significant bits."""

import numpy as np

from esplan.runtime.arrays import I32, U8, Array, frozen

_OFFSET = 24  # The codes left over, once every int32 has one, stand for the smallest lengths.


def _length(code: int) -> int:
    if code < _OFFSET + 8:
        return code
    exponent, mantissa = divmod(code - _OFFSET, 8)
    return _OFFSET + ((8 + mantissa) << (exponent - 1))


LENGTHS: I32 = frozen(np.array([_length(code) for code in range(256)], np.int32))  # by code


def encode(lengths: Array) -> U8:
    """The code of the greatest length in the table that is not above each of `lengths`."""
    return (LENGTHS.searchsorted(lengths, side="right") - 1).astype(np.uint8)
