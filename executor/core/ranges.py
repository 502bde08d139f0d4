"""Kernels that check one window of a single-valued column against a run of ordinals."""

from typing import Any

from esplan.executor.core.layout import Memory, Scratch
from esplan.runtime.arrays import U64, Array
from esplan.runtime.bitsets import WINDOW_SHIFT, ZERO
from esplan.runtime.kernel import kernel
from esplan.runtime.simd import between


@kernel(inline=True)
def match_column(memory: Memory, scratch: Scratch, step: Any, window: int) -> None:
    source, target = scratch.bits[step["source"]], scratch.bits[step["target"]]
    low, high = int(step["c"]), int(step["d"])
    least, greatest = int(memory.i32[step["e"] + window]), int(memory.i32[step["f"] + window])
    all_inside, all_outside = low <= least and greatest <= high, greatest < low or high < least
    start = step["a"] + (window << WINDOW_SHIFT)
    if all_inside or all_outside:
        for word in range(len(target)):
            target[word] = source[word] if all_inside else ZERO
    elif step["b"] == 1:
        _check(memory.u8[start:], low, high, source, target)
    elif step["b"] == 2:
        _check(memory.u16[start:], low, high, source, target)
    else:
        _check(memory.i32[start:], low, high, source, target)


@kernel
def _check(ords: Array, low: int, high: int, source: U64, target: U64) -> None:
    for word in range(len(source)):
        target[word] = source[word] & between(ords, word << 6, low, high) if source[word] else ZERO
