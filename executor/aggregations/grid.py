"""The fast path: buckets as the cells of a dense table, filled straight from the query's bitsets.

No list of documents is made. Each level of the tree is one pass of a kernel, which also takes a
metric along; a histogram over sorted rows, or over all rows, needs no pass at all.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from esplan.executor.aggregations import kernels
from esplan.executor.aggregations.axes import Axis, Lookup
from esplan.executor.aggregations.grouped import Summary
from esplan.executor.aggregations.readings import Measure
from esplan.planner.aggregations import description as ways
from esplan.runtime import bitsets
from esplan.runtime.arrays import I64, U64, frozen
from esplan.runtime.kernel import launch, worth_compiling
from esplan.storage.ragged import lengths_of

SMALL_TABLE = 1 << 16  # Cells that cost little to clear and to scan, however few rows match.
LARGEST_TABLE = 1 << 22
_ROWS_A_RANGE = 8  # Counting one range of bits costs about as much as reading this many ordinals.

_NO_BYTES, _NO_CODES, _NO_VALUES = (frozen(np.empty(0, dtype)) for dtype in (np.uint8, np.int32, np.float64))
_UNMEASURED = np.array([0, 0, np.inf, -np.inf])


class Tally(NamedTuple):
    """By cell. `how` says which way it was counted."""

    counts: I64
    how: str
    summary: Summary | None = None


class Grid(NamedTuple):
    """The rows of `bits`, one set for each segment. Group g is the cell `cells[g]` that `axes` span.

    Each axis has a last position for the rows that fall in none of its buckets.
    """

    bits: Sequence[U64]
    axes: tuple[Axis, ...] = ()
    cells: I64 = frozen(np.zeros(1, np.int64))

    def tally(self, more: Sequence[Axis], measure: Measure | None = None) -> Tally | None:
        """Over the cells that `more` axes make of these. None if that is no job for the kernels."""
        axes = (*self.axes, *more)
        cell_count, work = prod(axis.width + 1 for axis in axes), sum(map(len, self.bits)) * 64
        if cell_count > SMALL_TABLE and cell_count > min(
            LARGEST_TABLE, 8 * sum(map(bitsets.count, self.bits))
        ):
            return None
        if not axes and measure is None:
            return Tally(np.array([sum(map(bitsets.count, self.bits))]), ways.BIT_COUNTS)
        if len(axes) == 1 and measure is None:
            return self._count(axes[0], work)
        if len(axes) > ways.MAX_AXES or not all(axis.single_valued for axis in axes):
            return None
        if any(
            each.column.starts is not None for each in (measure.numbers if measure else ())
        ) or not worth_compiling(kernels.tally, work):
            return None
        return self._fused(axes, measure, cell_count, work)

    def _count(self, axis: Axis, work: int) -> Tally | None:
        countable = axis.single_valued or all(lookup.ascending for lookup in axis.lookups)
        if not countable or not worth_compiling(kernels.count_codes, work):
            return None
        counts = np.zeros(axis.width + 1, np.int64)
        used = {
            _count_segment(frozen(bits), lookup, counts)
            for bits, lookup in zip(self.bits, axis.lookups, strict=True)
        }
        return Tally(counts, ", ".join(sorted(used)))

    def _fused(self, axes: Sequence[Axis], measure: Measure | None, cell_count: int, work: int) -> Tally:
        measured = cell_count if measure else 0
        counts, totals, details = (
            np.zeros(cell_count - measured, np.int64),
            np.zeros((measured, 2)),
            np.empty((measured, 4)),
        )
        details[:] = _UNMEASURED
        strides = [prod(inner.width + 1 for inner in axes[depth + 1 :]) for depth in range(len(axes))]
        spare, run = ways.MAX_AXES - len(axes), launch(kernels.tally, work)
        scratch = np.empty(bitsets.WINDOW, np.uint16), np.empty(bitsets.WINDOW, np.int32)
        for leaf, bits in enumerate(self.bits):
            lookups = [axis.lookups[leaf] for axis in axes]
            ords, values = (
                (measure.numbers[leaf].column.ords, measure.numbers[leaf].values)
                if measure
                else (_NO_BYTES, _NO_VALUES)
            )
            shape = [
                (each.column.ords.itemsize, stride) for each, stride in zip(lookups, strides, strict=True)
            ]
            run(
                frozen(bits),
                (*(lookup.raw_ords for lookup in lookups), *[_NO_BYTES] * spare, ords.view(np.uint8)),
                (*(lookup.table for lookup in lookups), *[_NO_CODES] * spare),
                (*(lookup.window_codes for lookup in lookups), *[_NO_CODES] * spare),
                np.array([*shape, (ords.itemsize, 0)], np.int64),
                values,
                bool(measure and measure.exact),
                bool(measure and measure.extremes),
                *scratch,
                counts,
                totals,
                details,
            )
        if measure is None:
            return Tally(counts, ways.FUSED_PASS)
        (rows, total), (empty, lost, least, greatest) = totals.T, details.T
        total = total if measure.exact else np.where(np.isfinite(lost), total + lost, total)
        return Tally(
            rows.astype(np.int64),
            ways.FUSED_PASS,
            Summary((rows - empty).astype(np.int64), total, least, greatest),
        )


def _count_segment(bits: U64, lookup: Lookup, counts: I64) -> str:
    column, rows = lookup.column, lookup.column.row_count
    if column.starts is not None:
        run = launch(kernels.count_code_lists, len(column.ords))
        run(bits, column.starts, lookup.raw_ords, column.ords.itemsize, lookup.table, counts)
        return ways.ORDINAL_PASS
    if lookup.in_row_order and len(lookup.runs[0]) * _ROWS_A_RANGE < rows:
        launch(kernels.count_between, rows)(bits, lookup.runs[1], lookup.runs[0], counts)
        return ways.SORTED_RANGES
    if bits[0] & bits[(rows - 1) >> 6] & 1 and bitsets.count(bits) == rows:
        np.add.at(counts, lookup.runs[0], lengths_of(lookup.runs[1]))
        return ways.STORED_COUNTS
    run = launch(kernels.count_codes, rows)
    run(bits, lookup.raw_ords, column.ords.itemsize, lookup.table, lookup.window_codes, counts)
    return ways.ORDINAL_PASS
