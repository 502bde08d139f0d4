"""A field's length in one byte, as Lucene keeps it: exact up to 40, and then to four significant bits."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from esplan.runtime.arrays import I64, U8, Array

_OFFSET = 24  # The codes left over, once every int32 has one, stand for the smallest lengths.


def _length(code: int) -> int:
    if code < _OFFSET + 8:
        return code
    exponent, mantissa = divmod(code - _OFFSET, 8)
    return _OFFSET + ((8 + mantissa) << (exponent - 1))


LENGTHS = tuple(map(_length, range(256)))  # by code


def encode(lengths: Array) -> U8:
    """The code of the greatest length in the table that is not above each of `lengths`."""
    return (_table().searchsorted(lengths, side="right") - 1).astype("uint8")


@cache
def _table() -> I64:
    import numpy as np  # The planner reads LENGTHS, and starts sooner without NumPy.

    return np.array(LENGTHS, np.int64)
