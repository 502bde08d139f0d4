"""Kernels that check one window of a single-valued column against a run of ordinals."""

from typing import Any

import numpy as np

from esplan.executor.core.layout import Memory, Scratch
from esplan.runtime.arrays import U8, U64, Array
from esplan.runtime.bitsets import ONE, WINDOW_SHIFT, ZERO, count_bits
from esplan.runtime.intrinsics import trailing_zeros, wrapping_mul
from esplan.runtime.kernel import kernel

PROBES_PER_WORD = 4  # With more rows than this to check, vector comparisons of all 64 are quicker.
GATHER_LOW_BITS = np.uint64(0x0102040810204080)  # Multiplying moves each byte's low bit to the top byte.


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
        _check(
            memory.u8[start:],
            np.uint8(low),
            np.uint8(high),
            source,
            target,
            scratch.flags,
            scratch.flag_words,
        )
    elif step["b"] == 2:
        _check(
            memory.u16[start:],
            np.uint16(low),
            np.uint16(high),
            source,
            target,
            scratch.flags,
            scratch.flag_words,
        )
    else:
        _check(
            memory.i32[start:],
            np.int32(low),
            np.int32(high),
            source,
            target,
            scratch.flags,
            scratch.flag_words,
        )


@kernel
def _check(ords: Array, low: Any, high: Any, source: U64, target: U64, flags: U8, flag_words: U64) -> None:
    if count_bits(source) <= PROBES_PER_WORD * len(source):
        for word in range(len(source)):
            bits, kept = source[word], ZERO
            while bits:
                bit = trailing_zeros(bits)
                ordinal = ords[word << 6 | bit]
                kept |= np.uint64((low <= ordinal) & (ordinal <= high)) << np.uint64(bit)
                bits &= bits - ONE
            target[word] = kept
        return
    for offset in range(len(flags)):
        flags[offset] = (low <= ords[offset]) & (ords[offset] <= high)
    for word in range(len(source)):
        kept = ZERO
        for byte in range(8):
            eight = wrapping_mul(flag_words[word * 8 + byte], GATHER_LOW_BITS) >> np.uint64(56)
            kept |= eight << np.uint64(byte * 8)
        target[word] = kept & source[word]
