"""The documents that an aggregator sees, in numbered groups: one for each bucket of its parent."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from esplan.executor.aggregations import grouped
from esplan.executor.aggregations.axes import Axis, make_axis
from esplan.executor.aggregations.grid import Grid, Tally
from esplan.executor.aggregations.grouped import Summary
from esplan.executor.aggregations.keys import key_filter_flags, round_values, steps_flags
from esplan.executor.aggregations.limits import announce
from esplan.executor.aggregations.readings import Measure, Numbers, field_column, numbers_of
from esplan.executor.aggregations.shard import Shard
from esplan.planner.aggregations.description import LISTED, PARENTS_PASS
from esplan.planner.aggregations.rounding import Steps
from esplan.planner.aggregations.sources import Source
from esplan.planner.aggregations.terms import KeyFilter
from esplan.runtime import bitsets
from esplan.runtime.arrays import F64, I32, I64, U64, Array
from esplan.storage.column import Column

_FEW_VALUES = 1 << 14  # Their counts stay in the processor's cache.


class Wanted(NamedTuple):
    """A summary of a source. Without `extremes`, its minima and maxima may be left out."""

    source: Source
    extremes: bool = True

    def covers(self, other: Wanted) -> bool:
        return self.source == other.source and self.extremes >= other.extremes


class Members(NamedTuple):
    """One segment's rows beside their groups. A row is in a group once, but may be in several."""

    rows: I32
    groups: I64

    def where(self, kept: Array | slice) -> Members:
        return Members(self.rows[kept], self.groups[kept])


def joined(arrays: Sequence[Array], dtype: type = np.int64) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays or [np.empty(0, dtype)])


