"""Steps of a walk over sorted UTF-8 terms as over a trie. The arrays are those of Terms."""

import sys

import numpy as np

from esplan.runtime.arrays import I64, U8, U64
from esplan.runtime.kernel import kernel

PAST_ALL = sys.maxunicode + 1


@kernel(inline=True)
def decode(blob: U8, at: int, end: int) -> tuple[int, int]:
    """The code point at `at`, and where the next one starts. Reads nothing from `end` on."""
    lead = int(blob[at])
    if lead < 0xC0:
        return lead, at + 1
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> width)
    stop = min(at + width, end)
    for i in range(at + 1, stop):
        code = code << 6 | int(blob[i]) & 0x3F
    return min(code, PAST_ALL - 1), stop


@kernel(inline=True)
def shared_bytes(blob: U8, starts: I64, a: int, b: int, most: int) -> int:
    """How many of the first `most` bytes of term a, which has that many, begin term b too."""
    first, second = int(starts[a]), int(starts[b])
    most = min(most, int(starts[b + 1]) - second)
    same = 0
    while same < most and blob[first + same] == blob[second + same]:
        same += 1
    return same


@kernel(inline=True)
def _is_skipped(blob: U8, starts: I64, term: int, other: int, kept: int, code: int) -> bool:
    if shared_bytes(blob, starts, term, other, kept) < kept:
        return False
    at, end = int(starts[other]) + kept, int(starts[other + 1])
    return at == end or decode(blob, at, end)[0] < code


@kernel(inline=True)
def skip(blob: U8, starts: I64, prefixes: U64, term: int, kept: int, code: int) -> int:
    """The first term after `term` that is not its first `kept` bytes and then a character below `code`."""
    if kept >= 8 or 0x80 <= code < PAST_ALL:
        return _skip_by_bytes(blob, starts, term, kept, code)
    shift = np.uint64(56 - 8 * kept)
    target = (prefixes[term] >> shift & ~np.uint64(0xFF) | np.uint64(min(code, 0xFF))) << shift
    low, stride = term + 1, 1
    while low + stride <= len(prefixes) and prefixes[low + stride - 1] < target:
        low += stride
        stride *= 4
    left = min(stride - 1, len(prefixes) - low)
    while left:
        half = left >> 1
        low += (left - half) * int(prefixes[low + half] < target)  # Arithmetic, as a branch would be a guess.
        left = half
    return low


@kernel
def _skip_by_bytes(blob: U8, starts: I64, term: int, kept: int, code: int) -> int:
    count = len(starts) - 1
    low, stride = term, 1
    while low + stride < count and _is_skipped(blob, starts, term, low + stride, kept, code):
        low += stride
        stride *= 4
    high = min(low + stride, count)
    while high - low > 1:
        middle = (low + high) >> 1
        if _is_skipped(blob, starts, term, middle, kept, code):
            low = middle
        else:
            high = middle
    return high
