"""Nodes with their closeness, as integer *keys* that order by it, and a heap with the least key on top."""

import numpy as np

from esplan.runtime.arrays import I64
from esplan.runtime.intrinsics import float_bits, widen
from esplan.runtime.kernel import kernel

_LOW = 0x7FFFFFFF


@kernel(inline=True)
def ordered(value: np.float32) -> int:
    bits = float_bits(value)
    return bits ^ (bits >> 31 & _LOW)


@kernel(inline=True)
def key_of(value: np.float32, node: int) -> int:
    """Of equally close nodes, the first has the greatest key."""
    return ordered(value) << 32 | (_LOW - node)


@kernel(inline=True)
def node_of(key: int) -> int:
    return _LOW - (widen(key) & _LOW)


@kernel(inline=True)
def push(heap: I64, size: int, key: int) -> None:
    """Grow a heap of `size` keys by one."""
    while size and heap[(size - 1) >> 1] > key:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = key


@kernel(inline=True)
def replace_top(heap: I64, size: int, key: int) -> None:
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += widen(heap[min(child + 1, size - 1)] < heap[child])
        if heap[child] >= key:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = key


@kernel(inline=True)
def offer(heap: I64, size: int, most: int, key: int) -> int:
    """Keep the `most` greatest keys. Returns the new size."""
    if size < most:
        push(heap, size, key)
        return size + 1
    if key > heap[0]:
        replace_top(heap, size, key)
    return size


@kernel
def sort_heap(heap: I64, size: int) -> None:
    """The greatest first."""
    for end in range(size - 1, 0, -1):
        least = heap[0]
        replace_top(heap, end, heap[end])
        heap[end] = least
