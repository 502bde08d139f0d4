"""The fast path: buckets as the cells of a dense table, filled straight from the query's bitsets.

No list of documents is made. Each level of the tree is one pass of a kernel, which also takes a
metric along; a histogram over sorted rows, or over all rows, needs no pass at all.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from esplan.executor.aggregations import kernels
from esplan.executor.aggregations.axes import Axis
from esplan.executor.aggregations.grouped import Summary
from esplan.executor.aggregations.limits import ENTRY_STEPS
from esplan.executor.aggregations.readings import Measure, Numbers
from esplan.executor.aggregations.running_counts import take_run
from esplan.planner.aggregations import description as ways
from esplan.runtime import bitsets
from esplan.runtime.arrays import F64, I32, I64, U8, U64, frozen
from esplan.runtime.kernel import launch, outruns_numpy
from esplan.runtime.ragged import lengths_of

Kernel = Callable[..., None]

SMALL_TABLE = 1 << 16  # Cells that cost little to clear and to scan, however few rows match.
LARGEST_TABLE = 1 << 22
_CELLS_A_ROW = 8  # With an emptier table, sorting a list of the rows is quicker.
FEW_BUCKETS = 16  # Their bitsets take at most two bytes a row.
_WORDS_A_ROW = 2  # Counting this many words of bits costs about as much as reading one ordinal.
_ROWS_A_RANGE = 8  # Counting one range of bits costs about as much as reading this many ordinals.

_NO_BYTES = frozen(np.empty(0, np.uint8))
_NO_CODES = frozen(np.empty(0, np.int32))
_NO_VALUES = frozen(np.empty(0))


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
        if not axes and measure is None:
            return Tally(np.array([self._row_count()]), ways.BIT_COUNTS)
        if cell_count > SMALL_TABLE and cell_count > min(LARGEST_TABLE, _CELLS_A_ROW * self._row_count()):
            return None
        if len(axes) == 1 and measure is None:
            return self._count(axes[0], work)
        several_values = measure and any(each.column.starts is not None for each in measure.numbers)
        if several_values or len(axes) > ways.MAX_AXES or not all(axis.single_valued for axis in axes):
            return None
        ready = outruns_numpy(kernels.tally, work, ENTRY_STEPS)
        return self._fuse(axes, measure, cell_count, work) if ready else None

    def _row_count(self) -> int:
        return sum(map(bitsets.count, self.bits))

    def _count(self, axis: Axis, work: int) -> Tally | None:
        if not axis.single_valued and not all(lookup.ascending for lookup in axis.lookups):
            return None
        counts = np.zeros(axis.width + 1, np.int64)
        jobs = [_job(frozen(bits), axis, leaf, counts) for leaf, bits in enumerate(self.bits)]
        needed = {job.kernel for job in jobs if job.kernel}
        if not all(outruns_numpy(kernel, work, ENTRY_STEPS) for kernel in needed):
            return None
        runners = {kernel: launch(kernel, work) for kernel in needed}
        for _, kernel, arguments in jobs:
            count: Kernel = runners[kernel] if kernel else _add_stored
            count(*arguments, counts)
        return Tally(counts, ", ".join(sorted({job.how for job in jobs})))

    def _fuse(self, axes: Sequence[Axis], measure: Measure | None, cell_count: int, work: int) -> Tally:
        measured = cell_count if measure else 0
        counts, totals = np.zeros(cell_count - measured, np.int64), np.zeros((measured, 2))
        details = np.zeros((measured, 4))
        if measure and measure.extremes:
            details[:, kernels.MIN], details[:, kernels.MAX] = np.inf, -np.inf
        scratch = np.empty(bitsets.WINDOW, np.uint16), np.empty(bitsets.WINDOW, np.int32)
        flags = (measure.exact, measure.extremes) if measure else (False, False)
        run, how = launch(kernels.tally, work), ways.FUSED_PASS
        for leaf, bits in enumerate(self.bits):
            columns = _columns(axes, leaf, measure.numbers[leaf] if measure else None)
            rest = bits if measure else take_run(bits, axes, leaf, counts)
            how = how if rest is bits else ways.RUNNING_COUNTS
            run(frozen(rest), *columns, *flags, *scratch, counts, totals, details)
        if measure is None:
            return Tally(counts, how)
        (rows, total), (empty, lost, least, greatest) = totals.T, details.T
        total = total if measure.exact else np.where(np.isfinite(lost), total + lost, total)
        summary = Summary((rows - empty).astype(np.int64), total, least, greatest)
        return Tally(rows.astype(np.int64), ways.FUSED_PASS, summary)


def _columns(
    axes: Sequence[Axis], leaf: int, numbers: Numbers | None
) -> tuple[tuple[U8, ...], tuple[I32, ...], tuple[I32, ...], I64, F64]:
    """One segment's arguments for `tally`. Its tuples are padded, so that their types never vary."""
    lookups, spare = [axis.lookups[leaf] for axis in axes], ways.MAX_AXES - len(axes)
    ords, values = (numbers.column.ords, numbers.values) if numbers else (_NO_BYTES, _NO_VALUES)
    shape = [
        (lookup.column.ords.itemsize, prod(inner.width + 1 for inner in axes[depth + 1 :]))
        for depth, lookup in enumerate(lookups)
    ]
    return (
        (*(lookup.raw_ords for lookup in lookups), *[_NO_BYTES] * spare, ords.view(np.uint8)),
        (*(lookup.table for lookup in lookups), *[_NO_CODES] * spare),
        (*(lookup.window_codes for lookup in lookups), *[_NO_CODES] * spare),
        np.array([*shape, (ords.itemsize, 0)], np.int64),
        values,
    )


class _Job(NamedTuple):
    """How one segment is counted along one axis. Without a kernel, the arguments are its stored counts."""

    how: str
    kernel: Kernel | None
    arguments: tuple[Any, ...]


def _job(bits: U64, axis: Axis, leaf: int, counts: I64) -> _Job:
    """What running counts already tell goes into `counts` at once."""
    lookup = axis.lookups[leaf]
    column, rows = lookup.column, lookup.column.row_count
    ordinals = lookup.raw_ords, column.ords.itemsize, lookup.table
    if column.starts is not None:
        return _Job(ways.ORDINAL_PASS, kernels.count_code_lists, (bits, column.starts, *ordinals))
    if (matches := bitsets.count(bits)) == rows:
        return _Job(ways.STORED_COUNTS, None, lookup.runs)
    if lookup.in_row_order and len(lookup.runs[0]) * _ROWS_A_RANGE < rows:
        return _Job(ways.SORTED_RANGES, kernels.count_between, (bits, *lookup.runs))
    rest = take_run(bits, (axis,), leaf, counts)
    few_buckets = axis.width <= min(FEW_BUCKETS, matches // len(bits) * _WORDS_A_ROW)
    if rest is bits and few_buckets and next(lookup.uses):  # The bitsets pay only if they are used again.
        return _Job(ways.BUCKET_BITSETS, kernels.count_overlaps, (bits, lookup.rows_by_code))
    how = ways.ORDINAL_PASS if rest is bits else ways.RUNNING_COUNTS
    return _Job(how, kernels.count_codes, (frozen(rest), *ordinals, lookup.window_codes))


def _add_stored(codes: I32, edges: I64, counts: I64) -> None:
    np.add.at(counts, codes, lengths_of(edges))
