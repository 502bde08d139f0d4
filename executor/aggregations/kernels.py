"""The inner loops: from a bitset of rows, window by window, to counts and sums by bucket.

A column's ordinals come as bytes beside their size, so that each kernel compiles once. Indices are made
unsigned, which spares the test for a negative one.
"""

import numpy as np

from esplan.planner.aggregations.description import MAX_AXES
from esplan.runtime.arrays import F64, I32, I64, U8, U16, U64, Array
from esplan.runtime.bitsets import ONE, WINDOW, WINDOW_SHIFT, WINDOW_WORDS, ZERO, count_bits
from esplan.runtime.intrinsics import popcount, trailing_zeros
from esplan.runtime.kernel import kernel

ALL = ~ZERO
ROWS, SUM = range(2)  # The columns of the `totals` that `tally` fills,
EMPTY, LOST, MIN, MAX = range(4)  # and of its `details`, which most rows leave alone.


@kernel
def count_between(bits: U64, codes: I32, edges: I64, counts: I64) -> None:
    """Count the rows from each of the ascending `edges` up to the next under its one of `codes`."""
    word = below = previous = 0
    for i in range(len(edges)):
        edge = int(edges[i])
        for passed in range(word, edge >> 6):
            below += popcount(bits[np.uint64(passed)])
        word = edge >> 6
        reached = below + (popcount(bits[word] & ((ONE << np.uint64(edge & 63)) - ONE)) if edge & 63 else 0)
        if i:
            counts[codes[i - 1]] += reached - previous
        previous = reached


@kernel(inline=True)
def _count_window(bits: U64, ords: Array, table: I32, counts: I64) -> None:
    for i in range(WINDOW_WORDS):
        word, base = bits[i], i << 6
        if word == ALL:
            for row in range(base, base + 64):
                counts[np.uint32(table[np.uint32(ords[np.uint64(row)])])] += 1
        else:
            while word:
                counts[np.uint32(table[np.uint32(ords[np.uint64(base + trailing_zeros(word))])])] += 1
                word &= word - ONE


@kernel
def count_overlaps(bits: U64, rows_by_code: U64, counts: I64) -> None:
    """Count the rows that `bits` shares with each code's bitset."""
    for code in range(len(rows_by_code)):
        rows, found = rows_by_code[code], 0
        for i in range(len(bits)):
            found += popcount(bits[i] & rows[i])
        counts[code] += found


@kernel
def count_codes(bits: U64, ords: U8, size: int, table: I32, window_codes: I32, counts: I64) -> None:
    """Count each row under the code of its one ordinal."""
    for window in range(len(window_codes)):
        words = bits[window * WINDOW_WORDS : (window + 1) * WINDOW_WORDS]
        start = window << WINDOW_SHIFT
        found = count_bits(words)
        if not found:
            continue
        if window_codes[window] >= 0:
            counts[window_codes[window]] += found
        elif size == 1:
            _count_window(words, ords[start:], table, counts)
        elif size == 2:
            _count_window(words, ords.view(np.uint16)[start:], table, counts)
        else:
            _count_window(words, ords.view(np.uint32)[start:], table, counts)


@kernel(inline=True)
def _count_lists(bits: U64, starts: I32, ords: Array, table: I32, counts: I64) -> None:
    for i in range(len(bits)):
        word = bits[i]
        while word:
            row = (i << 6) + trailing_zeros(word)
            word &= word - ONE
            first, end, previous = int(starts[np.uint64(row)]), int(starts[np.uint64(row + 1)]), -1
            counts[np.uint32(table[len(table) - 1])] += first == end
            for entry in range(first, end):
                code = int(table[np.uint32(ords[np.uint64(entry)])])
                counts[np.uint32(code)] += code != previous
                previous = code


@kernel
def count_code_lists(bits: U64, starts: I32, ords: U8, size: int, table: I32, counts: I64) -> None:
    """Count each row once under each code of its ordinals. Requires that equal codes are neighbours."""
    if size == 1:
        _count_lists(bits, starts, ords, table, counts)
    elif size == 2:
        _count_lists(bits, starts, ords.view(np.uint16), table, counts)
    else:
        _count_lists(bits, starts, ords.view(np.uint32), table, counts)