class Scope:
    """`members` lists the documents, which any aggregator can work on. A `grid` is the quicker way."""

    def __init__(
        self,
        shard: Shard,
        size: int,
        list_members: Callable[[], list[Members]],
        make_grid: Callable[[], Grid | None] = lambda: None,
        known: tuple[Wanted, Summary] | None = None,
    ) -> None:
        self.shard, self.size = shard, size
        self._list_members, self._make_grid, self._known = list_members, make_grid, known

    @classmethod
    def of_bits(cls, shard: Shard, bits: Sequence[U64]) -> Scope:
        def list_members() -> list[Members]:
            announce(sum(map(bitsets.count, bits)))
            by_leaf = (bitsets.to_flags(each, len(each) * 64).nonzero()[0].astype(np.int32) for each in bits)
            return [Members(rows, np.zeros(len(rows), np.int64)) for rows in by_leaf]

        return cls(shard, 1, list_members, lambda: None if shard.doc_counts else Grid(bits))

    @cached_property
    def members(self) -> list[Members]:
        return self._list_members()

    @cached_property
    def grid(self) -> Grid | None:
        return self._make_grid()

    def with_members(self, members: list[Members]) -> Scope:
        """The same groups with other documents."""
        return Scope(self.shard, self.size, lambda: members)

    @cached_property
    def bits(self) -> Sequence[U64]:
        """At least the rows of every group."""
        if self.grid:
            return self.grid.bits
        return [
            _bits_of(rows, count) for (rows, _), count in zip(self.members, self._row_counts(), strict=True)
        ]

    def within(self, bits: Sequence[U64]) -> Scope:
        """The same groups with only the rows of `bits`, which are among `self.bits`."""
        if self.grid and not self.grid.axes:
            return Scope.of_bits(self.shard, bits)

        def list_members() -> list[Members]:
            return [
                part.where(bitsets.contains(each, part.rows))
                for part, each in zip(self.members, bits, strict=True)
            ]

        return Scope(self.shard, self.size, list_members, lambda: self.grid and self.grid._replace(bits=bits))

    def with_whole_shard(self) -> Scope:
        """One group of its own rows and all documents, for values that have to be known beyond it."""
        leaves = self.shard.searcher.leaves
        return Scope.of_bits(
            self.shard, [leaf.visible | bits for leaf, bits in zip(leaves, self.bits, strict=True)]
        )

    def distinct_rows(self) -> list[I32]:
        return [rows if (rows[1:] > rows[:-1]).all() else np.unique(rows) for rows, _ in self.members]

    def _row_counts(self) -> Iterator[int]:
        return (leaf.segment.row_count for leaf in self.shard.searcher.leaves)

    # Values

    def columns(self, source: Source) -> list[Column]:
        """What a script or a runtime field yields is worked out for the members alone."""
        searcher = self.shard.searcher
        if self.shard.is_stored(source):
            return [field_column(searcher, leaf, source) for leaf in searcher.leaves]
        return [self._computed_column(source, index, rows) for index, rows in enumerate(self.distinct_rows())]

    def _computed_column(self, source: Source, index: int, rows: I32) -> Column:
        from esplan.executor.scripts.columns import runtime_column, script_column

        searcher, script = self.shard.searcher, source.script
        leaf, field = searcher.leaves[index], searcher.mapping.field(source.field) if source.field else None
        if script is None:
            assert field is not None
            return runtime_column(searcher, leaf, field, rows)
        scores = self.shard.scores(index, rows) if script.needs_score else None
        return script_column(script, searcher, leaf, rows, source.kind, scores, field)

    def axis(self, source: Source, steps: Steps | None = None, key_filter: KeyFilter | None = None) -> Axis:
        """With no `steps` to round by, these are the global ordinals."""

        def make() -> Axis:
            if key_filter:
                whole = self.axis(source, steps)
                return whole.only(key_filter_flags(key_filter, whole.keys))
            axis = make_axis(self.columns(source), source, partial(round_values, steps) if steps else None)
            kept = steps_flags(steps, axis.keys)
            return axis if kept is None else axis.only(kept)

        return self.shard.remember(source, ("axis", steps, key_filter), make)

    def measure(self, source: Source, *, extremes: bool = True) -> Measure:
        def make() -> Measure:
            return Measure.of([numbers_of(column, source) for column in self.columns(source)])

        numbers, exact, _ = self.shard.remember(source, "numbers", make)
        return Measure(numbers, exact, extremes)

    def numbers(self, source: Source) -> Sequence[Numbers]:
        return self.measure(source).numbers

    def values(self, numbers: Sequence[Numbers]) -> tuple[I64, F64]:
        """Every value of every member, beside its group."""
        parts = [(groups, *each.of(rows)) for (rows, groups), each in zip(self.members, numbers, strict=True)]
        groups = joined([groups[owners] for groups, owners, _ in parts])
        return groups, joined([values for _, _, values in parts], np.float64)

    # Counting

    def doc_counts(self) -> I64:
        if (tally := self.tally(())) and self.grid:
            return tally.counts[self.grid.cells]
        groups = joined([part.groups for part in self.members])
        return grouped.totals(groups, self.weights([part.rows for part in self.members]), self.size)

    def weights(self, rows: Sequence[Array]) -> I64 | None:
        by_row = self.shard.doc_counts
        return joined([counts[each] for counts, each in zip(by_row, rows, strict=True)]) if by_row else None

    def summary(self, wanted: Wanted) -> Summary:
        if self._known and self._known[0].covers(wanted):
            self.shard.note(PARENTS_PASS)
            return self._known[1]
        measure = self.measure(wanted.source, extremes=wanted.extremes)
        return self._summary_by_counts(wanted.source, measure) or self.summarise(measure)

    def summarise(self, measure: Measure) -> Summary:
        if (tally := self.tally((), measure)) and tally.summary and self.grid:
            return tally.summary.take(self.grid.cells)
        return Summary.of(*self.values(measure.numbers), self.size)

    def _summary_by_counts(self, source: Source, measure: Measure) -> Summary | None:
        """Few whole numbers in one group are quicker counted than added."""
        if not (measure.exact and self.shard.is_stored(source)) or self.grid is None or self.grid.axes:
            return None
        if not all(len(values) < _FEW_VALUES and column.starts is None for column, values in measure.numbers):
            return None
        axis = self.axis(source)
        if not (tally := self.tally((axis,))) or not len(used := tally.counts[:-1].nonzero()[0]):
            return None
        counts, values = tally.counts[used], np.asarray(axis.keys)[used].astype(np.float64)
        return Summary(
            counts.sum(keepdims=True), (counts * values).sum(keepdims=True), values[:1], values[-1:]
        )

    def tally(self, axes: Sequence[Axis], measure: Measure | None = None) -> Tally | None:
        tally = self.grid.tally(axes, measure) if self.grid else None
        self.shard.note(tally.how if tally else LISTED)
        return tally


def _bits_of(rows: Array, row_count: int) -> U64:
    flags = np.zeros(row_count, np.bool_)
    flags[rows] = True
    return bitsets.from_flags(flags)
