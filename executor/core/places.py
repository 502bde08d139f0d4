"""The kernel that looks a term up in all of a shard's segments. `storage/postings.py` has the format."""

from struct import Struct
from typing import Any

import numpy as np

from esplan.executor.core.layout import ABSENT, Memory, memory_of, record_fields
from esplan.executor.core.postings import first_at_least
from esplan.runtime.arrays import Array
from esplan.runtime.bitsets import WINDOW, WINDOW_SHIFT, WINDOW_WORDS
from esplan.runtime.intrinsics import widen
from esplan.runtime.kernel import kernel
from esplan.storage.postings import WIDE

# A field's record in one segment has the offsets of these arrays, and then a few figures.
TERMS_ARRAYS = ("blob", "starts", "prefixes")
POSTINGS_ARRAYS = (
    *("doc_freq", "doc_start", "docs", "freqs", "position_start", "positions", "norms"),
    *("wide_keys", "wide_start", "wide_positions", "dense_row", "dense_bits", "dense_freqs"),
    *("table_row", "window_docs", "window_positions", "window_damping"),
)
_INTEGERS = (*TERMS_ARRAYS, *POSTINGS_ARRAYS, "term_count", "wide_count")
FIELD_RECORD = np.dtype(record_fields(" ".join(_INTEGERS), "average_length"), align=True)
FIELD = Struct(f"{len(_INTEGERS)}qd")


@kernel
def place_term(segments: Array, fields: Array, text: bytes, places: Array) -> int:
    """Fill in `places`, which start as zeros, and return the term's document frequency.

    Where a segment lacks the term, it is sparse and has no postings. A phrase still reads norms through it.
    """
    total = 0
    for number in range(len(segments)):
        memory, field, place = memory_of(segments[number]), fields[number], places[number]
        place["norms"], place["average_length"] = field["norms"], field["average_length"]
        place["dense_bits"] = place["window_docs"] = ABSENT
        place["window_positions"] = place["window_damping"] = ABSENT
        ordinal = find_term(memory, field, text)
        if ordinal >= 0:
            windows = (int(segments[number]["row_count"]) + WINDOW - 1) >> WINDOW_SHIFT
            _place_postings(memory, field, ordinal, windows, place)
            _place_wide(memory, field, ordinal, place)
            total += int(place["count"])
    return total


@kernel(inline=True)
def find_term(memory: Memory, field: Any, text: bytes) -> int:
    """The term's ordinal, or -1."""
    prefix = np.uint64(0)
    for at in range(min(len(text), 8)):
        prefix |= np.uint64(text[at]) << np.uint64(56 - 8 * at)
    prefixes = memory.u64[field["prefixes"] :]
    low, high = 0, int(field["term_count"])
    while low < high:
        middle = (low + high) >> 1
        order = -1 if prefixes[middle] < prefix else 1
        if prefixes[middle] == prefix:
            order = _compare(memory, field, middle, text)
        if order == 0:
            return middle
        low, high = (middle + 1, high) if order < 0 else (low, middle)
    return -1


@kernel(inline=True)
def _compare(memory: Memory, field: Any, ordinal: int, text: bytes) -> int:
    start, end = int(memory.i64[field["starts"] + ordinal]), int(memory.i64[field["starts"] + ordinal + 1])
    term = memory.u8[field["blob"] + start :]
    for at in range(min(end - start, len(text))):
        if term[at] != text[at]:
            return widen(term[at]) - widen(text[at])
    return end - start - len(text)


@kernel(inline=True)
def _place_postings(memory: Memory, field: Any, ordinal: int, windows: int, place: Any) -> None:
    start = int(memory.i64[field["doc_start"] + ordinal])
    place["ordinal"], place["count"] = ordinal, memory.i32[field["doc_freq"] + ordinal]
    place["docs"], place["freqs"] = field["docs"] + start, _row(field["freqs"], start, 1)
    place["positions"] = field["positions"] + memory.i64[field["position_start"] + ordinal]
    table = widen(memory.i32[field["table_row"] + ordinal])
    if table < 0:
        return
    place["window_docs"] = _row(field["window_docs"], table, windows + 1)
    place["window_positions"] = _row(field["window_positions"], table, windows + 1)
    place["window_damping"] = _row(field["window_damping"], table, windows)
    dense = widen(memory.i32[field["dense_row"] + table])
    if dense >= 0:
        place["freqs"] = _row(field["dense_freqs"], dense, windows * WINDOW)
        place["dense_bits"] = _row(field["dense_bits"], dense, windows * WINDOW_WORDS)


@kernel(inline=True)
def _row(matrix: int, row: int, width: int) -> int:
    return ABSENT if matrix == ABSENT else matrix + row * width


@kernel(inline=True)
def _place_wide(memory: Memory, field: Any, ordinal: int, place: Any) -> None:
    place["wide_keys"], place["wide_count"] = field["wide_keys"], field["wide_count"]
    place["wide_start"], place["wide_positions"] = field["wide_start"], field["wide_positions"]
    keys, starts = memory.i64[field["wide_keys"] :][: field["wide_count"]], memory.i64[field["wide_start"] :]
    most = WIDE
    for at in range(first_at_least(keys, ordinal << 32), first_at_least(keys, (ordinal + 1) << 32)):
        most = max(most, int(starts[at + 1] - starts[at]))
    place["most_positions"] = most