@kernel(inline=True)
def _list_rows(bits: U64, rows: U16) -> int:
    found = 0
    for i in range(WINDOW_WORDS):
        word, base = bits[i], i << 6
        if word == ALL:
            for bit in range(64):
                rows[np.uint64(found + bit)] = base + bit
            found += 64
        else:
            while word:
                rows[np.uint64(found)] = base + trailing_zeros(word)
                found += 1
                word &= word - ONE
    return found


@kernel(inline=True)
def _descend(rows: U16, ords: Array, table: I32, stride: int, cells: I32) -> None:
    for i in range(len(rows)):
        cells[i] += int(table[np.uint32(ords[rows[i]])]) * stride


@kernel(inline=True)
def _measure(
    rows: U16, cells: I32, ords: Array, values: F64, exact: bool, extremes: bool, totals: F64, details: F64
) -> None:
    for i in range(len(rows)):
        cell, ordinal = np.uint32(cells[i]), np.uint32(ords[rows[i]])
        totals[cell, ROWS] += 1
        if ordinal >= len(values):
            details[cell, EMPTY] += 1
            continue
        value, before = values[ordinal], totals[cell, SUM]
        totals[cell, SUM] = after = before + value
        if not exact:
            added = after - before
            details[cell, LOST] += (before - (after - added)) + (value - added)  # Knuth's two-sum
        if extremes:
            if value < details[cell, MIN]:
                details[cell, MIN] = value
            if value > details[cell, MAX]:
                details[cell, MAX] = value


@kernel
def tally(
    bits: U64,
    ords: tuple[U8, ...],
    tables: tuple[I32, ...],
    window_codes: tuple[I32, ...],
    shape: I64,
    values: F64,
    exact: bool,
    extremes: bool,
    rows: U16,
    cells: I32,
    counts: I64,
    totals: F64,
    details: F64,
) -> None:
    """Put each row in the cell that its codes on several axes spell, and count or measure it there.

    `shape` has the size of the ordinals and the stride of each axis in use. If `totals` has cells,
    they take the `values` of the last of `ords`, whose size ends `shape`; otherwise `counts` do.
    Sums of `exact` values need no compensation. `rows` and `cells` are scratch space for a window.
    """
    for window in range(len(bits) // WINDOW_WORDS):
        words = bits[window * WINDOW_WORDS : (window + 1) * WINDOW_WORDS]
        if not count_bits(words):
            continue
        found = _list_rows(words, rows)
        listed, start, shared = rows[:found], window * WINDOW, 0
        for axis in range(len(shape) - 1):
            shared += max(int(window_codes[axis][window]), 0) * shape[axis, 1]
        for i in range(found):
            cells[i] = shared
        for axis in range(len(shape) - 1):
            size, stride = shape[axis, 0], shape[axis, 1]
            if window_codes[axis][window] >= 0:
                continue
            if size == 1:
                _descend(listed, ords[axis][start:], tables[axis], stride, cells)
            elif size == 2:
                _descend(listed, ords[axis].view(np.uint16)[start:], tables[axis], stride, cells)
            else:
                _descend(listed, ords[axis].view(np.uint32)[start:], tables[axis], stride, cells)
        size = shape[len(shape) - 1, 0]
        if not len(totals):
            for i in range(found):
                counts[np.uint32(cells[i])] += 1
        elif size == 1:
            _measure(listed, cells, ords[MAX_AXES][start:], values, exact, extremes, totals, details)
        elif size == 2:
            _measure(
                listed,
                cells,
                ords[MAX_AXES].view(np.uint16)[start:],
                values,
                exact,
                extremes,
                totals,
                details,
            )
        else:
            _measure(
                listed,
                cells,
                ords[MAX_AXES].view(np.uint32)[start:],
                values,
                exact,
                extremes,
                totals,
                details,
            )
