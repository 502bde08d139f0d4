"""Sets of documents as bits. A segment's bitset is padded with zeros to whole windows."""

import numpy as np

from esplan.runtime.arrays import I32, U64, Array, Bools, frozen
from esplan.runtime.intrinsics import popcount, trailing_zeros
from esplan.runtime.kernel import kernel, launch, outruns_numpy

WINDOW_SHIFT = 12
WINDOW = 1 << WINDOW_SHIFT  # Lucene's figure: a window's bits and scores stay in the L1 cache.
WINDOW_WORDS = WINDOW // 64
_MANY_WORDS = 2048  # With fewer, NumPy counts them in the time that calling a kernel takes.
ZERO, ONE = np.uint64(0), np.uint64(1)


def window_count(doc_count: int) -> int:
    return (doc_count + WINDOW - 1) >> WINDOW_SHIFT


def empty(doc_count: int) -> U64:
    return np.zeros(window_count(doc_count) * WINDOW_WORDS, np.uint64)


def full(doc_count: int, end: int | None = None) -> U64:
    """Every document, or those before `end`."""
    bits, end = empty(doc_count), doc_count if end is None else end
    bits[: end >> 6] = ~ZERO
    if end & 63:
        bits[end >> 6] = (1 << (end & 63)) - 1
    return bits


def from_flags(flags: Bools) -> U64:
    bits, packed = empty(len(flags)), np.packbits(flags, bitorder="little")
    bits.view(np.uint8)[: len(packed)] = packed
    return bits


def to_flags(bits: U64, doc_count: int) -> Bools:
    return np.unpackbits(bits.view(np.uint8), count=doc_count, bitorder="little").view(np.bool_)


def from_docs(docs: Array, doc_count: int) -> U64:
    """Requires 0 <= doc < doc_count for each of `docs`, which may repeat and come in any order."""
    bits = empty(doc_count)
    launch(set_bits, len(docs))(frozen(np.ascontiguousarray(docs, np.int32)), bits)
    return bits


def to_docs(bits: U64) -> I32:
    docs = np.empty(count(bits), np.int32)
    launch(list_bits, len(docs) + len(bits) // 8)(frozen(bits), 0, docs)
    return docs


def count(bits: U64) -> int:
    if len(bits) >= _MANY_WORDS and outruns_numpy(count_bits, len(bits)):
        return launch(count_bits, len(bits))(frozen(bits))
    return int(np.bitwise_count(bits).sum(dtype=np.uint32))


def contains(bits: U64, docs: Array) -> Bools:
    found: Bools = (bits.view(np.uint8)[docs >> 3] >> (docs & 7) & 1).astype(np.bool_)
    return found


@kernel(inline=True)
def has_bit(bits: U64, index: int) -> bool:
    return bool((bits[index >> 6] >> np.uint64(index & 63)) & ONE)


@kernel(inline=True)
def set_bit(bits: U64, index: int) -> None:
    bits[index >> 6] |= ONE << np.uint64(index & 63)


@kernel
def set_bits(docs: I32, bits: U64) -> None:
    for i in range(len(docs)):
        set_bit(bits, int(docs[i]))


@kernel
def list_bits(bits: U64, base: int, docs: I32) -> int:
    """Write `base` plus the index of each set bit to `docs`, and return how many there are."""
    found = 0
    for i in range(len(bits)):
        word = bits[i]
        while word:
            docs[found] = base + (i << 6) + trailing_zeros(word)
            found += 1
            word &= word - ONE
    return found


@kernel(inline=True)
def count_bits(bits: U64) -> int:
    found = 0
    for i in range(len(bits)):
        found += popcount(bits[i])
    return found


@kernel(inline=True)
def copy_bits(source: U64, target: U64) -> bool:
    """Fill `target` from the start of `source`, and say whether any bit is set."""
    seen = ZERO
    for i in range(len(target)):
        target[i] = source[i]
        seen |= source[i]
    return bool(seen)


@kernel(inline=True)
def clear_bits(bits: U64) -> None:
    for i in range(len(bits)):
        bits[i] = ZERO
