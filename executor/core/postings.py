"""Kernels that read one term in one window. Inside a window, a row is known by its offset."""

from typing import Any, NamedTuple

import numpy as np

from esplan.executor.bm25 import bm25
from esplan.executor.core.layout import ABSENT, Memory, Program, Scratch
from esplan.runtime.arrays import F32, I32, I64, U8, U64, Array
from esplan.runtime.bitsets import ONE, WINDOW, WINDOW_SHIFT, WINDOW_WORDS, clear_bits, has_bit, set_bit
from esplan.runtime.intrinsics import trailing_zeros, widen
from esplan.runtime.kernel import kernel
from esplan.storage.postings import WIDE

OFFSET_MASK = WINDOW - 1


class TermWindow(NamedTuple):
    """A sparse term has `docs`, with `freqs` beside them. A dense one has `bits`, and `freqs` by offset."""

    record: Array
    """The term's, alone in an array, since numba cannot return a record in a tuple."""
    first_row: int
    docs: I32
    bits: U64
    freqs: U8
    norms: U8
    dampings: F32


@kernel(inline=True)
def open_window(memory: Memory, program: Program, scratch: Scratch, index: int, window: int) -> TermWindow:
    term, first_row = program.terms[index], window << WINDOW_SHIFT
    if term["dense_bits"] == ABSENT:
        start, end = scratch.first_posting[index, window], scratch.first_posting[index, window + 1]
        docs, bits = memory.i32[term["docs"] + start : term["docs"] + end], memory.u64[:0]
    else:
        start, first_word = first_row, term["dense_bits"] + window * WINDOW_WORDS
        docs, bits = memory.i32[:0], memory.u64[first_word : first_word + WINDOW_WORDS]
    freqs = program.ones if term["freqs"] == ABSENT else memory.u8[term["freqs"] + start :]
    norms = program.ones if term["norms"] == ABSENT else memory.u8[term["norms"] + first_row :]
    dampings = program.dampings[max(term["table"], 0)]
    return TermWindow(program.terms[index:], first_row, docs, bits, freqs, norms, dampings)


@kernel
def first_at_least(values: Array, wanted: int) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def wide_place(numbers: I64, term: Any, row: int) -> tuple[int, int]:
    """Where a wide posting's positions start in the int32 view, and its frequency."""
    keys = numbers[term["wide_keys"] : term["wide_keys"] + term["wide_count"]]
    at = term["wide_start"] + first_at_least(keys, term["ordinal"] << 32 | row)
    return int(term["wide_positions"] + numbers[at]), int(numbers[at + 1] - numbers[at])


@kernel(inline=True)
def frequency(memory: Memory, part: TermWindow, entry: int, offset: int) -> np.float32:
    """The frequency at `freqs[entry]`, which belongs to the row at `offset`."""
    freq = widen(part.freqs[entry])
    if freq == WIDE:
        freq = wide_place(memory.i64, part.record[0], part.first_row + offset)[1]
    return np.float32(freq)


@kernel(inline=True)
def posting_score(memory: Memory, part: TermWindow, weight: np.float32, entry: int, offset: int) -> Any:
    return bm25(weight, frequency(memory, part, entry, offset), part.dampings[part.norms[offset]])


@kernel(inline=True)
def match_term(part: TermWindow, source: U64, target: U64) -> None:
    if len(part.bits):
        for word in range(len(target)):
            target[word] = source[word] & part.bits[word]
        return
    clear_bits(target)
    for entry in range(len(part.docs)):
        set_bit(target, int(part.docs[entry]) & OFFSET_MASK)
    for word in range(len(target)):
        target[word] &= source[word]


@kernel(inline=True)
def score_term(memory: Memory, part: TermWindow, matches: U64, scores: F32) -> None:
    weight, only_count = np.float32(part.record[0]["weight"]), part.record[0]["table"] == ABSENT
    for entry in range(len(part.docs)):
        offset = int(part.docs[entry]) & OFFSET_MASK
        if has_bit(matches, offset):
            scores[offset] = _score_or_count(memory, part, weight, only_count, entry, offset)
    for word in range(len(matches) if len(part.bits) else 0):
        bits = matches[word]
        while bits:
            offset = (word << 6 | trailing_zeros(bits)) & OFFSET_MASK
            scores[offset] = _score_or_count(memory, part, weight, only_count, offset, offset)
            bits &= bits - ONE


@kernel(inline=True)
def _score_or_count(
    memory: Memory, part: TermWindow, weight: np.float32, only_count: bool, entry: int, offset: int
) -> Any:
    if only_count:
        return frequency(memory, part, entry, offset)
    return posting_score(memory, part, weight, entry, offset)


@kernel
def find_windows(memory: Memory, term: Any, first_posting: I64) -> None:
    """Fill in the index of a sparse term's first posting in each window."""
    if term["window_docs"] != ABSENT:
        for window in range(len(first_posting)):
            first_posting[window] = memory.i32[term["window_docs"] + window]
        return
    for window in range(len(first_posting)):
        first_posting[window] = 0
    docs = memory.i32[term["docs"] : term["docs"] + term["count"]]
    for entry in range(len(docs)):
        first_posting[(int(docs[entry]) >> WINDOW_SHIFT) + 1] += 1
    for window in range(1, len(first_posting)):
        first_posting[window] += first_posting[window - 1]
