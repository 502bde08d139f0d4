"""Running one script for many documents at once.

A number or a boolean that differs between documents is `Lanes`: an array with an entry for each.
Arithmetic works on all of them together. Everything else, such as taking a branch or building a
string, asks for a `uniform` value. If the documents disagree, the run ends with `Diverged`, and the
caller starts again for each group that agrees. So one interpreter serves a document and a batch.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from esplan.runtime.arrays import Array


class Lanes:
    """Document i has `table[index[i]]`, or `table[i]` if there is no index.

    A column's values come with its ordinals as the index, so that a function of one field is worked
    out once for each distinct value.
    """

    __slots__ = ("index", "table")

    def __init__(self, table: Array, index: Array | None = None) -> None:
        self.table, self.index = table, index

    def spread(self) -> Array:
        return self.table if self.index is None else self.table.take(self.index)


class Diverged(BaseException):
    """The documents must go on in groups, by their `keys`. No script can catch this."""

    def __init__(self, keys: Array) -> None:
        self.keys = keys


def lanewise(function: Callable[..., Any], *operands: Any) -> Any:
    """Apply a function that takes scalars and arrays alike. It must not raise for any value."""
    varying = [operand for operand in operands if type(operand) is Lanes]
    if not varying:
        result = function(*operands)
        if type(result) is np.ndarray:
            result = result[()]
        return bool(result) if type(result) is np.bool_ else result
    index = varying[0].index
    if all(operand.index is index for operand in varying):
        return Lanes(function(*[x.table if type(x) is Lanes else x for x in operands]), index)
    return Lanes(function(*[x.spread() if type(x) is Lanes else x for x in operands]))


def uniform(value: Any) -> Any:
    """The one value that all documents share."""
    if type(value) is not Lanes:
        return value
    values = value.spread()
    keys = values.view(f"i{values.itemsize}") if values.dtype.kind == "f" else values  # NaN equals NaN
    if (keys != keys[0]).any():
        raise Diverged(keys)
    return bool(values[0]) if values.dtype == np.bool_ else values[0]


def type_of(value: Any) -> type:
    """The type of a value, or of each of its lanes."""
    kind = type(value)
    if kind is Lanes:
        return bool if value.table.dtype == np.bool_ else value.table.dtype.type
    return kind


def lanes_of(values: Array) -> Any:
    """A value for each document. A lone document has a plain value."""
    if len(values) > 1:
        return Lanes(values)
    return bool(values[0]) if values.dtype == np.bool_ else values[0]
