"""From some of a column's values to the rows that hold them."""

import numpy as np

from esplan.runtime import bitsets
from esplan.runtime.arrays import U64, Array
from esplan.runtime.patience import spend
from esplan.storage.column import Column
from esplan.storage.ragged import spans


def rows_holding(column: Column, ordinals: Array) -> U64:
    if column.rows_by_value is not None:
        firsts = column.before[ordinals]
        counts = column.before[ordinals + 1] - firsts
        spend(int(counts.sum()) * 10)
        return bitsets.from_docs(column.rows_by_value[spans(firsts, counts)], column.row_count)
    spend(len(column.ords) * 10)
    wanted = np.zeros(len(column.values), np.bool_)
    wanted[ordinals] = True
    rows, held = column.pairs()
    return bitsets.from_docs(rows[wanted[held]], column.row_count)
