"""Counts up to each block of rows, so that a long run of matching rows need not be read.

A time filter over documents that arrived in time order matches such a run.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from esplan.executor.aggregations.axes import Axis
from esplan.executor.aggregations.kernels import ALL
from esplan.executor.aggregations.limits import ENTRY_STEPS
from esplan.runtime.arrays import I32, I64, U64
from esplan.runtime.bitsets import WINDOW, WINDOW_WORDS
from esplan.runtime.patience import spend

FEWEST_BLOCKS = 8  # Finding the run costs about as much as reading this many windows.
_ROWS_A_CELL = 2  # A block has at least this many, so a table takes at most two bytes a row.


def take_run(bits: U64, axes: Sequence[Axis], leaf: int, counts: I64) -> U64:
    """The rows that are left after adding those of the longest run of full blocks to `counts`, if any.

    Requires single-valued axes. Their table is made when a second search could use it.
    """
    words = WINDOW_WORDS * -(-len(counts) * _ROWS_A_CELL // WINDOW)
    if np.count_nonzero(bits[::words] == ALL) < FEWEST_BLOCKS:
        return bits
    blocks = bits[: len(bits) // words * words].reshape(-1, words)
    breaks = np.concatenate(
        ((-1,), (np.bitwise_and.reduce(blocks, axis=1) != ALL).nonzero()[0], (len(blocks),))
    )
    longest = (breaks[1:] - breaks[:-1]).argmax()
    first, end = breaks[longest] + 1, breaks[longest + 1]
    if end - first < FEWEST_BLOCKS or (table := _table(axes, leaf, words * 64)) is None:
        return bits
    counts += table[end] - table[first]
    rest = bits.copy()
    rest[first * words : end * words] = 0
    return rest


def _table(axes: Sequence[Axis], leaf: int, block_rows: int) -> I32 | None:
    kept, inner = axes[0].lookups[leaf].running_counts, tuple(axes[1:])
    if inner not in kept:
        return kept.keep(inner, None)
    if (table := kept.get(inner)) is None:
        table = kept[inner] = _count_blocks(axes, leaf, block_rows)
    return table


def _count_blocks(axes: Sequence[Axis], leaf: int, block_rows: int) -> I32:
    """Row b counts the cells of the first b blocks."""
    lookups, cell_count = [axis.lookups[leaf] for axis in axes], prod(axis.width + 1 for axis in axes)
    row_count = lookups[0].column.row_count
    spend(row_count * ENTRY_STEPS)
    table = np.zeros((row_count // block_rows + 1, cell_count), np.int32)
    for block in range(len(table) - 1):
        cells = np.zeros(block_rows, np.int64)
        for axis, lookup in zip(axes, lookups, strict=True):
            cells = cells * (axis.width + 1) + lookup.table.take(
                lookup.column.ords[block * block_rows :][:block_rows]
            )
        table[block + 1] = table[block] + np.bincount(cells, minlength=cell_count)
    return table
